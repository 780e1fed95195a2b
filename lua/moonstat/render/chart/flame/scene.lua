-- A flame graph as shapes, with its root at the top, as in the printed tree.
local Axes = require "moonstat.render.chart.axes"
local Scene = require "moonstat.render.chart.scene"
local boxes = require "moonstat.render.chart.flame.boxes"
local legend = require "moonstat.render.chart.legend"
local list = require "moonstat.util.list"
local palette = require "moonstat.render.chart.palette"
local text_layout = require "moonstat.render.chart.text_layout"

local MARGIN, ROW_HEIGHT, MIN_ROW_HEIGHT, MAX_ROW_HEIGHT = 10, 18, 15, 40
local MIN_BOX_WIDTH, GAP, PADDING = 1.5, 0.5, 3

---@param model moonstat.FlameModel
---@return moonstat.Scene
return function(model)
  local scene = Scene.new(model.title or "flame graph")
  scene.width = math.ceil(Axes.width_of(model))
  local width = scene.width - 2 * MARGIN
  local top = Axes.draw_title(scene, model.title, width)
  for _, line in ipairs((text_layout.wrap(text_layout.sanitize(boxes.caption(model)), width))) do
    scene:text(MARGIN, top + text_layout.LINE_HEIGHT / 2, line)
    top = top + text_layout.LINE_HEIGHT
  end
  local function entry_of(step)
    return { name = step.name, appearance = { colour = step.colour }, swatch = "block" }
  end
  local entries = model.root.base and list.map(boxes.STEPS, entry_of) or {}
  top = top + 4 + legend.draw(scene, entries, MARGIN, top + 4, width)

  local placed, level_count = boxes.layout(model, width, MIN_BOX_WIDTH)
  local row_height = model.height and (model.height - top - MARGIN) / level_count or ROW_HEIGHT
  row_height = math.max(MIN_ROW_HEIGHT, math.min(row_height, MAX_ROW_HEIGHT))
  for _, box in ipairs(placed) do
    local node, left, y = box.node, MARGIN + box.left, top + box.level * row_height
    local colour = boxes.colour(node)
    local tooltip = boxes.name(node) .. ": " .. boxes.detail(model, node)
    scene:rect(
      left,
      y,
      MARGIN + box.right - GAP,
      y + row_height - 1,
      { fill = colour, tooltip = tooltip }
    )
    local label = boxes.label(node, box.right - box.left - 2 * PADDING, text_layout.width)
    local style = { fill = palette.text_colour_on(colour), tooltip = tooltip }
    scene:text(left + PADDING, y + (row_height - 1) / 2, label, style)
  end
  scene.height =
    math.ceil(math.max(top + level_count * row_height + MARGIN, model.height or 0) - 1e-6)
  scene:rect(0, 0, scene.width, scene.height, { fill = palette.BACKGROUND, class = "paper" })
  table.insert(scene.shapes, 1, table.remove(scene.shapes))
  return scene
end
