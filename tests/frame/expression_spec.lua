local moonstat = require "moonstat"
local support = require "support"

local col = moonstat.col

local function pick(items) return items[math.random(#items)] end

local function random_rows(count)
  local rows = {}
  for index = 1, count do
    rows[index] = {
      a = math.random(-9, 9),
      b = pick { -7, -2, -1, 1, 3, 5 },
      x = (math.random(-40, 40) + 0.5) / 4,
      s = pick { "cudaMalloc", "memcpy", "", "Run 12", "run 7" },
      t = pick { "memcpy", "a", "zz" },
      flag = math.random(2) == 1,
    }
  end
  return rows
end

local function values(frame, formula)
  local derived = frame:derive { out = formula }
  return support.values(derived, "out")
end

-- Runs the text as Lua on each row. NaN is a missing cell.
local function by_lua(rows, text)
  local results, scope = {}, {}
  local run = assert(load("return " .. text, "=expression", "t", scope))
  for index, row in ipairs(rows) do
    setmetatable(scope, { __index = function(_, key) return _G[key] or row[key] end })
    local result = run()
    if result == result then results[index] = result end
  end
  return results
end

local function check(text, formula)
  for _, size in ipairs { 0, 1, 2, 25 } do
    local rows = random_rows(size)
    local frame = moonstat.frame(rows, { columns = { "a", "b", "x", "s", "t", "flag" } })
    local expected, kept = by_lua(rows, text), {}
    assert.are.same(expected, values(frame, formula or text), text)
    for index, row in ipairs(rows) do
      kept[#kept + 1] = expected[index] and row or nil
    end
    assert.are.same(kept, support.rows(frame:where(formula or text)), text)
  end
end

-- Brackets are few, so that precedence decides. Divisors are never zero.
local function random_sum(depth)
  local text = pick { "a", "b", "x", "2", "0.5", "-a", "- x ^ 2", "2 ^ -b", "#s" }
  for _ = 1, math.random(0, 3) do
    if math.random(2) == 1 then
      text = text .. pick { " / ", " // ", " % " } .. pick { "b", "x", "3", "-b" }
    else
      local inner = depth > 0 and "(" .. random_sum(depth - 1) .. ")" or "a"
      text = text .. pick { " + ", " - ", " * " } .. pick { inner, "b", "x" }
    end
  end
  return text
end

local function random_condition()
  local function comparison()
    local text = random_sum(1)
      .. pick { " < ", " <= ", " == ", " ~= ", " > ", " >= " }
      .. random_sum(0)
    return pick { text, text, "not (" .. text .. ")", "flag", "not flag", "s < t" }
  end
  local text = comparison()
  for _ = 1, math.random(0, 3) do
    text = text .. pick { " and ", " or " } .. comparison()
  end
  return text
end

describe("an expression", function()
  before_each(function() math.randomseed(3) end)

  it("calculates as Lua does", function()
    for _ = 1, 100 do
      check(random_sum(2))
    end
  end)

  it("decides as Lua does", function()
    for _ = 1, 100 do
      check(random_condition())
    end
  end)

  -- stylua: ignore
  for _, text in ipairs {
    "2 ^ 3 ^ 2", "-2 ^ 2", "0x10 + 1e2 + .5 + 3E-1", "1 / -(x * 0)", "true", "'a\\t\\'b'", "[[x]]",
    "a > 0 and x or b", "a > 0 and 'up' or a < 0 and 'down' or 'flat'", "not a", "not nil",
    "math.floor(x)", "math.ceil(x)", "math.abs(a) + math.abs(x)", "math.sqrt(x)", "math.exp(x)",
    "math.min(a, b, 2)", "math.max(x, a)", "math.log(x)", "math.log(x, 2)", "math.log(x, 10)",
    "math.log(x, 3)", "math.sin(math.pi * x)", "x < math.huge", "a > math.mininteger",
    "s .. '/' .. t", "s .. a + 1", "s == t", "s ~= 'memcpy'", "'m' <= s", "s:upper()", "s:len()",
    "string.lower(s)", "s:sub(2, -2)", "s:sub(a)", "s:find '^cuda'", "s:find('.', 1, true)",
    "s:match '%d+' == nil", "s:gsub('%s', '_')", "s:reverse()", "t:byte()", "t:rep(2, '-')",
    "string.format('%s=%5.1f', t, x)", "tostring(a)", "tostring(flag)", "tonumber(t, 36)",
    "tonumber(s:match '%d+' or 'none')", "tonumber(s)",
  } do
    it("agrees with Lua on " .. text, function() check(text) end)
  end

  it("is built from col", function()
    local a, b, x, s = col "a", col "b", col "x", col "s"
    check("a + b * x - 1 / x", a + b * x - 1 / x)
    check("-a // b % 3 + 2 ^ b", -a // b % 3 + 2 ^ b)
    check("a > 0 and x <= 1 or not flag", a:gt(0) & x:le(1) | ~col "flag")
    check("a == b or a >= 5 or a < -5 and b ~= 1", a:eq(b) | a:ge(5) | a:lt(-5) & b:ne(1))
    check("'<' .. s:upper()", "<" .. s:upper())
    check("a == 1 or a == 2", a:is_in { 1, 2.0 })
    check("#s * 2", s:map(function(value) return #value * 2 end))
    check("a * b", function(row) return row.a * row.b end)
  end)

  it("names columns with special characters", function()
    local frame = moonstat.frame { { ["Time (ns)"] = 5, ["cpu.user"] = 2 } }
    assert.are.same({ 10 }, values(frame, 'col "Time (ns)" * cpu.user'))
  end)

  it("is false where it compares a missing cell", function()
    local rows = { { n = 1, x = 1.5, s = "a" }, {} }
    local frame = moonstat.frame(rows, { columns = { "n", "x", "s", "none" } })
    for _, text in ipairs { "n ~= 2", "n < 2", "x >= 0", "s ~= 'b'", "s == s", "n ~= nil" } do
      assert.are.same({ true, false }, values(frame, text), text)
    end
    assert.are.same({ false, false }, values(frame, "none ~= 1 or none < 'a'"))
    assert.are.same({ false, true }, values(frame, col("s"):is_missing()))
    assert.are.same({ 2.5 }, values(frame, "n + x"))
    assert.are.same({ "A!" }, values(frame, "s:upper() .. '!'"))
    assert.are.same({ 1, 0 }, values(frame, "n or 0"))
  end)

  it("keeps 64-bit integers exact, and turns real rather than wrap", function()
    local function on(value, text) return values(moonstat.frame { { n = value } }, text)[1] end
    assert.are.equal(math.maxinteger - 1, on(math.maxinteger, "n - 1"))
    assert.is_true(on((1 << 53) + 1, "n > 2 ^ 53"))
    assert.are.equal(2.0 ^ 63, on(math.maxinteger, "n + 1"))
    assert.are.equal(2.0 ^ 64, on(1 << 32, "n * n"))
    for _, text in ipairs { "-n", "n // -1", "abs(n)" } do
      assert.are.equal(2.0 ^ 63, on(math.mininteger, text))
    end
    assert.are.equal("integer", math.type(on(math.mininteger, "n % -1")))
    assert.is_nil(on(1, "n // 0"))
    assert.is_nil(on(1, "n % 0"))
    assert.are.equal(math.huge, on(1, "n / 0"))
  end)

  for text, message in pairs {
    ["s > 1"] = "cannot compare column 's' (text) with the value 1",
    ["a == '1'"] = "cannot compare column 'a' (numbers) with the text '1'",
    ["s + 1"] = "'+' needs numbers, not column 's' (text)",
    ["-s"] = "'-' needs numbers, not column 's' (text)",
    ["a:upper()"] = "'upper' needs text, not column 'a' (numbers)",
    ["a = 1"] = "equality is written ==",
    ["a != 1"] = "inequality is written ~=",
    ["a > 1 && b > 1"] = "conditions are joined with 'and'",
    ["(a > 1"] = "expected ')' at the end",
    ["s == 'x"] = "a string is not closed",
    [""] = "expected a value at the end",
    ["sqr(a)"] = "did you mean 'sqrt'?",
    ["os.exit(1)"] = "unknown function 'os.exit'",
    ["sqrt(a, b)"] = "too many arguments for 'sqrt'",
    ["s:find '['"] = "find in an expression failed",
    ["tonumber(s, 99)"] = "tonumber in an expression failed",
    [("("):rep(500)] = "less nesting",
  } do
    it("rejects " .. text:sub(1, 20), function()
      local frame = moonstat.frame { { a = 1, b = 2, s = "text" } }
      local raised = support.raises(message, function() frame:where(text) end)
      assert.matches("expression_spec.lua:%d+: ", raised)
    end)
  end

  it("explains why Lua's comparisons build none", function()
    local frame = moonstat.frame { { a = 1 } }
    support.raises('write col "x":gt(1)', function() frame:where(col "a" > 1) end)
    support.raises('write col "x":eq(1)', function() frame:where(col "a" == 1) end)
  end)
end)

describe("concatenation", function()
  it("survives a collection that shrinks Lua's stack", function()
    local script = [[
      local moonstat = require "moonstat"
      local function dive(depth) return depth > 0 and 1 + dive(depth - 1) or 0 end
      local name, joined = moonstat.col "name", nil
      collectgarbage("incremental", 100, 1000)
      for _ = 1, 300 do
        dive(10000)
        for _ = 1, 300 do joined = 1 .. name .. "-" .. name end
      end
      print(moonstat.frame({ { name = "a" } }):derive({ name = joined })[1].name)
    ]]
    local folder = support.folder()
    support.write(folder .. "/join.lua", script)
    local result = support.shell("moonstat join.lua", folder)
    assert.are.same({ 0, "1a-a\n" }, { result.status, result.stdout })
  end)

  it("refuses what is not a value", function()
    support.raises("a value in an expression", function() return moonstat.col "a" .. {} end)
    assert.is_true(collectgarbage "isrunning")
  end)
end)
