-- Making the runs of one round: their steps, their programs and their collectors.
local core = require "moonstat.core"
local crashes = require "moonstat.input.crashes"
local defer = require "moonstat.util.defer"
local errors = require "moonstat.util.errors"
local files = require "moonstat.experiment.files"
local folders = require "moonstat.util.folders"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local methods = require "moonstat.experiment.methods"
local placeholders = require "moonstat.experiment.placeholders"
local process = require "moonstat.util.process"
local samples = require "moonstat.experiment.samples"
local sources = require "moonstat.input.readers"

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

---One of the library's own, whose further hooks are in its metatable. It sees warm-ups too.
---@class moonstat.OwnCollector: moonstat.Collector
---@field launching fun(active: moonstat.ActiveRun, launch: moonstat.Launch) may change the launch
---@field exited fun(active: moonstat.ActiveRun, exit: moonstat.ExitStatus, state: any) or the exit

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
---@field note string? for the user, and not for the store
---@field is_void boolean? measuring disturbed it, so it is made again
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
---@param what "build"|"setup"|"teardown"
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
      launch.timeout, launch.is_excerpted = owner.step_timeout, { output = true, errors = true }
      failure = process.run(launch, what == "teardown")
      if failure then
        return ("%s '%s': %s"):format(what, step[1], failure), process.excerpt(log, LOG_BYTES)
      end
    end
    if failure then return failure end
  end
end

---An attempt that is under way.
---@class moonstat.ActiveRun
---@field point moonstat.Point
---@field scratch string
---@field run moonstat.Run
---@field attempt moonstat.Attempt
---@field collectors moonstat.OwnCollector[]
---@field states any[] of the collectors
---@field hashes table<string, string>? of its files, after its setup
---@field launch moonstat.Launch
---@field process moonstat.Process?
---@field failure string? the first
local ActiveRun = {}
ActiveRun.__index = ActiveRun

---@package
function ActiveRun:close()
  if self.process then self.process:close() end
  for _, state in pairs(self.states) do
    local close = (getmetatable(state) or {}).__close
    if close then pcall(close, state) end
  end
  self.states = {}
end

---Calls `use(collector, index)` for each collector that has the hook, unless one has failed.
---@param hook string
---@param use fun(collector: moonstat.OwnCollector, index: integer)
---@package
function ActiveRun:each(hook, use)
  for index, collector in ipairs(self.collectors) do
    if collector[hook] and not self.failure then
      self.failure = protected(collector.name, use, collector, index)
    end
  end
end

