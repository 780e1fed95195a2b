-- The report of the Yahoo! Cloud Serving Benchmark: lines of `[OPERATION], name, value`.
local moonstat = require "moonstat"

local CELLS = { "column1", "column2", "column3" } -- as in any CSV without a header
-- stylua: ignore
local RULES = {
  { pattern = "Command line: (.-)%s*$", context = { "command" } },
  { pattern = "(%[OVERALL%]), (RunTime%(ms%)), (%S+)%s*$", fields = CELLS, count = "run" },
  { pattern = "(%[%u[^%]]*%]),%s+([^,]-)%s*,%s+(%S+)%s*$", fields = CELLS },
  { pattern = "^%[%u[%u-]*%],", warn = "expected an operation, a name and a value" },
}
local FIELDS = { { "column3", type = "number", missing = { "NaN" } }, { "column2", type = "text" } }
local STATISTICS = { Average = "mean", Min = "min", Max = "max" }
local SUCCESSES = { OK = true, BATCHED_OK = true, ["0"] = true }

---@param source moonstat.Source
---@param metrics table<string, moonstat.Metric> those of the line's operation
---@param row table
local function add_line(source, metrics, row)
  local name, unit = row.name:match "^(.-)Latency%((%a+)%)$"
  local percent = (name or row.name):match "^p?(%d[%d.]*)%a*$"
  local status, latency = row.name:match "^Return=(.+)", metrics.latency
  local value = moonstat.units.convert(row.value, unit or "us")
  if status then
    metrics.errors.samples = (metrics.errors.samples or 0) + (SUCCESSES[status] and 0 or row.value)
  elseif row.name:find "Operations$" then
    latency.count = row.value
  elseif row.name == "Throughput(ops/sec)" then
    metrics.throughput.samples = row.value
  elseif row.name == "RunTime(ms)" then
    metrics.runtime.samples = row.value
  elseif percent then
    if unit == "ms" then
      source:note "this version rounds percentiles down to whole milliseconds"
    end
    latency.percentiles[percent] = value
  elseif STATISTICS[name or row.name] then
    latency[STATISTICS[name or row.name]] = value
  else
    source:note(("'%s' is not measured"):format(row.name))
  end
end

---Reports are runs of one workload if they have the same command, and much the same share of each
---operation: a log often lacks the command.
---@param report table
---@param other table
---@return boolean
local function is_same_workload(report, other)
  for _, pair in ipairs { { report, other }, { other, report } } do
    for operation, count in pairs(pair[1].counts) do
      local share = (pair[2].counts[operation] or math.huge) / pair[2].total
      if math.abs(count / pair[1].total - share) > 0.1 then return false end
    end
  end
  return report.command == other.command
end

---@param label string such as `[READ]`
---@return string? # nil if it is not part of the workload
local function operation_of(label)
  return not (label:find "CLEANUP" or label:find "TOTAL_GC") and label:sub(2, -2) or nil
end

---@param lines moonstat.Frame
---@param source moonstat.Source
---@return moonstat.Frame
local function measurements(lines, source)
  local results, reports, report = {}, {}, nil
  lines = lines:derive {
    operation = moonstat.col("column1"):map(operation_of),
    -- A number in place of a name is a bucket of a histogram, or a point of a time series.
    name = moonstat.col("column2"):map(function(name) return name:match "^.*%a.*$" end),
    value = "column3",
  }
  for row in lines:where("operation and name and value"):rows() do
    if not report or report.run ~= row.run then
      report = { run = row.run, command = row.command, operations = {}, counts = {}, total = 0 }
      reports[#reports + 1] = report
    end
    local metrics = report.operations[row.operation]
    if not metrics then
      -- stylua: ignore
      metrics = {
        latency = { "latency", unit = "s", percentiles = {} }, throughput = { "throughput", unit = "/s" },
        errors = { "errors", better = "lower" }, runtime = { "runtime", unit = "ms", better = "none" },
      }
      local own = { metrics.latency, metrics.throughput, metrics.errors, metrics.runtime }
      report.operations[row.operation] = metrics
      results[#results + 1] =
        { benchmark = row.operation, run = row.run, report = report, metrics = own }
    end
    add_line(source, metrics, row)
    if row.name:find "^Return=" then
      report.counts[row.operation] = (report.counts[row.operation] or 0) + row.value
      report.total = report.total + row.value
    end
  end
  for _, result in ipairs(results) do
    local latency, workload = result.metrics[1], 1
    while
      reports[workload] ~= result.report and not is_same_workload(result.report, reports[workload])
    do
      workload = workload + 1
    end
    if latency.count == 0 then table.remove(result.metrics, 1) end -- every request failed
    result.workload = workload
  end
  return (source:measurements(results, { instance = "workload" }))
end

return {
  name = "ycsb",
  description = "The text report of YCSB",
  keywords = { "[OVERALL], ", "], AverageLatency(", " sec: 0 operations;" },
  detect = function(head)
    if head:find '^%s*[{%[]%s*[{"]' then return false end -- JSON may quote a log
    return head:find "%[OVERALL%], %a+%([%a/]+%), %d"
      or head:find "%], AverageLatency%(%a+%), %d"
      or #head > 50000 and head:find " 0 sec: 0 operations;" -- status lines may fill the head
  end,
  read = function(source)
    return source:match { rules = RULES, fields = FIELDS, unmatched = "ignore" }
  end,
  measurements = { map = measurements },
}
