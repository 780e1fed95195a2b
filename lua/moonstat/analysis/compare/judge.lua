-- From samples to verdicts. docs/compare.md explains the method.
local core = require "moonstat.core"
local list = require "moonstat.util.list"
local stats = require "moonstat.stats.describe"

local CONFIDENCE, RESAMPLES = 0.95, 10000
local GROSS_GAP, GROSS_SPREADS, LEAST_FOR_GROSS = math.log(1.5), 5, 3

---One series of one candidate against the baseline: an output row, and what lies behind it.
---@class moonstat.Judgement
---@field series moonstat.Series
---@field side integer the candidate's
---@field evidence moonstat.Evidence?
---@field change number? as a share of the base's size; infinite from zero
---@field base_n integer
---@field new_n integer
---@field base number?
---@field new number?
---@field ratio number?
---@field ratio_low number?
---@field ratio_high number?
---@field p number?
---@field p_adjusted number?
---@field test "u"|"welch"|"exact"|"gross"|nil
---@field verdict string?
---@field moments table[]? the two sides' for Welch's test, on the scale of logarithms

---@param judgement moonstat.Judgement
---@param base number
---@param new number
local function set_centres(judgement, base, new)
  judgement.base, judgement.new = base, new
  judgement.change = base == new and 0 or (new - base) / math.abs(base)
  judgement.ratio = base == new and 1.0 or base ~= 0 and new / base or nil
end

