-- Running an expression over a frame. Lua walks the tree, and each operator is one loop in C.
local aliases = require "moonstat.frame.aliases"
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local functions = require "moonstat.frame.expression.functions"
local list = require "moonstat.util.list"
local parse = require "moonstat.frame.expression.parse"
local reducers = require "moonstat.frame.reducers"
local windows = require "moonstat.frame.expression.windows"

local evaluate = {}

---An expression, its text, a function of a row, or a constant number or boolean.
---@alias moonstat.Formula moonstat.Expression|string|number|boolean|fun(row: table): any

---The group of each row, and the number of groups.
---@alias moonstat.Grouping { ids: moonstat.Rows, count: integer }

local COMPARISONS = list.set { "==", "~=", "<", "<=", ">", ">=" }
local ARITHMETIC = list.set { "+", "-", "*", "/", "//", "%", "^" }

---@param node moonstat.Expression
---@param column moonstat.Column
---@return string
local function describe(node, column)
  local kind = columns.kind(column)
  if node.operator == "column" then return ("column '%s' (%s)"):format(node.value, kind) end
  if node.operator ~= "literal" then return kind end
  return (kind == "text" and "the text '%s'" or "the value %s"):format(node.value)
end

---@param verb string
---@param node moonstat.Expression
---@param left moonstat.Column
---@param right moonstat.Column
local function check_same_kind(verb, node, left, right)
  if left.type == "empty" or right.type == "empty" then return end
  if columns.kind(left) == columns.kind(right) then return end
  errors.misuse(
    ("cannot %s %s with %s"):format(verb, describe(node[1], left), describe(node[2], right)),
    "tonumber(x) and tostring(x) convert, and --text COLUMN reads a column as text"
  )
end

---@param node moonstat.Expression
---@param operands moonstat.Column[]
---@param kind string
---@param count integer of the operands to check
local function check_kind(node, operands, kind, count)
  for index = 1, count do
    local operand = operands[index]
    if operand.type ~= "empty" and columns.kind(operand) ~= kind then
      errors.misuse(
        ("'%s' needs %s, not %s"):format(node.operator, kind, describe(node[index], operand))
      )
    end
  end
end

---@param condition moonstat.Column
---@param length integer
---@return moonstat.Column
local function negate(condition, length)
  return core.choose(condition, columns.scalar(false), columns.scalar(true), length)
end

---@param node moonstat.Expression
---@return boolean
local function is_nil(node) return node.operator == "literal" and node.value == nil end

---Each takes the node, its operands as columns, and the length of the result.
---@type table<string, function>
local OPERATORS = {}

local function compare(node, operands, length)
  local operator, left, right = node.operator, operands[1], operands[2]
  if (operator == "==" or operator == "~=") and (is_nil(node[1]) or is_nil(node[2])) then
    local missing = core.is_missing(is_nil(node[1]) and right or left)
    return operator == "==" and missing or negate(missing, length)
  end
  check_same_kind("compare", node, left, right)
  return core.compare(operator, left, right, length)
end

