-- What JMH writes with -rf json, csv and scsv, and what it prints.
local text_entries = require "moonstat.plugins.jmh.text"

local COLUMNS = { "benchmark", "threads", "forks", "samples", "score", "scoreError", "scoreUnit" }
local METRIC = { scoreUnit = "text", samples = "number", rawData = { { "cell" } } }
METRIC.percentiles = { ["*"] = "number" }
METRIC.rawDataHistogram = { { { { "cell" } } } }
local RESULT = { mode = "text", threads = "cell", forks = "cell", primaryMetric = METRIC }
RESULT.params, RESULT.secondaryMetrics = {}, { ["*"] = METRIC }

local MAX_SAMPLES = 10000000 -- a histogram with more gives only its mean
local NOT_FINITE = { NaN = 0 / 0, ["+INF"] = math.huge, ["-INF"] = -math.huge }

-- How the profilers combine iterations into a score, where it is not their mean.
-- stylua: ignore
local SCORES = {
  { "^mempool%.", "max" }, { "^compiler%.time%.total$", "max" }, { "^compiler%.time%.", "sum" },
  { "^gc%.time$", "sum" }, { "^gc%.cpuTime$", "sum" }, { "^pauses$", "sum" },
  { "^safepoints%.%l+$", "sum" }, { "%.p0%.00$", "min" }, { "%.p1%.00$", "max" },
}

---@param source moonstat.Source
---@param histograms table by fork and iteration, pairs of a value and its count
---@return number[][] forks, integer total
local function expand(source, histograms)
  local forks, total = {}, 0
  for run, fork in ipairs(histograms) do
    forks[run] = {}
    for _, iteration in ipairs(fork) do
      for _, bin in ipairs(iteration) do
        -- Within these bounds the total cannot wrap around.
        local count = math.max(0, math.min(math.tointeger(bin[2]) or 0, 1 << 40))
        total = total + count
        for _ = 1, total <= MAX_SAMPLES and math.type(bin[1]) and count or 0 do
          table.insert(forks[run], bin[1])
        end
      end
    end
  end
  if total <= MAX_SAMPLES then return forks, total end
  source:note(("a histogram of %d samples is too large, and gives only its mean"):format(total))
  return {}, total
end

