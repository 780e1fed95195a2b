local support = require "support"

describe("benchmark-js", function()
  it("reads the mean rate, and warns of a line that is cut", function()
    local frame = support.measure_text [[
a x b x 1,200,300 ops/sec ±0.50% (90 runs sampled)
slow x 2.50 ops/sec ±9.00% (1 run sampled)
Fastest is a x b
last x 17 ops/s
]]
    assert.are.same({ "a x b", "slow" }, support.values(frame, "benchmark"))
    assert.are.same({ 1200300, 2.5 }, support.values(frame, "value"))
    assert.are.same({ 90, 1 }, support.values(frame, "count"))
    assert.are.equal(4, frame.warnings[1].line)
  end)
end)

describe("benchmarktools", function()
  it("names trials and estimates by their groups", function()
    local frame = support.measure_text [=[[{"Julia":"1.10.0","BenchmarkTools":"1.5.0"},[
      ["BenchmarkGroup",{"tags":[],"data":{
        "sort":["BenchmarkGroup",{"data":{"10":["Trial",{"times":[1e9,2e9],"memory":64,"allocs":1}]}}],
        "sum":["TrialEstimate",{"time":3e9,"memory":0,"allocs":0}]}}]]]]=]
    local times = frame:where "metric == 'time'"
    assert.are.same({ "sort/10", "sort/10", "sum" }, support.values(times, "benchmark"))
    assert.are.same({ 1, 2, 3 }, support.values(times, "value"))
    assert.are.same({ 64, 0 }, support.values(frame:where "metric == 'memory'", "value"))
  end)
end)

describe("iai", function()
  it("reads each count, without its change", function()
    local counts = "\n  Instructions:    %d (+1.5%%)\n  L1 Accesses:     70 (No change)\n\n"
    local frame = support.measure_text("parse" .. counts:format(50) .. "print" .. counts:format(60))
    assert.are.equal(60, support.row(frame, { benchmark = "print", metric = "instructions" }).value)
    assert.are.equal("lower", support.row(frame, { benchmark = "parse", value = 70 }).better)
    assert.are.equal(4, #frame)
  end)
end)

describe("benchmark-ips", function()
  it("reads the results, and neither the warm-up nor the comparison", function()
    local frame = support.measure_text [[
Warming up --------------------------------------
              join 2    20.000k i/100ms
Calculating -------------------------------------
              join 2    200.000k (± 5.0%) i/s    (5.00 μs/i) -      1.000M in   5.000000s
               print     12.500  (±10.0%) i/s -     63.000  in   5.040000s

Comparison:
              join 2:   200000.0 i/s
]]
    assert.are.same({ "join 2", "join 2", "print", "print" }, support.values(frame, "benchmark"))
    assert.are.same({ 200000, 10000, 12.5, 1.25 }, support.values(frame, "value"))
  end)
end)
