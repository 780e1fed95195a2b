-- A history for people: its changes, a sparkline for each series, then notes.
local core = require "moonstat.core"
local frames = require "moonstat.frame"
local gate = require "moonstat.analysis.history.gate"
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
local WIDTH, MOST_STEADY, MOST_REASONS = 40, 40, 10
-- A sparkline spans at least this share of its level, or mere noise would fill it.
local LEAST_SPAN = 0.1
local META = {
  right = list.set { "before", "after", "change", "now", "history" },
  emphasis = { verdict = { worse = "bad", better = "good", changed = "notable" } },
}

---@param shown moonstat.Frame
---@param history moonstat.Frame
---@return boolean
function view.is_whole(shown, history)
  local names = history:names()
  local shared = list.filter(
    names,
    function(name) return shown:has(name) and rawequal(shown:column(name), history:column(name)) end
  )
  return #shared == #names and #shown:names() == #names
end

---@param track moonstat.Track
---@return table[] # its changes, without a stray newest point
function view.changes_of(track)
  return list.filter(track.changes, function(change) return change.test ~= "stray" end)
end

---The median of a series' points from `first` to `last`.
---@param timeline moonstat.Timeline
---@param track moonstat.Track
---@param first integer
---@param last integer
---@return number
function view.median(timeline, track, first, last)
  local rows = core.runs({ track.first + first - 1, last - first + 1 }, 1)
  return stats.median(core.take(timeline.values, rows)) --[[@as number]]
end

---The series that changed, those that got worse first and then by size; and the steady ones.
---@param timeline moonstat.Timeline
---@return moonstat.Track[] changed, moonstat.Track[] steady
function view.by_importance(timeline)
  local changed, steady, worst, largest = {}, {}, {}, {}
  for _, track in ipairs(timeline.tracks) do
    local changes = view.changes_of(track)
    worst[track], largest[track] = 0, 0
    for _, change in ipairs(changes) do
      local size = math.abs(gate.change(change.before, change.after))
      largest[track] = math.max(largest[track], size)
      if change.verdict == "worse" then worst[track] = math.max(worst[track], size) end
    end
    table.insert(changes[1] and changed or steady, track)
  end
  table.sort(changed, function(left, right)
    if worst[left] ~= worst[right] then return worst[left] > worst[right] end
    if largest[left] ~= largest[right] then return largest[left] > largest[right] end
    return left.first < right.first
  end)
  return changed, steady
end

---Each character is the median of some points of one level, and a bar stands at each change.
---@param timeline moonstat.Timeline
---@param track moonstat.Track
---@return string
local function sparkline(timeline, track)
  local starts =
    list.union({ 1 }, list.map(view.changes_of(track), function(change) return change.at end))
  local room, runs, count, marked = math.max(WIDTH - 2 * #starts + 1, 0), {}, 0, {}
  for index, start in ipairs(starts) do
    local size = (starts[index + 1] or track.n + 1) - start
    local width =
      math.min(size, 1 + (start - 1 + size) * room // track.n - (start - 1) * room // track.n)
    marked[count + 1] = index > 1
    for cell = 1, width do
      count = count + 1
      runs[2 * count - 1], runs[2 * count] =
        count, cell * size // width - (cell - 1) * size // width
    end
  end
  local values = core.take(timeline.values, core.runs({ track.first, track.n }, 1))
  local medians =
    reducers.compute(values, "the points", core.runs(runs, 0), count, { "median" })[1]:values()
  local least, most = math.huge, -math.huge
  for _, median in ipairs(medians) do
    least, most = math.min(least, median), math.max(most, median)
  end
  local span, cells = math.max(most - least, LEAST_SPAN * math.abs(most)), {}
  for index, median in ipairs(medians) do
    local share = span > 0 and 0.5 + (median - (least + most) / 2) / span or 0.5
    cells[index] = (marked[index] and "│" or "")
      .. BLOCKS[math.floor(share * (#BLOCKS - 1) + 1.499)]
  end
  return table.concat(cells)
end

---@param timeline moonstat.Timeline
---@param tracks moonstat.Track[]
---@return moonstat.Frame
function view.sparklines(timeline, tracks)
  local lines = list.map(tracks, function(track)
    local last = table.remove(view.changes_of(track))
    local level = last and last.after or view.median(timeline, track, 1, track.n)
    return {
      series = timeline.name(track.row),
      history = sparkline(timeline, track),
      now = track.is_current and units.format(level, track.row.unit) or nil,
    }
  end)
  return frames.from_rows(lines, { columns = { "series", "history", "now" }, meta = META })
end

---@param timeline moonstat.Timeline
---@param tracks moonstat.Track[]
---@return moonstat.Frame
local function changes_table(timeline, tracks)
  local lines = {}
  for _, track in ipairs(tracks) do
    for _, change in ipairs(view.changes_of(track)) do
      lines[#lines + 1] = {
        series = timeline.name(track.row),
        at = timeline.labels[change.place],
        before = units.format(change.before, track.row.unit),
        after = units.format(change.after, track.row.unit),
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
function view.tally(history)
  local timeline = view.timeline.of(history)
  return ("%s in %s series over %s, from %s to %s."):format(
    #history > 0 and text.count(#history, "change") or "No change",
    text.group_digits(tostring(#timeline.tracks)),
    text.count(#timeline.labels, "point"),
    timeline.labels[1],
    timeline.labels[#timeline.labels]
  )
end

---@param verdict moonstat.GateResult
---@return string[] # the first few
function view.reasons(verdict)
  local reasons = table.move(verdict.reasons, 1, MOST_REASONS, 1, {})
  if #verdict.reasons > MOST_REASONS then
    table.insert(reasons, "and " .. text.count(#verdict.reasons - MOST_REASONS, "more reason"))
  end
  return reasons
end

---@param history moonstat.Frame
---@return moonstat.Passage[]
function view.passages(history)
  local timeline, verdict = view.timeline.of(history), history.meta.gate
  local changed, steady = view.by_importance(timeline)
  local drawn = list.union(changed, table.move(steady, 1, MOST_STEADY, 1, {}))
  local blocks = { { heading = "History" }, { frame = view.sparklines(timeline, drawn) } }
  if #steady > MOST_STEADY then
    blocks[#blocks + 1] =
      { items = { ("and %d more without a change"):format(#steady - MOST_STEADY) } }
  end
  if #changed > 0 then
    list.extend(blocks, { { heading = "Changes" }, { frame = changes_table(timeline, changed) } })
  end
  blocks[#blocks + 1] = { text = view.tally(history) }
  if #history.meta.advice > 0 then blocks[#blocks + 1] = { items = history.meta.advice } end
  if verdict then
    blocks[#blocks + 1] = { heading = verdict.passed and "The gate passed." or "The gate failed:" }
    blocks[#blocks + 1] = not verdict.passed and { items = view.reasons(verdict) } or nil
  end
  return blocks
end

return view
