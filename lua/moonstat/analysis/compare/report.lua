-- A comparison in a report: the gate and the verdicts first, then the charts and the method.
local chart = require "moonstat.render.chart"
local comparisons = require "moonstat.analysis.compare.comparison"
local gates = require "moonstat.analysis.gate"
local percentage = require "moonstat.util.percentage"
local col = require("moonstat.frame.expression").column
local frames = require "moonstat.frame"
local html = require "moonstat.render.report.html"
local overall = require "moonstat.analysis.compare.overall"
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
local MAX_CHARTS, MAX_CHARTED_ROWS = 8, 40
local CORRECTIONS = { bh = "Benjamini and Hochberg's method", holm = "Holm's method" }

---@param rows moonstat.Frame of a comparison, or of its geometric means
---@param names string[]?
---@return string
local function table_of(rows, names)
  local keys = frames.padded(rows, { "ratio_low", "p_adjusted", "new_n", "(rank)" }):derive {
    change = col "ratio",
    verdict = col "(rank)",
    ["95% interval"] = col "ratio_low",
    p = col "p_adjusted",
    n = col "new_n",
  }
  return html.table(
    view.mixed_table(rows, names),
    keys:select("base", "new", "change", "verdict", "95% interval", "p", "n")
  )
end

---@param sorted moonstat.Frame
---@param parts string[]
local function add_charts(sorted, parts)
  local drawable = sorted:where(col("ratio"):gt(0))
  if #drawable == 0 then return end
  local one_benchmark = #drawable:distinct("benchmark", drawable.meta.parameters) == 1
  local groups = one_benchmark and drawable:group_by() or drawable:group_by "metric"
  local count = 0
  for part in groups:frames() do
    count = count + 1
    if count > MAX_CHARTS then break end
    parts[#parts + 1] = html.figure(chart.forest(part:head(MAX_CHARTED_ROWS)):svg())
    if #part > MAX_CHARTED_ROWS then
      local message = "The first %d of %s, in the table's order."
      parts[#parts + 1] =
        html.element("p", message:format(MAX_CHARTED_ROWS, text.count(#part, "row")), "faint")
    end
  end
  if #groups > MAX_CHARTS then
    local message = ("There are charts for the first %d of %d metrics."):format(MAX_CHARTS, #groups)
    parts[#parts + 1] = html.element("p", message, "faint")
  end
end

---@param comparison moonstat.Frame
---@return string[] # HTML
function verdicts.parts(comparison)
  local meta, sorted = comparison.meta, view.by_importance(comparison)
  local sides = comparisons.context.of(comparison).sides
  local candidates = table.concat(sides, ", ", 2)
  local parts = gates.html(meta.gate)
  table.insert(parts, 1, html.element("h2", ("Verdicts: %s → %s"):format(sides[1], candidates)))
  parts[#parts + 1] = html.element("p", view.summary_line(comparison), "lead")
  parts[#parts + 1] = #comparison > 0 and table_of(sorted) or nil
  parts[#parts + 1] = #meta.advice > 0 and html.list(meta.advice) or nil
  local means = overall(comparison):where(col("series"):gt(1))
  if #means > 0 then
    parts[#parts + 1] = html.element("p", "Geometric means, over the series that all sides have:")
    parts[#parts + 1] =
      table_of(means, { "metric", "candidate", "series", "base", "new", "change" })
  end
  add_charts(sorted, parts)
  return parts
end

---@param comparison moonstat.Frame
---@return string[] # sentences
function verdicts.method(comparison)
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

return verdicts
