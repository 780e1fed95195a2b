-- From reports to measurements: a sample for each row of a trace, and aggregates for a summary.
-- Only headers matter here, so a report of any name and in any format is mapped the same way.
local moonstat = require "moonstat"
local reports = require "moonstat.plugins.nsys.reports"

local measurements = {}

local col, literal = moonstat.col, moonstat.literal

-- All of these are stems of headers. Of several that a report has, the first counts.
local NAMES = { "Name", "Kernel Name", "Range", "Operation", "Event", "API Name" }
local COUNTS = { "Instances", "Num Calls", "Kern Inst", "Range Instances", "Count" }

-- Columns that always identify a summary's row, and those used only if names would repeat.
local PARAMETERS = { "NVTX Range", "GridXYZ", "BlockXYZ", "Source" }
local TIE_BREAKERS = { "Style", "Category", "API Name" }

-- Rows that differ only in these belong to one series.
local PLACES = { "PID", "TID", "DevId" }

local SAMPLES = {
  { "Duration", metric = "time" },
  { "Projected Duration", metric = "projected_time" },
  { "Orig Duration", metric = "original_time" },
  { "Kernel Dur", metric = "time" },
  { "API Dur", metric = "api_time" },
  { "Queue Dur", metric = "queue_time" },
  { "Total Dur", metric = "total_time" },
}

local STATISTICS = {
  { "mean", "Avg" },
  { "median", "Med" },
  { "min", "Min" },
  { "max", "Max" },
  { "stdev", "StdDev" },
}

---The columns of a summary that describe one metric.
---@class nsys.Family
---@field metric string
---@field prefix string? What comes before `Avg`, `Med` and so on.
---@field sum string?
---@field count string? If it is not one of COUNTS.
---@field unit string? Where older versions give none; otherwise it is ns.

---@type nsys.Family[]
local FAMILIES = {
  { metric = "time", prefix = "", sum = "Total Time" },
  { metric = "size", prefix = "", sum = "Total", unit = "KiB" },
  { metric = "size", prefix = "", sum = "Total Message Volume", unit = "B" },
  { metric = "projected_time", prefix = "Proj ", sum = "Total Proj Time" },
  { metric = "original_time", sum = "Total Range Time" },
  { metric = "time", prefix = "K" },
  { metric = "api_time", prefix = "A" },
  { metric = "queue_time", prefix = "Q", count = "QCount" },
  { metric = "total_time", prefix = "T" },
}

