-- The records of `perf stat -x`. The head is parsed in Lua. If there is more, and the head's lines
-- all have one layout, the C reader takes the file and Lua sees only the lines that depart from it.
local csv_line = require "moonstat.plugins.perf-stat.csv_line"
local moonstat = require "moonstat"
local names = require "moonstat.plugins.perf-stat.names"

local col = moonstat.col

local SAMPLED_LINES = 2000

---What the head of a file shows.
---@class perf.Survey
---@field columns string[]? The fields of each counter's line, if they are the same for all.
---@field events table<string, true>
---@field first_event string?
---@field has_times boolean?
---@field has_further_metrics boolean?
---@field decimal_comma boolean?

---@param record table
---@param layout perf.Layout
---@return string # the names of the line's fields
local function fields_of(record, layout)
  return (layout.stamped and "interval " or "")
    .. (layout.id and layout.id .. " " or "")
    .. (record.cpus and "cpus " or "")
    .. "value unit event"
    .. (layout.has_cgroup and " cgroup" or "")
    .. (record.variance and " variance" or "")
    .. (layout.has_times and " runtime running" or "")
    .. (layout.has_metric and " metric_value metric" or "")
end

---@param head string
---@param separator string
---@return perf.Survey
local function inspect_head(head, separator)
  local head_info, shape, uniform, count = { events = {} }, nil, true, 0
  for line in head:gmatch "([^\n]*)\n" do
    local record, layout = csv_line.parse(line, separator)
    if record and layout and (layout.has_times or names.is_event(record.event)) then
      shape = shape or fields_of(record, layout)
      uniform = uniform and shape == fields_of(record, layout)
      head_info.events[record.event], head_info.first_event =
        true, head_info.first_event or record.event
      head_info.has_times = head_info.has_times or layout.has_times
      head_info.decimal_comma = head_info.decimal_comma or layout.decimal_comma
    elseif record and not layout then
      head_info.has_further_metrics = true
    end
    count = count + 1
    if count == SAMPLED_LINES then break end
  end
  head_info.columns = uniform and shape and csv_line.split(shape, " ") or nil
  return head_info
end

---@param pass perf.Pass
---@param head_info perf.Survey
---@return fun(line: string, number: integer): table[]?
local function line_parser(pass, head_info)
  local separator = pass.separator --[[@as string]]
  local decimal_comma = head_info.decimal_comma
  return function(line, number)
    local record, layout = csv_line.parse(line, separator)
    if record and layout then
      local whole = layout.has_times or not head_info.has_times
      -- The program's output can run only into the first line of a run.
      if not whole or layout.follows_output and record.event ~= head_info.first_event then
        record = nil
      end
      if record then decimal_comma = layout.decimal_comma end
      if record and layout.follows_output then pass:skip_line(line, number) end
    end
    if not record then
      local cut = number == pass.unterminated_line and line:find "^ *[%d<]"
      if cut or csv_line.is_malformed(line, separator, head_info.events) then
        return pass:warn_malformed(number)
      end
      return pass:skip_line(line, number)
    end
    if decimal_comma and record.metric_value and pass.with_metrics then
      record.metric_value = nil
      pass.source:note "perf truncated the metrics at the decimal comma, so their values are omitted"
    end
    return { record }
  end
end

---@param pass perf.Pass
---@param parse fun(line: string, number: integer): table[]?
---@return moonstat.Frame
local function read_in_lua(pass, parse)
  local mend, context, records = pass:line_handler(parse), {}, {}
  for line, number in pass.source:lines() do
    local found = mend(line, number, context) or {}
    for _, record in
      ipairs(found --[[@as table]])
    do
      records[#records + 1], record.run = record, context.run
    end
  end
  return moonstat.frame(records)
end

-- Whatever has a type is required, and so is checked whichever columns are wanted.
local FIELDS = {
  interval = { type = "number", required = true, missing = { "summary" } },
  cpus = { type = "integer", required = true },
  value = { type = "number", required = true, missing = { "<not counted>", "<not supported>" } },
  event = { type = "text", required = true },
  runtime = { type = "integer", required = true },
  running = { type = "number", required = true },
  metric_value = { type = "number" },
}

-- Numbers that the C reader takes as text: their format, and the pattern that extracts them.
local NUMBER_PATTERNS = {
  cpu = { format = "CPU%d", pattern = "CPU(%d+)$" },
  variance = { format = "%.2f%%", pattern = "^([%d.]+)%%$" },
}

---@param pass perf.Pass
---@param head_info perf.Survey
---@return moonstat.Field[]
local function declare_fields(pass, head_info)
  local fields, by_name = {}, {}
  for place, name in ipairs(head_info.columns) do
    local kind = FIELDS[name] or { type = "text", missing = { "" } }
    by_name[name] = {
      name,
      from = "column" .. place,
      type = kind.type,
      required = kind.required,
      missing = kind.missing,
    }
    if pass.with_metrics or not name:find "^metric" then fields[#fields + 1] = by_name[name] end
  end
  -- A separator in a thread's name, or an absent cgroup, shifts a counter to look like a metric.
  local shifts = by_name.thread or by_name.cgroup
  if head_info.has_further_metrics and by_name.metric and not shifts and not pass.with_metrics then
    by_name.event.unless = { by_name.metric.from }
  end
  return fields
end

---@param pass perf.Pass
---@param records moonstat.Frame
---@return moonstat.Frame
local function text_numbers(pass, records)
  for name, spelling in pairs(NUMBER_PATTERNS) do
    local function convert(cell)
      local number = tonumber(cell:match(spelling.pattern) or "")
      if not number then pass.source:warn(nil, ("'%s' is not a valid %s"):format(cell, name)) end
      return number
    end
    if records:has(name) then records = records:derive { [name] = col(name):map(convert) } end
  end
  return records
end

---@param pass perf.Pass
---@param head_info perf.Survey
---@param parse fun(line: string, number: integer): table[]?
---@return moonstat.Frame
local function read_in_c(pass, head_info, parse)
  local function parse_by_pattern(line, number)
    local records = parse(line, number)
    if records then
      for name, spelling in pairs(NUMBER_PATTERNS) do
        local record = records and records[1] or {}
        record[name] = record[name] and spelling.format:format(record[name])
      end
    end
    return records
  end
  local records = pass.source:csv {
    separator = pass.separator,
    decimal = ".",
    header = false,
    quoting = false,
    skip = 0,
    width = #head_info.columns,
    fields = declare_fields(pass, head_info),
    columns = pass.columns,
    mend = pass:line_handler(parse_by_pattern),
  }
  return text_numbers(pass, records)
end

---@param pass perf.Pass
---@return moonstat.Frame
return function(pass)
  local head, separator = pass.source.head, pass.separator --[[@as string]]
  local head_info = inspect_head(pass.large and head or head .. "\n", separator)
  local parse = line_parser(pass, head_info)
  local regular = head_info.columns and head_info.has_times and not head_info.decimal_comma
  local in_c = regular and pass.large and separator:find '^[^ :"\x80-\xFF]$'
  return pass:number_runs(in_c and read_in_c(pass, head_info, parse) or read_in_lua(pass, parse))
end
