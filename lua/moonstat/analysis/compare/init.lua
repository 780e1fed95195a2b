-- `moonstat.compare`: from sides to a table of verdicts.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local gate = require "moonstat.analysis.compare.gate"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local percentage = require "moonstat.util.percentage"
local read = require "moonstat.input.read"
local series = require "moonstat.frame.series"
local text = require "moonstat.util.text"

---A file, folder or glob; a list of them; measurements; or plain samples, where lower is better.
---@alias moonstat.Side string|string[]|moonstat.Frame|moonstat.Samples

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

-- stylua: ignore
local RESULT_COLUMNS = {
  "metric", "unit", "baseline", "candidate", "base_n", "new_n", "base", "new", "ratio",
  "ratio_low", "ratio_high", "p", "p_adjusted", "test", "verdict",
}

local ARGUMENT = "(argument)"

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
    budgets = options.budgets and require "moonstat.analysis.compare.budgets"(options.budgets),
  }
end

---@param side moonstat.Side
---@param reading moonstat.ReadOptions
---@return moonstat.Frame
local function measurements_of(side, reading)
  errors.expect(side, "string|table|userdata", "a side")
  local given = side --[[@as any]]
  if not frames.is(given) and (type(given) == "string" or type(given[1]) == "string") then
    return read.measurements(given, reading)
  end
  if not frames.is(given) then
    local values = require("moonstat.stats").column_of(given)
    given = frames.new({ "value" }, { value = values }, #values)
  end
  return require("moonstat.input.measurements").of_frame(given, reading)
end

---@param value any
---@return string
local function spelt(value)
  return type(value) == "number" and core.format_number(value) or tostring(value)
end

---The sides' names, the baseline first, and the number of each row's side.
---@param frame moonstat.Frame
---@param by string
---@param baseline moonstat.Value?
---@return string[], moonstat.Column
local function find_sides(frame, by, baseline)
  local column = frame:column(by)
  local sides = by == frame.meta.argument and #frame.meta.arguments > 1 and frame.meta.arguments
    or list.map(columns.distinct(column), spelt)
  if baseline ~= nil then
    local wanted = columns.is_numeric(column) and core.parse_number(spelt(baseline)) or baseline
    if not list.set(sides)[spelt(wanted)] then
      errors.misuse(errors.unknown("side", spelt(baseline), sides))
    end
    sides = list.union({ spelt(wanted) }, sides)
  end
  if #sides < 2 then
    errors.misuse(
      ("there is nothing to compare: column '%s' has %s"):format(by, text.count(#sides, "value"))
    )
  end
  local numbers = {}
  for number, side in ipairs(sides) do
    numbers[side] = number
  end
  return sides,
    columns.apply(
      function(value) return value ~= nil and numbers[spelt(value)] or nil end,
      { column },
      #column
    )
end

---@param base moonstat.Side
---@param new moonstat.Side?
---@param options moonstat.CompareOptions
---@return moonstat.Frame measurements, string by
local function gather(base, new, options)
  local reading = list.merge({ quiet = options.quiet }, options.reading)
  if new == nil then
    if not options.by then
      errors.misuse("a comparison needs two sides", "give a second one, or a column with 'by'")
    end
    local frame = measurements_of(base, list.merge({ keys = { options.by } }, reading))
    return frame, frame:has(options.by) and options.by or series.parameter_name(options.by)
  end
  if options.by then errors.misuse "'by' makes the sides, so there can be no second one" end
  local parts, labels = {}, {}
  for index, side in ipairs { base, new } do
    parts[index] = measurements_of(side, list.merge(reading, { argument = ARGUMENT }))
    labels[index] = type(side) == "string" and parts[index].meta.arguments[1]
      or ({ "base", "new" })[index]
    if index == 2 and labels[1] == labels[2] then labels[2] = labels[2] .. " (2)" end
    parts[index] = parts[index]:derive { [ARGUMENT] = expression.literal(labels[index]) }
  end
  local inputs = list.union(parts[1].meta.inputs, parts[2].meta.inputs)
  local ruined = list.union(parts[1].meta.ruined, parts[2].meta.ruined)
  local meta = { argument = ARGUMENT, arguments = labels, inputs = inputs, ruined = ruined }
  return frames.concat(parts):with_meta(meta), ARGUMENT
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
  local meta = {
    parameters = parameters,
    units = { base = true, new = true },
    sides = outcome.sides,
    directions = directions,
    settings = outcome.settings,
    inputs = input.meta.inputs,
    result_columns = list.union({ "benchmark" }, RESULT_COLUMNS),
  }
  local result = frames.from_rows(
    rows,
    { columns = list.union({ "benchmark" }, parameters, RESULT_COLUMNS), meta = meta }
  )
  result.warnings, result.notes = input.warnings, input.notes
  return result
end

---@param frame moonstat.Frame
---@param by string
---@param options moonstat.CompareOptions
---@param say fun(message: string)
---@return moonstat.Outcome
local function judge(frame, by, options, say)
  local settings = settings_of(options)
  local sides, numbers = find_sides(frame, by, options.baseline)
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
  local parameters = list.without(frame.meta.parameters or {}, { by, series.parameter_name(by) })
  local matching =
    require "moonstat.analysis.compare.match"(frame, frame:column "(side)", parameters, say)
  local judgements, threshold =
    require "moonstat.analysis.compare.judge"(matching, #sides, settings)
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
  local frame, by = gather(base, new, options)
  local outcome = judge(frame, by, options, function(message) table.insert(advice, message) end)
  require "moonstat.analysis.compare.advice"(outcome)
  local gated = outcome.settings.fail_above or outcome.settings.budgets
  local verdict = gated and gate.check(outcome, list.union(frame.warnings, frame.meta.ruined))
    or nil
  local result = result_of(outcome, frame):with_meta { advice = advice, gate = verdict }
  if options.overall then
    local means = require "moonstat.analysis.compare.overall"(result)
    local left_out = #result - (require("moonstat.stats").public.sum(means:column "series") or 0)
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
    result = result:with_meta {
      view = function(shown) return require("moonstat.analysis.compare.view").passages(shown) end,
    }
  end
  for _, message in ipairs(options.quiet and {} or advice) do
    diagnostics.note(message)
  end
  return result
end
