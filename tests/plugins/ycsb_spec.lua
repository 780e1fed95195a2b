local support = require "support"

local function report(operation, extra)
  return ([[
[OVERALL], RunTime(ms), 2000
[OVERALL], Throughput(ops/sec), 500.0
[TOTAL_GCs], Count, 3
[CLEANUP], AverageLatency(us), 1.0
[OP], Operations, 1000
[OP], AverageLatency(us), 250.5
[OP], 99.9PercentileLatency(us), 900
[OP], Return=OK, 1000
[OP], 0, 990
[OP], >1000, 0
]]):gsub("%[OP%]", "[" .. operation .. "]") .. (extra or "")
end

describe("ycsb", function()
  it("gives statistics of latency, and no bucket", function()
    local frame = support.measure_text(report "READ")
    assert.are.same({ 500, 2, 250.5e-6, 900e-6, 0 }, support.values(frame, "value"))
    assert.are.equal(1000, support.row(frame, { metric = "latency", statistic = "p99.9" }).count)
  end)

  it("keeps each line in its main table", function()
    local lines = support.read_text(report "READ")
    assert.are.equal(10, #lines)
    assert.are.equal(3, support.row(lines, { column1 = "[TOTAL_GCs]", column2 = "Count" }).column3)
  end)

  it("keeps workloads apart", function()
    local frame = support.measure_text(report "INSERT" .. report "READ" .. report "READ")
    local names = support.values(frame:where "metric == 'throughput'", "benchmark")
    assert.are.same({ "OVERALL", "OVERALL #2", "OVERALL #2" }, names)
  end)

  it("counts failed requests", function()
    local frame =
      support.measure_text(report("READ", "[READ], Return=ERROR, 7\n[READ], Return=NOT_FOUND, 2\n"))
    local row = support.row(frame, { metric = "errors" })
    assert.are.same({ 9, "lower" }, { row.value, row.better })
  end)
end)
