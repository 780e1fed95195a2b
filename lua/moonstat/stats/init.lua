-- Statistics by name, for frames and for single columns or arrays.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"

local stats = {}

-- stylua: ignore
local NAMES = {
  "n", "missing", "sum", "mean", "stdev", "cv", "min", "max", "median", "mad", "iqr", "geomean",
  "harmonic_mean", "first", "last",
}
local KNOWN = list.set(NAMES)
local OF_ANY_TYPE = list.set { "n", "missing", "first", "last" }

stats.DEFAULT = { "n", "mean", "stdev", "min", "median", "max" }

---Statistics that are not in the unit of the values.
stats.UNITLESS = list.set { "n", "missing", "cv" }

---@param name any
---@return number? # the percent, if the name is like p99.9
local function percent_in(name)
  local percent = type(name) == "string" and core.parse_number(name:match "^p(%d[%d.]*)$" or "")
  return percent and percent <= 100 and percent or nil
end

---The core's word for a statistic; raises if there is no such statistic.
---@param name string
---@return string|number
function stats.resolve(name)
  if name == "median" then return 50 end
  local resolved = KNOWN[name] and name or percent_in(name)
  if not resolved then
    local message, hint = errors.unknown("statistic", name, NAMES)
    errors.misuse(message, hint .. ", and percentiles from 'p0' to 'p100', such as 'p99.9'")
  end
  return resolved --[[@as string]]
end

---@param column moonstat.Column
---@param label string names the column in an error
---@param ids moonstat.Rows
---@param count integer of groups
---@param names string[]
---@return moonstat.Column[]
function stats.aggregate(column, label, ids, count, names)
  local statistics = list.map(names, stats.resolve)
  for _, name in ipairs(names) do
    if not OF_ANY_TYPE[name] and not columns.is_numeric(column) then
      errors.misuse(
        ("'%s' needs numbers, but %s holds %s"):format(name, label, columns.kind(column))
      )
    end
  end
  return core.aggregate(column, ids, count, statistics)
end

---A column, or an array whose holes and NaNs are missing.
---@alias moonstat.Samples moonstat.Column|number[]

---@param samples moonstat.Samples
---@return moonstat.Column
function stats.column_of(samples)
  if core.is_column(samples) then
    return samples --[[@as moonstat.Column]]
  end
  errors.expect(samples, "table", "the samples")
  if (getmetatable(samples) or {}).__name == "moonstat.frame" then
    errors.misuse("the samples should be a column, not a frame", 'use frame:column "name"')
  end
  local length = math.tointeger(rawget(samples --[[@as table]], "n")) or 0
  for key in pairs(samples) do
    if math.type(key) == "integer" and key >= 1 then
      length = math.max(length, key)
    elseif key ~= "n" then
      errors.misuse(
        ("the samples should be a column or an array, but have the key '%s'"):format(key)
      )
    end
  end
  return columns.of(samples --[[@as table]], length)
end

---The statistics of a column or an array. Each gives nil where the samples do not define it.
---@class moonstat.stats
---@field n fun(samples: moonstat.Samples): integer The number of cells that are present.
---@field missing fun(samples: moonstat.Samples): integer The number of cells that are missing.
---@field sum fun(samples: moonstat.Samples): number? Exact for integers, compensated for reals.
---@field mean fun(samples: moonstat.Samples): number?
---@field stdev fun(samples: moonstat.Samples): number? The sample standard deviation.
---@field cv fun(samples: moonstat.Samples): number? The standard deviation over the mean's size.
---@field min fun(samples: moonstat.Samples): number?
---@field max fun(samples: moonstat.Samples): number?
---@field median fun(samples: moonstat.Samples): number?
---@field mad fun(samples: moonstat.Samples): number? The median absolute deviation, unscaled.
---@field iqr fun(samples: moonstat.Samples): number? The 75th percentile less the 25th.
---@field geomean fun(samples: moonstat.Samples): number? Of positive samples only.
---@field harmonic_mean fun(samples: moonstat.Samples): number? Of positive samples only.
---@field first fun(samples: moonstat.Samples): any The first cell that is present.
---@field [string] function
---@field last fun(samples: moonstat.Samples): any The last cell that is present.
local public = {}
stats.public = public

---Several statistics at once, by name.
---@param samples moonstat.Samples
---@param names string[]? n, mean, stdev, min, median and max by default
---@return table<string, any>
function public.describe(samples, names)
  names = list.of(names or stats.DEFAULT)
  local column, described = stats.column_of(samples), {}
  local results = stats.aggregate(column, "the array", core.runs({ 1, #column }, 0), 1, names)
  for index, name in ipairs(names) do
    described[name] = results[index][1]
  end
  return described
end

---A percentile, interpolated linearly. `stats.p99(samples)` is short for this.
---@param samples moonstat.Samples
---@param percent number from 0 to 100
---@return number?
function public.percentile(samples, percent)
  if type(percent) ~= "number" or percent < 0 or percent > 100 or percent ~= percent then
    errors.misuse "a percentile is a number from 0 to 100"
  end
  local name = "p"
    .. (percent < 1e-4 and ("%.20f"):format(math.abs(percent)) or core.format_number(percent))
  return public.describe(samples, { name })[name]
end

---@param name string
---@return fun(samples: moonstat.Samples): any
local function single(name)
  return function(samples) return public.describe(samples, { name })[name] end
end

for _, name in ipairs(NAMES) do
  public[name] = single(name)
end

-- The tests, intervals and fits are loaded when they are first used.
setmetatable(public, {
  __index = function(_, name)
    return percent_in(name) and single(name) or require("moonstat.stats.inference")[name]
  end,
  __pairs = function()
    for name, value in pairs(require "moonstat.stats.inference") do
      public[name] = value
    end
    return next, public
  end,
})

return stats
