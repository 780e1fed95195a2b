local lfs = require "lfs"
local moonstat = require "moonstat"

local options = moonstat.options {
  description = "Run an experiment, reusing stored runs, and compare its configs.\n\n"
    .. "'moonstat new experiment NAME' creates a template.",
  files = "EXPERIMENT.lua",
  gate = true,
  without = { "--from", "--text", "--separator", "--decimal", "--param", "--file-params" },
  { "--store FILE", "Keep the results here (default: NAME.db)" },
  {
    "--revisions LIST",
    "Compare git revisions: A,B or A...B; . is the working tree. A..B makes a history",
  },
  { "--build CMD", "Build with this line of shell, once in each revision" },
  { "--points N", "Thin the range A..B to this many commits", type = "count" },
  { "--set NAME=VALUE", "Give the experiment's file a variable", type = "each" },
  { "--runs N", "Runs per point (default: the experiment's repetitions)", type = "count" },
  { "--dry-run", "Print the commands, and run nothing" },
  {
    "--only NAMES",
    "Run only these configs or PARAMETER=VALUE points; * is a wildcard",
    type = "list",
  },
  { "--rerun", "Start over; the store archives the old runs" },
  {
    "--until GOAL",
    "Add rounds until the gate is 'decided', or each median's 95% interval is within a percentage",
  },
  { "--max-runs N", "With --until, the maximum runs per point (default: 100)", type = "count" },
  { "--duet", "Run the configs at once on one core, and judge their CPU time" },
  { "--instructions", "Count and judge instructions, with perf or else valgrind" },
  { "--on PLACE", "local (default) or slurm", type = { "local", "slurm" } },
  { "--seed N", "Seed the order of the runs (default: the experiment's, or 1)", type = "count" },
  { "--metric NAME", "Compare this metric, and apply --until to it", type = "each" },
  { "--stat STATISTIC", "Compare the median (default), mean, min, max or a percentile: p99" },
  { "--chart FILE", "Also draw the ratios, as .svg, .pdf, .png or .html" },
  examples = {
    "moonstat run compress.lua",
    "moonstat run compress.lua --revisions main,. --build make",
    "moonstat run compress.lua --only zstd --only level=9 --until 2%",
    "moonstat run compress.lua --fail-above 5% --until decided --duet",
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
    "output to raw-text chart where lower higher",
    "cannot be combined with --dry-run, which gives no results"
  )
end
if identity(options.output) and identity(options.output) == identity(options.files[1]) then
  moonstat.fail(options.output .. ": refusing to overwrite the experiment file")
end
if options.chart then moonstat.chart.check_path(options.chart, "forest") end

local variables = {}
for _, setting in ipairs(options.set or {}) do
  local name, value = setting:match "^([^=]+)=(.*)$"
  if not name then moonstat.fail(("--set takes NAME=VALUE, not '%s'"):format(setting), USAGE) end
  variables[name] = value
end

local result = moonstat.run(options.files[1], {
  revisions = options.revisions,
  build = options.build,
  points = options.points,
  variables = variables,
  runs = options.runs,
  store = options.store,
  dry_run = options.dry_run,
  only = options.only,
  rerun = options.rerun,
  ["until"] = options["until"],
  duet = options.duet,
  instructions = options.instructions,
  where = options.where,
  max_runs = options.max_runs,
  on = options.on,
  seed = options.seed,
  metrics = options.metric,
  stat = options.stat,
  fail_above = options.fail_above,
  budgets = options.budgets,
  forbid_removed = options.forbid_removed,
  inconclusive = options.inconclusive,
  lower = options.lower,
  higher = options.higher,
})
if result.signal then os.exit(128 + result.signal, true) end
if options.dry_run then return end

local experiment, all = result.experiment, result.measurements --[[@as moonstat.Frame]]
local comparison = result.comparison
if #all:where "value ~= nil" == 0 then
  if result.failed == 0 then moonstat.fail "no measurement matches --where" end
  local reasons = all:select(all.meta.parameters, "error"):distinct()
  local function view() return { { heading = "Every run failed." }, { frame = reasons:head(20) } } end
  if options:form() == "markdown" then
    moonstat.output(reasons:with_meta { view = view }, options)
  end
  os.exit(1, true)
end
if (experiment.fail_above or options.budgets or options.forbid_removed) and not comparison then
  moonstat.fail(("the gate needs runs of '%s' and of another config"):format(experiment.baseline))
end

local shown = all:where(moonstat.col("metric"):is_in(result.metrics))
local custom_report = experiment.report and experiment.report(all, comparison)
moonstat.output(custom_report or comparison or moonstat.summary(shown), options)
local shows_notes = options:form() == "table" or options:form() == "markdown"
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
moonstat.finish(comparison, options)
if result.failed > 0 then os.exit(1, true) end
