-- Numeric axes, for graphics and the terminal alike: their ends, and round values for ticks.
local list = require "moonstat.util.list"
local ticks = require "moonstat.render.chart.ticks"
local units = require "moonstat.util.units"

local scales = {}

---The range of the data on an axis.
---@class moonstat.Extent
---@field axis moonstat.Axis
---@field low number
---@field high number
---@field integer boolean? ticks only at integers
---@field binary boolean? logarithmic ticks at powers of two
---@field tight boolean? the axis ends at the data, not at a tick
local Extent = {}
Extent.__index = Extent

---@param axis moonstat.Axis
---@param options { integer: boolean?, binary: boolean?, tight: boolean? }?
---@return moonstat.Extent
function scales.extent(axis, options)
  local extent = list.merge(options, { axis = axis, low = math.huge, high = -math.huge })
  setmetatable(extent, Extent):include_all(axis.shared)
  extent:include_all(axis.ticks)
  for _, reference in ipairs(axis.references or {}) do
    extent:include(reference.value)
  end
  return extent
end

---Whether the axis can show a value: it must be finite, and positive on a log axis.
---@param value number?
---@return boolean
function Extent:can_show(value)
  return value ~= nil and math.abs(value * 1.0) < math.huge and (value > 0 or not self.axis.log)
end

---Widens the extent to the values that the axis can show.
---@param ... number?
function Extent:include(...)
  for index = 1, select("#", ...) do
    local value = select(index, ...)
    if self:can_show(value) then
      self.low, self.high = math.min(self.low, value * 1.0), math.max(self.high, value * 1.0)
    end
  end
end

---The extent of the x values of lines or a CDF.
---@param model moonstat.ChartModel
---@return moonstat.Extent
function scales.x_extent(model)
  local extent = scales.extent(model.x, { integer = true, binary = true })
  for _, series in ipairs(model.series) do
    extent:include_all(series.x_low)
    extent:include_all(series.x_high)
    if not series.role then
      for _, x in ipairs(series.x) do
        local integer = math.tointeger(x)
        extent.integer = extent.integer and integer ~= nil
        extent.binary = extent.binary and integer ~= nil and integer & (integer - 1) == 0
        extent:include(x)
      end
    end
  end
  return extent
end

---@param values table<any, number>? may have holes
function Extent:include_all(values)
  for _, value in pairs(values or {}) do
    self:include(value)
  end
end

local MAX_DOUBLE = 1.797e308

---@param minimum number
---@return number # 1, 2 or 5 times a power of ten; the smallest that is at least `minimum`
local function nice_step(minimum)
  local power = 10 ^ math.floor(math.log(minimum, 10))
  for _, multiple in ipairs { 1, 2, 5 } do
    if multiple * power >= minimum * (1 - 1e-9) then return multiple * power end
  end
  return 10 * power
end

---@alias moonstat.Tick { value: number, label: string }

---Maps values to positions along an axis.
---@class moonstat.AxisScale
---@field low number
---@field high number
---@field log boolean?
---@field title string raw text, with the unit if the labels lack it
---@field ticks moonstat.Tick[]
---@field omitted integer? ticks that the user gave, and that would overlap
local Scale = {}
Scale.__index = Scale

---A scale with no ticks yet.
---@param low number
---@param high number
---@param log boolean?
---@param title string
---@return moonstat.AxisScale
function scales.new(low, high, log, title)
  return setmetatable({ low = low, high = high, log = log, title = title, ticks = {} }, Scale)
end

local FAR = 1e6

---The position of a value: 0 at the low end, and 1 at the high end.
---@param value number
---@return number # finite
function Scale:position(value)
  local low, high = self.low / 2, self.high / 2 -- halved, to avoid overflow
  if value ~= value or self.log and value <= 0 then return -FAR end
  local position = self.log
      and (math.log(value / 2) - math.log(low)) / (math.log(high) - math.log(low))
    or (value / 2 - low) / (high - low)
  return position == position and math.min(math.max(position, -FAR), FAR) or 0
end

---The position of a value, clamped to the axis.
---@param value number
---@return number
function Scale:fraction(value) return math.min(math.max(self:position(value), 0), 1) end

---@param value number
---@param count integer
---@return integer # which of `count` terminal cells holds the value
function Scale:cell(value, count) return math.floor(self:fraction(value) * (count - 1) + 1.5) end

