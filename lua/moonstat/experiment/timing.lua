-- `moonstat.bench`: how long the commands are run for, in a store that is usually thrown away.
local bench = require "moonstat.experiment.bench"
local capture = require "moonstat.experiment.capture"
local col = require("moonstat.frame.expression").column
local core = require "moonstat.core"
local defer = require "moonstat.util.defer"
local designs = require "moonstat.analysis.design"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local folders = require "moonstat.util.folders"
local jobs = require "moonstat.experiment.job"
local list = require "moonstat.util.list"
local machine = require "moonstat.experiment.machine"
local points = require "moonstat.experiment.points"
local revisions = require "moonstat.experiment.revisions"
local run = require "moonstat.experiment.run"
local stats = require "moonstat.stats.describe"

local MIN_RUNS, MAX_RUNS = 10, 1000
-- The sequential test needs 8 rounds for one series, and about 18 for a hundred.
local COMPARING, DESCRIBING = { seconds = 10, rounds = 20 }, { seconds = 3, rounds = 0 }
local SHELL_MATTERS_BELOW = 0.005 -- seconds

local OPTIONS = list.merge(jobs.OPTIONS, bench.OPTIONS)
OPTIONS.only, OPTIONS.dry_run, OPTIONS.on, OPTIONS.variables = nil, nil, nil, nil

---@param options moonstat.BenchOptions
---@param compares boolean
---@return moonstat.RunOptions
---@return moonstat.TimeBudget?
local function rounds_of(options, compares)
  local goal = options["until"] or options.precision
  if options.runs and (options.min_runs or options.max_runs or options.max_time or goal) then
    errors.misuse "--runs cannot be combined with --min-runs, --max-runs, --max-time or --until"
  end
  local least = options.runs or options.min_runs or math.min(MIN_RUNS, options.max_runs or MIN_RUNS)
  local most = options.runs or options.max_runs or math.max(MAX_RUNS, least)
  if least < 1 then errors.misuse "the number of runs should be at least 1" end
  if least > most then errors.misuse "--min-runs is above --max-runs" end
  local own = list.merge(options, { runs = least, max_runs = most })
  for key in pairs(bench.OPTIONS) do
    own[key] = nil
  end
  if not goal and least < most then own["until"] = compares and "decided" or "1%" end
  if least == most and not goal then return own end
  local seconds = points.seconds(options.max_time, "--max-time") or goal and math.huge
  return own, seconds and { seconds = seconds, rounds = 0 } or compares and COMPARING or DESCRIBING
end

---@param result moonstat.RunResult
---@param options moonstat.RunOptions
---@param uses_shell boolean
local function give_notes(result, options, uses_shell)
  local all, comparison =
    result.measurements, --[[@as moonstat.Frame]]
    result.comparison
  ---@cast all moonstat.Frame
  local secondary = designs.column(all, "secondary") or "secondary"
  local times = all:where(col("metric"):eq "time" & col("source"):eq "process" & ~col(secondary))
  times = times:where(col "value")
  local medians = times:group_by("point"):summarize("value", { "median" }):column "median"
  if uses_shell and #times > 0 and stats.min(medians) < SHELL_MATTERS_BELOW then
    diagnostics.note "every time includes the start of a shell, which matters below 5 ms; -N avoids it"
  end
  local gate = comparison and comparison.meta.gate
  local is_open = gate and gate.outcome ~= "passed" and gate.outcome ~= "failed"
    or comparison and not gate and #comparison:where "verdict == 'inconclusive'" > 0
  if is_open and options["until"] == "decided" then
    diagnostics.note "the rounds ran out before all was decided; --max-time and --max-runs allow more"
  end
end

---@param commands string|string[]
---@param options moonstat.BenchOptions?
---@return moonstat.RunResult
return function(commands, options)
  options = errors.check_options(options, OPTIONS)
  local names, separator = {}, nil
  if options.revisions then
    names, separator = revisions.parse(options.revisions)
  end
  local is_range = separator == ".."
  local compares = not is_range and (#list.of(commands) > 1 or #names > 1)
  local is_gated = options.fail_above or options.budgets or options.forbid_removed
  if (is_gated or options["until"] == "decided") and not (compares or is_range) then
    errors.misuse "a verdict needs two commands, or two revisions"
  end
  local own, budget = rounds_of(options, compares)
  local experiment, plan = bench.experiment(commands, options)

  local _ <close> = core.watch_signals() --[[@as table]]
  local temporary = (os.getenv "TMPDIR" or ""):match "^/.*" or "/tmp"
  temporary = temporary .. "/moonstat-" .. machine.token()
  local _ <close> = defer(function() folders.remove(temporary) end)
  own.store = own.store or folders.make(temporary) .. "/bench.db"
  local choice
  local done, result = xpcall(run.experiment, errors.message_handler, experiment, own, {
    quiet = not options.store,
    is_temporary = not options.store,
    fails_fast = not is_range,
    budget = budget,
    setting_steps = plan.steps,
    choose_primary = not (options.duet or options.instructions) and function(all)
      all, choice = capture.choose_primary(all)
      return all
    end or nil,
  })
  diagnostics.status ""
  if not (done or core.stop_signal()) then errors.rethrow(result) end
  if not done then
    result = { experiment = experiment, store = own.store, made = 0, failed = 0, reused = 0 }
  end
  result.store, result.signal = options.store, result.signal or core.stop_signal()
  if result.signal then
    result.measurements, result.comparison, result.history = nil, nil, nil
  elseif result.failed > 0 and not is_range then
    result.measurements, result.comparison = result.measurements:where(col "error"), nil
  else
    if choice then diagnostics.note(choice) end
    give_notes(result, own, plan.uses_shell)
  end
  return result
end
