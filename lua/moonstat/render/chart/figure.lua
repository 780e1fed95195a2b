-- Lays out panels in a grid, with equal plot areas, shared axes and one legend.
local Axes = require "moonstat.render.chart.axes"
local Scene = require "moonstat.render.chart.scene"
local legend = require "moonstat.render.chart.legend"
local list = require "moonstat.util.list"

local MARGIN, PANEL_WIDTH, ASPECT, MAX_HEIGHT, MAX_PASSES = Axes.MARGIN, 150, 0.75, 300, 4

---@alias moonstat.LayOut fun(model: moonstat.ChartModel): moonstat.Scene

---As square a grid as the width allows.
---@param count integer
---@param width number
---@return integer
local function column_count(count, width)
  local most = math.max(math.floor(width / PANEL_WIDTH), 1)
  local wanted = math.min(count <= 3 and count or math.ceil(math.sqrt(count)), most)
  return math.ceil(count / math.ceil(count / wanted))
end

---Gives the axes that show the same thing the range of them all.
---@param panels moonstat.ChartModel[] changed in place
---@param scenes moonstat.Scene[] of the panels, each on its own
---@param key "x"|"y"|"value"
local function share(panels, scenes, key)
  local ranges = {}
  for index, panel in ipairs(panels) do
    local axis = panel[key]
    for _, extent in pairs(scenes[index].axes.extents) do
      if extent.axis == axis then
        local kind = table.concat({ axis.label, axis.unit or "", tostring(axis.log) }, "\0")
        local range = ranges[kind] or { extent.low, extent.high }
        range[1], range[2] = math.min(range[1], extent.low), math.max(range[2], extent.high)
        ranges[kind], panel[key] = range, list.merge(axis, { shared = range })
      end
    end
  end
end

---@param scale moonstat.AxisScale?
---@return string?
local function signature(scale)
  return scale and table.concat({ scale.title, scale.low, scale.high }, "\0")
end

---A panel leaves out the y axis of its left neighbour, and the x title of the one below it.
---@param panels moonstat.ChartModel[]
---@param scenes moonstat.Scene[]
---@param columns integer
local function hide_repeats(panels, scenes, columns)
  for index, panel in ipairs(panels) do
    local own, below = scenes[index].axes or {}, scenes[index + columns]
    local left = (index - 1) % columns > 0 and scenes[index - 1].axes
    local is_same_y = left and own.y_scale and signature(own.y_scale) == signature(left.y_scale)
    panel.panel = list.merge(panel.panel, {
      hides_y_labels = is_same_y or false,
      hides_y_title = left and left.y_title == own.y_title,
      hides_x_title = below and below.axes.x_title == own.x_title,
    })
  end
end

---Where the plot areas of the columns, or of the rows, start.
---@param scenes moonstat.Scene[]
---@param line_of fun(index: integer): integer
---@param measure fun(scene: moonstat.Scene): number, number the start of its area, and its size
---@return number[] starts, number total
local function track_starts(scenes, line_of, measure)
  local before, rest, starts, total = {}, {}, {}, 0.0
  for index, scene in ipairs(scenes) do
    local line, start, size = line_of(index), measure(scene)
    before[line], rest[line] =
      math.max(before[line] or 0, start), math.max(rest[line] or 0, size - start)
  end
  for line = 1, #before do
    starts[line], total = total + before[line], total + before[line] + rest[line]
  end
  return starts, total
end

---@param scenes moonstat.Scene[]
---@param columns integer
---@return moonstat.Scene
local function grid_of(scenes, columns)
  local function column_of(index) return (index - 1) % columns + 1 end
  local function row_of(index) return (index - 1) // columns + 1 end
  local lefts = track_starts(
    scenes,
    column_of,
    function(one) return one.axes.left + one.axes.overhang, one.width + one.axes.overhang end
  )
  local tops = track_starts(scenes, row_of, function(one) return one.axes.top, one.height end)
  local grid = Scene.new ""
  for index, scene in ipairs(scenes) do
    grid:place(
      scene,
      lefts[column_of(index)] - scene.axes.left,
      tops[row_of(index)] - scene.axes.top
    )
  end
  return grid
end

---@param model moonstat.ChartModel
---@param scenes moonstat.Scene[]
---@param columns integer
---@return moonstat.Scene
local function page_of(model, scenes, columns)
  local width, scene, entries = Axes.width_of(model), Scene.new(model.title or "charts"), {}
  for _, panel in ipairs(scenes) do
    list.extend(entries, panel.axes.legend)
  end
  local place, grid = model.legend or "top", grid_of(scenes, columns)
  local top = Axes.draw_title(scene, model.title, width - 2 * MARGIN)
  if place == "top" then
    top = top + legend.draw(scene, entries, MARGIN, top, width - 2 * MARGIN)
  end
  scene:place(grid, MARGIN / 2, top)
  if place == "bottom" then
    scene.height = scene.height
      + legend.draw(scene, entries, MARGIN, scene.height, width - 2 * MARGIN)
  elseif place == "right" then
    top = top + scenes[1].axes.top
    local height, legend_width = legend.draw(scene, entries, scene.width + 4, top, width / 3, true)
    scene.width, scene.height = scene.width + legend_width, math.max(scene.height, top + height)
  end
  scene.width, scene.height = scene.width + MARGIN / 2, scene.height + MARGIN / 2
  return scene
end

---@param model moonstat.ChartModel
---@param lay_out moonstat.LayOut
---@return moonstat.Scene
return function(model, lay_out)
  local width, count = Axes.width_of(model), #model.panels
  local columns = math.min(model.columns or column_count(count, width), count)
  local area = { width = width / columns - 60 }
  local panels = list.map(
    model.panels,
    function(panel) return list.merge(panel, { panel = { area = area } }) end
  )
  local scenes, shared = list.map(panels, lay_out), model.share or "both"
  if shared == "both" or shared == "x" then share(panels, scenes, "x") end
  if shared == "both" or shared == "y" then share(panels, scenes, "y") end
  if shared == "both" then share(panels, scenes, "value") end
  -- The margins depend on the ticks, and those on the room that the margins leave.
  local page
  for pass = 1, MAX_PASSES + 1 do
    area.natural_height = math.min(math.max(area.width * ASPECT, 90), MAX_HEIGHT)
    scenes = list.map(panels, lay_out)
    if pass == 1 then
      hide_repeats(panels, scenes, columns)
      scenes = list.map(panels, lay_out)
    end
    local height = scenes[1].axes.bottom - scenes[1].axes.top
    page = page_of(model, scenes, columns)
    local spare_x, spare_y = width - page.width, (model.height or page.height) - page.height
    if pass > 1 and spare_x > -0.01 and spare_y > -0.01 then break end
    area.width = area.width + spare_x / columns
    area.height = model.height and height + spare_y / math.ceil(count / columns)
  end
  page.width = math.ceil(math.max(page.width, width) - 0.01)
  page.height = math.ceil(math.max(page.height, model.height or 0) - 0.01)
  page:fill_background()
  return page
end
