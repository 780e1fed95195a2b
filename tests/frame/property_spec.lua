-- Seeded random cases, each against a plain Lua version of the same work.
local core = require "moonstat.core"
local moonstat = require "moonstat"
local reading = require "reading"
local support = require "support"

local pick, random = reading.pick, math.random

-- MOONSTAT_SEEDS=100 tries a hundred times as many cases; a sanitizer gets a quarter.
local CASE_FACTOR = tonumber(os.getenv "MOONSTAT_SEEDS") or support.sanitizer and 0.25 or 1

local function for_seeds(count, check)
  for seed = 1, math.ceil(count * CASE_FACTOR) do
    math.randomseed(seed)
    local done, fault = pcall(check)
    if not done then
      error(("seed %d: %s"):format(seed, type(fault) == "table" and fault.message or fault), 0)
    end
  end
end

local list_of = support.list_of

local function shuffled(items)
  local mixed = {}
  for index, item in ipairs(items) do
    table.insert(mixed, random(index), item)
  end
  return mixed
end

local function any_integer()
  if random(5) == 1 then return pick { math.mininteger, math.maxinteger, 0, -1, (1 << 53) + 1 } end
  return random(0) // (1 << random(0, 62))
end

local function any_real()
  local real = string.unpack("d", string.pack("i8", random(0)))
  if real ~= real or random(5) == 1 then
    return pick { 0.0, -0.0, 1 / 0, -1 / 0, 5e-324, 2.0 ^ 63 }
  end
  return pick { real, random() * 10.0 ^ random(-9, 20), random(-9999, 9999) / 100 }
end

-- stylua: ignore
local PIECES = {
  "x", "é", "日本", "😀", "7", "1.5", ",", ";", "\t", "|", '"', "'", "\n", "\r\n", "\r", " ", "\\",
  "=", "-", "+", "@", "#", "{", "]", "\1", ("long"):rep(9),
}

local function any_text()
  return table.concat(list_of(random(0, 4), function() return pick(PIECES) end))
end

local GENERATORS = {
  integer = any_integer,
  real = any_real,
  text = any_text,
  boolean = function() return random(2) == 1 end,
  empty = function() end,
}

-- Rows in which each named column has its generator's cells, and some fraction of missing ones.
local function random_rows(count, names, generator_for)
  local rows = list_of(count, function() return {} end)
  for _, name in ipairs(names) do
    local make, gaps = generator_for(name), pick { 0, 0, 0.1, 0.6 }
    for _, row in ipairs(rows) do
      if random() >= gaps then row[name] = make() end
    end
  end
  return rows
end

local function numbered(prefix, count)
  return list_of(count, function(index) return prefix .. index end)
end

