-- A scene as SVG. It has no ids and no style sheet, so that a page can hold several.
local text_layout = require "moonstat.render.chart.text_layout"

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;" }

local HEADER = '<svg xmlns="http://www.w3.org/2000/svg" width="%s" height="%s" viewBox="0 0 %d %d"'
  .. ' role="img" aria-label="%s" font-family="Helvetica, Arial, DejaVu Sans, sans-serif"'
  .. ' stroke-linejoin="round">'

---@param value string
---@return string
local function escape(value) return (text_layout.sanitize(value):gsub('[&<>"]', ENTITIES)) end

---@param value number
---@return string
local function number(value) return (("%.2f"):format(value):gsub("%.?0+$", "")) end

---@param values number[]
---@return string
local function numbers(values)
  local formatted = {}
  for index, value in ipairs(values) do
    formatted[index] = number(value)
  end
  return table.concat(formatted, " ")
end

---@param name string
---@param value string|number|false|nil
---@return string # empty if there is no value
local function attribute(name, value)
  if not value then return "" end
  return (' %s="%s"'):format(name, type(value) == "number" and number(value) or value)
end

---The attributes specific to each kind of shape.
---@type table<string, fun(shape: moonstat.Shape): string>
local GEOMETRY = {}

function GEOMETRY.rect(shape)
  return attribute("x", shape.x)
    .. attribute("y", shape.y)
    .. attribute("width", shape.width)
    .. attribute("height", shape.height)
end

function GEOMETRY.circle(shape)
  return attribute("cx", shape.x) .. attribute("cy", shape.y) .. attribute("r", shape.radius)
end

function GEOMETRY.path(shape)
  local lines = {}
  for index, line in ipairs(shape.lines) do
    lines[index] = "M" .. numbers(line) .. (shape.fill and "Z" or "")
  end
  return attribute("d", table.concat(lines))
end

function GEOMETRY.text(shape)
  local rotation = shape.angle and ("rotate(%s)"):format(numbers { -shape.angle, shape.x, shape.y })
  return attribute("x", shape.x)
    .. attribute("y", shape.y)
    .. attribute("font-size", shape.size)
    .. attribute("text-anchor", shape.anchor ~= "start" and shape.anchor)
    .. attribute("transform", rotation)
end

---@param shape moonstat.Shape
---@return string
local function element(shape)
  local start_tag = "<"
    .. shape.kind
    .. attribute("class", shape.class)
    .. GEOMETRY[shape.kind](shape)
    .. attribute("fill", shape.fill or "none")
    .. attribute("fill-opacity", shape.opacity)
    .. attribute("stroke", shape.stroke)
    .. attribute("stroke-width", shape.thickness)
    .. attribute("stroke-dasharray", shape.dashes and numbers(shape.dashes))
  local tooltip = shape.tooltip ~= shape.text and shape.tooltip
  local content = (tooltip and "<title>" .. escape(tooltip) .. "</title>" or "")
    .. escape(shape.text or "")
  if content == "" then return start_tag .. "/>" end
  return start_tag .. ">" .. content .. "</" .. shape.kind .. ">"
end

---@param scene moonstat.Scene
---@return string
return function(scene)
  local width, height, zoom = scene.width, scene.height, scene.zoom or 1
  local title = escape(scene.title)
  local lines = { HEADER:format(number(width * zoom), number(height * zoom), width, height, title) }
  for index, shape in ipairs(scene.shapes) do
    lines[index + 1] = element(shape)
  end
  return table.concat(lines, "\n") .. "\n</svg>\n"
end
