-- Everything around the making of rounds: the store, the working folder, and the experiment's own
-- steps.
local Progress = require "moonstat.experiment.progress"
local Store = require "moonstat.experiment.store"
local checkouts = require "moonstat.experiment.checkouts"
local core = require "moonstat.core"
local defer = require "moonstat.util.defer"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local external = require "moonstat.experiment.external"
local files = require "moonstat.experiment.files"
local folders = require "moonstat.util.folders"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local machine = require "moonstat.experiment.machine"
local measure = require "moonstat.experiment.measure"
local process = require "moonstat.util.process"
local revisions = require "moonstat.experiment.revisions"
local schedule = require "moonstat.experiment.schedule"
local slurm = require "moonstat.experiment.slurm"
local snapshots = require "moonstat.experiment.snapshots"
local text = require "moonstat.util.text"

---A job whose store is open and whose experiment is set up.
---@class moonstat.RunContext: moonstat.Job
---@field store moonstat.Store
---@field work string a folder beside the store
---@field scratch string one within that
---@field source table the git commit, and whether the tree is dirty
---@field progress moonstat.RunProgress
---@field superseded integer runs that were current until now
---@field unbuilt moonstat.FailedBuild[]
---@field say fun(message: string) prints it, unless the job is quiet
---@field make fun(rounds: moonstat.Round[]) makes rounds, and keeps them in the store
---@field make_with fun(rounds: moonstat.Round[], run: function) in its place, from then on

---@class moonstat.SessionResult
---@field made integer
---@field failed integer
---@field signal integer?
---@field unbuilt moonstat.FailedBuild[]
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
        return progress.has_given_up
      end)
      if core.stop_signal() or progress.has_given_up then return end
    end
  end
end

