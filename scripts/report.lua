local moonstat = require "moonstat"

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

local side = options.by or #options.files > 1 and not options.pool and "(argument)" or nil
local read_options = options:with { keys = options.by, argument = not options.by and side or nil }
local samples = moonstat.measurements(options.files, read_options)
local report = moonstat.report(options.title)
local comparison = side
  and moonstat.compare(samples, nil, { by = side, baseline = options.baseline, quiet = true })
if comparison then report:table(comparison) end

local keys = moonstat.series(samples)
keys[#keys + 1] = side
local statistics = { "n", "mean", "stdev", "min", "median", "max" }
local summary = moonstat.summary(samples, { by = keys, stats = statistics })
-- A side is not part of a series' name.
if comparison then summary = summary:with_meta { parameters = comparison.meta.parameters } end
report
  :heading("Summary")
  :table(read_options.argument and summary:rename { [side] = "file" } or summary)
report:method(
  "In the summary, n excludes missing values and stdev is the sample standard deviation. "
    .. "Where a tool gave only its own aggregates, they are shown as given."
)
if #samples:where "value" > 0 then
  report:heading("Samples"):samples(samples, { by = side, comparison = comparison })
end
moonstat.output(report, options)
