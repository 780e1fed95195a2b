-- Starting programs, and describing their exit status.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"
local units = require "moonstat.util.units"

local process = {}

---@class moonstat.Launch
---@field command string[]
---@field env table<string, string|false>?
---@field folder string?
---@field stdin string|false? a file; false for a pipe that stays open until `close_input`
---@field output string the file for standard output
---@field errors string
---@field cpus integer[]?
---@field timeout number?
---@field keeps_children boolean? its background processes are not killed
---@field may_compile boolean? report its first error rather than its last line
---@field is_excerpted { output: boolean?, errors: boolean? }? only their start and end are read
---@field has_flooded boolean? it was stopped for printing too much

local LONG_WAIT, TAIL_BYTES, MAX_COLUMNS = 0.1, 4096, 200

-- Of a stream on disk: what stays of each end, when its middle is freed, and the most there may be.
-- Freeing holds up the program a little, so it starts late.
local END_BYTES, FREE_ABOVE, MAX_BYTES = 1 << 20, 256 << 20, 4 << 30

---@param path string
---@param folder string?
---@return string
function process.resolve(path, folder)
  return folder and not path:find "^/" and folder .. "/" .. path or path
end

---@param path string
---@return string
function process.absolute(path) return process.resolve(path, lfs.currentdir()) end

---The file that a command's first word names, as `execvp` would find it from the launch's folder.
---@param launch { command: string[], env: table?, folder: string? }
---@return string?
function process.find_program(launch)
  local name = launch.command[1]
  if name:find "/" then return process.resolve(name, launch.folder) end
  local search = (launch.env or {}).PATH or os.getenv "PATH" or "/usr/bin:/bin"
  for entry in (search .. ":"):gmatch "([^:]*):" do
    local path = process.resolve((entry == "" and "." or entry) .. "/" .. name, launch.folder)
    local attributes = lfs.attributes(path)
    if attributes and attributes.mode == "file" and attributes.permissions:find "x" then
      return path
    end
  end
end

