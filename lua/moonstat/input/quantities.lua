-- Text columns that hold numbers: with grouped digits, with units, or among stray words.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local text = require "moonstat.util.text"
local units = require "moonstat.util.units"

local quantities = {}

local DECIMAL_HINT = "--decimal , makes a comma the decimal mark, and --decimal . a point"

---What the C reader found out about a column that is not all plain numbers.
---@class moonstat.Wording
---@field line integer? of its first cell that is no plain number
---@field has_row_per_line boolean?
---@field decimal "."|","?
---@field decimal_is "given"|"shown"|nil by the user, or by other cells; otherwise it is a guess

---@type moonstat.Column?
local known_units

---@param column moonstat.Column of text
---@param wording moonstat.Wording
---@param all_or_none boolean?
---@return moonstat.ParsedNumbers? # nil if it has no number
function quantities.survey(column, wording, all_or_none)
  if not known_units then
    local spellings = units.cell_suffixes()
    known_units = columns.of(spellings, #spellings)
  end
  return core.numbers(column, wording.decimal, known_units, all_or_none)
end

---What is in doubt about cells like 1,234, and whether there is nothing to go by.
---@param survey moonstat.ParsedNumbers
---@param column moonstat.Column
---@param name string
---@param wording moonstat.Wording
---@return string? message, string hint, boolean is_toss_up
function quantities.doubt(survey, column, name, wording)
  local cell = survey.ambiguous_row and column[survey.ambiguous_row]
  if not cell or survey.mark_is_certain or wording.decimal_is == "given" then
    return nil, "", false
  end
  local is_toss_up = survey.plain_count == 0 and not wording.decimal_is
  local mark = cell:find "," and "comma" or "point"
  local message = is_toss_up
      and "%s in column '%s' is ambiguous: its %s may group digits or mark decimals"
    or "in %s in column '%s', the %s is read as grouping digits"
  return message:format(text.names { cell }, name, mark), DECIMAL_HINT, is_toss_up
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
---@param survey moonstat.ParsedNumbers
---@return moonstat.Column? numbers nil if there is no such unit
---@return string? unit
function quantities.in_one_unit(survey)
  local spellings = columns.distinct(survey.units)
  if #spellings > 0 and survey.unitless_count > 0 then return nil end
  if #spellings < 2 then return survey.numbers, spellings[1] end
  local numbers, bases = quantities.to_base_units(survey.numbers, survey.units)
  local base = columns.distinct(bases)
  return #base == 1 and numbers or nil, base[1]
end

---Whether a column is like 4KB, 64KB, 1MB: the names of sizes that were chosen, not measured.
---@param survey moonstat.ParsedNumbers
---@return boolean
function quantities.are_labels(survey)
  local unit = survey.units.type == "text" and columns.distinct(survey.units)[1]
  if not unit or units.scale(unit).base ~= "B" or survey.numbers.type ~= "integer" then
    return false
  end
  for _, size in ipairs(columns.distinct(survey.numbers)) do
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
---@param wording moonstat.Wording
---@return moonstat.Column? numbers
---@return string? unit
function quantities.recognise(source, column, name, wording)
  local survey = quantities.survey(column, wording, true)
  if not survey or quantities.are_labels(survey) or quantities.are_lists(column) then return nil end
  local is_setting = source.settings.is_setting
  if survey.units.type == "text" and is_setting and is_setting(name) then return nil end
  local doubt, hint, is_toss_up = quantities.doubt(survey, column, name, wording)
  if doubt then source:note(("%s (%s)"):format(doubt, hint), wording.line) end
  if is_toss_up then return nil end
  local numbers, unit = quantities.in_one_unit(survey)
  -- Measurements show their unit, but a table's cells would lose it unseen.
  if numbers and unit and not is_setting then
    local message = "column '%s' is read as numbers in '%s' (--text keeps its cells as they are)"
    source:note(message:format(name, unit))
  end
  return numbers, unit
end

return quantities
