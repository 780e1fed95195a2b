-- What the store says of a job: its measurements, and the comparison of its configs.
local col = require("moonstat.frame.expression").column
local columns = require "moonstat.frame.columns"
local compare = require "moonstat.analysis.compare"
local designs = require "moonstat.analysis.design"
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
  if job.choose_primary then all = job.choose_primary(all) end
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
---@param job { options: moonstat.RunOptions }
---@param all moonstat.Frame
---@return moonstat.Frame
function results.judged(job, all)
  local metrics = job.options.metrics
  if not metrics then return all:where(~col(designs.column(all, "secondary") or "secondary")) end
  return all:where(col("metric"):is_in(metrics) | col("error"):is_present())
end

---@param job moonstat.Job
---@param all moonstat.Frame
---@return string column that holds the sides
---@return string baseline
function results.sides(job, all)
  if job.by == "config" then
    return "config", job.experiment.baseline --[[@as string]]
  end
  return designs.column(all, "revision") or "config", job.revisions[1].name
end

---@param job moonstat.Job
---@param all moonstat.Frame
---@param design moonstat.Design?
---@return moonstat.Frame? # nil unless the baseline and another side have runs
function results.comparison(job, all, design)
  local options, by, baseline = job.options, results.sides(job, all)
  -- Budgets may name any series.
  local compared = options.budgets and not options.metrics and all or results.judged(job, all)
  local sides = columns.distinct(compared:column(by))
  if job.is_range or #sides < 2 or not list.set(sides)[baseline] then return nil end
  return compare(compared, nil, {
    by = by,
    baseline = baseline,
    stat = options.stat,
    fail_above = job.experiment.fail_above,
    budgets = options.budgets,
    forbid_removed = options.forbid_removed,
    inconclusive = options.inconclusive,
    quiet = true,
  }, list.merge(design, { sequential = job.peeks, chosen_metrics = options.metrics ~= nil }))
end

return results
