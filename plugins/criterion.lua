-- Criterion.rs: what it keeps in target/criterion, and cargo-criterion's messages. What it prints
-- is part of Cargo's log, which is the format `libtest`.
local folder = require "moonstat.plugins.criterion.folder"
local lfs = require "lfs"
local moonstat = require "moonstat"

local col = moonstat.col

-- stylua: ignore
local COLUMNS = {
  "file", "benchmark", "baseline", "run", "iters", "times", "time", "estimate", "point_estimate",
  "standard_error", "lower_bound", "upper_bound", "unit", "group_id", "function_id", "value_str",
}
---Each with its key before version 0.3.
-- stylua: ignore
local ESTIMATES = {
  { "mean", "Mean", statistic = "mean" }, { "median", "Median", statistic = "median" },
  { "median_abs_dev", "MedianAbsDev" }, { "slope", "Slope" }, { "std_dev", "StdDev", statistic = "stdev" },
}
-- stylua: ignore
local ESTIMATE = { point_estimate = "number", standard_error = "number", confidence_interval = { ["*"] = "number" } }
local MESSAGE =
  { id = "text", unit = "text", throughput = { { per_iteration = "number", unit = "text" } } }
local COMPLETE = '{ ?"reason": ?"benchmark%-complete"'

---@param head string
---@param path string
---@return string? # which of Criterion's files it is
local function kind_of(head, path)
  local key = head:match '^%s*{%s*"([%w_]+)"'
  local function has(name) return key and head:find('"' .. name .. '"', 1, true) end
  if (key == "sampling_mode" or key == "iters" or key == "times") and has "iters" then
    if key == "sampling_mode" or has "times" then return "sample" end
  end
  if (key == "mean" or key == "Mean") and has "point_estimate" then return "estimates" end
  if #head < 4096 and has "group_id" and has "function_id" and has "value_str" then
    return "benchmark"
  end
  if head:find '^"?group"?,"?function"?,"?value"?,[^\n]*iteration_count' then return "raw" end
  -- Before 0.3, sample.json was a bare pair of arrays.
  if path:find "sample%.json$" and head:find "^%[%[[%d.,]+%],%[[%d.,]+%]%]%s*$" then
    return "sample"
  end
  -- Reports are claimed too, or another format would take them and split the folder in two batches.
  if path:find "tukey%.json$" and head:find "^%s*%[[%s%d.,eE+-]+%]%s*$" then return "report" end
  local home = (path:find "%.svg$" or path:find "%.html$")
    and ("./" .. path):match "^%./(.-)%f[^/]report/"
  if home and (home:find "criterion/" or lfs.attributes(home .. "new/estimates.json")) then
    return "report"
  end
  if ("\n" .. head):find("\n" .. COMPLETE) then return "messages" end
  if head:find '^%s*[%[{]?%s*{?%s*"' then return nil end -- JSON or CSV may quote a log
  return (head:find "time: +%[[%d.]+ %S+ [%d.]+ " or head:find ": Warming up for %d") and "log"
    or nil
end

---@param group string?
---@param name string?
---@param value string?
---@return string?
local function full_id(group, name, value)
  return ((group or "") .. (name and "/" .. name or "") .. (value and "/" .. value or "")):match "^/?(.+)"
end

