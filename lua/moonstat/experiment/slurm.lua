-- Making rounds on Slurm: submitting those that are missing, and following them to their end.
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local job_arrays = require "moonstat.experiment.job_arrays"
local list = require "moonstat.util.list"
local sbatch = require "moonstat.experiment.sbatch"
local schedule = require "moonstat.experiment.schedule"
local text = require "moonstat.util.text"

local slurm = {}

-- In seconds. Results are looked for often; the controller, which all users share, is asked seldom.
local RESULT_PAUSE = { min = 0.25, share = 0.05, max = 15 }
local QUEUE_PAUSE = { min = 2, share = 0.25, max = 60 }
-- A result may take a while to show on a shared file system.
local RESULT_TIMEOUT, CONTROLLER_TIMEOUT = 5, 600

---@param context moonstat.RunContext
---@return boolean
function slurm.has_tasks(context) return #job_arrays.of(context) > 0 end

---Gathers what the tasks of an earlier submitter have finished.
---@param context moonstat.RunContext
---@param follows boolean whether those still in the queue will be followed
function slurm.gather_earlier(context, follows)
  local arrays = job_arrays.of(context)
  if not (arrays[1] or follows) then return end
  local count, failure = job_arrays.catch_up(context, arrays, function() end)
  if core.stop_signal() then return end
  local waiting = #job_arrays.open_tasks(arrays)
  if not count and waiting > 0 then
    local message = "cannot tell what became of the tasks in Slurm: " .. failure
    errors.input(context.work, nil, message, "if they are gone for good, remove this folder")
  elseif not count and follows then
    errors.input(nil, nil, "Slurm does not answer: " .. failure, "leave out --on slurm to run here")
  elseif waiting > 0 and not follows then
    errors.input(
      context.store.path,
      nil,
      ("the store is busy: Slurm still has %s for it"):format(text.count(waiting, "task")),
      "follow them with --on slurm, or cancel them with scancel"
    )
  end
end

---@param ids integer[] of the points of a round
---@return string # the same in any order
local function key_of(ids)
  table.sort(ids)
  return table.concat(ids, " ")
end

---@param task moonstat.Task
---@return string
local function key_of_task(task)
  return key_of(list.map(task.runs, function(run) return run.point end))
end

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

---Rounds on their way through Slurm.
---@class moonstat.Batch
---@field context moonstat.RunContext
---@field arrays moonstat.JobArray[]
---@field points table<integer, moonstat.Point> the current ones, by id
---@field awaited table<string, integer> how many rounds there are still to come, by their points
---@field backlog moonstat.PlannedRun[][] those that had no task at the start
---@field submitted integer how many of those have one now
---@field queued integer tasks that Slurm has
---@field limit integer? the most tasks in an array
---@field refused_at integer? how many were queued at the latest refusal
local Batch = {}
Batch.__index = Batch

---@param task moonstat.Task
---@param outcomes table[]?
---@param log string?
---@package
function Batch:finish_task(task, outcomes, log)
  local key, progress = key_of_task(task), self.context.progress
  if task.outdated or not self.awaited[key] then return end
  self.awaited[key] = self.awaited[key] > 1 and self.awaited[key] - 1 or nil
  for number, run in ipairs(task.runs) do
    local point, outcome = self.points[run.point], outcomes and outcomes[number]
    if not outcome then
      progress:warn(point, "a task was lost" .. (log and ": " .. log or ""))
    elseif outcome.warm_up_failure then
      progress:warn(point, "a warm-up run failed: " .. outcome.warm_up_failure)
    end
    progress:count(point, outcome and outcome.attempts or {})
  end
end

