-- Matching the series of the sides, and settling what each side's samples of each series are.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local text = require "moonstat.util.text"

local col = expression.column

---The number of a row's side, from 1 for the baseline.
local SIDE = "(side)"

---One side of one series.
---@class moonstat.Cell
---@field n integer of the samples to test
---@field first integer where they start in `values`
---@field median number?
---@field shared boolean? the samples all come from one run, or nothing tells
---@field given table<string, number>? a tool's aggregates, where there are no samples

---@class moonstat.Series
---@field row table its benchmark, parameters, metric, unit, `better` and `exact`
---@field exact boolean the tool declares it free of noise
---@field cells moonstat.Cell[] by side; nil where a side lacks the series
---@field failed table<integer, true> the sides on which its benchmark failed

---@class moonstat.Matching
---@field series moonstat.Series[]
---@field values moonstat.Column
---@field parameters string[]
---@field failures table[] the rows that have an `error`, with `side`

---Gives the sides one benchmark's name if each has just one. If each also has just one setting of
---the parameters, those are part of that name.
---@param frame moonstat.Frame
---@param parameters string[]
---@param say fun(message: string)
---@return moonstat.Frame
local function pair_single_benchmarks(frame, parameters, say)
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
  say(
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

---Where a side has no samples of a series, one figure of each run stands in for them: its median
---if the tool gives that, else its mean.
---@param frame moonstat.Frame with `cell`
---@return moonstat.Frame samples
---@return table<integer, table<string, number>> # by cell, the aggregates of its only run
local function with_stand_ins(frame)
  local is_sample = col("statistic"):is_missing()
  local samples = frame:where(is_sample & col "value")
  local aggregates = frame:where(~is_sample & col "value")
  if #aggregates == 0 then return samples, {} end
  local has_samples, runs, order = list.set(columns.distinct(samples:column "cell")), {}, {}
  for row in aggregates:select("cell", "file", "run", "statistic", "value", "count"):rows() do
    local key = ("%s\0%s\0%s"):format(row.cell, row.file, row.run)
    -- A statistic that comes again belongs to a further run, as when a harness is run twice.
    if not has_samples[row.cell] and (not runs[key] or runs[key].given[row.statistic]) then
      runs[key] = { cell = row.cell, given = {} }
      order[#order + 1] = runs[key]
    end
    local given = runs[key] and runs[key].given or {}
    given[row.statistic], given.count = row.value, given.count or row.count
  end
  local rows, only = {}, {}
  for index, run in ipairs(order) do
    local given = run.given
    local centre = given.median or given.mean or given.min or given.sum
    if centre then
      rows[#rows + 1] = { cell = run.cell, file = "aggregate " .. index, value = centre * 1.0 }
      only[run.cell] = only[run.cell] == nil and given or { several = 1 }
    end
  end
  return samples:select("cell", "file", "run", "value"):concat(frames.from_rows(rows)), only
end

---@param series moonstat.Series[]
---@param cells moonstat.Cell[]
---@param runs moonstat.Frame a row for each run, with `cell`, `run` and `n`
---@return table<integer, true> # the cells whose runs are each reduced to one sample
local function cells_to_reduce(series, cells, runs)
  local tallies =
    runs
      :group_by("cell")
      :summarize { { "n", "n", as = "runs" }, { "n", "sum" }, { "run", "n", as = "named" } }
  local tally_of, reduced = {}, {}
  for tally in tallies:rows() do
    tally_of[cells[tally.cell]] = tally
  end
  for _, one in ipairs(series) do
    local has_runs = false
    for _, cell in pairs(one.cells) do
      has_runs = has_runs or tally_of[cell] ~= nil and tally_of[cell].runs > 1
    end
    -- Beside a side of several runs, the iterations of one known run must not pass for runs.
    for _, cell in pairs(one.cells) do
      local tally = tally_of[cell]
      if tally and tally.sum > tally.runs then
        reduced[tally.cell] = tally.runs > 1 or has_runs and tally.named > 0 or nil
        cell.shared = not reduced[tally.cell]
      end
    end
  end
  return reduced
end

---Lays the samples out cell by cell, with those that share a run reduced to their median.
---@param samples moonstat.Frame
---@param series moonstat.Series[]
---@param cells moonstat.Cell[]
---@return moonstat.Column
local function lay_out(samples, series, cells)
  local groups = samples:group_by("cell", "file", "run")
  local reduced = cells_to_reduce(series, cells, groups:summarize("value", { "n" }))
  if next(reduced) then
    local is_reduced = col("cell"):map(function(cell) return reduced[cell] or false end)
    local medians = groups:summarize { { "value", "median", as = "value" } }
    samples = samples:where(~is_reduced):concat(medians:where(is_reduced))
  end
  samples = samples:select("cell", "value"):sort "cell"
  local first = 1
  for row in samples:group_by("cell"):summarize("value", { "n", "median" }):rows() do
    local cell = cells[row.cell]
    cell.first, cell.n, cell.median = first, row.n, row.median
    first = first + row.n
  end
  return samples:column "value"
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

---@param frame moonstat.Frame measurements
---@param sides moonstat.Column the number of each row's side
---@param parameters string[]
---@param say fun(message: string)
---@return moonstat.Matching
return function(frame, sides, parameters, say)
  local values = columns.finite(frame:column "value")
  local infinite = #core.where(frame:column "value") - #core.where(values)
  if infinite > 0 then say(text.count(infinite, "infinite value") .. " left out") end
  frame = frames.padded(frames.with(frame, { [SIDE] = sides, value = values }), { "exact" })
  frame = pair_single_benchmarks(
    frame:select(list.union({ SIDE, "exact" }, frames.MEASUREMENT_COLUMNS, parameters)),
    parameters,
    say
  )
  local failures = {}
  for row in frame:where(col("error"):is_present()):rows() do
    failures[#failures + 1] = list.merge(row, { side = row[SIDE] })
  end
  frame = frame:where(col("error"):is_missing())

  local matched = matching_parameters(frame, parameters)
  local numbers = number_groups(frame, list.union({ "benchmark", "metric", "unit" }, matched))
  frame = frames.with(frame, { ["(series)"] = numbers })
  local described = list.union({ "benchmark", "metric", "unit", "better", "exact" }, parameters)
  local firsts = list.map(described, function(name) return { name, "first", as = name } end)
  local series = {}
  for row, number in frame:group_by("(series)"):summarize(firsts):rows() do
    local exact = row.exact == true and not list.set(parameters).exact
    series[number] = { row = row, exact = exact, cells = {}, failed = {} }
  end
  local cell_numbers, cell_rows = number_groups(frame, { "(series)", SIDE })
  local cells, side_of = {}, frame:column(SIDE)
  for number = 1, #cell_rows do
    cells[number] = { n = 0, first = 0 }
    series[numbers[cell_rows[number]]].cells[side_of[cell_rows[number]]] = cells[number]
  end
  local samples, given =
    with_stand_ins(frames.with(frame:select(frames.MEASUREMENT_COLUMNS), { cell = cell_numbers }))
  for number, aggregates in pairs(given) do
    cells[number].given = aggregates
  end
  mark_failures(series, failures, matched)
  return {
    series = series,
    values = lay_out(samples, series, cells),
    parameters = parameters,
    failures = failures,
  }
end
