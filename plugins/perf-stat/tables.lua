-- The tables of a file, each made on demand from one pass over its records.
local Reading = require "moonstat.plugins.perf-stat.reading"
local moonstat = require "moonstat"

local col, literal, has_cells = moonstat.col, moonstat.literal, Reading.has_cells

local PLACE = "run interval cpu core die socket node cache cluster thread "
local COUNTER_COLUMNS = PLACE .. "cpus event value unit cgroup variance runtime running file"
local METRIC_COLUMNS = PLACE .. "event group cgroup metric value running"
local ALWAYS = { run = true, event = true, value = true, unit = true, metric = true }
local FOOTERS = { ["time elapsed"] = "elapsed", user = "user", sys = "sys" }
local TOTALS, FOOTER = 1e18, 2e18 -- on the clock of a run, these come after any interval

---@param frame moonstat.Frame
---@param order string the names of all the table's columns
---@param reading perf.Reading
---@return moonstat.Frame
local function arrange(frame, order, reading)
  local kept = {}
  for name in order:gmatch "%S+" do
    if ALWAYS[name] and not frame:has(name) then frame = frame:derive { [name] = literal(nil) } end
    local is_used = ALWAYS[name] or has_cells(frame, name)
    if is_used and (name == "interval" or name == "group") and frame:column(name)[1] == nil then
      is_used = moonstat.stats.n(frame:column(name)) > 0
    end
    if is_used and reading:wants(name) then kept[#kept + 1] = name end
  end
  return frame:select(kept)
end

---A run starts at a heading, or where the clock goes back: `2>>` leaves nothing between runs.
---@param records moonstat.Frame
---@param source moonstat.Source
---@return moonstat.Frame
local function number_runs(records, source)
  if records:has "file" then return records:derive { run = 1 } end -- files of one run each
  local marks = records
  if not records:has "interval" or moonstat.stats.n(records:column "interval") < #records then
    local clock = col "event" & TOTALS
    if records:has "seconds" then clock = col "seconds" & FOOTER | clock end
    if records:has "interval" then clock = col "interval" | clock end
    marks = records:derive({ interval = clock }):fill_down "interval"
  end
  marks = marks:derive { was = Reading.above(marks, "interval") }
  local restarts, is_headed = col("interval"):lt(col "was"), literal(false)
  if has_cells(records, "heading") then
    marks = marks:derive { last = Reading.above(marks, "heading") }
    is_headed = col("heading"):gt(col "last" | 0)
  end
  marks = marks:derive { starts = restarts | is_headed }
  local starts = marks:where "starts"
  if #starts == 0 then return records:derive { run = 1 } end
  if #starts:where(~is_headed & col("was"):lt(FOOTER)) > 0 then
    source:note "the counters start over with no heading: each time is taken as a new run"
  end
  local runs = marks:group_by("starts"):number("run"):derive { run = "starts and run + 1 or nil" }
  return records:derive { run = runs:fill_down("run"):derive({ run = "run or 1" }):column "run" }
end

---Only the text format has the percent sign of `% of all branches`.
---@param label string
---@return string?
local function tidy_label(label)
  label = label:gsub("^%-?nan%f[ %%]", ""):gsub("^%-?inf%f[ %%]", ""):match "%S.*%f[%s%z]"
  return label and label ~= "(null)" and (label:gsub("^%% ?(%a)", "%1")) or nil
end

---@param records moonstat.Frame
---@return moonstat.Frame # with the `command` and the `repeats` that each `title` gives
local function titled(records)
  local function repeats(title) return tonumber(title:match " %((%d+) runs%)$" or "") end
  local function command(title)
    title = title:gsub(" %(%d+ runs%)$", "")
    return title:match "^'(.*)'$" or title
  end
  return records:derive { command = col("title"):map(command), repeats = col("title"):map(repeats) }
end

---@param records moonstat.Frame of the text format
---@return moonstat.Frame runs, moonstat.Frame times
local function runs_of(records)
  local firsts = { { "title", "first", as = "title" } }
  for words, name in pairs(FOOTERS) do
    firsts[#firsts + 1] =
      { col("footer"):eq(words) & col "seconds" | literal(nil), "first", as = name }
  end
  local runs = titled(records:group_by("run"):summarize(firsts)):select(
    "run",
    "command",
    "repeats",
    "elapsed",
    "user",
    "sys"
  )
  local times = records:select("run", "seconds", "footer"):where "seconds and not footer"
  times = times:group_by("run"):number("repetition"):rename { seconds = "elapsed" }
  return runs:with_meta { units = { elapsed = "s", user = "s", sys = "s" } },
    times:select("run", "repetition", "elapsed"):with_meta { units = { elapsed = "s" } }
end

---@param source moonstat.Source
---@param request moonstat.Request
---@param form "json"|"csv"|"text"
---@param separator string?
---@return moonstat.Tables
return function(source, request, form, separator)
  local function read(columns, with_metrics)
    local reading = Reading.new(source, columns, with_metrics)
    local parser = require("moonstat.plugins.perf-stat." .. form)
    local records = (form ~= "csv" and parser.read or parser)(reading, separator)
    reading:finish()
    if not records:has "event" then records = records:derive { event = literal(nil) } end
    local timed = records:has "interval" and moonstat.stats.n(records:column "interval") or 0
    local is_mixed = timed > 0 and timed < #records
    if is_mixed or reading:wants "run" then records = number_runs(records, source) end
    if not is_mixed then return records, reading end
    -- The totals of `-I --summary` have no time, in a run that has times.
    local timed_runs = records:select("run", "interval"):where("interval"):distinct "run"
    return records, reading, ~col "interval" & col("run"):is_in(timed_runs:column("run"):values())
  end
  local function counters_of(records)
    return moonstat.stats.n(records:column "event") < #records and records:where "event" or records
  end
  local tables = { main = "counters" }

  function tables.counters()
    local records, reading, is_total = read(request.columns, false)
    local counters = counters_of(is_total and records:where(~is_total) or records)
    if #records == 0 and form ~= "text" then source:note "the file holds no counts" end
    counters = arrange(counters, COUNTER_COLUMNS, reading)
    if not request.measurements then return counters end
    local has_headings = has_cells(records, "heading") or source.head:find "^# started on "
    if records:has "file" then records = records:derive { run = col "file" } end
    local footers = form == "text" and { runs_of(records) }
    return counters:with_meta { footers = footers, has_headings = form == "text" or has_headings }
  end

  function tables.totals()
    local records, reading, is_total = read(request.columns, false)
    local totals = is_total and records:where(is_total) or records:head(0)
    return arrange(counters_of(totals), COUNTER_COLUMNS, reading)
  end

  function tables.metrics()
    local records, reading = read(request.columns, true)
    if not has_cells(records, "metric") then
      return arrange(moonstat.frame {}, METRIC_COLUMNS, reading)
    end
    records = Reading.with_leads(records)
    for _, name in ipairs { "event", "group", "cgroup", "running" } do
      if records:has(name) then records = records:group_by("lead"):fill_down(name) end
    end
    records = records:derive {
      metric = col("metric"):map(tidy_label),
      value = records:has "metric_value" and col "metric_value" or literal(nil),
    }
    return arrange(records:where "metric", METRIC_COLUMNS, reading)
  end

  if form == "text" then
    function tables.runs() return (runs_of((read({ "run" }, false)))) end
    function tables.times() return (select(2, runs_of((read({ "run" }, false))))) end
  end
  return tables
end
