-- `moonstat.history`: from results in order to a table of changes.
local advice = require "moonstat.analysis.history.advice"
local budgets = require "moonstat.analysis.budgets"
local change_points = require "moonstat.stats.changes"
local changes = require "moonstat.analysis.history.changes"
local columns = require "moonstat.frame.columns"
local designs = require "moonstat.analysis.design"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local find_points = require "moonstat.analysis.history.points"
local frames = require "moonstat.frame"
local gate = require "moonstat.analysis.history.gate"
local gates = require "moonstat.analysis.gate"
local history_report = require "moonstat.analysis.history.report"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local measurements = require "moonstat.input.measurements"
local naming = require "moonstat.frame.naming"
local order_points = require "moonstat.analysis.history.order"
local read = require "moonstat.input.read"
local parameter_name = require("moonstat.frame.series").parameter_name
local reducers = require "moonstat.frame.reducers"
local view = require "moonstat.analysis.history.view"

---@class moonstat.HistoryOptions
---@field order string? The column whose values are the points; by default each file is one.
---@field git string? A repository. The files, or the values of `order`, are named by its commits.
---@field stat string? What each point is of its samples; `median` by default.
---@field min_segment integer? The fewest points that make a level; 5 by default.
---@field noise moonstat.Limit? Smaller changes do not count; "1%" by default.
---@field alpha number? The chance that a series without a step gets one; 0.01 by default.
---@field seed integer? Of the permutation test; 1 by default.
---@field fail_above moonstat.Limit? Turns the gate on; its result is in `meta.gate`.
---@field budgets string|moonstat.Budgets? Turns the gate on, with limits from a file or a table.
---@field forbid_removed boolean? Turns the gate on, and fails it if the newest point lost a series.
---@field inconclusive integer? The gate's `status` when it cannot tell; 0 by default.
---@field recent integer? The gate looks at changes within this many points; 10 by default.
---@field since string|number? The gate looks at all that has changed since this point instead.
---@field reading moonstat.ReadOptions? For results that are paths.
---@field quiet boolean? Keeps notes off standard error; they are still in `meta.advice`.

-- stylua: ignore
local OPTIONS = list.merge(change_points.OPTIONS, gates.OPTIONS, {
  order = "string", git = "string", stat = "string", recent = "integer",
  since = "string|number", reading = "table", quiet = "boolean",
})

local RESULT_COLUMNS = {
  "metric",
  "unit",
  "at",
  "before",
  "after",
  "ratio",
  "test",
  "verdict",
  "earliest",
  "latest",
  "minor",
}

---All that the gate and the views look at.
---@class moonstat.Timeline: moonstat.Points
---@field labels string[] of the points, oldest first
---@field commits table<integer, string> of the points that have one
---@field locate fun(name: string|number): integer? the point that a user names
---@field since integer? the gate looks at the changes after this point
---@field common_changes { position: integer, message: string }[]
---@field settings moonstat.HistorySettings
---@field stat string
---@field rules moonstat.GateRules?
---@field may_be_short boolean too few points leave the gate undecided, and do not fail it
---@field name fun(row: table): string

---@param results any
---@param options moonstat.HistoryOptions
---@param warn fun(message: string)
---@return moonstat.Frame
local function load_results(results, options, warn)
  local reading = list.merge({ quiet = options.quiet }, options.reading)
  if options.order and options.order ~= "file" then
    reading.keys = list.union(list.of(reading.keys), { options.order })
    -- A short hash such as 1234e56 reads as a number.
    if options.git then reading.text = list.union(list.of(reading.text), { options.order }) end
  end
  if frames.is(results) then return measurements.of_frame(results, reading) end
  local paths = list.of(results)
  -- Of several stores, each is a point, like any other file.
  reading.archived = not (options.order or paths[2])
    and lfs.attributes(tostring(paths[1]), "mode") == "file"
  local frame = read.measurements(results, reading)
  for _, corrupt in ipairs(read.reading.of(frame).corrupt) do
    warn(corrupt.message)
  end
  return frame
end

