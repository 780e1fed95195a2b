-- Google Benchmark's three reporters. Each is read into the columns of the JSON one.
local cjson = require "cjson"
local moonstat = require "moonstat"
local text_reports = require "moonstat.plugins.google-benchmark.text"

local col = moonstat.col

local STATISTICS = { "mean", "median", "stddev", "min", "max", "sum" }
-- stylua: ignore
local LEADING = {
  "name", "run_name", "run_type", "aggregate_name", "iterations", "real_time", "cpu_time", "time_unit",
}
-- stylua: ignore
local NOT_COUNTERS = {
  family_index = true, per_family_instance_index = true, repetitions = true, repetition_index = true,
  threads = true, iterations = true, real_time = true, cpu_time = true, name = true, run_name = true,
}
-- Only the library's own counters have a known meaning. The console marks other rates too, but JSON
-- and CSV do not, and the reporters must agree.
-- stylua: ignore
local COUNTER_UNITS = {
  bytes_per_second = "B/s", items_per_second = "/s", allocs_per_iter = "allocs/op",
  max_bytes_used = "B", total_allocated_bytes = "B", net_heap_growth = "B",
}

---Adds `run_name`, `run_type` and `aggregate_name` where only a suffix marks aggregates. They come
---in a block that starts with the mean, which distinguishes them from a benchmark called `BM_mean`.
---@param rows table[]
---@return table[] rows
local function mark_aggregates(rows)
  local sampled, block, iterations = {}, nil, nil
  for index, row in ipairs(rows) do
    local name, following = tostring(row.name), rows[index + 1] or {}
    local stem = name:match "^(.+)_mean$"
    local continues = stem
      and (following.name == stem .. "_median" or following.name == stem .. "_stddev")
    if
      continues and following.iterations == row.iterations
      or sampled[stem] and (continues or not following.name)
    then
      block, iterations = stem, row.iterations
    end
    local suffix = block and name:sub(1, #block + 1) == block .. "_" and name:sub(#block + 2)
    local family, fit = name:match "^(.+)_(%a+)$"
    if (fit == "BigO" or fit == "RMS") and (row.iterations or 0) == 0 then
      row.run_name, row.aggregate_name = family, fit
    elseif suffix and (row.iterations == iterations or suffix == "stddev") then
      row.run_name, row.aggregate_name = block, suffix
    else
      row.run_name, block, sampled[name] = name, nil, true
    end
    row.run_type = row.run_type or row.aggregate_name and "aggregate" or "iteration"
  end
  return rows
end

---The rows that give measurements: failures, samples, and aggregates that stand alone.
---@param runs moonstat.Frame
---@param source moonstat.Source
---@return moonstat.Frame # with `statistic`, `count` and `error`
local function choose(runs, source)
  local function own(name) return runs:has(name) and col(name) or moonstat.literal(nil) end
  local function is_true(name) return own(name):tostring():eq "true" end
  local function note(condition, message)
    for row in runs:where(condition):distinct("run_name"):rows() do
      source:note(message:format(row.run_name, row.skip_message or "no reason"))
    end
  end
  local failed, skipped, aggregate =
    is_true "error_occurred", is_true "skipped", own "aggregate_name"
  local is_run = aggregate:is_missing() & ~own("run_type"):eq "aggregate"
  local is_sample = is_run
    & ~skipped
    & ~failed
    & (own "iterations" | own "real_time" | own "cpu_time")
  local is_known = aggregate:is_in(STATISTICS) & ~own("aggregate_unit"):eq "percentage"
  local repetitions = own("repetitions"):tonumber()
  -- In old versions an aggregate's `iterations` is not the number of repetitions. Those that write
  -- `cv` are new enough.
  local count = aggregate & repetitions:gt(1) & repetitions | aggregate:eq "cv" & own "iterations"
  local keys = {
    run_name = col "run_name",
    ["(family)"] = own "family_index",
    ["(program)"] = own "executable",
  }
  runs = runs:derive(keys):group_by("run_name", "(family)", "(program)"):annotate {
    { is_sample & 1, "n", as = "(samples)" },
    { (is_known | failed | skipped) & 1, "n", as = "(others)" },
    { count, "last", as = "(count)" },
  }
  local is_unsampled = col("(samples)"):eq(0)
  note(skipped, "%s was skipped: %s")
  note(
    is_unsampled & col("(others)"):eq(0) & ~aggregate:is_in { "BigO", "RMS" },
    "%s has no timing that is a sample or a known statistic"
  )
  return runs:where(~skipped & (failed | is_sample | is_known & is_unsampled)):derive {
    statistic = ~failed & aggregate,
    count = col "(count)",
    error = failed & (own("error_message"):tostring() | "failed"),
  }
end

---@param runs moonstat.Frame
---@param source moonstat.Source
---@return moonstat.Frame
local function measure(runs, source)
  local named = runs:has "name" and runs:where(col "name") or runs:head(0)
  if #named < #runs then
    source:warn(nil, ("skipped: %d of the entries have no name"):format(#runs - #named))
  end
  if #named == 0 then return moonstat.frame {} end
  runs = named
  local unit = runs:has "time_unit" and col "time_unit" | "ns" or "ns"
  local metrics = { { "time", samples = "real_time", unit = unit }, { "cpu_time", unit = unit } }
  local counters = {}
  for _, name in ipairs(runs:names()) do
    -- A counter may have any name, even that of one of the report's flags.
    local kind, is_flag = runs:column(name).type, name == "skipped" or name == "error_occurred"
    if
      (kind == "real" or kind == "integer" or is_flag and kind == "text") and not NOT_COUNTERS[name]
    then
      local column = "(counter " .. #metrics .. ")"
      counters[column] = col(name):tonumber() & col(name):tonumber()
      local metric = name == "time" and "counter.time" or name
      metrics[#metrics + 1] = { metric, samples = column, unit = COUNTER_UNITS[name] }
    end
  end
  runs = runs:derive(counters):derive { run = moonstat.literal(nil) }
  if runs:has "run_name" then
    runs = runs:derive { run_name = col "run_name" | col "name" }
  else
    local rows = {}
    for row, number in runs:rows() do
      rows[number] =
        { name = row.name, iterations = row.iterations, aggregate_name = row.aggregate_name }
    end
    local marks =
      moonstat.frame(mark_aggregates(rows), { columns = { "run_name", "aggregate_name" } })
    runs = runs:derive {
      run_name = marks:column "run_name",
      aggregate_name = marks:column "aggregate_name",
    }
  end
  if runs:has "file" and runs:column("file").type ~= "text" then runs = runs:drop "file" end
  runs = choose(runs, source)
  local measurements = source:measurements(runs, {
    benchmark = "run_name",
    split = "^([^:]+):([^:].*)$", -- one colon only, so that `std::string` is not a pair
    context = { "executable", "host_cpus" },
    instance = "family_index",
    metrics = metrics,
  })
  if runs:has "cpu_time" and #runs:where "cpu_time" > #measurements:where "metric == 'time'" then
    source:warn(nil, "a run has no real_time")
  end
  return measurements
end

---A counter that has the name of one of the report's keys comes second in its record.
---@param record string
---@return table? row
local function rename_repeated_keys(record)
  local seen, repeats = {}, false
  local mended = record:gsub('"([^"\\]*)"(%s*:)', function(key, colon)
    local is_repeat = seen[key]
    seen[key], repeats = true, repeats or is_repeat
    return is_repeat and ('"counter.%s"%s'):format(key, colon)
  end)
  local is_valid, row = pcall(cjson.decode, mended)
  if not (repeats and is_valid and row.name) then return nil end
  for key, value in pairs(row) do
    if type(value) == "table" or value == cjson.null then return nil end
    row[key] = math.type(value) and math.tointeger(value) or value
  end
  return row
end

---@param head string
---@return "json"|"csv"|"console"|nil
local function variant_of(head)
  local function has(key) return head:find('"' .. key .. '"%s*:') end
  if head:find '"benchmarks"%s*:%s*%[' then
    if has "real_time" and has "cpu_time" or has "run_type" or has "mhz_per_cpu" then
      return "json"
    end
  end
  if ("\n" .. head):find '\n"?name"?,"?iterations"?,"?real_time"?,"?cpu_time' then return "csv" end
  return head:find "Benchmark%s+Time%S*%s+CPU%S*%s+Iterations" and "console" or nil
end

---@param source moonstat.Source
---@return moonstat.Frame
local function read_runs(source)
  local form = variant_of(source.head) or source.head:find "^%s*{" and "json" or "console"
  if form == "json" then
    -- With 2>&1, the description of the machine comes before the document.
    local above = source.head:find "^%s*{" and "" or source.head:match "^(.-\n){" or ""
    local skip = select(2, above:gsub("\n", ""))
    return (source:json { path = "benchmarks", skip = skip, mend = rename_repeated_keys })
  end
  local runs, leading = moonstat.frame(mark_aggregates(text_reports[form](source))), {}
  for _, name in ipairs(LEADING) do
    leading[#leading + 1] = runs:has(name) and name or nil
  end
  return runs:select(leading, runs:drop(leading):names())
end

return {
  name = "google-benchmark",
  description = "Google Benchmark: JSON, CSV or console output",
  keywords = { '"benchmarks"', "real_time", "Iterations" },
  detect = variant_of,
  read = function(source) return { main = "benchmarks", benchmarks = read_runs(source) } end,
  measurements = { map = measure },
}
