-- The test and the interval of a series whose samples are not paired.
local core = require "moonstat.core"
local reducers = require "moonstat.frame.reducers"
local samples = require "moonstat.analysis.compare.samples"
local stats = require "moonstat.stats.describe"

local independent = {}

local CONFIDENCE = 0.95

---A side's mean, and its spread relative to that, which is nearly the spread of its logarithms.
---@param given table<string, number>? a tool's aggregates
---@param values moonstat.Column
---@return { centre: number, mean: number?, stdev: number?, n: integer }?
local function relative_moments(given, values)
  local own = given
      and not given.several
      and { mean = given.mean, stdev = given.stdev, n = given.count }
    or stats.describe(values, { "n", "mean", "stdev" })
  return own.mean
    and {
      centre = own.mean,
      n = math.tointeger(own.n) or 1,
      mean = own.mean > 0 and math.log(own.mean) or nil,
      stdev = own.stdev and own.stdev / math.abs(own.mean),
    }
end

---Welch's test of means of which one is a tool's aggregate, if the spreads are known.
---@param judgement moonstat.Judgement
---@param base_values moonstat.Column
---@param new_values moonstat.Column
local function test_aggregates(judgement, base_values, new_values)
  local cells = judgement.series.cells
  local base = relative_moments(cells[1].given, base_values)
  local new = relative_moments(cells[judgement.side].given, new_values)
  if not (base and new) then return end
  judgement.base, judgement.new = base.centre, new.centre
  judgement.base_n, judgement.new_n = base.n, new.n
  if base.n < 2 or new.n < 2 then return end
  local test = base.mean and new.mean and core.welch(base, new, CONFIDENCE)
  if test and test.p then
    judgement.test, judgement.p = "welch", test.p
    local ratio, factor = new.centre / base.centre, math.exp(test.margin)
    judgement.ratio_low, judgement.ratio_high = ratio / factor, ratio * factor
    judgement.variance = base.stdev ^ 2 + new.stdev ^ 2
  end
end

---@param judgement moonstat.Judgement
---@param base moonstat.Column
---@param new moonstat.Column
local function test_means(judgement, base, new)
  local moments = { "n", "mean", "stdev" }
  local test = core.welch(stats.describe(base, moments), stats.describe(new, moments), CONFIDENCE)
  judgement.test, judgement.p = test.p and "welch", test.p
  if test.p and judgement.base ~= 0 then
    local ratio, margin = judgement.new / judgement.base, test.margin / math.abs(judgement.base)
    local least = judgement.evidence.logarithmic and 0.0 or -math.huge
    judgement.ratio_low, judgement.ratio_high = math.max(ratio - margin, least), ratio + margin
  end
end

---Whether the ranges of the sides' samples lie apart, so that every statistic moved the same way.
---@param evidence moonstat.Evidence
---@return boolean
function independent.is_separated(evidence)
  return evidence.new.min > evidence.base.max or evidence.base.min > evidence.new.max
end

---@param judgement moonstat.Judgement
---@param values moonstat.Column
function independent.test(judgement, values)
  local evidence, statistic = judgement.evidence, judgement.series.statistic
  local slices = judgement.slices --[[@as integer[] ]]
  if evidence and (evidence.base.n < 2 or evidence.new.n < 2) then return end
  if evidence and statistic == "median" then
    judgement.test, judgement.p = "u", evidence.u_p
    judgement.ratio_low, judgement.ratio_high = evidence.low, evidence.high
    return
  end
  local base = samples.slice(values, slices[1], slices[2])
  local new = samples.slice(values, slices[3], slices[4])
  if not evidence then return test_aggregates(judgement, base, new) end
  if statistic == "mean" then return test_means(judgement, base, new) end
  local percent = reducers.percent_in(statistic) or statistic == "min" and 0 or 100
  judgement.test = "quantile"
  judgement.p, judgement.ratio_low, judgement.ratio_high =
    core.compare_quantiles(base, new, percent, CONFIDENCE)
end

---Lets Welch's test take over where it was asked for, or where ranks cannot reach the threshold.
---@param judgement moonstat.Judgement
---@param requested string
---@param threshold number
function independent.fall_back(judgement, requested, threshold)
  local evidence = judgement.evidence
  if not (evidence and evidence.welch_p) then return end
  local by_ranks = judgement.test == "u"
    or judgement.test == "quantile" and independent.is_separated(evidence)
  if not by_ranks then return end
  local constant = evidence.base.min == evidence.base.max and evidence.new.min == evidence.new.max
  local powerless = requested == "auto" and evidence.least_u_p >= threshold
  if not constant and (powerless or requested == "welch") then
    judgement.test, judgement.p = "welch", evidence.welch_p
  end
end

return independent
