local moonstat = require "moonstat"

local options = moonstat.options {
  description = "Since when? The change points of each series in a history, and a gate for CI.\n\n"
    .. "Each file is a point. Points are in natural order of file name, unless --order or --git\n"
    .. "is given. An experiment's store is a history by itself.",
  files = "FILE|DIR...",
  gate = true,
  { "--order COL", "Use the values of this column as the points" },
  { "--git DIR", "Order by this repository's commits, whose hashes name the points" },
  { "--stat STATISTIC", "Follow the median (default), mean, min, max or a percentile: p99" },
  { "--recent N", "The gate checks the last N points (default: 10)", type = "count" },
  { "--since POINT", "The gate looks at all that has changed since this point" },
  { "--min-segment N", "Minimum number of points in a segment (default: 5)", type = "count" },
  { "--noise PERCENT", "Ignore changes smaller than this (default: 1%)" },
  { "--alpha P", "False-positive rate per series (default: 0.01)", type = "number" },
  { "--seed N", "Seed the permutation test (default: 1)", type = "count" },
  { "--chart FILE", "Also draw each series, the worst first, as .svg, .pdf, .png or .html" },
  examples = {
    "moonstat history nightly/ --metric time -o history.html",
    "moonstat history results/ --git . --fail-above 5% --to markdown",
    "moonstat history compress.db",
    "moonstat history timings.csv --order date",
  },
}
moonstat.chart.check_path(options.chart, "lines")
if (options.recent or options.since) and not (options.fail_above or options.budgets) then
  moonstat.fail(
    (options.since and "--since" or "--recent") .. " applies only to the gate",
    "enable it with --fail-above 5%"
  )
end

local history = moonstat.history(options.files, {
  order = options.order,
  git = options.git,
  stat = options.stat,
  fail_above = options.fail_above,
  budgets = options.budgets,
  forbid_removed = options.forbid_removed,
  inconclusive = options.inconclusive,
  recent = options.recent,
  since = options.since,
  min_segment = options.min_segment,
  noise = options.noise,
  alpha = options.alpha,
  seed = options.seed,
  reading = options:with { quiet = false },
  -- Table and Markdown output already include the notes and the gate's verdict.
  quiet = options:form() == "table" or options:form() == "markdown",
})
moonstat.output(options:form() == "html" and history.meta.report() or history, options)
if options.chart then moonstat.chart.history(history):write(options.chart) end
moonstat.finish(history, options)
