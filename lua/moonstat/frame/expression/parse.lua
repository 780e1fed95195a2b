-- Expressions from strings. The syntax is Lua's, but the text is never run as Lua.
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local functions = require "moonstat.frame.expression.functions"
local list = require "moonstat.util.list"
local lpeg = require "lpeg"
local methods = require "moonstat.frame.methods"

local P, R, S, C, Cc, Cp, Cs, Ct =
  lpeg.P, lpeg.R, lpeg.S, lpeg.C, lpeg.Cc, lpeg.Cp, lpeg.Cs, lpeg.Ct

---@class moonstat.Token
---@field [1] integer position
---@field [2] "number"|"string"|"name"|"symbol"
---@field [3] string

local tokens_pattern
do
  local letter = R("az", "AZ", "\x80\xFF") + "_"
  local number = P "." ^ -1 * R "09" * (S "eE" * S "+-" + letter + R "09" + (P "." - "..")) ^ 0
  local escape = P "\\" / "" * (P "n" / "\n" + P "t" / "\t" + P "r" / "\r" + S "\\\"'")
  local function quoted(quote) return quote * Cs((escape + (1 - S(quote .. "\\"))) ^ 0) * quote end
  local long_string = "[[" * C((1 - P "]]") ^ 0) * "]]"
  local symbol = P "==" + "~=" + "<=" + ">=" + "//" + ".." + "!=" + 1
  local token = Cc "number" * C(number)
    + Cc "string" * (quoted '"' + quoted "'" + long_string)
    + Cc "name" * C(letter * (letter + R "09") ^ 0)
    + Cc "symbol" * C(symbol)
  local space = S " \t\r\n" ^ 0
  tokens_pattern = Ct((space * Ct(Cp() * token)) ^ 0)
end

-- How tightly each operator binds to its left and to its right, as in Lua.
-- stylua: ignore
local PRECEDENCE = {
  ["or"] = { 1, 1 }, ["and"] = { 2, 2 },
  ["=="] = { 3, 3 }, ["~="] = { 3, 3 }, ["<"] = { 3, 3 }, ["<="] = { 3, 3 },
  [">"] = { 3, 3 }, [">="] = { 3, 3 },
  [".."] = { 5, 4 }, ["+"] = { 6, 6 }, ["-"] = { 6, 6 },
  ["*"] = { 7, 7 }, ["/"] = { 7, 7 }, ["//"] = { 7, 7 }, ["%"] = { 7, 7 }, ["^"] = { 10, 9 },
}
local UNARY_PRECEDENCE, MAX_DEPTH = 8, 64

local HINTS = {
  ["="] = "equality is written ==",
  ["!="] = "inequality is written ~=",
  ["!"] = "negation is written 'not'",
  ["&"] = "conditions are joined with 'and'",
  ["|"] = "conditions are joined with 'or'",
  ['"'] = "a string is not closed, or has an unknown escape",
  ["'"] = "a string is not closed, or has an unknown escape",
}
local QUOTED_NAME_HINT = 'a column name with special characters is written col "Duration (ns)"'
-- stylua: ignore
local CONSTANTS = {
  ["true"] = true, ["false"] = false, ["math.pi"] = math.pi, ["math.huge"] = math.huge,
  ["math.mininteger"] = math.mininteger, ["math.maxinteger"] = math.maxinteger,
}

---@class moonstat.Parser
---@field text string
---@field tokens moonstat.Token[]
---@field next integer
---@field depth integer
local Parser = {}
Parser.__index = Parser

---@param expected string
---@return any # never: it raises, and so can be used where a value is expected
function Parser:fail(expected)
  local token = self.tokens[self.next]
  local location = token and ("at '%s'"):format(self.text:sub(token[1])) or "at the end"
  local message = ("in the expression '%s': expected %s %s"):format(self.text, expected, location)
  local hint = token and (HINTS[token[3]] or token[2] == "name" and QUOTED_NAME_HINT) or nil
  return errors.misuse(message, hint)
end

---Takes the next token if it is of that kind, and has that text if one is given.
---@param kind string
---@param wanted string?
---@return string?
function Parser:take(kind, wanted)
  local token = self.tokens[self.next]
  if not token or token[2] ~= kind or (wanted and token[3] ~= wanted) then return nil end
  self.next = self.next + 1
  return token[3]
