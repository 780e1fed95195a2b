local moonstat = require "moonstat"
local col = moonstat.col

local options = moonstat.options {
  description = "Throughput, CPU efficiency and peak memory of a Patatrack scan.\n\n"
    .. "Runs with the same program, arguments, streams and threads are repetitions, in any file.",
  {
    "--series",
    "Summarise each run's time series: memory, utilisation, temperature, power, clock",
  },
  { "--cores IDS", "As --series, with the clocks of these CPU cores, or of 'all'", type = "list" },
  { "--speedup", "Show speed-up and efficiency relative to the smallest configuration" },
  { "--metric NAME", "Keep only this metric", type = "list" },
  { "--by COLS", "Also group runs by these columns, such as file or hostname", type = "list" },
  { "--chart FILE", "Also draw the scaling curve, as .svg, .pdf, .png or .html" },
  examples = {
    "moonstat scan scan.json",
    "moonstat scan before.json after.json --by file --speedup",
    "moonstat scan scan.json --series --cores 0,1 --where 'streams == 4'",
  },
}
if options.chart then moonstat.chart.check_path(options.chart, "lines") end
local by_run = options.series or options.cores
if by_run and options.speedup then
  moonstat.fail "--speedup cannot be combined with --series or --cores"
end

local STATISTICS = { "n", "mean", "stdev", "min", "max" }

local files = moonstat.files(options.files, "%.json[.gzst]*$")
if #files == 0 then moonstat.fail("there is no JSON file in " .. options.files[1]) end
local wanted = by_run and "samples" or "metrics"
local rows = moonstat.read(files, options:with { from = "patatrack", table = wanted })
if #rows == 0 then moonstat.fail(by_run and "no run has monitoring data" or "there are no runs") end
if not rows:has "file" then rows = rows:derive { file = moonstat.literal(files[1]) } end

local function varies(name) return #rows:distinct(name) > 1 end

local function only(frame, name, values)
  for _, value in ipairs(values) do
    if #frame:where(col(name):eq(value)) == 0 then
      moonstat.fail(("no run has the %s '%s'"):format(name, value))
    end
  end
  return frame:where(col(name):is_missing() | col(name):is_in(values))
end

-- The columns that group runs, besides their configuration.
local group_keys, requested = options.by or {}, {}
for _, name in ipairs(group_keys) do
  requested[name] = true
end
for _, name in ipairs { by_run and "file" or "program", by_run and "program" or "args" } do
  if not requested[name] and varies(name) then table.insert(group_keys, name) end
end
if not by_run and #rows:distinct(group_keys, "hostname") > #rows:group_by(group_keys) then
  moonstat.note "runs from several hosts are pooled; --by hostname separates them"
end
if options.metric then rows = only(rows, "metric", options.metric) end

local function describe_series()
  local cores = options.cores or {}
  if cores[1] ~= "all" then rows = only(rows:derive { core = "tostring(core)" }, "core", cores) end
  local keys = { "run", "streams", "threads", "metric", "device", "core", "process", "unit" }
  local steady = rows:derive({ core = "tonumber(core)" }):group_by(group_keys, keys):trim(1)
  return steady:group_by(group_keys, keys):summarize("value", STATISTICS)
end

local function total(counts) -- with several programs, counts are written "1+2"
  local sum = 0
  for count in tostring(counts):gmatch "%d+" do
    sum = sum + tonumber(count)
  end
  return sum
end

-- Efficiency is by thread, unless the scan varies only its streams.
local function add_speedup(summary)
  local sized = summary
    :where("metric == 'throughput'")
    :derive({ by_threads = col("threads"):map(total), by_streams = col("streams"):map(total) })
    :sort(group_keys, "by_threads", "by_streams")
  for _, name in ipairs { "by_threads", "by_streams" } do
    sized = sized:group_by(group_keys):normalize(name, { as = name })
  end
  sized = sized:group_by(group_keys):annotate { { "by_threads", "max", as = "widest" } }
  sized = sized:group_by(group_keys):normalize("mean", { as = "speedup" })
  return sized
    :derive({ efficiency = "speedup / (widest > 1 and by_threads or by_streams)" })
    :select(summary:names(), "speedup", "efficiency")
end

local function draw(x, keys)
  local metric = options.metric and options.metric[1] or rows[1].metric
  local shown = rows:where(col("metric"):eq(metric)):select(group_keys, keys, "value", "unit")
  shown = shown:with_meta { parameters = shown:drop("value"):names(), units = { value = true } }
  local chart_options = { x = x, y = "value", y_label = metric, ideal = metric == "throughput" }
  moonstat.chart.auto(shown, chart_options):write(options.chart)
end

if by_run then
  moonstat.output(describe_series(), options)
  return options.chart and draw("sample", { "run", "device", "core", "process", "sample" })
end
local keys = { "streams", "threads", "metric", "device", "unit" }
local summary = rows:group_by(group_keys, keys):summarize("value", STATISTICS)
if options.speedup then
  summary = add_speedup(summary:where "n > 0")
elseif #summary:where "metric == 'rss' and tostring(streams):find '%+'" > 0 then
  local caveat = "rss is a sum over programs, and run-many.py may record the same value for each."
  summary = summary:with_meta { footnote = caveat }
end
moonstat.output(summary, options)
if options.chart then draw(nil, { "threads", "streams", "device" }) end
