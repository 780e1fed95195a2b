-- Cells of a plain table that hold JSON: lists of samples, or records.
local cjson = require "cjson"
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"

local nested = {}

local NUMBERS = "^%[[%s%d.,eE+nul-]*%]$"

---@param column moonstat.Column
---@return "numbers"|"records"|nil # lists of numbers; or of anything deeper that has numbers in it
function nested.kind(column)
  local first = column.type == "text" and core.where(column)[1]
  if not (first and column[first]:find "^%[") then return nil end
  local are_lists, has_number, is_deep = true, false, false
  for _, cell in ipairs(columns.distinct(column)) do
    if not (cell:find "^%[" and pcall(cjson.decode, cell)) then return nil end
    are_lists = are_lists and cell:find(NUMBERS) ~= nil
    has_number = has_number or cell:gsub('"[^"]*"', ""):find "%d" ~= nil
    is_deep = is_deep or cell:find "^.+[%[{]" ~= nil
  end
  return has_number and (are_lists and "numbers" or is_deep and "records") or nil
end

---A row for each number in the lists of a column, with the number in that column.
---@param frame moonstat.Frame
---@param name string
---@return moonstat.Frame
function nested.explode(frame, name)
  local lists, runs, values, count = frame:column(name), {}, {}, 0
  for row = 1, #frame do
    local items = cjson.decode(lists[row] or "[]")
    for index, item in ipairs(items) do
      values[count + index] = item ~= cjson.null and item or nil
    end
    count = count + #items
    list.extend(runs, #items > 0 and { row, #items } or nil)
  end
  return frames.with(frames.take(frame, core.runs(runs, 0)), { [name] = columns.of(values, count) })
end

---The objects in the lists of a column, as one table.
---@param source moonstat.Source
---@param column moonstat.Column
---@return moonstat.Frame? records nil if the lists hold anything else
---@return moonstat.Rows? owners the column's row for each
function nested.records(source, column)
  local texts, runs = {}, {}
  for row = 1, #column do
    local items = cjson.decode(column[row] or "[]")
    for _, item in ipairs(items) do
      if type(item) ~= "table" or item[1] ~= nil then return nil end
    end
    if items[1] then
      texts[#texts + 1] = column[row]:match "^%[(.*)%]"
      list.extend(runs, { row, #items })
    end
  end
  local records, owners =
    source:part("[" .. table.concat(texts, ",") .. "]"):json(), core.runs(runs, 0)
  return #records == #owners and records or nil, owners
end

---@param items any[]
---@return boolean
local function is_axis(items)
  for index, item in ipairs(items) do
    if type(item) ~= "number" or item % 1 ~= 0 or index > 1 and item <= items[index - 1] then
      return false
    end
  end
  return #items > 1
end

---Lists of one length are the columns of a table, and not samples, if one of them is an axis:
---rising whole numbers that are no result, as in `{"sizes": [1, 8], "times": [0.1, 0.7]}`.
---@param frame moonstat.Frame
---@param may_be_axis fun(name: string): boolean
---@return moonstat.Frame # with a row for each position, if so
---@return string? axis
function nested.zip(frame, may_be_axis)
  local function is_list(name) return nested.kind(frame:column(name)) == "numbers" end
  local function items(name, row) return cjson.decode(frame:column(name)[row] or "[]") end
  local lists = list.filter(frame:names(), is_list)
  local function fits(axis)
    for row = 1, #frame do
      local steps = items(axis, row)
      if not is_axis(steps) then return false end
      for _, name in ipairs(lists) do
        if #items(name, row) ~= #steps then return false end
      end
    end
    return true
  end
  local axis, cells = lists[2] and list.filter(list.filter(lists, may_be_axis), fits)[1], {}
  if not axis then return frame end
  for _, name in ipairs(lists) do
    cells[name] = nested.explode(frame:select(name), name):column(name)
  end
  return frames.with(nested.explode(frame, axis), cells), axis
end

return nested
