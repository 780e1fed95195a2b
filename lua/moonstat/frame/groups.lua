-- The rows of a frame in groups, and what can be done group by group.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local evaluate = require "moonstat.frame.expression.evaluate"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame.frame"
local list = require "moonstat.util.list"
local reducers = require "moonstat.frame.reducers"

---@class moonstat.Frame
local Frame = {}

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

---Groups the rows that agree in some columns. Groups keep the order of their first rows.
---@param ... string|string[]
---@return moonstat.Groups
function Frame:group_by(...)
  local keys = frames.names_in(...)
  local ids, firsts = core.group(frames.columns(self, keys), #self)
  return setmetatable({ frame = self, keys = keys, ids = ids, firsts = firsts }, metatable)
end

---Statistics over all the rows, as a frame of one row; see `groups:summarize`.
---@param value string|moonstat.Expression|function|moonstat.Aggregate[]
---@param statistics string[]?
---@return moonstat.Frame
function Frame:summarize(value, statistics) return self:group_by():summarize(value, statistics) end

---One statistic of one column: `{ "ms", "sum", as = "total" }`.
---@class moonstat.Aggregate
---@field [1] string|moonstat.Expression|function A column's name, or a formula.
---@field [2] string The statistic.
---@field as string? The name of the result; the statistic's by default.

---@param value any
---@param statistics any
---@return moonstat.Aggregate[]
local function aggregates_in(value, statistics)
  errors.expect(value, "string|function|table", "what to summarize")
  if type(value) ~= "table" or expression.is(value) then
    return list.map(
      list.of(statistics or reducers.DEFAULT),
      function(name) return { value, name } end
    )
  end
  if #value == 0 or type(value[1]) ~= "table" then
    errors.misuse(
      "what to summarize should be a column, or a list of aggregates",
      'for example summarize("ms", { "mean" }) or summarize { { "ms", "sum", as = "total" } }'
    )
  end
  for _, aggregate in ipairs(value) do
    errors.check_options(aggregate, { "string|table|function", "string", as = "string" }, "key")
    if not (aggregate[1] and aggregate[2]) then
      errors.misuse("an aggregate needs a column and a statistic", 'for example { "ms", "sum" }')
    end
  end
  return value
end

---The unit of a column's statistics, which have no `unit` cell to look in unless that is a key.
---@param self moonstat.Groups
---@param input any
---@return string|true|nil
local function unit_of(self, input)
  local frame = self.frame
  local unit = (frame.meta.units or {})[input]
  if unit ~= true or list.set(self.keys).unit or not frame:has "unit" then return unit end
  local _, firsts = core.group({ frame:column "unit" }, #frame)
  return #firsts == 1 and frame:column("unit")[1] or true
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
  local inputs, by_input = {}, {}
  for _, entry in ipairs(aggregates) do
    if not by_input[entry[1]] then
      inputs[#inputs + 1], by_input[entry[1]] = entry[1], {}
    end
    table.insert(by_input[entry[1]], entry)
  end
  for _, input in ipairs(inputs) do
    local own = by_input[input]
    local named = type(input) == "string"
    local column = named and frame:column(input) or evaluate.column(input, frame)
    local label = named and ("column '%s'"):format(input) or "the expression"
    local wanted = list.map(own, function(entry) return entry[2] end)
    local unit = unit_of(self, input)
    for index, result in ipairs(reducers.compute(column, label, self.ids, #self, wanted)) do
      local name = own[index].as or wanted[index]
      cells[name] = result
      units[name] = not reducers.UNITLESS[wanted[index]] and unit or nil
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

---Adds to each row statistics of its group, which are given as for `summarize`.
---@param value string|moonstat.Expression|function|moonstat.Aggregate[]
---@param statistics string[]?
---@return moonstat.Frame
function Groups:annotate(value, statistics)
  local summary = self:summarize(value, statistics)
  local names = summary:names()
  names = table.move(names, #self.keys + 1, #names, 1, {})
  local cells, units = {}, list.merge(self.frame.meta.units)
  for _, name in ipairs(names) do
    cells[name], units[name] = core.take(summary:column(name), self.ids), summary.meta.units[name]
  end
  return frames.with(self.frame, cells, names):with_meta { units = units }
end

---@class moonstat.NormalizeOptions
---@field baseline moonstat.Formula? Picks a group's baseline rows; its first value by default.
---@field statistic string? Reduces several baseline rows; `median` by default.
---@field as string? The new column; `ratio` by default.

---Adds each row's value divided by its group's baseline. It is missing where there is no baseline.
---@param value string
---@param options moonstat.NormalizeOptions?
---@return moonstat.Frame
function Groups:normalize(value, options)
  errors.expect(value, "string", "the column to normalize")
  options = errors.check_options(
    options,
    { baseline = "string|table|function", statistic = "string", as = "string" }
  )
  local frame, statistic = self.frame, options.statistic or options.baseline and "median" or "first"
  local values = frame:column(value)
  if options.baseline then
    local is_baseline = evaluate.column(options.baseline, frame, true)
    if #frame > 0 and #core.where(is_baseline) == 0 then errors.misuse "no row is a baseline" end
    values = core.choose(is_baseline, values, core.empty_column(1), #frame)
  end
  local label = ("column '%s'"):format(value)
  local baselines = reducers.compute(values, label, self.ids, #self, { statistic, "sum" })[1]
  local ratios = core.arithmetic("/", frame:column(value), core.take(baselines, self.ids), #frame)
  return frame:derive { [options.as or "ratio"] = ratios }
end

---Adds each row's position within its group, counted from 1.
---@param name string
---@return moonstat.Frame
function Groups:number(name)
  errors.expect(name, "string", "the column's name")
  return self.frame:derive { [name] = core.row_numbers(core.positions(self.ids, #self)) }
end

---Fills each missing cell of some columns with the nearest one above it in its group.
---@param ... string|string[]
---@return moonstat.Frame
function Groups:fill_down(...)
  local cells = {}
  for _, name in ipairs(frames.names_in(...)) do
    local column = self.frame:column(name)
    cells[name] = core.take(column, core.fill_down(self.ids, #self, column))
  end
  return frames.with(self.frame, cells)
end

---Iterates over the groups, giving each as a frame, and its keys as a row.
---@return fun(): moonstat.Frame, table
function Groups:frames()
  local ids = core.row_numbers(self.ids)
  local sorted = frames.take(self.frame, core.sort({ ids }, #ids, {}))
  local sizes = core.aggregate(ids, self.ids, #self, { "n" })[1]
  local group, start = 0, 1
  return function()
    group = group + 1
    ---@diagnostic disable-next-line: missing-return-value
    if group > #self.firsts then return end
    local part = frames.take(sorted, core.runs({ start, sizes[group] }, 1))
    start = start + #part
    return part, part:select(self.keys)[1]
  end
end

return Frame
