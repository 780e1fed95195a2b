-- Go's benchmark format: https://go.dev/design/14313-benchmark-format
--
-- Go prints a name and a tab, runs the benchmark, and then prints the numbers, so whatever the
-- benchmark prints comes between them. With -v it first announces the name on a line of its own.
local moonstat = require "moonstat"

local col = moonstat.col

---@class go.Report
---@field rows moonstat.Frame a `name`, `value` and `unit` for each pair, or an `error`
---@field configurations table<string, table<string, string>> by the rows' `configuration`
---@field keys string[] of the configurations, in the order of appearance
---@field has_key table<string, true>
---@field units table<string, table<string, string>> what `Unit` lines say

local NAME, LOG = "^(Benchmark%f[^%l]%S*)", "^%s+%S+%.go:%d+: (.+)"
local RESULT = NAME .. "%s+(%d+)%s+(.*)"
local SETTING, IDLE = "^(%l[^%s%u:]*):%f[%s\0]%s*(.*)", { false, "failed" }
local NAMELESS = "a result without a benchmark's name at the start"
local PAIRS = {
  pattern = "([-+%d.IiN]%S*)%s+([%d.]*[^%s%d.]%S*)",
  fields = { { "value", type = "number" }, "unit" },
}

-- stylua: ignore
local FIELDS = {
  { "name", type = "text" }, { "unit", type = "text" }, { "text", type = "text" },
  { "log", type = "text" }, { "reason", type = "text" },
}

