-- Working out how a table of separated values is written, from the head of its file.
local core = require "moonstat.core"
local list = require "moonstat.list"

local dialect = {}

---@class moonstat.Dialect
---@field separator string
---@field skip integer The lines above the header, or above the first row if there is no header.
---@field header boolean
---@field names string[] The cells of the header, or of the first row.
---@field decimal "."|","
---@field regularity number The share of the rows in the head that are as wide as the table.
---@field row_count integer The rows in the head, the header included.
---@field titles integer How many of the skipped lines are neither blank nor comments.
---@field ambiguous_number string? A number such as 1,234 whose comma was taken for a decimal one.

---@class moonstat.SampleRow
---@field fields string[]
---@field filled integer the position of the last field that is not empty
---@field line integer
---@field comment boolean

local SEPARATORS = { "\t", ";", ",", "|" } -- a tie goes to the one that is rarer inside cells
local SAMPLE_ROWS = 100
local HEADER_WORDS = list.set { "", "benchmark", "name", "test", "threads", "size", "config" }

---The rows of the head that hold anything.
---@param head string
---@param separator string
---@return moonstat.SampleRow[]
local function sample_rows(head, separator)
  local stream <close> = assert(core.source_from_text(head):open())
  local rows, line, data_count = {}, 1, 0
  while data_count < SAMPLE_ROWS do
    local text, fields = stream:record(separator)
    if not text then break end
    fields = fields or { text }
    local filled = #fields
    while filled > 0 and fields[filled] == "" do
      filled = filled - 1
    end
    if filled > 0 then
      local comment = text:find "^%s*#" ~= nil and fields[1] ~= "#" or text:find '^"?sep=' ~= nil
      rows[#rows + 1] = { fields = fields, filled = filled, line = line, comment = comment }
      data_count = data_count + (comment and 0 or 1)
    end
    line = line + select(2, text:gsub("\n", ""))
  end
  return rows
end

---@param row moonstat.SampleRow
---@return boolean
local function is_data(row) return not row.comment end

---The commonest number of fields, and the share of the rows that have it.
---@param rows moonstat.SampleRow[]
---@return integer width, number share
local function common_width(rows)
  local counts, width = { [0] = 0 }, 0
  for _, row in ipairs(rows) do
    local count = #row.fields
    counts[count] = (counts[count] or 0) + 1
    if counts[count] > counts[width] or (counts[count] == counts[width] and width == 1) then
      width = count
    end
  end
  return width, counts[width] / math.max(#rows, 1)
end

---@param cell string?
---@return number?
local function number_in(cell)
  return cell and (core.parse_number(cell) or core.parse_number(cell, ","))
end

---Whether a row has numbers just where the next one has, and no sign of being a header.
---@param row moonstat.SampleRow
---@param following moonstat.SampleRow?
---@return boolean
local function looks_like_values(row, following)
  local numbers, only_counts = 0, true
  for index, cell in ipairs(row.fields) do
    local number, below = number_in(cell), number_in(following and following.fields[index])
    if not number and below and #cell > 0 then return false end
    if number then
      numbers = numbers + 1
      only_counts = only_counts and math.type(number) == "integer" and math.type(below) == "float"
    end
  end
  return numbers > 0 and not only_counts and not HEADER_WORDS[row.fields[1]:lower()]
end

---Finds the row that the table starts with, below any titles and comments.
---@param rows moonstat.SampleRow[]
---@param width integer
---@return integer index, boolean is_header
local function find_start(rows, width)
  local filled = 0
  for _, row in ipairs(rows) do
    if is_data(row) and #row.fields == width then filled = math.max(filled, row.filled) end
  end
  for index, row in ipairs(rows) do
    local following = rows[index + 1]
    local fits = #row.fields == width or row.filled == filled
    -- A spreadsheet pads a title with separators. Below a title comes no row of numbers.
    local is_title = following
      and (row.filled < filled and row.filled <= 2 or width == 1)
      and #list.filter(following.fields, number_in) == 0
      and (width > 1 or number_in((rows[index + 2] or row).fields[1]))
    if is_data(row) and fits and not is_title then
      if not looks_like_values(row, following) then return index, true end
      local above = rows[index - 1]
      local is_header = above and (#above.fields == width or is_data(above) and above.filled > 1)
      if is_header and above.fields[1]:find "^sep=" == nil then return index - 1, true end
      return index, false
    end
  end
  return 1, true
end

---@param rows moonstat.SampleRow[]
---@param first integer
---@param separator string
---@return "."|"," decimal
---@return string? ambiguous
local function find_decimal_mark(rows, first, separator)
  local commas, points, ambiguous = 0, 0, nil
  for index = first, #rows do
    for _, cell in ipairs(rows[index].fields) do
      if cell:find "^[-+]?[1-9]%d?%d?,%d%d%d$" then
        ambiguous = ambiguous or cell
      elseif cell:find "^[-+]?%d+,%d" and core.parse_number(cell, ",") then
        commas = commas + 1
      elseif cell:find "^[-+]?%d*%.%d" and core.parse_number(cell) then
        points = points + 1
      end
    end
  end
  if commas > points then return "," end
  -- Spreadsheets write semicolons just where the comma is the decimal mark.
  if ambiguous and separator == ";" and points == 0 then return ",", ambiguous end
  return "."
end

---Whether the commas are decimal ones in a single column: a header without any, then like 12,5.
---@param rows moonstat.SampleRow[]
---@return boolean
local function is_one_decimal_column(rows)
  for index = 2, #rows do
    if #rows[index].fields > 2 or not number_in(table.concat(rows[index].fields, ",")) then
      return false
    end
  end
  return #rows[1].fields == 1
end

---@param head string
---@return string
local function choose_separator(head)
  local declared = head:match '^"?sep=([^\n"])'
  if declared and declared:byte() < 128 then return declared end
  local best, best_share = nil, 0
  for _, separator in ipairs(SEPARATORS) do
    if head:find(separator, 1, true) then
      local rows = list.filter(sample_rows(head, separator), is_data)
      local width, share = common_width(rows)
      if separator == "," and width == 2 and is_one_decimal_column(rows) then return ";" end
      if width > 1 and share > best_share then
        best, best_share = separator, share
      end
    end
  end
  return best or ","
end

local last = {} -- detection and reading ask about the same head

---How the table that a head starts is written; nil if there is nothing but comments.
---@param head string
---@param separator string? if it is known
---@return moonstat.Dialect?
function dialect.sniff(head, separator)
  if last.head == head and last.separator == separator then
    return last.found and list.merge(last.found)
  end
  last = { head = head, separator = separator }
  separator = separator or choose_separator(head)
  local rows = sample_rows(head, separator)
  local width = common_width(list.filter(rows, is_data))
  if width == 0 then return nil end
  local first, header = find_start(rows, width)
  local body = list.filter(table.move(rows, first, #rows, 1, {}), is_data)
  local decimal, ambiguous = find_decimal_mark(rows, first, separator)
  last.found = {
    separator = separator,
    skip = rows[first].line - 1,
    header = header,
    names = rows[first].fields,
    decimal = decimal,
    ambiguous_number = ambiguous,
    regularity = select(2, common_width(body)),
    row_count = #body,
    titles = #list.filter(table.move(rows, 1, first - 1, 1, {}), is_data),
  }
  return list.merge(last.found)
end

return dialect
