-- The REPL: reads statements from a terminal or a pipe, runs them, and keeps those that worked.
local Scope = require "moonstat.cli.repl.scope"
local complete_line = require "moonstat.cli.repl.complete"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local display = require "moonstat.cli.repl.display"
local errors = require "moonstat.util.errors"
local formats = require "moonstat.input.formats"
local history = require "moonstat.cli.repl.history"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local program = require "moonstat.util.program"
local reference = require "moonstat.cli.repl.reference"
local text = require "moonstat.util.text"
local transcript = require "moonstat.cli.repl.transcript"
local workspace = require "moonstat.cli.repl.workspace"

local repl = {}

local PROMPT, CONTINUATION = "> ", ">> "

---Gives a line; false if the statement is cancelled, and nil at the end.
---@alias moonstat.LineReader fun(prompt: string): string|false?

---@class moonstat.Session
---@field start moonstat.Start
---@field scope moonstat.Scope
---@field steps moonstat.Step[]
---@field ended boolean?

---@param code string
---@return string? # the code without `return` and `;`, if it is a list of expressions
local function as_expression(code)
  local bare = code:gsub("^%s*return%f[^%w_]%s*", ""):gsub("[;%s]+$", "")
  local is_list = Scope.compile("return " .. bare)
    and Scope.compile("return 0, " .. bare .. "\n, 0")
  return is_list and bare or nil
end

---What is wrong with code that is neither an expression nor a statement.
---@param code string
---@return string? message, boolean? unfinished more lines could complete it
local function syntax_error(code)
  local _, of_statement = Scope.compile(code .. "\n")
  local _, of_expression = Scope.compile("return " .. code .. "\n")
  if not of_statement or as_expression(code) then return nil end
  if of_statement:find "<eof>$" and of_expression then return of_statement, true end
  if of_expression and of_expression:find "<eof>$" then return of_expression, true end
  -- Where the code is not a statement even at its first token, it was meant as an expression.
  local is_vague = of_statement:find "unexpected symbol" and code:find "^%s*[^%a_%s]"
  return is_vague and of_expression or of_statement
end

---@param session moonstat.Session
---@param code string
local function evaluate(session, code)
  local message = syntax_error(code)
  if message then error(message, 0) end
  local expression, step = as_expression(code), { code = code }
  local values
  if expression then
    values = table.pack(session.scope:bind("return " .. expression)())
    step = { code = expression, shown = values.n > 0 or not Scope.compile(expression) }
  else
    values = session.scope:run(code)
    -- In a script, a bare `return` would end it all.
    if values then step = { code = "(function()\n" .. code .. "\nend)()", shown = true } end
  end
  if values then workspace.show(table.unpack(values, 1, values.n)) end
  table.insert(session.steps, step)
end

---@type table<string, fun(session: moonstat.Session, argument: string)>
local COMMANDS = {}

function COMMANDS.exit(session) session.ended = true end

function COMMANDS.help(session, name)
  evaluate(session, name == "" and "help()" or "help " .. display.quoted(name))
end

