-- The REPL: reads statements from a terminal or a pipe, runs them, and keeps those that worked.
local Scope = require "moonstat.cli.repl.scope"
local chains = require "moonstat.cli.repl.chain"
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
---@alias moonstat.LineReader fun(unfinished: string?): string|false?

---@class moonstat.Session
---@field start moonstat.Start
---@field scope moonstat.Scope
---@field steps moonstat.Step[]
---@field chain moonstat.Chain? what a line that starts with a colon would continue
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

---@param scope moonstat.Scope
---@param code string
---@param file string? that it came from
---@return moonstat.Step? # nil if it does not belong in a script
local function evaluate(scope, code, file)
  local message = syntax_error(code)
  if message then error(message, 0) end
  local expression, step = not file and as_expression(code), { code = code }
  local values
  if expression then
    values = table.pack(scope:bind("return " .. expression)())
    local is_help = expression:find "^%s*help%f[^%w_]" and scope:value "help" == workspace.help
    if is_help and values.n == 0 then return nil end
    step = { code = expression, shown = values.n > 0 or not Scope.compile(expression) }
  else
    values = scope:run(code, file)
    -- In a script, a bare `return` would end it all.
    if values then step = { code = "(function()\n" .. code .. "\nend)()", shown = true } end
  end
  if values then workspace.show(table.unpack(values, 1, values.n)) end
  return step
end

---@param command string
---@param argument string
---@return string
local function path_in(command, argument)
  local path = argument:match '^"(.*)"$' or argument:match "^'(.*)'$" or argument
  if not path:find ".%.lua$" then
    local message = "expected a file that ends in .lua, as in '.%s analysis.lua'"
    errors.input(nil, nil, message:format(command))
  end
  return (path:gsub("^~%f[/]", { ["~"] = os.getenv "HOME" }))
end

---@type table<string, fun(session: moonstat.Session, argument: string, is_forced: boolean)>
local COMMANDS = {}

function COMMANDS.exit(session) session.ended = true end

function COMMANDS.help(_, name) workspace.help(name == "" and "help" or name) end

function COMMANDS.load(session, argument)
  local path = path_in("load", argument)
  local compiled, message = loadfile(path, "t")
  if not compiled then errors.input(nil, nil, (tostring(message):gsub("^cannot open ", ""))) end
  local file <close> = assert(io.open(path, "rb"))
  -- Lua skips a byte order mark and a `#!` line only at the start of a file.
  local code = file:read("a"):gsub("^\u{FEFF}", ""):gsub("^#[^\n]*", ""):gsub("\n$", "")
  session.steps[#session.steps + 1] = evaluate(session.scope, code, path)
end

function COMMANDS.save(session, argument, is_forced)
  local path = path_in("save", argument)
  transcript.save(path, session.start, session.steps, is_forced)
  if core.terminal_width(0) then
    diagnostics.note(("saved %s to %s"):format(text.count(#session.steps, "statement"), path))
  end
end

---@param session moonstat.Session
---@param chain moonstat.Chain
---@param link string
local function continue_chain(session, chain, link)
  local scope, code = session.scope, chains.statement(chain, session.scope, link)
  local goes_on, step = chains.start(scope, code), assert(evaluate(scope, code))
  if chain.name then
    chain.step.code = chain.step.code .. "\n" .. link
  else
    table.insert(session.steps, step)
  end
  session.chain = goes_on and (chain.name or step.shown) and chain or nil
end

---@param session moonstat.Session
---@param code string
local function execute(session, code)
  local chain, steps = session.chain, session.steps
  if not code:find "^%s*%-%-[^\n]*$" then session.chain = nil end
  if chains.is_link(code) then
    local message = "nothing to continue: ':' follows an expression or 'NAME = ...' that worked"
    if not chain then return errors.input(nil, nil, message) end
    return continue_chain(session, chain, code)
  end
  local name, mark, argument = code:match "^%s*%.(%a+)(!?)%s*(.-)%s*$"
  if name and not COMMANDS[name] then
    local known = list.map(list.sorted_keys(COMMANDS), function(key) return "." .. key end)
    errors.input(nil, nil, errors.unknown("command", "." .. name, known))
  end
  if name then return COMMANDS[name](session, argument, mark == "!") end
  chain = chains.start(session.scope, code)
  local step = evaluate(session.scope, code)
  steps[#steps + 1] = step
  if chain and step and (chain.name or step.shown) then
    session.chain, chain.step = chain, step
  end
end

---Reads lines until they make a statement, or cannot.
---@param read_line moonstat.LineReader
---@return string|false? code, integer line_count
local function read_statement(read_line)
  local code, count = read_line(), 1
  while code and select(2, syntax_error(chains.is_link(code) and "_" .. code or code)) do
    local line = read_line(code)
    if line == nil then break end
    code, count = line and code .. "\n" .. line, count + 1
  end
  return code, count
end

---Reports an error in a line or two.
---@param err any
---@param location string
local function report(err, location)
  local shown, message = core.interruptible(display.value, errors.with_suggestion(err))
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

---@param session moonstat.Session
---@return moonstat.LineReader
local function open_terminal(session)
  local editor, latest = core.editor(history.SIZE), nil
  for _, line in ipairs(history.load()) do
    editor:remember(line)
    latest = line
  end
  formats.list() -- loads the plugins now, which Ctrl-C could otherwise leave half done
  core.catch_interrupts()
  watch_coroutines()
  return function(unfinished)
    local function complete(typed)
      local code, chain = unfinished and unfinished .. "\n" .. typed or typed, session.chain
      if chain and chains.is_link(code) then code = chains.statement(chain, session.scope, code) end
      local done, edit = core.interruptible(complete_line, session.scope, code)
      if done then return edit.insertion, edit.listing, edit.erased end
    end
    local line = editor:read(unfinished and CONTINUATION or PROMPT, complete)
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
  local read_line = on_terminal and open_terminal(session)
    or function() return io.stdin:read "l" end
  if on_terminal then greet() end
  local line_number, all_worked = 1, true
  while not session.ended do
    local code, line_count = read_statement(read_line)
    if code == nil then break end
    if code and code:find "%S" then
      local chain = chains.is_link(code) and session.chain
      local done, err = core.interruptible(execute, session, code)
      if not done and chain and chain.undo then
        chain.undo()
        session.steps = list.without(session.steps, { chain.step })
      end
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