---Of a store, the series that `moonstat run` would judge.
---@param frame moonstat.Frame
---@param rules moonstat.GateRules?
---@param reading moonstat.ReadContext
---@return moonstat.Frame
local function judged_series(frame, rules, reading)
  local secondary = frame:has(designs.SNAPSHOT) and designs.column(frame, "secondary")
  if not secondary then return frame end
  frame = designs.named_series(frame)
  if reading.chosen_metrics then return frame end
  local keys = list.union({ secondary, "benchmark", "metric" }, frame.meta.parameters)
  local function is_judged(...)
    local row = {}
    for index, key in ipairs(keys) do
      row[key] = select(index, ...)
    end
    local function names(rule)
      return rule.metric and budgets.matches(rule, row, frame.meta.parameters)
    end
    return not row[secondary] or list.filter(rules or {}, names)[1] ~= nil
  end
  local judged = columns.apply(is_judged, frames.columns(frame, keys), #frame)
  return frames.with(frame, { ["(judged)"] = judged }):where(expression.column "(judged)")
end

---@param change table
---@return number? # nothing where the level starts at zero or crosses it
local function ratio_of(change)
  local ratio = change.after / change.before
  return change.before ~= 0 and ratio >= 0 and ratio or nil
end

---@param timeline moonstat.Timeline
---@param labels any[] as the input has them
---@return moonstat.Frame
local function result_of(timeline, labels)
  local rows = {}
  for _, series in ipairs(timeline.series) do
    for _, change in ipairs(changes.of(series)) do
      rows[#rows + 1] = list.merge({
        at = labels[change.position],
        before = change.before,
        after = change.after,
        ratio = ratio_of(change),
        test = change.test,
        verdict = change.verdict,
        earliest = labels[change.earliest],
        latest = labels[change.latest],
        minor = change.minor,
      }, series.row)
    end
  end
  return frames.from_rows(rows, {
    columns = list.union({ "benchmark" }, timeline.parameters, RESULT_COLUMNS),
    meta = { parameters = timeline.parameters, units = { before = true, after = true } },
  })
end

---@param points moonstat.Points
---@return fun(row: table): string
local function series_namer(points)
  local rows = frames.from_rows(
    list.map(points.series, function(series) return series.row end),
    { columns = list.union({ "benchmark", "metric", "unit" }, points.parameters) }
  )
  local varying, metrics =
    naming.varying_parameters(rows, points.parameters), #rows:distinct "metric"
  local by_unit = #rows:distinct("benchmark", "metric", varying) < #rows
  return function(row)
    local label = naming.label(row, varying)
    local name = label == "default" and row.metric
      or (metrics > 1 and row.metric .. " of " or "") .. label
    return by_unit and row.unit and ("%s (%s)"):format(name, row.unit) or name
  end
end

---@param results string|string[]|moonstat.Frame
---@param options moonstat.HistoryOptions?
---@return moonstat.Frame
return function(results, options)
  errors.expect(results, "string|table", "the results")
  options = errors.check_options(options, OPTIONS)
  local rules, stat, notes, problems = gates.rules(options), reducers.location(options.stat), {}, {}
  local settings = change_points.settings(options, rules and gate.least_limit(rules))
  local function note(message) table.insert(notes, message) end
  local function warn(message) table.insert(problems, { message = message }) end
  local frame = load_results(results, options, warn)
  if #frame == 0 then errors.input(nil, nil, "there are no measurements") end
  local order = order_points(frame, options, { note = note, warn = warn })
  diagnostics.report(problems, {}, list.merge({ quiet = options.quiet }, options.reading))

  local column, reading = order.column, read.reading.of(frame) or {}
  local points = find_points(
    judged_series(frames.with(frame, { ["(point)"] = order.positions }), rules, reading):where(
      expression.column("(point)"):is_present()
    ),
    list.without(
      frame.meta.parameters or {},
      { frames.own_names(frame, column)[1], parameter_name(column) }
    ),
    #order.labels,
    stat,
    note
  )
  if #points.series == 0 then
    errors.input(nil, nil, "no measurement has both a value and a place in the order")
  end
  local timeline = list.merge(points, {
    labels = order.names,
    commits = order.commits,
    locate = order.locate,
    since = options.since and order.locate(options.since),
    settings = settings,
    rules = rules,
    may_be_short = options.inconclusive ~= nil,
    stat = stat,
    name = series_namer(points),
  })
  if options.since and not timeline.since then
    errors.misuse(errors.unknown("point", tostring(options.since), order.names))
  end
  for number, found in ipairs(changes.find(timeline, settings)) do
    timeline.series[number].changes = found
  end
  budgets.assign(timeline.series, timeline.parameters, rules or {}, note)
  changes.accept(timeline, note)
  timeline.common_changes = advice.common_changes(timeline)
  advice.give(timeline, note)

  local warnings = list.union(frame.warnings, problems)
  local result = view.timeline.put(result_of(timeline, order.labels), timeline):with_meta {
    advice = notes,
    gate = rules and gate.check(timeline, warnings, reading, note),
    inputs = frame.meta.inputs,
  }
  result = frames.with_log(result, warnings, frame.notes)
  for _, message in ipairs(options.quiet and {} or notes) do
    diagnostics.note(message)
  end
  return result:with_meta {
    -- A frame that a script has filtered or reshaped is shown as the plain table that it is.
    view = function(shown, form)
      return view.is_unchanged(shown, result) and view.passages(result, form) or nil
    end,
    report = function() return history_report(result) end,
  }
end
