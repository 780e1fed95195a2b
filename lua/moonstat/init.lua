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
  nvtx = require "moonstat.nvtx",

  options = command.options,
  output = command.output,
  note = diagnostics.note,
  warn = diagnostics.warn,
  fail = diagnostics.fail,
}

return moonstat
