-- A history as a report: the gate, the changes, and a chart for each series.
local chart = require "moonstat.analysis.charts"
local gates = require "moonstat.analysis.gate"
local html = require "moonstat.render.report.html"
local list = require "moonstat.util.list"
local percentage = require "moonstat.util.percentage"
local reports = require "moonstat.render.report"
local view = require "moonstat.analysis.history.view"

local MAX_CHARTS = 40

---@param history moonstat.Frame
---@return moonstat.Report
return function(history)
  local report = reports.new "History"
  local timeline = view.timeline.of(history)
  local shown, keys = view.changes_table(timeline)
  table.insert(report.shown, history)
  reports.add(
    report,
    gates.html(history.meta.gate),
    html.element("p", view.summary_line(history), "lead")
  )
  if #shown > 0 then reports.add_table(report, shown, keys) end
  reports.add(report, html.list(list.union(history.meta.advice, view.next_step(shown))))

  local series_list = list.union(view.by_importance(timeline))
  for _, series in ipairs(table.move(series_list, 1, MAX_CHARTS, 1, {})) do
    local single = view.timeline.put(history, list.merge(timeline, { series = { series } }))
    report:chart(chart.history(single))
  end
  if #series_list > MAX_CHARTS then
    report:heading "The other series"
    report:table(
      view.sparklines(timeline, table.move(series_list, MAX_CHARTS + 1, #series_list, 1, {}))
    )
  end
  local settings = timeline.settings
  report:method(
    ("A point is the %s of its samples, and a level the median of its points."):format(
      timeline.stat
    )
  )
  report:method(
    ("A step is found by binary segmentation on ranks, with a permutation test at %s (seed %d). It needs %d points on each side and a change of %s."):format(
      settings.alpha,
      settings.seed,
      settings.min_segment,
      percentage.format(settings.noise)
    )
  )
  report:method "A change is minor if it is under twice the noise, or if a straight line fits better."
  return report:method "The newest points are tested against the spread of their level, and against the earlier outliers of all series."
end
