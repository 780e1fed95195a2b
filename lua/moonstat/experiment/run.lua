-- `moonstat.run`: from an experiment's file to its results.
local Progress = require "moonstat.experiment.progress"
local add_rounds = require "moonstat.experiment.stopping"
local col = require("moonstat.frame.expression").column
local columns = require "moonstat.frame.columns"
local declare = require "moonstat.experiment"
local dry_run = require "moonstat.experiment.dry_run"
local errors = require "moonstat.util.errors"
local jobs = require "moonstat.experiment.job"
local list = require "moonstat.util.list"
local machine = require "moonstat.experiment.machine"
local results = require "moonstat.experiment.results"
local revisions = require "moonstat.experiment.revisions"
local schedule = require "moonstat.experiment.schedule"
local session = require "moonstat.experiment.session"
local text = require "moonstat.util.text"

local run = {}

---@class moonstat.RunResult
---@field experiment moonstat.Experiment
---@field store string
---@field measurements moonstat.Frame? Of the picked points and their baseline, in shared rounds.
---@field metrics string[]? Those of them to compare.
---@field comparison moonstat.Frame? If the baseline and another side have runs.
---@field made integer
---@field reused integer
---@field failed integer With those that Slurm lost.
---@field signal integer? The signal that stopped it; there are then no measurements.

---@param job moonstat.Job
---@return string? # what was measured, and where
local function describe_revisions(job)
  if not job.revisions then return nil end
  local names, about = list.map(job.revisions, revisions.describe), machine.info()
  local first = table.remove(names, 1)
  return ("Runs of %s on %s (%s, %s)."):format(
    names[1] and table.concat(names, ", ") .. " against " .. first or first,
    about.host or "this machine",
    about.cpu or "unknown CPU",
    text.count(about.cores --[[@as integer]], "core")
  )
end

---@param job moonstat.Job
---@return table # the fields of moonstat.RunResult that depend on the runs
local function make(job)
  local ages, stored = {}, {}
  local outcome = session(job, function(context)
    local rounds
    rounds, ages = schedule.missing(context, context.store)
    local why = job.options.rerun and "" or " of another definition, program or input"
    local old = ("; %s%s archived"):format(text.count(context.superseded, "older run"), why)
    context.say(Progress.plan(rounds, ages) .. (context.superseded > 0 and old or ""))
    context.make(rounds)
    if job.is_range or not context.unbuilt[1] then add_rounds(context) end
    stored = schedule.stored(job, context.store)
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
  local stale = is_stale and ("Nothing was measured: the runs are %s."):format(Progress.age(ages))
  local caveats = list.union({ describe_revisions(job) }, { stale or nil })
  result.comparison = results.comparison(job, all, {
    caveat = caveats[1] and table.concat(caveats, " "),
    failures = list.union(results.failures(all), outcome.failures),
  })
  return result
end

---Runs an experiment that is declared already. It may be run again, with other options.
---@param experiment moonstat.Experiment
---@param options moonstat.RunOptions?
---@param settings moonstat.JobSettings?
---@return moonstat.RunResult # with `skips_unbuilt`, it may have `unbuilt` in place of measurements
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
