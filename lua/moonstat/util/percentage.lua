-- Percentages, as users write and read them.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"

local percentage = {}

---A limit is a percentage such as "5%", a fraction below 1, or false for none.
---@alias moonstat.Limit string|number|false

---A percentage as a fraction. A bare 5 could mean 5% or 500%, so it is rejected.
---@param value any
---@param what string
---@return number|false|nil
function percentage.parse(value, what)
  if not value then return value end
  local digits = type(value) == "string" and value:match "^%s*(.-)%s*%%$"
  local number = type(value) == "number" and value or core.parse_number(digits or tostring(value))
  if not (number and number >= 0) or not digits and number >= 1 then
    errors.misuse(("%s should be a percentage such as 5%%, not '%s'"):format(what, value))
  end
  ---@cast number number
  return digits and core.shift(number, -2) or number
end

---A fraction as a signed percentage: "+4.6%".
---@param change number
---@return string
function percentage.signed(change)
  if math.abs(change) < 5e-5 then return "0%" end
  if math.abs(change) == math.huge then return change > 0 and "+∞" or "-∞" end
  local size = math.abs(change)
  return (size >= 0.9995 and "%+.0f%%" or size >= 0.00995 and "%+.1f%%" or "%+.2f%%"):format(
    100 * change
  )
end

---A limit as it would be typed: "5%".
---@param fraction number
---@return string
function percentage.format(fraction) return core.format_number(core.shift(fraction, 2)) .. "%" end

return percentage
