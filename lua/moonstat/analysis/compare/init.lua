-- `moonstat.compare`: from sides to a table of verdicts.
local advise = require "moonstat.analysis.compare.advice"
local comparisons = require "moonstat.analysis.compare.comparison"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local gate = require "moonstat.analysis.compare.gate"
local judge_all = require "moonstat.analysis.compare.judge"
local list = require "moonstat.util.list"
local load_budgets = require "moonstat.analysis.compare.budgets"
local match = require "moonstat.analysis.compare.match"
local naming = require "moonstat.frame.naming"
local overall = require "moonstat.analysis.compare.overall"
local percentage = require "moonstat.util.percentage"
local read_sides = require "moonstat.analysis.compare.sides"
local report_section = require "moonstat.analysis.compare.report"
local reports = require "moonstat.render.report"
local series = require "moonstat.frame.series"
local stats = require "moonstat.stats.describe"
local text = require "moonstat.util.text"
local view = require "moonstat.analysis.compare.view"

---@class moonstat.CompareOptions
---@field by string? With no second side: the column whose values are the sides.
---@field baseline moonstat.Value? The one of them to compare the others with; the first by default.
---@field test "auto"|"u"|"welch"? `auto` by default.
---@field correct "bh"|"holm"|"none"? Holm's with a gate, and otherwise Benjamini and Hochberg's.
---@field alpha number? 0.05 by default.
---@field noise moonstat.Limit? The band within which a change does not count; "1%" by default.
---@field seed integer? Of the bootstrap; 1 by default.
---@field trim integer? Drops this many samples at each end of each run.
---@field overall boolean? Gives the geometric means instead of a row for each series.
---@field fail_above moonstat.Limit? Turns the gate on; its result is in `meta.gate`.
---@field budgets string|moonstat.Budgets? Turns the gate on, with limits from a file or a table.
---@field reading moonstat.ReadOptions? For the sides that are paths.
---@field quiet boolean? Keeps notes off standard error; they are still in `meta.advice`.

-- stylua: ignore
local OPTIONS = {
  by = "string", baseline = "string|number|boolean", test = "string", correct = "string",
  alpha = "number", noise = "string|number", seed = "integer", trim = "integer",
  overall = "boolean", fail_above = "string|number", budgets = "string|table", reading = "table",
  quiet = "boolean",
}

---@class moonstat.CompareSettings
---@field test string
---@field correct string
---@field alpha number
---@field noise number
---@field seed integer
---@field fail_above number?
---@field budgets moonstat.Budgets?

---All that the notes and the gate look at.
---@class moonstat.Outcome
---@field settings moonstat.CompareSettings
---@field sides string[]
---@field matching moonstat.Matching
---@field judgements moonstat.Judgement[]
---@field threshold number
---@field name fun(judgement: { series: moonstat.Series, side: integer? }): string
---@field say fun(message: string)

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
  local alpha, gated = options.alpha or 0.05, options.fail_above or options.budgets
  if not (alpha > 0 and alpha < 1) then errors.misuse "alpha should lie between 0 and 1" end
  return {
    test = one_of(options.test, "test", { "auto", "u", "welch" }) or "auto",
    correct = one_of(options.correct, "correction", { "bh", "holm", "none" })
      or gated and "holm"
      or "bh",
    alpha = alpha,
    noise = percentage.parse(options.noise, "the noise band") or 0.01,
    seed = options.seed or 1,
    fail_above = percentage.parse(options.fail_above, "the limit") or nil,
    budgets = options.budgets and load_budgets(options.budgets),
  }
end

---@param outcome moonstat.Outcome
---@param input moonstat.Frame
---@return moonstat.Frame
local function result_of(outcome, input)
  local parameters, rows, directions = outcome.matching.parameters, {}, {}
  for index, judgement in ipairs(outcome.judgements) do
    local row = judgement.series.row
    rows[index] = list.merge(judgement, row)
    rows[index].baseline, rows[index].candidate = outcome.sides[1], outcome.sides[judgement.side]
    local agreed = directions[row.metric] == nil or directions[row.metric] == row.better
    directions[row.metric] = agreed and row.better or false
  end
  local result = frames.from_rows(rows, {
    columns = list.union({ "benchmark" }, parameters, comparisons.COLUMNS),
    meta = {
      parameters = parameters,
      units = { base = true, new = true },
      inputs = input.meta.inputs,
    },
  })
  return comparisons.context.put(
    frames.with_log(result, input.warnings, input.notes),
    { sides = outcome.sides, directions = directions, settings = outcome.settings }
  )
end

---@param given moonstat.Sides
---@param options moonstat.CompareOptions
---@param say fun(message: string)
---@return moonstat.Outcome
local function judge(given, options, say)
  local settings = settings_of(options)
  local frame, sides, numbers, by = given.measurements, given.names, given.numbers, given.by
  local sideless = #frame - #core.where(numbers)
  if sideless > 0 then
    say(("%s with no '%s' left out"):format(text.count(sideless, "measurement"), by))
  end
  frame = frames.with(frame, { ["(side)"] = numbers }):where(expression.column "(side)")
  if options.trim then
    local is_sample = expression.column("statistic"):is_missing() & expression.column "value"
    local runs =
      frame:where(is_sample):group_by(list.union(series.keys(frame), { "(side)", "file", "run" }))
    local kept = runs:trim(options.trim)
    if #kept == 0 and #runs > 0 then errors.misuse "trimming leaves no sample of any run" end
    frame = kept:concat(frame:where(~is_sample))
  end
  local parameters =
    list.without(frame.meta.parameters or {}, { by, by and series.parameter_name(by) })
  local matching = match(frame, frame:column "(side)", parameters, say)
  local judgements, threshold = judge_all(matching, #sides, settings)
  local one_metric = #frame:select("metric"):distinct() == 1
  local telling = naming.varying_parameters(frame, parameters)
  local function name(judgement)
    local row = judgement.series.row
    local where = #sides > 2 and judgement.side and " in " .. sides[judgement.side] or ""
    local label = naming.label(row, telling)
    if label == "default" then return row.metric .. where end
    return (one_metric and "" or row.metric .. " of ") .. label .. where
  end
  return {
    settings = settings,
    sides = sides,
    matching = matching,
    judgements = judgements,
    threshold = threshold,
    name = name,
    say = say,
  }
end

---@param base moonstat.Side
---@param new moonstat.Side?
---@param options moonstat.CompareOptions?
---@return moonstat.Frame
return function(base, new, options)
  options = errors.check_options(options, OPTIONS)
  local advice = {}
  local sides = read_sides(base, new, options)
  local frame = sides.measurements
  local outcome = judge(sides, options, function(message) table.insert(advice, message) end)
  advise(outcome)
  local gated = outcome.settings.fail_above or outcome.settings.budgets
  local verdict = gated and gate.check(outcome, list.union(frame.warnings, sides.corrupt)) or nil
  local result = result_of(outcome, frame):with_meta { advice = advice, gate = verdict }
  if options.overall then
    local means = overall(result)
    local left_out = #result - (stats.sum(means:column "series") or 0)
    if left_out > 0 then
      table.insert(
        advice,
        ("the means leave out %s that some side lacks, or whose values are not positive"):format(
          text.count(left_out, "row")
        )
      )
    end
    result = means
  else
    result = reports.section.put(result, report_section):with_meta { view = view.passages }
  end
  for _, message in ipairs(options.quiet and {} or advice) do
    diagnostics.note(message)
  end
  return result
end
