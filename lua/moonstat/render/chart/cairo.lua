-- A scene as PDF or PNG, through cairo.
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local palette = require "moonstat.render.chart.palette"
local text = require "moonstat.util.text"

local POINTS_PER_PIXEL, MAX_PAGE_SIZE = 0.75, 14400 -- PDF viewers reject more than 200 inches
local PNG_SCALE, MAX_IMAGE_SIZE, MAX_PIXELS = 2, 32000, 1e8 -- cairo stops at 32,767 a side
local ANCHORS = { start = 0, middle = 0.5, ["end"] = 1 }

---@param scene moonstat.Scene
---@param form "pdf"|"png"
---@return number
local function scale_for(scene, form)
  local longest, zoom = math.max(scene.width, scene.height), scene.zoom or 1
  if form == "pdf" then return math.min(POINTS_PER_PIXEL * zoom, MAX_PAGE_SIZE / longest) end
  local by_area = math.sqrt(MAX_PIXELS / scene.width / scene.height)
  local scale = math.min(PNG_SCALE * zoom, MAX_IMAGE_SIZE / longest, by_area)
  if scale < 1 then
    diagnostics.note "the chart is too large for a sharp PNG; SVG and PDF keep all its detail"
  end
  return scale
end

---@param canvas moonstat.Canvas
---@param shape moonstat.Shape
local function add_path(canvas, shape)
  local x, y = shape.x, shape.y
  if shape.kind == "circle" then
    canvas:circle(x, y, shape.radius)
  elseif shape.kind == "rect" then
    local right, bottom = x + shape.width, y + shape.height
    canvas:line({ x, y, right, y, right, bottom, x, bottom }, true)
  else
    for _, line in ipairs(shape.lines) do
      canvas:line(line, shape.fill ~= nil)
    end
  end
end

---@param canvas moonstat.Canvas
---@param shape moonstat.Shape
---@return boolean # whether the font has all its characters
local function draw_text(canvas, shape)
  local anchor, angle = ANCHORS[shape.anchor], math.rad(shape.angle or 0)
  canvas:colour(shape.opacity or 1, palette.rgb(shape.fill))
  return canvas:text(shape.text, shape.x, shape.y, shape.size, anchor, angle)
end

---@param canvas moonstat.Canvas
---@param shape moonstat.Shape
local function draw_outline(canvas, shape)
  if shape.fill then
    canvas:colour(shape.opacity or 1, palette.rgb(shape.fill))
    add_path(canvas, shape)
    canvas:fill()
  end
  if shape.stroke then
    canvas:colour(1, palette.rgb(shape.stroke))
    add_path(canvas, shape)
    canvas:stroke(shape.thickness or 1, shape.dashes or {})
  end
end

---@param scene moonstat.Scene
---@param form "pdf"|"png"
---@return string? bytes, string? message
return function(scene, form)
  local canvas <close>, message =
    core.canvas(form, scene.width, scene.height, scale_for(scene, form))
  if not canvas then return nil, message end
  local illegible = {}
  for _, shape in ipairs(scene.shapes) do
    if shape.kind ~= "text" then
      draw_outline(canvas, shape)
    elseif not draw_text(canvas, shape) then
      illegible[#illegible + 1] = shape.text
    end
  end
  if illegible[1] then
    local note = "the font lacks characters of %s, which show as boxes; SVG has them"
    diagnostics.note(note:format(text.names(illegible, 3)))
  end
  return canvas:finish()
end
