-- Runs that were made together are compared round by round, so that drift cancels.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local samples = require "moonstat.analysis.compare.samples"
local stats = require "moonstat.stats.describe"

local paired = {}

local CONFIDENCE = 0.95

---@param matching moonstat.Matching
---@param cell moonstat.Cell
---@param name string
---@return moonstat.Frame
local function rounds_of(matching, cell, name)
  return frames.new({ "round", name }, {
    round = samples.slice(matching.rounds --[[@as moonstat.Column]], cell.first, cell.n),
    [name] = samples.slice(matching.values, cell.first, cell.n),
  }, cell.n)
end

---Keeps the rounds that both sides have, and points each judgement's `slices` at them.
---@param judgements moonstat.Judgement[] with samples on both sides
---@param matching moonstat.Matching
---@param pairing "rounds"|"order"
---@return moonstat.Column values
function paired.align(judgements, matching, pairing)
  local parts, first = {}, 1
  for _, judgement in ipairs(judgements) do
    local series = judgement.series
    local base, new = series.cells[1], series.cells[judgement.side]
    local both =
      rounds_of(matching, base, "base"):join(rounds_of(matching, new, "new"), "round"):sort "round"
    if pairing == "order" and base.n ~= new.n and not matching.by_file then
      local message = "pairs need as many samples on each side, and '%s' has %d and %d"
      errors.misuse(message:format(series.row.benchmark, base.n, new.n))
    end
    judgement.slices = #both > 0 and { first, #both, first + #both, #both } or nil
    if #both > 0 then
      judgement.base_n, judgement.new_n, first = #both, #both, first + 2 * #both
      judgement.base = stats[series.statistic](both:column "base")
      judgement.new = stats[series.statistic](both:column "new")
      parts[#parts + 1], parts[#parts + 2] = both:column "base", both:column "new"
    end
  end
  return parts[1] and core.concat(parts) or matching.values
end

---@param operator string
---@param left moonstat.Column
---@param right moonstat.Column|number
---@return moonstat.Column
local function compute(operator, left, right)
  if type(right) == "number" then right = columns.scalar(right) end
  return core.arithmetic(operator, left, right, #left)
end

---Each round's change: the logarithm of its ratio, or where there is none, its difference.
---@param judgement moonstat.Judgement
---@param values moonstat.Column
---@return moonstat.Column changes
---@return fun(change: number): number? # the ratio that one stands for
local function changes_of(judgement, values)
  local slices, evidence = judgement.slices or {}, judgement.evidence or {}
  local rounds = frames.new({ "base", "new" }, {
    base = samples.slice(values, slices[1], slices[2]),
    new = samples.slice(values, slices[3], slices[4]),
  }, slices[2])
  judgement.logarithmic = evidence.logarithmic and judgement.series.statistic == "median"
  local formula = judgement.logarithmic and "log(new) - log(base)" or "new - base"
  local function from_difference(change)
    return judgement.base ~= 0 and 1 + change / judgement.base or nil
  end
  return rounds:derive({ change = formula }):column "change",
    judgement.logarithmic and math.exp or from_difference
end

---Wilcoxon's signed-rank test; or Student's, for means and where ranks cannot reach the threshold.
---@param judgement moonstat.Judgement
---@param values moonstat.Column
---@param settings moonstat.CompareSettings
---@param threshold number
function paired.test(judgement, values, settings, threshold)
  local changes, ratio_of = changes_of(judgement, values)
  if #changes < 2 then return end
  local of_means = judgement.series.statistic == "mean"
  local ranks, moments = core.signed_rank(changes, CONFIDENCE), stats.describe(changes)
  local standard_error = moments.stdev / math.sqrt(#changes)
  local centre, low, high = ranks.shift, ranks.shift_low, ranks.shift_high
  if of_means or not low then
    local margin = standard_error * core.student_critical_value(1 - CONFIDENCE, #changes - 1)
    centre = of_means and moments.mean or centre
    low, high = centre - margin, centre + margin
  end
  judgement.test, judgement.p, judgement.changes = "paired", ranks.p, changes
  if settings.sequential then
    local falling = core.peak_e_value(compute("*", changes, -1.0))
    judgement.p = math.min(1.0, 2 / math.max(core.peak_e_value(changes), falling))
  elseif (of_means or 2 / 2 ^ #changes > threshold) and moments.min < moments.max then
    judgement.p = core.student_p(moments.mean / standard_error, #changes - 1)
  end
  judgement.ratio, low, high = ratio_of(centre), ratio_of(low or centre), ratio_of(high or centre)
  if low and high then
    judgement.ratio_low, judgement.ratio_high = math.min(low, high), math.max(low, high)
  end
  if judgement.logarithmic then
    judgement.shift = judgement.ratio
    judgement.shift_low, judgement.shift_high = judgement.ratio_low, judgement.ratio_high
  end
end

---Whether the rounds have shown a series to be within its limit, however often one has looked.
---@param judgement moonstat.Judgement with `changes`
---@param limit number
---@param alpha number
---@return boolean
function paired.rules_out(judgement, limit, alpha)
  local sign = judgement.series.row.better == "higher" and -1.0 or 1.0
  local bound = judgement.logarithmic and math.log(math.max(1 + sign * limit, 1e-300))
    or sign * limit * math.abs(judgement.base)
  local margins = compute("*", compute("-", judgement.changes, bound), -sign)
  return core.peak_e_value(margins) >= 1 / alpha
end

return paired
