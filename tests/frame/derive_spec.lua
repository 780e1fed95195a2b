-- New columns, and the rows picked from each group. The expected values are those of pandas 3.0;
-- tests/system/pandas_check.lua compares random frames with pandas itself.
local moonstat = require "moonstat"
local support = require "support"

local col, values = moonstat.col, support.values

local function frame_of(length, arrays)
  local frame = moonstat.frame(support.list_of(length, function(row) return { row = row } end), {
    columns = { "row" },
  })
  for _, array in pairs(arrays) do
    array.n = length
  end
  return frame:derive(arrays)
end

local frame = frame_of(10, {
  key = { "a", "b", "a", "a", "b", "b", "a", "c", "a", "b" },
  x = { 3, 1.5, nil, 3, -2, 4, 0.5, nil, 7, 4 },
  i = { 2, 5, 5, nil, 1, 5, 2, 9, 2, nil },
})
local groups = frame:group_by "key"

local function check(expected, subject, formula)
  local column = subject:derive({ y = formula }):column "y"
  for row = 1, #column do
    if type(expected[row]) == "number" then
      support.near(expected[row], column[row])
    else
      assert.are.equal(expected[row], column[row], "row " .. row)
    end
  end
  return column
end

describe("shift", function()
  it("looks back or ahead, within a group", function()
    check({ nil, 3, 1.5, nil, 3, -2, 4, 0.5, nil, 7 }, frame, "shift(x)")
    check({ nil, nil, 3, nil, 1.5, -2, 3, nil, 0.5, 4 }, groups, col("x"):shift())
    check({ 3, 4, 0.5, 7, 4 }, groups, "shift(x, -2)")
    check({ nil, "a", "b" }, frame:head(3), "shift(key)")
  end)

  it("gives missing cells beyond the ends", function()
    for _, distance in ipairs { 10, -10, math.maxinteger, math.mininteger } do
      check({}, frame, col("x"):shift(distance))
    end
  end)
end)

describe("cumsum", function()
  it("goes on after a missing cell", function()
    check({ 3, 1.5, nil, 6, -0.5, 3.5, 6.5, nil, 13.5, 7.5 }, groups, "cumsum(x)")
    assert.are.equal(
      "integer",
      check({ 2, 7, 12, nil, 13, 18, 20, 29, 31 }, frame, "cumsum(i)").type
    )
  end)

  it("neither wraps around nor loses small terms", function()
    check({ 2 ^ 62, 2 ^ 63 }, frame_of(2, { x = { 1 << 62, 1 << 62 } }), "cumsum(x)")
    check({ 1e20, 1e20, 1 }, frame_of(3, { x = { 1e20, 1, -1e20 } }), "cumsum(x)")
  end)
end)

describe("rank", function()
  it("treats ties in each way", function()
    check({ 2, 2.5, 4, nil, 1, 2.5, 2, 1, 2 }, groups, "rank(i)")
    check({ 1, 2, 4, nil, 1, 2, 1, 1, 1 }, groups, "rank(i, 'min')")
    check({ 3, 3, 4, nil, 1, 3, 3, 1, 3 }, groups, "rank(i, 'max')")
    check({ 1, 2, 4, nil, 1, 3, 2, 1, 3 }, groups, "rank(i, 'first')")
    check({ 1, 2, 2, nil, 1, 2, 1, 1, 1 }, groups, "rank(i, 'dense')")
    check({ 4.5, 6, nil, 4.5, 8, 2.5, 7, nil, 1, 2.5 }, frame, "rank(-x)")
    check({ 1, 2, 1, 1, 2, 2, 1, 3, 1, 2 }, frame, "rank(key, 'dense')")
  end)

  it("works in a condition, but not in one on the input", function()
    assert.are.same({ 6, 9, 10 }, values(frame:where "rank(-x) < 3", "row"))
    support.raises("looks at other rows", support.read_text, "x\n1\n2\n", { where = "rank(x) < 2" })
  end)
end)

describe("rolling", function()
  it("needs a full window unless told otherwise", function()
    check({ nil, nil, nil, nil, -0.25, 1, 1.75, nil, 3.75, 4 }, groups, "rolling(x, 2, 'mean')")
    check({ nil, 7, 12, 12, 11, 11, 8, 17, 18, 13 }, frame, col("i"):rolling(4, "sum", 2))
    check({}, frame, "rolling(x, 11, 'median')")
  end)

  -- stylua: ignore
  for statistic, expected in pairs {
    n = { 1, 1, 1, 2, 2, 3, 2, 0, 3, 3 },
    sum = { 3, 1.5, 3, 6, -0.5, 3.5, 3.5, nil, 10.5, 6 },
    mean = { 3, 1.5, 3, 3, -0.25, 1.16666666666667, 1.75, nil, 3.5, 2 },
    stdev = { nil, nil, nil, 0, 2.47487373415292, 3.01385688667085, 1.76776695296637, nil,
      3.278719262151, 3.46410161513775 },
    cv = { nil, nil, nil, 0, 9.89949493661167, 2.58330590286073, 1.01015254455221, nil,
      0.936776932043143, 1.73205080756888 },
    min = { 3, 1.5, 3, 3, -2, -2, 0.5, nil, 0.5, -2 },
    max = { 3, 1.5, 3, 3, 1.5, 4, 3, nil, 7, 4 },
    median = { 3, 1.5, 3, 3, -0.25, 1.5, 1.75, nil, 3, 4 },
    p90 = { 3, 1.5, 3, 3, 1.15, 3.5, 2.75, nil, 6.2, 4 },
  } do
    it("gives " .. statistic, function() check(expected, groups, col("x"):rolling(3, statistic, 1)) end)
  end

  it("forgets an outlier once it has left the window", function()
    local spiked = frame_of(4, { x = { 1e30, 1, 2, 4 } })
    check({ nil, 1e30, 3, 6 }, spiked, "rolling(x, 2, 'sum')")
    check({ nil, 1e30 / 2 ^ 0.5, 0.5 ^ 0.5, 2 ^ 0.5 }, spiked, "rolling(x, 2, 'stdev')")
  end)
end)

