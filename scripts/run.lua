local moonstat = require "moonstat"
local rounds = require "moonstat.scripts.shared.rounds"

local options = rounds.options {
  description = "Run an experiment, reusing stored runs, and compare its configs.\n\n"
    .. "'moonstat new experiment NAME' creates a template.",
  files = "EXPERIMENT.lua",
  without = { "--from" },
  { "--store FILE", "Keep the results here (default: NAME.db)" },
  { "--set NAME=VALUE", "Give the experiment's file a variable", type = "each" },
  { "--runs N", "Runs per point (default: the experiment's repetitions)", type = "count" },
  { "--dry-run", "Print the commands, and run nothing" },
  {
    "--only NAMES",
    "Run only these configs or PARAMETER=VALUE points; * is a wildcard",
    type = "list",
  },
  { "--max-runs N", "With --until, the maximum runs per point (default: 100)", type = "count" },
  { "--on PLACE", "local (default) or slurm", type = { "local", "slurm" } },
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

if #options.files > 1 then moonstat.fail("expected one experiment", USAGE) end
if not options["until"] then reject_flags("max-runs", "needs --until") end
if options.dry_run then
  reject_flags(
    "output to raw-text chart where lower higher",
    "cannot be combined with --dry-run, which gives no results"
  )
end

local result = moonstat.run(options.files[1], rounds.run_options(options, "dry_run only on"))
rounds.finish(result, options, result.experiment.report)
