-- Runs statements one by one as if they were in one file, so that a `local` persists.
--
-- A statement becomes a function whose upvalues are joined to the earlier locals that it names. It
-- ends by returning a closure for each of its names, and those capture its own locals.
local list = require "moonstat.util.list"

---@class moonstat.Local
---@field holder function its first upvalue is the variable
---@field constant boolean

---@class moonstat.Scope
---@field locals table<string, moonstat.Local>
---@field package closing any[] the values of `<close>` locals
local Scope = {}

Scope.__index = Scope

---What Lua's messages call the input.
Scope.CHUNK = "input"

local NAME = "%f[%w_][%a_][%w_]*"
local KEEP = "keep_locals_of_statement"

---@return moonstat.Scope
function Scope.new() return setmetatable({ locals = {}, closing = {} }, Scope) end

---@param code string
---@param file string? that it came from
---@return function?, string?
function Scope.compile(code, file)
  return load(code, file and "@" .. file or "=" .. Scope.CHUNK, "t")
end

---The value of a local or a global, without any metamethod.
---@param name string
---@return any
function Scope:value(name)
  if self.locals[name] then return self.locals[name].holder() end
  return rawget(_G, name)
end

---The words of some code that could be variables.
---@param code string
---@return string[]
local function names_in(code)
  local words = { "_ENV" }
  for word in code:gmatch(NAME) do
    words[#words + 1] = word
  end
  return list.filter(list.union(words), function(word) return load("local " .. word) end)
end

---A top-level `<close>` would close when its statement ends, so the scope takes over that duty.
---@param code string
---@return string code, string[] names
local function defer_closing(code)
  local names = {}
  local changed = code:gsub("(" .. NAME .. ")()%s*<%s*close%s*>", function(name, after)
    if not load(code:sub(1, after - 1)) then return nil end -- it is in a block or a string
    names[#names + 1] = name
    return name .. " <const>"
  end)
  return changed, names
end

---Declarations of the earlier locals among the names, all on one line.
---@param names string[]
---@return string
---@package
function Scope:declarations(names)
  local known = list.filter(names, function(name) return self.locals[name] end)
  return table.concat(
    list.map(
      known,
      function(name)
        return ("local %s%s = ...; "):format(name, self.locals[name].constant and " <const>" or "")
      end
    )
  )
end

---Makes code into a function that shares the earlier locals.
---@param code string
---@param file string?
---@return function
function Scope:bind(code, file)
  local head = self:declarations(names_in(code)) .. "local " .. KEEP .. " = ...; "
  local maker, message = Scope.compile(head .. "return function(...) " .. code .. "\nend", file)
  if not maker then error(message, 0) end
  local action = maker(KEEP)
  for index = 1, debug.getinfo(action, "u").nups do
    local known = self.locals[debug.getupvalue(action, index)]
    if known then debug.upvaluejoin(action, index, known.holder, 1) end
  end
  return action
end

---@param code string a statement that has run
---@param holders table<string, function> each gives the variable of that name
---@package
function Scope:keep(code, holders)
  local before = self:declarations(names_in(code)) .. code
  for name, holder in pairs(holders) do
    local upvalue = debug.getupvalue(holder, 1)
    if upvalue == nil then -- Lua has folded a constant away
      local value = holder()
      self.locals[name] = { holder = function() return value end, constant = true }
    elseif upvalue == name then
      local is_global_table = name == "_ENV" and holder() == _G
      local constant = not load(("%s\n;%s = nil"):format(before, name))
      self.locals[name] = not is_global_table and { holder = holder, constant = constant } or nil
    end
  end
end

---Runs statements, and keeps their locals.
---@param code string
---@param file string?
---@return table? # the packed values, if they end in `return`
function Scope:run(code, file)
  if not load(code .. "\ndo end") then return table.pack(self:bind(code, file)()) end
  local deferred, closing = defer_closing(code)
  local holders = list.map(
    names_in(code),
    function(name) return ("%s = function() return %s end"):format(name, name) end
  )
  local suffix = ("\n;return %s, { %s }"):format(KEEP, table.concat(holders, ", "))
  local results = table.pack(self:bind(deferred .. suffix, file)())
  if results[1] ~= KEEP then return results end
  self:keep(deferred, results[2])
  for _, name in ipairs(closing) do
    local value = self.locals[name] and self.locals[name].holder()
    if value and not rawget(debug.getmetatable(value) or {}, "__close") then
      self.locals[name] = nil
      error(("variable '%s' got a non-closable value"):format(name), 0)
    end
    if value then self.closing[#self.closing + 1] = value end
  end
  return nil
end

---Closes the `<close>` locals, the latest first.
function Scope:close()
  while self.closing[1] do
    local _ <close> = table.remove(self.closing)
  end
end

return Scope
