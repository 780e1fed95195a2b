-- The tables of a file, each made on demand from one pass over its records.
local Pass = require "moonstat.plugins.perf-stat.pass"
local moonstat = require "moonstat"

local col = moonstat.col

local PLACE = "run interval cpu core die socket node cache cluster thread "
local COUNTER_COLUMNS = PLACE .. "cpus event value unit cgroup variance runtime running"
local METRIC_COLUMNS = PLACE .. "event group cgroup metric value running"
local ALWAYS = { run = true, event = true, value = true, unit = true, metric = true }

---@param frame moonstat.Frame
---@param order string the names of all the table's columns
---@param wanted string[]?
---@return moonstat.Frame
local function arrange(frame, order, wanted)
  local is_wanted, kept = {}, {}
  for _, name in ipairs(wanted or {}) do
    is_wanted[name] = true
  end
  for name in order:gmatch "%S+" do
    if not wanted or is_wanted[name] then
      if ALWAYS[name] and not frame:has(name) then
        frame = frame:derive { [name] = moonstat.literal(nil) }
      end
      if frame:has(name) then kept[#kept + 1] = name end
    end
  end
  return frame:select(kept)
end

---The condition for the totals of `-I --summary`: records with no time, in a run that has times.
---@param records moonstat.Frame
---@return moonstat.Expression? # nil if there are none
local function totals_in(records)
  if not records:has "interval" then return nil end
  local untimed = col("interval"):is_missing()
  local count = #records:select("interval"):where(untimed)
  if count == 0 or count == #records then return nil end
  if not records:has "run" then return untimed end
  local timed_runs = records:group_by("run"):summarize("interval", { "n" }):where "n > 0"
  return untimed & col("run"):is_in(timed_runs:column("run"):values())
end

---@param frame moonstat.Frame
---@param name string
---@return moonstat.Frame # without that column, if it has nothing in it
local function drop_if_empty(frame, name)
  if not frame:has(name) or frame:column(name)[1] ~= nil then return frame end
  return #frame:select(name):where(col(name):is_present()) == 0 and frame:drop(name) or frame
end

---Gives each further metric the cells of the counter or group above it.
---@param records moonstat.Frame
---@return moonstat.Frame
local function fill_down(records)
  for _, name in ipairs { "event", "group" } do
    if not records:has(name) then records = records:derive { [name] = moonstat.literal(nil) } end
  end
  local leads =
    records:derive({ leads = col("event"):is_present() | col("group"):is_present() }):column "leads"
  local filled = {}
  for _, name in ipairs { "event", "group", "cgroup", "running" } do
    if records:has(name) and records:column(name).type ~= "empty" then
      local cells, place, last = records:column(name), 0, nil
      local function next_cell()
        place = place + 1
        if leads[place] or cells[place] ~= nil then last = cells[place] end
        return last
      end
      filled[name] = records:select({}):derive({ cell = next_cell }):column "cell"
    end
  end
  return records:derive(filled)
end

---Only the text format has the percent sign of `% of all branches`.
---@param label string
---@return string?
local function tidy_label(label)
  if label == "" or label == "(null)" then return nil end
  return (label:gsub("^%% ?(%a)", "%1"))
end

---@param records moonstat.Frame
---@return moonstat.Frame
local function metrics_of(records)
  if not records:has "metric" then return moonstat.frame {} end
  local metrics = fill_down(records):derive {
    metric = col("metric"):map(tidy_label),
    group = col("group"):map(tidy_label),
    value = records:has "metric_value" and col "metric_value" or moonstat.literal(nil),
  }
  return drop_if_empty(drop_if_empty(metrics:where "metric", "group"), "interval")
end

---@param runs table[]
---@return moonstat.Frame
local function times_of(runs)
  local rows = {}
  for _, run in ipairs(runs) do
    for repetition, elapsed in ipairs(run.times) do
      rows[#rows + 1] = { run = run.run, repetition = repetition, elapsed = elapsed }
    end
  end
  return moonstat.frame(
    rows,
    { columns = { "run", "repetition", "elapsed" }, meta = { units = { elapsed = "s" } } }
  )
end

---@param runs table[]
---@return moonstat.Frame
local function runs_of(runs)
  return moonstat.frame(runs, {
    columns = { "run", "command", "repeats", "elapsed", "user", "sys" },
    meta = { units = { elapsed = "s", user = "s", sys = "s" } },
  })
end

---@param source moonstat.Source
---@param request moonstat.Request
---@param form "json"|"csv"|"text"
---@param separator string?
---@return moonstat.Tables
return function(source, request, form, separator)
  local function read(columns, with_metrics)
    local pass = Pass.new(source, columns, with_metrics, separator)
    local records = require("moonstat.plugins.perf-stat." .. form)(pass)
    pass:finish()
    return records, pass
  end
  local tables = { main = "counters" }

  function tables.counters()
    local records, pass = read(request.columns, false)
    if #records == 0 and not pass.runs then source:note "the file holds no counts" end
    Pass.run_info[source] = { runs = pass.runs or {}, marked = pass.marked }
    local is_total = totals_in(records)
    if is_total then records = records:where(~is_total) end
    return arrange(drop_if_empty(records, "interval"), COUNTER_COLUMNS, request.columns)
  end

  function tables.totals()
    local records = read(request.columns, false)
    local is_total = totals_in(records)
    local totals = is_total and records:where(is_total) or records:head(0)
    return arrange(drop_if_empty(totals, "interval"), COUNTER_COLUMNS, request.columns)
  end

  function tables.metrics()
    local columns = request.columns
      and { "group", "metric", "metric_value", table.unpack(request.columns) }
    return arrange(metrics_of((read(columns, true))), METRIC_COLUMNS, request.columns)
  end

  if form == "text" then
    function tables.runs() return runs_of(select(2, read(nil, false)).runs) end
    function tables.times() return times_of(select(2, read(nil, false)).runs) end
  end
  return tables
end
