-- What type a column has. The core widens it to fit its cells. Every other decision is made here:
-- before the parse, by its name; after it, by cells such as `5 ms`; and where numbers are needed.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local headers = require "moonstat.input.headers"
local list = require "moonstat.util.list"
local passes = require "moonstat.input.passes"
local quantities = require "moonstat.input.quantities"
local samples = require "moonstat.input.samples"
local split_header = require("moonstat.util.units").public.split_header
local stats = require "moonstat.stats.describe"
local text = require "moonstat.util.text"

local column_types = {}

local LARGEST_EXACT, SAMPLE_ROWS = 2 ^ 53, 4096
local DECIMAL_HINT = "--decimal , makes a comma the decimal mark, and --decimal . a point"
local LONG_INTEGER = "%f[%w.](" .. ("%d"):rep(16) .. "%d*)%f[^%w.]"

---@param source moonstat.Source
---@param name string
---@return moonstat.CellFormat
local function cell_format_of(source, name) return source.log.cell_formats[name] or {} end

---The type to ask the core for.
---@param source moonstat.Source
---@param name string
---@param given string? by the plugin
---@return string
function column_types.declared(source, name, given)
  if (source.settings.text or {})[name] then return "text" end
  if given and given ~= "auto" then return given end
  return ((source.settings.keys or {})[name] or headers.is_key(name)) and "key" or "auto"
end

---Names that need a field of their own even where all keys are read, to get the right type.
---@param source moonstat.Source
---@return string[]
function column_types.special_names(source)
  local names = list.merge(source.settings.text, source.settings.keys)
  for name in pairs(headers.KEYS) do
    names[name], names[name:upper()], names[name:gsub("^.", string.upper)] = true, true, true
  end
  return list.sorted_keys(names)
end

---Reports a cell like 1,234, unless the column or the user shows what its mark means.
---@param source moonstat.Source
---@param parsed moonstat.ParsedNumbers
---@param column moonstat.Column
---@param name string
---@param is_required boolean? the column must be numbers
---@return boolean # whether its numbers can be used
local function check_marks(source, parsed, column, name, is_required)
  local cell, cell_format =
    parsed.ambiguous_row and column[parsed.ambiguous_row], cell_format_of(source, name)
  if not cell or parsed.mark_is_certain or cell_format.decimal_origin == "user" then return true end
  local is_decided = parsed.plain_count > 0 or cell_format.decimal_origin ~= nil
  local message = is_decided and "in %s in column '%s', the %s is read as grouping digits"
    or "%s in column '%s' is ambiguous: its %s may group digits or mark decimals"
  message = message:format(text.names { cell }, name, cell:find "," and "comma" or "point")
  if is_required and not is_decided then source:fail(cell_format.line, message, DECIMAL_HINT) end
  source:note(("%s (%s)"):format(message, DECIMAL_HINT), cell_format.line)
  return is_decided
end

---A text column as numbers, if every cell of it is a quantity.
---@param source moonstat.Source
---@param column moonstat.Column
---@param name string
---@return moonstat.Column? numbers
---@return string? unit
local function recognise(source, column, name)
  local parsed = quantities.parse(column, cell_format_of(source, name), true)
  if not parsed or quantities.are_names(parsed, column) then return nil end
  local is_measured = source.settings.for_measurements
  if is_measured and parsed.units.type == "text" and headers.is_setting(name) then return nil end
  if not check_marks(source, parsed, column, name) then return nil end
  local numbers, unit = quantities.in_one_unit(parsed)
  -- Measurements show their unit, but a table's cells would lose it silently.
  if numbers and unit and not is_measured then
    local message = "column '%s' is read as numbers in '%s' (--text keeps its cells as they are)"
    source:note(message:format(name, unit))
  end
  return numbers, unit
end

---The frame of what the core has parsed. A JSON string is text, and so is a declared one.
---@param source moonstat.Source
---@param scan moonstat.Scan
---@param plan table
---@return moonstat.Frame
function column_types.of_scan(source, scan, plan)
  local entries, units, declared, decimal = {}, {}, {}, source.settings.decimal
  local is_text_format = plan.kind == "csv" or plan.kind == "match"
  for _, field in ipairs(is_text_format and plan.fields or {}) do
    declared[field.name] = field.type ~= "auto"
  end
  for index, entry in ipairs(scan.columns) do
    local name, line, numbers = entry.name, source:file_line(entry.non_numeric_line), nil
    source.log.cell_formats[name] = (line or decimal)
      and {
        line = line,
        has_row_per_line = scan.last_line - (plan.skip or 0) == scan.length
          and not source.original_line,
        decimal = plan.decimal_comma and "," or decimal,
        decimal_origin = decimal and "user" or plan.decimal_origin,
      }
    if line and is_text_format and not declared[name] and entry.column.type == "text" then
      numbers, units[name] = recognise(source, entry.column, name)
    end
    entries[index] = { name = name, column = numbers or entry.column }
  end
  return frames.from_entries(entries, scan.length, { units = next(units) and units or nil })
end

