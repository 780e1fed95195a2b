-- The chart of a history: lines through the points, and through the levels between the changes.
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local view = require "moonstat.analysis.history.view"

local chart = {}

-- Each takes two of the six colours.
local MAX_SERIES = 3

---@param timeline moonstat.Timeline
---@param series moonstat.TimeSeries
---@return number
local function first_level(timeline, series)
  local change = view.changes_of(series)[1]
  return change and change.before or view.median(timeline, series, 1, series.n)
end

---@param timeline moonstat.Timeline
---@param series moonstat.TimeSeries
---@param name string
---@param divisor number
---@return moonstat.ChartSeries[]
local function lines_of(timeline, series, name, divisor)
  local points = { name = name, x = {}, y = {}, low = {}, high = {} }
  local levels = { name = "level of " .. name, x = {}, y = {}, low = {}, high = {} }
  for index = 1, series.n do
    points.x[index] = timeline.positions[series.first + index - 1]
    points.y[index] = timeline.values[series.first + index - 1] / divisor
  end
  local function add_level(first, last, level)
    for _, index in ipairs(list.union { first, last }) do
      table.insert(levels.x, points.x[index])
      table.insert(levels.y, level / divisor)
    end
  end
  local start, level = 1, first_level(timeline, series)
  for _, change in ipairs(view.changes_of(series)) do
    add_level(start, change.at - 1, change.before)
    start, level = change.at, change.after
  end
  add_level(start, series.n, level)
  return { points, levels }
end

---@param timeline moonstat.Timeline
---@param series_list moonstat.TimeSeries[]
---@return moonstat.ChartModel
local function model_of(timeline, series_list)
  local row, is_single, lines = series_list[1].row, #series_list == 1, {}
  for _, series in ipairs(series_list) do
    local divisor = is_single and 1 or first_level(timeline, series)
    list.extend(lines, lines_of(timeline, series, timeline.name(series.row), divisor))
  end
  return {
    kind = "lines",
    x = { label = "point" },
    y = is_single and { label = row.metric, unit = row.unit }
      or { label = "ratio to the first level" },
    categories = timeline.labels,
    series = lines,
  }
end

---@param history moonstat.Frame
---@return moonstat.ChartModel
function chart.model(history)
  frames.expect(history, "the history")
  local timeline = view.timeline.of(history)
  if not timeline then errors.misuse "the frame should come from moonstat.history" end
  local changed, stable = view.by_importance(timeline)
  local wanted = changed[1] and changed or stable
  local function has_ratio(series) return first_level(timeline, series) > 0 end
  local series_list = has_ratio(wanted[1])
      and table.move(list.filter(wanted, has_ratio), 1, MAX_SERIES, 1, {})
    or { wanted[1] }
  if #series_list < #wanted then
    diagnostics.note(
      ("the chart shows %d of %d series; --where picks others, and -o X.html draws more"):format(
        #series_list,
        #wanted
      )
    )
  end
  return model_of(timeline, series_list)
end

return chart
