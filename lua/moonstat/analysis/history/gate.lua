-- The gate of a history: whether anything got worse of late. When it cannot tell, it does not pass.
local col = require("moonstat.frame.expression").column
local columns = require "moonstat.frame.columns"
local gates = require "moonstat.analysis.gate"
local list = require "moonstat.util.list"
local percentage = require "moonstat.util.percentage"
local text = require "moonstat.util.text"

local gate = {}

---The fewest points of which the newest can be tested, as in core/stats/newest.h.
gate.LEAST_POINTS = 5

-- The chance that a step in any series fails the gate for nothing.
local ALPHA = 0.02

---The change from one level to another, as a share of the first.
---@param before number
---@param after number
---@return number
function gate.change(before, after)
  return before == after and 0 or (after - before) / math.abs(before)
end

---The first recent worsening that leaves the series past the limit today. One that was mended does
---not, and several small ones may.
---@param timeline moonstat.Timeline
---@param track moonstat.Track
---@param threshold number for the p of a step
---@return table? change, number size, boolean is_shown
local function worsening_of(timeline, track, threshold)
  local settings, sign = timeline.settings, track.row.better == "higher" and -1 or 1
  local doubtful, doubtful_size, last = nil, 0, nil
  for _, change in ipairs(track.changes) do
    last = change.test ~= "stray" and change or last
  end
  for _, change in ipairs(track.changes) do
    local size = gate.change(change.before, (change.test == "stray" and change or last).after)
    local is_recent = change.place > #timeline.labels - settings.recent
    if
      is_recent
      and sign * change.after > sign * change.before
      and sign * size > settings.fail_above + 1e-12
    then
      if change.test == "newest" or change.p and change.p <= threshold then
        return change, size, true
      end
      doubtful, doubtful_size = change, size
    end
  end
  return doubtful, doubtful_size, false
end

---@param timeline moonstat.Timeline
---@param fail fun(reason: string)
---@param say fun(message: string)
local function check_limit(timeline, fail, say)
  local settings, newest = timeline.settings, timeline.labels[#timeline.labels]
  local current = list.filter(timeline.tracks, function(track) return track.is_current end)
  local directed = list.filter(current, function(track) return track.row.better end)
  local tested = list.filter(directed, function(track) return track.n >= gate.LEAST_POINTS end)
  if #current == 0 then return fail(("the newest point, %s, has no measurement"):format(newest)) end
  if #directed == 0 then return fail(gates.NO_DIRECTION) end
  if #tested == 0 then
    return fail(
      ("no series of %s has the %d points that a test needs; use 'moonstat compare' until then"):format(
        newest,
        gate.LEAST_POINTS
      )
    )
  end
  local threshold, open = ALPHA / (#tested * math.min(settings.recent, #timeline.labels)), {}
  for _, track in ipairs(tested) do
    local change, size, is_shown = worsening_of(timeline, track, threshold)
    if change and is_shown then
      fail(
        ("%s is %s since %s, past the limit of %s"):format(
          timeline.name(track.row),
          percentage.signed(size),
          timeline.labels[change.place],
          percentage.format(settings.fail_above)
        )
      )
    elseif change then
      open[#open + 1] = track.row
    end
  end
  if #open > 0 then
    say(
      "past the limit but not yet shown to be worse, so not failed: "
        .. text.first_few(open, timeline.name)
    )
  end
end

---@param timeline moonstat.Timeline
---@param warnings moonstat.Warning[] of the input
---@param say fun(message: string)
---@return moonstat.GateResult
function gate.check(timeline, warnings, say)
  local reasons, newest = {}, timeline.labels[#timeline.labels]
  local function fail(reason) reasons[#reasons + 1] = reason end
  check_limit(timeline, fail, say)
  local failed = timeline.failures:where(col("(point)"):ge(#timeline.labels))
  if #failed > 0 then
    fail(
      ("%s reported an error in %s; mend it, or leave it out with --where"):format(
        text.names(columns.distinct(failed:column "benchmark"), 3),
        newest
      )
    )
  end
  if timeline.valueless[1] then
    fail(
      ("%s has no value for %s"):format(newest, text.first_few(timeline.valueless, timeline.name))
    )
  end
  if warnings[1] then fail(gates.damaged(warnings[1], "mend it or take it away")) end
  return { passed = #reasons == 0, reasons = reasons }
end

return gate
