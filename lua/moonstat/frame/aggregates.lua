-- What `summarize` is asked for, in any of its forms, and the columns that answer it.
local errors = require "moonstat.util.errors"
local evaluate = require "moonstat.frame.expression.evaluate"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame.frame"
local list = require "moonstat.util.list"
local reducers = require "moonstat.frame.reducers"

local aggregates = {}

---One statistic: `{ "ms", "sum", as = "total" }`, or `{ { "ms", "kb" }, "corr" }`. A function gets
---an array for each column, of the group's rows that have all those cells, and gives one value. It
---is not called for a group without such a row.
---@class moonstat.Aggregate
---@field [1] string|moonstat.Expression|function|string[] A column or a formula, or a list of them.
---@field [2] string|function The statistic, or a function of your own.
---@field as string? The result's name: by default `sum`, or `ms_sum` if there are several sums.
---@field confidence number? Of an interval, such as `mean_low`; 0.95 by default.

---A list of names. A statistic or a function under a key gives the column of that name.
---@alias moonstat.Statistics string[]|table<string, string|function>

local KEYS = { "string|table|function", "string|function", as = "string", confidence = "number" }

---@param value any
---@return boolean
local function is_list(value) return type(value) == "table" and not expression.is(value) end

---@param input any
---@param statistics any a list, whose keys name further statistics
---@return moonstat.Aggregate[]
local function of_input(input, statistics)
  local listed, named = {}, {}
  statistics = list.of(statistics or reducers.DEFAULT)
  for _, statistic in ipairs(statistics) do
    listed[#listed + 1] = { input, statistic }
  end
  for _, key in ipairs(list.sorted_keys(statistics)) do
    named[#named + 1] = type(key) == "string" and { input, statistics[key], as = key } or nil
  end
  list.extend(listed, named)
  return listed
end

---@param names string[]
---@param statistics any
---@return moonstat.Aggregate[] # column by column, and then those of the pair
local function of_columns(names, statistics)
  local entries = {}
  for _, name in ipairs(names) do
    for _, entry in ipairs(of_input(name, statistics)) do
      local own = entry.as or type(entry[2]) == "string" and entry[2]
      entry.as = own and name .. "_" .. own or nil
      entries[#entries + 1] = not reducers.OF_PAIRS[entry[2]] and entry or nil
    end
  end
  for _, entry in ipairs(of_input(names, statistics)) do
    entries[#entries + 1] = reducers.OF_PAIRS[entry[2]] and entry or nil
  end
  return entries
end

---The arguments of `summarize` as aggregates, each with its name.
---@param value any
---@param statistics any
---@param frame moonstat.Frame tells `{ "ms", "kb" }` from a lone aggregate, `{ "ms", "sum" }`
---@return moonstat.Aggregate[]
function aggregates.parse(value, statistics, frame)
  errors.expect(value, "string|function|table", "what to summarize")
  local entries = value
  if not is_list(value) then
    entries = of_input(value, statistics)
  elseif type(value[1]) ~= "table" then
    local names = list.is(value) and frames.own_names(frame, value) or {}
    if #names == 0 or not (statistics or frame:has(names[#names])) then
      errors.misuse(
        "what to summarize should be a column, a list of columns, or a list of aggregates",
        'as in summarize({ "ms", "kb" }, { "mean" }) or summarize { { "ms", "sum", as = "total" } }'
      )
    end
    entries = of_columns(value, statistics)
  end
  local uses = {}
  for _, entry in ipairs(entries) do
    errors.check_options(entry, KEYS, "key")
    if not (entry[1] and entry[2]) then
      errors.misuse("an aggregate needs a column and a statistic", 'for example { "ms", "sum" }')
    elseif not entry.as and type(entry[2]) == "function" then
      errors.misuse(
        "a function's result needs a name",
        'for example summarize("ms", { range = f }) or summarize { { "ms", f, as = "range" } }'
      )
    end
    uses[entry.as or entry[2]] = (uses[entry.as or entry[2]] or 0) + 1
  end
  return list.map(entries, function(entry)
    local is_shared = uses[entry[2]] and uses[entry[2]] > 1 and type(entry[1]) == "string"
    local name = entry.as or is_shared and entry[1] .. "_" .. entry[2] or entry[2]
    return { entry[1], entry[2], as = name, confidence = entry.confidence }
  end)
end

---@param input any a column's name or a formula
---@param frame moonstat.Frame
---@param grouping moonstat.Grouping
---@return moonstat.Column, string label
local function column_of(input, frame, grouping)
  if type(input) == "string" then return frame:column(input), ("column '%s'"):format(input) end
  return evaluate.column(input, frame, false, grouping), "the expression"
end

---An aggregate that takes several columns, or that is a function.
---@param entry moonstat.Aggregate
---@param frame moonstat.Frame
---@param grouping moonstat.Grouping
---@return moonstat.Column
local function compute_alone(entry, frame, grouping)
  local inputs, labels, statistic = {}, {}, entry[2]
  local given = entry[1] --[[@as any]]
  for index, input in ipairs(is_list(given) and given or { given }) do
    inputs[index], labels[index] = column_of(input, frame, grouping)
  end
  if #inputs == 0 then errors.misuse "an aggregate needs a column" end
  if type(statistic) == "string" then
    return reducers.correlate(inputs, labels, grouping.ids, grouping.count, statistic)
  end
  return reducers.call(inputs, grouping.ids, grouping.count, statistic, entry.as)
end

---@param entries moonstat.Aggregate[] from `parse`
---@param frame moonstat.Frame
---@param grouping moonstat.Grouping
---@return table<string, moonstat.Column> # by their names
function aggregates.compute(entries, frame, grouping)
  local cells, batches, by_input = {}, {}, {}
  for _, entry in ipairs(entries) do
    local input, confidence = entry[1], entry.confidence or reducers.CONFIDENCE
    if is_list(input) or type(entry[2]) == "function" then
      cells[entry.as] = compute_alone(entry, frame, grouping)
    else
      -- The statistics of one column share a pass over it.
      if not by_input[input] or by_input[input].confidence ~= confidence then
        by_input[input] = { input = input, confidence = confidence }
        batches[#batches + 1] = by_input[input]
      end
      table.insert(by_input[input], entry)
    end
  end
  for _, batch in ipairs(batches) do
    local column, label = column_of(batch.input, frame, grouping)
    local names = list.map(batch, function(entry) return entry[2] end)
    local results =
      reducers.compute(column, label, grouping.ids, grouping.count, names, batch.confidence)
    for index, entry in ipairs(batch) do
      cells[entry.as] = results[index]
    end
  end
  return cells
end

return aggregates
