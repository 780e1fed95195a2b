-- The functions of expressions that look at other rows: those of the same group, in row order.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local reducers = require "moonstat.frame.reducers"

local TIES = { "average", "min", "max", "first", "dense" }
local ROLLING = { "n", "sum", "mean", "stdev", "cv", "min", "max", "median" }
local MAX_ROWS = 0xFFFFFFFE

---A function of a column in groups. Its other arguments are constants.
---@class moonstat.Window: moonstat.Function
---@field over fun(column: moonstat.Column, ids: moonstat.Rows, count: integer, ...): any

---@type table<string, moonstat.Window>
local windows = {}

windows.shift = {
  min_arguments = 1,
  max_arguments = 2,
  over = function(column, ids, count, distance)
    errors.expect(distance, "integer|nil", "the distance of 'shift'")
    return core.take(column, core.shifted_rows(ids, count, distance or 1))
  end,
}

windows.cumsum = { min_arguments = 1, max_arguments = 1, takes = "numbers", over = core.cumsum }

windows.rank = {
  min_arguments = 1,
  max_arguments = 2,
  over = function(column, ids, count, ties)
    if ties ~= nil and not list.set(TIES)[ties] then
      errors.misuse(errors.unknown("method", ties, TIES))
    end
    return core.rank(column, ids, count, ties or "average")
  end,
}

windows.rolling = {
  min_arguments = 3,
  max_arguments = 4,
  takes = "numbers",
  over = function(column, ids, count, width, statistic, min_count)
    errors.expect(width, "integer", "the width of 'rolling'")
    errors.expect(min_count, "integer|nil", "the minimum count of 'rolling'")
    min_count = min_count or width
    if min_count < 1 or min_count > width then
      errors.misuse "'rolling' needs a width of at least 1, and a minimum count from 1 to the width"
    end
    if not (list.set(ROLLING)[statistic] or reducers.percent_in(statistic)) then
      local message, hint = errors.unknown("rolling statistic", statistic, ROLLING)
      errors.misuse(message, hint .. ", and percentiles such as 'p99'")
    end
    width, min_count = math.min(width, MAX_ROWS), math.min(min_count, MAX_ROWS)
    return core.rolling(column, ids, count, reducers.resolve(statistic), width, min_count)
  end,
}

return windows