---@param matching moonstat.Matching
---@param side_count integer
---@return moonstat.Judgement[] all
---@return moonstat.Judgement[] # those with samples on both sides
local function list_pairs(matching, side_count)
  local all, paired, none = {}, {}, { n = 0 }
  for _, series in ipairs(matching.series) do
    for side = 2, side_count do
      local base, new = series.cells[1] or none, series.cells[side] or none
      local judgement = {
        series = series,
        side = side,
        base_n = base.n,
        new_n = new.n,
        base = base.median,
        new = new.median,
      }
      if base.n > 0 and new.n > 0 then
        paired[#paired + 1] = judgement
      elseif base == none and not series.failed[1] then
        judgement.verdict = "added"
      else
        judgement.verdict = new == none and not series.failed[side] and "removed" or "inconclusive"
      end
      all[#all + 1] = base.n + new.n > 0 and judgement or nil
    end
  end
  return all, paired
end

---A side's mean and its spread relative to that, which is nearly the spread of its logarithms.
---@param cell moonstat.Cell
---@param values moonstat.Column
---@return { mean: number, stdev: number, n: integer }?
local function relative_moments(cell, values)
  local given = cell.given and not cell.given.several and cell.given
  local own = given and { mean = given.mean, stdev = given.stdev, n = given.count }
    or stats.describe(
      core.take(values, core.runs({ cell.first, cell.n }, 1)),
      { "n", "mean", "stdev" }
    )
  return own.mean
    and {
      centre = own.mean,
      n = own.n or 1,
      mean = own.mean > 0 and math.log(own.mean) or nil,
      stdev = own.stdev and own.stdev / math.abs(own.mean),
    }
end

---Where a side has only one run's aggregates: Welch's test of the means, if the spreads are known.
---@param judgement moonstat.Judgement
---@param values moonstat.Column
local function judge_aggregates(judgement, values)
  local base_cell, new_cell = judgement.series.cells[1], judgement.series.cells[judgement.side]
  local base, new = relative_moments(base_cell, values), relative_moments(new_cell, values) --[[@as any]]
  judgement.base_n = math.tointeger((base_cell.given or {}).count) or judgement.base_n
  judgement.new_n = math.tointeger((new_cell.given or {}).count) or judgement.new_n
  judgement.evidence, judgement.ratio_low, judgement.ratio_high = nil, nil, nil
  if not (base and new) then return end
  set_centres(judgement, (base --[[@as any]]).centre, new.centre)
  local test = base.mean
    and new.mean
    and base.n > 1
    and new.n > 1
    and core.welch(base, new, CONFIDENCE)
  if not (test and test.p) then return end
  judgement.test, judgement.p, judgement.moments = "welch", test.p, { base, new }
  judgement.ratio_low = judgement.ratio / math.exp(test.margin)
  judgement.ratio_high = judgement.ratio * math.exp(test.margin)
end

---Counts and bytes that never vary are judged by value. A coarse timer is not exact.
---@param judgement moonstat.Judgement
---@return boolean
local function is_exact(judgement)
  local base, new, unit = judgement.evidence.base, judgement.evidence.new, judgement.series.row.unit
  local constant = base.min == base.max and new.min == new.max
  local whole = base.median % 1 == 0 and new.median % 1 == 0
  local timed = judgement.series.row.metric == "time" or unit == "s" or (unit or ""):find "/s$"
  local counted = unit == "B" or whole and not timed and unit ~= "%"
  local from_zero = base.min == 0 and base.max == 0 and new.min > 0
  return counted and (from_zero or constant) and base.n > 1 and new.n > 1
end

---@param judgement moonstat.Judgement
---@param forced string
local function weigh(judgement, forced)
  local evidence = judgement.evidence --[[@as moonstat.Evidence]]
  judgement.ratio_low, judgement.ratio_high = evidence.low, evidence.high
  local exact = judgement.series.exact or forced == "auto" and is_exact(judgement)
  if exact then
    judgement.test, judgement.p = "exact", judgement.change == 0 and 1.0 or 0.0
    judgement.ratio_low, judgement.ratio_high = judgement.ratio, judgement.ratio
  elseif evidence.base.n > 1 and evidence.new.n > 1 then
    judgement.test, judgement.p = "u", evidence.u_p
    judgement.moments = evidence.logarithmic and { evidence.base, evidence.new } or nil
    local zeros = evidence.base.min == 0
      and evidence.base.max == 0
      and evidence.new.min == 0
      and evidence.new.max == 0
    if zeros then
      judgement.ratio_low, judgement.ratio_high = 1.0, 1.0
    end
  end
end

---Lets Welch's test take over where U could not reach the corrected threshold, then corrects.
---@param tested moonstat.Judgement[]
---@param settings moonstat.CompareSettings
---@return number threshold that a lone change must reach
local function correct(tested, settings)
  local threshold = settings.alpha / (settings.correct == "none" and 1 or math.max(#tested, 1))
  local p = {}
  for index, judgement in ipairs(tested) do
    local evidence = judgement.evidence
    local powerless = evidence and settings.test == "auto" and evidence.least_u_p >= threshold
    local constant = evidence
      and evidence.base.min == evidence.base.max
      and evidence.new.min == evidence.new.max
    if
      evidence
      and evidence.welch_p
      and not constant
      and (powerless or settings.test == "welch")
    then
      judgement.test, judgement.p = "welch", evidence.welch_p
    end
    p[index] = judgement.p
  end
  local adjusted = settings.correct == "none" and p
    or core.adjust(core.column(p, #p), settings.correct)
  for index, judgement in ipairs(tested) do
    judgement.p_adjusted = adjusted[index]
  end
  return threshold
end

---On logarithms turned so that larger is worse: how far the worse side's best sample lies from the
---other side's median, and the larger of the sides' distances from median to best. An outlier on
---the bad side moves neither.
---@param judgement moonstat.Judgement
---@return number? gap, number? spread
local function gap_and_spread(judgement)
  local evidence = judgement.evidence
  if not (evidence and evidence.logarithmic) or judgement.test == "exact" then return nil, nil end
  if math.min(evidence.base.n, evidence.new.n) < LEAST_FOR_GROSS then return nil, nil end
  local higher = judgement.series.row.better == "higher"
  local function turned(side)
    if higher then return -math.log(side.median), -math.log(side.max) end
    return math.log(side.median), math.log(side.min)
  end
  local base_median, base_best = turned(evidence.base)
  local new_median, new_best = turned(evidence.new)
  local gap = new_median > base_median and new_best - base_median or base_best - new_median
  return gap, math.max(base_median - base_best, new_median - new_best)
end

---Whether one side is all zeros and the other all positive: a gap that logarithms cannot measure.
---@param evidence moonstat.Evidence?
---@return boolean
local function leaves_zero(evidence)
  if not evidence or math.min(evidence.base.n, evidence.new.n) < LEAST_FOR_GROSS then
    return false
  end
  local function rises(from, to) return from.min == 0 and from.max == 0 and to.min > 0 end
  return rises(evidence.base, evidence.new) or rises(evidence.new, evidence.base)
end

---@param paired moonstat.Judgement[]
---@return table<moonstat.Judgement, true>
local function find_gross(paired)
  local gaps, spreads, gross = {}, {}, {}
  for index, judgement in ipairs(paired) do
    gaps[index], spreads[index] = gap_and_spread(judgement)
    gross[judgement] = leaves_zero(judgement.evidence) or nil
  end
  local usual = stats.median(spreads)
  for index, gap in pairs(gaps) do
    gross[paired[index]] = gap
        > math.max(GROSS_GAP, GROSS_SPREADS * math.max(spreads[index], usual))
      or nil
  end
  return gross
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
  local all, paired = list_pairs(matching, side_count)
  if #paired == 0 then return all, settings.alpha end
  local slices = {}
  for _, judgement in ipairs(paired) do
    local base, new = judgement.series.cells[1], judgement.series.cells[judgement.side]
    list.extend(slices, { base.first, base.n, new.first, new.n })
  end
  local evidence = core.compare_pairs(matching.values, slices, CONFIDENCE, RESAMPLES, settings.seed)
  for index, judgement in ipairs(paired) do
    local base, new = judgement.series.cells[1], judgement.series.cells[judgement.side]
    judgement.evidence = evidence[index]
    set_centres(judgement, judgement.base, judgement.new)
    if base.given and base.n == 1 or new.given and new.n == 1 then
      judge_aggregates(judgement, matching.values)
    else
      weigh(judgement, settings.test)
    end
    if judgement.test == "exact" then judgement.p_adjusted = judgement.p end
  end
  local threshold =
    correct(list.filter(paired, function(one) return one.p and one.test ~= "exact" end), settings)
  local gross = find_gross(paired)
  for _, judgement in ipairs(paired) do
    judgement.verdict = verdict_of(judgement, settings, gross[judgement])
  end
  return all, threshold
end
