local cjson = require "cjson"
local moonstat = require "moonstat"
local support = require "support"
local corpus_it = support.with_corpus(it, pending)

local function file_of(runs)
  return support.file("window.BENCHMARK_DATA = " .. cjson.encode { entries = { Suite = runs } })
end

local function measure(tool, benches)
  return support.measurements(
    file_of { { commit = { id = "ab" }, date = 0, tool = tool, benches = benches } }
  )
end

describe("github-action-benchmark", function()
  it("counts each of Go's metrics once", function()
    local frame = measure("go", {
      { name = "A", value = 5, unit = "ns/op\t  16 B/op\t 2 allocs/op" },
      { name = "A - ns/op", value = 5, unit = "ns/op" },
      { name = "A - B/op", value = 16, unit = "B/op" },
    })
    assert.are.same({ "time", "B/op", "allocs/op" }, support.values(frame, "metric"))
    assert.are.same({ 5e-9, 16, 2 }, support.values(frame, "value"))
  end)

  it("keeps namesakes apart, and takes a custom tool's direction", function()
    local bench = { name = "A", value = 5, unit = "points" }
    local frame = measure("customBiggerIsBetter", { bench, bench })
    assert.are.same({ "A", "A #2" }, support.values(frame, "benchmark"))
    assert.are.same({ "higher", "higher" }, support.values(frame, "better"))
  end)

  it("is a history of commits, whatever the units", function()
    local runs = support.list_of(20, function(day)
      local bench = day > 10 and { name = "A", value = 2, unit = "us" }
        or { name = "A", value = 1000, unit = "ns" }
      return {
        commit = { id = "c" .. 100 - day },
        date = day * 1000,
        tool = "catch2",
        benches = { bench },
      }
    end)
    local changes = moonstat.history(file_of(runs), { quiet = true })
    assert.are.same({ "c89" }, support.values(changes, "at"))
    support.near(2, changes[1].ratio)
  end)

  corpus_it("names the commits to bisect", function()
    local run =
      support.run("history", support.corpus "github-action-benchmark/cargo-40-commits.data.js")
    assert.matches("parse[^\n]*worse[^\n]*moonstat bisect %x+ %x+", run.stdout)
  end)

  it("does not name a custom result by its range or remarks", function()
    local frame =
      support.measure_text [=[[{"name":"a","unit":"ms","value":5,"range":"3","extra":"9 runs"},
      {"name":"b","unit":"ms","value":7,"range":"± 1"}]]=]
    assert.are.same({ "name" }, frame.meta.parameters)
    assert.are.same({ 0.005, 0.007 }, support.values(frame, "value"))
  end)
end)
