-- Measurements: one total for each event and run, over the intervals and the CPUs.
local moonstat = require "moonstat"
local names = require "moonstat.plugins.perf-stat.names"

local col, literal = moonstat.col, moonstat.literal

-- A gauge is a level and not a count, so it is averaged. Only power adds up over the sockets.
local POWER = { "W", "Watts", "mWatts" }
local GAUGES = { "'C", "°C", "C", "rpm", "V", "A", "%", table.unpack(POWER) }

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

---Separates runs that were appended with no heading by their list of counters, which repeats.
---@param counters moonstat.Frame
---@param source moonstat.Source
---@return moonstat.Frame
local function split_runs(counters, source)
  local groups = counters:group_by(present(counters, "event", "cgroup", table.unpack(names.IDS)))
  -- Two lines alone are more likely to be one event listed twice.
  if #counters < 2 * #groups or #counters <= 2 then return counters end
  local numbered = groups:number("list"):group_by("run"):number "place"
  if #numbered:where(col("list"):ne((col "place" - 1) // #groups + 1)) > 0 then return counters end
  source:note "the counters start over with no heading: each time is taken as a new run"
  return numbered:derive { run = "list" }
end

---@param counters moonstat.Frame
---@param source moonstat.Source
---@return moonstat.Frame
local function add_up(counters, source)
  local places = present(counters, "run", "metric", "cgroup", "interval", table.unpack(names.IDS))
  if #counters:group_by(places) < #counters then -- perhaps under two names
    source:note "an event is listed more than once in a run: its first count is taken"
    counters = counters:group_by(places):annotate("value", { "first" })
    counters = counters:distinct(places):derive { value = "first" }
  end
  local keys = present(counters, "run", "cgroup", "metric", "unit")
  local aggregates = { { "value", "sum", as = "value" }, { "value", "n", as = "counted" } }
  if counters:has "running" then
    table.insert(aggregates, { col "value" & col "running", "min", as = "running" })
  end
  if counters:has "variance" then table.insert(aggregates, { "variance", "n", as = "varies" }) end
  local totals = counters:group_by(keys):summarize(aggregates)
  local value, is_gauge = col "value", col("unit"):is_in(GAUGES)
  if #totals:where(is_gauge) > 0 then
    local readings =
      counters:where(is_gauge & value):distinct(present(counters, "interval", table.unpack(keys)))
    local counts = readings:group_by(keys):summarize { { "value", "n", as = "readings" } }
    totals = totals:join(counts, keys, { kind = "left" })
    value = value / (col("unit"):is_in(POWER) & col "readings" | is_gauge & col "counted" | 1)
  end
  -- Without a unit, a clock is in whole nanoseconds, or in old versions in milliseconds.
  -- A few whole units could be either.
  local is_clock = col("metric"):find "^[ct]%l+%-clock%f[:%z]"
  local is_few = col("value"):gt(0) & col("value"):lt(10000)
  local clock_unit = (col "value" % 1):gt(0) & literal "msec" | ~is_few & literal "ns"
  return totals:derive {
    value = col("counted"):gt(0) & value,
    unit = col "unit" | is_clock & clock_unit | literal(nil),
    statistic = totals:has "varies" and col("varies"):gt(0) & literal "mean" or literal(nil),
  }
end

---Adds the times in the footers. `--table` gives the repetitions, which are better than their mean.
---@param totals moonstat.Frame
---@param runs moonstat.Frame
---@param times moonstat.Frame
---@return moonstat.Frame
local function add_footers(totals, runs, times)
  local titles = runs:select("run", "command", "repeats"):rename { repeats = "count" }
  local means = runs:select("run", "elapsed", "user", "sys"):rename { elapsed = "time" }
  local is_listed = col("metric"):eq "time" & col("run"):is_in(times:column("run"):values())
  means = means:unpivot({ "time", "user", "sys" }):where(col "value" & ~is_listed)
  totals = totals:concat(means:derive { unit = literal "s" }):join(titles, "run")
  totals = totals:derive { statistic = col "count" & literal "mean" | col "statistic" }
  if #times == 0 then return totals end
  times = times:join(titles:drop "count", "run"):rename { elapsed = "value" }
  times =
    times:derive({ metric = literal "time", unit = literal "s" }):group_by("metric"):number "run"
  return totals:concat(times:with_meta { units = {} })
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
  local footers, has_files = frame.meta.footers, frame:has "file"
  -- Files that are read together have one run each, so they are added up as runs.
  if has_files then frame = frame:derive { run = col "file" } end
  if not frame.meta.has_headings and not frame:has "interval" then
    frame = split_runs(frame, source)
  end
  local totals = add_up(frame:derive { metric = col("event"):map(names.canonical) }, source)
  if footers then totals = add_footers(totals, footers[1], footers[2]) end
  if has_files then totals = totals:derive { file = col "run", run = 1 } end
  -- Different commands are different series, but a process has another id each time.
  local is_attached = footers and #footers[1]:where(col("command"):find "^%l+ id '") > 0
  local measurements = source:measurements(totals:derive { better = literal "lower" }, {
    parameters = { "cgroup" },
    context = not is_attached and { "command" } or nil,
    annotations = { "running", "command" },
  })
  if not footers or measurements.meta.parameters[#measurements.meta.parameters] == "command" then
    return measurements
  end
  return measurements:drop("command"):derive { command = measurements:column "command" } -- last
end
