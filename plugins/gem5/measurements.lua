-- From gem5's statistics to measurements, under the same names for old and new versions.
local moonstat = require "moonstat"

local col = moonstat.col

---The statistics of the simulation as a whole, with the units that old versions do not state.
local GLOBAL = {
  time = { unit = "s", better = "lower" },
  simTicks = { unit = "Tick", better = "lower" },
  finalTick = { unit = "Tick" },
  simFreq = { unit = "Tick/Second" },
  simInsts = {},
  simOps = {},
  hostSeconds = { unit = "s", better = "lower" },
  hostMemory = { unit = "B", better = "lower" },
  hostTickRate = { unit = "Tick/Second", better = "higher" },
  hostInstRate = { unit = "/s", better = "higher" },
  hostOpRate = { unit = "/s", better = "higher" },
}
local RENAMED = { simSeconds = "time", hostMemUsage = "hostMemory" }
local DIRECTIONS = { ipc = "higher", totalIpc = "higher", cpi = "lower", totalCpi = "lower" }
local MOMENTS = { mean = true, gmean = true, stdev = true, min_value = true, max_value = true }

-- stylua: ignore
local UNITS = {
  Second = "s", Byte = "B", Joule = "J", Watt = "W", ["Byte/Second"] = "B/s",
  ["Count/Second"] = "/s", Count = false, Ratio = false, Unspecified = false,
}

---Where a description names a unit, the value is in that one, whatever unit is declared after it.
-- stylua: ignore
local DESCRIBED = {
  { "(pJ)", "pJ" }, { "(mW)", "mW" }, { "MiByte/s", "MiB/s" }, { "MiB/s", "MiB/s" },
  { "(bytes/s)", "B/s" }, { "(bytes)", "B" },
}

---@param name string
---@return string
local function metric_of(name)
  if name:find(".", 1, true) then return name end
  local modern = name:gsub("_(%l)", string.upper)
  return RENAMED[modern] or GLOBAL[modern] and modern or name
end

---@param metric string
---@return string
local function direction_of(metric)
  if GLOBAL[metric] then return GLOBAL[metric].better or "none" end
  return DIRECTIONS[metric:match "%.(%a+)$"] or "none"
end

---@param row table
---@return string?
local function unit_of(row)
  if row.description then
    for _, described in ipairs(DESCRIBED) do
      if row.description:find(described[1], 1, true) then return described[2] end
    end
  end
  return UNITS[row.unit] == nil and row.unit or UNITS[row.unit] or nil
end

---@param stats moonstat.Frame
---@return moonstat.Frame
return function(stats)
  local known, distributions = {}, {}
  local function describe(row)
    local metric = metric_of(row.name)
    local unit = (GLOBAL[metric] or {}).unit or unit_of(row) ---@type string?
    local whole, member = metric:match "^(.*)::(.*)$"
    if member == "samples" then distributions[whole] = true end
    -- A bucket counts samples; the unit is that of what was sampled.
    if distributions[whole] and not MOMENTS[member] then unit = nil end
    return { metric = metric, unit = unit, better = direction_of(metric) }
  end
  for row in stats:select("name", "unit", "description"):rows() do
    known[row.name] = known[row.name] or describe(row)
  end
  local function by_name(key)
    return col("name"):map(function(name) return known[name][key] end)
  end
  local parameters = { stats.meta.dumps > 1 and "dump" or nil }
  return stats
    :derive({ metric = by_name "metric", unit = by_name "unit", better = by_name "better" })
    :select({ "metric", "value", "unit", "better", parameters[1] })
    :with_meta { parameters = parameters }
end
