-- The public library. Everything that scripts and plugins may use is named here.
local command = require "moonstat.command"
local core = require "moonstat.core"
local diagnostics = require "moonstat.diagnostics"
local expression = require "moonstat.expression"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local read = require "moonstat.input.read"

if (os.getenv "MOONSTAT_PORTABLE" or "") ~= "" then core.kernels(true) end

---@class moonstat
---@field chart table
---@field counters table
---@field nvtx table
local moonstat = {
  version = "0.1.0",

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

  series = require("moonstat.series").keys,
  summary = require "moonstat.summary",
  stats = require("moonstat.stats").public,
  units = require("moonstat.units").public,

  options = command.options,
  output = command.output,
  note = diagnostics.note,
  warn = diagnostics.warn,
  fail = diagnostics.fail,
}

---Compares two sides series by series, or the sides that `by` finds in one. There is a row for each
---series and candidate, and `print` shows them as tables for people.
---@param base moonstat.Side
---@param new moonstat.Side?
---@param options moonstat.CompareOptions?
---@return moonstat.Frame
function moonstat.compare(base, new, options) return require "moonstat.compare"(base, new, options) end

---An empty report: one HTML page that needs no network.
---@param title string
---@return moonstat.Report
function moonstat.report(title) return require("moonstat.report").new(title) end

-- These are loaded when they are first used, so that other commands start sooner.
local LAZY = { chart = "moonstat.chart", counters = "moonstat.counters", nvtx = "moonstat.nvtx" }

return setmetatable(moonstat, {
  __index = function(_, name) return LAZY[name] and require(LAZY[name]) end,
  __pairs = function()
    for name, module in pairs(LAZY) do
      moonstat[name] = require(module)
    end
    return next, moonstat
  end,
})