---@param source moonstat.Source
---@param name string
---@param given table a metric, as in JSON
---@param primary table that of the result
---@return moonstat.Metric
local function metric_of(source, name, given, primary)
  local unit = given.scoreUnit and given.scoreUnit:gsub("%f[%a]hr%f[%A]", "h")
  local forks, total = expand(source, given.rawDataHistogram or {})
  local iterations = primary.rawData or primary.rawDataHistogram or {}
  for run, fork in ipairs(given.rawData or {}) do
    forks[run] = {}
    for _, value in ipairs(fork) do
      -- A profiler's metric is often "NaN" in a sound run, but no score is.
      value = math.type(value) and value or given == primary and NOT_FINITE[value] or nil
      forks[run][#forks[run] + 1] = value
    end
    -- These are left out of an iteration in which nothing was collected.
    for _ = #fork + 1, (name == "gc.time" or name:find "^gc%.churn") and #(iterations[run] or {}) or 0 do
      table.insert(forks[run], 0)
    end
  end
  local metric =
    { name, unit = unit, samples = forks, count = total > 0 and total or given.samples }
  -- JMH's megabyte is 2^20 bytes. Faster code allocates faster, so neither direction is better.
  if name:find "^gc%." and unit == "MB/sec" then
    metric.unit, metric.better = "MiB/s", "none"
  end
  local statistic = (unit == "counts" or unit == "#") and "sum" or nil
  for _, rule in ipairs(SCORES) do
    statistic = statistic or name:find(rule[1]) and rule[2]
  end
  metric[statistic or "mean"] = given.score
  metric.percentiles = given.percentiles
  if given == primary then
    metric.better = unit and (unit:find "^ops/" and "higher" or unit:find "/op$" and "lower")
    metric.error = not (math.type(given.score) or (forks[1] or {})[1]) and "no score" or nil
  end
  return metric
end

---@param source moonstat.Source
---@param entry table a result, as in JSON
---@return moonstat.Result
local function result_of(source, entry)
  local primary, labels, parameters = entry.primaryMetric or {}, {}, entry.params or {}
  local name = entry.mode == "thrpt" and "throughput" or "time"
  local metrics = { entry.primaryMetric and metric_of(source, name, primary, primary) }
  if metrics[1] and metrics[1].error then metrics[1].error = entry.failure or metrics[1].error end
  for label in pairs(entry.secondaryMetrics or {}) do
    labels[#labels + 1] = label
  end
  table.sort(labels)
  for _, label in ipairs(labels) do
    -- Older versions write `·gc.count`, and `sort·p0.50` for the benchmark `sort`.
    local owner, rest = label:match "^(.-)·(.+)$"
    local is_own = owner == "" or owner == entry.benchmark:match "%f[^.\0][^.]*$"
    name = not owner and label or is_own and rest or owner .. ":" .. rest
    metrics[#metrics + 1] = metric_of(source, name, entry.secondaryMetrics[label], primary)
  end
  parameters["param.mode"], parameters.mode = parameters.mode, entry.mode
  entry.score, entry.scoreError = tonumber(primary.score), tonumber(primary.scoreError)
  entry.samples, entry.scoreUnit = primary.samples, primary.scoreUnit
  local result = { benchmark = entry.benchmark, threads = entry.threads, row = entry }
  result.parameters, result.metrics = parameters, metrics
  return result
end

---@param source moonstat.Source
---@return table[]
local function json_entries(source)
  local entries = {}
  for index, entry in ipairs(source:check_shape(source:document(), { {} })) do
    if type(entry.benchmark) == "string" and entry.mode and entry.primaryMetric then
      entries[#entries + 1] = source:check_shape(entry, RESULT, "result " .. index)
    else
      source:warn(nil, ("result %d lacks its benchmark, mode or primaryMetric"):format(index))
    end
  end
  return entries
end

---@param header string[]
---@param cells string[]
---@return table? entry as in JSON
---@return string setting the same for the rows of one result
local function csv_entry(header, cells)
  local record, params, setting = {}, {}, { cells[1]:match "^[^:]*", cells[2], cells[3] }
  for index, name in ipairs(#cells == #header and header or {}) do
    record[name:match "^%a+ (Error)" or name] = cells[index] ~= "" and cells[index] or nil
    if name:find "^Param: ." then
      params[name:sub(8)], setting[#setting + 1] = cells[index], name .. cells[index]
    end
  end
  local function decimal(cell) return cell and tonumber((cell:gsub(",", "."))) end
  local score = record.Score or record.Mean
  local metric = { score = decimal(score), scoreError = decimal(record.Error) }
  metric.scoreUnit, metric.samples = record.Unit, tonumber(record.Samples)
  local entry = { benchmark = setting[1], mode = record.Mode, threads = tonumber(record.Threads) }
  entry.params, entry.primaryMetric, entry.secondaryMetrics = params, metric, {}
  local is_whole = record.Benchmark
    and record.Mode
    and record.Unit
    and (metric.score or score == "NaN")
  return is_whole and entry or nil, table.concat(setting, "\0")
end

---A row named `benchmark:label` is a secondary metric. Files that were joined have several headers.
---@param source moonstat.Source
---@return table[]
local function csv_entries(source)
  local entries, latest, header = {}, {}, nil
  for cells, line in source:rows(source.head:match 'Benchmark"?([,;\t])') do
    if cells[1] == "Benchmark" and not tonumber(cells[3]) then
      header = cells
    elseif table.concat(cells):find "%S" then
      if not header then source:fail(line, "expected the header 'Benchmark,...'") end
      local entry, setting = csv_entry(header --[[@as string[] ]], cells)
      local label = cells[1]:match ":(.+)"
      if not entry then
        source:warn(line, ("expected %d fields, with a mode, a score and a unit"):format(#header))
      elseif not (label and latest[setting]) then
        latest[setting], entries[#entries + 1] = entry, entry
      end
      if entry and label then
        latest[setting].secondaryMetrics[label], entry.primaryMetric = entry.primaryMetric, nil
      end
    end
  end
  return entries
end

---@param head string
---@return any
local function is_text(head)
  if head:find '^%s*[{%[]%s*[{"]' then return false end -- JSON may quote a log
  return head:find "# Benchmark mode: %u"
      and head:find "# Benchmark: "
      and head:find "Iteration +1: "
    or head:find "Benchmark [^\n|]*Mode +%a+ +%a+ [^\n|]*Units%s*\n[^\n]* %d+[.,]%d"
end

return {
  name = "jmh",
  description = "Results of the Java Microbenchmark Harness, as JSON, CSV or text",
  keywords = { "primaryMetric", "jmhVersion", "Samples", "# Benchmark mode: ", " Units" },
  detect = function(head)
    return head:find '^%s*%[%s*{%s*"'
        and (head:find '"primaryMetric"%s*:%s*{' or head:find '"jmhVersion"%s*:')
      or head:find '^%s*"?Benchmark"?[,;\t]"?Mode"?[,;\t]"?Threads"?[,;\t]"?Samples'
      or is_text(head)
  end,
  read = function(source)
    local results = is_text(source.head) and text_entries(source)
      or source.head:find "^%s*[{%[]" and json_entries(source)
      or csv_entries(source)
    for index, entry in ipairs(results) do
      results[index] = result_of(source, entry)
    end
    local layout = { context = { "threads" }, instance = true, columns = COLUMNS }
    local measurements, own = source:measurements(results, layout)
    return { main = "results", results = own, measurements = measurements }
  end,
}
