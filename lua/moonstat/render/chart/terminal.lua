-- Draws any chart with characters. Colour is redundant: the characters alone distinguish series.
local Page = require "moonstat.render.chart.terminal.page"
local flame = require "moonstat.render.chart.flame.terminal"
local grids = require "moonstat.render.chart.terminal.grids"
local heatmap = require "moonstat.render.chart.terminal.heatmap"
local list = require "moonstat.util.list"
local rows = require "moonstat.render.chart.terminal.rows"
local terminal = require "moonstat.render.terminal"
local text = require "moonstat.util.text"

local DRAW = list.merge(rows, grids, { flame = flame, heatmap = heatmap })

---@return moonstat.Layout
local function terminal_layout()
  local width, colour = terminal()
  return { width = width, colour = colour }
end

---@param model moonstat.ChartModel
---@param layout moonstat.Layout? that of standard output by default
---@return string # with no newline at the end
local function draw(model, layout)
  if model.panels then
    local parts = list.map(model.panels, function(one) return draw(one, layout) end)
    if model.title then table.insert(parts, 1, text.printable(model.title)) end
    return table.concat(parts, "\n\n")
  end
  local page = Page.new(layout or terminal_layout())
  if model.title then page:add_text(model.title, "1") end
  DRAW[model.kind](page, model)
  return table.concat(page.lines, "\n")
end

return draw
