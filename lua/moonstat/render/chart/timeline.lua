-- A timeline: ranges in lanes, with those that nest or overlap on levels of their own.
local Scene = require "moonstat.render.chart.scene"
local Stage = require "moonstat.render.chart.stage"
local list = require "moonstat.util.list"
local palette = require "moonstat.render.chart.palette"
local scales = require "moonstat.render.chart.scales"
local text = require "moonstat.util.text"
local text_layout = require "moonstat.render.chart.text_layout"

local MOST_LEVELS, THINNEST, LEAST_LABEL = 40, 0.5, 40

---The names that take the most time get the colours, and the rest are grey.
---@param model moonstat.ChartModel
---@return moonstat.LegendEntry[] entries, table<string, string> colours
local function choose_colours(model)
  local totals = {}
  for _, range in ipairs(model.ranges) do
    totals[range.label] = (totals[range.label] or 0.0) + range.finish - range.start
  end
  local names = list.sorted_keys(totals)
  table.sort(names, function(left, right)
    if totals[left] ~= totals[right] then return totals[left] > totals[right] end
    return left < right
  end)
  local entries, colours = {}, {}
  for place = 1, math.min(#names, #palette.COLOURS + 1) do
    local colour = palette.COLOURS[place] or palette.GREY
    local name = place > #palette.COLOURS and #names > place and "(others)" or names[place]
    entries[place] = { name = name, look = { colour = colour }, sample = "block" }
    colours[names[place]] = colour
  end
  return entries, colours
end

---Puts each range on the first free level from its depth on, so that none hides another.
---@param model moonstat.ChartModel
---@param slack number an overlap too small to see
---@return table[] ranges with their `level`, by start
---@return integer[] level_counts by lane
local function assign_levels(model, slack)
  local ranges = {}
  for place, range in ipairs(model.ranges) do
    ranges[place] = list.merge(range, { place = place })
  end
  table.sort(ranges, function(left, right)
    if left.start ~= right.start then return left.start < right.start end
    if left.finish ~= right.finish then return left.finish > right.finish end
    return left.place < right.place
  end)
  local counts = list.map(model.lanes, function() return 1 end)
  local busy = list.map(model.lanes, function() return {} end)
  for _, range in ipairs(ranges) do
    local ends, level = busy[range.lane], math.min(math.max(range.depth, 0) + 1, MOST_LEVELS)
    while level < MOST_LEVELS and ends[level] and ends[level] > range.start + slack do
      level = level + 1
    end
    range.level, range.is_crowded = level, ends[level] and ends[level] > range.start + slack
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
  local rows = { title = model.y.label, least = 16, usual = 20 }
  rows.names = list.map(model.lanes, function(lane) return lane.name end)
  rows.weights = list.map(counts, function(count) return count + 0.4 end)
  local stage = Stage.new(model, { x = extent, rows = rows, legend = entries })
  local scene, edges = stage.scene, stage.edges
  for lane = 2, #counts do
    scene:path({ { stage.left, edges[lane], stage.right, edges[lane] } }, Scene.GRID)
  end
  for _, range in ipairs(ranges) do
    local height = (edges[range.lane + 1] - edges[range.lane]) / rows.weights[range.lane]
    local top = edges[range.lane] + (range.level - 0.8) * height
    local left, right = stage:x(range.start), stage:x(range.finish)
    local colour = colours[range.label] or palette.GREY
    local tooltip = ("%s: %s, from %s"):format(
      range.label,
      scales.format(model.x, range.finish - range.start),
      scales.format(model.x, range.start)
    )
    -- Stopping just short keeps neighbours of one colour apart.
    local shown = math.max(right - THINNEST, left + THINNEST)
    scene:rect(left, top + 1, shown, top + height - 1, { fill = colour, tooltip = tooltip })
    local label, room = text_layout.clean(range.label), right - left - 6
    if
      not range.is_crowded
      and (room >= LEAST_LABEL or room > 0 and text_layout.width(label) <= room)
    then
      local style = { fill = palette.legible_on(colour), tooltip = tooltip }
      scene:text(left + 3, top + height / 2, text.truncate(label, room, text_layout.width), style)
    end
  end
  return scene
end
