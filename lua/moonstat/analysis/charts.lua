-- `moonstat.chart`: the general charts, and those of an analysis.
local chart_of = require "moonstat.render.chart.chart"
local general = require "moonstat.render.chart"
local history_chart = require "moonstat.analysis.history.chart"
local list = require "moonstat.util.list"
local scaling_view = require "moonstat.analysis.scaling.view"

local chart = list.merge(general)

---A panel for each series of a history, with its points and levels; up to 12, the worst first.
---@param history moonstat.Frame from `moonstat.history`
---@return moonstat.Chart
function chart.history(history) return chart_of(history_chart.model(history)) end

---The speed-up of a scaling study, with its ideal and its fit, beside its efficiency.
---@param result moonstat.Frame from `moonstat.scaling`
---@param options moonstat.FigureOptions?
---@return moonstat.Chart
function chart.scaling(result, options) return scaling_view.chart(result, options) end

return chart
