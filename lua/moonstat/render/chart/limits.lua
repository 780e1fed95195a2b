-- What the axes of a chart cut off, so that a note can say so.
local diagnostics = require "moonstat.util.diagnostics"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local limits = {}

---Whether a value is within the limits that the user set, and positive on a log axis.
---@param axis moonstat.Axis
---@param value number
---@return boolean
function limits.allow(axis, value)
  return value >= (axis.min or value)
    and value <= (axis.max or value)
    and (value > 0 or not axis.log)
end

---@param model moonstat.ChartModel
---@return integer # of points, bars and bins
local function count_values(model)
  local count, above, below = 0, {}, {}
  local function add(x, y)
    if x and not limits.allow(model.x, x) or not limits.allow(model.y, y) then count = count + 1 end
  end
  for _, series in ipairs(list.filter(model.series or {}, function(one) return not one.role end)) do
    for index, y in pairs(series.y or {}) do
      if model.stacked then
        local stacks = y < 0 and below or above
        stacks[index] = (stacks[index] or 0) + y
        add(nil, stacks[index])
      elseif not model.edges then
        add(series.x and series.x[index], y)
      elseif y > 0 then
        add((model.edges[index] + model.edges[index + 1]) / 2, y)
      end
    end
    for _, box in pairs(series.boxes or {}) do
      for _, y in ipairs(box.points) do
        add(nil, y)
      end
    end
  end
  return count
end

---@param axis moonstat.Axis
---@return integer
local function count_references(axis)
  return #list.filter(
    axis.references or {},
    function(line) return not limits.allow(axis, line.value) end
  )
end

---@param panels moonstat.ChartModel[] of one chart, so with the same reference lines
function limits.note(panels)
  local values, lines = 0, count_references(panels[1].x) + count_references(panels[1].y)
  for _, panel in ipairs(panels) do
    values = values + count_values(panel)
  end
  local message = "the limits of the axes cut off %s"
  if values > 0 then diagnostics.note(message:format(text.count(values, "value"))) end
  if lines > 0 then diagnostics.note(message:format(text.count(lines, "reference line"))) end
end

return limits