---@param source moonstat.Source
---@param counts any of iterations
---@param totals any the time of all those iterations
---@param rows table[] gets one for each sample
---@return table[] rows
local function add_samples(source, counts, totals, rows)
  if type(counts) ~= "table" or type(totals) ~= "table" or #counts ~= #totals then
    source:fail(nil, "'iters' and 'times' should be lists of the same length")
  end
  for index = 1, #counts do
    local iters, times = tonumber(counts[index]), tonumber(totals[index])
    if iters and times and iters > 0 and iters < math.huge then
      rows[#rows + 1] = { iters = iters, times = times, time = times / iters }
    else
      source:warn(nil, ("skipped: sample %d is not valid"):format(index))
    end
  end
  return rows
end

---The rows of each kind of file. `work` is what one iteration does, such as `{ Bytes = 1024 }`.
---@type table<string, fun(source: moonstat.Source): table[]>
local READERS = {}

function READERS.sample(source)
  local document = source:document()
  if type(document) ~= "table" then document = {} end
  return add_samples(source, document.iters or document[1], document.times or document[2], {})
end

function READERS.raw(source)
  local total = source.head:match "sample_measured_value" or "sample_time_nanos"
  -- stylua: ignore
  local fields = {
    { "group", type = "text" }, { "function", type = "text" }, { "value", type = "text" },
    { "iters", from = "iteration_count", type = "number" }, { "times", from = total, type = "number" },
  }
  local rows = {}
  for row in source:csv({ fields = fields, others = true, line = "line" }):rows() do
    if row.times and (row.iters or 0) > 0 then
      row.benchmark, row.time =
        full_id(row.group, row["function"], row.value), row.times / row.iters
      row.work = row.throughput_num and { [row.throughput_type or ""] = row.throughput_num }
      rows[#rows + 1] = row
    else
      source:warn(row.line, "skipped: not a sample")
    end
  end
  return rows
end

function READERS.messages(source)
  local rows, runs = {}, {}
  local rules = {
    { pattern = "^(" .. COMPLETE .. '.*"change":.*})%s*$', fields = { "text" } },
    { pattern = "^" .. COMPLETE, warn = "the message is truncated" },
  }
  for line in source:match({ rules = rules, unmatched = "ignore", line = "number" }):rows() do
    local part, first, work = source:part(line.text .. "\n", line.number), #rows + 1, {}
    local message = part:check_shape(part:document(), MESSAGE)
    local id = message.id or "default"
    for _, amount in ipairs(message.throughput or {}) do
      work[amount.unit or ""] = amount.per_iteration
    end
    runs[id] = (runs[id] or 0) + 1
    for index = first, #add_samples(part, message.iteration_count, message.measured_values, rows) do
      local row = rows[index]
      row.benchmark, row.run, row.unit, row.work = id, runs[id], message.unit, work
    end
  end
  return rows
end

function READERS.estimates(source)
  local document, rows = source:check_shape(source:document(), {}), {}
  if not (document.std_dev or document.StdDev) and document.median then
    source:fail(nil, "these are relative changes, not times", "read the folder 'new'")
  end
  for _, kind in ipairs(ESTIMATES) do
    local row = document[kind[1]] or document[kind[2]]
    if row ~= nil then
      local interval = source:check_shape(row, ESTIMATE, "the estimate " .. kind[1]).confidence_interval
        or {}
      row.lower_bound, row.upper_bound = interval.lower_bound, interval.upper_bound
      row.estimate, row.statistic, rows[#rows + 1] = kind[1], kind.statistic, row
    end
  end
  return rows
end

---@param results moonstat.CriterionResult[]
---@param kinds string[] of each result, only the first of these files that it has is read
---@return moonstat.Frame
local function gather(results, kinds)
  local all = {}
  for _, result in ipairs(results) do
    local kind
    for _, candidate in ipairs(kinds) do
      kind = kind or result.files[candidate] and candidate
    end
    local source, about =
      result.files[kind], kind and kind ~= "messages" and folder.description(result) or {}
    -- Criterion numbers the title of a benchmark whose ID is taken.
    local name = (about.title or ""):match ".* #%d+$"
      or about.full_id
      or full_id(about.group_id, about.function_id, about.value_str)
    for _, row in ipairs(READERS[kind] and READERS[kind](source) or { kind and about }) do
      local work = row.work or about.throughput
      work = type(work) == "table"
          and (type(work.ElementsAndBytes) == "table" and work.ElementsAndBytes or work)
        or {}
      local bits = tonumber(work.Bits or work.bits)
      row.bytes = tonumber(work.Bytes or work.BytesDecimal or work.bytes) or bits and bits / 8
      row.elements = tonumber(work.Elements or work.elements)
      row.benchmark = row.benchmark or name or result.name or "default"
      row.file, row.baseline = source.path, result.ambiguous and result.baseline or nil
      row.unit, all[#all + 1] = row.unit or READERS[kind] and "ns", row
    end
  end
  return moonstat.frame(
    all,
    { columns = { "statistic", "bytes", "elements", table.unpack(COLUMNS) } }
  )
end

---@param source moonstat.Source
---@param rows moonstat.Frame
---@return moonstat.Frame
local function measurements(source, rows)
  rows = rows:where("time or statistic"):derive { time = "time or point_estimate" }
  rows = rows:derive { nanoseconds = "unit == 'ns' and not (statistic == 'stdev') and time or nil" }
  local metrics = {
    { "time", unit = col "unit", better = "lower" },
    { "throughput", samples = col "elements" * 1e9 / col "nanoseconds", unit = "/s" },
    { "throughput", samples = col "bytes" * 1e9 / col "nanoseconds", unit = "B/s" },
  }
  local parameters = { rows:column("baseline").type == "text" and "baseline" or nil }
  return (source:measurements(rows, { metrics = metrics, parameters = parameters }))
end

---@param sources moonstat.Source[]|moonstat.Sources
---@param keeps_file boolean? the tables are for `read_many`
---@return moonstat.Tables
local function read(sources, keeps_file)
  local results, logs = folder.sort(sources, kind_of)
  local function of_logs(name, first)
    local parts = { first }
    for _, log in ipairs(logs) do
      local frame = log:read_as("libtest", name)
      parts[#parts + 1] = keeps_file and frame:derive { file = moonstat.literal(log.path) } or frame
    end
    return moonstat.concat(parts)
  end
  local function of_files(...)
    local frame, names = gather(results, { ... }), {}
    for _, name in ipairs { table.unpack(COLUMNS, keeps_file and 1 or 2) } do
      if frame:column(name).type ~= "empty" then names[#names + 1] = name end
    end
    return frame:select(names)
  end
  local tables = { main = "results" } ---@type table<string, any>
  for _, name in ipairs { "results", "ignored", "measurements" } do
    tables[name] = function() return of_logs(name) end
  end
  if #results + #logs == 0 then
    sources[1]:note "this is part of a report, and holds no measurement"
  end
  if #results == 0 then return tables end
  local has = {}
  for _, result in ipairs(results) do
    for kind in pairs(result.files) do
      has[kind] = true
    end
  end
  tables.main = (has.sample or has.raw or has.messages) and "samples"
    or has.estimates and "estimates"
    or "benchmarks"
  function tables.samples() return of_files("sample", "raw", "messages") end
  function tables.estimates() return of_files "estimates" end
  function tables.benchmarks() return of_files "benchmark" end
  function tables.measurements()
    local source = results[1].any
    if tables.main == "benchmarks" then
      source:note "this only names a benchmark; the times are in sample.json"
    end
    return of_logs(
      "measurements",
      measurements(source, gather(results, { "sample", "raw", "messages", "estimates" }))
    )
  end
  return tables
end

return {
  name = "criterion",
  description = "Criterion.rs: console output, result files, or a whole target/criterion",
  -- stylua: ignore
  keywords = {
    "iters", "point_estimate", "group_id", "iteration_count", "sample.json", "tukey.json", "report/",
    "time: ", "Warming up",
  },
  detect = kind_of,
  read = function(source) return read { source } end,
  read_many = function(sources) return read(sources, true) end,
}
