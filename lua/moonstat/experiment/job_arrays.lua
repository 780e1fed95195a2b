-- Slurm's job arrays: writing and submitting one, and finding out what became of its tasks.
--
-- An array has a folder beside the store, which is written before it is submitted and removed once
-- all its tasks are gathered or gone. Its job is named after that folder, so a submitter that was
-- killed at any moment finds out from `squeue` what became of it.
local canonical = require "moonstat.experiment.canonical"
local cjson = require "cjson"
local core = require "moonstat.core"
local destination = require "moonstat.util.destination"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local folders = require "moonstat.util.folders"
local formats = require "moonstat.input.formats"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local machine = require "moonstat.experiment.machine"
local process = require "moonstat.util.process"
local running = require "moonstat.util.program"
local sbatch = require "moonstat.experiment.sbatch"
local text = require "moonstat.util.text"

local job_arrays = {}

---@class moonstat.JobArray
---@field name string
---@field folder string
---@field store string the identity of the store that it is for
---@field user integer who submitted it
---@field open table<integer, moonstat.Task> by index, those neither gathered nor given up

---A task makes one round.
---@class moonstat.Task
---@field runs { point: integer, repetition: integer }[]
---@field setting string
---@field peeked boolean?
---@field entry moonstat.QueueEntry? as the queue last showed it
---@field absent number? since when it has been out of the queue
---@field outdated boolean? it is for a definition or a store that is no longer current

---Gets the `attempts` and any `warm_up_failure` of each run; or the end of a lost task's log.
---@alias moonstat.TaskCallback fun(task: moonstat.Task, outcomes: table[]?, log: string?)

local REQUEST_DELAY = 1 -- seconds for a request to reach the queue

local JOB_SCRIPT = [[
#!/bin/sh
exec >>%s/"$SLURM_ARRAY_TASK_ID".log 2>&1
cd %s && exec %s %s/task.lua %s "$SLURM_ARRAY_TASK_ID"
]]

---@param path string
---@return any # nil if it is not there, or not whole
local function read_json(path)
  local decoded, value = pcall(cjson.decode, process.excerpt(path, math.maxinteger))
  return decoded and value or nil
end

---@return integer
local function own_user() return lfs.attributes("/proc/self", "uid") end

---@param context moonstat.RunContext
---@param name string
---@return moonstat.JobArray? # nil if it was never submitted
local function read_array(context, name)
  local folder = context.work .. "/" .. name
  local path = folder .. "/plan.json"
  if not lfs.attributes(path) then return nil end
  local plan = read_json(path)
    or errors.input(path, nil, "cannot read the plan of a job array", "cancel it, and remove this")
  local open = {}
  for number, task in ipairs(plan.tasks) do
    -- With a store of version 1, a task was a single run.
    local runs = list.map(
      task.runs or { task },
      function(run)
        return { point = math.tointeger(run.point), repetition = math.tointeger(run.repetition) }
      end
    )
    local setting = plan.points[tostring(runs[1].point)].parameters
    open[number - 1] = { runs = runs, setting = setting, peeked = plan.peeked }
  end
  local user = math.tointeger(plan.user)
  return { name = name, folder = folder, store = plan.store, user = user, open = open }
end

