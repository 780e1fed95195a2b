local moonstat = require "moonstat"
local col = moonstat.col

local options = moonstat.options {
  description = "One self-contained HTML page: verdicts, tables and charts.\n\n"
    .. "Several arguments are compared with the first, unless --pool merges them.",
  form = "html",
  { "--by COL", "Compare the values of this column" },
  { "--baseline SIDE", "Compare the others with this side (default: the first)" },
  { "--pool", "Merge the samples of all arguments" },
  { "--title TEXT", "The title of the page", default = "Performance report" },
  examples = {
    "moonstat report results/ -o report.html",
    "moonstat report main=old.json branch=new.json --title 'Parser rewrite' -o report.html",
  },
}
if not (options.output or options.to) or options:form() ~= "html" then
  moonstat.fail("a report is an HTML file", "name it with -o report.html")
end

local MAX_CHARTS, MAX_CHARTED_SERIES = 12, 40

local side = options.by or #options.files > 1 and not options.pool and "(argument)" or nil
local read_options = options:with { keys = options.by, argument = not options.by and side or nil }
local samples = moonstat.measurements(options.files, read_options)
local report = moonstat.report(options.title)
local keys = moonstat.series(samples)
if side then
  report:table(
    moonstat.compare(samples, nil, { by = side, baseline = options.baseline, quiet = true })
  )
  table.insert(keys, 1, side)
end

local statistics = { "n", "mean", "stdev", "min", "median", "max" }
local summary = moonstat.summary(samples, { by = keys, stats = statistics })
report
  :heading("Summary")
  :table(read_options.argument and summary:rename { [side] = "file" } or summary)
report:method(
  "In the summary, n excludes missing values and stdev is the sample standard deviation. "
    .. "Where a tool gave only its own aggregates, they are shown as given."
)

local drawable = samples:where(col("value"):gt(-math.huge) & col("value"):lt(math.huge))
if drawable:has "statistic" then
  drawable = drawable:where "statistic == nil or statistic == 'mean' or statistic == 'median'"
end
local metrics, drawn = drawable:group_by("metric", "unit"), 0
if #metrics > 0 then report:heading "Samples" end
for part, metric in metrics:frames() do
  local count = #part:distinct(moonstat.series(part))
  drawn = drawn + 1
  if drawn > MAX_CHARTS then
    report:text(
      ("There are charts for the first %d of %d metrics; --metric selects others."):format(
        MAX_CHARTS,
        #metrics
      )
    )
    break
  elseif count > MAX_CHARTED_SERIES then
    report:text(
      ("%s has %d series, too many to draw; --where selects fewer."):format(metric.metric, count)
    )
  else
    report:chart(moonstat.chart.auto(part, { by = side, quiet = true }))
  end
end
moonstat.output(report, options)
