-- Numbers as people write them, with grouped digits or units.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local units = require "moonstat.util.units"

local quantities = {}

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
local function are_labels(parsed)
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
local function are_lists(column)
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

---Whether the cells name settings, though they can be read as numbers.
---@param parsed moonstat.ParsedNumbers
---@param column moonstat.Column
---@return boolean
function quantities.are_names(parsed, column) return are_labels(parsed) or are_lists(column) end

---One cell's number, with either decimal mark.
---@param cell string?
---@return number?
function quantities.number_in(cell)
  if not cell then return nil end
  local number = core.parse_number(cell) or core.parse_number(cell, ",")
  if number or not cell:find "^[-+]?%d" then return number end
  local column = core.column({ cell }, 1)
  local parsed = quantities.parse(column, {}) or quantities.parse(column, { decimal = "," })
  return parsed and not are_labels(parsed) and parsed.numbers[1] or nil
end

return quantities
