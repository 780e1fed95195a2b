local cjson = require "cjson"
local support = require "support"
local corpus_it = support.with_corpus(it, pending)

local function measure(benchmarks)
  return support.measure_text(cjson.encode { benchmarks = benchmarks })
end

local function test(id, params)
  return {
    fullname = "a.py::t[" .. id .. "]",
    params = params,
    stats = { rounds = 1, data = { 0.5 } },
  }
end

describe("pytest-benchmark", function()
  it("replaces the id with parameters", function()
    local frame = measure { test("1", { size = 1 }), test("2", { size = 2 }) }
    assert.are.same({ "a.py::t", "a.py::t" }, support.values(frame, "benchmark"))
    assert.are.same({ 1, 2 }, support.values(frame, "size"))
  end)

  it("keeps the id where parameters cannot separate tests", function()
    local frame = measure {
      test("f", { call = "UNSERIALIZABLE[<function f at 0x7f00>]" }),
      test("a", { size = 1 }),
      test("b", { size = 1 }),
    }
    assert.are.same(
      { "a.py::t[f]", "a.py::t[a]", "a.py::t[b]" },
      support.values(frame, "benchmark")
    )
    assert.are.same({ "size" }, frame.meta.parameters)
  end)

  it("gives aggregates where the data is absent or shortened", function()
    for _, data in ipairs { cjson.null, { 1 }, { 1, 2, "..." } } do
      local frame =
        measure { { fullname = "t", stats = { mean = 2, stddev = 1, rounds = 3, data = data } } }
      assert.are.same({ "mean", "stdev" }, support.values(frame, "statistic"))
      assert.are.same({ 2, 1 }, support.values(frame, "value"))
      assert.are.same({ 3, 3 }, support.values(frame, "count"))
    end
  end)

  corpus_it("reads real reports", function()
    for _, path in ipairs(support.corpus_files "pytest-benchmark") do
      assert.are.same({}, support.measurements(path).warnings)
    end
    local frame = support.measurements(support.corpus "pytest-benchmark/params-groups.json")
    assert.are.equal(17, #frame)
    support.near(
      1.0775999953693827e-05,
      support.row(frame, { benchmark = "test_demo.py::test_once" }).value
    )
  end)
end)
