-- The lines that worked, as a script.
local Scope = require "moonstat.cli.repl.scope"
local destination = require "moonstat.util.destination"
local display = require "moonstat.cli.repl.display"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"

local transcript = {}

---@class moonstat.Step
---@field code string
---@field shown boolean? it is an expression whose values were printed

---What a session starts from.
---@class moonstat.Start
---@field files string[]?
---@field options moonstat.ReadOptions?
---@field plugins string[]?
---@field folder string? what relative paths start from

local HEAD = [[
-- Saved from `moonstat repl`; run it as `moonstat FILE.lua`.
-- This sets `moonstat`, `col`, `data` and `measurements`. `%s` prints a value and makes it `_`.
local %s = require("moonstat.repl").restore %s

]]

---@param value any a string, a number, a boolean, or a list or a record of those
---@param indent string? to put each field on a line of its own
---@return string
local function source_of(value, indent)
  if type(value) == "string" then return display.quoted(value) end
  if type(value) ~= "table" then return tostring(value) end
  local items = list.map(
    list.sorted_keys(value),
    function(key) return (type(key) == "string" and key .. " = " or "") .. source_of(value[key]) end
  )
  if indent then return "{\n" .. indent .. table.concat(items, ",\n" .. indent) .. ",\n}" end
  return #items == 0 and "{}" or "{ " .. table.concat(items, ", ") .. " }"
end

---A name for the printing function that the user's code does not have.
---@param steps moonstat.Step[]
---@return string
local function free_name(steps)
  local name, all = "show", table.concat(list.map(steps, function(step) return step.code end), "\n")
  while all:find("%f[%w_]" .. name .. "%f[^%w_]") do
    name = name .. "_"
  end
  return name
end

---@param step moonstat.Step
---@param show string
---@return string
local function line_of(step, show)
  -- Lua would take an opening bracket for a call of the line before.
  if not step.shown then return (step.code:find "^%s*%(" and ";" or "") .. step.code .. "\n" end
  local call = show .. "(" .. step.code
  local ends_in_comment = not Scope.compile(call .. ")")
  return call .. (ends_in_comment and "\n)\n" or ")\n")
end

---The script that each path got from this session.
---@type table<string, string>
local saved = {}

---Writes the script atomically. Unasked, it replaces only what this session has saved.
---@param path string
---@param start moonstat.Start
---@param steps moonstat.Step[]
---@param may_replace boolean
function transcript.save(path, start, steps, may_replace)
  destination.check(path)
  local old <close> = not may_replace and io.open(path, "rb") or nil
  if old and old:read "a" ~= saved[path] then
    errors.input(path, nil, "the file exists, and is not overwritten", "'.save! FILE' replaces it")
  end
  local show = free_name(steps)
  local script = HEAD:format(show, show, source_of(start, "  "))
    .. table.concat(list.map(steps, function(step) return line_of(step, show) end))
  destination.write(path, script)
  saved[path] = script
  -- A file has limits that a session does not, such as 200 locals.
  local compiled, message = Scope.compile(script, path)
  if not compiled then errors.input(nil, nil, "saved, but it does not compile: " .. message) end
end

return transcript
