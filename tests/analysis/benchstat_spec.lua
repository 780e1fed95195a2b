-- `compare --test u` against what benchstat itself printed for the same files.
local moonstat = require "moonstat"
local support = require "support"

local corpus_it = support.with_corpus(it, pending)

local PREFIXES =
  { n = 1e-9, ["µ"] = 1e-6, m = 1e-3, [""] = 1, Ki = 2 ^ 10, Mi = 2 ^ 20, Gi = 2 ^ 30 }

local function path_of(name) return support.corpus("benchstat/" .. name) end

local function compare(base, new, options)
  options = options or {}
  options.test, options.correct, options.quiet = "u", "none", true
  return moonstat.compare(path_of(base), new and path_of(new), options)
end

-- Asserts that a value rounds to a figure such as "46.55n".
local function assert_rounds_to(figure, value)
  local digits, decimals, prefix = figure:match "^([-+]?%d+%.?(%d*))(.*)$"
  assert.is_near(tonumber(digits), value / PREFIXES[prefix], 0.50001 * 10 ^ -#decimals, figure)
end

describe("benchstat's own output", function()
  corpus_it("is matched in all 72 rows and both geomeans of the CRC example", function()
    local rows, means =
      compare("crc-old.txt", "crc-new.txt"),
      compare("crc-old.txt", "crc-new.txt", { overall = true })
    local unit, checked = nil, 0
    for line in io.lines(path_of "crc-ignore.stdout") do
      unit = line:find "sec/op" and "s" or line:find "B/s" and "B/s" or unit
      local poly, size, align, base, new, change, p =
        line:match "^CRC32/poly=(%a+)/size=(%w+)/align=(%d)%-8 +(%S+) ± +%S+ +(%S+) ± +%S+ +(%S+) %(p=(%S+) n=10%)"
      if poly then
        local row =
          support.row(rows, { poly = poly, size = size, align = tonumber(align), unit = unit })
        assert_rounds_to(base, row.base)
        assert_rounds_to(new, row.new)
        assert_rounds_to(p, row.p)
        if change ~= "~" then assert_rounds_to(change:sub(1, -2), 100 * (row.ratio - 1)) end
        checked = checked + 1
      end
      base, new, change = line:match "^geomean +(%S+) +(%S+) +(%S+)%%"
      if base then
        local mean = support.row(means, { unit = unit })
        assert_rounds_to(base, mean.base)
        assert_rounds_to(new, mean.new)
        assert_rounds_to(change, 100 * (mean.ratio - 1))
        checked = checked + 1
      end
    end
    assert.are.equal(72 + 2, checked)
  end)

  corpus_it("is matched at full precision where it gives that", function()
    local rows, expected =
      compare("old.txt", "new.txt"), support.slurp(path_of "csv-old-new.stdout")
    local checked = 0
    for format, base, new, p in
      expected:gmatch "Encode/format=(%a+)%-48,([^,]+),[^,]+,([^,]+),[^,]+,[^,]+,p=(%S+)"
    do
      local row = support.row(rows, { format = format })
      support.near(tonumber(base), row.base)
      support.near(tonumber(new), row.new)
      assert_rounds_to(p, row.p)
      checked = checked + 1
    end
    assert.are.equal(2, checked)
    support.near(
      tonumber(expected:match "geomean,[^,]+,,([^,]+)"),
      compare("old.txt", "new.txt", { overall = true })[1].new
    )
  end)

  corpus_it("is matched where the sides are a column, and for units declared exact", function()
    local row = support.row(compare("issue19634.txt", nil, { by = "note" }), { verdict = "better" })
    assert_rounds_to("-31.48", 100 * (row.ratio - 1))
    assert_rounds_to("0.008", row.p)
    row = support.row(compare("units.txt", nil, { by = "note" }), { base = 100 })
    assert.are.same({ 1.05, "exact" }, { row.ratio, row.test })
  end)
end)
