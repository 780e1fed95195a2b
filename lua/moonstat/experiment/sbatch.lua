-- Talking to Slurm's own commands. `sacct` is not among them, since many clusters lack accounting.
local list = require "moonstat.list"
local placeholders = require "moonstat.experiment.placeholders"
local problem = require "moonstat.problem"
local process = require "moonstat.experiment.process"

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

local DEFAULT_ARRAY_SIZE = 1001

---The experiment's `slurm` table as arguments; raises if it has a slip.
---@param settings table?
---@return string[]
function sbatch.arguments(settings)
  settings = problem.check_options(settings, KEYS, "slurm key")
  local words = {}
  for _, key in ipairs(list.without(list.sorted_keys(settings), { "at_once", "arguments" })) do
    local value, option = settings[key], "--" .. key:gsub("_", "-")
    words[#words + 1] = value == true and option
      or value and option .. "=" .. placeholders.spell(value, key)
      or nil
  end
  list.extend(words, placeholders.words(settings.arguments or {}, nil, "'arguments'"))
  return words
end

---@param scratch string
---@return integer # the most tasks that one array may have
function sbatch.array_limit(scratch)
  local settings = process.ask({ "scontrol", "show", "config" }, scratch) or ""
  local size = math.tointeger(settings:match "MaxArraySize%s*=%s*(%d+)") or DEFAULT_ARRAY_SIZE
  if size == 0 then
    problem.input(nil, nil, "this Slurm allows no job arrays (MaxArraySize is 0)")
  end
  return math.min(size, math.tointeger(settings:match "max_array_tasks=(%d+)") or size)
end

---Submits the script in a folder as an array, whose tasks are numbered from 0.
---@param array { name: string, folder: string, size: integer }
---@param settings table?
---@param scratch string
---@return string? job nil if it was refused
---@return string fault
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
  local answer, fault = process.ask(command, scratch)
  return answer and answer:match "%d+", fault
end

---The tasks that are waiting or running, by the name of their array and their index.
---@param names string[]
---@param scratch string
---@return table<string, table<integer, { id: string, state: string, reason: string }>>?
---@return string fault
function sbatch.queue(names, scratch)
  local command = { "env", "-u", "SQUEUE_STATES", "-u", "SQUEUE_PARTITION", "-u", "SQUEUE_USERS" }
  list.extend(command, { "squeue", "--noheader", "--all", "--array", "--format=%j|%K|%i|%T|%r" })
  table.insert(command, "--name=" .. table.concat(names, ","))
  local answer, fault = process.ask(command, scratch)
  if not answer then return nil, fault end
  local arrays = {}
  for name, index, id, state, reason in answer:gmatch "([^|\n]+)|(%d+)|([^|\n]+)|(%u+)|([^\n]*)" do
    arrays[name] = arrays[name] or {}
    arrays[name][math.tointeger(index)] = { id = id, state = state, reason = reason }
  end
  return arrays, ""
end

---@param ids string[]
---@param scratch string
function sbatch.cancel(ids, scratch)
  if ids[1] then process.ask(list.union({ "scancel" }, ids), scratch) end
end

return sbatch
