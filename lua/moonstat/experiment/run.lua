-- `moonstat.run`: from an experiment's file to its results.
local Progress = require "moonstat.experiment.progress"
local add_rounds = require "moonstat.experiment.stopping"
local col = require("moonstat.frame.expression").column
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local declare = require "moonstat.experiment"
local designs = require "moonstat.analysis.design"
local dry_run = require "moonstat.experiment.dry_run"
local errors = require "moonstat.util.errors"
local history = require "moonstat.analysis.history"
local jobs = require "moonstat.experiment.job"
local list = require "moonstat.util.list"
local profiling = require "moonstat.experiment.profiling"
local read = require "moonstat.input.read"
local results = require "moonstat.experiment.results"
local revisions = require "moonstat.experiment.revisions"
local scaling = require "moonstat.analysis.scaling"
local schedule = require "moonstat.experiment.schedule"
local session = require "moonstat.experiment.session"
local text = require "moonstat.util.text"
local with_profile = require "moonstat.experiment.profile_view"

local run = {}

local RECENT = 600 -- seconds

---@class moonstat.RunResult
---@field experiment moonstat.Experiment
---@field store string
---@field measurements moonstat.Frame? Of the picked points and their baseline, in shared rounds.
---@field metrics string[]? Those of them to compare.
---@field comparison moonstat.Frame? If the baseline and another side have runs.
---@field history moonstat.Frame? In its place, for a range of revisions.
---@field scaling moonstat.Frame? For a sweep over threads or other workers.
---@field profile moonstat.Frame? With that option, after a slowdown: the change in each function.
---@field made integer
---@field reused integer
---@field failed integer With those that Slurm lost.
---@field signal integer? The signal that stopped it; there are then no measurements.

---@param context moonstat.RunContext at revisions
---@param stored table what `schedule.stored` gives
---@return string # what was measured, and where
local function describe_revisions(context, stored)
  local names, runs, machines = list.map(context.revisions, revisions.describe), {}, {}
  for _, own in pairs(stored) do
    list.extend(runs, list.map(own.usable, function(usable) return usable.id end))
  end
  for row in context.store:machines_of(runs):rows() do
    local cores = text.count(row.cores, "core")
    table.insert(machines, ("%s (%s, %s)"):format(row.host, row.cpu or "unknown CPU", cores))
  end
  local first = table.remove(names, 1)
  return ("Runs of %s%s."):format(
    names[1] and table.concat(names, ", ") .. " against " .. first or first,
    machines[1] and " on " .. table.concat(machines, " and ") or ""
  )
end

---The history of a job's range. Its gate looks at all of it.
---@param job moonstat.Job
---@return moonstat.Frame?
local function history_of(job)
  local options, ids = job.options, list.map(job.points, function(point) return point.id end)
  local frame = read.measurements(options.store, {
    archived = true,
    metric = options.metrics,
    where = options.where,
    lower = options.lower,
    higher = options.higher,
    quiet = true,
  })
  frame = frame:where(col("point"):is_in(ids))
  if job.choose_primary then frame = job.choose_primary(frame) end
  if #frame:where(col "value") == 0 then return nil end
  return history(frame, {
    stat = options.stat,
    fail_above = job.experiment.fail_above,
    budgets = options.budgets,
    forbid_removed = options.forbid_removed,
    inconclusive = options.inconclusive,
    since = frame:column(designs.SNAPSHOT)[1],
    quiet = true,
  })
end

---@param job moonstat.Job
---@return table # the fields of moonstat.RunResult that depend on the runs
local function make(job)
  local ages, stored, measured, diff = {}, {}, nil, nil
  local outcome = session(job, function(context)
    local rounds
    rounds, ages = schedule.missing(context, context.store)
    local why = job.options.rerun and "" or " of another definition, program or input"
    local old = ("; %s%s archived"):format(text.count(context.superseded, "older run"), why)
    context.say(Progress.plan(rounds, ages) .. (context.superseded > 0 and old or ""))
    context.make(rounds)
    if job.is_range or not context.unbuilt[1] then add_rounds(context) end
    stored = schedule.stored(job, context.store)
    measured = job.revisions and describe_revisions(context, stored)
    if job.profiler and not (core.stop_signal() or context.unbuilt[1]) then
      diff = profiling.diff(context, results.measurements(job, stored, true))
    end
  end)
  local result = { made = outcome.made, failed = outcome.failed, signal = outcome.signal }
  result.reused = #ages
  result.unbuilt = outcome.unbuilt[1] and outcome.unbuilt
  if result.signal or result.unbuilt and not job.is_range then return result end

  local all = results.measurements(job, stored)
  local function metrics_of(rows)
    return columns.distinct(rows:where(col("value"):is_present()):column "metric")
  end
  if result.failed == 0 and not job.options.where then jobs.check_metrics(job, metrics_of(all)) end
  local is_stale = ages[1] and result.made + result.failed == 0
  result.measurements, result.metrics = all, job.metrics or metrics_of(results.judged(job, all))
  if job.is_probe then return list.merge(result, { diff = diff }) end
  local stale = is_stale and ("Nothing was measured: the runs are %s."):format(Progress.age(ages))
  local caveats = list.union({ measured }, { stale or nil })
  local function is_old(age) return age > RECENT end
  result.history = job.is_range and history_of(job) or nil
  if result.history and result.made > 0 and list.filter(ages, is_old)[1] then
    local message =
      "the reused runs are %s, and a change of the machine since would look like a step"
    table.insert(result.history.meta.advice, message:format(Progress.age(ages)))
  end
  result.comparison = results.comparison(job, all, {
    caveat = caveats[1] and table.concat(caveats, " "),
    failures = list.union(results.failures(all), outcome.failures),
  })
  result.comparison = result.comparison and with_profile(result.comparison, diff)
  result.profile = diff and diff.functions
  result.scaling = not job.is_range and scaling.if_swept(results.judged(job, all)) or nil
  return result
end

---Runs an experiment that is declared already. It may be run again, with other options.
---@param experiment moonstat.Experiment
---@param options moonstat.RunOptions?
---@param settings moonstat.JobSettings?
---@return moonstat.RunResult # with `is_probe`, it may have `unbuilt` in place of measurements
function run.experiment(experiment, options, settings)
  local job = jobs.new(experiment, jobs.check_options(options), settings)
  local result = { experiment = experiment, store = job.options.store, made = 0, failed = 0 }
  return list.merge(result, job.options.dry_run and { reused = dry_run(job) } or make(job))
end

---@param path string
---@param options moonstat.RunOptions?
---@return moonstat.RunResult
function run.file(path, options)
  errors.expect(path, "string", "the experiment's file")
  local variables = jobs.check_options(options).variables
  return run.experiment(declare.load(path, variables), options, { path = path })
end

return run
