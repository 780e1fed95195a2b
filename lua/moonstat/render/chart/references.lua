-- Dashed reference lines across the plot area, with their labels.
local Scene = require "moonstat.render.chart.scene"
local list = require "moonstat.util.list"
local scales = require "moonstat.render.chart.scales"
local text_layout = require "moonstat.render.chart.text_layout"

local LINE_HEIGHT = text_layout.LINE_HEIGHT

---@param axes moonstat.Axes
---@param series moonstat.ChartSeries[]
---@param x number
---@param y number
---@param reach number across, in pixels
---@return boolean
local function has_point_near(axes, series, x, y, reach)
  for _, own in ipairs(series) do
    for index, value in ipairs(own.x) do
      local is_level = math.abs(axes:y(own.y[index]) - y) < 1.5 * LINE_HEIGHT
      if is_level and math.abs(axes:x(value) - x) < reach then return true end
    end
  end
  return false
end

---@param axes moonstat.Axes
---@param value number
---@param label string
---@param style table
---@return moonstat.Bounds # of the label
local function draw_vertical(axes, value, label, style)
  local x, top = axes:x(value), axes.top
  axes.scene:path({ { x, top, x, axes.bottom } }, style)
  axes.scene:text(x - LINE_HEIGHT / 2, top + 2, label, { anchor = "end", angle = 90 })
  return { x - LINE_HEIGHT, top, x, top + text_layout.width(label) }
end

---The label is at the right end, unless only the left one is free of points.
---@param axes moonstat.Axes
---@param value number
---@param label string
---@param style table
---@param series moonstat.ChartSeries[]
---@return moonstat.Bounds # of the label
local function draw_horizontal(axes, value, label, style, series)
  local y, length = axes:y(value), text_layout.width(label)
  local function is_covered(x) return has_point_near(axes, series, x, y, length + LINE_HEIGHT / 2) end
  local goes_left = label ~= "" and is_covered(axes.right) and not is_covered(axes.left)
  local right = goes_left and axes.left + length + 6 or axes.right
  axes.scene:path({ { axes.left, y, axes.right, y } }, style)
  axes.scene:text(right - 2, y - LINE_HEIGHT / 2, label, { anchor = "end" })
  return { right - length, y - LINE_HEIGHT, right, y }
end

---@param axes moonstat.Axes
---@param series moonstat.ChartSeries[]
---@return moonstat.Bounds[] # of the labels
return function(axes, series)
  local boxes = {}
  local function draw_all(extent, scale, draw)
    for _, line in ipairs(extent and extent.axis.references or {}) do
      if scale:fraction(line.value) == scale:position(line.value) then
        local tooltip = (line.label or "baseline") .. ": " .. scales.format(extent.axis, line.value)
        local style = list.merge(Scene.LINE, { dashes = { 4, 3 }, tooltip = tooltip })
        local label = text_layout.sanitize(line.label or "")
        boxes[#boxes + 1] = draw(axes, line.value, label, style, series)
      end
    end
  end
  draw_all(axes.extents.x, axes.x_scale, draw_vertical)
  draw_all(axes.extents.y, axes.y_scale, draw_horizontal)
  return boxes
end
