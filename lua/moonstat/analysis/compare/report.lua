-- A comparison in a report: the gate and the verdicts first, then the charts and the method.
local by_importance = require "moonstat.render.importance"
local chart = require "moonstat.render.chart"
local comparisons = require "moonstat.analysis.compare.comparison"
local gates = require "moonstat.analysis.gate"
local percentage = require "moonstat.util.percentage"
local col = require("moonstat.frame.expression").column
local diagnostics = require "moonstat.util.diagnostics"
local frames = require "moonstat.frame"
local html = require "moonstat.render.report.html"
local list = require "moonstat.util.list"
local overall = require "moonstat.analysis.compare.overall"
local reports = require "moonstat.render.report"
local text = require "moonstat.util.text"
local view = require "moonstat.analysis.compare.view"

local verdicts = { title = "Comparison", fits = comparisons.is }

local TESTS = {
  u = "Mann and Whitney's test, with a bootstrap interval from five samples a side",
  welch = "Welch's t test",
  quantile = "an exact test of the samples beyond a percentile",
  paired = "the signed-rank or t test of runs made together, with the ratio estimated from the pairs",
  floor = "a t test against the noise between runs",
  exact = "constant counts, compared by value",
  gross = "a change too large to doubt",
}
local CORRECTIONS = { bh = "Benjamini and Hochberg's method", holm = "Holm's method" }

---@param page moonstat.Report
---@param rows moonstat.Frame of a comparison, or of its geometric means
---@param names string[]?
local function add_table(page, rows, names)
  local stat, keys = comparisons.context.of(rows).settings.stat, {}
  for row, number in rows:rows() do
    local change, low = comparisons.change(row, stat)
    keys[number] = {
      base = row.base,
      new = row.new,
      change = change,
      verdict = row["(rank)"],
      ["95% interval"] = row.test ~= "exact" and row.base ~= 0 and low or nil,
      p = row.p_adjusted,
      n = row.base_n and row.base_n + row.new_n,
    }
  end
  local columns = { "base", "new", "change", "verdict", "95% interval", "p", "n" }
  reports.add_table(
    page,
    view.mixed_table(rows, names),
    frames.from_rows(keys, { columns = columns })
  )
end

---@param comparison moonstat.Frame
---@return string[] # sentences
local function method_of(comparison)
  local settings = comparisons.context.of(comparison).settings
  local tests = comparison:where("test"):group_by("test"):summarize("test", { "n" })
  local used = {}
  for row, number in tests:rows() do
    used[number] = ("%s, %s (%s)"):format(row.test, TESTS[row.test], text.count(row.n, "row"))
  end
  local correction = CORRECTIONS[settings.correct]
  return {
    ("Samples that share a run are first reduced to their %s. Outliers are kept."):format(
      settings.stat
    ),
    ("Intervals are at 95%%; a bootstrap takes 10,000 resamples (seed %d). The tests are two-sided%s: %s."):format(
      settings.seed,
      settings.sequential and ", and allow for a look after every round" or "",
      #used > 0 and table.concat(used, "; ") or "none was possible"
    ),
    ("%s A verdict of better or worse needs p below %s and a change beyond %s; same needs the whole interval within that band."):format(
      correction and ("p is adjusted for the number of tests by %s."):format(correction)
        or "p is not adjusted.",
      settings.alpha,
      percentage.format(settings.noise)
    ),
  }
end

---@param page moonstat.Report
---@param comparison moonstat.Frame
function verdicts.add(page, comparison)
  local meta, sorted = comparison.meta, by_importance(comparison)
  local sides = comparisons.context.of(comparison).sides
  page:heading(("Verdicts: %s → %s"):format(sides[1], table.concat(sides, ", ", 2)))
  reports.add(page, gates.html(meta.gate), html.element("p", view.summary_line(comparison), "lead"))
  if #comparison > 0 then add_table(page, sorted) end
  reports.add(page, html.list(meta.advice))
  local means = overall(comparison):where(col("series"):gt(1))
  if #means > 0 then
    page:text "Geometric means, over the series that all sides have:"
    add_table(page, means, { "metric", "candidate", "series", "base", "new", "change" })
  end
  if #sorted:where(col("ratio"):gt(0)) > 0 then
    local _ <close> = diagnostics.record(true)
    page:chart(chart.forest(sorted))
  end
  list.extend(page.sentences, method_of(comparison))
end

return verdicts
