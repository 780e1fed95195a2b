-- Writes a chart atomically, in the format of its path's extension.
local bargraph = require "moonstat.render.chart.bargraph"
local destination = require "moonstat.util.destination"
local diagnostics = require "moonstat.util.diagnostics"
local draw_cairo = require "moonstat.render.chart.cairo"
local draw_svg = require "moonstat.render.chart.svg"
local draw_text = require "moonstat.render.chart.terminal"
local errors = require "moonstat.util.errors"
local lay_out = require "moonstat.render.chart.layout"
local reports = require "moonstat.render.report"
local text = require "moonstat.util.text"

---Lays a chart out, and says what a figure on paper would lose, since it has no tooltips.
---@param model moonstat.ChartModel
---@return moonstat.Scene
local function layout(model)
  local scene, cut = lay_out(model), 0
  for _, shape in ipairs(scene.shapes) do
    local is_cut = shape.text and shape.text:find "…" and not (shape.tooltip or "…"):find "…"
    cut = cut + (is_cut and model.kind ~= "flame" and model.kind ~= "timeline" and 1 or 0)
  end
  if cut > 0 then diagnostics.note(("the chart shortens %s"):format(text.count(cut, "label"))) end
  if (scene.omitted or 0) > 0 then
    diagnostics.note(("the chart has no room for %s"):format(text.count(scene.omitted, "label")))
  end
  if scene.is_enlarged and (model.width or model.height) then
    local message = "the chart grew to %.2f by %.2f inches, to stay legible; a smaller font may fit"
    diagnostics.note(message:format(scene.width * scene.zoom / 96, scene.height * scene.zoom / 96))
  end
  return scene
end

---@type table<string, fun(model: moonstat.ChartModel): string?, string?>
local RENDERERS = {
  svg = function(model) return draw_svg(layout(model)) end,
  pdf = function(model) return draw_cairo(layout(model), "pdf") end,
  png = function(model) return draw_cairo(layout(model), "png") end,
  html = function(model) return reports.of_chart(model):html() end,
  perf = function(model) return bargraph(model) end,
}

local write = {}

---The renderer for a path; raises if its extension is not supported.
---@param path string
---@param kind string? of the chart, if it is known already
---@return fun(model: moonstat.ChartModel): string?, string?
function write.renderer(path, kind)
  local extension = (path:match "%.(%w+)$" or ""):lower()
  if not RENDERERS[extension] then
    local hint = "use .svg, .pdf, .png or .html, .perf for bargraph.pl, or '-' for the terminal"
    errors.input(path, nil, "cannot infer the chart format from the extension", hint)
  elseif extension == "perf" and (kind or "bars") ~= "bars" then
    errors.input(path, nil, "bargraph.pl draws only bars", "use .svg, .pdf or .png")
  end
  return RENDERERS[extension]
end

---@param model moonstat.ChartModel
---@param path string
function write.store(model, path)
  if path == "-" then return print((draw_text(model))) end
  local render = write.renderer(path)
  destination.check(path)
  local bytes, message = render(model)
  if bytes then return destination.write(path, bytes) end
  errors.input(path, nil, "cannot write: " .. message)
end

return write
