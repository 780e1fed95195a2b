-- Lays a chart out, once for every graphical medium.
local clusters = require "moonstat.chart.clusters"
local curves = require "moonstat.chart.curves"

local KINDS = {
  bars = clusters.bars,
  box = clusters.box,
  lines = curves.lines,
  histogram = curves.histogram,
  cdf = curves.cdf,
  heatmap = require "moonstat.chart.heatmap",
  flame = require "moonstat.chart.flame.scene",
  forest = require "moonstat.chart.forest",
  timeline = require "moonstat.chart.timeline",
}

---@param model moonstat.ChartModel
---@return moonstat.Scene
return function(model) return KINDS[model.kind](model) end
