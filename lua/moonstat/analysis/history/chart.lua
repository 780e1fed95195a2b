-- The chart of a history: lines through the points, and through the levels between the changes.
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local view = require "moonstat.analysis.history.view"

local chart = {}

-- Each takes two of the six colours.
local MOST_SERIES = 3

---@param timeline moonstat.Timeline
---@param track moonstat.Track
---@return number
local function first_level(timeline, track)
  local change = view.changes_of(track)[1]
  return change and change.before or view.median(timeline, track, 1, track.n)
end

---@param timeline moonstat.Timeline
---@param track moonstat.Track
---@param name string
---@param divisor number
---@return moonstat.ChartSeries[]
local function lines_of(timeline, track, name, divisor)
  local points = { name = name, x = {}, y = {}, low = {}, high = {} }
  local levels = { name = "level of " .. name, x = {}, y = {}, low = {}, high = {} }
  for index = 1, track.n do
    points.x[index] = timeline.places[track.first + index - 1]
    points.y[index] = timeline.values[track.first + index - 1] / divisor
  end
  local function add_level(first, last, level)
    for _, index in ipairs(list.union { first, last }) do
      table.insert(levels.x, points.x[index])
      table.insert(levels.y, level / divisor)
    end
  end
  local start, level = 1, first_level(timeline, track)
  for _, change in ipairs(view.changes_of(track)) do
    add_level(start, change.at - 1, change.before)
    start, level = change.at, change.after
  end
  add_level(start, track.n, level)
  return { points, levels }
end

---@param timeline moonstat.Timeline
---@param tracks moonstat.Track[]
---@return moonstat.ChartModel
local function model_of(timeline, tracks)
  local row, alone, lines = tracks[1].row, #tracks == 1, {}
  for _, track in ipairs(tracks) do
    local divisor = alone and 1 or first_level(timeline, track)
    list.extend(lines, lines_of(timeline, track, timeline.name(track.row), divisor))
  end
  return {
    kind = "lines",
    x = { label = "point" },
    y = alone and { label = row.metric, unit = row.unit } or { label = "ratio to the first level" },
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
  local changed, steady = view.by_importance(timeline)
  local wanted = changed[1] and changed or steady
  local function has_ratio(track) return first_level(timeline, track) > 0 end
  local tracks = has_ratio(wanted[1])
      and table.move(list.filter(wanted, has_ratio), 1, MOST_SERIES, 1, {})
    or { wanted[1] }
  if #tracks < #wanted then
    diagnostics.note(
      ("the chart shows %d of %d series; --where picks others, and -o X.html draws more"):format(
        #tracks,
        #wanted
      )
    )
  end
  return model_of(timeline, tracks)
end

return chart
