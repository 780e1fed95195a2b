-- Non-numeric cells in numeric columns. One is enough to make a column text, which is reported.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local passes = require "moonstat.input.passes"
local quantities = require "moonstat.input.quantities"
local samples = require "moonstat.input.samples"
local split_header = require("moonstat.util.units").public.split_header
local stats = require "moonstat.stats.describe"
local text = require "moonstat.util.text"

local column_types = {}

local LARGEST_EXACT, SAMPLE_ROWS = 2 ^ 53, 4096
local LONG_INTEGER = "%f[%w.](" .. ("%d"):rep(16) .. "%d*)%f[^%w.]"

---@param source moonstat.Source
---@param name string
---@return moonstat.CellFormat
local function cell_format_of(source, name) return source.log.cell_formats[name] or {} end

---@param source moonstat.Source
---@param frame moonstat.Frame
---@param name string of a text column
---@return moonstat.ParsedNumbers? # nil unless at least half of its cells are numbers
function column_types.mostly_numbers(source, frame, name)
  local parsed = quantities.parse(frame:column(name), cell_format_of(source, name))
  return parsed and parsed.number_count >= parsed.non_numeric_count and parsed or nil
end

---@param frame moonstat.Frame
---@param name string
---@param parsed moonstat.ParsedNumbers
---@return string
local function describe(frame, name, parsed)
  local others = parsed.non_numeric_count > 1
      and (" (and %s)"):format(text.count(parsed.non_numeric_count - 1, "more non-numeric cell"))
    or ""
  local word = text.names { frame:column(name)[parsed.non_numeric_row] }
  return ("%s in column '%s' is not a number%s"):format(word, name, others)
end

---The line of a column's first non-numeric cell. A reader records only the first cell that is not
---a plain number, such as `5 ms`, so the line is counted from there if each row is one line.
---@param frame moonstat.Frame
---@param name string
---@param parsed moonstat.ParsedNumbers
---@return integer?
local function first_non_numeric_line(source, frame, name, parsed)
  local cell_format = cell_format_of(source, name)
  local plain = cell_format.line and core.numbers(frame:column(name), cell_format.decimal)
  local first = plain and plain.non_numeric_row
  if not first and cell_format.line then first = core.where(frame:column(name))[1] end
  if first == parsed.non_numeric_row then return cell_format.line end
  return cell_format.has_row_per_line
      and first
      and cell_format.line + parsed.non_numeric_row - first
    or nil
end

