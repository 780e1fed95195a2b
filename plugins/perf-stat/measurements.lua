-- Measurements: one total for each event and run, summed over the intervals and the CPUs.
local Pass = require "moonstat.plugins.perf-stat.pass"
local moonstat = require "moonstat"
local names = require "moonstat.plugins.perf-stat.names"

local col, literal = moonstat.col, moonstat.literal

local FOOTERS = { { "time", "elapsed" }, { "user", "user" }, { "sys", "sys" } }

---@param frame moonstat.Frame
---@param ... string
---@return string[] # those of the columns that the frame has
local function present(frame, ...)
  local found = {}
  for _, name in ipairs { ... } do
    if frame:has(name) then found[#found + 1] = name end
  end
  return found
end

---@param counters moonstat.Frame
---@return boolean
local function clock_starts_again(counters)
  local intervals = counters:group_by("interval"):summarize("interval", { "n" }):column "interval"
  local restarts = false
  for place = 1, #intervals do
    if not intervals[place] then return false end
    restarts = restarts or place > 1 and intervals[place] < intervals[place - 1]
  end
  return restarts
end

---Separates appended runs by their clocks: row by row, as two runs may share a timestamp.
---@param counters moonstat.Frame
---@return moonstat.Frame?
local function runs_by_clock(counters)
  if not clock_starts_again(counters) then return nil end
  local run, previous = 1, 0
  local function run_of(row)
    if row.interval < previous then run = run + 1 end
    previous = row.interval
    return run
  end
  return counters:derive { run = counters:select("interval"):derive({ run = run_of }):column "run" }
end

---Separates appended runs by their list of counters, which repeats.
---@param counters moonstat.Frame
---@return moonstat.Frame?
local function runs_by_repetition(counters)
  local keys = present(counters, "event", "cgroup", table.unpack(names.IDS))
  local period = #counters:group_by(keys)
  -- Two lines alone are more likely to be one event listed twice.
  if period == #counters or #counters == 2 then return nil end
  local place = -1
  local numbered = counters:derive {
    run = function()
      place = place + 1
      return place // period + 1
    end,
  }
  -- After two whole lists, the last may have been truncated.
  local repeats = #counters >= 2 * period
    and #numbered:group_by("run", table.unpack(keys)) == #counters
  return repeats and numbered or nil
end

---Output gathered with `2>>` has nothing between its runs.
---@param counters moonstat.Frame
---@param source moonstat.Source
---@return moonstat.Frame
local function split_unmarked_runs(counters, source)
  local split = (counters:has "interval" and runs_by_clock or runs_by_repetition)(counters)
  if split then
    source:note "the counters start over with no heading: each time is taken as a new run"
  end
  return split or counters
end

---Keeps one count of an event that was listed twice, perhaps under two names.
---@param counters moonstat.Frame
---@param source moonstat.Source
---@return moonstat.Frame
local function without_repeats(counters, source)
  local keys = present(counters, "run", "metric", "cgroup", "interval", table.unpack(names.IDS))
  local groups = counters:group_by(keys)
  if #groups == #counters then return counters end
  source:note "an event is listed more than once in a run: its first count is taken"
  local firsts = {}
  for _, name in ipairs(present(counters, "value", "unit", "variance", "running")) do
    firsts[#firsts + 1] = { name, "first", as = name }
  end
  return groups:summarize(firsts)
end

---@param counters moonstat.Frame
---@return moonstat.Frame
local function add_up(counters)
  local aggregates = { { "value", "sum", as = "value" }, { "value", "n", as = "counted" } }
  if counters:has "running" then
    aggregates[#aggregates + 1] = { col "value" & col "running", "min", as = "running" }
  end
  if counters:has "variance" then
    aggregates[#aggregates + 1] = { "variance", "n", as = "varies" }
  end
  local totals =
    counters:group_by(present(counters, "run", "cgroup", "metric", "unit")):summarize(aggregates)
  totals = totals:derive({ value = col("counted"):gt(0) & col "value" }):drop "counted"
  if not totals:has "varies" then return totals end
  return totals:derive({ statistic = col("varies"):gt(0) & literal "mean" }):drop "varies"
end

---The times in the footers. `--table` gives the repetitions, which are better than their mean.
---@param runs table[]
---@return moonstat.Frame
local function footer_times(runs)
  local rows, repetitions = {}, 0
  local function add(run, row)
    row.unit, row.command = "s", run.command
    rows[#rows + 1] = row
  end
  for _, run in ipairs(runs) do
    for _, time in ipairs(run.times) do
      repetitions = repetitions + 1
      add(run, { metric = "time", value = time, run = repetitions })
    end
    for _, footer in ipairs(FOOTERS) do
      local metric, value = footer[1], run[footer[2]]
      if value and not (metric == "time" and run.times[1]) then
        add(run, {
          metric = metric,
          value = value,
          run = run.run,
          statistic = run.repeats and "mean",
          count = run.repeats,
        })
      end
    end
  end
  return moonstat.frame(rows)
end

---@param totals moonstat.Frame
---@param runs table[]
---@return moonstat.Frame
local function add_titles(totals, runs)
  local count = col("run"):map(function(run) return runs[run].repeats end)
  local statistic = count & literal "mean"
  return totals:derive {
    command = col("run"):map(function(run) return runs[run].command end),
    count = count,
    statistic = totals:has "statistic" and statistic | col "statistic" or statistic,
  }
end

---@param frame moonstat.Frame the main table
---@param source moonstat.Source
---@return moonstat.Frame
return function(frame, source)
  if frame:has "metric" then
    -- Ratios cannot be added up, so each row of --metric-only is a sample.
    return frame
      :derive({ better = literal "none" })
      :with_meta { parameters = present(frame, table.unpack(names.IDS)) }
  end
  local run_info = Pass.run_info[source]
  if not run_info.marked then frame = split_unmarked_runs(frame, source) end
  local counters = frame:derive { metric = col("event"):map(names.canonical) }
  local totals = add_up(without_repeats(counters, source))
  if run_info.runs[1] then
    totals = add_titles(totals, run_info.runs):concat(footer_times(run_info.runs))
  end
  return totals
    :derive({ better = literal "lower" })
    :with_meta { parameters = present(totals, "cgroup") }
end
