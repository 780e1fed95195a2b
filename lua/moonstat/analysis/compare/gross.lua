-- Changes too large to doubt. With few samples, one outlier can hide a 2× slowdown from any test.
local stats = require "moonstat.stats.describe"

local MIN_GAP, MIN_SPREADS, MIN_SAMPLES = math.log(1.5), 5, 3

---On logarithms, oriented so that larger is worse: how far the worse side's best sample lies from
---the other side's median, and the larger of the sides' distances from median to best. An outlier
---on the bad side moves neither.
---@param judgement moonstat.Judgement
---@return number? gap, number? spread
local function gap_and_spread(judgement)
  local evidence = judgement.evidence
  if not (evidence and evidence.logarithmic) or judgement.test == "exact" then return nil, nil end
  if math.min(evidence.base.n, evidence.new.n) < MIN_SAMPLES then return nil, nil end
  local higher = judgement.series.row.better == "higher"
  local function oriented(side)
    if higher then return -math.log(side.median), -math.log(side.max) end
    return math.log(side.median), math.log(side.min)
  end
  local base_median, base_best = oriented(evidence.base)
  local new_median, new_best = oriented(evidence.new)
  local gap = new_median > base_median and new_best - base_median or base_best - new_median
  return gap, math.max(base_median - base_best, new_median - new_best)
end

---Whether one side is all zeros and the other all positive: a gap that logarithms cannot measure.
---@param evidence moonstat.Evidence?
---@return boolean
local function leaves_zero(evidence)
  if not evidence or math.min(evidence.base.n, evidence.new.n) < MIN_SAMPLES then return false end
  local function rises(from, to) return from.min == 0 and from.max == 0 and to.min > 0 end
  return rises(evidence.base, evidence.new) or rises(evidence.new, evidence.base)
end

---@param judgements moonstat.Judgement[]
---@return table<moonstat.Judgement, true>
return function(judgements)
  local gaps, spreads, gross = {}, {}, {}
  for index, judgement in ipairs(judgements) do
    gaps[index], spreads[index] = gap_and_spread(judgement)
    gross[judgement] = leaves_zero(judgement.evidence) or nil
  end
  local usual = stats.median(spreads)
  for index, gap in pairs(gaps) do
    gross[judgements[index]] = gap
        > math.max(MIN_GAP, MIN_SPREADS * math.max(spreads[index], usual))
      or nil
  end
  return gross
end
