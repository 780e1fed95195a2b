-- The measurements of one JMH result.
local results = require "moonstat.plugins.harness.results"

---A histogram with more samples than this gives only its mean.
local MAX_SAMPLES = 10000000

---JMH writes these as strings. A profiler's metric is often NaN in a sound run, but no score is.
local NOT_FINITE = { NaN = 0 / 0, ["+INF"] = math.huge, ["-INF"] = -math.huge }

---@param value any
---@return any[]
local function array(value) return type(value) == "table" and value or {} end

---A secondary metric's name as recent versions write it: `·gc.count` is `gc.count`, and the
---`sort·p0.50` of the benchmark `sort` is `p0.50`.
---@param label string
---@param benchmark string
---@return string
local function secondary_name(label, benchmark)
  local owner, rest = label:match "^(.-)·(.+)$"
  if not owner then return label end
  return (owner == "" or owner == benchmark:match "%f[^.\0][^.]*$") and rest or owner .. ":" .. rest
end

---@param name string
---@param unit string?
---@return string? unit
---@return string? better
local function unit_of(name, unit)
  -- JMH's megabyte is 2^20 bytes. Faster code allocates faster, so this rate has no better
  -- direction.
  if name:find "^gc%." and unit == "MB/sec" then return "MiB/s", "none" end
  return unit, nil
end

---@param histograms any by fork and iteration, pairs of a value and its count
---@return { run: integer, value: number, count: integer }[] bins
---@return number total
local function bins_of(histograms)
  local bins, total = {}, 0
  for run, fork in ipairs(array(histograms)) do
    for _, iteration in ipairs(array(fork)) do
      for _, bin in ipairs(array(iteration)) do
        -- Within these bounds the total cannot wrap around.
        local count = math.max(0, math.min(math.tointeger(array(bin)[2]) or 0, 1 << 40))
        bins[#bins + 1] = { run = run, value = array(bin)[1], count = count }
        total = total + count
      end
    end
  end
  return bins, total
end

---@param source moonstat.Source
---@param rows table[]
---@param name string
---@param metric table
local function add_metric(source, rows, name, metric)
  local before, unit, better = #rows, unit_of(name, metric.scoreUnit)
  local function add(value, run, count)
    if type(value) ~= "number" then return end -- JMH writes "NaN" where it has no value
    local row = { metric = name, value = value, unit = unit, better = better, run = run }
    for _ = 1, count do
      rows[#rows + 1] = row
    end
  end
  for run, fork in ipairs(array(metric.rawData)) do
    for _, value in ipairs(array(fork)) do
      add(before == 0 and NOT_FINITE[value] or value, run, 1)
    end
  end
  local bins, total = bins_of(metric.rawDataHistogram)
  if total > MAX_SAMPLES then
    source:note(("a histogram of %d samples is too large, and gives only its mean"):format(total))
    bins = {}
  end
  if #rows == before then
    for _, bin in ipairs(bins) do
      add(bin.value, bin.run, bin.count)
    end
  end
  if #rows > before then return end
  local is_sum = name == "gc.time" or unit == "counts" or unit == "#"
  local count = total > 0 and total or metric.samples
  local shared = { metric = name, unit = unit, better = better, count = count }
  results.add_aggregates(rows, shared, { [is_sum and "sum" or "mean"] = metric.score })
end

---@param source moonstat.Source
---@param entry table a result, as in JSON
---@return table[]
return function(source, entry)
  local rows, primary = {}, entry.mode == "thrpt" and "throughput" or "time"
  if entry.primaryMetric then
    add_metric(source, rows, primary, entry.primaryMetric)
    rows[1] = rows[1]
      or { metric = primary, unit = entry.primaryMetric.scoreUnit, error = "no score" }
  end
  local secondary = array(entry.secondaryMetrics)
  for _, label in ipairs(results.sorted_keys(secondary)) do
    add_metric(
      source,
      rows,
      secondary_name(tostring(label), entry.benchmark),
      array(secondary[label])
    )
  end
  return rows
end
