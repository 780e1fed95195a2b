local moonstat = require "moonstat"
local rounds = require "moonstat.scripts.shared.rounds"

local options = moonstat.options {
  description = "Find the commit that made a benchmark slower, in spite of noise.\n\n"
    .. "Commits are built away from your files. It exits with 0 if it names one, and with 1\n"
    .. "if it gives a range, or the change does not reproduce. Running it again resumes.",
  files = "GOOD BAD 'COMMAND'|EXPERIMENT.lua",
  without = { "--text", "--missing", "--separator", "--decimal", "--param", "--file-params" },
  { "--build CMD", "Build each commit with this line of shell" },
  { "--metric NAME", "Follow this metric (default: the series that changed most)", type = "each" },
  { "--stat STATISTIC", "Of each run's samples: median (default), mean, min, max or p99" },
  { "--duet", "Run two commits at once on one core, and judge their CPU time" },
  { "--instructions", "Count and judge instructions, with perf or else valgrind" },
  { "--profile", "Also show which functions the commit changed, with perf or else callgrind" },
  { "--until GOAL", "'decided', as it always is", type = { "decided" } },
  {
    "--max-runs N",
    "The rounds in which the change must reproduce (default: 100)",
    type = "count",
  },
  { "--seed N", "Seed the order of the runs (default: 1)", type = "count" },
  { "--store FILE", "Keep the runs in this file" },
  { "--only NAMES", "Of an experiment, run only these configs or PARAMETER=VALUE", type = "list" },
  { "--set NAME=VALUE", "Give the experiment's file a variable", type = "each" },
  { "-w --warmup N", "Run the command this many times first, unmeasured", type = "count" },
  { "-p --prepare CMD", "Run this before each run of the command" },
  { "--data PATH", "Give each revision this file or folder, which git lacks", type = "each" },
  { "--timeout TIME", "Fail a run of the command that takes longer than this" },
  { "--step-timeout TIME", "Fail a build or a --prepare of the command that takes longer" },
  { "-i --ignore-failure", "Measure the command whatever its exit status" },
  { "--from FORMAT", "The format of the results that the command prints; none uses wall time" },
  examples = {
    "moonstat bisect v1.2 main --build make './program input.txt'",
    "moonstat bisect v1.2 main --build 'go test -c -o bench' './bench -test.bench Parse'",
    "moonstat bisect HEAD~20 HEAD suite.lua --where \"benchmark == 'sort'\" --duet",
  },
}
if #options.files ~= 3 then
  moonstat.fail "expected GOOD, BAD, and a command in quotes or an experiment's file"
end

local given =
  rounds.run_options(options, "only warmup prepare timeout step_timeout ignore_failure from data")
given["until"] = nil
local result = moonstat.bisect(options.files[1], options.files[2], options.files[3], given)
if result.signal then os.exit(128 + result.signal, true) end
moonstat.output(result.commits --[[@as moonstat.Frame]], options)
if result.outcome ~= "found" then
  if options:form() ~= "table" or options.output then
    moonstat.note(result.outcome == "range" and "only a range was found" or "not reproduced")
  end
  os.exit(1, true)
end
