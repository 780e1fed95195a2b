-- JMH's results, from JSON or CSV.
local measurements = require "moonstat.plugins.jmh.metrics"
local results = require "moonstat.plugins.harness.results"

local COLUMNS = { "benchmark", "threads", "forks", "samples", "score", "scoreError", "scoreUnit" }
local METRIC = {
  scoreUnit = "text",
  samples = "number",
  rawData = { { "cell" } },
  rawDataHistogram = { { { { "cell" } } } },
}
local RESULT = {
  mode = "text",
  threads = "cell",
  forks = "cell",
  primaryMetric = METRIC,
  secondaryMetrics = { ["*"] = METRIC },
}

---@param source moonstat.Source
---@return table[]
local function json_entries(source)
  local entries, document = {}, source:document()
  if type(document) ~= "table" or next(document) and document[1] == nil then
    source:fail(nil, "expected an array of JMH results")
  end
  for index, entry in ipairs(document) do
    local is_named = type(entry) == "table" and type(entry.benchmark) == "string"
    if is_named and entry.mode and type(entry.primaryMetric) == "table" then
      entries[#entries + 1] = source:check_shape(entry, RESULT, "result " .. index)
    else
      source:warn(nil, ("result %d lacks its benchmark, mode or primaryMetric"):format(index))
    end
  end
  return entries
end

---@param record table<string, string>
---@return table? metric as in JSON; nil if the record is malformed
---@return table<string, string> params
local function split_record(record)
  local score, params = record.Score or record.Mean, {}
  local metric =
    { score = results.decimal(score), scoreUnit = record.Unit, samples = tonumber(record.Samples) }
  for header, cell in pairs(record) do
    if header:find "^%a+ Error" then metric.scoreError = results.decimal(cell) end
    if header:find "^Param: ." then params[header:sub(#"Param: " + 1)] = cell end
  end
  local is_whole = record.Mode and record.Unit and (metric.score or score == "NaN")
  return is_whole and metric or nil, params
end

---A row named `benchmark:label` is a secondary metric of the last such benchmark.
---@param source moonstat.Source
---@return table[]
local function csv_entries(source)
  local entries, latest = {}, {}
  for record, line in results.csv_records(source, "Benchmark") do
    local metric, params = split_record(record)
    local name, label = record.Benchmark:match "^([^:]*):?(.*)$"
    local key = ("%s %s %s %s"):format(name, record.Mode, record.Threads, results.setting(params))
    if metric and (label == "" or not latest[key]) then
      latest[key] = {
        benchmark = name,
        mode = record.Mode,
        threads = tonumber(record.Threads),
        params = params,
        primaryMetric = label == "" and metric or nil,
        secondaryMetrics = {},
      }
      entries[#entries + 1] = latest[key]
    end
    if not metric then
      source:warn(line, "expected a mode, a score and a unit")
    elseif label ~= "" then
      latest[key].secondaryMetrics[label] = metric
    end
  end
  return entries
end

---@param source moonstat.Source
---@param entry table
---@return moonstat.HarnessResult
local function result_of(source, entry)
  local parameters, cells = results.scalars(entry.params), results.scalars(entry.primaryMetric)
  parameters["param.mode"], parameters.mode = parameters.mode, entry.mode
  cells.benchmark, cells.threads, cells.forks = entry.benchmark, entry.threads, entry.forks
  cells.score, cells.scoreError = tonumber(cells.score), tonumber(cells.scoreError)
  return {
    benchmark = entry.benchmark,
    parameters = parameters,
    cells = cells,
    measurements = measurements(source, entry),
  }
end

---Whether some results differ in nothing but their number of threads.
---@param list moonstat.HarnessResult[]
---@return boolean
local function is_thread_scan(list)
  local threads = {}
  for _, result in ipairs(list) do
    local key = result.benchmark .. " " .. results.setting(result.parameters)
    threads[key] = threads[key] or result.cells.threads
    if threads[key] ~= result.cells.threads then return true end
  end
  return false
end

---@param source moonstat.Source
---@return moonstat.Tables
return function(source)
  local list = source.head:find "^%s*[{%[]" and json_entries(source) or csv_entries(source)
  for index, entry in ipairs(list) do
    list[index] = result_of(source, entry)
  end
  local columns = { table.unpack(COLUMNS) }
  if is_thread_scan(list) then
    table.remove(columns, 2) -- it comes back as a parameter
    for _, result in ipairs(list) do
      local parameters = result.parameters
      parameters["param.threads"], parameters.threads = parameters.threads, result.cells.threads
    end
  end
  results.number_repeats(source, list)
  return results.tables(list, { name = "results", columns = columns })
end
