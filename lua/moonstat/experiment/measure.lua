-- Making one run of one point: its steps, its program and its collectors.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local files = require "moonstat.experiment.files"
local folders = require "moonstat.util.folders"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local placeholders = require "moonstat.experiment.placeholders"
local process = require "moonstat.util.process"
local samples = require "moonstat.experiment.samples"

local measure = {}

---Adds measurements to each run. A hook that raises fails the run.
---@class moonstat.Collector
---@field name string
---@field settings table? Anything that should make the runs happen again when it changes.
---@field wrap (fun(command: string[], run: moonstat.Run): string[])? Changes the command.
---@field before (fun(run: moonstat.Run): any)? Gives a state for the other two hooks.
---@field interval number? Seconds between the calls of `during`; 0.1 by default.
---@field during (fun(run: moonstat.Run, state: any): table<string, number>?)? For the timeline.
---@field after (fun(run: moonstat.Run, state: any): table?)? Gives a frame, rows or named numbers.

---What a collector is told about a run.
---@class moonstat.Run
---@field config moonstat.Config
---@field params table<string, moonstat.Value>
---@field repetition integer From 1.
---@field folder string Where the program runs.
---@field scratch string An empty folder, until the run is over.
---@field stdout string The path of the file that gets the program's output.
---@field stderr string
---@field parent integer The id of the process whose only child is the program.
---@field elapsed number Seconds since the program started; in `after`, its wall time.

---One attempt, as the store takes it.
---@class moonstat.Attempt
---@field status "ok"|"failed"|"timeout"
---@field reason string?
---@field started string
---@field stdout string
---@field stderr string
---@field warnings string?
---@field samples moonstat.Sample[]
---@field timeline { elapsed: number, metric: string, value: number, unit: string? }[]

local KEPT_OUTPUT, DEFAULT_INTERVAL = 256 * 1024, 0.1 -- bytes; seconds

---Calls the user's Lua, and gives what went wrong as one line.
---@param what string
---@param action function
---@param ... any
---@return string? failure
---@return any result
local function protected(what, action, ...)
  local done, result = pcall(action, ...)
  if done then return nil, result end
  return ("%s: %s"):format(what, (tostring(result):gsub("\n%s*", "; ")))
end

local LOG_BYTES = 4096

---Runs steps until one fails.
---@param what "setup"|"teardown"
---@param owner table a point or the experiment
---@param scratch string
---@return string? failure
---@return string? log the start and the end of what a failed command printed
function measure.steps(what, owner, scratch)
  local place = owner.config and owner or {}
  for _, step in ipairs(owner[what]) do
    local failure
    if type(step) == "function" then
      failure = protected(what, step, place.config, list.merge(place.params))
    else
      local log = scratch .. "/" .. what
      local launch = { command = step, env = place.env, folder = place.folder, output = log }
      launch.errors, launch.keeps_children, launch.may_compile = log, true, true
      failure = process.run(launch, what == "teardown")
      if failure then
        return ("%s '%s': %s"):format(what, step[1], failure), process.excerpt(log, LOG_BYTES)
      end
    end
    if failure then return failure end
  end
end

---The collectors of one run.
---@class moonstat.ActiveCollectors
---@field run moonstat.Run
---@field collectors moonstat.Collector[]
---@field states any[]
---@field failure string? the first
local ActiveCollectors = {}
ActiveCollectors.__index = ActiveCollectors

---@package
function ActiveCollectors:__close()
  for _, state in pairs(self.states) do
    local close = (getmetatable(state) or {}).__close
    if close then pcall(close, state) end
  end
end

---Calls `use(collector, index)` for each collector that has the hook, unless one has failed.
---@param hook string
---@param use fun(collector: moonstat.Collector, index: integer)
---@package
function ActiveCollectors:each(hook, use)
  for index, collector in ipairs(self.collectors) do
    if collector[hook] and not self.failure then
      self.failure = protected(collector.name, use, collector, index)
    end
  end
end

