-- A forest plot: a row for each ratio, with its interval. Shape and colour both show the verdict.
local Axes = require "moonstat.render.chart.axes"
local Scene = require "moonstat.render.chart.scene"
local list = require "moonstat.util.list"
local palette = require "moonstat.render.chart.palette"
local scales = require "moonstat.render.chart.scales"

local VERDICTS = { "worse", "better", "changed", "same", "inconclusive" }
local APPEARANCES = {
  worse = { colour = "#d55e00", marker = "square" },
  better = { colour = "#0072b2", marker = "diamond" },
  changed = { colour = "#cc79a7", marker = "triangle" },
  same = { colour = "#777777", marker = "circle" },
  inconclusive = { colour = palette.GREY, marker = "ring" },
}

---@param axes moonstat.Axes
---@param low number
---@param high number
---@param y number
---@return number[][]
local function interval_lines(axes, low, high, y)
  local left, right = axes:x(low), axes:x(high)
  local lines = { { left, y, right, y } }
  if low < axes.x_scale.low then
    table.insert(lines, { left + 5, y - 3, left, y, left + 5, y + 3 })
  end
  if high > axes.x_scale.high then
    table.insert(lines, { right - 5, y - 3, right, y, right - 5, y + 3 })
  end
  return lines
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
return function(model)
  local entries, extent = model.entries or {}, scales.extent(model.x)
  local found = list.set(list.map(entries, function(entry) return entry.verdict end))
  local verdicts = list.filter(VERDICTS, function(verdict) return found[verdict] end)
  local names = list.map(entries, function(entry) return entry.label end)
  local axes = Axes.new(model, {
    x = extent,
    rows = {
      names = names,
      title = model.y.label,
      min_size = 14,
      default_size = #names > 40 and 15 or 20,
    },
    legend = list.map(
      verdicts,
      function(verdict)
        return { name = verdict, appearance = APPEARANCES[verdict], swatch = "marker" }
      end
    ),
  })
  local guides = {} -- lead the eye from a name to its mark
  for row = 1, #entries do
    local y = (axes.edges[row] + axes.edges[row + 1]) / 2
    guides[row] = { axes.left, y, axes.right, y }
  end
  axes.scene:path(guides, list.merge(Scene.GRID, { thickness = 0.5 }))
  axes:draw_references()
  for row, entry in ipairs(entries) do
    local appearance = APPEARANCES[entry.verdict] or APPEARANCES.inconclusive
    local y, low, high = (axes.edges[row] + axes.edges[row + 1]) / 2, entry.low, entry.high
    local tooltip = entry.tooltip
    if low and high then
      local style = { stroke = appearance.colour, thickness = 1.5, tooltip = tooltip }
      axes.scene:path(interval_lines(axes, low, high, y), style)
    end
    local style = { fill = appearance.colour, tooltip = tooltip }
    axes.scene:marker(axes:x(entry.ratio), y, appearance.marker, 3.75, style)
  end
  return axes.scene
end
