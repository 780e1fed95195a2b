local moonstat = require "moonstat"
local reading = require "reading"
local support = require "support"

local pick, values = reading.pick, support.values

local function match(content, options, way, read_options)
  moonstat.register { name = "spec-rules", read = function(source) return source:match(options) end }
  read_options = read_options or {}
  read_options.from = "spec-rules"
  return reading.read(support.file(content), way or {}, read_options)
end

local function words(text)
  local all = {}
  for word in text:gmatch "%S+" do
    all[#all + 1] = word
  end
  return all
end

-- What the manual says of rules, one line at a time. All cells here are words or integers.
local function model(rules, lines)
  local rows, warned, context, section, header, extended = {}, {}, {}, false, nil, nil
  local function assign(cells, names, captures, offset)
    for index, name in ipairs(names or {}) do
      local capture = captures[offset + index]
      cells[name] = capture ~= "" and (tonumber(capture) or capture) or nil
    end
  end
  local function add_row(number, ...)
    local row = { line = number }
    for _, cells in ipairs { context, ... } do
      for name, value in pairs(cells) do
        row[name] = value
      end
    end
    rows[#rows + 1], extended = row, {}
  end
  local function take(rule, line, number)
    local captures = { line:match(rule.pattern) }
    if not captures[1] or rule.within ~= nil and rule.within ~= section then return false end
    local parts, own = words(captures[#captures]), {}
    if rule.each and (#parts == 0 or #parts % 2 == 1) or rule.cells and not header then
      return false
    end
    local has_row = rule.fields or rule.each or rule.cells
    if rule.enter ~= nil then section = rule.enter end
    if rule.header then header = parts end
    for _, name in ipairs(rule.clear or {}) do
      context[name] = nil
    end
    if rule.count then context[rule.count] = (context[rule.count] or 0) + 1 end
    for name, value in pairs(rule.set or {}) do
      (has_row and own or context)[name] = value
    end
    assign(context, rule.context, captures, 0)
    assign(own, rule.fields, captures, #(rule.context or {}))
    if not rule.extends and (has_row or rule.context or rule.set or rule.clear or rule.count) then
      extended = nil
    end
    if rule.warn or rule.cells and #parts ~= #header then warned[#warned + 1] = number end
    if rule.each then
      for index = 1, #parts, 2 do
        add_row(number, own, { value = tonumber(parts[index]), unit = parts[index + 1] })
      end
    elseif rule.cells then
      assign(own, header, parts, 0)
      if #parts == #header then add_row(number, own) end
    elseif rule.extends and extended and not extended[rule] then
      for name, value in pairs(own) do
        rows[#rows][name] = value
      end
    elseif has_row then
      add_row(number, own)
    end
    if rule.extends then extended[rule] = true end
    return true
  end
  for number, line in ipairs(lines) do
    local taken = line == ""
    for _, rule in ipairs(rules) do
      taken = taken or take(rule, line, number)
    end
    if not taken then warned[#warned + 1] = number end
  end
  return rows, warned
end

-- stylua: ignore
local RULES = {
  { pattern = "^suite (%a*)", context = { "suite" } },
  { pattern = "^suite", clear = { "name", "round" }, set = { kind = "suite" } },
  { pattern = "^round", count = "round" },
  { pattern = "^name (%a+)", context = { "name" } },
  { pattern = "^(%a+) took (%d+)", fields = { "name", "time" }, set = { kind = "time" } },
  { pattern = "^(%a+) took (%d+)", context = { "name" }, fields = { "time" } },
  { pattern = "^ +rss (%d*)", fields = { "rss" }, extends = true },
  { pattern = "^ +(%a+) (%d+)", fields = { "kind", "time" }, extends = true, count = "more" },
  { pattern = "^pairs(.*)", each = { pattern = "(%d+) (%a+)", fields = { "value", "unit" } } },
  { pattern = "^# (.*)", header = true },
  { pattern = "^(%d.*)", cells = true },
  { pattern = "^failed (%a+)", fields = { "error" }, warn = "it failed" },
  { pattern = "^noise" },
}

-- stylua: ignore
local LINES = {
  "suite W", "suite ", "round", "name W", "W took N", "W took N", "  rss N", "  rss ", "  W N", "pairs",
  "pairs N W N W", "pairs N W N", "# x y", "# y time z", "N N", "N N", "N N N", "failed W", "noise", "",
}

local function random_rules()
  local rules = { { pattern = "^begin a", enter = "a" }, { pattern = "^begin b", enter = "b" } }
  for _ = 1, math.random(4, 20) do
    local rule = { within = ({ "a", "b", false })[math.random(9)] }
    rule.enter = ({ "a", "b", false })[math.random(15)]
    for key, value in pairs(pick(RULES)) do
      rule[key] = value
    end
    table.insert(rules, math.random(#rules + 1), rule)
  end
  return rules
end

describe("line rules", function()
  it("do what the model does, however the file is cut up", function()
    math.randomseed(3)
    local ways, row_count = reading.ways { 1, 9, 40, 130, 500 }, 0
    for round = 1, 140 do
      local rules, lines = random_rules(), {}
      for index = 1, 150 do
        local line = math.random(20) == 1 and pick { "begin a", "begin b" } or pick(LINES)
        lines[index] = line:gsub(
          "[WN]",
          function(kind) return kind == "N" and math.random(99) or pick { "ab", "cd", "ef" } end
        )
      end
      local options = { rules = rules, line = "line" }
      local frame = match(table.concat(lines, "\n") .. "\n", options, ways[round % #ways + 1])
      local rows, warned = model(rules, lines)
      reading.assert_rows(rows, frame)
      assert.are.same(warned, reading.warned_lines(frame))
      row_count = row_count + #rows
    end
    assert.is_true(row_count > 2500)
  end)

  it(
    "show the line that does not fit, unless told to ignore it, but never ignore a crash",
    function()
      local options = { rules = { { pattern = "^#" }, { pattern = "^(%d+)$", fields = { "n" } } } }
      local frame = match("1\n  what \t now\n", options)
      assert.are.equal("skipped: no rule fits the line: what now", frame.warnings[1].message)
      options.unmatched = "ignore"
      options.rules[3] = { pattern = "^panic" }
      frame = match("1\nwhat\nSegmentation fault\npanic: no\n", options)
      assert.are.same({ 3, 4 }, reading.warned_lines(frame))
    end
  )

  it("give the rows after a bad line none of the context or the record before it", function()
    local rules = {
      { pattern = "^size (.*)", context = { { "size", type = "integer" } } },
      { pattern = "^a (.*)", fields = { { "a", type = "number" } } },
      { pattern = "^b (.*)", fields = { "b" }, extends = true },
    }
    local frame = match("size 1\na 1\na x\nb 2\nsize y\na 3\n", { rules = rules })
    assert.are.same({ { size = 1, a = 1 }, { size = 1, b = 2 }, { a = 3 } }, support.rows(frame))
    assert.are.same({ 3, 5 }, reading.warned_lines(frame))
  end)

  it("split tables on a separator, and read only the wanted columns", function()
    local rules = {
      { pattern = "^|(%a.*)|$", header = true, separator = "|" },
      { pattern = "^|(.*)|$", cells = true, separator = "|" },
    }
    local content = "|my t | version | my t | |\n| 2 ms | 1.50 | | x |\n"
    local frame = match(content, { rules = rules })
    assert.are.same({ "my t", "version", "my t_2", "column4" }, frame:names())
    assert.are.same({ { ["my t"] = 2, version = "1.50", column4 = "x" } }, support.rows(frame))
    assert.are.same(
      { "version" },
      match(content, { rules = rules, columns = { "version", "no" } }):names()
    )
    local fields = { { "time", from = "my t", type = "quantity" } }
    frame = match(content, { rules = rules, fields = fields })
    assert.are.same({ { time = 0.002 } }, support.rows(frame))
  end)

  it("call Lua for rare lines, in order", function()
    local function assign(captures, number, context) context[captures[1]] = number end
    local rules = { { pattern = "^(%a+)", call = assign }, { pattern = "(.+)", fields = { "n" } } }
    local frame = match("1\nx\n2\ny\nx\n3\n", { rules = rules }, { block_size = 3 })
    assert.are.same({ { n = 1 }, { n = 2, x = 2 }, { n = 3, x = 5, y = 4 } }, support.rows(frame))
  end)

  it("call Lua for an empty line", function()
    local function assign(_, number, context) context.after = number end
    local rules = { { pattern = "^$", call = assign }, { pattern = "(.+)", fields = { "n" } } }
    assert.are.same({ { n = 7, after = 1 } }, support.rows(match("\n7\n", { rules = rules })))
  end)

  it("keep the unit of a quantity, or convert it", function()
    local function read(content, field, decimal)
      field[1], field.type = "v", "quantity"
      return match(content, { pattern = "(.+)", fields = { field }, decimal = decimal })
    end
    local frame = read("1,500 ms\n1m30s\n-\n2.5us\nfast\n", {})
    assert.are.same({ { v = 1.5 }, { v = 90 }, {}, { v = 2.5e-6 } }, support.rows(frame))
    assert.are.same({ { v = "s" }, { 5 } }, { frame.meta.units, reading.warned_lines(frame) })
    frame = read("1.234,5 MB/s\n1.234\n", { unit = "u" }, ",")
    assert.are.same({ { v = 1234.5, u = "MB/s" }, { v = 1234 } }, support.rows(frame))
    assert.are.same({ 1, 2 }, values(read("1\n2\n", {}), "v"))
    support.raises("units of different kinds", read, "1 s\n1 B\n", {})
  end)

  it("refuse mistakes, with a hint for the habits of regular expressions", function()
    for fragment, rule in pairs {
      ["as in %d"] = { pattern = "(\\d+)" },
      ["there is no a|b"] = { pattern = "(ms|us)" },
      ["there are no counts"] = { pattern = "%d{2}" },
      ["every group is a capture"] = { pattern = "(?:a)" },
      ["no rule enters the section 'x'"] = { pattern = "a", within = "x" },
      ["exclude each other"] = { pattern = "(a)", extends = true, cells = true },
      ["needs a capture to split"] = { pattern = "a", header = true },
      ["'contxt'"] = { pattern = "(a)", contxt = {} },
    } do
      support.raises(fragment, match, "a\n", { rules = { rule } })
    end
    assert.matches("as in %d", match("1\n", { pattern = "(\\d)" }).notes[1].message, 1, true)
  end)
end)

describe("units.parse", function()
  it("reads quantities as tools print them", function()
    -- stylua: ignore
    for text, expected in pairs {
      ["12"] = { 12 }, ["1,234,567"] = { 1234567 }, ["-1.5e3 ns/op"] = { -1500, "ns/op" },
      [" 4.36 µs "] = { 4.36, "µs" }, ["87%"] = { 87, "%" }, ["5.66KB"] = { 5.66, "KB" },
      ["1.2k"] = { 1200 }, ["3.3 M ops/s"] = { 3.3e6, "ops/s" }, ["2 M/sec"] = { 2, "M/sec" },
      ["1m30s"] = { 90, "s" }, ["0m1.234s"] = { 1.234, "s" }, ["1h 2m 3.5s"] = { 3723.5, "s" },
      ["1.50m"] = { 90, "s" }, ["1:01.01"] = { 61.01, "s" }, ["1:02:03"] = { 3723, "s" },
      ["3ms"] = { 3, "ms" }, ["1 234 B"] = { 1234, "B" },
      [""] = {}, ["ms"] = {}, ["1,23"] = {}, ["1.2.3"] = {}, ["1:2"] = {}, ["1:"] = {}, ["0x1F"] = {},
      ["1s2m"] = {}, ["1 ms 2"] = {},
    } do
      assert.are.same(expected, { moonstat.units.parse(text) }, text)
    end
    assert.are.same({ 1.5, "s" }, { moonstat.units.parse("0m1,500s", ",") })
  end)
end)
