-- What the store says of a job: its measurements, and the comparison of its configs.
local col = require("moonstat.frame.expression").column
local columns = require "moonstat.frame.columns"
local compare = require "moonstat.analysis.compare"
local list = require "moonstat.util.list"
local read = require "moonstat.input.read"

local results = {}

---The measurements of a job's failed runs and usable ones. A point with no usable run keeps its
---others, so that it still shows.
---@param job moonstat.Job
---@param stored table what `schedule.stored` gives
---@param quiet boolean?
---@return moonstat.Frame
function results.measurements(job, stored, quiet)
  local options = job.options
  local reading =
    { from = "experiment", lower = options.lower, higher = options.higher, quiet = quiet }
  local all = read.measurements(options.store, reading)
  local points, runs = {}, {}
  for point, own in pairs(stored) do
    points[#points + 1] = point.id
    for _, run in pairs(own.usable[1] and own.usable or own.rounds) do
      runs[#runs + 1] = run.id
    end
  end
  all = all:where(col("run"):is_in(runs) | col("point"):is_in(points) & col("error"):is_present())
  return options.where and all:where(options.where) or all
end

---@param all moonstat.Frame
---@return string[] # why runs failed, by config
function results.failures(all)
  local failures = {}
  for row in all:where(col("source"):is_missing()):distinct("config", "error"):rows() do
    table.insert(failures, ("a run of '%s' failed (%s)"):format(row.config, row.error))
  end
  return failures
end

---The rows of the series that the store or the user names, and of the runs that failed.
---@param job moonstat.Job
---@param all moonstat.Frame
---@return moonstat.Frame
function results.judged(job, all)
  local metrics = job.options.metrics
  if not metrics then return all:where(~col "secondary") end
  local named = all:where(col("metric"):is_in(metrics) | col("error"):is_present())
  -- Of a metric that has both kinds of series, as `time` may, the secondary ones stay out.
  local primary = columns.distinct(named:where(~col "secondary" & col "value"):column "metric")
  return named:where(~(col "secondary" & col("metric"):is_in(primary))):derive { secondary = false }
end

---@param job moonstat.Job
---@param all moonstat.Frame
---@param design moonstat.Design?
---@return moonstat.Frame? # nil unless the baseline and another config have runs
function results.comparison(job, all, design)
  local options, baseline = job.options, job.experiment.baseline --[[@as string]]
  -- Budgets may name any series.
  local compared = options.budgets and not options.metrics and all or results.judged(job, all)
  local configs = columns.distinct(compared:column "config")
  if #configs < 2 or not list.set(configs)[baseline] then return nil end
  local peeked = compared:where(col "peeked" & col("config"):ne(baseline))
  return compare(compared, nil, {
    by = "config",
    baseline = baseline,
    stat = options.stat,
    fail_above = job.experiment.fail_above,
    budgets = options.budgets,
    forbid_removed = options.forbid_removed,
    inconclusive = options.inconclusive,
    quiet = true,
  }, list.merge(design, { sequential = job.peeks or #peeked > 0 }))
end

return results
