-- Which runs an experiment still needs, and in what order.
local col = require("moonstat.frame.expression").column
local core = require "moonstat.core"
local inference = require "moonstat.stats.inference"
local list = require "moonstat.util.list"
local stats = require "moonstat.stats.describe"

local schedule = {}

---A run that is to be made.
---@alias moonstat.PlannedRun { point: moonstat.Point, repetition: integer, rank: string? }

---Round by round, and each round shuffled. A run's place does not depend on which others there are,
---so a resumed experiment goes on in the same order.
---@param planned moonstat.PlannedRun[]
---@param seed integer
---@return moonstat.PlannedRun[]
local function interleaved(planned, seed)
  for _, run in ipairs(planned) do
    local draw = core.digest(("%d %d %s"):format(seed, run.repetition, run.point.label))
    run.rank = ("%012d"):format(run.repetition) .. draw .. run.point.parameters
  end
  table.sort(planned, function(left, right) return left.rank < right.rank end)
  return planned
end

---@param store moonstat.Store?
---@param points moonstat.Point[]
---@param seed integer
---@return moonstat.PlannedRun[] missing
---@return integer[] ages of the runs that are there, in seconds
function schedule.missing(store, points, seed)
  local planned, ages = {}, {}
  for _, point in ipairs(points) do
    local finished = store and store:finished(point.id) or {}
    for repetition = 1, point.config.repetitions do
      if not finished[repetition] then
        planned[#planned + 1] = { point = point, repetition = repetition }
      end
    end
    for _, age in pairs(finished) do
      ages[#ages + 1] = age
    end
  end
  return interleaved(planned, seed), ages
end

---How far the 95% interval of a point's least certain median reaches from it, as a share of it.
---@param store moonstat.Store
---@param point moonstat.Point
---@param metrics table<string, true>
---@return number? # infinite while there are too few runs for an interval; nil with no such metric
function schedule.uncertainty(store, point, metrics)
  local by_run = store:query(
    [[SELECT metric, benchmark, parameters, run, value FROM samples JOIN runs ON runs.id = run
      WHERE point = ? AND value IS NOT NULL]],
    point.id
  )
  by_run = by_run:where(col("metric"):is_in(list.sorted_keys(metrics)))
  local medians = by_run:group_by(by_run:drop("value"):names()):summarize("value", { "median" })
  local widest
  for series in medians:group_by("metric", "benchmark", "parameters"):frames() do
    local values = series:column "median"
    local median, low, high = stats.median(values), inference.median_interval(values)
    local half_width = low and math.max(median - low, high - median) or math.huge
    widest = math.max(widest or 0, half_width == 0 and 0 or half_width / math.abs(median or 0))
  end
  return widest
end

---More runs for the points that are not yet tight enough. All the configs at the same parameters
---get them, so that drift still favours none.
---@param store moonstat.Store
---@param points moonstat.Point[] those that have not failed
---@param goal { share: number, max: integer, metrics: table<string, true>, growth: number }
---@param seed integer
---@return moonstat.PlannedRun[]
function schedule.more(store, points, goal, seed)
  local imprecise = list.filter(
    points,
    function(point) return (schedule.uncertainty(store, point, goal.metrics) or 0) > goal.share end
  )
  local finished, counts, open = {}, {}, {}
  for _, point in ipairs(points) do
    finished[point] = store:finished(point.id)
    counts[point] = #list.sorted_keys(finished[point])
  end
  for _, point in ipairs(imprecise) do
    open[point.parameters] = open[point.parameters] or counts[point] < goal.max
  end
  local planned = {}
  for _, point in ipairs(list.filter(points, function(point) return open[point.parameters] end)) do
    local wanted = math.max(1, math.floor(counts[point] * goal.growth))
    local repetition = 0
    for _ = 1, math.min(wanted, goal.max - counts[point]) do
      repeat
        repetition = repetition + 1
      until not finished[point][repetition]
      planned[#planned + 1] = { point = point, repetition = repetition }
    end
  end
  return interleaved(planned, seed)
end

return schedule
