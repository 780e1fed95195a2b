-- A frame as a paper prints it: significant digits, one unit to a column, and each interval beside
-- its value. Cells are padded with spaces as wide as a digit or a point, so that the points align.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local formatting = require "moonstat.render.formatting"
local list = require "moonstat.util.list"
local row_units = require "moonstat.frame.row_units"
local text = require "moonstat.util.text"
local units = require "moonstat.util.units"

local DIGIT_SPACE, POINT_SPACE = formatting.DIGIT_SPACE, formatting.POINT_SPACE

-- stylua: ignore
local RAISED = {
  ["-"] = "⁻", ["0"] = "⁰", ["1"] = "¹", ["2"] = "²", ["3"] = "³", ["4"] = "⁴", ["5"] = "⁵",
  ["6"] = "⁶", ["7"] = "⁷", ["8"] = "⁸", ["9"] = "⁹",
}

---@param exponent integer
---@return string
local function power_of_ten(exponent) return "×10" .. tostring(exponent):gsub(".", RAISED) end

---@param value number?
---@return boolean
local function is_sized(value) return value ~= nil and value ~= 0 and math.abs(value) < math.huge end

---@param value number
---@param digits integer
---@return string mantissa, integer exponent
local function scientific(value, digits)
  local mantissa, exponent = ("%." .. digits - 1 .. "e"):format(value):match "^(.*)e(.*)$"
  return mantissa, tonumber(exponent) --[[@as integer]]
end

---@param value number
---@param digits integer
---@return string
local function significant(value, digits)
  if not is_sized(value) then return value == 0 and "0" or value > 0 and "∞" or "-∞" end
  local mantissa, exponent = scientific(value, digits)
  if exponent < -4 or exponent >= math.max(digits, 7) then
    return mantissa .. power_of_ten(exponent)
  end
  local decimals = math.max(digits - 1 - exponent, 0)
  return ("%." .. decimals .. "f"):format(tonumber(mantissa .. "e" .. exponent))
end

---A margin or a bound ends at the same decimal place as its value, but never loses its first digit.
---@param number number
---@param value number
---@param digits integer
---@return string
local function beside(number, value, digits)
  if not (is_sized(number) and is_sized(value)) then return significant(number, digits) end
  local last_place = select(2, scientific(value, digits)) - digits + 1
  local function kept(exponent) return math.max(1, math.min(exponent - last_place + 1, digits)) end
  local mantissa, exponent = scientific(number, kept(select(2, scientific(number, 17))))
  -- Rounding may carry into a new digit: 9.96 beside 58.8 is 10.0.
  return significant(tonumber(mantissa .. "e" .. exponent) or number, kept(exponent))
end

---How a column is shown: `apply` converts its values to the unit that `label` names.
---@class moonstat.ColumnScale
---@field label string
---@field apply fun(value: number): number

---@type moonstat.ColumnScale
local UNSCALED = { label = "", apply = function(value) return value end }

