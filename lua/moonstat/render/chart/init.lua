-- The general charts of `moonstat.chart`: each makes a model from a frame.
local chart_of = require "moonstat.render.chart.chart"
local choose = require "moonstat.render.chart.choose"
local compose = require "moonstat.render.chart.compose"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local flame_model = require "moonstat.render.chart.flame.model"
local list = require "moonstat.util.list"
local sparkline = require "moonstat.render.chart.sparkline"
local write = require "moonstat.render.chart.write"

local chart = {}

---A chart keeps the notes on what it leaves out, for a report to show.
---@param build fun(...): moonstat.ChartModel
---@return moonstat.Chart
local function noted(build, ...)
  local recorded <close> = diagnostics.record()
  local model = build(...)
  model.notes = list.union(model.notes, recorded.notes)
  return chart_of(model)
end

---@param kind string
---@param data moonstat.Frame|moonstat.Samples
---@param options table?
---@return moonstat.Chart
local function make(kind, data, options) return noted(compose.chart, kind, data, options) end

---A bar of `y` for each `x`, grouped or stacked by `by`. Rows that share a bar give their mean,
---with its 95% interval as the error bar.
---@param frame moonstat.Frame
---@param options moonstat.BarsOptions
---@return moonstat.Chart
function chart.bars(frame, options) return make("bars", frame, options) end

---A line of `y` over `x` for each `by`. Rows that share an `x` give their mean, with its 95%
---interval as a band.
---@param frame moonstat.Frame
---@param options moonstat.LinesOptions
---@return moonstat.Chart
function chart.lines(frame, options) return make("lines", frame, options) end

---A point at `x` and `y` for each row.
---@param frame moonstat.Frame
---@param options moonstat.ScatterOptions
---@return moonstat.Chart
function chart.scatter(frame, options) return make("scatter", frame, options) end

---Points of arithmetic intensity `x` and performance `y`, under the ceilings of a machine.
---@param frame moonstat.Frame
---@param options moonstat.RooflineOptions
---@return moonstat.Chart
function chart.roofline(frame, options) return make("roofline", frame, options) end

---Lines, scatter plots and rooflines on the same axes. The first has the say on labels and size.
---@param charts moonstat.Chart[]
---@return moonstat.Chart
function chart.layers(charts) return noted(compose.layers, charts) end

---Charts as the panels of one figure, with one legend.
---@param charts moonstat.Chart[]
---@param options moonstat.FigureOptions?
---@return moonstat.Chart
function chart.figure(charts, options) return chart_of(compose.figure(charts, options)) end

---A box plot of `y` with its points, for each `x` and `by`.
---@param frame moonstat.Frame
---@param options moonstat.BoxOptions
---@return moonstat.Chart
function chart.box(frame, options) return make("box", frame, options) end

---A histogram of `x` for each `by`, or of plain samples.
---@param data moonstat.Frame|moonstat.Samples
---@param options moonstat.HistogramOptions?
---@return moonstat.Chart
function chart.histogram(data, options) return make("histogram", data, options) end

---The cumulative distribution of `x` for each `by`, or of plain samples.
---@param data moonstat.Frame|moonstat.Samples
---@param options moonstat.NumericXOptions?
---@return moonstat.Chart
function chart.cdf(data, options) return make("cdf", data, options) end

---A heat map of the mean `value` for each `x` and `y`.
---@param frame moonstat.Frame
---@param options moonstat.HeatmapOptions
---@return moonstat.Chart
function chart.heatmap(frame, options) return make("heatmap", frame, options) end

---The ratios of a comparison, with their intervals and verdicts.
---@param comparison moonstat.Frame from `moonstat.compare`
---@param options moonstat.LabelOptions?
---@return moonstat.Chart
function chart.forest(comparison, options) return make("forest", comparison, options) end

---Ranges from `start` to `finish`, named by `label`, in a lane for each `by`.
---@param frame moonstat.Frame
---@param options moonstat.TimelineOptions
---@return moonstat.Chart
function chart.timeline(frame, options) return make("timeline", frame, options) end

---A flame graph of a row for each path, parents before their children, with the columns `name`,
---`depth` and `total`. With `base_total` it is differential. In HTML it zooms and searches.
---@param tree moonstat.Frame
---@param options moonstat.PageOptions?
---@return moonstat.Chart
function chart.flame(tree, options) return noted(flame_model, tree, options) end

---The chart that suits measurements, a comparison or any table. Whatever of `kind`, `x`, `y` and
---`by` the options leave open is filled in. Of several metrics it takes `time`, else the first.
---@param frame moonstat.Frame
---@param options moonstat.AutoOptions?
---@return moonstat.Chart
function chart.auto(frame, options)
  return noted(function() return compose.chart(choose(frame, options)) end)
end

---Raises an error if a chart cannot be written under that name, so that a command fails early.
---@param path string? nil and "-" pass
---@param kind string? of the chart, if it is known already
function chart.check_path(path, kind)
  errors.expect(path, "string|nil", "the path")
  if path and path ~= "-" then write.renderer(path, kind) end
end

---Samples as one line of block characters.
---@param samples moonstat.Samples
---@param width integer? the maximum number of characters; 60 by default
---@return string
function chart.sparkline(samples, width) return sparkline(samples, width) end

return chart
