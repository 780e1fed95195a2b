-- The ways to measure other than by the clock: as a duet on one core, or by counting instructions.
local collect = require "moonstat.experiment.collect"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local machine = require "moonstat.experiment.machine"
local process = require "moonstat.util.process"

local methods = {}

---Runs that were made by different methods belong to different points. Ordinary runs have none.
---@alias moonstat.Method "duet"|"perf"|"valgrind"

---The metric that each method is judged on.
methods.METRIC = { duet = "cpu", perf = "instructions", valgrind = "instructions" }

-- Those of the program itself, which is all that valgrind sees and that needs no privilege.
local EVENT = "instructions:u"

---@param count number
---@return table[]
local function instructions(count)
  if count == 0 then errors.input(nil, nil, "none were counted") end
  return { { metric = "instructions", value = count, better = "lower" } }
end

local perf = collect.perf { events = { EVENT } }

---@type table<string, moonstat.Collector>
local COUNTERS = {
  perf = {
    name = "instructions",
    before = perf.before,
    -- A hybrid CPU has a counter for each kind of core, and perf scales each up to the whole run.
    after = function(run, state)
      local count = 0
      for row in assert(perf.after(run, state)):rows() do
        count = count + (row.value or 0) * (row.running or 100) / 100
      end
      return instructions(count)
    end,
  },
  valgrind = {
    name = "instructions",
    wrap = function(command, run)
      local scratch = run.scratch:gsub("%%", "%%%%")
      local wrapper = {
        process.find_program { command = { "valgrind" } } or "valgrind",
        "--tool=cachegrind",
        "--cache-sim=no",
        "--trace-children=yes",
        "--cachegrind-out-file=" .. scratch .. "/cachegrind.%p",
        "--log-file=" .. scratch .. "/valgrind.%p",
      }
      return table.move(command, 1, #command, #wrapper + 1, wrapper)
    end,
    after = function(run)
      local count = 0
      for _, path in ipairs(core.glob(run.scratch:gsub("[][*?\\]", "\\%0") .. "/cachegrind.*")) do
        count = count + tonumber(process.excerpt(path, 256):match "\nsummary: (%d+)" or 0)
      end
      return instructions(count)
    end,
  },
}

---Most virtual machines have no such counter, and perf then succeeds all the same.
---@return boolean
local function perf_counts()
  local command = { "perf", "stat", "-x", ";", "--log-fd", "1", "-e", EVENT, "--", "true" }
  local answer = process.capture(command)
  return ("\n" .. (answer or "")):find "\n[1-9]%d*;" ~= nil
end

---@param options moonstat.RunOptions
---@return moonstat.Method?
function methods.choose(options)
  if options.duet and options.instructions then
    errors.misuse "--duet cannot be combined with --instructions"
  end
  if not options.instructions then return options.duet and "duet" or nil end
  if perf_counts() then return "perf" end
  if process.find_program { command = { "valgrind" } } then return "valgrind" end
  local hint = process.find_program { command = { "perf" } }
      and "perf cannot count them here; install the package valgrind"
    or "install the package linux-perf, or valgrind on a machine without hardware counters"
  errors.input(nil, nil, "counting instructions needs perf or valgrind", hint)
end

---@param method moonstat.Method?
---@return string[] # the metrics that its runs have with no collector
function methods.own_metrics(method)
  local time = (not method or method == "perf") and { "time" } or nil
  local usage = method ~= "valgrind" and { "cpu", "user", "system", "max_rss" } or nil
  return list.union({ methods.METRIC[method] }, time, usage)
end

---@param point moonstat.Point
---@return moonstat.Collector[] # the method's first, so that its metric keeps its name
function methods.collectors(point)
  return list.union({ COUNTERS[point.method] }, point.config.collectors)
end

---What the method changes about the launch of a program.
---@param point moonstat.Point
---@param together moonstat.Point[]
---@return table?
function methods.launch(point, together)
  if point.method ~= "duet" then return nil end
  local cpus = {}
  for _, member in ipairs(together) do
    list.extend(cpus, member.cpus)
  end
  return {
    cpus = { cpus[1] and math.max(table.unpack(cpus)) or machine.last_cpu() },
    timeout = point.timeout and point.timeout * #together,
  }
end

---Leaves out what the method distorts: times and rates, but for a duet's CPU time; and all that
---the process used if that was valgrind.
---@param method moonstat.Method?
---@param samples moonstat.Sample[]
---@return moonstat.Sample[]
---@return string? note
function methods.undistorted(method, samples)
  if method ~= "duet" and method ~= "valgrind" then return samples end
  local note
  local kept = list.filter(samples, function(sample)
    if sample.source == "process" then return method == "duet" and sample.metric ~= "time" end
    local unit = sample.unit or ""
    if unit ~= "s" and unit ~= "Hz" and not unit:find "/s$" and sample.metric ~= "time" then
      return true
    end
    local message = "its own times are left out, and '%s' needs a fixed amount of work"
    note = message:format(methods.METRIC[method])
  end)
  return kept, note
end

return methods
