-- How a comparison's series and figures are written for people.
local core = require "moonstat.core"
local list = require "moonstat.list"
local problem = require "moonstat.problem"

local words = {}

---The parameters that tell a frame's rows apart. One that is the same in all is only clutter.
---@param frame moonstat.Frame
---@param parameters string[]? its own by default
---@return string[]
function words.telling_parameters(frame, parameters)
  return list.filter(
    parameters or frame.meta.parameters or {},
    function(name) return #select(2, core.group({ frame:column(name) }, #frame)) > 1 end
  )
end

---A benchmark with its parameters: "sort size=1024". They stand alone for one that has no name.
---@param row table
---@param parameters string[]
---@return string
function words.label(row, parameters)
  local parts = { row.benchmark }
  for _, name in ipairs(parameters) do
    local value = row[name]
    if value ~= nil then
      parts[#parts + 1] = name:gsub("^param%.", "")
        .. "="
        .. (type(value) == "number" and core.spell(value) or tostring(value))
    end
  end
  return table.concat(parts, " ", row.benchmark == "default" and parts[2] and 2 or 1)
end

---A share as a signed percentage: "+4.6%".
---@param change number
---@return string
function words.percent(change)
  if math.abs(change) < 5e-5 then return "0%" end
  if math.abs(change) == math.huge then return change > 0 and "+∞" or "-∞" end
  local size = math.abs(change)
  return (size >= 0.9995 and "%+.0f%%" or size >= 0.00995 and "%+.1f%%" or "%+.2f%%"):format(
    100 * change
  )
end

---A limit as it would be typed: "5%".
---@param share number
---@return string
function words.limit(share) return core.spell(core.shift(share, 2)) .. "%" end

---Names the first few of some things, and counts the rest.
---@generic T
---@param items T[]
---@param name fun(item: T): string
---@return string
function words.some(items, name)
  local shown = {}
  for index = 1, math.min(#items, 3) do
    shown[index] = name(items[index])
  end
  return table.concat(shown, "; ")
    .. (#items > #shown and ("; and %d more"):format(#items - #shown) or "")
end

words.NO_DIRECTION = "no metric has a direction; give one with --lower METRIC or --higher METRIC"

---Why a gate does not pass input that has a warning.
---@param warning moonstat.Warning
---@param remedy string
---@return string
function words.damaged(warning, remedy)
  local place = problem.place(warning.file, warning.line)
  return ("the input is damaged (%s%s); %s"):format(place, warning.message, remedy)
end

return words
