-- `moonstat.compare`: from sides to a table of verdicts.
local advice = require "moonstat.analysis.compare.advice"
local check_gate = require "moonstat.analysis.compare.gate"
local comparisons = require "moonstat.analysis.compare.comparison"
local core = require "moonstat.core"
local designs = require "moonstat.analysis.design"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local floor = require "moonstat.analysis.compare.floor"
local for_paper = require "moonstat.analysis.compare.paper"
local frames = require "moonstat.frame"
local gates = require "moonstat.analysis.gate"
local judge_all = require "moonstat.analysis.compare.judge"
local list = require "moonstat.util.list"
local match = require "moonstat.analysis.compare.match"
local naming = require "moonstat.frame.naming"
local output = require "moonstat.render"
local overall = require "moonstat.analysis.compare.overall"
local percentage = require "moonstat.util.percentage"
local reducers = require "moonstat.frame.reducers"
local report_section = require "moonstat.analysis.compare.report"
local reports = require "moonstat.render.report"
local series = require "moonstat.frame.series"
local sides = require "moonstat.analysis.compare.sides"
local stats = require "moonstat.stats.describe"
local text = require "moonstat.util.text"
local view = require "moonstat.analysis.compare.view"

local col = expression.column

---@class moonstat.CompareOptions
---@field by string? With no second side: the column whose values are the sides.
---@field baseline moonstat.Value? The one of them to compare the others with; the first by default.
---@field stat string? `median` by default; `mean`, `min`, `max`, or a percentile such as `p99`.
---@field paired boolean? The sides' files, or else their runs or samples, are pairs in order.
---@field history moonstat.Side? The baseline's past results, which give each series a noise floor.
---@field test "auto"|"u"|"welch"? `auto` by default.
---@field correct "bh"|"holm"|"none"? Holm's with a gate, and otherwise Benjamini and Hochberg's.
---@field alpha number? 0.05 by default.
---@field noise moonstat.Limit? The band within which a change does not count; "1%" by default.
---@field seed integer? Of the bootstrap; 1 by default.
---@field trim integer? Drops this many samples at each end of each run.
---@field overall boolean? Gives the geometric means instead of a row for each series.
---@field fail_above moonstat.Limit? Turns the gate on; its result is in `meta.gate`.
---@field budgets string|moonstat.Budgets? Turns the gate on, with limits from a file or a table.
---@field forbid_removed boolean? Turns the gate on, and fails it if a candidate lacks a series.
---@field inconclusive integer? The gate's `status` when it cannot tell; 0 by default.
---@field reading moonstat.ReadOptions? For the sides that are paths.
---@field quiet boolean? Keeps notes off standard error; they are still in `meta.advice`.

-- stylua: ignore
local OPTIONS = list.merge(gates.OPTIONS, {
  by = "string", baseline = "string|number|boolean", stat = "string", paired = "boolean",
  history = "string|table", test = "string", correct = "string", alpha = "number",
  noise = "string|number", seed = "integer", trim = "integer", overall = "boolean",
  reading = "table", quiet = "boolean",
})

---What only the code that made the measurements knows of them.
---@class moonstat.Design
---@field sequential boolean? the results so far decided whether to add rounds
---@field chosen_metrics boolean? the user has named them
---@field caveat string? for the headline
---@field failures string[]? reasons to fail the gate

---@class moonstat.CompareSettings: moonstat.MatchSettings
---@field test string
---@field correct string
---@field alpha number
---@field noise number
---@field seed integer
---@field gate moonstat.GateRules?
---@field sequential boolean?
---@field chosen_metrics boolean?
---@field past (fun(row: table): number[])? a series' past values

---All that the notes and the gate look at.
---@class moonstat.Outcome
---@field settings moonstat.CompareSettings
---@field sides string[]
---@field input moonstat.InputFacts
---@field matching moonstat.Matching
---@field judgements moonstat.Judgement[]
---@field threshold number
---@field name fun(judgement: { series: moonstat.Series, side: integer? }): string
---@field note fun(message: string)

