-- Detecting the dialect of a CSV file from its head.
local core = require "moonstat.core"
local list = require "moonstat.util.list"
local quantities = require "moonstat.input.quantities"

local dialect = {}

local number_in = quantities.number_in

---@class moonstat.Dialect
---@field separator string
---@field skip integer The lines above the header, or above the first row if there is no header.
---@field header boolean
---@field names string[] The cells of the header, or of the first row.
---@field decimal "."|","
---@field regularity number The share of the rows in the head that are as wide as the table.
---@field row_count integer The rows in the head, the header included.
---@field titles integer How many of the skipped lines are neither blank nor comments.
---@nodoc
---@field comments boolean Whether a line that starts with `# ` is a comment even if it fits.
---@field shows_decimal boolean Whether some number makes the decimal mark unambiguous.
---@field ambiguous_number string? A number such as 1,234 whose mark was taken for a decimal one.

---@class moonstat.SampleRow
---@field fields string[]
---@field filled integer the position of the last field that is not empty
---@field line integer
---@field next_line integer the line below its last
---@field comment boolean
---@field spaced boolean a space follows its first separator, as in a sentence

local SEPARATORS = { "\t", ";", ",", "|" } -- a tie goes to the one that is rarer inside cells
local SAMPLE_ROWS = 100
local HEADER_WORDS = list.set { "", "benchmark", "name", "test", "threads", "size", "config" }
local MISSING = list.set { "", "na", "n/a", "#n/a", "none", "nan", "-nan", "null", "-", "--" }
local LONG_HEAD = 16 << 10 -- a head this long is probably not the whole file

---`#id,name` and `#fff,3` are rows, and `#` alone may head a column.
---@param text string
---@param fields string[]
---@return boolean
local function is_comment(text, fields)
  if text:find '^"?sep=' then return true end
  if not text:find "^%s*#" or MISSING[fields[1]:lower()] then return false end
  return #fields == 1 or fields[1]:find "%s" ~= nil or fields[1] ~= "#" and text:find " " ~= nil
