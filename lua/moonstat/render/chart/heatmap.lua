-- A heat map, with its colour bar on the right.
local Axes = require "moonstat.render.chart.axes"
local Scene = require "moonstat.render.chart.scene"
local list = require "moonstat.util.list"
local palette = require "moonstat.render.chart.palette"
local scales = require "moonstat.render.chart.scales"
local text_layout = require "moonstat.render.chart.text_layout"

local BAR_HEIGHT, BAR_WIDTH, BAR_STEPS, GAP = 180, 14, 60, 14

---Above this ratio of maximum to minimum, colours are logarithmic, or most cells would look alike.
local WIDE_RANGE = 100

---@param axes moonstat.Axes
---@param scale moonstat.AxisScale
---@param title string[]
---@param label_width number
local function draw_colour_bar(axes, scale, title, label_width)
  local scene, left, bottom = axes.scene, axes.right + GAP, axes.top + BAR_HEIGHT
  local right = left + BAR_WIDTH
  for step = 1, BAR_STEPS do -- each reaches the top, so that no seam shows between two
    local y = bottom - (step - 1) / BAR_STEPS * BAR_HEIGHT
    scene:rect(left, y, right, axes.top, { fill = palette.colormap((step - 0.5) / BAR_STEPS) })
  end
  for _, tick in ipairs(scale.ticks) do
    local y = bottom - scale:fraction(tick.value) * BAR_HEIGHT
    scene:path({ { right, y, right + 3, y } }, Scene.LINE)
    scene:text(right + 6, y, tick.label)
  end
  for index, line in ipairs(title) do
    local style = { anchor = "middle", angle = 90, tooltip = scale.title }
    scene:text(
      right + 6 + label_width + index * text_layout.LINE_HEIGHT,
      bottom - BAR_HEIGHT / 2,
      line,
      style
    )
  end
end

---Draws the cells, with their values if all of those fit.
---@param model moonstat.ChartModel
---@param axes moonstat.Axes
---@param scale moonstat.AxisScale
local function draw_cells(model, axes, scale)
  local width, values, widest = (axes.right - axes.left) / #model.categories, {}, 0.0
  for row, name in ipairs(model.rows) do
    local top, bottom = axes.edges[row], axes.edges[row + 1]
    for column, category in ipairs(model.categories) do
      local value, left = model.cells[row][column], axes.left + (column - 1) * width
      if value then
        local colour = palette.colormap(scale:fraction(value))
        local label = text_layout.sanitize(scales.format(model.value, value))
        local style = { fill = colour, tooltip = ("%s, %s: %s"):format(name, category, label) }
        axes.scene:rect(left + 0.5, top + 0.5, left + width - 0.5, bottom - 0.5, style)
        style.fill, style.anchor = palette.text_colour_on(colour), "middle"
        values[#values + 1] = { left + width / 2, (top + bottom) / 2, label, style }
        widest = math.max(widest, text_layout.width(label))
      end
    end
  end
  if widest + 4 > width then return end
  for _, value in ipairs(values) do
    axes.scene:text(table.unpack(value))
  end
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
return function(model)
  local extent = scales.extent(model.value)
  for _, row in ipairs(model.cells) do
    extent:include_all(row)
  end
  local is_wide = extent.low > 0 and extent.high / extent.low > WIDE_RANGE
  local colours = scales.extent(list.merge(model.value, { log = is_wide }))
  colours:include(extent.low, extent.high)
  local scale = colours:scale(BAR_HEIGHT, Axes.Y_TICKS)
  local title = text_layout.wrap(text_layout.sanitize(scale.title), BAR_HEIGHT)
  local label_width =
    text_layout.max_width(list.map(scale.ticks, function(tick) return tick.label end))
  local axes = Axes.new(model, {
    columns = { names = model.categories, title = model.x.label, min_size = 0 },
    rows = {
      names = model.rows,
      title = model.y.label,
      min_size = 16,
      default_size = #model.rows > 20 and 18 or 28,
    },
    right_margin = GAP + BAR_WIDTH + 6 + label_width + (#title + 0.5) * text_layout.LINE_HEIGHT,
    min_height = BAR_HEIGHT,
  })
  axes.extents.value = extent
  draw_cells(model, axes, scale)
  draw_colour_bar(axes, scale, title, label_width)
  return axes.scene
end