---The same for a frame that Lua built from captures. Names such as the id `007` stay text.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@return moonstat.Frame
function column_types.of_strings(source, frame)
  local converted, units = {}, list.merge(frame.meta.units)
  for _, name in ipairs(frame:names()) do
    local column, is_padded = frame:column(name), expression.column(name):find "^0%d"
    if column.type == "text" and not headers.is_key(name) and #frame:where(is_padded) == 0 then
      local numbers, unit = recognise(source, column, name)
      converted[name], units[name] = numbers, numbers and unit or units[name]
    end
  end
  return frames.with(frame, converted):with_meta { units = next(units) and units or nil }
end

---@param source moonstat.Source
---@param frame moonstat.Frame
---@param name string of a text column
---@return moonstat.ParsedNumbers? # nil unless at least half of its cells are numbers
local function mostly_numbers(source, frame, name)
  local parsed = quantities.parse(frame:column(name), cell_format_of(source, name))
  return parsed and parsed.number_count >= parsed.non_numeric_count and parsed or nil
end

---Whether a column is numbers, perhaps with a few non-numeric cells.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param name string
---@return boolean
function column_types.holds_numbers(source, frame, name)
  local column = frame:column(name)
  if column.type ~= "text" then return columns.is_numeric(column) end
  local parsed = not headers.is_setting(name) and mostly_numbers(source, frame, name)
  if not parsed or quantities.are_names(parsed, column) then return false end
  -- Plain numbers that are text, such as 007, are names.
  return parsed.non_numeric_count > 0 or parsed.ambiguous_row ~= nil
end

---Whether every cell can be read as a number, whatever else it looks like.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param name string
---@return boolean
function column_types.could_be_numbers(source, frame, name)
  local column = frame:column(name)
  local parsed = column.type == "text" and mostly_numbers(source, frame, name)
  return parsed and parsed.non_numeric_count == 0 or columns.is_numeric(column)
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
---@return moonstat.ParsedNumbers? # if its cells have units
local function as_numbers(source, frame, name)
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
  check_marks(source, parsed, column, name, true)
  if parsed.non_numeric_row then
    local message = describe(frame, name, parsed) .. ", and counts as missing"
    source:warn(first_non_numeric_line(source, frame, name, parsed), message)
    passes.find_crashes(source) -- a message with a comma in it may have passed for a row
  end
  return parsed.numbers, parsed.units.type == "text" and parsed or nil
end

---The column as numbers, and the unit of each: its cell's own, or else the declared one.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param name string
---@param declared moonstat.Column the units of a header or of another column
---@return moonstat.Column numbers, moonstat.Column units
function column_types.as_samples(source, frame, name, declared)
  local numbers, parsed = as_numbers(source, frame, name)
  local common = (frame.meta.units or {})[name]
  local own = parsed and parsed.units or type(common) == "string" and columns.scalar(common)
  if own and #frame > 0 then
    declared = core.choose(own, own, declared, math.max(#own, #declared))
  end
  return numbers, columns.broadcast(declared, #frame)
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

---Makes text of the named columns, which a plugin may have built in Lua.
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
      local numbers, parsed = as_numbers(source, frame, name)
      converted[name] = numbers
      if parsed then
        converted[name], units[name] = quantities.in_one_unit(parsed)
      end
      if parsed and not converted[name] then
        local lacking = parsed.unitless_count > 0 and " and numbers without a unit" or ""
        local mixed = text.names(columns.distinct(parsed.units)) .. lacking
        source:fail(nil, ("column '%s' mixes %s"):format(name, mixed))
      end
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
      local parsed = mostly_numbers(source, frame, name)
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

---@param value any
---@return number? # nil if conversion would change the text, as in 007 and 1.10
local function plain_number(value)
  if type(value) ~= "string" then return type(value) == "number" and value or nil end
  local number = value:find "^%-?%d[%d.]*$" and tonumber(value)
  return number and tostring(number) == value and number or nil
end

---Whether a parameter is a number throughout, and one column can keep all those numbers apart.
---@param rows table[]
---@param name string
---@return boolean
local function is_numeric(rows, name)
  local spellings, has_real, has_huge = {}, false, false
  for _, row in ipairs(rows) do
    local value = row[name]
    if value ~= nil then
      local number = plain_number(value)
      if not number or number ~= number then return false end
      if (spellings[number] or tostring(value)) ~= tostring(value) then return false end
      spellings[number] = tostring(value)
      has_real = has_real or math.type(number) == "float"
      has_huge = has_huge or math.type(number) == "integer" and math.abs(number) > 1 << 53
    end
  end
  return not (has_real and has_huge)
end

---Makes one of a tool's parameters numbers or text throughout, in place.
---@param source moonstat.Source
---@param rows table[]
---@param name string
function column_types.resolve_parameter(source, rows, name)
  local is_text = (source.settings.text or {})[name] or not is_numeric(rows, name)
  local convert = is_text and tostring or plain_number
  for _, row in ipairs(rows) do
    if row[name] ~= nil then row[name] = convert(row[name]) end
  end
end

---The same for a parameter from paths, where digits are often padded with zeros so that they sort.
---@param rows table<string, any>[]
---@param name string
function column_types.resolve_path_parameter(rows, name)
  for _, row in ipairs(rows) do
    local number = core.parse_number(row[name])
    local is_count = number and math.type(number) == "integer" and row[name]:find "^%d+$"
    if not (is_count or number and core.format_number(number) == row[name]) then return end
  end
  for _, row in ipairs(rows) do
    row[name] = core.parse_number(row[name])
  end
end

return column_types
