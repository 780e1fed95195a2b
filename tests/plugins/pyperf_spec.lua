local support = require "support"
local corpus_it = support.with_corpus(it, pending)

describe("pyperf", function()
  it("takes values by process, with inherited metadata and no warm-up", function()
    local frame = support.measure_text [=[{"benchmarks":[
      {"metadata":{"name":"a","loops":8},"runs":[{"warmups":[[1,9]]},{"values":[1,2],"warmups":[[8,9]]},{"values":[3]}]},
      {"runs":[{"metadata":{"name":"b","unit":"byte"},"values":[4096]}]}],"metadata":{"unit":"second"},"version":"1.0"}]=]
    assert.are.same({ 1, 2, 3, 4096 }, support.values(frame, "value"))
    assert.are.same({ 2, 2, 3, 1 }, support.values(frame, "run"))
    assert.are.same({ "a", "a", "a", "b" }, support.values(frame, "benchmark"))
    assert.are.same({ "s", "s", "s", "B" }, support.values(frame, "unit"))
  end)

  it("finds names and units in the common metadata of old versions", function()
    local frame =
      support.measure_text [=[{"benchmarks":[{"common_metadata":{"name":"a","unit":"byte"},
      "runs":[{"metadata":{},"samples":[512],"warmups":[[1,9]]}]}],"version":4}]=]
    assert.are.same({ "a", 512, "B" }, { frame[1].benchmark, frame[1].value, frame[1].unit })
  end)

  it("reads the console, and counts pyperformance's report once", function()
    local frame = support.measure_text(
      "....\nnbody: Mean +- std dev: 1.50 sec +- 20 ms\nERROR: Benchmark chaos failed: Benchmark died\n\n"
        .. "### nbody ###\nMean +- std dev: 1.50 sec +- 20 ms\n"
    )
    assert.are.same({ "nbody", "nbody", "chaos" }, support.values(frame, "benchmark"))
    assert.are.equal(1.5, support.row(frame, { statistic = "mean", metric = "time" }).value)
    assert.are.equal(0.02, support.row(frame, { statistic = "stdev", unit = "s" }).value)
    assert.are.equal("failed: Benchmark died", frame[3].error)
  end)

  corpus_it("reads real results", function()
    local frame = support.measurements(support.corpus "pyperf/telco.json")
    assert.are.same({ 120, 40 }, { #frame, #frame:distinct "run" })
    support.near(0.022530746, frame:summarize("value", { "mean" })[1].mean, 1e-7)
    frame = support.measurements(support.corpus "pyperf/suite-console.txt")
    support.near(
      4.49e-6,
      support.row(frame, { benchmark = "sorted", statistic = "mean", unit = "s" }).value
    )
  end)
end)
