local support = require "support"

local corpus_it = support.with_corpus(it, pending)

local function line(cells) return '"' .. cells:gsub("|", '","') .. '"\n' end
local LAUNCH = "ID|Process ID|Process Name|Kernel Name|Block Size|Grid Size|"
local HEADER = line(LAUNCH .. "Section Name|Metric Name|Metric Unit|Metric Value")
local function launch(rest) return line("0|7|app|saxpy|(32, 1, 1)|(8, 1, 1)|" .. rest) end
local function details(...)
  local text = HEADER
  for _, rest in ipairs { ... } do
    text = text .. launch(rest)
  end
  return text
end
local function measured(text, name) return support.values(support.measure_text(text), name) end

describe("ncu", function()
  it("scales each row, with old and new unit names", function()
    local text = details(
      "S|Duration|nsecond|1,500",
      "S|Duration|us|2.50",
      "S|SM Frequency|cycle/nsecond|1.25",
      "S|Shared|Kbyte/block|1.50",
      "S|Mode||CachePreferNone",
      "S|Stalls||n/a"
    )
    text = '==PROF== Connected to process 7\nsum = "3\n' .. text
    assert.same({ 1.5e-6, 2.5e-6, 1.25e9, 1500 }, measured(text, "value"))
    assert.same({ "s", "s", "Hz", "byte/block" }, measured(text, "unit"))
    assert.same({ "block", "grid" }, support.measure_text(text).meta.parameters)
    assert.equal("CachePreferNone", support.read_text(text)[5]["Metric Text"])
    assert.same({}, support.read_text(text).warnings)
  end)

  it("reads other locales, and warns of an ambiguous number", function()
    local text = details("S|a|inst|1.234", "S|b|%|12,50", "S|c|inst|1\u{202F}234,50")
    assert.same({ 1234, 12.5, 1234.5 }, measured(text, "value"))
    assert.equal(2, support.read_text(details "S|a|inst|1.234").warnings[1].line)
  end)

  it("separates metrics of one name", function()
    local text = details(
      "A|Memory Throughput|%|5",
      "B|Memory Throughput|Gbyte/second|2",
      "A|Busy|%|1",
      "B|Busy|%|2"
    )
    local names = { "Memory Throughput (%)", "Memory Throughput", "A: Busy", "B: Busy" }
    assert.same(names, measured(text, "metric"))
  end)

  it("reads the raw page", function()
    local text = line(LAUNCH .. "gpu__time_duration.sum|sm__inst.sum")
      .. line "||||||usecond|inst"
      .. launch "3.50|1,024"
    assert.same({ "time", "sm__inst.sum" }, measured(text, "metric"))
    assert.same({ 3.5e-6, 1024 }, measured(text, "value"))
  end)

  it("reads the summary page", function()
    local text = line(
      "Process ID|Process Name|Kernel Name|Invocations|Metric Name|Metric Unit|"
        .. "Minimum|Maximum|Average"
    ) .. line "7|app|saxpy|1,200|Duration|second|1.00|4.00|2.00"
    assert.same({ "mean", "min", "max" }, measured(text, "statistic"))
    assert.same({ 2, 1, 4 }, measured(text, "value"))
    assert.same({ 1200, 1200, 1200 }, measured(text, "count"))
  end)

  it("takes sizes from the launch statistics in older versions", function()
    local text = line "ID|Process ID|Process Name|Kernel Name|Metric Name|Metric Unit|Metric Value"
      .. line "0|7|app|saxpy|Grid Size||8"
      .. line "1.0|7|app|saxpy|Grid Size||1,024"
    assert.same({ 8, 1024 }, measured(text, "grid"))
    assert.same({ 0, 1 }, measured(text, "launch"))
  end)

  it(
    "rejects a run that gave no table",
    function()
      support.raises("no table: no permission", support.read_text, "==ERROR== no permission\n")
    end
  )

  it("reports a lost kernel", function()
    local text = '==ERROR== Failed to profile "scan" in process 7\n' .. details "S|Duration|us|1"
    local frame = support.measure_text(text)
    assert.equal(1, frame.warnings[1].line)
    assert.truthy(support.row(frame, { benchmark = "scan" }).error)
  end)

  corpus_it("reads real files without a warning", function()
    for _, path in ipairs(support.corpus_files "ncu") do
      assert.same({}, support.measurements(path).warnings)
    end
    local path = support.corpus "ncu/details-with-rules.csv"
    assert.equal(56.06e-6, support.measurements(path, { metric = "time" })[1].value)
    assert.equal("SOLBottleneck", support.read(path, { table = "rules" })[1]["Rule Name"])
  end)
end)
