-- `--profile`: records both sides of a slowdown, apart from the timed runs, and finds where it is.
local chart = require "moonstat.render.chart"
local core = require "moonstat.core"
local defer = require "moonstat.util.defer"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local folders = require "moonstat.util.folders"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local measure = require "moonstat.experiment.measure"
local process = require "moonstat.util.process"
local profile = require "moonstat.analysis.profile"
local results = require "moonstat.experiment.results"

local profiling = {}

local MIN_SHARE = 0.002

---@class moonstat.Profiler
---@field rounds integer
---@field slowdown number of a run, for its time limit
---@field wrapper fun(folder: string): string[] the words before the command

---@type table<string, moonstat.Profiler>
local PROFILERS = {
  -- perf falls back to a software clock where the machine has no counters.
  perf = {
    rounds = 5,
    slowdown = 3,
    wrapper = function(folder)
      return { "perf", "record", "-q", "-g", "-N", "-F", "4999", "-o", folder .. "/perf.data", "--" }
    end,
  },
  -- Its counts hardly vary.
  callgrind = {
    rounds = 1,
    slowdown = 100,
    wrapper = function(folder)
      local output = "--callgrind-out-file=" .. folder:gsub("%%", "%%%%") .. "/callgrind.%p"
      return { "valgrind", "-q", "--tool=callgrind", "--trace-children=yes", output }
    end,
  },
}

---@return moonstat.Profiler
function profiling.choose()
  local trial = { "perf", "record", "-q", "-g", "-N", "-o", "/dev/null", "--", "true" }
  if process.capture(trial) then return PROFILERS.perf end
  if not process.find_program { command = { "valgrind" } } then
    local hint = "install the package linux-perf, or valgrind where perf may not record"
    errors.input(nil, nil, "--profile needs perf or valgrind", hint)
  end
  return PROFILERS.callgrind
end

---The point of the series that got worst.
---@param context moonstat.RunContext
---@param all moonstat.Frame
---@return moonstat.Point?
local function slowest_point(context, all)
  local id
  if not context.is_probe then
    local comparison = results.comparison(context, all)
    if not comparison then return nil end
    local worse = comparison:where("verdict == 'worse'"):derive { ["(size)"] = "abs(log(ratio))" }
    local side = results.sides(context, all)
    local keys = list.union({ "metric" }, comparison.meta.parameters)
    local worst =
      worse:sort("-(size)"):head(1):select(keys, "candidate"):rename { candidate = side }
    id = (all:join(worst, worst:names())[1] or { point = 0 }).point
  end
  return list.filter(
    context.points,
    function(point) return context.baselines[point] ~= point and (id or point.id) == point.id end
  )[1]
end

---Each process gets a file from callgrind. The largest is the program's, and not a shell's.
---@param folder string
---@return string?
local function largest_file(folder)
  local largest, most = nil, 0
  for name in lfs.dir(folder) do
    local size = not name:find "^%." and lfs.attributes(folder .. "/" .. name, "size") or 0
    if size > most then
      largest, most = folder .. "/" .. name, size
    end
  end
  return largest
end

---@param context moonstat.RunContext
---@param points moonstat.Point[] the baseline first
---@return string[][] # the profiles of each
local function record(context, points)
  local profiler, paths, rounds = assert(context.profiler), { {}, {} }, {}
  local function record_one(point)
    local own = paths[point == points[1] and 1 or 2]
    local folder = folders.make(("%s/profiles/%d-%d"):format(context.work, point.id, #own))
    local command = profiler.wrapper(folder)
    command[1] = process.find_program { command = command } or command[1]
    list.extend(command, point.command)
    local wrapped = list.merge(point, { command = command })
    wrapped.config = list.merge(point.config, { warmup = 1 })
    wrapped.timeout = point.timeout and point.timeout * profiler.slowdown
    local failure = measure.warm_up(wrapped, context.scratch, function() end)
    own[#own + 1] = not failure and largest_file(folder)
      or errors.input(nil, nil, failure or "the profiler wrote nothing")
  end
  for round = 1, profiler.rounds do
    rounds[round] = round % 2 == 1 and points or { points[2], points[1] }
  end
  diagnostics.status("profiling " .. points[2].label)
  context.make_with(rounds, function(made)
    for _, round in ipairs(made) do
      list.map(round, record_one)
    end
  end)
  return paths
end

---@class moonstat.ProfileDiff
---@field title string
---@field functions moonstat.Frame
---@field flame moonstat.Chart
---@field notes string[]

---Profiles the worst slowdown of a job, if it has one. A failure to do so leaves the verdict.
---@param context moonstat.RunContext
---@param all moonstat.Frame its measurements
---@return moonstat.ProfileDiff?
function profiling.diff(context, all)
  local point = slowest_point(context, all)
  if not point then return nil end
  local folder = folders.recreate(context.work .. "/profiles")
  local _ <close> = defer(function() folders.remove(folder) end)
  local done, diff = pcall(function()
    local paths = record(context, { context.baselines[point], point })
    local base, new =
      profile.read(paths[1], { quiet = true }), profile.read(paths[2], { quiet = true })
    local is_harness = #all:where "source == 'output' and metric == 'time'" > 0
    return {
      title = ("Profiles: %s → %s"):format(context.baselines[point].label, point.label),
      functions = profile.flat(base, new, { min_share = MIN_SHARE, quiet = true }):sort "-change",
      flame = chart.flame(profile.tree(base, new, { stat = "median" })),
      notes = {
        is_harness
            and "a harness that runs for a fixed time hides part of the change; fix its iterations"
          or nil,
      },
    }
  end)
  if not (done or core.stop_signal()) then
    diagnostics.note("there is no profile: " .. tostring(diff):match "[^\n]*")
  end
  return done and diff or nil
end

return profiling
