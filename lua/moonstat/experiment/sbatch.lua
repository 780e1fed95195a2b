-- Talking to Slurm's own commands. `sacct` is not among them, since many clusters lack accounting.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local placeholders = require "moonstat.experiment.placeholders"
local process = require "moonstat.util.process"
local text = require "moonstat.util.text"

local sbatch = {}

-- Its long options, but for those that moonstat sets or that make no sense for an array of runs.
local OPTIONS = [[
  account acctg_freq batch begin cluster_constraint comment constraint container contiguous
  core_spec cores_per_socket cpu_freq cpus_per_gpu cpus_per_task deadline delay_boot dependency
  distribution exclude exclusive export extra_node_info gpu_bind gpu_freq gpus gpus_per_node
  gpus_per_socket gpus_per_task gres gres_flags hint licenses mail_type mail_user mem mem_bind
  mem_per_cpu mem_per_gpu mincpus network nice nodelist nodes ntasks ntasks_per_core ntasks_per_gpu
  ntasks_per_node ntasks_per_socket overcommit oversubscribe partition prefer priority propagate qos
  reservation sockets_per_node switches thread_spec threads_per_core time time_min tmp wckey
]]

local KEYS = { at_once = "integer", arguments = "table" }
for option in OPTIONS:gmatch "%S+" do
  KEYS[option] = "string|number|boolean"
end

-- With these, the tasks could not be followed.
local UNSUPPORTED = { "--array", "--job-name", "--clusters", "--wait", "--wrap", "--test-only" }
local UNSUPPORTED_LETTERS = list.set { "a", "J", "M", "W" }

local DEFAULT_ARRAY_SIZE = 1001

---A task that is waiting or running.
---@alias moonstat.QueueEntry { job: string, index: integer, state: string, reason: string }

---The queue, by the name of an array and the index of a task.
---@alias moonstat.Queue table<string, table<integer, moonstat.QueueEntry>>

