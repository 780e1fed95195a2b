-- The notes of a comparison: what it could not cover, and what to do about that.
local core = require "moonstat.core"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local percentage = require "moonstat.util.percentage"
local text = require "moonstat.util.text"

local DRIFT_P, MOST_WORTH_RUNNING = 0.01, 1000

---@param outcome moonstat.Outcome
---@param test fun(judgement: moonstat.Judgement, base: moonstat.Cell, new: moonstat.Cell): any
---@return moonstat.Judgement[] # of those that were compared
local function such_as(outcome, test)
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
      outcome.say(("not matched, because the sides have no value of '%s' in common"):format(name))
    end
  end
end

---@param outcome moonstat.Outcome
local function on_matching(outcome)
  local say = outcome.say
  local failures = list.union(list.map(outcome.matching.failures, function(failure)
    local label = naming.label(failure, outcome.matching.parameters)
    local reason = text.truncate(text.printable(failure.error), 60)
    return ("%s in %s (%s)"):format(label, outcome.sides[failure.side], reason)
  end))
  if #failures > 0 then
    say("failed, and gave no sample: " .. text.first_few(failures, tostring))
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
    say("not matched, because the units differ: " .. text.first_few(clashes, tostring))
  end
  local valueless = list.filter(outcome.matching.series, function(series)
    for _, cell in pairs(series.cells) do
      if cell.n > 0 then return false end
    end
    return true
  end)
  if #valueless > 0 then
    say(
      "no values on any side: "
        .. text.first_few(valueless, function(series) return outcome.name { series = series } end)
    )
  end
  if #such_as(outcome, function() return true end) == 0 then
    say "no series has values on two sides; 'moonstat summary' shows each side's benchmarks and metrics"
    on_parameters(outcome)
  end
end

---@param outcome moonstat.Outcome
local function on_samples(outcome)
  local say = outcome.say
  local given = such_as(outcome, function(_, base, new) return base.given or new.given end)
  if #given > 0 then
    local message =
      "only a tool's aggregates for %s (%s): without the samples there is no rank test and no check for outliers"
    local untested = list.filter(given, function(judgement) return not judgement.p end)
    say(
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
  local single = such_as(
    outcome,
    function(judgement, base, new) return not (judgement.p or base.given or new.given) end
  )
  if #single > 0 then
    say(
      ("a side of %s has one sample or one run, which allows no test; make at least 3 runs a side"):format(
        series_count(#single)
      )
    )
  end
  local shared = such_as(outcome, function(judgement, base, new)
    local summarised = judgement.p and not judgement.evidence -- one run's mean and deviation
    return judgement.test ~= "exact" and (base.shared or new.shared or summarised)
  end)
  if #shared > 0 then
    say "the samples of a side may come from one run, so noise between runs is not covered; give several files a side to cover it"
  end
  local undirected = such_as(outcome, function(judgement) return judgement.verdict == "changed" end)
  if #undirected > 0 then
    say(
      ("nothing says which way is better for %s; use --lower or --higher"):format(
        metrics_of(undirected)
      )
    )
  end
end

---@param outcome moonstat.Outcome
local function on_flags(outcome)
  local evidenced = such_as(outcome, function(judgement) return judgement.evidence end)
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
    outcome.say(
      "the samples drift, as in a warm-up, which --trim can drop: "
        .. text.first_few(drifting, describe)
    )
  end
  local outlying = list.filter(evidenced, function(judgement)
    local base, new = judgement.evidence.base, judgement.evidence.new
    return base.n >= 8 and base.outliers > 0 or new.n >= 8 and new.outliers > 0
  end)
  if #outlying > 0 then
    outcome.say("far outliers, all kept, in " .. text.first_few(outlying, outcome.name))
  end
end

---@param judgement moonstat.Judgement
---@param threshold number
---@return integer? # a side
local function samples_needed(judgement, threshold)
  local base, new = table.unpack(judgement.moments)
  local spread = math.sqrt((base.stdev ^ 2 + new.stdev ^ 2) / 2)
  if judgement.test == "u" and math.min(base.n, new.n) >= 5 then
    -- Outliers swell the deviation but hardly trouble a rank test. The interval's width is free of
    -- them: it is 3.92 standard errors, and a median's is 1.25 times a mean's.
    local error_of_mean = math.log(judgement.ratio_high / judgement.ratio_low) / 3.92 / 1.25
    spread = math.min(spread, error_of_mean / math.sqrt(1 / base.n + 1 / new.n))
  end
  return core.samples_needed(
    { mean = 0, stdev = spread },
    { mean = math.log(judgement.ratio), stdev = spread },
    threshold,
    0
  )
end

---Says how many more runs would settle the largest changes that are still open.
---@param outcome moonstat.Outcome
local function on_power(outcome)
  local noise = outcome.settings.noise
  local open = such_as(
    outcome,
    function(judgement)
      return judgement.verdict == "inconclusive"
        and judgement.moments
        and math.abs(judgement.change) > noise
    end
  )
  table.sort(open, function(left, right) return math.abs(left.change) > math.abs(right.change) end)
  local advised = {} -- a benchmark's metrics tend to move together
  open = list.filter(open, function(judgement)
    local label = naming.label(judgement.series.row, outcome.matching.parameters) .. judgement.side
    local is_first = not advised[label]
    advised[label] = true
    return is_first
  end)
  for index = 1, math.min(#open, 3) do
    local judgement = open[index]
    local needed = samples_needed(judgement, outcome.threshold)
    local start = ("%s is %s: "):format(
      outcome.name(judgement),
      percentage.signed(judgement.change)
    )
    if needed and needed <= MOST_WORTH_RUNNING then
      local more = math.max(1, needed - math.min(judgement.base_n, judgement.new_n))
      outcome.say(start .. text.count(more, "more run") .. " a side would probably decide this")
    else
      outcome.say(start .. "too noisy for more runs to decide; measure on a quieter machine")
    end
  end
end

---@param outcome moonstat.Outcome
return function(outcome)
  on_matching(outcome)
  on_samples(outcome)
  on_flags(outcome)
  on_power(outcome)
end
