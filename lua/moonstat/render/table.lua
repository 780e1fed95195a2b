-- The table for people: aligned, with scaled units, and fitted to a width.
local blocks_of = require "moonstat.render.cells"
local core = require "moonstat.core"
local frames = require "moonstat.frame"
local text = require "moonstat.util.text"

---@class moonstat.Layout
---@field width integer? of the terminal; without it nothing is cut
---@field colour boolean?
---@field max_rows integer? past this, the middle is left out

local COLOURS = { good = 32, bad = 31, notable = 33 }
local GAP, NARROWEST_TEXT = "  ", 16

---Narrows the widest text first, and leaves columns out on the right only if that is not enough.
---Numbers are never cut.
---@param blocks moonstat.Block[]
---@param width integer
---@return string[] # the headers of the columns that were left out
local function fit(blocks, width)
  local function width_with(limit, count)
    local total = #GAP * (count - 1)
    for index = 1, count do
      local block = blocks[index]
      total = total + (block.numeric and block.width or math.min(block.width, limit))
    end
    return total
  end
  local count, limit, left_out = 1, width, {}
  while count < #blocks and width_with(NARROWEST_TEXT, count + 1) <= width do
    count = count + 1
  end
  while limit > 4 and width_with(limit, count) > width do
    limit = limit - 1
  end
  for index = count + 1, #blocks do
    left_out[#left_out + 1], blocks[index] = blocks[index].cells[0], nil
  end
  for _, block in ipairs(blocks) do
    if not block.numeric then block.width = math.min(block.width, limit) end
  end
  return left_out
end

---@param blocks moonstat.Block[]
---@param row integer
---@param colour boolean?
---@return string
local function line_of(blocks, row, colour)
  local cells = {}
  for index, block in ipairs(blocks) do
    local cell = text.truncate(block.cells[row], block.width)
    local padding = (" "):rep(block.width - text.width(cell))
    local code = colour and COLOURS[block.emphasis[cell]]
    cell = code and ("\27[%dm%s\27[0m"):format(code, cell) or cell
    cells[index] = block.numeric and padding .. cell or index < #blocks and cell .. padding or cell
  end
  local line = table.concat(cells, GAP)
  return line:sub(-1) == " " and line:match "^(.*%S)" or line
end

---@param frame moonstat.Frame
---@param layout moonstat.Layout
---@return string
return function(frame, layout)
  local total, half = #frame, nil
  if layout.max_rows and total > layout.max_rows then
    half = layout.max_rows // 2
    frame = frames.take(frame, core.runs({ 1, half, total - half + 1, half }, 1))
  end
  local blocks = blocks_of(frame)
  if #blocks == 0 then return "(no columns)\n" end
  local left_out = layout.width and fit(blocks, layout.width) or {}
  local function styled(code, line)
    return layout.colour and "\27[" .. code .. "m" .. line .. "\27[0m" or line
  end
  local function remark(message) return styled(2, text.truncate(message, layout.width or #message)) end

  local lines = { styled(1, line_of(blocks, 0)) }
  for row = 1, #frame do
    lines[#lines + 1] = line_of(blocks, row, layout.colour)
    if row == half then
      lines[#lines + 1] = remark("… " .. text.count(total - 2 * half, "more row"))
    end
  end
  if total == 0 then lines[#lines + 1] = remark "(no rows)" end
  if #left_out > 0 then
    local count = text.count(#left_out, "more column")
    lines[#lines + 1] = remark(("… %s: %s"):format(count, table.concat(left_out, ", ")))
  end
  if layout.width and frame.meta.footnote then
    lines[#lines + 1] = styled(2, text.printable(frame.meta.footnote))
  end
  return table.concat(lines, "\n") .. "\n"
end
