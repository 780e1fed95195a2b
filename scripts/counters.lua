local moonstat = require "moonstat"
local col = moonstat.col

local options = moonstat.options {
  description = "perf stat counters across runs, with IPC, miss rates and other derived metrics.\n\n"
    .. "Each argument is reported separately. A folder, a quoted glob or --pool merges files.",
  { "--define FILE", "Add the derived metrics that this Lua file returns", type = "each" },
  { "--stats NAMES", "As for summary (default: n,mean,stdev,min,max)", type = "list" },
  { "--pool", "Merge the runs of all arguments" },
  { "--chart FILE", "Also draw bars, as .svg, .pdf, .png, .html or .perf (bargraph.pl)" },
  examples = {
    "moonstat counters runs.csv",
    "moonstat counters before/ after/ --metric ipc,branch_miss_rate",
    "moonstat counters runs.csv --define my-metrics.lua",
  },
}
if options.chart then moonstat.chart.check_path(options.chart) end

-- Each is `of` / `per` * `scale`, in one run. Clocks are in seconds.
-- stylua: ignore
local METRICS = {
  { "ipc",              of = "instructions",            per = "cycles" },
  { "ghz",              of = "cycles",                  per = "task-clock",       scale = 1e-9 },
  { "cpus_utilized",    of = "task-clock",              per = "time" },
  { "branch_miss_rate", of = "branch-misses",           per = "branches",         unit = "%" },
  { "cache_miss_rate",  of = "cache-misses",            per = "cache-references", unit = "%" },
  { "l1d_miss_rate",    of = "L1-dcache-load-misses",   per = "L1-dcache-loads",  unit = "%" },
  { "l1i_miss_rate",    of = "L1-icache-load-misses",   per = "L1-icache-loads",  unit = "%" },
  { "llc_miss_rate",    of = "LLC-load-misses",         per = "LLC-loads",        unit = "%" },
  { "dtlb_miss_rate",   of = "dTLB-load-misses",        per = "dTLB-loads",       unit = "%" },
  { "itlb_miss_rate",   of = "iTLB-load-misses",        per = "iTLB-loads",       unit = "%" },
  { "branch_mpki",      of = "branch-misses",           per = "instructions",     scale = 1000 },
  { "cache_mpki",       of = "cache-misses",            per = "instructions",     scale = 1000 },
  { "l1d_mpki",         of = "L1-dcache-load-misses",   per = "instructions",     scale = 1000 },
  { "llc_mpki",         of = "LLC-load-misses",         per = "instructions",     scale = 1000 },
  { "dtlb_mpki",        of = "dTLB-load-misses",        per = "instructions",     scale = 1000 },
  { "frontend_stalls",  of = "stalled-cycles-frontend", per = "cycles",           unit = "%" },
  { "backend_stalls",   of = "stalled-cycles-backend",  per = "cycles",           unit = "%" },
}
for _, path in ipairs(options.define or {}) do
  local chunk, message = loadfile(path, "t")
  local more = chunk and chunk() or {}
  if type(more) ~= "table" or type(more[1]) ~= "table" then
    moonstat.fail(
      message or path .. " should return a list of metrics",
      'for example: return { { "cpi", of = "cycles", per = "instructions" } }'
    )
  end
  for _, metric in ipairs(more) do
    if type(metric) == "table" and metric.expected == nil then metric.expected = true end
    table.insert(METRICS, metric)
  end
end

local ARGUMENT = "(argument)"
local read_options = options:with { argument = ARGUMENT }
read_options.metric = nil -- a derived metric needs its inputs, so --metric is applied afterwards
local counts = moonstat.measurements(options.files, read_options)
if #counts == 0 then moonstat.fail "there are no counters to report" end
local format = counts.meta.format
if format ~= "perf-stat" and format ~= "experiment" and not options.from then
  moonstat.fail(
    ("%s: this is %s, not perf stat output"):format(counts[1].file, format),
    "'moonstat summary' accepts any format"
  )
end
if not counts:has "running" then counts = counts:derive { running = moonstat.literal(nil) } end
local samples =
  moonstat.counters.derive(counts, METRICS, { metric = options.metric, by = ARGUMENT })

local keys, per_argument = moonstat.series(samples), #options.files > 1 and not options.pool
if #samples:where "benchmark ~= 'default'" == 0 then table.remove(keys, 1) end
if per_argument then table.insert(keys, 1, ARGUMENT) end
local stats = options.stats or { "n", "mean", "stdev", "min", "max" }
local result = moonstat.summary(samples, { by = keys, stats = stats })

local quality = samples:group_by(keys):summarize {
  { "running", "min", as = "running" },
  { col "statistic" & col "value", "n", as = "means" },
  { "value", "n", as = "values" },
}
if #quality:where "means > 0 and means < values" > 0 then
  moonstat.note "means from -r are excluded from rows that also have single runs"
end
quality = quality:derive { multiplexed = "running < 100" }
result = result:join(quality:select(keys, "multiplexed", "running"), keys)

if per_argument then -- each argument's derived metrics follow its own counters
  local order = counts:select(ARGUMENT):distinct():group_by():number "(order)"
  result =
    result:join(order, ARGUMENT):sort("(order)"):drop("(order)"):rename { [ARGUMENT] = "file" }
end
if options:form() == "table" and #result:where "multiplexed" == 0 then
  result = result:drop("multiplexed", "running")
end
moonstat.output(result, options)

if not options.chart then return end
local means = moonstat.summary(samples, { by = keys, stats = { "mean" }, quiet = true })
local chart_options = { kind = "bars", x = "metric", y = "mean" }
if #means:distinct "metric" == 1 then
  chart_options.x, chart_options.y_label = nil, means[1].metric
elseif per_argument then -- metrics in different units share an axis only as ratios
  local first = col(ARGUMENT):eq(counts[1][ARGUMENT])
  means = means:group_by(table.unpack(keys, 2)):normalize("mean", { baseline = first })
  chart_options.y, chart_options.reference, chart_options.y_label =
    "ratio", 1, "relative to the first"
elseif not options.metric then
  local events = counts:where("unit == nil"):distinct("metric"):column("metric"):values()
  local counted = means:where(col("metric"):is_in(events) & col("mean"):gt(0))
  chart_options.y_label = #counted > 0 and "events" or means[1].metric
  means = #counted > 0 and counted or means:where(col("metric"):eq(means[1].metric))
elseif #means:distinct "unit" > 1 then
  local unit = means[1].unit
  means = means:where(unit and col("unit"):eq(unit) or col("unit"):is_missing())
  moonstat.note(("the chart shows only the metrics in the unit of '%s'"):format(means[1].metric))
end
moonstat.chart.auto(means, chart_options):write(options.chart)