---@param timeline table[]
---@return fun(): number # calls the collectors that are due, and gives the seconds until the next
---@package
function ActiveCollectors:sampler(timeline)
  local start, due = core.now(), {}
  return function()
    local soonest = math.huge
    self:each("during", function(collector, index)
      local interval = collector.interval or DEFAULT_INTERVAL
      self.run.elapsed, due[index] = core.now() - start, due[index] or interval
      if self.run.elapsed >= due[index] then
        for _, row in ipairs(samples.rows_of(collector.during(self.run, self.states[index]) or {})) do
          timeline[#timeline + 1] = list.merge(row, { elapsed = self.run.elapsed })
        end
        due[index] = (self.run.elapsed // interval + 1) * interval
      end
      soonest = math.min(soonest, due[index])
    end)
    return soonest - (core.now() - start)
  end
end

---@param point moonstat.Point
---@param active moonstat.ActiveCollectors
---@param attempt moonstat.Attempt
---@param tick fun()
---@return string? failure
local function observe(point, active, attempt, tick)
  local run = active.run
  local launch = list.merge(point, { output = run.stdout, errors = run.stderr })
  launch.stdin = point.stdin and process.resolve(point.stdin, point.folder)
  if launch.stdin and not lfs.attributes(launch.stdin) then
    return ("there is no file '%s' for standard input"):format(launch.stdin)
  end
  active:each("wrap", function(collector)
    local wrapped = collector.wrap(table.move(launch.command, 1, #launch.command, 1, {}), run)
    launch.command = placeholders.command(wrapped, nil, "the wrapped command")
  end)
  local running <close>, parent = process.prepare(launch)
  run.parent = parent
  active:each("before", function(collector, index) active.states[index] = collector.before(run) end)
  if active.failure then return active.failure end
  local sample = active:sampler(attempt.timeline)
  running:start()
  local exit = process.finish(running, function()
    tick()
    return sample()
  end)
  if exit.kind == "timed out" then attempt.status = "timeout" end
  active.failure = process.failure_reason(launch, exit) or active.failure

  run.elapsed, attempt.samples = exit.time, samples.of_process(point, exit)
  local warnings = {}
  active:each("after", function(collector, index)
    local result = collector.after(run, active.states[index])
    errors.expect(result, "table|nil", "its result")
    for _, warning in
      ipairs(result and samples.add(attempt.samples, point, collector.name, result) or {})
    do
      local file = warning.file and warning.file:match "[^/]*$"
      warnings[#warnings + 1] = errors.location(file, warning.line) .. warning.message
    end
  end)
  attempt.warnings = warnings[1] and table.concat(warnings, "\n")
  return active.failure
end

---@param point moonstat.Point
---@param repetition integer? nil for a warm-up, of which nothing is collected
---@param scratch string
---@param tick fun()
---@return moonstat.Attempt
local function attempt_once(point, repetition, scratch, tick)
  local run = {
    config = point.config,
    params = list.merge(point.params),
    repetition = repetition,
    folder = point.folder or ".",
    stdout = folders.recreate(scratch) .. "/stdout",
    stderr = scratch .. "/stderr",
    scratch = folders.make(scratch .. "/collectors"),
  }
  local attempt = { started = os.date "!%Y-%m-%dT%H:%M:%SZ", samples = {}, timeline = {} }
  local before_setup = point.setup[1] and files.hash(point)
  local failure = measure.steps("setup", point, scratch)
  local changed = not failure and files.changed(point, before_setup)
  if changed then failure = ("'%s' has changed since the experiment began"):format(changed) end
  if not failure then
    local collectors = repetition and point.config.collectors or {}
    local active <close> =
      setmetatable({ run = run, collectors = collectors, states = {} }, ActiveCollectors)
    failure = observe(point, active, attempt, tick)
  end
  local teardown_failure = measure.steps("teardown", point, scratch)
  attempt.reason = failure or teardown_failure
  attempt.status = attempt.status or attempt.reason and "failed" or "ok"
  attempt.stdout = process.excerpt(run.stdout, KEPT_OUTPUT)
  attempt.stderr = process.excerpt(run.stderr, KEPT_OUTPUT)
  if attempt.reason then attempt.samples = {} end
  return attempt
end

---@param point moonstat.Point
---@param scratch string
---@param tick fun() called now and then while a program runs
---@return string? failure of the warm-up run that failed, which is then the last
function measure.warm_up(point, scratch, tick)
  for _ = 1, point.config.warmup or 0 do
    local failure = attempt_once(point, nil, scratch, tick).reason
    if core.stop_signal() then return nil end
    if failure then return failure end
  end
end

---Makes a run, and tries again as often as the config allows. Ctrl-C drops the attempt at hand.
---@param point moonstat.Point
---@param repetition integer
---@param scratch string
---@param tick fun()
---@param keep fun(attempt: moonstat.Attempt)
function measure.run(point, repetition, scratch, tick, keep)
  for _ = 0, point.config.retries or 0 do
    if core.stop_signal() then return end
    local attempt = attempt_once(point, repetition, scratch, tick)
    if core.stop_signal() and attempt.reason then return end
    keep(attempt)
    if not attempt.reason then return end
  end
end

return measure
