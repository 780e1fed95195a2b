-- The forms of `summarize`, and its units. Expected values are from pandas 3.0 and SciPy 1.18.
local moonstat = require "moonstat"
local support = require "support"

local near, values = support.near, support.values

local frame =
  support.read_text "key,x,i\na,3,2\nb,1.5,5\na,,5\na,3,\nb,-2,1\nb,4,5\na,0.5,2\nc,,9\na,7,2\nb,4,\n"
local groups = frame:group_by "key"

describe("statistics of several columns", function()
  it("are named by column and statistic", function()
    local summary = groups:summarize({ "x", "i" }, { "mean", "max" })
    assert.are.same({ "key", "x_mean", "x_max", "i_mean", "i_max" }, summary:names())
    assert.are.same({ key = "a", x_mean = 3.375, x_max = 7, i_mean = 2.75, i_max = 5 }, summary[1])
    assert.are.same({ key = "c", i_mean = 9, i_max = 9 }, summary[3])
    assert.are.equal(12, #frame:summarize({ "x", "i" }):names())
  end)

  it("get their column's name only where the statistic's is taken twice", function()
    local summary = frame:summarize { { "x", "max" }, { "i", "max" }, { "i", "min" } }
    assert.are.same({ x_max = 7, i_max = 9, min = 1 }, summary[1])
  end)
end)

describe("an aggregate of one's own", function()
  local function range(cells) return math.max(table.unpack(cells)) - math.min(table.unpack(cells)) end

  it("gets the cells that are present", function()
    local summary = groups:summarize("x", { "n", range = range, top = "max" })
    assert.are.same({ "key", "n", "range", "top" }, summary:names())
    assert.are.same({ 6.5, 6 }, values(summary, "range"))
    assert.are.same({ 6.5, 6 }, values(groups:annotate("x", { range = range }):head(2), "range"))
    assert.are.same({ {} }, support.rows(frame:head(0):summarize("x", { range = range })))
  end)

  it("gets the complete rows of several columns", function()
    local function weighted_mean(cells, weights)
      local total, weight = 0, 0
      for index, cell in ipairs(cells) do
        total, weight = total + cell * weights[index], weight + weights[index]
      end
      return total / weight
    end
    local summary = groups:summarize { { { "x", "i" }, weighted_mean, as = "mean" } }
    near(3.5, summary[1].mean)
    near(2.31818181818182, summary[2].mean)
    assert.is_nil(summary[3].mean)
  end)

  it("needs a name, and gives a cell", function()
    support.raises("needs a name", groups.summarize, groups, "x", { range })
    support.raises("column 'all' is a table", groups.summarize, groups, "x", { all = table.pack })
  end)
end)

describe("intervals as statistics", function()
  local rows = { { key = "b", x = 5 }, { key = "b", x = 7 }, { key = "a" }, { key = "b", x = 6 } }
  for _, x in ipairs { 10.2, 9.8, 10.5, 10.1, 9.9, 12.4, 10.1, 10.3, 9.7, 10.0, 10.8, 10.6 } do
    rows[#rows + 1] = { key = "a", x = x }
  end
  rows[#rows + 1] = { key = "c", x = 1 }
  local samples = moonstat.frame(rows):group_by "key"
  local ENDS = { "mean_low", "mean_high", "median_low", "median_high" }

  it("agree with t.interval and quantile_test", function()
    local few, many, one = table.unpack(support.rows(samples:summarize("x", ENDS)))
    near(9.90983201880022, many.mean_low)
    near(10.8235013145331, many.mean_high)
    assert.are.same({ 9.9, 10.6 }, { many.median_low, many.median_high })
    near(3.51586228824967, few.mean_low)
    assert.is_nil(few.median_low)
    assert.are.same({ key = "c" }, one)
    assert.are.same({}, frame:head(0):summarize("x", ENDS)[1])
  end)

  it("take a confidence", function()
    local many = samples:summarize({
      { "x", "mean_high", confidence = 0.99 },
      { "x", "mean_low" },
      { "x", "median_high", confidence = 0.99 },
    })[2]
    near(11.0113052819532, many.mean_high)
    near(9.90983201880022, many.mean_low)
    assert.are.equal(10.8, many.median_high)
    local wrong = { { "x", "mean_low", confidence = 95 } }
    support.raises("between 0 and 1", samples.summarize, samples, wrong)
  end)

  it("are in --stats", function()
    local path = support.file("time (s)\n5\n7\n6\n", "few.csv")
    local result = support.run("summary", path, "--stats", "mean,mean_high", "--to", "csv")
    near(8.48413771175033, tonumber(result.stdout:match "([^,]*)\n$"))
  end)
end)

describe("correlation", function()
  local x, y = { 1, 2, 2, 4, 8, 16, 5, 3 }, { 9.5, 5.1, 4.9, 2.8, 2.8, 2.1, 3.3, n = 8 }

  it("agrees with pearsonr and spearmanr on the complete rows of each group", function()
    local rows = support.list_of(8, function(row) return { key = 1, x = x[row], y = y[row] } end)
    for row, other in ipairs { 1, 3, 2 } do
      table.insert(rows, 2 * row, { key = 2, x = 1700000000000000000 + row, y = other })
    end
    local first = moonstat
      .frame(rows)
      :group_by("key")
      :summarize({ "x", "y" }, { "corr", "spearman" })
    near(-0.660888213812457, first[1].corr)
    near(-0.927272727272727, first[1].spearman)
    near(0.5, first[2].corr)
    near(-0.660888213812457, moonstat.stats.corr(x, y))
    near(-0.927272727272727, moonstat.stats.spearman(x, y))
  end)

  it("is missing where nothing varies", function()
    assert.is_nil(moonstat.stats.corr({ 0.1, 0.1, 0.1 }, { 1, 2, 3 }))
    assert.is_nil(moonstat.stats.spearman({ 1 }, { 2 }))
    assert.is_nil(moonstat.stats.corr({}, {}))
  end)

  it("needs two columns of numbers", function()
    support.raises("needs two columns", frame.summarize, frame, "x", { "corr" })
    support.raises("needs two columns", frame.summarize, frame, { "x", "i", "x" }, { "corr" })
    support.raises("needs numbers", frame.summarize, frame, { "x", "key" }, { "corr" })
    support.raises("2 values of x for 1 of y", moonstat.stats.corr, { 1, 2 }, { 1 })
  end)
end)

describe("a unit", function()
  local TABLE = "threads,time (ms),rate (ns/day),cost (cycles)\n1,4,10,100\n1,6,20,300\n2,3,40,50\n"
  local samples = support.measure_text(TABLE, { param = "threads" })

  it("survives from a header, whether it is known or not", function()
    local names = { "time (ms)", "rate (ns/day)", "cost (cycles)" }
    local summary = support.read_text(TABLE):summarize(names, { "n", "max" })
    assert.are.same({
      ["time (ms)_max"] = "ms",
      ["rate (ns/day)_max"] = "ns/day",
      ["cost (cycles)_max"] = "cycles",
    }, summary.meta.units)
  end)

  local by_metric = samples:group_by("threads", "metric"):summarize("value", { "mean" })

  it("is shown for each metric, though `unit` is no key", function()
    local summary = moonstat.summary(samples, { by = { "threads", "metric" }, stats = "mean" })
    local again = by_metric:group_by("metric"):summarize("mean", { "first" })
    for _, result in ipairs { by_metric, summary, again } do
      for _, shown in ipairs { "5.00 ms", "15.0 ns/day", "200 cycles" } do
        assert.matches(shown, result:format(), 1, true)
      end
      assert.matches("rate +| ns/day +| +15 +|", result:format("markdown", { digits = 2 }))
      assert.is_false(result:has "unit")
    end
  end)

  it("goes on to a pivot and a chart", function()
    local wide = by_metric:pivot { rows = "threads", columns = "metric", value = "mean" }
    assert.are.same({ time = "s", rate = "ns/day", cost = "cycles" }, wide.meta.units)
    local rates = by_metric:where "metric == 'rate'"
    assert.matches("ns/day", moonstat.chart.lines(rates, { x = "threads", y = "mean" }):svg())
  end)

  it("stays with its own side of a join", function()
    local keyed = samples:group_by("threads", "metric", "unit"):summarize("value", { "mean" })
    for _, left in ipairs { by_metric, keyed } do
      for _, right in ipairs { by_metric, keyed } do
        local times = left:where "metric == 'time'"
        local joined = times:join(right:where "metric == 'rate'", "threads"):format()
        assert.matches("5.00 ms .* 15.0 ns/day", joined)
        assert.is_nil(times:join(right, "threads"):format():find "15.0 s")
      end
    end
  end)

  it("is not shown where a metric has several", function()
    local other = support.measure_text "rate (B/s),time (s)\n7,1\n9,2\n"
    local stacked = by_metric:concat(other:group_by("metric"):summarize("value", { "mean" }))
    local pooled = samples:concat(other):group_by("metric"):summarize("value", { "max" })
    for _, result in ipairs { stacked, pooled } do
      assert.is_nil(result:format():find "ns/day" or result:format():find "B/s")
      assert.matches("cycles", result:format())
    end
  end)
end)
