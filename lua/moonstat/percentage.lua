-- Limits and noise bands, as users write them.
local core = require "moonstat.core"
local problem = require "moonstat.problem"

---A limit is a percentage such as "5%", a share below 1, or false for none.
---@alias moonstat.Limit string|number|false

---A percentage as a share. A bare 5 could mean 5% or 500%, so it is refused.
---@param value any
---@param what string
---@return number|false|nil
return function(value, what)
  if not value then return value end
  local digits = type(value) == "string" and value:match "^%s*(.-)%s*%%$"
  local number = type(value) == "number" and value or core.parse_number(digits or tostring(value))
  if not (number and number >= 0) or not digits and number >= 1 then
    problem.misuse(("%s should be a percentage such as 5%%, not '%s'"):format(what, value))
  end
  ---@cast number number
  return digits and core.shift(number, -2) or number
end
