-- A laid-out chart: plain shapes and texts in pixels, from the top left, in the order of drawing.
local list = require "moonstat.util.list"
local palette = require "moonstat.render.chart.palette"
local text_layout = require "moonstat.render.chart.text_layout"

---@class moonstat.Style
---@field fill string?
---@field stroke string?
---@field thickness number?
---@field dashes number[]?
---@field opacity number? of the fill
---@field class "paper"|"ink"|"ink-line"|"grid"|nil lets a page restyle it
---@field tooltip string? raw text
---@field size number? of a text
---@field anchor "start"|"middle"|"end"|nil
---@field upright boolean? the text reads upwards

---@class moonstat.Shape: moonstat.Style
---@field kind "rect"|"circle"|"path"|"text"
---@field x number a corner, a centre, or the anchor on a text's baseline
---@field y number
---@field width number
---@field height number
---@field radius number
---@field lines number[][] of a path, each as x, y, x, y...; a filled one is closed
---@field text string clean

---@class moonstat.Scene
---@field width number
---@field height number
---@field title string raw text
---@field shapes moonstat.Shape[]
local Scene = {}
Scene.__index = Scene

Scene.INK_LINE = { stroke = palette.INK, class = "ink-line" }
Scene.GRID = { stroke = palette.GRID, class = "grid" }
local INK = { fill = palette.INK, class = "ink" }

---@param title string
---@return moonstat.Scene
function Scene.new(title)
  return setmetatable({ width = 0, height = 0, title = title, shapes = {} }, Scene)
end

---A rectangle between two opposite corners.
---@param x1 number
---@param y1 number
---@param x2 number
---@param y2 number
---@param style moonstat.Style
function Scene:rect(x1, y1, x2, y2, style)
  local shape = list.merge(style, { kind = "rect", x = math.min(x1, x2), y = math.min(y1, y2) })
  shape.width, shape.height = math.abs(x2 - x1), math.abs(y2 - y1)
  table.insert(self.shapes, shape)
end

---@param lines number[][]
---@param style moonstat.Style
function Scene:path(lines, style)
  table.insert(self.shapes, list.merge(style, { kind = "path", lines = lines }))
end

---One line of text, in ink unless the style has a fill.
---@param x number
---@param y number the middle of the line; `x` is that of an upright one
---@param label string clean
---@param style moonstat.Style?
function Scene:text(x, y, label, style)
  if label == "" then return end
  local ink = not (style and style.fill) and INK or nil
  local shape = list.merge({ kind = "text", size = text_layout.SIZE, anchor = "start" }, ink, style)
  local drop = shape.size * 0.35
  shape.text, shape.x, shape.y = label, shape.upright and x + drop or x, y
  if not shape.upright then shape.y = y + drop end
  table.insert(self.shapes, shape)
end

local CORNERS = {
  square = { -0.9, -0.9, 0.9, -0.9, 0.9, 0.9, -0.9, 0.9 },
  diamond = { 0, -1.3, 1.3, 0, 0, 1.3, -1.3, 0 },
  up = { 0, -1.3, 1.2, 0.9, -1.2, 0.9 },
  down = { 0, 1.3, 1.2, -0.9, -1.2, -0.9 },
}

---@param x number
---@param y number
---@param marker string? a key of CORNERS; "ring"; or else a disc
---@param radius number
---@param style moonstat.Style
function Scene:marker(x, y, marker, radius, style)
  if CORNERS[marker] then
    local points = {}
    for index, offset in ipairs(CORNERS[marker]) do
      points[index] = (index % 2 == 1 and x or y) + offset * radius
    end
    return self:path({ points }, style)
  end
  local shape = list.merge(style, { kind = "circle", x = x, y = y, radius = radius })
  if marker == "ring" then
    shape.stroke, shape.thickness, shape.opacity = shape.fill, 1.5, 0
  end
  table.insert(self.shapes, shape)
end

local HATCH_GAP = 6

---Lines across a rectangle, cut to it here so that no medium needs patterns or clipping.
---@param box moonstat.Shape
---@param direction string
---@return number[][]
local function hatching(box, direction)
  local lines, x, y, width, height = {}, box.x, box.y, box.width, box.height
  local reach = direction == "-" and height or direction == "|" and width or width + height
  for offset = HATCH_GAP / 2, reach, HATCH_GAP do
    local near, far = math.max(offset - height, 0), math.min(offset, width)
    lines[#lines + 1] = direction == "-" and { x, y + offset, x + width, y + offset }
      or direction == "|" and { x + offset, y, x + offset, y + height }
      or direction == "/" and { x + near, y + offset - near, x + far, y + offset - far }
      or { x + width - near, y + offset - near, x + width - far, y + offset - far }
  end
  return lines
end

---A rectangle in the look of a series.
---@param corners number[] two opposite ones
---@param look moonstat.Look
---@param style moonstat.Style?
function Scene:block(corners, look, style)
  local x1, y1, x2, y2 = table.unpack(corners)
  self:rect(x1, y1, x2, y2, list.merge({ fill = look.colour }, style))
  local box, lines = self.shapes[#self.shapes], {}
  for direction in (look.hatch or ""):gmatch "." do
    list.extend(lines, hatching(box, direction))
  end
  if #lines > 0 then self:path(lines, { stroke = palette.PAPER, tooltip = box.tooltip }) end
end

return Scene
