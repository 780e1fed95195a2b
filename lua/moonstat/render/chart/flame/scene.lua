-- A flame graph as shapes, with its root at the top, as in the printed tree.
local Scene = require "moonstat.render.chart.scene"
local Stage = require "moonstat.render.chart.stage"
local boxes = require "moonstat.render.chart.flame.boxes"
local legend = require "moonstat.render.chart.legend"
local list = require "moonstat.util.list"
local palette = require "moonstat.render.chart.palette"
local text_layout = require "moonstat.render.chart.text_layout"

local MARGIN, ROW, LEAST_ROW, MOST_ROW = 10, 18, 15, 40
local NARROWEST, SEAM, PADDING = 1.5, 0.5, 3

---@param model moonstat.FlameModel
---@return moonstat.Scene
return function(model)
  local scene = Scene.new(model.title or "flame graph")
  scene.width = math.ceil(Stage.width_of(model))
  local room = scene.width - 2 * MARGIN
  local top = Stage.draw_title(scene, model.title, room)
  for _, line in ipairs((text_layout.wrap(text_layout.clean(boxes.caption(model)), room))) do
    scene:text(MARGIN, top + text_layout.LINE / 2, line)
    top = top + text_layout.LINE
  end
  local function entry_of(step)
    return { name = step.name, look = { colour = step.colour }, sample = "block" }
  end
  local entries = list.map(model.root.base and boxes.STEPS or {}, entry_of)
  top = top + 4 + legend.draw(scene, entries, MARGIN, top + 4, room)

  local placed, level_count = boxes.place(model, room, NARROWEST)
  local row = model.height and (model.height - top - MARGIN) / level_count or ROW
  row = math.max(LEAST_ROW, math.min(row, MOST_ROW))
  for _, box in ipairs(placed) do
    local node, left, y = box.node, MARGIN + box.left, top + box.level * row
    local colour = boxes.colour(node)
    local tooltip = boxes.name(node) .. ": " .. boxes.detail(model, node)
    scene:rect(
      left,
      y,
      MARGIN + box.right - SEAM,
      y + row - 1,
      { fill = colour, tooltip = tooltip }
    )
    local label = boxes.label(node, box.right - box.left - 2 * PADDING, text_layout.width)
    local style = { fill = palette.legible_on(colour), tooltip = tooltip }
    scene:text(left + PADDING, y + (row - 1) / 2, label, style)
  end
  scene.height = math.ceil(math.max(top + level_count * row + MARGIN, model.height or 0) - 1e-6)
  scene:rect(0, 0, scene.width, scene.height, { fill = palette.PAPER, class = "paper" })
  table.insert(scene.shapes, 1, table.remove(scene.shapes))
  return scene
end
