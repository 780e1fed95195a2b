-- Numeric axes: their range, round ticks, and the unit that suits them.
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"
local typeset = require "moonstat.render.chart.typeset"
local units = require "moonstat.util.units"

local ticks = {}

---What an axis has to show.
---@class moonstat.Extent
---@field axis moonstat.Axis
---@field low number
---@field high number
---@field whole boolean? ticks only at whole numbers
---@field binary boolean? logarithmic ticks at powers of two
---@field tight boolean? the axis ends at the data, not at a tick
local Extent = {}
Extent.__index = Extent

---@param axis moonstat.Axis
---@param traits { whole: boolean?, binary: boolean?, tight: boolean? }?
---@return moonstat.Extent
function ticks.extent(axis, traits)
  return setmetatable(
    list.merge(traits, { axis = axis, low = math.huge, high = -math.huge }),
    Extent
  )
end

---Whether a value has a place on the axis.
---@param value number?
---@return boolean
function Extent:admits(value)
  return value ~= nil and math.abs(value * 1.0) < math.huge and (value > 0 or not self.axis.log)
end

---Widens the extent to those of the values that have a place.
---@param ... number?
function Extent:include(...)
  for index = 1, select("#", ...) do
    local value = select(index, ...)
    if self:admits(value) then
      self.low, self.high = math.min(self.low, value * 1.0), math.max(self.high, value * 1.0)
    end
  end
end

local LARGEST = 1.797e308
local DECIMAL = { [0] = "", "k", "M", "G", "T", "P" }
local SMALL = { [-4] = "p", [-3] = "n", [-2] = "µ", [-1] = "m", [0] = "" }
local BINARY = { [0] = "", "Ki", "Mi", "Gi", "Ti", "Pi" }

---@param unit string?
---@return boolean
local function is_bytes(unit) return unit == "B" or unit == "B/s" end

---Whether a prefix goes with the unit. With any other, it follows each number: 1.5M.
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

---A number with as many digits as tell it from one that is `step` away.
---@param value number
---@param step number
---@return string
local function spell(value, step)
  if value == 0 then return "0" end
  local size, last = math.abs(value), math.floor(math.log(step, 10) + 1e-9)
  local digits
  if size >= 1e9 or size < 1e-5 then
    local precision = math.max(math.floor(math.log(size, 10) + 1e-9) - last + 1, 1)
    digits = ("%." .. precision .. "g"):format(size):gsub("e%+?(%-?)0*", "e%1")
  else
    local whole, fraction = ("%." .. math.max(-last, 0) .. "f"):format(size):match "(%d+)(.*)"
    digits = text.grouped(whole) .. fraction
  end
  return (value < 0 and "−" or "") .. digits
end

---@param least number
---@return number # the first of 1, 2 or 5 times a power of ten that is no less
local function round_step(least)
  local power = 10 ^ math.floor(math.log(least, 10))
  for _, multiple in ipairs { 1, 2, 5 } do
    if multiple * power >= least * (1 - 1e-9) then return multiple * power end
  end
  return 10 * power
end

---@class moonstat.Ruler
---@field low number
---@field high number
---@field log boolean?
---@field title string
---@field ticks { value: number, label: string }[]

