local moonstat = require "moonstat"
local rounds = require "moonstat.scripts.shared.rounds"

local options = rounds.options {
  description = "Time commands against the first, with no experiment file.\n\n"
    .. "The commands take turns until each has a verdict. If they print benchmark results, as\n"
    .. "'go test -bench' does, those are compared. One command gives its summary.",
  files = "'COMMAND'...",
  { "-w --warmup N", "Run each command this many times first, unmeasured", type = "count" },
  { "-r --runs N", "Make exactly this many runs of each command", type = "count" },
  { "-m --min-runs N", "Make at least this many (default: 10)", type = "count" },
  { "-M --max-runs N", "Make at most this many (default: 1000)", type = "count" },
  { "--max-time TIME", "Add no more rounds after this time (default: 10s, or 20 rounds)" },
  { "--timeout TIME", "Fail a run that takes longer than this" },
  { "--step-timeout TIME", "Fail a build, or one of the next four steps, that takes longer" },
  { "-s --setup CMD", "Run this before all the runs" },
  { "-p --prepare CMD", "Run this before each run; once, or for each command", type = "each" },
  { "-C --conclude CMD", "Run this after each run; once, or for each command", type = "each" },
  { "-c --cleanup CMD", "Run this after all the runs" },
  { "-P --parameter-scan NAME MIN MAX", "Fill {NAME} with each number in turn", type = "each" },
  { "-D --parameter-step-size STEP", "The step of a scan (default: 1)", type = "number" },
  { "-L --parameter-list NAME A,B", "Fill {NAME} with each of these values", type = "each" },
  { "-n --command-name NAME", "Name the commands, in order", type = "each" },
  { "-i --ignore-failure", "Measure a command whatever its exit status" },
  { "--input FILE", "Give the commands this file as standard input" },
  { "--data PATH", "Give each revision this file or folder, which git lacks", type = "each" },
  { "--show-output", "Print what each run has printed" },
  { "-S --shell SHELL", "Such as 'bash --norc', or none (default: sh, if a command needs it)" },
  { "-N", "The same as --shell none" },
  { "--from FORMAT", "The format of the results that the commands print; none uses wall time" },
  { "--store FILE", "Keep the runs in this file, and reuse those that it has" },
  examples = {
    "moonstat bench 'gzip -1 -c data.txt' 'zstd -1 -c data.txt' --warmup 3",
    "moonstat bench -P threads 1 8 --prepare 'make clean' 'make -j {threads}'",
    "moonstat bench ./old ./new --fail-above 5% -o comment.md",
    "moonstat bench --revisions main,. --build 'go test -c -o b.test' './b.test -test.bench .'",
  },
}

---@param words string[] a name, and then what it takes, for each use of a flag
---@param size integer of one use
---@param convert fun(...: string): table
---@return table<string, table>
local function by_name(words, size, convert)
  local named = {}
  for index = 1, #words, size do
    local name = words[index]
    if named[name] then moonstat.fail(("the parameter '%s' is given twice"):format(name)) end
    named[name] = convert(table.unpack(words, index + 1, index + size - 1))
  end
  return named
end

---@param line string separated by commas; `\,` is a comma within a value
---@return string[]
local function split(line)
  local values = {}
  for value in (line:gsub("\\,", "\0") .. ","):gmatch "([^,]*)," do
    values[#values + 1] = value:gsub("\0", ",")
  end
  return values
end

local given = rounds.run_options(
  options,
  [[warmup runs min_runs max_time timeout setup prepare conclude cleanup parameter_step_size
  step_timeout command_name ignore_failure input data show_output from]]
)
given.shell = options.N and "none" or options.shell
given.parameter_list = by_name(options.parameter_list or {}, 2, split)
given.parameter_scan = by_name(
  options.parameter_scan or {},
  3,
  function(first, last) return { tonumber(first), tonumber(last) } end
)
local result = moonstat.bench(options.files, given)

---The printed results, or else the time; of a lone command, what it used too.
---@param all moonstat.Frame
---@return moonstat.Frame
local function described(all)
  local metrics, printed = result.metrics or {}, all:where "source == 'output'"
  if #printed > 0 and not options.metric then return printed end
  if not options.metric and #all:distinct "point" == 1 then
    metrics = { metrics[1], "user", "system", "max_rss" }
  end
  return all:where(moonstat.col("metric"):is_in(metrics))
end

---@param summary moonstat.Frame
---@param form moonstat.Form
---@return moonstat.Passage[] # without the columns that say nothing
local function passages_of(summary, form)
  local is_named = #summary:where "benchmark ~= 'default'" > 0
  local shown = is_named and summary or summary:drop "benchmark"
  if form == "markdown" then
    for name in ("mean stdev min median max"):gmatch "%S+" do
      local function rounded(row) return row[name] and moonstat.units.format(row[name], row.unit) end
      shown = shown:derive { [name] = rounded }
    end
    shown = shown:drop "unit"
  end
  if #summary:distinct "config" > 1 then
    return { { heading = "each command" }, { frame = shown } }
  end
  return { { heading = summary[1].config }, { frame = shown:drop "config" } }
end

local all, comparison = result.measurements, result.comparison
if result.history or not all or #all:where "value ~= nil" == 0 then
  return rounds.finish(result, options)
end
local samples = described(all)
local summary = moonstat.summary(samples, { quiet = comparison ~= nil })
if not comparison then
  if options.chart and not result.scaling then
    moonstat.chart.auto(samples):write(options.chart)
    options.chart = nil
  end
  summary = summary:with_meta { view = passages_of }
  return rounds.finish(result, options, nil, summary)
end

-- The spread of wall times follows the verdicts. A harness's own results would make that too long.
local function view(frame, form)
  local passages = comparison.meta.view(frame, form)
  if form ~= "table" or #samples:where "source == 'output'" > 0 then return passages end
  local spread = passages_of(summary, form)
  return table.move(spread, 1, #spread, #passages + 1, passages)
end
result.comparison = comparison:with_meta { view = view }
rounds.finish(result, options)