---@param value string?
---@param what string
---@param choices string[]
---@return string?
local function one_of(value, what, choices)
  if value and not list.set(choices)[value] then
    errors.misuse(errors.unknown(what, value, choices))
  end
  return value
end

---@param options moonstat.CompareOptions
---@return moonstat.CompareSettings
local function settings_of(options)
  local alpha, gate = options.alpha or 0.05, gates.rules(options)
  if not (alpha > 0 and alpha < 1) then errors.misuse "alpha should lie between 0 and 1" end
  local settings = {
    stat = reducers.location(options.stat),
    pairing = options.paired and "order" or nil,
    test = one_of(options.test, "test", { "auto", "u", "welch" }) or "auto",
    correct = one_of(options.correct, "correction", { "bh", "holm", "none" })
      or gate and "holm"
      or "bh",
    alpha = alpha,
    noise = percentage.parse(options.noise, "the noise band") or 0.01,
    seed = options.seed or 1,
    gate = gate,
  }
  if settings.test ~= "auto" and (options.paired or settings.stat ~= "median") then
    local what = options.paired and "pairs" or "the " .. settings.stat
    errors.misuse(("the test '%s' does not apply to %s"):format(settings.test, what))
  end
  return settings
end

---An experiment's store says which runs were made together, which were peeked at, and which series
---are secondary.
---@param frame moonstat.Frame
---@param given moonstat.Sides
---@param settings moonstat.CompareSettings
---@return moonstat.Frame
local function with_design(frame, given, settings)
  local function own(name) return designs.column(frame, name) end
  local in_rounds = given.by and (given.by == "config" or given.by == own "revision")
  if own "round" and in_rounds and #frame:distinct "file" == 1 then
    local peeked = own "peeked" and #frame:where(col(own "peeked") & col("(side)"):gt(1)) > 0
    settings.sequential = settings.sequential or peeked
    settings.pairing, frame = "rounds", frame:rename { [own "round"] = "(round)" }
  end
  if settings.chosen_metrics or sides.input_facts(given).chosen_metrics then
    return designs.named_series(frame)
  end
  local has_primary = own "secondary" and #frame:where(col "value" & ~col(own "secondary")) > 0
  return has_primary and frame:rename { [own "secondary"] = "(secondary)" } or frame
end

---@param frame moonstat.Frame
---@param count integer
---@return moonstat.Frame
local function trimmed(frame, count)
  local is_sample = col("statistic"):is_missing() & col "value"
  local runs =
    frame:where(is_sample):group_by(list.union(series.keys(frame), { "(side)", "file", "run" }))
  local kept = runs:trim(count)
  if #kept == 0 and #runs > 0 then errors.misuse "trimming leaves no sample of any run" end
  return kept:concat(frame:where(~is_sample))
end

---@param frame moonstat.Frame
---@param parameters string[]
---@param names string[] of the sides
---@return fun(judgement: { series: moonstat.Series, side: integer? }): string
local function series_namer(frame, parameters, names)
  local one_metric = #frame:select("metric"):distinct() == 1
  local varying = naming.varying_parameters(frame, parameters)
  return function(judgement)
    local row = judgement.series.row
    local where = #names > 2 and judgement.side and " in " .. names[judgement.side] or ""
    local label = naming.label(row, varying)
    if label == "default" then return row.metric .. where end
    return (one_metric and "" or row.metric .. " of ") .. label .. where
  end
end

