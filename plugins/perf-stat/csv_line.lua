-- One line of `perf stat -x`. There is no header and no quoting, so each field is known by its
-- shape: [time] [id [cpus]] value unit event [cgroup] [variance] runtime running metric label.
local names = require "moonstat.plugins.perf-stat.names"

local csv_line = {}

---What a counter's line shows about the file, beyond the cells of its record.
---@class perf.Layout
---@field stamped boolean It starts with a time, or with `summary`.
---@field id string? The id's column.
---@field has_cgroup boolean?
---@field has_times boolean? Old versions stop after the event,
---@field has_metric boolean? or after the percentage.
---@field decimal_comma boolean?
---@field follows_output boolean? The program's output runs into the value.

local NO_COUNT = "\0"
local STAMPED = "^ *(" .. names.TIMESTAMP .. ")()"
local STAMPED_AFTER_OUTPUT = "%s(" .. names.TIMESTAMP .. ")()"

---@param text string
---@param separator string
---@return string[]
function csv_line.split(text, separator)
  local fields, start = {}, 1
  while true do
    local first, last = text:find(separator, start, true)
    if not first then break end
    fields[#fields + 1], start = text:sub(start, first - 1), last + 1
  end
  fields[#fields + 1] = text:sub(start)
  return fields
end

---@param line string
---@param separator string
---@return string rest, string? stamp
local function take_stamp(line, separator)
  local stamp, after = line:match(STAMPED)
  if not stamp then
    stamp, after = line:match "^ *(summary)()"
  end
  if not stamp then
    stamp, after = line:match(STAMPED_AFTER_OUTPUT)
  end
  if not stamp or line:sub(after, after + #separator - 1) ~= separator then return line end
  return line:sub(after + #separator), stamp
end

---@param field string?
---@return boolean
local function is_count(field) return field == NO_COUNT or names.decimal(field) ~= nil end

---@param fields string[]
---@param separator string
---@param record table
---@return integer next
---@return string? column
local function take_id(fields, separator, record)
  local column, id = names.id(fields[1])
  if column then
    record[column] = id
    -- A `percore=1` event has a core but no count of CPUs, so its value comes next.
    local counted = column ~= "cpu" and (fields[2] or ""):find "^%d+$"
    if not counted or not is_count(fields[3]) and fields[4] ~= "" then return 2, column end
    record.cpus = tonumber(fields[2])
    return 3, column
  end
  if fields[1] == "" or is_count(fields[1]) then return 1 end
  for last = 1, math.min(#fields - 1, 8) do
    if fields[last]:find "%-%d+$" and (is_count(fields[last + 1]) or fields[last + 1] == "") then
      record.thread = table.concat(fields, separator, 1, last)
      return last + 1, "thread"
    end
  end
  return 1
end

---Finds the run time and the percentage, which are the only fields of a fixed shape.
---@param fields string[]
---@param from integer
---@param separator string
---@return integer? place of the run time
---@return string percentage
---@return integer next
local function find_times(fields, from, separator)
  for place = from, #fields - 1 do
    if fields[place]:find "^%d+$" then
      local whole, fraction = fields[place + 1], fields[place + 2] or ""
      if whole:find "^%d+[.,]%d%d$" then return place, whole, place + 2 end
      if separator == "," and whole:find "^%d%d?%d?$" and fraction:find "^%d%d$" then
        return place, whole .. "," .. fraction, place + 3
      end
    end
  end
  return nil, "", #fields + 1
end

---Joins again an event's name that holds the separator.
---@param fields string[]
---@param place integer
---@param separator string
---@return string event, integer next
local function take_event(fields, place, separator)
  local event = fields[place] or ""
  while fields[place + 1] do
    local following = fields[place + 1]
    local unpaired = select(2, event:gsub("/", "")) % 2 == 1 and not event:find "^mem:"
    local suffix = separator == " " and following:find "^[%[(]"
      or separator == ":" and following:find "^%a"
    if not (unpaired or suffix) then break end
    event, place = event .. separator .. following, place + 1
  end
  return event, place + 1
end

---The cgroup and the variance, which lie between the event and the run time.
---@param middle string[]
---@param separator string
---@param record table
---@return boolean fits
---@return boolean has_cgroup
local function take_middle(middle, separator, record)
  if (middle[#middle] or ""):find "%%$" then
    local variance = table.remove(middle):sub(1, -2)
    if separator == "," and variance:find "^%d%d$" and middle[1] then
      variance = table.remove(middle) .. "," .. variance
    end
    record.variance = names.decimal(variance)
    if not record.variance and not names.is_placeholder(variance) then return false, false end
  end
  record.cgroup = middle[1] ~= "" and middle[1] or nil
  return #middle <= 1 and not names.decimal(record.cgroup), #middle == 1
end

---@param fields string[]
---@param place integer of the metric's value
---@param separator string
---@param record table
local function take_metric(fields, place, separator, record)
  local last = #fields
  while last > place and fields[last] == "" do
    last = last - 1
  end
  if last <= place then return end
  record.metric_value = names.decimal(fields[place])
  record.metric = table.concat(fields, separator, place + 1, last)
end

---A line with no count: one more metric, or the name of a group of them. The padding varies.
---@param fields string[]
---@param first integer
---@param separator string
---@param record table
---@return table?
local function further_metric(fields, first, separator, record)
  local label = first
  while fields[label] and (fields[label] == "" or fields[label]:find "^[%d.,]+%%?$") do
    label = label + 1
  end
  if label - first < 4 then return nil end
  local place, running, after = find_times(fields, first, separator)
  if place and after < label then record.running = names.decimal(running) end
  take_metric(fields, label - 1, separator, record)
  local is_group = record.running and not record.metric_value and record.metric
  if is_group and record.metric:find "^%u" and not record.metric:find "  " then
    record.group, record.metric = record.metric, nil
  end
  if separator == " " and not (record.metric_value or record.running) then return nil end
  return record
end

---The value at the end of output that lacked its line feed. A malformed number has no words in it.
---@param field string
---@return string?
local function trailing_value(field)
  local output, value = field:match "^(.-[^%d.,])(%d[%d.,]*)$"
  output, value = output or field:match("^(.+)" .. NO_COUNT .. "$"), value or NO_COUNT
  local wordy = output and output:find "%a%a" and (output:find "^%D" or output:find " ")
  return wordy and value or nil
end

---@param line string
---@param separator string
---@return table? record nil if the line is not a complete line of perf output
---@return perf.Layout? layout for a counter
function csv_line.parse(line, separator)
  local rest, stamp = take_stamp(line, separator)
  rest = rest:gsub("<not counted>", NO_COUNT):gsub("<not supported>", NO_COUNT)
  local fields, record = csv_line.split(rest, separator), { interval = tonumber(stamp or "") }
  local place, id = take_id(fields, separator, record)
  local value, layout = fields[place], { stamped = stamp ~= nil, id = id }
  if value == "" then return further_metric(fields, place, separator, record) end
  if value and place == 1 and not stamp and not is_count(value) then
    value, layout.follows_output = trailing_value(value) or "", true
  end
  if not is_count(value) then return nil end
  if separator == "," and (fields[place + 1] or ""):find "^%d+$" then
    value, place = value .. "," .. fields[place + 1], place + 1
    if not is_count(value) then return nil end
  end
  local unit = (fields[place + 1] or ""):match "%f[^ \0].*[^ ]" or ""
  record.value, record.unit = names.decimal(value), unit ~= "" and unit or nil
  record.event, place = take_event(fields, place + 2, separator)
  if not record.event:find "%a" or unit:find "^%d" then return nil end

  local times, running, after = find_times(fields, place, separator)
  local middle = table.move(fields, place, (times or after) - 1, 1, {})
  local fits, has_cgroup = take_middle(middle, separator, record)
  if not fits then return nil end
  layout.has_cgroup, layout.has_times = has_cgroup, times ~= nil
  record.runtime, record.running = times and tonumber(fields[times]), names.decimal(running)
  if (fields[after] or ""):find "^[%d.,]+%%$" then -- where the manual puts it
    record.variance, after = names.decimal(fields[after]:sub(1, -2)), after + 1
  end
  layout.has_metric, layout.decimal_comma = #fields > after, running:find "," ~= nil
  take_metric(fields, after, separator, record)
  return record, layout
end

---Whether a line that does not parse was probably perf output.
---@param line string
---@param separator string
---@param events table<string, true> those seen so far
---@return boolean
function csv_line.is_malformed(line, separator, events)
  if line:find(STAMPED) or line:find "<not [cs]" then return true end
  local fields = csv_line.split(line, separator)
  if #fields > 1 and names.id(fields[1]) then return true end
  if #fields > 4 and find_times(fields, 3, separator) then return true end
  if line:find "^%d" and (fields[2] == "" or names.UNITS[fields[2]]) then return true end
  for place = 3, separator == " " and 3 or #fields do
    local field = fields[place] or ""
    if events[field] or names.is_event(field) then return true end
  end
  return false
end

return csv_line
