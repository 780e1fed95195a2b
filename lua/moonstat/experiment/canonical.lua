-- JSON with sorted keys and exact numbers, so that equal values give equal text. Stores hold hashes
-- of it: a change to its format makes every user's experiments run again.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"

---@type table<string, string[]>
local lines_of = setmetatable({}, {
  __index = function(files, source)
    local file <close> = source:find "^@" and io.open(source:sub(2), "rb") or nil
    local lines = {}
    for line in ((file and file:read "a" or source) .. "\n"):gmatch "([^\n]*)\n" do
      lines[#lines + 1] = line:match "^%s*(.*%S)" or ""
    end
    files[source] = lines
    return lines
  end,
})

---@param value any
---@return boolean
local function is_library(value)
  for name, module in pairs(package.loaded) do
    if module == value then
      return name:find "^moonstat" or not package.searchpath(name, package.path)
    end
  end
  return false
end

---A user's function stands for its lines and the variables that it uses. The library's stand for
---nothing, so that an upgrade keeps the results.
---@param action function
---@return table
local function function_parts(action)
  local about = debug.getinfo(action, "Su")
  if about.what == "C" or errors.is_bundled(about) then return {} end
  local lines = table.move(lines_of[about.source], about.linedefined, about.lastlinedefined, 1, {})
  local source, uses = table.concat(lines, "\n"), {}
  for name in source:gmatch "[%a_][%w_]*" do
    local global = rawget(_G, name)
    if name ~= "arg" and not is_library(global) then uses[name] = global end
  end
  for index = 1, about.nups do
    local name, value = debug.getupvalue(action, index)
    if not is_library(value) then uses[name] = value end
  end
  return { source = source, uses = uses }
end

---@param value any
---@param open table<any, true> the tables and functions that hold this one
---@return string
local function encode(value, open)
  local kind = type(value)
  if kind == "string" then
    local function escape(character) return ("\\u%04x"):format(character:byte()) end
    return '"' .. value:gsub('["\\]', "\\%0"):gsub("%c", escape) .. '"'
  elseif kind == "number" then
    return value - value == 0 and core.format_number(value) or encode(tostring(value), open)
  elseif kind == "boolean" then
    return tostring(value)
  elseif kind ~= "table" and kind ~= "function" or open[value] then
    return "null"
  end
  open[value] = true
  local fields, parts = kind == "function" and function_parts(value) or value, {}
  local is_list = next(fields) ~= nil and list.is(fields)
  if is_list then
    parts = list.map(fields, function(item) return encode(item, open) end)
  else
    for key, item in next, fields do
      local name = type(key) == "string" and key or encode(key, open)
      if type(item) ~= "function" or next(function_parts(item)) then
        parts[#parts + 1] = encode(name, open) .. ":" .. encode(item, open)
      end
    end
    table.sort(parts)
  end
  open[value] = nil
  return (is_list and "[%s]" or "{%s}"):format(table.concat(parts, ","))
end

---@param value any
---@return string
return function(value) return encode(value, {}) end
