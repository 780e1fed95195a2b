-- The stats.txt of the gem5 simulator: dumps of `name value [percent cumulative] # comment`.
local moonstat = require "moonstat"

local col = moonstat.col

local VALUE = { "value", type = "number", missing = { "nan", "-nan", "no_value" } }
local PERCENT = { "percent", type = "number", missing = VALUE.missing }
local CUMULATIVE = { "cumulative", type = "number", missing = VALUE.missing }
local NAME, COMMENT = { "name", type = "text" }, { "comment", type = "text" }
local FIELDS = { NAME, VALUE, PERCENT, CUMULATIVE, COMMENT }
local WHOLE_FIELDS = { NAME, VALUE, { "integer", type = "integer" }, PERCENT, CUMULATIVE, COMMENT }
local START, SHARES = "^%s*(%S+)%s+", ("%s*([^%s#(|%%]*)%%?"):rep(2) .. "%s*"
local TAIL = "%f[%s\0]" .. SHARES .. "(.*)"

-- stylua: ignore
local RULES = {
  -- Without the lines around them, dumps are told apart by their first statistic.
  { pattern = "^%s*(sim_?[sS]econds)%s+(%S+)" .. TAIL, within = { false, "bare" }, fields = FIELDS,
    count = "dump", enter = "bare" },
  { pattern = START .. "([%d.]+)" .. SHARES .. "(#.*)", within = false, fields = FIELDS,
    count = "dump", enter = "bare" },
  { pattern = "^", within = false },
  { pattern = START .. "[^%s|]+%s+[^%s#(|%%]+%f[%s\0]", warn = "not a statistic" },
  { pattern = START .. "(%-?" .. ("%d"):rep(19) .. "%S*)" .. TAIL, fields = FIELDS }, -- too long
  { pattern = START .. "((%-?%d+))" .. TAIL, fields = WHOLE_FIELDS },
  { pattern = START .. "([^%s|]+)" .. TAIL, fields = FIELDS },
  -- Ruby puts a whole vector on one line, with a bar before each member.
  { pattern = START .. "(|.*)", fields = { NAME }, set = { is_member = true },
    each = { pattern = "|%s*([^%s|]+)" .. SHARES .. "([^|]*)", fields = { table.unpack(FIELDS, 2) } } },
}

---gem5's units under our names. Counts and ratios have none.
-- stylua: ignore
local UNITS = {
  Second = "s", Byte = "B", Joule = "J", Watt = "W", ["Byte/Second"] = "B/s", ["Count/Second"] = "/s",
  Tick = "Tick", Cycle = "Cycle", Bit = "Bit", Volt = "Volt", Celsius = "Celsius",
  Count = false, Ratio = false, Unspecified = false,
}

---A unit in the description wins over the declared one. What gem5 calls MiB, it divides by 10^6.
-- stylua: ignore
local DESCRIBED = {
  { "%(pJ%)", "pJ" }, { "%(mW%)", "mW" }, { "Mi?B%l*/s", "MB/s" }, { "%(bytes/s%)", "B/s" },
  { "%(bytes%)", "B" },
}

---The statistics of the whole simulation: the unit, which old versions omit, and the direction.
-- stylua: ignore
local GLOBAL = {
  time = { "s", "lower" }, simTicks = { "Tick", "lower" }, finalTick = { "Tick" },
  simFreq = { "Tick/Second" }, simInsts = {}, simOps = {}, hostSeconds = { "s", "lower" },
  hostMemory = { "B", "lower" }, hostTickRate = { "Tick/Second", "higher" },
  hostInstRate = { "/s", "higher" }, hostOpRate = { "/s", "higher" },
}
local RENAMED = { simSeconds = "time", hostMemUsage = "hostMemory" }
local DIRECTIONS = { ipc = "higher", totalIpc = "higher", cpi = "lower", totalCpi = "lower" }
local MOMENTS = { mean = true, gmean = true, stdev = true, min_value = true, max_value = true }

