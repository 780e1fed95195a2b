-- Finding the reports among progress bars, notices and the profiled program's own output.
local aligned = require "moonstat.plugins.nsys.aligned"
local records = require "moonstat.plugins.nsys.records"
local reports = require "moonstat.plugins.nsys.reports"

local logs = {}

---Where one report lies. A file that is only a report is a log of one section.
---@class nsys.Section
---@field name string The report's current name.
---@field form "csv"|"json"|"aligned"
---@field headers string[]
---@field first integer Its first line, as an index into the log's lines.
---@field body integer The line of its first row.
---@field last integer
---@field separator string? Of CSV.
---@field extents nsys.Extent[]? Of aligned columns.

---@class nsys.Log
---@field lines string[]
---@field numbers integer[] The lines' numbers in the file.
---@field sections nsys.Section[]
---@field announced string[] The reports that nsys announced, skipped ones included.
---@field lost { line: integer, name: string }[] Reports whose header does not match its rule.

local ANNOUNCEMENTS = {
  "^ *%*%* .* %(([%w_]+)%f[^%w_][^()]*%):%s*$",
  "^ *Processing %[.-%] with %[[^%]]-%f[%w_]([%w_]+)%.py",
  "^ *Processing %[.-%.sqlite%] with %[[^%]]-%f[%w_]([%w_]+)[ %]]",
  "^ *%a+ing %[[^%]]-reports[/\\]([%w_]+)%f[^%w_][^%]]*%.sqlite",
  "^ *%[%d+/%d+%].- Executing '([%w_]+)%f[^%w_][^']*' stats report",
}

---@param line string
---@return string? # the report that the line says comes next
local function announcement(line)
  for _, pattern in ipairs(ANNOUNCEMENTS) do
    local name = line:match(pattern)
    if name then return reports.current_name(name) end
  end
end

---@param line string
---@return string?
local function old_title(line) return line:match "^ *(%u[%w -]-) Statistics[%w ()]*:?%s*$" end

local REMARKS = {
  "^ *NOTICE: ",
  "^ *WARNING: ",
  "^ *SKIPPED: ",
  "^ *Generated:",
  "^ *Generating ",
  "^ *%[%d+/%d+%] %[",
}

---@param line string
---@return boolean
local function is_remark(line)
  if line:find "^%d" then return false end
  for _, pattern in ipairs(REMARKS) do
    if line:find(pattern) then return true end
  end
  return false
end

