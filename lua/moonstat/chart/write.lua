-- Stores a chart, whole or not at all, in the form that its path's ending names.
local core = require "moonstat.core"
local paths = require "moonstat.input.paths"
local problem = require "moonstat.problem"

---@param model moonstat.ChartModel
---@return moonstat.Scene
local function layout(model) return require "moonstat.chart.layout"(model) end

---@type table<string, fun(model: moonstat.ChartModel): string?, string?>
local FORMS = {
  svg = function(model) return require "moonstat.chart.svg"(layout(model)) end,
  pdf = function(model) return require "moonstat.chart.paint"(layout(model), "pdf") end,
  png = function(model) return require "moonstat.chart.paint"(layout(model), "png") end,
  perf = function(model) return require "moonstat.chart.bargraph"(model) end,
}

---@param model moonstat.ChartModel
---@param path string
return function(model, path)
  if path == "-" then return print((require "moonstat.chart.terminal"(model))) end
  local render = FORMS[(path:match "%.(%w+)$" or ""):lower()]
  if not render then
    local hint = "end it in .svg, .pdf or .png, or for bargraph.pl in .perf"
    problem.input(path, nil, "the name does not tell the form of the chart", hint)
  end
  if paths.is_input(path) then
    problem.input(path, nil, "this is one of the inputs, and is not overwritten")
  end
  local function check(done, message)
    if not done then problem.input(path, nil, "cannot write: " .. message) end
    return done
  end
  local bytes = check(render(model))
  local sink <close> = check(core.output(path))
  check(sink:write(bytes))
  check(sink:commit())
end
