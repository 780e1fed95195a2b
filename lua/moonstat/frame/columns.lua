-- Making columns from Lua values, and running Lua functions over columns.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"

local columns = {}

---@param values table
---@param length integer
---@param name string? for the error, if a value cannot be a cell
---@param key string? the values are rows, and this is the cell to take
---@return moonstat.Column
function columns.of(values, length, name, key)
  local column, row, kind = core.column(values, length, key)
  if not column then
    local location = name and ("row %d of column '%s'"):format(row, name) or "item " .. row
    errors.misuse(location .. " is a " .. kind, "a cell holds a number, a string or a boolean")
  end
  return column
end

---A column, or an array whose holes and NaNs are missing.
---@alias moonstat.Samples moonstat.Column|number[]

---@param samples moonstat.Samples
---@param name string? of the column that they are to be
---@return moonstat.Column
function columns.of_samples(samples, name)
  local what = name and ("column '%s'"):format(name) or "the samples"
  if core.is_column(samples) then
    return samples --[[@as moonstat.Column]]
  end
  errors.expect(samples, "table", what)
  if (getmetatable(samples) or {}).__name == "moonstat.frame" then
    errors.misuse(what .. " should be a column, not a frame", 'use frame:column "name"')
  end
  local length = math.tointeger(rawget(samples --[[@as table]], "n")) or 0
  for key in pairs(samples) do
    if math.type(key) == "integer" and key >= 1 then
      length = math.max(length, key)
    elseif key ~= "n" then
      errors.misuse(
        ("%s should be a column or an array, but the table has the key '%s'"):format(what, key)
      )
    end
  end
  return columns.of(samples --[[@as table]], length, name)
end

---A column of one cell, which the core's operators broadcast to every row.
---@param value moonstat.Value?
---@return moonstat.Column
function columns.scalar(value) return columns.of({ value }, 1) end

---Repeats a scalar; any other column is returned as it is.
---@param column moonstat.Column
---@param length integer
---@return moonstat.Column
function columns.broadcast(column, length)
  if #column == length then return column end
  if column.type == "empty" then return core.empty_column(length) end
  return core.broadcast(column, length)
end

---@param value moonstat.Value?
---@param length integer
---@return moonstat.Column
function columns.constant(value, length) return columns.broadcast(columns.scalar(value), length) end

---@param column moonstat.Column
---@return boolean
function columns.is_numeric(column) return column.type ~= "text" and column.type ~= "boolean" end

---@param column moonstat.Column
---@return string # its type, as error messages name it
function columns.kind(column)
  return columns.is_numeric(column) and "numbers" or column.type == "text" and "text" or "booleans"
end

---A numeric column as reals, with its infinities missing.
---@param column moonstat.Column
---@return moonstat.Column
function columns.finite(column)
  -- x - x is 0 for a finite x, and undefined for any other.
  local reals = core.arithmetic("*", column, columns.scalar(1.0), #column)
  return core.choose(
    core.arithmetic("-", reals, reals, #column),
    reals,
    core.empty_column(1),
    #column
  )
end

---The same for a user's samples, which must be numbers.
---@param samples moonstat.Samples
---@return moonstat.Column
function columns.finite_samples(samples)
  local column = columns.of_samples(samples)
  if not columns.is_numeric(column) then
    errors.misuse("the samples should be numbers, not " .. columns.kind(column))
  end
  return columns.finite(column)
end

---The distinct values that are present, in order of appearance.
---@param column moonstat.Column
---@return any[]
function columns.distinct(column)
  local _, firsts = core.group({ column }, #column)
  local values = {}
  for group = 1, #firsts do
    values[#values + 1] = column[firsts[group]]
  end
  return values
end

---Calls a function once for each distinct combination of cells, rather than once for each row.
---@param transform fun(...): any gets nil for a missing cell
---@param inputs moonstat.Column[] of `length` cells, or scalars
---@param length integer
---@return moonstat.Column
function columns.apply(transform, inputs, length)
  local keys = {}
  for _, input in ipairs(inputs) do
    if #input == length then keys[#keys + 1] = input end
  end
  local ids, firsts = core.group(keys, length)
  local results, cells = {}, {}
  for group = 1, #firsts do
    for index, input in ipairs(inputs) do
      cells[index] = input[#input == length and firsts[group] or 1]
    end
    results[group] = transform(table.unpack(cells, 1, #inputs))
  end
  return core.take(columns.of(results, #firsts), ids)
end

return columns
