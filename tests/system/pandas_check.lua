-- Frames agree with pandas on random tables, with missing cells, ties and groups of every size.
local moonstat = require "moonstat"
local support = require "support"

local SIZES = { 0, 1, 2, 7, 40, 300, 3000 }

-- Each case is a formula, and the same in pandas, where `g` is the frame by groups.
local FORMULAS = {
  ["round(x)"] = "t.x.round()",
  ["round(x, 1)"] = "t.x.round(1)",
  ["round(i * 5, -1)"] = "(t.i * 5).round(-1)",
  ["shift(x)"] = "g.x.shift()",
  ["shift(word, -2)"] = "g.word.shift(-2)",
  ["x - shift(x, 3)"] = "g.x.diff(3)",
  ["cumsum(x)"] = "g.x.cumsum()",
  ["cumsum(i + 1)"] = "(t.i + 1).groupby(t.key).cumsum()",
  ["rank(-x)"] = "g.x.rank(ascending=False)",
  ["split(word, '--', 2)"] = "t.word.map(lambda w: (w.split('--') + [None])[1], 'ignore')",
}
for _, ties in ipairs { "average", "min", "max", "first", "dense" } do
  FORMULAS[("rank(i, '%s')"):format(ties)] = ("g.i.rank('%s')"):format(ties)
end
for statistic, call in pairs {
  n = "count()",
  sum = "sum()",
  mean = "mean()",
  stdev = "apply(lambda w: w.std())", -- its running form leaves rounding errors behind
  min = "min()",
  max = "max()",
  median = "median()",
  p90 = "quantile(0.9)",
} do
  for _, window in ipairs { { "x", 1, 1 }, { "x", 3, 3 }, { "i", 4, 2 }, { "x", 50, 1 } } do
    local name, width, least = table.unpack(window)
    FORMULAS[("rolling(%s, %d, '%s', %d)"):format(name, width, statistic, least)] = ("g.%s.transform(lambda s: s.rolling(%d, %d).%s)"):format(
      name,
      width,
      least,
      call
    )
  end
end

local function rows_of(method, ...)
  local arguments = { ... }
  return function(groups) return groups[method](groups, table.unpack(arguments)):column "row" end
end

local function statistic_of(input, statistic)
  return function(groups) return groups:summarize({ { input, statistic, as = "y" } }):column "y" end
end

local function range(values) return math.max(table.unpack(values)) - math.min(table.unpack(values)) end

-- By their form in pandas.
local CASES = {
  ["g.head(3).row"] = rows_of("head", 3),
  ["g.tail(2).row"] = rows_of("tail", 2),
  ["[r for _, p in g for r in p.dropna(subset=['i']).sort_values('i', ascending=False, kind='stable').row[:3]]"] = rows_of(
    "nlargest",
    3,
    "i"
  ),
  ["[p.row[p.x.idxmin()] for _, p in g if p.x.count()]"] = rows_of("nsmallest", 1, "x"),
  ["g.x.max() - g.x.min()"] = statistic_of("x", range),
  ["[p[['x', 'i']].corr().x.i for _, p in g]"] = statistic_of({ "x", "i" }, "corr"),
  ["[p[['x', 'i']].corr('spearman').x.i for _, p in g]"] = statistic_of({ "x", "i" }, "spearman"),
}
for formula, pandas in pairs(FORMULAS) do
  CASES[pandas] = function(groups) return groups:derive({ y = formula }):column "y" end
end

local SCRIPT = [[
import pandas
t = pandas.read_csv("in.csv", dtype={"x": float, "i": float, "word": object}, float_precision="round_trip")
g = t.groupby("key", sort=False)
for case in open("cases"):
    print(*("nil" if pandas.isna(cell) else cell for cell in eval(case)))]]

local function random_frame(size)
  local function sometimes(value) return math.random(6) > 1 and value or nil end
  local function row(number)
    return {
      row = number,
      key = math.random(math.random(size // 10 + 1)),
      x = sometimes(math.random(-400, 400) / 8 + (number % 3 == 0 and math.random() or 0)),
      i = sometimes(math.random(-5, 5)),
      word = sometimes(({ "a--b", "c", "d--e--f", "--g" })[math.random(4)]),
    }
  end
  local names = { "row", "key", "x", "i", "word" }
  return moonstat.frame(support.list_of(size, row), { columns = names })
end

describe("frames agree with pandas", function()
  local cases = {}
  for case in pairs(CASES) do
    cases[#cases + 1] = case
  end
  for _, size in ipairs(SIZES) do
    it(("on %d rows"):format(size), function()
      math.randomseed(size)
      local folder, frame = support.folder(), random_frame(size)
      frame:write(folder .. "/in.csv", { raw_text = true })
      support.write(folder .. "/cases", table.concat(cases, "\n"))
      local result = support.shell("/usr/bin/python3 -c " .. support.quote(SCRIPT), folder)
      assert.are.equal(0, result.status, result.stderr)
      local next_line = result.stdout:gmatch "(.-)\n"
      for _, case in ipairs(cases) do
        local column, row = CASES[case](frame:group_by "key"), 0
        for word in next_line():gmatch "%S+" do
          row = row + 1
          local expected, place = tonumber(word), ("row %d of %s"):format(row, case)
          if expected then
            assert.is_near(expected, column[row] or math.huge, 1e-10, place)
          else
            assert.are.equal(word, tostring(column[row]), place)
          end
        end
        assert.are.equal(row, #column, case)
      end
    end)
  end
end)
