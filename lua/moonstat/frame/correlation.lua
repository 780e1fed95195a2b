-- The correlation of two columns, group by group.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"

---@param operator string
---@param left moonstat.Column
---@param right moonstat.Column
---@return moonstat.Column
local function calculate(operator, left, right) return core.arithmetic(operator, left, right, #left) end

---@param column moonstat.Column
---@param ids moonstat.Rows
---@param count integer
---@return moonstat.Column # missing throughout a group that does not vary
local function standardized(column, ids, count)
  -- Without the first value, time stamps keep their digits as reals.
  column =
    calculate("-", column, core.take(core.aggregate(column, ids, count, { "first" })[1], ids))
  local mean, stdev = table.unpack(core.aggregate(column, ids, count, { "mean", "stdev" }))
  return calculate("/", calculate("-", column, core.take(mean, ids)), core.take(stdev, ids))
end

---Pearson's coefficient of the rows that have both cells, or that of their ranks: Spearman's.
---@param pair moonstat.Column[] of numbers
---@param ids moonstat.Rows
---@param count integer of groups
---@param of_ranks boolean
---@return moonstat.Column
return function(pair, ids, count, of_ranks)
  local function scores(own, other)
    local column = core.choose(other, own, core.empty_column(1), #own)
    return standardized(of_ranks and core.rank(column, ids, count, "average") or column, ids, count)
  end
  local function products(left, right)
    return core.aggregate(calculate("*", left, right), ids, count, { "sum" })[1]
  end
  local x, y = scores(pair[1], pair[2]), scores(pair[2], pair[1])
  local spread = core.math("sqrt", calculate("*", products(x, x), products(y, y)))
  local coefficient = calculate("/", products(x, y), spread)
  return calculate("max", calculate("min", coefficient, columns.scalar(1)), columns.scalar(-1))
end
