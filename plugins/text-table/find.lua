-- Finding the tables among the lines of a text, and the titles above them.
local cells = require "moonstat.plugins.text-table.cells"

---@class moonstat.PrintedTable
---@field names string[]
---@field rows { [integer]: string, line: integer }[]
---@field has_bars boolean?
---@field is_set_off boolean? by a rule or by alignment, so that even one row is a table
---@field warnings { [1]: integer, [2]: string }[] each with its line
---@field title string?
---@field context table<string, any>

local MAX_LINE, MAX_SUBTITLE, MAX_LINES_BELOW_HEADER = 2000, 40, 4
local MISFIT = "skipped: the row does not fit the %d columns of its header"
-- How the words start that people put in place of a number.
local FAILURES =
  { fai = true, err = true, tim = true, oom = true, dnf = true, cra = true, nan = true, inf = true }
local FAILED_CHECKS = { "%.%.%. FAILED", "^Failed Validation", "^# Out of bounds.*FAILED" }
local SPLITS = { { 2 }, { 1 }, { 1, 2 } }
local CONTEXT = {
  { "benchmark", "^ *# Benchmarking (%S+)" },
  { "benchmark", "^# Collective test starting: (%S+)" },
  { "processes", "^ *# #processes = (%d+)" },
  { "processes", "^ *# %( *%d+ groups of (%d+) processes" },
  { "threads", "^Number of Threads %a+ = (%d+)" },
}
local BARS = { ["│"] = "|", ["┃"] = "|", ["║"] = "|", ["┆"] = "|", ["┊"] = "|" }

---@param line string
---@return string # with box drawing in ASCII, and one spelling of ±
local function plain(line)
  line = line:gsub("\xE2[\x94\x95].", function(drawn) return BARS[drawn] or "-" end)
  line = line:gsub("%( *(%d+%.%d%d%d%d%d%d)%)%s*$", " %1") -- in Ruby, a column and no remark
  return (line:gsub("%+/%-", "±"):gsub(" %+%- ", " ± "):gsub("\t", "  "):gsub("\u{A0}", " "))
end

---@param row string[]
---@return integer
local function count_numbers(row)
  local count = 0
  for _, cell in ipairs(row) do
    if cells.is_number(cell) then count = count + 1 end
  end
  return count
end

---@param line string
---@param width integer
---@return string[]? cells
---@return integer[]? ends
local function split_into(line, width)
  for _, gaps in ipairs(SPLITS) do
    local row, ends = cells.between_spaces(line, gaps[1], gaps[2])
    local fits = #row == width
    for index = 2, width do
      fits = fits and not row[index]:find "^[%d.,]+ [%d.,]+$"
    end
    if fits then return row, ends end
  end
end

---@param line string
---@return string
local function uncommented(line)
  return (line:gsub("^(%s*)#+ ", function(indent) return indent .. "  " end))
end

---@param names string[]
---@param row table<integer, string> the cells of a row of units
local function add_units(names, row)
  for index, cell in pairs(row) do
    local unit = cell:match "^[(%[]?(.-)[)%]]?$"
    if names[index] and cells.is_unit(unit) then
      names[index] = ("%s (%s)"):format(names[index], unit)
    end
  end
end

---Adds a row of units to the names, and tells repeated names apart by the line above them.
---@param names string[]
---@param ends integer[]
---@param above string
---@param below string
local function complete_names(names, ends, above, below)
  for word, stop in below:gmatch "([^%s#]+)()" do
    local nearest = 1
    for index in ipairs(ends) do
      if math.abs(ends[index] - stop) < math.abs(ends[nearest] - stop) then nearest = index end
    end
    add_units(names, { [nearest] = word })
  end
  local groups, uses, seen = cells.between_spaces(uncommented(above), 2), {}, {}
  for _, name in ipairs(names) do
    uses[name] = (uses[name] or 0) + 1
  end
  for index, name in ipairs(names) do
    seen[name] = (seen[name] or 0) + 1
    if #groups > 1 and uses[name] == #groups then
      names[index] = groups[seen[name]] .. " " .. name
    end
  end
end

---@param line string
---@return boolean
local function is_units_row(line)
  local words = line:gsub("[(%[][^()%[%]]*[)%]]", "s"):gsub("[#|-]", " ")
  for word in words:gmatch "%S+" do
    if word:find "^%d" or not cells.is_unit(word) then return false end
  end
  return words:find "%S" ~= nil
end

