-- The tests and intervals of `moonstat.stats`. They leave out missing and infinite cells.
local change_points = require "moonstat.stats.changes"
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local reducers = require "moonstat.frame.reducers"
local stats = require "moonstat.stats.describe"

local inference = {}

local RESAMPLES, CELLS_PER_BATCH = 10000, 1 << 20

---@param samples moonstat.Samples
---@return moonstat.Column? # nil if no value is left
local function sample_of(samples)
  local column = columns.finite_samples(samples)
  local present = core.where(column)
  return #present > 0 and core.take(column, present) or nil
end

---@param value number?
---@param default number
---@param what string
---@return number
local function probability_or(value, default, what)
  errors.expect(value, "number|nil", what)
  if value and not (value > 0 and value < 1) then
    errors.misuse(what .. " should lie between 0 and 1")
  end
  return value or default
end

---@param samples moonstat.Samples
---@return { n: integer, mean: number?, stdev: number? }
local function moments_of(samples)
  return stats.describe(columns.finite_samples(samples), { "n", "mean", "stdev" })
end

---Mann and Whitney's two-sided U test. It is exact up to 2,500 pairs, or 625 with ties.
---@param first moonstat.Samples
---@param second moonstat.Samples
---@return { u: number, p: number, exact: boolean }? # `u` counts the pairs that the first wins
function inference.mann_whitney(first, second)
  local left, right = sample_of(first), sample_of(second)
  return left and right and core.mann_whitney(left, right)
end

---Welch's two-sided t test of the second mean minus the first, with that difference's interval.
---@param first moonstat.Samples
---@param second moonstat.Samples
---@param confidence number? 0.95 by default
---@return { t: number?, df: number?, p: number?, difference: number, low: number, high: number }?
function inference.welch(first, second, confidence)
  local left, right = moments_of(first), moments_of(second)
  local test = core.welch(left, right, probability_or(confidence, 0.95, "the confidence"))
  if left.n < 2 or right.n < 2 or not test.margin then return nil end
  local difference = right.mean - left.mean
  return {
    t = test.t,
    df = test.df,
    p = test.p,
    difference = difference,
    low = difference - test.margin,
    high = difference + test.margin,
  }
end

---Student's interval of the mean.
---@param samples moonstat.Samples
---@param confidence number? 0.95 by default
---@return number? low
---@return number? high
function inference.mean_interval(samples, confidence)
  local sample = sample_of(samples)
  if sample then
    return core.mean_interval(sample, probability_or(confidence, 0.95, "the confidence"))
  end
end

---The interval of the median, from order statistics. At 95% it needs six samples.
---@param samples moonstat.Samples
---@param confidence number? 0.95 by default
---@return number? low
---@return number? high
function inference.median_interval(samples, confidence)
  local sample = sample_of(samples)
  if sample then
    return core.median_interval(sample, probability_or(confidence, 0.95, "the confidence"))
  end
end

---@class moonstat.BootstrapOptions
---@field confidence number? 0.95 by default.
---@field resamples integer? 10,000 by default.
---@field seed integer? 1 by default.

---@param options moonstat.BootstrapOptions?
---@return number confidence, integer resamples, integer seed
local function bootstrap_settings(options)
  options = errors.check_options(
    options,
    { confidence = "number", resamples = "integer", seed = "integer" }
  )
  if (options.resamples or 1) < 1 then errors.misuse "there should be at least one resample" end
  return probability_or(options.confidence, 0.95, "the confidence"),
    options.resamples or RESAMPLES,
    options.seed or 1
end

