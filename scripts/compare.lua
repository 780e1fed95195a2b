local moonstat = require "moonstat"

local options = moonstat.options {
  description = "Did it get slower? A verdict for each series, and a gate for CI.\n\n"
    .. "The first side is the baseline. Each is a file, a folder or a quoted glob, and\n"
    .. "LABEL=PATH names it. With --by, the sides are the values of a column instead.",
  files = "BASE NEW...",
  gate = true,
  { "--by COL", "Compare the values of this column instead of files" },
  { "--baseline SIDE", "Compare the others with this side (default: the first)" },
  { "--overall", "Show only the geometric mean of the ratios, for each metric" },
  { "--stat STATISTIC", "Compare the median (default), mean, min, max or a percentile: p99" },
  { "--paired", "The sides' files, or else their samples, were measured in pairs, in order" },
  { "--history PATH", "Take each series' noise floor from the baseline's past results" },
  { "--test TEST", "auto (default), u or welch", type = { "auto", "u", "welch" } },
  {
    "--correct METHOD",
    "Multiple-test correction: bh, holm or none (default: holm with a gate, else bh)",
    type = { "bh", "holm", "none" },
  },
  { "--alpha P", "Significance level (default: 0.05)", type = "number" },
  { "--noise PERCENT", "Ignore changes smaller than this (default: 1%)" },
  { "--seed N", "Seed the bootstrap (default: 1)", type = "count" },
  { "--trim N", "Drop the first and last N samples of each run", type = "count" },
  { "--chart FILE", "Also draw the ratios, as .svg, .pdf, .png or .html" },
  examples = {
    "moonstat compare old.txt new.txt",
    "moonstat compare main=results/main/ 'branch=results/pr-*.json' --fail-above 5% --to markdown",
    "moonstat compare main.json branch.json --history nightly/ --fail-above 5%",
    "moonstat compare samples.csv --by config --baseline gcc --overall",
  },
}
if options.chart then moonstat.chart.check_path(options.chart, "forest") end

if not options.by and #options.files < 2 then
  moonstat.fail("a comparison needs two sides", "give a second file, or a column with --by COL")
end

-- Table and Markdown output already include the notes and the gate's verdict.
local shows_notes = not options.overall
  and (options:form() == "table" or options:form() == "markdown")
local comparison = moonstat.compare(options.files, nil, {
  by = options.by,
  reading = options:with { quiet = false },
  baseline = options.baseline,
  overall = options.overall,
  fail_above = options.fail_above,
  budgets = options.budgets,
  forbid_removed = options.forbid_removed,
  inconclusive = options.inconclusive,
  stat = options.stat,
  paired = options.paired,
  history = options.history,
  test = options.test,
  correct = options.correct,
  alpha = options.alpha,
  noise = options.noise,
  seed = options.seed,
  trim = options.trim,
  quiet = shows_notes,
})
moonstat.output(comparison, options)
if options.chart and #comparison:where "ratio > 0" == 0 then
  moonstat.note "no chart was drawn: no series has a ratio"
elseif options.chart then
  moonstat.chart.forest(comparison):write(options.chart)
end
moonstat.finish(comparison, options)
