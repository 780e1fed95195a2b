local support = require "support"
local corpus_it = support.with_corpus(it, pending)

local HEADER =
  '"Benchmark","Mode","Threads","Samples","Score","Score Error (99,9%)","Unit","Param: mode"\n'

describe("jmh", function()
  it("gives each fork a run, and secondary metrics their recent names", function()
    local frame =
      support.measure_text [=[[{"benchmark":"a.B.c","mode":"thrpt","params":{"size":"8"},
      "primaryMetric":{"score":2,"scoreError":"NaN","scoreUnit":"ops/ms","rawData":[[1,2],[3]]},
      "secondaryMetrics":{"·gc.alloc.rate":{"score":5,"scoreUnit":"MB/sec","rawData":[[5]]},
      "·stack":{"score":"NaN","scoreUnit":"---","rawData":[["NaN"]]}}}]]=]
    assert.are.same({ 1000, 2000, 3000, 5 * 1024 * 1024 }, support.values(frame, "value"))
    assert.are.same({ 1, 1, 2, 1 }, support.values(frame, "run"))
    assert.are.equal(
      "higher",
      support.row(frame, { metric = "throughput", run = 2, size = 8 }).better
    )
    assert.is_nil(support.row(frame, { metric = "gc.alloc.rate" }).better)
  end)

  it("expands histograms", function()
    local frame = support.measure_text [=[[{"benchmark":"a.B.c","mode":"sample","primaryMetric":
      {"score":2,"scoreUnit":"ms/op","rawDataHistogram":[[[[1,2]],[[4,1]]],[[[2,1]]]]}}]]=]
    assert.are.same({ 0.001, 0.001, 0.004, 0.002 }, support.values(frame, "value"))
    assert.are.equal("time", support.row(frame, { run = 2 }).metric)
  end)

  it("reads CSV with decimal commas and secondary rows, and invents no stdev", function()
    local frame = support.measure_text(HEADER .. [[
"a.B.c","sample",1,9,"1,5","0,2","s/op",x
"a.B.c:c·p0.50","sample",1,1,"1,25",NaN,"s/op",x
"a.B.c:·gc.count","sample",1,3,"12,0",NaN,"counts",x
]])
    assert.are.equal(3, #frame)
    local time = support.row(frame, { metric = "time", mode = "sample", ["param.mode"] = "x" })
    assert.are.same({ 1.5, "mean", 9 }, { time.value, time.statistic, time.count })
    assert.are.equal(1.25, support.row(frame, { metric = "p0.50" }).value)
    assert.are.equal("sum", support.row(frame, { metric = "gc.count" }).statistic)
  end)

  it("counts an iteration without a collection as no time in it", function()
    local frame = support.measure_text [=[[{"benchmark":"c","mode":"avgt",
      "primaryMetric":{"score":1,"scoreUnit":"s/op","rawData":[[1,1,1],[1,1,1]]},
      "secondaryMetrics":{"gc.time":{"score":8000,"scoreUnit":"ms","rawData":[[8000],[]]}}}]]=]
    assert.are.same(
      { 8, 0, 0, 0, 0, 0 },
      support.values(frame:where "metric == 'gc.time'", "value")
    )
  end)

  it("knows which scores are sums and maxima, and rates per hour", function()
    local frame = support.measure_text(HEADER .. [[
c,thrpt,1,5,7200,1,ops/hr,
c:gc.cpuTime,thrpt,1,5,50,NaN,ms,
c:gc.time,thrpt,1,5,40,NaN,ms,
c:mempool.total.used,thrpt,1,5,2048,NaN,KiB,
]])
    assert.are.same({ "mean", "sum", "sum", "max" }, support.values(frame, "statistic"))
    support.near(2, frame[1].value)
    assert.are.same({ "ops/s", "higher" }, { frame[1].unit, frame[1].better })
  end)

  it("separates results by threads where nothing else does", function()
    local frame = support.measure_text(HEADER .. "c,avgt,1,3,5,1,s/op,\nc,avgt,4,3,7,1,s/op,\n")
    assert.are.same({ "mode", "threads" }, frame.meta.parameters)
    assert.are.equal(7, support.row(frame, { benchmark = "c", threads = 4 }).value)
  end)

  corpus_it("reads real results", function()
    for _, path in ipairs(support.corpus_files "jmh") do
      assert.are.same({}, support.measurements(path).warnings)
    end
    local frame = support.measurements(support.corpus "jmh/decimal-comma.csv")
    local name = "benchmark.MyBenchmark.time_add_arraylist"
    support.near(23.484553e-9, support.row(frame, { benchmark = name, arraySize = 100 }).value)
  end)
end)
