-- The records of `perf stat --json`, through the C reader. Lua sees only lines that it rejects.
local json_line = require "moonstat.plugins.perf-stat.json_line"
local names = require "moonstat.plugins.perf-stat.names"

local NO_COUNT = { "<not counted>", "<not supported>" }
local NO_NUMBER = { "", "nan", "-nan", "inf", "-inf" }

---@param head string
---@param with_metrics boolean
---@return moonstat.Field[]
local function declare_fields(head, with_metrics)
  local others = { "metric-value", "metricgroup" }
  local fields = {
    { "interval", type = "number" },
    { "cpu", type = "integer" },
    {
      "cpus",
      from = head:find('"counters"', 1, true) and "counters" or "aggregate-number",
      type = "integer",
    },
    {
      "event",
      type = "text",
      required = not with_metrics,
      unless = not with_metrics and others or nil,
    },
    {
      "value",
      from = "counter-value",
      type = "number",
      required = not with_metrics,
      missing = NO_COUNT,
    },
    { "unit", type = "text", missing = { "" } },
    { "cgroup", type = "text", missing = { "" } },
    { "variance", type = "number", missing = NO_NUMBER },
    { "runtime", from = "event-runtime", type = "integer" },
    { "running", from = "pcnt-running", type = "number" },
  }
  for place = 2, #names.IDS do
    fields[#fields + 1] = { names.IDS[place], type = "text" }
  end
  if with_metrics then
    fields[#fields + 1] =
      { "metric_value", from = "metric-value", type = "number", missing = NO_NUMBER }
    fields[#fields + 1] = { "metric", from = "metric-unit", type = "text" }
    fields[#fields + 1] = { "group", from = "metricgroup", type = "text" }
  end
  return fields
end

---@param field moonstat.Field
---@param text string
---@return string|number|nil cell
---@return boolean garbled
local function decode(field, text)
  for _, spelling in ipairs(field.missing or {}) do
    if text == spelling then return nil, false end
  end
  if field.type == "text" then return text, false end
  local number = names.decimal(text)
  return number, number == nil
end

---Starts the record of a further metric, which some versions put on the same line.
---@param records table[]
---@return table
local function add_record(records)
  local record = { interval = records[1].interval }
  for _, id in ipairs(names.IDS) do
    record[id] = records[1][id]
  end
  records[#records + 1] = record
  return record
end

---@param members { key: string, value: string }[]
---@param by_key table<string, moonstat.Field>
---@return table[]? records nil without a whole counter or metric
---@return string? garbled a key other than the count's, whose value is not a number
local function records_of(members, by_key)
  local record, seen, garbled = {}, {}, nil
  local records = { record }
  for _, member in ipairs(members) do
    local key, field = member.key, by_key[member.key]
    if seen[key] and not key:find "^metric%-" then return nil end
    if seen[key] and key == "metric-value" then record = add_record(records) end
    seen[key] = true
    if field then
      local cell, bad = decode(field, member.value)
      if bad and (key == "counter-value" or key == "interval") then return nil end
      record[field[1]], garbled = cell, bad and key or garbled
    end
  end
  local whole = seen.event == seen["counter-value"]
    and (seen.event or seen["metric-unit"] or seen.metricgroup)
  return whole and records or nil, garbled
end

---Whether a line that does not parse was probably perf output.
---@param line string
---@param by_key table<string, moonstat.Field>
---@return boolean
local function is_malformed(line, by_key)
  if line:find '"counter%-value"' or line:find '"pcnt%-running"' then return true end
  -- perf puts a space before the colon, as few other programs do.
  return by_key[line:match '^{"([%a-]+)" '] ~= nil or line:find '^{"[%a-]*"?$' ~= nil
end

---@param pass perf.Pass
---@return fun(line: string, number: integer): table[]?
local function line_parser(pass)
  local by_key = {}
  for _, field in ipairs(declare_fields(pass.source.head, true)) do
    by_key[field.from or field[1]] = field
  end
  return function(line, number)
    local records, garbled = records_of(json_line.members(line) or {}, by_key)
    if records then
      -- The row stays, as it does when that column is not wanted and so is not looked at.
      if garbled then pass.source:warn(number, ("'%s' is not a number"):format(garbled)) end
      if not line:find "^%s*{" then pass:skip_line(line, number) end
      return records
    end
    if is_malformed(line, by_key) then return pass:warn_malformed(number) end
    return pass:skip_line(line, number)
  end
end

---@param pass perf.Pass
---@return moonstat.Frame
return function(pass)
  return pass:number_runs(pass.source:jsonl {
    fields = declare_fields(pass.source.head, pass.with_metrics),
    columns = pass.columns,
    mend = pass:line_handler(line_parser(pass)),
  })
end
