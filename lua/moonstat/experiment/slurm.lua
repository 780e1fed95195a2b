-- Making runs as Slurm's job arrays.
--
-- An array has a folder beside the store, which is written before it is submitted and removed once
-- all its tasks are gathered or gone. Its job is named after that folder, so a submitter that was
-- killed at any moment finds out from `squeue` what became of it.
local canonical = require "moonstat.experiment.canonical"
local cjson = require "cjson"
local core = require "moonstat.core"
local diagnostics = require "moonstat.diagnostics"
local folders = require "moonstat.experiment.folders"
local formats = require "moonstat.input.formats"
local lfs = require "lfs"
local list = require "moonstat.list"
local machine = require "moonstat.experiment.machine"
local placeholders = require "moonstat.experiment.placeholders"
local problem = require "moonstat.problem"
local process = require "moonstat.experiment.process"
local sbatch = require "moonstat.experiment.sbatch"
local text = require "moonstat.text"

local slurm = {}

---@class moonstat.Array
---@field name string
---@field folder string
---@field store string the identity of the store that it is for
---@field user integer who submitted it
---@field open table<integer, moonstat.Task> by index, those neither gathered nor given up

---@class moonstat.Task
---@field point integer
---@field repetition integer
---@field entry moonstat.QueueEntry? as the queue last showed it
---@field absent number? since when it has been out of the queue
---@field outdated boolean? it is for a definition or a store that is no longer current

---@alias moonstat.Settle fun(task: moonstat.Task, result: table?, log: string?)

-- In seconds. Results are looked for often; the controller, which all users share, is asked seldom.
local RESULT_PAUSE = { least = 0.25, share = 0.05, most = 15 }
local QUEUE_PAUSE = { least = 2, share = 0.25, most = 60 }
-- A result may take a while to show on a shared file system, and a request to reach the queue.
local RESULT_PATIENCE, REQUEST_PATIENCE, CONTROLLER_PATIENCE = 5, 1, 600

local JOB_SCRIPT = [[
#!/bin/sh
exec >>%s/"$SLURM_ARRAY_TASK_ID".log 2>&1
cd %s && exec %s %s/task.lua %s "$SLURM_ARRAY_TASK_ID"
]]

function slurm.check_installed()
  for _, name in ipairs { "sbatch", "squeue" } do
    if not process.find_program { command = { name } } then
      local message = ("Slurm is not available: there is no '%s' on the PATH"):format(name)
      problem.input(nil, nil, message, "leave out --on slurm to run here")
    end
  end
end

---@param path string
---@return any # nil if it is not there, or not whole
local function read_json(path)
  local decoded, value = pcall(cjson.decode, process.excerpt(path, math.maxinteger))
  return decoded and value or nil
end

---@return integer
local function own_user() return lfs.attributes("/proc/self", "uid") end

---@param campaign moonstat.Campaign
---@param name string
---@return moonstat.Array? # nil if it was never submitted
local function read_array(campaign, name)
  local folder = campaign.work .. "/" .. name
  local path = folder .. "/plan.json"
  if not lfs.attributes(path) then return nil end
  local plan = read_json(path)
    or problem.input(path, nil, "cannot read the plan of a job array", "cancel it, and remove this")
  local open = {}
  for number, task in ipairs(plan.tasks) do
    open[number - 1] =
      { point = math.tointeger(task.point), repetition = math.tointeger(task.repetition) }
  end
  local user = math.tointeger(plan.user)
  return { name = name, folder = folder, store = plan.store, user = user, open = open }
end

