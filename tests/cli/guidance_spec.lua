-- A first plugin, script or experiment keeps its units, and its errors say what to do.
local Lab = require "lab"
local moonstat = require "moonstat"
local support = require "support"

describe("a script's tables", function()
  local samples =
    support.measure_text "benchmark,time_ms,rss_kib,calls\na,10,1,7\na,30,3,7\nb,40,4,9\n"
  local function words(frame) return (frame:format("table"):gsub("%s+", " ")) end

  it("keep the one unit of what is summarized", function()
    local times = samples:where "metric == 'time'"
    local means = times:group_by("benchmark"):summarize("value", { "n", "mean" })
    assert.matches("a 2 20.0 ms b 1 40.0 ms", words(means), 1, true)
  end)

  it("give each column of a pivot its own unit", function()
    local how = { rows = "benchmark", columns = "metric", value = "value", statistic = "mean" }
    assert.matches("a 20.0 ms 2.00 KiB 7 b", words(samples:pivot(how)), 1, true)
    how.statistic = "n"
    assert.matches("a 2 2 2 b", words(samples:pivot(how)), 1, true)
  end)

  it("give each row its own unit, in a column that mixes them", function()
    local how = { rows = "metric", columns = "benchmark", value = "value", statistic = "mean" }
    assert.matches(
      "time 20.0 ms 40.0 ms rss 2.00 KiB 4.00 KiB calls 7 9",
      words(samples:pivot(how)),
      1,
      true
    )
  end)

  it("name the inputs of all that were concatenated, once", function()
    local other = support.measure_text "benchmark,time_ms\nc,1\n"
    local inputs = samples:concat(other):concat(samples).meta.inputs
    assert.are.same({ samples.meta.inputs[1], other.meta.inputs[1] }, inputs)
  end)

  it("distinguish a metric from a column", function()
    local _, fault = pcall(moonstat.chart.bars, samples, { x = "benchmark", y = "time" })
    assert.matches("it is a metric, whose rows are those where metric == 'time'", fault, 1, true)
    assert.not_matches("(x)", fault, 1, true)
  end)
end)

describe("a plugin's author", function()
  local function error_of(keys, path, ...)
    local plugin = support.file(
      'return { name = "mine",\nread = function(source) return source:match { pattern = "(%d+)" } end,\n'
        .. keys
        .. "}",
      "mine.lua"
    )
    local result = support.run("summary", path or support.file "? 1\n", "--plugin", plugin, ...)
    assert.are.equal(2, result.status)
    return result.stderr
  end

  it("learns where a mistake in a tail call is", function()
    local keys = "measurements = { map = function(rows) return rows:unpivot { columns = 1 } end }"
    assert.matches("mine.lua:3: columns should be", error_of(keys, nil, "--from", "mine"), 1, true)
  end)

  it("learns that detect rejected the file or the folder", function()
    local folder = support.folder()
    for _, path in ipairs { support.write(folder .. "/a.txt", "? 1\n"), folder } do
      assert.matches("not even that of 'mine'", error_of("detect = function() end", path), 1, true)
    end
  end)

  it("learns how to load it, and how to get values", function()
    assert.matches("--plugin FILE", error_of("", nil, "--from", "mine.lua"), 1, true)
    local keys = "measurements = { map = function(rows) return rows end }"
    assert.matches("frame:unpivot", error_of(keys, nil, "--from", "mine"), 1, true)
  end)
end)

describe("an experiment's author", function()
  local ONE =
    "repetitions = 1, command = { 'echo', 'took 3' }, configs = { { name = 'a', %s } }, %s"
  local function lab(config, keys)
    local made = Lab.new(ONE:format(config, keys))
    made:program("cc", "printf 'In main:\\na.c:3: error: no x\\n 3 | x;\\n   | ^\\n' >&2; exit 1")
    return made
  end

  it("sees why a build failed", function()
    local reason = "exit status 1: a.c:3: error: no x"
    lab("", "setup = { './cc' }"):says(reason .. "\n  In main:\n", "", 2)
    lab("", "build = './cc'"):says(reason .. "\n  In main:\n", "", 2)
    lab("setup = { './cc' }", ""):says(reason, "", 1)
  end)

  it("is led to the way to write a step", function()
    lab("", "setup = 'make all'"):says("{ shell = ", "", 2)
    lab("setup = 'make all'", ""):says("{ shell = ", "", 2)
  end)

  it("sees the text in which a collector found nothing", function()
    local keys = "collectors = { moonstat.collect.output(function() return {} end) }"
    lab("", keys):says("text that starts with 'took 3'", "", 1)
  end)
end)
