-- `moonstat.history`: from results in order to a table of changes.
local change_points = require "moonstat.stats.changes"
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local find_points = require "moonstat.analysis.history.points"
local frames = require "moonstat.frame"
local gate = require "moonstat.analysis.history.gate"
local gates = require "moonstat.analysis.gate"
local history_report = require "moonstat.analysis.history.report"
local list = require "moonstat.util.list"
local measurements = require "moonstat.input.measurements"
local naming = require "moonstat.frame.naming"
local order_points = require "moonstat.analysis.history.order"
local read = require "moonstat.input.read"
local parameter_name = require("moonstat.frame.series").parameter_name
local reducers = require "moonstat.frame.reducers"
local text = require "moonstat.util.text"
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
---@field reading moonstat.ReadOptions? For results that are paths.
---@field quiet boolean? Keeps notes off standard error; they are still in `meta.advice`.

-- stylua: ignore
local OPTIONS = list.merge(change_points.OPTIONS, gates.OPTIONS, {
  order = "string", git = "string", stat = "string", recent = "integer",
  reading = "table", quiet = "boolean",
})

local RESULT_COLUMNS = { "metric", "unit", "at", "before", "after", "ratio", "test", "verdict" }

---All that the gate and the views look at.
---@class moonstat.Timeline: moonstat.Points
---@field labels string[] of the points, oldest first
---@field settings moonstat.HistorySettings
---@field stat string
---@field rules moonstat.GateRules?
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
  local frame = read.measurements(results, reading)
  for _, corrupt in ipairs(read.reading.of(frame).corrupt) do
    warn(corrupt.message)
  end
  return frame
end

---@param timeline moonstat.Timeline
local function find_changes(timeline)
  local slices = {}
  for _, series in ipairs(timeline.series) do
    local worse = not series.is_current and 0 or series.row.better == "higher" and -1 or 1
    list.extend(slices, { series.first, series.n, worse })
  end
  for number, changes in ipairs(change_points.detect(timeline.values, slices, timeline.settings)) do
    local series = timeline.series[number]
    series.changes = changes
    for _, change in ipairs(changes) do
      local better, rose = series.row.better, change.after > change.before
      change.position = timeline.positions[series.first + change.at - 1]
      change.verdict = change.test == "outlier" and "inconclusive"
        or not better and "changed"
        or rose == (better == "higher") and "better"
        or "worse"
    end
  end
end

---@param timeline moonstat.Timeline
---@param note fun(message: string)
local function advise(timeline, note)
  local function note_series(message, predicate)
    local series_list = list.filter(timeline.series, predicate)
    local names = text.first_few(series_list, function(series) return timeline.name(series.row) end)
    if #series_list > 0 then note(message .. ": " .. names) end
  end
  local min_points = 2 * timeline.settings.min_segment
  if #timeline.labels == 1 then
    note "there is only one point; give a file for each, or name the column that orders them with --order"
  else
    local untested = "not tested, with fewer than %d points"
    local short = "with fewer than %d points, only the newest are tested"
    note_series(
      untested:format(gate.MIN_POINTS),
      function(series) return series.n < gate.MIN_POINTS end
    )
    note_series(
      short:format(min_points),
      function(series) return series.n >= gate.MIN_POINTS and series.n < min_points end
    )
  end
  note_series(
    ("not in the newest point, %s, and so not gated"):format(timeline.labels[#timeline.labels]),
    function(series) return timeline.rules and not series.is_current end
  )
  local failures = timeline.failures
  if #failures > 0 then
    note(
      ("errors leave gaps at %s: %s"):format(
        text.count(#failures:distinct "(point)", "point"),
        text.names(columns.distinct(failures:column "benchmark"), 3)
      )
    )
  end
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
    for _, change in ipairs(series.changes) do
      if change.test ~= "outlier" then
        rows[#rows + 1] = list.merge(series.row, {
          at = labels[change.position],
          before = change.before,
          after = change.after,
          ratio = ratio_of(change),
          test = change.test,
          verdict = change.verdict,
        })
      end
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
  local rules, stat, advice, problems =
    gates.rules(options), reducers.location(options.stat), {}, {}
  local settings = change_points.settings(options, rules and gate.least_limit(rules))
  local function note(message) table.insert(advice, message) end
  local function warn(message) table.insert(problems, { message = message }) end
  local frame = load_results(results, options, warn)
  if #frame == 0 then errors.input(nil, nil, "there are no measurements") end
  local labels, positions = order_points(frame, options, { note = note, warn = warn })
  diagnostics.report(problems, {}, list.merge({ quiet = options.quiet }, options.reading))

  local order = options.order or "file"
  local timeline = find_points(
    frames.with(frame, { ["(point)"] = positions }):where(expression.column("(point)"):is_present()),
    list.without(frame.meta.parameters or {}, { order, parameter_name(order) }),
    #labels,
    stat,
    note
  ) --[[@as moonstat.Timeline]]
  if #timeline.series == 0 then
    errors.input(nil, nil, "no measurement has both a value and a place in the order")
  end
  timeline.settings, timeline.name = settings, series_namer(timeline)
  timeline.rules, timeline.stat = rules, stat
  timeline.labels = list.map(
    labels,
    function(label) return type(label) == "number" and core.format_number(label) or label end
  )
  find_changes(timeline)
  advise(timeline, note)

  local warnings = list.union(frame.warnings, problems)
  local result = view.timeline.put(result_of(timeline, labels), timeline):with_meta {
    advice = advice,
    gate = rules and gate.check(timeline, warnings, read.reading.of(frame) or {}, note),
    inputs = frame.meta.inputs,
  }
  result.warnings, result.notes = warnings, frame.notes
  if not options.quiet then
    for _, message in ipairs(advice) do
      diagnostics.note(message)
    end
  end
  return result:with_meta {
    -- A frame that a script has filtered or reshaped is shown as the plain table that it is.
    view = function(shown, form)
      return view.is_unchanged(shown, result) and view.passages(result, form) or nil
    end,
    report = function() return history_report(result) end,
  }
end
