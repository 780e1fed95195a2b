-- `moonstat.counters`: metrics that are derived, run by run, from counts under perf's event names.
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local counters = {}

---`{ "ipc", of = "instructions", per = "cycles" }`. Events are named without PMU or modifiers.
---@class moonstat.DerivedMetric
---@field [1] string Its name.
---@field of string|string[] The events of the numerator, which are added up.
---@field per string|string[]? Those of the denominator.
---@field formula (fun(...: number): number?)? Combines the counts of `of`, in place of their sum.
---@field scale number? A factor; 100 by default if the unit is `%`.
---@field unit string?
---@field expected boolean? Explains its absence even if perf was not asked for its events.

-- stylua: ignore
local METRIC_KEYS = {
  "string", of = "string|table", per = "string|table", formula = "function", scale = "number",
  unit = "string", expected = "boolean",
}

---Clocks belong to no PMU, and either may substitute for the other.
local CPU_CLOCKS = { ["task-clock"] = "cpu-clock", ["cpu-clock"] = "task-clock" }
local WALL_CLOCKS = list.set { "time", "duration_time" }

---Where an event counts.
---@alias moonstat.CounterScope { pmu: string?, modifiers: string }

---The counts of one run in one cgroup.
---@class moonstat.CounterRun
---@field rows table<string, table> by the event as `format_event` gives it
---@field scopes table<string, moonstat.CounterScope[]> by bare event
---@field shared { elapsed: table? } shared by the run's cgroups
---@field first table a row, for its keys

