-- The tables and the measurements of Criterion's files.
local folder = require "moonstat.plugins.criterion.folder"
local log_tables = require "moonstat.plugins.libtest.tables"
local moonstat = require "moonstat"

-- stylua: ignore
local COLUMNS = {
  "file", "benchmark", "baseline", "iters", "times", "time", "estimate", "point_estimate",
  "standard_error", "lower_bound", "upper_bound", "unit", "group_id", "function_id", "value_str",
}
-- stylua: ignore
local ESTIMATES = {
  { "mean", old = "Mean", statistic = "mean" },
  { "median", old = "Median", statistic = "median" },
  { "median_abs_dev", old = "MedianAbsDev" },
  { "slope", old = "Slope" },
  { "std_dev", old = "StdDev", statistic = "stdev" },
}
local ESTIMATE = {
  point_estimate = "number",
  standard_error = "number",
  confidence_interval = { ["*"] = "number" },
}

---@param ... any a group, a function and a value, of which any may be missing
---@return string?
local function full_id(...)
  local parts = {}
  for index = 1, select("#", ...) do
    local part = select(index, ...)
    if part and part ~= "" then parts[#parts + 1] = part end
  end
  return parts[1] and table.concat(parts, "/")
end

---@param iters any
---@param times any the total of all those iterations
---@param unit string?
---@return table?
local function sample_row(iters, times, unit)
  iters, times = tonumber(iters), tonumber(times)
  if not (iters and times and iters > 0 and iters < math.huge) then return nil end
  return { iters = iters, times = times, time = times / iters, unit = unit or "ns" }
end

---@param source moonstat.Source
---@return table[]
local function read_sample(source)
  local document, rows = source:document(), {}
  if type(document) ~= "table" then document = {} end
  local iters, times = document.iters or document[1], document.times or document[2]
  if type(iters) ~= "table" or type(times) ~= "table" or #iters ~= #times then
    source:fail(nil, "'iters' and 'times' should be lists of the same length")
  end
  for index = 1, #iters do
    local row = sample_row(iters[index], times[index])
    if not row then source:warn(nil, ("skipped: sample %d is not valid"):format(index)) end
    rows[#rows + 1] = row
  end
  return rows
end

---@param source moonstat.Source
---@return table[]
local function read_raw(source)
  local rows, header = {}, nil
  for fields, number in source:rows() do
    if not header or fields[1] == header[1] and fields[2] == header[2] then
      header = fields
    elseif #fields > 0 then
      local record = {}
      for index, name in ipairs(header) do
        record[name] = fields[index]
      end
      local total = record.sample_measured_value or record.sample_time_nanos
      local row = #fields == #header and sample_row(record.iteration_count, total, record.unit)
      if row then
        row.benchmark = full_id(record.group, record["function"], record.value)
        local amount = tonumber(record.throughput_num)
        row.work = amount and { [record.throughput_type or ""] = amount }
        rows[#rows + 1] = row
      else
        source:warn(number, "skipped: not a sample")
      end
    end
  end
  return rows
end

---@param source moonstat.Source
---@return table[]
local function read_estimates(source)
  local document, rows = source:check_shape(source:document(), {}), {}
  if not (document.std_dev or document.StdDev) and document.median then
    source:fail(nil, "these are relative changes, not times", "read the folder 'new'")
  end
  for _, kind in ipairs(ESTIMATES) do
    local estimate = document[kind[1]] or document[kind.old]
    if estimate ~= nil then
      source:check_shape(estimate, ESTIMATE, "the estimate " .. kind[1])
      local interval = estimate.confidence_interval or {}
      rows[#rows + 1] = {
        estimate = kind[1],
        statistic = kind.statistic,
        point_estimate = estimate.point_estimate,
        standard_error = estimate.standard_error,
        lower_bound = interval.lower_bound,
        upper_bound = interval.upper_bound,
        unit = "ns",
      }
    end
  end
  return rows
end

local READERS = { sample = read_sample, raw = read_raw, estimates = read_estimates }

---@param result moonstat.CriterionResult
---@param kind string
---@return table[] # the rows of that file, with the result's metadata
local function rows_of(result, kind)
  local source, about = result.files[kind], folder.description(result)
  local name = about.full_id or full_id(about.group_id, about.function_id, about.value_str)
  local rows = READERS[kind] and READERS[kind](source) or { about }
  for _, row in ipairs(rows) do
    row.file, row.work = source.path, row.work or about.throughput
    row.benchmark = row.benchmark or name or folder.name(result) or "default"
    row.baseline = result.ambiguous and result.baseline or nil
  end
  return rows
end

---@param results moonstat.CriterionResult[]
---@param kinds string[] of each result, only the first of these files that it has is read
---@return table[]
local function gather(results, kinds)
  local all = {}
  for _, result in ipairs(results) do
    for _, kind in ipairs(kinds) do
      if result.files[kind] then
        local rows = rows_of(result, kind)
        table.move(rows, 1, #rows, #all + 1, all)
        break
      end
    end
  end
  return all
end

---@param work any what one iteration does, such as `{ Bytes = 1024 }`
---@return number? amount, string? unit of its rate
local function amount_of(work)
  if type(work) ~= "table" then return nil end
  local bits = tonumber(work.Bits or work.bits)
  local bytes = tonumber(work.Bytes or work.BytesDecimal or work.bytes) or bits and bits / 8
  if bytes then return bytes, "B/s" end
  return tonumber(work.Elements or work.elements), "/s"
end

---@param results moonstat.CriterionResult[]
---@return moonstat.Frame
local function measurements(results)
  local rows = {}
  local function add(row, metric, value, unit, better)
    rows[#rows + 1] = {
      file = row.file,
      benchmark = row.benchmark,
      baseline = row.baseline,
      metric = metric,
      value = value,
      unit = unit,
      better = better,
      statistic = row.statistic,
    }
  end
  for _, row in ipairs(gather(results, { "sample", "raw", "estimates" })) do
    local time = row.time or row.statistic and row.point_estimate
    if time then add(row, "time", time, row.unit, "lower") end
    local amount, unit = amount_of(row.work)
    if time and amount and row.unit == "ns" and row.statistic ~= "stdev" then
      add(row, "throughput", amount * 1e9 / time, unit, "higher")
    end
  end
  local frame = moonstat.frame(rows)
  return frame:with_meta { parameters = { frame:has "baseline" and "baseline" or nil } }
end

---@param results moonstat.CriterionResult[]
---@return string? # the most detailed table
local function main_table(results)
  local main
  for _, result in ipairs(results) do
    if result.files.sample or result.files.raw then return "samples" end
    main = result.files.estimates and "estimates" or main or "benchmarks"
  end
  return main
end

---@param sources moonstat.Source[]|moonstat.Sources
---@param keeps_file boolean? the tables are for `read_many`
---@return moonstat.Tables
return function(sources, keeps_file)
  local results, logs = folder.sort(sources)
  local tables = log_tables.of_logs(logs, keeps_file)
  local main, of_logs = main_table(results), tables.measurements
  if not main then
    if #logs == 0 then sources[1]:note "this is part of a report, and holds no measurement" end
    return tables
  end
  local columns = { table.unpack(COLUMNS, keeps_file and 1 or 2) }
  local function table_of(kinds)
    return function() return log_tables.in_order(gather(results, kinds), columns) end
  end
  tables.main = main
  tables.samples = table_of { "sample", "raw" }
  tables.estimates = table_of { "estimates" }
  tables.benchmarks = table_of { "benchmark" }
  function tables.measurements()
    if main == "benchmarks" then
      results[1].any:note "this only names a benchmark; the times are in sample.json"
    end
    return moonstat.concat { measurements(results), of_logs() }
  end
  return tables
end
