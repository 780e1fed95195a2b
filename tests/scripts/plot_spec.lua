local bargraph = require "moonstat.render.chart.bargraph"
local moonstat = require "moonstat"
local support = require "support"
local terminal = require "moonstat.render.chart.terminal"
local text = require "moonstat.util.text"

local chart, corpus_it = moonstat.chart, support.with_corpus(it, pending)
local EXAMPLES = "scripts/examples/"

local function auto(csv, options)
  options = options or {}
  options.quiet = true
  return chart.auto(support.measure_text(csv), options).model
end

local function names_of(model)
  local names = {}
  for index, series in ipairs(model.series) do
    names[index] = series.name
  end
  return names
end

local function drawn(made, width) return terminal(made.model, { width = width or 80 }) end
local function has(fragment, output) assert.matches(fragment, output, 1, true) end

local function succeeds(...)
  local result = support.run(...)
  assert.are.equal(0, result.status, result.stderr)
  return result.stdout, result.stderr
end

local function fails(fragment, ...)
  local result = support.run(...)
  assert.are.equal(2, result.status)
  has(fragment, result.stderr)
  assert.are.equal("", result.stdout)
end

local SCALING = "impl,threads,time_ms\na,1,8\na,2,4\na,2,6\nb,1,9\nb,2,7\n"
local FIVE = "benchmark,time_s\na,1\na,2\na,3\na,4\na,5\n"
local AGGREGATES = "benchmark,value,statistic,count\na,10,mean,5\na,1,stdev,5\na,7,min,5\n"

