-- BenchmarkDotNet: its JSON reports, and its summary table in CSV, Markdown or the console.
local moonstat = require "moonstat"
local summary = require "moonstat.plugins.benchmarkdotnet.summary"

-- stylua: ignore
local BENCHMARK = {
  DisplayInfo = "text", Namespace = "text", Type = "text", Method = "text", MethodTitle = "text",
  Parameters = "text", Memory = { BytesAllocatedPerOperation = "number" },
  Statistics = { OriginalValues = { "number" }, N = "number", Percentiles = { ["*"] = "number" } },
  Measurements = { { Operations = "number", Nanoseconds = "number" } },
}
local RANKS = { json = 3, csv = 2, text = 1 }

---@param head string
---@return "json"|"csv"|"text"|nil
local function kind_of(head)
  if head:find '"HostEnvironmentInfo"%s*:%s*{' then return "json" end
  if head:find '^%s*{%s*"' then return nil end -- other JSON may quote a table
  local first = head:match "[^\n]*"
  if first:find 'Method"?[,;\t]' and first:find 'AnalyzeLaunchVariance.*[,;\t]"?Mean' then
    return "csv"
  end
  local header = head:match "Method *|[^\n]*\n[%s/|]*:?%-%-"
  local is_own = head:find "BenchmarkDotNet[ =]v?%d"
    or header and (header:find "| +StdDev" or header:find "| +Allocated")
  local has_table = header and header:find "| *Mean[ |]" and is_own
  return (has_table or head:find "// %*+ BenchmarkRunner: Start") and "text" or nil
end

---The results of each process. The other stages prepare, or still have overhead and outliers.
---@param benchmark table
---@return number[][]?
local function launches_of(benchmark)
  local launches, by_index = {}, {}
  for _, entry in ipairs(benchmark.Measurements or {}) do
    local stage, index = entry.IterationStage or entry.IterationMode, entry.LaunchIndex or 1
    if stage == "Result" and entry.Nanoseconds and entry.Operations then
      if not by_index[index] then table.insert(launches, {}) end
      by_index[index] = by_index[index] or launches[#launches]
      table.insert(by_index[index], entry.Nanoseconds / entry.Operations)
    end
  end
  return launches[1] and launches
end

---@param benchmark table
---@return moonstat.Result
local function result_of(benchmark)
  local stats, parameters = benchmark.Statistics or {}, {}
  for key, value in (benchmark.Parameters or ""):gmatch "([^&=]+)=([^&]*)" do
    parameters[key] = value ~= "?" and value or nil
  end
  -- stylua: ignore
  local time = {
    "time", unit = "ns", samples = launches_of(benchmark) or stats.OriginalValues, count = stats.N,
    mean = stats.Mean, stdev = stats.StandardDeviation, median = stats.Median, min = stats.Min,
    max = stats.Max, percentiles = stats.Percentiles,
  }
  local bytes = (benchmark.Memory or {}).BytesAllocatedPerOperation
  local title = benchmark.MethodTitle or benchmark.Method
  local job = (benchmark.DisplayInfo or ""):gsub(" %[.*%]$", ""):match ".*: (.*)"
  return {
    benchmark = summary.name(benchmark.Namespace, benchmark.Type, title),
    Job = job and job:gsub("^Job%-%u+%((.*)%)$", "%1"), -- that name is random
    parameters = parameters,
    metrics = { time, { "allocated", unit = "B", samples = bytes } },
    error = not benchmark.Statistics and summary.FAILURE or nil,
  }
end

---@param source moonstat.Source
---@param name "benchmarks"|"measurements"
---@return moonstat.Frame
local function table_of(source, name)
  local kind = kind_of(source.head) or "text"
  if name == "benchmarks" and kind ~= "text" then return source:read_as(kind) end
  if kind ~= "json" then return summary.read(source, kind)[name] end
  local results = {}
  local document = source:check_shape(source:document(), { Benchmarks = { BENCHMARK } })
  for index, benchmark in ipairs(document.Benchmarks or {}) do
    results[index] = result_of(benchmark)
  end
  if #results == 0 then source:fail(nil, "the report has no benchmarks") end
  return (source:measurements(results, { context = { "Job" }, instance = true }))
end

---One run is exported in several forms side by side, of which only the fullest counts.
---@param sources moonstat.Sources
---@param name "benchmarks"|"measurements"
---@return moonstat.Frame
local function table_of_many(sources, name)
  local best, parts = {}, {}
  local function stem(source) return summary.stem(source.path) or source.path end
  local function rank(source) return RANKS[kind_of(source.head) or "text"] end
  for _, source in ipairs(sources) do
    local rival = best[stem(source)]
    if not rival or rank(source) > rank(rival) then best[stem(source)] = source end
  end
  for _, source in ipairs(sources) do
    if best[stem(source)].path == source.path then
      parts[#parts + 1] = table_of(source, name):derive { file = moonstat.literal(source.path) }
    else
      source:note("skipped: the same run is read from " .. best[stem(source)].path)
    end
  end
  return moonstat.concat(parts)
end

---@param make fun(input: any, name: string): moonstat.Frame
---@return fun(input: any): moonstat.Tables
local function reader(make)
  return function(input)
    return {
      main = "Benchmarks",
      Benchmarks = function() return make(input, "benchmarks") end,
      measurements = function() return make(input, "measurements") end,
    }
  end
end

return {
  name = "benchmarkdotnet",
  description = "BenchmarkDotNet: JSON, CSV, Markdown and the console",
  keywords = { "HostEnvironmentInfo", "AnalyzeLaunchVariance", "BenchmarkRunner", " Mean " },
  detect = kind_of,
  read = reader(table_of),
  read_many = reader(table_of_many),
}
