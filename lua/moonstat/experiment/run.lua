-- `moonstat.run`: from an experiment's file to its results.
local Store = require "moonstat.experiment.store"
local Tally = require "moonstat.experiment.tally"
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
---@field rerun boolean? Starts those points afresh.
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

---What the ways of making runs share.
---@class moonstat.Campaign
---@field path string the experiment's file
---@field experiment moonstat.Experiment
---@field store moonstat.Store
---@field work string a folder beside the store
---@field scratch string one within that
---@field source table the facts of the source tree
---@field tally moonstat.Tally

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
local function plan_in_words(missing, ages)
  table.sort(ages)
  local newest, oldest = Tally.span(ages[1] or 0), Tally.span(ages[#ages] or 0)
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
  local store <close> = not options.rerun and Store.peek(options.store, experiment.name) or nil
  for _, point in ipairs(store and picked or {}) do
    files.settle(point, true)
    point.id = store and store:find(point) --[[@as integer]]
  end
  local slots, ages = schedule.missing(store, picked, options.seed)
  diagnostics.print(plan_in_words(#slots, ages))
  local counts = {}
  for _, slot in ipairs(slots) do
    counts[slot.point] = (counts[slot.point] or 0) + 1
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

---@param campaign moonstat.Campaign
---@return fun(slots: moonstat.Slot[])
local function local_runner(campaign)
  local tally, warm = campaign.tally, {}
  local facts = list.merge(machine.facts(), campaign.source)
  return function(slots)
    for _, slot in ipairs(slots) do
      local point, attempts = slot.point, {}
      local function tick() tally:show(point.label) end
      local fault = not warm[point] and measure.warm_up(point, campaign.scratch, tick)
      if fault then tally:tell(point, "a warm-up run failed: " .. fault) end
      warm[point] = true
      measure.run(point, slot.repetition, campaign.scratch, tick, function(attempt)
        campaign.store:record(
          { point = point.id, repetition = slot.repetition },
          { attempt },
          facts
        )
        attempts[#attempts + 1] = attempt
      end)
      if attempts[1] then tally:count(point, attempts) end
      if core.stop_signal() then return end
    end
  end
end

---Hashes each point's files. A point's own setup may make them, so it gets its chance first.
---@param campaign moonstat.Campaign
---@param picked table<moonstat.Point, true>
local function settle_files(campaign, picked)
  for _, point in ipairs(points.of(campaign.experiment)) do
    local builds = point.setup[1] and files.may_be_built(point) and not core.stop_signal()
    local fault = builds and measure.steps("setup", point, campaign.scratch)
    local settled, message = pcall(files.settle, point, fault or not picked[point])
    if builds then measure.steps("teardown", point, campaign.scratch) end
    if not settled then errors.rethrow(message) end
  end
end

---@param campaign moonstat.Campaign
---@param picked moonstat.Point[]
---@param options moonstat.RunOptions
---@param make fun(slots: moonstat.Slot[])
local function tighten(campaign, picked, options, make)
  local store, tally = campaign.store, campaign.tally
  local goal = {
    share = options.precision,
    most = options.max_runs or 100,
    metrics = list.set(options.metrics or { "time" }),
    growth = GROWTH[options.on],
  }
  while not core.stop_signal() do
    local sound = list.filter(picked, function(point) return not tally.troubled[point] end)
    local slots = schedule.more(store, sound, goal, options.seed)
    for _, point in ipairs(#slots == 0 and sound or {}) do
      local reach = schedule.uncertainty(store, point, goal.metrics)
      if not reach then
        tally:tell(point, "no value of the metric that --until judges by")
      elseif reach > goal.share then
        local state = reach < math.huge and ("still ±%.3g%%"):format(100 * reach) or "unknown"
        local cap = text.count(goal.most, "run")
        tally:tell(point, ("at the cap of %s, the median's interval is %s"):format(cap, state))
      end
    end
    if #slots == 0 then return end
    tally:expect(slots)
    make(slots)
  end
end

---The store does not keep what the experiment's own set-up prints, so the error shows it.
---@param path string
---@param fault string
---@param log string?
local function fail_setup(path, fault, log)
  local lines = {}
  for line in (log or ""):gmatch "[^\r\n]+" do
    lines[#lines + 1] = "\n  " .. text.printable((line:gsub("\t", "  ")))
  end
  local message = text.printable(errors.location(path) .. fault)
  errors.rethrow(message .. (#lines > 1 and table.concat(lines) or ""))
end

---@param campaign moonstat.Campaign
---@param picked moonstat.Point[]
---@param options moonstat.RunOptions
---@return integer reused
local function make_runs(campaign, picked, options)
  local store = campaign.store
  local fault, log = measure.steps("setup", campaign.experiment, campaign.scratch)
  if not fault then settle_files(campaign, list.set(picked)) end
  if core.stop_signal() then return 0 end
  if fault then fail_setup(campaign.path, fault, log) end
  local superseded =
    store:adopt(points.of(campaign.experiment), options.rerun and list.set(picked) or {})
  local slots, ages = schedule.missing(store, picked, options.seed)
  local why = options.rerun and "" or " of another definition, program or input"
  local old = ("; %s%s kept apart"):format(text.count(superseded, "older run"), why)
  diagnostics.print(plan_in_words(#slots, ages) .. (superseded > 0 and old or ""))

  local make = options.on == "slurm" and slurm.runner(campaign) or local_runner(campaign)
  campaign.tally:expect(slots)
  make(slots)
  if options.precision then tighten(campaign, picked, options, make) end
  return #ages
end

---Holds the store, and leaves no process and no folder behind, however it ends.
---@param path string
---@param experiment moonstat.Experiment
---@param picked moonstat.Point[]
---@param options moonstat.RunOptions
---@return table # the counts of moonstat.RunResult
local function conduct(path, experiment, picked, options)
  local store <close> = Store.claim(options.store, experiment.name)
  local _ <close> = core.watch_signals() --[[@as table]]
  local work = process.absolute(options.store .. "-work")
  local campaign = { path = path, experiment = experiment, store = store, work = work }
  campaign.scratch, campaign.tally = folders.recreate(folders.make(work) .. "/scratch"), Tally.new()
  local _ <close> = setmetatable({}, {
    __close = function()
      folders.remove(campaign.scratch)
      lfs.rmdir(work) -- unless Slurm's tasks still need it
    end,
  })
  campaign.source = machine.source_facts(path:match "^(.*)/" or ".", campaign.scratch)
  slurm.gather_earlier(campaign, options.on == "slurm")

  local done, reused = xpcall(make_runs, errors.message_handler, campaign, picked, options)
  local queued = slurm.has_tasks(campaign)
  local fault = not queued
    and measure.steps("teardown", experiment, folders.recreate(campaign.scratch))
  if fault then diagnostics.print(text.printable(fault)) end
  if not done then errors.rethrow(reused) end

  local tally, signal = campaign.tally, core.stop_signal()
  local advice = queued and "; the tasks go on in Slurm, and running again follows them"
    or (signal or tally.failed + tally.lost > 0) and "; running again makes the rest"
  local summary = (signal and "stopped; " or "") .. tally:summary() .. ", kept in " .. options.store
  diagnostics.print(text.printable(summary .. (advice or "")))
  local failed = tally.failed + tally.lost + (fault and 1 or 0)
  return { made = tally.made, reused = reused, failed = failed, signal = signal }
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
  result = list.merge(result, conduct(path, experiment, picked, options))
  if not result.signal then add_measurements(result, options) end
  return result
end
