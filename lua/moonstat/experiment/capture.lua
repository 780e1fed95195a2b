-- What `bench` does with the output of a command. The first run shows whether it is results, and
-- if it is not, the later runs write to /dev/null.
local col = require("moonstat.frame.expression").column
local collect = require "moonstat.experiment.collect"
local designs = require "moonstat.analysis.design"
local diagnostics = require "moonstat.util.diagnostics"
local formats = require "moonstat.input.formats"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local process = require "moonstat.util.process"
local sources = require "moonstat.input.readers"

local capture = {}

-- Writing more than the first to a file shows in a run's time. Past the second, it is no results.
local SMALL_BYTES, MAX_BYTES = 64 << 10, 32 << 20
local TOOL_PRIORITY = 50
-- A command that prints one of these is processing it.
local NOT_RESULTS = list.set { "chrome-trace", "nsys", "experiment" }

---@param path string
---@return integer
local function size_of(path) return lfs.attributes(path, "size") or 0 end

---Generic formats fit any data, so of those only a small table of benchmarks counts.
---@param path string
---@return string? format
local function format_of(path)
  local head = process.excerpt(path, 4096)
  -- The reader would unpack what a compressor prints.
  if not head:find "%S" or head:find "\0" or head:find "^\x28\xB5\x2F\xFD" then return nil end
  local plugin = formats.detect(sources.open(path, {}))
  if not plugin or NOT_RESULTS[plugin.name] then return nil end
  local format = assert(formats.list():lookup "name"(plugin.name))
  if format.origin ~= "bundled" or format.priority >= TOOL_PRIORITY then return plugin.name end
  local header = "," .. head:match("%S[^\r\n]*"):lower():gsub('[" ]', ""):gsub("[;\t]", ",") .. ","
  local is_table = plugin.name == "csv" and size_of(path) <= SMALL_BYTES
  return is_table and header:find ",benchmark," and plugin.name or nil
end

---@param run moonstat.Run
---@return moonstat.Frame? # unless the output is something else than results
---@return moonstat.Collector? reader of the later runs
local function detect(run)
  local format = format_of(run.stdout)
  local reader = format and collect.output(format)
  local found = reader and reader.after(run) --[[@as moonstat.Frame?]]
  local measured = found and found:where(col("value"):is_present())
  if not measured or #measured == 0 then return nil end
  local named = measured:where(col("unit"):is_present() | col("metric"):is_in { "time", "value" })
  if format ~= "csv" or #named > 0 then return found, reader end
end

---@param path string
---@param stream file*
local function echo(path, stream)
  local file <close> = assert(io.open(path, "rb"))
  diagnostics.status ""
  for block in file:lines(SMALL_BYTES) do
    stream:write(block)
  end
  stream:flush()
end

---@param settings { from: string?, show_output: boolean?, ignore_failure: boolean? }
---@return moonstat.Collector
function capture.collector(settings)
  local named = settings.from and settings.from ~= "none" and collect.output(settings.from) or nil
  ---@type table<moonstat.Point, { reader: moonstat.Collector?, is_noisy: boolean }>
  local known = {}
  local collector, hooks = { name = "output", settings = settings }, {}

  function hooks.launching(active, launch)
    local seen = not settings.show_output and known[active.point]
    if seen and not seen.reader then
      launch.output, launch.errors = "/dev/null", seen.is_noisy and "/dev/null" or launch.errors
    end
    if settings.show_output then return end
    launch.is_excerpted = { output = not (named or seen and seen.reader), errors = true }
  end

  function collector.before() return {} end

  function hooks.exited(active, exit, state)
    if settings.show_output then
      echo(active.run.stdout, io.stdout)
      echo(active.run.stderr, io.stderr)
    end
    if settings.ignore_failure and (exit.kind == "exited" or exit.kind == "signalled") then
      local reason = process.failure_reason(list.merge(active.launch, { errors = "" }), exit)
      active.attempt.note, exit.kind, exit.code = reason and "ignored: " .. reason, "exited", 0
    end
    state.active = active
  end

  function collector.after(run, state)
    local active, found = state.active, nil
    local seen = known[active.point]
    if not seen then
      local function is_large(stream) return size_of(run[stream]) > SMALL_BYTES end
      seen = { reader = named, is_noisy = is_large "stderr" }
      if not settings.from and size_of(run.stdout) <= MAX_BYTES then
        local is_read, frame, reader = pcall(detect, run)
        found, seen.reader = is_read and frame or nil, is_read and reader or nil
      end
      known[active.point] = seen
      active.attempt.is_void = not (settings.show_output or seen.reader)
        and (seen.is_noisy or is_large "stdout")
    end
    return found or seen.reader and seen.reader.after(run)
  end

  return setmetatable(collector, { __index = hooks })
end

---Printed results take the place of the wall time, provided that every command gives some. A
---revision at which a command gives none has failed, however quick it was.
---@param all moonstat.Frame the measurements of a store
---@return moonstat.Frame
---@return string? note
function capture.choose_primary(all)
  local is_printed, secondary =
    col("source"):eq "output", designs.column(all, "secondary") or "secondary"
  local printed = all:where(is_printed)
  if #printed == 0 then return all end
  local each = designs.column(all, "git_commit") and "config" or "point"
  if #printed:distinct(each) == #all:distinct(each) then
    local prints = list.set(printed:column("point"):values())
    local function error_of(row)
      return row.error or not prints[row.point] and "it printed no results" or nil
    end
    if #printed:distinct "point" < #all:distinct "point" then
      all = all:derive({ error = error_of }):derive { value = "not error and value or nil" }
    end
    local is_lacking = col("error"):is_present() & col("metric"):eq "time"
    return all:derive { [secondary] = ~is_lacking & (col(secondary) | ~is_printed) },
      "the results in the output are used instead of the wall time; --from none turns that off"
  end
  return all:where(~is_printed):derive { [secondary] = col("metric"):ne "time" },
    "not every command printed results, so the wall times are used"
end

return capture
