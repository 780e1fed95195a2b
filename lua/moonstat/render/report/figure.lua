-- A chart in a page, with a title, and with text that stays legible in any window.
local draw_svg = require "moonstat.render.chart.svg"
local flame = require "moonstat.render.report.flame"
local forest = require "moonstat.render.report.forest"
local html = require "moonstat.render.report.html"
local lay_out = require "moonstat.render.chart.layout"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local figure = {}

local PHONE_WIDTH, MIN_FONT_SIZE = 360, 10

---A chart's own title, or else one from its axes.
---@param model moonstat.ChartModel
---@return string
function figure.title(model)
  if model.title then return model.title end
  if model.kind == "flame" then return "Flame graph" end
  if model.kind == "forest" then return "Change in " .. model.subject end
  if model.panels then
    local function of_axes(panel) return figure.title(list.merge(panel, { title = false })) end
    return table.concat(list.union(list.map(model.panels, of_axes)), "; ")
  end
  if model.kind == "timeline" then return "Timeline" end
  if model.kind == "histogram" or model.kind == "cdf" then
    return "Distribution of " .. model.x.label
  end
  local labels = { (model.value or model.y).label, model.x.label, model.value and model.y.label }
  return (table.concat(list.without(labels, { "" }), " by "):gsub("( by .*) by ", "%1 and "))
end

---An image that shrinks with the window until its smallest text is at the limit, and then scrolls.
---@param scene moonstat.Scene
---@param class string "wide" or "narrow" for the windows that show it, or empty for all
---@return string
local function image(scene, class)
  local smallest = math.huge
  for _, shape in ipairs(scene.shapes) do
    smallest = math.min(smallest, shape.text and shape.size or smallest)
  end
  local min_width = math.ceil(scene.width * MIN_FONT_SIZE / smallest)
  local start = ('<svg class="image" style="min-width:%dpx"'):format(min_width)
  local omitted = scene.omitted or 0
  local note = ("the chart has no room for %s"):format(text.count(omitted, "label"))
  return ('<div class="pan %s">%s%s</div>'):format(
    class,
    start .. draw_svg(scene):match "<svg(.*)",
    html.notes { omitted > 0 and note or nil }
  )
end

---A wide chart is laid out a second time for phones.
---@param model moonstat.ChartModel
---@return string
local function images(model)
  local scene = lay_out(model)
  if scene.width * scene.zoom <= PHONE_WIDTH then return image(scene, "") end
  local narrow = list.merge(model, { width = PHONE_WIDTH })
  if model.panels then
    narrow.height, narrow.columns = nil, 1
  end
  narrow.legend = model.legend == "right" and "top" or model.legend
  return image(scene, "wide") .. image(lay_out(narrow), "narrow")
end

---@param model moonstat.ChartModel
---@param is_alone boolean? the page has its title
---@return string
function figure.html(model, is_alone)
  local caption = is_alone and "" or html.element("figcaption", figure.title(model))
  local untitled = list.merge(model)
  untitled.title = nil
  if model.kind == "forest" then return html.filtered("forest", forest(model, caption)) end
  if model.kind == "flame" then
    ---@cast model moonstat.FlameModel
    return flame.figure(model, caption, image(lay_out(untitled), "")) .. html.notes(model.notes)
  end
  local content = ("<figure>%s%s</figure>"):format(caption, images(untitled))
  return html.filtered("chart", content .. html.notes(model.notes))
end

return figure
