-- The functions that an expression may call. Math runs in C over whole columns; string functions
-- are Lua's own, called once for each distinct text.
local columns = require "moonstat.columns"
local core = require "moonstat.core"
local problem = require "moonstat.problem"

---@class moonstat.Function
---@field least integer the fewest arguments
---@field most integer
---@field takes "numbers"|"text"? what the first argument must hold; for numbers, all of them
---@field run fun(arguments: moonstat.Column[], length: integer): moonstat.Column

---@type table<string, moonstat.Function>
local functions = {}

---@param name string
---@param most integer
---@param run fun(arguments: moonstat.Column[], length: integer): moonstat.Column
local function define_math(name, most, run)
  functions[name] = { least = 1, most = most, takes = "numbers", run = run }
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

define_math("log", 2, function(arguments, length)
  local value, base = arguments[1], arguments[2]
  if not base then return core.math("log", value) end
  local exact = #base == 1 and ({ [2] = "log2", [10] = "log10" })[base[1] or 0]
  if exact then return core.math(exact, value) end
  return core.arithmetic("/", core.math("log", value), core.math("log", base), length)
end)

---@param name string
---@param least integer
---@param most integer
---@param takes "text"?
---@param change function
local function define_by_value(name, least, most, takes, change)
  local function guarded(...)
    for index = 1, select("#", ...) do
      if select(index, ...) == nil then return nil end
    end
    local done, result = pcall(change, ...)
    if not done then problem.misuse(("%s in an expression failed: %s"):format(name, result)) end
    return result
  end
  local function run(arguments, length) return columns.apply(guarded, arguments, length) end
  functions[name] = { least = least, most = most, takes = takes, run = run }
end

define_by_value("len", 1, 1, "text", string.len)
define_by_value("lower", 1, 1, "text", string.lower)
define_by_value("upper", 1, 1, "text", string.upper)
define_by_value("sub", 2, 3, "text", string.sub)
define_by_value("find", 2, 4, "text", string.find)
define_by_value("match", 2, 3, "text", string.match)
define_by_value("gsub", 3, 4, "text", string.gsub)
define_by_value("format", 1, 64, "text", string.format)

define_by_value(
  "tostring",
  1,
  1,
  nil,
  function(value) return type(value) == "number" and core.spell(value) or tostring(value) end
)

functions.tonumber = {
  least = 1,
  most = 2,
  run = function(arguments, length)
    local column = arguments[1]
    if arguments[2] then
      local function convert(value, base) return value and tonumber(tostring(value), base) end
      return columns.apply(convert, arguments, length)
    end
    if columns.is_numeric(column) then return column end
    return column.type == "text" and core.numbers(column) or core.empty_column(#column)
  end,
}

return functions
