-- The chart of a history: a panel for each series, with its points over its levels.
local changes = require "moonstat.analysis.history.changes"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local view = require "moonstat.analysis.history.view"

local chart = {}

local MAX_PANELS, PANEL_HEIGHT = 12, 210

---@param timeline moonstat.Timeline
---@param series moonstat.TimeSeries
---@return moonstat.ChartModel
local function panel_of(timeline, series)
  local points = { x = {}, low = {}, high = {}, only = "points" }
  local levels = { x = {}, y = {}, low = {}, high = {}, only = "line" }
  points.y = changes.values(timeline, series, 1, series.n):values()
  for index = 1, series.n do
    points.x[index] = timeline.positions[series.first + index - 1]
  end
  local function add_level(first, last, level)
    list.extend(levels.x, { first, last })
    list.extend(levels.y, { level, level })
  end
  local start, level = points.x[1], view.median(timeline, series, 1, series.n)
  for _, change in ipairs(changes.of(series)) do
    add_level(start, change.position - 0.5, change.before)
    start, level = change.position - 0.5, change.after
  end
  add_level(start, points.x[series.n], level)
  return {
    kind = "lines",
    title = timeline.name(series.row),
    height = PANEL_HEIGHT,
    x = { label = "" },
    y = { label = series.row.metric, unit = series.row.unit },
    categories = timeline.labels,
    series = { points, levels },
  }
end

---@param history moonstat.Frame
---@return moonstat.ChartModel
function chart.model(history)
  frames.expect(history, "the history")
  local timeline = view.timeline.of(history)
  if not timeline then errors.misuse "the frame should come from moonstat.history" end
  local changed, stable = view.by_importance(timeline)
  local wanted, panels = list.union(changed, stable), {}
  for index = 1, math.min(#wanted, MAX_PANELS) do
    panels[index] = panel_of(timeline, wanted[index])
  end
  local recorded <close> = diagnostics.record()
  if #panels < #wanted then
    local message =
      "the chart shows %d of %d series; --where picks others, and -o X.html draws more"
    diagnostics.note(message:format(#panels, #wanted))
  end
  return panels[2] and { kind = "panels", panels = panels, notes = recorded.notes } or panels[1]
end

return chart
