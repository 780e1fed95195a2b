-- Making runs on Slurm: submitting those that are missing, and following them to their end.
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local job_arrays = require "moonstat.experiment.job_arrays"
local list = require "moonstat.util.list"
local points = require "moonstat.experiment.points"
local process = require "moonstat.util.process"
local sbatch = require "moonstat.experiment.sbatch"
local text = require "moonstat.util.text"

local slurm = {}

-- In seconds. Results are looked for often; the controller, which all users share, is asked seldom.
local RESULT_PAUSE = { least = 0.25, share = 0.05, most = 15 }
local QUEUE_PAUSE = { least = 2, share = 0.25, most = 60 }
-- A result may take a while to show on a shared file system.
local RESULT_PATIENCE, CONTROLLER_PATIENCE = 5, 600

function slurm.check_installed()
  for _, name in ipairs { "sbatch", "squeue" } do
    if not process.find_program { command = { name } } then
      local message = ("Slurm is not available: there is no '%s' on the PATH"):format(name)
      errors.input(nil, nil, message, "leave out --on slurm to run here")
    end
  end
end

---@param campaign moonstat.Campaign
---@return boolean
function slurm.has_tasks(campaign) return #job_arrays.of(campaign) > 0 end

---Gathers what the tasks of an earlier submitter have finished.
---@param campaign moonstat.Campaign
---@param follows boolean whether those still in the queue will be followed
function slurm.gather_earlier(campaign, follows)
  local arrays = job_arrays.of(campaign)
  if not (arrays[1] or follows) then return end
  local count, fault = job_arrays.catch_up(campaign, arrays, function() end)
  if core.stop_signal() then return end
  local waiting = #job_arrays.open_tasks(arrays)
  if not count and waiting > 0 then
    local message = "cannot tell what became of the tasks in Slurm: " .. fault
    errors.input(campaign.work, nil, message, "if they are gone for good, remove this folder")
  elseif not count and follows then
    errors.input(nil, nil, "Slurm does not answer: " .. fault, "leave out --on slurm to run here")
  elseif waiting > 0 and not follows then
    errors.input(
      campaign.store.path,
      nil,
      ("the store is busy: Slurm still has %s for it"):format(text.count(waiting, "task")),
      "follow them with --on slurm, or cancel them with scancel"
    )
  end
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
    list.set(list.map(points.of(campaign.experiment), function(point) return point.id end))
  for _, array in ipairs(self.arrays) do
    for _, task in pairs(array.open) do
      task.outdated = array.store ~= campaign.store.identity or not current[task.point]
    end
  end
  if self.arrays[1] then
    -- What has failed or been lost by now is submitted again, not counted against this submitter.
    local count, fault = job_arrays.catch_up(campaign, self.arrays, function(task, result)
      if result and not result.attempts[#result.attempts].reason then self:settle(task, result) end
    end)
    if not count then errors.input(nil, nil, "Slurm does not answer: " .. fault) end
    self.queued = count --[[@as integer]]
  end
  if core.stop_signal() then return end
  local outdated, followed = 0, 0
  for _, task in ipairs(job_arrays.open_tasks(self.arrays)) do
    if not task.outdated then taken[key_of(task.point, task.repetition)] = true end
    outdated = outdated + (task.outdated and 1 or 0)
  end
  for _, slot in ipairs(slots) do
    local key = key_of(slot.point.id, slot.repetition)
    if self.awaited[key] and not taken[key] then table.insert(self.backlog, slot) end
    followed = followed + (taken[key] and 1 or 0)
  end
  if outdated > 0 then
    diagnostics.print(("cancelling %s no longer wanted"):format(text.count(outdated, "task")))
  end
  if followed > 0 then
    diagnostics.print(("following %s submitted earlier"):format(text.count(followed, "run")))
  end
end

---@package
function Batch:cancel_outdated()
  local entries = {}
  for _, task in ipairs(job_arrays.open_tasks(self.arrays)) do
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
    local array, fault = job_arrays.submit(self.campaign, slots)
    if array then
      table.insert(self.arrays, array)
      self.submitted, self.queued = self.submitted + size, self.queued + size
    elseif self.queued > 0 then
      local message = "%s must wait for the earlier ones, since Slurm refused more: %s"
      if not self.refused_at then
        diagnostics.print(message:format(text.count(left, "run"), fault))
      end
      self.refused_at = self.queued
      return
    elseif size > 1 and sbatch.is_over_limit(fault) then
      self.limit = (size + 1) // 2
    else
      errors.input(nil, nil, "Slurm refused the runs: " .. fault)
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
    local tasks = job_arrays.open_tasks(self.arrays)
    if not next(self.awaited) and not list.filter(tasks, is_outdated)[1] then return end
    campaign.tally:show(answered < asked and "Slurm does not answer" or state_of(tasks))
    core.sleep(length_of(RESULT_PAUSE, started))
    local count, fault
    if core.now() - asked >= length_of(QUEUE_PAUSE, started) and not core.stop_signal() then
      count, fault = job_arrays.ask_queue(campaign, self.arrays)
      asked = core.now()
      answered = count and asked or answered
      if asked - answered > CONTROLLER_PATIENCE then
        local message = "Slurm does not answer: " .. fault
        errors.input(nil, nil, message, "running again follows the tasks")
      end
    end
    for _, array in ipairs(self.arrays) do
      job_arrays.gather(campaign, array, RESULT_PATIENCE, settle)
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
    local batch =
      { campaign = campaign, arrays = job_arrays.of(campaign), awaited = {}, backlog = {} }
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
