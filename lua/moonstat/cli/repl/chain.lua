-- Lines that start with a colon. The statement before them has run by then, so each goes on from
-- its value: `x = f()` and `:g()` become `x = f()` and `x = x:g()`. Nothing runs twice, and nothing
-- depends on how fast the lines come.
local Scope = require "moonstat.cli.repl.scope"

local chains = {}

---A statement that such a line can continue.
---@class moonstat.Chain
---@field name string? of the variable that it assigns; otherwise its value is `_`
---@field undo fun()? gives that variable its earlier value, so that half a chain leaves no result
---@field step moonstat.Step? the statement, once it has worked

---@param code string
---@return boolean
function chains.is_link(code) return code:find "^%s*:[^:]" ~= nil end

---The chain that a statement starts, if a method after it would apply to its whole value.
---@param scope moonstat.Scope
---@param code string that has not run yet
---@return moonstat.Chain?
function chains.start(scope, code)
  local keyword, name, value = code:match "^%s*(%l*)%s*%f[%w_]([%a_][%w_]*)%s*=([^=].*)"
  if keyword ~= "local" and keyword ~= "" then
    name, value = nil, code
  end
  local call = value .. "\n:method()"
  if not (Scope.compile(call) and Scope.compile("return " .. call)) then return nil end
  if not name then return {} end
  local old_local, old_value = scope.locals[name], scope:value(name)
  local function undo()
    scope.locals[name] = old_local
    if keyword == "" then scope:bind(name .. " = ...")(old_value) end
  end
  return { name = name, undo = undo }
end

---A link as a statement of its own.
---@param chain moonstat.Chain
---@param scope moonstat.Scope
---@param link string
---@return string
function chains.statement(chain, scope, link)
  local head = chain.name and chain.name .. " = " .. chain.name or scope.locals._ and "_G._" or "_"
  return head .. link:match "^%s*(.*)"
end

return chains
