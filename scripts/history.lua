local moonstat = require "moonstat"

local options = moonstat.options {
  description = "Since when? Where each series of a history changed, and a gate for CI.\n\n"
    .. "Each file is a point, in the natural order of the names, unless --order or --git\n"
    .. "gives another.",
  files = "FILE|DIR...",
  { "--order COL", "Take the values of this column for the points" },
  { "--git DIR", "Order by this repository's commits, whose hashes name the points" },
  { "--fail-above PERCENT", "Exit with 1 if a series has lately got worse by more than this" },
  { "--recent N", "The gate looks at the last N points (default: 10)", type = "count" },
  { "--min-segment N", "The fewest points that make a level (default: 5)", type = "count" },
  { "--noise PERCENT", "Smaller changes than this do not count (default: 1%)" },
  { "--alpha P", "The chance of a false step in a series (default: 0.01)", type = "number" },
  { "--seed N", "Seed the permutation test (default: 1)", type = "count" },
  { "--chart FILE", "Also draw the series that changed most, as .svg, .pdf, .png or .html" },
  examples = {
    "moonstat history nightly/ --metric time -o history.html",
    "moonstat history results/ --git . --fail-above 5% --to markdown",
    "moonstat history timings.csv --order date",
  },
}
moonstat.chart.check_path(options.chart, "lines")
if options.recent and not options.fail_above then
  moonstat.fail("--recent applies only to the gate", "turn that on with --fail-above 5%")
end

local history = moonstat.history(options.files, {
  order = options.order,
  git = options.git,
  fail_above = options.fail_above,
  recent = options.recent,
  min_segment = options.min_segment,
  noise = options.noise,
  alpha = options.alpha,
  seed = options.seed,
  reading = options:with { quiet = false },
  -- The forms for people have the notes and the gate's verdict in them.
  quiet = options:form() == "table" or options:form() == "markdown",
})
moonstat.output(options:form() == "html" and history.meta.report() or history, options)
if options.chart then moonstat.chart.history(history):write(options.chart) end

local gate = history.meta.gate
if gate and not gate.passed then
  local seen = options:form() == "table" and not options.output
  for _, reason in ipairs(seen and {} or gate.reasons) do
    moonstat.note("the gate failed: " .. reason)
  end
  os.exit(1, true)
end