---@return fun(): number # calls the collectors that are due, and gives the seconds until the next
---@package
function ActiveRun:sampler()
  local start, due, timeline = core.now(), {}, self.attempt.timeline
  return function()
    local soonest = math.huge
    process.limit_output(self.launch, self.process)
    self:each("during", function(collector, index)
      local interval = collector.interval or DEFAULT_INTERVAL
      self.run.elapsed, due[index] = core.now() - start, due[index] or interval
      if self.run.elapsed >= due[index] then
        local values = collector.during(self.run, self.states[index])
        for _, row in ipairs(samples.rows_of(values or {})) do
          timeline[#timeline + 1] = list.merge(row, { elapsed = self.run.elapsed })
        end
        due[index] = (self.run.elapsed // interval + 1) * interval
      end
      soonest = math.min(soonest, due[index])
    end)
    return soonest - (core.now() - start)
  end
end

---@param collector table
---@return any
local function is_own(collector) return collector.launching end

---Runs a point's setup.
---@param point moonstat.Point
---@param repetition integer? nil for a warm-up, of which nothing is collected
---@param scratch string
---@return moonstat.ActiveRun
local function set_up(point, repetition, scratch)
  local run = {
    config = point.config,
    params = list.merge(point.params),
    repetition = repetition,
    folder = point.folder or ".",
    stdout = folders.make(scratch) .. "/stdout",
    stderr = scratch .. "/stderr",
    scratch = folders.make(scratch .. "/collectors"),
  }
  local active = { point = point, scratch = scratch, run = run, states = {} }
  active.attempt = { started = os.date "!%Y-%m-%dT%H:%M:%SZ", samples = {}, timeline = {} }
  active.collectors = repetition and methods.collectors(point)
    or list.filter(point.config.collectors or {}, is_own)
  local before = point.setup[1] and not point.may_change and files.checked(point) or nil
  active.failure = measure.steps("setup", point, scratch)
  active.hashes = not point.may_change and files.checked(point) or nil
  local changed = active.hashes
    and not active.failure
    and files.changed(active.hashes, point.files, before)
  if changed then
    active.failure = ("'%s' has changed since the experiment began"):format(changed)
  end
  return setmetatable(active, ActiveRun)
end

---Does all that comes before the start of the program.
---@param together moonstat.Point[] those that it runs with, and its own
---@package
function ActiveRun:prepare(together)
  local point, run = self.point, self.run
  local launch = list.merge(point, { output = run.stdout, errors = run.stderr })
  if run.repetition then launch = list.merge(launch, methods.launch(point, together)) end
  local is_unread = not (run.repetition and (point.config.collectors or {})[1])
  launch.is_excerpted = { output = is_unread, errors = is_unread }
  launch.stdin = point.stdin and process.resolve(point.stdin, point.folder)
  local replaced = together[2] and self.hashes and files.changed(files.checked(point), self.hashes)
  if replaced then
    self.failure = ("'%s' was changed by the setup of another config in the duet"):format(replaced)
  elseif launch.stdin and not lfs.attributes(launch.stdin) then
    self.failure = ("there is no file '%s' for standard input"):format(launch.stdin)
  end
  self:each("wrap", function(collector)
    local wrapped = collector.wrap(table.move(launch.command, 1, #launch.command, 1, {}), run)
    launch.command = placeholders.command(wrapped, nil, "the wrapped command")
  end)
  self:each("launching", function(collector) collector.launching(self, launch) end)
  if self.failure then return end
  self.launch = launch
  self.process, run.parent = process.prepare(launch)
  self:each("before", function(collector, index) self.states[index] = collector.before(run) end)
end

---Results may look whole after a crash, whose status a pipe has hidden.
---@param path string of a run's standard error
---@return string? warning
local function crash_in(path)
  local printed = process.excerpt(path, KEPT_OUTPUT)
  if not crashes.words:occur(printed) then return nil end
  local source = sources.open(path, {})
  crashes.check_text(source, printed, 1)
  return source.log.crash_count > 0 and "stderr: " .. source.log.warnings[1].message or nil
end

---Takes the samples, once the program has exited.
---@param exit moonstat.ExitStatus
---@package
function ActiveRun:collect(exit)
  local point, attempt, warnings = self.point, self.attempt, {}
  self:each("exited", function(own, index) own.exited(self, exit, self.states[index]) end)
  if exit.kind == "timed out" then attempt.status = "timeout" end
  self.failure = process.failure_reason(self.launch, exit) or self.failure
  self.run.elapsed, attempt.samples = exit.time, samples.of_process(point, exit)
  self:each("after", function(collector, index)
    local result = collector.after(self.run, self.states[index])
    errors.expect(result, "table|nil", "its result")
    if not result then return end
    for _, warning in ipairs(samples.add(attempt.samples, point, collector.name, result)) do
      local file = warning.file and warning.file:match "[^/]*$"
      warnings[#warnings + 1] = errors.location(file, warning.line) .. warning.message
    end
    if collector.name == "output" or collector.name == "file" then
      warnings[1] = warnings[1] or crash_in(self.run.stderr)
    end
  end)
  attempt.warnings = warnings[1] and table.concat(warnings, "\n")
  local kept, note = methods.undistorted(point.method, attempt.samples)
  attempt.samples, attempt.note = kept, note or attempt.note
end

---@return moonstat.Attempt
---@package
function ActiveRun:tear_down()
  self:close()
  local attempt, failure = self.attempt, measure.steps("teardown", self.point, self.scratch)
  attempt.reason = self.failure or failure
  attempt.status = attempt.status or attempt.reason and "failed" or "ok"
  attempt.stdout = process.excerpt(self.run.stdout, KEPT_OUTPUT)
  attempt.stderr = process.excerpt(self.run.stderr, KEPT_OUTPUT)
  if attempt.reason then attempt.samples = {} end
  return attempt
end

---A run that is to be made.
---@alias moonstat.PlannedRun { point: moonstat.Point, repetition: integer? }

---One attempt at each of some runs, whose programs start at once.
---@param runs moonstat.PlannedRun[]
---@param scratch string
---@param tick fun(point: moonstat.Point)
---@return moonstat.Attempt[]
local function attempt_together(runs, scratch, tick)
  local all, together = {}, list.map(runs, function(run) return run.point end)
  local _ <close> = defer(function() list.map(all, ActiveRun.close) end)
  folders.recreate(scratch)
  for index, run in ipairs(runs) do
    all[index] = set_up(run.point, run.repetition, scratch .. "/" .. index)
  end
  local function is_sound(active) return not active.failure end
  for _, active in ipairs(list.filter(all, is_sound)) do
    active:prepare(together)
  end
  local started = list.filter(all, is_sound)
  local samplers = list.map(started, ActiveRun.sampler)
  for _, active in ipairs(started) do
    active.process:start()
  end
  local exits = list.map(started, function(active)
    return process.finish(active.process, function()
      tick(active.point)
      return math.min(table.unpack(list.map(samplers, function(sample) return sample() end)))
    end)
  end)
  for index, active in ipairs(started) do
    active:collect(exits[index])
  end
  return list.map(all, ActiveRun.tear_down)
end

---@param point moonstat.Point
---@param scratch string
---@param tick fun(point: moonstat.Point) called now and then while a program runs
---@return string? failure of the warm-up run that failed, which is then the last
function measure.warm_up(point, scratch, tick)
  for _ = 1, point.config.warmup or 0 do
    if core.stop_signal() then return nil end
    local failure = attempt_together({ { point = point } }, scratch, tick)[1].reason
    if failure and not core.stop_signal() then return failure end
  end
end

---Makes runs at once, and all of them again for as long as one fails that may be retried. Ctrl-C
---drops the attempts that it cuts short.
---@param runs moonstat.PlannedRun[]
---@param scratch string
---@param tick fun(point: moonstat.Point)
---@param keep fun(run: moonstat.PlannedRun, attempts: moonstat.Attempt[]): boolean?
---@return boolean? # whether `keep` asked to stop
local function run_together(runs, scratch, tick, keep)
  local kept, retries, again = list.map(runs, function() return {} end), 0, true
  while again and not core.stop_signal() do
    local attempts = attempt_together(runs, scratch, tick)
    again = false
    for index, run in ipairs(runs) do
      local may_retry = attempts[index].reason ~= nil and retries < (run.point.config.retries or 0)
      again = again or may_retry or attempts[index].is_void or false
    end
    for index, attempt in ipairs(attempts) do
      local is_dropped = attempt.reason and core.stop_signal() or not attempt.reason and again
      if not is_dropped then table.insert(kept[index], attempt) end
    end
    retries = retries + 1
  end
  local stops
  for index, run in ipairs(runs) do
    stops = kept[index][1] and keep(run, kept[index]) or stops
  end
  return stops
end

---Makes the runs of a round: one after another, or at once if they are a duet.
---@param runs moonstat.PlannedRun[]
---@param scratch string
---@param tick fun(point: moonstat.Point)
---@param keep fun(run: moonstat.PlannedRun, attempts: moonstat.Attempt[]): boolean? true stops
function measure.round(runs, scratch, tick, keep)
  local function alone(run) return { run } end
  for _, together in ipairs(runs[1].point.method == "duet" and { runs } or list.map(runs, alone)) do
    if run_together(together, scratch, tick, keep) then return end
  end
end

return measure
