-- From samples to verdicts. docs/compare.md explains the method.
local comparisons = require "moonstat.analysis.compare.comparison"
local core = require "moonstat.core"
local find_gross = require "moonstat.analysis.compare.gross"
local floor = require "moonstat.analysis.compare.floor"
local independent = require "moonstat.analysis.compare.independent"
local list = require "moonstat.util.list"
local paired = require "moonstat.analysis.compare.paired"

local CONFIDENCE, RESAMPLES = 0.95, 10000

---One series of one candidate against the baseline: an output row, and what lies behind it.
---@class moonstat.Judgement
---@field series moonstat.Series
---@field side integer the candidate's
---@field slices integer[]? where the base's samples start and their count, then the candidate's
---@field evidence moonstat.Evidence?
---@field variance number? of the logarithms, summed over the two sides
---@field changes moonstat.Column? of the rounds, if they are paired
---@field logarithmic boolean? those are logarithms of ratios, and not differences
---@field one_run boolean? it is noisy, and a side shows nothing of the noise between runs
---@field floor "history"|"suite"|nil where its noise floor is from
---@field change number? as a fraction of the base's size; infinite from zero
---@field low number? the change's interval
---@field high number?
---@field base_n integer
---@field new_n integer
---@field base number?
---@field new number?
---@field ratio number?
---@field ratio_low number?
---@field ratio_high number?
---@field shift number?
---@field shift_low number?
---@field shift_high number?
---@field p number?
---@field p_adjusted number?
---@field test "u"|"welch"|"quantile"|"paired"|"floor"|"exact"|"gross"|nil
---@field verdict string?

