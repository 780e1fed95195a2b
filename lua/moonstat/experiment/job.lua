-- An experiment with the options of one `moonstat run`, checked before anything runs.
local Builds = require "moonstat.experiment.builds"
local budgets = require "moonstat.analysis.budgets"
local canonical = require "moonstat.experiment.canonical"
local checkouts = require "moonstat.experiment.checkouts"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local gates = require "moonstat.analysis.gate"
local git = require "moonstat.util.git"
local list = require "moonstat.util.list"
local methods = require "moonstat.experiment.methods"
local percentage = require "moonstat.util.percentage"
local points = require "moonstat.experiment.points"
local profiling = require "moonstat.experiment.profiling"
local reducers = require "moonstat.frame.reducers"
local revisions = require "moonstat.experiment.revisions"
local sbatch = require "moonstat.experiment.sbatch"

local jobs = {}

---@class moonstat.RunOptions
---@field store string? `NAME.db` by default.
---@field revisions string|string[]? To compare, as "A,B" or "A...B"; or a range to follow, "A..B".
---@field build moonstat.Steps|string? In place of the experiment's; a string is a line of shell.
---@field points integer? Thins a range to this many commits.
---@field variables table<string, string>? The second argument of the experiment's file.
---@field runs integer? In place of `repetitions`.
---@field only string[]? Names of configs, and `PARAMETER=VALUE`.
---@field rerun boolean? Starts those points over.
---@field dry_run boolean? Prints the commands, and runs nothing.
---@field until string? "decided" adds rounds until the gate is; a percentage is a `precision`.
---@field precision moonstat.Limit? Adds rounds until the medians' intervals are this tight.
---@field max_runs integer? The most runs of a point for those two; 100 by default.
---@field duet boolean? Runs the configs of a setting at once on one core, and judges `cpu`.
---@field instructions boolean? Counts and judges `instructions`, with perf or else valgrind.
---@field profile boolean? After a slowdown, profiles both sides with perf or else callgrind.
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

---What moonstat's own commands may ask of a job, beside its options.
---@class moonstat.JobSettings
---@field path string? the experiment's file
---@field quiet boolean? prints no plan, no build and no summary
---@field is_temporary boolean? its store is thrown away, so no file is hashed for it
---@field fails_fast boolean? the first run that fails is shown with its output, and is the last
---@field budget moonstat.TimeBudget? for `until`, which then needs no gate
---@field setting_steps (fun(params: table): table)? a `setup` and `teardown` around its rounds
---@field choose_primary (fun(all: moonstat.Frame): moonstat.Frame)? overrules the store
---@field is_probe boolean? nothing is compared, and a failed build is no error and is not repeated

---@class moonstat.Job: moonstat.JobSettings
---@field experiment moonstat.Experiment
---@field options moonstat.RunOptions with the defaults
---@field own string[] the experiment's file and the store, which are no part of what is measured
---@field build (string[]|function)[] the steps to run in place
---@field step_timeout number?
---@field revisions moonstat.Revision[]?
---@field builds moonstat.Builds? with revisions
---@field is_range boolean? they are a history, in which nothing is paired
---@field by "config"|"revision" what the sides of its comparison are
---@field all moonstat.Point[] its own copies of the experiment's points, at each revision
---@field picked moonstat.Point[]
---@field points moonstat.Point[] those, and their baselines
---@field baselines table<moonstat.Point, moonstat.Point> what each is compared with, or itself
---@field restarted table<moonstat.Point, true> those that start with no runs
---@field method moonstat.Method?
---@field profiler moonstat.Profiler?
---@field metrics string[]? those that the options or the experiment name
---@field peeks boolean it looks at the gate to know when to stop

-- stylua: ignore
jobs.OPTIONS = list.merge(gates.OPTIONS, {
  store = "string", only = "table", rerun = "boolean", dry_run = "boolean", seed = "integer",
  ["until"] = "string", precision = "string|number", max_runs = "integer", duet = "boolean",
  instructions = "boolean", profile = "boolean",
  metrics = "table", where = "string", on = "string", stat = "string",
  lower = "table", higher = "table", revisions = "string|table", build = "string|table|function",
  points = "integer", variables = "table", runs = "integer",
})

local PLACES = { "local", "slurm" }

