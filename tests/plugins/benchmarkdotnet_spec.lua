local support = require "support"
local corpus_it = support.with_corpus(it, pending)

local TABLE = [[
| Method | N  | Mean | Error | StdDev | Gen0 | Allocated |
|------- |--- |-----:|------:|-------:|-----:|----------:|
| **&#39;Sort it&#39;** | **10** | **1,234.5 ns** | **9.0 ns** | **8.0 ns** | **0.1** | **2 KB** |
|        |    |      |       |        |      |           |
| Scan   | 20 | 3.0 ns | 0.2 ns | 0.1 ns | - | - |
| Broken | 20 | NA | NA | NA | NA | NA |
]]
local REPORT =
  [[{"Title":"t","HostEnvironmentInfo":{},"Benchmarks":[{"DisplayInfo":"B.Scan: DefaultJob [N=20]",
"Namespace":"App","Type":"B","Method":"Scan","Parameters":"N=20&Kind=x","Statistics":{"Mean":3},"Measurements":[
{"IterationMode":"Workload","IterationStage":"Actual","LaunchIndex":1,"Operations":4,"Nanoseconds":99},
{"IterationMode":"Workload","IterationStage":"Result","LaunchIndex":1,"Operations":4,"Nanoseconds":8},
{"IterationMode":"Workload","IterationStage":"Result","LaunchIndex":2,"Operations":4,"Nanoseconds":16}]}]}]]

describe("benchmarkdotnet", function()
  it("reads a summary table", function()
    local frame = support.measure_text(TABLE)
    assert.are.same({}, frame.warnings)
    support.near(
      1234.5e-9,
      support.row(frame, { benchmark = "Sort it", N = 10, statistic = "mean" }).value
    )
    assert.are.equal(2048, support.row(frame, { N = 10, metric = "allocated" }).value)
    assert.are.equal(0, support.row(frame, { benchmark = "Scan", metric = "allocated" }).value)
    assert.is_string(support.row(frame, { benchmark = "Broken" }).error)
  end)

  it("keeps the classes of a log apart", function()
    local log =
      "// ***** BenchmarkRunner: Start *****\n// Benchmark: A.Scan: DefaultJob\n%s\n// Benchmark: B.Scan: DefaultJob\n%s"
    local frame =
      support.measure_text(log:format(TABLE, TABLE)):where "N == 20 and statistic == 'mean'"
    assert.are.same({ "A.Scan", "B.Scan" }, support.values(frame, "benchmark"))
  end)

  it("reads CSV with decimal commas, and only the settings that differ", function()
    local frame = support.measure_text(
      "Method;Job;AnalyzeLaunchVariance;Runtime;WarmupCount;Size;Mean [ms]\n"
        .. "Go;Job-ABCDEF;False;net8;3;5;1,5\nGo;Job-GHIJKL;False;net9;3;5;1,250\n"
    )
    assert.are.same({ "Runtime", "Size" }, frame.meta.parameters)
    assert.are.same({ 0.0015, 0.00125 }, support.values(frame, "value"))
  end)

  it("takes the results of each launch from JSON", function()
    local frame = support.measure_text(REPORT)
    assert.are.same({ 2e-9, 4e-9 }, support.values(frame, "value"))
    assert.are.equal(
      2,
      support.row(frame, { benchmark = "App.B.Scan", N = 20, Kind = "x", value = 4e-9 }).run
    )
  end)

  it("counts a run once in a folder, and names each class", function()
    local folder = support.folder()
    support.write(folder .. "/App.B-report-full.json", REPORT)
    support.write(folder .. "/App.B-report-github.md", TABLE)
    support.write(folder .. "/App.C-report-github.md", (TABLE:gsub("20", "big")))
    local frame = support.measurements(folder):distinct "benchmark"
    assert.are.same(
      { "App.B.Scan", "App.C.Sort it", "App.C.Scan", "App.C.Broken" },
      support.values(frame, "benchmark")
    )
  end)

  corpus_it("reads real reports", function()
    local function measure(name)
      return support.measurements(support.corpus("benchmarkdotnet/" .. name))
    end
    local times = measure("string-report-full-compressed.json"):where "metric == 'time'"
    assert.are.equal(82, #times)
    support.near(1.3871843e-3, times:summarize("value", { "mean" })[1].mean, 1e-7)
    local key = { benchmark = "Needlr_Reflection_BuildAndResolveFirst", statistic = "mean" }
    support.near(4.70745e-3, support.row(measure "thousands-report.csv", key).value)
    assert.are.equal(3, #measure("failed-report-full-compressed.json"):where "error")
  end)
end)
