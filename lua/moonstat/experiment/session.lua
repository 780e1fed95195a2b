-- Everything around the making of rounds: the store, the working folder, the experiment's own
-- steps, and the hashes of its files.
local Progress = require "moonstat.experiment.progress"
local Store = require "moonstat.experiment.store"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local files = require "moonstat.experiment.files"
local folders = require "moonstat.util.folders"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local machine = require "moonstat.experiment.machine"
local measure = require "moonstat.experiment.measure"
local points = require "moonstat.experiment.points"
local process = require "moonstat.util.process"
local schedule = require "moonstat.experiment.schedule"
local slurm = require "moonstat.experiment.slurm"
local text = require "moonstat.util.text"

---A job whose store is open and whose experiment is set up.
---@class moonstat.RunContext: moonstat.Job
---@field store moonstat.Store
---@field work string a folder beside the store
---@field scratch string one within that
---@field source table the git commit, and whether the tree is dirty
---@field progress moonstat.RunProgress
---@field superseded integer runs that were current until now
---@field make fun(rounds: moonstat.Round[]) makes rounds, and keeps them in the store

---@class moonstat.SessionResult
---@field made integer
---@field failed integer
---@field signal integer?
---@field failures string[] what went wrong that the store does not show

---@param context moonstat.RunContext
---@return fun(rounds: moonstat.Round[])
local function local_runner(context)
  local progress, warm = context.progress, {}
  local machine_info = list.merge(machine.info(), context.source)
  local function tick(point) progress:show(point.label) end
  return function(rounds)
    for _, runs in ipairs(schedule.numbered(context.store, rounds)) do
      for _, run in ipairs(runs) do
        local failure = not warm[run.point] and measure.warm_up(run.point, context.scratch, tick)
        if failure then progress:warn(run.point, "a warm-up run failed: " .. failure) end
        warm[run.point] = true
      end
      local round =
        { setting = runs[1].point.parameters, machine = machine_info, peeked = context.peeks }
      measure.round(runs, context.scratch, tick, function(run, attempts)
        local made = { point = run.point.id, repetition = run.repetition, attempts = attempts }
        context.store:record(round, { made })
        progress:count(run.point, attempts)
      end)
      if core.stop_signal() then return end
    end
  end
end

---Hashes each point's files. A point's own setup may make them, so it gets its chance first.
---@param context moonstat.RunContext
local function hash_files(context)
  local source = files.source_hasher { context.path, context.store.path }
  local is_needed = list.set(context.points)
  for _, point in ipairs(points.of(context.experiment)) do
    local builds = point.setup[1] and files.may_be_built(point) and not core.stop_signal()
    local failure = builds and measure.steps("setup", point, context.scratch)
    local hashed, absent = pcall(function() return files.snapshot(point, source(point)) end)
    if builds then measure.steps("teardown", point, context.scratch) end
    if not hashed then errors.rethrow(absent) end
    if absent and is_needed[point] and not failure then
      errors.input(absent, nil, ("no such input of config '%s'"):format(point.config.name))
    end
  end
end

---Hashes the source again after the runs, unless it is the points' own steps that shape it.
---@param context moonstat.RunContext
local function rehash_source(context)
  if list.filter(points.of(context.experiment), function(point) return point.setup[1] end)[1] then
    return
  end
  local source, changed = files.source_hasher { context.path, context.store.path }, nil
  for _, point in ipairs(context.points) do
    local now = source(point)
    if next(now) or next(point.source) then
      changed = files.update_source(point, now) or changed
      context.store:update_files(point)
    end
  end
  if changed then
    local message = "'%s' changed while the runs were made, so they will not be reused"
    diagnostics.print(text.printable(message:format(changed)))
  end
end

---The store does not keep what the experiment's own set-up prints, so the error shows it.
---@param path string
---@param failure string
---@param log string?
local function fail_setup(path, failure, log)
  local lines = {}
  for line in (log or ""):gmatch "[^\r\n]+" do
    lines[#lines + 1] = "\n  " .. text.printable((line:gsub("\t", "  ")))
  end
  local message = text.printable(errors.location(path) .. failure)
  errors.rethrow(message .. (#lines > 1 and table.concat(lines) or ""))
end

---@param context moonstat.RunContext
---@param work fun(context: moonstat.RunContext)
local function set_up_and_work(context, work)
  local experiment = context.experiment
  local failure, log = measure.steps("setup", experiment, context.scratch)
  if not failure then hash_files(context) end
  if core.stop_signal() then return end
  if failure then fail_setup(context.path, failure, log) end
  context.superseded =
    context.store:set_current(points.of(experiment), context.restarted, experiment.metrics)
  local make = (context.options.on == "slurm" and slurm.runner or local_runner)(context)
  function context.make(rounds)
    context.progress:expect(rounds)
    make(rounds)
  end
  work(context)
  rehash_source(context)
end

---Calls `work` with the store held and the experiment set up. However that ends, it leaves no
---process and no folder behind.
---@param job moonstat.Job
---@param work fun(context: moonstat.RunContext)
---@return moonstat.SessionResult
return function(job, work)
  local path = job.options.store --[[@as string]]
  local store <close> = Store.open(path, job.experiment.name)
  local _ <close> = core.watch_signals() --[[@as table]]
  local context = list.merge(job, { store = store, work = process.absolute(path .. "-work") })
  context.scratch, context.progress =
    folders.recreate(folders.make(context.work) .. "/scratch"), Progress.new()
  local _ <close> = setmetatable({}, {
    __close = function()
      folders.remove(context.scratch)
      lfs.rmdir(context.work) -- unless Slurm's tasks still need it
    end,
  })
  context.source = machine.git_info(job.path:match "^(.*)/" or ".", context.scratch)
  slurm.gather_earlier(context, job.options.on == "slurm")

  local done, message = xpcall(set_up_and_work, errors.message_handler, context, work)
  local queued = slurm.has_tasks(context)
  local failure = not queued
    and measure.steps("teardown", job.experiment, folders.recreate(context.scratch))
  if failure then diagnostics.print(text.printable(failure)) end
  if not done then errors.rethrow(message) end

  local progress, signal = context.progress, core.stop_signal()
  local advice = queued and "; the tasks go on in Slurm, and running again follows them"
    or (signal or progress.failed + progress.lost > 0) and "; running again makes the rest"
  local summary = (signal and "stopped; " or "") .. progress:summary() .. ", kept in " .. path
  diagnostics.print(text.printable(summary .. (advice or "")))
  local lost = progress.lost > 0 and text.count(progress.lost, "run") .. " lost or cancelled"
  return {
    made = progress.made,
    failed = progress.failed + progress.lost + (failure and 1 or 0),
    signal = signal,
    failures = list.union({ lost or nil }, { failure or nil }),
  }
end
