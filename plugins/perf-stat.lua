-- The output of `perf stat`. Each variant is read into the same records, from which the tables
-- come. Detection loads no other module until a line has the shape of perf's.

local FIRST_LINES, MAX_LINE_LENGTH = 40, 1000
local METRIC_WORDS =
  { "GHz", "insn", "CPUs", "tma_", "%  ", "/sec", "branches", "bound", "metric-" }

---@param name string
---@return any
local function part(name) return (require("moonstat.plugins.perf-stat." .. name)) end

---@param head string
---@param text string
---@return string? # the first line that holds the text
local function line_with(head, text)
  local place = head:find(text, 1, true)
  if not place then return nil end
  local before = head:sub(math.max(1, place - MAX_LINE_LENGTH), place - 1):reverse():match "^[^\n]*"
  return before:reverse() .. head:sub(place, place + MAX_LINE_LENGTH):match "^[^\n]*"
end

---The separator, if the line is certainly a counter: other tables have rows of the same shape.
---@param line string
---@param opens boolean nothing but perf's own heading comes before the line
---@return string?
local function separator_of(line, opens)
  local separator, rest = line:match "%d([^%w.]+)%d%d?%d?[.,]%d%d%f[%D](.*)"
  separator = separator or opens and line:match "[%d>]([,;|\t])"
  if not separator or separator:find "^  " then return nil end
  local between = separator:gsub("%p", "%%%0")
  local cell = ("([^%%d%s]*)"):format(between)
  local unit, event, after =
    line:match("[%d>]" .. between .. cell .. between .. "(%a[^,;|%s]*)(.*)")
  local times = between .. "%d+" .. between .. "%d+[.,]%d%d"
  if not event or rest and not (event .. after):find(times) then return nil end
  event = event:match("^(.-)" .. between .. "%d") or event
  local names, has_metric = part "names", rest and rest:find(between .. ".*" .. between)
  if unit ~= "" and not names.UNITS[unit] then
    return opens and has_metric and event:find "[/_.]" and separator or nil
  end
  local certain = names.is_event(event) or line:find "<not %a+>" or event:find "^%w+/%w+="
  local likely = opens or event:find "^r%x%x+$" or event:find "^[%l_]+[:.][%l_]"
  return (certain and (opens or rest) or likely and has_metric) and separator or nil
end

---@param head string
---@return "json"|"csv"|"text"|"metric_only"|nil form
---@return string? separator
local function detect(head)
  local counter = line_with(head, '"counter-value"') or ""
  if counter:find '^[^[]-{.*"counter%-value" ?: ?.*"event"' then return "json" end
  if counter:find '{.*"counter%-value" : "' then return "json" end

  local lines, title = {}, line_with(head, "Performance counter stats for ")
  local titled = title and (title:find ":%s*$" or title:find "^ Performance counter stats for '")
  for line in head:gmatch "[^\n]+" do
    lines[#lines + 1] = line:sub(1, MAX_LINE_LENGTH)
    if #lines == FIRST_LINES then break end
  end
  local start = table.concat(lines, "\n"):sub(1, 2048)
  for _, text in ipairs { "100.00", "100,00", "<not " } do -- after much of the program's output
    lines[#lines + 1] = line_with(head, text)
  end
  ---@type any, any
  local opens, may_be_metrics =
    true, titled or start:find "^# started on " or start:find "^#  +time "
  for _, line in ipairs(lines) do
    if line:find "^# +time .*counts +.*events" then return "text" end
    local bare = line:find('"', 1, true) and line:gsub('"', "") or line
    local separator = not titled and separator_of(bare, opens)
    if separator then return "csv", separator end
    -- A row of text, as is left when someone copies it without the title.
    local rest = opens and (line:match "^[ %d.,]*%d( +%a.*)" or line:match "^[ %d.]*<not %a+>(.*)")
    local event = rest and (rest:match "^ msec (%S+)" or rest:match "^      (%S+)")
    if event and part("names").is_event(event) then return "text" end
    opens = opens and (not line:find "%S" or line:find "^# started on " ~= nil)
  end
  for _, word in ipairs(METRIC_WORDS) do
    -- A processor's name ends in the like of 2.20GHz.
    may_be_metrics = may_be_metrics
      or start:find(word, 1, true) and (word ~= "GHz" or start:find "%f[%w]GHz")
  end
  if may_be_metrics and part("metric_only").fits(lines) then return "metric_only" end
  if titled or head:find "^# started on %u%l%l %u%l%l [ %d]%d [%d:]+ %d+%s*$" then return "text" end
end

---@type moonstat.Plugin
return {
  name = "perf-stat",
  description = "Counters from perf stat, as text, -x or --json",
  -- Titles, then what rows have: a full share of the time, an empty field, or a unit.
  -- stylua: ignore
  keywords = {
    "Performance counter", "# started", '"counter-value"', '" : "', "GHz", "insn", "CPUs", "tma_",
    "retiring", "100.00", "100,00", "<not ", "  ", ",,", ";;", "||", "::", "\t\t", ", ,", "; ;",
    ',"",', ';"";', "msec", "Joules", "MiB", ",ns,", ";ns;",
  },
  detect = function(head) return detect(head) ~= nil end,

  read = function(source, request)
    local form, separator = detect(source.head)
    if form == "metric_only" then return { metrics = part(form).read(source) } end
    return part "tables"(source, request, form or "text", separator)
  end,

  measurements = {
    -- stylua: ignore
    columns = {
      "run", "interval", "cpu", "core", "die", "socket", "node", "cache", "cluster", "thread",
      "event", "value", "unit", "cgroup", "variance", "running",
    },
    by_file = function(head) return detect(head) == "text" and part("text").layout_of_one_run(head) end,
    map = function(frame, source) return part "measurements"(frame, source) end,
  },
}