---@param lines string[]
---@param first integer
---@param count integer
---@return string # short enough to search quickly
local function excerpt(lines, first, count)
  local parts = {}
  for index = first, math.min(first + count - 1, #lines) do
    parts[#parts + 1] = lines[index]:sub(1, 1 << 15)
  end
  return table.concat(parts, "\n")
end

---The table that starts on a line, whoever printed it. It has no name and no end yet.
---@param lines string[]
---@param index integer
---@return nsys.Section?
local function table_at(lines, index)
  local line = lines[index]
  local section = { first = index, extents = aligned.extents(lines[index + 1]) }
  if section.extents then
    section.form, section.body = "aligned", index + 2
    section.headers = aligned.header(line, section.extents)
  elseif line:find "^ *%[%s*{" or line:find "^ *%[%s*$" then
    section.form, section.body = "json", index
    section.headers = records.json_header(excerpt(lines, index, 100))
  else
    section.form, section.body = "csv", index + 1
    section.headers, section.separator = records.csv_header(line)
  end
  return section.headers and section or nil
end

---@param lines string[]
---@param section nsys.Section
---@param path string
---@return string?
local function identify(lines, section, path)
  return reports.identify(section.headers, excerpt(lines, section.body, 12), path)
end

---Most rows start with a digit, as no header and no remark does. This is their fast path.
---@param lines string[]
---@param index integer
---@return boolean
local function is_plain_row(lines, index)
  return lines[index]:find "^%d" ~= nil and not aligned.extents(lines[index + 1])
end

---Whether a line is an nsys message or a report's header, so that no row of an earlier one follows.
---@param lines string[]
---@param index integer
---@return boolean
function logs.is_boundary(lines, index)
  local line = lines[index]
  if is_plain_row(lines, index) then return false end
  if announcement(line) or old_title(line) or line:find "^ *Generated:" then return true end
  local section = table_at(lines, index)
  return section ~= nil and (section.form == "aligned" or identify(lines, section, "") ~= nil)
end

---@param lines string[]
---@param section nsys.Section
---@return integer
local function end_of_json(lines, section)
  for index = section.first, #lines do
    if index > section.first and announcement(lines[index]) then return index - 1 end
    if lines[index]:sub(-80):find "%]%s*$" then return index end
  end
  return #lines
end

---@param lines string[]
---@param index integer
---@param section nsys.Section
---@return boolean
local function is_row(lines, index, section)
  local line, separator = lines[index], section.separator
  if not separator then return aligned.fits(line, section) end
  return records.width(line, separator) == records.width(lines[section.first], separator)
end

---nsys ends a table with a blank line, but rows that follow one must not be lost silently.
---@param lines string[]
---@param section nsys.Section
---@return integer
local function end_of_rows(lines, section)
  local last = section.body - 1
  for index = section.body, #lines do
    local line, is_next = lines[index], index == last + 1
    local is_joined_file = is_next and section.form == "csv" and line == lines[section.first]
    if not is_joined_file and logs.is_boundary(lines, index) then break end
    if line:find "%S" and (is_next and not is_remark(line) or is_row(lines, index, section)) then
      last = index
    end
  end
  return last
end

---@param lines string[]
---@param numbers integer[]
---@param path string
---@return nsys.Log
local function scan(lines, numbers, path)
  local log = { lines = lines, numbers = numbers, sections = {}, announced = {}, lost = {} }
  -- A table of unknown layout is a report only if nothing else came since its announcement.
  local expected, is_due = nil, false
  local index = 1
  while index <= #lines do
    local line = lines[index]
    local announced, title = announcement(line), old_title(line)
    if announced then
      if announced ~= expected then table.insert(log.announced, announced) end
      expected, is_due = announced, not line:find "%] to %["
    elseif title then
      expected = expected or reports.TITLES[title]
    elseif line:find "^ *SKIPPED: " then
      expected, is_due = nil, false
    elseif line:find "%S" and not is_remark(line) and not aligned.extents(line) then
      local section = table_at(lines, index)
      local known = section and identify(lines, section, path)
      local is_indented = line:find "^%s" and not (section and section.form ~= "csv")
      if section and (known or is_due and not is_indented) then
        section.name = expected or known --[[@as string]]
        section.last = (section.form == "json" and end_of_json or end_of_rows)(lines, section)
        table.insert(log.sections, section)
        index, expected, is_due = section.last, nil, false
      elseif is_due and aligned.extents(lines[index + 1]) then
        table.insert(log.lost, { line = numbers[index], name = expected })
        is_due = false
      elseif not is_indented then
        is_due = false
      end
    end
    index = index + 1
  end
  return log
end

---@param head string
---@param path string
---@return nsys.Log
function logs.of_head(head, path)
  local lines, numbers = {}, {}
  local start = 1
  while start <= #head + 1 do
    local feed = head:find("\n", start, true) or #head + 1
    lines[#lines + 1], numbers[#lines + 1] = head:sub(start, feed - 1), #lines + 1
    start = feed + 1
  end
  return scan(lines, numbers, path)
end

---@param source moonstat.Source
---@return nsys.Log
function logs.of_source(source)
  local lines, numbers = {}, {}
  for line, number in source:lines() do
    lines[#lines + 1], numbers[#lines + 1] = line, number
  end
  return scan(lines, numbers, source.path)
end

return logs