---Parses `cycles:u`, `cpu_core/cycles/u` and `cpu_core/cycles:u/`.
---@param event string
---@return string name
---@return moonstat.CounterScope
local function parse(event)
  local pmu, inner, outer = event:match "^([^/]+)/([^/]+)/:?(%a*)$"
  local name, modifiers = (inner or event):match "^(.+):([ukhIGHpPSDWebR]+)$"
  local letters = {}
  for letter in ((modifiers or "") .. (outer or "")):gmatch "." do
    letters[#letters + 1] = letter
  end
  table.sort(letters, function(left, right) return left > right end) -- `ku` is `uk`
  return name or inner or event, { pmu = pmu, modifiers = table.concat(letters) }
end

---@param name string
---@param scope moonstat.CounterScope
---@return string
local function format_event(name, scope)
  if WALL_CLOCKS[name] then return name end
  if scope.pmu and not CPU_CLOCKS[name] then
    return ("%s/%s/%s"):format(scope.pmu, name, scope.modifiers)
  end
  return scope.modifiers == "" and name or name .. ":" .. scope.modifiers
end

---@param measurements moonstat.Frame
---@param keys string[] of a run
---@return moonstat.CounterRun[]
local function runs_of(measurements, keys)
  local runs = {}
  for part in measurements:group_by(keys):frames() do
    local shared, by_cgroup = {}, {}
    for row in part:rows() do
      local name, scope = parse(row.metric)
      local run = by_cgroup[row.cgroup or ""]
      if not run then
        run = { rows = {}, scopes = {}, shared = shared, first = row }
        runs[#runs + 1], by_cgroup[row.cgroup or ""] = run, run
      end
      if WALL_CLOCKS[name] then
        shared.elapsed = name == "time" and row or shared.elapsed or row
      else
        run.rows[format_event(name, scope)] = row
        run.scopes[name] = list.union(run.scopes[name], { scope })
      end
    end
  end
  return runs
end

---@param metric moonstat.DerivedMetric
---@return string[]
local function inputs_of(metric) return list.union(list.of(metric.of), list.of(metric.per)) end

---The scopes in which a run has any input of a metric. A clock serves every PMU, so it makes a
---scope of its own only where there is no other.
---@param run moonstat.CounterRun
---@param metric moonstat.DerivedMetric
---@return moonstat.CounterScope[]
local function scopes_of(run, metric)
  local of_events, of_clocks, seen = {}, {}, {}
  for _, name in ipairs(inputs_of(metric)) do
    for _, scope in ipairs(run.scopes[name] or run.scopes[CPU_CLOCKS[name]] or {}) do
      local key = format_event(CPU_CLOCKS[name] and "clock" or "event", scope)
      if not seen[key] then table.insert(CPU_CLOCKS[name] and of_clocks or of_events, scope) end
      seen[key] = true
    end
  end
  return of_events[1] and of_events or of_clocks
end

---@param run moonstat.CounterRun
---@param name string
---@param scope moonstat.CounterScope
---@return table? row
local function find_input(run, name, scope)
  if WALL_CLOCKS[name] then return run.shared.elapsed end
  local row = run.rows[format_event(name, scope)]
  if row and row.value or not CPU_CLOCKS[name] then return row end
  return run.rows[format_event(CPU_CLOCKS[name], scope)] or row
end

---@param ... number
---@return number
local function sum(...)
  local total = 0.0
  for _, count in ipairs { ... } do
    total = total + count
  end
  return total
end

---@param metric moonstat.DerivedMetric
---@param counts table<string, number>
---@param scope moonstat.CounterScope
---@return number? value
---@return string? reason
local function compute(metric, counts, scope)
  local function counts_of(names)
    return table.unpack(list.map(list.of(names), function(name) return counts[name] end))
  end
  local divisor = metric.per and sum(counts_of(metric.per)) or 1
  if divisor == 0 then
    local events = list.map(
      list.of(metric.per),
      function(name) return format_event(name, scope) end
    )
    return nil, table.concat(events, " + ") .. " is 0"
  end
  local dividend = (metric.formula or sum)(counts_of(metric.of))
  if type(dividend) ~= "number" or dividend ~= dividend or math.abs(dividend) == math.huge then
    return nil, "the formula gives no number"
  end
  return dividend * (metric.scale or metric.unit == "%" and 100 or 1) / divisor
end

---A metric in one run and scope. It inherits multiplexing and `statistic` from its inputs.
---@param run moonstat.CounterRun
---@param metric moonstat.DerivedMetric
---@param scope moonstat.CounterScope
---@return table cells
---@return string[] reasons why there is no value
local function evaluate(run, metric, scope)
  local cells = { metric = format_event(metric[1], scope), unit = metric.unit }
  local counts, reasons = {}, {}
  for _, name in ipairs(inputs_of(metric)) do
    local row = find_input(run, name, scope)
    if row and row.value and (CPU_CLOCKS[name] or WALL_CLOCKS[name]) and row.unit ~= "s" then
      -- Some versions of perf mean milliseconds by it, and others nanoseconds.
      reasons[#reasons + 1] = format_event(name, scope) .. " has no unit"
    elseif row and row.value then
      counts[name], cells.statistic = row.value * 1.0, cells.statistic or row.statistic
      if row.running then cells.running = math.min(row.running, cells.running or 100) end
    else
      reasons[#reasons + 1] = format_event(name, scope)
        .. (row and " was not counted" or " is missing")
    end
  end
  if not reasons[1] then
    cells.value, reasons[1] = compute(metric, counts, scope)
  end
  return cells, reasons
end

---Whether a name that the user gave refers to a metric: `ipc` also matches `cpu_core/ipc/u`.
---@param name string
---@param metric string
---@return boolean
local function refers_to(name, metric)
  return name:lower() == metric:lower() or name:lower() == parse(metric):lower()
end

---@param asked string[]
---@param known string[]
---@return fun(metric: string): boolean
local function metric_filter(asked, known)
  local names = {}
  local function is_known(name)
    return list.filter(known, function(metric) return refers_to(name, metric) end)[1] ~= nil
  end
  for _, word in ipairs(asked) do
    -- A comma may separate names, or be part of one.
    for _, name in ipairs(is_known(word) and { word } or text.split(word)) do
      if not is_known(name) then errors.input(nil, nil, errors.unknown("metric", name, known)) end
      names[#names + 1] = name
    end
  end
  return function(metric)
    return not asked[1]
      or list.filter(names, function(name) return refers_to(name, metric) end)[1] ~= nil
  end
end

---Checks the definitions. A later one replaces an earlier one with the same name.
---@param metrics moonstat.DerivedMetric[]
---@return moonstat.DerivedMetric[]
local function validate(metrics)
  local kept, positions = {}, {}
  for _, metric in ipairs(metrics) do
    if type(metric) ~= "table" or type(metric[1]) ~= "string" or not metric.of then
      errors.misuse 'a metric should be like { "ipc", of = "instructions", per = "cycles" }'
    end
    errors.check_options(metric, METRIC_KEYS, "metric key")
    for _, name in ipairs(inputs_of(metric)) do
      errors.expect(name, "string", "an event of " .. metric[1])
    end
    positions[metric[1]] = positions[metric[1]] or #kept + 1
    kept[positions[metric[1]]] = metric
  end
  return kept
end

---Why a metric has no value in a run.
---@alias moonstat.CounterGap { metric: string, reason: string, file: string }

---Says in one note why metrics are absent, and where if that is not in every file.
---@param gaps moonstat.CounterGap[]
---@param file_count integer
local function explain(gaps, file_count)
  if not gaps[1] then return end
  local clauses = {}
  for part, key in frames.from_rows(gaps):group_by("reason"):frames() do
    local metrics = list.union(part:column("metric"):values())
    local files = list.union(part:column("file"):values())
    local place = #files < file_count and " in " .. text.names(files, 2) or ""
    clauses[#clauses + 1] = ("%s (%s%s)"):format(table.concat(metrics, ", "), key.reason, place)
  end
  diagnostics.note("not derived: " .. table.concat(clauses, "; "))
end

---Whether the choice of events suggests that the user wanted a metric. Nearly every run has
---cycles, instructions or a clock, so those suggest nothing about the metrics that they divide.
---@param metric moonstat.DerivedMetric
---@param listed table<string, boolean> the bare events of all the runs, counted or not
---@return boolean
local function is_implied(metric, listed)
  local function is_absent(name) return not (listed[name] or listed[CPU_CLOCKS[name]]) end
  local function is_absent_clock(name)
    return (CPU_CLOCKS[name] or WALL_CLOCKS[name]) and is_absent(name)
  end
  return not list.filter(list.of(metric.of), is_absent)[1]
    and not list.filter(list.of(metric.per), is_absent_clock)[1]
end

---@param runs moonstat.CounterRun[]
---@return table<string, boolean>
local function listed_events(runs)
  local listed = {}
  for _, run in ipairs(runs) do
    for name in pairs(run.scopes) do
      listed[name] = true
    end
    if run.shared.elapsed then
      listed.time, listed.duration_time = true, true
    end
  end
  return listed
end

---@param runs moonstat.CounterRun[]
---@param metrics moonstat.DerivedMetric[]
---@param keys string[] the cells that a derived row takes from its run
---@param explain_all boolean whether to explain even a metric whose events were never asked of perf
---@return table[] rows
---@return moonstat.CounterGap[]
local function derive_all(runs, metrics, keys, explain_all)
  local rows, gaps, listed = {}, {}, listed_events(runs)
  local function add(run, metric, scope)
    local cells, reasons = evaluate(run, metric, scope)
    for _, key in ipairs(keys) do
      cells[key] = run.first[key]
    end
    if cells.value then return table.insert(rows, cells) end
    if not (explain_all or metric.expected or is_implied(metric, listed)) then return end
    for _, reason in ipairs(reasons) do
      gaps[#gaps + 1] = { metric = cells.metric, reason = reason, file = run.first.file }
    end
  end
  for _, metric in ipairs(metrics) do
    for _, run in ipairs(runs) do
      local scopes = scopes_of(run, metric)
      local has_no_events = not next(run.rows) -- it may have an elapsed time, and no more
      local is_asked_for = explain_all or metric.expected
      if not scopes[1] and (is_asked_for and not has_no_events or WALL_CLOCKS[metric.of]) then
        scopes = { { modifiers = "" } }
      end
      for _, scope in ipairs(scopes) do
        add(run, metric, scope)
      end
    end
  end
  return rows, gaps
end

---@class moonstat.DeriveOptions
---@field metric string|string[]? Keeps only these metrics, counted or derived.
---@field by string|string[]? More columns that distinguish runs.
---@field quiet boolean? Keeps the note about missing inputs off standard error.

---The measurements, and below them each derived metric in each run that has its inputs. Inputs are
---paired only within one PMU, set of modifiers and cgroup.
---@param measurements moonstat.Frame
---@param metrics moonstat.DerivedMetric[]
---@param options moonstat.DeriveOptions?
---@return moonstat.Frame
function counters.derive(measurements, metrics, options)
  frames.expect(measurements, "the measurements")
  errors.expect(metrics, "table", "the metrics")
  options = errors.check_options(
    options,
    { metric = "string|table", by = "string|table", quiet = "boolean" }
  )
  metrics = validate(metrics)
  local asked, names =
    list.of(options.metric), list.map(metrics, function(entry) return entry[1] end)
  -- `count` keeps the repetitions that --table lists apart from the means of their run.
  local keys = list.union(
    list.of(options.by),
    { "benchmark", "file", "run", "count" },
    measurements.meta.parameters
  )
  local runs = runs_of(measurements, list.without(keys, { "cgroup" }))
  local rows, gaps = derive_all(runs, metrics, keys, asked[1] ~= nil)

  local all = measurements:concat(frames.from_rows(rows))
  local underived = list.map(gaps, function(gap) return gap.metric end)
  local is_chosen = metric_filter(
    asked,
    list.union(all:distinct("metric"):column("metric"):values(), names, underived)
  )
  if not options.quiet then
    explain(
      list.filter(gaps, function(gap) return is_chosen(gap.metric) end),
      #measurements:distinct "file"
    )
  end
  return all
    :where(expression.column("metric"):map(is_chosen))
    :with_meta { units = { value = true } }
end

return counters