local function calculate(node, operands, length)
  check_kind(node, operands, "numbers", #operands)
  if #operands == 1 then return core.arithmetic("*", columns.scalar(-1), operands[1], length) end
  return core.arithmetic(node.operator, operands[1], operands[2], length)
end

OPERATORS["not"] = function(_, operands, length) return negate(operands[1], length) end

-- `a and b or c` picks b or c as in Lua, so a false `a` before a value gives a missing cell.
OPERATORS["and"] = function(_, operands, length)
  local left, right = operands[1], operands[2]
  local otherwise = right.type == "boolean" and columns.scalar(false) or columns.scalar(nil)
  return core.choose(left, right, otherwise, length)
end

OPERATORS["or"] = function(node, operands, length)
  local left, right = operands[1], operands[2]
  check_same_kind("mix", node, left, right)
  return core.choose(left, left, right, length)
end

OPERATORS[".."] = function(_, operands, length)
  local to_text = functions.tostring.run --[[@as function]]
  local texts = { to_text({ operands[1] }, #operands[1]), to_text({ operands[2] }, #operands[2]) }
  return columns.apply(
    function(left, right) return left and right and left .. right end,
    texts,
    length
  )
end

function OPERATORS.map(node, operands, length)
  local transform = node.value
  local function guarded(value)
    if value ~= nil then return transform(value) end
  end
  return columns.apply(guarded, operands, length)
end

function OPERATORS.is_in(node, operands, length)
  local values, set = columns.of(node.value, #node.value), list.set(node.value)
  check_same_kind("compare", expression.node("", node[1], node.value[1]), operands[1], values)
  return columns.apply(function(value) return set[value] or false end, operands, length)
end

---@param node moonstat.Expression a call of a function
---@param operands moonstat.Column[]
local function check_call(node, operands)
  local definition = functions[node.operator]
  if #operands < definition.min_arguments or #operands > definition.max_arguments then
    local excess = #operands < definition.min_arguments and "few" or "many"
    errors.misuse(("too %s arguments for '%s' in an expression"):format(excess, node.operator))
  end
  if definition.takes then
    local only_first = definition.takes == "text" or windows[node.operator]
    check_kind(node, operands, definition.takes, only_first and 1 or #operands)
  end
end

local function call(node, operands, length)
  check_call(node, operands)
  return functions[node.operator].run(operands, length)
end

---@param node moonstat.Expression a call of a window function
local function check_constant_settings(node)
  for index = 2, #node do
    local name = expression.columns(node[index])[1]
    if name or expression.window_in(node[index]) then
      local message = ("only the first argument of '%s' may vary by row"):format(node.operator)
      errors.misuse(message, name and ("if %s is a word, write '%s' in quotes"):format(name, name))
    end
  end
end

---@param node moonstat.Expression
---@param operands moonstat.Column[]
---@param length integer of the frame
---@param grouping moonstat.Grouping?
---@return moonstat.Column
local function call_window(node, operands, length, grouping)
  check_call(node, operands)
  local settings = {}
  for index = 2, #operands do
    settings[index] = operands[index][1]
  end
  grouping = grouping or { ids = core.runs({ 1, length }, 0), count = 1 }
  local column, over = columns.broadcast(operands[1], length), windows[node.operator].over
  return over(column, grouping.ids, grouping.count, table.unpack(settings, 2, #operands))
end

---@param node moonstat.Expression
---@param frame moonstat.Frame
---@param as_condition boolean? only its truth matters, so `or` may join any types
---@param grouping moonstat.Grouping?
---@return moonstat.Column # a scalar where no column is involved
local function run(node, frame, as_condition, grouping)
  local operator = node.operator
  if operator == "column" then return frame:column(node.value) end
  if operator == "literal" then return columns.scalar(node.value) end
  if windows[operator] then check_constant_settings(node) end
  local logical = operator == "not" or as_condition and (operator == "and" or operator == "or")
  local operands, length = {}, 1
  for index, operand in ipairs(node) do
    operands[index] = run(operand, frame, logical or operator == "and" and index == 1, grouping)
    if #operands[index] ~= 1 then length = #frame end
  end
  if windows[operator] then return call_window(node, operands, #frame, grouping) end
  if logical and operator == "or" then
    for index, operand in ipairs(operands) do
      if operand.type ~= "boolean" then
        operands[index] = negate(negate(operand, length), length)
      end
    end
  end
  local operation = COMPARISONS[operator] and compare or ARITHMETIC[operator] and calculate
  return (operation or OPERATORS[operator] or call)(node, operands, length)
end

---Parses a formula if it is text, and checks it otherwise.
---@param formula moonstat.Formula
---@return moonstat.Expression|function
function evaluate.compile(formula)
  if type(formula) == "string" then return parse(formula) end
  if type(formula) == "function" or expression.is(formula) then
    return formula --[[@as function]]
  end
  errors.expect(formula, "string|function|number|boolean", "an expression")
  return expression.literal(formula --[[@as number]])
end

---@param transform function
---@param frame moonstat.Frame
---@param as_condition boolean?
---@return moonstat.Column
local function run_by_row(transform, frame, as_condition)
  -- A misspelt name would otherwise look like a missing cell.
  local strict = {
    __index = function(row, name)
      frame:column(name)
      return rawget(row, aliases.resolve(frame, name))
    end,
  }
  local results = {}
  for row, number in frame:rows() do
    local result = transform(setmetatable(row, strict))
    if as_condition then result = result and true or false end
    results[number] = result
  end
  return columns.of(results, #frame)
end

---@param formula moonstat.Formula
---@param frame moonstat.Frame
---@param as_condition boolean? only the truth of each cell matters
---@param grouping moonstat.Grouping? that window functions stay within
---@return moonstat.Column
function evaluate.column(formula, frame, as_condition, grouping)
  local compiled = evaluate.compile(formula)
  if type(compiled) == "function" then return run_by_row(compiled, frame, as_condition) end
  return columns.broadcast(run(compiled, frame, as_condition, grouping), #frame)
end

local KEEP_UNIT = list.set { "round", "shift", "cumsum", "rolling" }

---The column whose unit a formula has, if it only rounds, moves or sums up that column.
---@param node moonstat.Expression|function
---@return string?
function evaluate.unit_source(node)
  if type(node) == "function" or not KEEP_UNIT[node.operator] then return nil end
  if node.operator == "rolling" and reducers.UNITLESS[node[3].value] then return nil end
  return node[1].operator == "column" and node[1].value or evaluate.unit_source(node[1])
end

return evaluate
