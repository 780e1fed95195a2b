-- Cells of a plain table that hold JSON: lists of samples, or records.
local cjson = require "cjson"
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"

local nested = {}

local NUMBERS = "^%[[%s%d.,eE+nul-]*%]$"

---@param column moonstat.Column
---@return "numbers"|"records"|nil # lists of numbers; or anything deeper that has numbers in it
function nested.kind(column)
  local first = column.type == "text" and core.where(column)[1]
  if not (first and column[first]:find "^[%[{]") then return nil end
  local are_lists, has_number, is_deep = true, false, false
  for _, cell in ipairs(columns.distinct(column)) do
    if not (cell:find "^[%[{]" and pcall(cjson.decode, cell)) then return nil end
    are_lists = are_lists and cell:find(NUMBERS) ~= nil
    has_number = has_number or cell:gsub('"[^"]*"', ""):find "%d" ~= nil
    is_deep = is_deep or cell:find "^.+[%[{]" ~= nil or cell:find "^{" ~= nil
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

return nested