---Changes one setting. Equal configurations get the same key.
---@param report go.Report
---@param configuration string?
---@param key string
---@param value string?
---@return string
local function configure(report, configuration, key, value)
  local settings, words = { [key] = value }, {}
  if value and not report.has_key[key] then
    report.keys[#report.keys + 1], report.has_key[key] = key, true
  end
  for _, name in ipairs(report.keys) do
    if name ~= key then settings[name] = (report.configurations[configuration] or {})[name] end
    words[#words + 1] = settings[name] and name .. ":" .. settings[name]
  end
  configuration = table.concat(words, "\n")
  report.configurations[configuration] = settings
  return configuration
end

---Lines that are not results give rows with an `event`, for `find_failures`.
---@param source moonstat.Source
---@param report go.Report
---@return moonstat.Rule[]
local function rules_for(source, report)
  local known = {} -- by a line and the configuration before it, since files repeat them
  local function set(captures, number, context)
    local step = captures[1] .. "\n" .. (context.configuration or "")
    if not known[step] then
      local key, value = captures[1]:match(SETTING)
      if not key or source:check_crash(number, captures[1]) then return end
      known[step] = configure(report, context.configuration, key, value:match "^.*%S")
    end
    context.configuration = known[step]
  end
  local function describe_unit(captures)
    report.units[captures[1]] = report.units[captures[1]] or {}
    for key, value in captures[2]:gmatch "(%S+)=(%S+)" do
      report.units[captures[1]][key] = value
    end
  end
  local function start(rest)
    local rule =
      { pattern = "^(" .. NAME:sub(2) .. rest .. ".*)", fields = { { "text", from = 1 } } }
    rule.context = { { "started", from = 2 } }
    rule.set, rule.count, rule.enter = { event = "start" }, "start", "started"
    return rule
  end
  -- stylua: ignore
  return {
    { pattern = RESULT, within = "started", fields = { "name", "iterations" }, each = PAIRS,
      clear = { "started" }, enter = false },
    { pattern = RESULT, fields = { "name", "iterations" }, each = PAIRS, enter = false },
    { pattern = "^ *(%d+) *\t(.*)", within = "started", fields = { "iterations" }, each = PAIRS,
      set = { joined = true }, enter = false },
    { pattern = "%-%-%- ([FS]%u+): (Benchmark%S*)", fields = { "event", "text" }, enter = "failed" },
    start " *\t", start "%s+%d", start "%s.*%d ns/op",
    { pattern = NAME .. "%s*$", context = { "announced" }, count = "start", clear = { "log" }, enter = false },
    { pattern = LOG, within = "failed", fields = { "reason" }, extends = true, enter = false },
    { pattern = LOG, context = { "log" } },
    { pattern = "^ok%s+%S+%s+[%d(]", clear = { "announced", "started" }, enter = false },
    { pattern = "^FAIL%s+(%S.*)", fields = { "text" }, set = { event = "package" }, enter = false },
    { pattern = "^ *%d+ *\t *%S+ %S", within = IDLE, warn = NAMELESS },
    { pattern = "%d%s+[%d.]+ ns/op", within = IDLE, warn = NAMELESS },
    { pattern = "^Unit%s+(%S+)(.*)", within = IDLE, call = describe_unit },
    { pattern = "(.+)", crash = true, fields = { "text" }, set = { event = "output" }, call = set },
    { pattern = "^(%l[^%s%u:]*:.*)", within = IDLE, call = set, enter = false },
    { pattern = "%S", within = "failed", enter = false },
  }
end

---@param source moonstat.Source
---@param report go.Report
---@param events moonstat.Frame without the starts that got their numbers
---@return table[] rows
local function find_failures(source, report, events)
  local failures, waiting, has_failed, ended = {}, nil, false, nil
  local function abandon()
    if not waiting then return end
    source:warn(waiting.line, ("skipped: %s has no readable result"):format(waiting.started))
    waiting = nil
  end
  for event in events:rows() do
    local kind, text, name, reason = event.event, event.text or "", nil, nil
    if waiting and (waiting.start ~= event.start or not event.started) then abandon() end
    waiting = kind == "start" and event or waiting
    local announced = ended ~= event.start and event.announced or nil
    local running = waiting and waiting.started or announced
    if kind == "FAIL" or kind == "SKIP" then
      if waiting and waiting.started:sub(1, #text) ~= text then abandon() end
      if kind == "SKIP" then source:note(text .. " was skipped", event.line) end
      name, reason = kind == "FAIL" and text, event.reason or announced and event.log or "failed"
      waiting, ended = nil, event.start
    elseif kind == "package" then
      local package = text:match "%S+"
      name, reason = not has_failed and (running or package), text:match "%[(.*)%]"
      if has_failed then
        abandon()
      else
        event.configuration = configure(report, event.configuration, "pkg", package)
      end
      waiting, ended = nil, event.start
    elseif running and source:check_crash(event.line, text) then
      name, reason, waiting, ended =
        running, kind == "start" and text:match "%s+(.*)" or text, nil, event.start
    end
    has_failed = kind ~= "package" and (has_failed or name)
    local row = { line = event.line, configuration = event.configuration }
    row.name, row.error = name, reason or "the package failed"
    failures[#failures + 1] = name and row or nil
  end
  abandon()
  return failures
end

---A file that is cut within its last unit would otherwise seem to have a new metric.
---@param source moonstat.Source
---@param rows moonstat.Frame
---@return moonstat.Frame
local function drop_truncated_unit(source, rows)
  local lines, units, last = rows:column "line", rows:column "unit", #rows
  local unit, previous, in_last = units[last], nil, {}
  for row = last, 1, -1 do
    local other = units[row]
    previous = previous or lines[row] ~= lines[last] and lines[row]
    if not previous then
      in_last[other] = true
    elseif lines[row] ~= previous then
      break
    elseif not in_last[other] and other:sub(1, #unit) == unit then
      if #rows:select("unit"):where(col("unit"):eq(unit)) > 1 then break end
      source:warn(lines[last], ("skipped: the value in '%s' seems truncated"):format(unit))
      return rows:head(last - 1)
    end
  end
  return rows
end

---Of several files, those with events or a unit that may be truncated are left to be read alone.
---@param rows moonstat.Frame
---@return moonstat.Frame
local function plain_files(rows)
  local units, stems = rows:select("unit"):distinct():where("unit"):column("unit"):values(), {}
  table.sort(units)
  for index = 2, #units do
    stems[units[index - 1]] = units[index]:find(units[index - 1], 1, true) == 1 or nil
  end
  local is_odd = col "event" | col("unit"):map(function(unit) return stems[unit] and unit end)
  local odd = rows:select("file", "event", "unit"):where(is_odd):column("file"):values()
  return odd[1] and rows:where(~col("file"):is_in(odd)) or rows
end

---@param source moonstat.Source
---@param has_iterations boolean
---@return go.Report
return function(source, has_iterations)
  local report = { configurations = {}, keys = {}, has_key = {}, units = {} }
  local kept =
    { "line", "name", "value", "unit", "configuration", has_iterations and "iterations" or nil }
  -- stylua: ignore
  local rows = source:match {
    rules = rules_for(source, report), fields = FIELDS, unmatched = "ignore", line = "line",
    columns = { "event", "text", "start", "started", "joined", "announced", "log", "reason", table.unpack(kept) },
  }
  if not rows:has "configuration" then
    rows = rows:derive { configuration = moonstat.literal(nil) }
  end
  if rows:has "file" then
    report.rows = plain_files(rows):select("file", kept):derive { error = moonstat.literal(nil) }
    return report
  end
  local failures = {}
  if rows:column("event").type ~= "empty" then
    local finished = rows:select("start", "joined"):where("joined"):distinct()
    local events = rows:where("event"):drop("joined"):join(finished, "start", { kind = "left" })
    failures = find_failures(source, report, events:where "not (joined and event == 'start')")
    rows = rows:derive({ name = col "name" | col "started" }):select(kept):where "unit"
  end
  rows = drop_truncated_unit(source, rows:select(kept))
  report.rows = rows:concat(
    moonstat.frame(failures, { columns = { "line", "name", "configuration", "error" } })
  )
  if failures[1] then report.rows = report.rows:sort "line" end
  return report
end
