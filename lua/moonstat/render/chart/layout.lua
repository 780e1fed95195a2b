-- Lays a chart out, once for every graphical medium.
local categorical = require "moonstat.render.chart.categorical"
local curves = require "moonstat.render.chart.curves"

local KINDS = {
  bars = categorical.bars,
  box = categorical.box,
  lines = curves.lines,
  histogram = curves.histogram,
  cdf = curves.cdf,
  heatmap = require "moonstat.render.chart.heatmap",
  flame = require "moonstat.render.chart.flame.scene",
  forest = require "moonstat.render.chart.forest",
  timeline = require "moonstat.render.chart.timeline",
}

---@param model moonstat.ChartModel
---@return moonstat.Scene
return function(model) return KINDS[model.kind](model) end
