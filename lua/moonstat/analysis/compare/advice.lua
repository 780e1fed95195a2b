-- The notes of a comparison: what it could not cover, and what to do about that.
local comparisons = require "moonstat.analysis.compare.comparison"
local core = require "moonstat.core"
local floor = require "moonstat.analysis.compare.floor"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local percentage = require "moonstat.util.percentage"
local samples = require "moonstat.analysis.compare.samples"
local stats = require "moonstat.stats.describe"
local text = require "moonstat.util.text"

local advice = {}

local DRIFT_P, MAX_RUNS, TAIL_RATIO = 0.01, 1000, 1.25

---@param outcome moonstat.Outcome
---@param test fun(judgement: moonstat.Judgement, base: moonstat.Cell, new: moonstat.Cell): any
---@return moonstat.Judgement[] # of those that were compared
local function compared(outcome, test)
  return list.filter(outcome.judgements, function(judgement)
    local cells = judgement.series.cells
    return judgement.change and test(judgement, cells[1], cells[judgement.side])
  end)
end

---@param count integer
---@return string
local function series_count(count) return text.group_digits(tostring(count)) .. " series" end

---@param judgements moonstat.Judgement[]
---@return string
local function metrics_of(judgements)
  local metrics = list.map(judgements, function(judgement) return judgement.series.row.metric end)
  return text.names(list.union(metrics), 3)
end

