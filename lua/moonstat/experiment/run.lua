-- `moonstat.run`: from an experiment's file to its results.
local Progress = require "moonstat.experiment.progress"
local Store = require "moonstat.experiment.store"
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local declare = require "moonstat.experiment"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local files = require "moonstat.experiment.files"
local folders = require "moonstat.util.folders"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local machine = require "moonstat.experiment.machine"
local measure = require "moonstat.experiment.measure"
local percentage = require "moonstat.util.percentage"
local points = require "moonstat.experiment.points"
local process = require "moonstat.util.process"
local read = require "moonstat.input.read"
local samples = require "moonstat.experiment.samples"
local schedule = require "moonstat.experiment.schedule"
local slurm = require "moonstat.experiment.slurm"
local text = require "moonstat.util.text"

---@class moonstat.RunOptions
---@field store string? `NAME.db` by default.
---@field only string[]? Names of configs, and `PARAMETER=VALUE`.
---@field rerun boolean? Starts those points over.
---@field dry_run boolean? Prints the commands, and runs nothing.
---@field precision moonstat.Limit? Adds runs until the medians' intervals are this tight.
---@field max_runs integer? The most runs of a point for that; 100 by default.
---@field metrics string[]? In place of the experiment's.
---@field seed integer? In place of the experiment's.
---@field fail_above moonstat.Limit? In place of the experiment's.
---@field lower string[]? Metrics for which lower is better.
---@field higher string[]?
---@field on "local"|"slurm"?

---@class moonstat.RunResult
---@field experiment moonstat.Experiment
---@field store string
---@field measurements moonstat.Frame? Of the points that were picked, and their baseline.
---@field metrics string[]? Those of them to compare.
---@field made integer
---@field reused integer
---@field failed integer With those that Slurm lost.
---@field signal integer? The signal that stopped it; there are then no measurements.

---What the local and the Slurm runner share.
---@class moonstat.RunContext
---@field path string the experiment's file
---@field experiment moonstat.Experiment
---@field store moonstat.Store
---@field work string a folder beside the store
---@field scratch string one within that
---@field source table the git commit, and whether the tree is dirty
---@field progress moonstat.RunProgress

-- stylua: ignore
local OPTIONS = {
  store = "string", only = "table", rerun = "boolean", dry_run = "boolean", seed = "integer",
  precision = "string|number", max_runs = "integer", metrics = "table", on = "string",
  fail_above = "string|number", lower = "table", higher = "table",
}

-- The share by which `--until` adds to a point's runs at a time. Waiting in a queue is slow.
local GROWTH = { ["local"] = 0.1, slurm = 0.5 }

