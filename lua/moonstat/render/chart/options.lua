-- The options of charts: which kind takes which, and their checked forms.
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"
local units = require("moonstat.util.units").public

local chart_options = {}

---@class moonstat.PageOptions
---@field title string?
---@field width number|string? In pixels at 96 to the inch, or as "3.3in", "85mm", "8cm" or "240pt".
---@field height number|string? The chart grows, with a note, if its labels need more.
---@field font_size number? In points; 8.25 by default. Lines and markers grow with it.
---@field legend "top"|"bottom"|"right"|"none"|nil

---@class moonstat.FigureOptions: moonstat.PageOptions
---@field columns integer? Panels in a row.
---@field share "both"|"x"|"y"|"none"|nil Which axes get one range, if their labels agree.

---@class moonstat.LabelOptions: moonstat.PageOptions
---@field x_label string?
---@field y_label string?

---A value on an axis: a number in the unit of its column, or text with a unit, such as "5 ms".
---@alias moonstat.AxisValue number|string

---One or more lines: `1`, `{ 1, 2 }`, or with labels `{ peak = 900, copy = "750 GB/s" }`.
---@alias moonstat.References moonstat.AxisValue|table

---@class moonstat.AxisOptions: moonstat.FigureOptions, moonstat.LabelOptions
---@field x string|string[]? The column on the x axis; categories may be made of several.
---@field by string|string[]? The columns that distinguish series.
---@field facet string|string[]? Draws a panel for each value of these columns.
---@field order string[]? Series, categories and panels of these names come first, in this order.
---@field colours table? A list, or a table by the series' name, of "#rrggbb" or colour names.
---@field reference moonstat.References? Lines across the y axis.
---@field y_limits moonstat.AxisValue[]? The two ends; `false` leaves one to the data.
---@field y_ticks moonstat.AxisValue[]?
---@field log_y boolean?

---@class moonstat.NumericXOptions: moonstat.AxisOptions
---@field x_reference moonstat.References? Lines across the x axis.
---@field x_limits moonstat.AxisValue[]?
---@field x_ticks moonstat.AxisValue[]?
---@field log_x boolean?

---@class moonstat.BoxOptions: moonstat.AxisOptions
---@field y string|string[]? The column of values.

---@class moonstat.IntervalOptions: moonstat.BoxOptions
---@field low string? With `high`, the columns of an error bar or a band.
---@field high string?

---@class moonstat.BarsOptions: moonstat.IntervalOptions
---@field stacked boolean?

---@class moonstat.PointOptions: moonstat.IntervalOptions, moonstat.NumericXOptions
---@field x_low string? With `x_high`, the columns of a horizontal error bar.
---@field x_high string?
---@field label string? The column of the text beside each point.
---@field markers table|false|nil Like `colours`: circle, square, triangle, diamond, down or ring.

---@class moonstat.ScatterOptions: moonstat.PointOptions
---@field fit "linear"|"quadratic"|"power"|"amdahl"|"usl"|nil Adds a fitted curve to each series.
---@field ideal boolean|"weak"|nil Adds perfect scaling through the first point of each series.

---@class moonstat.LinesOptions: moonstat.ScatterOptions
---@field row_order boolean? Joins the rows in their order, and averages none.
---@field error_bars boolean? In place of a band.
---@field dashed boolean?

---@class moonstat.RooflineOptions: moonstat.PointOptions
---@field peak moonstat.References? The compute ceilings, in the unit of `y`.
---@field bandwidth moonstat.References? The memory ceilings, in the unit of `y` over that of `x`.

---@class moonstat.HistogramOptions: moonstat.NumericXOptions
---@field bins integer?

---@class moonstat.HeatmapOptions: moonstat.FigureOptions, moonstat.LabelOptions
---@field x string|string[]?
---@field y string|string[]? The columns that name the rows of a heat map.
---@field value string? The column that colours a heat map.
---@field facet string|string[]?
---@field order string[]?

---@class moonstat.TimelineOptions: moonstat.LabelOptions
---@field start string? With `finish`, the columns of a timeline's ranges.
---@field finish string?
---@field label string? The column of the text in each range.
---@field depth string? The column of each range's level of nesting, from 0.
---@field by string|string[]?

-- luacheck: no max comment line length
---@class moonstat.ChartOptions: moonstat.LinesOptions, moonstat.BarsOptions, moonstat.RooflineOptions, moonstat.HistogramOptions, moonstat.HeatmapOptions, moonstat.TimelineOptions

local NAMES, SIZE, LINES = "string|table", "number|string", "number|string|table"

-- stylua: ignore
chart_options.FIGURE = {
  title = "string", width = SIZE, height = SIZE, font_size = "number", legend = "string",
  columns = "integer", share = "string",
}

