-- The gate of a history: whether anything got worse recently.
local changes = require "moonstat.analysis.history.changes"
local col = require("moonstat.frame.expression").column
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local gates = require "moonstat.analysis.gate"
local list = require "moonstat.util.list"
local percentage = require "moonstat.util.percentage"
local stats = require "moonstat.stats.describe"
local text = require "moonstat.util.text"

local gate = {}

---The fewest points of which the newest can be tested, as in core/stats/newest.h.
gate.MIN_POINTS = 5

-- The chance that a step in any series fails the gate as a false positive.
local ALPHA = 0.02

---@param rules moonstat.GateRules
---@return number?
function gate.least_limit(rules)
  local function limit_of(rule) return rule.limit end
  return stats.min(
    list.union(list.map(list.filter(rules, limit_of), limit_of), { rules.default or nil })
  )
end

---@param timeline moonstat.Timeline
---@return integer # the gate looks at the changes after this point
local function horizon(timeline)
  return timeline.since or #timeline.labels - timeline.settings.recent
end

---Whether the points before a change differ from the series' last level. Small steps that add up
---need not be significant one by one.
---@param timeline moonstat.Timeline
---@param series moonstat.TimeSeries
---@param index integer of the change
---@return number p
local function total_p(timeline, series, index)
  local all = changes.of(series)
  if index >= #all then return 1 end
  local old =
    changes.values(timeline, series, index > 1 and all[index - 1].at or 1, all[index].at - 1)
  return core.mann_whitney(old, changes.values(timeline, series, all[#all].at, series.n)).p
end

---The first recent regression that leaves the series past the limit now. One that was fixed does
---not, and several small ones may.
---@param timeline moonstat.Timeline
---@param series moonstat.TimeSeries
---@param threshold number for the p of a step
---@return moonstat.Change?, number size, boolean is_significant
local function find_regression(timeline, series, threshold)
  local sign, open, open_size = changes.sign(series), nil, 0.0
  for index, change in ipairs(series.changes) do
    local is_watched = change.position > horizon(timeline) and not change.accepted
    local size = is_watched and changes.since(series, change) or 0
    if sign * change.after > sign * change.before and sign * size > series.limit + 1e-12 then
      local p = math.min(change.p or 1, timeline.since and total_p(timeline, series, index) or 1)
      if change.test == "newest" or p <= threshold then return change, size, true end
      open, open_size = change, size
    end
  end
  return open, open_size, false
end

---Whether a series has lately got better by more than its limit.
---@param timeline moonstat.Timeline
---@param series moonstat.TimeSeries
---@return boolean
local function has_improved(timeline, series)
  local last = series.changes[#series.changes]
  return last ~= nil
    and last.verdict == "better"
    and last.position > horizon(timeline)
    and math.abs(changes.size(last.before, last.after)) > series.limit
end

---@param timeline moonstat.Timeline
---@param found moonstat.Findings
---@param assumed table<string, true> metrics whose direction is only a default
---@param note fun(message: string)
---@return string? # a reason why nothing can be gated
local function check_limits(timeline, found, assumed, note)
  local newest = timeline.labels[#timeline.labels]
  local current = list.filter(timeline.series, function(series) return series.is_current end)
  local directed = list.filter(current, function(series) return series.row.better end)
  found.gated = list.filter(directed, function(series) return series.limit end)
  local tested = list.filter(found.gated, function(series) return series.n >= gate.MIN_POINTS end)
  if #current == 0 then return ("the newest point, %s, has no measurement"):format(newest) end
  if #found.gated == 0 then
    return not timeline.rules.forbid_removed
        and (directed[1] and gates.NO_LIMIT or gates.NO_DIRECTION)
      or nil
  end
  if #tested == 0 and not timeline.may_be_short then
    local message =
      "no series of %s has the %d points that a test needs; use 'moonstat compare' or --inconclusive 0 until then"
    return message:format(newest, gate.MIN_POINTS)
  end
  local threshold, undecided =
    ALPHA / (#tested * math.max(1, #timeline.labels - math.max(horizon(timeline), 0))), {}
  found.open = list.without(found.gated, tested)
  for _, series in ipairs(tested) do
    local change, size, is_significant = find_regression(timeline, series, threshold)
    if change and is_significant then
      table.insert(found.over, series)
      found.reasons[#found.reasons + 1] = ("%s is %s since %s, past the limit of %s"):format(
        timeline.name(series.row),
        percentage.signed(size),
        timeline.labels[change.position],
        percentage.format(series.limit)
      )
    elseif change or assumed[series.row.metric] and has_improved(timeline, series) then
      table.insert(found.open, series)
      undecided[#undecided + 1] = change and series.row
    end
  end
  if #undecided > 0 then
    note(
      "past the limit but not yet shown to be worse, so not failed: "
        .. text.first_few(undecided, timeline.name)
    )
  end
end

---@param timeline moonstat.Timeline
---@param warnings moonstat.Warning[] of the input
---@param reading moonstat.ReadContext
---@param note fun(message: string)
---@return moonstat.GateResult
function gate.check(timeline, warnings, reading, note)
  local rules, newest = timeline.rules or {}, timeline.labels[#timeline.labels]
  local found = { gated = {}, over = {}, open = {}, reasons = {}, caveats = {} }
  for _, common in ipairs(timeline.common_changes) do
    found.caveats[#found.caveats + 1] = common.position > horizon(timeline)
        and common.message .. "."
      or nil
  end
  local function fail(reason) found.reasons[#found.reasons + 1] = reason end
  fail(check_limits(timeline, found, reading.assumed_directions or {}, note))
  local removed = list.filter(
    timeline.series,
    function(series)
      return series.limit ~= false
        and timeline.positions[series.first + series.n - 1] == #timeline.labels - 1
    end
  )
  local function row_of(series) return series.row end
  found.removed = #removed
  if removed[1] and rules.forbid_removed then
    fail(
      "removed, which is forbidden: " .. text.first_few(list.map(removed, row_of), timeline.name)
    )
  end
  local added = list.filter(
    timeline.series,
    function(series) return series.is_current and series.n == 1 end
  )
  fail(
    gates.unmatched_by_guess(
      list.map(removed, row_of),
      list.map(added, row_of),
      timeline.parameters,
      reading.guessed_parameters or {}
    )
  )
  local failed = timeline.failures:where(col("(point)"):ge(#timeline.labels))
  if #failed > 0 then
    fail(
      ("%s reported an error in %s; fix it, or leave it out with --where"):format(
        text.names(columns.distinct(failed:column "benchmark"), 3),
        newest
      )
    )
  end
  if timeline.missing_values[1] then
    fail(
      ("%s has no value for %s"):format(
        newest,
        text.first_few(timeline.missing_values, timeline.name)
      )
    )
  end
  if warnings[1] then fail(gates.damaged(warnings[1], "fix it or remove it")) end
  return gates.result(found, rules)
end

return gate
