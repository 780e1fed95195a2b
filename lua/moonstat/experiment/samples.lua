-- What collectors give, as the samples of one run.
local canonical = require "moonstat.experiment.canonical"
local column_types = require "moonstat.input.column_types"
local columns = require "moonstat.frame.columns"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local measurements = require "moonstat.input.measurements"
local placeholders = require "moonstat.experiment.placeholders"
local sources = require "moonstat.input.source"
local units = require "moonstat.util.units"

local samples = {}

---@class moonstat.Sample
---@field source string the collector, or "process"
---@field benchmark string
---@field parameters string JSON
---@field metric string
---@field value number?
---@field unit string?
---@field better string?
---@field statistic string?
---@field count number?
---@field error string?

local OWN_UNITS = { time = "s", user = "s", system = "s", max_rss = "B" }

---@return moonstat.Source # to type a result's cells with, as if they were a file's
local function new_source() return sources.without_text("the result", { for_measurements = true }) end

---@param name string
---@param value any a number, or its text as a pattern captures it, such as "1.5 ms"
---@param unit string? that the name gives
---@return number, string? unit
local function quantity_of(name, value, unit)
  if type(value) == "string" and value:find "%d" then
    local frame = frames.from_rows { { [name] = value:match "^%s*(.-)%s*$" } }
    local numbers, own = column_types.as_samples(new_source(), frame, name, columns.scalar(unit))
    value, unit = numbers[1], own[1]
  end
  errors.expect(value, "number", ("the value of '%s'"):format(name))
  return value, unit
end

---Numbers by name, as rows. A name may give the unit, as `latency_ms` does.
---@param values table<string, number|string>
---@return { metric: string, value: number, unit: string? }[]
function samples.rows_of(values)
  return list.map(list.sorted_keys(values), function(name)
    local metric, named_unit = units.public.split_header(name)
    local value, unit = quantity_of(name, values[name], named_unit)
    local base = unit and units.public.base(unit)
    value = unit and units.public.convert(value, unit, base) or value
    if value - value ~= 0 then errors.input(nil, nil, ("'%s' is not finite"):format(name)) end
    return { metric = metric, value = value, unit = base }
  end)
end

---@param result table a frame, a list of rows, or numbers by name
---@return moonstat.Frame
local function as_measurements(result)
  local frame = frames.is(result) and result
    or frames.from_rows(list.is(result) and result or samples.rows_of(result))
  if not frame.meta.format then frame = column_types.of_strings(new_source(), frame) end
  return measurements.of_frame(frame, { quiet = true })
end

---@param point moonstat.Point
---@param own string the name that a collector gave
---@return string
local function benchmark_of(point, own)
  if point.params.benchmark == nil then return own end
  local given = placeholders.format(point.params.benchmark, "the benchmark")
  return (own == "default" or own == given) and given or given .. "/" .. own
end

---@param point moonstat.Point
---@param exit moonstat.ExitStatus
---@return moonstat.Sample[]
function samples.of_process(point, exit)
  return list.map(
    { "time", "user", "system", "max_rss" },
    function(metric)
      return {
        source = "process",
        benchmark = benchmark_of(point, "default"),
        parameters = "{}",
        metric = metric,
        value = exit[metric],
        unit = OWN_UNITS[metric],
        better = "lower",
      }
    end
  )
end

---Adds a collector's result. Its name goes before a metric or a parameter whose own name is taken.
---@param taken moonstat.Sample[]
---@param point moonstat.Point
---@param source string
---@param result table
---@return moonstat.Warning[]
function samples.add(taken, point, source, result)
  local frame, earlier = as_measurements(result), {}
  for _, sample in ipairs(taken) do
    earlier[sample.benchmark .. "\0" .. sample.metric] = true
  end
  for row in frame:rows() do
    local benchmark, parameters = benchmark_of(point, row.benchmark), {}
    for _, column in ipairs(frame.meta.parameters) do
      local name = column:gsub("^param%.", "")
      local given = name == "config" and point.config.name or point.params[name]
      if row[column] ~= given then
        parameters[given == nil and name or source .. "." .. name] = row[column]
      end
    end
    if row.value and row.value - row.value ~= 0 then
      errors.input(nil, nil, ("'%s' is not finite"):format(row.metric))
    end
    local metric = row.metric
    while earlier[benchmark .. "\0" .. metric] do
      metric = source .. "." .. metric
    end
    taken[#taken + 1] = {
      source = source,
      benchmark = benchmark,
      parameters = canonical(parameters),
      metric = metric,
      value = row.value,
      unit = row.unit,
      better = row.better,
      statistic = row.statistic,
      count = row.count,
      error = row.error,
    }
  end
  return frame.warnings
end

return samples
