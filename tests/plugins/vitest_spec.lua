local support = require "support"
local corpus_it = support.with_corpus(it, pending)

describe("vitest", function()
  it("reads the console, with a short mean from its rate", function()
    local frame = support.measure_text [[
 ✓ a.bench.ts > sum (2) 797ms
     name              hz     min     max    mean     p75     p99    p995    p999     rme  samples
   · for 10  8,000,000.00  0.0000  4.0690  0.0001  0.0001  0.0012  0.0013  0.0033  ±1.42%   162553  [1.00x] ⇑   fastest
     for 10  4,000,000.00  0.0000  4.0690  0.0002  0.0001  0.0012  0.0013  0.0033  ±1.42%   162553  (baseline)
   · throws        0.0000  0.0000  0.0000  0.0000  0.0000  0.0000  0.0000  0.0000  ±0.00%        0

 BENCH  Summary

  for 10 - a.bench.ts > sum
    NaNx faster than throws
]]
    assert.are.same({}, frame.warnings)
    local mean = support.row(frame, { metric = "time", statistic = "mean" })
    assert.are.same({ "a.bench.ts > sum > for 10", 162553 }, { mean.benchmark, mean.count })
    support.near(125e-9, mean.value)
    support.near(3.3e-6, support.row(frame, { statistic = "p99.9" }).value)
    assert.are.same(
      { "a.bench.ts > sum > throws" },
      support.values(frame:where "error", "benchmark")
    )
  end)

  it("reads JSON", function()
    local frame =
      support.measure_text [[{"files":[{"filepath":"/a","groups":[{"fullName":"a > g","benchmarks":[
      {"name":"x","rme":1,"samples":[],"mean":2,"sd":0.5,"hz":500,"sampleCount":9},{"name":"y","rme":0}]}]}]}]]
    assert.are.same({ 0.002, 0.0005, 500 }, support.values(frame:where "value", "value"))
    assert.is_string(support.row(frame, { benchmark = "a > g > y" }).error)
  end)

  it("reads tinybench's tables, with or without quotes", function()
    local frame = support.measure_text [[
│ (index) │ Task Name │ ops/sec │ Average Time (ns) │ Margin   │ Samples │
│ 0       │ 'a b'     │ '2,500' │ 400000            │ '±0.83%' │ 15      │
└─────────┘
│   │ Task name │ Latency avg (ns) │ Throughput avg (ops/s) │ Samples │
│ 0 │ c         │ 2000 ± 1.5%      │ 510000 ± 0.2%          │ 64      │
]]
    assert.are.same({ "a b", "a b", "c", "c" }, support.values(frame, "benchmark"))
    assert.are.same({ 4e-4, 2500, 2e-6, 510000 }, support.values(frame, "value"))
  end)

  corpus_it("reads real results", function()
    for name, mean in pairs {
      ["v1.json"] = 1.0225536e-4,
      ["v3-console.txt"] = 1 / 9483.12,
      ["tinybench-table.txt"] = 1.9172e-4,
    } do
      support.near(mean, support.measurements(support.corpus("vitest/" .. name))[1].value, 1e-7)
    end
  end)

  it("reads a console whose marks were saved in another code page", function()
    local frame = support.measure_text [[
 Γ£ô a.bench.ts > sort 600ms
     name     hz  min  max  mean  p75  p99  p995  p999     rme  samples
   ┬╖ quick  500  1.0  3.0   2.0  2.0  3.0   3.0   3.0  ┬▒1.00%     250
]]
    assert.are.equal("a.bench.ts > sort > quick", frame[1].benchmark)
  end)
end)
