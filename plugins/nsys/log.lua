-- Finding the reports among progress bars, notices and the profiled program's own output.
local aligned = require "moonstat.plugins.nsys.aligned"
local cjson = require "cjson"
local reports = require "moonstat.plugins.nsys.reports"

local logs = {}

---Where one report lies. A file that is only a report is a log of one section.
---@class nsys.Section
---@field name string The report's current name.
---@field headers string[]
---@field kinds table<integer, string?> What each column holds, if that is known.
---@field first integer Its first line, as an index into the log's lines.
---@field body integer The line of its first row.
---@field last integer
---@field separator string? Of CSV.
---@field extents nsys.Extent[]? Of aligned columns. With neither, it is JSON.

---@class nsys.Log
---@field lines string[]
---@field numbers integer[] The lines' numbers in the file.
---@field sections nsys.Section[]
---@field announced string[] The reports that nsys announced, skipped ones included.
---@field lost { line: integer, name: string }[] Reports whose header does not match its rule.

-- nsys's own lines. Only a remark may stand between the rows of a table.
local MESSAGES = {
  { "title", "^ *%*%* .* %(([%w_]+)%f[^%w_][^()]*%):%s*$" },
  { "report", "^ *Processing %[.-%] with %[[^%]]-%f[%w_]([%w_]+)%.py" },
  { "report", "^ *Processing %[.-%.sqlite%] with %[[^%]]-%f[%w_]([%w_]+)[ %]]" },
  { "report", "^ *%a+ing %[[^%]]-reports[/\\]([%w_]+)%f[^%w_][^%]]*%.sqlite" },
  { "report", "^ *%[%d+/%d+%].- Executing '([%w_]+)%f[^%w_][^']*' stats report" },
  { "old title", "^ *(%u[%w -]-) Statistics[%w ()]*:?%s*$" },
  { "end", "^ *Generated:" },
  { "remark", "^ *(SKIPPED): " },
  { "remark", "^ *NOTICE: " },
  { "remark", "^ *WARNING: " },
  { "remark", "^ *Generating " },
  { "remark", "^ *%[%d+/%d+%] %[" },
}

---@param line string
---@return string? kind, string? name
local function message_in(line)
  if line:find "^[%s|]*%d" then return nil end
  for _, message in ipairs(MESSAGES) do
    local kind, name = message[1], line:match(message[2])
    if name and kind ~= "title" then return kind, reports.current_name(name) end
    if name and reports.is_name(name) then return "report", reports.current_name(name) end
  end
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

---The keys of the first record of an array, if that record is flat.
---@param text string the start of the array
---@return string[]?
local function json_header(text)
  if not text:find '^%s*%[%s*{%s*"' then return nil end
  local headers, seen = {}, {}
  for start, after, colon, nested in text:gsub("\\.", "__"):gmatch '()"[^"]*"()%s*(:?)%s*([%[{]?)' do
    if colon ~= "" then
      local is_decoded, key = pcall(cjson.decode, text:sub(start --[[@as integer]], after - 1))
      if not is_decoded and key == "not enough memory" then error(key, 0) end
      if nested ~= "" or not is_decoded then return nil end
      if seen[key] then break end
      headers[#headers + 1], seen[key] = key, true
    end
  end
  return headers
end

---The table that starts on a line, whoever printed it. It has no end yet, and a name only if its
---layout is known. No cell of a header starts with a digit.
---@param lines string[]
---@param index integer
---@param path string
---@return nsys.Section?
local function table_at(lines, index, path)
  local line, extents = lines[index], aligned.extents(lines[index + 1])
  local headers, body, separator
  if extents then
    headers, body = aligned.header(line, extents), index + 2
  elseif line:find "^ *%[%s*{" or line:find "^ *%[%s*$" then
    headers, body = json_header(excerpt(lines, index, 100)), index
  elseif not line:find '^[%s"]*[%d{[]' and line:find "[,\t;]" and not line:find '[,\t;][ "]*%d' then
    headers, body, separator = {}, index + 1, line:match "[,\t;]"
    for cell in line:gmatch("[^" .. separator .. "]+") do
      headers[#headers + 1] = cell:match '^[%s"]*(.*[^%s"])'
    end
  end
  if not headers then return nil end
  local section = { first = index, body = body, extents = extents, separator = separator }
  section.name = reports.identify(headers, excerpt(lines, body, 12), path)
  section.headers, section.kinds = headers, {}
  for position, header in ipairs(headers) do
    section.kinds[position] = reports.kind(header)
  end
  return section
end

---Whether a line is an nsys message or a report's header, so that no row of an earlier one follows.
---@param lines string[]
---@param index integer
---@return any
function logs.is_boundary(lines, index)
  if (message_in(lines[index]) or "remark") ~= "remark" then return true end
  local section = table_at(lines, index, "")
  return section and (section.extents or section.name)
end

---nsys ends a table with a blank line, but rows that follow one must not be lost silently.
---@param lines string[]
---@param section nsys.Section
---@return integer
local function last_line(lines, section)
  local header, separator, last = lines[section.first], section.separator, section.body - 1
  local function width(line) return select(2, line:gsub('"[^"]*"', ""):gsub(separator, "")) end
  for index = section.body, #lines do
    local line, is_next = lines[index], index == last + 1
    if separator and is_next and line:find "^%d" then
      last = index
    elseif not separator and not section.extents then
      if message_in(line) == "report" then break end
      if line:sub(-80):find "%]%s*$" then return index end
      last = index
    elseif not (separator and is_next and line == header) and logs.is_boundary(lines, index) then
      break
    elseif line:find "%S" then
      local is_row = is_next and not message_in(line)
        or separator and width(line) == width(header)
        or not separator and aligned.fits(line, section)
      last = is_row and index or last
    end
  end
  return last
end

---@param path string
---@param ... any an iterator over lines, which may give their numbers too
---@return nsys.Log
function logs.scan(path, ...)
  local lines, numbers = {}, {}
  for line, number in ... do
    lines[#lines + 1], numbers[#lines + 1] = line, number
  end
  local log = { lines = lines, numbers = numbers, sections = {}, announced = {}, lost = {} }
  -- A table of unknown layout is a report only if nothing else came since its announcement.
  local index, expected, is_due = 1, nil, false
  while index <= #lines do
    local line = lines[index]
    local kind, name = message_in(line)
    if kind == "report" then
      if name ~= expected then table.insert(log.announced, name) end
      expected, is_due = name, not line:find "%] to %["
    elseif kind == "old title" then
      expected = expected or reports.TITLES[name]
    elseif name == "SKIPPED" then
      expected, is_due = nil, false
    elseif not kind and line:find "%S" and not aligned.extents(line) then
      local section = table_at(lines, index, path)
      local is_indented = line:find "^%s" and (not section or section.separator)
      if section and (section.name or is_due and not is_indented) then
        section.name, section.last = expected or section.name, last_line(lines, section)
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

local last_head, last_path, last_log -- detection and reading ask about the same head

---@param head string
---@param path string
---@return nsys.Log
function logs.of_head(head, path)
  if head == last_head and path == last_path then return last_log end
  local feed = 0
  local function next_line()
    local start = feed + 1
    feed = head:find("\n", start, true) or #head + 1
    return start <= #head + 1 and head:sub(start, feed - 1) or nil
  end
  last_head, last_path, last_log = head, path, logs.scan(path, next_line)
  return last_log
end

return logs
