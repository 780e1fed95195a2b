local cjson = require "cjson"
local support = require "support"
local corpus_it = support.with_corpus(it, pending)

-- The time samples of an export in which each entry is { command, parameters }.
local function scan(entries)
  local results = {}
  for index, entry in ipairs(entries) do
    results[index] = { command = entry[1], parameters = entry[2], times = { 1 } }
    results[index].mean, results[index].user, results[index].system = 1, 0.5, 0.25
  end
  return support.measure_text(cjson.encode { results = results }, { metric = "time" })
end

local function names(entries) return support.values(scan(entries), "benchmark") end

describe("hyperfine", function()
  it("recovers the template of a real scan, though a value also occurs in a file name", function()
    local frame =
      support.measurements("scripts/examples/hyperfine/gzip-levels.json", { metric = "time" })
    assert.are.equal(20, #frame)
    assert.are.same(
      { "gzip -{level} -kf file1" },
      support.values(frame:distinct "benchmark", "benchmark")
    )
    assert.are.equal("s", support.row(frame, { level = 4, run = 5 }).unit)
  end)

  it(
    "folds several commands and parameters",
    function()
      assert.are.same(
        { "a {x} {y}0", "b1 {y}", "a {x} {y}0", "b1 {y}", "a {x} {y}0", "b1 {y}" },
        names {
          { "a 1 10", { x = "1", y = "1" } },
          { "b1 1", { x = "1", y = "1" } },
          { "a 10 10", { x = "10", y = "1" } },
          { "b1 1", { x = "10", y = "1" } },
          { "a 1 100", { x = "1", y = "10" } },
          { "b1 10", { x = "1", y = "10" } },
        }
      )
    end
  )

  it("replaces a single value only where it is unambiguous", function()
    assert.are.same({ "gzip -{k} file1" }, names { { "gzip -1 file1", { k = "1" } } })
    assert.are.same({ "make -j{k}" }, names { { "make -j4", { k = "4" } } })
    assert.are.same({ "seq 1 1" }, names { { "seq 1 1", { k = "1" } } })
  end)

  it(
    "keeps names that fit no template",
    function()
      assert.are.same(
        { "fast", "best" },
        names { { "fast", { k = "1" } }, { "best", { k = "9" } } }
      )
    end
  )

  it("separates a repeated command, and says so", function()
    local frame = scan { { "ls" }, { "ls" } }
    assert.are.same({ "ls", "ls #2" }, support.values(frame, "benchmark"))
    assert.are.equal(1, #frame.notes)
  end)

  it("keeps a version as text, and a parameter named like a column", function()
    local frame = scan { { "v1.1", { file = "1.1" } }, { "v1.10", { file = "1.10" } } }
    assert.are.same({ "1.1", "1.10" }, support.values(frame, "param.file"))
  end)

  it("takes no sample from a failed run", function()
    local frame = support.measure_text [[{"results":[{"command":"x","mean":2,"user":1,"system":1,
      "times":[1,2,3],"exit_codes":[0,7,null]}]}]]
    assert.are.equal(3, #frame)
    assert.are.equal(1, support.row(frame, { run = 1 }).value)
    assert.is_nil(support.row(frame, { error = "exit code 7" }).value)
    assert.is_nil(support.row(frame, { error = "killed by a signal" }).value)
  end)

  it("gives the runs that failed too, in the table runs", function()
    local text =
      '{"results":[{"command":"x","mean":2,"user":1,"system":1,"times":[1,2,3],"exit_codes":[1,1,1]}]}'
    local times = support.read_text(text, { table = "runs" }):where "metric == 'time'"
    assert.are.same({ 1, 2, 3 }, support.values(times, "value"))
  end)

  it("reads the JSON of version 2", function()
    local run = [[{"time_wall_clock":{"value":%s,"unit":"second"},"instructions":{"value":70},
      "time_user":{"value":0.5,"unit":"second"},"exit_code":%s}]]
    local text = ([[{"schema_version":2,"results":[{"command":"./work 8","name":"fast 8",
      "parameters":{"size":{"value":"8"}},"measurements":[%s,%s],
      "summary":{"time_wall_clock":{"unit":"second","count":2,"mean":2}}}]}]]):format(
      run:format(1, 0),
      run:format(3, "null")
    )
    local frame = support.measure_text(text)
    assert.are.same({ "time", "user", "instructions", "time" }, support.values(frame, "metric"))
    assert.are.equal(
      1,
      support.row(frame, { benchmark = "fast {size}", size = 8, metric = "time", run = 1 }).value
    )
    assert.are.equal("killed by a signal", frame[4].error)
    assert.are.same({ command = "fast 8", mean = 2, size = 8 }, support.read_text(text)[1])
  end)

  it("reads the CSV of version 2", function()
    local header = ("command,@_unit,@_mean,@_stddev,#_unit,#_mean\n"):gsub("@", "time_wall_clock")
    local text = header:gsub("#", "memory_peak_resident") .. "x,ms,1500,500,MiB,2\n"
    assert.are.same({ 1.5, 0.5, 2 << 20 }, support.values(support.measure_text(text), "value"))
    local own = support.read_text(text)[1]
    assert.are.same({ 1.5, 1500 }, { own.mean, own.time_wall_clock_mean })
  end)

  it("reads CSV as aggregates, and warns of a truncated row", function()
    local frame =
      support.measure_text "command,mean,stddev,median,user,system,min,max\nx,2,0,2,1,1,2,2\ny,3\n"
    assert.are.same(
      { "mean", "median", "min", "max", "mean", "mean" },
      support.values(frame, "statistic")
    )
    assert.are.equal(3, frame.warnings[1].line)
  end)

  corpus_it("reads real exports", function()
    for _, path in ipairs(support.corpus_files "hyperfine") do
      assert.are.same({}, support.measurements(path).warnings)
    end
    local frame = support.measurements(support.corpus "hyperfine/two-parameters.csv")
    local row = support.row(frame, { t = 0.02, w = "a", metric = "time", statistic = "mean" })
    assert.are.equal(0.02101238524, row.value)
    assert.are.equal('sleep {t}; echo "{w},x"', row.benchmark)
  end)
end)