---Takes over the tasks of earlier submitters, and leaves the other rounds in the backlog.
---@param rounds moonstat.Round[]
---@package
function Batch:resume(rounds)
  local context = self.context
  local function key_of_round(round)
    return key_of(list.map(round, function(point) return point.id end))
  end
  for _, key in ipairs(list.map(rounds, key_of_round)) do
    self.awaited[key] = (self.awaited[key] or 0) + 1
  end
  local function is_gone(run) return not self.points[run.point] end
  local function has_failed(outcome) return outcome.attempts[#outcome.attempts].reason end
  for _, array in ipairs(self.arrays) do
    for _, task in pairs(array.open) do
      task.outdated = array.store ~= context.store.identity or #list.filter(task.runs, is_gone) > 0
    end
  end
  if self.arrays[1] then
    -- What has failed or been lost by now is submitted again, not counted against this submitter.
    local count, failure = job_arrays.catch_up(context, self.arrays, function(task, outcomes)
      if outcomes and not list.filter(outcomes, has_failed)[1] then
        self:finish_task(task, outcomes)
      end
    end)
    if not count then errors.input(nil, nil, "Slurm does not answer: " .. failure) end
    self.queued = count --[[@as integer]]
  end
  if core.stop_signal() then return end
  local outdated, followed, unsubmitted, queued = 0, 0, list.merge(self.awaited), {}
  for _, task in ipairs(job_arrays.open_tasks(self.arrays)) do
    local key = key_of_task(task)
    if task.outdated then
      outdated = outdated + 1
    else
      list.extend(queued, task.runs)
      if (unsubmitted[key] or 0) > 0 then
        unsubmitted[key], followed = unsubmitted[key] - 1, followed + 1
      end
    end
  end
  local backlog = list.filter(rounds, function(round)
    local key = key_of_round(round)
    unsubmitted[key] = (unsubmitted[key] or 0) - 1
    return unsubmitted[key] >= 0
  end)
  self.backlog = schedule.numbered(context.store, backlog, queued)
  if outdated > 0 then
    diagnostics.print(("cancelling %s no longer wanted"):format(text.count(outdated, "task")))
  end
  if followed > 0 then
    diagnostics.print(("following %s submitted earlier"):format(text.count(followed, "round")))
  end
end

---@package
function Batch:cancel_outdated()
  local entries = {}
  for _, task in ipairs(job_arrays.open_tasks(self.arrays)) do
    local entry = task.outdated and task.entry
    if entry and entry.state ~= "COMPLETING" then entries[#entries + 1] = entry end
  end
  sbatch.cancel(entries, self.context.scratch)
end

---Submits as much of the backlog as Slurm takes. A refusal is final only when nothing is queued.
---@package
function Batch:submit_backlog()
  if self.queued >= (self.refused_at or math.huge) then return end
  while self.submitted < #self.backlog and not core.stop_signal() do
    self.limit = self.limit or sbatch.array_limit(self.context.scratch)
    local left = #self.backlog - self.submitted
    local size = math.min(self.limit, left)
    local rounds = table.move(self.backlog, self.submitted + 1, self.submitted + size, 1, {})
    local array, failure = job_arrays.submit(self.context, rounds)
    if array then
      table.insert(self.arrays, array)
      self.submitted, self.queued = self.submitted + size, self.queued + size
    elseif self.queued > 0 then
      local message = "%s must wait for the earlier ones, since Slurm refused more: %s"
      if not self.refused_at then
        diagnostics.print(message:format(text.count(left, "round"), failure))
      end
      self.refused_at = self.queued
      return
    elseif size > 1 and sbatch.is_over_limit(failure) then
      self.limit = (size + 1) // 2
    else
      errors.input(nil, nil, "Slurm refused the runs: " .. failure)
    end
  end
end

---@param pause { min: number, share: number, max: number }
---@param started number
---@return number # seconds, which grow with the time that has passed
local function length_of(pause, started)
  return math.min(math.max((core.now() - started) * pause.share, pause.min), pause.max)
end

---Waits until each round is gathered or lost, and each outdated task is gone.
---@package
function Batch:follow()
  local context, started = self.context, core.now()
  local asked, answered = started, started
  local function on_finish(...) self:finish_task(...) end
  local function is_outdated(task) return task.outdated end
  self:cancel_outdated()
  self:submit_backlog()
  while not core.stop_signal() do
    local tasks = job_arrays.open_tasks(self.arrays)
    if not next(self.awaited) and not list.filter(tasks, is_outdated)[1] then return end
    context.progress:show(answered < asked and "Slurm does not answer" or state_of(tasks))
    core.sleep(length_of(RESULT_PAUSE, started))
    local count, failure
    if core.now() - asked >= length_of(QUEUE_PAUSE, started) and not core.stop_signal() then
      count, failure = job_arrays.query_queue(context, self.arrays)
      asked = core.now()
      answered = count and asked or answered
      if asked - answered > CONTROLLER_TIMEOUT then
        local message = "Slurm does not answer: " .. failure
        errors.input(nil, nil, message, "running again follows the tasks")
      end
    end
    for _, array in ipairs(self.arrays) do
      job_arrays.gather(context, array, RESULT_TIMEOUT, on_finish)
    end
    if count then
      self.queued = count
      self:cancel_outdated()
      self:submit_backlog()
    end
  end
end

---@param context moonstat.RunContext
---@return fun(rounds: moonstat.Round[])
function slurm.runner(context)
  return function(rounds)
    local batch = { context = context, arrays = job_arrays.of(context), awaited = {}, backlog = {} }
    batch.submitted, batch.queued, batch.points = 0, 0, {}
    for _, point in ipairs(context.all) do
      batch.points[point.id] = point
    end
    setmetatable(batch, Batch)
    batch:resume(rounds)
    batch:follow()
  end
end

return slurm
