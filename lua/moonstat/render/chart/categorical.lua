-- Grouped bars and box plots. They are vertical if the category labels fit, else horizontal.
local Axes = require "moonstat.render.chart.axes"
local Scene = require "moonstat.render.chart.scene"
local appearances = require "moonstat.render.chart.appearance"
local legend = require "moonstat.render.chart.legend"
local limits = require "moonstat.render.chart.limits"
local list = require "moonstat.util.list"
local scales = require "moonstat.render.chart.scales"
local text_layout = require "moonstat.render.chart.text_layout"

local categorical = {}

local BAND_FILL, MAX_THICKNESS, MAX_ROTATED_LABEL, MANY_CATEGORIES = 0.8, 56, 110, 8

---Positions marks by value and by offset along the categorical axis, in either orientation.
---@class moonstat.GroupedLayout
---@field axes moonstat.Axes
---@field thickness number of a mark
---@field middle fun(category: integer, slot: integer): number
---@field points fun(...: number): number[] from offset, value, offset, value...

---@param model moonstat.ChartModel
---@param extent moonstat.Extent
---@param slots integer marks in a group
---@param min_thickness number of a mark
---@return moonstat.GroupedLayout
local function arrange(model, extent, slots, min_thickness)
  local names = model.categories or {}
  local band = (Axes.width_of(model) - 100) / #names
  local bands =
    { names = names, title = model.x.label, min_size = slots * min_thickness / BAND_FILL }
  bands.default_size = math.max(slots * (min_thickness + 5) / BAND_FILL, #names > 20 and 18 or 26)
  local can_rotate_labels = #names > MANY_CATEGORIES
    and band >= text_layout.LINE_HEIGHT
    and text_layout.max_width(list.map(names, text_layout.sanitize)) <= MAX_ROTATED_LABEL
  local is_vertical = band >= bands.min_size
    and (can_rotate_labels or Axes.wrapped(names, band) ~= nil)
  local options = is_vertical and { columns = bands, y = extent } or { rows = bands, x = extent }
  options.legend = legend.of_series(model, "block")
  local axes = Axes.new(model, options)
  local first = is_vertical and axes.left or axes.top
  band = ((is_vertical and axes.right or axes.bottom) - first) / #names
  local thickness = math.min(band * BAND_FILL / slots, MAX_THICKNESS)
  local function middle(category, slot)
    return first + (category - 0.5) * band + (slot - (slots + 1) / 2) * thickness
  end
  local function points(...)
    local placed = { ... }
    for index = 1, #placed, 2 do
      local offset, value = placed[index], placed[index + 1]
      placed[index] = is_vertical and offset or axes:x(value)
      placed[index + 1] = is_vertical and axes:y(value) or offset
    end
    return placed
  end
  return { axes = axes, thickness = thickness, middle = middle, points = points }
end

---@param model moonstat.ChartModel
---@param category integer
---@param series_index integer
---@return string
local function tooltip_prefix(model, category, series_index)
  local name, series = model.categories[category], model.series[series_index].name
  name = name ~= "" and series and name .. ", " .. series or series or name
  return name ~= "" and name .. ": " or ""
end

---Lines across a mark. Beyond a limit there is none, since at the edge it would pass for a value.
---@param model moonstat.ChartModel
---@param chart moonstat.GroupedLayout
---@param centre number
---@param half number of their length
---@param values number[]
---@return number[][]
local function crossbars(model, chart, centre, half, values)
  return list.map(
    list.filter(values, function(value) return limits.allow(model.y, value) end),
    function(value) return chart.points(centre - half, value, centre + half, value) end
  )
end

---@class moonstat.Bar
---@field category integer
---@field series_index integer
---@field base number
---@field value number
---@field low number?
---@field high number?

---In a stack, positive values go up from zero and negative ones go down.
---@param model moonstat.ChartModel
---@return moonstat.Bar[]
local function list_bars(model)
  local bars = {}
  for category = 1, #model.categories do
    local stack_ends = { [true] = 0.0, [false] = 0.0 }
    for series_index, series in ipairs(model.series) do
      local value = series.y[category]
      if value then
        local bar = {
          category = category,
          series_index = series_index,
          value = value,
          base = stack_ends[value < 0],
        }
        bar.low, bar.high = series.low[category], series.high[category]
        bars[#bars + 1] = bar
        if model.stacked then stack_ends[value < 0] = bar.base + value end
      end
    end
  end
  return bars
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
function categorical.bars(model)
  local bars, extent = list_bars(model), scales.extent(model.y)
  extent:include(0)
  for _, bar in ipairs(bars) do
    extent:include(bar.base + bar.value, bar.base + (bar.low or 0), bar.base + (bar.high or 0))
  end
  -- Or the smallest bar has no length. A shared range has that room already.
  if model.y.log and not model.y.shared then extent:include(extent.low / 2) end
  local chart = arrange(model, extent, model.stacked and 1 or #model.series, 5)
  local scene, points, half = chart.axes.scene, chart.points, chart.thickness * 0.46
  local error_bars, cap = {}, math.min(half / 2, 4)
  for _, bar in ipairs(bars) do
    local centre, base =
      chart.middle(bar.category, model.stacked and 1 or bar.series_index), bar.base
    local tooltip = tooltip_prefix(model, bar.category, bar.series_index)
      .. scales.format(model.y, bar.value, bar.low, bar.high)
    local corners = points(centre - half, base, centre + half, base + bar.value)
    scene:block(corners, appearances.of(model, bar.series_index), { tooltip = tooltip })
    if bar.low and bar.high and bar.low ~= bar.high then
      local low, high = base + bar.low, base + bar.high
      local lines = { points(centre, low, centre, high) }
      list.extend(lines, crossbars(model, chart, centre, cap, { high, low }))
      error_bars[#error_bars + 1] = { lines = lines, tooltip = tooltip }
    end
  end
  for _, bar in ipairs(error_bars) do -- last, so that stacked bars do not cover them
    scene:path(bar.lines, list.merge(Scene.LINE, { tooltip = bar.tooltip }))
  end
  if extent.low < 0 then scene:path({ chart.axes:line_at(0) }, Scene.LINE) end
  chart.axes:draw_references()
  return scene
end

local GOLDEN_RATIO = 0.6180339887

---@param model moonstat.ChartModel
---@param chart moonstat.GroupedLayout
---@param category integer
---@param series_index integer
local function draw_box(model, chart, category, series_index)
  local box, appearance =
    model.series[series_index].boxes[category], appearances.of(model, series_index)
  local scene, points, name =
    chart.axes.scene, chart.points, tooltip_prefix(model, category, series_index)
  local centre, half = chart.middle(category, series_index), chart.thickness * 0.42
  local tooltip = ("%smedian %s, quartiles %s and %s, n = %d"):format(
    name,
    scales.format(model.y, box.median),
    scales.format(model.y, box.q1),
    scales.format(model.y, box.q3),
    box.n
  )
  local style = { opacity = 0.3, stroke = appearance.colour, tooltip = tooltip }
  scene:block(points(centre - half, box.q1, centre + half, box.q3), appearance, style)
  for index, value in ipairs(box.points) do
    -- Golden-ratio steps give even, deterministic jitter.
    local offset = (((index - 1) * GOLDEN_RATIO + 0.5) % 1 - 0.5) * half * 1.4
    local x, y = table.unpack(points(centre + offset, value))
    local dot = { fill = appearance.colour, opacity = 0.7 }
    dot.tooltip = name .. scales.format(model.y, value)
    if limits.allow(model.y, value) then
      scene:marker(x, y, "circle", #box.points > 50 and 1.4 or 2, dot)
    end
  end
  local line_style = list.merge(Scene.LINE, { tooltip = tooltip })
  scene:path({
    points(centre, math.min(box.low, box.q1), centre, box.q1),
    points(centre, box.q3, centre, math.max(box.high, box.q3)),
    table.unpack(crossbars(model, chart, centre, half / 2, { box.low, box.high })),
  }, line_style)
  local median = crossbars(model, chart, centre, half, { box.median })
  if median[1] then scene:path(median, list.merge(line_style, { thickness = 2 })) end
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
function categorical.box(model)
  local extent = scales.extent(model.y)
  for _, series in ipairs(model.series) do
    for _, box in pairs(series.boxes) do
      extent:include(box.points[1], box.points[#box.points])
    end
  end
  local chart = arrange(model, extent, #model.series, 14)
  for category = 1, #model.categories do
    for series_index, series in ipairs(model.series) do
      if series.boxes[category] then draw_box(model, chart, category, series_index) end
    end
  end
  chart.axes:draw_references()
  return chart.axes.scene
end

return categorical
