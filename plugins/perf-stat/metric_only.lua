-- `perf stat --metric-only`: a header of labels, then a row of values for each interval and id.
local Reading = require "moonstat.plugins.perf-stat.reading"
local json = require "moonstat.plugins.perf-stat.json"
local moonstat = require "moonstat"
local names = require "moonstat.plugins.perf-stat.names"

local metric_only = {}

local LABELS = {
  "insn.per.cycle",
  "CPUs.utilized",
  "%%  [%a_]+_%a",
  "%f[%w]tma_%l",
  "/sec  %l+_",
  "GHz  cycles_",
  "of all branches",
  "frontend bound",
}
local PREFIX_WORDS = { time = true, cpus = true, ctrs = true, CPU = true, ["comm-pid"] = true }
local PLACEHOLDERS = { [""] = true, none = true, nan = true, inf = true }
local COLUMNS = { "run", "interval" }
for _, id in ipairs(names.IDS) do
  PREFIX_WORDS[id], COLUMNS[#COLUMNS + 1] = true, id
end

---@param line string
---@return boolean
local function has_label(line)
  for _, pattern in ipairs(LABELS) do
    if line:find(pattern) then return true end
  end
  return false
end

---@param words string[]
---@return boolean
local function are_values(words)
  for _, word in ipairs(words) do
    if not names.number(word) and not PLACEHOLDERS[word:match "^%-?(.*)"] then return false end
  end
  return #words > 0
end

---@param text string
---@param pattern string
---@return string[]
local function matches(text, pattern)
  local found = {}
  for match in text:gmatch(pattern) do
    found[#found + 1] = match
  end
  return found
end

---A row of the text or -x form. The latter ends in its separator.
---@param line string
---@return table? place its time and id
---@return string[] values
---@return string? separator
local function parse_row(line)
  local separator = line:match "[,;|\t]$"
  local fields = matches(line, separator and ("([^%s]*)%s"):format(separator, separator) or "%S+")
  local is_timed = (fields[1] or ""):find("^ *" .. Reading.STAMP .. "$")
  local interval = is_timed and tonumber(table.remove(fields, 1)) or nil
  local place = names.id(fields[1] or "")
  for _ = 1, (place.cpu or place.thread) and 1 or next(place) and 2 or 0 do
    table.remove(fields, 1)
  end
  place.interval = interval
  return are_values(fields) and place or nil, fields, separator
end

---The labels of a header. In text they hold spaces, so there are two ways to split them.
---@param header string
---@param separator string?
---@param count integer how many there should be
---@return string[]
local function labels_of(header, separator, count)
  header = header:gsub("^#", "")
  while PREFIX_WORDS[header:match "^%s*([%a-]+)[,;|%s]"] do
    header = header:match "^%s*[%a-]+.(.*)"
  end
  if not header:find "%S" then return {} end
  if separator then return matches(header, ("([^%s]*)%s"):format(separator, separator)) end
  local by_name = matches(header, "%S[^_]*_%S*")
  if header:find "_%S*%s*$" and (#by_name == count or header:find "_%S* %S") then return by_name end
  return matches(header:gsub("  +", "\n"), "%S[^\n]*%f[%s\0]")
end

---@param members { key: string, value: string }[]
---@return table place, string[] labels, string[] values
local function sort_members(members)
  local place, labels, values = {}, {}, {}
  for _, member in ipairs(members) do
    local key, value = member.key, member.value
    if key == "interval" or key == "cpu" then
      place[key] = tonumber(value)
    elseif PREFIX_WORDS[key] then
      place[key] = value
    elseif key == "unit" then
      labels[#labels + 1] = value
    elseif key == "metric-value" then
      if value ~= "none" then values[#values + 1] = value end
    elseif key ~= "aggregate-number" and key ~= "counters" then
      labels[#labels + 1], values[#values + 1] = key, value
    end
  end
  return place, labels, values
end

---Whether rows of -x follow perf's heading with no header: the only sign that they are perf's.
---@param lines string[]
---@return boolean
local function is_headerless(lines)
  if not (lines[2] and lines[1]:find "^# started on %u%l%l %u%l%l ") then return false end
  local row, _, separator = parse_row(lines[2])
  return row ~= nil and separator ~= nil
end

---@param lines string[] the first of a file that shows no counters
---@return boolean
function metric_only.fits(lines)
  if is_headerless(lines) then return true end
  local titled = false
  for place, line in ipairs(lines) do
    if line:find '^{"[^"]*" : ' then
      if line:find '"metric%-value" : "[^"]*"}' or has_label(line) then
        return json.members(line) ~= nil
      end
    elseif (titled or has_label(line) or line:find "^# +time ") and not line:find "^%s*[%d<]" then
      local row, values, separator = parse_row(lines[place + 1] or "")
      local own = titled or line:find "^#" or separator and line:sub(-1) == separator
      if row and own and values[1] and not line:find " seconds " then return true end
    end
    titled = line:find "Performance counter stats for " ~= nil
  end
  return false
end

---@param source moonstat.Source
---@return moonstat.Frame
function metric_only.read(source)
  local reading, rows, run = Reading.new(source, nil, true), {}, 1
  local header, json_labels, run_has_rows = "", {}, false

  local function add(number, place, labels, values)
    if #labels ~= #values then
      local message =
        "the --metric-only header has %d labels, which do not match this row's %d values"
      source:fail(number, message:format(#labels, #values), "run perf stat without --metric-only")
    end
    if not are_values(values) then return reading:warn(number) end
    for index, label in ipairs(labels) do
      local row = {
        run = run,
        metric = label:match "%f[^%s\0].*%S" or "",
        value = names.number(values[index]),
      }
      for name, cell in pairs(place) do
        row[name] = cell
      end
      rows[#rows + 1], run_has_rows = row, true
    end
  end

  for line, number in source:lines() do
    local members = line:find "^{" and json.members(line)
    local place, values, separator = parse_row(line)
    if line:find "^# started on " or line:find "Performance counter stats for " then
      run, run_has_rows, header = run + (run_has_rows and 1 or 0), false, ""
    elseif members then
      local id, labels, cells = sort_members(members)
      json_labels = labels[1] and labels or json_labels
      if cells[1] then add(number, id, json_labels, cells) end
    elseif place then
      add(number, place, labels_of(header, separator, #values), values)
    elseif line:find "^ *%d.* seconds " or not line:find "%S" then
      header = line:find "%S" and "" or header
    elseif header == "" or has_label(line) or line:find "^# +time " then
      header = line
    else
      reading:skip(line, number, { "^ *[%d{]" })
    end
  end
  reading:finish()
  if #rows == 0 then source:note "perf printed no metrics" end

  local found, columns = moonstat.frame(rows), {}
  for _, name in ipairs(COLUMNS) do
    if found:has(name) then columns[#columns + 1] = name end
  end
  table.move({ "metric", "value" }, 1, 2, #columns + 1, columns)
  return moonstat.frame(rows, { columns = columns })
end

return metric_only
