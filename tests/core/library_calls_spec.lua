require "support"
local core = require "moonstat.core"
local sorting = require "moonstat.analysis.history.sorting"

describe("times", function()
  it("are seconds since 1970, as `date +%s` gives them", function()
    for text, seconds in pairs {
      ["1970-01-01 00:00Z"] = 0,
      ["2000-02-29 12:00+00"] = 951825600,
      ["2038-01-19 08:45+05:30"] = 2147483700,
      ["1969-12-31 15:00-0800"] = -3600,
    } do
      assert.are.equal(seconds, core.parse_time(text, "%Y-%m-%d %H:%M%z"), text)
    end
    assert.is_nil((core.parse_time("2000-13-01", "%Y-%m-%d")))
    assert.is_nil((core.parse_time("2000-01-01 and more", "%Y-%m-%d")))
  end)

  it("order a history across zones, leap days and fractions of a second", function()
    local ordered = {
      "2024-03-01T01:00:00+02:00",
      "2024-02-29 23:30:00.25 +0000",
      "2024-03-01T05:00:00.5+05:30",
      "2024-02-29T24:00Z",
      "2024-02-29T16:01-08",
    }
    local keys = { ordered[3], ordered[5], ordered[1], ordered[4], ordered[2] }
    assert.is_nil(sorting.sort(keys))
    assert.are.same(ordered, keys)
  end)
end)

describe("a name pattern", function()
  it("matches whole names, and only * is special in it", function()
    for _, case in ipairs {
      { "a/b.c", "a*c", true },
      { ".hidden", "*", true },
      { "", "**", true },
      { "abc", "b", false },
      { "operator[]", "operator[]", true },
      { "v[0]", "v[0]*", true },
      { "v0", "v[0]", false },
      { "empty?", "*?", true },
      { "empty", "*?", false },
      { "App\\Kernel", "App\\*", true },
      { "App\\", "App\\", true },
      { "a\0b", "a", false },
      { "a\0b", "a*b", true },
      { "größe", "gr*ße", true },
    } do
      assert.are.equal(case[3], core.matches_wildcard(case[1], case[2]), case[2])
    end
  end)
end)

describe("a byte that is not UTF-8", function()
  it("is read as Windows-1252, and as Latin-1 where that is undefined", function()
    assert.are.equal("€5 “é” é Ÿÿ", core.as_utf8 "\x805 \x93\xE9\x94 é \x9F\xFF")
    assert.are.equal("\u{81}\u{8D}\u{8F}\u{90}\u{9D}", core.as_utf8 "\x81\x8D\x8F\x90\x9D")
  end)

  it("includes overlong forms, surrogates, truncated sequences and those past U+10FFFF", function()
    assert.are.equal("À¯", core.as_utf8 "\xC0\xAF")
    assert.are.equal("í¡°", core.as_utf8 "\xED\xA1\xB0")
    assert.are.equal("aâ‚", core.as_utf8 "a\xE2\x82")
    assert.are.equal("ô¡¡¡", core.as_utf8 "\xF4\xA1\xA1\xA1")
  end)
end)