---Runs one of Slurm's commands, without the user's default filters, which would hide tasks.
---@param command string[]
---@param scratch string
---@param ignore_interrupt boolean lets it finish though Ctrl-C was pressed
---@return string? output nil if it failed
---@return string failure
local function call(command, scratch, ignore_interrupt)
  local launch = { command = command, output = scratch .. "/answer", errors = scratch .. "/errors" }
  launch.env = { SBATCH_WAIT = false }
  for _, entry in ipairs(core.environment()) do
    local name = entry:match "^SQUEUE_[^=]*" or entry:match "^SCANCEL_[^=]*"
    if name then launch.env[name] = false end
  end
  local failure = process.run(launch, ignore_interrupt)
  if not failure then return process.excerpt(launch.output, math.maxinteger), "" end
  -- The cause is often in a line before the last.
  local lines = {}
  for line in process.excerpt(launch.errors, 1024):gmatch "%S[^\r\n]*" do
    lines[#lines + 1] = line:gsub("^%l+: error: ", "")
  end
  return nil, lines[1] and text.printable(table.concat(list.union(lines), "; ")) or failure
end

---sbatch takes any start of a long option, and a short one after others that have no value.
---@param word string
---@return string? # the option, if the tasks could not be followed with it
local function unsupported_option(word)
  local letter, start = word:match "^%-[HOQsv]*(%a)", word:match "^%-%-[^=]+"
  if UNSUPPORTED_LETTERS[letter] then return "-" .. letter end
  for _, option in ipairs(UNSUPPORTED) do
    if start and option:sub(1, #start) == start then return option end
  end
end

---Raises if Slurm is missing, or if the environment would hide the tasks from `squeue`.
function sbatch.check_environment()
  for _, name in ipairs { "sbatch", "squeue" } do
    if not process.find_program { command = { name } } then
      local message = ("Slurm is not available: there is no '%s' on the PATH"):format(name)
      errors.input(nil, nil, message, "leave out --on slurm to run here")
    end
  end
  local clusters = os.getenv "SBATCH_CLUSTERS" or ""
  if clusters ~= "" and clusters ~= os.getenv "SLURM_CLUSTERS" then
    local message = "tasks that are submitted with SBATCH_CLUSTERS cannot be followed"
    errors.input(nil, nil, message, "set SLURM_CLUSTERS instead, which squeue and scancel read too")
  end
end

---The experiment's `slurm` table as arguments; raises if it has a mistake.
---@param settings table?
---@return string[]
function sbatch.arguments(settings)
  settings = errors.check_options(settings, KEYS, "slurm key")
  local words = {}
  for _, key in ipairs(list.without(list.sorted_keys(settings), { "at_once", "arguments" })) do
    local value, option = settings[key], "--" .. key:gsub("_", "-")
    words[#words + 1] = value == true and option
      or value and option .. "=" .. placeholders.format(value, key)
      or nil
  end
  if (settings.at_once or 1) < 1 then errors.misuse "slurm key 'at_once' should be at least 1" end
  for _, word in ipairs(placeholders.words(settings.arguments or {}, nil, "'arguments'")) do
    local option = unsupported_option(word)
    if option then
      errors.misuse(("tasks that are submitted with '%s' cannot be followed"):format(option))
    end
    words[#words + 1] = word
  end
  return words
end

---@param scratch string
---@return integer # the most tasks that one array may have
function sbatch.array_limit(scratch)
  local settings = call({ "scontrol", "show", "config" }, scratch, true) or ""
  local size = math.tointeger(settings:match "MaxArraySize%s*=%s*(%d+)") or DEFAULT_ARRAY_SIZE
  if size == 0 then
    errors.input(nil, nil, "this Slurm allows no job arrays (MaxArraySize is 0)")
  end
  return math.min(size, math.tointeger(settings:match "max_array_tasks=(%d+)") or size)
end

---Submits the script in a folder as an array, whose tasks are numbered from 0.
---@param array { name: string, folder: string, size: integer }
---@param settings table?
---@param scratch string
---@return string? job nil if it was refused
---@return string failure
function sbatch.submit(array, settings, scratch)
  local at_once = (settings or {}).at_once
  local command = { "sbatch" }
  list.extend(command, sbatch.arguments(settings))
  list.extend(command, {
    "--parsable",
    "--no-requeue",
    "--job-name=" .. array.name,
    ("--array=0-%d%s"):format(array.size - 1, at_once and ("%%%d"):format(at_once) or ""),
    "--output=/dev/null", -- the script keeps its own log, since Slurm would expand a % in the path
    array.folder .. "/job.sh",
  })
  -- A full controller makes sbatch try again for minutes, so Ctrl-C ends it.
  local answer, failure = call(command, scratch, false)
  if not answer then return nil, failure end
  -- A site's wrapper may print lines of its own.
  return ("\n" .. answer):match ".*\n(%d+)[;\n]" or answer:match "%d+", "sbatch named no job"
end

---Whether a smaller array might be accepted.
---@param failure string
---@return boolean
function sbatch.is_over_limit(failure)
  return (failure:find "SubmitJob" or failure:find "submit limit" or failure:find "temporarily")
    ~= nil
end

---@param users integer[] whose jobs to list, which spares the controller sending everyone's
---@param scratch string
---@return moonstat.Queue? # nil if Slurm did not answer
---@return string failure
function sbatch.queue(users, scratch)
  local command = { "squeue", "--noheader", "--all", "--array", "--format=%j|%K|%F|%T|%r" }
  table.insert(command, "--user=" .. table.concat(users, ","))
  local answer, failure = call(command, scratch, true)
  if not answer then return nil, failure end
  local queue = {}
  for line in answer:gmatch "[^\n]+" do
    local name, number, job, state, reason = line:match "^(moonstat%-%x+)|(%d+)|(%d+)|([^|]+)|(.*)"
    if name then
      local index = math.tointeger(number) --[[@as integer]]
      queue[name] = queue[name] or {}
      queue[name][index] = { job = job, index = index, state = state, reason = reason }
    end
  end
  return queue, ""
end

---Cancels tasks, with one request for each array.
---@param entries moonstat.QueueEntry[]
---@param scratch string
function sbatch.cancel(entries, scratch)
  local indexes, command = {}, { "scancel" }
  for _, entry in ipairs(entries) do
    indexes[entry.job] = indexes[entry.job] or {}
    indexes[entry.job][entry.index] = true
  end
  for job, chosen in pairs(indexes) do
    local ranges = {}
    for first in pairs(chosen) do
      if not chosen[first - 1] then
        local last = first
        while chosen[last + 1] do
          last = last + 1
        end
        ranges[#ranges + 1] = ("%d-%d"):format(first, last)
      end
    end
    command[#command + 1] = ("%s_[%s]"):format(job, table.concat(ranges, ","))
  end
  if entries[1] then call(command, scratch, true) end
end

return sbatch