---The scale for the median size of some values. Their own unit or an earlier column's is preferred.
---@param values number[]
---@param unit string
---@param earlier table<string, moonstat.ColumnScale[]> by unit; a new scale is added
---@return moonstat.ColumnScale
local function scale_for(values, unit, earlier)
  local sizes = list.map(list.filter(values, is_sized), math.abs)
  table.sort(sizes)
  local typical, own = sizes[(#sizes + 1) // 2], list.merge(UNSCALED, { label = unit })
  local is_base = units.public.base(unit) == unit
  earlier[unit] = earlier[unit] or { not is_base and own or nil }
  for _, scale in ipairs(earlier[unit]) do
    local size = typical and scale.apply(typical) or 1
    if size >= 0.01 and size < 1e4 then return scale end
  end
  if not typical then return own end
  local divisor, label = units.prefix_for(typical, unit)
  local size = units.public.convert(typical, unit) / divisor
  if size >= 1e6 then
    local exponent = select(2, scientific(size, 17)) // 3 * 3
    divisor = divisor * 10.0 ^ exponent
    label = power_of_ten(exponent) .. (label ~= "" and " " or "") .. label
  end
  if label == unit then return own end
  local function apply(value) return units.public.convert(value, unit) / divisor end
  table.insert(earlier[unit], { label = label, apply = apply })
  return earlier[unit][#earlier[unit]]
end

---@class moonstat.RowScales
---@field [integer] moonstat.ColumnScale
---@field shared string? the label, if all rows have the same

---Columns in each row's own `unit` get a scale for each metric.
---@param frame moonstat.Frame
---@param names string[] of those columns, without their standard deviations and bounds
---@return moonstat.RowScales
local function row_scales(frame, names)
  local unit_cells, metrics =
    frame:column "unit", frame:has "metric" and frame:column "metric" or {}
  local groups, by_key, earlier = {}, {}, {}
  for row = 1, #frame do
    local unit = tostring(unit_cells[row] or "")
    local key = unit .. "\0" .. tostring(metrics[row])
    by_key[key] = by_key[key] or { unit = unit }
    groups[row] = by_key[key]
    for _, name in ipairs(names) do
      groups[row][#groups[row] + 1] = frame:column(name)[row]
    end
  end
  local scales, is_uniform = {}, true
  for row, group in ipairs(groups) do
    group.scale = group.scale or scale_for(group, group.unit, earlier)
    scales[row], is_uniform = group.scale, is_uniform and group.scale.label == groups[1].scale.label
  end
  scales.shared = is_uniform and (scales[1] or UNSCALED).label or nil
  return scales
end

---The columns that are shown inside another: two bounds, or else a mean's standard deviation.
---@param frame moonstat.Frame
---@param name string
---@return string[]
local function companions_of(frame, name)
  local unit_of = frame.meta.units or {}
  local function fits(other)
    return other ~= name
      and frame:has(other)
      and columns.is_numeric(frame:column(other))
      and (unit_of[other] or unit_of[name]) == unit_of[name]
  end
  if not columns.is_numeric(frame:column(name)) or name:find "_low$" or name:find "_high$" then
    return {}
  end
  if fits(name .. "_low") and fits(name .. "_high") then
    return { name .. "_low", name .. "_high" }
  end
  local deviation = name:gsub("%f[%a]mean%f[%A]", "stdev")
  return { fits(deviation) and deviation or nil }
end

---Pads numbers on the right, so that their points align when they do.
---@param numbers table<integer, string> by row
local function align(numbers)
  local function fraction_of(number) return number:match "%..*" or number:match "×.*" or "" end
  local longest = 0
  for _, number in pairs(numbers) do
    if not number:find "×" then longest = math.max(longest, #fraction_of(number)) end
  end
  for row, number in pairs(numbers) do
    local lacking = longest - #fraction_of(number)
    if lacking > 0 then
      local first = lacking == longest and POINT_SPACE or DIGIT_SPACE
      numbers[row] = number .. first .. DIGIT_SPACE:rep(lacking - 1)
    end
  end
end

---Zeros must not stand in for digits that the interval resolves: 10003 ± 2 is not 10000 ± 2.
---@param value number
---@param margin number?
---@param digits integer
---@return integer
local function digits_for(value, margin, digits)
  if not (margin and is_sized(margin) and is_sized(value)) then return digits end
  local last_place = math.max(select(2, scientific(margin, 1)), 0)
  local exponent = select(2, scientific(value, 17))
  return exponent < 7 and math.max(digits, exponent - last_place + 1) or digits
end

---What follows each value: `± 0.2` if that describes every row, and otherwise `[1.1, 1.6]`.
---@param values table<integer, number> by row, like the others
---@param low table<integer, number> or the standard deviations
---@param high table<integer, number>?
---@param digits table<integer, integer>
---@return table<integer, string>
local function intervals_of(values, low, high, digits)
  local margins, ranges, is_symmetric = {}, {}, true
  for row, value in pairs(values) do
    local function shown(number) return number and beside(number, value, digits[row]) or "?" end
    if not high then
      margins[row] = low[row] and "± " .. shown(low[row])
    elseif low[row] or high[row] then
      ranges[row] = ("[%s, %s]"):format(shown(low[row]), shown(high[row]))
      local below, above = value - (low[row] or -math.huge), (high[row] or math.huge) - value
      is_symmetric = is_symmetric
        and below >= 0
        and above >= 0
        and below + above < math.huge
        and (shown(below) == shown(above) or math.abs(above - below) <= 1e-9 * above)
      margins[row] = "± " .. shown(above)
    end
  end
  return is_symmetric and margins or ranges
end

---@param frame moonstat.Frame
---@param names string[] a column and its companions
---@param digits integer
---@param scales moonstat.RowScales? if the column is in each row's own unit
---@param earlier table<string, moonstat.ColumnScale[]>
---@return moonstat.FormattedColumn
local function number_column(frame, names, digits, scales, earlier)
  local name, column = names[1], frame:column(names[1])
  local known, stem, named = (frame.meta.units or {})[name], units.public.split_header(name)
  local unit = type(known) == "string" and known or named or ""
  -- Rounding would rename a row by its parameter, and falsify a count.
  local is_count = column.type == "integer" and not known and units.public.base(unit) ~= "s"
  local is_exact = not names[2] and (is_count or list.set(frame.meta.parameters or {})[name])
  local scale = list.merge(UNSCALED, { label = unit })
  if scales then
    scale.label = scales.shared or ""
  elseif unit ~= "" and not is_exact then
    scale = scale_for(core.take(column, core.where(column)):values(), unit, earlier)
  end
  local scaled = list.map(names, function(each)
    local own, values = frame:column(each), {}
    for row = 1, #frame do
      local apply = not is_exact and scales and scales[row].apply or scale.apply
      values[row] = own[row] and apply(own[row])
    end
    return values
  end)
  local cells, row_digits = {}, {}
  for row, value in pairs(scaled[1]) do
    local last = scaled[2] and scaled[#scaled][row]
    row_digits[row] = digits_for(value, last and scaled[3] and last - value or last, digits)
    cells[row] = is_exact and core.format_number(value) or significant(value, row_digits[row])
  end
  align(cells)
  local header = (named == unit and stem or name) .. (#names == 2 and " ± stdev" or "")
  local is_told = scale.label == "" or scale.label == header
  cells[0] = text.printable(is_told and header or ("%s (%s)"):format(header, scale.label))
  local formatted = formatting.column(frame, name, cells)
  local intervals = scaled[2] and intervals_of(scaled[1], scaled[2], scaled[3], row_digits)
  formatted.intervals = intervals and next(intervals) and intervals
  return formatted
end

---@param frame moonstat.Frame
---@param digits integer
---@return moonstat.FormattedColumn[]
return function(frame, digits)
  frame = row_units.restored(frame)
  local names, companions = frame:names(), {}
  for _, name in ipairs(frame:names()) do
    companions[name] = companions_of(frame, name)
    names = companions[name][1] and list.without(names, companions[name]) or names
  end
  local function is_by_row(name)
    local is_marked = (frame.meta.units or {})[name] == true and frame:has "unit"
    return is_marked and columns.is_numeric(frame:column(name))
  end
  local by_row, earlier = list.filter(names, is_by_row), {}
  local scales = by_row[1] and row_scales(frame, by_row)
  local benchmarks = frame:has "benchmark" and columns.distinct(frame:column "benchmark") or {}
  local is_unnamed = #benchmarks == 1 and benchmarks[1] == "default"
  if is_unnamed then names = list.without(names, { "benchmark" }) end
  if scales and scales.shared then names = list.without(names, { "unit" }) end
  return list.map(names, function(name)
    if name == "unit" and scales then
      return formatting.plain(frame, name, list.map(scales, function(scale) return scale.label end))
    elseif not columns.is_numeric(frame:column(name)) then
      return formatting.plain(frame, name)
    end
    local shown = list.union({ name }, companions[name])
    return number_column(frame, shown, digits, is_by_row(name) and scales or nil, earlier)
  end)
end
