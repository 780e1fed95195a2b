-- Samples as one line of block characters, from the least to the greatest.
local columns = require "moonstat.frame.columns"
local errors = require "moonstat.util.errors"
local stats = require "moonstat.stats"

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

---Where there are more samples than characters, neighbours give their mean. A gap is a blank.
---@param samples moonstat.Samples
---@param width integer?
---@return string
return function(samples, width)
  errors.expect(width, "integer|nil", "the width")
  if width and width < 1 then errors.misuse "the width should be at least 1" end
  local column = stats.column_of(samples)
  if not columns.is_numeric(column) then errors.misuse "a sparkline needs numbers" end
  column = columns.finite(column)
  local count, means = math.min(#column, math.tointeger(width or 60)), {}
  local least, most = math.huge, -math.huge
  for cell = 1, count do
    local mean = mean_of(column, (cell - 1) * #column // count + 1, cell * #column // count)
    means[cell], least, most = mean, math.min(least, mean or least), math.max(most, mean or most)
  end
  local cells = {}
  for cell = 1, count do
    local share = means[cell] and (most > least and (means[cell] - least) / (most - least) or 0.4)
    cells[cell] = share and LEVELS[math.floor(share * (#LEVELS - 1) + 1.5)] or " "
  end
  return table.concat(cells)
end