---@param context moonstat.RunContext
---@return moonstat.JobArray[]
function job_arrays.of(context)
  local arrays = {}
  for name in lfs.dir(context.work) do
    if name:find "^moonstat%-%x+$" then
      local array = read_array(context, name)
      arrays[#arrays + 1] = array
      if not array then folders.remove(context.work .. "/" .. name) end
    end
  end
  return arrays
end

---@param arrays moonstat.JobArray[]
---@return moonstat.Task[]
function job_arrays.open_tasks(arrays)
  local tasks = {}
  for _, array in ipairs(arrays) do
    for _, task in pairs(array.open) do
      tasks[#tasks + 1] = task
    end
  end
  return tasks
end

---Notes in each task where it stands in the queue.
---@param context moonstat.RunContext
---@param arrays moonstat.JobArray[]
---@return integer? count of their tasks that Slurm still has; nil if it did not answer
---@return string failure
function job_arrays.query_queue(context, arrays)
  local users = list.union({ own_user() }, list.map(arrays, function(array) return array.user end))
  local queue, failure = sbatch.queue(users, context.scratch)
  if not queue then return nil, failure end
  local count = 0
  for _, array in ipairs(arrays) do
    local entries = queue[array.name] or {}
    for _ in pairs(entries) do
      count = count + 1
    end
    for index, task in pairs(array.open) do
      task.entry = entries[index]
      task.absent = not task.entry and (task.absent or core.now()) or nil
    end
  end
  return count, ""
end

---Takes in an array's new results, and gives up the tasks that left the queue without one.
---@param context moonstat.RunContext
---@param array moonstat.JobArray
---@param timeout number seconds
---@param on_finish moonstat.TaskCallback
function job_arrays.gather(context, array, timeout, on_finish)
  if not next(array.open) then return end
  -- One listing costs a file server less than a look for each task.
  local present = {}
  if lfs.attributes(array.folder) then
    for name in lfs.dir(array.folder) do
      present[name] = true
    end
  end
  for _, index in ipairs(list.sorted_keys(array.open)) do
    if core.stop_signal() then return end
    local task, stem = array.open[index], ("%s/%d"):format(array.folder, index)
    local result = present[index .. ".json"] and read_json(stem .. ".json")
    local outcomes = result and (result.runs or { result }) or nil
    if outcomes and array.store == context.store.identity then
      for number, run in ipairs(task.runs) do
        outcomes[number] = list.merge(outcomes[number], run)
      end
      local round = { setting = task.setting, peeked = task.peeked, machine = result.machine }
      context.store:record(list.merge(round, { task = result.task }), outcomes)
    end
    if result or task.absent and (task.outdated or core.now() - task.absent >= timeout) then
      array.open[index] = nil
      local log = not result and process.excerpt(stem .. ".log", 4096) or ""
      on_finish(task, outcomes, log:match ".*moonstat: ([^\n]+)" or log:match "([^\n]+)\n*$")
    end
  end
  if not next(array.open) then folders.remove(array.folder) end
end

---Finds out what became of the arrays of earlier submitters. Only queued tasks stay open.
---@param context moonstat.RunContext
---@param arrays moonstat.JobArray[]
---@param on_finish moonstat.TaskCallback
---@return integer? count of their tasks that Slurm still has; nil if it did not answer
---@return string failure
function job_arrays.catch_up(context, arrays, on_finish)
  -- The queue comes first: a task that has left it by now has already written its result.
  local count, failure = job_arrays.query_queue(context, arrays)
  local unconfirmed = list.filter(
    arrays,
    function(array) return array.open[0].absent and not lfs.attributes(array.folder .. "/job") end
  )
  if unconfirmed[1] then -- its submitter was killed, and the request may still be on its way
    core.sleep(REQUEST_DELAY)
    count, failure = job_arrays.query_queue(context, arrays)
  end
  for _, array in ipairs(arrays) do
    job_arrays.gather(context, array, count and 0 or math.huge, on_finish)
  end
  return count, failure
end

---@return string # the program that the tasks start
local function own_program()
  local path = (lfs.symlinkattributes("/proc/self/exe", "target") or ""):gsub(" %(deleted%)$", "")
  local found = running.command and path or process.find_program { command = { "moonstat" } }
  if not found then errors.input(nil, nil, "Slurm's tasks need 'moonstat' on the PATH") end
  return found --[[@as string]]
end

---@return string[] # the user's, since a task does not get the submitter's `--plugin`
local function plugin_files()
  local origins = formats.list():column("origin"):values()
  return list.without(list.union(origins), { "bundled", "script" })
end

---@param context moonstat.RunContext
---@param rounds moonstat.PlannedRun[][]
---@return moonstat.JobArray
local function write_array(context, rounds)
  local name, program = "moonstat-" .. machine.token(), own_program()
  local folder = folders.make(context.work .. "/" .. name)
  local plan = { store = context.store.identity, experiment = context.path, points = {} }
  plan.source, plan.user, plan.plugins = context.source, own_user(), plugin_files()
  plan.variables = context.options.variables
  local function describe(run)
    local point = run.point
    plan.points[tostring(point.id)] = {
      config = point.config.name,
      parameters = point.parameters,
      definition = core.digest(point.definition),
      files = point.files,
      method = point.method,
    }
    return { point = point.id, repetition = run.repetition }
  end
  plan.peeked = context.peeks
  plan.tasks = list.map(rounds, function(runs) return { runs = list.map(runs, describe) } end)
  local quote = process.quote
  local here, there = quote(lfs.currentdir()), quote(folder)
  destination.write(
    folder .. "/job.sh",
    JOB_SCRIPT:format(there, here, quote(program), there, there)
  )
  destination.write(folder .. "/task.lua", 'require "moonstat.experiment.task"(...)\n')
  destination.write(folder .. "/plan.json", canonical(plan))
  return assert(read_array(context, name))
end

---@param context moonstat.RunContext
---@param rounds moonstat.PlannedRun[][]
---@return moonstat.JobArray? # nil if it was refused
---@return string failure
function job_arrays.submit(context, rounds)
  local array = write_array(context, rounds)
  local request = { name = array.name, folder = array.folder, size = #rounds }
  local job, failure = sbatch.submit(request, context.experiment.slurm, context.scratch)
  if job then
    destination.write(array.folder .. "/job", job .. "\n")
    diagnostics.print(("submitted %s as job %s"):format(text.count(#rounds, "round"), job))
    return array, ""
  end
  -- An answer that was lost on its way does not mean that the array was refused.
  if core.stop_signal() then return array, "" end
  if
    job_arrays.query_queue(context, { array }) ~= 0 or lfs.attributes(array.folder .. "/0.log")
  then
    diagnostics.print(("sbatch failed, but Slurm may have the runs: %s"):format(failure))
    return array, ""
  end
  folders.remove(array.folder)
  return nil, failure
end

return job_arrays
