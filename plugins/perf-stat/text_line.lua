-- One row of the text format:
-- [time] [id [cpus]] value [unit] event [cgroup] [# metric label] [( +- variance% )] [(running%)]
local names = require "moonstat.plugins.perf-stat.names"

local text_line = {}

local STAMPED = "%f[%S](" .. names.TIMESTAMP .. ") +(.*)"
local GROUP_MARKS = { "\u{202F}", "\u{A0}", "\u{2019}", "'" }
local OTHER_MARK = { ["."] = ",", [","] = "." }

---A count in any locale. perf never gives a count three decimals, so three digits are a group.
---@param text string with a space for any group mark but the dot and the comma
---@param scaled boolean its unit is one that always has a fraction
---@return number?
---@return string? mark the decimal mark that the text implies
local function parse_count(text, scaled)
  if text:find "^%d+$" then return tonumber(text) end
  local whole, mark, fraction = text:match "^(.*%d)([.,])(%d+)$"
  if not whole or #fraction == 3 and not (scaled and whole:find "^%d+$") then
    whole, mark, fraction = text, nil, nil
  end
  local group = whole:match "%D"
  if group then
    local middle = whole:match("^[1-9]%d?%d?(.-)[" .. group .. "]%d%d%d$")
    local pattern = "[" .. group .. "]%d%d"
    local regular = middle
      and (middle:gsub(pattern .. "%d", "") == "" or middle:gsub(pattern, "") == "")
    if not regular or group == mark then return nil end
  end
  local digits = whole:gsub("%D", "")
  return tonumber(fraction and digits .. "." .. fraction or digits), mark or OTHER_MARK[group]
end

---@param text string
---@return string? count, string rest
local function take_count(text)
  local marker, after = text:match "^(<not %a+>)(.*)"
  if marker then return marker, after end
  if text:find "[\x80-\xFF']" then
    for _, mark in ipairs(GROUP_MARKS) do
      text = text:gsub(mark .. "(%d%d%d)", " %1")
    end
  end
  local count, rest = text:match "^(%d[%d.,]*)(.*)"
  while count and rest:find "^ %d%d%d%f[%D]" do
    local group, remainder = rest:match "^( [%d.,]+)(.*)"
    count, rest = count .. group, remainder
  end
  return count, rest
end

---@param text string from the value to the cgroup
---@param record table
---@return boolean fits
local function take_counter(text, record)
  local count, rest = take_count(text)
  if not count or not rest:find "^%s" then return false end
  local words = {}
  for word in rest:gmatch "%S+" do
    local suffix = words[1] and (word:find "^%[.+%]$" or word == "(msec)")
    words[#words + (suffix and 0 or 1)] = suffix and words[#words] .. " " .. word or word
  end
  -- A unit follows its value after one space, where an event is further off.
  local adjoins = #words == 2
    and rest:find "^ %S"
    and not names.is_event(words[1])
    and not words[2]:find "^/"
  if #words == 3 or names.UNITS[words[1]] or adjoins then record.unit = table.remove(words, 1) end
  record.event, record.cgroup = words[1], words[2]
  if not record.event or #words > 2 or not record.event:find "%a" then return false end
  if (record.unit or ""):find "^%d" then return false end
  if record.event:find " %(msec%)$" then record.unit = "msec" end
  if count:find "^<" then return true end
  record.value, record.mark = parse_count(count, record.unit == "msec")
  return record.value ~= nil
end

---Takes the time and the id off the front of a row.
---@param text string
---@param record table
---@return string rest
local function take_prefix(text, record)
  local stamp, after = text:match(STAMPED)
  record.interval, text = tonumber(stamp or ""), after or text:match "^%s*(.*)"
  local word, rest = text:match "^(%S*)%s*(.*)"
  local column, id = names.id(word)
  if not column then return text end
  record[column] = id
  local cpus, counter = rest:match "^(%d+)%s+([%d<].*)"
  if not cpus then
    cpus, counter = rest:match "^(%d+)%s*$", ""
  end
  if not cpus then
    cpus, counter = rest:match "^(%d+)%s+(Topdown.*)"
  end
  if column == "cpu" or not cpus then return rest end
  record.cpus = tonumber(cpus)
  return counter
end

---Takes the percentages and the metric off the end of a row.
---@param line string
---@param record table
---@return string? rest nil if they are malformed
---@return string? mark the decimal mark in them
local function take_suffix(line, record)
  local running_at, running = line:match "()[(%[] *([%d.,]+)%%[)%]]%s*$"
  line = running_at and line:sub(1, running_at - 1) or line
  local variance_at, variance = line:match "()%( *%+%- *(%S+)%% *%)%s*$"
  line = variance_at and line:sub(1, variance_at - 1) or line
  record.running, record.variance = names.decimal(running), names.decimal(variance)
  if line:find "%( *[%d+][^)]*$" or line:find "%( *$" or line:find "%%%)%s*$" then return nil end
  local metric_at, value, label = line:match "()%f[%S]#%s+([^%s%%]+) ?(.*%S)"
  if metric_at then
    record.metric_value, record.metric = names.decimal(value), label:match "%S.*"
    if not record.metric_value and not names.is_placeholder(value) then return nil end
    line = line:sub(1, metric_at - 1)
  end
  return line, (running or variance or value or ""):match "[.,]"
end

---@param line string
---@return table? record a counter, a further metric, or the first metric of a group
---@return string? mark the decimal mark of its metric or percentages
function text_line.parse(line)
  local record = {}
  local front, mark = take_suffix(line, record)
  if not front then return nil end
  local text = take_prefix(front, record)
  local thread, rest = text:match "^(.-%-%d+)%s+([%d<].*)"
  if not thread and record.metric then
    thread, rest = text:match "^(.-%-%d+)%s*$", ""
  end
  if thread and not text:find "^[%d<][^-]*  " then
    record.thread, text = thread, rest
  end
  if not text:find "%S" then return (record.metric or record.running) and record or nil, mark end
  if record.metric and (text:find "^%u[%w_]+%s*$" or text:find "^%u[%w_]+ %([%w_]+%)%s*$") then
    record.group = text:match "^(.*%S)"
    return record, mark
  end
  return take_counter(text, record) and record or nil, mark
end

return text_line
