-- `perf stat --json`. It is often not valid JSON: it may have decimal commas, bare quotes in a
-- thread's name, and misplaced commas and braces. Only such lines are read in Lua.
local names = require "moonstat.plugins.perf-stat.names"

local json = {}

local NO_COUNT = { "<not counted>", "<not supported>" }
local NO_NUMBER = { "", "nan", "-nan", "inf", "-inf" }
local VALUES = { '^"([^"]*)"()', "^(%-?%d+,%d+)()%s*[,}]", "^([%w.+-]+)()%s*[,}]" }
-- perf puts a space before the colon, as few other programs do.
local SIGNS = { '"counter%-value"', '"pcnt%-running"', '^{"[%l-]+" :', '^{"[%a-]*"?$' }

---@param line string which may start with the measured program's output
---@return { key: string, value: string }[]? # nil unless all of it could be read
function json.members(line)
  local members, place = {}, line:find '{"[^"]*" : ' or line:find '{%s*["}]'
  if not place or not line:find "}%s*$" then return nil end
  while not line:find("^[{}%s,]*$", place) do
    local key, start = line:match('^[{}%s,]*"([^"]*)"%s*:%s*()', place)
    if not key then return nil end
    local value, after = line:match(key == "thread" and '^"(.-%-%d+)"()' or VALUES[1], start)
    for _, pattern in ipairs(VALUES) do
      if value then break end
      value, after = line:match(pattern, start)
    end
    if not value then return nil end
    members[#members + 1], place = { key = key, value = value }, after
  end
  return members
end

---@param reading perf.Reading
---@return moonstat.Field[]
local function declare_fields(reading)
  local required, is_new = not reading.with_metrics, reading.source.head:find('"counters"', 1, true)
  local others = required and { "metric-value", "metricgroup" } or nil
  local fields = {
    { "interval", type = "number" },
    { "cpus", from = is_new and "counters" or "aggregate-number", type = "integer" },
    { "event", type = "text", required = required, unless = others },
    { "value", from = "counter-value", type = "number", required = required, missing = NO_COUNT },
    { "unit", type = "text", missing = { "" } },
    { "cgroup", type = "text", missing = { "" } },
    { "variance", type = "number", missing = NO_NUMBER },
    { "runtime", from = "event-runtime", type = "integer" },
    { "running", from = "pcnt-running", type = "number" },
    { "metric_value", from = "metric-value", type = "number", missing = NO_NUMBER },
    { "metric", from = "metric-unit", type = "text" },
    { "group", from = "metricgroup", type = "text" },
  }
  for _, id in ipairs(names.IDS) do
    fields[#fields + 1] = { id, type = id == "cpu" and "integer" or "text" }
  end
  return fields
end

---@param line string
---@param by_key table<string, moonstat.Field>
---@return table[]? records nil without a whole counter or metric
---@return string? garbled a key other than the count's, whose value is not a number
local function parse(line, by_key)
  local records, seen, garbled = { {} }, {}, nil
  for _, member in ipairs(json.members(line) or {}) do
    local key, cell, field = member.key, member.value, by_key[member.key] or { "", type = "text" }
    if seen[key] and not key:find "^metric%-" then return nil end
    if seen[key] and key == "metric-value" then -- a further metric, on the same line
      records[#records + 1] = { interval = records[1].interval }
      for _, id in ipairs(names.IDS) do
        records[#records][id] = records[1][id]
      end
    end
    for _, spelling in ipairs(field.missing or {}) do
      cell = cell ~= spelling and cell or nil --[[@as string]]
    end
    if cell and field.type ~= "text" then
      cell = names.number(cell)
      if not cell and (key == "counter-value" or key == "interval") then return nil end
      garbled = not cell and key or garbled
    end
    seen[key], records[#records][field[1]] = true, cell
  end
  local whole = seen.event == seen["counter-value"]
    and (seen.event or seen["metric-unit"] or seen.metricgroup)
  return whole and records or nil, garbled
end

---@param reading perf.Reading
---@return moonstat.Frame
function json.read(reading)
  local fields, by_key, columns = declare_fields(reading), {}, { "heading" }
  for _, field in ipairs(fields) do
    local name = field[1]
    local is_metrics = name:find "^metric" or name == "group"
    by_key[field.from or name] = field
    if
      is_metrics and reading.with_metrics
      or not is_metrics and (reading:wants(name) or name == "interval")
    then
      columns[#columns + 1] = name
    end
  end
  local function mend(line, number, context)
    if line:find "^# started on " then
      context.heading = number > 1 and number or nil -- the first line separates nothing
      return false
    end
    local records, garbled = parse(line, by_key)
    if not records then return reading:skip(line, number, SIGNS) end
    -- The row stays, as it does when that column is not wanted and so is not looked at.
    if garbled then reading.source:warn(number, ("'%s' is not a number"):format(garbled)) end
    if not line:find "^%s*{" then reading:skip(line:match "^[^{]*", number, {}) end
    return reading.with_metrics and records or records[1].event and records[1] or false
  end
  if reading.with_metrics then table.insert(columns, "line") end
  return reading.source:jsonl { fields = fields, columns = columns, line = "line", mend = mend }
end

return json
