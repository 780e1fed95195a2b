-- The output formats for other tools' profile viewers: Chrome traces, folded stacks and pprof.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local encode_pprof = require "moonstat.render.pprof"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"
local units = require("moonstat.util.units").public

local profile = {}

local col = expression.column

-- Viewers read a time as a double, which holds 15 digits.
local MAX_EXACT_NS = 1e15
local MAX_INTEGER, MAX_ID = 2.0 ^ 62, (1 << 31) - 1

---@param frame moonstat.Frame
---@param form string
---@param names string[] all but the first hold numbers
local function require_columns(frame, form, names)
  local absent = list.without(names, frame:names())
  if #absent > 0 then
    local message = "the output format '%s' needs the columns %s, but this table lacks %s"
    errors.misuse(
      message:format(form, text.names(names), text.names(absent)),
      "the commands profile, nvtx and harts write it"
    )
  end
  for index = 2, #names do
    local column = frame:column(names[index])
    if not columns.is_numeric(column) then
      local message = "the output format '%s' needs numbers, but column '%s' holds %s"
      errors.misuse(message:format(form, names[index], columns.kind(column)))
    end
  end
end

---@param frame moonstat.Frame
---@param name string
---@return string?
local function unit_of(frame, name)
  local unit = (frame.meta.units or {})[name]
  return type(unit) == "string" and unit or nil
end

---@param message string with a %s for the count
---@param count integer
---@param noun string
local function warn_of(message, count, noun)
  if count > 0 then
    diagnostics.report({ { message = message:format(text.count(count, noun)) } }, {}, {})
  end
end

---@param column moonstat.Column
---@return moonstat.Column # without infinities, and still exact if it holds integers
local function finite(column) return column.type == "real" and columns.finite(column) or column end