---The column as numbers. Non-numeric cells become missing, with a warning; a majority is an error.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param name string
---@return moonstat.Column numbers
---@return moonstat.Column? units if its cells have any
---@return moonstat.ParsedNumbers?
function column_types.as_numbers(source, frame, name)
  local column, cell_format = frame:column(name), cell_format_of(source, name)
  if column.type == "boolean" then
    source:fail(nil, ("column '%s' holds booleans, not numbers"):format(name))
  end
  if column.type ~= "text" then return column end
  local parsed = quantities.parse(column, cell_format)
  local word = column[parsed and parsed.non_numeric_row or core.where(column)[1] or 0]
  if not parsed and not word then return core.empty_column(#column) end
  if not parsed or parsed.number_count < parsed.non_numeric_count then
    local message = ("column '%s' holds text such as %s, not numbers"):format(
      name,
      text.names { word }
    )
    local has_comma = tostring(word):find "^[-+]?[%d.,]*%d[.,]%d"
    source:fail(cell_format.line, message, has_comma and "--decimal names the decimal mark" or nil)
  end
  ---@cast parsed moonstat.ParsedNumbers
  local ambiguity, hint, is_undecidable = quantities.ambiguity(parsed, column, name, cell_format)
  if is_undecidable then
    source:fail(cell_format.line, ambiguity --[[@as string]], hint)
  end
  if ambiguity then source:note(("%s (%s)"):format(ambiguity, hint), cell_format.line) end
  if parsed.non_numeric_row then
    local message = describe(frame, name, parsed) .. ", and counts as missing"
    source:warn(first_non_numeric_line(source, frame, name, parsed), message)
    passes.find_crashes(source) -- a message with a comma in it may have passed for a row
  end
  return parsed.numbers, parsed.units.type == "text" and parsed.units or nil, parsed
end

---@param frame moonstat.Frame
---@param name string
---@return moonstat.Column? # the unit that a column's cells had, as a scalar
function column_types.cell_unit(frame, name)
  local unit = (frame.meta.units or {})[name]
  return type(unit) == "string" and columns.scalar(unit) or nil
end

---@param own moonstat.Column? units written in the cells, which take precedence
---@param declared moonstat.Column those of a header or of another column
---@return moonstat.Column
function column_types.merge_units(own, declared)
  return own and core.choose(own, own, declared, math.max(#own, #declared)) or declared
end

---An integer in the head of the file that a column of doubles holds only approximately.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param name string
---@return string? digits
local function rounded_integer(source, frame, name)
  local column = frame:select(name):head(SAMPLE_ROWS):column(name)
  local range = stats.describe(column, { "min", "max" })
  if not range.max or math.max(range.max, -range.min) < LARGEST_EXACT then return nil end
  local held = {}
  for row = 1, #column do
    held[math.abs(column[row] or 0)] = true
  end
  for digits in source.head:gmatch(LONG_INTEGER) do
    local nearest = tonumber(digits .. ".0")
    if held[nearest] and ("%.0f"):format(nearest) ~= digits then return digits end
  end
end

---@param parsed moonstat.ParsedNumbers?
---@return string
local function describe_units(parsed)
  local unit_names = parsed and columns.distinct(parsed.units) or {}
  local lacking = parsed and parsed.unitless_count > 0 and " and numbers without a unit" or ""
  return text.names(unit_names) .. lacking
end

---`--text` also applies to the columns that a plugin built in Lua.
---@param frame moonstat.Frame
---@param names table<string, true>
---@return moonstat.Frame
function column_types.as_text(frame, names)
  for name in pairs(names) do
    if frame:has(name) and frame:column(name).type ~= "text" then
      frame = frame:derive { [name] = expression.node("tostring", expression.column(name)) }
    end
  end
  return frame
end

---Converts the columns that must be numeric, and reports non-numeric cells in the others.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param numeric string[]
---@return moonstat.Frame
function column_types.resolve(source, frame, numeric)
  local converted, units, required = {}, {}, list.set(numeric)
  for _, name in ipairs(frame:names()) do
    if required[name] then
      local numbers, own_units, parsed = column_types.as_numbers(source, frame, name)
      if own_units and parsed then
        numbers, units[name] = quantities.in_one_unit(parsed) --[[@as moonstat.Column]]
      end
      converted[name] = numbers
        or source:fail(nil, ("column '%s' mixes %s"):format(name, describe_units(parsed)))
      local unit = units[name] or (frame.meta.units or {})[name]
      -- The table keeps its cells, whatever they are.
      samples.check(source, {
        value = converted[name],
        metric = columns.constant(name, #frame),
        unit = columns.constant(
          type(unit) == "string" and unit or select(2, split_header(name)),
          #frame
        ),
      }, { keeps_negative = true })
    elseif cell_format_of(source, name).line and frame:column(name).type == "text" then
      local parsed = column_types.mostly_numbers(source, frame, name)
      if parsed and parsed.non_numeric_row then
        local message = describe(frame, name, parsed) .. ", so the column is text"
        source:note(message, first_non_numeric_line(source, frame, name, parsed))
      end
    elseif frame:column(name).type == "real" then
      local digits = rounded_integer(source, frame, name)
      local message = "integers such as %s in column '%s' are rounded; --text keeps their digits"
      if digits then source:note(message:format(digits, name)) end
    end
  end
  frame = frames.with(frame, converted)
  return next(units) and frame:with_meta { units = list.merge(frame.meta.units, units) } or frame
end

return column_types
