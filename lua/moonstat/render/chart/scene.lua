-- A laid-out chart: shapes and text in pixels, with the origin at the top left, in drawing order.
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
---@field angle number? of a text, in degrees; at 90 it reads upwards

---@class moonstat.Shape: moonstat.Style
---@field kind "rect"|"circle"|"path"|"text"
---@field x number a corner, a centre, or the anchor on a text's baseline
---@field y number
---@field width number
---@field height number
---@field radius number
---@field lines number[][] of a path, each as x, y, x, y...; a filled one is closed
---@field text string sanitized

---@class moonstat.Scene
---@field width number
---@field height number
---@field title string raw text
---@field shapes moonstat.Shape[]
---@field axes moonstat.Axes? if it has one plot area
---@field zoom number? the size of a pixel of the layout, when it is drawn
---@field omitted integer? labels for which there was no room
---@field is_enlarged boolean? past the size that was asked for
local Scene = {}
Scene.__index = Scene

Scene.LINE = { stroke = palette.FOREGROUND, class = "ink-line" }
Scene.GRID = { stroke = palette.GRID, class = "grid" }
local TEXT = { fill = palette.FOREGROUND, class = "ink" }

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

---One line of text, in the foreground colour unless the style has a fill.
---@param x number
---@param y number with `x`, the anchor in the middle of the line's height
---@param label string sanitized
---@param style moonstat.Style?
function Scene:text(x, y, label, style)
  if label == "" then return end
  local default = not (style and style.fill) and TEXT or nil
  local shape =
    list.merge({ kind = "text", size = text_layout.FONT_SIZE, anchor = "start" }, default, style)
  local to_baseline, angle = shape.size * 0.35, math.rad(shape.angle or 0)
  shape.text, shape.x, shape.y =
    label, x + to_baseline * math.sin(angle), y + to_baseline * math.cos(angle)
  table.insert(self.shapes, shape)
end

---Takes over another scene's shapes, with its corner at a point, and grows to hold them.
---@param other moonstat.Scene
---@param x number
---@param y number
function Scene:place(other, x, y)
  for _, shape in ipairs(other.shapes) do
    if shape.x then
      shape.x, shape.y = shape.x + x, shape.y + y
    end
    for _, line in ipairs(shape.lines or {}) do
      for index = 1, #line, 2 do
        line[index], line[index + 1] = line[index] + x, line[index + 1] + y
      end
    end
  end
  list.extend(self.shapes, other.shapes)
  self.omitted = other.omitted and other.omitted + (self.omitted or 0) or self.omitted
  self.width = math.max(self.width, x + other.width)
  self.height = math.max(self.height, y + other.height)
end

function Scene:fill_background()
  self:rect(0, 0, self.width, self.height, { fill = palette.BACKGROUND, class = "paper" })
  table.insert(self.shapes, 1, table.remove(self.shapes))
end

local MARKER_VERTICES = {
  square = { -0.9, -0.9, 0.9, -0.9, 0.9, 0.9, -0.9, 0.9 },
  diamond = { 0, -1.3, 1.3, 0, 0, 1.3, -1.3, 0 },
  triangle = { 0, -1.3, 1.2, 0.9, -1.2, 0.9 },
  down = { 0, 1.3, 1.2, -0.9, -1.2, -0.9 },
}

---@param x number
---@param y number
---@param marker string? a key of MARKER_VERTICES; "ring"; or else a disc
---@param radius number
---@param style moonstat.Style
function Scene:marker(x, y, marker, radius, style)
  if MARKER_VERTICES[marker] then
    local points = {}
    for index, offset in ipairs(MARKER_VERTICES[marker]) do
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

---Lines across a rectangle, clipped here so that no backend needs patterns or clipping.
---@param box moonstat.Shape
---@param direction string
---@return number[][]
local function hatching(box, direction)
  local lines, x, y, width, height = {}, box.x, box.y, box.width, box.height
  local length = direction == "-" and height or direction == "|" and width or width + height
  for offset = HATCH_GAP / 2, length, HATCH_GAP do
    local near, far = math.max(offset - height, 0), math.min(offset, width)
    lines[#lines + 1] = direction == "-" and { x, y + offset, x + width, y + offset }
      or direction == "|" and { x + offset, y, x + offset, y + height }
      or direction == "/" and { x + near, y + offset - near, x + far, y + offset - far }
      or { x + width - near, y + offset - near, x + width - far, y + offset - far }
  end
  return lines
end

---A rectangle with the colour and hatching of a series.
---@param corners number[] two opposite ones
---@param appearance moonstat.Appearance
---@param style moonstat.Style?
function Scene:block(corners, appearance, style)
  local x1, y1, x2, y2 = table.unpack(corners)
  self:rect(x1, y1, x2, y2, list.merge({ fill = appearance.colour }, style))
  local box, lines = self.shapes[#self.shapes], {}
  for direction in (appearance.hatch or ""):gmatch "." do
    list.extend(lines, hatching(box, direction))
  end
  if #lines > 0 then self:path(lines, { stroke = palette.BACKGROUND, tooltip = box.tooltip }) end
end

return Scene
