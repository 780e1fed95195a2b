-- Reports in `column` and `table` format, whose dashed rule tells where each column lies.
local moonstat = require "moonstat"

local aligned = {}

---In characters, not bytes: long names are truncated with an ellipsis.
---@alias nsys.Extent { first: integer, last: integer }

---The columns of a rule: ` -----  ---` or `+-----+---+`.
---@param line string?
---@return nsys.Extent[]?
function aligned.extents(line)
  if not line or not line:find "^ *%+?%-%-[-+%s]*$" then return nil end
  local extents, margin = {}, line:find("+", 1, true) and 1 or 0
  for first, after in line:gmatch "()%-+()" do
    extents[#extents + 1] = { first = first + margin, last = after - 1 - margin }
  end
  return #extents > 1 and extents or nil
end

---@param line string
---@param first integer
---@param last integer?
---@return string
local function characters(line, first, last)
  local start, after = utf8.offset(line, first), last and utf8.offset(line, last + 1)
  return start and line:sub(start, after and after - 1) or ""
end

---The cells under the rule. A line that has lost its alignment, as pasted ones do, must have all.
---@param line string
---@param extents nsys.Extent[]
---@return string[]? cells
---@return integer? length of the line, if it is aligned
local function cut(line, extents)
  local length, cells, position = utf8.len(line) or #line, {}, 1
  local slice, unboxed =
    length < #line and characters or string.sub, line:match "^( *|.*)|%s*$" or line
  for index, extent in ipairs(extents) do
    if slice(unboxed, position, extent.first - 1):find "[^%s|]" then break end
    local cell = slice(unboxed, extent.first, index < #extents and extent.last or nil)
    cells[index], position = cell:match "%f[^%s\0].*%S" or "", extent.last + 1
  end
  if #cells == #extents then return cells, length end
  cells = {}
  for cell in (line:match "%f[^%s\0].*%S" or ""):gsub("%s%s+", "\n"):gmatch "[^\n]+" do
    cells[#cells + 1] = cell
  end
  return #cells == #extents and cells or nil
end

---@param line string
---@param extents nsys.Extent[]
---@return string[]?
function aligned.header(line, extents)
  local cells, seen = cut(line, extents), {}
  for index, cell in ipairs(cells or {}) do
    if cell == "" or tonumber(cell) then return nil end
    cells[index], seen[cell] = seen[cell] and cell .. "_" .. index or cell, true
  end
  return cells
end

---@param cell string
---@param mark "."|","
---@return number?
local function to_number(cell, mark)
  return cell:find "^[^:]*%d$" and moonstat.units.parse(cell, mark) or nil
end

---Editors strip the padding at the end of a line, so a row may stop after any whole cell.
---@param line string
---@param section nsys.Section
---@return string[]?
local function cells_of(line, section)
  local extents, kinds = assert(section.extents), section.kinds
  local cells, length = cut(line, extents)
  if not length or length >= extents[#extents].last then return cells end
  if (kinds[#extents] or "number") ~= "number" then
    return length >= extents[#extents].first and cells or nil
  end
  for index, extent in ipairs(extents) do
    if kinds[index] == "number" and length >= extent.first and length < extent.last then
      return nil
    end
  end
  return cells
end

---Whether a line separated from a table is still one of its rows.
---@param line string
---@param section nsys.Section
---@return boolean
function aligned.fits(line, section)
  local numbers = 0
  for _, cell in ipairs(cells_of(line, section) or {}) do
    numbers = numbers + (to_number(cell, ".") and 1 or 0)
  end
  return numbers >= 2
end

---nsys follows the locale. `1,024` alone could be either, so the cells that can be read in only one
---way decide. Without any, the percentages of the log's other reports do.
---@param rows string[][]
---@param kinds table<integer, string?>
---@param log nsys.Log
---@return "."|","
local function decimal_mark(rows, kinds, log)
  local lead = 0
  for index = 1, math.min(#rows, 100) do
    for position, cell in ipairs(rows[index]) do
      if (kinds[position] or "number") == "number" then
        lead = lead + (to_number(cell, ".") and 1 or 0) - (to_number(cell, ",") and 1 or 0)
      end
    end
  end
  for _, other in ipairs(log.sections) do
    local is_comma = other.extents and (log.lines[other.body] or ""):find "^[%s|]*%d+,%d%s"
    if lead == 0 and is_comma then return "," end
  end
  return lead < 0 and "," or "."
end

---The report as CSV, line for line, with its numbers as `--format csv` writes them.
---@param source moonstat.Source
---@param log nsys.Log
---@param section nsys.Section
---@return string
function aligned.to_csv(source, log, section)
  local rows, lines, texts = {}, { { table.unpack(section.headers) }, {} }, {}
  for index = section.body, section.last do
    local line = log.lines[index]
    local is_row = line:find "%S" and not aligned.extents(line)
    local cells = is_row and cells_of(line, section) or nil
    if is_row and not cells then
      source:warn(log.numbers[index], "skipped: it does not match the columns of " .. section.name)
    end
    rows[#rows + 1], lines[#lines + 1] = cells, cells or {}
  end
  local mark = decimal_mark(rows, section.kinds, log)
  for index, cells in ipairs(lines) do
    for position, cell in ipairs(cells) do
      local kind = section.kinds[position] or "number"
      local is_number = kind == "number" and to_number(cell, mark)
      cells[position] = is_number and cell:gsub("[^%deE+%-" .. mark .. "]", ""):gsub(",", ".")
        or kind == "number" and cell == "None" and ""
        or '"' .. cell:gsub('"', '""') .. '"'
    end
    texts[index] = table.concat(cells, ",")
  end
  return table.concat(texts, "\n")
end

return aligned
