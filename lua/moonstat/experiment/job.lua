-- An experiment with the options of one `moonstat run`, checked before anything runs.
local errors = require "moonstat.util.errors"
local gates = require "moonstat.analysis.gate"
local list = require "moonstat.util.list"
local methods = require "moonstat.experiment.methods"
local percentage = require "moonstat.util.percentage"
local points = require "moonstat.experiment.points"
local reducers = require "moonstat.frame.reducers"
local slurm = require "moonstat.experiment.slurm"

local jobs = {}

---@class moonstat.RunOptions
---@field store string? `NAME.db` by default.
---@field only string[]? Names of configs, and `PARAMETER=VALUE`.
---@field rerun boolean? Starts those points over.
---@field dry_run boolean? Prints the commands, and runs nothing.
---@field until string? "decided" adds rounds until the gate is; a percentage is a `precision`.
---@field precision moonstat.Limit? Adds rounds until the medians' intervals are this tight.
---@field max_runs integer? The most runs of a point for those two; 100 by default.
---@field duet boolean? Runs the configs of a setting at once on one core, and judges `cpu`.
---@field instructions boolean? Counts and judges `instructions`, with perf or else valgrind.
---@field metrics string[]? In place of the experiment's.
---@field where string? An expression that picks the measurements to compare.
---@field seed integer? In place of the experiment's.
---@field stat string? As for `moonstat.compare`, like the next four.
---@field fail_above moonstat.Limit? In place of the experiment's.
---@field budgets string|moonstat.Budgets?
---@field forbid_removed boolean?
---@field inconclusive integer?
---@field lower string[]? Metrics for which lower is better.
---@field higher string[]?
---@field on "local"|"slurm"?

---@class moonstat.Job
---@field path string the experiment's file
---@field experiment moonstat.Experiment
---@field options moonstat.RunOptions with the defaults
---@field picked moonstat.Point[]
---@field points moonstat.Point[] those, and the baseline's at the same settings
---@field restarted table<moonstat.Point, true> those that start with no runs
---@field method moonstat.Method?
---@field metrics string[]? those that the options or the experiment name
---@field peeks boolean it looks at the gate to know when to stop

-- stylua: ignore
local OPTIONS = list.merge(gates.OPTIONS, {
  store = "string", only = "table", rerun = "boolean", dry_run = "boolean", seed = "integer",
  ["until"] = "string", precision = "string|number", max_runs = "integer", duet = "boolean",
  instructions = "boolean", metrics = "table", where = "string", on = "string", stat = "string",
  lower = "table", higher = "table",
})

local PLACES = { "local", "slurm" }

---@param options moonstat.RunOptions?
---@return moonstat.RunOptions # a copy
function jobs.check_options(options)
  options = list.merge({ on = "local", max_runs = 100 }, errors.check_options(options, OPTIONS))
  if not list.set(PLACES)[options.on] then
    errors.misuse(errors.unknown("place", options.on, PLACES))
  end
  local goal = options["until"]
  if goal and options.precision then errors.misuse "give either 'until' or 'precision'" end
  if goal and goal:find "^%a" and goal ~= "decided" then
    errors.misuse(("--until takes 'decided' or a percentage such as 2%%, not '%s'"):format(goal))
  end
  local precision = goal ~= "decided" and goal or options.precision
  options.precision = percentage.parse(precision, "the precision") --[[@as number?]]
  reducers.location(options.stat)
  return options
end

---Raises if the job names a metric that is not among these.
---@param job moonstat.Job
---@param known string[]
function jobs.check_metrics(job, known)
  local unknown = list.without(job.metrics or {}, known)[1]
  if unknown == "time" and job.method then
    local message = "'time' cannot be judged with --%s, which distorts it; '%s' is"
    errors.misuse(
      message:format(job.options.duet and "duet" or "instructions", methods.METRIC[job.method])
    )
  end
  if unknown then errors.misuse(errors.unknown("metric", unknown, known)) end
end

---@param experiment moonstat.Experiment
---@param path string its file
---@param options moonstat.RunOptions checked
---@return moonstat.Job
function jobs.new(experiment, path, options)
  experiment.fail_above = options.fail_above or experiment.fail_above
  gates.rules(list.merge(options, { fail_above = experiment.fail_above }))
  options = list.merge({ store = experiment.name .. ".db", seed = experiment.seed or 1 }, options)
  local job = { path = path, experiment = experiment, options = options }
  job.picked, job.points = points.pick(experiment, options.only or {})
  job.restarted, job.method = list.set(options.rerun and job.picked or {}), methods.choose(options)
  job.metrics = options.metrics or not job.method and experiment.metrics or nil
  job.peeks = options["until"] == "decided"
  for _, point in ipairs(points.of(experiment)) do
    point.method = job.method
  end
  if job.peeks and not (experiment.fail_above or options.budgets) then
    errors.misuse("--until decided needs a limit", "give --fail-above or --budgets")
  end
  local function collects(config) return (config.collectors or {})[1] end
  if not list.filter(experiment.configs, collects)[1] then
    jobs.check_metrics(job, methods.own_metrics(job.method))
  end
  if options.on == "slurm" and not options.dry_run then slurm.check_installed() end
  return job
end

return jobs