---Names a parameter that keeps the same benchmarks apart, as Go's `gomaxprocs` does when the
---machines differ.
---@param outcome moonstat.Outcome
local function on_parameters(outcome)
  for _, name in ipairs(outcome.matching.parameters) do
    local base, new = {}, {}
    for _, judgement in ipairs(outcome.judgements) do
      local value = judgement.series.row[name]
      base[#base + 1] = judgement.base_n > 0 and value or nil
      new[#new + 1] = judgement.new_n > 0 and value or nil
    end
    if base[1] and new[1] and #list.without(base, new) == #base then
      outcome.note(("not matched, because the sides have no value of '%s' in common"):format(name))
    end
  end
end

---@param outcome moonstat.Outcome
local function on_matching(outcome)
  local note = outcome.note
  local failures = list.union(list.map(outcome.matching.failures, function(failure)
    local label = naming.label(failure, outcome.matching.parameters)
    local reason = text.truncate(text.printable(failure.error), 60)
    return ("%s in %s (%s)"):format(label, outcome.sides[failure.side], reason)
  end))
  if #failures > 0 then
    note("failed, and gave no sample: " .. text.first_few(failures, tostring))
  end
  local units_by_name, clashes = {}, {}
  for _, judgement in ipairs(outcome.judgements) do
    if judgement.verdict == "added" or judgement.verdict == "removed" then
      local name, unit = outcome.name(judgement), judgement.series.row.unit or "no unit"
      clashes[#clashes + 1] = units_by_name[name]
          and ("%s (%s, %s)"):format(name, units_by_name[name], unit)
        or nil
      units_by_name[name] = unit
    end
  end
  if #clashes > 0 then
    note("not matched, because the units differ: " .. text.first_few(clashes, tostring))
  end
  local valueless = list.filter(outcome.matching.series, function(series)
    for _, cell in pairs(series.cells) do
      if cell.n > 0 then return false end
    end
    return true
  end)
  if #valueless > 0 then
    note(
      (outcome.settings.stat == "median" and "no values" or "no " .. outcome.settings.stat)
        .. " on any side: "
        .. text.first_few(valueless, function(series) return outcome.name { series = series } end)
    )
  end
  local apart = list.filter(
    outcome.judgements,
    function(judgement) return judgement.base_n * judgement.new_n > 0 and not judgement.slices end
  )
  if apart[1] then
    note("not compared, since no runs were made together: " .. text.first_few(apart, outcome.name))
  elseif #compared(outcome, function() return true end) == 0 then
    note "no series has values on two sides; 'moonstat summary' shows each side's benchmarks and metrics"
    on_parameters(outcome)
  end
end

---@param outcome moonstat.Outcome
local function on_samples(outcome)
  local note = outcome.note
  local given = compared(outcome, function(_, base, new) return base.given or new.given end)
  if #given > 0 then
    local message =
      "only a tool's aggregates for %s (%s): without the samples there is no rank test and no check for outliers"
    local untested = list.filter(given, function(judgement) return not judgement.p end)
    note(
      message:format(series_count(#given), metrics_of(given))
        .. (
          #untested > 0
            and (", and %sno test or interval at all; give several files a side"):format(
              #untested < #given and ("for %d of them "):format(#untested) or ""
            )
          or ""
        )
    )
  end
  local single = compared(
    outcome,
    function(judgement, base, new) return not (judgement.p or base.given or new.given) end
  )
  if #single > 0 then
    note(
      ("a side of %s has one sample or one run, which allows no test; make at least 3 runs a side"):format(
        series_count(#single)
      )
    )
  end
  local shared = compared(
    outcome,
    function(judgement) return judgement.one_run and judgement.p and judgement.floor ~= "history" end
  )
  if shared[1] then
    note "noise between runs is not covered; give --history, or several files a side, and alternate the sides: measured in blocks, more files make false alarms worse"
  end
  local short = compared(
    outcome,
    function(judgement)
      return outcome.settings.past
        and judgement.floor ~= "history"
        and judgement.test ~= "exact"
        and judgement.base > 0
    end
  )
  if short[1] then
    local message = "the history has fewer than %d results, too few for a noise floor, of %s"
    note(message:format(floor.MIN_RESULTS, text.first_few(short, outcome.name)))
  end
end

---@param outcome moonstat.Outcome
local function on_directions(outcome)
  local note = outcome.note
  local assumed = compared(outcome, function(judgement)
    local decided = judgement.verdict == "better" or judgement.verdict == "worse"
    return decided and outcome.input.assumed_directions[judgement.series.row.metric]
  end)
  if assumed[1] then
    local message =
      "lower was only assumed to be better for %s; say which way with --lower or --higher"
    note(message:format(metrics_of(assumed)))
  end
  local undirected = compared(
    outcome,
    function(judgement) return judgement.verdict == "changed" end
  )
  if #undirected > 0 then
    note(
      ("nothing says which way is better for %s; use --lower or --higher"):format(
        metrics_of(undirected)
      )
    )
  end
end

---@param outcome moonstat.Outcome
local function on_distributions(outcome)
  local evidenced = compared(outcome, function(judgement) return judgement.evidence end)
  local function drift_of(judgement)
    for _, side in ipairs { judgement.evidence.base, judgement.evidence.new } do
      local shown = side.drift_p and side.drift_p < DRIFT_P / (2 * #evidenced)
      if shown and side.drift and math.abs(side.drift) > outcome.settings.noise then
        return side.drift
      end
    end
  end
  local drifting = list.filter(evidenced, drift_of)
  if #drifting > 0 then
    local function describe(judgement)
      return ("%s (%s)"):format(outcome.name(judgement), percentage.signed(drift_of(judgement)))
    end
    outcome.note(
      "the samples drift, as in a warm-up, which 'compare --trim' can drop: "
        .. text.first_few(drifting, describe)
    )
  end
  local outlying = list.filter(evidenced, function(judgement)
    local base, new = judgement.evidence.base, judgement.evidence.new
    return base.n >= 8 and base.outliers > 0 or new.n >= 8 and new.outliers > 0
  end)
  if #outlying > 0 then
    outcome.note("far outliers, all kept, in " .. text.first_few(outlying, outcome.name))
  end
end

---The change in the highest percentile that the samples support, if it is large and significant.
---@param judgement moonstat.Judgement
---@param outcome moonstat.Outcome
---@return string? # such as "p99 +215%"
local function tail_change(judgement, outcome)
  local cells, pooled = judgement.series.cells, outcome.matching.pooled
  local base_slice, new_slice = cells[1].pooled or {}, cells[judgement.side].pooled or {}
  local count = math.min(base_slice[2], new_slice[2])
  local percent = count >= 500 and 99 or count >= 100 and 95 or count >= 40 and 90
  if not percent then return nil end
  percent = judgement.series.row.better == "higher" and 100 - percent or percent
  local base = samples.slice(pooled, table.unpack(base_slice))
  local new = samples.slice(pooled, table.unpack(new_slice))
  local ratio = stats.percentile(new, percent) / stats.percentile(base, percent)
  local large = ratio > 0
    and math.abs(math.log(ratio / (1 + judgement.change))) >= math.log(TAIL_RATIO)
  local p = large and core.compare_quantiles(base, new, percent, 0.95) or 1
  return p < outcome.threshold and ("p%d %s"):format(percent, percentage.signed(ratio - 1)) or nil
end

---Where the medians do not tell the whole story.
---@param outcome moonstat.Outcome
local function on_medians(outcome)
  if outcome.settings.stat ~= "median" then return end
  local tails = {}
  for _, judgement in ipairs(compared(outcome, function(one) return one.evidence end)) do
    local change = tail_change(judgement, outcome)
    tails[#tails + 1] = change and ("%s (%s)"):format(outcome.name(judgement), change)
  end
  if tails[1] then
    local message =
      "the tails differ where the medians do not show it, and --stat can judge that percentile: "
    outcome.note(message .. text.first_few(tails, tostring))
  end
  local unstable = compared(
    outcome,
    function(one) return comparisons.is_unstable(one, "median") end
  )
  if unstable[1] then
    local message =
      "the ratio of the medians is unstable, as with two modes, so the shift is judged: "
    outcome.note(message .. text.first_few(unstable, function(judgement)
      local ratio, shift = judgement.ratio - 1, judgement.shift - 1
      return ("%s (medians %s, shift %s)"):format(
        outcome.name(judgement),
        percentage.signed(ratio),
        percentage.signed(shift)
      )
    end))
  end
end

---Says how many more runs would decide the largest changes that are open, and likely to be real.
---@param outcome moonstat.Outcome
local function on_power(outcome)
  local open = compared(outcome, function(judgement)
    local is_likely = judgement.p
      and judgement.p > 0
      and judgement.p < 0.2
      and judgement.p_adjusted < 0.5
    return is_likely
      and judgement.verdict == "inconclusive"
      and not (judgement.floor or judgement.series.secondary or outcome.settings.sequential)
      and math.abs(judgement.change) > outcome.settings.noise
  end)
  table.sort(open, function(left, right) return math.abs(left.change) > math.abs(right.change) end)
  local function z(p) return core.student_critical_value(p, 1e6) end
  local advised, count = {}, 0 -- a benchmark's metrics tend to move together
  for _, judgement in ipairs(open) do
    local label = naming.label(judgement.series.row, outcome.matching.parameters) .. judgement.side
    local n = math.min(judgement.base_n, judgement.new_n)
    -- The statistic grows with the root of n; 0.84 more gives a power of 80%.
    local needed = n * ((z(outcome.threshold) + 0.84) / z(judgement.p)) ^ 2
    if not advised[label] and needed <= MAX_RUNS and count < 3 then
      advised[label], count = true, count + 1
      outcome.note(
        ("%s is %s: %s a side would probably decide this"):format(
          outcome.name(judgement),
          percentage.signed(judgement.change),
          text.count(math.max(1, math.ceil(needed) - n), "more run")
        )
      )
    end
  end
end

---@param outcome moonstat.Outcome
function advice.give(outcome)
  on_matching(outcome)
  on_samples(outcome)
  on_directions(outcome)
  on_medians(outcome)
  on_distributions(outcome)
  on_power(outcome)
end

local FLOORS = { history = " and past results", suite = " and the noise of the suite" }

---For the headline: that the verdicts rest on one process, and the least change they could show.
---@param outcome moonstat.Outcome
---@return string?
function advice.caveat(outcome)
  local primary = compared(
    outcome,
    function(one) return one.p and one.test ~= "exact" and not one.series.secondary end
  )
  if not primary[1] then primary = compared(outcome, function(one) return not one.p end) end
  local single, least, source = list.filter(primary, function(one) return one.one_run end), {}, nil
  if not single[1] then return nil end
  for _, judgement in ipairs(single) do
    least[#least + 1] = floor.least_change(judgement, outcome.threshold)
    source = source or judgement.floor
  end
  local typical = least[1] and math.max(stats.median(least) or 0, outcome.settings.noise)
  local shown = typical
    and ("; the least change that could have been shown is %s%s"):format(
      least[2] and "typically " or "",
      percentage.signed(typical):sub(2)
    )
  return ("%s on one process a side%s%s."):format(
    #single < #primary and ("%d of the verdicts rest"):format(#single) or "This rests",
    FLOORS[source] or "",
    shown or ""
  )
end

return advice
