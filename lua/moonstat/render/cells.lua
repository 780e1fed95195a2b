-- A frame's cells formatted for display: rounded, with scaled units, and safe to print.
local core = require "moonstat.core"
local formatting = require "moonstat.render.formatting"
local row_units = require "moonstat.frame.row_units"
local text = require "moonstat.util.text"
local units = require("moonstat.util.units").public

local MISSING = "-"

---@param value number
---@return string
local function plain_number(value)
  local size = math.abs(value)
  if math.type(value) == "integer" or (size < 1e15 and value == math.floor(value)) then
    return core.format_number(value)
  end
  return (size >= 1e5 and size < 1e15 and "%.1f" or "%.6g"):format(value)
end

---@param frame moonstat.Frame
---@param name string
---@return moonstat.FormattedColumn
local function format_column(frame, name)
  local column, unit = frame:column(name), (frame.meta.units or {})[name]
  local own_units = unit == true and frame:has "unit" and frame:column "unit"
  local cells = { [0] = text.printable(name) }
  for row = 1, #frame do
    local value, cell = column[row], MISSING
    if type(value) == "number" and unit then
      local own = own_units and own_units[row] or unit
      cell = text.printable(units.format(value, type(own) == "string" and own or nil))
    elseif type(value) == "number" then
      cell = plain_number(value)
    elseif value ~= nil then
      cell = text.printable(tostring(value))
    end
    cells[row] = cell
  end
  return formatting.column(frame, name, cells)
end

---The columns to show. Where every unit appears beside its values, `unit` itself is omitted.
---@param frame moonstat.Frame
---@return moonstat.FormattedColumn[]
return function(frame)
  frame = row_units.restored(frame)
  local scaled = false
  for name, unit in pairs(frame.meta.units or {}) do
    scaled = scaled or (unit == true and frame:has(name))
  end
  local formatted = {}
  for _, name in ipairs(frame:names()) do
    if name ~= "unit" or not scaled then formatted[#formatted + 1] = format_column(frame, name) end
  end
  return formatted
end