---@param given moonstat.Sides
---@param settings moonstat.CompareSettings
---@param options moonstat.CompareOptions
---@param note fun(message: string)
---@return moonstat.Outcome
local function judge(given, settings, options, note)
  local frame, numbers, by = given.measurements, given.numbers, given.by
  local sideless = #frame - #core.where(numbers)
  if sideless > 0 then
    note(("%s with no '%s' left out"):format(text.count(sideless, "measurement"), by))
  end
  frame = frames.with(frame, { ["(side)"] = numbers }):where(col "(side)")
  frame = with_design(options.trim and trimmed(frame, options.trim) or frame, given, settings)
  local parameters =
    list.without(frame.meta.parameters or {}, { by, by and series.parameter_name(by) })
  if sides.is_empty_folder(options.history) then
    note(("'%s' has no results yet, so it gives no noise floor"):format(options.history))
  elseif options.history then
    local reading = list.merge({ quiet = options.quiet }, options.reading)
    local past = sides.measurements(options.history, reading)
    settings.past = floor.history(past, parameters, settings.stat)
  end
  local matching = match(frame, frame:column "(side)", parameters, settings, note)
  local judgements, threshold = judge_all(matching, #given.names, settings)
  return {
    settings = settings,
    sides = given.names,
    input = sides.input_facts(given),
    matching = matching,
    judgements = judgements,
    threshold = threshold,
    name = series_namer(frame, parameters, given.names),
    note = note,
  }
end

---@param outcome moonstat.Outcome
---@param input moonstat.Frame
---@param design moonstat.Design
---@return moonstat.Frame
local function result_of(outcome, input, design)
  local parameters, rows, directions, undecided = outcome.matching.parameters, {}, {}, {}
  local caveats, gate, open = list.union({ design.caveat }, { advice.caveat(outcome) }), nil, nil
  if outcome.settings.gate then
    gate, open = check_gate(outcome, caveats, design.failures)
  end
  for index, judgement in ipairs(outcome.judgements) do
    local row = judgement.series.row
    rows[index] = list.merge(judgement, row)
    rows[index].baseline, rows[index].candidate = outcome.sides[1], outcome.sides[judgement.side]
    local agreed = directions[row.metric] == nil or directions[row.metric] == row.better
    directions[row.metric] = agreed and row.better or false
    local is_open = judgement.verdict == "inconclusive" and not judgement.series.secondary
    undecided[#undecided + 1] = (open and open[judgement] or not open and is_open) and index or nil
  end
  local result = frames.from_rows(rows, {
    columns = list.union({ "benchmark" }, parameters, comparisons.COLUMNS),
    meta = {
      parameters = parameters,
      units = { base = true, new = true },
      inputs = input.meta.inputs,
      gate = gate,
    },
  })
  return comparisons.context.put(frames.with_log(result, input.warnings, input.notes), {
    sides = outcome.sides,
    directions = directions,
    settings = outcome.settings,
    caveats = caveats,
    undecided = undecided,
  })
end

---@param base moonstat.Side
---@param new moonstat.Side?
---@param options moonstat.CompareOptions?
---@param design moonstat.Design?
---@return moonstat.Frame
return function(base, new, options, design)
  options, design = errors.check_options(options, OPTIONS), design or {}
  local settings, notes = settings_of(options), {}
  local function note(message) table.insert(notes, message) end
  settings.sequential, settings.chosen_metrics = design.sequential, design.chosen_metrics
  local given = sides.read(base, new, options)
  local outcome = judge(given, settings, options, note)
  advice.give(outcome)
  local result = result_of(outcome, given.measurements, design):with_meta { advice = notes }
  if options.overall then
    local means = overall(result)
    local left_out = #result - (stats.sum(means:column "series") or 0)
    if left_out > 0 then
      local message =
        "the means leave out %s that some side lacks, or whose values are not positive"
      note(message:format(text.count(left_out, "row")))
    end
    result = means.meta.gate and means:with_meta { view = view.overall_passages } or means
  else
    result = reports.section.put(result, report_section):with_meta { view = view.passages }
    result = output.for_paper.put(result, for_paper)
  end
  for _, message in ipairs(options.quiet and {} or notes) do
    diagnostics.note(message)
  end
  return result
end
