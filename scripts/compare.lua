local moonstat = require "moonstat"

local options = moonstat.options {
  description = "Did it get slower? A verdict for each series, and a gate for CI.\n\n"
    .. "The first side is the baseline. Each is a file, a folder or a quoted glob, and\n"
    .. "LABEL=PATH names it. With --by, the sides are the values of a column instead.",
  files = "BASE NEW...",
  { "--by COL", "Compare the values of this column instead of files" },
  { "--baseline SIDE", "Compare the others with this side (default: the first)" },
  { "--overall", "Show only the geometric mean of the ratios, for each metric" },
  { "--fail-above PERCENT", "Exit with 1 if a series is worse by more than this" },
  { "--budgets FILE", "Exit with 1 if a limit in this Lua file is exceeded" },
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

local gate = comparison.meta.gate
if gate and not gate.passed then
  local already_shown = shows_notes and options:form() == "table" and not options.output
  if not already_shown then
    for _, reason in ipairs(gate.reasons) do
      moonstat.note("the gate failed: " .. reason)
    end
  end
  os.exit(1, true)
end
