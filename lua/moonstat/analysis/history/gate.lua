-- The gate of a history: whether anything got worse recently. If it cannot tell, it fails.
local col = require("moonstat.frame.expression").column
local columns = require "moonstat.frame.columns"
local gates = require "moonstat.analysis.gate"
local list = require "moonstat.util.list"
local percentage = require "moonstat.util.percentage"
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
      and sign * size > settings.fail_above + 1e-12
    then
      if change.test == "newest" or change.p and change.p <= threshold then
        return change, size, true
      end
      inconclusive, inconclusive_size = change, size
    end
  end
  return inconclusive, inconclusive_size, false
end

---@param timeline moonstat.Timeline
---@param fail fun(reason: string)
---@param note fun(message: string)
local function check_limit(timeline, fail, note)
  local settings, newest = timeline.settings, timeline.labels[#timeline.labels]
  local current = list.filter(timeline.series, function(series) return series.is_current end)
  local directed = list.filter(current, function(series) return series.row.better end)
  local tested = list.filter(directed, function(series) return series.n >= gate.MIN_POINTS end)
  if #current == 0 then return fail(("the newest point, %s, has no measurement"):format(newest)) end
  if #directed == 0 then return fail(gates.NO_DIRECTION) end
  if #tested == 0 then
    return fail(
      ("no series of %s has the %d points that a test needs; use 'moonstat compare' until then"):format(
        newest,
        gate.MIN_POINTS
      )
    )
  end
  local threshold, undecided = ALPHA / (#tested * math.min(settings.recent, #timeline.labels)), {}
  for _, series in ipairs(tested) do
    local change, size, is_significant = find_regression(timeline, series, threshold)
    if change and is_significant then
      fail(
        ("%s is %s since %s, past the limit of %s"):format(
          timeline.name(series.row),
          percentage.signed(size),
          timeline.labels[change.position],
          percentage.format(settings.fail_above)
        )
      )
    elseif change then
      undecided[#undecided + 1] = series.row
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
---@param note fun(message: string)
---@return moonstat.GateResult
function gate.check(timeline, warnings, note)
  local reasons, newest = {}, timeline.labels[#timeline.labels]
  local function fail(reason) reasons[#reasons + 1] = reason end
  check_limit(timeline, fail, note)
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
  return { passed = #reasons == 0, reasons = reasons }
end

return gate
