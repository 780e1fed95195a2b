-- From a report file or a log to named tables.
local aligned = require "moonstat.plugins.nsys.aligned"
local lfs = require "lfs"
local logs = require "moonstat.plugins.nsys.log"
local measurements = require "moonstat.plugins.nsys.measurements"
local moonstat = require "moonstat"
local reports = require "moonstat.plugins.nsys.reports"

local MISSING = { name = { "" }, text = { "", "None" } }

---@param source moonstat.Source a report, in CSV or JSON
---@param section nsys.Section
---@param request moonstat.Request
---@param options moonstat.CsvOptions more of them, for CSV
---@return moonstat.Frame
local function read_records(source, section, request, options)
  local wanted = request.measurements and measurements.columns(section.headers) or {}
  local fields, seen, number = {}, {}, nil
  for _, name in ipairs(request.columns or {}) do
    wanted[#wanted + 1] = name
  end
  for position, header in ipairs(section.headers) do
    local kind = section.kinds[position]
    local field =
      { header, type = kind == "name" and "text" or kind, missing = MISSING[kind or "text"] }
    fields[#fields + 1], seen[header] = not seen[header] and field or nil, true
    if kind == "number" and (not number or reports.by_stem(wanted)[header]) then number = header end
  end
  -- Without a column of numbers, the header of a second report could be mistaken for a row.
  wanted[#wanted + 1] = number
  local separator = section.extents and "," or section.separator
  -- Semicolons come from a spreadsheet, where only 1.234.567 in some column shows what 1.234 is.
  local columns = request.columns and separator ~= ";" and wanted or nil
  if not separator then
    return (source:json { fields = fields, others = true, columns = columns })
  end
  options.fields, options.others, options.columns, options.header = fields, true, columns, true
  options.separator, options.decimal = separator, separator == "," and "." or nil
  return source:csv(options)
end

---Streams a report that seems to be the whole file, judging by the head.
---@param source moonstat.Source
---@param request moonstat.Request
---@return table? # nil if there may be more in the file
local function read_alone(source, request)
  local log = logs.of_head(source.head, source.path)
  local lines, section = log.lines, log.sections[1]
  if #log.sections ~= 1 or #log.announced > 1 or section.extents then return nil end
  if table.concat(lines, "", 1, section.first - 1):find "%S" then
    -- A log may continue with other reports, and only a file can then be read again.
    local is_long = section.separator and #source.head > 1 << 15 and section.last >= #lines - 1
    if not is_long or lfs.attributes(source.path, "mode") ~= "file" then return nil end
  elseif not section.separator and table.concat(lines, "", section.last + 1):find "%S" then
    return nil
  end
  local has_more
  local frame = read_records(source, section, request, {
    skip = section.first - 1,
    mend = function(line)
      has_more = has_more or logs.is_boundary({ line }, 1)
      if has_more then return false end
    end,
  })
  return not has_more and { main = section.name, [section.name] = frame } or nil
end

---@param source moonstat.Source
---@param request moonstat.Request
---@return table
local function read_log(source, request)
  local log, tables, names, counts = logs.scan(source.path, source:lines()), {}, {}, {}
  if #log.sections == 0 and #log.announced == 0 then
    source:fail(nil, "there is no report of nsys stats in the file")
  end
  for _, lost in ipairs(log.lost) do
    local message = "skipped: all of %s, whose header does not match the columns"
    source:warn(lost.line, message:format(lost.name))
  end
  for index, section in ipairs(log.sections) do
    local name, line = section.name, log.numbers[section.first]
    counts[name] = (counts[name] or 0) + 1
    if counts[name] > 1 then
      name = name .. "_" .. counts[name]
      source:note(("%s is repeated: this one is the table %s"):format(section.name, name), line)
    end
    names[index], tables[name] =
      name, function()
        local text = table.concat(log.lines, "\n", section.first, section.last)
        local csv = section.extents and aligned.to_csv(source, log, section)
        local frame = read_records(source:part((csv or text) .. "\n", line), section, request, { skip = 0 })
        return frame:with_meta { has_truncated_names = csv and csv:find("…", 1, true) ~= nil }
      end
    local has_rows = section.last >= section.body and not aligned.extents(log.lines[section.body])
    tables.main = tables.main or has_rows and name or nil
  end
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
---@return table
return function(source, request) return read_alone(source, request) or read_log(source, request) end