---@param extent moonstat.Extent
---@param low number
---@param high number
---@param count integer about how many ticks
---@return moonstat.AxisScale
local function linear(extent, low, high, count)
  local axis = extent.axis
  local factor, prefix = ticks.prefix_for(math.max(-low, high), axis)
  local step = nice_step(math.min((high / count - low / count) / factor, 1e308))
  if extent.integer and factor == 1 then step = math.max(step, 1) end
  local first, last = low / factor / step, high / factor / step
  local is_tight = extent.tight or axis.log or math.max(-low, high) > 1e307
  first = (is_tight or axis.min) and math.ceil(first - 1e-9) or math.floor(first + 1e-9)
  last = (is_tight or axis.max) and math.floor(last + 1e-9) or math.ceil(last - 1e-9)
  low, high = math.min(low, first * step * factor), math.max(high, last * step * factor)
  local scale = scales.new(low, high, axis.log, "")
  ticks.set_even(
    scale,
    axis,
    { first = first, last = last, step = step, factor = factor, prefix = prefix }
  )
  return scale
end

---Powers of a base within a range: every `stride`th, or all of them with some multiples.
---@param low number
---@param high number
---@param base number
---@param stride integer
---@param multiples number[]
---@return number[]
local function powers(low, high, base, stride, multiples)
  local values = {}
  local first = math.floor(math.log(low, base)) // stride * stride
  for power = first, math.ceil(math.log(high, base)), stride do
    for _, multiple in ipairs(multiples) do
      local value = multiple * base ^ power
      if value / low >= 1 - 1e-12 and value / high <= 1 + 1e-12 then values[#values + 1] = value end
    end
  end
  return values
end

---@param extent moonstat.Extent
---@param low number
---@param high number
---@param count integer
---@return moonstat.AxisScale
local function logarithmic(extent, low, high, count)
  local axis = extent.axis
  local is_binary = ticks.are_binary(axis, extent.binary) and low > 0.5 and high < 2 ^ 60
  local base = is_binary and 2 or 10
  local values, stride = powers(low, high, base, 1, is_binary and { 1 } or { 1, 2, 5 }), 1
  if #values < 4 and not is_binary then values = powers(low, high, base, 1, { 1, 2, 3, 5, 7 }) end
  while #values > count + 1 do
    local fewer = powers(low, high, base, stride, { 1 })
    if #fewer < 2 or #fewer == 2 and #values == count + 2 then break end
    values, stride = fewer, stride + 1
  end
  local scale = scales.new(low, high, true, "")
  ticks.set(scale, axis, values)
  return scale
end

---@param extent moonstat.Extent
---@param count integer
---@return moonstat.AxisScale
local function scale_with_ticks(extent, count)
  local axis = extent.axis
  local low, high = axis.min or extent.low, axis.max or extent.high
  if low > high then
    low = axis.min or axis.max or 1
    high = low
  end
  if high - low <= math.max(math.max(-low, high) * 1e-12, 1e-300) then
    local margin = math.abs(low) / 10
    if margin < 1e-300 and not extent.axis.log then return linear(extent, 0, 1, count) end
    low, high = math.max(low - margin, -MAX_DOUBLE), math.min(high + margin, MAX_DOUBLE)
  end
  if not extent.axis.log then return linear(extent, low, high, count) end
  local margin = extent.tight and 1 or math.exp((math.log(high) - math.log(low)) * 0.04)
  low = axis.min == low and low or math.max(low / margin, math.min(low, 1e-307))
  high = axis.max == high and high or math.min(high * margin, MAX_DOUBLE)
  return (high / low < 6 and linear or logarithmic)(extent, low, high, count)
end

---The space that ticks need, in pixels or in terminal cells.
---@class moonstat.TickSpacing
---@field preferred number between ticks
---@field label_size fun(label: string): number along the axis, with padding

---The scale with the most ticks whose labels do not overlap.
---@param length number of the axis
---@param spacing moonstat.TickSpacing
---@return moonstat.AxisScale
function Extent:scale(length, spacing)
  local count = math.min(math.max(math.floor(length / spacing.preferred), 4), 12)
  while true do
    local scale, previous_end = scale_with_ticks(self, count), -math.huge
    local given = self.axis.ticks
    if given then
      local function is_inside(value) return value >= scale.low and value <= scale.high end
      ticks.set(scale, self.axis, list.filter(given, is_inside))
    end
    local spaced = list.filter(scale.ticks, function(tick)
      local middle, half = scale:fraction(tick.value) * length, spacing.label_size(tick.label) / 2
      if middle - half < previous_end then return false end
      previous_end = middle + half
      return true
    end)
    -- On a linear axis, the next coarser step may leave only two ticks.
    local is_last = count <= 2 or count == 3 and #spaced > 2 and not scale.log
    if #spaced == #scale.ticks or given or is_last then
      scale.omitted, scale.ticks = given and #scale.ticks - #spaced, spaced
      return scale
    end
    count = count - 1
  end
end

---A value in the axis's unit, with its interval if it has one.
---@param axis moonstat.Axis
---@param value number
---@param low number?
---@param high number?
---@return string
function scales.format(axis, value, low, high)
  local function format(number) return units.public.format(number, axis.unit) end
  if not (low and high) then return format(value) end
  return ("%s (%s to %s)"):format(format(value), format(low), format(high))
end

return scales
