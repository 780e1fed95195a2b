-- Statistics by name, as `summarize` computes them.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"

local reducers = {}

-- stylua: ignore
local NAMES = {
  "n", "missing", "sum", "mean", "stdev", "cv", "min", "max", "median", "mad", "iqr", "geomean",
  "harmonic_mean", "first", "last",
}
local KNOWN = list.set(NAMES)
local OF_ANY_TYPE = list.set { "n", "missing", "first", "last" }

reducers.NAMES = NAMES
reducers.DEFAULT = { "n", "mean", "stdev", "min", "median", "max" }

---Statistics that are not in the unit of the values.
reducers.UNITLESS = list.set { "n", "missing", "cv" }

---@param name any
---@return number? # the percent, if the name is like p99.9
function reducers.percent_in(name)
  local percent = type(name) == "string" and core.parse_number(name:match "^p(%d[%d.]*)$" or "")
  return percent and percent <= 100 and percent or nil
end

---The core's name for a statistic; raises if there is no such statistic.
---@param name string
---@return string|number
function reducers.resolve(name)
  if name == "median" then return 50 end
  local resolved = KNOWN[name] and name or reducers.percent_in(name)
  if not resolved then
    local message, hint = errors.unknown("statistic", name, NAMES)
    errors.misuse(message, hint .. ", and percentiles from 'p0' to 'p100', such as 'p99.9'")
  end
  return resolved --[[@as string]]
end

---The statistic that a comparison or a history is about, in one spelling.
---@param name string?
---@return string # median, mean, min, max, or a percentile such as p99
function reducers.location(name)
  name = name or "median"
  local percent = reducers.percent_in(name)
  if not (percent or list.set({ "median", "mean", "min", "max" })[name]) then
    errors.misuse(
      ("cannot compare the statistic '%s'"):format(name),
      "use median, mean, min, max or a percentile such as p99"
    )
  end
  return not percent and name
    or ({ [0] = "min", [50] = "median", [100] = "max" })[percent]
    or "p" .. core.format_number(percent --[[@as number]])
end

---@param column moonstat.Column
---@param label string names the column in an error
---@param ids moonstat.Rows
---@param count integer of groups
---@param names string[]
---@return moonstat.Column[]
function reducers.compute(column, label, ids, count, names)
  local statistics = list.map(names, reducers.resolve)
  for _, name in ipairs(names) do
    if not OF_ANY_TYPE[name] and not columns.is_numeric(column) then
      errors.misuse(
        ("'%s' needs numbers, but %s holds %s"):format(name, label, columns.kind(column))
      )
    end
  end
  return core.aggregate(column, ids, count, statistics)
end

return reducers
