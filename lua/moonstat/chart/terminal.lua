-- Draws any chart with characters. Colour only repeats what the characters already tell apart.
local Page = require "moonstat.chart.terminal.page"
local core = require "moonstat.core"
local list = require "moonstat.list"
local grids = require "moonstat.chart.terminal.grids"
local rows = require "moonstat.chart.terminal.rows"

local DRAW = list.merge(rows, grids, { flame = require "moonstat.chart.flame.terminal" })

---@return moonstat.Layout
local function terminal_layout()
  local width = core.terminal_width(1)
  local plain = (os.getenv "NO_COLOR" or "") ~= "" or os.getenv "TERM" == "dumb"
  local asked = math.tointeger(tonumber(os.getenv "COLUMNS" or "")) or width or 0
  return { width = asked > 0 and asked or 80, colour = width and not plain }
end

---@param model moonstat.ChartModel
---@param layout moonstat.Layout? that of standard output by default
---@return string # with no newline at the end
return function(model, layout)
  local page = Page.new(layout or terminal_layout())
  if model.title then page:say(model.title, "1") end
  DRAW[model.kind](page, model)
  return table.concat(page.lines, "\n")
end
