-- The runs of any reporter as measurements.
local moonstat = require "moonstat"
local parameters = require "moonstat.plugins.go.parameters"
local runs = require "moonstat.plugins.google-benchmark.runs"

-- One colon only, so that `std::string` is not a key-value pair.
local PAIR = "^([^:]+):([^:].*)$"
local STATISTICS =
  { mean = "mean", median = "median", stddev = "stdev", min = "min", max = "max", sum = "sum" }

-- stylua: ignore
local NON_COUNTERS = {
  name = true, run_name = true, family_index = true, per_family_instance_index = true,
  repetitions = true, repetition_index = true, threads = true, iterations = true, label = true,
  real_time = true, cpu_time = true, real_coefficient = true, cpu_coefficient = true, rms = true,
  error_message = true, skip_message = true, file = true,
}

---Only the library's own counters have a known meaning. The console marks other rates too, but JSON
---and CSV do not, and the reporters must agree.
local COUNTER_UNITS = {
  bytes_per_second = "B/s",
  items_per_second = "/s",
  allocs_per_iter = "allocs/op",
  max_bytes_used = "B",
  total_allocated_bytes = "B",
  net_heap_growth = "B",
}

---@param frame moonstat.Frame
---@param source moonstat.Source
---@return table[]
local function rows_of(frame, source)
  local rows, nan = {}, nil
  for row, number in frame:rows() do
    if row.name then
      row.name, rows[#rows + 1] = tostring(row.name), row
    else
      source:warn(nil, ("skipped: entry %d has no name"):format(number))
    end
  end
  if not frame:has "run_name" then runs.mark_aggregates(rows) end
  for _, row in ipairs(rows) do
    row.run_name = tostring(row.run_name or row.name)
    local lacks_time = not row.real_time or not row.cpu_time and frame:has "cpu_time"
    if lacks_time and row.iterations and not (row.name:find "_BigO$" or row.name:find "_RMS$") then
      -- A row gives NaN as nil, so the text has to tell it from an empty cell.
      if nan == nil then nan = source:text():find "%f[%w][Nn]a[Nn]%f[%W]" and 0 / 0 or false end
      row.real_time, row.cpu_time = row.real_time or nan or nil, row.cpu_time or nan or nil
    end
  end
  return rows
end

---@param row table
---@return boolean
local function is_sample(row)
  return row.run_type ~= "aggregate" and not row.aggregate_name and row.real_time ~= nil
end

---The rows that give measurements: failures, samples, and aggregates that stand alone.
---@param rows table[]
---@param source moonstat.Source
---@return table[]
local function choose(rows, source)
  local sampled, chosen, used = {}, {}, {}
  for _, row in ipairs(rows) do
    if is_sample(row) and not row.error_occurred and not row.skipped then
      sampled[row.run_name] = true
    end
  end
  for _, row in ipairs(rows) do
    local stands_alone = STATISTICS[row.aggregate_name]
      and row.aggregate_unit ~= "percentage"
      and not sampled[row.run_name]
    if row.skipped then
      source:note(("%s was skipped: %s"):format(row.run_name, row.skip_message or "no reason"))
    elseif row.error_occurred or is_sample(row) or stands_alone then
      chosen[#chosen + 1], used[row.run_name] = row, true
    elseif row.cpu_time and not row.real_time then
      source:warn(nil, ("skipped: a run of %s has no real_time"):format(row.name))
    end
  end
  for _, row in ipairs(rows) do
    local is_fit = row.name:find "_BigO$" or row.name:find "_RMS$"
    if not (used[row.run_name] or row.skipped or is_fit) then
      source:note(row.run_name .. " has no timing that is a sample or a known statistic")
    end
  end
  return chosen
end

---In old versions an aggregate's `iterations` is not the number of repetitions. Those that write
---`cv` are new enough.
---@param rows table[]
---@return table<string, integer>
local function repetition_counts(rows)
  local counts = {}
  for _, row in ipairs(rows) do
    if row.aggregate_name and (tonumber(row.repetitions) or 0) > 1 then
      counts[row.run_name] = row.repetitions
    elseif row.aggregate_name == "cv" then
      counts[row.run_name] = row.iterations
    end
  end
  return counts
end

---@param rows table[]
---@param counters string[]
---@param counts table<string, integer>
---@return table[]
local function samples_of(rows, counters, counts)
  local samples = {}
  local function add(row, metric, value, unit)
    local statistic = STATISTICS[row.aggregate_name]
    samples[#samples + 1] = {
      ["run name"] = row.run_name,
      metric = metric,
      value = value,
      unit = unit,
      statistic = statistic,
      count = statistic and counts[row.run_name],
      error = row.error_occurred and tostring(row.error_message or "failed") or nil,
    }
  end
  for _, row in ipairs(rows) do
    add(row, "time", not row.error_occurred and row.real_time or nil, row.time_unit or "ns")
    if not row.error_occurred then
      if row.cpu_time then add(row, "cpu_time", row.cpu_time, row.time_unit or "ns") end
      for _, name in ipairs(counters) do
        local metric = name == "time" and "counter.time" or name
        if type(row[name]) == "number" then add(row, metric, row[name], COUNTER_UNITS[name]) end
      end
    end
  end
  return samples
end

---@param rows table[]
---@return moonstat.Frame # the benchmark and parameters of each `run name`
---@return string[] keys
local function series_of(rows)
  local names, series, seen = {}, {}, {}
  for _, row in ipairs(rows) do
    names[#names + 1], seen[row.run_name] = not seen[row.run_name] and row.run_name or nil, true
  end
  local by_name, keys = parameters.split_all(names, PAIR)
  for index, name in ipairs(names) do
    series[index] = by_name[name].cells
    series[index]["run name"], series[index].benchmark = name, by_name[name].benchmark
  end
  parameters.make_numbers(series, keys)
  return moonstat.frame(series, { columns = { "run name", "benchmark", table.unpack(keys) } }), keys
end

---@param frame moonstat.Frame
---@param source moonstat.Source
---@return moonstat.Frame
return function(frame, source)
  local counters = {}
  for _, name in ipairs(frame:names()) do
    if not NON_COUNTERS[name] then counters[#counters + 1] = name end
  end
  local rows = rows_of(frame, source)
  local chosen = choose(rows, source)
  local series, keys = series_of(chosen)
  local columns = { "run name", "metric", "value", "unit", "statistic", "count", "error" }
  return moonstat
    .frame(samples_of(chosen, counters, repetition_counts(rows)), { columns = columns })
    :join(series, "run name")
    :drop("run name")
    :with_meta { parameters = keys }
end
