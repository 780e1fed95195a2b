-- `perf stat -x`. There is no header and no quoting, so each field is known by its shape:
-- [time] [id [cpus]] value unit event [cgroup] [variance%] runtime running metric label
local Reading = require "moonstat.plugins.perf-stat.reading"
local moonstat = require "moonstat"
local names = require "moonstat.plugins.perf-stat.names"

local col = moonstat.col

---@param text string from the value to the run time
---@param separator string
---@return table?
local function parse_name(text, separator)
  local between, cells = separator:gsub("%p", "%%%0"), {}
  text = text:gsub('"', ""):gsub("^<not %a+>", ""):gsub(between .. "%-?%a+%%$", "")
  local rest, variance = text:match("^(.-)" .. between .. "(%d+[.,]%d+)%%$")
  local unit, name = (rest or text):match("^" .. between .. "(.-)" .. between .. "(.+)")
  if not name then return nil end
  cells.unit, cells.event, cells.variance = unit:match "%S.*%f[%s%z]", name, names.number(variance)
  -- The separator may be part of the event: `cpu/event=1,umask=2/`, `cycles:u`, `cs [software]`.
  for place, after in name:gmatch("()" .. between .. "()") do
    local event, cgroup = name:sub(1, place - 1), name:sub(after)
    local is_open = select(2, event:gsub("/", "")) % 2 == 1 and not event:find "^mem:"
    local is_suffix = separator == " " and cgroup:find "^[%[(]"
      or separator == ":" and cgroup:find "^%a"
    if not is_open and not is_suffix then
      if cgroup:find(between) or tonumber(cgroup) then return nil end
      cells.event, cells.cgroup = event, cgroup:match ".+"
      break
    end
  end
  -- Events with an unusual unit come from drivers, and are never plain words.
  local is_plain = not cells.event:find "[%p%d]" and not names.is_event(cells.event)
  if cells.unit and not names.UNITS[cells.unit] and is_plain then return nil end
  return cells.event:find "%a" and not unit:find "^%d" and cells or nil
end

---@param reading perf.Reading
---@param separator string
---@return moonstat.Rule[], string mark
local function rules_for(reading, separator)
  local head, bytes = reading.source.head, separator:gsub("%p", "%%%0")
  -- A spreadsheet that saves the file again adds quotes.
  local is_quoted = head:find('"' .. separator, 1, true) and head:find(separator .. '"', 1, true)
  local quote = is_quoted and '"?' or ""
  local between, gaps = quote .. bytes .. quote, bytes .. quote:sub(1, 1)
  local runtime = between .. "%d+" .. between
  local mark = head:match(runtime .. "100([.,])00%f[%D]")
    or head:match("%a[^\n]-" .. runtime .. "%d+([.,])%d%d%f[%D]")
  local percent = "%d+%" .. (mark or ".") .. "%d%d"

  local start = "^" .. quote .. " *"
  local timed = { start .. Reading.STAMP .. between, "second", "nanosecond", needs = Reading.STAMP }
  local after_output =
    { " " .. Reading.STAMP .. between, "second", "nanosecond", needs = timed.needs }
  local ids = {
    { "" },
    { "(CPU%d+)" .. between, "id", needs = "CPU%d" },
    { "([SN]%d[%w-]*" .. between .. "%d+)" .. between, "id", needs = "[SN]%d" },
    { "(.-%-C?%d+)" .. between, "id", needs = "%-C?%d" },
  }
  local count = { "%f[%d<](%d*%" .. (mark or ".") .. "-%d*)", { "value", type = "number" } }
  -- This has `<not counted>` too, if there is no value.
  local name = { ("([<%s][^%%d<%s]*[%s][^%s]*.-)"):format(gaps, gaps, gaps, gaps), "name" }
  local times = {
    between .. "(%d+)" .. between .. "(" .. percent .. ")%f[%D]",
    { "runtime", type = "integer" },
    { "running", type = "number" },
  }
  local metric = { ("[%s]*([%%d.]*)[%s]*(.*)"):format(gaps, gaps), "metric_value", "metric" }
  local tail = times
  if not mark then -- old versions stop after the event
    tail = { "$" }
  elseif head:sub(1, 4096):find(percent .. between .. percent .. "%%") then -- as in perf's manual
    local variance = { "variance", type = "number" }
    tail = { times[1] .. between .. "(" .. percent .. ")%%", times[2], times[3], variance }
  end

  local rules = { { pattern = "^" .. quote .. "# started on ", count = "heading" } }
  local function add(...) rules[#rules + 1] = reading:rule(...) end
  local summary = { start .. "summary" .. between, needs = "summary" }
  for _, time in ipairs { timed, summary, { start }, after_output } do
    for _, id in ipairs(ids) do
      add(time, id, count, name, tail, mark and reading.with_metrics and metric or { "" })
    end
    if time == timed or time[1] == start then -- further metrics, whose padding varies
      add(time, { "(.-)", "id" }, times, { between:rep(3) }, metric)
      add(time, { "(.-)" .. between:rep(4), "id" }, metric)
    end
  end
  if mark then
    add({ "^([^" .. bytes .. "]-%a%a[^" .. bytes .. "]-)", "output" }, count, name, tail, metric)
  end
  rules[#rules + 1] = reading:other_lines {
    start .. "[CSN]P?U?%d[%w-]*" .. between,
    start .. "%d[%w.,]*" .. between .. between,
    start .. "%d[%w.,]*" .. between .. "[mn]se?c?%f[%W]",
    between .. between .. ".*" .. times[1],
  }
  return rules, mark or "."
end

---@param reading perf.Reading
---@param separator string
---@return moonstat.Frame
return function(reading, separator)
  local rules, mark = rules_for(reading, separator)
  local columns = { "output" }
  for _, name in ipairs { "runtime", "running", "variance" } do
    if reading.with_metrics or reading:wants(name) then table.insert(columns, name) end
  end
  local function parse(text) return parse_name(text, separator) end
  local records, late = reading:match(rules, mark, columns, { name = parse }), nil
  if Reading.has_cells(records, "output") then
    -- The program's output can run only into the first line of a run.
    late = col "output" & col("event"):ne(moonstat.stats.first(records:column "event") or "")
    reading:count(records:where(col "output" & col "event" & ~late))
  end
  local function has_event(name)
    return name:find "%l%-%l" or names.is_event(name:match "(%a[%w-]*)%A*$" or "")
  end
  records = reading:valid(records, late, col "interval" | col("name"):map(has_event))
  if not Reading.has_cells(records, "metric") then return records end

  local ending = "[" .. separator:gsub("%p", "%%%0") .. '"]*$'
  records =
    records:derive { metric = col("metric"):map(function(text) return (text:gsub(ending, "")) end) }
  local is_group = ~col "event"
    & col "running"
    & ~col "metric_value"
    & col("metric"):find "^%u"
    & ~col("metric"):find "  "
  records = records:derive { group = is_group & col "metric", metric = ~is_group & col "metric" }
  if mark == "." then return records end
  reading.source:note "perf truncated the metrics at the decimal comma, so their values are omitted"
  return records:drop "metric_value"
end