---The nearest integers.
---@param frame moonstat.Frame
---@param name string of a column with no negative cell
---@return moonstat.Column
local function rounded(frame, name)
  if frame:column(name).type == "integer" then return frame:column(name) end
  if #frame:where(col(name):gt(MAX_INTEGER)) > 0 then
    errors.misuse(("column '%s' holds a value that is too large to write"):format(name))
  end
  local raised = core.arithmetic("+", frame:column(name), columns.scalar(0.5), #frame)
  return core.narrow(core.math("floor", raised))
end

---@param frame moonstat.Frame
---@param name string
---@return number
local function nanoseconds_in(frame, name)
  local unit = unit_of(frame, name) or "s"
  if units.base(unit) ~= "s" then
    errors.misuse(
      ("the output format 'trace' needs times, but column '%s' is in %s"):format(name, unit)
    )
  end
  return units.convert(1, unit, "ns") * 1.0
end

---@param lanes moonstat.Frame
---@param name string
---@return boolean # whether the format can hold the column's cells as they are
local function are_ids(lanes, name)
  local column = lanes:column(name)
  return column.type == "integer" and #lanes:where(col(name):ge(0) & col(name):le(MAX_ID)) == #lanes
end

---@param word string
---@param id any
---@return string?
local function format_id(word, id)
  if type(id) == "number" then return word .. " " .. core.format_number(id) end
  return id ~= nil and tostring(id) or nil
end

---Gives each range the numbers of its process and thread, and the names of those that get new ones.
---@param ranges moonstat.Frame
---@return table<string, moonstat.Column>
local function assign_ids(ranges)
  local keys = { "file", "pid", "tid" }
  local lane_of_row, firsts = core.group(frames.columns(ranges, keys), #ranges)
  local lanes = frames.take(ranges:select(keys), firsts)
  local is_one_file = #lanes:group_by "file" == 1
  local keeps_pids = is_one_file and are_ids(lanes, "pid")
  local keeps_tids = are_ids(lanes, "tid")
  local processes = core.group(frames.columns(lanes, { "file", "pid" }), #lanes)
  local numbers, named = core.row_numbers(processes), {}
  for lane, number in lanes:rows() do
    local parts = { format_id("process", lane.pid) }
    if lane.file and not (is_one_file and parts[1]) then
      table.insert(parts, 1, tostring(lane.file))
    end
    named[number] = {
      pid = keeps_pids and lane.pid or numbers[number],
      tid = keeps_tids and lane.tid or number,
      process = not keeps_pids and parts[1] and table.concat(parts, ": ") or nil,
      thread = not keeps_tids and format_id("thread", lane.tid) or nil,
    }
  end
  local names, by_name = { "pid", "tid", "process", "thread" }, {}
  local identities = frames.from_rows(named, { columns = names })
  for _, name in ipairs(names) do
    by_name[name] = core.take(identities:column(name), lane_of_row)
  end
  return by_name
end

---Puts `start` and `end` in whole nanoseconds. Ends are rounded rather than durations, so that
---ranges which end together still do.
---@param ranges moonstat.Frame
---@return moonstat.Frame ranges
---@return number origin what was subtracted from each start, in its unit
---@return integer slack the nanoseconds by which the starts may be off, being doubles
local function in_nanoseconds(ranges)
  local per_start, per_duration =
    nanoseconds_in(ranges, "start"), nanoseconds_in(ranges, "duration")
  local span = ranges:summarize("start", { "min", "max" })[1]
  local magnitude = math.max(math.abs(span.min), math.abs(span.max)) * per_start
  local origin = 0
  if span.min < 0 or magnitude >= MAX_EXACT_NS then
    origin = ranges:select("start"):sort("start"):column("start")[1] -- exact, even past 2^53
  end
  local is_real = ranges:column("start").type == "real"
  local tolerance = is_real and math.ceil(math.min(magnitude * 2.0 ^ -52, MAX_INTEGER)) or 0
  local start = (col "start" - origin) * per_start
  ranges = ranges:derive { start = start, ["end"] = start + col "duration" * per_duration }
  local whole = { start = rounded(ranges, "start"), ["end"] = rounded(ranges, "end") }
  return frames.with(ranges, whole), origin, tolerance
end

---@param sink moonstat.Sink
---@param frame moonstat.Frame
---@return true?, string
function profile.trace(sink, frame)
  require_columns(frame, "trace", { "name", "start", "duration" })
  local optional = { "file", "pid", "tid", "depth" }
  local ranges = frames.padded(frame, optional):select("name", "start", "duration", optional)
  local times = list.map(
    { "start", "duration" },
    function(name) return finite(ranges:column(name)) end
  )
  ranges = frames.with(ranges, { start = times[1], duration = times[2] })
  ranges = ranges:where "start ~= nil and duration >= 0"
  warn_of("the trace leaves out %s with no start or no valid duration", #frame - #ranges, "range")

  local origin, tolerance = 0.0, 0
  local names = { "name", "start", "end", "pid", "tid", "process", "thread" }
  if #ranges > 0 then
    ranges, origin, tolerance = in_nanoseconds(ranges)
    ranges = frames.with(ranges, assign_ids(ranges)):select(names, "depth")
    ranges = ranges:sort("pid", "tid", "start", "-end", "depth")
  end
  local header = '{"displayTimeUnit":"ns",'
  if origin ~= 0 then
    local unit = units.convert(1, unit_of(frame, "start") or "s", "ns")
    local metadata = '"otherData":{"origin":"%s","origin_unit_ns":%s},'
    header = header .. metadata:format(core.format_number(origin), core.format_number(unit))
  end
  local written, message = sink:write(header .. '"traceEvents":[')
  if written and #ranges > 0 then
    written, message = sink:trace_events(names, frames.columns(ranges, names), #ranges, tolerance)
  end
  if not written then return nil, message end
  return sink:write "\n]}\n"
end

---@param frame moonstat.Frame
---@param form string
---@return moonstat.Frame stacks with `path` and a whole, positive `weight`
---@return string? unit
local function weighted_stacks(frame, form)
  require_columns(frame, form, { "path", "self" })
  local unit = unit_of(frame, "self")
  local base = unit and units.base(unit)
  local weight_unit = base == "s" and "ns" or base
  local factor = unit and units.convert(1, unit, weight_unit) or 1

  local known = frames.with(frame:select "path", { self = finite(frame:column "self") })
  known = known:where "path ~= nil and self ~= nil"
  warn_of("the stacks leave out %s with no path or no 'self'", #frame - #known, "row")
  local stacks = known:group_by("path"):summarize { { "self", "sum", as = "self" } }
  if factor ~= 1 then stacks = stacks:derive { self = col "self" * (factor * 1.0) } end
  local negative = #stacks:where "self <= -0.5"
  warn_of("the stacks leave out %s whose children outweigh it", negative, "path")
  stacks = stacks:where "self > 0"
  stacks = frames.with(
    stacks,
    { weight = #stacks > 0 and rounded(stacks, "self") or stacks:column "self" }
  )
  if weight_unit ~= "ns" then
    local inexact = #stacks:where "math.abs(weight - self) > 1e-6"
    warn_of("the stacks round %s to a whole number", inexact, "weight")
  end
  return stacks:where "weight > 0", weight_unit
end

---@param sink moonstat.Sink
---@param frame moonstat.Frame
---@return true?, string
function profile.pprof(sink, frame)
  local stacks, unit = weighted_stacks(frame, "pprof")
  local paths = stacks:derive({ path = "tostring(path)" }):column "path"
  return sink:write(encode_pprof(paths:values(), stacks:column("weight"):values(), unit))
end

---@param sink moonstat.Sink
---@param frame moonstat.Frame
---@return true?, string
function profile.folded(sink, frame)
  local stacks, unit = weighted_stacks(frame, "folded")
  if unit and unit ~= "" then
    diagnostics.note("the weights of the folded stacks are in " .. unit)
  end
  local names = { "path", "weight" }
  return sink:folded(names, frames.columns(stacks, names), #stacks)
end

return profile
