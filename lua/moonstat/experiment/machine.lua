-- The description of the machine and of the git checkout, which each run is stored with.
local core = require "moonstat.core"
local git = require "moonstat.util.git"
local list = require "moonstat.util.list"
local program = require "moonstat.util.program"

local machine = {}

---@param path string
---@return string
local function content_of(path)
  local file <close> = io.open(path, "rb")
  return file and file:read "a" or ""
end

---@param path string
---@return string?
local function first_line(path) return content_of(path):match "[^\n]+" end

---@param folder string
---@return { git_commit: string?, git_dirty: boolean? }
function machine.git_info(folder)
  local commit = git.try(folder, "rev-parse", "--verify", "HEAD")
  local changes = commit and git.try(folder, "status", "-suno")
  return { git_commit = commit, git_dirty = changes and changes ~= "" }
end

---@return table<string, moonstat.Value>
function machine.info()
  local processors = "\n" .. content_of "/proc/cpuinfo"
  local governors = core.glob "/sys/devices/system/cpu/cpufreq/policy*/scaling_governor"
  governors = list.sorted_keys(list.set(list.map(governors, first_line)))
  local kilobytes = content_of("/proc/meminfo"):match "MemTotal:%s*(%d+)"
  return {
    host = first_line "/proc/sys/kernel/hostname",
    cpu = processors:match "\nmodel name%s*: ([^\n]*)" or processors:match "\n(CPU part[^\n]*)",
    cores = select(2, processors:gsub("\nprocessor%s*:", "")),
    memory = kilobytes and math.tointeger(kilobytes) * 1024,
    kernel = first_line "/proc/sys/kernel/osrelease",
    system = content_of("/etc/os-release"):match 'PRETTY_NAME="?([^"\n]*)',
    governor = governors[1] and table.concat(governors, ","),
    moonstat = program.VERSION,
  }
end

---The last of the CPUs that we may use, since the first serves more interrupts.
---@return integer
function machine.last_cpu()
  return assert(
    math.tointeger(content_of("/proc/self/status"):match "Cpus_allowed_list:[^\n]-(%d+)\n")
  )
end

---A name that nothing else has.
---@return string
function machine.token()
  local source <close> = assert(io.open("/dev/urandom", "rb"))
  source:setvbuf "no"
  return core.digest(source:read(16)):sub(1, 16)
end

return machine
