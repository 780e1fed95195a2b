-- Samples as one line of block characters, scaled from their minimum to their maximum.
local columns = require "moonstat.frame.columns"
local errors = require "moonstat.util.errors"

local LEVELS = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }

---@param column moonstat.Column
---@param first integer
---@param last integer
---@return number?
local function mean_of(column, first, last)
  local sum, count = 0, 0
  for row = first, last do
    local value = column[row]
    if value then
      sum, count = sum + value, count + 1
    end
  end
  return count > 0 and sum / count or nil
end

---With more samples than characters, neighbours are averaged. Missing values are drawn as spaces.
---@param samples moonstat.Samples
---@param width integer?
---@return string
return function(samples, width)
  errors.expect(width, "integer|nil", "the width")
  if width and width < 1 then errors.misuse "the width should be at least 1" end
  local column = columns.of_samples(samples)
  if not columns.is_numeric(column) then errors.misuse "a sparkline needs numbers" end
  column = columns.finite(column)
  local count, means = math.min(#column, math.tointeger(width or 60)), {}
  local min, max = math.huge, -math.huge
  for cell = 1, count do
    local mean = mean_of(column, (cell - 1) * #column // count + 1, cell * #column // count)
    means[cell], min, max = mean, math.min(min, mean or min), math.max(max, mean or max)
  end
  local cells = {}
  for cell = 1, count do
    local fraction = means[cell] and (max > min and (means[cell] - min) / (max - min) or 0.4)
    cells[cell] = fraction and LEVELS[math.floor(fraction * (#LEVELS - 1) + 1.5)] or " "
  end
  return table.concat(cells)
end