---@param matching moonstat.Matching
---@param side_count integer
---@return moonstat.Judgement[]
local function list_judgements(matching, side_count)
  local all, none = {}, { n = 0 }
  for _, series in ipairs(matching.series) do
    for side = 2, side_count do
      local base, new = series.cells[1] or none, series.cells[side] or none
      all[#all + 1] = base.n + new.n > 0
          and {
            series = series,
            side = side,
            slices = base.n > 0 and new.n > 0 and { base.first, base.n, new.first, new.n } or nil,
            base_n = base.n,
            new_n = new.n,
            base = base.centre,
            new = new.centre,
            verdict = base == none and not series.failed[1] and "added"
              or new == none and not series.failed[side] and "removed"
              or "inconclusive",
          }
        or nil
    end
  end
  return all
end

---Whether a series is of counts or bytes, which may be free of noise. A coarse timer is not.
---@param judgement moonstat.Judgement
---@return boolean
local function is_counted(judgement)
  local row, whole = judgement.series.row, judgement.base % 1 == 0 and judgement.new % 1 == 0
  local timed = row.metric == "time" or row.unit == "s" or (row.unit or ""):find "/s$"
  return row.unit == "B" or whole and not timed and row.unit ~= "%"
end

---@param judgement moonstat.Judgement
---@param evidence moonstat.Evidence
---@param settings moonstat.CompareSettings
local function take_evidence(judgement, evidence, settings)
  local series, base, new = judgement.series, evidence.base, evidence.new
  local base_cell, new_cell = series.cells[1], series.cells[judgement.side]
  local single = base.n == 1 or new.n == 1
  local summarised = base_cell.given and base.n == 1 or new_cell.given and new.n == 1
  judgement.one_run = base_cell.shared or new_cell.shared or single and not is_counted(judgement)
  -- One run's aggregates are compared by their means, since only those come with a spread.
  if summarised and (settings.stat == "median" or settings.stat == "mean") then return end
  judgement.evidence = evidence
  for _, name in ipairs { "shift", "shift_low", "shift_high" } do
    judgement[name] = evidence[name] and math.exp(evidence[name])
  end
  if evidence.logarithmic and not single then
    judgement.variance = base.stdev ^ 2 + new.stdev ^ 2
  end
  local constant = base.min == base.max and new.min == new.max
  local from_zero = base.min == 0 and base.max == 0 and new.min > 0
  local invariable = (constant or from_zero) and not single and is_counted(judgement)
  if series.exact or settings.test == "auto" and invariable then
    judgement.test, judgement.p = "exact", judgement.base == judgement.new and 1.0 or 0.0
    judgement.p_adjusted, judgement.one_run = judgement.p, false
  end
end

---@param judgement moonstat.Judgement
local function set_ratio(judgement)
  local base, new, evidence = judgement.base, judgement.new, judgement.evidence
  judgement.ratio = judgement.ratio or base == new and 1.0 or base ~= 0 and new / base or nil
  local zeros = judgement.p
    and evidence
    and math.max(-evidence.base.min, evidence.base.max, -evidence.new.min, evidence.new.max) == 0
  if judgement.test == "exact" or zeros then
    judgement.ratio_low, judgement.ratio_high = judgement.ratio, judgement.ratio
  end
end

---Secondary series are a family of their own, or they would weaken the tests of the others.
---@param judgements moonstat.Judgement[]
---@return table<boolean, moonstat.Judgement[]> # by whether they are secondary
local function families_of(judgements)
  local families = { [false] = {}, [true] = {} }
  for _, judgement in ipairs(judgements) do
    table.insert(families[judgement.series.secondary or false], judgement)
  end
  return families
end

---@param family moonstat.Judgement[] none of them exact
---@param values moonstat.Column
---@param settings moonstat.CompareSettings
---@return number threshold that the p of a lone change must reach
local function test_family(family, values, settings)
  local function threshold_of(tested)
    return settings.alpha / (settings.correct == "none" and 1 or math.max(#tested, 1))
  end
  local function with_p()
    return list.filter(family, function(one) return one.p end)
  end
  for _, judgement in ipairs(family) do
    local statistic = judgement.series.statistic
    local by_pairs = settings.pairing and settings.test == "auto" and judgement.evidence
    if by_pairs and (statistic == "median" or statistic == "mean") then
      paired.test(judgement, values, settings, threshold_of(family))
    else
      independent.test(judgement, values)
    end
    set_ratio(judgement)
  end
  local threshold = threshold_of(with_p())
  for _, judgement in ipairs(family) do
    independent.fall_back(judgement, settings.test, threshold)
    if settings.sequential and judgement.p and not judgement.changes then
      -- The look after round n gets 1/(n ln²n) of alpha. From round 4, these sum to less than 1.
      local n = judgement.base_n
      judgement.p = n < 4 and 1.0 or math.min(1.0, judgement.p * n * math.log(n) ^ 2)
    end
  end
  floor.apply(family, settings)
  local tested = with_p()
  local p = list.map(tested, function(judgement) return judgement.p end)
  local adjusted = (settings.correct == "none" or #p == 0) and p
    or core.adjust(core.column(p, #p), settings.correct)
  for index, judgement in ipairs(tested) do
    judgement.p_adjusted = adjusted[index]
  end
  return threshold_of(tested)
end

---@param judgement moonstat.Judgement
---@param settings moonstat.CompareSettings
---@param is_gross boolean?
---@return string
local function verdict_of(judgement, settings, is_gross)
  local significant = judgement.p_adjusted and judgement.p_adjusted < settings.alpha
  local band = settings.noise + 1e-12 -- a change of just 1% is not beyond 1%
  if (significant or is_gross) and math.abs(judgement.change) > band then
    if not significant then judgement.test = "gross" end
    local better = judgement.series.row.better
    if not better then return "changed" end
    return (judgement.change > 0) == (better == "higher") and "better" or "worse"
  end
  local low, high = judgement.ratio_low, judgement.ratio_high
  return low and low >= 1 - band and high <= 1 + band and "same" or "inconclusive"
end

---@param matching moonstat.Matching
---@param side_count integer
---@param settings moonstat.CompareSettings
---@return moonstat.Judgement[]
---@return number threshold that the p of a lone change must reach
return function(matching, side_count, settings)
  local all, values, slices = list_judgements(matching, side_count), matching.values, {}
  local function with_slices()
    return list.filter(all, function(one) return one.slices end)
  end
  if settings.pairing then values = paired.align(with_slices(), matching, settings.pairing) end
  local compared = with_slices()
  if #compared == 0 then return all, settings.alpha end
  for _, judgement in ipairs(compared) do
    list.extend(slices, judgement.slices)
  end
  -- Pairs have an interval of their own, so the bootstrap would be wasted.
  local resamples = settings.pairing and settings.test == "auto" and 1 or RESAMPLES
  local evidence = core.compare_pairs(values, slices, CONFIDENCE, resamples, settings.seed)
  for index, judgement in ipairs(compared) do
    take_evidence(judgement, evidence[index], settings)
    if judgement.test == "exact" then set_ratio(judgement) end
  end
  local families = families_of(list.filter(compared, function(one) return not one.test end))
  local threshold = test_family(families[false], values, settings)
  test_family(families[true], values, settings)
  local gross = settings.sequential and {} or find_gross(compared)
  for _, judgement in ipairs(compared) do
    judgement.change, judgement.low, judgement.high = comparisons.change(judgement, settings.stat)
    local is_gross = gross[judgement]
      and (judgement.series.statistic == "median" or independent.is_separated(judgement.evidence))
    judgement.verdict = verdict_of(judgement, settings, is_gross and not judgement.floor)
  end
  return all, threshold
end
