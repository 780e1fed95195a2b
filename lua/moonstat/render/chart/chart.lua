-- A chart: a model of what is to be shown, which can be drawn by any backend.
local draw_svg = require "moonstat.render.chart.svg"
local draw_text = require "moonstat.render.chart.terminal"
local errors = require "moonstat.util.errors"
local lay_out = require "moonstat.render.chart.layout"
local write = require "moonstat.render.chart.write"

---`print(chart)` draws it in the terminal.
---@class moonstat.Chart
---@nodoc
---@field model moonstat.ChartModel
local Chart = {}

local metatable = { __index = Chart, __name = "moonstat.chart" }

function metatable.__tostring(self) return draw_text(self.model) end

---The chart as an SVG document with real text.
---@return string
function Chart:svg() return draw_svg(lay_out(self.model)) end

---Writes the chart atomically, in the format of the path's extension: `.svg`, `.pdf`, `.png` or
---`.html`, or for bars `.perf`, the input of bargraph.pl. "-" draws it in the terminal.
---@param path string
function Chart:write(path)
  errors.expect(path, "string", "the path")
  write.store(self.model, path)
end

---@param model moonstat.ChartModel
---@return moonstat.Chart
return function(model) return setmetatable({ model = model }, metatable) end
