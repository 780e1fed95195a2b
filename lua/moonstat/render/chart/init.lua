-- The general charts of `moonstat.chart`: each makes a model from a frame.
local chart_of = require "moonstat.render.chart.chart"
local choose = require "moonstat.render.chart.choose"
local errors = require "moonstat.util.errors"
local flame_model = require "moonstat.render.chart.flame.model"
local models = require "moonstat.render.chart.models"
local sparkline = require "moonstat.render.chart.sparkline"
local write = require "moonstat.render.chart.write"

local chart = {}

---A bar of `y` for each `x`, grouped or stacked by `by`. Rows that share a bar give their mean,
---with its 95% interval as the error bar.
---@param frame moonstat.Frame
---@param options moonstat.ChartOptions
---@return moonstat.Chart
function chart.bars(frame, options) return chart_of(models.bars(frame, options)) end

---A line of `y` over `x` for each `by`. Rows that share an `x` give their mean, with its 95%
---interval as a band.
---@param frame moonstat.Frame
---@param options moonstat.ChartOptions
---@return moonstat.Chart
function chart.lines(frame, options) return chart_of(models.lines(frame, options)) end

---A box plot of `y` with its points, for each `x` and `by`.
---@param frame moonstat.Frame
---@param options moonstat.ChartOptions
---@return moonstat.Chart
function chart.box(frame, options) return chart_of(models.box(frame, options)) end

---A histogram of `x` for each `by`, or of plain samples.
---@param data moonstat.Frame|moonstat.Samples
---@param options moonstat.ChartOptions?
---@return moonstat.Chart
function chart.histogram(data, options) return chart_of(models.histogram(data, options)) end

---The cumulative distribution of `x` for each `by`, or of plain samples.
---@param data moonstat.Frame|moonstat.Samples
---@param options moonstat.ChartOptions?
---@return moonstat.Chart
function chart.cdf(data, options) return chart_of(models.cdf(data, options)) end

---A heat map of the mean `value` for each `x` and `y`.
---@param frame moonstat.Frame
---@param options moonstat.ChartOptions
---@return moonstat.Chart
function chart.heatmap(frame, options) return chart_of(models.heatmap(frame, options)) end

---The ratios of a comparison, with their intervals and verdicts.
---@param comparison moonstat.Frame from `moonstat.compare`
---@param options moonstat.ChartOptions?
---@return moonstat.Chart
function chart.forest(comparison, options) return chart_of(models.forest(comparison, options)) end

---Ranges from `start` to `finish`, named by `label`, in a lane for each `by`.
---@param frame moonstat.Frame
---@param options moonstat.ChartOptions
---@return moonstat.Chart
function chart.timeline(frame, options) return chart_of(models.timeline(frame, options)) end

---A flame graph of a row for each path, parents before their children, with the columns `name`,
---`depth` and `total`. With `base_total` it is differential. In HTML it zooms and searches.
---@param tree moonstat.Frame
---@param options moonstat.ChartOptions?
---@return moonstat.Chart
function chart.flame(tree, options) return chart_of(flame_model(tree, options)) end

---The chart that suits measurements, a comparison or any table. Whatever of `kind`, `x`, `y` and
---`by` the options leave open is filled in. Of several metrics it takes `time`, else the first.
---@param frame moonstat.Frame
---@param options moonstat.AutoOptions?
---@return moonstat.Chart
function chart.auto(frame, options)
  local kind, shown, filled = choose(frame, options)
  return chart_of(models[kind](shown, filled))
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