describe("a frame that is written and read", function()
  local KINDS = { "integer", "real", "text", "text", "boolean", "empty" }

  local function random_frame(text, name)
    local names = list_of(
      random(6),
      function(index) return "c" .. (name or any_text)() .. "_" .. index end
    )
    local rows = random_rows(pick { 1, 2, 5, 40, 150 }, names, function()
      local kind = pick(KINDS)
      return kind == "text" and text or GENERATORS[kind]
    end)
    return moonstat.frame(rows, { columns = names }), rows
  end

  local function through(form, frame, options)
    local path = support.folder() .. "/frame." .. form
    frame:write(path)
    local back = support.read(path, options)
    assert.are.same({}, back.warnings)
    return back
  end

  local function types_of(frame)
    return list_of(#frame:names(), function(at) return frame:column(frame:names()[at]).type end)
  end

  local function assert_same(frame, rows, back)
    assert.are.same(frame:names(), back:names())
    reading.assert_rows(rows, back)
  end

  it("is the same from db", function()
    for_seeds(60, function()
      local frame, rows = random_frame(
        function() return any_text() .. pick { "", "\0", "\27[1m", "007" } end
      )
      local back = through("db", frame)
      assert_same(frame, rows, back)
      assert.are.same(types_of(frame), types_of(back))
    end)
  end)

  it("keeps its header above an empty row, and its one column with separators", function()
    local rows = { { a = "x" }, { a = "y", b = 1 }, { a = "z", b = 2 } }
    assert_same(
      moonstat.frame(rows),
      rows,
      through("csv", moonstat.frame { {}, table.unpack(rows) })
    )
    rows = { { stack = "a;b" }, { stack = "a;c" }, { stack = "b;c" } }
    assert_same(moonstat.frame(rows), rows, through("csv", moonstat.frame(rows)))
  end)

  it("is the same from db, though a cell holds a tool's output", function()
    for path in support.shell("find scripts/examples -type f -size -40k").stdout:gmatch "[^\n]+" do
      local rows = { { log = "\n" .. support.slurp(path) } }
      assert_same(moonstat.frame(rows), rows, through("db", moonstat.frame(rows)))
    end
  end)

  for _, form in ipairs { "json", "jsonl" } do
    it("has the same cells from " .. form, function()
      for_seeds(100, function()
        local frame, rows = random_frame(any_text)
        assert_same(frame, rows, through(form, frame))
      end)
    end)
  end

  for form, separator in pairs { csv = ",", tsv = "\t" } do
    it("has the same cells from " .. form .. ", if its text is like nothing else", function()
      for_seeds(150, function()
        local frame, rows = random_frame(
          function() return any_text() .. "w" .. any_text() end,
          function() return (any_text():gsub("\r", "")) end
        )
        local filled = {}
        for _, row in ipairs(rows) do
          filled[#filled + 1] = (next(row) or #frame:names() == 1) and row or nil
        end
        local misleads = #frame:names() > 1 and table.concat(frame:names()):find "[,;|\t]"
        assert_same(
          frame,
          filled,
          through(form, frame, { separator = misleads and separator or nil })
        )
      end)
    end)

    it("loses from " .. form .. " what the manual says", function()
      local frame = moonstat.frame {
        { code = "12", flag = "true", took = "12 ms", size = "1,234,567", whole = 800.0, s = "" },
        {},
        { code = "NA", s = "\27[1mcaf\xE9" },
      }
      local back = through(form, frame)
      assert.are.same(
        { { code = 12, flag = true, took = 12, size = 1234567, whole = 800 }, { s = "café" } },
        support.rows(back)
      )
      assert.are.equal("integer", back:column("whole").type)
      local kept = through(form, frame, { text = { "code", "flag", "took", "size" } })
      assert.are.same(support.rows(frame:head(1):drop "s"), support.rows(kept:head(1)))
    end)
  end
end)

describe("the readers", function()
  local plan
  moonstat.register { name = "property-csv", read = function(source) return source:csv(plan) end }
  moonstat.register { name = "property-json", read = function(source) return source:json(plan) end }
  moonstat.register { name = "property-jsonl", read = function(source) return source:jsonl(plan) end }
  moonstat.register {
    name = "property-libcsv",
    read = function(source)
      local rows = {}
      for cells in source:rows() do
        rows[#rows + 1] = { cells = table.concat(cells, "\1") }
      end
      return moonstat.frame(rows)
    end,
  }

  local function real_cell()
    local text = (pick { "%.17g", "%.3f", "%.2e" }):format((random() - 0.3) * 10.0 ^ random(-5, 9))
    return text, tonumber(text)
  end

  local function integer_cell()
    local integer = pick { any_integer(), random(3), random(999999) }
    return tostring(integer), integer
  end

  local function small_cell()
    local integer = random(-3, 99)
    return tostring(integer), integer
  end

  local function text_cell()
    local text = "w"
      .. pick { "", "x", ",", '"', "\n", "é", ("long"):rep(random(12)) }
      .. random(9)
    return text, text
  end

  -- Each gives a cell's text and its value. `rejects` is for a word among declared numbers.
  local KINDS = {
    { make = integer_cell },
    { make = real_cell },
    { make = text_cell },
    { make = function() return (random(20) == 1 and real_cell or small_cell)() end },
    {
      make = function() return (random(20) == 1 and text_cell or real_cell)() end,
      may_turn = true,
    },
    {
      make = function() return (random(20) == 1 and text_cell or small_cell)() end,
      may_turn = true,
    },
    { make = text_cell, type = "text" },
    { make = integer_cell, type = "integer", rejects = { "oops", "1.5" } },
    { make = real_cell, type = "number", rejects = { "oops", "1e", "12x" } },
    { make = small_cell, type = "number", rejects = { "oops" }, missing = { "7" } },
  }

  -- Columns, and records that each map a column to { raw, value, invalid }.
  local function random_table()
    local width = pick { 2, 3, 9, 33, 70, 300 }
    local columns = list_of(
      width,
      function(index)
        return setmetatable(
          { name = "c" .. index, gaps = pick { 0, 0, 0.2 } },
          { __index = pick(KINDS) }
        )
      end
    )
    columns[1] = { name = "c1", gaps = 0, make = integer_cell }
    local records = list_of(random(3000 // width), function()
      local record = {}
      for _, column in ipairs(columns) do
        if column.rejects and random(3 * width) == 1 then
          local word = pick(column.rejects)
          record[column] = { word, tonumber(word) or word, invalid = true }
        elseif random() >= column.gaps then
          record[column] = { column.make() }
        end
      end
      return record
    end)
    return columns, records
  end

  -- Sets the plan, and gives the rows and the warned lines that it should lead to.
  local function expect(columns, records)
    local wanted, share = {}, pick { 1, 0.5, 0.05 }
    plan = { fields = {}, others = true, line = "line", columns = share < 1 and { "line" } or nil }
    for index, column in ipairs(columns) do
      if column.type then
        table.insert(plan.fields, { column.name, type = column.type, missing = column.missing })
      end
      if index == 1 or random() < share then
        wanted[#wanted + 1] = column
        table.insert(plan.columns or {}, column.name)
      end
    end
    local kept, warned, is_text = {}, {}, {}
    for _, record in ipairs(records) do
      local fits = true
      for _, column in ipairs(wanted) do
        fits = fits and not (record[column] and record[column].invalid)
      end
      table.insert(fits and kept or warned, fits and record or record.line)
      for _, column in ipairs(fits and wanted or {}) do
        is_text[column] = is_text[column] or record[column] and type(record[column][2]) == "string"
      end
    end
    local rows = list_of(#kept, function(index)
      local row = { line = kept[index].line }
      for _, column in ipairs(wanted) do
        local cell = kept[index][column]
        if cell and not (column.missing and cell[1] == column.missing[1]) then
          row[column.name] = cell[is_text[column] and 1 or 2]
        end
      end
      return row
    end)
    return rows, warned
  end

  local function assert_every_way(path, from, rows, warned)
    for _, way in ipairs(reading.ways { random(40), random(40, 300), random(300, 5000) }) do
      local frame = reading.read(path, way, { from = from })
      reading.assert_rows(rows, frame)
      assert.are.same(warned, reading.warned_lines(frame))
    end
  end

  it("give the wanted cells of wide CSV tables, and reject the invalid rows", function()
    for_seeds(40, function()
      local columns, records = random_table()
      local names, ending, line = numbered("c", #columns), pick { "\n", "\r\n" }, 2
      local lines, raw = { table.concat(names, ",") }, { table.concat(names, "\1") }
      for index, record in ipairs(records) do
        local cells = list_of(#columns, function(at) return (record[columns[at]] or { "" })[1] end)
        raw[index + 1] = table.concat(cells, "\1")
        for at, cell in ipairs(cells) do
          if cell:find '[,"\n]' or random(30) == 1 then
            cells[at] = '"' .. cell:gsub('"', '""') .. '"'
          end
        end
        lines[index + 1], record.line = table.concat(cells, ","), line
        line = line + 1 + select(2, lines[index + 1]:gsub("\n", ""))
      end
      local path = support.file(table.concat(lines, ending) .. ending)
      assert.are.same(
        raw,
        support.values(support.read(path, { from = "property-libcsv" }), "cells")
      )
      local rows, warned = expect(columns, records)
      plan.separator, plan.decimal, plan.header, plan.skip = ",", ".", true, 0
      assert_every_way(path, "property-csv", rows, warned)
    end)
  end)

  for form, frame in pairs { json = { "[", ",\n", "]\n" }, jsonl = { "", "\n", "\n" } } do
    it("follow " .. form .. " records whose shape changes", function()
      for_seeds(30, function()
        local columns, records = random_table()
        local order, colon, steadiness = columns, ":", pick { 1, 4, 50 }
        local lines = list_of(#records, function(index)
          if random(steadiness) == 1 then
            order, colon = pick { columns, shuffled(columns) }, pick { ":", ": ", " : " }
          end
          local members = {}
          for _, column in ipairs(order) do
            local cell = records[index][column]
            local text = cell and cell[1] or pick { "null", false }
            if cell and type(cell[2]) == "string" then
              text = '"' .. text:gsub('["\n]', { ['"'] = '\\"', ["\n"] = "\\n" }) .. '"'
            end
            members[#members + 1] = text and ('"%s"%s%s'):format(column.name, colon, text) or nil
          end
          records[index].line = index
          return "{" .. table.concat(members, ",") .. "}"
        end)
        local path = support.file(frame[1] .. table.concat(lines, frame[2]) .. frame[3])
        assert_every_way(path, "property-" .. form, expect(columns, records))
      end)
    end)
  end

  it("read numbers in JSON as strtod does, and the writers give them back", function()
    for_seeds(3, function()
      local texts = list_of(2000, function()
        local digits = tostring(random(0) >> random(1, 63)) .. "." .. (random(0) >> random(1, 63))
        return pick { "", "-" } .. digits .. pick { "", "e" .. random(-330, 280) }
      end)
      local frame = support.read_text('{"x":' .. table.concat(texts, '}\n{"x":') .. "}\n")
      local next_written = frame:format("csv"):gmatch "\n([^\n]+)"
      for row, index in frame:rows() do
        local expected, written = tonumber(texts[index]), tonumber(next_written() .. "")
        if row.x ~= expected or written + 0.0 ~= expected then error(texts[index]) end
      end
      assert.are.equal(#texts, #frame)
    end)
  end)
end)

describe("over keys of every kind", function()
  -- A generator that repeats itself: few or many values, close together or far apart.
  local function key_generator()
    local base = pick { 0, -5, math.mininteger, math.maxinteger - 299 }
    local function close() return base + random(0, 299) end
    local function long() return ("long"):rep(9) .. any_text() end
    local make = pick {
      close,
      close,
      any_integer,
      any_real,
      any_text,
      long,
      GENERATORS.boolean,
      GENERATORS.empty,
    }
    local size = pick { 1, 2, 3, 20, 1000 }
    local pool = list_of(size, function() return (make()) end)
    return function() return pool[random(size)] end
  end

  local function identity(row, keys)
    return table.concat(
      list_of(#keys, function(index)
        local cell = row[keys[index]]
        return ("%q"):format(cell == 0 and 0 or cell)
      end),
      ","
    )
  end

  local function frame_of(rows, keys, id)
    for index, row in ipairs(rows) do
      row[id] = index
    end
    return moonstat.frame(rows, { columns = { id, table.unpack(keys) } })
  end

  local function random_case()
    local keys = numbered("k", pick { 1, 1, 2, 3, 5, 9, 20 })
    local rows = random_rows(pick { 1, 2, 30, 300, 1024, 2100 }, keys, key_generator)
    for index = 1, #rows // 2 do -- or many keys would leave every row alone
      local model, row = pick(rows), {}
      for _, key in ipairs(keys) do
        row[key] = model[key]
      end
      local changed = pick(keys)
      row[changed] = pick(rows)[changed]
      rows[index * 2] = row
    end
    return rows, keys
  end

  before_each(function() core.threads(3) end)
  after_each(function() core.threads(0) end)

  it("groups are those of a Lua table, in the order of their first rows", function()
    for_seeds(80, function()
      local rows, keys = random_case()
      local summary =
        frame_of(rows, keys, "id"):group_by(keys):summarize("id", { "n", "sum", "max" })
      local expected, known = {}, {}
      for index, row in ipairs(rows) do
        local name = identity(row, keys)
        if not known[name] then
          row.id, row.n, row.sum = nil, 0, 0
          known[name], expected[#expected + 1] = row, row
        end
        local group = known[name]
        group.n, group.sum, group.max = group.n + 1, group.sum + index, index
      end
      reading.assert_rows(expected, summary)
    end)
  end)

  it("a sort is that of table.sort, stable and with missing cells last", function()
    for_seeds(60, function()
      local rows, keys = random_case()
      local signs = list_of(#keys, function() return pick { "", "-" } end)
      local sorted = frame_of(rows, keys, "id"):sort(
        list_of(#keys, function(at) return signs[at] .. keys[at] end)
      )
      table.sort(rows, function(first, second)
        for at, key in ipairs(keys) do
          local left, right = first[key], second[key]
          if left ~= right then
            if left == nil or right == nil then return right == nil end
            local less = right == true or type(left) ~= "boolean" and left < right
            return less == (signs[at] == "")
          end
        end
        return first.id < second.id
      end)
      reading.assert_rows(rows, sorted)
    end)
  end)

  it("a join pairs the rows that a Lua table does", function()
    for_seeds(60, function()
      local rows, keys = random_case()
      local right = table.move(rows, #rows - random(0, math.min(#rows, 25)) + 1, #rows, 1, {})
      local left = table.move(rows, 1, #rows - #right, 1, {})
      local kind = pick { "inner", "left", "full" }
      local joined =
        frame_of(left, keys, "l"):join(frame_of(right, keys, "r"), keys, { kind = kind })
      local partners, expected, used = {}, {}, {}
      for _, row in ipairs(right) do
        local name = identity(row, keys)
        partners[name] = partners[name] or {}
        table.insert(partners[name], row)
      end
      for _, row in ipairs(left) do
        for _, partner in ipairs(partners[identity(row, keys)] or { kind ~= "inner" and {} or nil }) do
          local pair = { r = partner.r }
          for name, cell in pairs(row) do
            pair[name] = cell
          end
          expected[#expected + 1], used[partner] = pair, true
        end
      end
      for _, row in ipairs(kind == "full" and right or {}) do
        expected[#expected + 1] = not used[row] and row or nil
      end
      reading.assert_rows(expected, joined)
    end)
  end)
end)
