-- Expressions as trees, and the operators and methods that build them from `col`.
local errors = require "moonstat.util.errors"
local functions = require "moonstat.frame.expression.functions"
local methods = require "moonstat.frame.methods"
local windows = require "moonstat.frame.expression.windows"

local expression = {}

-- A node's operator is one of Lua's or a function's name, and its items are the operands. The
-- operators "column", "literal", "map" and "is_in" have their argument in `value`.

---A computation over the columns of a frame. It has Lua's arithmetic operators and `..`; `&`, `|`
---and `~` for `and`, `or` and `not`; the comparisons `:eq`, `:ne`, `:lt`, `:le`, `:gt` and `:ge`;
---and as methods, the functions that an expression in a string may call.
---@class moonstat.Expression
---@nodoc
---@field operator string
---@field value any
---@field [string] fun(...): moonstat.Expression
---@field [integer] moonstat.Expression the operands
---@operator add: moonstat.Expression
---@operator sub: moonstat.Expression
---@operator mul: moonstat.Expression
---@operator div: moonstat.Expression
---@operator idiv: moonstat.Expression
---@operator mod: moonstat.Expression
---@operator pow: moonstat.Expression
---@operator unm: moonstat.Expression
---@operator concat: moonstat.Expression
---@operator band: moonstat.Expression
---@operator bor: moonstat.Expression
---@operator bnot: moonstat.Expression
local Expression = {}

local metatable = { __index = Expression, __name = "moonstat.expression" }

---@param value any
---@return boolean
function expression.is(value) return getmetatable(value) == metatable end

---The expression that is this value in every row.
---@param value moonstat.Value?
---@return moonstat.Expression
function expression.literal(value)
  errors.expect(value, "number|string|boolean|nil", "a value in an expression")
  return setmetatable({ operator = "literal", value = value }, metatable)
end

---The expression that is the column of this name.
---@param name string
---@return moonstat.Expression
function expression.column(name)
  errors.expect(name, "string", "a column's name")
  return setmetatable({ operator = "column", value = name }, metatable)
end

---@param operator string
---@param ... any operands; any that is not an expression becomes a literal
---@return moonstat.Expression
function expression.node(operator, ...)
  local node = { operator = operator }
  for index = 1, select("#", ...) do
    local operand = select(index, ...)
    node[index] = expression.is(operand) and operand or expression.literal(operand)
  end
  return setmetatable(node, metatable)
end

---The names of the columns that an expression uses.
---@param node moonstat.Expression
---@param names string[]? to add to
---@return string[]
function expression.columns(node, names)
  names = names or {}
  if node.operator == "column" then names[#names + 1] = node.value end
  for _, operand in ipairs(node) do
    expression.columns(operand, names)
  end
  return names
end

---The name of a function in the expression that looks at other rows, if there is one.
---@param node moonstat.Expression
---@return string?
function expression.window_in(node)
  local name = windows[node.operator] and node.operator
  for _, operand in ipairs(node) do
    name = name or expression.window_in(operand)
  end
  return name
end

---The parts that are joined by `and`, each of which must be true.
---@param node moonstat.Expression
---@param parts moonstat.Expression[]? to add to
---@return moonstat.Expression[]
function expression.conjuncts(node, parts)
  parts = parts or {}
  if node.operator ~= "and" then
    parts[#parts + 1] = node
    return parts
  end
  return expression.conjuncts(node[2], expression.conjuncts(node[1], parts))
end

---@param operator string
---@return fun(left: any, right: any): moonstat.Expression
local function binary(operator)
  return function(left, right) return expression.node(operator, left, right) end
end

Expression.eq, Expression.ne = binary "==", binary "~="
Expression.lt, Expression.le = binary "<", binary "<="
Expression.gt, Expression.ge = binary ">", binary ">="

---Whether the cell is missing.
---@return moonstat.Expression
function Expression:is_missing() return expression.node("==", self, nil) end

---Whether the cell is present.
---@return moonstat.Expression
function Expression:is_present() return expression.node("~=", self, nil) end

---Whether the cell equals one of the values.
---@param values moonstat.Value[]
---@return moonstat.Expression
function Expression:is_in(values)
  errors.expect(values, "table", "the values")
  local node = expression.node("is_in", self)
  node.value = values
  return node
end

---A Lua function of the cell, called once for each distinct value. Missing cells stay missing.
---@param change fun(value: any): moonstat.Value?
---@return moonstat.Expression
function Expression:map(change)
  errors.expect(change, "function", "the argument of map")
  local node = expression.node("map", self)
  node.value = change
  return node
end

-- The functions of expression/functions.lua are methods too: col "Name":find "^cuda".
for name in pairs(functions) do
  Expression[name] = function(...) return expression.node(name, ...) end
end

methods.suggest_for(Expression)

metatable.__add, metatable.__sub = binary "+", binary "-"
metatable.__mul, metatable.__div = binary "*", binary "/"
metatable.__idiv, metatable.__mod = binary "//", binary "%"
metatable.__pow = binary "^"
metatable.__band, metatable.__bor = binary "and", binary "or"

local IS_VALUE = { number = true, string = true, boolean = true, ["nil"] = true }

-- Debian 12's Lua keeps a stale pointer if the stack moves during this metamethod. So the collector
-- is stopped, lest it shrink the stack, and no call goes deeper than `col` did, lest that grow it.
function metatable.__concat(left, right)
  local is_collecting = collectgarbage "isrunning"
  collectgarbage "stop" -- first, since even `type` may run it
  local node = setmetatable({ left, right, operator = ".." }, metatable)
  local position = getmetatable(left) == metatable and 2 or 1
  local other = node[position]
  if IS_VALUE[type(other)] then
    node[position] = setmetatable({ operator = "literal", value = other }, metatable)
  end
  local is_valid = getmetatable(node[position]) == metatable
  if is_collecting then collectgarbage "restart" end
  if not is_valid then expression.literal(other) end -- raises
  return node
end

function metatable.__unm(operand) return expression.node("-", operand) end
function metatable.__bnot(operand) return expression.node("not", operand) end

function metatable.__lt()
  errors.misuse(
    "Lua cannot build an expression with <, <=, > or >=",
    'write col "x":gt(1), or the whole condition as a string: "x > 1"'
  )
end
metatable.__le = metatable.__lt

return expression
