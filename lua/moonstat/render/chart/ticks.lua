-- The labels of an axis's ticks, in one style, and the unit that its title then needs.
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"
local units = require "moonstat.util.units"

local ticks = {}

---@param unit string?
---@return boolean
local function is_bytes(unit) return unit == "B" or unit == "B/s" end

---Whether a prefix attaches to the unit (ms). Otherwise it follows each number (1.5M).
---@param unit string
---@return boolean
local function takes_prefix(unit) return unit == "s" or unit == "Hz" or is_bytes(unit) end

---The unit whose prefixes an axis takes: a column in MB or GB/s keeps to decimal ones.
---@param axis moonstat.Axis
---@return string?
local function prefix_unit(axis)
  return is_bytes(axis.unit) and units.scale(axis.column_unit or "").places > 0 and "Hz"
    or axis.unit
end

---@param axis moonstat.Axis
---@param unit string as it is shown
---@return string
local function title_of(axis, unit)
  if unit == "" or axis.label:find("(" .. unit .. ")", 1, true) then return axis.label end
  return axis.label == axis.column_unit and unit or ("%s (%s)"):format(axis.label, unit)
end

---@param size number
---@param unit string?
---@return number factor, string prefix
local function prefix_for(size, unit)
  local prefixes = unit == "s" and units.SMALL_PREFIXES
    or is_bytes(unit) and units.BINARY_PREFIXES
    or (unit == "Hz" or size >= 1e5) and units.DECIMAL_PREFIXES
  if not prefixes or size == 0 or size >= 1e18 then return 1, "" end
  local step = is_bytes(unit) and 1024 or 1000
  local power = math.min(math.max(math.floor(math.log(size, step) + 1e-9), -4), 5)
  if not prefixes[power] then return 1, "" end
  return step ^ power, prefixes[power]
end

---Formats a number with enough digits to distinguish it from one that is `step` away.
---@param value number
---@param step number
---@param has_exponent boolean
---@return string
local function format_number(value, step, has_exponent)
  if value == 0 then return "0" end
  local size, last = math.abs(value), math.floor(math.log(step, 10) + 1e-9)
  local digits
  if has_exponent then
    local precision = math.max(math.floor(math.log(size, 10) + 1e-9) - last + 1, 1)
    digits = ("%." .. precision - 1 .. "e"):format(size):gsub("%.?0*e%+?(%-?)0*(%d)", "e%1%2")
  else
    local whole, fraction = ("%." .. math.max(-last, 0) .. "f"):format(size):match "(%d+)(.*)"
    digits = text.group_digits(whole) .. fraction
  end
  return (value < 0 and "−" or "") .. digits
end

---@param size number
---@return boolean
local function needs_exponent(size) return size ~= 0 and (size >= 1e9 or size < 1e-5) end

---@param value number
---@return number # the place of its last digit, of at most six
local function last_place(value)
  local digits, exponent = ("%.5e"):format(value):match "%.(%d-)0*e(.*)"
  return 10.0 ^ ((tonumber(exponent) or 0) - #digits)
end

---The one prefix that suits an axis.
---@param size number its largest value
---@param axis moonstat.Axis
---@return number factor, string prefix
function ticks.prefix_for(size, axis) return prefix_for(size, prefix_unit(axis)) end

---Whether a logarithmic axis reads best with ticks at powers of two.
---@param axis moonstat.Axis
---@param has_powers boolean? all its values are such
---@return boolean
function ticks.are_binary(axis, has_powers)
  return has_powers and not takes_prefix(axis.unit or "") or is_bytes(prefix_unit(axis))
end

---Ticks at each multiple of a step from `first` to `last`, all with one prefix of size `factor`.
---@param scale moonstat.AxisScale changed in place
---@param axis moonstat.Axis
---@param run { first: integer, last: integer, step: number, factor: number, prefix: string }
function ticks.set_even(scale, axis, run)
  local unit, suffix = axis.unit or "", run.prefix
  if takes_prefix(unit) then
    unit, suffix = run.prefix .. unit, ""
  end
  scale.title, scale.ticks = title_of(axis, unit), {}
  local has_exponent = needs_exponent(math.max(-run.first, run.last) * run.step)
  for index = run.first, run.last do
    local label = format_number(index * run.step, run.step, has_exponent)
      .. (index == 0 and "" or suffix)
    table.insert(scale.ticks, { value = index * run.step * run.factor, label = label })
  end
end

---Ticks at given values. No single prefix suits several orders of magnitude, so each has its own.
---@param scale moonstat.AxisScale changed in place
---@param axis moonstat.Axis
---@param values number[]
function ticks.set(scale, axis, values)
  local unit, largest, is_binary = axis.unit or "", 0.0, prefix_unit(axis) ~= "Hz"
  for _, value in ipairs(values) do
    largest = math.max(largest, math.abs(value))
    is_binary = is_binary and (math.abs(value) < 1000 or value % 1024 == 0 and value % 1000 ~= 0)
  end
  local has_unit = takes_prefix(unit)
  local has_prefixes = has_unit or largest >= (is_binary and 2 ^ 14 or 1e5)
  local prefixes_of = unit == "s" and unit or is_binary and "B" or "Hz"
  local function scaled(value)
    local factor, prefix = prefix_for(has_prefixes and math.abs(value) or 0, prefixes_of)
    return value / factor, prefix
  end
  local has_exponent = false
  for _, value in ipairs(values) do
    has_exponent = has_exponent or needs_exponent(math.abs((scaled(value))))
  end
  scale.title = title_of(axis, has_unit and "" or unit)
  scale.ticks = list.map(values, function(value)
    local shown, prefix = value, ""
    if not has_exponent then
      shown, prefix = scaled(value)
    end
    local suffix = has_unit and " " .. prefix .. unit or prefix
    return { value = value, label = format_number(shown, last_place(shown), has_exponent) .. suffix }
  end)
end

return ticks