---@param comment string since gem5 21, it ends in a unit: `(Tick)` or `((Byte/Second))`
---@return string? description, string? unit
local function split_comment(comment)
  local text = comment:match "%f[^#%s\0].*%S" or ""
  local before, unit = text:match "^(.-)(%b())$"
  if not unit or UNITS[unit:match "%a+"] == nil then return text:match ".+" end
  return before:match "^.*%S", unit:match "^%(%b()%)$" and unit:sub(3, -3) or unit:sub(2, -2)
end

---Names the members of one-line vectors, and gives them all the comment that follows the last.
---@param stats moonstat.Frame
---@return moonstat.Frame
local function name_members(stats)
  local members, line, index = stats:where "is_member", nil, 0
  if #members == 0 then return stats end
  local function name(row)
    line, index = row.line, row.line == line and index + 1 or 0
    return row.name .. "::" .. index
  end
  local comments = members:where("comment"):select("line", "comment"):distinct "line"
  members = members:drop("comment"):join(comments, "line", { kind = "left" })
  members = members:derive { name = name, integer = col("value"):map(math.tointeger) }
  return stats:where("not is_member"):concat(members):sort "line"
end

---@param source moonstat.Source
---@return moonstat.Frame
local function read(source)
  local begun
  local function mark(captures, number)
    if begun and captures[1] ~= "End" then
      source:warn(begun, "this dump has no end line, so it may be truncated")
    end
    begun = captures[1] == "Begin" and number or nil
  end
  local rules = {
    { pattern = "^%s*%-+ (Begin)", count = "dump", enter = "dump", call = mark },
    { pattern = "^%s*%-+ (End)", call = mark },
    table.unpack(RULES),
  }
  local stats = name_members(source:match { rules = rules, line = "line" })
  mark {}
  return stats
    :derive({
      description = col("comment"):map(split_comment),
      unit = col("comment"):map(function(comment) return (select(2, split_comment(comment))) end),
    })
    :select("dump", "name", "value", "integer", "percent", "cumulative", "unit", "description")
    :with_meta { dumps = stats:column("dump")[#stats] or 0 }
end

---@param stat table
---@return string?
local function unit_of(stat)
  for _, described in ipairs(DESCRIBED) do
    if (stat.description or ""):find(described[1]) then return described[2] end
  end
  return UNITS[stat.unit] == nil and stat.unit or UNITS[stat.unit] or nil
end

---@param stats moonstat.Frame
---@param source moonstat.Source
---@return moonstat.Frame
local function map(stats, source)
  local metrics, units, directions, is_distribution = {}, {}, {}, {}
  for stat in stats:distinct("name"):rows() do
    local name, modern = stat.name, stat.name:gsub("_(%l)", string.upper)
    local whole, member = name:match "^(.*)::(.*)$"
    if member == "samples" then is_distribution[whole] = true end
    metrics[name] = RENAMED[modern] or GLOBAL[modern] and modern or name
    local global = GLOBAL[metrics[name]] or {}
    -- A bucket counts samples; the unit is that of what was sampled.
    local is_bucket = is_distribution[whole] and not MOMENTS[member]
    units[name] = global[1] or not is_bucket and unit_of(stat) or nil
    directions[name] = global[2] or DIRECTIONS[name:match "%.(%a+)$"] or "none"
  end
  local function by_name(values)
    return col("name"):map(function(name) return values[name] end)
  end
  stats =
    stats:derive { metric = by_name(metrics), unit = by_name(units), better = by_name(directions) }
  return (source:measurements(stats, { parameters = { stats.meta.dumps > 1 and "dump" or nil } }))
end

return {
  name = "gem5",
  description = "gem5's stats.txt",
  keywords = { "Begin Simulation Statistics", "Number of seconds simulated" },
  detect = function(head)
    return head:find("---------- Begin Simulation Statistics", 1, true)
      or head:find "^%s*sim_?[sS]econds +[%d.]+ +# Number of seconds simulated"
  end,
  read = read,
  measurements = { map = map },
}
