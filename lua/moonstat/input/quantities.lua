-- Text columns that hold numbers: with grouped digits, with units, or among non-numeric cells.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local text = require "moonstat.util.text"
local units = require "moonstat.util.units"

local quantities = {}

local DECIMAL_HINT = "--decimal , makes a comma the decimal mark, and --decimal . a point"

---What the C reader found out about a column that is not all plain numbers.
---@class moonstat.CellFormat
---@field line integer? of its first cell that is no plain number
---@field has_row_per_line boolean?
---@field decimal "."|","?
---@field decimal_origin "user"|"data"|nil what determined the mark; nil if it is a guess

---@type moonstat.Column?
local known_units

---@param column moonstat.Column of text
---@param cell_format moonstat.CellFormat
---@param all_or_none boolean?
---@return moonstat.ParsedNumbers? # nil if it has no number
function quantities.parse(column, cell_format, all_or_none)
  if not known_units then
    local unit_names = units.cell_suffixes()
    known_units = columns.of(unit_names, #unit_names)
  end
  return core.numbers(column, cell_format.decimal, known_units, all_or_none)
end

---Describes an ambiguous cell like 1,234, and says whether no other cell decides its meaning.
---@param parsed moonstat.ParsedNumbers
---@param column moonstat.Column
---@param name string
---@param cell_format moonstat.CellFormat
---@return string? message, string hint, boolean is_undecidable
function quantities.ambiguity(parsed, column, name, cell_format)
  local cell = parsed.ambiguous_row and column[parsed.ambiguous_row]
  if not cell or parsed.mark_is_certain or cell_format.decimal_origin == "user" then
    return nil, "", false
  end
  local is_undecidable = parsed.plain_count == 0 and not cell_format.decimal_origin
  local mark = cell:find "," and "comma" or "point"
  local message = is_undecidable
      and "%s in column '%s' is ambiguous: its %s may group digits or mark decimals"
    or "in %s in column '%s', the %s is read as grouping digits"
  return message:format(text.names { cell }, name, mark), DECIMAL_HINT, is_undecidable
end

---Converts each value to its base unit.
---@param values moonstat.Column
---@param unit_column moonstat.Column
---@return moonstat.Column values, moonstat.Column units
function quantities.to_base_units(values, unit_column)
  local length = #values
  local ids, firsts = core.group({ unit_column }, length)
  local scales, needed = {}, {}
  for group = 1, #firsts do
    local unit = unit_column[firsts[group]]
    local scale = unit and unit ~= "" and units.scale(unit) or { places = 0, factor = 1 }
    scales[group] = scale
    needed.factor, needed.places =
      needed.factor or scale.factor ~= 1, needed.places or scale.places ~= 0
  end
  local function by_row(key)
    local column = columns.of(scales, #scales, key, key)
    return #scales == 1 and column or core.take(column, ids)
  end
  if needed.factor then values = core.arithmetic("*", values, by_row "factor", length) end
  if needed.places then values = core.arithmetic("shift", values, by_row "places", length) end
  return values, columns.broadcast(by_row "base", length)
end

---The numbers in the unit that they all have, or else in the base unit that they share.
---@param parsed moonstat.ParsedNumbers
---@return moonstat.Column? numbers nil if there is no such unit
---@return string? unit
function quantities.in_one_unit(parsed)
  local unit_names = columns.distinct(parsed.units)
  if #unit_names > 0 and parsed.unitless_count > 0 then return nil end
  if #unit_names < 2 then return parsed.numbers, unit_names[1] end
  local numbers, bases = quantities.to_base_units(parsed.numbers, parsed.units)
  local base = columns.distinct(bases)
  return #base == 1 and numbers or nil, base[1]
end

---Whether a column is like 4KB, 64KB, 1MB: the names of sizes that were chosen, not measured.
---@param parsed moonstat.ParsedNumbers
---@return boolean
function quantities.are_labels(parsed)
  local unit = parsed.units.type == "text" and columns.distinct(parsed.units)[1]
  if not unit or units.scale(unit).base ~= "B" or parsed.numbers.type ~= "integer" then
    return false
  end
  for _, size in ipairs(columns.distinct(parsed.numbers)) do
    if size & (size - 1) ~= 0 then return false end
  end
  return true
end

---Whether every cell only looks like grouped digits: a shape such as 128,256,512, or an address.
---@param column moonstat.Column
---@return boolean
function quantities.are_lists(column)
  for _, cell in ipairs(columns.distinct(column)) do
    local count, are_powers, are_bytes = 0, true, true
    for digits in cell:gmatch "%d+" do
      local part = math.tointeger(tonumber(digits)) or 0
      count, are_bytes = count + 1, are_bytes and part < 256 and not digits:find "^0"
      are_powers = are_powers and part > 0 and part & (part - 1) == 0 and not digits:find "^0"
    end
    local is_shape = count > 1 and are_powers and cell:find "^[%d, ]+$"
    if not (is_shape or count == 4 and are_bytes and cell:find "^[%d.]+$") then return false end
  end
  return true
end

---A column that a reader gave as text, as numbers if every cell of it is one.
---@param source moonstat.Source
---@param column moonstat.Column
---@param name string
---@param cell_format moonstat.CellFormat
---@return moonstat.Column? numbers
---@return string? unit
function quantities.recognise(source, column, name, cell_format)
  local parsed = quantities.parse(column, cell_format, true)
  if not parsed or quantities.are_labels(parsed) or quantities.are_lists(column) then return nil end
  local is_setting = source.settings.is_setting
  if parsed.units.type == "text" and is_setting and is_setting(name) then return nil end
  local ambiguity, hint, is_undecidable = quantities.ambiguity(parsed, column, name, cell_format)
  if ambiguity then source:note(("%s (%s)"):format(ambiguity, hint), cell_format.line) end
  if is_undecidable then return nil end
  local numbers, unit = quantities.in_one_unit(parsed)
  -- Measurements show their unit, but a table's cells would lose it silently.
  if numbers and unit and not is_setting then
    local message = "column '%s' is read as numbers in '%s' (--text keeps its cells as they are)"
    source:note(message:format(name, unit))
  end
  return numbers, unit
end

return quantities
