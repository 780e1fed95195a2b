-- Lays a chart out, once for every graphical backend.
local Scene = require "moonstat.render.chart.scene"
local categorical = require "moonstat.render.chart.categorical"
local curves = require "moonstat.render.chart.curves"
local flame = require "moonstat.render.chart.flame.scene"
local forest = require "moonstat.render.chart.forest"
local heatmap = require "moonstat.render.chart.heatmap"
local timeline = require "moonstat.render.chart.timeline"

local KINDS = {
  bars = categorical.bars,
  box = categorical.box,
  lines = curves.lines,
  histogram = curves.histogram,
  cdf = curves.cdf,
  heatmap = heatmap,
  flame = flame,
  forest = forest,
  timeline = timeline,
}

---@param model moonstat.ChartModel
---@return moonstat.Scene
function KINDS.panels(model)
  local scene = Scene.new(model.title or "charts")
  for _, panel in ipairs(model.panels) do
    scene:place(KINDS[panel.kind](panel), 0, scene.height)
  end
  return scene
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
return function(model) return KINDS[model.kind](model) end
