-- Filling `{name}` into commands, so that a value is always one argument.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local process = require "moonstat.util.process"

local placeholders = {}

---Gives a placeholder's value, or raises.
---@alias moonstat.Lookup fun(name: string): any

---@param value any
---@param what string
---@return string
function placeholders.format(value, what)
  errors.expect(value, "string|number|boolean", what)
  local word = math.type(value) and core.format_number(value) or tostring(value)
  if word:find "\0" then errors.misuse(what .. " holds a zero byte") end
  return word
end

---`{{name}}` is the text `{name}`, and the shell's `${name}` is left alone.
---@param template string
---@param fill fun(name: string, position: integer): string
---@return string
local function replace(template, fill)
  local filled = template:gsub(
    "()(%$?)({+)([%a_][%w_]*)(}+)",
    function(at, dollar, open, name, close)
      if #open > 1 and #close > 1 then return dollar .. open:sub(2) .. name .. close:sub(2) end
      if dollar ~= "" then return nil end
      return open:sub(2) .. fill(name, at) .. close:sub(2)
    end
  )
  return filled
end

---@param template any
---@param lookup moonstat.Lookup? nil to take the text as it is
---@param what string
---@return string
function placeholders.word(template, lookup, what)
  local word = placeholders.format(template, what)
  if not lookup then return word end
  return replace(
    word,
    function(name) return placeholders.format(lookup(name), "{" .. name .. "}") end
  )
end

---A word that is nothing but the placeholder of a list stands for all its items.
---@param templates any[]
---@param lookup moonstat.Lookup?
---@param what string
---@return string[]
function placeholders.words(templates, lookup, what)
  if not list.is(templates) then errors.misuse(what .. " should be a list with no nil in it") end
  local words, item = {}, "an item of " .. what
  for _, template in ipairs(templates) do
    local name = lookup and type(template) == "string" and template:match "^{([%a_][%w_]*)}$"
    local value = name and lookup and lookup(name)
    if type(value) == "table" then
      list.extend(words, placeholders.words(value, nil, template))
    else
      table.insert(words, placeholders.word(template, lookup, item))
    end
  end
  return words
end

---@param before string the start of a line of shell
---@return boolean
local function ends_within_quotes(before)
  local quote, escaped = nil, false
  for character in before:gmatch "." do
    if not escaped and (character == quote or not quote and character:find "['\"`]") then
      quote = not quote and character or nil
    end
    escaped = not escaped and character == "\\" and quote ~= "'"
  end
  return quote ~= nil or escaped
end

---@param line string
---@param lookup moonstat.Lookup
---@return string
local function shell_line(line, lookup)
  return replace(line, function(name, position)
    local words = placeholders.words(list.of(lookup(name)), nil, "{" .. name .. "}")
    local quoted = table.concat(list.map(words, process.quote), " ")
    if quoted:find "'" and ends_within_quotes(line:sub(1, position - 1)) then
      errors.misuse(
        ("{%s} stands within quotes, where %s would not stay one word"):format(name, quoted),
        "leave the quotes out: values are quoted for you"
      )
    end
    return quoted
  end)
end

---@param command any
---@param lookup moonstat.Lookup?
---@param what string
---@return string[] arguments
function placeholders.command(command, lookup, what)
  errors.expect(command, "table", what)
  if command.shell then
    errors.check_options(command, { shell = "string" }, "command key")
    local line = placeholders.format(command.shell, what)
    return { "/bin/sh", "-c", lookup and shell_line(line, lookup) or line }
  end
  local words = placeholders.words(command, lookup, what)
  if #words == 0 then errors.misuse(what .. " is empty") end
  return words
end

return placeholders
