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
---@field size integer
---@field store string the identity of the store that it is for
---@field open table<integer, table> by index, the tasks that are neither gathered nor given up
---@field absent table<integer, number> since when each has been out of the queue, with no result

-- Seconds. A result may take a while to show on a shared file system.
local SHORTEST_LOOK, LONGEST_LOOK, RESULT_PATIENCE, CONTROLLER_PATIENCE = 0.25, 30, 5, 600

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

---@param campaign moonstat.Campaign
---@return moonstat.Array[]
local function arrays_of(campaign)
  local arrays = {}
  for name in lfs.dir(campaign.work) do
    local folder = campaign.work .. "/" .. name
    local plan = name:find "^moonstat%-%x+$" and read_json(folder .. "/plan.json")
    if plan then
      local open = {}
      for number, task in ipairs(plan.tasks) do
        task.point, task.repetition = math.tointeger(task.point), math.tointeger(task.repetition)
        open[number - 1] = task
      end
      arrays[#arrays + 1] = {
        name = name,
        folder = folder,
        store = plan.store,
        size = #plan.tasks,
        open = open,
        absent = {},
      }
    elseif name:find "^moonstat%-%x+$" then
      folders.remove(folder) -- never submitted
    end
  end
  return arrays
end

---@param campaign moonstat.Campaign
---@return boolean
function slurm.has_tasks(campaign) return #arrays_of(campaign) > 0 end

---Takes in a task's result, if it has one.
---@param campaign moonstat.Campaign
---@param array moonstat.Array
---@param index integer
---@return moonstat.Attempt[]?
local function gather(campaign, array, index)
  local task, result = array.open[index], read_json(("%s/%d.json"):format(array.folder, index))
  if result and array.store == campaign.store.identity then
    local run = { point = task.point, repetition = task.repetition, task = result.task }
    campaign.store:record(run, result.attempts, result.machine)
  end
  return result and result.attempts
end

