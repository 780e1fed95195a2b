-- From a report file or a log to named tables.
local aligned = require "moonstat.plugins.nsys.aligned"
local lfs = require "lfs"
local logs = require "moonstat.plugins.nsys.log"
local measurements = require "moonstat.plugins.nsys.measurements"
local moonstat = require "moonstat"
local records = require "moonstat.plugins.nsys.records"
local reports = require "moonstat.plugins.nsys.reports"

---The columns to decode. One of numbers is always among them, or the header of a second report
---could be mistaken for a row.
---@param section nsys.Section
---@param request moonstat.Request
---@return string[]?
local function wanted_columns(section, request)
  -- Semicolons come from a spreadsheet, where only 1.234.567 in some column shows what 1.234 is.
  if not request.columns or section.separator == ";" then return nil end
  local wanted = request.measurements and measurements.columns(section.headers) or {}
  table.move(request.columns, 1, #request.columns, #wanted + 1, wanted)
  local asked, first_number = {}, nil
  for _, name in ipairs(wanted) do
    asked[name] = true
  end
  for _, header in ipairs(section.headers) do
    if reports.kind(header) == "number" then
      if asked[header] then return wanted end
      first_number = first_number or header
    end
  end
  wanted[#wanted + 1] = first_number
  return wanted
end

---The section that seems to be the whole file, judging by the head.
---@param source moonstat.Source
---@return nsys.Section?
local function sole_section(source)
  local log = logs.of_head(source.head, source.path)
  local section = log.sections[1]
  if #log.sections ~= 1 or #log.announced > 1 or section.form == "aligned" then return nil end
  local is_first = not table.concat(log.lines, "", 1, section.first - 1):find "%S"
  local is_last = not table.concat(log.lines, "", section.last + 1):find "%S"
  if is_first then return (is_last or section.form == "csv") and section or nil end
  -- A log may continue with other reports, and only a file can then be read again.
  local is_long = #source.head > 1 << 15 and section.last >= #log.lines - 1
  local is_file = lfs.attributes(source.path, "mode") == "file"
  return section.form == "csv" and is_long and is_file and section or nil
end

---Reads a report straight from the source.
---@param source moonstat.Source
---@param section nsys.Section
---@param request moonstat.Request
---@return moonstat.Frame? # nil if the file turns out to hold more than this report
local function read_whole(source, section, request)
  local may_continue = false
  local frame = records.read(source, section, {
    columns = wanted_columns(section, request),
    skip = section.first - 1,
    mend = function(line)
      may_continue = may_continue or logs.is_boundary({ line }, 1)
      if may_continue then return false end
    end,
  })
  return not may_continue and frame or nil
end

---@param source moonstat.Source
---@param log nsys.Log
---@param section nsys.Section
---@param request moonstat.Request
---@return moonstat.Frame
local function read_section(source, log, section, request)
  if section.form == "aligned" then return aligned.read(source, log, section) end
  local text = table.concat(log.lines, "\n", section.first, section.last) .. "\n"
  local part = source:part(text, log.numbers[section.first])
  return records.read(part, section, { columns = wanted_columns(section, request) })
end

---@param log nsys.Log
---@param section nsys.Section
---@return boolean
local function has_rows(log, section)
  return section.last >= section.body and not aligned.extents(log.lines[section.body])
end

---A table for each section; a repeated report gets a number.
---@param source moonstat.Source
---@param log nsys.Log
---@param request moonstat.Request
---@return table tables, string[] names in the log's order
local function tables_of(source, log, request)
  local tables, names, counts = {}, {}, {}
  for index, section in ipairs(log.sections) do
    local name = section.name
    counts[name] = (counts[name] or 0) + 1
    if counts[name] > 1 then
      name = name .. "_" .. counts[name]
      local message = ("%s is repeated: this one is the table %s"):format(section.name, name)
      source:note(message, log.numbers[section.first])
    end
    names[index] = name
    tables[name] = function() return read_section(source, log, section, request) end
    tables.main = tables.main or has_rows(log, section) and name or nil
  end
  return tables, names
end

---@param source moonstat.Source
---@param request moonstat.Request
---@return table
local function read_log(source, request)
  local log = logs.of_source(source)
  if #log.sections == 0 and #log.announced == 0 then
    source:fail(nil, "there is no report of nsys stats in the file")
  end
  for _, lost in ipairs(log.lost) do
    source:warn(
      lost.line,
      ("skipped: all of %s, whose header does not match the columns"):format(lost.name)
    )
  end
  local tables, names = tables_of(source, log, request)
  if not tables.main then
    source:note "no report has any rows: nothing was recorded"
    tables.main = names[1] or log.announced[1]
    tables[tables.main] = tables[tables.main] or moonstat.frame {}
  end
  for _, name in ipairs(log.announced) do
    if not tables[name] and name == reports.current_name(request.table or "") then
      source:note(name .. " has no rows: nothing was recorded")
      tables[name] = moonstat.frame {}
    end
  end
  -- Skipped reports count, so that the logs of one command always have the same parameters.
  if #names > 1 or #names == 1 and #log.announced > 1 then
    function tables.measurements()
      return measurements.of_log(tables, names, request.columns or {}, source)
    end
  end
  return tables
end

---@param source moonstat.Source
---@param request moonstat.Request
---@return moonstat.Tables
return function(source, request)
  local section = sole_section(source)
  local frame = section and read_whole(source, section, request)
  local tables = section and frame and { main = section.name, [section.name] = frame }
    or read_log(source, request)
  if request.table then tables[request.table] = tables[reports.current_name(request.table)] end
  return tables
end
