-- Numeric axes, for graphics and the terminal alike: limits, round ticks and unit prefixes.
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"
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
  return setmetatable(
    list.merge(options, { axis = axis, low = math.huge, high = -math.huge }),
    Extent
  )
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
    if not series.is_ideal then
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
local DECIMAL = { [0] = "", "k", "M", "G", "T", "P" }
local SMALL = { [-4] = "p", [-3] = "n", [-2] = "µ", [-1] = "m", [0] = "" }
local BINARY = { [0] = "", "Ki", "Mi", "Gi", "Ti", "Pi" }

---@param unit string?
---@return boolean
local function is_bytes(unit) return unit == "B" or unit == "B/s" end

---Whether a prefix attaches to the unit (ms). Otherwise it follows each number (1.5M).
---@param unit string
---@return boolean
local function takes_prefix(unit) return unit == "s" or unit == "Hz" or is_bytes(unit) end

---@param size number
---@param unit string?
---@return number factor, string prefix
local function prefix_for(size, unit)
  local prefixes = unit == "s" and SMALL
    or is_bytes(unit) and BINARY
    or (unit == "Hz" or size >= 1e5) and DECIMAL
  if not prefixes or size == 0 or size >= 1e18 then return 1, "" end
  local step = is_bytes(unit) and 1024 or 1000
  local power = math.min(math.max(math.floor(math.log(size, step) + 1e-9), -4), 5)
  if not prefixes[power] then return 1, "" end
  return step ^ power, prefixes[power]
end

---Formats a number with enough digits to distinguish it from one that is `step` away.
---@param value number
---@param step number
---@return string
local function format_number(value, step)
  if value == 0 then return "0" end
  local size, last = math.abs(value), math.floor(math.log(step, 10) + 1e-9)
  local digits
  if size >= 1e9 or size < 1e-5 then
    local precision = math.max(math.floor(math.log(size, 10) + 1e-9) - last + 1, 1)
    digits = ("%." .. precision .. "g"):format(size):gsub("e%+?(%-?)0*", "e%1")
  else
    local whole, fraction = ("%." .. math.max(-last, 0) .. "f"):format(size):match "(%d+)(.*)"
    digits = text.group_digits(whole) .. fraction
  end
  return (value < 0 and "−" or "") .. digits
end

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

---The position of a value, from 0 to 1. Values beyond the limits are clamped.
---@param value number
---@return number
function Scale:fraction(value)
  local low, high = self.low, self.high
  if value <= low or value ~= value then return 0 end
  if value >= high then return 1 end
  if self.log then return (math.log(value) - math.log(low)) / (math.log(high) - math.log(low)) end
  return (value / 2 - low / 2) / (high / 2 - low / 2) -- halved, to avoid overflow
end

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
  local factor, prefix = prefix_for(math.max(-low, high), axis.unit)
  local step = nice_step(math.min((high / count - low / count) / factor, 1e308))
  if extent.integer and factor == 1 then step = math.max(step, 1) end
  local first, last = low / factor / step, high / factor / step
  if extent.tight or axis.log or math.max(-low, high) > 1e307 then
    first, last = math.ceil(first - 1e-9), math.floor(last + 1e-9)
  else
    first, last = math.floor(first + 1e-9), math.ceil(last - 1e-9)
    low, high = math.min(low, first * step * factor), math.max(high, last * step * factor)
  end
  local unit = axis.unit or ""
  local prefixes_unit = takes_prefix(unit)
  local scale = scales.new(low, high, axis.log, axis.label)
  if unit ~= "" then
    scale.title = ("%s (%s%s)"):format(axis.label, prefixes_unit and prefix or "", unit)
  end
  for index = first, last do
    local label = format_number(index * step, step)
      .. ((prefixes_unit or index == 0) and "" or prefix)
    table.insert(scale.ticks, { value = index * step * factor, label = label })
  end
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

---No single prefix suits several orders of magnitude, so each tick has its own.
---@param extent moonstat.Extent
---@param low number
---@param high number
---@param count integer
---@return moonstat.AxisScale
local function logarithmic(extent, low, high, count)
  local axis, unit = extent.axis, extent.axis.unit or ""
  local is_binary = (extent.binary and not takes_prefix(unit) or is_bytes(unit))
    and low > 0.5
    and high < 2 ^ 60
  local base = is_binary and 2 or 10
  local values, stride = powers(low, high, base, 1, is_binary and { 1 } or { 1, 2, 5 }), 1
  if #values < 4 and not is_binary then values = powers(low, high, base, 1, { 1, 2, 3, 5, 7 }) end
  while #values > count + 1 do
    local fewer = powers(low, high, base, stride, { 1 })
    if #fewer < 2 then break end
    values, stride = fewer, stride + 1
  end
  local prefixes_unit = takes_prefix(unit)
  local scale = scales.new(low, high, true, axis.label)
  if unit ~= "" and not prefixes_unit then scale.title = ("%s (%s)"):format(axis.label, unit) end
  scale.ticks = list.map(values, function(value)
    -- Only a prefix of the ticks' own base leaves them round.
    local prefix_unit = is_binary and "B" or is_bytes(unit) and "Hz" or unit
    local factor, prefix =
      prefix_for((prefixes_unit or value >= 2 ^ 14) and value or 0, prefix_unit)
    local digits = format_number(value / factor, value / factor)
    return { value = value, label = digits .. (prefixes_unit and " " .. prefix .. unit or prefix) }
  end)
  return scale
end

---@param extent moonstat.Extent
---@param count integer
---@return moonstat.AxisScale
local function scale_with_ticks(extent, count)
  local low, high = extent.low, extent.high
  if low > high then
    low, high = 1, 1
  end
  if high - low <= math.max(math.max(-low, high) * 1e-12, 1e-300) then
    local margin = math.abs(low) / 10
    if margin < 1e-300 and not extent.axis.log then return linear(extent, 0, 1, count) end
    low, high = math.max(low - margin, -MAX_DOUBLE), math.min(high + margin, MAX_DOUBLE)
  end
  if not extent.axis.log then return linear(extent, low, high, count) end
  local margin = extent.tight and 1 or math.exp((math.log(high) - math.log(low)) * 0.04)
  low, high = math.max(low / margin, math.min(low, 1e-307)), math.min(high * margin, MAX_DOUBLE)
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
    local spaced = list.filter(scale.ticks, function(tick)
      local middle, half = scale:fraction(tick.value) * length, spacing.label_size(tick.label) / 2
      if middle - half < previous_end then return false end
      previous_end = middle + half
      return true
    end)
    if #spaced == #scale.ticks or count == 3 then
      scale.ticks = spaced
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
