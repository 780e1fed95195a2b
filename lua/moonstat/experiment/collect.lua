-- `moonstat.collect`: the bundled collectors.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local formats = require "moonstat.input.formats"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local process = require "moonstat.util.process"
local read = require "moonstat.input.read"
local text = require "moonstat.util.text"

local collect = {}

---How to read a text: the name of a format, options of `moonstat.read`, or a function of the text
---and the run that gives a frame, rows, or numbers by name. Without it, the format is detected.
---@alias moonstat.Reading string|moonstat.ReadOptions|fun(text: string, run: moonstat.Run): table

local PERF_TIMEOUT, PERF_POLL = 60, 0.002 -- seconds

---@param message string
local function fail(message) errors.input(nil, nil, message) end

---@param path string
---@return integer
local function size_of(path) return lfs.attributes(path, "size") or 0 end

---@param launch { errors: string }
---@return string # the first line of its error, since its usage follows
local function perf_error(launch)
  local said = process.excerpt(launch.errors, 4096):gsub("^%s*Error:%s*", "")
  return text.printable(said:match "%S[^\n]*" or "perf ended without a message")
end

---Counts events with `perf stat`. perf attaches from outside, so the run's own time and memory do
---not include it. An event that the machine lacks is missing.
---@param options { events: string[]?, program: string? }? perf's default events by default
---@return moonstat.Collector
function collect.perf(options)
  options = errors.check_options(options, { events = "table", program = "string" })
  local function before(run)
    local command = { options.program or "perf", "stat", "-x", ";", "-o", run.scratch .. "/perf" }
    for _, event in ipairs(options.events or {}) do
      list.extend(command, { "-e", event })
    end
    -- perf counts for as long as this shell lives, whose first line tells that it has begun.
    list.extend(command, { "-p", tostring(run.parent), "--", "sh", "-c", "echo; read end; exit 0" })
    local launch = { command = command, env = { LC_ALL = "C" }, stdin = false }
    launch.output, launch.errors = run.scratch .. "/perf-ready", run.scratch .. "/perf-errors"
    local perf, deadline = process.prepare(launch), core.now() + PERF_TIMEOUT
    perf:start()
    while size_of(launch.output) == 0 do
      local exit = perf:wait(PERF_POLL)
      if exit ~= false or core.now() > deadline or core.stop_signal() then
        perf:close()
        local never_ran = exit and exit.kind == "no program"
        fail(exit and never_ran and process.failure_reason(launch, exit) or perf_error(launch))
      end
    end
    return perf
  end
  local function after(run, perf)
    perf:close_input()
    if process.finish(perf).code ~= 0 then
      fail(perf_error { errors = run.scratch .. "/perf-errors" })
    end
    return read.measurements(run.scratch .. "/perf", { from = "perf-stat", quiet = true })
  end
  return { name = "perf", settings = options, before = before, after = after }
end

---Samples the memory and the CPU use of the program and all its descendants into the timeline, and
---gives `peak_rss` and `mean_rss` of the whole tree. A run shorter than the interval has neither.
---@param options { interval: number? }? seconds; 0.1 by default
---@return moonstat.Collector
function collect.monitor(options)
  options = errors.check_options(options, { interval = "number" })
  local function during(run, seen)
    local processes, bytes, cpu_seconds = core.usage(run.parent)
    if not processes then fail(bytes) end
    if bytes == 0 then return nil end -- it has just ended
    local busy = math.max(0, cpu_seconds - seen.cpu_seconds) / (run.elapsed - seen.elapsed)
    seen.cpu_seconds, seen.elapsed = cpu_seconds, run.elapsed
    seen.count, seen.sum, seen.peak = seen.count + 1, seen.sum + bytes, math.max(seen.peak, bytes)
    return { ["rss (B)"] = bytes, cpu = busy, processes = processes }
  end
  return {
    name = "monitor",
    interval = options.interval,
    before = function() return { cpu_seconds = 0, elapsed = 0, count = 0, sum = 0, peak = 0 } end,
    during = during,
    after = function(_, seen)
      if seen.count == 0 then return nil end
      return { ["peak_rss (B)"] = seen.peak, ["mean_rss (B)"] = seen.sum / seen.count }
    end,
  }
end

---@param paths string[]
---@param reading moonstat.Reading?
---@param run moonstat.Run
---@return table
local function read_results(paths, reading, run)
  local result
  if type(reading) == "function" then
    local content = ""
    for _, path in ipairs(paths) do
      local gap = content:sub(-1):find "[^\n]" and "\n" or "" -- or two numbers could become one
      content = content .. gap .. process.excerpt(path, math.maxinteger)
    end
    result = reading(content, run)
  else
    local options = type(reading) == "string" and { from = reading } or reading
    result = read.measurements(paths, list.merge({ quiet = true }, options --[[@as table?]]))
  end
  errors.expect(result, "table|nil", "the function's result")
  local is_empty = not result or #result == 0 and (result.meta or next(result) == nil)
  if is_empty then
    local start = process.excerpt(paths[1], 4096):match "%S[^\r\n]*"
    local what = start and "text that starts with " .. text.names { start } or "an empty text"
    fail("no measurement was found in " .. what)
  end
  return result
end

---@param reading any
local function check_reading(reading)
  errors.expect(reading, "string|table|function|nil", "the way to read it")
  local options = type(reading) == "string" and { from = reading } or reading
  if type(options) ~= "table" then return end
  read.check_options(options)
  if options.from then formats.named(options.from) end
end

---Reads what the program prints. A run that gives no measurement has failed.
---@param reading moonstat.Reading?
---@param stream "stdout"|"stderr"? standard output by default
---@return moonstat.Collector
function collect.output(reading, stream)
  check_reading(reading)
  if stream ~= nil and stream ~= "stdout" and stream ~= "stderr" then
    errors.misuse(errors.unknown("stream", stream, { "stdout", "stderr" }))
  end
  return {
    name = "output",
    settings = { reading = reading, stream = stream },
    after = function(run) return read_results({ run[stream or "stdout"] }, reading, run) end,
  }
end

---Reads the result files whose paths the program prints.
---@param pattern string a Lua pattern for one line of either stream, which captures the path
---@param reading moonstat.Reading?
---@return moonstat.Collector
function collect.file(pattern, reading)
  errors.expect(pattern, "string", "the pattern")
  check_reading(reading)
  local function after(run)
    local paths = {}
    for _, stream in ipairs { run.stdout, run.stderr } do
      for line in io.lines(stream) do
        local path = line:gsub("\r$", ""):match(pattern)
        path = path and process.resolve(path, run.folder)
        if path and not lfs.attributes(path) then fail(("there is no file '%s'"):format(path)) end
        paths[#paths + 1] = path
      end
    end
    if #paths == 0 then fail(("no line of the output matches '%s'"):format(pattern)) end
    return read_results(list.union(paths), reading, run)
  end
  return { name = "file", settings = { pattern = pattern, reading = reading }, after = after }
end

return collect
