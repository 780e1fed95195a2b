-- Detects from the head of a file which perf output variant it has, if any.
local csv_line = require "moonstat.plugins.perf-stat.csv_line"
local names = require "moonstat.plugins.perf-stat.names"

local FIRST_LINES, MAX_LINE_LENGTH = 40, 1000

---@param head string
---@param text string
---@return string? # the first line that holds the text
local function line_with(head, text)
  local place = head:find(text, 1, true)
  if not place then return nil end
  local before = head:sub(math.max(1, place - MAX_LINE_LENGTH), place - 1):reverse():match "^[^\n]*"
  return before:reverse() .. head:match("^[^\n]*", place)
end

---The first lines, and some that may be perf's after much output from the measured program.
---@param head string
---@return string[]
local function likely_lines(head)
  local lines = {}
  for line in head:gmatch "[^\n]+" do
    lines[#lines + 1] = line:sub(1, MAX_LINE_LENGTH)
    if #lines == FIRST_LINES then break end
  end
  for _, text in ipairs { "100.00", "100,00", "<not " } do
    local line = line_with(head, text)
    if line then lines[#lines + 1] = line:sub(1, MAX_LINE_LENGTH) end
  end
  return lines
end

---The separator, if the line is certainly a counter: other tables have rows of the same shape.
---@param line string
---@param opens boolean nothing but perf's own heading comes before the line
---@return string?
local function separator_of(line, opens)
  local timed = line:match "%d([^%w.]+)%d%d?%d?[.,]%d%d%f[%D]"
  local separator = timed or opens and line:match "[%d>]([,;|\t])"
  if not separator or separator:find "^  " then return nil end
  local record, layout = csv_line.parse(line, separator)
  if not (record and layout and record.event) then return nil end
  if record.unit and not names.UNITS[record.unit] then
    return opens and layout.has_metric and record.event:find "[/_.]" and separator or nil
  end
  local certain = names.is_event(record.event) or not record.value
  local likely = opens or record.event:find "^r%x%x+$" or record.event:find "^[%l_]+[:.][%l_]"
  if layout.has_times then return (certain or likely and layout.has_metric) and separator or nil end
  return certain and opens and separator or nil
end

---A counter in the text format, as is left when someone copies it without the title.
---@param line string
---@return boolean
local function is_text_row(line)
  local rest = line:match "^[ %d.,]*%d( +%a.*)" or line:match "^[ %d.]*<not %a+>( +%a.*)"
  local event = rest and (rest:match "^ msec (%S+)" or rest:match "^      (%S+)")
  return event ~= nil and names.is_event(event)
end

---@param head string
---@return boolean
local function may_be_metric_only(head)
  local start = head:sub(1, 2048)
  for _, text in ipairs { '" : "', "GHz", "insn", "CPUs", "tma_", "retiring", "  ", "# started" } do
    if start:find(text, 1, true) then return true end
  end
  return false
end

---@param head string
---@return "json"|"csv"|"text"|"metric_only"|nil form
---@return string? separator
return function(head)
  local counter = line_with(head, '"counter-value"')
  if counter and counter:find '^[^[]-{.*"counter%-value" ?: ?.*"event"' then return "json" end
  if counter and counter:find '{.*"counter%-value" : "' then return "json" end

  local title = line_with(head, "Performance counter stats for ")
  local titled = title and title:find ":%s*$" ~= nil
  local lines, opens = likely_lines(head), true
  for _, line in ipairs(lines) do
    if line:find "^# +time .*counts +.*events" then return "text" end
    local separator = not titled and separator_of(line, opens)
    if separator then return "csv", separator end
    if opens and is_text_row(line) then return "text" end
    if line:find "%S" and not line:find "^# started on " then opens = false end
  end
  if titled or may_be_metric_only(head) then
    if require("moonstat.plugins.perf-stat.metric_only").fits(lines) then return "metric_only" end
  end
  if titled or head:find "^# started on %u%l%l %u%l%l [ %d]%d [%d:]+ %d+%s*$" then return "text" end
end
