-- Nsight Compute's rows as measurements: each launch is a sample of its kernel.
local moonstat = require "moonstat"

local col, literal = moonstat.col, moonstat.literal

local TIMINGS = { Duration = true, ["gpu__time_duration.sum"] = true }
local CYCLE_COUNTS = { ["Elapsed Cycles"] = true, ["gpc__cycles_elapsed.max"] = true }
local CLOCK_UNITS = { s = "Hz", ms = "kHz", us = "MHz", ns = "GHz" }
-- The column of each size. Older versions have only a metric of that name, or of the second.
local SIZES =
  { block = { "Block Size", "launch__block_size" }, grid = { "Grid Size", "launch__grid_size" } }
local KIND = { "Metric Name", "Metric Unit", "section" }

---Describes a kind of row, in one way for old and new versions.
---@param kind table with the columns of KIND
local function describe(kind)
  local name, unit = kind["Metric Name"], kind["Metric Unit"] or ""
  local bytes, per = unit:match "^([KMGT]byte)(/.+)$"
  kind.metric, kind.factor = name, 1
  if bytes and moonstat.units.base(unit) == unit then
    unit, kind.factor = "byte" .. per, moonstat.units.convert(1, bytes)
  end
  unit = CLOCK_UNITS[(unit:match "^cycle/(.+)" or ""):gsub("second$", "s")] or unit
  kind.unit, kind.base = unit ~= "" and unit or nil, moonstat.units.base(unit)
  -- Only a unit gives a direction, as a name such as "Mem Busy" would mislead. A size is no cost.
  local is_cost = kind.base == "s" or kind.base == "B"
  kind.better = CYCLE_COUNTS[name] and "lower"
    or not name:find "[Ss]ize" and (kind.base:find "/s$" and "higher" or is_cost and "lower")
    or "none"
  -- Always, so that the name does not depend on which sections were collected.
  if name == "Memory Throughput" and kind.base == "%" then kind.metric = name .. " (%)" end
end

---@param metrics moonstat.Frame
---@return moonstat.Frame # with `metric`, `unit`, `factor` and `better`
local function with_kinds(metrics)
  local section = metrics:has "Section Name" and col "Section Name" | "" or literal ""
  if metrics:has "Body Item Label" then
    section = section .. ((": " .. col "Body Item Label") | "")
  end
  metrics = metrics:derive { section = section }
  local rows, timing = {}, nil
  for kind, index in metrics:select(KIND):distinct():rows() do
    describe(kind)
    -- A second timing is the same launch again, and must not count as another sample.
    local key = TIMINGS[kind.metric] and kind.base == "s" and kind.metric .. kind.section
    timing, rows[index] = timing or key, kind
    if key and key == timing then kind.metric = "time" end
  end
  local columns = { "metric", "unit", "base", "factor", "better", table.unpack(KIND) }
  local kinds = moonstat.frame(rows, { columns = columns })
  for _, qualified in ipairs { "section .. ': ' .. metric", "metric .. ' (' .. base .. ')'" } do
    local uses = kinds:distinct("metric", "section", "base"):group_by "metric"
    kinds = kinds:join(uses:summarize("base", { "n" }), "metric")
    kinds = kinds:derive({ metric = ("n > 1 and %s or metric"):format(qualified) }):drop "n"
  end
  return metrics:join(kinds, KIND)
end

---@param source moonstat.Source
---@param metrics moonstat.Frame
---@return moonstat.Frame # with those of `block`, `grid`, `device` and `process` that apply
local function with_parameters(source, metrics)
  local function varies(name) return metrics:has(name) and #metrics:group_by(name) > 1 end
  for parameter, names in pairs(SIZES) do
    local is_size = col("Metric Name"):is_in(names)
    if metrics:has(names[1]) then
      metrics = metrics:derive { [parameter] = col(names[1]) }
    elseif metrics:has "ID" and #metrics:where(is_size) > 0 then
      local size = is_size & col "Metric Value" | literal()
      metrics = metrics:group_by("ID"):annotate { { size, "last", as = parameter } }
    end
  end
  if not (metrics:has "block" and metrics:has "grid") and varies "ID" then
    source:note "the file lacks block or grid sizes, so launches of all sizes are pooled"
  end
  local formulas = {
    device = varies "Device" and col "Device" or nil,
    process = varies "Process Name" and col "Process Name" or nil,
    launch = metrics:has "ID" and col "ID" or nil,
  }
  return metrics:derive(formulas)
end

---@param source moonstat.Source
---@param metrics moonstat.Frame
---@return moonstat.Frame
return function(source, metrics)
  local is_summary, parts = not metrics:has "Metric Value", {}
  metrics = metrics:where(col(is_summary and "Average" or "Metric Value"))
  if #metrics == 0 then return moonstat.frame {} end
  metrics = with_parameters(source, with_kinds(metrics))
  for index, header in
    ipairs(is_summary and { "Average", "Minimum", "Maximum" } or { "Metric Value" })
  do
    local cells = {
      value = col(header) * col "factor",
      statistic = is_summary and literal(({ "mean", "min", "max" })[index]) or nil,
      count = is_summary and metrics:has "Invocations" and col "Invocations" or nil,
    }
    parts[index] = metrics:derive(cells)
  end
  return source:measurements(moonstat.concat(parts), {
    benchmark = "Kernel Name",
    parameters = { "block", "grid", "device", "process" },
    annotations = { "launch" },
  })
end
