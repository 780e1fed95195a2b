local core = require "moonstat.core"
local support = require "support"

local function bits(number) return string.pack("d", number) end

-- The exponent makes Lua hand even a run of digits to strtod.
local function strtod(text) return tonumber(text:find "[eE]" and text or text .. "e0") end

local function assert_as_strtod(text)
  local parsed = core.parse_number(text)
  if not parsed or bits(parsed + 0.0) ~= bits(strtod(text)) then
    assert.are.equal(("%a"):format(strtod(text)), parsed and ("%a"):format(parsed), text)
  end
end

local function random_digits(count)
  local digits = { math.random(9) }
  for index = 2, count do
    digits[index] = math.random(0, 9)
  end
  return table.concat(digits)
end

local function random_decimal()
  local digits = random_digits(math.random(25))
  local point = math.random(0, #digits)
  local exponents = { "", "e" .. math.random(-30, 30), ("E%+d"):format(math.random(-340, 280)) }
  local sign = math.random(4) == 1 and "-" or ""
  return sign .. digits:sub(1, point) .. "." .. digits:sub(point + 1) .. exponents[math.random(3)]
end

describe("parsing a number", function()
  it("agrees with strtod on random decimals", function()
    math.randomseed(1)
    for _ = 1, 30000 do
      assert_as_strtod(random_decimal())
    end
  end)

  it("agrees with strtod on hard cases", function()
    -- stylua: ignore
    for _, text in ipairs {
      "1e23", "8.41e21", "9007199254740993.0", "9007199254740993.00000000000000000001", "-0.0",
      "2.2250738585072011e-308", "2.2250738585072014e-308", "4.9e-324", "2.4703282292062327e-324",
      "2.4703282292062328e-324", "1.7976931348623157e308", "1.7976931348623159e308", "1e-400",
      "9223372036854775808", "18446744073709551616", "1e99999999999", "0e99999999999", ".5", "5.",
      "1.00000000000000011102230246251565404236316680908203125", "0." .. ("0"):rep(150) .. "1e151",
      "1.00000000000000011102230246251565404236316680908203126",
    } do
      assert_as_strtod(text)
    end
  end)

  it("rounds halfway points to even, and anything past them up", function()
    math.randomseed(2)
    for _ = 1, 3000 do
      local whole = math.random(1 << 52, (1 << 53) - 1)
      assert_as_strtod(whole .. ".5")
      assert_as_strtod(whole .. ".501")
      assert_as_strtod(whole .. ".499")
    end
    local far = "9007199254740993." .. ("0"):rep(2000)
    assert.are.equal(2 ^ 53, core.parse_number(far))
    assert.are.equal(2 ^ 53 + 2, core.parse_number(far .. "1"))
  end)

  it("keeps integers of every length exact", function()
    math.randomseed(3)
    for _ = 1, 2000 do
      local integer = math.random(0) // (1 << math.random(0, 62))
      assert.are.equal(tostring(integer), tostring(core.parse_number(tostring(integer))))
    end
  end)

  it("refuses what is no number", function()
    for text in ("- + . e5 1e 1e+ 1.2.3 0x10 1_000 12ms 1,5 --1 1: /1 infinite"):gmatch "%S+" do
      assert.is_nil(core.parse_number(text), text)
    end
    assert.are.equal(1.5, core.parse_number("1,5", ","))
    assert.is_nil(core.parse_number("1.5", ","))
  end)

  it("is the same in a column of a file", function()
    math.randomseed(4)
    local texts, expected = {}, {}
    for index = 1, 5000 do
      texts[index] = random_decimal()
      expected[index] = strtod(texts[index])
    end
    local frame = support.read_text("x\n" .. table.concat(texts, "\n") .. "\n", { from = "csv" })
    assert.are.same(expected, support.values(frame, "x"))
  end)
end)

describe("spelling a number", function()
  local function assert_shortest(number)
    local text = core.format_number(number)
    local count = #text:gsub("e.*", ""):gsub("%D", ""):gsub("^0+", ""):gsub("0+$", "")
    local shorter = count > 1 and ("%." .. count - 2 .. "e"):format(number)
    if strtod(text) ~= number or shorter and strtod(shorter) == number then
      assert.are.equal(number, strtod(text), text)
      assert.are_not.equal(number, strtod(shorter), text)
    end
  end

  it("takes the fewest digits that read back", function()
    math.randomseed(5)
    for _ = 1, 10000 do
      local any = string.unpack("d", string.pack("i8", math.random(0)))
      if math.abs(any) < math.huge then assert_shortest(any) end
      assert_shortest(math.random() * 10.0 ^ math.random(-12, 18))
      assert_shortest(math.random(99999) / 10.0 ^ math.random(0, 9))
    end
    for power = -1074, 1023 do
      assert_shortest(2.0 ^ power)
    end
  end)

  it("writes the usual forms", function()
    assert.are.equal("0.30000000000000004", core.format_number(0.1 + 0.2))
    assert.are.equal("1e23", core.format_number(1e23))
    assert.are.equal("5e-324", core.format_number(5e-324))
    assert.are.equal("-9223372036854775808", core.format_number(math.mininteger))
  end)
end)
