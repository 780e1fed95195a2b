-- A history as a report: the gate, the changes, and a chart for each series.
local chart = require "moonstat.analysis.charts"
local html = require "moonstat.render.report.html"
local list = require "moonstat.util.list"
local percentage = require "moonstat.util.percentage"
local reports = require "moonstat.render.report"
local view = require "moonstat.analysis.history.view"

local MOST_CHARTS = 40

---@param history moonstat.Frame
---@return moonstat.Report
return function(history)
  local report = reports.new "History"
  local timeline, verdict = view.timeline.of(history), history.meta.gate
  if verdict and verdict.passed then
    table.insert(report.parts, html.element("p", "The gate passed.", "lead good"))
  elseif verdict then
    table.insert(report.parts, html.element("p", "The gate failed.", "lead bad"))
    table.insert(report.parts, html.list(view.reasons(verdict)))
  end
  table.insert(report.parts, html.element("p", view.tally(history), "lead"))
  local rounded = history:derive { ratio = "tonumber(format('%.3f', ratio))" }
  report:table(rounded:with_meta { emphasis = { verdict = { worse = "bad", better = "good" } } })
  if history.meta.advice[1] then table.insert(report.parts, html.list(history.meta.advice)) end

  local tracks = list.union(view.by_importance(timeline))
  for _, track in ipairs(table.move(tracks, 1, MOST_CHARTS, 1, {})) do
    local alone = view.timeline.put(history, list.merge(timeline, { tracks = { track } }))
    report:heading(timeline.name(track.row)):chart(chart.history(alone))
  end
  if #tracks > MOST_CHARTS then
    report:heading "The other series"
    report:table(view.sparklines(timeline, table.move(tracks, MOST_CHARTS + 1, #tracks, 1, {})))
  end
  local settings = timeline.settings
  report:method "A point is the median of its samples, and a level the median of its points."
  report:method(
    ("A step is found by binary segmentation on ranks, with a permutation test at %s (seed %d). It needs %d points on each side and a change of %s."):format(
      settings.alpha,
      settings.seed,
      settings.min_segment,
      percentage.format(settings.noise)
    )
  )
  return report:method "The newest points are tested against the spread of their level, and against the earlier outliers of all series."
end