---@param headers table<string, string> by stem
---@param stems string[]
---@return string[] # the headers that there are for these stems
local function among(headers, stems)
  local found = {}
  for _, stem in ipairs(stems) do
    found[#found + 1] = headers[stem]
  end
  return found
end

---@param ... string[]
---@return string[]
local function joined(...)
  local all, seen = {}, {}
  for _, names in ipairs { ... } do
    for _, name in ipairs(names) do
      all[#all + 1], seen[name] = not seen[name] and name or nil, true
    end
  end
  return all
end

---One column of a report, and what its cells are as measurements.
---@class nsys.Measure
---@field header string
---@field metric string
---@field unit string
---@field statistic string?
---@field count string? The header of the number of samples.
---@field is_total boolean? The cells are to be divided by that number.

---@param measures nsys.Measure[] to add to
---@param headers table<string, string>
---@param family nsys.Family
local function add_aggregates(measures, headers, family)
  local anchor = headers[family.sum or family.prefix .. "Avg"]
  if not anchor then return end
  local count = among(headers, family.count and { family.count } or COUNTS)[1]
  local unit = select(2, reports.split(anchor)) or family.unit or "ns"
  local function add(statistic, header, is_total)
    measures[#measures + 1] = header
      and {
        header = header,
        metric = family.metric,
        unit = select(2, reports.split(header)) or unit,
        statistic = statistic,
        count = count,
        is_total = is_total,
      }
  end
  if family.prefix then
    for _, statistic in ipairs(STATISTICS) do
      add(statistic[1], headers[family.prefix .. statistic[2]])
    end
  end
  if count and not family.prefix then add("mean", anchor, true) end
  add("sum", headers[family.sum])
end

---@param headers table<string, string>
---@return nsys.Measure[]
local function measures_of(headers)
  local measures = {}
  if #among(headers, NAMES) == 0 then return measures end
  for _, family in ipairs(FAMILIES) do
    add_aggregates(measures, headers, family)
  end
  if #measures == 0 then
    for _, sample in ipairs(SAMPLES) do
      local header = headers[sample[1]]
      if header then
        local unit = select(2, reports.split(header)) or "ns"
        measures[#measures + 1] = { header = header, metric = sample.metric, unit = unit }
      end
    end
  end
  return measures
end

---The columns that a report's measurements are made of.
---@param names string[] all of its columns
---@return string[]
function measurements.columns(names)
  local headers = reports.by_stem(names)
  local measures = measures_of(headers)
  if not measures[1] or measures[1].statistic then return joined(names) end
  local wanted = { among(headers, NAMES)[1], headers.PID }
  for _, measure in ipairs(measures) do
    wanted[#wanted + 1] = measure.header
  end
  return wanted
end

---Newer versions write a range as `domain:name`, which is `:name` in the default domain.
---@param name string
---@return string
local function without_default_domain(name) return name:match "^:(.+)" or name end

---@param frame moonstat.Frame
---@param keys string[]
---@return moonstat.Frame # with `occurrence`, from 2 on, in rows whose keys came before
local function number_repeats(frame, keys)
  local counts = {}
  return frame:derive {
    occurrence = function(row)
      local cells = {}
      for index, key in ipairs(keys) do
        cells[index] = tostring(row[key])
      end
      local identity = table.concat(cells, "\0")
      counts[identity] = (counts[identity] or 0) + 1
      return counts[identity] > 1 and counts[identity] or nil
    end,
  }
end

---Gives a summary the parameters needed to make its rows unique.
---@param frame moonstat.Frame
---@param headers table<string, string>
---@return moonstat.Frame, string[] parameters
local function disambiguate(frame, headers)
  local parameters = among(headers, PARAMETERS)
  for _, name in ipairs(parameters) do
    local tidy = name == "NVTX Range" and without_default_domain
      or function(text) return (text:gsub("%s+", " "):gsub("^ ", "")) end
    frame = frame:derive { [name] = col(name):map(tidy) }
  end
  local function keys(...) return joined({ "benchmark", ... }, among(headers, PLACES), parameters) end
  for _, name in ipairs(among(headers, TIE_BREAKERS)) do
    if #frame:group_by(keys(name)) > #frame:group_by(keys()) then table.insert(parameters, name) end
  end
  if #frame:group_by(keys()) == #frame then return frame, parameters end
  return number_repeats(frame, keys()), joined(parameters, { "occurrence" })
end

---@param frame moonstat.Frame
---@param measure nsys.Measure
---@param kept string[] columns to carry over
---@return moonstat.Frame
local function measure_rows(frame, measure, kept)
  local value, count = col(measure.header), measure.count and col(measure.count)
  -- nsys fills in zeros for the queue times of a kernel that never waited.
  if count then frame = frame:where(~count:eq(0)) end
  local cells = {
    metric = literal(measure.metric),
    value = measure.is_total and value / count or value,
    unit = literal(measure.unit),
    statistic = measure.statistic and literal(measure.statistic),
    count = count,
  }
  local made = { "metric", "value", "unit", cells.statistic and "statistic" }
  return frame:derive(cells):select(joined(kept, made, { count and "count" }))
end

---@param frame moonstat.Frame
---@param report string
---@param extra string[] columns to carry over, if the report has them
---@param source moonstat.Source
---@return moonstat.Frame? # nil for a report without times or sizes by name
local function map(frame, report, extra, source)
  local headers = reports.by_stem(frame:names())
  local measures, name = measures_of(headers), among(headers, NAMES)[1]
  if #measures == 0 then return nil end
  local is_range = name == "Range" or name == "Name" and report:find "^nvtx"
  frame = frame:derive {
    benchmark = is_range and col(name):map(without_default_domain) or col(name),
    run = headers.PID and col(headers.PID),
  }
  local parameters, parts = {}, {}
  if measures[1].statistic then
    frame, parameters = disambiguate(frame, headers)
  elseif frame.meta.has_truncated_names then
    source:note(report .. " has names that nsys truncated; those that became identical are pooled")
  end
  local kept = joined({ "benchmark", headers.PID and "run" }, parameters)
  for _, column in ipairs(extra) do
    if frame:has(column) then kept[#kept + 1] = column end
  end
  for index, measure in ipairs(measures) do
    parts[index] = measure_rows(frame, measure, kept)
  end
  return moonstat.concat(parts):with_meta { parameters = parameters }
end

---@param frame moonstat.Frame one report
---@param source moonstat.Source
---@return moonstat.Frame
function measurements.of_report(frame, source)
  local mapped = map(frame, frame.meta.table, {}, source)
  if not mapped and #frame > 0 then
    source:note(frame.meta.table .. " has no measurements; choose one of its columns with --value")
  end
  return mapped or moonstat.frame {}
end

---The measurements of several reports, with the parameter `report`.
---@param tables table<string, fun(): moonstat.Frame>
---@param names string[]
---@param extra string[] columns to carry over, for conditions to work on
---@param source moonstat.Source
---@return moonstat.Frame
function measurements.of_log(tables, names, extra, source)
  local parts = {}
  for _, name in ipairs(names) do
    local mapped = map(tables[name](), name, extra, source)
    if mapped then
      local parameters = joined({ "report" }, mapped.meta.parameters)
      parts[#parts + 1] =
        mapped:derive({ report = literal(name) }):with_meta { parameters = parameters }
    end
  end
  if #parts == 0 then source:note "no report has measurements; choose a column with --value" end
  return moonstat.concat(parts)
end

return measurements
