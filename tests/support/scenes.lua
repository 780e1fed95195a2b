-- Reads a laid-out chart as a person would.
local assert = require "luassert"
local layout = require "moonstat.render.chart.layout"
local list = require "moonstat.util.list"
local text_layout = require "moonstat.render.chart.text_layout"

local function shapes(scene, kind, tooltip)
  return list.filter(
    scene.shapes,
    function(shape)
      return shape.kind == kind and (not tooltip or (shape.tooltip or ""):find(tooltip, 1, true))
    end
  )
end

local function texts(scene)
  return list.map(shapes(scene, "text"), function(shape) return shape.text end)
end

-- Where a reader finds a tick: at the middle of its label.
local function tick(scene, label)
  local found = list.filter(shapes(scene, "text"), function(shape) return shape.text == label end)
  assert.equal(1, #found, label .. " among " .. table.concat(texts(scene), " | "))
  return { x = found[1].x, y = found[1].y - 0.35 * found[1].size }
end

local function assert_at(expected, actual) assert.is_near(expected, actual, 0.01) end

local function bounds(shape)
  local length, size = text_layout.width(shape.text, shape.size), shape.size
  local before = ({ start = 0, middle = 0.5, ["end"] = 1 })[shape.anchor] * length
  local x, y = shape.x, shape.y
  if shape.angle == 90 then
    return { x - 0.93 * size, y + before - length, x + 0.24 * size, y + before }
  end
  return { x - before, y - 0.93 * size, x - before + length, y + 0.24 * size }
end

-- Asserts that everything is on the canvas and that no two texts overlap.
local function checked_layout(drawn)
  local scene, boxes = layout(drawn.model), {}
  local function inside(points, what)
    for index, value in ipairs(points) do
      local is_inside = value >= 0 and value <= (index % 2 == 1 and scene.width or scene.height)
      if not is_inside then error(("%s is cut off in a %s"):format(what, scene.title)) end
    end
  end
  for _, shape in ipairs(scene.shapes) do
    for _, line in ipairs(shape.lines or {}) do
      inside(line, "a path")
    end
    if shape.kind == "text" then
      boxes[#boxes + 1] = list.merge(bounds(shape), { text = shape.text })
      inside(boxes[#boxes], shape.text)
    elseif shape.x then
      inside(
        { shape.x, shape.y, shape.x + (shape.width or 0), shape.y + (shape.height or 0) },
        shape.kind
      )
    end
  end
  table.sort(boxes, function(upper, lower) return upper[2] < lower[2] end)
  for index, box in ipairs(boxes) do
    for later = index + 1, #boxes do
      local other = boxes[later]
      if other[2] >= box[4] then break end
      if other[1] < box[3] and box[1] < other[3] then
        error(("'%s' overlaps '%s' in a %s"):format(box.text, other.text, scene.title))
      end
    end
  end
  return scene
end

return {
  shapes = shapes,
  texts = texts,
  tick = tick,
  assert_at = assert_at,
  checked_layout = checked_layout,
}
