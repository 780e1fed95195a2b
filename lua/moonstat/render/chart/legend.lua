-- The key to a chart's series, set above it.
local list = require "moonstat.util.list"
local palette = require "moonstat.render.chart.palette"
local text_layout = require "moonstat.render.chart.text_layout"

local legend = {}

---@class moonstat.LegendEntry
---@field name string
---@field look moonstat.Look
---@field sample "block"|"line"|"marker"

local SAMPLE_WIDTHS = { block = 14, line = 28, marker = 10 }
local GAP, SPACING, ROW = 5, 16, 17

---@param series moonstat.ChartSeries[]
---@param sample "block"|"line"
---@return moonstat.LegendEntry[] entries one for each series, with or without a name
function legend.of_series(series, sample)
  local entries = {}
  for place, one in ipairs(series) do
    local look = one.is_ideal and { colour = palette.GREY, dashes = { 5, 4 } }
      or palette.look(place)
    entries[place] = { name = one.name or "", look = look, sample = sample }
  end
  return entries
end

---@param scene moonstat.Scene
---@param entry moonstat.LegendEntry
---@param x number
---@param y number
local function draw_sample(scene, entry, x, y)
  local look, width = entry.look, SAMPLE_WIDTHS[entry.sample]
  if entry.sample == "block" then return scene:block({ x, y - 5.5, x + width, y + 5.5 }, look) end
  if entry.sample == "line" then
    local style = { stroke = look.colour, thickness = 1.75, dashes = look.dashes }
    scene:path({ { x, y, x + width, y } }, style)
  end
  if look.marker then scene:marker(x + width / 2, y, look.marker, 3.5, { fill = look.colour }) end
end

---Draws the named entries in one row if they fit, and otherwise in columns.
---@param scene moonstat.Scene
---@param entries moonstat.LegendEntry[]
---@param left number
---@param top number
---@param room number
---@return number height
function legend.draw(scene, entries, left, top, room)
  entries = list.filter(entries, function(entry) return entry.name ~= "" end)
  if #entries == 0 then return 0 end
  local lead = SAMPLE_WIDTHS[entries[1].sample] + GAP
  local names = list.map(entries, function(entry) return entry.name end)
  local labels =
    text_layout.distinct(names, (#names > 4 and room > 450 and room / 2 or room) - lead - SPACING)
  local is_one_row = text_layout.width(table.concat(labels)) + #labels * (lead + SPACING) <= room
  local column_width = lead + text_layout.widest(labels) + SPACING
  local per_row = is_one_row and #labels or math.max(math.floor(room / column_width + 1e-6), 1)
  local x = left
  for place, entry in ipairs(entries) do
    local y = top + ((place - 1) // per_row + 0.5) * ROW
    if (place - 1) % per_row == 0 then x = left end
    draw_sample(scene, entry, x, y)
    scene:text(x + lead, y, labels[place], { tooltip = entry.name })
    x = x + (is_one_row and lead + text_layout.width(labels[place]) + SPACING or column_width)
  end
  return math.ceil(#entries / per_row) * ROW + 4
end

return legend
