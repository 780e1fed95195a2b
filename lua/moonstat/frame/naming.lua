-- How a series is named for people.
local core = require "moonstat.core"
local list = require "moonstat.util.list"

local naming = {}

---The parameters that vary between a frame's rows. A constant one is only clutter.
---@param frame moonstat.Frame
---@param parameters string[]? its own by default
---@return string[]
function naming.varying_parameters(frame, parameters)
  return list.filter(
    parameters or frame.meta.parameters or {},
    function(name) return #select(2, core.group({ frame:column(name) }, #frame)) > 1 end
  )
end

---A parameter's value, or the name of the side that it makes.
---@param value any
---@return string
function naming.value(value)
  return type(value) == "number" and core.format_number(value) or tostring(value)
end

---A benchmark with its parameters: "sort size=1024". An unnamed benchmark has only those.
---@param row table
---@param parameters string[]
---@return string
function naming.label(row, parameters)
  local parts = { row.benchmark }
  for _, name in ipairs(parameters) do
    local value = row[name]
    if value ~= nil then
      parts[#parts + 1] = name:gsub("^param%.", "") .. "=" .. naming.value(value)
    end
  end
  return table.concat(parts, " ", row.benchmark == "default" and parts[2] and 2 or 1)
end

return naming