end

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
    local has_breaks = text:find("\n", 1, true) ~= #text
    local next_line = line + (has_breaks and select(2, text:gsub("\n", "")) or 1)
    if filled > 0 then
      local comment = is_comment(text, fields)
      rows[#rows + 1] =
        { fields = fields, filled = filled, line = line, next_line = next_line, comment = comment }
      rows[#rows].spaced = text:byte((text:find(separator, 1, true) or #text) + 1) == 32
      data_count = data_count + (comment and 0 or 1)
    end
    line = next_line
  end
  return rows
end

dialect.sample_rows = sample_rows

---@param row moonstat.SampleRow
---@return boolean
local function is_data(row) return not row.comment end

---The most common number of fields, and the share of the rows that have it.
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

---@param cell string
---@return boolean
local function is_word(cell) return not number_in(cell) and not MISSING[cell:lower()] end

---@param row moonstat.SampleRow?
---@return boolean
local function has_numbers(row) return row ~= nil and #list.filter(row.fields, number_in) > 0 end

---Whether a row is like `algorithm,1,2,4`: a word, then increasing integers above floats.
---@param cells string[]
---@param below string[]
---@return boolean
local function is_header_of_counts(cells, below)
  local previous = -1
  for index = 2, #cells do
    local count = number_in(cells[index])
    if math.type(count) ~= "integer" or count <= previous then return false end
    if math.type(number_in(below[index])) ~= "float" then return false end
    previous = count --[[@as integer]]
  end
  return #cells > 2 and is_word(cells[1])
end

---Whether a row has numbers, no word where the next row has one, and no sign of being a header.
---@param row moonstat.SampleRow
---@param following moonstat.SampleRow?
---@return boolean
local function looks_like_values(row, following)
  local cells, below = row.fields, following and following.fields or {}
  for index, cell in ipairs(cells) do
    if is_word(cell) and number_in(below[index]) then return false end
  end
  return has_numbers(row)
    and not HEADER_WORDS[cells[1]:lower()]
    and not is_header_of_counts(cells, below)
end

---Whether a row that is as wide as the table is nevertheless a title.
---@param rows moonstat.SampleRow[]
---@param index integer
---@param filled integer how many cells the table's rows fill
---@return boolean
local function is_title(rows, index, filled)
  local row, following, third = rows[index], rows[index + 1], rows[index + 2]
  -- Below a title comes another, or a header.
  if not following or has_numbers(following) then return false end
  if row.filled < filled and row.filled <= 2 then return true end -- padded by a spreadsheet
  if not third or not is_word(following.fields[1]) then return false end
  if row.spaced and not following.spaced and following.filled == filled then
    return not third.spaced
      and number_in(third.fields[filled]) ~= nil
      and is_word(following.fields[filled])
  end
  if has_numbers(row) then return false end
  if filled == 1 then return has_numbers(third) or is_title(rows, index + 1, filled) end
  local stands_apart = following.line > row.next_line and third.line == following.next_line
  -- A header names every column, so it is no shorter than its title.
  return stands_apart and row.filled <= following.filled and has_numbers(third)
end

---Whether the row above the first values is their header, though a comment or of another width.
---@param row moonstat.SampleRow?
---@param width integer
---@return boolean
local function is_irregular_header(row, width)
  if not row or row.fields[1]:find "^sep=" then return false end
  if row.comment then return #row.fields == width and row.filled >= math.min(width, 2) end
  return (#row.fields == width or row.filled > 1) and is_word(row.fields[row.filled])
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
    local fits = #row.fields == width or row.filled == filled
    if is_data(row) and fits and not is_title(rows, index, filled) then
      if not looks_like_values(row, rows[index + 1]) then return index, true end
      if is_irregular_header(rows[index - 1], width) then return index - 1, true end
      return index, false
    end
  end
  return 1, true
end

---The decimal mark that a number implies. With 1,234 it is uncertain.
---@param digits string
---@return "."|","|nil mark
---@return boolean is_certain
local function decimal_mark_in(digits)
  local before, mark, after = digits:match "^[-+]?(.-)([.,])(%d+)$"
  if not mark then return nil, false end
  if before:find "^%d*$" then return mark, #after ~= 3 or not before:find "^[1-9]%d?%d?$" end
  local groups = before:match "^[1-9]%d?%d?(%D.*)"
  if not groups or groups:gsub("%f[^%d\0]%D+%d%d%d", "") ~= "" then return nil, false end
  if not groups:find(mark, 1, true) then return mark, true end
  -- Three numbers with points between them may well be a version, or with four an address.
  return #after == 3 and mark == "," and "." or nil, true
end

---Between commas, a cell such as "0,1" that may as well be a list.
---@param rows moonstat.SampleRow[]
---@param first integer
---@return string?
local function first_pair(rows, first)
  for index = first, #rows do
    for _, cell in ipairs(rows[index].fields) do
      if cell:find "^%d+,%d+$" then return cell end
    end
  end
end

---@param rows moonstat.SampleRow[]
---@param first integer
---@param separator string
---@return "."|"," decimal
---@return boolean is_shown
---@return string? ambiguous
local function find_decimal_mark(rows, first, separator)
  local counts, ambiguous_counts, examples = { ["."] = 0, [","] = 0 }, { ["."] = 0, [","] = 0 }, {}
  local has_bare, has_round = {}, {} -- by column: numbers like 900, and like 1.200
  for index = first, #rows do
    for place, cell in ipairs(rows[index].fields) do
      local digits = cell:match "^[-+]?[%d.,' \xA0\xC2\xE2\x80\xAF\x99]*%d"
      local mark, is_certain = nil, false
      if digits and (#digits == #cell or cell:find("^ ?[%a%%\xC2\xCE][^ ]*$", #digits + 1)) then
        mark, is_certain = decimal_mark_in(digits)
      end
      if mark and is_certain then
        counts[mark] = counts[mark] + 1
      elseif mark then
        ambiguous_counts[mark], examples[mark] = ambiguous_counts[mark] + 1, examples[mark] or cell
        has_round[place] = has_round[place] or mark == "." and digits:find "0$"
      elseif digits and digits:find "^[1-9]%d?%d?$" then
        has_bare[place] = true
      end
    end
    if separator == "," and counts["."] > 0 then break end -- nothing below could change that
  end
  -- Between commas, a cell such as "0,1" is more likely a list, if any other has a point.
  local points, commas = counts["."], counts[","]
  if separator == "," and points + ambiguous_counts["."] > 0 and (points > 0 or commas == 0) then
    return ".", true
  end
  -- Spreadsheets write semicolons just where the comma is the decimal mark.
  if commas > points or separator == ";" and commas > 0 and commas == points then
    return ",", true, separator == "," and first_pair(rows, first) or nil
  end
  if points > 0 or separator ~= ";" then return ".", points + ambiguous_counts["."] > 0 end
  -- No format of decimals writes both 900 and 1.200.
  for place in pairs(has_bare) do
    if has_round[place] then return ",", true end
  end
  local mark = examples[","] and "," or "."
  return mark, false, examples[mark]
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
---@return moonstat.SampleRow[]? # those of that separator, if they have been parsed
local function choose_separator(head)
  local declared = head:match '^"?sep=([^\n"])'
  if declared and declared:byte() < 128 then return declared end
  local best, best_share, best_rows = nil, 0, nil
  for _, separator in ipairs(SEPARATORS) do
    if head:find(separator, 1, true) then
      local all = sample_rows(head, separator)
      local rows = list.filter(all, is_data)
      local width, share = common_width(rows)
      if separator == "," and width == 2 and is_one_decimal_column(rows) then return ";" end
      if width > 1 and share > best_share then
        best, best_share, best_rows = separator, share, all
      end
    end
  end
  return best or ",", best_rows
end

---The head without a last line that the size limit may have truncated.
---@param head string
---@return string
local function whole_lines(head) return #head >= LONG_HEAD and head:match "^.*\n" or head end

---@param head string
---@param separator string?
---@return moonstat.Dialect?
local function detect(head, separator)
  local rows
  if not separator then
    separator, rows = choose_separator(head)
  end
  rows = rows or sample_rows(head, separator)
  local width = common_width(list.filter(rows, is_data))
  if width == 0 then return nil end
  local first, header = find_start(rows, width)
  local body = list.filter(table.move(rows, first, #rows, 1, {}), is_data)
  local titles = #list.filter(table.move(rows, 1, first - 1, 1, {}), is_data)
  local decimal, is_shown, ambiguous = find_decimal_mark(rows, first, separator)
  return {
    separator = separator,
    skip = rows[first].line - 1,
    header = header,
    names = rows[first].fields,
    decimal = decimal,
    shows_decimal = is_shown,
    ambiguous_number = ambiguous,
    regularity = select(2, common_width(body)),
    row_count = #body,
    titles = titles,
    comments = width == 1 or first > 1 and head:find "^# " ~= nil,
  }
end

local last = {} -- detection and reading ask about the same head

---The CSV dialect of the table at the start of a file's head; nil if there is nothing but comments.
---@param head string
---@param separator string? if it is known
---@return moonstat.Dialect?
function dialect.sniff(head, separator)
  if last.head ~= head or last.separator ~= separator then
    last = { head = head, separator = separator, found = detect(whole_lines(head), separator) }
  end
  return last.found and list.merge(last.found)
end

return dialect
