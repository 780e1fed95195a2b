-- The program: runs a command or a script, and turns an error into a message and a status.
local command = require "moonstat.cli.options"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local lfs = require "lfs"
local load_script = require "moonstat.util.script"
local program = require "moonstat.util.program"

local cli = {}

local SUCCESS, BAD_INPUT = 0, 2

local USAGE = [[
Usage: moonstat COMMAND [ARGUMENTS]
       moonstat SCRIPT.lua [ARGUMENTS]

Turns what benchmarks and profilers write into statistics that hold up.

Commands:
%s

'moonstat COMMAND --help' explains one; 'moonstat --version' gives the version.
On a terminal, plain 'moonstat' starts the REPL.

Examples:
   perf stat -o perf.txt ./program && moonstat read perf.txt
   moonstat summary trace.csv --by Name --value "Duration (ns)" --stats n,mean,p99
   moonstat analyse.lua results/
]]

---@return string[]
local function command_names()
  local names = {}
  for _, module in ipairs(core.bundled) do
    local name = module:match "^moonstat%.scripts%.([^.]+)$"
    if name then names[#names + 1] = name end
  end
  return names
end

---A command's definition, which its script yields before it does anything else.
---@param name string
---@return moonstat.Command
local function definition_of(name)
  command.inspector = coroutine.yield
  local definition = coroutine.wrap(assert(core.compile("moonstat.scripts." .. name)))()
  command.inspector = nil
  return definition
end

---Every command, for the man page and the shells' completion.
---@return { name: string, definition: moonstat.Command }[]
function cli.commands()
  local commands = {}
  for index, name in ipairs(command_names()) do
    commands[index] = { name = name, definition = definition_of(name) }
  end
  return commands
end

---@return string
local function usage()
  local lines = {}
  for index, entry in ipairs(cli.commands()) do
    lines[index] = ("   %-10s%s"):format(entry.name, entry.definition.description:match "^[^\n]*")
  end
  return USAGE:format(table.concat(lines, "\n"))
end

---Keeps `require` from running Lua merely because it lies in the current folder.
local function remove_relative_search_paths()
  for _, key in ipairs { "path", "cpath" } do
    local absolute = {}
    for template in package[key]:gmatch "[^;]+" do
      if template:sub(1, 2) ~= "./" then absolute[#absolute + 1] = template end
    end
    package[key] = table.concat(absolute, ";")
  end
end

---Makes reading a global that was never assigned an error, since it is nearly always a typo.
local function make_globals_strict()
  local assigned = {}
  setmetatable(_G, {
    __newindex = function(globals, name, value)
      assigned[name] = true
      rawset(globals, name, value)
    end,
    __index = function(_, name)
      local caller = debug.getinfo(2, "S")
      local in_library = caller.what == "C"
        or caller.source:find "^@/usr/"
        or caller.source:find "argparse%.lua$"
      if not assigned[name] and not in_library then
        error(("variable '%s' is not declared"):format(name), 2)
      end
    end,
  })
end

---@param path string
---@return boolean
local function is_script(path)
  if path:find "%.lua$" then return true end
  local file <close> = io.open(path, "rb")
  return file ~= nil and file:read(2) == "#!"
end

---@param name string a command, or the path of a script
---@return function
local function load_program(name)
  local bundled = not name:find "%." and core.compile("moonstat.scripts." .. name)
  if bundled then return bundled end
  if not is_script(name) then
    if name:find "^%-" then
      errors.input(nil, nil, ("unknown option '%s'"):format(name), "options go after the command")
    end
    local message, hint = errors.unknown("command", name, command_names())
    local is_file = lfs.attributes(name)
    errors.input(
      nil,
      nil,
      message,
      is_file and ("to see this file, run 'moonstat read %s'"):format(name) or hint
    )
  end
  return load_script(name)
end

---@param words string[]
---@return integer status
local function run(words)
  if words[1] == "help" then words = { words[2] or "--help", words[2] and "--help" } end
  local on_terminal = core.terminal_width(0) and core.terminal_width(1)
  local name = table.remove(words, 1) or on_terminal and "repl"
  if name == "--version" then
    print("moonstat " .. program.VERSION)
  elseif name == "--help" or name == "-h" then
    io.stdout:write(usage())
  elseif not name then
    io.stderr:write(usage())
    return BAD_INPUT
  else
    local script = load_program(name)
    program.command, words[0] = "moonstat " .. name, name
    rawset(_G, "arg", words)
    script(table.unpack(words))
  end
  local flushed, message = io.stdout:flush()
  if not flushed then
    errors.input("standard output", nil, "cannot write: " .. tostring(message))
  end
  return SUCCESS
end

---@param words string[] the arguments, without the program's name
---@return integer status
function cli.main(words)
  remove_relative_search_paths()
  make_globals_strict()
  local done, result = xpcall(run, errors.message_handler, words)
  if done then return result end
  diagnostics.print(tostring(result))
  pcall(command.report_failure, tostring(result))
  return BAD_INPUT
end

return cli
