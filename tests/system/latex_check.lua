-- pdflatex compiles our tables, with no package but booktabs where that was asked for.
local moonstat = require "moonstat"
local support = require "support"

local function assert_compiles(latex, preamble)
  local folder = support.folder()
  local document = "\\documentclass{article}%s\n\\begin{document}\n%s\\end{document}\n"
  support.write(folder .. "/paper.tex", document:format(preamble or "", latex))
  local line = "pdflatex -interaction=nonstopmode -halt-on-error -draftmode paper.tex"
  local result = support.shell(line, folder)
  assert.are.equal(0, result.status, result.stdout)
  assert.is_nil(support.slurp(folder .. "/paper.log"):match "Missing character[^\n]*")
end

local BEFORE, AFTER = "scripts/examples/gbench/before.json", "scripts/examples/gbench/after.json"

describe("pdflatex", function()
  for name, words in pairs {
    summary = { "summary", "scripts/examples/perf/gzip-1.txt", BEFORE },
    comparison = { "compare", BEFORE, AFTER },
  } do
    it("compiles a " .. name, function()
      local function latex_of(...)
        local all = table.move({ "--to", "latex", ... }, 1, 5, #words + 1, { table.unpack(words) })
        local result = support.run(table.unpack(all))
        assert.are.equal(0, result.status, result.stderr)
        return result.stdout
      end
      assert_compiles(latex_of() .. latex_of("--digits", "3"))
      assert_compiles(latex_of("--digits", "2", "--booktabs"), "\\usepackage{booktabs}")
    end)
  end

  it("compiles a pivot", function()
    local pivot = support.measurements(BEFORE):pivot {
      rows = { "benchmark", "unit" },
      columns = "metric",
      value = "value",
      statistic = "median",
    }
    assert_compiles(pivot:format("latex", { digits = 3 }))
  end)

  it("compiles any character, and any number", function()
    local rows, sizes = {}, { 0.0, -1e-300, 1e300, math.huge, -math.huge, 12.5 }
    for _, range in ipairs {
      { 0, 0x52F },
      { 0x1E00, 0x22FF },
      { 0x6F22, 0x6F22 },
      { 0x1F680, 0x1F680 },
    } do
      for point = range[1], range[2] do
        local size = sizes[point % #sizes + 1]
        rows[#rows + 1] = { ["[Σ]"] = utf8.char(point), x = size, x_low = -1.0, x_high = size }
      end
    end
    local frame = moonstat.frame(rows, { columns = { "[Σ]", "x", "x_low", "x_high" } })
    assert_compiles(frame:format "latex")
    assert_compiles(
      frame:format("latex", { digits = 3, booktabs = true }),
      "\\usepackage{booktabs}"
    )
  end)
end)
