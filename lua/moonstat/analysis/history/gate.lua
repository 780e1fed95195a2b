-- The gate of a history: whether anything got worse recently.
local budgets = require "moonstat.analysis.budgets"
local col = require("moonstat.frame.expression").column
local columns = require "moonstat.frame.columns"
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

---The change from one level to another, as a share of the first.
---@param before number
---@param after number
---@return number
function gate.change(before, after)
  return before == after and 0 or (after - before) / math.abs(before)
end

---@param rules moonstat.GateRules
---@return number?
function gate.least_limit(rules)
  local function limit_of(rule) return rule.limit end
  return stats.min(
    list.union(list.map(list.filter(rules, limit_of), limit_of), { rules.default or nil })
  )
end

---The first recent regression that leaves the series past the limit now. One that was fixed does
---not, and several small ones may.
---@param timeline moonstat.Timeline
---@param series moonstat.TimeSeries
---@param threshold number for the p of a step
---@return table? change, number size, boolean is_significant
local function find_regression(timeline, series, threshold)
  local settings, sign = timeline.settings, series.row.better == "higher" and -1 or 1
  local inconclusive, inconclusive_size, last = nil, 0, nil
  for _, change in ipairs(series.changes) do
    last = change.test ~= "outlier" and change or last
  end
  for _, change in ipairs(series.changes) do
    local size = gate.change(change.before, (change.test == "outlier" and change or last).after)
    local is_recent = change.position > #timeline.labels - settings.recent
    if
      is_recent
      and sign * change.after > sign * change.before
      and sign * size > series.limit + 1e-12
    then
      if change.test == "newest" or change.p and change.p <= threshold then
        return change, size, true
      end
      inconclusive, inconclusive_size = change, size
    end
  end
  return inconclusive, inconclusive_size, false
end

---Whether a series has lately got better by more than its limit.
---@param timeline moonstat.Timeline
---@param series moonstat.TimeSeries
---@return boolean
local function has_improved(timeline, series)
  local last = series.changes[#series.changes]
  return last ~= nil
    and last.verdict == "better"
    and last.position > #timeline.labels - timeline.settings.recent
    and math.abs(gate.change(last.before, last.after)) > series.limit
end

---@param timeline moonstat.Timeline
---@param found moonstat.Findings
---@param assumed table<string, true> metrics whose direction is only a default
---@param note fun(message: string)
---@return string? # a reason why nothing can be gated
local function check_limits(timeline, found, assumed, note)
  local settings, newest = timeline.settings, timeline.labels[#timeline.labels]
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
  if #tested == 0 then
    local message =
      "no series of %s has the %d points that a test needs; use 'moonstat compare' until then"
    return message:format(newest, gate.MIN_POINTS)
  end
  local threshold, undecided = ALPHA / (#tested * math.min(settings.recent, #timeline.labels)), {}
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
  local found = { gated = {}, over = {}, open = {}, reasons = {} }
  local function fail(reason) found.reasons[#found.reasons + 1] = reason end
  budgets.assign(timeline.series, timeline.parameters, rules, note)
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
