-- Nsight Compute's rows as measurements: each launch is a sample of its kernel.
local moonstat = require "moonstat"

local col, literal = moonstat.col, moonstat.literal

local TIMINGS = { Duration = true, ["gpu__time_duration.sum"] = true }
local CYCLE_COUNTS = { ["Elapsed Cycles"] = true, ["gpc__cycles_elapsed.max"] = true }
local CLOCK_UNITS = { s = "Hz", ms = "kHz", us = "MHz", ns = "GHz" }
local BYTE_PREFIXES = { K = 1e3, M = 1e6, G = 1e9, T = 1e12 }
local STATISTICS = { { "Average", "mean" }, { "Minimum", "min" }, { "Maximum", "max" } }
local SIZES = {
  { parameter = "block", header = "Block Size", metric = "launch__block_size" },
  { parameter = "grid", header = "Grid Size", metric = "launch__grid_size" },
}

---One unit name for old and new versions, and for the units that the engine cannot scale.
---@param unit string
---@return string unit, number factor
local function common_unit(unit)
  local clock = CLOCK_UNITS[(unit:match "^cycle/(.+)" or ""):gsub("second$", "s")]
  if clock then return clock, 1 end
  local prefix, per = unit:match "^([KMGT])byte(/.+)$"
  if prefix and moonstat.units.base(unit) == unit then
    return "byte" .. per, BYTE_PREFIXES[prefix]
  end
  return unit, 1
end

---Only a unit gives a direction. A name such as "Mem Busy" or "Block Limit" would mislead.
---@param unit string
---@return string?
local function direction_by_unit(unit)
  local base = moonstat.units.base((common_unit(unit)))
  return base:find "/s$" and "higher" or (base == "s" or base == "B") and "lower" or nil
end

