-- The sides of a comparison: reading them, naming them, and numbering each row's.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local measurements = require "moonstat.input.measurements"
local naming = require "moonstat.frame.naming"
local paths = require "moonstat.input.paths"
local read = require "moonstat.input.read"
local text = require "moonstat.util.text"

---A file, folder or glob; a list of them; measurements; or plain samples, where lower is better.
---@alias moonstat.Side string|string[]|moonstat.Frame|moonstat.Samples

---@class moonstat.Sides
---@field names string[] the baseline first
---@field measurements moonstat.Frame of all the sides
---@field numbers moonstat.Column each row's side, as an index into `names`
---@field by string? the column whose values are the sides
---@field reads moonstat.ReadContext[]

local sides = {}

---@param side any
---@return boolean
local function is_paths(side)
  return type(side) == "string" or not frames.is(side) and type(side[1]) == "string"
end

---@param side any
---@return boolean
function sides.is_empty_folder(side)
  return type(side) == "string"
    and lfs.attributes(side, "mode") == "directory"
    and not paths.entries(side)[1]
end

---@param side any
---@param reading moonstat.ReadOptions
---@return moonstat.Frame
function sides.measurements(side, reading)
  errors.expect(side, "string|table|userdata", "a side")
  if is_paths(side) then return read.measurements(side, reading) end
  if not frames.is(side) then
    local values = columns.of_samples(side)
    side = frames.new({ "value" }, { value = values }, #values)
  end
  return measurements.of_frame(side, reading)
end

---@param frame moonstat.Frame
---@return moonstat.ReadContext
local function reading_of(frame) return read.reading.of(frame) or { arguments = {} } end

---@param names string[]
---@param baseline moonstat.Value?
---@return string[]
local function baseline_first(names, baseline)
  if baseline == nil then return names end
  if not list.set(names)[naming.value(baseline)] then
    errors.misuse(errors.unknown("side", naming.value(baseline), names))
  end
  return list.union({ naming.value(baseline) }, names)
end

---@param frame moonstat.Frame
---@param by string
---@param baseline moonstat.Value?
---@return moonstat.Sides
local function by_column(frame, by, baseline)
  local column, reading = frame:column(by), reading_of(frame)
  local names = by == reading.argument_column and #reading.arguments > 1 and reading.arguments
    or list.map(columns.distinct(column), naming.value)
  if baseline ~= nil and columns.is_numeric(column) then
    baseline = core.parse_number(naming.value(baseline)) or baseline
  end
  names = baseline_first(names, baseline)
  if #names < 2 then
    local message = "there is nothing to compare: column '%s' has %s"
    errors.misuse(message:format(by, text.count(#names, "value")))
  end
  local number_of = {}
  for number, name in ipairs(names) do
    number_of[name] = number
  end
  local function number(value) return value ~= nil and number_of[naming.value(value)] or nil end
  return {
    names = names,
    measurements = frame,
    numbers = columns.apply(number, { column }, #column),
    by = by,
    reads = { reading },
  }
end

---@param given moonstat.Side[]
---@param reading moonstat.ReadOptions
---@param baseline moonstat.Value?
---@return moonstat.Sides
local function of_two(given, reading, baseline)
  local parts, names = {}, { "base", "new" }
  for index, side in ipairs(given) do
    parts[index] = sides.measurements(side, reading)
    if type(side) == "string" then names[index] = reading_of(parts[index]).arguments[1] end
  end
  if names[1] == names[2] then names[2] = names[2] .. " (2)" end
  local ordered = baseline_first(names, baseline)
  local first = ordered[1] == names[1] and 1 or 2
  return {
    names = ordered,
    measurements = frames.concat(parts),
    numbers = core.concat {
      columns.constant(first, #parts[1]),
      columns.constant(3 - first, #parts[2]),
    },
    reads = list.map(parts, reading_of),
  }
end

---@param base moonstat.Side
---@param new moonstat.Side?
---@param options moonstat.CompareOptions
---@return moonstat.Sides
function sides.read(base, new, options)
  local reading, by = list.merge({ quiet = options.quiet }, options.reading), options.by
  if new ~= nil then
    if by then errors.misuse "'by' makes the sides, so there can be no second one" end
    return of_two({ base, new }, reading, options.baseline)
  end
  if by then
    local frame = sides.measurements(base, list.merge({ keys = { by } }, reading))
    return by_column(frame, frames.own_names(frame, by)[1], options.baseline)
  end
  if type(base) ~= "table" or not is_paths(base) or #base < 2 then
    errors.misuse("a comparison needs two sides", "give a second one, or a column with 'by'")
  end
  reading.argument = "(side)"
  return by_column(sides.measurements(base, reading), reading.argument, options.baseline)
end

---What the reads found wrong and what they guessed.
---@class moonstat.InputFacts
---@field warnings moonstat.Warning[]
---@field guessed_parameters string[]
---@field assumed_directions table<string, true>
---@field chosen_metrics boolean

---@param given moonstat.Sides
---@return moonstat.InputFacts
function sides.input_facts(given)
  local first, second = given.reads[1], given.reads[2] or {}
  return {
    warnings = list.union(given.measurements.warnings, first.corrupt, second.corrupt),
    guessed_parameters = list.union(first.guessed_parameters, second.guessed_parameters),
    assumed_directions = list.merge(first.assumed_directions, second.assumed_directions),
    chosen_metrics = first.chosen_metrics,
  }
end

return sides
