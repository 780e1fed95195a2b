-- db_bench, of LevelDB and RocksDB. Its time is that of an operation in one thread, and its
-- throughput that of all threads, so neither follows from the other.
local CONTEXT = { "version", "key_size", "value_size", "entries", "compression" }
local COLUMNS = { "benchmark", "time", "throughput", "bandwidth", "run" }
local UNITS = { time = "us", throughput = "/s", bandwidth = "MiB/s" }
-- stylua: ignore
local RULES = {
  { pattern = "%d micros/op.*%d micros/op", warn = "several results have run into one line" },
  { pattern = "([%w_]+) *: +([%d.]+) micros/op([; ].*)", fields = { "benchmark", "time", "rest" }, enter = false },
  { pattern = "%d micros/op", warn = "expected a name, a time and what follows it" },
  { pattern = "%aDB: +version (%S+)", context = { "version" } },
  { pattern = "^%s*Keys: +(%d+) bytes", context = { "key_size" }, count = "run" },
  { pattern = "^%s*Values: +(%d+) bytes", context = { "value_size" } },
  { pattern = "^%s*Entries: +(%d+)", context = { "entries" } },
  { pattern = "^%s*Compression: +(%S+)", context = { "compression" } },
  { pattern = "Warming up benchmark by running (%d+) times", fields = { "warm_ups" } },
  { pattern = "Running benchmark for (%d+) times", fields = { "repeats" } },
  { pattern = "^%s*Microseconds per (%w+):", fields = { "operation" }, enter = "histogram" },
  { pattern = "^%s*Count: (%d+) +Average: (%S+) +StdDev: (%S+)", within = "histogram", fields = { "count", "mean", "stdev" }, extends = true },
  { pattern = "^%s*Min: (%S+) +Median: (%S+) +Max: (%S+)", within = "histogram", fields = { "min", "median", "max" }, extends = true },
  { pattern = "^%s*Percentiles: (.*)", within = "histogram", fields = { "percentiles" }, extends = true },
  { pattern = "^%s*%-%-%-%-", enter = false },
  { pattern = "%f[%a]%l+ error: %u", warn = "db_bench failed" },
}

---@param row table a histogram
---@return moonstat.Metric
local function latency_of(row)
  ---@type table<any, any>
  local metric = { "latency", unit = "us", percentiles = {} }
  for _, key in ipairs { "count", "mean", "stdev", "min", "median", "max" } do
    metric[key] = tonumber(row[key])
  end
  for percent, value in (row.percentiles or ""):gmatch "P([%d.]+): ([%d.]+)" do
    metric.percentiles[percent] = tonumber(value)
  end
  return metric
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local results, seen, warm_ups, repeats, result, first = {}, {}, 0, 0, nil, nil
  local fields =
    { { "version", type = "text" }, { "benchmark", type = "text" }, { "rest", type = "text" } }
  for row in source:match({ rules = RULES, fields = fields, unmatched = "ignore" }):rows() do
    if row.warm_ups or row.repeats then
      warm_ups, repeats, first = row.warm_ups or 0, row.repeats or 0, nil
    elseif row.operation and result then
      local metric = latency_of(row)
      if result.metrics[4] then -- a mixed workload has a histogram for each kind of operation
        result.metrics[4][1], metric[1] =
          "latency." .. result.operation, "latency." .. row.operation
      end
      result.operation = result.operation or row.operation
      table.insert(result.metrics, metric)
    elseif row.benchmark and warm_ups > 0 then
      warm_ups, result = warm_ups - 1, nil
    elseif row.benchmark then
      -- A benchmark that is listed again, as after a compaction, measures another state.
      local key = ("%s %s"):format(row.run, row.benchmark)
      if not (repeats > 0 and first == key) then seen[key] = (seen[key] or 0) + 1 end
      first, repeats = key, repeats - 1
      row.throughput = tonumber(row.rest:match "(%d+) ops/sec")
      row.bandwidth = tonumber(row.rest:match "([%d.]+) MB/s")
      result = {
        benchmark = row.benchmark,
        run = row.run,
        occurrence = seen[key],
        row = row,
        metrics = {},
      }
      for index, name in ipairs { "time", "throughput", "bandwidth" } do
        result.metrics[index] = { name, unit = UNITS[name], samples = row[name] }
      end
      for _, name in ipairs(CONTEXT) do
        result[name] = row[name]
      end
      results[#results + 1] = result
    end
  end
  local layout = { context = CONTEXT, instance = "occurrence", columns = COLUMNS }
  local measurements, own = source:measurements(results, layout)
  ---@cast own -nil
  return { main = "results", results = own:with_meta { units = UNITS }, measurements = measurements }
end

return {
  name = "db_bench",
  description = "The console output of LevelDB's and RocksDB's db_bench",
  keywords = { " micros/op", "RawSize: " },
  detect = function(head)
    if head:find '^%s*[{%[]%s*[{"]' then return false end -- JSON may quote a log
    return head:find "%w *: +[%d.]+ micros/op[; ]"
      or #head > 50000 and head:find "\nRawSize: +[%d.]+ MB %(est" -- progress may fill the head
  end,
  read = read,
}
