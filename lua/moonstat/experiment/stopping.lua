-- `--until`: adding rounds until the medians are precise enough, or until the gate is decided.
local canonical = require "moonstat.experiment.canonical"
local col = require("moonstat.frame.expression").column
local comparisons = require "moonstat.analysis.compare.comparison"
local core = require "moonstat.core"
local inference = require "moonstat.stats.inference"
local list = require "moonstat.util.list"
local methods = require "moonstat.experiment.methods"
local results = require "moonstat.experiment.results"
local schedule = require "moonstat.experiment.schedule"
local series = require "moonstat.frame.series"
local stats = require "moonstat.stats.describe"
local text = require "moonstat.util.text"

-- The share by which a point's runs grow at a time. Waiting in a queue is slow, and under a
-- time budget, looking often would take longer than short runs do.
local GROWTH = { ["local"] = 0.1, slurm = 0.5, budget = 0.5 }

---How long rounds are added for.
---@class moonstat.TimeBudget
---@field seconds number
---@field rounds integer those that are made however long they take

---The points that need more runs, each with the reason; false if it only accompanies another.
---@alias moonstat.OpenPoints table<moonstat.Point, string|false>

---How far the 95% interval of the least certain median reaches from it, as a share of it.
---@param rows moonstat.Frame
---@return number? # infinite while there are too few runs for an interval; nil with no value
local function uncertainty(rows)
  local keys, widest = series.keys(rows), nil
  local medians = rows:group_by(list.union(keys, { "run" })):summarize("value", { "median" })
  for runs in medians:group_by(keys):frames() do
    local values = runs:column "median"
    local median, low, high = stats.median(values), inference.median_interval(values)
    local half_width = low and math.max(median - low, high - median) or math.huge
    widest = math.max(widest or 0, half_width == 0 and 0 or half_width / math.abs(median or 0))
  end
  return widest
end

---All the configs of a setting get the runs that one of them needs.
---@param context moonstat.RunContext
---@param all moonstat.Frame
---@return moonstat.OpenPoints
local function imprecise(context, all)
  local open, settings = {}, {}
  local metrics = context.metrics or { methods.METRIC[context.method] or "time" }
  all = all:where(col("metric"):is_in(metrics) & col("value"):is_present())
  for _, point in ipairs(context.picked) do
    local half_width = uncertainty(all:where(col("point"):eq(point.id)))
    local has_failed = context.progress.failed_points[point]
    if not half_width and not has_failed and not context.options.where then
      context.progress:warn(point, "no value of the metric that --until judges by")
    elseif half_width and half_width > context.options.precision then
      local state = half_width < math.huge and ("still ±%.3g%%"):format(100 * half_width)
      open[point] = "the median's interval is " .. (state or "unknown")
      settings[point.parameters] = true
    end
  end
  for _, point in ipairs(context.picked) do
    if settings[point.parameters] then open[point] = open[point] or false end
  end
  return open
end

---@param context moonstat.RunContext
---@param all moonstat.Frame
---@return moonstat.OpenPoints
local function undecided(context, all)
  local comparison = results.comparison(context, all)
  if not comparison then return {} end
  local function key_of(row, side)
    local key = { ["(side)"] = side, benchmark = row.benchmark }
    for _, name in ipairs(comparison.meta.parameters) do
      key[name] = row[name]
    end
    return canonical(key)
  end
  local keys, candidates, open, by = {}, {}, {}, results.sides(context, all)
  for _, number in ipairs(comparisons.context.of(comparison).undecided) do
    local row = comparison[number]
    keys[key_of(row, row.baseline)] = list.union(keys[key_of(row, row.baseline)], { row.candidate })
  end
  -- A row is named as the baseline's series is, so that leads to the baseline's point.
  for row in all:select(list.union(series.keys(all), { "point" })):distinct():rows() do
    candidates[row.point] = list.union(candidates[row.point], keys[key_of(row, row[by])])
  end
  for point, baseline in pairs(context.baselines) do
    if list.set(candidates[baseline.id])[point[context.by].name] then
      open[point] = "it is shown neither to pass nor to fail"
    end
  end
  return open
end

---@param context moonstat.RunContext
---@param open moonstat.OpenPoints loses the points that cannot be helped
---@param stored table what `schedule.stored` gives
---@return table<moonstat.Point, integer> # how many more runs each gets
local function more_runs(context, open, stored)
  local budget, pace = context.budget, 1e-9
  local max, growth = context.options.max_runs, GROWTH[budget and "budget" or context.options.on]
  local failed, needy, wanted = context.progress.failed_points, {}, {}
  for point in pairs(open) do
    if failed[point] or failed[context.baselines[point]] then open[point] = nil end
    if open[point] and #stored[point].usable < max then needy[point.parameters] = true end
    pace = pace + context.progress:pace(point)
  end
  for point in pairs(open) do
    local count = #stored[point].usable
    local affordable = budget
      and math.max((budget.seconds - context.progress.seconds) // pace, budget.rounds - count)
    wanted[point] = needy[point.parameters]
      and math.min(math.max(1, math.floor(count * growth)), max - count, affordable or max)
  end
  return wanted
end

---Adds rounds for as long as the job's rule asks for them.
---@param context moonstat.RunContext
return function(context)
  local rule = context.peeks and undecided or context.options.precision and imprecise
  while rule and not (core.stop_signal() or context.progress.has_given_up) do
    local stored = schedule.stored(context, context.store)
    local open = rule(context, results.measurements(context, stored, true))
    local rounds = schedule.rounds(context, context.store, more_runs(context, open, stored))
    if not rounds[1] and context.budget then return end
    if not rounds[1] then
      local cap = text.count(context.options.max_runs, "run")
      for _, point in ipairs(list.filter(context.points, function(point) return open[point] end)) do
        context.progress:warn(point, ("at the cap of %s, %s"):format(cap, open[point]))
      end
      return
    end
    context.make(rounds)
  end
end
