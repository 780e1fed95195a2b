-- Starting programs, and putting the way that they ended into words.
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
---@field keeps_children boolean? what it leaves in the background lives on
---@field may_compile boolean? its first error says more than its last line

local LONG_WAIT, TAIL_BYTES = 0.5, 4096

---@param path string
---@param folder string?
---@return string
function process.within(path, folder)
  return folder and not path:find "^/" and folder .. "/" .. path or path
end

---@param path string
---@return string
function process.absolute(path) return process.within(path, lfs.currentdir()) end

---The file that a command's first word means, as `execvp` would find it from the launch's folder.
---@param launch { command: string[], env: table?, folder: string? }
---@return string?
function process.find_program(launch)
  local name = launch.command[1]
  if name:find "/" then return process.within(name, launch.folder) end
  local search = (launch.env or {}).PATH or os.getenv "PATH" or "/usr/bin:/bin"
  for entry in (search .. ":"):gmatch "([^:]*):" do
    local path = process.within((entry == "" and "." or entry) .. "/" .. name, launch.folder)
    local about = lfs.attributes(path)
    if about and about.mode == "file" and about.permissions:find "x" then return path end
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
    entries[#entries + 1] = changes[name] and name .. "=" .. changes[name] or nil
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

---Waits for the end, and stops the program at Ctrl-C.
---@param running moonstat.Process
---@param tick (fun(): number)? called meanwhile; gives the seconds until it is due again
---@param patient boolean? lets it finish though Ctrl-C was pressed
---@return moonstat.ExitStatus
function process.finish(running, tick, patient)
  local stopping = patient
  while true do
    if core.stop_signal() and not stopping then
      stopping = true
      running:stop()
    end
    local ending, message = running:wait(math.max(0, math.min(tick and tick() or 1, LONG_WAIT)))
    if ending then return ending end
    if ending == nil then errors.input(nil, nil, message) end
  end
end

---The start and the end of a file.
---@param path string
---@param most integer bytes
---@return string
function process.excerpt(path, most)
  local file <close> = io.open(path, "rb")
  if not file then return "" end
  local size = file:seek "end"
  file:seek "set"
  if size <= most then return file:read(size) or "" end
  local head = file:read(most // 2)
  file:seek("end", -(most // 2))
  local gap = ("\n[%s left out]\n"):format(text.count(size - most, "byte"))
  return head .. gap .. file:read(most // 2)
end

---Why a program counts as failed; nil if it did well.
---@param launch moonstat.Launch
---@param ending moonstat.ExitStatus
---@return string?
function process.fault(launch, ending)
  if ending.kind == "exited" and ending.code == 0 then return nil end
  local reasons = {
    exited = ("exit status %d"):format(ending.code),
    signalled = ("killed by signal %d (%s)"):format(ending.code, ending.meaning),
    stopped = "stopped",
    ["timed out"] = "timed out after " .. units.public.format(launch.timeout or 0, "s"),
    ["no program"] = ("cannot run '%s': %s"):format(launch.command[1], ending.meaning),
    ["no folder"] = ("cannot enter '%s': %s"):format(launch.folder, ending.meaning),
    ["no cpus"] = ("cannot pin to CPUs %s: not all are available"):format(
      table.concat(launch.cpus or {}, ",")
    ),
  }
  local telling
  for line in process.excerpt(launch.errors, TAIL_BYTES):gmatch "%S[^\r\n]*" do
    telling = line
    if launch.may_compile and line:find "%f[%w]error[%[%]%w]*: " then break end
  end
  return reasons[ending.kind]
    .. (telling and ": " .. text.truncate(text.printable(telling), 200) or "")
end

---Runs a program to its end.
---@param launch moonstat.Launch
---@param patient boolean? lets it finish though Ctrl-C was pressed
---@return string? fault
function process.run(launch, patient)
  local running <close> = process.prepare(launch)
  running:start()
  return process.fault(launch, process.finish(running, nil, patient))
end

---Runs a tool to its end for what it prints.
---@param command string[]
---@param scratch string a folder
---@return string? output nil if it failed
---@return string fault
function process.ask(command, scratch)
  local launch = { command = command, output = scratch .. "/answer", errors = scratch .. "/errors" }
  local fault = process.run(launch, true)
  if fault then return nil, fault end
  return process.excerpt(launch.output, math.maxinteger), ""
end

---A word as `sh` needs it written.
---@param word string
---@return string
function process.quote(word)
  return word:find "^[%w_@%%+=:,./-]+$" and word or "'" .. word:gsub("'", [['\'']]) .. "'"
end

---A launch as a line of shell that would do the same.
---@param launch { command: string[], env: table?, folder: string?, stdin: any, cpus: integer[]? }
---@return string
function process.spell(launch)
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