---The store does not keep what the experiment's own steps print, so the error shows it.
---@param path string?
---@param failure string
---@param log string?
local function fail_setup(path, failure, log)
  local lines = process.indented_lines(log)
  local message = text.printable(errors.location(path) .. failure)
  errors.rethrow(message .. (#lines > 1 and table.concat(lines) or ""))
end

---Makes rounds a setting at a time, since what one's setup makes may replace another's.
---@param context moonstat.RunContext
---@param run fun(rounds: moonstat.Round[])
---@param rounds moonstat.Round[]
local function run_by_setting(context, run, rounds)
  local function setting_of(round) return round[1].parameters end
  for _, setting in ipairs(list.union(list.map(rounds, setting_of))) do
    if core.stop_signal() or context.progress.has_given_up then return end
    local own = list.filter(rounds, function(round) return setting_of(round) == setting end)
    local steps = context.setting_steps(own[1][1].params)
    steps.step_timeout = context.step_timeout
    local failure, log = measure.steps("setup", steps, context.scratch)
    if not failure then run(own) end
    local late, late_log = measure.steps("teardown", steps, context.scratch)
    if (failure or late) and not core.stop_signal() then
      fail_setup(nil, failure or late --[[@as string]], log or late_log)
    end
  end
end

---Notes the builds that failed in an earlier run, and drops their points. If they all did, the
---fault is more likely the machine's, and they are tried again.
---@param context moonstat.RunContext
local function recall_failed_builds(context)
  local unbuilt, has_failed = {}, {}
  for _, revision in ipairs(context.revisions) do
    local reason = context.store:failure(context.builds:identity(revision))
    unbuilt[#unbuilt + 1] = reason and { revision = revision, reason = reason }
    has_failed[revision] = reason
  end
  if not unbuilt[1] or #unbuilt == #context.revisions then return end
  context.unbuilt = unbuilt
  local function remains(point) return context.is_range and not has_failed[point.revision] end
  context.points = list.filter(context.points, remains)
  context.picked = list.filter(context.picked, remains)
  context.say(
    ("skipping %s that did not build before; --rerun tries again"):format(
      text.count(#unbuilt, "commit")
    )
  )
end

---@param context moonstat.RunContext
---@param work fun(context: moonstat.RunContext)
local function set_up_and_work(context, work)
  local experiment, source = context.experiment, files.source_hasher(context.own)
  local failure, log = measure.steps("build", context, context.scratch)
  if not failure then
    failure, log = measure.steps("setup", experiment, context.scratch)
  end
  for _, point in ipairs(context.all) do
    if failure then break end
    if point.revision then
      external.identify(point)
    else
      snapshots.take(context, point, source)
    end
  end
  if core.stop_signal() then return end
  if failure then fail_setup(context.path, failure, log) end
  context.superseded = context.store:set_current(context)
  local run = (context.options.on == "slurm" and slurm.runner or local_runner)(context)
  function context.make_with(rounds, other)
    run = other
    context.make(rounds)
  end
  function context.make(rounds)
    context.progress:expect(rounds)
    if context.setting_steps then return run_by_setting(context, run, rounds) end
    run(rounds)
  end
  local skips = context.is_probe or context.is_range
  if context.revisions then
    local function no_source() return {} end
    context.make = checkouts.runner(
      context,
      context.make,
      function(point) snapshots.take(context, point, no_source) end
    )
    if skips and not context.options.rerun then recall_failed_builds(context) end
  end
  work(context)
  local unbuilt = context.unbuilt[#context.unbuilt]
  if
    unbuilt
    and not (context.is_probe or context.is_range and #context.unbuilt < #context.revisions)
  then
    local name = revisions.describe(unbuilt.revision)
    fail_setup(nil, ("%s does not build: %s"):format(name, unbuilt.reason), unbuilt.log)
  end
  snapshots.check_source(context)
end

---Calls `work` with the store held and the experiment set up. However that ends, it leaves no
---process and no folder behind.
---@param job moonstat.Job
---@param work fun(context: moonstat.RunContext)
---@return moonstat.SessionResult
return function(job, work)
  local path = job.options.store --[[@as string]]
  local store <close> = Store.open(path, job.experiment.name, job.is_temporary)
  local _ <close> = core.watch_signals() --[[@as table]]
  local _ <close> = job.builds
  local context = list.merge(job, { store = store, work = process.absolute(path .. "-work") })
  context.unbuilt = {}
  function context.say(message)
    if not job.quiet then diagnostics.print(text.printable(message)) end
  end
  context.scratch, context.progress =
    folders.recreate(folders.make(context.work) .. "/scratch"), Progress.new(job)
  local _ <close> = defer(function()
    folders.remove(context.scratch)
    lfs.rmdir(context.work) -- unless Slurm's tasks still need it
  end)
  context.source = job.is_temporary and {}
    or machine.git_info((job.path or ""):match "^(.*)/" or ".")
  slurm.gather_earlier(context, job.options.on == "slurm")

  local done, message = xpcall(set_up_and_work, errors.message_handler, context, work)
  local queued = slurm.has_tasks(context)
  local failure = not queued
    and measure.steps("teardown", job.experiment, folders.recreate(context.scratch))
  if failure then diagnostics.print(text.printable(failure)) end
  -- Ctrl-C makes the programs that we call fail.
  if not (done or core.stop_signal()) then errors.rethrow(message) end

  local progress, signal = context.progress, core.stop_signal()
  local advice = queued and "; the tasks go on in Slurm, and running again follows them"
    or (signal or progress.failed + progress.lost > 0) and "; running again makes the rest"
  local summary = (signal and "stopped; " or "") .. progress:summary() .. ", kept in " .. path
  context.say(summary .. (advice or ""))
  local lost = progress.lost > 0 and text.count(progress.lost, "run") .. " lost or cancelled"
  return {
    made = progress.made,
    failed = progress.failed + progress.lost + (failure and 1 or 0),
    signal = signal,
    unbuilt = context.unbuilt,
    failures = list.union({ lost or nil }, { failure or nil }),
  }
end
