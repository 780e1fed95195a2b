local lfs = require "lfs"
local moonstat = require "moonstat"

local options = moonstat.options {
  description = "Run an experiment, reusing stored runs, and compare its configs.\n\n"
    .. "'moonstat new experiment NAME' creates a template.",
  files = "EXPERIMENT.lua",
  without = { "--from", "--text", "--separator", "--decimal", "--param", "--file-params" },
  { "--store FILE", "Keep the results here (default: NAME.db)" },
  { "--dry-run", "Print the commands, and run nothing" },
  {
    "--only NAMES",
    "Run only these configs or PARAMETER=VALUE points; * is a wildcard",
    type = "list",
  },
  { "--rerun", "Start over; the store archives the old runs" },
  { "--until PERCENT", "Add runs until each median's 95% confidence interval is within ±PERCENT" },
  { "--max-runs N", "With --until, the maximum runs per point (default: 100)", type = "count" },
  { "--on PLACE", "local (default) or slurm", type = { "local", "slurm" } },
  { "--seed N", "Seed the order of the runs (default: the experiment's, or 1)", type = "count" },
  { "--metric NAME", "Compare this metric, and apply --until to it", type = "each" },
  {
    "--fail-above PERCENT",
    "Exit with 1 if a config is worse than the baseline by more than this",
  },
  { "--chart FILE", "Also draw the ratios, as .svg, .pdf, .png or .html" },
  examples = {
    "moonstat run compress.lua",
    "moonstat run compress.lua --only zstd --only level=9 --until 2%",
    "moonstat run compress.lua --on slurm",
  },
}
local USAGE = "'moonstat run --help' shows the usage"

---@param flags string names, separated by spaces
---@param reason string
local function reject_flags(flags, reason)
  for flag in flags:gmatch "%S+" do
    if options[flag:gsub("-", "_")] then moonstat.fail(("--%s %s"):format(flag, reason), USAGE) end
  end
end

---@param path string?
---@return string? # device and inode, the same for every path to a file
local function identity(path)
  local attributes = path and lfs.attributes(path)
  return attributes and attributes.dev .. " " .. attributes.ino or nil
end

if #options.files > 1 then moonstat.fail("expected one experiment", USAGE) end
if not options["until"] then reject_flags("max-runs", "needs --until") end
if options.dry_run then
  reject_flags(
    "to output raw-text chart where lower higher",
    "cannot be combined with --dry-run, which gives no results"
  )
end
if identity(options.output) and identity(options.output) == identity(options.files[1]) then
  moonstat.fail(options.output .. ": refusing to overwrite the experiment file")
end
if options.chart then moonstat.chart.check_path(options.chart, "forest") end

local result = moonstat.run(options.files[1], {
  store = options.store,
  dry_run = options.dry_run,
  only = options.only,
  rerun = options.rerun,
  precision = options["until"],
  max_runs = options.max_runs,
  on = options.on,
  seed = options.seed,
  metrics = options.metric,
  fail_above = options.fail_above,
  lower = options.lower,
  higher = options.higher,
})
if result.signal then os.exit(128 + result.signal, true) end
if options.dry_run then return end

local experiment, all = result.experiment, result.measurements --[[@as moonstat.Frame]]
if #all:where "value ~= nil" == 0 then os.exit(1, true) end
if options.where then all = all:where(options.where) end
local shown = all:where(moonstat.col("metric"):is_in(result.metrics))
-- Where the program times its own benchmarks, its wall time would only distort their mean.
if #shown:where "metric == 'time' and source ~= 'process'" > 0 then
  shown = shown:where "not (metric == 'time' and source == 'process')"
end
local configs = shown:select("config"):distinct()
local limit = experiment.fail_above
local shows_notes = options:form() == "table" or options:form() == "markdown"

local comparison
if #configs > 1 and #configs:where(moonstat.col("config"):eq(experiment.baseline)) == 1 then
  comparison = moonstat.compare(shown, nil, {
    by = "config",
    baseline = experiment.baseline --[[@as string]],
    fail_above = limit,
    quiet = true,
  })
elseif limit then
  moonstat.fail(("the gate needs runs of '%s' and of another config"):format(experiment.baseline))
end

local custom_report = experiment.report and experiment.report(all, comparison)
moonstat.output(custom_report or comparison or moonstat.summary(shown), options)
if comparison and not custom_report and not shows_notes then
  for _, advice in ipairs(comparison.meta.advice or {}) do
    moonstat.note(advice)
  end
end
if options.chart and comparison and #comparison:where "ratio > 0" > 0 then
  moonstat.chart.forest(comparison):write(options.chart)
elseif options.chart then
  moonstat.note "no chart was drawn: no series has a ratio"
end

local gate = comparison and comparison.meta.gate
if gate and not gate.passed and (custom_report or options:form() ~= "table" or options.output) then
  for _, reason in ipairs(gate.reasons) do
    moonstat.note("the gate failed: " .. reason)
  end
end
if result.failed > 0 or gate and not gate.passed then os.exit(1, true) end
