local lfs = require "lfs"
local moonstat = require "moonstat"

local options = moonstat.options {
  description = "Make the runs that an experiment lacks, and compare its configs.\n\n"
    .. "'moonstat new experiment NAME' writes one to start from.",
  files = "EXPERIMENT.lua",
  without = { "--from", "--text", "--separator", "--decimal", "--param", "--file-params" },
  { "--store FILE", "Keep the results here (default: NAME.db)" },
  { "--dry-run", "Print the commands, and run nothing" },
  {
    "--only NAMES",
    "Run only these configs, or at PARAMETER=VALUE; * matches anything",
    type = "list",
  },
  { "--rerun", "Start over; the store archives the old runs" },
  { "--until PERCENT", "Add runs until each median's 95% interval is within this of it" },
  { "--max-runs N", "With --until, the most runs of a point (default: 100)", type = "count" },
  { "--on PLACE", "local (default) or slurm", type = { "local", "slurm" } },
  { "--seed N", "Seed the order of the runs (default: the experiment's, or 1)", type = "count" },
  { "--metric NAME", "Compare this metric, and judge --until by it", type = "each" },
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

---@param flags string their names, with spaces between
---@param reason string
local function refuse(flags, reason)
  for flag in flags:gmatch "%S+" do
    if options[flag:gsub("-", "_")] then moonstat.fail(("--%s %s"):format(flag, reason), USAGE) end
  end
end

---@param path string?
---@return string? # the same for every name of a file
local function identity(path)
  local about = path and lfs.attributes(path)
  return about and about.dev .. " " .. about.ino or nil
end

if #options.files > 1 then moonstat.fail("expected one experiment", USAGE) end
if not options["until"] then refuse("max-runs", "needs --until") end
if options.dry_run then
  refuse("to output raw-text chart where lower higher", "is for results, and --dry-run has none")
end
if identity(options.output) and identity(options.output) == identity(options.files[1]) then
  moonstat.fail(options.output .. ": this is the experiment, and is not overwritten")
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
local for_people = options:form() == "table" or options:form() == "markdown"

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

local own = experiment.report and experiment.report(all, comparison)
moonstat.output(own or comparison or moonstat.summary(shown), options)
for _, advice in ipairs(not own and not for_people and comparison and comparison.meta.advice or {}) do
  moonstat.note(advice)
end
if options.chart and comparison and #comparison:where "ratio > 0" > 0 then
  moonstat.chart.forest(comparison):write(options.chart)
elseif options.chart then
  moonstat.note "there is no chart, because no series has a ratio"
end

local gate = comparison and comparison.meta.gate
if gate and not gate.passed and (own or options:form() ~= "table" or options.output) then
  for _, reason in ipairs(gate.reasons) do
    moonstat.note("the gate failed: " .. reason)
  end
end
if result.failed > 0 or gate and not gate.passed then os.exit(1, true) end
