require "support"
local ms = require "moonstat"
local text = require "moonstat.util.text"

describe("display width", function()
  it("follows Unicode's East Asian widths, combining marks and emoji sequences", function()
    for sample, width in pairs {
      ["plain"] = 5,
      ["µs"] = 2,
      ["日本語"] = 6,
      ["✅ ok"] = 5,
      ["⚡x"] = 3,
      ["ปั่น"] = 2,
      ["น้ำ"] = 2,
      ["e\u{301}"] = 1,
      ["\u{1112}\u{1161}\u{11AB}"] = 2, -- one Hangul syllable, decomposed
      ["\u{26A0}"] = 1,
      ["\u{26A0}\u{FE0F}"] = 2,
      ["\u{26A1}\u{FE0F}"] = 2,
      ["a\u{FE0F}"] = 1,
      ["1\u{FE0F}\u{20E3}"] = 2,
      ["\u{1F44D}\u{1F3FD}"] = 2,
      ["\u{1F468}\u{200D}\u{1F469}\u{200D}\u{1F467}"] = 2,
      ["\u{1F1EB}\u{1F1F7}\u{1F1E9}\u{1F1EA}"] = 4, -- two flags
      ["a\xFFb"] = 3,
    } do
      assert.are.equal(width, text.width(sample), sample)
    end
  end)

  it("is respected by truncation, which never splits a grapheme cluster", function()
    local family = "\u{1F468}\u{200D}\u{1F469}\u{200D}\u{1F467}"
    assert.are.equal(family:rep(2) .. "…" .. family, text.truncate(family:rep(9), 8))
    assert.are.equal(
      ("e\u{301}"):rep(4) .. "…e\u{301}e\u{301}",
      text.truncate(("e\u{301}"):rep(9), 7)
    )
  end)

  it("aligns the columns of a table", function()
    local rows = {}
    for index, name in ipairs { "✅ ok", "plain", "ปั่น", "⚡x" } do
      rows[index] = { name = name, v = index }
    end
    local printed = tostring(ms.frame(rows))
    for _, line in ipairs { "✅ ok  1\n", "plain  2\n", "ปั่น     3\n", "⚡x    4" } do
      assert.is_truthy(printed:find(line, 1, true), printed)
    end
  end)
end)