---@param changes table<string, string|false>
---@return string[]
local function environment(changes)
  local entries = list.filter(
    core.environment(),
    function(entry) return changes[entry:match "^[^=]*"] == nil end
  )
  for _, name in ipairs(list.sorted_keys(changes)) do
    if changes[name] then entries[#entries + 1] = name .. "=" .. changes[name] end
  end
  return entries
end

---A process that waits for `start`. It raises only if nothing at all can be run.
---@param launch moonstat.Launch
---@return moonstat.Process
---@return integer parent the id of the process that will start it
function process.prepare(launch)
  local program = process.find_program(launch)
  local changes = launch.env or {}
  if launch.folder then changes = list.merge({ PWD = false }, changes) end
  local prepared, result = core.prepare {
    program = program and process.absolute(program) or "",
    arguments = launch.command,
    environment = environment(changes),
    folder = launch.folder or ".",
    input = launch.stdin ~= false and (launch.stdin or "/dev/null") or nil,
    output = launch.output,
    errors = launch.errors,
    cpus = launch.cpus,
    timeout = launch.timeout,
    keeps_children = launch.keeps_children,
  }
  if not prepared then errors.input(nil, nil, result) end
  ---@cast prepared moonstat.Process
  return prepared, result
end

---Frees the output that nothing will read, and stops a program whose output is too much even so.
---@param launch moonstat.Launch
---@param running moonstat.Process
function process.limit_output(launch, running)
  for _, stream in ipairs { "output", "errors" } do
    local path, is_excerpted = launch[stream], (launch.is_excerpted or {})[stream]
    local about = lfs.attributes(path) or { size = 0, blocks = 0 }
    local kept = is_excerpted and 512 * about.blocks or about.size
    if kept > MAX_BYTES and not launch.has_flooded then
      launch.has_flooded = true
      running:stop()
    elseif kept > FREE_ABOVE and is_excerpted then
      core.punch_hole(path, END_BYTES, about.size - 2 * END_BYTES)
    end
  end
end

---Waits for the program to exit, and stops the program at Ctrl-C.
---@param running moonstat.Process
---@param tick (fun(): number?)? called meanwhile; gives the seconds until it is due again
---@param ignore_interrupt boolean? lets it finish though Ctrl-C was pressed
---@return moonstat.ExitStatus
function process.finish(running, tick, ignore_interrupt)
  local stopping = ignore_interrupt
  while true do
    if core.stop_signal() and not stopping then
      stopping = true
      running:stop()
    end
    local status, message = running:wait(math.max(0, math.min(tick and tick() or 1, LONG_WAIT)))
    if status then return status end
    if status == nil then errors.input(nil, nil, message) end
  end
end

---The start and the end of a file.
---@param path string
---@param max_bytes integer bytes
---@return string
function process.excerpt(path, max_bytes)
  local file <close> = io.open(path, "rb")
  if not file then return "" end
  local size = file:seek "end"
  file:seek "set"
  if size <= max_bytes then return file:read(size) or "" end
  local head = file:read(max_bytes // 2)
  file:seek("end", -(max_bytes // 2))
  local gap = ("\n[%s left out]\n"):format(text.count(size - max_bytes, "byte"))
  return head .. gap .. file:read(max_bytes // 2)
end

---What a program has printed, to follow a message.
---@param output string?
---@param max_lines integer? keeps the last ones
---@return string[] # each printable, after a newline and an indent
function process.indented_lines(output, max_lines)
  local lines = {}
  for line in (output or ""):gmatch "[^\r\n]+" do
    lines[#lines + 1] = line
  end
  lines = table.move(lines, math.max(1, #lines - (max_lines or #lines) + 1), #lines, 1, {})
  return list.map(
    lines,
    function(line)
      return "\n  "
        .. text.truncate(text.printable((line:sub(1, 999):gsub("\t", "  "))), MAX_COLUMNS)
    end
  )
end

---Why a program counts as failed; nil if it succeeded.
---@param launch moonstat.Launch
---@param status moonstat.ExitStatus
---@return string?
function process.failure_reason(launch, status)
  if status.kind == "exited" and status.code == 0 then return nil end
  if launch.has_flooded then return ("it printed more than %d GiB"):format(MAX_BYTES >> 30) end
  local reasons = {
    exited = ("exit status %d"):format(status.code),
    signalled = ("killed by signal %d (%s)"):format(status.code, status.meaning),
    stopped = "stopped",
    ["timed out"] = "timed out after " .. units.public.format(launch.timeout or 0, "s"),
    ["no program"] = ("cannot run '%s': %s"):format(launch.command[1], status.meaning),
    ["no folder"] = ("cannot enter '%s': %s"):format(launch.folder, status.meaning),
    ["no cpus"] = ("cannot pin to CPUs %s: not all are available"):format(
      table.concat(launch.cpus or {}, ",")
    ),
  }
  local error_line
  for line in process.excerpt(launch.errors, TAIL_BYTES):gmatch "%S[^\r\n]*" do
    error_line = line
    if launch.may_compile and line:find "%f[%w]error[%[%]%w]*: " then break end
  end
  return reasons[status.kind]
    .. (error_line and ": " .. text.truncate(text.printable(error_line), MAX_COLUMNS) or "")
end

---Runs a program to completion.
---@param launch moonstat.Launch
---@param ignore_interrupt boolean? lets it finish though Ctrl-C was pressed
---@return string? failure
function process.run(launch, ignore_interrupt)
  local running <close> = process.prepare(launch)
  running:start()
  local function tick() process.limit_output(launch, running) end
  return process.failure_reason(launch, process.finish(running, tick, ignore_interrupt))
end

---Runs a program to completion, and returns its standard output.
---@param command string[]
---@param env table<string, string|false>?
---@param ignore_interrupt boolean?
---@return string? output nil if it failed
---@return string? failure
function process.capture(command, env, ignore_interrupt)
  local launch = { command = command, env = env, output = os.tmpname(), errors = os.tmpname() }
  local failure = process.run(launch, ignore_interrupt)
  local output = not failure and process.excerpt(launch.output, math.maxinteger) or nil
  os.remove(launch.output)
  os.remove(launch.errors)
  return output, failure
end

---Quotes a word for `sh`.
---@param word string
---@return string
function process.quote(word)
  return word:find "^[%w_@%%+=:,./-]+$" and word or "'" .. word:gsub("'", [['\'']]) .. "'"
end

---The shell command line that is equivalent to a launch.
---@param launch { command: string[], env: table?, folder: string?, stdin: any, cpus: integer[]? }
---@return string
function process.to_shell(launch)
  local words, env = {}, launch.env or {}
  for _, name in ipairs(list.sorted_keys(env)) do
    if env[name] then table.insert(words, name .. "=" .. env[name]) end
    if not env[name] then table.insert(words, 1, "--unset=" .. name) end
  end
  if words[1] then table.insert(words, 1, "env") end
  list.extend(words, launch.cpus and { "taskset", "-c", table.concat(launch.cpus, ",") })
  list.extend(words, launch.command)
  local line = table.concat(list.map(words, process.quote), " ")
  if launch.stdin then line = line .. " < " .. process.quote(launch.stdin) end
  return launch.folder and ("(cd %s && %s)"):format(process.quote(launch.folder), line) or line
end

return process
