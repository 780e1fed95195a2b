-- The rows of a frame in groups, and what can be done group by group.
local core = require "moonstat.core"
local evaluate = require "moonstat.expression.evaluate"
local expression = require "moonstat.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.list"
local problem = require "moonstat.problem"
local stats = require "moonstat.stats"

local groups = {}

---`#groups` is the number of groups.
---@class moonstat.Groups
---@field package frame moonstat.Frame
---@field package keys string[]
---@field package ids moonstat.Rows
---@field package firsts moonstat.Rows
---@operator len: integer
local Groups = {}

local metatable = { __index = Groups, __name = "moonstat.groups" }

-- With no keys there is one group, even of no rows: its `n` is 0.
function metatable.__len(self) return #self.keys == 0 and 1 or #self.firsts end

function metatable.__tostring(self)
  return ("%d groups by %s"):format(#self, table.concat(self.keys, ", "))
end

---@param frame moonstat.Frame
---@param keys string[]
---@return moonstat.Groups
function groups.new(frame, keys)
  local ids, firsts = core.group(frames.columns(frame, keys), #frame)
  return setmetatable({ frame = frame, keys = keys, ids = ids, firsts = firsts }, metatable)
end

---One statistic of one column: `{ "ms", "sum", as = "total" }`.
---@class moonstat.Aggregate
---@field [1] string|moonstat.Expression|function A column's name, or a formula.
---@field [2] string The statistic.
---@field as string? The name of the result; the statistic's by default.

---@param value any
---@param statistics any
---@return moonstat.Aggregate[]
local function aggregates_in(value, statistics)
  problem.expect(value, "string|function|table", "what to summarize")
  if type(value) ~= "table" or expression.is(value) then
    return list.map(list.of(statistics or stats.DEFAULT), function(name) return { value, name } end)
  end
  if #value == 0 or type(value[1]) ~= "table" then
    problem.misuse(
      "what to summarize should be a column, or a list of aggregates",
      'for example summarize("ms", { "mean" }) or summarize { { "ms", "sum", as = "total" } }'
    )
  end
  for _, aggregate in ipairs(value) do
    problem.check_options(aggregate, { "string|table|function", "string", as = "string" }, "key")
    if not (aggregate[1] and aggregate[2]) then
      problem.misuse("an aggregate needs a column and a statistic", 'for example { "ms", "sum" }')
    end
  end
  return value
end

---A row for each group: its keys, then statistics. Either `summarize("ms", { "n", "mean" })`, or
---for several columns `summarize { { "ms", "sum", as = "total" }, { "kb", "max" } }`.
---@param value string|moonstat.Expression|function|moonstat.Aggregate[]
---@param statistics string[]? n, mean, stdev, min, median and max by default
---@return moonstat.Frame
function Groups:summarize(value, statistics)
  local frame, known_units = self.frame, self.frame.meta.units or {}
  local aggregates = aggregates_in(value, statistics)
  local names, cells, units = {}, {}, {}
  for _, input in ipairs(list.union(list.map(aggregates, function(entry) return entry[1] end))) do
    local own = list.filter(aggregates, function(entry) return entry[1] == input end)
    local named = type(input) == "string"
    local column = named and frame:column(input) or evaluate.column(input, frame)
    local label = named and ("column '%s'"):format(input) or "the expression"
    local wanted = list.map(own, function(entry) return entry[2] end)
    for index, result in ipairs(stats.aggregate(column, label, self.ids, #self, wanted)) do
      local name = own[index].as or wanted[index]
      cells[name] = result
      units[name] = not stats.UNITLESS[wanted[index]] and known_units[input] or nil
    end
  end
  local parameters = frame.meta.parameters and {}
  local is_parameter = list.set(frame.meta.parameters)
  for index, key in ipairs(self.keys) do
    local name = cells[key] and "param." .. key or key
    names[index], units[name] = name, known_units[key]
    cells[name] = core.take(frame:column(key), self.firsts)
    if parameters and is_parameter[key] then parameters[#parameters + 1] = name end
  end
  for _, entry in ipairs(aggregates) do
    names[#names + 1] = entry.as or entry[2]
  end
  return frames.new(names, cells, #self, frame):with_meta { units = units, parameters = parameters }
end

---The rows that remain without the first and last few of each group, in the frame's order.
---@param first integer
---@param last integer? the same as `first` by default
---@return moonstat.Frame
function Groups:trim(first, last)
  local head = math.min(frames.check_count(first), #self.frame)
  local tail = math.min(frames.check_count(last or first), #self.frame)
  return frames.take(self.frame, core.trim(self.ids, #self, head, tail))
end

return groups