function COMMANDS.save(session, argument)
  local path = argument:match '^"(.*)"$' or argument:match "^'(.*)'$" or argument
  if not path:find ".%.lua$" then
    errors.input(nil, nil, "expected a file that ends in .lua, as in '.save analysis.lua'")
  end
  path = path:gsub("^~%f[/]", { ["~"] = os.getenv "HOME" })
  transcript.save(path, session.start, session.steps)
  if core.terminal_width(0) then
    diagnostics.note(("saved %s to %s"):format(text.count(#session.steps, "statement"), path))
  end
end

---@param session moonstat.Session
---@param code string
local function execute(session, code)
  local name, argument = code:match "^%s*%.(%a+)%s*(.-)%s*$"
  if not name then return evaluate(session, code) end
  if not COMMANDS[name] then
    local known = list.map(list.sorted_keys(COMMANDS), function(key) return "." .. key end)
    errors.input(nil, nil, errors.unknown("command", "." .. name, known))
  end
  COMMANDS[name](session, argument)
end

---Reads lines until they make a statement, or cannot.
---@param read_line moonstat.LineReader
---@return string|false? code, integer line_count
local function read_statement(read_line)
  local code, count = read_line(PROMPT), 1
  while code and select(2, syntax_error(code)) do
    local line = read_line(CONTINUATION)
    if line == nil then break end
    code, count = line and code .. "\n" .. line, count + 1
  end
  return code, count
end

---Reports an error in a line or two.
---@param err any
---@param location string
local function report(err, location)
  local shown, message = core.interruptible(display.value, err)
  message = shown and message or "an error that cannot be shown"
  if type(err) == "table" then message = message:gsub("%s*\n%s*", " ") end
  message = message:gsub("\nstack traceback:.*", ""):gsub("%f[%w]" .. Scope.CHUNK .. ":%d+: ", "")
  diagnostics.print(location .. message:match "^[^\n]*\n?[^\n]*")
end

---Lets Ctrl-C reach code in coroutines.
local function watch_coroutines()
  for _, name in ipairs { "create", "wrap" } do
    local make = coroutine[name]
    rawset(coroutine, name, function(body)
      errors.expect(body, "function", "a coroutine's body")
      return make(function(...)
        core.watch_coroutine()
        return body(...)
      end)
    end)
  end
end

---@param scope moonstat.Scope
---@return moonstat.LineReader
local function open_terminal(scope)
  local editor, latest = core.editor(history.SIZE), nil
  for _, line in ipairs(history.load()) do
    editor:remember(line)
    latest = line
  end
  formats.list() -- loads the plugins now, which Ctrl-C could otherwise leave half done
  core.catch_interrupts()
  watch_coroutines()
  local function complete(typed)
    local done, insertion, listing = core.interruptible(complete_line, scope, typed)
    if done then return insertion, listing end
  end
  return function(prompt)
    local line = editor:read(prompt, complete)
    if line and line:find "%S" and line ~= latest then
      editor:remember(line)
      history.append(line)
      latest = line
    end
    return line
  end
end

local function greet()
  local data = rawget(_G, "data")
  io.stderr:write(
    ("moonstat %s. Type help() for help, and Ctrl-D to exit.\n"):format(program.VERSION)
  )
  if data then io.stderr:write(("`data` has %s.\n"):format(display.size(data))) end
end

---Runs a session on standard input, to its end.
---@param options moonstat.Options
---@return boolean # false if the input was piped and a line failed
function repl.run(options)
  local reading = options:with { table = options.table }
  if list.set(options.files)["-"] then
    local hint = "name a file, or a pipe as in 'moonstat repl <(COMMAND)'"
    errors.input(nil, nil, "the REPL reads its lines from standard input, not its data", hint)
  end
  local start = { files = options.files, options = reading, plugins = options.plugin }
  start.folder = lfs.currentdir()
  workspace.open(options.files, reading)

  local session = { start = start, scope = Scope.new(), steps = {} }
  local on_terminal = core.terminal_width(0) ~= nil
  local read_line = on_terminal and open_terminal(session.scope)
    or function() return io.stdin:read "l" end
  if on_terminal then greet() end
  local line_number, all_worked = 1, true
  while not session.ended do
    local code, line_count = read_statement(read_line)
    if code == nil then break end
    if code and code:find "%S" then
      local done, err = core.interruptible(execute, session, code)
      if on_terminal and err == "interrupted" then io.stderr:write "\n" end -- after the ^C
      if not done then report(err, on_terminal and "" or errors.location("stdin", line_number)) end
      all_worked = all_worked and done
      io.stdout:flush()
    end
    line_number = line_number + line_count
  end
  session.scope:close()
  return on_terminal or all_worked
end

---Gives a saved script the globals that its session had.
---@param start moonstat.Start
---@return fun(...: any) show prints values as the REPL does, and sets `_`
function repl.restore(start)
  local reading = start.options or {}
  -- Where the folder is gone, the script has moved, and its paths start from the current one.
  if start.folder then lfs.chdir(start.folder) end
  diagnostics.strict = reading.strict or false
  for _, path in ipairs(start.plugins or {}) do
    formats.register(path)
  end
  workspace.open(start.files or {}, reading)
  return workspace.show
end

---@param library moonstat what the REPL offers and explains
---@return table
return function(library)
  reference.library = library
  return repl
end
