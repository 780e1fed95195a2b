-- What each side's samples of each series are: its iterations, or one value for each run.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local reducers = require "moonstat.frame.reducers"

local col = expression.column

local samples = {}

---One side of one series.
---@class moonstat.Cell
---@field number integer
---@field n integer of the samples to test
---@field first integer where they start in `values`
---@field centre number? their median, or the statistic that was asked for
---@field shared boolean? the samples all come from one run, or nothing tells
---@field given table<string, number>? a tool's aggregates, where there are no samples
---@field pooled integer[]? where its iterations start in `pooled`, and their count

---@class moonstat.SampleTable
---@field values moonstat.Column cell by cell
---@field rounds moonstat.Column? for pairs: the round of each value
---@field by_file boolean each round is a file
---@field pooled moonstat.Column the iterations before runs are reduced

---Where files are paired in order, makes each file's place in its side the round of its rows.
---@param frame moonstat.Frame
---@param settings moonstat.MatchSettings
---@return moonstat.Frame
function samples.number_files(frame, settings)
  if settings.pairing ~= "order" then return frame end
  local files = frame:select("(side)", "file"):distinct():group_by "(side)"
  local counts = columns.distinct(files:summarize("(side)", { "n" }):column "n")
  if #counts > 1 then
    local message = "pairs need as many files on each side, and these have %d and %d"
    errors.misuse(message:format(counts[1], counts[2]))
  end
  if counts[1] == 1 then return frame end
  return frame:drop("(round)"):join(files:number "(round)", { "(side)", "file" })
end

---Within one file, a cell's runs are paired in order, or else its samples.
---@param frame moonstat.Frame
---@return moonstat.Frame
local function number_runs(frame)
  local runs = frame:select("cell", "run"):distinct():group_by("cell"):number "(round)"
  runs = runs:group_by("cell"):annotate { { "cell", "n", as = "runs" } }
  frame = frame:drop("(round)"):group_by("cell"):number "row"
  return frame:join(runs, { "cell", "run" }):derive {
    ["(round)"] = col("runs"):gt(1) & col "(round)" | col "row",
  }
end

