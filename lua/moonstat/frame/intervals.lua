-- Confidence intervals, group by group. What depends only on a group's size is found once a size.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"

local intervals = {}

---Student's interval.
---@param column moonstat.Column
---@param ids moonstat.Rows
---@param count integer of groups
---@param confidence number
---@return { low: moonstat.Column, high: moonstat.Column }
function intervals.mean(column, ids, count, confidence)
  local sizes, mean, stdev =
    table.unpack(core.aggregate(column, ids, count, { "n", "mean", "stdev" }))
  local factors = columns.apply(
    function(n) return n > 1 and core.student_critical_value(1 - confidence, n - 1) / n ^ 0.5 or nil end,
    { sizes },
    count
  )
  local margin = core.arithmetic("*", stdev, factors, count)
  return {
    low = core.arithmetic("-", mean, margin, count),
    high = core.arithmetic("+", mean, margin, count),
  }
end

---The interval between two order statistics.
---@param column moonstat.Column
---@param ids moonstat.Rows
---@param count integer of groups
---@param confidence number
---@return { low: moonstat.Column, high: moonstat.Column }
function intervals.median(column, ids, count, confidence)
  local sizes = core.aggregate(column, ids, count, { "n" })[1]
  local ranks, ends = core.rank(column, ids, count, "first"), {}
  for index, side in ipairs { "low", "high" } do
    -- The interval of the numbers from 1 to n is the two ranks.
    local wanted = columns.apply(function(n)
      local numbers = columns.finite(core.row_numbers(core.runs({ 1, n }, 1)))
      return n > 0 and select(index, core.median_interval(numbers, confidence)) or nil
    end, { sizes }, count)
    local is_end = core.compare("==", ranks, core.take(wanted, ids), #column)
    local cells = core.choose(is_end, column, core.empty_column(1), #column)
    ends[side] = core.aggregate(cells, ids, count, { "first" })[1]
  end
  return ends
end

return intervals
