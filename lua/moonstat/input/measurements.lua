-- Measurements: bringing what a plugin gives into the one shape that general commands work on.
local column_types = require "moonstat.input.column_types"
local columns = require "moonstat.frame.columns"
local context = require "moonstat.input.context"
local convention = require "moonstat.input.convention"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local direction = require "moonstat.input.direction"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local quantities = require "moonstat.input.quantities"
local samples = require "moonstat.input.samples"
local series = require "moonstat.frame.series"
local sources = require "moonstat.input.source"
local text = require "moonstat.util.text"
local units = require "moonstat.util.units"

local measurements = {}

local col = expression.column

---@param frame moonstat.Frame
---@param name string
---@param default string?
---@return moonstat.Column # as text, with the default where it is missing
local function text_column(frame, name, default)
  local column = frame:column(name)
  if column.type == "empty" then return columns.constant(default, #frame) end
  column = column_types.as_text(frame, { [name] = true }):column(name)
  return default and core.choose(column, column, columns.scalar(default), #frame) or column
end

---Whether a name that the user gave refers to a metric: `time_ms` and `Time` both mean `time`.
---@param name string
---@param metric string
---@param exact table<string, true> the metrics that exist; each of them refers only to itself
---@return boolean
local function refers_to(name, metric, exact)
  if exact[name] then return name == metric end
  return units.public.split_header(name):lower() == metric:lower()
end

---@param source moonstat.Source
---@param cells table<string, moonstat.Column>
---@return moonstat.Column
local function directions(source, cells)
  return columns.apply(function(better, metric, unit)
    if better == "none" then return nil end
    if better and better ~= "lower" and better ~= "higher" then
      source:fail(nil, ("'better' should be 'lower', 'higher' or 'none', not '%s'"):format(better))
    end
    return better or direction.of(metric, unit)
  end, { cells.better, cells.metric, cells.unit }, #cells.unit)
end

---Completes one file's measurements: defaults, base units, directions and the file's name.
---@param source moonstat.Source
---@param frame moonstat.Frame with `value`, and any other measurement columns
---@param by_plugin boolean? they are not from the mapping by convention
---@return moonstat.Frame
function measurements.normalize(source, frame, by_plugin)
  if #frame > 0 and not frame:has "value" and not frame:has "error" then
    source:fail(
      nil,
      "the plugin's measurements have no column 'value'",
      "rename the column of samples, or stack several with frame:unpivot"
    )
  end
  local new_names = {}
  for _, name in ipairs(frame.meta.parameters or {}) do
    new_names[name] = series.parameter_name(name)
  end
  frame = frames.padded(frame:rename(new_names), frames.MEASUREMENT_COLUMNS)
  local cells = {
    benchmark = text_column(frame, "benchmark", "default"),
    metric = text_column(frame, "metric", "value"),
    better = text_column(frame, "better"),
    file = text_column(frame, "file", core.as_utf8(source.path)),
    statistic = text_column(frame, "statistic"),
    error = text_column(frame, "error"),
  }
  local unit = text_column(frame, "unit")
  -- A column of units outranks what the table says of all its values.
  local described = frame.meta.units and unit.type ~= "empty" and frame:with_meta { units = {} }
  cells.value, cells.unit = column_types.as_samples(source, described or frame, "value", unit)
  if cells.error.type == "text" then
    cells.value = core.choose(cells.error, columns.scalar(nil), cells.value, #frame)
  end
  cells.value, cells.unit =
    quantities.to_base_units(samples.check(source, cells, { by_plugin = by_plugin }), cells.unit)
  cells.better = directions(source, cells)
  return frames.with(frame, cells):with_meta { parameters = frame.meta.parameters or {} }
end

---The metrics that the user's names mean; raises if one matches none.
---@param names string|string[]|nil
---@param metrics string[]
---@return table<string, true>
local function resolve_metrics(names, metrics)
  local chosen, exact = {}, list.set(metrics)
  for _, name in ipairs(list.of(names)) do
    local matched = list.filter(metrics, function(metric) return refers_to(name, metric, exact) end)
    -- A comma may separate names, or be part of one: `software/config=2,period=1000/`.
    if #matched == 0 and name:find "," then
      matched = list.sorted_keys(resolve_metrics(text.split(name), metrics))
    end
    if #matched == 0 and #metrics > 0 then
      errors.input(nil, nil, errors.unknown("metric", name, metrics))
    end
    chosen = list.merge(chosen, list.set(matched))
  end
  return chosen
end

---Checks the columns that the user named. One that only the underlying table has would
---otherwise be missing throughout, and grouping by it would pool everything.
---@param frame moonstat.Frame
---@param options moonstat.ReadOptions
---@return moonstat.Frame # in which `n` may stand for `param.n`
local function with_named_columns(frame, options)
  local sorted = list.map(list.of(options.sort), function(key) return (key:gsub("^%-", "")) end)
  local named =
    list.union(list.of(options.keys), list.of(options.columns), list.of(options.numbers), sorted)
  for _, name in ipairs(list.without(named, frame:names())) do
    local parameter = series.parameter_name(name)
    if frame:has(parameter) then
      frame = frame:derive { [name] = col(parameter) }
    elseif #frame > 0 then
      local message, hint = errors.unknown("column", name, frame:names())
      hint = ("in the measurements, %s; summary --value COL takes the file's own"):format(hint)
      errors.input(frame:column("file")[1], nil, message, hint)
    end
  end
  return frame
end

---Orders the columns of all the files' measurements, and applies the user's choices of metric.
---@param frame moonstat.Frame
---@param options moonstat.ReadOptions
---@param guesses moonstat.Guesses loses the directions that the user states
---@return moonstat.Frame
function measurements.finish(frame, options, guesses)
  local parameters = frame.meta.parameters or {}
  frame = frames.padded(frame, frames.MEASUREMENT_COLUMNS)
  frame =
    frame:select(list.union({ "benchmark" }, parameters, frames.MEASUREMENT_COLUMNS, frame:names()))
  frame = with_named_columns(frame, options)
  local choosing = options.metric or options.lower or options.higher
  local metrics = choosing and columns.distinct(frame:column "metric") or {}
  if options.lower or options.higher then
    local lower, higher =
      resolve_metrics(options.lower, metrics), resolve_metrics(options.higher, metrics)
    local chosen = col("metric"):map(
      function(metric) return lower[metric] and "lower" or higher[metric] and "higher" end
    )
    frame = frame:derive { better = chosen | col "better" }
    for metric in pairs(list.merge(lower, higher)) do
      guesses.directions[metric] = nil
    end
  end
  if options.metric then
    frame =
      frame:where(col("metric"):is_in(list.sorted_keys(resolve_metrics(options.metric, metrics))))
  end
  return frame:with_meta { parameters = parameters, units = { value = true }, table = "measurements" }
end

---A script's own frame as measurements, by convention unless it is in that shape already.
---@param frame moonstat.Frame
---@param options moonstat.ReadOptions
---@return moonstat.Frame
function measurements.of_frame(frame, options)
  local known, guesses = context.attachment.of(frame), context.no_guesses()
  if
    frame.meta.table == "measurements"
    and #list.without(frames.MEASUREMENT_COLUMNS, frame:names()) == 0
  then
    return known and frame or context.attach(frame, {}, guesses, options)
  end
  local source = sources.without_text("the frame", {})
  local mapped = measurements.normalize(source, convention.map(source, frame, options, guesses))
  diagnostics.report(source.log.warnings, source.log.notes, options)
  mapped =
    context.attach(measurements.finish(mapped, options, guesses), known or {}, guesses, options)
  mapped.warnings = list.union(frame.warnings, source.log.warnings)
  return mapped
end

return measurements