---@param extent moonstat.Extent
---@param low number
---@param high number
---@param count integer about how many ticks
---@return moonstat.Ruler
local function linear(extent, low, high, count)
  local axis = extent.axis
  local factor, prefix = prefix_for(math.max(-low, high), axis.unit)
  local step = round_step(math.min((high / count - low / count) / factor, 1e308))
  if extent.whole and factor == 1 then step = math.max(step, 1) end
  local first, last = low / factor / step, high / factor / step
  if extent.tight or axis.log or math.max(-low, high) > 1e307 then
    first, last = math.ceil(first - 1e-9), math.floor(last + 1e-9)
  else
    first, last = math.floor(first + 1e-9), math.ceil(last - 1e-9)
    low, high = math.min(low, first * step * factor), math.max(high, last * step * factor)
  end
  local unit = axis.unit or ""
  local is_joined = takes_prefix(unit)
  local ruler = { low = low, high = high, log = axis.log, ticks = {}, title = axis.label }
  if unit ~= "" then
    ruler.title = ("%s (%s%s)"):format(axis.label, is_joined and prefix or "", unit)
  end
  for index = first, last do
    local label = spell(index * step, step) .. ((is_joined or index == 0) and "" or prefix)
    table.insert(ruler.ticks, { value = index * step * factor, label = label })
  end
  return ruler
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
      values[#values + 1] = value >= low and value <= high and value or nil
    end
  end
  return values
end

---Over several powers, no one prefix suits: each tick carries its own.
---@param extent moonstat.Extent
---@param low number
---@param high number
---@param count integer
---@return moonstat.Ruler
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
  local is_joined = takes_prefix(unit)
  local ruler = { low = low, high = high, log = true, title = axis.label }
  if unit ~= "" and not is_joined then ruler.title = ("%s (%s)"):format(axis.label, unit) end
  ruler.ticks = list.map(values, function(value)
    -- Only a prefix of the ticks' own base leaves them round.
    local like = is_binary and "B" or is_bytes(unit) and "Hz" or unit
    local factor, prefix = prefix_for((is_joined or value >= 2 ^ 14) and value or 0, like)
    local digits = spell(value / factor, value / factor)
    return { value = value, label = digits .. (is_joined and " " .. prefix .. unit or prefix) }
  end)
  return ruler
end

---@param extent moonstat.Extent
---@param count integer
---@return moonstat.Ruler
local function ruler_of(extent, count)
  local low, high = extent.low, extent.high
  if low > high then
    low, high = 1, 1
  end
  if high - low <= math.max(math.max(-low, high) * 1e-12, 1e-300) then
    local margin = math.abs(low) / 10
    if margin < 1e-300 and not extent.axis.log then return linear(extent, 0, 1, count) end
    low, high = math.max(low - margin, -LARGEST), math.min(high + margin, LARGEST)
  end
  if not extent.axis.log then return linear(extent, low, high, count) end
  local margin = extent.tight and 1 or math.exp((math.log(high) - math.log(low)) * 0.04)
  low, high = math.max(low / margin, math.min(low, 1e-307)), math.min(high * margin, LARGEST)
  return (high / low < 6 and linear or logarithmic)(extent, low, high, count)
end

---How far along a ruler a value lies, from 0 to 1. What lies beyond an end is put at that end.
---@param ruler moonstat.Ruler
---@param value number
---@return number
function ticks.share(ruler, value)
  local low, high = ruler.low, ruler.high
  if value <= low or value ~= value then return 0 end
  if value >= high then return 1 end
  if ruler.log then return (math.log(value) - math.log(low)) / (math.log(high) - math.log(low)) end
  return (value / 2 - low / 2) / (high / 2 - low / 2) -- in halves, which cannot overflow
end

---The ruler with the most ticks whose labels have room.
---@param extent moonstat.Extent
---@param length number in pixels
---@param is_across boolean
---@return moonstat.Ruler
function ticks.ruler(extent, length, is_across)
  local count = math.min(math.max(math.floor(length / (is_across and 60 or 36)), 4), 12)
  while true do
    local ruler, reached = ruler_of(extent, count), -math.huge
    local spaced = list.filter(ruler.ticks, function(tick)
      local middle = ticks.share(ruler, tick.value) * length
      local half = is_across and typeset.width(tick.label) / 2 + 5 or typeset.LINE / 2 + 1
      if middle - half < reached then return false end
      reached = middle + half
      return true
    end)
    if #spaced == #ruler.ticks or count == 3 then
      ruler.ticks = spaced
      return ruler
    end
    count = count - 1
  end
end

---A value for a tooltip, with its interval if it has one.
---@param axis moonstat.Axis
---@param value number
---@param low number?
---@param high number?
---@return string
function ticks.describe(axis, value, low, high)
  local function format(number) return units.public.format(number, axis.unit) end
  if not (low and high) then return format(value) end
  return ("%s (%s to %s)"):format(format(value), format(low), format(high))
end

return ticks