---The names of the columns, if a line is the header of a row.
---@param header string
---@param line string
---@return string[]? names
---@return integer[]? ends
local function header_of(header, line)
  header = uncommented(header)
  if
    header:find '[=;{}"]'
    or header:find "^%- "
    or header:find "[%a )][:,] "
    or header:find "[.:,]%s*$"
  then
    return nil
  end
  for gap = 2, 1, -1 do
    local names, ends = cells.between_spaces(header, gap)
    local row = split_into(line, #names)
    if not row and header:find "%S" > #line:match "^%s*%S+" then
      table.insert(names, 1, "")
      table.insert(ends, 1, 1)
      row = split_into(line, #names)
    end
    local numbers, is_aligned = row and count_numbers(row) or 0, line:find "%S  +%S"
    local is_header = #names > 1 and not (" " .. header .. " "):find " [-+]?[%d.,]+ "
    for _, name in ipairs(names) do
      is_header = is_header and (name:find "%%$" or not cells.is_number(name))
    end
    if is_header and numbers > 0 and (is_aligned or numbers >= #names - 1) then
      return names, ends
    end
  end
end

---@param line string
---@return string? title unless the line differs from run to run
---@return boolean? is_heading
local function title_of(line)
  if line:find "%d:%d%d" or line:find "%de[-+]%d" or line:find "^%s*[`%[<]" then return nil end
  local title = line:gsub("%%%%+", ""):match "[^-=#*%s].*"
  title = title and title:match "^.*[^-=#*:%s]"
  title = title and title:gsub("^|%s*(.-)%s*|$", "%1"):gsub("%s%s+", " ")
  if not (title and title:find "[%a\x80-\xFF]") then return nil end
  return title:match "^benchmark '(.*)': %d+ tests$" or title,
    (line:find "^#+ " or line:find "^[-=%%][-=%%]") and true
end

---@param texts string[]
---@param index integer
---@return boolean # whether a line is among so many that start with `#` that it is no heading
local function is_in_comment(texts, index)
  local count = 0
  for near = index - 3, index + 3 do
    count = count + ((texts[near] or ""):find "^# " and 1 or 0)
  end
  return count > 3 and texts[index]:find "^# " ~= nil
end

---@class moonstat.TableFinder
---@field found moonstat.PrintedTable[]
---@field open moonstat.PrintedTable? the one that a row would continue
---@field texts string[] the lines since the last row
---@field context table<string, any>
---@field is_ruled boolean? the last line was a rule
---@field has_gap boolean? the last line was blank
---@field is_broken boolean? there has been either of them since the last row
local Finder = {}
Finder.__index = Finder

---@param number integer
---@param message string
---@return false
function Finder:warn(number, message)
  if self.open then table.insert(self.open.warnings, { number, message }) end
  return false
end

---Opens a table, under the last heading or else the last line of text.
---@param printed table its `names`, and what else is known
---@param first integer? the first of the texts that are its header
---@param last integer? the last of them
function Finder:start(printed, first, last)
  local title, is_heading = self.open and self.open.title, nil
  for index, text in ipairs(self.texts) do
    local own, heads = title_of(text)
    heads = heads and not is_in_comment(self.texts, index)
    if
      own
      and (not first or index < first or index > last and heads)
      and (heads or not is_heading)
    then
      title, is_heading = own, heads
    end
  end
  printed.rows, printed.warnings, printed.title, printed.context = {}, {}, title, self.context
  self.found[#self.found + 1], self.open, self.texts = printed, printed, {}
end

---@param line string
---@param number integer
---@return string[]|false|nil row false if the line is dealt with otherwise
function Finder:barred_row(line, number)
  local row, texts = cells.between_bars(line), self.texts
  if self.has_gap then return nil end
  if texts[1] or not (self.open and self.open.has_bars) then
    local has_units = #texts > 1 and texts[#texts - 1]:find "|" and is_units_row(texts[#texts])
    local index = has_units and #texts - 1 or #texts
    if not (texts[index] or ""):find "|" then return nil end
    local names = cells.between_bars(texts[index])
    local is_plain = #row == #names and count_numbers(names) == 0 and count_numbers(row) > 0
    if #names < 2 or not (self.is_ruled or is_plain) then return nil end
    -- What stands above a header such as `name | ops/s` is a title.
    local is_header = count_numbers(row) == 0 and cells.is_unit(row[#row])
    if is_header and not is_units_row(line) then return nil end
    if has_units then add_units(names, cells.between_bars(texts[#texts])) end
    self:start({ names = names, has_bars = true, is_set_off = true }, index, #texts)
  end
  local names = self.open.names
  while #row > #names and row[#row] == "" do
    row[#row] = nil
  end
  if #row ~= #names then return self:warn(number, MISFIT:format(#names)) end
  if self.open.rows[1] or not is_units_row(line) then
    return table.concat(row) ~= table.concat(names) and row
  end
  add_units(names, row)
  return false
end

---Opens an aligned table, if the line is the first row under a header.
---@param line string
---@return string[]? row
function Finder:first_row(line)
  local texts = self.texts
  for index = #texts, math.max(1, #texts - MAX_LINES_BELOW_HEADER + 1), -1 do
    local text, below = texts[index], texts[index + 1] or ""
    local has_units = is_units_row(below)
    local is_comment = not self.open
      and text:find "^#"
      and (text:find "%S  +%S" or not line:find "%a")
    if (index == #texts or has_units or is_comment) and not (index > 1 and is_units_row(text)) then
      local names, ends = header_of(text, line)
      if names and ends then
        complete_names(names, ends, texts[index - 1] or "", has_units and below or "")
        local is_set_off = self.is_ruled or text:find "%S  +%S" and line:find "%S  +%S"
        self:start(
          { names = names, is_set_off = is_set_off },
          index,
          has_units and index + 1 or index
        )
        return (split_into(line, #names))
      end
    end
  end
  local row = cells.between_spaces(line, 2)
  if #row == 2 and self.is_ruled and row[2]:find "±" and cells.is_number(row[2]) then
    self:start { names = { "name", "mean" }, is_set_off = true }
    return row
  end
end

---A further row of the open aligned table. The further it is from the last, the better it must fit.
---@param line string
---@param number integer
---@return string[]|false|nil
function Finder:next_row(line, number)
  local open, texts = self.open, self.texts
  local first = open and not open.has_bars and open.rows[1]
  if not (open and first) then return nil end
  local row, alike, failed = split_into(line, #first), 0, 0
  for index, cell in ipairs(row or {}) do
    if cells.is_number(first[index]) then
      alike = alike + (cells.is_number(cell) and 1 or 0)
      failed = failed + ((cells.is_missing(cell) or FAILURES[cell:lower():sub(1, 3)]) and 1 or 0)
    end
  end
  local is_adjacent, wide = not (texts[1] or self.is_broken), #cells.between_spaces(line, 2)
  local is_near = #texts < 3 and not self.is_broken or #texts < 2 and wide == #first
  if
    is_adjacent and alike + failed > 0 or alike == count_numbers(first) and (alike > 1 or is_near)
  then
    if texts[1] and (self.is_broken or #texts[#texts] < MAX_SUBTITLE) then
      self:start { names = open.names, is_set_off = open.is_set_off or #open.rows > 1 }
    end
    return row
  end
  local words = cells.between_spaces(line, 1)
  local is_numeric = 2 * count_numbers(words) >= #words
  local is_misfit = is_adjacent and (is_numeric or wide > 1 and count_numbers(words) > 0)
  if is_misfit or is_numeric and #words > 3 and #words >= #first - 2 then
    return self:warn(number, MISFIT:format(#first))
  end
end

---@param line string
---@param number integer
function Finder:add_text(line, number)
  self.texts[#self.texts + 1] = line
  for _, pattern in ipairs(FAILED_CHECKS) do
    if line:find(pattern) then self:warn(number, "the program's check of its results failed") end
  end
  for _, rule in ipairs(CONTEXT) do
    local value = line:match(rule[2])
    if value then
      local old = self.context
      self.context = { benchmark = old.benchmark, processes = old.processes, threads = old.threads }
      self.context[rule[1]] = tonumber(value) or value
    end
  end
end

---@param line string
---@param number integer
function Finder:add(line, number)
  if not line:find "[^-=+|:#_*%s]" then
    local is_rule = line:find "[-=_][-=_]" or line:find "|" and line:find "%-"
    -- The bottom of one box, and then the top of the next.
    self.has_gap = self.has_gap
      or is_rule and self.is_ruled and line:find "^%s*%+" and not self.texts[1]
    self.is_broken = true
    self[is_rule and "is_ruled" or "has_gap"] = true
    return
  end
  local row
  if line:find "|" then row = self:barred_row(line, number) end
  if row == nil and not line:find "^%s*#" then
    row = line:find "%d" and self:first_row(line) or self:next_row(line, number)
  end
  if row then
    row.line, self.texts, self.is_broken = number, {}, false
    table.insert(self.open.rows, row)
  elseif row == nil then
    self:add_text(line, number)
  end
  self.is_ruled, self.has_gap = false, false
end

---@param lines fun(): string?, integer?
---@return moonstat.PrintedTable[]
return function(lines)
  local finder = setmetatable({ found = {}, texts = {}, context = {} }, Finder)
  for line, number in lines do
    finder:add(#line <= MAX_LINE and plain(line) or "...", number)
  end
  return finder.found
end
