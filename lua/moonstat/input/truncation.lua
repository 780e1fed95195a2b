-- The one guess at truncation. A last line without a newline is common, but may be the only sign of
-- a killed writer. Readers only hand it in; it is judged against the lines above, once the plugin
-- is done, and only if nothing else has been said of it.
local core = require "moonstat.core"
local dialect = require "moonstat.input.dialect"
local list = require "moonstat.util.list"

local truncation = {}

local MAX_LINE_LENGTH = 4096

---@class moonstat.LastLine
---@field source moonstat.Source
---@field number integer? in the file
---@field text string
---@field cells { separator: string, decimal: string? }? if it is a row of a table

---A line without what varies between records: its first word, its digits and its spacing.
---@param line string
---@return string
local function shape_of(line)
  return (line:gsub("^%s*[^%s,;=]+", "w"):gsub("%d+", "0"):gsub("%s+", " "):gsub(" $", ""))
end

---Whether a line's shape is a prefix of that of two lines in the head, and equal to none.
---@param head string
---@param line string
---@return boolean
local function looks_truncated(head, line)
  if #line > MAX_LINE_LENGTH or not line:find "%S" then return false end
  local shape, longer = shape_of(line), 0
  for above in head:gmatch "[^\n]+" do
    local other = shape_of(above)
    -- A word alone is a prefix of any shape, so its text has to match too.
    if shape ~= "w" or #line >= 6 and above:sub(1, 6) == line:sub(1, 6) then
      if other == shape then return false end
      longer = longer + (other:sub(1, #shape) == shape and 1 or 0)
    end
  end
  return longer >= 2
end

---@param cell string
---@return integer
local function count_decimals(cell) return #(cell:match "[.,](%d*)$" or "") end

---The last cell of an unterminated line, if it is plainly the start of a longer number: empty,
---without the decimals that all those above are padded to, or far below its own row's repeats.
---@param head string
---@param line string
---@param separator string
---@param decimal string
---@return string?
local function truncated_cell(head, line, separator, decimal)
  local row = dialect.sample_rows(line, separator)[1]
  local cell = row and not line:find '["\r]$' and row.fields[#row.fields]
  local value = cell and core.parse_number(cell == "" and "0" or cell, decimal)
  if not value then return nil end
  ---@cast cell string
  local width, own_decimals = #row.fields, count_decimals(cell)
  local series = table.concat(row.fields, separator, 1, width - 1)
  local count, repeats, is_smaller, is_padded, decimals = 0, 0, own_decimals == 0, false, {}
  for _, above in ipairs(dialect.sample_rows(head, separator)) do
    local other = above.fields[width]
    local number = other and core.parse_number(other, decimal)
    if other == "" and cell == "" then return nil end
    if number then
      count, decimals[count_decimals(other)] = count + 1, true
      is_padded = is_padded or other:find "[.,]%d*0$" ~= nil
      if table.concat(above.fields, separator, 1, width - 1) == series then
        repeats, is_smaller = repeats + 1, is_smaller and math.abs(value) < math.abs(number) / 4
      end
    end
  end
  local usual = next(decimals)
  local lacks_decimals = is_padded and not next(decimals, usual) and own_decimals < usual
  return count >= 2 and (cell == "" or lacks_decimals or is_smaller and repeats >= 2) and cell
    or nil
end

---@param source moonstat.Source
---@param number integer
---@param text string? nil if the last line ends with a newline
---@param cells { separator: string, decimal: string? }?
function truncation.watch(source, number, text, cells)
  if not text then return end
  local last = { source = source, number = source:file_line(number), text = text, cells = cells }
  table.insert(source.log.last_lines, last)
end

---Warns if the line looks truncated, and otherwise notes a number at its very end.
---@param last moonstat.LastLine
local function judge(last)
  local source, line, cells = last.source, last.text, last.cells
  local head, start = source.head:match "^.*\n" or "", "the last line has no newline"
  local cell = cells and truncated_cell(head, line, cells.separator, cells.decimal or ".")
  local digits = line:sub(-40):match "%f[%w.][%d.]*%d[.eE]?$"
  if cell then
    local message =
      "%s, and its last cell, '%s', is shorter than those above: it may have lost digits"
    source:warn(last.number, message:format(start, cell))
  elseif not cells and looks_truncated(head, line) then
    source:warn(last.number, start .. " and is shorter than similar lines: it may be truncated")
  elseif digits then
    local message = "%s; '%s' is taken as complete, though it may have lost digits"
    source:note(message:format(start, digits), last.number)
  end
end

---@param log moonstat.Log of a file that has been read
function truncation.report(log)
  for _, last in ipairs(log.last_lines) do
    local function is_about(warning) return warning.line == last.number end
    if not list.filter(log.warnings, is_about)[1] then judge(last) end
  end
end

return truncation
