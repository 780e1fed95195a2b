-- What `run`, `bench` and `bisect` have in common: their flags, and how they show a result.
local moonstat = require "moonstat"

local rounds = {}

---@type moonstat.Flag[]
local FLAGS = {
  {
    "--revisions LIST",
    "Compare git revisions: A,B or A...B; . is the working tree. A..B makes a history",
  },
  { "--build CMD", "Build with this line of shell, once in each revision" },
  { "--points N", "Thin the range A..B to this many commits", type = "count" },
  { "--rerun", "Start over; the store archives the old runs" },
  {
    "--until GOAL",
    "Add rounds until all is 'decided', or each median's 95% interval is within a percentage",
  },
  { "--duet", "Run the commands at once on one core, and judge their CPU time" },
  { "--instructions", "Count and judge instructions, with perf or else valgrind" },
  { "--profile", "After a slowdown, show which functions changed, with perf or else callgrind" },
  { "--seed N", "Seed the order of the runs (default: the experiment's, or 1)", type = "count" },
  { "--metric NAME", "Compare this metric, and apply --until to it", type = "each" },
  { "--stat STATISTIC", "Compare the median (default), mean, min, max or a percentile: p99" },
  { "--chart FILE", "Also draw the ratios, history or scaling, as .svg, .pdf, .png or .html" },
}

local RUN_OPTIONS = [[revisions build points rerun until duet instructions profile
  seed stat store runs
  max_runs where lower higher fail_above budgets forbid_removed inconclusive ]]

---@param command moonstat.Command with its own flags
---@return moonstat.Options
function rounds.options(command)
  command.gate = true
  local without = { "--text", "--missing", "--separator", "--decimal", "--param", "--file-params" }
  command.without =
    table.move(command.without or {}, 1, #(command.without or {}), #without + 1, without)
  local options = moonstat.options(table.move(FLAGS, 1, #FLAGS, #command + 1, command))
  if options.chart then moonstat.chart.check_path(options.chart, "forest") end
  return options
end

---@param options moonstat.Options
---@param own string the keys of the command's own flags, separated by spaces
---@return table # for `moonstat.run`, `moonstat.bench` or `moonstat.bisect`
function rounds.run_options(options, own)
  local picked = { metrics = options.metric }
  for key in (RUN_OPTIONS .. own):gmatch "%S+" do
    picked[key] = options[key]
  end
  for _, setting in ipairs(options.set or {}) do
    local name, value = setting:match "^([^=]+)=(.*)$"
    if not name then moonstat.fail(("--set takes NAME=VALUE, not '%s'"):format(setting)) end
    picked.variables = picked.variables or {}
    picked.variables[name] = value
  end
  return picked
end

---In the forms for people, a scaling study follows a result.
---@param main moonstat.Frame
---@param scaling moonstat.Frame?
---@param to string the form
---@return moonstat.Frame|moonstat.Report
local function with_scaling(main, scaling, to)
  if not scaling then return main end
  if to == "html" then
    local page = moonstat.report("Results"):table(main):heading "Scaling"
    return page:chart(moonstat.chart.scaling(scaling)):table(scaling)
  end
  local own_view = main.meta.view
  local function view(frame, form)
    local added, own = scaling.meta.view(scaling, form), own_view and own_view(frame, form)
    if not added then return own end
    own = own or { { frame = frame:with_meta { view = false } } }
    return table.move(added, 1, #added, #own + 1, own)
  end
  return main:with_meta { view = view }
end

---Shows a result, and exits with its status unless that is 0.
---@param result moonstat.RunResult
---@param options moonstat.Options
---@param report (fun(measurements: moonstat.Frame, comparison: moonstat.Frame?): moonstat.Frame?)?
---@param summary moonstat.Frame? to show if there is no comparison
function rounds.finish(result, options, report, summary)
  if result.signal then os.exit(128 + result.signal, true) end
  local experiment, all = result.experiment, result.measurements
  local comparison, history = result.comparison, result.history
  if not all then return end
  if #all:where "value ~= nil" == 0 then
    if result.failed == 0 then moonstat.fail "no measurement matches --where" end
    local reasons = all:select(all.meta.parameters, "error"):distinct()
    local heading = result.made == 0 and "Every run failed." or "A run failed."
    local function view() return { { heading = heading }, { frame = reasons:head(20) } } end
    if options:form() == "markdown" then
      moonstat.output(reasons:with_meta { view = view }, options)
    end
    os.exit(1, true)
  end
  if
    (experiment.fail_above or options.budgets or options.forbid_removed)
    and not (comparison or history)
  then
    local sides = options.revisions and "two revisions or configs"
      or ("'%s' and of another config"):format(experiment.baseline)
    moonstat.fail("the gate needs runs of " .. sides)
  end

  local shown = all:where(moonstat.col("metric"):is_in(result.metrics))
  local judged, form = comparison or history, options:form()
  local custom_report = report and report(all, comparison)
  local page = history and form == "html" and history.meta.report()
  local main = judged or summary or moonstat.summary(shown)
  moonstat.output(custom_report or page or with_scaling(main, result.scaling, form), options)
  if judged and not custom_report and form ~= "table" and form ~= "markdown" then
    for _, advice in ipairs(judged.meta.advice or {}) do
      moonstat.note(advice)
    end
  end
  if options.chart and history then
    moonstat.chart.history(history):write(options.chart)
  elseif options.chart and comparison and #comparison:where "ratio > 0" > 0 then
    moonstat.chart.forest(comparison):write(options.chart)
  elseif options.chart and result.scaling then
    moonstat.chart.scaling(result.scaling):write(options.chart)
  elseif options.chart then
    moonstat.note "no chart was drawn: no series has a ratio"
  end
  moonstat.finish(judged, options)
  if result.failed > 0 then os.exit(1, true) end
end

return rounds
