-- A comparison in a report: the gate and the verdicts first, then the charts and the method.
local chart = require "moonstat.render.chart"
local comparisons = require "moonstat.analysis.compare.comparison"
local naming = require "moonstat.frame.naming"
local percentage = require "moonstat.util.percentage"
local col = require("moonstat.frame.expression").column
local frames = require "moonstat.frame"
local html = require "moonstat.render.report.html"
local list = require "moonstat.util.list"
local overall = require "moonstat.analysis.compare.overall"
local text = require "moonstat.util.text"
local view = require "moonstat.analysis.compare.view"

local verdicts = { title = "Comparison", fits = comparisons.is }

local MOST_CHARTS, MOST_CHARTED_ROWS = 8, 40
local CORRECTIONS = { bh = "Benjamini and Hochberg's method", holm = "Holm's method" }

---What needs attention comes first: by verdict, and then by the size of the change.
---@param comparison moonstat.Frame
---@return moonstat.Frame
local function by_importance(comparison)
  local ranks = {}
  for rank, verdict in ipairs(view.VERDICTS) do
    ranks[verdict] = verdict == "same" and #view.VERDICTS + 1 or rank
  end
  return comparison
    :derive({
      ["(rank)"] = col("verdict"):map(function(verdict) return ranks[verdict] end),
      ["(size)"] = col("ratio"):log():abs(),
    })
    :sort("(rank)", "-(size)")
end

---@param rows moonstat.Frame of a comparison, or of its geometric means
---@param names string[]
---@return string
local function table_of(rows, names)
  local lines, parameters = {}, naming.varying_parameters(rows)
  for row, number in rows:rows() do
    lines[number] = view.line_of(row, row.benchmark and naming.label(row, parameters))
    lines[number].metric, lines[number].candidate, lines[number].series =
      row.metric, row.candidate, row.series
  end
  if #comparisons.context.of(rows).sides == 2 then names = list.without(names, { "candidate" }) end
  local keys = frames.padded(rows, { "ratio_low", "p_adjusted", "new_n", "(rank)" }):derive {
    change = col "ratio",
    verdict = col "(rank)",
    ["95% interval"] = col "ratio_low",
    p = col "p_adjusted",
    n = col "new_n",
  }
  local shown = view.table_of(
    lines,
    names,
    frames.padded(rows, { "(rank)", "(size)" }):drop("(rank)", "(size)")
  )
  return html.table(
    shown,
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
    if count > MOST_CHARTS then break end
    parts[#parts + 1] = html.figure(chart.forest(part:head(MOST_CHARTED_ROWS)):svg())
    if #part > MOST_CHARTED_ROWS then
      local message = "The first %d of %s, in the table's order."
      parts[#parts + 1] =
        html.element("p", message:format(MOST_CHARTED_ROWS, text.count(#part, "row")), "faint")
    end
  end
  if #groups > MOST_CHARTS then
    local message = ("There are charts for the first %d of %d metrics."):format(
      MOST_CHARTS,
      #groups
    )
    parts[#parts + 1] = html.element("p", message, "faint")
  end
end

---@param comparison moonstat.Frame
---@return string[] # HTML
function verdicts.parts(comparison)
  local meta, sorted = comparison.meta, by_importance(comparison)
  local sides = comparisons.context.of(comparison).sides
  local candidates = table.concat(sides, ", ", 2)
  local parts = { html.element("h2", ("Verdicts: %s → %s"):format(sides[1], candidates)) }
  if meta.gate then
    local passed = meta.gate.passed
    parts[#parts + 1] = html.element(
      "p",
      passed and "The gate passed." or "The gate failed.",
      passed and "lead good" or "lead bad"
    )
    local reasons = table.move(meta.gate.reasons, 1, 10, 1, {})
    if meta.gate.reasons[11] then
      reasons[11] = "and " .. text.count(#meta.gate.reasons - 10, "more reason")
    end
    parts[#parts + 1] = not passed and html.list(reasons) or nil
  end
  parts[#parts + 1] = html.element("p", view.tally(comparison) .. ".", "lead")
  if #comparison > 0 then
    parts[#parts + 1] = table_of(sorted, {
      "benchmark",
      "metric",
      "candidate",
      "base",
      "new",
      "change",
      "verdict",
      "95% interval",
      "p",
      "n",
    })
  end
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
    used[number] = ("%s for %s"):format(row.test, text.count(row.n, "row"))
  end
  local correction = CORRECTIONS[settings.correct]
  return {
    "Samples that share a run are first reduced to their median. Outliers are kept.",
    ("A change is the ratio of the medians. Its 95%% interval is from 10,000 bootstrap resamples (seed %d), or from Welch's t on logarithms below five samples a side."):format(
      settings.seed
    ),
    ("The tests are two-sided: u is Mann and Whitney's, welch is Welch's t on logarithms, exact compares constant counts by value, and gross marks a change too large to doubt. Used here: %s."):format(
      #used > 0 and table.concat(used, ", ") or "none"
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
