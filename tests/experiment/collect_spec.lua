-- The collectors of an experiment: the bundled ones, and a user's own.
local Lab = require "lab"
local moonstat = require "moonstat"
local support = require "support"

local MIB = 1 << 20

local function collecting(collectors, script, prelude)
  local keys = [[repetitions = 1, configs = { { name = "a", command = { "./work" } } },
    collectors = { %s }]]
  local lab = Lab.new(keys:format(collectors), prelude)
  lab:program("work", script)
  return lab
end

describe("collect.perf", function()
  local permitted = support.shell("perf stat -e page-faults -p $$ -- true").status == 0
  local perf_it = permitted and it or function(name) pending(name .. " (needs perf)") end

  perf_it("counts the program's descendants once a run, in any locale", function()
    local lab = collecting(
      [[collect.perf { events = { "task-clock", "cycles" } }]],
      "echo $LC_ALL >> log; lua5.4 -e 'while os.clock() < 0.1 do end'; true"
    )
    assert.are.equal(0, lab:shell("LC_ALL=de_DE.UTF-8 moonstat run trial.lua").status)
    assert.are.same({ "de_DE.UTF-8" }, lab:lines "log")
    local counted = {}
    for row in lab:samples():rows() do
      counted[row.metric:match "^[^:]*"] = row -- without privilege, perf adds ":u"
    end
    assert.are.equal("s", counted["task-clock"].unit)
    assert.is_true(counted["task-clock"].value > 0.05)
    assert.is_true(counted.cycles.value == nil or counted.cycles.value > 1e6, "missing, never zero")
    assert.is_true(counted.max_rss.value < 8 * MIB, "perf's own memory was counted")
  end)

  perf_it("fails the run with perf's own words", function()
    local lab = collecting([[collect.perf { events = { "no-such-event" } }]], "true")
    assert.matches("perf: .*no%-such%-event", lab:run("", 1).stderr)
  end)

  it(
    "says when there is no perf",
    function()
      collecting([[collect.perf { program = "no-perf" }]], "true"):says(
        "cannot run 'no-perf'",
        "",
        1
      )
    end
  )
end)

