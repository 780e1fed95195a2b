-- The changes of each series: where they lie among the points, and which have been accepted.
local budgets = require "moonstat.analysis.budgets"
local change_points = require "moonstat.stats.changes"
local core = require "moonstat.core"
local list = require "moonstat.util.list"

local changes = {}

---@class moonstat.Change
---@field at integer the first value of the new level, counted within the series
---@field position integer its point
---@field earliest integer the range of points in which the change may lie
---@field latest integer
---@field before number
---@field after number
---@field p number?
---@field minor boolean
---@field test "step"|"newest"|"outlier"
---@field verdict string
---@field accepted string? the reason

---The change from one level to another, as a fraction of the first.
---@param before number
---@param after number
---@return number
function changes.size(before, after)
  return before == after and 0 or (after - before) / math.abs(before)
end

---@param series moonstat.TimeSeries
---@return moonstat.Change[] # without an outlier at the newest point
function changes.of(series)
  return list.filter(series.changes, function(change) return change.test ~= "outlier" end)
end

---@param series moonstat.TimeSeries
---@return integer # 1 if a rise is worse, and -1 if a fall is
function changes.sign(series) return series.row.better == "higher" and -1 or 1 end

---How far a series has moved since before one of its changes, leaving out what was accepted.
---@param series moonstat.TimeSeries
---@param first moonstat.Change
---@return number
function changes.since(series, first)
  local all = changes.of(series)
  local now = (first.test == "outlier" and first or all[#all]).after
  for _, change in ipairs(all) do
    if change.accepted and change.at >= first.at then
      local is_scaled = change.before * change.after > 0
      now = is_scaled and now * change.before / change.after or now - change.after + change.before
    end
  end
  return changes.size(first.before, now)
end

---@param timeline moonstat.Timeline
---@param series moonstat.TimeSeries
---@param first integer
---@param last integer
---@return moonstat.Column
function changes.values(timeline, series, first, last)
  return core.take(timeline.values, core.runs({ series.first + first - 1, last - first + 1 }, 1))
end

---@param timeline moonstat.Timeline
---@param series moonstat.TimeSeries
---@param change table as the core gives it
---@return moonstat.Change
local function placed(timeline, series, change)
  local better, rose = series.row.better, change.after > change.before
  local function point(index) return timeline.positions[series.first + index - 1] end
  return list.merge(change, {
    position = point(change.at),
    earliest = point(change.earliest - 1) + 1, -- it may lie in a gap before that value
    latest = point(change.latest),
    verdict = change.test == "outlier" and "inconclusive"
      or not better and "changed"
      or rose == (better == "higher") and "better"
      or "worse",
  })
end

---@param timeline moonstat.Timeline
---@param settings moonstat.HistorySettings
---@return moonstat.Change[][] # for each series
function changes.find(timeline, settings)
  local slices = {}
  for _, series in ipairs(timeline.series) do
    list.extend(slices, { series.first, series.n, series.is_current and changes.sign(series) or 0 })
  end
  local found = change_points.detect(timeline.values, slices, settings)
  for number, series in ipairs(timeline.series) do
    found[number] = list.map(found[number], function(one) return placed(timeline, series, one) end)
  end
  return found
end

---An accepted change of the last few points is not yet a level, and would hide a further one among
---them. So those points are tested again, with the past moved to where the change arrived.
---@param timeline moonstat.Timeline
---@param series moonstat.TimeSeries
---@param change moonstat.Change
local function watch_after(timeline, series, change)
  local values = changes.values(timeline, series, 1, series.n):values()
  local level = values[change.at]
  for index = 1, change.at - 1 do
    values[index] = change.before ~= 0 and values[index] * level / change.before or level
  end
  local slice = { 1, series.n, changes.sign(series) }
  local further =
    table.remove(change_points.detect(core.column(values, series.n), slice, timeline.settings)[1])
  if further and further.at > change.at then
    change.after = level
    table.insert(series.changes, placed(timeline, series, further))
  end
end

---Marks the changes that the budgets accept.
---@param timeline moonstat.Timeline
---@param note fun(message: string)
function changes.accept(timeline, note)
  for _, entry in ipairs((timeline.rules or {}).accept or {}) do
    local position, used = timeline.locate(entry.at), false
    for _, series in ipairs(position and timeline.series or {}) do
      local is_meant = budgets.matches(entry, series.row, timeline.parameters)
      for _, change in ipairs(is_meant and list.union(series.changes) or {}) do
        if change.earliest <= position and position <= change.latest then
          change.accepted, used = entry.reason, true
          if change.test ~= "step" then watch_after(timeline, series, change) end
        end
      end
    end
    local why = position and "no series that it names changed there" or "there is no such point"
    if not used then note(("what the budgets accept at %s is unused: %s"):format(entry.at, why)) end
  end
end

return changes
