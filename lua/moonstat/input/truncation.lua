-- A last line without a newline. That is common, but may be the only sign of a killed writer.
local dialect = require "moonstat.input.dialect"

local truncation = {}

local MAX_LINE_LENGTH = 4096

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
  for above in (head:match "^.*\n" or ""):gmatch "[^\n]+" do
    local other = shape_of(above)
    -- A word alone is a prefix of any shape, so its text has to match too.
    if shape ~= "w" or #line >= 6 and above:sub(1, 6) == line:sub(1, 6) then
      if other == shape then return false end
      longer = longer + (other:sub(1, #shape) == shape and 1 or 0)
    end
  end
  return longer >= 2
end

---Warns if the line looks truncated, and otherwise notes a number at its very end.
---@param source moonstat.Source
---@param number integer
---@param line string? nil if the last line ends with a newline
---@param cells { separator: string, decimal: string? }? if the line is a row of a table
function truncation.check(source, number, line, cells)
  if not line then return end
  number = source.original_line and source.original_line(number) or number
  local warnings = source.log.warnings
  if warnings[1] and warnings[#warnings].line == number then return end
  local cell = cells
    and dialect.truncated_number(source.head, line, cells.separator, cells.decimal or ".")
  local digits = line:sub(-40):match "%f[%w.][%d.]*%d[.eE]?$"
  if cell then
    local message = "the last line has no newline, and its last cell, '%s', is shorter than those above: "
      .. "it may have lost digits"
    source:warn(number, message:format(cell))
  elseif not cells and looks_truncated(source.head, line) then
    source:warn(
      number,
      "the last line has no newline and is shorter than similar lines: it may be truncated"
    )
    source.log.truncation_warning = warnings[#warnings]
  elseif digits then
    local message =
      "the last line has no newline; '%s' is taken as complete, though it may have lost digits"
    source:note(message:format(digits), number)
  end
end

return truncation
