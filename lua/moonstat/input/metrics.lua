-- A row for each sample or aggregate of some results, from a declaration of their metrics.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local evaluate = require "moonstat.frame.expression.evaluate"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local reducers = require "moonstat.frame.reducers"
local units = require("moonstat.util.units").public

local metrics = {}

local col = expression.column

---One metric, whose name is its first item. A key such as `mean`, `stdev`, `median`, `min`, `max`,
---`sum` or `p99.9` gives that aggregate, which is used where there are no samples. In a layout,
---samples, aggregates and `count` are names of columns, and anything may be an expression. In a
---result, they are the values themselves.
---@class moonstat.Metric
---@field unit any A unit such as "ms".
---@field better any "lower", "higher" or "none"; by default, from the unit and the name.
---@field samples any In a result: a number, a list, or a list for each run.
---@field percentiles any A pattern that captures the percent; in a result, values by percent.
---@field count any How many samples the aggregates stand for.
---@field run any In a result: the run of these values.
---@field error string? In a result: why there is no value.
---@field [any] any

local KEYS = list.set { 1, "unit", "better", "samples", "percentiles", "count", "run", "error" }
local ORDER = list.union({ "mean", "stdev", "median", "min", "max", "sum" }, reducers.NAMES)
local IS_STATISTIC = list.set(ORDER)
local SYNONYMS =
  { avg = "mean", average = "mean", stddev = "stdev", std = "stdev", sd = "stdev", med = "median" }

---The one spelling of a statistic: `99.90%`, `p(99.9)` and `99.9th` are `p99.9`.
---@param name any
---@return string?
function metrics.statistic(name)
  if name == nil then return nil end
  local word = tostring(name):lower()
  local percent = tonumber(word:match "^p?%(?([%d.]+)[)%%]?$" or word:match "^([%d.]+)%l%l$" or "")
  if percent and percent <= 100 then return reducers.location(("p%.9g"):format(percent)) end
  return SYNONYMS[word] or IS_STATISTIC[word] and word or tostring(name)
end

---@param metric moonstat.Metric
---@param percentiles table? by percent
---@return string[] statistics in a fixed order
---@return table<string, any> by_statistic
local function aggregates_of(metric, percentiles)
  local found = {}
  for percent, value in pairs(percentiles or {}) do
    found[metrics.statistic(percent)] = value or nil
  end
  for key, value in pairs(metric) do
    if not KEYS[key] then
      reducers.resolve(key)
      found[metrics.statistic(key)] = value or found[metrics.statistic(key)]
    end
  end
  if not next(found) then return found, found end
  local tail = list.filter(list.sorted_keys(found), reducers.percent_in)
  table.sort(
    tail,
    function(low, high) return reducers.percent_in(low) < reducers.percent_in(high) end
  )
  return list.union(list.filter(ORDER, function(name) return found[name] end), tail), found
end

local CELLS = { "metric", "unit", "better", "statistic", "count", "run", "error" }

