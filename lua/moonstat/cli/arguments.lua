-- From the words of a command line to the values of its flags, through argparse.
local argparse = require "moonstat.argparse"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local flags = require "moonstat.cli.flags"
local list = require "moonstat.util.list"
local program = require "moonstat.util.program"
local text = require "moonstat.util.text"

local arguments = {}

---@param message string
function arguments.fail(message)
  errors.input(
    nil,
    nil,
    message,
    ("'%s --help' shows the usage"):format(program.command or "moonstat")
  )
end

---@param flag moonstat.Flag
---@param parts moonstat.FlagParts
---@param words string[] every value that was given
---@return any
local function convert(flag, parts, words)
  local name, kind, word = parts.names[#parts.names], flag.type, words[#words]
  if kind == "list" then return text.split(table.concat(words, ",")) end
  if kind == "each" or parts.several then return words end
  if type(kind) == "table" and not list.set(kind)[word] then
    arguments.fail(("%s takes one of %s, not '%s'"):format(name, text.names(kind), word))
  end
  if kind ~= "count" and kind ~= "number" then return word end
  local percent = word:match "^(.*)%%$"
  local number = core.parse_number(percent or word)
  if kind == "count" and (percent or math.type(number) ~= "integer" or number < 0) then
    number = nil
  end
  if not number then
    arguments.fail(
      ("%s takes a %s, not '%s'"):format(name, kind == "count" and "whole number" or "number", word)
    )
  end
  return percent and core.shift(number --[[@as number]], -2) or number
end

---@param definition moonstat.Command
---@param line string? the words; long flags that are not among them are left out, to start sooner
---@return table parser
---@return table<moonstat.Flag, moonstat.FlagParts>
local function new_parser(definition, line)
  local name = program.command or (arg or {})[0] or "script"
  local parser = argparse(name, definition.description)
  parser:help_max_width(100):help_description_margin(25):add_help(false)
  parser:usage("Usage: " .. name .. flags.synopsis(definition))
  if definition.examples then
    parser:epilog("Examples:\n   " .. table.concat(definition.examples, "\n   "))
  end
  if definition.files ~= "none" then parser:argument("files"):args("*"):hidden(true) end

  local parts = {}
  for _, group in ipairs(flags.groups(definition)) do
    local elements = {}
    for _, entry in ipairs(group) do
      local flag, own = entry.flag, entry.parts
      parts[flag] = own
      if not line or #own.names > 1 or #own.names[1] == 2 or line:find(own.names[1], 1, true) then
        local names = table.concat(own.names, " ")
        local element = own.value and parser:option(names, flag[2]):argname(own.value):count "*"
          or parser:flag(names, flag[2])
        if own.several then element:args("+"):action "concat" end
        elements[#elements + 1] = element:target(own.key)
      end
    end
    parser:group(group.title, table.unpack(elements))
  end
  return parser, parts
end

---Joins each value to its flag, because argparse would take `--sort -mean` for two flags.
---@param words string[]
---@param parts table<moonstat.Flag, moonstat.FlagParts>
---@return string[]
local function join_values(words, parts)
  local long_names, by_name = {}, {}
  for _, own in pairs(parts) do
    if own.value and not own.several then
      for _, alias in ipairs(own.names) do
        long_names[alias], by_name[alias] = own.names[#own.names]:match "^%-%-.*", own
      end
    end
  end
  local joined, index = {}, 1
  while words[index] do
    local word, value = words[index], words[index + 1]
    if word == "--" then return table.move(words, index, #words, #joined + 1, joined) end
    local count = long_names[word] and by_name[word].count or 0
    if count > 1 and not words[index + count] then
      arguments.fail(("%s takes %s"):format(word, by_name[word].value))
    elseif count == 0 or count == 1 and (not value or value:find "^%-%-%a") then
      joined[#joined + 1], count = word, 0
    end
    for offset = 1, count do
      joined[#joined + 1] = long_names[word] .. "=" .. words[index + offset]
    end
    index = index + count + 1
  end
  return joined
end

---@param parser table
local function print_help(parser)
  -- argparse gives each name of a flag with a value a line of its own.
  local help = parser:get_help():gsub(
    "\n +(%-%a) %S+,( +)([^\n]*)\n +(%-%-%S+ %S+)",
    function(short, _, description, long)
      return ("\n   %-21s %s"):format(short .. ", " .. long, description)
    end
  )
  print((help:gsub("\n +(%-%a) %u[^\n]*,\n +%-%-", "\n   %1, --")))
end

---After `--help`, this prints the help and exits.
---@param definition moonstat.Command
---@param words string[]
---@return table<string, any> values by the key of each flag, and `files`
---@return table<moonstat.Flag, moonstat.FlagParts>
function arguments.parse(definition, words)
  local parser, parts = new_parser(definition, table.concat(words, " "))
  local parsed, result = parser:pparse(join_values(words, parts))
  if not parsed or result.help then
    parser, parts = new_parser(definition)
    parsed, result = parser:pparse(join_values(words, parts))
  end
  if not parsed then arguments.fail((result:gsub("\nDid", "; did"))) end
  if result.help then
    print_help(parser)
    os.exit(0, true)
  end
  local values = { files = result.files or {} }
  for flag, own in pairs(parts) do
    local given = result[own.key]
    if own.value then given = given and given[1] and convert(flag, own, given) end
    if given == nil then given = flag.default end
    values[own.key] = given
  end
  if #values.files == 0 and definition.files ~= "none" and definition.files ~= "optional" then
    arguments.fail(
      definition.files and "expected " .. definition.files
        or "no file was given ('-' is standard input)"
    )
  end
  return values, parts
end

return arguments