end

---@param operands moonstat.Expression[] to add to
---@return moonstat.Expression[]? # nil if no arguments follow
function Parser:arguments(operands)
  local literal = self:take "string"
  if literal then
    operands[#operands + 1] = expression.literal(literal)
  elseif not self:take("symbol", "(") then
    return nil
  elseif not self:take("symbol", ")") then
    repeat
      operands[#operands + 1] = self:operation(0)
    until not self:take("symbol", ",")
    if not self:take("symbol", ")") then self:fail "')'" end
  end
  return operands
end

---@param name string
---@param operands moonstat.Expression[]
---@return moonstat.Expression
local function call(name, operands)
  if name == "col" then
    local named = #operands == 1 and type(operands[1].value) == "string"
    if not named then errors.misuse("col needs a column's name", QUOTED_NAME_HINT) end
    return expression.column(operands[1].value)
  end
  local bare = name:match "^math%.(.*)" or name:match "^string%.(.*)" or name
  if not functions[bare] then
    if functions[methods.SYNONYMS[bare]] then
      errors.misuse(
        ("unknown function '%s'; did you mean '%s'?"):format(name, methods.SYNONYMS[bare])
      )
    end
    local message, hint = errors.unknown("function", name, list.sorted_keys(functions))
    errors.misuse(message, message:find "did you mean" and hint or QUOTED_NAME_HINT)
  end
  return expression.node(bare, table.unpack(operands))
end

---A constant, a call or a column. Dots join names, as they do in flattened JSON.
---@param name string
---@return moonstat.Expression
function Parser:named(name)
  while self:take("symbol", ".") do
    name = name .. "." .. (self:take "name" or self:fail "a name")
  end
  if name == "nil" or CONSTANTS[name] ~= nil then return expression.literal(CONSTANTS[name]) end
  local operands = self:arguments {}
  return operands and call(name, operands) or expression.column(name)
end

---@return moonstat.Expression
function Parser:primary()
  local token = self.tokens[self.next] or {}
  local node
  if token[2] == "number" then
    node = expression.literal(tonumber(token[3]) or self:fail "a number")
    self.next = self.next + 1
  elseif self:take "string" then
    node = expression.literal(token[3])
  elseif not PRECEDENCE[token[3] or ""] and self:take "name" then
    node = self:named(token[3])
  elseif self:take("symbol", "(") then
    node = self:operation(0)
    if not self:take("symbol", ")") then self:fail "')'" end
  else
    self:fail "a value"
  end
  while self:take("symbol", ":") do
    local method = self:take "name" or self:fail "a function's name"
    local operands = self:arguments { node } or self:fail "arguments"
    node = call(method, operands)
  end
  return node
end

---Reads operators that bind more tightly than `limit`.
---@param limit integer
---@return moonstat.Expression
function Parser:operation(limit)
  self.depth = self.depth + 1
  if self.depth > MAX_DEPTH then self:fail "less nesting" end
  local node
  if self:take("name", "not") then
    node = expression.node("not", self:operation(UNARY_PRECEDENCE))
  elseif self:take("symbol", "-") then
    node = expression.node("-", self:operation(UNARY_PRECEDENCE))
  elseif self:take("symbol", "#") then
    node = expression.node("len", self:operation(UNARY_PRECEDENCE))
  else
    node = self:primary()
  end
  while true do
    local token = self.tokens[self.next]
    local precedence = token and token[2] ~= "string" and PRECEDENCE[token[3]]
    if not precedence or precedence[1] <= limit then break end
    self.next = self.next + 1
    node = expression.node(token[3], node, self:operation(precedence[2]))
  end
  self.depth = self.depth - 1
  return node
end

---@param text string
---@return moonstat.Expression
return function(text)
  local tokens = tokens_pattern:match(text)
  local parser = setmetatable({ text = text, tokens = tokens, next = 1, depth = 0 }, Parser)
  local node = parser:operation(0)
  if parser.tokens[parser.next] then parser:fail "an operator" end
  return node
end