---@param campaign moonstat.Campaign
---@return moonstat.Array[]
local function arrays_of(campaign)
  local arrays = {}
  for name in lfs.dir(campaign.work) do
    if name:find "^moonstat%-%x+$" then
      local array = read_array(campaign, name)
      arrays[#arrays + 1] = array
      if not array then folders.remove(campaign.work .. "/" .. name) end
    end
  end
  return arrays
end

---@param campaign moonstat.Campaign
---@return boolean
function slurm.has_tasks(campaign) return #arrays_of(campaign) > 0 end

---@param arrays moonstat.Array[]
---@return moonstat.Task[]
local function open_tasks(arrays)
  local tasks = {}
  for _, array in ipairs(arrays) do
    for _, task in pairs(array.open) do
      tasks[#tasks + 1] = task
    end
  end
  return tasks
end

---Notes in each task where it stands in the queue.
---@param campaign moonstat.Campaign
---@param arrays moonstat.Array[]
---@return integer? count of their tasks that Slurm still has; nil if it did not answer
---@return string fault
local function ask_queue(campaign, arrays)
  local users = list.union({ own_user() }, list.map(arrays, function(array) return array.user end))
  local queue, fault = sbatch.queue(users, campaign.scratch)
  if not queue then return nil, fault end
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
---@param campaign moonstat.Campaign
---@param array moonstat.Array
---@param patience number seconds
---@param settle moonstat.Settle
local function gather(campaign, array, patience, settle)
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
    if result and array.store == campaign.store.identity then
      local run = { point = task.point, repetition = task.repetition, task = result.task }
      campaign.store:record(run, result.attempts, result.machine)
    end
    if result or task.absent and (task.outdated or core.now() - task.absent >= patience) then
      array.open[index] = nil
      local log = not result and process.excerpt(stem .. ".log", 4096) or ""
      settle(task, result, log:match ".*moonstat: ([^\n]+)" or log:match "([^\n]+)\n*$")
    end
  end
  if not next(array.open) then folders.remove(array.folder) end
end

---Finds out what became of the arrays of earlier submitters. Only queued tasks stay open.
---@param campaign moonstat.Campaign
---@param arrays moonstat.Array[]
---@param settle moonstat.Settle
---@return integer? count of their tasks that Slurm still has; nil if it did not answer
---@return string fault
local function catch_up(campaign, arrays, settle)
  -- The queue comes first: a task that has left it by now has already written its result.
  local count, fault = ask_queue(campaign, arrays)
  local doubtful = list.filter(
    arrays,
    function(array) return array.open[0].absent and not lfs.attributes(array.folder .. "/job") end
  )
  if doubtful[1] then -- its submitter was killed, and the request may still be on its way
    core.sleep(REQUEST_PATIENCE)
    count, fault = ask_queue(campaign, arrays)
  end
  for _, array in ipairs(arrays) do
    gather(campaign, array, count and 0 or math.huge, settle)
  end
  return count, fault
end

---Gathers what the tasks of an earlier submitter have finished.
---@param campaign moonstat.Campaign
---@param follows boolean whether those still in the queue will be followed
function slurm.gather_earlier(campaign, follows)
  local arrays = arrays_of(campaign)
  if not (arrays[1] or follows) then return end
  local count, fault = catch_up(campaign, arrays, function() end)
  if core.stop_signal() then return end
  local waiting = #open_tasks(arrays)
  if not count and waiting > 0 then
    local message = "cannot tell what became of the tasks in Slurm: " .. fault
    problem.input(campaign.work, nil, message, "if they are gone for good, remove this folder")
  elseif not count and follows then
    problem.input(nil, nil, "Slurm does not answer: " .. fault, "leave out --on slurm to run here")
  elseif waiting > 0 and not follows then
    problem.input(
      campaign.store.path,
      nil,
      ("the store is busy: Slurm still has %s for it"):format(text.count(waiting, "task")),
      "follow them with --on slurm, or cancel them with scancel"
    )
  end
end

---@return string # the program that the tasks start
local function own_program()
  local path = (lfs.symlinkattributes("/proc/self/exe", "target") or ""):gsub(" %(deleted%)$", "")
  local found = require("moonstat.command").name and path
    or process.find_program { command = { "moonstat" } }
  return found or problem.input(nil, nil, "Slurm's tasks need 'moonstat' on the PATH")
end

---@return string[] # the user's, since a task does not get the submitter's `--plugin`
local function plugin_files()
  local origins = formats.list():column("origin"):values()
  return list.without(list.union(origins), { "bundled", "script" })
end

---@param campaign moonstat.Campaign
---@param slots moonstat.Slot[]
---@return moonstat.Array
local function write_array(campaign, slots)
  local name, program = "moonstat-" .. machine.token(), own_program()
  local folder = folders.make(campaign.work .. "/" .. name)
  local plan = { store = campaign.store.identity, experiment = campaign.path, points = {} }
  plan.source, plan.user, plan.plugins = campaign.source, own_user(), plugin_files()
  plan.tasks = list.map(slots, function(slot)
    local point = slot.point
    plan.points[tostring(point.id)] = {
      config = point.config.name,
      parameters = point.parameters,
      definition = core.digest(point.definition),
      files = point.files,
    }
    return { point = point.id, repetition = slot.repetition }
  end)
  local quote = placeholders.quote
  local here, there = quote(lfs.currentdir()), quote(folder)
  folders.write(folder .. "/job.sh", JOB_SCRIPT:format(there, here, quote(program), there, there))
  folders.write(folder .. "/task.lua", 'require "moonstat.experiment.task"(...)\n')
  folders.write(folder .. "/plan.json", canonical(plan))
  return assert(read_array(campaign, name))
end

---@param campaign moonstat.Campaign
---@param slots moonstat.Slot[]
---@return moonstat.Array? # nil if it was refused
---@return string fault
local function submit(campaign, slots)
  local array = write_array(campaign, slots)
  local request = { name = array.name, folder = array.folder, size = #slots }
  local job, fault = sbatch.submit(request, campaign.experiment.slurm, campaign.scratch)
  if job then
    folders.write(array.folder .. "/job", job .. "\n")
    diagnostics.say(("submitted %s as job %s"):format(text.count(#slots, "run"), job))
    return array, ""
  end
  -- An answer that was lost on its way does not mean that the array was refused.
  if core.stop_signal() then return array, "" end
  if ask_queue(campaign, { array }) ~= 0 or lfs.attributes(array.folder .. "/0.log") then
    diagnostics.say(("sbatch failed, but Slurm may have the runs: %s"):format(fault))
    return array, ""
  end
  folders.remove(array.folder)
  return nil, fault
end

---@param point integer
---@param repetition integer
---@return string
local function key_of(point, repetition) return ("%d %d"):format(point, repetition) end

---@param tasks moonstat.Task[]
---@return string
local function state_of(tasks)
  local running, why = 0, nil
  for _, task in ipairs(tasks) do
    local entry = task.entry
    if entry and entry.state ~= "PENDING" then running = running + 1 end
    why = why or entry and entry.reason
  end
  why = running == 0 and why and (" (%s)"):format(text.printable(why)) or ""
  return ("%d running, %d waiting%s"):format(running, #tasks - running, why)
end

---Runs on their way through Slurm.
---@class moonstat.Batch
---@field campaign moonstat.Campaign
---@field arrays moonstat.Array[]
---@field awaited table<string, moonstat.Slot>
---@field backlog moonstat.Slot[] those that had no task at the start
---@field submitted integer how many of those have one now
---@field queued integer tasks that Slurm has
---@field limit integer? the most tasks in an array
---@field refused_at integer? how many were queued at the latest refusal
local Batch = {}
Batch.__index = Batch

---@param task moonstat.Task
---@param result table?
---@param log string?
---@package
function Batch:settle(task, result, log)
  local key, tally = key_of(task.point, task.repetition), self.campaign.tally
  local slot = not task.outdated and self.awaited[key]
  if not slot then return end
  self.awaited[key] = nil
  if not result then
    tally:tell(slot.point, "a task was lost" .. (log and ": " .. log or ""))
  elseif result.warm_up_fault then
    tally:tell(slot.point, "a warm-up run failed: " .. result.warm_up_fault)
  end
  tally:count(slot.point, result and result.attempts or {})
end

---Takes over the tasks of earlier submitters, and leaves the other runs in the backlog.
---@param slots moonstat.Slot[]
---@package
function Batch:resume(slots)
  local campaign, taken = self.campaign, {}
  local current =
    list.set(list.map(campaign.experiment.points, function(point) return point.id end))
  for _, array in ipairs(self.arrays) do
    for _, task in pairs(array.open) do
      task.outdated = array.store ~= campaign.store.identity or not current[task.point]
    end
  end
  if self.arrays[1] then
    -- What has failed or been lost by now is submitted again, not counted against this submitter.
    local count, fault = catch_up(campaign, self.arrays, function(task, result)
      if result and not result.attempts[#result.attempts].reason then self:settle(task, result) end
    end)
    if not count then problem.input(nil, nil, "Slurm does not answer: " .. fault) end
    self.queued = count --[[@as integer]]
  end
  if core.stop_signal() then return end
  local outdated, followed = 0, 0
  for _, task in ipairs(open_tasks(self.arrays)) do
    if not task.outdated then taken[key_of(task.point, task.repetition)] = true end
    outdated = outdated + (task.outdated and 1 or 0)
  end
  for _, slot in ipairs(slots) do
    local key = key_of(slot.point.id, slot.repetition)
    if self.awaited[key] and not taken[key] then table.insert(self.backlog, slot) end
    followed = followed + (taken[key] and 1 or 0)
  end
  if outdated > 0 then
    diagnostics.say(("cancelling %s no longer wanted"):format(text.count(outdated, "task")))
  end
  if followed > 0 then
    diagnostics.say(("following %s submitted earlier"):format(text.count(followed, "run")))
  end
end

---@package
function Batch:cancel_outdated()
  local entries = {}
  for _, task in ipairs(open_tasks(self.arrays)) do
    local entry = task.outdated and task.entry
    if entry and entry.state ~= "COMPLETING" then entries[#entries + 1] = entry end
  end
  sbatch.cancel(entries, self.campaign.scratch)
end

---Submits as much of the backlog as Slurm takes. A refusal is final only when nothing is queued.
---@package
function Batch:top_up()
  if self.queued >= (self.refused_at or math.huge) then return end
  while self.submitted < #self.backlog and not core.stop_signal() do
    self.limit = self.limit or sbatch.array_limit(self.campaign.scratch)
    local left = #self.backlog - self.submitted
    local size = math.min(self.limit, left)
    local slots = table.move(self.backlog, self.submitted + 1, self.submitted + size, 1, {})
    local array, fault = submit(self.campaign, slots)
    if array then
      table.insert(self.arrays, array)
      self.submitted, self.queued = self.submitted + size, self.queued + size
    elseif self.queued > 0 then
      local message = "%s must wait for the earlier ones, since Slurm refused more: %s"
      if not self.refused_at then
        diagnostics.say(message:format(text.count(left, "run"), fault))
      end
      self.refused_at = self.queued
      return
    elseif size > 1 and sbatch.is_over_limit(fault) then
      self.limit = (size + 1) // 2
    else
      problem.input(nil, nil, "Slurm refused the runs: " .. fault)
    end
  end
end

---@param pause { least: number, share: number, most: number }
---@param started number
---@return number # seconds, which grow with the time that has passed
local function length_of(pause, started)
  return math.min(math.max((core.now() - started) * pause.share, pause.least), pause.most)
end

---Waits until each run is gathered or lost, and each outdated task is gone.
---@package
function Batch:follow()
  local campaign, started = self.campaign, core.now()
  local asked, answered = started, started
  local function settle(...) self:settle(...) end
  local function is_outdated(task) return task.outdated end
  self:cancel_outdated()
  self:top_up()
  while not core.stop_signal() do
    local tasks = open_tasks(self.arrays)
    if not next(self.awaited) and not list.filter(tasks, is_outdated)[1] then return end
    campaign.tally:show(answered < asked and "Slurm does not answer" or state_of(tasks))
    core.sleep(length_of(RESULT_PAUSE, started))
    local count, fault
    if core.now() - asked >= length_of(QUEUE_PAUSE, started) and not core.stop_signal() then
      count, fault = ask_queue(campaign, self.arrays)
      asked = core.now()
      answered = count and asked or answered
      if asked - answered > CONTROLLER_PATIENCE then
        local message = "Slurm does not answer: " .. fault
        problem.input(nil, nil, message, "running again follows the tasks")
      end
    end
    for _, array in ipairs(self.arrays) do
      gather(campaign, array, RESULT_PATIENCE, settle)
    end
    if count then
      self.queued = count
      self:cancel_outdated()
      self:top_up()
    end
  end
end

---@param campaign moonstat.Campaign
---@return fun(slots: moonstat.Slot[])
function slurm.runner(campaign)
  return function(slots)
    local batch = { campaign = campaign, arrays = arrays_of(campaign), awaited = {}, backlog = {} }
    batch.submitted, batch.queued = 0, 0
    for _, slot in ipairs(slots) do
      batch.awaited[key_of(slot.point.id, slot.repetition)] = slot
    end
    setmetatable(batch, Batch)
    batch:resume(slots)
    batch:follow()
  end
end

return slurm
