-- A history for people: its changes, a sparkline for each series, then notes.
local core = require "moonstat.core"
local frames = require "moonstat.frame"
local gate = require "moonstat.analysis.history.gate"
local gates = require "moonstat.analysis.gate"
local list = require "moonstat.util.list"
local percentage = require "moonstat.util.percentage"
local reducers = require "moonstat.frame.reducers"
local stats = require "moonstat.stats.describe"
local text = require "moonstat.util.text"
local units = require("moonstat.util.units").public

local view = {}

---@type moonstat.Attachment<moonstat.Timeline>
view.timeline = frames.attachment()

local BLOCKS = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }
local WIDTH, MAX_STEADY, LEADING_ROWS = 40, 40, 10
-- A sparkline spans at least this share of its level, or noise alone would fill it.
local MIN_SPAN = 0.1
local META = {
  right = list.set { "before", "after", "change", "now", "history" },
  emphasis = { verdict = { worse = "bad", better = "good", changed = "notable" } },
}

---@param shown moonstat.Frame
---@param history moonstat.Frame
---@return boolean
function view.is_unchanged(shown, history)
  local names = history:names()
  local shared = list.filter(
    names,
    function(name) return shown:has(name) and rawequal(shown:column(name), history:column(name)) end
  )
  return #shared == #names and #shown:names() == #names
end

---@param series moonstat.TimeSeries
---@return table[] # its changes, without an outlier at the newest point
function view.changes_of(series)
  return list.filter(series.changes, function(change) return change.test ~= "outlier" end)
end

---The median of a series' points from `first` to `last`.
---@param timeline moonstat.Timeline
---@param series moonstat.TimeSeries
---@param first integer
---@param last integer
---@return number
function view.median(timeline, series, first, last)
  local rows = core.runs({ series.first + first - 1, last - first + 1 }, 1)
  return stats.median(core.take(timeline.values, rows)) --[[@as number]]
end

---The series that changed, those that got worse first and then by size; and the stable ones.
---@param timeline moonstat.Timeline
---@return moonstat.TimeSeries[] changed, moonstat.TimeSeries[] stable
function view.by_importance(timeline)
  local changed, stable, worst, largest = {}, {}, {}, {}
  for _, series in ipairs(timeline.series) do
    local changes = view.changes_of(series)
    worst[series], largest[series] = 0, 0
    for _, change in ipairs(changes) do
      local size = math.abs(gate.change(change.before, change.after))
      largest[series] = math.max(largest[series], size)
      if change.verdict == "worse" then worst[series] = math.max(worst[series], size) end
    end
    table.insert(changes[1] and changed or stable, series)
  end
  table.sort(changed, function(left, right)
    if worst[left] ~= worst[right] then return worst[left] > worst[right] end
    if largest[left] ~= largest[right] then return largest[left] > largest[right] end
    return left.first < right.first
  end)
  return changed, stable
end

---Each character is the median of some points of one level, and a bar marks each change.
---@param timeline moonstat.Timeline
---@param series moonstat.TimeSeries
---@return string
local function sparkline(timeline, series)
  local starts =
    list.union({ 1 }, list.map(view.changes_of(series), function(change) return change.at end))
  local room, runs, count, marked = math.max(WIDTH - 2 * #starts + 1, 0), {}, 0, {}
  for index, start in ipairs(starts) do
    local size = (starts[index + 1] or series.n + 1) - start
    local width =
      math.min(size, 1 + (start - 1 + size) * room // series.n - (start - 1) * room // series.n)
    marked[count + 1] = index > 1
    for cell = 1, width do
      count = count + 1
      runs[2 * count - 1], runs[2 * count] =
        count, cell * size // width - (cell - 1) * size // width
    end
  end
  local values = core.take(timeline.values, core.runs({ series.first, series.n }, 1))
  local medians =
    reducers.compute(values, "the points", core.runs(runs, 0), count, { "median" })[1]:values()
  local low, high = math.huge, -math.huge
  for _, median in ipairs(medians) do
    low, high = math.min(low, median), math.max(high, median)
  end
  local span, cells = math.max(high - low, MIN_SPAN * math.abs(high)), {}
  for index, median in ipairs(medians) do
    local share = span > 0 and 0.5 + (median - (low + high) / 2) / span or 0.5
    cells[index] = (marked[index] and "│" or "")
      .. BLOCKS[math.floor(share * (#BLOCKS - 1) + 1.499)]
  end
  return table.concat(cells)
end

---@param timeline moonstat.Timeline
---@param series_list moonstat.TimeSeries[]
---@return moonstat.Frame
function view.sparklines(timeline, series_list)
  local lines = list.map(series_list, function(series)
    local last = table.remove(view.changes_of(series))
    local level = last and last.after or view.median(timeline, series, 1, series.n)
    return {
      series = timeline.name(series.row),
      history = sparkline(timeline, series),
      now = series.is_current and units.format(level, series.row.unit) or nil,
    }
  end)
  return frames.from_rows(lines, { columns = { "series", "history", "now" }, meta = META })
end

---@param timeline moonstat.Timeline
---@param series_list moonstat.TimeSeries[]
---@return moonstat.Frame
local function changes_table(timeline, series_list)
  local lines = {}
  for _, series in ipairs(series_list) do
    for _, change in ipairs(view.changes_of(series)) do
      lines[#lines + 1] = {
        series = timeline.name(series.row),
        at = timeline.labels[change.position],
        before = units.format(change.before, series.row.unit),
        after = units.format(change.after, series.row.unit),
        change = percentage.signed(gate.change(change.before, change.after)),
        verdict = change.verdict,
        test = change.test,
      }
    end
  end
  local names = { "series", "at", "before", "after", "change", "verdict", "test" }
  return frames.from_rows(lines, { columns = names, meta = META })
end

---@param history moonstat.Frame
---@return string
function view.summary_line(history)
  local timeline = view.timeline.of(history)
  return ("%s in %s series over %s, from %s to %s."):format(
    #history > 0 and text.count(#history, "change") or "No change",
    text.group_digits(tostring(#timeline.series)),
    text.count(#timeline.labels, "point"),
    timeline.labels[1],
    timeline.labels[#timeline.labels]
  )
end

---@param history moonstat.Frame
---@param form string
---@return moonstat.Passage[]
function view.passages(history, form)
  local timeline, notes = view.timeline.of(history), history.meta.advice or {}
  local changed, stable = view.by_importance(timeline)
  local changes, blocks = changes_table(timeline, changed), gates.passages(history.meta.gate)
  local folds = form == "markdown" and math.max(#timeline.series, #changes) > LEADING_ROWS
  blocks[#blocks + 1] = { text = view.summary_line(history) }
  if folds then
    blocks[#blocks + 1] = changed[1] and { frame = changes:head(LEADING_ROWS) }
    list.extend(blocks, notes[1] and { { fold = text.count(#notes, "note") }, { items = notes } })
    blocks[#blocks + 1] = { fold = "All the series" }
  end
  local drawn = list.union(changed, table.move(stable, 1, MAX_STEADY, 1, {}))
  list.extend(blocks, { { heading = "History" }, { frame = view.sparklines(timeline, drawn) } })
  if #stable > MAX_STEADY then
    blocks[#blocks + 1] =
      { items = { ("and %d more without a change"):format(#stable - MAX_STEADY) } }
  end
  list.extend(blocks, changed[1] and { { heading = "Changes" }, { frame = changes } })
  blocks[#blocks + 1] = not folds and notes[1] and { items = notes } or nil
  return blocks
end

return view
