-- From measurements to series that have one value at each of their points.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local col = expression.column

local POINT, SERIES, FIXED = "(point)", "(series)", { "benchmark", "metric", "unit" }

-- The aggregates to use where a tool gave no samples, the best first.
local FALLBACK_RANKS = { median = 1, mean = 2, min = 3, sum = 4 }

---One series of a history.
---@class moonstat.TimeSeries
---@field row table its benchmark, parameters, metric, unit and `better`
---@field first integer where it starts in `values` and `positions`
---@field n integer
---@field changes moonstat.Change[]
---@field limit number|false|nil under a gate
---@field is_current boolean it has a value at the newest point

---@class moonstat.Points
---@field series moonstat.TimeSeries[]
---@field values moonstat.Column
---@field positions moonstat.Column the point of each value
---@field parameters string[]
---@field failures moonstat.Frame the rows that have an `error`, with `(point)`
---@field missing_values table[] the series that the newest point names, but gives no value

---A parameter that would fragment the series is left out: one that describes the point, like a
---commit beside a date, or that only some files have, as when the formats differ.
---@param frame moonstat.Frame
---@param parameters string[]
---@param note fun(message: string)
---@return string[]
local function matching_parameters(frame, parameters, note)
  if #parameters == 0 then return parameters end
  local cells = frame:select(list.union({ POINT }, FIXED, parameters)):distinct()
  local point_count = #cells:distinct(POINT)
  for _, name in ipairs(parameters) do
    local settings = frames.bare(cells, { POINT, name }):distinct()
    local describes = #settings == point_count
      and #settings:distinct(name) > math.max(2, point_count / 2)
    local partial = false
    if #settings:where(col(name):is_present()):distinct(POINT) < point_count then
      local keys, all =
        list.union(FIXED, list.without(parameters, { name })), cells:distinct(FIXED, parameters)
      local having = all:where(col(name):is_present())
      partial = #having:distinct(keys) == #having
        and #all:distinct(keys) < #all
        and #cells:distinct(POINT, keys) == #cells
    end
    if describes or partial then
      parameters = list.without(parameters, { name })
      local reason = describes and "changes from point to point" or "is in only some of the results"
      note(("'%s' %s, so it does not tell series apart"):format(name, reason))
    end
  end
  return parameters
end

---The samples of each point, or where it has none, its best kind of aggregate.
---@param frame moonstat.Frame
---@param stat string
---@return moonstat.Frame
local function usable(frame, stat)
  frame = frame:where(col("value"):is_present())
  if #core.where(frame:column "statistic") == 0 then return frame end
  local rank_of = stat == "median" and FALLBACK_RANKS or { [stat] = 1 }
  local ranks = columns.apply(
    function(statistic) return statistic == nil and 0 or rank_of[statistic] end,
    { frame:column "statistic" },
    #frame
  )
  return frames
    .with(frame, { rank = ranks })
    :group_by(SERIES, POINT)
    :annotate("rank", { "min" })
    :where "rank == min"
end

---@param frame moonstat.Frame measurements with `(point)`
---@param parameters string[]
---@param newest integer
---@param stat string
---@param note fun(message: string)
---@return moonstat.Points
return function(frame, parameters, newest, stat, note)
  local values = columns.finite(frame:column "value")
  local infinite = #core.where(frame:column "value") - #core.where(values)
  if infinite > 0 then note(text.count(infinite, "infinite value") .. " left out") end
  frame = frames
    .with(frame, { value = values })
    :select(list.union({ POINT, "value", "statistic", "better", "error" }, FIXED, parameters))
  local failures = frame:where(col("error"):is_present())
  frame = frame:where(col("error"):is_missing())
  parameters = matching_parameters(frame, parameters, note)

  local keys = list.union(FIXED, parameters)
  local ids, firsts = core.group(frames.columns(frame, keys), #frame)
  local described = frames.take(frame:select(keys), firsts)
  local directions = core.aggregate(frame:column "better", ids, #firsts, { "last" })[1]
  described = frames.with(described, { better = directions })
  frame =
    frames.with(frame:select(POINT, "value", "statistic"), { [SERIES] = core.row_numbers(ids) })
  local cells =
    usable(frame, stat):group_by(SERIES, POINT):summarize { { "value", stat, as = "value" } }
  cells = cells:sort(SERIES, POINT)

  local series_list, first, positions, current = {}, 1, cells:column(POINT), {}
  for size in cells:group_by(SERIES):summarize("value", { "n" }):rows() do
    local is_current = positions[first + size.n - 1] == newest
    series_list[#series_list + 1] =
      { row = described[size[SERIES]], first = first, n = size.n, is_current = is_current }
    first, current[size[SERIES]] = first + size.n, is_current
  end
  local named = columns.distinct(frame:where(col(POINT):ge(newest)):column(SERIES))
  -- One that never had a value, like a counter that the machine lacks, has not been lost.
  local lost = list.filter(named, function(number) return current[number] == false end)
  return {
    series = series_list,
    values = columns.finite(cells:column "value"),
    positions = positions,
    parameters = parameters,
    failures = failures,
    missing_values = list.map(lost, function(number) return described[number] end),
  }
end
