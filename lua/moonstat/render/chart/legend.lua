-- The legend of a chart.
local appearances = require "moonstat.render.chart.appearance"
local list = require "moonstat.util.list"
local palette = require "moonstat.render.chart.palette"
local text_layout = require "moonstat.render.chart.text_layout"

local legend = {}

---@class moonstat.LegendEntry
---@field name string
---@field appearance moonstat.Appearance
---@field swatch "block"|"line"|"marker"
---@field is_guide boolean?

local SWATCH_WIDTHS = { block = 14, line = 22, marker = 10 }
local GAP, SPACING, ROW_HEIGHT = 5, 12, 17

---@param model moonstat.ChartModel
---@param swatch "block"|"line"
---@return moonstat.LegendEntry[] entries one for each series, with or without a name
function legend.of_series(model, swatch)
  local entries = {}
  for index, series in ipairs(model.series) do
    local appearance = appearances.of(model, index)
    entries[index] = { name = series.name or "", appearance = appearance, swatch = swatch }
  end
  return entries
end

---The named entries, once for each colour. Guides of several colours share one in grey, at the end.
---@param entries moonstat.LegendEntry[]
---@return moonstat.LegendEntry[]
local function distinct(entries)
  local by_key, series, guides = {}, {}, {}
  for _, entry in ipairs(entries) do
    local key = entry.name .. "\0" .. (entry.is_guide and "" or entry.appearance.colour)
    local first = by_key[key]
    if not first and entry.name ~= "" then
      by_key[key] = list.merge(entry)
      table.insert(entry.is_guide and guides or series, by_key[key])
    elseif first and first.appearance.colour ~= entry.appearance.colour then
      first.appearance = list.merge(first.appearance, { colour = palette.GREY })
    end
  end
  return list.union(series, guides)
end

---@param scene moonstat.Scene
---@param entry moonstat.LegendEntry
---@param x number
---@param y number
local function draw_swatch(scene, entry, x, y)
  local appearance, width = entry.appearance, SWATCH_WIDTHS[entry.swatch]
  if entry.swatch == "block" then
    return scene:block({ x, y - 5.5, x + width, y + 5.5 }, appearance)
  end
  if entry.swatch == "line" then
    local style = { stroke = appearance.colour, thickness = 1.75, dashes = appearance.dashes }
    scene:path({ { x, y, x + width, y } }, style)
  end
  if appearance.marker then
    scene:marker(x + width / 2, y, appearance.marker, 3.5, { fill = appearance.colour })
  end
end

---Draws the named entries in one row if they fit, and otherwise in columns.
---@param scene moonstat.Scene
---@param entries moonstat.LegendEntry[]
---@param left number
---@param top number
---@param max_width number
---@param is_column boolean? one entry in each row
---@return number height, number width
function legend.draw(scene, entries, left, top, max_width, is_column)
  entries = distinct(entries)
  if #entries == 0 then return 0, 0 end
  local indent = 0
  for _, entry in ipairs(entries) do
    indent = math.max(indent, SWATCH_WIDTHS[entry.swatch] + GAP)
  end
  local names = list.map(entries, function(entry) return entry.name end)
  local labels = text_layout.truncate_distinct(
    names,
    (#names > 4 and max_width > 450 and max_width / 2 or max_width) - indent - SPACING
  )
  local is_one_row = text_layout.width(table.concat(labels)) + #labels * (indent + SPACING)
    <= max_width
  local column_width = indent + text_layout.max_width(labels) + SPACING
  local per_row = is_one_row and #labels or math.max(math.floor(max_width / column_width + 1e-6), 1)
  if is_column then per_row = 1 end
  local x = left
  for index, entry in ipairs(entries) do
    local y = top + ((index - 1) // per_row + 0.5) * ROW_HEIGHT
    if (index - 1) % per_row == 0 then x = left end
    draw_swatch(scene, entry, x + (indent - GAP - SWATCH_WIDTHS[entry.swatch]) / 2, y)
    scene:text(x + indent, y, labels[index], { tooltip = entry.name })
    x = x + (is_one_row and indent + text_layout.width(labels[index]) + SPACING or column_width)
  end
  return math.ceil(#entries / per_row) * ROW_HEIGHT + 4, column_width
end

return legend
