-- Matching the series of the sides.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local samples = require "moonstat.analysis.compare.samples"
local text = require "moonstat.util.text"

local col = expression.column

---The number of a row's side, from 1 for the baseline.
local SIDE = "(side)"

---@class moonstat.Series
---@field row table its benchmark, parameters, metric, unit and `better`
---@field secondary boolean? it is shown, and gated only when asked for
---@field exact boolean the tool declares it free of noise
---@field cells moonstat.Cell[] by side; nil where a side lacks the series
---@field failed table<integer, true> the sides on which its benchmark failed
---@field statistic string? the one that is taken across its samples
---@field limit number|false|nil under a gate
---@field is_named boolean? a budget names its metric

---@class moonstat.Matching: moonstat.SampleTable
---@field series moonstat.Series[]
---@field parameters string[]
---@field failures table[] the rows that have an `error`, with `side`

---Gives the sides one benchmark's name if each has just one. If each also has just one setting of
---the parameters, those are part of that name.
---@param frame moonstat.Frame
---@param parameters string[]
---@param note fun(message: string)
---@return moonstat.Frame
local function pair_single_benchmarks(frame, parameters, note)
  local named = frame:select(list.union({ SIDE, "benchmark" }, parameters)):distinct():sort(SIDE)
  local side_count = #named:distinct(SIDE)
  if #named:distinct(SIDE, "benchmark") > side_count then return frame end
  local differing = list.filter(
    list.union({ "benchmark" }, #named == side_count and parameters or nil),
    function(name) return #columns.distinct(named:column(name)) > 1 end
  )
  if #differing == 0 then return frame end
  local labels, baseline = {}, {}
  for row, number in named:rows() do
    labels[number] = naming.label(row, list.without(differing, { "benchmark" }))
  end
  for _, name in ipairs(differing) do
    baseline[name] = columns.constant(columns.distinct(named:column(name))[1], #frame)
  end
  note(
    ("each side has one benchmark, so they are paired: %s"):format(text.names(list.union(labels)))
  )
  return frames.with(frame, baseline)
end

---The parameters to match by. One that a side does not have at all, as when the formats differ, is
---left out unless another side needs it to tell its series apart.
---@param frame moonstat.Frame
---@param parameters string[]
---@return string[]
local function matching_parameters(frame, parameters)
  local fixed = { SIDE, "benchmark", "metric", "unit" }
  local distinct = frame:select(list.union(fixed, parameters)):distinct()
  local side_count = #distinct:distinct(SIDE)
  for _, name in ipairs(parameters) do
    local sides = frames.bare(distinct, { SIDE, name }):where(col(name):is_present())
    local others = #sides:distinct(SIDE) < side_count and list.without(parameters, { name })
    if others and #distinct:distinct(list.union(fixed, others)) == #distinct then
      parameters = others
    end
  end
  return parameters
end

---@param frame moonstat.Frame
---@param keys string[]
---@return moonstat.Column # the number of each row's group
---@return moonstat.Rows # each group's first row
local function number_groups(frame, keys)
  local ids, firsts = core.group(frames.columns(frame, keys), #frame)
  return core.row_numbers(ids), firsts
end

---Marks the series of benchmarks that failed on some side.
---@param series moonstat.Series[]
---@param failures table[]
---@param parameters string[]
local function mark_failures(series, failures, parameters)
  local by_benchmark = {}
  for _, failure in ipairs(failures) do
    by_benchmark[failure.benchmark] = by_benchmark[failure.benchmark] or {}
    table.insert(by_benchmark[failure.benchmark], failure)
  end
  for _, one in ipairs(series) do
    for _, failure in ipairs(by_benchmark[one.row.benchmark] or {}) do
      local differing = list.filter(
        parameters,
        function(name) return failure[name] ~= nil and failure[name] ~= one.row[name] end
      )
      one.failed[failure.side] = one.failed[failure.side] or #differing == 0 or nil
    end
  end
end

---@class moonstat.MatchSettings
---@field stat string
---@field pairing "rounds"|"order"|nil with rounds, the frame has `(round)`

---@param frame moonstat.Frame measurements, perhaps with `(secondary)`
---@param sides moonstat.Column the number of each row's side
---@param parameters string[]
---@param settings moonstat.MatchSettings
---@param note fun(message: string)
---@return moonstat.Matching
return function(frame, sides, parameters, settings, note)
  local values = columns.finite(frame:column "value")
  local infinite = #core.where(frame:column "value") - #core.where(values)
  if infinite > 0 then note(text.count(infinite, "infinite value") .. " left out") end
  local extras = { SIDE, "exact", "(secondary)", "(round)" }
  frame = frames.padded(frames.with(frame, { [SIDE] = sides, value = values }), extras)
  frame = frame:select(list.union(extras, frames.MEASUREMENT_COLUMNS, parameters))
  frame = samples.number_files(pair_single_benchmarks(frame, parameters, note), settings)
  local failures = {}
  for row in frame:where(col("error"):is_present()):rows() do
    failures[#failures + 1] = list.merge(row, { side = row[SIDE] })
  end
  frame = frame:where(col("error"):is_missing())

  local matched = matching_parameters(frame, parameters)
  local numbers = number_groups(frame, list.union({ "benchmark", "metric", "unit" }, matched))
  frame = frames.with(frame, { ["(series)"] = numbers })
  local described =
    list.union({ "benchmark", "metric", "unit", "better", "exact", "(secondary)" }, parameters)
  local firsts = list.map(described, function(name) return { name, "first", as = name } end)
  local series = {}
  for row, number in frame:group_by("(series)"):summarize(firsts):rows() do
    local exact = row.exact == true and not list.set(parameters).exact
    series[number] =
      { row = row, exact = exact, secondary = row["(secondary)"], cells = {}, failed = {} }
  end
  local cell_numbers, cell_rows = number_groups(frame, { "(series)", SIDE })
  local cells, side_of = {}, frame:column(SIDE)
  for number = 1, #cell_rows do
    cells[number] = { n = 0, first = 0, number = number }
    series[numbers[cell_rows[number]]].cells[side_of[cell_rows[number]]] = cells[number]
  end
  mark_failures(series, failures, matched)
  frame = frames.with(frame:select("(round)", frames.MEASUREMENT_COLUMNS), { cell = cell_numbers })
  return list.merge(
    samples.lay_out(frame, series, cells, settings),
    { series = series, parameters = parameters, failures = failures }
  )
end
