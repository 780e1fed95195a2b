-- The human-readable table: aligned, with scaled units, and fitted to a width.
local core = require "moonstat.core"
local format_columns = require "moonstat.render.cells"
local frames = require "moonstat.frame"
local text = require "moonstat.util.text"

---@class moonstat.Layout
---@field width integer? of the terminal; without it nothing is truncated
---@field colour boolean?
---@field max_rows integer? past this, the middle rows are omitted

local COLOURS = { good = 32, bad = 31, notable = 33 }
local GAP, MIN_TEXT_WIDTH = "  ", 16

---Narrows the widest text first, and omits columns on the right only if that is not enough.
---Numbers are never truncated.
---@param columns moonstat.FormattedColumn[]
---@param width integer
---@return string[] # the headers of the columns that were omitted
local function fit(columns, width)
  local function width_with(limit, count)
    local total = #GAP * (count - 1)
    for index = 1, count do
      local column = columns[index]
      total = total + (column.numeric and column.width or math.min(column.width, limit))
    end
    return total
  end
  local count, limit, omitted = 1, width, {}
  while count < #columns and width_with(MIN_TEXT_WIDTH, count + 1) <= width do
    count = count + 1
  end
  while limit > 4 and width_with(limit, count) > width do
    limit = limit - 1
  end
  for index = count + 1, #columns do
    omitted[#omitted + 1], columns[index] = columns[index].cells[0], nil
  end
  for _, column in ipairs(columns) do
    if not column.numeric then column.width = math.min(column.width, limit) end
  end
  return omitted
end

---@param columns moonstat.FormattedColumn[]
---@param row integer
---@param colour boolean?
---@return string
local function line_of(columns, row, colour)
  local cells = {}
  for index, column in ipairs(columns) do
    local cell = text.truncate(column.cells[row], column.width)
    local padding = (" "):rep(column.width - text.width(cell))
    local code = colour and COLOURS[column.emphasis[cell]]
    cell = code and ("\27[%dm%s\27[0m"):format(code, cell) or cell
    cells[index] = column.numeric and padding .. cell
      or index < #columns and cell .. padding
      or cell
  end
  local line = table.concat(cells, GAP)
  return line:sub(-1) == " " and line:match "^(.*%S)" or line
end

---@param frame moonstat.Frame
---@param layout moonstat.Layout
---@param format (fun(frame: moonstat.Frame): moonstat.FormattedColumn[])?
---@return string
return function(frame, layout, format)
  local total, half = #frame, nil
  if layout.max_rows and total > layout.max_rows then
    half = layout.max_rows // 2
    frame = frames.take(frame, core.runs({ 1, half, total - half + 1, half }, 1))
  end
  local columns = (format or format_columns)(frame)
  if #columns == 0 then return "(no columns)\n" end
  local omitted = layout.width and fit(columns, layout.width) or {}
  local function styled(code, line)
    return layout.colour and "\27[" .. code .. "m" .. line .. "\27[0m" or line
  end
  local function footer(message) return styled(2, text.truncate(message, layout.width or #message)) end

  local lines = { styled(1, line_of(columns, 0)) }
  for row = 1, #frame do
    lines[#lines + 1] = line_of(columns, row, layout.colour)
    if row == half then
      lines[#lines + 1] = footer("… " .. text.count(total - 2 * half, "more row"))
    end
  end
  if total == 0 then lines[#lines + 1] = footer "(no rows)" end
  if #omitted > 0 then
    local count = text.count(#omitted, "more column")
    lines[#lines + 1] = footer(("… %s: %s"):format(count, table.concat(omitted, ", ")))
  end
  if layout.width and frame.meta.footnote then
    lines[#lines + 1] = styled(2, text.printable(frame.meta.footnote))
  end
  return table.concat(lines, "\n") .. "\n"
end
