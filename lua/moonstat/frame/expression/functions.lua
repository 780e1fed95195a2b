-- The functions that an expression may call. Math runs in C over whole columns; string functions
-- are Lua's own, called once for each distinct text.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local windows = require "moonstat.frame.expression.windows"

---@class moonstat.Function
---@field min_arguments integer
---@field max_arguments integer
---@field takes "numbers"|"text"? what the first argument must hold; for numbers, all of them
---@field run (fun(arguments: moonstat.Column[], length: integer): moonstat.Column)?

---@type table<string, moonstat.Function>
local functions = list.merge(windows)

---@param name string
---@param max_arguments integer
---@param run fun(arguments: moonstat.Column[], length: integer): moonstat.Column
local function define_math(name, max_arguments, run)
  functions[name] =
    { min_arguments = 1, max_arguments = max_arguments, takes = "numbers", run = run }
end

for name in ("sqrt exp log2 log10 sin cos tan asin acos atan"):gmatch "%S+" do
  define_math(name, 1, function(arguments) return core.math(name, arguments[1]) end)
end

for _, name in ipairs { "floor", "ceil" } do
  define_math(name, 1, function(arguments)
    local column = arguments[1]
    return column.type == "integer" and column or core.narrow(core.math(name, column))
  end)
end

for _, name in ipairs { "min", "max" } do
  define_math(name, 64, function(arguments, length)
    local result = arguments[1]
    for index = 2, #arguments do
      result = core.arithmetic(name, result, arguments[index], length)
    end
    return result
  end)
end

define_math("abs", 1, function(arguments, length)
  local negated = core.arithmetic("-", columns.scalar(0), arguments[1], length)
  return core.arithmetic("max", arguments[1], negated, length)
end)

define_math("round", 2, function(arguments, length)
  local places = arguments[2] or columns.scalar(0)
  if core.narrow(places).type == "real" then
    errors.misuse "'round' needs a whole number of decimal places"
  end
  local rounded = core.arithmetic("round", arguments[1], core.narrow(places), length)
  return arguments[2] and rounded or core.narrow(rounded)
end)

define_math("log", 2, function(arguments, length)
  local value, base = arguments[1], arguments[2]
  if not base then return core.math("log", value) end
  local exact = #base == 1 and ({ [2] = "log2", [10] = "log10" })[base[1] or 0]
  if exact then return core.math(exact, value) end
  return core.arithmetic("/", core.math("log", value), core.math("log", base), length)
end)

---Runs a Lua function over columns. A missing argument gives a missing result.
---@param name string
---@param transform function
---@return fun(arguments: moonstat.Column[], length: integer): moonstat.Column
local function by_value(name, transform)
  local function guarded(...)
    for index = 1, select("#", ...) do
      if select(index, ...) == nil then return nil end
    end
    local done, result = pcall(transform, ...)
    if not done then errors.misuse(("%s in an expression failed: %s"):format(name, result)) end
    return result
  end
  return function(arguments, length) return columns.apply(guarded, arguments, length) end
end

---@param name string
---@param min_arguments integer
---@param max_arguments integer
---@param transform function? that of Lua's string library by default
local function define_string(name, min_arguments, max_arguments, transform)
  local run = by_value(name, transform or string[name])
  functions[name] =
    { min_arguments = min_arguments, max_arguments = max_arguments, takes = "text", run = run }
end

define_string("len", 1, 1)
define_string("lower", 1, 1)
define_string("upper", 1, 1)
define_string("reverse", 1, 1)
define_string("byte", 1, 2)
define_string("rep", 2, 3)
define_string("sub", 2, 3)
define_string("find", 2, 4)
define_string("match", 2, 3)
define_string("gsub", 3, 4)
define_string("format", 1, 64)

---@param whole string
---@param separator string plain text, not a pattern
---@param position integer counted from 1, or from the end if it is negative
---@return string?
local function split(whole, separator, position)
  if type(separator) ~= "string" or separator == "" then
    error("the separator should be text", 0)
  end
  if not math.type(position) or position % 1 ~= 0 or position == 0 then
    error("the parts count from 1, or from -1 at the end", 0)
  end
  local parts, start = {}, 1
  repeat
    local found = whole:find(separator, start, true)
    parts[#parts + 1], start = whole:sub(start, (found or 0) - 1), (found or 0) + #separator
  until not found
  return parts[position < 0 and #parts + 1 + position or position]
end

define_string("split", 3, 3, split)

---@param value moonstat.Value
---@return string
local function to_text(value)
  if type(value) == "number" then return core.format_number(value) end
  return tostring(value)
end

functions.tostring = { min_arguments = 1, max_arguments = 1, run = by_value("tostring", to_text) }

local in_base = by_value(
  "tonumber",
  function(value, base) return tonumber(to_text(value), base) end
)

functions.tonumber = {
  min_arguments = 1,
  max_arguments = 2,
  run = function(arguments, length)
    local column = arguments[1]
    if arguments[2] then return in_base(arguments, length) end
    if columns.is_numeric(column) then return column end
    local parsed = column.type == "text" and core.numbers(column)
    return parsed and parsed.numbers or core.empty_column(#column)
  end,
}

return functions
