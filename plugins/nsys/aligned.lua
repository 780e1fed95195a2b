-- Reports in `column` and `table` format, whose dashed rule tells where each column lies.
local moonstat = require "moonstat"
local reports = require "moonstat.plugins.nsys.reports"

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

---@param text string
---@return string
local function trim(text) return text:match "%f[^%s\0].*%S" or "" end

---@param line string
---@param first integer
---@param last integer?
---@return string
local function characters(line, first, last)
  local start, after = utf8.offset(line, first), last and utf8.offset(line, last + 1)
  return start and line:sub(start, after and after - 1) or ""
end

---The cells under the rule, unless something lies between the columns.
---@param line string
---@param extents nsys.Extent[]
---@return string[]?
local function cut(line, extents)
  local slice = (utf8.len(line) or #line) < #line and characters or string.sub
  local cells, position = {}, 1
  for index, extent in ipairs(extents) do
    if slice(line, position, extent.first - 1):find "[^%s|]" then return nil end
    cells[index] = trim(slice(line, extent.first, index < #extents and extent.last or nil))
    position = extent.last + 1
  end
  return cells
end

---The cells of a line that has lost its alignment, as pasted ones do, if all of them are there.
---@param line string
---@param count integer
---@return string[]?
local function split(line, count)
  local cells = {}
  for cell in trim(line):gsub("%s%s+", "\n"):gmatch "[^\n]+" do
    cells[#cells + 1] = cell
  end
  return #cells == count and cells or nil
end

---@param line string
---@return string # without the bar that closes a row of the `table` format
local function unboxed(line) return line:match "^( *|.*)|%s*$" or line end

---@param line string
---@param extents nsys.Extent[]
---@return string[]?
function aligned.header(line, extents)
  local cells = cut(unboxed(line), extents) or split(line, #extents)
  local seen = {}
  for index, cell in ipairs(cells or {}) do
    if cell == "" or tonumber(cell) then return nil end
    cells[index], seen[cell] = seen[cell] and cell .. "_" .. index or cell, true
  end
  return cells
end

-- nsys groups digits as the locale does.
local GROUP_MARKS = { "'", "’", " ", "\u{A0}", "\u{202F}" }

---@param cell string
---@param decimal_mark string
---@return number?
local function to_number(cell, decimal_mark)
  if cell:find "^%d+$" then return tonumber(cell) end
  if decimal_mark == "," then cell = cell:gsub("[.,]", { ["."] = ",", [","] = "." }) end
  for _, mark in ipairs(GROUP_MARKS) do
    cell = cell:gsub(mark, ",")
  end
  local whole, rest = cell:match "^(%-?%d[%d,]*)([%d.eE+-]*)$"
  if not whole then return nil end
  local is_grouped = whole:find "^%-?[1-9]%d?%d?,"
    and whole:find ",%d%d%d$"
    and not whole:gsub(",%d%d%d?", "_"):find "_.*[,%d]"
  return (is_grouped or not whole:find ",") and tonumber(whole:gsub(",", "") .. rest) or nil
end

---@param cell string
---@return boolean
local function is_null(cell) return cell == "" or cell == "None" end

---The cells of a row, unless it does not fit the rule or stops short.
---@param line string
---@param section nsys.Section
---@return string[]?
local function cells_of(line, section)
  local extents = section.extents --[[@as nsys.Extent[] ]]
  local cells = cut(unboxed(line), extents)
  if not cells then return split(line, #extents) end
  local length, final = utf8.len(line) or #line, extents[#extents]
  if length >= final.last then return cells end
  -- Editors strip the padding at the end of a line, so a line may stop after any whole cell.
  local kind = reports.kind(section.headers[#extents])
  if kind == "name" or kind == "text" then return length >= final.first and cells or nil end
  for index, extent in ipairs(extents) do
    local is_inside = length >= extent.first and length < extent.last
    if is_inside and reports.kind(section.headers[index]) == "number" then return nil end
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

---`1,024` alone could be either, so the cells that can be read in only one way decide. Without
---any, the percentages of the log's other reports do.
---@param rows string[][]
---@param kinds table<integer, string?>
---@param log nsys.Log
---@return string
local function decimal_mark_of(rows, kinds, log)
  local lead = 0
  for index = 1, math.min(#rows, 100) do
    for position, cell in ipairs(rows[index]) do
      if kinds[position] ~= "name" and kinds[position] ~= "text" then
        lead = lead + (to_number(cell, ".") and 1 or 0) - (to_number(cell, ",") and 1 or 0)
      end
    end
  end
  if lead == 0 then
    for _, other in ipairs(log.sections) do
      if other.extents and (log.lines[other.body] or ""):find "^[%s|]*%d+,%d%s" then return "," end
    end
  end
  return lead < 0 and "," or "."
end

---@param rows string[][]
---@param position integer
---@param decimal_mark string
---@return "number"|"text"
local function infer_kind(rows, position, decimal_mark)
  for _, cells in ipairs(rows) do
    local cell = cells[position]
    local is_number = to_number(cell, decimal_mark) and not cell:find "^0%d"
    if not is_number and not is_null(cell) then return "text" end
  end
  return "number"
end

---@param cells string[]
---@param headers string[]
---@param kinds table<integer, string?>
---@param decimal_mark string
---@return table? row, string? fault
local function to_row(cells, headers, kinds, decimal_mark)
  local row = {}
  for position, header in ipairs(headers) do
    local cell, kind = cells[position], kinds[position]
    if kind == "number" and not is_null(cell) then
      row[header] = to_number(cell, decimal_mark)
      if not row[header] then
        return nil, ("'%s' should be a number, but is '%s'"):format(header, cell)
      end
    elseif not is_null(cell) or kind == "name" and cell ~= "" then
      row[header] = cell
    end
  end
  return row
end

---@param source moonstat.Source
---@param log nsys.Log
---@param section nsys.Section
---@return string[][] rows, integer[] numbers of their lines
local function cut_rows(source, log, section)
  local rows, numbers = {}, {}
  for index = section.body, section.last do
    local line = log.lines[index]
    if line:find "%S" and not aligned.extents(line) then
      local cells = cells_of(line, section)
      if cells then
        rows[#rows + 1], numbers[#rows + 1] = cells, log.numbers[index]
      else
        source:warn(
          log.numbers[index],
          "skipped: it does not match the columns of " .. section.name
        )
      end
    end
  end
  return rows, numbers
end

---@param source moonstat.Source
---@param log nsys.Log
---@param section nsys.Section
---@return moonstat.Frame
function aligned.read(source, log, section)
  local texts, numbers = cut_rows(source, log, section)
  local headers, kinds, rows = section.headers, {}, {}
  for position, header in ipairs(headers) do
    kinds[position] = reports.kind(header)
  end
  local decimal_mark = decimal_mark_of(texts, kinds, log)
  for position = 1, #headers do
    kinds[position] = kinds[position] or infer_kind(texts, position, decimal_mark)
  end
  for index, cells in ipairs(texts) do
    local row, problem = to_row(cells, headers, kinds, decimal_mark)
    rows[#rows + 1] = row
    if problem then source:warn(numbers[index], "skipped: " .. problem) end
  end
  local text = table.concat(log.lines, "", section.body, section.last)
  local meta = { has_truncated_names = text:find("…", 1, true) ~= nil }
  return moonstat.frame(rows, { columns = headers, meta = meta })
end

return aligned
