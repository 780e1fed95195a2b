-- Which rounds an experiment still needs, and in what order.
local core = require "moonstat.core"
local list = require "moonstat.util.list"

local schedule = {}

---Points of one setting of the parameters, in the order in which they run back to back.
---@alias moonstat.Round moonstat.Point[]

---What each point has in the store, and which of its runs are `usable`: those of the rounds that it
---shares with its baseline. The baseline's are those shared with any other, if there is one.
---@param job moonstat.Job
---@param store moonstat.Store?
---@return table<moonstat.Point, moonstat.StoredRuns|{ usable: { id: integer, age: integer }[] }>
function schedule.stored(job, store)
  local stored, shared = {}, {}
  for _, point in ipairs(job.points) do
    stored[point] = store and store:runs_of(point.id) or { rounds = {}, failed = 0 }
  end
  for _, point in ipairs(job.points) do
    local baseline = job.baselines[point]
    if baseline and baseline ~= point then
      shared[point], shared[baseline] = {}, shared[baseline] or {}
      for round in pairs(stored[point].rounds) do
        if stored[baseline].rounds[round] then
          shared[point][round], shared[baseline][round] = true, true
        end
      end
    end
  end
  for point, runs in pairs(stored) do
    local rounds = list.sorted_keys(shared[point] or runs.rounds)
    runs.usable = list.map(rounds, function(round) return runs.rounds[round] end)
  end
  return stored
end

---@generic T
---@param items T[]
---@param draw fun(item: T): string
local function shuffle(items, draw)
  local ranks = {}
  for _, item in ipairs(items) do
    ranks[item] = draw(item)
  end
  table.sort(items, function(left, right) return ranks[left] < ranks[right] end)
end

---Rounds that give each point so many runs, each beside its baseline. Every pass over the settings
---is shuffled, and so is every round. The draws follow the store's numbers of the rounds, so that
---rounds which are added later do not repeat the order of the first.
---@param job moonstat.Job
---@param store moonstat.Store?
---@param wanted table<moonstat.Point, integer>
---@return moonstat.Round[]
function schedule.rounds(job, store, wanted)
  local by_setting, rounds = {}, {}
  for _, point in ipairs(job.points) do
    local setting = point.parameters
    by_setting[setting] = by_setting[setting] or {}
    for pass = 1, wanted[point] or 0 do
      by_setting[setting][pass] =
        list.union(by_setting[setting][pass], { point, job.baselines[point] })
    end
  end
  local places = {}
  for setting, passes in pairs(by_setting) do
    local last = store and store:last_round(setting) or 0
    for pass, round in ipairs(passes) do
      local function draw(name)
        return core.digest(("%d %d "):format(job.options.seed, last + pass) .. name)
      end
      shuffle(round, function(point) return draw(point.label) end)
      rounds[#rounds + 1], places[round] = round, ("%012d"):format(pass) .. draw(setting)
    end
  end
  shuffle(rounds, function(round) return places[round] end)
  return rounds
end

---The rounds that bring each point to its `repetitions`, and try its failed runs again.
---@param job moonstat.Job
---@param store moonstat.Store?
---@return moonstat.Round[]
---@return integer[] ages of the runs that are reused, in seconds
function schedule.missing(job, store)
  local wanted, ages, is_picked = {}, {}, list.set(job.picked)
  for point, runs in pairs(schedule.stored(job, store)) do
    -- The baseline's runs count for itself, whatever they were made beside.
    local count = job.baselines[point] == point and #list.sorted_keys(runs.rounds) or #runs.usable
    wanted[point] = math.max(
      is_picked[point] and (job.options.runs or point.config.repetitions) - count or 0,
      runs.failed
    )
    list.extend(ages, list.map(runs.usable, function(run) return run.age end))
  end
  return schedule.rounds(job, store, wanted), ages
end

---Gives each run of some rounds the first repetition that its point lacks.
---@param store moonstat.Store
---@param rounds moonstat.Round[]
---@param queued { point: integer, repetition: integer }[]? runs that are on their way
---@return moonstat.PlannedRun[][]
function schedule.numbered(store, rounds, queued)
  local taken = {}
  local function taken_by(id)
    taken[id] = taken[id] or { last = 0, repetitions = store:runs_of(id).repetitions }
    return taken[id]
  end
  for _, run in ipairs(queued or {}) do
    taken_by(run.point).repetitions[run.repetition] = true
  end
  local function number(point)
    local own = taken_by(point.id)
    repeat
      own.last = own.last + 1
    until not own.repetitions[own.last]
    return { point = point, repetition = own.last }
  end
  return list.map(rounds, function(round) return list.map(round, number) end)
end

return schedule
