-- The public library. Everything that scripts and plugins may use is named here.
local command = require "moonstat.cli.options"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local expression = require "moonstat.frame.expression"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local program = require "moonstat.util.program"
local read = require "moonstat.input.read"

require "moonstat.render" -- gives frames `format` and `write`

if (os.getenv "MOONSTAT_PORTABLE" or "") ~= "" then core.kernels(true) end

---@class moonstat
---@field chart table
---@field collect table
---@field counters table
---@field nvtx table
---@field profile table
---@field stats moonstat.stats
local moonstat = {
  version = program.VERSION,

  read = read.read,
  measurements = read.measurements,
  files = require("moonstat.input.paths").files,
  register = formats.register,
  formats = formats.list,
  sniff_csv = require("moonstat.input.dialect").sniff,

  frame = frames.from_rows,
  concat = frames.concat,
  col = expression.column,
  literal = expression.literal,

  series = require("moonstat.frame.series").keys,
  summary = require "moonstat.analysis.summary",
  units = require("moonstat.util.units").public,

  options = command.options,
  output = command.output,
  finish = command.finish,
  note = diagnostics.note,
  warn = diagnostics.warn,
  fail = diagnostics.fail,
}

---Compares two sides series by series. With no second side, the sides are the values of the column
---`by`, or else the paths in the list `base`. There is a row for each series and candidate, and
---`print` shows them as tables for people.
---@param base moonstat.Side
---@param new moonstat.Side?
---@param options moonstat.CompareOptions?
---@return moonstat.Frame
function moonstat.compare(base, new, options)
  return require "moonstat.analysis.compare"(base, new, options)
end

---Finds where each series of a history changed. There is a row for each change, and `print` shows
---them with sparklines. `meta.report()` gives the same as a report, with charts.
---@param results string|string[]|moonstat.Frame files, folders or globs; or measurements
---@param options moonstat.HistoryOptions?
---@return moonstat.Frame
function moonstat.history(results, options)
  return require "moonstat.analysis.history"(results, options)
end

---Speed-up and efficiency over a sweep of workers. There is a row for each series and number of
---workers, which also holds the fits of its series.
---@param measurements moonstat.Frame
---@param options moonstat.ScalingOptions?
---@return moonstat.Frame
function moonstat.scaling(measurements, options)
  return require("moonstat.analysis.scaling").analyse(measurements, options)
end

---An empty report: one HTML page that needs no network.
---@param title string
---@return moonstat.Report
function moonstat.report(title) return require("moonstat.render.report").new(title) end

---Declares one way to run a program, for an experiment.
---@param fields moonstat.Config
---@return moonstat.Config
function moonstat.config(fields) return require("moonstat.experiment").config(fields) end

---Declares an experiment. Its file should return it, for `moonstat run`.
---@param fields moonstat.Experiment
---@return moonstat.Experiment
function moonstat.experiment(fields) return require("moonstat.experiment").experiment(fields) end

---Makes the runs that the store of an experiment lacks.
---@param path string the file that returns the experiment
---@param options moonstat.RunOptions?
---@return moonstat.RunResult
function moonstat.run(path, options) return require("moonstat.experiment.run").file(path, options) end

---Times lines of shell against the first, as `moonstat bench` does. The first run that fails is the
---last, and the measurements then hold only its error.
---@param commands string|string[]
---@param options moonstat.BenchOptions?
---@return moonstat.RunResult
function moonstat.bench(commands, options)
  return require "moonstat.experiment.timing"(commands, options)
end

---Finds the commit between two revisions that changed a benchmark, in spite of noise.
---@param good string
---@param bad string
---@param subject string a line of shell, or the file of an experiment
---@param options moonstat.BisectOptions?
---@return moonstat.BisectResult
function moonstat.bisect(good, bad, subject, options)
  return require "moonstat.experiment.bisect"(good, bad, subject, options)
end

-- These are loaded when they are first used, so that other commands start sooner.
local LAZY = {
  chart = "moonstat.analysis.charts",
  collect = "moonstat.experiment.collect",
  counters = "moonstat.analysis.counters",
  nvtx = "moonstat.analysis.nvtx",
  profile = "moonstat.analysis.profile",
  stats = "moonstat.stats",
}

return setmetatable(moonstat, {
  __index = function(_, name) return LAZY[name] and require(LAZY[name]) end,
  __pairs = function()
    for name, module in pairs(LAZY) do
      moonstat[name] = require(module)
    end
    return next, moonstat
  end,
})
