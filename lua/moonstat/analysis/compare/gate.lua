-- The gate of a comparison. It passes only what was shown to be within its limit.
local budgets = require "moonstat.analysis.budgets"
local gates = require "moonstat.analysis.gate"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local paired = require "moonstat.analysis.compare.paired"
local percentage = require "moonstat.util.percentage"
local text = require "moonstat.util.text"

---Whether a row rests on one mean or median of a time or rate, with nothing to tell its noise.
---@param judgement moonstat.Judgement
---@return boolean
local function is_bare_average(judgement)
  local unit, cells = judgement.series.row.unit or "", judgement.series.cells
  if judgement.floor == "history" or not (unit == "s" or unit == "%" or unit:find "/s$") then
    return false
  end
  local given = cells[1].given or {}
  if given.several or not cells[1].given then given = cells[judgement.side].given or {} end
  return (given.mean or given.median) ~= nil and not given.stdev
end

---Leaves out secondary series, and bare averages beside a gated `time`, such as hyperfine's
---`system`. Those measure the same work again, and by the ratio alone their noise would fail most
---clean runs.
---@param outcome moonstat.Outcome
---@param limited moonstat.Judgement[]
---@return moonstat.Judgement[]
local function without_secondary(outcome, limited)
  local function key(judgement)
    return judgement.side .. naming.label(judgement.series.row, outcome.matching.parameters)
  end
  local timed, averages = {}, {}
  for _, judgement in ipairs(limited) do
    if judgement.series.row.metric == "time" then timed[key(judgement)] = true end
  end
  local gated = list.filter(limited, function(judgement)
    local series = judgement.series
    local is_average = series.row.metric ~= "time"
      and is_bare_average(judgement)
      and timed[key(judgement)]
    averages[#averages + 1] = is_average and not series.is_named and series.row.metric or nil
    return series.is_named or not (is_average or series.secondary)
  end)
  if averages[1] then
    local message = "the gate goes by time and leaves out %s, of which there is only an average; "
      .. "give several files a side, or a budget that names the metric"
    outcome.note(message:format(text.names(list.union(averages), 3)))
  end
  return gated
end

---@param judgement moonstat.Judgement
---@param outcome moonstat.Outcome
---@return "over"|"within"|"open"
local function state_of(judgement, outcome)
  local series, settings = judgement.series, outcome.settings
  if not judgement.change then return "open" end
  local limit = series.limit + 1e-12
  local worsening, worst = judgement.change, judgement.high
  if series.row.better == "higher" then
    worsening, worst = -worsening, judgement.low and -judgement.low
  end
  if worsening > limit and (judgement.verdict == "worse" or not judgement.p) then return "over" end
  -- Under the other direction, this would fail.
  if outcome.input.assumed_directions[series.row.metric] and judgement.verdict == "better" then
    return -worsening > limit and "open" or "within"
  end
  local ruled_out = worst and worst <= math.max(limit, settings.noise)
  if settings.sequential and judgement.changes and judgement.verdict ~= "same" then
    ruled_out = paired.rules_out(judgement, math.max(limit, settings.noise), settings.alpha)
  end
  -- Nothing is ruled out that the medians show, even where the shift is judged instead of them.
  local medians = judgement.shift and judgement.ratio - 1 or 0
  if series.row.better == "higher" then medians = -medians end
  if medians > math.max(limit, settings.noise) then ruled_out = false end
  -- A constant count may be past its limit, and yet within the noise band.
  if judgement.test == "exact" and worsening > limit then
    outcome.note(
      ("%s is past its limit, but within the band that --noise sets"):format(
        outcome.name(judgement)
      )
    )
    return "open"
  end
  local is_count = not judgement.p and not judgement.one_run
  return (ruled_out or is_count or judgement.verdict == "better") and "within" or "open"
end

---@param outcome moonstat.Outcome
---@param found moonstat.Findings
---@return table<moonstat.Judgement, true> # those that are open
---@return string? # why nothing can be gated
local function check_limits(outcome, found)
  local compared = list.filter(
    outcome.judgements,
    function(judgement) return judgement.base_n > 0 and judgement.new_n > 0 end
  )
  local matched = list.set(list.map(compared, function(judgement) return judgement.side end))
  for side = 2, #outcome.sides do
    local message =
      "no series of %s could be matched; check that both sides ran the same benchmarks"
    if not matched[side] then return {}, message:format(outcome.sides[side]) end
  end
  local directed = list.filter(compared, function(one) return one.series.row.better end)
  local gated =
    without_secondary(outcome, list.filter(directed, function(one) return one.series.limit end))
  if not gated[1] and not outcome.settings.gate.forbid_removed then
    return {}, directed[1] and gates.NO_LIMIT or gates.NO_DIRECTION
  end
  local untested, open = 0, {}
  for _, judgement in ipairs(gated) do
    local state, series = state_of(judgement, outcome), judgement.series
    table.insert(found.gated, series)
    if state ~= "within" then table.insert(found[state], series) end
    untested = untested + (judgement.change and not judgement.p and 1 or 0)
    open[#open + 1] = state == "open" and judgement or nil
    if state == "over" then
      table.insert(
        found.reasons,
        ("%s is %s, past the limit of %s%s"):format(
          outcome.name(judgement),
          percentage.signed(judgement.change),
          percentage.format(series.limit --[[@as number]]),
          judgement.p and "" or " (by the ratio alone)"
        )
      )
    end
  end
  if untested > 0 then
    local message =
      "the gate judges %d series by the ratio alone, since one sample a side allows no test"
    outcome.note(message:format(untested))
  end
  if open[1] then
    outcome.note("not shown to be within the limit: " .. text.first_few(open, outcome.name))
  end
  return list.set(open)
end

---@param outcome moonstat.Outcome
---@param found moonstat.Findings
local function check_input(outcome, found)
  local function fail(reason) found.reasons[#found.reasons + 1] = reason end
  local failures = outcome.matching.failures
  if #failures > 0 then
    local names = list.union(list.map(failures, function(failure) return failure.benchmark end))
    fail(
      ("%s reported an error; fix it, or leave it out with --where"):format(text.names(names, 3))
    )
  end
  local lost, removed = {}, {}
  for _, judgement in ipairs(outcome.judgements) do
    local series = judgement.series
    if judgement.new_n == 0 and series.limit ~= false and not series.failed[judgement.side] then
      table.insert(judgement.verdict == "removed" and removed or lost, judgement)
    end
  end
  found.removed = #removed
  fail(lost[1] and "the candidate has no value for " .. text.first_few(lost, outcome.name))
  local function row_of(judgement) return judgement.series.row end
  local added = list.filter(outcome.judgements, function(one) return one.verdict == "added" end)
  fail(
    gates.unmatched_by_guess(
      list.map(removed, row_of),
      list.map(added, row_of),
      outcome.matching.parameters,
      outcome.input.guessed_parameters
    )
  )
  if removed[1] and outcome.settings.gate.forbid_removed then
    fail("removed, which is forbidden: " .. text.first_few(removed, outcome.name))
  end
  local warning = outcome.input.warnings[1]
  fail(warning and gates.damaged(warning, "fix it or measure again"))
end

---@param outcome moonstat.Outcome
---@param caveats string[]
---@param failures string[]? further reasons to fail
---@return moonstat.GateResult
---@return table<moonstat.Judgement, true> # those shown neither to pass nor to fail
return function(outcome, caveats, failures)
  local rules, matching = outcome.settings.gate or {}, outcome.matching
  budgets.assign(matching.series, matching.parameters, rules, outcome.note)
  local found = {
    gated = {},
    over = {},
    open = {},
    removed = 0,
    reasons = list.union(failures),
    caveats = caveats,
  }
  local open, obstacle = check_limits(outcome, found)
  check_input(outcome, found)
  found.reasons[#found.reasons + 1] = obstacle -- last, since broken input would explain it
  return gates.result(found, rules), open
end
