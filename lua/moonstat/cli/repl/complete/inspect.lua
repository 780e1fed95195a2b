-- The members of the values that code names. Neither they nor their metamethods are called, so none
-- of the user's code runs; what a call would return is taken from the library's annotations.
local core = require "moonstat.core"
local cursor = require "moonstat.cli.repl.complete.cursor"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local reference = require "moonstat.cli.repl.reference"
local workspace = require "moonstat.cli.repl.workspace"

local inspect = {}

local MAX_PARENTS = 10

---A value and the tables that it inherits from, as far as those are tables.
---@param value any
---@return table[]
local function index_chain(value)
  local tables = {}
  for _ = 1, MAX_PARENTS do
    if type(value) == "table" then tables[#tables + 1] = value end
    value = rawget(debug.getmetatable(value) or {}, "__index")
    if type(value) ~= "table" then break end
  end
  return tables
end

---@param value any
---@param key any
---@return any
local function member(value, key)
  if frames.is(value) and math.type(key) == "integer" then return value[key] end
  for _, holder in ipairs(index_chain(value)) do
    if rawget(holder, key) ~= nil then return rawget(holder, key) end
  end
  return nil
end

---@param scope moonstat.Scope
---@param name string
---@return any
local function variable(scope, name)
  local value = scope:value(name)
  if value == nil and name == "measurements" and workspace.measurements then
    return select(2, pcall(workspace.measurements))
  end
  return value
end

---The value of the variable, field or element that some code ends in.
---@param scope moonstat.Scope
---@param code string
---@return any
local function value_at_end(scope, code)
  local owner, name = code:match "^(.*[^.])%.([%a_][%w_]*)$"
  if owner then return member(value_at_end(scope, owner), name) end
  local indexed, key = code:match "^(.*)%[([^][]*)%]$"
  if indexed then
    return member(value_at_end(scope, indexed), tonumber(key) or key:match "^[\"'](.*).$")
  end
  name = code:match "[%a_][%w_]*$"
  return name and variable(scope, name)
end

---The class that the call at the end of some code gives, if it is a call of the library.
---@param code string
---@return moonstat.Section?
local function class_of_call(code)
  for _, arguments in ipairs { "%b()", "%b{}", '%b""', "%b''" } do
    for _, entry in ipairs(cursor.callees(code:match("^(.*[%w_])%s*" .. arguments .. "%s*$") or "")) do
      local result = entry.results[1]
      if result then return reference.section(result.type:match "^moonstat%.(%a+)" or "") end
    end
  end
  return nil
end

---The columns of the frames that the line names.
---@param scope moonstat.Scope
---@param line string
---@return string[]
local function columns_named(scope, line)
  local names = {}
  for chain in line:gmatch "[%a_][%w_.]*" do
    local value = value_at_end(scope, chain)
    if frames.is(value) then names = list.union(names, value:names()) end
  end
  return names
end

---@param scope moonstat.Scope
---@param line string
---@return string[]
function inspect.columns_near(scope, line)
  local names = columns_named(scope, line)
  return names[1] and names or columns_named(scope, "data _")
end

---@param value any
---@param only_functions boolean
---@return string[]
function inspect.keys_of(value, only_functions)
  local names = {}
  for _, holder in ipairs(index_chain(value)) do
    for key, member_value in next, holder do
      local is_name = type(key) == "string" and not key:find "^__"
      if is_name and (type(member_value) == "function" or not only_functions) then
        table.insert(names, key)
      end
    end
  end
  return names
end

---What may follow the dot or colon after some code.
---@param scope moonstat.Scope
---@param code string
---@param is_method boolean
---@return string[]
function inspect.members_after(scope, code, is_method)
  local value = value_at_end(scope, code)
  if core.is_column(value) then return { "values", not is_method and "type" or nil } end
  local class = value == nil and class_of_call(code) or reference.section_of(value)
  if class then
    local fields = not is_method and class.type and class.type.fields or {}
    return list.map(
      list.union(class.functions, fields),
      function(entry) return entry.name:match "[^:]*$" end
    )
  end
  if value ~= nil or is_method then return inspect.keys_of(value, is_method) end
  -- An unknown name before a dot is most often the row that a function is given.
  return inspect.columns_near(scope, code)
end

return inspect