describe("chart.auto", function()
  it("keeps samples of 0 in a mean on a log axis", function()
    local model = auto("benchmark,value\na,0\na,10\nb,4\n", { log_y = true })
    assert.are.same({ 5, 4 }, model.series[1].y)
    model = auto("threads,time_s\n1,0\n1,10\n2,4\n", { log_y = true })
    assert.are.same({ 5, 4 }, model.series[1].y)
  end)

  it("keeps samples of 0 in quartiles and shares on a log axis", function()
    local data = moonstat.frame { { v = 0 }, { v = 0 }, { v = 2 }, { v = 4 }, { v = 6 } }
    local box = chart.box(data, { y = "v", log_y = true })
    local cdf = chart.cdf(data, { x = "v", log_x = true })
    assert.are.equal(2, box.model.series[1].boxes[1].median)
    local steps = cdf.model.series[1]
    assert.are.same({ { 2, 4, 6 }, { 0.6, 0.8, 1 } }, { steps.x, steps.y })
    for _, made in ipairs { box, cdf } do
      assert.is_nil((made:svg() .. drawn(made)):find "%f[%a]nan%f[%A]")
    end
  end)

  it("draws a decreasing ideal line for a decreasing time", function()
    local ideal = auto("threads,time_s\n1,8\n2,5\n4,3\n", { ideal = true }).series[2]
    assert.are.same({ 4, 2 }, { ideal.x[#ideal.x], ideal.y[#ideal.y] })
    support.near(8, ideal.x[20] * ideal.y[20])
  end)

  it("draws a line over dates, in their order", function()
    local data = moonstat.frame {
      { day = "2024-02-01", commit = "b", took = 7 },
      { day = "2024-01-09", commit = "a", took = 5 },
    }
    local made = chart.auto(data, { kind = "lines", x = "day", y = "took" })
    assert.are.same({ 5, 7 }, made.model.series[1].y)
    assert.matches("2024%-01%-09 +2024%-02%-01", drawn(made))
    assert.matches("day 2024-02-01: 7", made:svg(), 1, true)
  end)

  it("separates long names in the terminal", function()
    local name = ("kernel::"):rep(9) .. "<%s>" .. ("(float*)"):rep(9)
    local data =
      moonstat.frame { { x = name:format "int", y = 1 }, { x = name:format "char", y = 2 } }
    assert.matches("<int>.*<char>", drawn(chart.auto(data)))
  end)

  it(
    "rejects a histogram whose span overflows",
    function() support.raises("too wide a range", chart.histogram, { -1e308, 1e308 }) end
  )

  it("draws a curve over a numeric parameter, for each of the others", function()
    local model = auto(SCALING)
    assert.are.same({ "lines", "a", "b" }, { model.kind, table.unpack(names_of(model)) })
    assert.are.same({ 1, 2 }, model.series[1].x)
    support.near(0.005, model.series[1].y[2])
  end)

  it(
    "never joins two benchmarks with a line",
    function() assert.are.equal("bars", auto("benchmark,size,time_s\na,1,1\nb,2,2\n").kind) end
  )

  it("draws a histogram of one series, and boxes of several", function()
    assert.are.equal("histogram", auto(FIVE).kind)
    local model = auto(FIVE .. "b,6\nb,7\nb,8\nb,9\nb,10\n")
    assert.are.same({ "a", "b" }, model.categories)
    assert.are.equal(8, model.series[1].boxes[2].median)
  end)

  it("takes time among metrics, or the one that y names", function()
    local csv = "benchmark,rss_bytes,time_s\na,100,2\n"
    assert.are.same({ 2 }, auto(csv).series[1].y)
    assert.are.same({ 100 }, auto(csv, { y = "rss" }).series[1].y)
  end)

  it("draws a tool's mean, and none of its aggregates as a sample", function()
    assert.are.same({ 10, 3 }, auto(AGGREGATES .. "b,2,,\nb,4,,\nb,99,mean,2\n").series[1].y)
    support.raises("only aggregates", auto, AGGREGATES, { kind = "hist" })
  end)

  it("takes a run's samples as one for an interval", function()
    local series = auto("benchmark,run,time_s\na,1,1\na,1,3\na,2,4\na,2,4\n").series[1]
    support.near(3 + 12.7062, series.high[1], 1e-5) -- Student's t for 1 degree; the error is 1
  end)

  it("makes an axis logarithmic only if it can show every value", function()
    local csv = "benchmark,value\na,1\nb,2\nc,5000\n"
    assert.is_true(auto(csv).y.log)
    assert.is_falsy(auto(csv, { log_y = false }).y.log)
    assert.is_falsy(auto(csv .. "a,0\n").y.log)
  end)

  it("gives each name of a long table its own bar", function()
    local rows = {}
    for index = 1, 80 do
      rows[index] = { name = "kernel" .. index, ms = index }
    end
    assert.are.equal(80, #chart.auto(moonstat.frame(rows)).model.categories)
  end)

  it("draws a comparison as a forest", function()
    local side = support.measure_text(FIVE)
    assert.are.equal(
      "forest",
      chart.auto(moonstat.compare(side, side, { quiet = true })).model.kind
    )
  end)

  it("finds a timeline's columns, whatever their units", function()
    local frame = support.read_text "Name,Start (ms),Duration (us)\nload,2,500\nrun,3,2000\n"
    local range = chart.auto(frame, { kind = "timeline" }).model.ranges[2]
    assert.are.equal("run", range.label)
    support.near(0.003, range.finish)
  end)

  it("times regions in cycles where the times are zero", function()
    local frame =
      moonstat.frame { { hart = 0, region = 0, tstart = 0, tend = 0, start = 5, ["end"] = 25 } }
    local model = chart.auto(frame, { kind = "timeline" }).model
    assert.are.same({ "cycles", 20 }, { model.x.label, model.ranges[1].finish })
  end)
end)

describe("a chart in the terminal", function()
  it("has bars in proportion, to an eighth of a character", function()
    local frame = moonstat.frame { { k = "a", v = 80 }, { k = "b", v = 41 } }
    local lines = drawn(chart.bars(frame, { x = "k", y = "v" }), 26)
    has("a │" .. ("█"):rep(20) .. " 80\n", lines)
    has("b │" .. ("█"):rep(10) .. "▎" .. (" "):rep(10) .. "41\n", lines)
  end)

  it("fits any width in every kind, and removes ANSI escapes", function()
    local rows = {}
    for index = 1, 120 do
      local name = ("\27[31m名前::long<name>"):rep(4) .. index % 3
      local row = { benchmark = name, size = index % 40 + 1, time_s = index * 1.5 - 20 }
      row.start, row.finish = index, index + 2
      rows[index] = row
    end
    local frame = moonstat.frame(rows)
    local options = { x = "size", y = "time_s", by = "benchmark", title = "\27]0;title\a" }
    local side = support.measure_text((FIVE:gsub("\na", "\n\27[2J")))
    local charts = {
      chart.bars(frame, options),
      chart.bars(frame, { x = "size", y = "time_s", by = "benchmark", stacked = true }),
      chart.lines(frame, options),
      chart.box(frame, options),
      chart.histogram(frame, { x = "time_s", by = "benchmark", bins = 500 }),
      chart.histogram { 3, 3 },
      chart.cdf(frame, { x = "time_s", by = "benchmark" }),
      chart.heatmap(frame, { x = "size", y = "benchmark", value = "time_s" }),
      chart.forest(moonstat.compare(side, side, { quiet = true })),
      chart.timeline(
        frame,
        { start = "start", finish = "finish", label = "benchmark", by = "size" }
      ),
    }
    for _, made in ipairs(charts) do
      for _, width in ipairs { 24, 41, 80, 200 } do
        for line in drawn(made, width):gmatch "[^\n]+" do
          assert.is_true(text.width(line) <= width, made.model.kind .. ": " .. line)
          assert.is_nil(line:find "%c")
        end
      end
    end
  end)

  it(
    "has colour only where the layout has",
    function()
      has("\27[34m", terminal(chart.histogram({ 1, 2, 3 }).model, { width = 80, colour = true }))
    end
  )

  it("can be a sparkline", function()
    assert.are.equal("▁▂▃▄▅▆▇█", chart.sparkline { 0, 1, 2, 3, 4, 5, 6, 7 })
    assert.are.equal("▁█", chart.sparkline({ 0, 2, 9, 1 }, 2))
    assert.are.equal("▁ █", chart.sparkline { 1, math.huge, 2 })
    assert.are.equal("", chart.sparkline {})
  end)
end)

describe("input for bargraph.pl", function()
  it("keeps labels harmless and distinct, with no exponents and no invented values", function()
    local frame = moonstat.frame {
      { k = "#a b", s = "x;y", v = 1.5e-7 },
      { k = "min=1", s = "x;y", v = 2e21 },
      { k = "min:1", s = "`z`", v = 3 },
    }
    local written = bargraph(chart.bars(frame, { x = "k", y = "v", by = "s" }).model)
    has("=cluster;x,y;'z'\n", written)
    has("=table;\n #a b;0.00000015; \nmin:1;2000000000000000000000; \nmin:1 (2); ;3\n", written)
    assert.is_nil(written:find "min=")
  end)

  it(
    "is refused for other kinds",
    function() support.raises("draws only bars", bargraph, chart.cdf({ 1, 2 }).model) end
  )
end)

describe("moonstat plot", function()
  it("separates arguments, even under --by", function()
    local first = support.file("benchmark,value\na,1\na,5\n", "one.csv")
    local second = support.file("benchmark,value\na,8\n", "two.csv")
    local stdout, stderr = succeeds("plot", first, second, "--kind", "bar", "--by", "benchmark")
    assert.matches("one.csv[^\n]* 3 ±.*two.csv[^\n]* 8\n", stdout)
    assert.are.equal("", stderr)
  end)

  it("says when the options pool series", function()
    local path = support.file(SCALING)
    local _, stderr = succeeds("plot", path, "--kind", "bars", "--x", "impl", "--by", "metric")
    has("pools rows that differ in 'threads'", stderr)
  end)

  it("draws the main table when a column is only there, from a pipe too", function()
    local path = support.file "name,time_ms\na,2\na,4\nb,5\n"
    local stdout = succeeds("plot", path, "--x", "name", "--y", "time_ms")
    has("5.00 ms", stdout)
    assert.are.equal(
      stdout,
      support.shell("cat " .. path .. " | moonstat plot - --x name --y time_ms").stdout
    )
  end)

  it("draws timelines with no further flags", function()
    has("load_model", succeeds("plot", EXAMPLES .. "nsys", "--kind", "timeline"))
    has("hart=10", succeeds("plot", EXAMPLES .. "snitch/hart_*", "--kind", "timeline"))
  end)

  it("rejects what it cannot do", function()
    fails("cannot infer the chart format from the extension", "plot", "absent.csv", "-o", "x.gif")
    fails("did you mean 'lines'?", "plot", support.file(FIVE), "--kind", "lnes")
    fails("needs two sides", "plot", support.file(FIVE), "--kind", "forest")
    fails("unknown column 'nope'", "plot", support.file(FIVE), "--x", "nope")
  end)

  corpus_it("draws every scan of the corpus that has runs", function()
    for _, path in ipairs(support.corpus_files "patatrack") do
      local runs = path:find "%.json$" and support.measurements(path) or {}
      if #runs > 0 then has("│", drawn(chart.auto(runs, { quiet = true }))) end
    end
  end)
end)

describe("--chart", function()
  local native, traced = EXAMPLES .. "spec/native.csv", EXAMPLES .. "spec/traced.csv"

  it("draws a comparison even when the gate fails", function()
    local path = support.folder() .. "/forest.svg"
    local result = support.run("compare", native, traced, "--fail-above", "5%", "--chart", path)
    assert.are.equal(1, result.status)
    has("605.mcf_s", support.slurp(path))
  end)

  it("writes the overhead study for bargraph.pl", function()
    local path = support.folder() .. "/overhead.perf"
    succeeds("spec", native, traced, "--chart", path)
    assert.matches(
      "^=cluster;traced\n.*horizline=1\n.*\ngcc_s; \n.*\ngeomean;1%.",
      support.slurp(path)
    )
  end)

  it("starts bargraph.pl's logarithmic axis below the lowest bar, and not at its own 1", function()
    local path = support.folder() .. "/log.perf"
    local times = support.file("benchmark,time_ns\nsmall,1500\nlarge,2000000\n", "times.csv")
    succeeds("plot", times, "--kind", "bars", "--log-y", "-o", path)
    assert.matches("\nlogscaley=10\nmin=0.000001\n", support.slurp(path), 1, true)
  end)

  it("counts a run with no events in a counter's mean", function()
    local stdout = succeeds("counters", EXAMPLES .. "perf/gzip-9.csv", "--chart", "-")
    assert.matches("cpu%-migrations +│[^\n]* 0%.200\n", stdout) -- one in five runs
  end)

  it("draws one metric over another from the table", function()
    local path = support.file("load,delay\n1.5,5\n2.5,7\n3.5,6\n", "curve.csv")
    local stdout = succeeds("plot", path, "--x", "load", "--y", "delay")
    assert.matches("^delay\n.*●.*●.*●.* load\n$", stdout)
    assert.matches(
      "^samples\n.* delay\n$",
      (succeeds("plot", path, "--kind", "hist", "--x", "delay"))
    )
  end)

  it("draws the counters that share a unit with the first, and says so", function()
    local path, metrics = EXAMPLES .. "perf/gzip-9.csv", "task-clock,page-faults"
    local stdout, stderr = succeeds("counters", path, "--metric", metrics, "--chart", "-")
    has("task-clock │█", stdout)
    assert.is_nil(stdout:find "page%-faults +│")
    has("only the metrics in the unit of 'task-clock'", stderr)
  end)

  it("draws each workflow's chart, and rejects a bad extension before reading", function()
    local perf = EXAMPLES .. "perf/"
    for _, case in ipairs {
      { "ideal", "scan", EXAMPLES .. "patatrack/scan.json" },
      { "█ load_model", "nvtx", EXAMPLES .. "nsys" },
      { "hart=10 │", "harts", EXAMPLES .. "snitch", "--imbalance" },
      { "page-faults      │█", "counters", perf .. "gzip-9.csv" },
      { "relative to", "counters", perf .. "gzip-9.csv", perf .. "gzip-1.txt" },
    } do
      has(case[1], succeeds(case[2], "--chart", "-", table.unpack(case, 3)))
    end
    for _, name in ipairs { "compare", "scan", "nvtx", "harts", "spec", "counters" } do
      fails(
        "cannot infer the chart format from the extension",
        name,
        "absent",
        "absent2",
        "--chart",
        "x.gif"
      )
    end
  end)
end)
