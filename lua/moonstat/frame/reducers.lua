-- Statistics by name, as `summarize` computes them.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local correlation = require "moonstat.frame.correlation"
local errors = require "moonstat.util.errors"
local intervals = require "moonstat.frame.intervals"
local list = require "moonstat.util.list"

local reducers = {}

-- stylua: ignore
local NAMES = {
  "n", "missing", "sum", "mean", "stdev", "cv", "min", "max", "median", "mad", "iqr", "geomean",
  "harmonic_mean", "first", "last",
}
local INTERVAL_ENDS = { "mean_low", "mean_high", "median_low", "median_high" }
local KNOWN, IS_INTERVAL_END = list.set(NAMES), list.set(INTERVAL_ENDS)
local OF_ANY_TYPE = list.set { "n", "missing", "first", "last" }

reducers.NAMES = NAMES
reducers.DEFAULT = { "n", "mean", "stdev", "min", "median", "max" }
reducers.CONFIDENCE = 0.95
reducers.OF_PAIRS = list.set { "corr", "spearman" }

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
---@param others string[]? that the caller knows too, for the message
---@return string|number
function reducers.resolve(name, others)
  if name == "median" then return 50 end
  local resolved = KNOWN[name] and name or reducers.percent_in(name)
  if not resolved then
    local message, hint = errors.unknown("statistic", name, list.union(NAMES, others))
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

---@param name string of the statistic
---@param column moonstat.Column
---@param label string
local function check_numeric(name, column, label)
  if OF_ANY_TYPE[name] or columns.is_numeric(column) then return end
  errors.misuse(("'%s' needs numbers, but %s holds %s"):format(name, label, columns.kind(column)))
end

---@param name string
local function reject_for_one_column(name)
  if not reducers.OF_PAIRS[name] then return end
  local example = ('for example summarize({ "x", "y" }, { "%s" })'):format(name)
  errors.misuse(("'%s' needs two columns"):format(name), example)
end

---@param column moonstat.Column
---@param label string names the column in an error
---@param ids moonstat.Rows
---@param count integer of groups
---@param names string[]
---@param confidence number? of intervals
---@return moonstat.Column[]
function reducers.compute(column, label, ids, count, names, confidence)
  confidence = confidence or reducers.CONFIDENCE
  if not (confidence > 0 and confidence < 1) then
    errors.misuse "the confidence should lie between 0 and 1"
  end
  local plain = {}
  for _, name in ipairs(names) do
    reject_for_one_column(name)
    plain[#plain + 1] = not IS_INTERVAL_END[name] and reducers.resolve(name, INTERVAL_ENDS) or nil
    check_numeric(name, column, label)
  end
  local results, found = core.aggregate(column, ids, count, plain), {}
  for index, name in ipairs(names) do
    if IS_INTERVAL_END[name] then
      local centre, side = name:match "(.*)_(.*)"
      found[centre] = found[centre] or intervals[centre](column, ids, count, confidence)
      table.insert(results, index, found[centre][side])
    end
  end
  return results
end

---@param pair moonstat.Column[]
---@param labels string[] name the columns in an error
---@param ids moonstat.Rows
---@param count integer of groups
---@param name string
---@return moonstat.Column
function reducers.correlate(pair, labels, ids, count, name)
  if not reducers.OF_PAIRS[name] then
    errors.misuse(errors.unknown("two-column statistic", name, list.sorted_keys(reducers.OF_PAIRS)))
  end
  if #pair ~= 2 then reject_for_one_column(name) end
  check_numeric(name, pair[1], labels[1])
  check_numeric(name, pair[2], labels[2])
  return correlation(pair, ids, count, name == "spearman")
end

---Calls a function for each group that has rows with all the cells, with an array for each column.
---@param inputs moonstat.Column[]
---@param ids moonstat.Rows
---@param count integer of groups
---@param reduce fun(...: any[]): moonstat.Value?
---@param name string of the result
---@return moonstat.Column
function reducers.call(inputs, ids, count, reduce, name)
  local keys, none = core.row_numbers(ids), core.empty_column(1)
  for _, input in ipairs(inputs) do
    keys = core.choose(core.is_missing(input), none, keys, #input)
  end
  local order, sizes = core.sort({ keys }, #keys, {}), core.aggregate(keys, ids, count, { "n" })[1]
  local sorted = list.map(inputs, function(input) return core.take(input, order) end)
  local results, start = {}, 1
  for group = 1, count do
    local size, arrays = sizes[group], {}
    if size > 0 then
      for index, column in ipairs(sorted) do
        arrays[index] = table.move(column, start, start + size - 1, 1, {})
      end
      results[group], start = reduce(table.unpack(arrays)), start + size
    end
  end
  return columns.of(results, count, name)
end

return reducers
