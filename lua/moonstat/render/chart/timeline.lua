-- A timeline: ranges in lanes, with nested or overlapping ranges on separate levels.
local Axes = require "moonstat.render.chart.axes"
local Scene = require "moonstat.render.chart.scene"
local list = require "moonstat.util.list"
local palette = require "moonstat.render.chart.palette"
local scales = require "moonstat.render.chart.scales"
local text = require "moonstat.util.text"
local text_layout = require "moonstat.render.chart.text_layout"

local MAX_LEVELS, MIN_WIDTH, MIN_LABEL_WIDTH = 40, 0.5, 40

---The names that take the most time get the colours, and the rest are grey.
---@param model moonstat.ChartModel
---@return moonstat.LegendEntry[] entries, table<string, string> colours
local function choose_colours(model)
  local names, entries, colours = model.labels or {}, {}, {}
  for index = 1, math.min(#names, #palette.COLOURS + 1) do
    local colour = palette.COLOURS[index] or palette.GREY
    local name = index > #palette.COLOURS and #names > index and "(others)" or names[index]
    entries[index] = { name = name, appearance = { colour = colour }, swatch = "block" }
    colours[names[index]] = colour
  end
  return entries, colours
end

---Puts each range on the first free level from its depth on, so that none hides another.
---@param model moonstat.ChartModel
---@param tolerance number an overlap too small to see
---@return table[] ranges with their `level`, by start
---@return integer[] level_counts by lane
local function assign_levels(model, tolerance)
  local ranges = {}
  for index, range in ipairs(model.ranges) do
    ranges[index] = list.merge(range, { index = index })
  end
  table.sort(ranges, function(left, right)
    if left.start ~= right.start then return left.start < right.start end
    if left.finish ~= right.finish then return left.finish > right.finish end
    return left.index < right.index
  end)
  local counts = list.map(model.lanes, function() return 1 end)
  local busy = list.map(model.lanes, function() return {} end)
  for _, range in ipairs(ranges) do
    local ends, level = busy[range.lane], math.min(math.max(range.depth, 0) + 1, MAX_LEVELS)
    while level < MAX_LEVELS and ends[level] and ends[level] > range.start + tolerance do
      level = level + 1
    end
    range.level, range.overlaps = level, ends[level] and ends[level] > range.start + tolerance
    ends[level] = math.max(ends[level] or range.finish, range.finish)
    counts[range.lane] = math.max(counts[range.lane], level)
  end
  return ranges, counts
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
return function(model)
  local extent = scales.extent(model.x, { tight = true })
  for _, range in ipairs(model.ranges) do
    extent:include(range.start, range.finish)
  end
  local ranges, counts = assign_levels(model, (extent.high - extent.low) * 1e-9)
  local entries, colours = choose_colours(model)
  local rows = { title = model.y.label, min_size = 16, default_size = 20 }
  rows.names = list.map(model.lanes, function(lane) return lane.name end)
  rows.weights = list.map(counts, function(count) return count + 0.4 end)
  local axes = Axes.new(model, { x = extent, rows = rows, legend = entries })
  local scene, edges = axes.scene, axes.edges
  for lane = 2, #counts do
    scene:path({ { axes.left, edges[lane], axes.right, edges[lane] } }, Scene.GRID)
  end
  for _, range in ipairs(ranges) do
    local height = (edges[range.lane + 1] - edges[range.lane]) / rows.weights[range.lane]
    local top = edges[range.lane] + (range.level - 0.8) * height
    local left, right = axes:x(range.start), axes:x(range.finish)
    local colour = colours[range.label] or palette.GREY
    local tooltip = ("%s: %s, from %s"):format(
      range.label,
      scales.format(model.x, range.finish - range.start),
      scales.format(model.x, range.start)
    )
    -- A small gap separates neighbours of the same colour.
    local drawn_right = math.max(right - MIN_WIDTH, left + MIN_WIDTH)
    scene:rect(left, top + 1, drawn_right, top + height - 1, { fill = colour, tooltip = tooltip })
    local label, max_width = text_layout.sanitize(range.label), right - left - 6
    if
      not range.overlaps
      and (max_width >= MIN_LABEL_WIDTH or max_width > 0 and text_layout.width(label) <= max_width)
    then
      local style = { fill = palette.text_colour_on(colour), tooltip = tooltip }
      scene:text(
        left + 3,
        top + height / 2,
        text.truncate(label, max_width, text_layout.width),
        style
      )
    end
  end
  return scene
end