---Looks once at the queue and at the results.
---@param campaign moonstat.Campaign
---@param arrays moonstat.Array[]
---@param patience number seconds after which a task that left no result is given up
---@param settle fun(task: table, attempts: moonstat.Attempt[], log: string?)
---@return table[]? queued the tasks that Slurm still has; nil if it did not answer
---@return string fault
local function look(campaign, arrays, patience, settle)
  arrays = list.filter(arrays, function(array) return next(array.open) end)
  local names = list.map(arrays, function(array) return array.name end)
  if #names == 0 then return {}, "" end
  -- The queue comes first: a task that has left it by now has already written its result.
  local queue, fault = sbatch.queue(names, campaign.scratch)
  local queued = {}
  for _, array in ipairs(arrays) do
    for index = 0, array.size - 1 do
      local task, entry = array.open[index], queue and (queue[array.name] or {})[index]
      local attempts = task and gather(campaign, array, index)
      if task and queue and not attempts then
        array.absent[index] = not entry and (array.absent[index] or core.now()) or nil
        queued[#queued + 1] = entry and list.merge(entry, task, { store = array.store })
      end
      if attempts or task and core.now() - (array.absent[index] or math.huge) >= patience then
        local log = process.excerpt(("%s/%d.log"):format(array.folder, index), 4096)
        array.open[index] = nil
        settle(task, attempts or {}, log:match "[^\n]+")
      end
    end
    if not next(array.open) then folders.remove(array.folder) end
  end
  return queue and queued, fault
end

---Gathers what the tasks of an earlier submitter have finished.
---@param campaign moonstat.Campaign
---@param follows boolean whether those still in the queue will be followed
function slurm.gather_earlier(campaign, follows)
  local queued, fault = look(campaign, arrays_of(campaign), 0, function() end)
  if not queued and slurm.has_tasks(campaign) then
    problem.input(campaign.work, nil, "cannot tell what became of the tasks in Slurm: " .. fault)
  elseif queued and queued[1] and not follows then
    problem.input(
      campaign.store.path,
      nil,
      ("the store is busy: Slurm still has %s for it"):format(text.count(#queued, "task")),
      "follow them with --on slurm, or cancel them with scancel"
    )
  end
end

---@return string # the program that the tasks start
local function own_program()
  local path = lfs.symlinkattributes("/proc/self/exe", "target") or ""
  local found = require("moonstat.command").name and path
    or process.find_program { command = { "moonstat" } }
  return found or problem.input(nil, nil, "Slurm's tasks need 'moonstat' on the PATH")
end

---@param campaign moonstat.Campaign
---@param slots moonstat.Slot[]
---@return string? fault
local function submit(campaign, slots)
  local name = "moonstat-" .. machine.token()
  local folder = folders.make(campaign.work .. "/" .. name)
  local plan = { store = campaign.store.identity, experiment = campaign.path, points = {} }
  plan.source = campaign.source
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
  folders.write(
    folder .. "/job.sh",
    JOB_SCRIPT:format(there, here, quote(own_program()), there, there)
  )
  folders.write(folder .. "/task.lua", 'require "moonstat.experiment.task"(...)\n')
  folders.write(folder .. "/plan.json", canonical(plan))
  local array = { name = name, folder = folder, size = #slots }
  local job, fault = sbatch.submit(array, campaign.experiment.slurm, campaign.scratch)
  if job then
    return diagnostics.say(("submitted %s as job %s"):format(text.count(#slots, "run"), job))
  end
  -- An answer that was lost on its way does not mean that the array was refused.
  local queue = sbatch.queue({ name }, campaign.scratch)
  if queue and queue[name] then return nil end
  folders.remove(folder)
  return fault
end

---@param slot { point: any, repetition: integer }
---@return string
local function key_of(slot)
  return ("%d %d"):format(math.type(slot.point) and slot.point or slot.point.id, slot.repetition)
end

---Cancels the tasks of definitions that are no longer current.
---@param campaign moonstat.Campaign
---@param queued table[]
local function cancel_outdated(campaign, queued)
  local current =
    list.set(list.map(campaign.experiment.points, function(point) return point.id end))
  local outdated = list.filter(
    queued,
    function(task) return task.store ~= campaign.store.identity or not current[task.point] end
  )
  sbatch.cancel(list.map(outdated, function(task) return task.id end), campaign.scratch)
end

---@param queued table[]
---@return string
local function state_of(queued)
  local running = #list.filter(queued, function(task) return task.state ~= "PENDING" end)
  local why = running == 0 and queued[1] and (" (%s)"):format(queued[1].reason) or ""
  return ("%d running, %d waiting%s"):format(running, #queued - running, why)
end

---Submits the runs that no task has yet, in arrays that Slurm allows.
---@param campaign moonstat.Campaign
---@param slots moonstat.Slot[]
---@param arrays moonstat.Array[] gets the new ones
local function submit_missing(campaign, slots, arrays)
  local taken, known = {}, {}
  for _, array in ipairs(arrays) do
    known[array.name] = true
    for _, task in pairs(array.store == campaign.store.identity and array.open or {}) do
      taken[key_of(task)] = true
    end
  end
  local fresh = list.filter(slots, function(slot) return not taken[key_of(slot)] end)
  if #fresh < #slots then
    diagnostics.say(("following %s submitted earlier"):format(text.count(#slots - #fresh, "run")))
  end
  local limit = fresh[1] and sbatch.array_limit(campaign.scratch) or 1
  for first = 1, #fresh, limit do
    if core.stop_signal() then break end
    local fault = submit(campaign, table.move(fresh, first, first + limit - 1, 1, {}))
    if fault then problem.input(nil, nil, "Slurm refused the runs: " .. fault) end
  end
  list.extend(
    arrays,
    list.filter(arrays_of(campaign), function(array) return not known[array.name] end)
  )
end

---@param campaign moonstat.Campaign
---@return fun(slots: moonstat.Slot[])
function slurm.runner(campaign)
  return function(slots)
    local tally, awaited, arrays = campaign.tally, {}, arrays_of(campaign)
    for _, slot in ipairs(slots) do
      awaited[key_of(slot)] = slot
    end
    local function settle(task, attempts, log)
      local slot = awaited[key_of(task)]
      if not slot then return end
      awaited[key_of(task)] = nil
      if not attempts[1] then
        tally:tell(slot.point, "a task was lost" .. (log and ": " .. log or ""))
      end
      tally:count(slot.point, attempts)
    end
    -- A task that an earlier submitter saw lost is submitted again, not counted against this one.
    local queued = look(campaign, arrays, 0, function(task, attempts)
      if attempts[1] and not attempts[#attempts].reason then settle(task, attempts) end
    end)
    cancel_outdated(campaign, queued or {})
    submit_missing(
      campaign,
      list.filter(slots, function(slot) return awaited[key_of(slot)] end),
      arrays
    )

    local started, answered, fault = core.now(), core.now(), ""
    while next(awaited) and not core.stop_signal() do
      local pause = math.min(math.max((core.now() - started) / 20, SHORTEST_LOOK), LONGEST_LOOK)
      tally:show(queued and state_of(queued) or "Slurm does not answer")
      core.sleep(pause)
      queued, fault = look(campaign, arrays, RESULT_PATIENCE, settle)
      answered = queued and core.now() or answered
      if core.now() - answered > CONTROLLER_PATIENCE then
        problem.input(
          nil,
          nil,
          "Slurm does not answer: " .. fault,
          "running again follows the tasks"
        )
      end
    end
  end
end

return slurm