-- Every kind accepts them all, so that one table can style several charts.
-- stylua: ignore
local OPTIONS = list.merge(chart_options.FIGURE, {
  x = NAMES, y = NAMES, by = NAMES, facet = NAMES, value = "string", label = "string",
  low = "string", high = "string", x_low = "string", x_high = "string",
  start = "string", finish = "string", depth = "string",
  stacked = "boolean", bins = "integer", row_order = "boolean", error_bars = "boolean",
  ideal = "boolean|string", fit = "string", peak = LINES, bandwidth = LINES,
  reference = LINES, x_reference = LINES, log_x = "boolean", log_y = "boolean",
  x_limits = "table", y_limits = "table", x_ticks = "table", y_ticks = "table",
  x_label = "string", y_label = "string",
  order = "table", colours = "table", markers = "table|boolean", dashed = "boolean",
})

local CHOICES = {
  legend = { "top", "bottom", "right", "none" },
  share = { "both", "x", "y", "none" },
  fit = { "linear", "quadratic", "power", "amdahl", "usl" },
  ideal = { "weak" },
}

local PIXELS = { [""] = 1, px = 1, pt = 96 / 72, mm = 96 / 25.4, cm = 96 / 2.54, ["in"] = 96 }
local MAX_SIZE = 100000

---@param size number|string|nil
---@param name string
---@return number?
local function in_pixels(size, name)
  if type(size) == "string" then
    local digits, unit = size:match "^(.-)%s*(%a*)$"
    size = tonumber(digits) and PIXELS[unit] and tonumber(digits) * PIXELS[unit]
      or errors.misuse(("the %s '%s' is not in px, pt, mm, cm or in"):format(name, size))
  end
  if size and (size ~= size or size < 1 or size > MAX_SIZE) then
    errors.misuse(("the %s should be from 1 to 100,000 pixels"):format(name))
  end
  return size --[[@as number?]]
end

---A checked copy, with sizes in pixels.
---@param given table?
---@param known table<string, string>? those of any chart by default
---@return moonstat.ChartOptions
function chart_options.check(given, known)
  local options = list.merge(errors.check_options(given, known or OPTIONS))
  for name, choices in pairs(CHOICES) do
    if type(options[name]) == "string" and not list.set(choices)[options[name]] then
      errors.misuse(errors.unknown(name, options[name], choices))
    end
  end
  for _, prefix in ipairs { "", "x_" } do
    if (options[prefix .. "low"] == nil) ~= (options[prefix .. "high"] == nil) then
      errors.misuse(("the options '%slow' and '%shigh' go together"):format(prefix, prefix))
    end
  end
  local font_size = options.font_size or 8
  if font_size ~= font_size or font_size < 4 or font_size > 72 then
    errors.misuse "the font size should be from 4 to 72 points"
  end
  if (options.columns or 1) < 1 then errors.misuse "there should be at least one column" end
  options.width, options.height =
    in_pixels(options.width, "width"), in_pixels(options.height, "height")
  return options
end

---@param options moonstat.ChartOptions
---@return table # the fields of a model that concern the whole page
function chart_options.page(options)
  local page = {}
  for key in pairs(chart_options.FIGURE) do
    page[key] = (options --[[@as table]])[key]
  end
  return page
end

---@param value any
---@param unit string? of the axis's column
---@return number # in the base unit
function chart_options.axis_value(value, unit)
  local number, own_unit = value, nil
  if type(value) == "string" then
    number, own_unit = units.parse(value)
  end
  if type(number) ~= "number" or number - number ~= 0 then
    errors.misuse(("%s is not a value on an axis"):format(text.names { tostring(value) }))
  end
  if own_unit == "%" and unit ~= "%" then return number / 100 end
  return units.convert(number, own_unit or unit or "", units.base(unit or ""))
end

---@alias moonstat.Reference { value: number, label: string? }

---@param given moonstat.References?
---@param unit string?
---@return moonstat.Reference[] # ascending
function chart_options.references(given, unit)
  local references = {}
  for key, value in pairs(list.of(given)) do
    local label = type(key) == "string" and key or nil
    table.insert(references, { value = chart_options.axis_value(value, unit), label = label })
  end
  table.sort(references, function(left, right)
    if left.value ~= right.value then return left.value < right.value end
    return (left.label or "") < (right.label or "")
  end)
  return references
end

---Gives an axis the limits, ticks and reference lines that the options ask for.
---@param axis moonstat.Axis
---@param key string
---@param options table
---@param unit string? of its column
---@return moonstat.Axis
function chart_options.apply(axis, key, options, unit)
  local function value_of(given)
    local value = given and chart_options.axis_value(given, unit) or nil
    if value and axis.log and value <= 0 then
      errors.misuse(("the %s axis is logarithmic, so it cannot show %s"):format(key, given))
    end
    return value
  end
  local limits, ticks = options[key .. "_limits"] or {}, options[key .. "_ticks"]
  axis.min, axis.max = value_of(limits[1]), value_of(limits[2])
  if limits[3] or (axis.min or -math.huge) >= (axis.max or math.huge) then
    errors.misuse(("the %s limits should be two values, the lower first"):format(key))
  end
  axis.ticks = ticks and list.map(ticks, value_of)
  table.sort(axis.ticks or {})
  local given = options[key == "y" and "reference" or key .. "_reference"]
  axis.references = given and chart_options.references(given, unit)
  return axis
end

return chart_options
