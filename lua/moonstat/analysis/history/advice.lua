-- The notes of a history: what could not be tested, and what the table of changes does not show.
local changes = require "moonstat.analysis.history.changes"
local columns = require "moonstat.frame.columns"
local gate = require "moonstat.analysis.history.gate"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local percentage = require "moonstat.util.percentage"
local text = require "moonstat.util.text"

local advice = {}

local MIN_BENCHMARKS, SHORT_HISTORY, GROSS_CHANGE = 3, 100, 0.5

---@param timeline moonstat.Timeline
---@param note fun(message: string)
local function on_coverage(timeline, note)
  local function note_series(message, predicate)
    local series_list = list.filter(timeline.series, predicate)
    local names = text.first_few(series_list, function(series) return timeline.name(series.row) end)
    if #series_list > 0 then note(message .. ": " .. names) end
  end
  local min_points = 2 * timeline.settings.min_segment
  if #timeline.labels == 1 then
    note "there is only one point; give a file for each, or name the column that orders them with --order"
  else
    local untested = "not tested, with fewer than %d points"
    local short = "with fewer than %d points, only the newest are tested"
    note_series(
      untested:format(gate.MIN_POINTS),
      function(series) return series.n < gate.MIN_POINTS end
    )
    note_series(
      short:format(min_points),
      function(series) return series.n >= gate.MIN_POINTS and series.n < min_points end
    )
  end
  note_series(
    ("not in the newest point, %s, and so not gated"):format(timeline.labels[#timeline.labels]),
    function(series) return timeline.rules and not series.is_current end
  )
  local failures = timeline.failures
  if #failures > 0 then
    note(
      ("errors leave gaps at %s: %s"):format(
        text.count(#failures:distinct "(point)", "point"),
        text.names(columns.distinct(failures:column "benchmark"), 3)
      )
    )
  end
end

---Steps that are each within the limit, and together past it.
---@param timeline moonstat.Timeline
---@param note fun(message: string)
local function on_creep(timeline, note)
  for _, series in ipairs(timeline.series) do
    local all, sign, worst, first = changes.of(series), changes.sign(series), series.limit, nil
    for index = series.is_current and series.row.better and series.limit and #all or 0, 1, -1 do
      local change = all[index]
      local is_small = math.abs(changes.size(change.before, change.after)) <= series.limit
      if not (is_small or change.accepted) then break end
      local total = sign * changes.since(series, change)
      if total > worst + 1e-12 then
        worst, first = total, change
      end
    end
    if first then
      local start = timeline.labels[first.earliest - 1]
      local message = "small steps of %s add up to %s since %s, which fails under --since %s"
      note(message:format(timeline.name(series.row), percentage.signed(sign * worst), start, start))
    end
  end
end

---In a short history, such as a few commits, a large change may last too briefly to be a level.
---@param timeline moonstat.Timeline
---@param note fun(message: string)
local function on_short_levels(timeline, note)
  if #timeline.labels > SHORT_HISTORY or timeline.settings.min_segment == 2 then return end
  local missed = {}
  for number, found in
    ipairs(changes.find(timeline, list.merge(timeline.settings, { min_segment = 2 })))
  do
    local series = timeline.series[number]
    local known = list.set(list.map(series.changes, function(change) return change.at end))
    for _, change in ipairs(found) do
      local size = changes.size(change.before, change.after)
      if
        change.test == "step"
        and not (change.minor or known[change.at])
        and math.abs(size) >= GROSS_CHANGE
      then
        local at = timeline.labels[change.position]
        table.insert(
          missed,
          ("%s (%s at %s)"):format(timeline.name(series.row), percentage.signed(size), at)
        )
      end
    end
  end
  if missed[1] then
    note(
      "too few points for a level, but --min-segment 2 shows: " .. text.first_few(missed, tostring)
    )
  end
end

---The points at which most benchmarks moved. Code seldom does that; a machine or a compiler does.
---@param timeline moonstat.Timeline
---@return { position: integer, message: string }[]
function advice.common_changes(timeline)
  local moved, measured, found = {}, {}, {}
  for _, series in ipairs(timeline.series) do
    local label = naming.label(series.row, timeline.parameters)
    local first, last =
      timeline.positions[series.first], timeline.positions[series.first + series.n - 1]
    measured[label] = measured[label] or { first, last }
    for _, change in ipairs(changes.of(series)) do
      for position = change.earliest, change.minor and 0 or change.latest do
        moved[position] = moved[position] or {}
        table.insert(moved[position], label)
      end
    end
  end
  local function count_at(position) return #list.union(moved[position]) end
  for position = 1, #timeline.labels do
    local count, total = count_at(position), 0
    local is_peak = count >= MIN_BENCHMARKS
      and count > count_at(position - 1)
      and count >= count_at(position + 1)
    for _, span in pairs(is_peak and measured or {}) do
      total = total + (span[1] < position and position <= span[2] and 1 or 0)
    end
    if is_peak and count > total / 2 then
      local message = "%d of %d benchmarks moved at %s, so the machine probably changed"
      found[#found + 1] =
        { position = position, message = message:format(count, total, timeline.labels[position]) }
    end
  end
  return found
end

---@param timeline moonstat.Timeline
---@param note fun(message: string)
function advice.give(timeline, note)
  on_coverage(timeline, note)
  on_short_levels(timeline, note)
  for _, common in ipairs(timeline.common_changes) do
    note(common.message)
  end
  if not timeline.since then on_creep(timeline, note) end
end

return advice