---Joins the fields that identify a metric.
---@param metrics moonstat.Frame
---@return string[] keys by row
---@return { key: string, name: string, section: string, base: string }[] kinds
local function kinds_of(metrics)
  local function cells(name) return metrics:has(name) and metrics:column(name) or {} end
  local names, units = cells "Metric Name", cells "Metric Unit"
  local sections, labels = cells "Section Name", cells "Body Item Label"
  local keys, kinds, seen, bases = {}, {}, {}, {}
  for index = 1, #metrics do
    local name, unit, label = names[index], units[index] or "", labels[index]
    local section = (sections[index] or "") .. (label and ": " .. label or "")
    bases[unit] = bases[unit] or moonstat.units.base((common_unit(unit)))
    local key = ("%s\n%s\n%s"):format(name, section, bases[unit])
    if not seen[key] then
      kinds[#kinds + 1] = { key = key, name = name, section = section, base = bases[unit] }
    end
    keys[index], seen[key] = key, true
  end
  return keys, kinds
end

---Adds to each name that several kinds share.
---@param kinds table[]
---@param qualified fun(kind: table): string
local function disambiguate(kinds, qualified)
  local uses = {}
  for _, kind in ipairs(kinds) do
    uses[kind.name] = (uses[kind.name] or 0) + 1
  end
  for _, kind in ipairs(kinds) do
    if uses[kind.name] > 1 then kind.name = qualified(kind) end
  end
end

---@param kinds table[]
---@return table<string, string> # the metric's name for each key
local function metric_names(kinds)
  local timed = false
  for _, kind in ipairs(kinds) do
    -- A second timing is the same launch again, and must not count as another sample.
    if TIMINGS[kind.name] and kind.base == "s" and not timed then
      kind.name, timed = "time", true
    elseif kind.name == "Memory Throughput" and kind.base == "%" then
      -- Always, so that the name does not depend on which sections were collected.
      kind.name = "Memory Throughput (%)"
    end
  end
  disambiguate(kinds, function(kind) return kind.section .. ": " .. kind.name end)
  disambiguate(kinds, function(kind) return ("%s (%s)"):format(kind.name, kind.base) end)
  local names = {}
  for _, kind in ipairs(kinds) do
    names[kind.key] = kind.name
  end
  return names
end

---@param metrics moonstat.Frame
---@return moonstat.Frame # with `metric`
local function with_metric(metrics)
  local keys, kinds = kinds_of(metrics)
  local names = metric_names(kinds)
  local rows = {}
  for _, kind in ipairs(kinds) do
    rows[kind.key] = { metric = names[kind.key] }
  end
  for index, key in ipairs(keys) do
    keys[index] = rows[key]
  end
  return metrics:derive { metric = moonstat.frame(keys, { columns = { "metric" } }):column "metric" }
end

---A launch's size: from its column or, in older versions, from the metric of that meaning.
---@param metrics moonstat.Frame
---@param size { header: string, metric: string }
---@return moonstat.Expression?
local function size_formula(metrics, size)
  if metrics:has(size.header) then return col(size.header) end
  if not metrics:has "ID" then return nil end
  local by_launch = {}
  for row in metrics:where(col("Metric Name"):is_in { size.header, size.metric }):rows() do
    by_launch[row.ID] = row["Metric Value"]
  end
  return next(by_launch) and col("ID"):map(function(id) return by_launch[id] end)
end

---@param frame moonstat.Frame
---@param name string
---@return boolean
local function varies(frame, name)
  return frame:has(name) and #frame:where(~col(name):is_in { frame[1][name] }) > 0
end

---@param source moonstat.Source
---@param metrics moonstat.Frame
---@return moonstat.Frame metrics, string[] parameters
local function with_parameters(source, metrics)
  local formulas, parameters = {}, {}
  local function add(name, formula)
    formulas[name] = formula
    if formula then parameters[#parameters + 1] = name end
  end
  for _, size in ipairs(SIZES) do
    add(size.parameter, size_formula(metrics, size))
  end
  if #parameters < #SIZES and varies(metrics, "ID") then
    source:note "the file lacks block or grid sizes, so launches of all sizes are pooled"
  end
  local function device(cell) return math.tointeger(tonumber(cell)) or cell end
  if varies(metrics, "Device") then add("device", col("Device"):map(device)) end
  if varies(metrics, "Process Name") then add("process", col "Process Name") end
  return metrics:derive(formulas), parameters
end

---@param metrics moonstat.Frame
---@param parameters string[]
---@param value string the column of values
---@param extra table the formulas of further columns
---@return moonstat.Frame
local function values_in(metrics, parameters, value, extra)
  local unit = col "Metric Unit"
  local factor = unit:map(function(name) return select(2, common_unit(name)) end) | 1
  local kept = { "benchmark", "metric", "value", "unit", "better" }
  for name in pairs(extra) do
    kept[#kept + 1] = name
  end
  return metrics
    :derive(extra)
    :derive({
      benchmark = col "Kernel Name",
      value = col(value) * factor,
      unit = unit:map(function(name) return (common_unit(name)) end),
      -- A size is a property of the launch or the device, not a cost.
      better = col("Metric Name"):map(
        function(name)
          return CYCLE_COUNTS[name] and "lower" or name:find "[Ss]ize" and "none" or nil
        end
      ) | unit:map(direction_by_unit) | moonstat.literal "none",
    })
    :select(parameters, kept)
end

---@param source moonstat.Source
---@param page ncu.Page
---@return moonstat.Frame
return function(source, page)
  local parts, parameters = {}, {}
  local is_summary = not page.metrics:has "Metric Value"
  local metrics = page.metrics:where(col(is_summary and "Average" or "Metric Value"))
  if #metrics > 0 then
    metrics, parameters = with_parameters(source, with_metric(metrics))
    if is_summary then
      for index, pair in ipairs(STATISTICS) do
        local count = metrics:has "Invocations" and col "Invocations" or nil
        local extra = { statistic = literal(pair[2]), count = count }
        parts[index] = values_in(metrics, parameters, pair[1], extra)
      end
    else
      local launch = metrics:has "ID" and col "ID" or nil
      parts[1] = values_in(metrics, parameters, "Metric Value", { launch = launch })
    end
  end
  local errors = {}
  for index, loss in ipairs(page.lost) do
    errors[index] = { benchmark = loss.kernel, metric = "time", error = loss.reason }
  end
  parts[#parts + 1] = moonstat.frame(errors)
  return moonstat.concat(parts):with_meta { parameters = parameters }
end
