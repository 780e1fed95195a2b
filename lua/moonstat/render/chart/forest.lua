-- A forest plot: a row for each ratio, with its interval. Shape tells the verdict as colour does.
local Scene = require "moonstat.render.chart.scene"
local Stage = require "moonstat.render.chart.stage"
local list = require "moonstat.util.list"
local palette = require "moonstat.render.chart.palette"
local scales = require "moonstat.render.chart.scales"

local VERDICTS = { "worse", "better", "changed", "same", "inconclusive" }
local LOOKS = {
  worse = { colour = "#d55e00", marker = "square" },
  better = { colour = "#0072b2", marker = "diamond" },
  changed = { colour = "#cc79a7", marker = "up" },
  same = { colour = "#777777", marker = "circle" },
  inconclusive = { colour = palette.GREY, marker = "ring" },
}

---An interval may reach this many times beyond the ratios before it is cut, with an arrow.
local REACH = 4

---@param model moonstat.ChartModel
---@return moonstat.Extent
local function extent_of(model)
  local extent = scales.extent(model.x)
  extent:include(0.99, 1.01)
  for _, entry in ipairs(model.entries) do
    extent:include(entry.ratio)
  end
  local least, most = extent.low / REACH, extent.high * REACH
  for _, entry in ipairs(model.entries) do
    extent:include(math.max(entry.low or 1, least), math.min(entry.high or 1, most))
  end
  return extent
end

---@param stage moonstat.Stage
---@param low number
---@param high number
---@param y number
---@return number[][]
local function interval_lines(stage, low, high, y)
  local left, right = stage:x(low), stage:x(high)
  local lines = { { left, y, right, y } }
  if low < stage.across.low then
    table.insert(lines, { left + 5, y - 3, left, y, left + 5, y + 3 })
  end
  if high > stage.across.high then
    table.insert(lines, { right - 5, y - 3, right, y, right - 5, y + 3 })
  end
  return lines
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
return function(model)
  local entries, extent = model.entries or {}, extent_of(model)
  local found = list.set(list.map(entries, function(entry) return entry.verdict end))
  local verdicts = list.filter(VERDICTS, function(verdict) return found[verdict] end)
  local names = list.map(entries, function(entry) return entry.label end)
  local stage = Stage.new(model, {
    x = extent,
    rows = { names = names, title = model.y.label, least = 14, usual = #names > 40 and 15 or 20 },
    legend = list.map(
      verdicts,
      function(verdict) return { name = verdict, look = LOOKS[verdict], sample = "marker" } end
    ),
  })
  local guides = {} -- lead the eye from a name to its mark
  for row = 1, #entries do
    local y = (stage.edges[row] + stage.edges[row + 1]) / 2
    guides[row] = { stage.left, y, stage.right, y }
  end
  stage.scene:path(guides, list.merge(Scene.GRID, { thickness = 0.5 }))
  stage:draw_reference(extent, model.reference)
  for row, entry in ipairs(entries) do
    local look = LOOKS[entry.verdict] or LOOKS.inconclusive
    local y, low, high = (stage.edges[row] + stage.edges[row + 1]) / 2, entry.low, entry.high
    local interval = low and high and (" (%.4g to %.4g)"):format(low, high) or ""
    local tooltip = ("%s: ratio %.4g%s, %s"):format(
      entry.label,
      entry.ratio,
      interval,
      entry.verdict
    )
    if low and high then
      local style = { stroke = look.colour, thickness = 1.5, tooltip = tooltip }
      stage.scene:path(interval_lines(stage, low, high, y), style)
    end
    local style = { fill = look.colour, tooltip = tooltip }
    stage.scene:marker(stage:x(entry.ratio), y, look.marker, 3.75, style)
  end
  return stage.scene
end
