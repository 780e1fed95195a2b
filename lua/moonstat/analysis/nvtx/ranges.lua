-- `moonstat.nvtx.ranges`: from traces in any form to one frame of ranges, linked into trees.
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local evaluate = require "moonstat.frame.expression.evaluate"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local projection = require "moonstat.analysis.nvtx.projection"
local reports = require "moonstat.analysis.nvtx.reports"
local text = require "moonstat.util.text"

---`where` picks ranges after they are linked, so it changes no path and no self time.
---@class moonstat.RangeOptions: moonstat.ReadOptions
---@field gpu string|string[]? The projections; by default, those that the traces' files hold.

-- stylua: ignore
local COLUMNS = {
  "file", "pid", "tid", "id", "parent", "name", "path", "depth", "order",
  "start_ns", "cpu_ns", "self_ns", "gpu_ns",
}
local UNITS = { start_ns = "ns", cpu_ns = "ns", self_ns = "ns", gpu_ns = "ns" }

---@param input moonstat.Input
---@param options moonstat.ReadOptions
---@param extra string[]
---@return moonstat.Frame
local function read_trace(input, options, extra)
  local trace = reports.read(input, reports.TRACE, options, extra)
  local warnings, notes, untimed = {}, {}, #trace:where "cpu_ns == nil"
  if untimed > 0 then
    local message = ("no duration for %s, so totals are too low"):format(
      text.count(untimed, "range")
    )
    warnings[1] = { file = input.name, message = message }
  elseif #trace == 0 and #trace.notes == 0 then
    notes[1] = { file = input.name, message = "no push/pop ranges: nothing was recorded" }
  end
  diagnostics.report(warnings, notes, options)
  trace.warnings = list.union(trace.warnings, warnings)
  return trace:derive { name = "name or ''" }
end

---@param inputs moonstat.Input[]
---@return string[]
local function names_of(inputs)
  local names, seen = {}, {}
  for index, input in ipairs(inputs) do
    if seen[input.name] then errors.input(input.name, nil, "the trace is given twice") end
    names[index], seen[input.name] = input.name, true
  end
  return names
end

---@param arguments string|string[]
---@param options any
---@return moonstat.Frame
return function(arguments, options)
  errors.expect(arguments, "string|table", "the path")
  errors.expect(options, "table|nil", "the options")
  options = options or {}
  local reading = list.merge(type(options.with) == "function" and options:with {} or options)
  local where = reading.where and evaluate.compile(reading.where) --[[@as any]]
  local extra = expression.is(where) and list.without(expression.columns(where), COLUMNS) or {}
  reading.gpu, reading.where = nil, nil

  local inputs = reports.find(arguments, reports.TRACE.file_names)
  local names, traces, projections = names_of(inputs), {}, {}
  for index, input in ipairs(inputs) do
    traces[index] = read_trace(input, reading, extra)
    if not options.gpu then
      projections[#projections + 1] = projection.embedded(input, traces[index], reading)
    end
  end
  local ranges = reports.traces.put(frames.concat(traces), names)
  if options.gpu then projections = projection.read(options.gpu, ranges, reading) end
  ranges = projection.attach(ranges, projections, reading):tree {
    id = "id",
    parent = "parent",
    within = { "file", "pid", "tid" },
    name = "name",
    amount = "cpu_ns",
    start = "start_ns",
    quiet = reading.quiet,
  }
  ranges = ranges:rename { self = "self_ns" }
  if where and #ranges > 0 then ranges = ranges:where(where) end
  return ranges:select(COLUMNS):with_meta { units = UNITS }
end
