-- The rows of a frame in groups, and what can be done group by group.
local aggregates = require "moonstat.frame.aggregates"
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local evaluate = require "moonstat.frame.expression.evaluate"
local frames = require "moonstat.frame.frame"
local list = require "moonstat.util.list"
local methods = require "moonstat.frame.methods"
local reducers = require "moonstat.frame.reducers"
local row_units = require "moonstat.frame.row_units"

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
  local keys = frames.own_names(self, ...)
  local ids, firsts = core.group(frames.columns(self, keys), #self)
  return setmetatable({ frame = self, keys = keys, ids = ids, firsts = firsts }, metatable)
end

---Statistics over all the rows, as a frame of one row; see `groups:summarize`.
---@param value string|string[]|moonstat.Expression|function|moonstat.Aggregate[]
---@param statistics moonstat.Statistics?
---@return moonstat.Frame
function Frame:summarize(value, statistics) return self:group_by():summarize(value, statistics) end

---The rows with the largest cells of a column; see `groups:nlargest`.
---@param count integer
---@param name string
---@return moonstat.Frame
function Frame:nlargest(count, name) return self:group_by():nlargest(count, name) end

---As `nlargest`, with the smallest first.
---@param count integer
---@param name string
---@return moonstat.Frame
function Frame:nsmallest(count, name) return self:group_by():nsmallest(count, name) end

---@param self moonstat.Groups
---@return moonstat.Grouping
local function grouping_of(self) return { ids = self.ids, count = #self } end

---A row for each group: its keys, then statistics. `summarize("ms", { "n", "mean", range = f })`
---gives `n`, `mean` and `range`, where `f` is a function of the group's values.
---`summarize({ "ms", "kb" }, { "max" })` gives `ms_max` and `kb_max`. Or list each:
---`summarize { { "ms", "sum", as = "total" }, { "kb", "max" } }`.
---@param value string|string[]|moonstat.Expression|function|moonstat.Aggregate[]
---@param statistics moonstat.Statistics? n, mean, stdev, min, median and max by default
---@return moonstat.Frame
function Groups:summarize(value, statistics)
  local frame, known_units = self.frame, self.frame.meta.units or {}
  local entries = aggregates.parse(value, statistics, frame)
  local names, cells, units = {}, aggregates.compute(entries, frame, grouping_of(self)), {}
  local input_units = {}
  for _, entry in ipairs(entries) do
    local input, statistic = entry[1], entry[2]
    local keeps_unit = type(statistic) == "string" and not reducers.UNITLESS[statistic]
    if keeps_unit and type(input) == "string" then
      if not input_units[input] then
        frame, input_units[input] = row_units.for_summary(frame, input, self.keys)
      end
      units[entry.as] = input_units[input]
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
  for _, entry in ipairs(entries) do
    names[#names + 1] = entry.as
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

---@param self moonstat.Groups
---@param ranks moonstat.Column of each row in its group
---@param count integer
---@return moonstat.Rows # those ranked up to `count`, in the frame's order
local function ranked_within(self, ranks, count)
  return core.where(
    core.compare("<=", ranks, columns.scalar(frames.check_count(count)), #self.frame)
  )
end

---@param self moonstat.Groups
---@return moonstat.Column # counted from 1
local function positions(self) return core.row_numbers(core.positions(self.ids, #self)) end

---The first rows of each group, in the frame's order.
---@param count integer? 10 by default
---@return moonstat.Frame
function Groups:head(count)
  return frames.take(self.frame, ranked_within(self, positions(self), count or 10))
end

---The last rows of each group, in the frame's order.
---@param count integer? 10 by default
---@return moonstat.Frame
function Groups:tail(count)
  local later = core.shifted_rows(self.ids, #self, -frames.check_count(count or 10))
  return frames.take(self.frame, core.where(core.is_missing(core.row_numbers(later))))
end

---@param self moonstat.Groups
---@param count integer
---@param name string
---@param sign integer -1 for the largest first
---@return moonstat.Frame
local function extreme_rows(self, count, name, sign)
  errors.expect(count, "integer", "the number of rows, which comes before the column,")
  errors.expect(name, "string", "the column's name")
  local column = self.frame:column(name)
  if not columns.is_numeric(column) then
    errors.misuse(("column '%s' holds %s, not numbers"):format(name, columns.kind(column)))
  end
  local keys = core.arithmetic("*", column, columns.scalar(sign), #column)
  local ranks = core.rank(keys, self.ids, #self, "first")
  local rows = ranked_within(self, ranks, count)
  local sort_keys = { core.take(core.row_numbers(self.ids), rows), core.take(ranks, rows) }
  return frames.take(frames.take(self.frame, rows), core.sort(sort_keys, #rows, {}))
end

---The rows with the largest cells of a column, group by group and the largest first:
---`nlargest(1, "gflops")` is the row of each maximum. Of equal cells the earlier wins, and a
---missing one never does.
---@param count integer
---@param name string
---@return moonstat.Frame
function Groups:nlargest(count, name) return extreme_rows(self, count, name, -1) end

---As `nlargest`, with the smallest first.
---@param count integer
---@param name string
---@return moonstat.Frame
function Groups:nsmallest(count, name) return extreme_rows(self, count, name, 1) end

---As `frame:derive`, but `shift`, `cumsum`, `rank` and `rolling` stay within each group.
---@param formulas table<string, moonstat.Formula|moonstat.Column|any[]>
---@return moonstat.Frame
function Groups:derive(formulas) return frames.derive(self.frame, formulas, grouping_of(self)) end

---Adds to each row statistics of its group, which are given as for `summarize`.
---@param value string|string[]|moonstat.Expression|function|moonstat.Aggregate[]
---@param statistics moonstat.Statistics?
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
    local is_baseline = evaluate.column(options.baseline, frame, true, grouping_of(self))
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
  return self.frame:derive { [name] = positions(self) }
end

---Fills each missing cell of some columns with the nearest one above it in its group.
---@param ... string|string[]
---@return moonstat.Frame
function Groups:fill_down(...)
  local cells = {}
  for _, name in ipairs(frames.own_names(self.frame, ...)) do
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

methods.suggest_for(Groups)

return Frame
