-- The tables and the measurements of `cargo bench` logs.
local moonstat = require "moonstat"
local read_log = require "moonstat.plugins.libtest.log"

local tables = {}

-- stylua: ignore
local COLUMNS = {
  "file", "name", "target", "median", "deviation", "estimate", "low", "high", "unit", "samples",
  "throughput", "throughput_unit", "error",
}
local PREFIXES = { [""] = 1, K = 1e3, M = 1e6, G = 1e9 }

---@param rate number
---@param unit string
---@return number, string
local function plain_rate(rate, unit)
  local prefix, what = unit:match "^([KMG]?)(%l+)/s$"
  if what == "elem" then return rate * PREFIXES[prefix], "/s" end
  if what == "b" then return rate * PREFIXES[prefix] / 8, "B/s" end
  return rate, unit
end

---The names that several executables of one log have, and that only the target distinguishes.
---@param results table[]
---@return table<string, true>
local function shared_names(results)
  local targets, shared = {}, {}
  for _, result in ipairs(results) do
    local name = result.name or ""
    local key = result.file .. "\0" .. name
    targets[key] = targets[key] or result.target
    if targets[key] ~= result.target then shared[name] = true end
  end
  return shared
end

---@param results table[]
---@return moonstat.Frame
local function measurements(results)
  local rows, runs, shared = {}, {}, shared_names(results)
  local function add(result, metric, value, unit, better)
    local target = shared[result.name] and result.target or nil
    local key = table.concat({ result.file, result.name or "", target or "", metric }, "\0")
    runs[key] = (runs[key] or 0) + 1
    rows[#rows + 1] = {
      file = result.file,
      benchmark = result.name,
      target = target,
      metric = metric,
      value = value,
      unit = unit,
      better = better,
      run = runs[key],
      statistic = value and (result.median and "median" or "mean"),
      count = result.samples,
      error = result.error,
    }
  end
  for _, result in ipairs(results) do
    add(result, "time", result.median or result.estimate, result.unit or "s", "lower")
    if result.throughput then
      local rate, unit = plain_rate(result.throughput, result.throughput_unit)
      add(result, "throughput", rate, unit, "higher")
    end
  end
  local frame = moonstat.frame(rows)
  return frame:with_meta { parameters = { frame:has "target" and "target" or nil } }
end

---A frame with those of the columns that some row has, in that order.
---@param rows table[]
---@param columns string[]
---@return moonstat.Frame
function tables.in_order(rows, columns)
  local frame, present = moonstat.frame(rows, { columns = columns }), {}
  for _, name in ipairs(columns) do
    if frame:column(name).type ~= "empty" then present[#present + 1] = name end
  end
  return frame:select(present)
end

---@param sources moonstat.Source[]|moonstat.Sources
---@param keeps_file boolean? the tables are for `read_many`
---@return table
function tables.of_logs(sources, keeps_file)
  local results, ignored = {}, {}
  for index = 1, #sources do
    local before = #results
    read_log(sources[index], results, ignored)
    if #results == before then sources[index]:note "the log holds no result of a benchmark" end
  end
  local columns = { table.unpack(COLUMNS, keeps_file and 1 or 2) }
  return {
    main = "results",
    results = function() return tables.in_order(results, columns) end,
    ignored = function() return tables.in_order(ignored, columns) end,
    measurements = function() return measurements(results) end,
  }
end

return tables