---The percentile bootstrap interval of any statistic, such as "p99". The seed makes it repeatable.
---@param samples moonstat.Samples
---@param statistic string
---@param options moonstat.BootstrapOptions?
---@return number? low
---@return number? high
function inference.bootstrap(samples, statistic, options)
  local confidence, resamples, seed = bootstrap_settings(options)
  local sample, estimates = sample_of(samples), {}
  reducers.resolve(statistic)
  if not sample or #sample < 2 then return nil, nil end
  local step = math.max(1, CELLS_PER_BATCH // #sample)
  for first = 1, resamples, step do
    local count, runs = math.min(step, resamples - first + 1), {}
    for index = 1, count do
      runs[2 * index - 1], runs[2 * index] = index, #sample
    end
    local drawn =
      core.take(sample, core.draw_rows(count * #sample, #sample, seed * 1000003 + first))
    table.insert(
      estimates,
      reducers.compute(drawn, "the samples", core.runs(runs, 0), count, { statistic })[1]
    )
  end
  local all, tail = core.concat(estimates), 50 * (1 - confidence)
  return stats.percentile(all, tail), stats.percentile(all, 100 - tail)
end

---The interval of the new median over the base's, as `moonstat.compare` gives it.
---@param base moonstat.Samples
---@param new moonstat.Samples
---@param options moonstat.BootstrapOptions?
---@return number? low
---@return number? high
function inference.ratio_interval(base, new, options)
  local left, right = sample_of(base), sample_of(new)
  if not (left and right) then return nil, nil end
  local slices = { 1, #left, #left + 1, #right }
  local pair =
    core.compare_pairs(core.concat { left, right }, slices, bootstrap_settings(options))[1]
  return pair.low, pair.high
end

---Adjusts p-values for having made many tests. Missing ones stay missing, and are not counted.
---@param p moonstat.Samples
---@param method "bh"|"holm" Benjamini and Hochberg's, or Holm's
---@return number[]
function inference.adjust(p, method)
  if method ~= "bh" and method ~= "holm" then
    errors.misuse(errors.unknown("method", method, { "bh", "holm" }))
  end
  local column = columns.finite_samples(p)
  local range = stats.describe(column, { "min", "max" })
  if range.min and (range.min < 0 or range.max > 1) then
    errors.misuse "p-values lie from 0 to 1"
  end
  return core.adjust(column, method):values()
end

---The positions of the samples outside Tukey's fences.
---@param samples moonstat.Samples
---@param reach number? in interquartile ranges beyond the quartiles; 1.5 by default
---@return integer[]
function inference.outliers(samples, reach)
  errors.expect(reach, "number|nil", "the reach")
  local column, sample = columns.of_samples(samples), sample_of(samples)
  if not sample then return {} end
  local low, high = core.fences(sample, reach or 1.5)
  local below = core.compare("<", column, columns.scalar(low), #column)
  local above = core.compare(">", column, columns.scalar(high), #column)
  return core.row_numbers(core.where(core.choose(below, below, above, #column))):values()
end

---How the median moves from the first third of the samples to the last, as with a warm-up. It needs
---six samples.
---@param samples moonstat.Samples in the order in which they were measured
---@return number? change as a share of the first third's median
---@return number? p of the U test between those thirds
function inference.drift(samples)
  local sample = sample_of(samples)
  if sample then return core.drift(sample) end
end

---The samples per side that would decide, with 80% power, a comparison like this one: by
---showing the change, or that it lies within the noise band. Nil if that takes over 10,000.
---@param base moonstat.Samples positive
---@param new moonstat.Samples positive
---@param options { alpha: number?, noise: number? }? by default 0.05 and 0.01
---@return integer?
function inference.samples_needed(base, new, options)
  options = errors.check_options(options, { alpha = "number", noise = "number" })
  local sides = list.map({ base, new }, function(samples)
    local column = columns.finite_samples(samples)
    if (stats.min(column) or 1) <= 0 then errors.misuse "the samples should be positive" end
    return moments_of(core.math("log", column))
  end)
  return core.samples_needed(
    sides[1],
    sides[2],
    probability_or(options.alpha, 0.05, "alpha"),
    math.log(1 + (options.noise or 0.01))
  )
end

---@class moonstat.ChangeOptions
---@field min_segment integer? The fewest points that make a level; 5 by default.
---@field noise moonstat.Limit? Smaller changes do not count; "1%" by default.
---@field alpha number? The chance that a series without a change gets one; 0.01 by default.
---@field seed integer? Of the permutation test; 1 by default.

---Where the level of a series changes. `at` is the position of the new level's first sample, and
---`before` and `after` are the medians of the two levels.
---@param samples moonstat.Samples oldest first
---@param options moonstat.ChangeOptions?
---@return { at: integer, before: number, after: number }[]
function inference.changes(samples, options)
  local settings = change_points.settings(errors.check_options(options, change_points.OPTIONS))
  local column = columns.finite_samples(samples)
  local present = core.where(column)
  if #present == 0 then return {} end
  return list.map(
    change_points.detect(core.take(column, present), { 1, #present, 0 }, settings)[1],
    function(change)
      return { at = present[change.at], before = change.before, after = change.after }
    end
  )
end

return inference