describe("a window function", function()
  it("takes an empty frame, and a column with no cell", function()
    local formulas =
      { "shift(x)", "cumsum(x)", "rank(x)", "rolling(x, 2, 'mean')", "rolling(x, 2, 'p50', 1)" }
    for _, formula in ipairs(formulas) do
      assert.are.equal(0, #check({}, frame:head(0), formula))
      assert.are.equal(0, #check({}, frame:head(0):group_by "key", formula))
      assert.are.equal(3, #check({}, frame_of(3, { x = {} }), formula))
    end
  end)

  it("keeps its column's unit, where that holds", function()
    local derived = frame:with_meta({ units = { x = "ms" } }):derive {
      a = "round(rolling(shift(x), 2, 'mean'), 1)",
      b = "cumsum(x)",
      c = "rolling(x, 2, 'cv')",
      d = "rank(x)",
    }
    assert.are.same({ x = "ms", a = "ms", b = "ms" }, derived.meta.units)
  end)

  it("refuses wrong arguments", function()
    for formula, message in pairs {
      ["rolling(x, 3, mean)"] = "write 'mean' in quotes",
      ["rolling(x, 0, 'mean')"] = "a width of at least 1",
      ["rolling(x, 2, 'mean', 3)"] = "from 1 to the width",
      ["rolling(x, 2, 'maen')"] = "did you mean 'mean'?",
      ["shift(x, i)"] = "only the first argument",
      ["rank(x, 'dens')"] = "did you mean 'dense'?",
      ["cumsum(key)"] = "needs numbers",
      ["lag(x)"] = "did you mean 'shift'?",
    } do
      support.raises(message, frame.derive, frame, { y = formula })
    end
  end)
end)

describe("rows of each group", function()
  it("are the first or the last, in the frame's order", function()
    assert.are.same({ 1, 2, 3, 5, 8 }, values(groups:head(2), "row"))
    assert.are.same({ 6, 7, 8, 9, 10 }, values(groups:tail(2), "row"))
    assert.are.same({ 0, 10 }, { #groups:head(0), #groups:tail(99) })
  end)

  it("are the largest or the smallest: the earlier of a tie, and never a missing one", function()
    assert.are.same({ 3, 2, 8 }, values(groups:nlargest(1, "i"), "row"))
    assert.are.same({ 3, 1, 2, 6, 8 }, values(groups:nlargest(2, "i"), "row"))
    assert.are.same({ 9, 6 }, values(groups:nlargest(1, "x"), "row"))
    assert.are.same({ 9, 6, 10, 1 }, values(frame:nlargest(4, "x"), "row"))
    assert.are.same({ 5, 7, 2 }, values(frame:nsmallest(3, "x"), "row"))
    support.raises("holds text", frame.nlargest, frame, 1, "key")
  end)

  it("are none in an empty frame", function()
    local none = frame:head(0):group_by "key"
    assert.are.same({ 0, 0, 0 }, { #none:head(), #none:tail(), #none:nlargest(1, "x") })
  end)
end)

describe("round", function()
  it("sends halves to the even neighbour", function()
    local reals = frame_of(8, { x = { 0.5, 1.5, 2.5, -0.5, 2.675, 1234.5678, nil, 1e300 } })
    check({ 0, 2, 2, 0, 3, 1235, nil, 1e300 }, reals, "round(x)")
    check({ 0.5, 1.5, 2.5, -0.5, 2.68, 1234.57, nil, 1e300 }, reals, col("x"):round(2))
    check({ 0, 0, 0, 0, 0, 1200, nil, 1e300 }, reals, "round(x, -2)")
    check({ 20, 20, -40, 150, 10 }, frame_of(5, { x = { 15, 25, -35, 149, 7 } }), "round(x, -1)")
  end)

  it("keeps large integers exact", function()
    local stamps = frame_of(1, { x = { 1700000000123456789 } })
    assert.are.equal(1700000000123456790, stamps:derive({ y = "round(x, -1)" })[1].y)
    support.raises("whole number", stamps.derive, stamps, { y = "round(x, 0.5)" })
  end)
end)

describe("split", function()
  it("gives one part of a text, at a plain separator", function()
    local names = frame_of(4, { name = { "sort.16.x", "scan", nil, ".8" } })
    check({ "sort", "scan", nil, "" }, names, "split(name, '.', 1)")
    check({ 16, nil, nil, 8 }, names, "tonumber(split(name, '.', 2))")
    check({ "x", "scan", nil, "8" }, names, col("name"):split(".", -1))
    support.raises("count from 1", names.derive, names, { y = "split(name, '.', 0)" })
    support.raises("separator", names.derive, names, { y = "split(name, '', 1)" })
  end)
end)

describe("an array as a column", function()
  it("has a cell for each row", function()
    local three = frame:head(3)
    check({ "a", nil, "c" }, three, { "a", nil, "c" })
    check({ 1 }, three, { 1, n = 3 })
    support.raises("has 2 cells for 3 rows", three.derive, three, { y = { 1, 2 } })
    support.raises("row 1 of column 'y' is a table", three.derive, three, { y = { {}, 2, 3 } })
  end)
end)
