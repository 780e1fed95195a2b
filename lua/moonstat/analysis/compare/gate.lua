-- The gate: whether a comparison is within its limits. When it cannot tell, it does not pass.
local errors = require "moonstat.util.errors"
local gates = require "moonstat.analysis.gate"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local percentage = require "moonstat.util.percentage"
local text = require "moonstat.util.text"

local gate = {}

---@class moonstat.GateResult
---@field passed boolean
---@field reasons string[] Why it did not pass.

---@param name string
---@param pattern string?
---@return boolean
local function fits(name, pattern)
  if not pattern or name == pattern then return true end
  local valid, found = pcall(string.find, name, pattern)
  if not valid then errors.misuse(("the budget's pattern '%s' is malformed"):format(pattern)) end
  return found ~= nil
end

---Each row's limit, or false. A budget that fits nothing is probably misspelt, and is reported.
---@param outcome moonstat.Outcome
---@return table<moonstat.Judgement, number|false>
---@return table<moonstat.Judgement, true> # the rows whose metric a budget names
local function find_limits(outcome)
  local settings, limits, used, singled_out = outcome.settings, {}, {}, {}
  local budgets = settings.budgets or {}
  for _, judgement in ipairs(outcome.judgements) do
    local row, limit = judgement.series.row, nil
    for _, rule in ipairs(budgets) do
      local named = row.benchmark == rule.benchmark
        or fits(naming.label(row, outcome.matching.parameters), rule.benchmark)
      if named and fits(row.metric, rule.metric) then
        used[rule] = true
        if limit == nil then
          limit, singled_out[judgement] = rule.limit, rule.metric and true
        end
      end
    end
    if limit == nil then limit = settings.fail_above or budgets.default end
    limits[judgement] = limit
  end
  for index, rule in ipairs(budgets) do
    if not used[rule] then
      outcome.say(
        ("budget %d (%s) fits no series"):format(
          index,
          text.names(list.union({ rule.benchmark }, { rule.metric }))
        )
      )
    end
  end
  return limits, singled_out
end

---Whether a row rests on one mean or median of a time or rate, with nothing to tell its noise.
---@param judgement moonstat.Judgement
---@return boolean
local function is_bare_average(judgement)
  local unit, cells = judgement.series.row.unit or "", judgement.series.cells
  if judgement.p or not (unit == "s" or unit == "%" or unit:find "/s$") then return false end
  local given = cells[1].given or {}
  if given.several or not cells[1].given then given = cells[judgement.side].given or {} end
  return (given.mean or given.median) ~= nil and not given.stdev
end

---Lifts the limit from bare averages beside a gated `time`, such as hyperfine's `system`. They
---measure the same work again, and by the ratio alone their noise would fail most clean runs.
---@param outcome moonstat.Outcome
---@param limits table<moonstat.Judgement, number|false>
---@param singled_out table<moonstat.Judgement, true>
local function spare_secondary(outcome, limits, singled_out)
  local function key(judgement)
    return judgement.side .. naming.label(judgement.series.row, outcome.matching.parameters)
  end
  local gated = list.filter(
    outcome.judgements,
    function(judgement)
      return judgement.change and judgement.series.row.better and limits[judgement]
    end
  )
  local timed, spared = {}, {}
  for _, judgement in ipairs(gated) do
    if judgement.series.row.metric == "time" then timed[key(judgement)] = true end
  end
  for _, judgement in ipairs(gated) do
    local metric = judgement.series.row.metric
    local secondary = metric ~= "time" and timed[key(judgement)] and not singled_out[judgement]
    if secondary and is_bare_average(judgement) then
      limits[judgement], spared[#spared + 1] = false, metric
    end
  end
  if #spared == 0 then return end
  local message = "the gate goes by time and leaves out %s, of which there is only an average; "
    .. "give several files a side, or a budget that names the metric"
  outcome.say(message:format(text.names(list.union(spared), 3)))
end

---@param judgement moonstat.Judgement
---@param limit number
---@return boolean
local function is_over(judgement, limit)
  local worsening = judgement.series.row.better == "higher" and -judgement.change
    or judgement.change
  return worsening > limit + 1e-12
end

---@param outcome moonstat.Outcome
---@param limits table<moonstat.Judgement, number|false>
---@param fail fun(reason: string)
local function check_limits(outcome, limits, fail)
  local compared = list.filter(outcome.judgements, function(judgement) return judgement.change end)
  local directed = list.filter(compared, function(judgement) return judgement.series.row.better end)
  local limited = list.filter(directed, function(judgement) return limits[judgement] end)
  for side = 2, #outcome.sides do
    if not list.filter(compared, function(judgement) return judgement.side == side end)[1] then
      return fail(
        ("no series of %s could be matched; check that both sides ran the same benchmarks"):format(
          outcome.sides[side]
        )
      )
    end
  end
  if #directed == 0 then return fail(gates.NO_DIRECTION) end
  if #limited == 0 and not (outcome.settings.budgets or {}).forbid_removed then
    return fail "no series has a limit; add a budget that fits, a default, or --fail-above"
  end
  local untested, open = 0, {}
  for _, judgement in ipairs(limited) do
    untested = untested + (judgement.p and 0 or 1)
    local over = is_over(judgement, limits[judgement] --[[@as number]])
    if over and (judgement.verdict == "worse" or not judgement.p) then
      local reason = "%s is %s, past the limit of %s%s"
      fail(
        reason:format(
          outcome.name(judgement),
          percentage.signed(judgement.change),
          percentage.format(limits[judgement] --[[@as number]]),
          judgement.p and "" or " (by the ratio alone)"
        )
      )
    elseif over and judgement.verdict == "inconclusive" then
      open[#open + 1] = judgement
    end
  end
  if untested > 0 then
    outcome.say(
      ("the gate judges %d series by the ratio alone, since one sample a side allows no test"):format(
        untested
      )
    )
  end
  if #open > 0 then
    outcome.say(
      "past the limit but not shown to be worse, so not failed: "
        .. text.first_few(open, outcome.name)
    )
  end
end

---@param outcome moonstat.Outcome
---@param warnings moonstat.Warning[] of the input
---@return moonstat.GateResult
function gate.check(outcome, warnings)
  local reasons, limits, singled_out = {}, find_limits(outcome)
  spare_secondary(outcome, limits, singled_out)
  local function fail(reason) reasons[#reasons + 1] = reason end
  check_limits(outcome, limits, fail)
  local failures = outcome.matching.failures
  if #failures > 0 then
    local names = list.union(list.map(failures, function(failure) return failure.benchmark end))
    fail(
      ("%s reported an error; mend it, or leave it out with --where"):format(text.names(names, 3))
    )
  end
  local lost = list.filter(outcome.judgements, function(judgement)
    local vanished = judgement.verdict == "inconclusive"
      and judgement.new_n == 0
      and not judgement.series.failed[judgement.side]
    return vanished and limits[judgement]
  end)
  if #lost > 0 then
    fail("the candidate has no value for " .. text.first_few(lost, outcome.name))
  end
  local removed = list.filter(
    outcome.judgements,
    function(judgement) return judgement.verdict == "removed" and limits[judgement] ~= false end
  )
  if #removed > 0 and (outcome.settings.budgets or {}).forbid_removed then
    fail("removed, which the budgets forbid: " .. text.first_few(removed, outcome.name))
  end
  if warnings[1] then fail(gates.damaged(warnings[1], "mend it or measure again")) end
  return { passed = #reasons == 0, reasons = reasons }
end

return gate
