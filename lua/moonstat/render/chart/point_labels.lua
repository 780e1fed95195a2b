-- Places the labels of points where they cover neither a point nor one another.
local palette = require "moonstat.render.chart.palette"
local text_layout = require "moonstat.render.chart.text_layout"

local HALF_HEIGHT, GAP, MARKER_RADIUS, MAX_WIDTH = text_layout.LINE_HEIGHT / 2, 6, 3, 160

-- Right, left, above, below, and the corners: steps in x and y, and the length of a leader line.
-- stylua: ignore
local PLACES = {
  { 1, 0, 0 }, { -1, 0, 0 }, { 0, -1, 0 }, { 0, 1, 0 },
  { 1, -1, 0 }, { 1, 1, 0 }, { -1, -1, 0 }, { -1, 1, 0 },
  { 1, -1, 12 }, { 1, 1, 12 }, { -1, -1, 12 }, { -1, 1, 12 }, { 0, -1, 24 }, { 0, 1, 24 },
  { 1, 0, 36 }, { -1, 0, 36 },
}

---@alias moonstat.Bounds number[] left, top, right, bottom

---@param box moonstat.Bounds
---@param others moonstat.Bounds[]
---@return boolean
local function is_free(box, others)
  for _, other in ipairs(others) do
    if box[1] < other[3] and other[1] < box[3] and box[2] < other[4] and other[2] < box[4] then
      return false
    end
  end
  return true
end

---Draws the labels that fit, and counts the others in the scene.
---@param axes moonstat.Axes
---@param points { x: number, y: number, label: string }[] in pixels
---@param taken moonstat.Bounds[] by other text
return function(axes, points, taken)
  local scene = axes.scene
  for _, point in ipairs(points) do
    local x, y = point.x, point.y
    table.insert(
      taken,
      { x - MARKER_RADIUS, y - MARKER_RADIUS, x + MARKER_RADIUS, y + MARKER_RADIUS }
    )
  end
  for _, point in ipairs(points) do
    local label = text_layout.truncate_distinct({ point.label }, MAX_WIDTH)[1]
    local half, is_placed = text_layout.width(label) / 2, label == ""
    for _, step in ipairs(PLACES) do
      if is_placed then break end
      local foot_x, foot_y = point.x + step[1] * step[3], point.y + step[2] * step[3]
      local x = foot_x + step[1] * (half + GAP / (1 + math.abs(step[2])))
      local y = foot_y + step[2] * (HALF_HEIGHT + MARKER_RADIUS)
      local box = { x - half, y - HALF_HEIGHT, x + half, y + HALF_HEIGHT }
      local is_inside = box[1] >= axes.left and box[3] <= axes.right + GAP and box[4] <= axes.bottom
      if is_inside and box[2] >= axes.top - HALF_HEIGHT and is_free(box, taken) then
        local anchor = step[1] > 0 and "start" or step[1] < 0 and "end" or "middle"
        scene:text(x - step[1] * half, y, label, { anchor = anchor, tooltip = point.label })
        if step[3] > 0 then
          scene:path({ { point.x, point.y, foot_x, foot_y } }, { stroke = palette.GREY })
        end
        taken[#taken + 1], is_placed = box, true
      end
    end
    if not is_placed then scene.omitted = (scene.omitted or 0) + 1 end
  end
end