---The measurements of results that each have their own `metrics`.
---@param results moonstat.Result[]
---@return table<string, moonstat.Column> cells
---@return moonstat.Rows origins the result of each row
function metrics.of_results(results)
  local values, length, pieces, piece_runs, origin_runs = {}, 0, {}, {}, {}
  local function add(result, metric, samples, cells)
    if #samples == 0 then return end
    cells.metric, cells.unit, cells.better = metric[1], metric.unit, metric.better
    cells.run, pieces[#pieces + 1] = cells.run or metric.run or result.run, cells
    table.move(samples, 1, cells.error and 0 or #samples, length + 1, values)
    list.extend(piece_runs, { #pieces, #samples })
    length = length + #samples
  end
  local function add_metric(result, metric)
    local reason, before = result.error or metric.error, length
    if reason then return add(result, metric, { false }, { error = reason }) end
    local samples = list.of(metric.samples)
    if type(samples[1]) == "table" then
      for run, own in ipairs(samples) do
        add(result, metric, own, { run = run })
      end
    else
      add(result, metric, samples, {})
    end
    if length > before then return end
    local statistics, given = aggregates_of(metric, metric.percentiles)
    for _, name in ipairs(statistics) do
      if type(given[name]) == "number" and not (name == "stdev" and metric.count == 1) then
        add(result, metric, { given[name] }, { statistic = name, count = metric.count })
      end
    end
  end
  for index, result in ipairs(results) do
    local before, own = length, result.metrics or {}
    for _, metric in ipairs(result.error and { own[1] or { "time" } } or own) do
      add_metric(result, metric)
    end
    list.extend(origin_runs, { index, length - before })
  end
  local cells, piece_rows =
    { value = columns.of(values, length, "value") }, core.runs(piece_runs, 0)
  for _, name in ipairs(CELLS) do
    cells[name] = core.take(columns.of(pieces, #pieces, name, name), piece_rows)
  end
  return cells, core.runs(origin_runs, 0)
end

---@param frame moonstat.Frame
---@param given any the name of a column, which may be absent, or an expression
---@return moonstat.Column
local function column_of(frame, given)
  if type(given) == "table" then return evaluate.column(given, frame) end
  return given and frame:has(given) and frame:column(given) or core.empty_column(#frame)
end

---@param frame moonstat.Frame
---@param metric moonstat.Metric
---@return table<string, string> # columns by percent
local function percentile_columns(frame, metric)
  local found = {}
  for _, name in ipairs(metric.percentiles and frame:names() or {}) do
    local percent = name:match(metric.percentiles)
    if percent then found[percent] = name end
  end
  return found
end

---Adds a piece for the samples of a metric and for each aggregate: its rows, and its cells.
---@param pieces table[]
---@param frame moonstat.Frame with `error`, `statistic` and `count`
---@param metric moonstat.Metric
local function add_pieces(pieces, frame, metric)
  local statistics, given = aggregates_of(metric, percentile_columns(frame, metric))
  local samples = metric.samples or #statistics == 0 and not metric.percentiles and metric[1] or nil
  local function add(from, unwanted, statistic, count)
    local values, unit = column_of(frame, from), (frame.meta.units or {})[from]
    -- A sample that is NaN is kept, so that it is reported.
    local faults = core.faults(values)
    local present = faults and core.choose(faults, faults, values, #frame) or values
    if unwanted.type ~= "empty" then
      present = core.choose(unwanted, columns.scalar(nil), present, #frame)
    end
    pieces[#pieces + 1] = {
      rows = core.where(present),
      value = values,
      metric = metric[1],
      unit = metric.unit or unit == true and col "unit" or unit,
      better = metric.better,
      statistic = statistic,
      count = count,
    }
  end
  if samples then
    local is_mixed = frame:column("statistic").type ~= "empty"
    local count = is_mixed and col "statistic" & col "count" or nil
    add(samples, frame:column "error", is_mixed and col "statistic" or nil, count)
  end
  if #statistics == 0 then return end
  local own = frames.with(
    frame,
    { value = column_of(frame, samples), count = column_of(frame, metric.count) }
  )
  for _, name in ipairs(statistics) do
    local unwanted = col("error"):is_present() | col("value"):is_present()
    if name == "stdev" then unwanted = unwanted | col("count"):eq(1) end
    add(given[name], evaluate.column(unwanted, own), name, own:column "count")
  end
end

---The measurements of a frame that has a column for each metric, in the order of its rows.
---@param frame moonstat.Frame
---@param declared (moonstat.Metric|string)[]
---@return table<string, moonstat.Column> cells
---@return moonstat.Rows origins the frame's row of each
function metrics.of_columns(frame, declared)
  frame = frames.padded(frame, { "error", "statistic", "count" })
  local pieces = {}
  for _, metric in ipairs(declared) do
    errors.expect(metric, "string|table", "a metric")
    if type(metric) == "string" then
      local name, unit = units.split_header(metric)
      metric = { name, unit = unit, samples = metric }
    end
    add_pieces(pieces, frame, metric)
  end
  local first = pieces[1] or { metric = "time" }
  local failed = core.where(frame:column "error")
  pieces[#pieces + 1] = { rows = failed, metric = first.metric, unit = first.unit }
  local numbers = list.map(pieces, function(piece) return core.row_numbers(piece.rows) end)
  table.insert(numbers, 1, core.row_numbers(core.runs({ 1, #frame }, 1)))
  local stacked = core.concat(numbers)
  local origins, order = core.join(core.group({ stacked }, #stacked), #frame, #frame, "inner")
  local cells = {}
  for _, name in ipairs { "value", "metric", "unit", "better", "statistic", "count" } do
    local parts = list.map(pieces, function(piece)
      local given = piece[name]
      if #piece.rows == 0 then return core.empty_column(0) end
      if type(given) == "table" then given = evaluate.column(given, frame) end
      return core.is_column(given) and core.take(given, piece.rows)
        or columns.constant(given --[[@as any]], #piece.rows)
    end)
    cells[name] = core.take(core.concat(parts), order)
  end
  return cells, origins
end

return metrics
