local moonstat = require "moonstat"
local reading = require "reading"
local support = require "support"

local values = support.values

local function match(content, options, way, read_options)
  moonstat.register { name = "spec-match", read = function(source) return source:match(options) end }
  read_options = read_options or {}
  read_options.from = "spec-match"
  return reading.read(support.file(content), way or {}, read_options)
end

local function pick(items) return items[math.random(#items)] end

-- stylua: ignore
local SETS = {
  "a", "b", "1", " ", ".", ".", "%a", "%d", "%s", "%S", "%w", "%W", "%p", "%l", "%u", "%x", "%c", "%G",
  "%.", "%%", "%-", "[ab]", "[^a]", "[a-c1]", "[%d.]", "[]a]", "[^]]", "[a-]", "[%a-1]", "[%]-]", "^", "$",
}
local BYTES =
  { "a", "a", "b", "B", "1", "1", " ", "\t", ".", "-", "]", "%", "^", "$", "\0", "\127" }

local function random_items(most)
  local items = {}
  for index = 1, math.random(0, most) do
    items[index] = math.random(12) == 1 and "%f" .. pick { "[%w]", "[^%l]", "[%s\0]" }
      or pick(SETS) .. pick { "", "", "*", "*", "+", "-", "?" }
  end
  return table.concat(items)
end

local function random_pattern()
  local pattern, count = pick { "^", "" } .. random_items(1), 0
  for _ = 1, math.random(3) do
    local inner = math.random(5) == 1 and "(" .. pick(SETS) .. "*)" or ""
    pattern = pattern .. "(" .. pick(SETS) .. pick { "", "*", "+", "-" } .. inner .. random_items(2)
    pattern, count = pattern .. ")" .. random_items(1), count + (inner == "" and 1 or 2)
  end
  return pattern .. pick { "$", "" }, count
end

local function random_line()
  local runs = {}
  for index = 1, math.random(0, 7) do
    runs[index] =
      pick(BYTES):rep(index == 1 and math.random(30) == 1 and 61 or pick { 1, 1, 1, 2, 5 })
  end
  return table.concat(runs)
end

local TIMING = "^(%S+) took (%S*) ms$"
local FIELDS = { "step", { "ms", type = "number", missing = { "?" } } }

describe("source:match", function()
  it("captures what string.match does, however the file is cut up", function()
    math.randomseed(7)
    local ways, matched = reading.ways { 1, 7, 64, 301 }, 0
    for round = 1, 600 do
      local pattern, count = random_pattern()
      local fields, lines, expected = {}, { "title" }, {}
      for index = 1, count do
        fields[index] = { "c" .. index, type = "text" }
      end
      for number = 2, 40 do
        lines[number] = random_line()
        local captures = { lines[number]:match(pattern) }
        local row = { line = number }
        for index, capture in ipairs(captures) do
          row["c" .. index] = capture ~= "" and capture or nil
        end
        expected[#expected + 1] = captures[1] and row or nil
      end
      local ending = pick { "\n", "\r\n" }
      local content = ("title"):rep(200) .. table.concat(lines, ending) .. ending
      local options = { pattern = pattern, fields = fields, line = "line", skip = 1 }
      local frame = match(content, options, ways[round % #ways + 1])
      assert.are.same(expected, support.rows(frame), pattern)
      matched = matched + #expected
    end
    assert.is_true(matched > 3000)
  end)

  it("gets through lines on which backtracking would never end", function()
    local long = ("a"):rep(100000)
    local content = long .. "\n" .. long .. "cab\n"
    for _, pattern in ipairs {
      "(a*a*a*a*a*a*)b",
      "(a-a-a-a-)b",
      "(a+)b",
      "(" .. ("a?"):rep(40) .. ")b",
    } do
      local frame = match(content, { pattern = pattern })
      assert.are.same({ "a" }, values(frame, "column1"))
      assert.are.same({ 1 }, reading.warned_lines(frame))
    end
  end)

  it("types its fields, and warns of each line that it skips", function()
    local content = "a took 1.5 ms\n\nnoise\nb took ? ms\nc took x ms\nd took  ms\ne took 2 ms"
    local frame = match(content, { pattern = TIMING, fields = FIELDS })
    assert.are.same(
      { { step = "a", ms = 1.5 }, { step = "b" }, { step = "d" }, { step = "e", ms = 2 } },
      support.rows(frame)
    )
    assert.are.same({ 3, 5 }, reading.warned_lines(frame))
    assert.matches("does not match the pattern", frame.warnings[1].message)
    assert.matches("'ms' should be a number, but is 'x'", frame.warnings[2].message)
  end)

  it("reads only the wanted columns, and captures by number", function()
    local options = { pattern = TIMING, fields = FIELDS, columns = { "ms" } }
    assert.are.same({ { ms = 3 } }, support.rows(match("a took 3 ms\n", options)))
    options = { pattern = TIMING, fields = { { "ms", from = 2 } }, others = true }
    assert.are.same({ { ms = 3, column1 = "a" } }, support.rows(match("a took 3 ms\n", options)))
  end)

  it("lets the plugin mend the other lines", function()
    local function mend(line, _, context)
      context.host = line:match "^on (%S+)" or context.host
      return line:find "took" and line .. " ms" or false
    end
    local content = "on x\na took 1 ms\nb took 2\non y\nc took 3 ms\n"
    local frame = match(content, { pattern = TIMING, fields = FIELDS, mend = mend })
    assert.are.same({ 1, 2, 3 }, values(frame, "ms"))
    assert.are.same({ "x", "x", "y" }, values(frame, "host"))
    assert.are.same({}, frame.warnings)
  end)

  it("refuses what it cannot match", function()
    for pattern, fragment in pairs {
      ["(%b())"] = "%b is not supported",
      ["(a)%1"] = "back-references such as %1",
      ["(a)()"] = "position capture",
      ["(a"] = "'(' is not closed",
      ["(a))"] = "')' closes nothing",
      ["(a)[b%]"] = "'[' is not closed",
      ["(a)["] = "'[' is not closed",
      ["(a)%"] = "ends with '%'",
      ["(a)%fa"] = "should follow %f",
      ["a"] = "no captures",
      [("(a)"):rep(129)] = "limit of 128",
      ["(a)" .. ("a"):rep(1024)] = "limit of 1,024",
    } do
      support.raises(fragment, match, "a\n", { pattern = pattern })
    end
    support.raises("field 'ms' needs capture 2", match, "a\n", { pattern = "(a)", fields = FIELDS })
  end)
end)
