local moonstat = require "moonstat"
local support = require "support"

-- The measurements of CSV text or of a list of results, as lines of the named cells.
local function build(results, layout, ...)
  moonstat.register {
    name = "spec-builder",
    read = function(source)
      local given = type(results) == "string" and source:csv { header = true } or results
      local measurements, own = source:measurements(given, layout)
      return { main = "measurements", measurements = measurements, own = own }
    end,
  }
  local path = support.file(type(results) == "string" and results or "-\n")
  local frame = support.read(path, { from = "spec-builder", table = "measurements" })
  local lines = {}
  for row, number in frame:rows() do
    local words = {}
    for index, name in ipairs { ... } do
      words[index] = row[name] == nil and "-" or tostring(row[name]):gsub("%.0$", "")
    end
    lines[number] = table.concat(words, " ")
  end
  return lines, frame, path
end

describe("source:measurements", function()
  it("stacks columns row by row, and gives a failure one row", function()
    local layout = {
      benchmark = "name",
      metrics = { { "time", unit = "ms", samples = "t" }, "rss (KiB)", "absent" },
    }
    local text = "name,t,rss (KiB),run,error\na,1000,2,1,\nb,,4,1,\nc,3000,8,1,oops\na,2000,,2,\n"
    assert.are.same({
      "a time 1 s 1 -",
      "a rss 2048 B 1 -",
      "b rss 4096 B 1 -",
      "c time - s 1 oops",
      "a time 2 s 2 -",
    }, (build(text, layout, "benchmark", "metric", "value", "unit", "run", "error")))
  end)

  it("uses aggregates only without a sample, and spells percentiles one way", function()
    local metric = { "time", mean = "avg", stdev = "sd", count = "k", percentiles = "^([%d.]+)%%$" }
    local text =
      "benchmark,time,avg,sd,k,99.90%,50%,100%\na,,2,1,10,5,3,6\nb,7,2,1,10,5,3,6\nc,,4,0,1,,,\n"
    metric.samples = "time"
    assert.are.same({
      "a mean 2 10",
      "a stdev 1 10",
      "a median 3 10",
      "a max 6 10",
      "a p99.9 5 10",
      "b - 7 -",
      "c mean 4 1",
    }, (build(text, { metrics = { metric } }, "benchmark", "statistic", "value", "count")))
    assert.are.same(
      { "p99", "p99.9", "median", "mean", "stdev", "p95" },
      (
        build(
          "statistic,value\np(99),1\n99.900%,1\nP50,1\nAvg,1\nstddev,1\n95th,1\n",
          {},
          "statistic"
        )
      )
    )
  end)

  it("reports a sample that is NaN", function()
    local _, frame = build("benchmark,time\na,1\na,NaN\n", { metrics = { "time" } })
    assert.matches("NaN", frame.warnings[1].message)
  end)

  it("splits names, types the parameters and renames those that clash", function()
    local text = "benchmark,cpu,value\nA/size=8/v=1.10/n=1/cpu=x,4,1\nA/size=16/v=007/fast,4,1\n"
    local lines, frame =
      build(text, { split = "^(.+)=(.+)$", parameters = { "*", "cpu" } }, "benchmark", "size", "v")
    assert.are.same({ "A 8 1.10", "A/fast 16 007" }, lines)
    assert.are.same({ "size", "v", "param.n", "param.cpu", "cpu" }, frame.meta.parameters)
    assert.are.equal("integer", frame:column("size").type)
    assert.are.same(
      { "B/x 8 2" },
      (build("benchmark,value\nB/8/x/2,1\n", { split = "^(%d+)$" }, "benchmark", "arg1", "arg2"))
    )
  end)

  it(
    "keeps names whole that would become one series",
    function()
      assert.are.same(
        { "A/k=1/x", "A/x/k=1", "A/x" },
        (
          build(
            "benchmark,value\nA/k=1/x,1\nA/x/k=1,1\nA/x/k=2,1\n",
            { split = "(.)=(.)" },
            "benchmark"
          )
        )
      )
    end
  )

  it("makes context a parameter only where it tells series apart", function()
    local text = "benchmark,host,program,value\na,h1,p,1\na,h2,p,2\nb,h1,q,3\n"
    local lines, frame =
      build(text, { context = { "host", "program", "absent" } }, "host", "program")
    assert.are.same({ "h1 p", "h2 p", "h1 q" }, lines)
    assert.are.same({ "host" }, frame.meta.parameters)
  end)

  it("numbers benchmarks of one name", function()
    local text = "benchmark,family,value\na,0,1\na,0,2\na,1,3\nb,2,4\n"
    assert.are.same({ "a", "a", "a #2", "b" }, (build(text, { instance = "family" }, "benchmark")))
    assert.are.same({ "a", "a #2", "a #3", "b" }, (build(text, { instance = true }, "benchmark")))
  end)

  it("takes results with their own metrics, and makes their table", function()
    local results = {
      {
        benchmark = "a",
        parameters = { size = "8", score = "x" },
        metrics = {
          { "time", samples = { { 1, 2 }, { 3 } }, mean = 2 },
          { "wait", samples = {}, count = 5, percentiles = { ["99.0"] = 9, [50] = 4 } },
        },
        row = { score = 2, nested = {} },
      },
      { benchmark = "b", error = "crashed", metrics = { { "rate", samples = 1 }, { "other" } } },
    }
    local lines, _, path =
      build(results, {}, "benchmark", "size", "metric", "statistic", "value", "run")
    assert.are.same({
      "a 8 time - 1 1",
      "a 8 time - 2 1",
      "a 8 time - 3 2",
      "a 8 wait median 4 -",
      "a 8 wait p99 9 -",
      "b - rate - - -",
    }, lines)
    local own = support.read(path, { from = "spec-builder", table = "own" })
    assert.are.same({ score = 2, ["param.score"] = "x", size = 8 }, own[1])
  end)

  it("takes no results, and refuses a misspelled key", function()
    assert.are.same({}, (build({}, { metrics = { "time" }, context = { "host" } })))
    assert.are.same({}, (build({}, {})))
    assert.error_matches(
      function() build("a\n1\n", { metrics = { { "a", meen = "a" } } }) end,
      "meen"
    )
  end)
end)
