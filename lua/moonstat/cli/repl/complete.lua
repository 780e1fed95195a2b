-- Tab completion. It inspects values without calling them or their metamethods, so that none of the
-- user's code runs; what a call would return is taken from the library's annotations.
local core = require "moonstat.core"
local display = require "moonstat.cli.repl.display"
local frames = require "moonstat.frame"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local reference = require "moonstat.cli.repl.reference"
local text = require "moonstat.util.text"
local workspace = require "moonstat.cli.repl.workspace"

local MAX_LISTED, MAX_PARENTS = 100, 10
local COMMANDS = { ".exit", ".help", ".save " }
local KEYWORDS = text.split "else,elseif,false,function,local,repeat,return,then,true,until,while"
local TAKES_PATH = list.set(text.split "read,measurements,compare,files,write,register,dofile,open")

---@param names string[]
---@param prefix string
---@return string[]
local function with_prefix(names, prefix)
  return list.filter(names, function(name) return name:sub(1, #prefix) == prefix end)
end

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
  if scope.locals[name] then return scope.locals[name].holder() end
  local value = rawget(_G, name)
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
    local separator, name = code:match("([.:]?)([%a_][%w_]*)%s*" .. arguments .. "%s*$")
    if name then
      for _, entry in ipairs(reference.named(name)) do
        local result = entry.results[1]
        if result and (separator == ":") == (entry.name:find ":" ~= nil) then
          return reference.section(result.type:match "^moonstat%.(%a+)" or "")
        end
      end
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
local function columns_near(scope, line)
  local names = columns_named(scope, line)
  return names[1] and names or columns_named(scope, "data _")
end

---@param value any
---@param only_functions boolean
---@return string[]
local function keys_of(value, only_functions)
  local names = {}
  for _, holder in ipairs(index_chain(value)) do
    for key, member_value in next, holder do
      local is_name = type(key) == "string" and key:find "^[%a_][%w_]*$" and not key:find "^__"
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
local function members_after(scope, code, is_method)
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
  if value ~= nil or is_method then return keys_of(value, is_method) end
  -- An unknown name before a dot is most often the row that a function is given.
  return list.filter(columns_near(scope, code), function(name) return name:find "^[%a_][%w_]*$" end)
end

---@param typed string
---@return string[] names, string prefix
local function paths_for(typed)
  local folder, prefix = typed:match "^(.-)([^/]*)$"
  local names = {}
  local opened, iterate, state = pcall(lfs.dir, folder == "" and "." or folder)
  if not opened then return names, prefix end
  for name in iterate, state do
    local is_hidden = name:find "^%." and (prefix == "" or name == "." or name == "..")
    if not is_hidden and name:sub(1, #prefix) == prefix then
      names[#names + 1] = name
        .. (lfs.attributes(folder .. name, "mode") == "directory" and "/" or "")
    end
  end
  return names, prefix
end

---Where the string that is still open at the end of a line starts.
---@param line string
---@return integer?
local function open_quote(line)
  local opening, escaped = nil, false
  for position = 1, #line do
    local character = line:sub(position, position)
    if not opening then
      opening = character:find "[\"']" and position or nil
    elseif character == line:sub(opening, opening) and not escaped then
      opening = nil
    end
    escaped = character == "\\" and not escaped
  end
  return opening
end

---Inside a string: a column, which may follow a sign or part of an expression, or a path.
---@param scope moonstat.Scope
---@param line string
---@param opening integer
---@return string[] names, string prefix
local function in_string(scope, line, opening)
  local code, quote, typed =
    line:sub(1, opening - 1), line:sub(opening, opening), line:sub(opening + 1)
  local function escaped(names)
    return list.map(names, function(name) return display.escaped(name, quote) end)
  end
  if not TAKES_PATH[code:match "([%w_]+)[%s({]*$" or ""] then
    local columns = escaped(columns_near(scope, code))
    for skipped = 0, #typed do
      local prefix = typed:sub(skipped + 1)
      local starts_word = not typed:sub(skipped, skipped):find "[%w_\x80-\xFF]"
      local is_folder = prefix == "" and typed:find "/$"
      if starts_word and not is_folder and with_prefix(columns, prefix)[1] then
        return columns, prefix
      end
    end
  end
  local names, prefix = paths_for(typed)
  return escaped(names), prefix
end

---@param scope moonstat.Scope
---@param line string
---@return string[] names, string prefix what has been typed of the name
local function candidates(scope, line)
  local path = line:match "^%s*%.save%s+(.*)"
  if path then
    local names, prefix = paths_for(path)
    return list.map(names, text.printable), prefix
  end
  if line:find "^%.%a*$" then return COMMANDS, line end
  local opening = open_quote(line)
  if opening then return in_string(scope, line, opening) end
  local before, prefix = line:match "^(.-)([%w_]*)$"
  local code, separator = before:match "^(.*[^.])([.:])$"
  if code then return members_after(scope, code, separator == ":"), prefix end
  local globals = list.union(keys_of(_G, false), { workspace.measurements and "measurements" })
  return list.union(list.sorted_keys(scope.locals), globals, KEYWORDS), prefix
end

---The common prefix of two names, in whole characters.
---@param left string
---@param right string
---@return string
local function common_prefix(left, right)
  local common = ""
  for character in left:gmatch(utf8.charpattern) do
    if right:sub(#common + 1, #common + #character) ~= character then break end
    common = common .. character
  end
  return common
end

---@param scope moonstat.Scope
---@param line string the text before the cursor
---@return string? insertion, string? listing
return function(scope, line)
  if not line:find "%S" then return "  " end
  local names, prefix = candidates(scope, line)
  names = list.union(with_prefix(names, prefix))
  table.sort(names)
  local common = names[1] and common_prefix(names[1], names[#names]) or ""
  if #common > #prefix then return common:sub(#prefix + 1) end
  if #names < 2 then return nil end
  local more = #names > MAX_LISTED and "\n… " .. text.count(#names - MAX_LISTED, "more name")
  return nil, display.grid(table.move(names, 1, MAX_LISTED, 1, {})) .. (more or "")
end
