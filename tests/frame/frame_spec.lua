local core = require "moonstat.core"
local moonstat = require "moonstat"
local support = require "support"

local col, rows_of = moonstat.col, support.rows

local NAMES = { "id", "small", "wide", "real", "word", "flag", "none" }
local SIZES = { 0, 1, 2, 3, 17, 300 }
local POOLS = {
  small = { -2, -1, 0, 1, 2, 3 },
  wide = { math.mininteger, math.maxinteger, (1 << 53) + 1, 1 << 53, -1, 0 },
  real = { -math.huge, -1e300, -0.5, 0.0, 5e-324, 0.1, 2.5, math.huge },
  word = { "", "a", "B", "ab", "é", "a name longer than sixteen bytes", "a name longer than that" },
  flag = { true, false },
}

local function random_rows(count)
  local rows = {}
  for id = 1, count do
    rows[id] = { id = id }
    for _, name in ipairs(NAMES) do
      local pool = POOLS[name]
      if pool then rows[id][name] = pool[math.random(#pool + 1)] end
    end
  end
  return rows
end

local function on_random_frames(check)
  math.randomseed(1)
  for _, size in ipairs(SIZES) do
    for _ = 1, size < 100 and 6 or 2 do
      local rows = random_rows(size)
      check(moonstat.frame(rows, { columns = NAMES }), rows)
    end
  end
end

local function slice(rows, first, last) return table.move(rows, math.max(first, 1), last, 1, {}) end

local function plain_sort(rows, keys)
  local sorted = slice(rows, 1, #rows)
  table.sort(sorted, function(left, right)
    for _, key in ipairs(keys) do
      local sign, name = key:match "^(-?)(.*)"
      local a, b = left[name], right[name]
      if a ~= b then
        if a == nil or b == nil then return b == nil end
        return (type(a) == "boolean" and b or type(a) ~= "boolean" and a < b) == (sign == "")
      end
    end
    return left.id < right.id
  end)
  return sorted
end

local function plain_groups(rows, keys)
  local groups, by_label = {}, {}
  for _, row in ipairs(rows) do
    local label = ""
    for _, key in ipairs(keys) do
      label = label .. ("%q,"):format(row[key])
    end
    if not by_label[label] then
      by_label[label] = {}
      table.insert(groups, by_label[label])
    end
    table.insert(by_label[label], row)
  end
  return groups
end

local STATISTICS = { "n", "missing", "sum", "min", "max", "median", "first", "last" }

local function plain_summary(rows, keys, name)
  local summary = {}
  for index, group in ipairs(plain_groups(rows, keys)) do
    local values, sum = {}, nil
    for _, row in ipairs(group) do
      values[#values + 1] = row[name]
      sum = row[name] and (sum or 0) + row[name] or sum
    end
    local n = #values
    local result = { n = n, missing = #group - n, sum = sum, first = values[1], last = values[n] }
    table.sort(values)
    result.min, result.max = values[1], values[n]
    result.median = n > 0 and (values[(n + 1) // 2] + values[n // 2 + 1]) / 2 or nil
    for _, key in ipairs(keys) do
      result[key] = group[1][key]
    end
    summary[index] = result
  end
  return summary
end

local KEYS = {
  { "small" },
  { "wide" },
  { "real" },
  { "word" },
  { "flag" },
  { "none" },
  { "none", "word", "flag" },
  { "wide", "real", "id" },
}

describe("a frame", function()
  it("types each column from all its cells", function()
    local frame = moonstat.frame({
      { integer = 1, real = 1, text = 1, boolean = false },
      {},
      { integer = 2, real = 0.5, text = "x", boolean = true },
    }, { columns = { "integer", "real", "text", "boolean", "empty" } })
    for _, name in ipairs(frame:names()) do
      assert.are.equal(name, frame:column(name).type)
    end
    assert.are.same({ "1", nil, "x" }, support.values(frame, "text"))
    assert.are.same({}, frame[2])
    assert.is_nil(frame[4])
  end)

  it("takes NaN for missing, and keeps the rest integers", function()
    local column = moonstat.frame({ { x = 0 / 0 }, { x = math.mininteger } }):column "x"
    assert.are.equal("integer", column.type)
    assert.are.same({ nil, math.mininteger }, column:values())
  end)

  it("gives back every cell exactly", function()
    on_random_frames(function(frame, rows)
      assert.are.equal(#rows, #frame)
      assert.are.same(rows, rows_of(frame))
    end)
  end)

  it("puts the columns of measurements first, and sorts the rest", function()
    local frame = moonstat.frame { { z = 1, value = 1 }, { a = 1, benchmark = "b" } }
    assert.are.same({ "benchmark", "value", "a", "z" }, frame:names())
  end)

  it("selects, drops and renames", function()
    on_random_frames(function(frame, rows)
      local pairs_of, swapped = {}, {}
      for index, row in ipairs(rows) do
        pairs_of[index] = { word = row.word, wide = row.wide }
        swapped[index] = { wide = row.word, word = row.wide }
      end
      local selected = frame:select({ "word" }, "wide")
      assert.are.same({ "word", "wide" }, selected:names())
      assert.are.same(pairs_of, rows_of(selected))
      assert.are.same(pairs_of, rows_of(frame:drop("id", "small", "real", "flag", "none")))
      assert.are.same(swapped, rows_of(selected:rename { word = "wide", wide = "word" }))
    end)
  end)

  it("gives its head and tail", function()
    on_random_frames(function(frame, rows)
      for _, count in ipairs { 0, 1, 2, 20, math.maxinteger } do
        assert.are.same(slice(rows, 1, math.min(count, #rows)), rows_of(frame:head(count)))
        assert.are.same(slice(rows, #rows - count + 1, #rows), rows_of(frame:tail(count)))
      end
    end)
  end)

  it("sorts stably, with missing cells last", function()
    on_random_frames(function(frame, rows)
      for _, keys in ipairs(KEYS) do
        for _, order in ipairs { keys, { "-" .. keys[1], keys[2] } } do
          assert.are.same(plain_sort(rows, order), rows_of(frame:sort(order)))
        end
      end
    end)
  end)

  it("is concatenated by column name", function()
    on_random_frames(function(frame, rows)
      local expected = slice(rows, 1, #rows)
      local parts = { frame }
      for _, size in ipairs { 1, 0, 5 } do
        local more = random_rows(size)
        parts[#parts + 1] = moonstat.frame(more)
        table.move(more, 1, size, #expected + 1, expected)
      end
      assert.are.same(expected, rows_of(moonstat.concat(parts)))
    end)
    assert.are.equal(0, #moonstat.concat {})
  end)

  it("widens concatenated columns", function()
    local stacked = moonstat.frame({ { x = 1, y = 1 } }):concat(moonstat.frame {
      { x = 0.5, y = "a", z = true },
    })
    assert.are.same({ { x = 1, y = "1" }, { x = 0.5, y = "a", z = true } }, rows_of(stacked))
  end)

  it("keeps only the units on which concatenated parts agree", function()
    local function part(units) return moonstat.frame({ {} }, { meta = { units = units } }) end
    local parts = { part { a = "s", b = "ms" }, part { b = "W", c = "B" }, part { b = "ms" } }
    assert.are.same({ a = "s", c = "B" }, moonstat.concat(parts).meta.units)
  end)

  it("converts concatenated parts whose units are of one kind", function()
    local function part(time, unit)
      return moonstat.frame({ { time = time } }, { meta = { units = { time = unit } } })
    end
    local stacked = moonstat.concat { part(12, "ms"), part(2, "min") }
    assert.are.same({ 0.012, 120 }, stacked:column("time"):values())
    assert.are.equal("s", stacked.meta.units.time)
  end)
end)

describe("groups", function()
  it("are summarized in the order of their first rows", function()
    on_random_frames(function(frame, rows)
      for _, keys in ipairs(KEYS) do
        local summary = frame:group_by(keys):summarize("small", STATISTICS)
        assert.are.same(plain_summary(rows, keys, "small"), rows_of(summary))
      end
    end)
  end)

  it("are one where there are no keys, even of no rows", function()
    local frame = moonstat.frame({}, { columns = { "x" } })
    assert.are.same({ { n = 0 } }, rows_of(frame:summarize("x", { "n", "mean", "first" })))
  end)

  it("are trimmed at both ends", function()
    on_random_frames(function(frame, rows)
      for _, ends in ipairs { { 0, 0 }, { 1, 1 }, { 2, 0 }, { 0, 3 }, { 1000, 0 } } do
        local kept = {}
        for _, group in ipairs(plain_groups(rows, { "flag" })) do
          table.move(group, ends[1] + 1, #group - ends[2], #kept + 1, kept)
        end
        local trimmed = frame:group_by("flag"):trim(ends[1], ends[2])
        assert.are.same(plain_sort(kept, {}), rows_of(trimmed))
      end
    end)
  end)

  it("take several columns and formulas, and keep units and parameters", function()
    local meta = { units = { n = "B", ms = "ms" }, parameters = { "n" } }
    local frame = moonstat.frame({ { n = 8, ms = 1 }, { n = 8, ms = 4 } }, { meta = meta })
    local summary = frame:group_by("n"):summarize {
      { "ms", "sum", as = "total" },
      { col "ms" * 2, "max" },
      { "ms", "n" },
    }
    assert.are.same({ "param.n", "total", "max", "n" }, summary:names())
    assert.are.same({ ["param.n"] = 8, total = 5, max = 8, n = 2 }, summary[1])
    assert.are.same({ ["param.n"] = "B", total = "ms" }, summary.meta.units)
    assert.are.same({ "param.n" }, summary.meta.parameters)
  end)

  it("give the same results on any number of threads", function()
    finally(function() core.threads(0) end)
    math.randomseed(2)
    local rows = {}
    for id = 1, 200000 do
      rows[id] = { key = math.random(40), x = id % 9 > 0 and math.random(1 << 30) or nil }
    end
    local frame, expected = moonstat.frame(rows), plain_summary(rows, { "key" }, "x")
    local first
    for _, count in ipairs { 1, 2, 7 } do
      core.threads(count)
      assert.are.same(expected, rows_of(frame:group_by("key"):summarize("x", STATISTICS)))
      local reals = frame:group_by("key"):summarize(col "x" / 7, { "mean", "stdev", "p99", "mad" })
      first = first or rows_of(reals)
      assert.are.same(first, rows_of(reals))
    end
  end)
end)

describe("misuse of a frame", function()
  local frame = moonstat.frame { { name = "a", duration = 1 } }
  local nearest = "unknown column 'duraton'; did you mean 'duration'?"

  for code, message in pairs {
    ["frame:column 'duraton'"] = nearest,
    ["frame:select 'duraton'"] = nearest,
    ["frame:drop 'duraton'"] = nearest,
    ["frame:sort '-duraton'"] = nearest,
    ["frame:group_by 'duraton'"] = nearest,
    ["frame:summarize 'duraton'"] = nearest,
    ["frame:rename { duraton = 'x' }"] = nearest,
    ["frame:where 'duraton > 1'"] = nearest,
    ["frame:derive { x = moonstat.col 'duraton' }"] = nearest,
    ["frame:where(function(row) return row.duraton end)"] = nearest,
    ["frame:rename { name = 'duration' }"] = "there would be two columns named 'duration'",
    ["frame:sort(moonstat.col 'name')"] = "columns should be given by name",
    ["frame:sort { name = 'descending' }"] = "columns should be given by name",
    ["frame:head(-1)"] = "the number of rows cannot be negative",
    ["frame:head(1.5)"] = "the number of rows should be an integer",
    ["frame:summarize('name', { 'mean' })"] = "'mean' needs numbers, but column 'name' holds text",
    ["frame:summarize('duration', 'maen')"] = "unknown statistic 'maen'; did you mean 'mean'?",
    ["frame:summarize { { 'duration' } }"] = "an aggregate needs a column and a statistic",
    ["frame.x = 1"] = "a frame cannot be changed",
    ["moonstat.concat(frame:head(0), frame)"] = "the frames should be in a list",
    ["moonstat.frame { x = { 1 } }"] = "the rows should be a list of tables",
    ["moonstat.frame { { x = {} } }"] = "row 1 of column 'x' is a table",
  } do
    it("is reported at the user's line: " .. code, function()
      local script = load("\n\n" .. code, "@mine.lua", "t", { frame = frame, moonstat = moonstat })
      support.raises("mine.lua:3: " .. message, script)
    end)
  end
end)
