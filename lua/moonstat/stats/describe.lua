-- Descriptive statistics of a column or an array.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local reducers = require "moonstat.frame.reducers"

---The statistics of a column or an array. Each gives nil where the samples do not define it.
---@class moonstat.stats
---@field n fun(samples: moonstat.Samples): integer The number of cells that are present.
---@field missing fun(samples: moonstat.Samples): integer The number of cells that are missing.
---@field sum fun(samples: moonstat.Samples): number? Exact for integers, compensated for reals.
---@field mean fun(samples: moonstat.Samples): number?
---@field stdev fun(samples: moonstat.Samples): number? The sample standard deviation.
---@field cv fun(samples: moonstat.Samples): number? The standard deviation over the absolute mean.
---@field min fun(samples: moonstat.Samples): number?
---@field max fun(samples: moonstat.Samples): number?
---@field median fun(samples: moonstat.Samples): number?
---@field mad fun(samples: moonstat.Samples): number? The median absolute deviation, unscaled.
---@field iqr fun(samples: moonstat.Samples): number? The 75th percentile minus the 25th.
---@field geomean fun(samples: moonstat.Samples): number? Of positive samples only.
---@field harmonic_mean fun(samples: moonstat.Samples): number? Of positive samples only.
---@field first fun(samples: moonstat.Samples): any The first cell that is present.
---@field [string] function
---@field last fun(samples: moonstat.Samples): any The last cell that is present.
local stats = {}

---Several statistics at once, by name.
---@param samples moonstat.Samples
---@param statistics string[]? n, mean, stdev, min, median and max by default
---@return table<string, any>
function stats.describe(samples, statistics)
  local names = list.of(statistics or reducers.DEFAULT)
  local column, described = columns.of_samples(samples), {}
  local results = reducers.compute(column, "the array", core.runs({ 1, #column }, 0), 1, names)
  for index, name in ipairs(names) do
    described[name] = results[index][1]
  end
  return described
end

---A percentile, interpolated linearly. `stats.p99(samples)` is short for this.
---@param samples moonstat.Samples
---@param percent number from 0 to 100
---@return number?
function stats.percentile(samples, percent)
  if type(percent) ~= "number" or percent < 0 or percent > 100 or percent ~= percent then
    errors.misuse "a percentile is a number from 0 to 100"
  end
  local name = "p"
    .. (percent < 1e-4 and ("%.20f"):format(math.abs(percent)) or core.format_number(percent))
  return stats.describe(samples, { name })[name]
end

---@param name string
---@param x moonstat.Samples
---@param y moonstat.Samples
---@return number?
local function correlate(name, x, y)
  local pair = { columns.of_samples(x), columns.of_samples(y) }
  if #pair[1] ~= #pair[2] then
    errors.misuse(("there are %d values of x for %d of y"):format(#pair[1], #pair[2]))
  end
  return reducers.correlate(pair, { "x", "y" }, core.runs({ 1, #pair[1] }, 0), 1, name)[1]
end

---Pearson's correlation coefficient, of the points that have both cells.
---@param x moonstat.Samples
---@param y moonstat.Samples
---@return number?
function stats.corr(x, y) return correlate("corr", x, y) end

---Spearman's rank correlation coefficient, of the points that have both cells.
---@param x moonstat.Samples
---@param y moonstat.Samples
---@return number?
function stats.spearman(x, y) return correlate("spearman", x, y) end

---@param name string
---@return fun(samples: moonstat.Samples): any
local function single(name)
  return function(samples) return stats.describe(samples, { name })[name] end
end

for _, name in ipairs(reducers.NAMES) do
  stats[name] = single(name)
end

-- `stats.p99`, and any other percentile.
return setmetatable(stats, {
  __index = function(_, name) return reducers.percent_in(name) and single(name) end,
})
