-- How much DynamoRIO and three of its clients slow SPEC CPU2006 down.
local moonstat = require "moonstat"
local col = moonstat.col

local SPEC = os.getenv "SPEC" or "/opt/cpu2006"
local BUILD = os.getenv "DYNAMORIO_HOME" or "/opt/dynamorio"
local BENCHMARKS = { "astar", "bzip2", "gobmk", "h264ref", "hmmer", "mcf", "sjeng" }
local OPT0, OPT3 = "-opt_cleancall 0", "-opt_cleancall 3"

local function client(name) return ("%s/samples/bin64/lib%s.so"):format(BUILD, name) end

local native = moonstat.config { name = "native", spec_config = "native", options = "" }
local noclient = native:with { name = "noclient", spec_config = "dynamorio", build = BUILD }
local tool = noclient:with { options = OPT0, inputs = "{client}" }

local inscount = tool:with { name = "inscount_opt0", client = client "inscount" }
local by_block = inscount:with { name = "inscount_opt0_bb", client_options = "-bb" }
local inlined = by_block:with { name = "inscount_opt3", options = OPT3 }
local tls = inlined:with { name = "inscount_opt3_tls", client_options = "-bb -tls" }
local manual = tool:with { name = "inscount_manual", client = client "inscount_manual" }

local alignment0 = tool:with { name = "alignment_opt0", client = client "alignment" }
local alignment3 = alignment0:with { name = "alignment_opt3", options = OPT3 }
local memtrace0 = tool:with { name = "memtrace_opt0", client = client "memtrace" }
local memtrace3 = memtrace0:with { name = "memtrace_opt3", options = OPT3 }

local FIGURES = {
  { name = "inscount", over = native, noclient, tls, manual },
  { name = "inscount_steps", over = tls, inscount, by_block, inlined },
  { name = "alignment", over = native, alignment0, alignment3 },
  { name = "alignment_gain", over = alignment3, alignment0 },
  { name = "memtrace", over = native, memtrace0, memtrace3 },
  { name = "memtrace_gain", over = memtrace3, memtrace0 },
}

local function runspec(config)
  local command = { "./runspec.sh", "--size=test", "--noreportable", "--iterations", 1 }
  local function add(...) table.move({ ... }, 1, select("#", ...), #command + 1, command) end
  for _, key in ipairs { "build", "client", "client_options" } do
    if config[key] then add("--define", key .. "=" .. config[key]) end
  end
  add("--config", config.spec_config, table.unpack(BENCHMARKS))
  return command
end

-- A row for each bar of a figure. Its means cover the same benchmarks, so they are comparable.
local function slowdowns(figure, times)
  local function time(config, benchmark) return (times(config.name, benchmark) or {}).median end
  local rows = {}
  for _, benchmark in ipairs(BENCHMARKS) do
    for _, config in ipairs(figure) do
      local own, base = time(config, benchmark), time(figure.over, benchmark)
      local ratio = own and base and own / base
      table.insert(rows, { config = config.name, benchmark = benchmark, ratio = ratio })
    end
  end
  local bars = moonstat.frame(rows, { columns = { "config", "benchmark", "ratio" } })
  local incomplete = bars:where("ratio == nil"):distinct("benchmark"):column("benchmark"):values()
  local names = table.concat(incomplete, ", ")
  if #incomplete == #BENCHMARKS then
    return moonstat.note(figure.name .. " has missing runs: no chart")
  end
  if #incomplete > 0 then moonstat.warn(figure.name .. ": the means exclude " .. names) end
  local complete = bars:where(~col("benchmark"):is_in(incomplete))
  local means = complete:group_by("config"):summarize { { "ratio", "geomean", as = "ratio" } }
  return bars:concat(means:derive { benchmark = moonstat.literal "geomean" })
end

local function report(measurements)
  local runs = measurements:where "metric == 'time' and tune == 'base' and value ~= nil"
  runs = runs:derive { benchmark = function(run) return run.benchmark:match "^%d+%.(.*)" end }
  local medians = runs:group_by("config", "benchmark"):summarize("value", { "median" })
  local drawn, wide = {}, { rows = { "config", "over" }, columns = "benchmark", value = "ratio" }
  for _, figure in ipairs(FIGURES) do
    local bars = slowdowns(figure, medians:lookup("config", "benchmark"))
    if bars then
      local chart_options = { x = "benchmark", y = "ratio", by = "config", reference = 1 }
      chart_options.y_label = "time over " .. figure.over.name
      local chart = moonstat.chart.bars(bars, chart_options)
      chart:write(figure.name .. ".pdf")
      chart:write(figure.name .. ".perf")
      table.insert(drawn, bars:derive { over = moonstat.literal(figure.over.name) })
    end
  end
  return drawn[1] and moonstat.concat(drawn):pivot(wide)
end

return moonstat.experiment {
  name = "overhead",
  -- stylua: ignore
  configs = {
    native, noclient, inscount, by_block, inlined, tls, manual,
    alignment0, alignment3, memtrace0, memtrace3,
  },
  command = runspec,
  folder = SPEC,
  env = { DYNAMORIO_OPTIONS = "{options}" },
  collectors = { moonstat.collect.file("format: CSV %-> (.*%S)", "spec-cpu") },
  repetitions = 1,
  report = report,
}