---Where a side has no samples of a series, one aggregate of each run stands in for them. For the
---median, that is the mean if the tool gives no median.
---@param frame moonstat.Frame
---@param cells moonstat.Cell[] those get `given`
---@param stat string
---@return moonstat.Frame
local function with_aggregates(frame, cells, stat)
  local is_sample = col("statistic"):is_missing()
  local own, aggregates = frame:where(is_sample), frame:where(~is_sample & col "value")
  own = own:select("cell", "file", "run", "(round)", "value")
  if #aggregates == 0 then return own end
  local has_samples = list.set(columns.distinct(own:where(col "value"):column "cell"))
  local runs, order = {}, {}
  for row in aggregates:drop("benchmark", "metric", "unit", "better", "error"):rows() do
    local key = ("%s\0%s\0%s"):format(row.cell, row.file, row.run)
    -- A statistic that comes again belongs to a further run, as when a harness is run twice.
    if not has_samples[row.cell] and (not runs[key] or runs[key].given[row.statistic]) then
      runs[key] = { cell = row.cell, ["(round)"] = row["(round)"], given = {} }
      order[#order + 1] = runs[key]
    end
    local given = runs[key] and runs[key].given or {}
    given[row.statistic], given.count = row.value, given.count or row.count
  end
  local rows = {}
  for index, run in ipairs(order) do
    local given, cell = run.given, cells[run.cell]
    local value = given[stat]
      or stat == "median" and (given.p50 or given.mean or given.min or given.sum)
    if value then
      run.file, run.value = "aggregate " .. index, value * 1.0
      rows[#rows + 1], cell.given = run, cell.given and { several = 1 } or given
    end
  end
  local names = { "cell", "file", "(round)", "value" }
  return own:concat(frames.from_rows(rows, { columns = names }))
end

---Decides which cells have each run reduced to one sample, and each series' statistic across them.
---@param series moonstat.Series[]
---@param runs moonstat.Frame a row for each run, with `cell`, `run` and `n`
---@param settings moonstat.MatchSettings
---@return table<integer, "run"|"cell"> # by cell: what becomes one sample
local function plan_reduction(series, runs, settings)
  local tallies, reduced = {}, {}
  local counts = { { "n", "n", as = "runs" }, { "n", "sum" }, { "run", "n", as = "named" } }
  for tally in runs:group_by("cell"):summarize(counts):rows() do
    tallies[tally.cell] = tally
  end
  local is_percentile = reducers.percent_in(settings.stat)
  for _, one in ipairs(series) do
    local has_runs, by_run = settings.pairing ~= nil, false
    for _, cell in pairs(one.cells) do
      local tally = tallies[cell.number] or { runs = 0, sum = 0 }
      has_runs = has_runs or tally.runs > 1
      local has_iterations = tally.sum > tally.runs and (tally.runs > 1 or settings.pairing ~= nil)
      by_run = by_run or cell.given ~= nil or has_iterations
    end
    -- A mean of means is a mean, and a least of leasts a least. Percentiles do not combine so.
    one.statistic = is_percentile and by_run and "median" or settings.stat
    for _, cell in pairs(one.cells) do
      local tally = tallies[cell.number]
      if tally and tally.sum > tally.runs then
        -- Beside a side of several runs, the iterations of one known run must not pass for runs.
        local is_run = tally.runs > 1 or settings.pairing or has_runs and tally.named > 0
        reduced[cell.number] = (is_percentile and by_run or not is_percentile and is_run) and "run"
          or nil
        cell.shared = not reduced[cell.number]
      elseif tally and is_percentile and by_run and not cell.given then
        reduced[cell.number] = "cell"
      end
    end
  end
  return reduced
end

---@param frame moonstat.Frame measurements with `cell` and `(round)`
---@param series moonstat.Series[]
---@param cells moonstat.Cell[] these are filled in
---@param settings moonstat.MatchSettings
---@return moonstat.SampleTable
function samples.lay_out(frame, series, cells, settings)
  frame = with_aggregates(frame, cells, settings.stat)
  local by_file = settings.pairing == "order" and #core.where(frame:column "(round)") > 0
  if settings.pairing == "order" and not by_file then frame = number_runs(frame) end
  frame = frame:where(col "value")
  if settings.pairing then frame = frame:where(col "(round)") end
  local runs = frame:group_by("cell", settings.pairing and "(round)" or { "file", "run" })
  local sizes = frames.padded(runs:summarize("value", { "n" }), { "run" })
  local reduced, kept = plan_reduction(series, sizes, settings), { "cell", "value" }
  kept[3] = settings.pairing and "(round)"
  local pooled = frame:select(kept):sort "cell"
  local tested = pooled
  if next(reduced) then
    local how = col("cell"):map(function(cell) return reduced[cell] or "" end)
    local value = { { "value", settings.stat, as = "value" } }
    local whole = pooled:where(how:eq "cell"):group_by("cell"):summarize(value)
    tested = pooled:where(how:eq ""):concat(runs:summarize(value):where(how:eq "run"), whole)
    tested = tested:sort "cell"
  end
  local first = 1
  for row in pooled:group_by("cell"):summarize("value", { "n" }):rows() do
    cells[row.cell].pooled, first = { first, row.n }, first + row.n
  end
  local statistics, centres = list.union { "n", "median", settings.stat }, {}
  first = 1
  for row in tested:group_by("cell"):summarize("value", statistics):rows() do
    local cell = cells[row.cell]
    cell.first, cell.n, centres[cell], first = first, row.n, row, first + row.n
  end
  for _, one in ipairs(series) do
    for _, cell in pairs(one.cells) do
      cell.centre = centres[cell] and centres[cell][one.statistic]
    end
  end
  return {
    values = tested:column "value",
    rounds = settings.pairing and tested:column "(round)",
    by_file = by_file,
    pooled = pooled:column "value",
  }
end

---@param values moonstat.Column
---@param first integer
---@param count integer
---@return moonstat.Column
function samples.slice(values, first, count)
  return core.take(values, core.runs({ first, count }, 1))
end

return samples
