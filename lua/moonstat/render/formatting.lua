-- Columns of text, which every table for people is laid out from.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local formatting = {}

---One column, formatted for display.
---@class moonstat.FormattedColumn
---@field name string
---@field cells string[] printable; its header is cell 0
---@field intervals table<integer, string>? by row, to follow the cells
---@field width integer in a terminal
---@field numeric boolean
---@field emphasis table<string, string> by the text of a cell

formatting.DIGIT_SPACE, formatting.POINT_SPACE = "\u{2007}", "\u{2008}"

---@param cells table<integer, string>
---@return integer
local function widest(cells)
  local width = 0
  for _, cell in pairs(cells) do
    width = math.max(width, text.width(cell))
  end
  return width
end

---@param frame moonstat.Frame
---@param name string
---@param cells table<integer, string> a missing one becomes empty
---@return moonstat.FormattedColumn
function formatting.column(frame, name, cells)
  for row = 1, #frame do
    cells[row] = cells[row] or ""
  end
  return {
    name = name,
    cells = cells,
    width = widest(cells),
    numeric = columns.is_numeric(frame:column(name)) or (frame.meta.right or {})[name] or false,
    emphasis = (frame.meta.emphasis or {})[name] or {},
  }
end

---A column of text, or of numbers at full precision.
---@param frame moonstat.Frame
---@param name string
---@param values table<integer, any>? by row, in place of the column's own
---@return moonstat.FormattedColumn
function formatting.plain(frame, name, values)
  local cells = { [0] = text.printable(name) }
  values = values or frame:column(name)
  for row = 1, #frame do
    local value = values[row]
    cells[row] = type(value) == "number" and core.format_number(value)
      or value ~= nil and text.printable(tostring(value))
      or nil
  end
  return formatting.column(frame, name, cells)
end

---@param frame moonstat.Frame
---@return moonstat.FormattedColumn[]
function formatting.exact(frame)
  return list.map(frame:names(), function(name) return formatting.plain(frame, name) end)
end

local SPACES = { [formatting.DIGIT_SPACE] = " ", [formatting.POINT_SPACE] = " " }

---A rounded column for a font of one width: plain spaces, and the intervals within the cells.
---@param column moonstat.FormattedColumn
---@return moonstat.FormattedColumn
function formatting.monospaced(column)
  if not column.numeric then return column end
  local cells, intervals = { [0] = column.cells[0] }, column.intervals
  local width = intervals and widest(intervals)
  for row, cell in ipairs(column.cells) do
    cells[row] = cell:gsub(utf8.charpattern, SPACES)
    if intervals then
      local interval = intervals[row] or ""
      cells[row] = cells[row] .. " " .. interval .. (" "):rep(width - text.width(interval))
    end
  end
  return list.merge(column, { cells = cells, width = widest(cells) })
end

return formatting
