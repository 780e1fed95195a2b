-- `moonstat.run`: from an experiment's file to its results.
local Progress = require "moonstat.experiment.progress"
local add_rounds = require "moonstat.experiment.stopping"
local col = require("moonstat.frame.expression").column
local columns = require "moonstat.frame.columns"
local declare = require "moonstat.experiment"
local diagnostics = require "moonstat.util.diagnostics"
local dry_run = require "moonstat.experiment.dry_run"
local errors = require "moonstat.util.errors"
local jobs = require "moonstat.experiment.job"
local list = require "moonstat.util.list"
local results = require "moonstat.experiment.results"
local schedule = require "moonstat.experiment.schedule"
local session = require "moonstat.experiment.session"
local text = require "moonstat.util.text"

---@class moonstat.RunResult
---@field experiment moonstat.Experiment
---@field store string
---@field measurements moonstat.Frame? Of the picked points and their baseline, in shared rounds.
---@field metrics string[]? Those of them to compare.
---@field comparison moonstat.Frame? If the baseline and another config have runs.
---@field made integer
---@field reused integer
---@field failed integer With those that Slurm lost.
---@field signal integer? The signal that stopped it; there are then no measurements.

---@param job moonstat.Job
---@return table # the fields of moonstat.RunResult that depend on the runs
local function run(job)
  local ages, stored = {}, {}
  local outcome = session(job, function(context)
    local rounds
    rounds, ages = schedule.missing(job, context.store)
    local why = job.options.rerun and "" or " of another definition, program or input"
    local old = ("; %s%s archived"):format(text.count(context.superseded, "older run"), why)
    diagnostics.print(Progress.plan(rounds, ages) .. (context.superseded > 0 and old or ""))
    context.make(rounds)
    add_rounds(context)
    stored = schedule.stored(job, context.store)
  end)
  local result = { made = outcome.made, failed = outcome.failed, signal = outcome.signal }
  result.reused = #ages
  if result.signal then return result end

  local all = results.measurements(job, stored)
  local function metrics_of(rows)
    return columns.distinct(rows:where(col("value"):is_present()):column "metric")
  end
  if result.failed == 0 and not job.options.where then jobs.check_metrics(job, metrics_of(all)) end
  local is_stale = ages[1] and result.made + result.failed == 0
  result.measurements, result.metrics = all, job.metrics or metrics_of(results.judged(job, all))
  result.comparison = results.comparison(job, all, {
    caveat = is_stale and ("Nothing was measured: the runs are %s."):format(Progress.age(ages))
      or nil,
    failures = list.union(results.failures(all), outcome.failures),
  })
  return result
end

---@param path string
---@param options moonstat.RunOptions?
---@return moonstat.RunResult
return function(path, options)
  errors.expect(path, "string", "the experiment's file")
  options = jobs.check_options(options)
  local job = jobs.new(declare.load(path), path, options)
  local result = { experiment = job.experiment, store = job.options.store, made = 0, failed = 0 }
  return list.merge(result, options.dry_run and { reused = dry_run(job) } or run(job))
end