---@param options moonstat.RunOptions?
---@return moonstat.RunOptions # a copy
function jobs.check_options(options)
  options =
    list.merge({ on = "local", max_runs = 100 }, errors.check_options(options, jobs.OPTIONS))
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
  local is_range = options.revisions and select(2, revisions.parse(options.revisions)) == ".."
  if options.points and not is_range then
    errors.misuse "--points needs a range: --revisions A..B"
  end
  if (options.points or 2) < 2 then errors.misuse "--points should be at least 2" end
  if (options.runs or 1) < 1 then errors.misuse "--runs should be at least 1" end
  if is_range and goal == "decided" then
    errors.misuse("--until decided needs a comparison, not a range", "use A,B or A...B")
  end
  if options.revisions and options.on == "slurm" then
    errors.misuse "--revisions cannot be combined with --on slurm: builds are kept on this machine"
  end
  for name, value in pairs(options.variables or {}) do
    errors.expect(value, "string", ("the variable '%s'"):format(name))
  end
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

---Gives a job its points: the experiment's, at each revision if it has any.
---@param job moonstat.Job
local function add_points(job)
  local experiment, baseline_at = job.experiment, {}
  local picked, needed = points.pick(experiment, job.options.only or {})
  local is_picked, is_needed = list.set(picked), list.set(job.by == "config" and needed or picked)
  local build = job.build[1] and core.digest(canonical(job.build))
  local function group_of(point) return job.by == "config" and point.parameters or point.declared end
  job.all, job.picked, job.points, job.baselines = {}, {}, {}, {}
  for number, revision in ipairs(job.revisions or { false }) do
    for _, declared in ipairs(points.of(experiment)) do
      local point = revision and checkouts.place(declared, revision, job.builds)
        or list.merge(declared, { build = build })
      table.insert(job.all, point)
      if is_picked[declared] then table.insert(job.picked, point) end
      if is_needed[declared] then table.insert(job.points, point) end
      local is_baseline = job.by == "revision" or point.config.name == experiment.baseline
      if is_baseline and number == 1 and not job.is_range then
        baseline_at[group_of(point)] = point
      end
    end
  end
  for _, point in ipairs(job.points) do
    job.baselines[point] = baseline_at[group_of(point)]
  end
end

---@param experiment moonstat.Experiment
---@param options moonstat.RunOptions checked
---@param settings moonstat.JobSettings?
---@return moonstat.Job
function jobs.new(experiment, options, settings)
  experiment.fail_above = options.fail_above or experiment.fail_above
  options = list.merge({ store = experiment.name .. ".db", seed = experiment.seed or 1 }, options)
  options.budgets = options.budgets and budgets.load(options.budgets) -- once, for all the looks
  gates.rules(list.merge(options, { fail_above = experiment.fail_above }))
  local job = list.merge(settings, { experiment = experiment, options = options, by = "config" })
  job.own, job.build =
    { options.store, job.path }, points.build_steps(options.build or experiment.build)
  job.step_timeout = experiment.step_timeout --[[@as number?]]
  if options.revisions then
    local repository = git.repository()
    job.builds, job.build = Builds.new(repository, job.build, job.step_timeout), {}
    job.revisions = revisions.resolve(repository, options, job.own)
    job.is_range = select(2, revisions.parse(options.revisions)) == ".."
    job.by = (job.is_range or job.revisions[2]) and "revision" or "config"
  end
  add_points(job)
  job.restarted, job.method = list.set(options.rerun and job.picked or {}), methods.choose(options)
  job.metrics = options.metrics or not job.method and experiment.metrics or nil
  if options.profile and (job.is_range or options.on == "slurm") then
    errors.misuse "--profile needs a comparison on this machine, not a range or Slurm"
  end
  job.profiler = options.profile and profiling.choose() or nil
  job.peeks = options["until"] == "decided"
  for _, point in ipairs(job.all) do
    point.method = job.method
  end
  if job.peeks and not (experiment.fail_above or options.budgets or job.budget) then
    errors.misuse("--until decided needs a limit", "give --fail-above or --budgets")
  end
  local function collects(config) return (config.collectors or {})[1] end
  if not list.filter(experiment.configs, collects)[1] then
    jobs.check_metrics(job, methods.own_metrics(job.method))
  end
  if options.on == "slurm" and not options.dry_run then sbatch.check_environment() end
  return job
end

return jobs
