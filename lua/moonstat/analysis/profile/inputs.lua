-- Finding the profiles among some files, and reading each as ranges or as stacks.
local columns = require "moonstat.frame.columns"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local read = require "moonstat.input.read"
local read_ranges = require "moonstat.analysis.nvtx.ranges"
local reports = require "moonstat.analysis.nvtx.reports"
local text = require "moonstat.util.text"

local inputs = {}

---The files of a profile, each of which is one run.
---@type moonstat.Attachment<string[]>
inputs.runs = frames.attachment()

---@param paths moonstat.Frame
---@return moonstat.Frame # a row for each run, with `file`
function inputs.run_files(paths)
  return frames.from_rows(
    list.map(inputs.runs.of(paths), function(file) return { file = file } end)
  )
end

local TIMES, AMOUNTS = { "start_ns", "duration_ns" }, { "count", "samples", "calls" }

local HINT = "a profile is a Chrome trace, folded stacks, or nsys's nvtx_pushpop_trace"
  .. ", or comes from perf, pprof, callgrind, V8, speedscope or JFR"
local HINTS = {
  nsys = "in a pipe, an NVTX trace needs --from nsys",
  json = "a Chrome trace has nothing before its JSON, and 'traceEvents' early on or else --from",
}
-- The bundled formats that are worth reading in a folder.
-- stylua: ignore
local PROFILE_FORMATS = list.set {
  "callgrind", "chrome-trace", "cpuprofile", "folded", "jfr", "nsys", "perf-script",
  "pprof", "speedscope",
}

---@param input moonstat.Input
---@param options moonstat.ReadOptions
---@return string?
local function format_of(input, options)
  if options.from or options.filter then return options.from end
  local format = (formats.detect(reports.open(input)) or {}).name
  return (input.regular or format ~= "nsys") and format or nil
end

---Keeps the stacks of one metric, by default the first, since different ones cannot be added.
---@param stacks moonstat.Frame
---@param file string
---@param wanted string?
---@param options moonstat.ReadOptions
---@return moonstat.Frame
local function of_metric(stacks, file, wanted, options)
  if #stacks == 0 then return stacks end
  local names = stacks:has "metric" and columns.distinct(stacks:column "metric") or {}
  if wanted and not list.set(names)[wanted] then
    errors.input(file, nil, errors.unknown("metric", wanted, names))
  end
  if #names < 2 then return stacks end
  if not wanted then
    local message = "the metric is %s; --metric picks another: %s"
    message = message:format(text.names { names[1] }, text.names { table.unpack(names, 2) })
    diagnostics.report({}, { { file = file, message = message } }, options)
  end
  return stacks:where(expression.column("metric"):is_in { wanted or names[1] })
end

---@param input moonstat.Input
---@param format string?
---@param options moonstat.ReadOptions
---@return moonstat.Frame? # with `stack` and `count`, or with `name`, `start_ns` and `duration_ns`
local function read_one(input, format, options)
  if format == "nsys" then
    local ranges = read_ranges(input.path, options)
    return ranges:rename({ cpu_ns = "duration_ns" }):with_meta { format = format }
  end
  if format == "cpuprofile" or format == "speedscope" then -- whose main table is the JSON's own
    options = list.merge(options, { table = "stacks" })
  end
  local frame = read.read(input.path, options)
  local is_trace = frame:has "name" and frame:has "start_ns" and frame:has "duration_ns"
  if not is_trace and #frame > 0 and not (frame:has "stack" and frame:has "count") then
    if input.in_folder and not (options.from or options.filter) then return nil end
    local hint = HINTS[frame.meta.format] or HINT
    local message = ("this is not a profile: its format is '%s'"):format(frame.meta.format)
    errors.input(input.name, nil, message, hint)
  end
  for _, name in ipairs(is_trace and TIMES or AMOUNTS) do
    local kind = frame:has(name) and columns.kind(frame:column(name))
    if kind == "text" or kind == "booleans" then
      errors.input(input.name, nil, ("column '%s' should hold numbers, not %s"):format(name, kind))
    end
  end
  if is_trace then return frames.padded(frame, { "pid", "tid", "async" }) end
  if #frame == 0 or frame:column("stack").type == "text" then return frame end
  return frame:derive { stack = "tostring(stack)" }
end

---Calls `visit` with each profile, so that only one file's events are in memory at a time.
---@param arguments string|string[]
---@param options moonstat.ReadOptions
---@param visit fun(frame: moonstat.Frame, file: string): moonstat.Frame
---@return moonstat.Frame # all that `visit` gave, with `file`, and the files in `inputs.runs`
function inputs.each(arguments, options, visit)
  errors.expect(arguments, "string|table", "the path")
  local metrics = list.of(options.metric or {})
  if metrics[2] then errors.misuse "a profile shows one metric at a time" end
  local metric = metrics[1]
  options = list.merge(options)
  options.metric = nil
  local parts, runs, files, skipped, seen = {}, {}, {}, {}, {}
  for _, input in ipairs(reports.find(arguments, reports.TRACE.file_names)) do
    if seen[input.name] then errors.input(input.name, nil, "the profile is given twice") end
    seen[input.name] = true
    local format = format_of(input, options)
    local wanted = not input.in_folder or options.from or options.filter or PROFILE_FORMATS[format]
    local frame = (wanted or formats.is_custom(format)) and read_one(input, format, options)
    frame = frame and of_metric(frame, input.name, metric, options)
    -- The first file's metric is that of the others.
    metric = metric or frame and #frame > 0 and frame:has "metric" and frame[1].metric or nil
    -- An empty file is not a run in which everything took no time.
    if frame and (#frame > 0 or options.where and #frame:names() > 0) then
      parts[#parts + 1] = visit(frame, input.name):derive { file = expression.literal(input.name) }
      runs[#parts] = input.name
      files[#parts] = { file = input.name, argument = input.argument, format = frame.meta.format }
    else
      skipped[#skipped + 1] = input.name
    end
  end
  if #parts == 0 then errors.input(list.of(arguments)[1], nil, "there is no profile", HINT) end
  if #skipped > 0 then
    local message = "skipped %s with no profile: %s"
    message = message:format(text.count(#skipped, "file"), text.names(skipped, 3))
    diagnostics.report({}, { { message = message } }, options)
  end
  return inputs.runs.put(frames.concat(parts):with_meta { inputs = files }, runs)
end

---@param arguments string|string[]
---@param options any
---@return moonstat.Frame
function inputs.ranges(arguments, options)
  local all = inputs.each(arguments, read.check_options(options), function(ranges, file)
    if not ranges:has "start_ns" then
      errors.input(file, nil, "folded stacks have no times, so they make no trace")
    end
    -- Async ranges overlap those of their threads, so they need tracks of their own.
    if ranges:has "async" and #ranges:where "async" > 0 then
      ranges = ranges:derive { tid = "async or tostring(tid)" }
    end
    return ranges:select("pid", "tid", "name", "start_ns", "duration_ns")
  end)
  return all
    :rename({ start_ns = "start", duration_ns = "duration" })
    :with_meta { units = { start = "ns", duration = "ns" } }
end

return inputs