describe("collect.monitor", function()
  it("adds up the whole tree over time", function()
    -- Each dd holds its full buffer until the collector below has seen both for a whole interval.
    local lab = collecting(
      [[collect.monitor { interval = 0.02 }, { name = "release", interval = 0.02, during = function()
        if io.open "full-1" and io.open "full-2" then
          seen = seen + 1
          if seen == 3 then io.open("done", "w"):close() end
        end
      end }]],
      [[for n in 1 2; do
        dd if=/dev/zero bs=32M count=1 2>&- |
          { head -c 1 > /dev/null; touch full-$n; until test -e done; do sleep 0.02; done; } &
      done; wait]],
      "local seen = 0"
    )
    lab:run()
    assert.is_near(80 * MIB, lab:value "peak_rss", 16 * MIB)
    assert.is_near(36 * MIB, lab:value "max_rss", 4 * MIB)
    assert.is_true(lab:value "mean_rss" <= lab:value "peak_rss")
    assert.are.equal("1", lab:sql "SELECT max(value) >= 5 FROM timeline WHERE metric = 'processes'")
    assert.is_true(#lab:table("timeline"):where "metric == 'cpu' and elapsed >= 0.02" >= 2)
  end)
end)

describe("collect.output", function()
  it("detects the format", function()
    local lab =
      collecting("collect.output()", [[printf 'goos: linux\nBenchmarkSum 1000 250 ns/op\n']])
    lab:run()
    support.near(250e-9, lab:value("time", { benchmark = "BenchmarkSum" }))
  end)

  it("calls a function on either stream, and keeps equal names apart", function()
    local lab = collecting(
      [[collect.output(parse), collect.output(parse, "stderr")]],
      "echo 12; echo 34 >&2",
      [[local function parse(text) return { time_ms = tonumber(text) } end]]
    )
    lab:run()
    support.near(0.012, lab:value "output.time")
    support.near(0.034, lab:value "output.output.time")
    assert.are.same({ lab:value "time" }, lab:column("runs", "time"))
  end)

  it("reads by a plugin of the user's, and keeps its warnings", function()
    local lab = collecting([[collect.output "mine"]], [[printf 'mine v1\nparse took 5 ms\nodd\n']])
    lab:shell "moonstat new plugin mine"
    lab:says("stdout:3: not a timing line", "--plugin mine.lua")
    support.near(0.005, lab:value("time", { benchmark = "parse" }))
    lab:says("not a timing line", "--plugin mine.lua --strict", 2)
  end)

  it("takes numeric strings as numbers, with their units", function()
    local lab = collecting(
      "collect.output(by_name), collect.output(by_row)",
      "echo 1.50",
      [[local function by_name(text) return { wait_ms = text, size = "2 KiB", hits = "1e3" } end
      local function by_row(text)
        return { { threads = "4", version = "1.10", tag = "007", ["latency (us)"] = text:sub(1, 4),
          pause = "3 ms" } }
      end]]
    )
    lab:run()
    support.near(0.0015, lab:value("wait", { unit = "s" }))
    assert.are.same({ 2048, 1000 }, { lab:value("size", { unit = "B" }), lab:value "hits" })
    support.near(1.5e-6, lab:value("latency", { threads = 4, version = "1.10", tag = "007" }))
    support.near(0.003, lab:value("pause", { unit = "s" }))
  end)

  it("does not guess at a numeric string", function()
    local function giving(cell)
      return collecting(("collect.output(function() return { x = %q } end)"):format(cell), "true")
    end
    giving("1,234"):says("ambiguous", "", 1)
    giving("1 or 2"):says("holds text such as '1 or 2'", "", 1)
  end)

  it("fails a run that gives no number", function()
    collecting("collect.output()", "true"):says("no measurement was found", "", 1)
    collecting("collect.output(function() return { x = 0 / 0 } end)", "true"):says(
      "not finite",
      "",
      1
    )
    collecting("collect.output(function(text) return { x = text } end)", "echo one"):says(
      "should be a number",
      "",
      1
    )
  end)

  it("checks its arguments at once", function()
    support.raises("did you mean 'csv'?", moonstat.collect.output, "cvs")
    support.raises("did you mean 'stderr'?", moonstat.collect.output, nil, "stdrr")
  end)
end)

describe("collect.file", function()
  it("reads the file that the output names", function()
    local lab = collecting(
      [[collect.file "^results: (.*)"]],
      [[printf 'benchmark,metric,value,unit\nio,latency,7,ms\n' > 'r 1.csv'; echo results: r 1.csv]]
    )
    lab:run()
    support.near(0.007, lab:value("latency", { benchmark = "io" }))
  end)

  it("keeps the lines of several files apart", function()
    local lab = collecting(
      [[collect.file("^> (.*)", function(text) return { first = tonumber(text:match "%d+") } end)]],
      "printf 12 > a; printf 34 > b; echo '> a'; echo '> b'"
    )
    lab:run()
    assert.are.equal(12, lab:value "first")
  end)

  it("fails a run that names none, or one that is not there", function()
    collecting([[collect.file "^> (.*)"]], "true"):says("no line of the output matches", "", 1)
    collecting([[collect.file "^> (.*)"]], "echo '> gone'"):says("there is no file './gone'", "", 1)
  end)
end)

describe("a collector of the user's own", function()
  it("wraps the command, and hands its state from hook to hook", function()
    local lab = collecting(
      [[{ name = "own",
        wrap = function(command) return { "env", "WRAPPED=yes", table.unpack(command) } end,
        before = function(run) return 40 + run.repetition end,
        after = function(run, state) return { ["energy (mJ)"] = state, seen = run.elapsed } end }]],
      "echo $WRAPPED"
    )
    lab:run()
    assert.are.same({ "yes\n" }, lab:column("output", "stdout"))
    support.near(0.041, lab:value("energy", { unit = "J" }))
    assert.are.equal(lab:value "time", lab:value "seen")
  end)

  for _, hook in ipairs { "wrap", "before", "during", "after" } do
    it("fails the run if it raises in " .. hook, function()
      local collector =
        [[{ name = "own", interval = 0.001, %s = function() error("broken", 0) end }]]
      local lab = collecting(collector:format(hook), hook == "during" and "sleep 0.5" or "true")
      lab:says("own: broken", "", 1)
      assert.are.equal("0", lab:sql "SELECT count(*) FROM samples")
    end)
  end
end)