---@param missing integer
---@param ages integer[]
---@return string
local function describe_plan(missing, ages)
  table.sort(ages)
  local newest, oldest = Progress.duration(ages[1] or 0), Progress.duration(ages[#ages] or 0)
  local age = newest == oldest and newest or newest .. " to " .. oldest
  local reused = text.count(#ages, "run")
    .. " reused"
    .. (ages[1] and (" (%s old)"):format(age) or "")
  return ("%s, %s to make"):format(reused, text.group_digits(tostring(missing)))
end

---@param owner table a point or the experiment
---@param what string
local function print_steps(owner, what)
  local place = owner.config and owner or {}
  for _, step in ipairs(owner[what]) do
    local launch = { command = step, env = place.env, folder = place.folder }
    print(
      (type(step) == "table" and process.to_shell(launch) or ": a Lua function") .. "  # " .. what
    )
  end
end

---@param experiment moonstat.Experiment
---@param picked moonstat.Point[]
---@param options moonstat.RunOptions
---@return integer reused
local function dry_run(experiment, picked, options)
  local store <close> = not options.rerun and Store.open_read_only(options.store, experiment.name)
    or nil
  for _, point in ipairs(store and picked or {}) do
    files.snapshot(point, true)
    point.id = store and store:find(point) --[[@as integer]]
  end
  local planned, ages = schedule.missing(store, picked, options.seed)
  diagnostics.print(describe_plan(#planned, ages))
  local counts = {}
  for _, run in ipairs(planned) do
    counts[run.point] = (counts[run.point] or 0) + 1
  end
  print_steps(experiment, "setup")
  for _, point in ipairs(picked) do
    print(
      ("# %s: %s to make"):format(
        text.printable(point.label),
        text.count(counts[point] or 0, "run")
      )
    )
    print_steps(point, "setup")
    print(process.to_shell(point))
    print_steps(point, "teardown")
  end
  print_steps(experiment, "teardown")
  return #ages
end

---@param context moonstat.RunContext
---@return fun(planned: moonstat.PlannedRun[])
local function local_runner(context)
  local progress, warm = context.progress, {}
  local machine_info = list.merge(machine.info(), context.source)
  return function(planned)
    for _, run in ipairs(planned) do
      local point, attempts = run.point, {}
      local function tick() progress:show(point.label) end
      local failure = not warm[point] and measure.warm_up(point, context.scratch, tick)
      if failure then progress:warn(point, "a warm-up run failed: " .. failure) end
      warm[point] = true
      measure.run(point, run.repetition, context.scratch, tick, function(attempt)
        context.store:record(
          { point = point.id, repetition = run.repetition },
          { attempt },
          machine_info
        )
        attempts[#attempts + 1] = attempt
      end)
      if attempts[1] then progress:count(point, attempts) end
      if core.stop_signal() then return end
    end
  end
end

---Hashes each point's files. A point's own setup may make them, so it gets its chance first.
---@param context moonstat.RunContext
---@param picked table<moonstat.Point, true>
local function hash_files(context, picked)
  for _, point in ipairs(points.of(context.experiment)) do
    local builds = point.setup[1] and files.may_be_built(point) and not core.stop_signal()
    local failure = builds and measure.steps("setup", point, context.scratch)
    local hashed, message = pcall(files.snapshot, point, failure or not picked[point])
    if builds then measure.steps("teardown", point, context.scratch) end
    if not hashed then errors.rethrow(message) end
  end
end

---@param context moonstat.RunContext
---@param picked moonstat.Point[]
---@param options moonstat.RunOptions
---@param make fun(planned: moonstat.PlannedRun[])
local function add_runs(context, picked, options, make)
  local store, progress = context.store, context.progress
  local goal = {
    share = options.precision,
    max = options.max_runs or 100,
    metrics = list.set(options.metrics or { "time" }),
    growth = GROWTH[options.on],
  }
  while not core.stop_signal() do
    local working = list.filter(
      picked,
      function(point) return not progress.failed_points[point] end
    )
    local planned = schedule.more(store, working, goal, options.seed)
    for _, point in ipairs(#planned == 0 and working or {}) do
      local half_width = schedule.uncertainty(store, point, goal.metrics)
      if not half_width then
        progress:warn(point, "no value of the metric that --until judges by")
      elseif half_width > goal.share then
        local state = half_width < math.huge and ("still ±%.3g%%"):format(100 * half_width)
          or "unknown"
        local cap = text.count(goal.max, "run")
        progress:warn(point, ("at the cap of %s, the median's interval is %s"):format(cap, state))
      end
    end
    if #planned == 0 then return end
    progress:expect(planned)
    make(planned)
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
---@param picked moonstat.Point[]
---@param options moonstat.RunOptions
---@return integer reused
local function make_runs(context, picked, options)
  local store = context.store
  local failure, log = measure.steps("setup", context.experiment, context.scratch)
  if not failure then hash_files(context, list.set(picked)) end
  if core.stop_signal() then return 0 end
  if failure then fail_setup(context.path, failure, log) end
  local superseded =
    store:set_current(points.of(context.experiment), options.rerun and list.set(picked) or {})
  local planned, ages = schedule.missing(store, picked, options.seed)
  local why = options.rerun and "" or " of another definition, program or input"
  local old = ("; %s%s archived"):format(text.count(superseded, "older run"), why)
  diagnostics.print(describe_plan(#planned, ages) .. (superseded > 0 and old or ""))

  local make = options.on == "slurm" and slurm.runner(context) or local_runner(context)
  context.progress:expect(planned)
  make(planned)
  if options.precision then add_runs(context, picked, options, make) end
  return #ages
end

---Holds the store, and leaves no process and no folder behind, however it ends.
---@param path string
---@param experiment moonstat.Experiment
---@param picked moonstat.Point[]
---@param options moonstat.RunOptions
---@return table # the counts of moonstat.RunResult
local function execute(path, experiment, picked, options)
  local store <close> = Store.open(options.store, experiment.name)
  local _ <close> = core.watch_signals() --[[@as table]]
  local work = process.absolute(options.store .. "-work")
  local context = { path = path, experiment = experiment, store = store, work = work }
  context.scratch, context.progress =
    folders.recreate(folders.make(work) .. "/scratch"), Progress.new()
  local _ <close> = setmetatable({}, {
    __close = function()
      folders.remove(context.scratch)
      lfs.rmdir(work) -- unless Slurm's tasks still need it
    end,
  })
  context.source = machine.git_info(path:match "^(.*)/" or ".", context.scratch)
  slurm.gather_earlier(context, options.on == "slurm")

  local done, reused = xpcall(make_runs, errors.message_handler, context, picked, options)
  local queued = slurm.has_tasks(context)
  local failure = not queued
    and measure.steps("teardown", experiment, folders.recreate(context.scratch))
  if failure then diagnostics.print(text.printable(failure)) end
  if not done then errors.rethrow(reused) end

  local progress, signal = context.progress, core.stop_signal()
  local advice = queued and "; the tasks go on in Slurm, and running again follows them"
    or (signal or progress.failed + progress.lost > 0) and "; running again makes the rest"
  local summary = (signal and "stopped; " or "")
    .. progress:summary()
    .. ", kept in "
    .. options.store
  diagnostics.print(text.printable(summary .. (advice or "")))
  local failed = progress.failed + progress.lost + (failure and 1 or 0)
  return { made = progress.made, reused = reused, failed = failed, signal = signal }
end

---@param metrics string[]?
---@param known string[]
local function check_metrics(metrics, known)
  local unknown = list.without(metrics or {}, known)[1]
  if unknown then errors.misuse(errors.unknown("metric", unknown, known)) end
end

---@param result moonstat.RunResult
---@param options moonstat.RunOptions
local function add_measurements(result, options)
  local col = expression.column
  local shown = points.pick(result.experiment, options.only or {}, true)
  local ids = list.map(shown, function(point) return point.id end)
  local reading = { from = "experiment", lower = options.lower, higher = options.higher }
  local all = read.measurements(options.store, reading)
  result.measurements = #all > 0 and all:where(col("point"):is_in(ids)) or all
  local valued = result.measurements:where(col("value"):is_present())
  local found = columns.distinct(valued:column "metric")
  if result.failed == 0 then check_metrics(options.metrics, found) end
  result.metrics = options.metrics or list.without(found, { "user", "system", "max_rss" })
end

---@param path string
---@param options moonstat.RunOptions?
---@return moonstat.RunResult
return function(path, options)
  errors.expect(path, "string", "the experiment's file")
  options = list.merge({ on = "local" }, errors.check_options(options, OPTIONS))
  if not GROWTH[options.on] then
    errors.misuse(errors.unknown("place", options.on, list.sorted_keys(GROWTH)))
  end
  options.precision = percentage.parse(options.precision, "the precision") --[[@as number?]]
  percentage.parse(options.fail_above, "the limit")
  local experiment = declare.load(path)
  experiment.fail_above = options.fail_above or experiment.fail_above
  options.store = options.store or experiment.name .. ".db"
  options.seed = options.seed or experiment.seed or 1
  options.metrics = options.metrics or experiment.metrics
  local picked = points.pick(experiment, options.only or {})
  local function collects(config) return (config.collectors or {})[1] end
  if #list.filter(experiment.configs, collects) == 0 then
    check_metrics(options.metrics, samples.OWN_METRICS)
  end
  local result = { experiment = experiment, store = options.store, made = 0, failed = 0 }
  if options.dry_run then
    return list.merge(result, { reused = dry_run(experiment, picked, options) })
  end
  if options.on == "slurm" then slurm.check_installed() end
  result = list.merge(result, execute(path, experiment, picked, options))
  if not result.signal then add_measurements(result, options) end
  return result
end
