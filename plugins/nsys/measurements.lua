-- From reports to measurements: a sample for each row of a trace, and aggregates for a summary.
-- Only headers matter here, so a report of any name and in any format is mapped the same way.
local moonstat = require "moonstat"
local reports = require "moonstat.plugins.nsys.reports"

local measurements = {}

local col, literal = moonstat.col, moonstat.literal

-- Of several of these that a report has, the first counts.
local NAMES = { "Name", "Kernel Name", "Range", "Operation", "Event", "API Name" }
local COUNTS = { "Instances", "Num Calls", "Kern Inst", "Range Instances", "Count" }

-- Columns that always name a summary's series, those that do if names repeat, and those that never.
local PARAMETERS = { "NVTX Range", "GridXYZ", "BlockXYZ", "Source" }
local CONTEXT = { "Style", "Category", "API Name" }
local PLACES = { "PID", "TID", "DevId" }

-- The stems of the headers of each metric: `samples` in a trace, and in a summary `sum` and what
-- comes before `Avg` and the like. `unit` is for old versions, which give none.
local METRICS = {
  { "time", samples = "Duration", prefix = "", sum = "Total Time" },
  { "size", prefix = "", sum = "Total", unit = "KiB" },
  { "size", prefix = "", sum = "Total Message Volume", unit = "B" },
  { "projected_time", samples = "Projected Duration", prefix = "Proj ", sum = "Total Proj Time" },
  { "original_time", samples = "Orig Duration", sum = "Total Range Time" },
  { "time", samples = "Kernel Dur", prefix = "K" },
  { "api_time", samples = "API Dur", prefix = "A" },
  { "queue_time", samples = "Queue Dur", prefix = "Q", count = "QCount" },
  { "total_time", samples = "Total Dur", prefix = "T" },
}
local MADE = { "benchmark", "run", "metric", "value", "unit", "statistic", "count" }
local STATISTICS = { "mean=Avg", "median=Med", "min=Min", "max=Max", "stdev=StdDev" }

---@param headers table<string, string> by stem
---@param ... string[] stems
---@return string[] # the headers that there are for them
local function among(headers, ...)
  local found = {}
  for _, stems in ipairs { ... } do
    for _, stem in ipairs(stems) do
      found[#found + 1] = headers[stem]
    end
  end
  return found
end

---@param headers table<string, string>
---@return { header: string, cells: table }[] # the columns that hold measurements, as formulas
local function measures_of(headers)
  local aggregates, samples = {}, {}
  for _, metric in ipairs(among(headers, NAMES)[1] and METRICS or {}) do
    local anchor = headers[metric.sum or metric.prefix .. "Avg"]
    local count = among(headers, metric.count and { metric.count } or COUNTS)[1]
    local function add(header, statistic, value)
      if not header then return end
      local unit = select(2, reports.split(header)) or select(2, reports.split(anchor or ""))
      table.insert(statistic and aggregates or samples, {
        header = header,
        cells = {
          metric = literal(metric[1]),
          value = value or col(header),
          unit = literal(unit or metric.unit or "ns"),
          statistic = statistic and literal(statistic),
          count = statistic and count and col(count),
        },
      })
    end
    add(headers[metric.samples])
    if anchor and metric.prefix then
      for _, pair in ipairs(STATISTICS) do
        add(headers[metric.prefix .. pair:match "=(.*)"], pair:match "%l+")
      end
    elseif anchor and count then
      add(anchor, "mean", col(anchor) / col(count))
    end
    add(headers[metric.sum], "sum")
  end
  return aggregates[1] and aggregates or samples
end

---The columns that a report's measurements are made of.
---@param names string[] all of its columns
---@return string[]
function measurements.columns(names)
  local headers = reports.by_stem(names)
  local measures = measures_of(headers)
  if not measures[1] or measures[1].cells.statistic then return { table.unpack(names) } end
  local wanted = among(headers, NAMES, { "PID", "Style" })
  for _, measure in ipairs(measures) do
    wanted[#wanted + 1] = measure.header
  end
  return wanted
end

---Newer versions write a range as `domain:name`, which is `:name` in the default domain.
---@param name string
---@return string
local function plain_range(name) return name:match "^:(.+)" or name end

---@param frame moonstat.Frame a summary
---@param headers table<string, string>
---@return moonstat.Frame, string[] parameters
local function with_parameters(frame, headers)
  local parameters = among(headers, PARAMETERS)
  for _, name in ipairs(parameters) do
    local cell = name == "NVTX Range" and col(name):map(plain_range)
    frame = frame:derive { [name] = cell or col(name):gsub("%s+", " "):gsub("^ ", "") }
  end
  local rows = frame:group_by("benchmark", among(headers, PARAMETERS, CONTEXT, PLACES))
  if #rows == #frame then return frame, parameters end
  table.insert(parameters, "occurrence")
  return rows:number("occurrence"):derive { occurrence = "occurrence > 1 and occurrence or nil" },
    parameters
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
    benchmark = is_range and col(name):map(plain_range) or col(name),
    run = headers.PID and col(headers.PID),
  }
  local parameters, context, parts = {}, among(headers, { "Style" }), {}
  if measures[1].cells.statistic then
    context, frame, parameters = among(headers, CONTEXT), with_parameters(frame, headers)
  elseif frame.meta.has_truncated_names then
    source:note(report .. " has names that nsys truncated; those that became identical are pooled")
  end
  for index, measure in ipairs(measures) do
    local rows = frame:derive(measure.cells)
    -- nsys fills in zeros for the queue times of a kernel that never waited.
    if measure.cells.count then rows = rows:where(~col("count"):eq(0)) end
    local kept = among(reports.by_stem(rows:names()), MADE, parameters, context, extra)
    parts[index] = rows:drop(rows:drop(kept):names())
  end
  local rows = moonstat.concat(parts):with_meta { parameters = parameters }
  if #context == 0 then return rows end
  local layout = { parameters = parameters, context = context, annotations = extra }
  return (source:measurements(rows, layout))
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
    parts[#parts + 1] = mapped
      and mapped
        :derive({ report = literal(name) })
        :with_meta { parameters = { "report", table.unpack(mapped.meta.parameters) } }
  end
  if #parts == 0 then source:note "no report has measurements; choose a column with --value" end
  return moonstat.concat(parts)
end

return measurements
