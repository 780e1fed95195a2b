-- Lays a chart out, once for every graphical backend.
local Axes = require "moonstat.render.chart.axes"
local Scene = require "moonstat.render.chart.scene"
local categorical = require "moonstat.render.chart.categorical"
local curves = require "moonstat.render.chart.curves"
local figure = require "moonstat.render.chart.figure"
local flame = require "moonstat.render.chart.flame.scene"
local forest = require "moonstat.render.chart.forest"
local heatmap = require "moonstat.render.chart.heatmap"
local list = require "moonstat.util.list"
local text_layout = require "moonstat.render.chart.text_layout"
local timeline = require "moonstat.render.chart.timeline"

local PIXELS_PER_POINT = 96 / 72

local KINDS = {
  bars = categorical.bars,
  box = categorical.box,
  lines = curves.lines,
  scatter = curves.lines,
  histogram = curves.histogram,
  cdf = curves.cdf,
  heatmap = heatmap,
  flame = flame,
  forest = forest,
  timeline = timeline,
}

---@param model moonstat.ChartModel
---@return moonstat.Scene
local function lay_out(model) return KINDS[model.kind](model) end

---The tooltips of a panel's marks start with its title, so that a report's filter finds them.
---@param model moonstat.ChartModel
---@return moonstat.Scene
local function lay_out_panel(model)
  local scene = lay_out(model)
  for _, shape in ipairs(scene.shapes) do
    if model.title and shape.tooltip and not shape.text then
      shape.tooltip = model.title .. ", " .. shape.tooltip
    end
  end
  return scene
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
function KINDS.figure(model) return figure(model, lay_out_panel) end

---@param model moonstat.ChartModel
---@return moonstat.Scene
function KINDS.panels(model)
  local scene = Scene.new(model.title or "charts")
  for _, panel in ipairs(model.panels) do
    scene:place(lay_out_panel(list.merge(panel, { width = model.width })), 0, scene.height)
  end
  return scene
end

---Everything is laid out for one font, in whole pixels, and then zoomed to the size asked for.
---@param model moonstat.ChartModel
---@return moonstat.Scene
return function(model)
  local zoom = model.font_size and model.font_size * PIXELS_PER_POINT / text_layout.FONT_SIZE or 1
  local width = math.max(math.floor((model.width or Axes.WIDTH) / zoom + 0.5), 1)
  zoom = model.width and model.width / width or zoom
  local page = { width = width, height = model.height and math.floor(model.height / zoom + 0.5) }
  if (model.legend == "bottom" or model.legend == "right") and model.x then
    local panel = list.merge(model, { title = false })
    model = { kind = "figure", title = model.title, legend = model.legend, panels = { panel } } --[[@as table]]
  end
  local scene = lay_out(list.merge(model, page))
  scene.zoom = zoom
  scene.is_enlarged = scene.width > width or scene.height > (page.height or scene.height)
  return scene
end
