local moonstat = require "moonstat"
local support = require "support"

---The cells of a rounded Markdown table, without its rule and with single spaces.
local function cells_in(markdown)
  local lines = {}
  for line in markdown:gmatch "| ([^\n]*) |\n" do
    lines[#lines + 1] = not line:find "^%-%-" and line:gsub(" +", " "):match "^ ?(.-) ?$" or nil
  end
  return lines
end

local function rounded(rows, names, meta, digits)
  local frame = moonstat.frame(rows, { columns = names }):with_meta(meta or {})
  return cells_in(frame:format("markdown", { digits = digits or 3 }))
end

describe("digits", function()
  it("rounds to significant digits, at any size", function()
    for value, expected in pairs {
      [0.0552795] = "0.0553",
      [1.5] = "1.50",
      [9.996] = "10.0",
      [999.7] = "1000",
      [-123456.5] = "-123000",
      [1.2345e-7] = "1.23×10⁻⁷",
      [math.huge] = "∞",
    } do
      assert.are.same({ "x", expected }, rounded({ { x = value } }, { "x" }))
    end
  end)

  it("keeps the whole digits that a margin resolves", function()
    local rows = { { mean = 10003.4, stdev = 2.1 }, { mean = 10003.4, stdev = 420 } }
    local lines = rounded(rows, { "mean", "stdev" })
    assert.are.same({ "10003 ± 2", "10000 ± 400" }, { lines[2], lines[3] })
  end)

  it("keeps counts and parameters exact", function()
    local rows = { { n = 1048577, load = 0.12345, x = 0.12345 } }
    local lines = rounded(rows, { "n", "load", "x" }, { parameters = { "load" } })
    assert.are.equal("1048577 | 0.12345 | 0.123", lines[2])
  end)

  it("gives a column one unit, in its header", function()
    local rows = {
      { a = 0.0552795, b = 0.0009, rss = 3 * 2 ^ 20, time_ns = 2500000, speed = 12.34, c = 2.5e9 },
      { a = 1.25, rss = 2.0 ^ 30, time_ns = 7000000, speed = 1.0, c = 4e10 },
    }
    local units = { a = "s", b = "s", rss = "B", speed = "ns/day", c = "cycles" }
    assert.are.same({
      "a (ms) | b (ms) | rss (MiB) | time (ms) | speed (ns/day) | c (×10⁹ cycles)",
      "55.3 | 0.900 | 3.00 | 2.50 | 12.3 | 2.50",
      "1250 | | 1020 | 7.00 | 1.00 | 40.0",
    }, rounded(rows, { "a", "b", "rss", "time_ns", "speed", "c" }, { units = units }))
  end)

  it("keeps a unit column only where the rows differ", function()
    local rows = { { unit = "s", v = 0.002 }, { unit = "B", v = 2048.0 } }
    local names, meta = { "unit", "v" }, { units = { v = true } }
    assert.are.same({ "unit | v", "ms | 2.00", "KiB | 2.00" }, rounded(rows, names, meta))
    assert.are.same({ "v (ms)", "2.00" }, rounded({ rows[1] }, names, meta))
    assert.are.same({ "v" }, rounded({}, names, meta))
  end)

  it("keeps the unit of columns that are picked without the unit column", function()
    local rows = { { unit = "s", v = 0.002 }, { unit = "B", v = 2048.0 }, { v = 3.0 } }
    local frame = moonstat.frame(rows):with_meta { units = { v = true } }
    local function cells(part) return cells_in(part:format("markdown", { digits = 3 })) end
    assert.are.same({ "v (ms)", "2.00" }, cells(frame:head(1):select "v"))
    assert.are.same({ "t (ms)", "2.00" }, cells(frame:head(1):drop("unit"):rename { v = "t" }))
    assert.are.same({ "v", "0.00200", "2050" }, cells(frame:head(2):select "v"))
    assert.are.same({ "v", "2050", "3.00" }, cells(frame:tail(2):select "v"))
  end)

  it("ends a margin at its value's last place, but keeps its first digit", function()
    local rows = {
      { mean = 58.778, stdev = 5.5636 },
      { mean = 58.778, stdev = 9.96 },
      { mean = 199.0, stdev = 0.0894 },
      { mean = 1.0 },
    }
    local expected = { "mean ± stdev", "58.8 ± 5.6", "58.8 ± 10.0", "199 ± 0.09", "1.00" }
    assert.are.same(expected, rounded(rows, { "mean", "stdev" }))
  end)

  it("gives bounds as a margin only if all are symmetric", function()
    local rows, names = { { r = 1.25, r_low = 1.21, r_high = 1.29 } }, { "r", "r_low", "r_high" }
    assert.are.same({ "r", "1.25 ± 0.04" }, rounded(rows, names))
    rows[2] = { r = 2.0, r_low = 1.9, r_high = math.huge }
    assert.are.same({ "r", "1.25 [1.21, 1.29]", "2.00 [1.90, ∞]" }, rounded(rows, names))
  end)

  it("aligns the points", function()
    local frame = moonstat.frame { { x = 123.4 }, { x = -1.234 } }
    local markdown = "|      x |\n| -----: |\n| 123    |\n|  -1.23 |\n"
    assert.are.equal(markdown, frame:format("markdown", { digits = 3 }))
    assert.are.equal(
      [[
\begin{tabular}{r}
\toprule
x \\
\midrule
123\phantom{.00} \\
$-$1.23 \\
\bottomrule
\end{tabular}
]],
      frame:format("latex", { digits = 3, booktabs = true })
    )
  end)

  it("shows a comparison as one table", function()
    local base = support.file("benchmark,instructions\nsort,2000\nsort,2000\n", "base.csv")
    local new = support.file("benchmark,instructions\nsort,2500\nsort,2500\n", "new.csv")
    local result = support.run("compare", base, new, "--digits", "2", "--to", "markdown")
    local lines = cells_in(result.stdout)
    assert.are.equal("benchmark | metric | base | new | change (%) | p | verdict", lines[1])
    assert.matches("^sort | instructions | 2000 | 2500 | 25 ", lines[2])
  end)

  it("is refused where it would do nothing", function()
    local frame = moonstat.frame { { x = 1.5 } }
    support.raises("not to csv", frame.format, frame, "csv", { digits = 3 })
    support.raises("from 1 to 17", frame.format, frame, "latex", { digits = 0 })
    support.raises("applies to latex", frame.format, frame, "markdown", { booktabs = true })
    local result = support.run("read", "absent.csv", "--digits", "3", "--to", "json")
    assert.are.equal(2, result.status)
    assert.matches("digits applies to", result.stderr)
  end)
end)

describe("text from a file", function()
  it("mentions nobody and links nothing in Markdown", function()
    for name, expected in pairs {
      ["@name"] = "@<!-- -->name",
      ["by @org/team, #12"] = "by @<!-- -->org/team, #<!-- -->12",
      ["GH-7"] = "GH-<!-- -->7",
      ["a@example.org"] = "a@<!-- -->example.org",
      ["https://www.example.org"] = "https:<!-- -->//www<!-- -->.example.org",
      ["memcpy@plt C#"] = "memcpy@plt C#",
    } do
      local markdown = moonstat.frame({ { v = name } }):format "markdown"
      assert.are.equal("| v |\n| --- |\n| " .. expected .. " |\n", markdown)
    end
  end)

  it("has its Greek as mathematics in LaTeX", function()
    local latex = moonstat.frame({ { v = "BenchmarkΣum" } }):format "latex"
    assert.matches("Benchmark$\\Sigma$um \\\\", latex, 1, true)
    latex = moonstat.frame({ { time_s = 2.5e-6 } }):format("latex", { digits = 2 })
    assert.matches("time ($\\mu$s) \\\\", latex, 1, true)
  end)
end)
