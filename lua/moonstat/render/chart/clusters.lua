-- Bars and box plots: a cluster of marks for each category, standing or lying as the names need.
local Scene = require "moonstat.render.chart.scene"
local Stage = require "moonstat.render.chart.stage"
local legend = require "moonstat.render.chart.legend"
local list = require "moonstat.util.list"
local palette = require "moonstat.render.chart.palette"
local scales = require "moonstat.render.chart.scales"
local text_layout = require "moonstat.render.chart.text_layout"

local clusters = {}

local FILLED, THICKEST, SHORT_NAME, MANY = 0.8, 56, 110, 8

---Marks are placed by value and by offset across their band, whichever way the chart lies.
---@class moonstat.Clusters
---@field stage moonstat.Stage
---@field thickness number of a mark
---@field middle fun(category: integer, slot: integer): number
---@field points fun(...: number): number[] from offset, value, offset, value...

---@param model moonstat.ChartModel
---@param extent moonstat.Extent
---@param slots integer marks in a cluster
---@param least number the thickness that a mark needs
---@return moonstat.Clusters
local function arrange(model, extent, slots, least)
  local names = model.categories or {}
  local band = (Stage.width_of(model) - 100) / #names
  local bands = { names = names, title = model.x.label, least = slots * least / FILLED }
  bands.usual = math.max(slots * (least + 5) / FILLED, #names > 20 and 18 or 26)
  local may_stand_upright = #names > MANY
    and band >= text_layout.LINE
    and text_layout.widest(list.map(names, text_layout.clean)) <= SHORT_NAME
  local stands = band >= bands.least and (may_stand_upright or Stage.wrapped(names, band) ~= nil)
  local plan = stands and { columns = bands, y = extent } or { rows = bands, x = extent }
  plan.legend = legend.of_series(model.series, "block")
  local stage = Stage.new(model, plan)
  local first = stands and stage.left or stage.top
  band = ((stands and stage.right or stage.bottom) - first) / #names
  local thickness = math.min(band * FILLED / slots, THICKEST)
  local function middle(category, slot)
    return first + (category - 0.5) * band + (slot - (slots + 1) / 2) * thickness
  end
  local function points(...)
    local placed = { ... }
    for index = 1, #placed, 2 do
      local offset, value = placed[index], placed[index + 1]
      placed[index] = stands and offset or stage:x(value)
      placed[index + 1] = stands and stage:y(value) or offset
    end
    return placed
  end
  return { stage = stage, thickness = thickness, middle = middle, points = points }
end

---@param model moonstat.ChartModel
---@param category integer
---@param place integer of the series
---@return string # the start of a tooltip
local function name_of(model, category, place)
  local name, series = model.categories[category], model.series[place].name
  name = name ~= "" and series and name .. ", " .. series or series or name
  return name ~= "" and name .. ": " or ""
end

---@class moonstat.Bar
---@field category integer
---@field place integer of its series
---@field foot number
---@field value number
---@field low number?
---@field high number?

---In a stack, positive values pile up from zero and negative ones hang down from it.
---@param model moonstat.ChartModel
---@return moonstat.Bar[]
local function list_bars(model)
  local bars = {}
  for category = 1, #model.categories do
    local reached = { [true] = 0.0, [false] = 0.0 }
    for place, series in ipairs(model.series) do
      local value = series.y[category]
      if value then
        local bar = { category = category, place = place, value = value, foot = reached[value < 0] }
        bar.low, bar.high = series.low[category], series.high[category]
        bars[#bars + 1] = bar
        if model.stacked then reached[value < 0] = bar.foot + value end
      end
    end
  end
  return bars
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
function clusters.bars(model)
  local bars, extent = list_bars(model), scales.extent(model.y)
  extent:include(0, model.reference)
  for _, bar in ipairs(bars) do
    extent:include(bar.foot + bar.value, bar.foot + (bar.low or 0), bar.foot + (bar.high or 0))
  end
  if model.y.log then extent:include(extent.low / 2) end -- or the least bar would have no length
  local chart = arrange(model, extent, model.stacked and 1 or #model.series, 5)
  local scene, points, half = chart.stage.scene, chart.points, chart.thickness * 0.46
  local errors, cap = {}, math.min(half / 2, 4)
  for _, bar in ipairs(bars) do
    local at, foot = chart.middle(bar.category, model.stacked and 1 or bar.place), bar.foot
    local tooltip = name_of(model, bar.category, bar.place)
      .. scales.format(model.y, bar.value, bar.low, bar.high)
    local corners = points(at - half, foot, at + half, foot + bar.value)
    scene:block(corners, palette.look(bar.place), { tooltip = tooltip })
    if bar.low and bar.high and bar.low ~= bar.high then
      local low, high = foot + bar.low, foot + bar.high
      local lines = { points(at, low, at, high), points(at - cap, high, at + cap, high) }
      lines[3] = extent:can_show(low) and points(at - cap, low, at + cap, low) or nil
      errors[#errors + 1] = { lines = lines, tooltip = tooltip }
    end
  end
  for _, bar in ipairs(errors) do -- after the bars, lest the next of a stack cover them
    scene:path(bar.lines, list.merge(Scene.INK_LINE, { tooltip = bar.tooltip }))
  end
  if extent.low < 0 then scene:path({ chart.stage:line_at(0) }, Scene.INK_LINE) end
  chart.stage:draw_reference(extent, model.reference)
  return scene
end

local GOLDEN_RATIO = 0.6180339887

---@param model moonstat.ChartModel
---@param chart moonstat.Clusters
---@param category integer
---@param place integer
local function draw_box(model, chart, category, place)
  local box, look = model.series[place].boxes[category], palette.look(place)
  local scene, points, name = chart.stage.scene, chart.points, name_of(model, category, place)
  local at, half = chart.middle(category, place), chart.thickness * 0.42
  local tooltip = ("%smedian %s, quartiles %s and %s, n = %d"):format(
    name,
    scales.format(model.y, box.median),
    scales.format(model.y, box.q1),
    scales.format(model.y, box.q3),
    box.n
  )
  local style = { opacity = 0.3, stroke = look.colour, tooltip = tooltip }
  scene:block(points(at - half, box.q1, at + half, box.q3), look, style)
  for index, value in ipairs(box.points) do
    -- Steps of the golden ratio spread the points evenly, and the same way every time.
    local offset = (((index - 1) * GOLDEN_RATIO + 0.5) % 1 - 0.5) * half * 1.4
    local x, y = table.unpack(points(at + offset, value))
    local dot = { fill = look.colour, opacity = 0.7 }
    dot.tooltip = name .. scales.format(model.y, value)
    scene:marker(x, y, "circle", #box.points > 50 and 1.4 or 2, dot)
  end
  local ink = list.merge(Scene.INK_LINE, { tooltip = tooltip })
  scene:path({
    points(at, math.min(box.low, box.q1), at, box.q1),
    points(at, box.q3, at, math.max(box.high, box.q3)),
    points(at - half / 2, box.low, at + half / 2, box.low),
    points(at - half / 2, box.high, at + half / 2, box.high),
  }, ink)
  local median = points(at - half, box.median, at + half, box.median)
  scene:path({ median }, list.merge(ink, { thickness = 2 }))
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
function clusters.box(model)
  local extent = scales.extent(model.y)
  extent:include(model.reference)
  for _, series in ipairs(model.series) do
    for _, box in pairs(series.boxes) do
      extent:include(box.points[1], box.points[#box.points])
    end
  end
  local chart = arrange(model, extent, #model.series, 14)
  for category = 1, #model.categories do
    for place, series in ipairs(model.series) do
      if series.boxes[category] then draw_box(model, chart, category, place) end
    end
  end
  chart.stage:draw_reference(extent, model.reference)
  return chart.stage.scene
end

return clusters
