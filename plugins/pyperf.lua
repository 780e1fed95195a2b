-- pyperf and pyperformance: the JSON of `-o`, and the means that they print.
local moonstat = require "moonstat"

local col = moonstat.col

local METADATA = { name = "text", unit = "text", loops = "number", inner_loops = "number" }
local RUN = { metadata = METADATA, values = { "number" }, samples = { "number" } }
-- Before version 1.0, what runs share was `common_metadata`.
local BENCHMARK = { metadata = METADATA, common_metadata = METADATA, runs = { RUN } }
local SHAPE = { metadata = METADATA, common_metadata = METADATA, benchmarks = { BENCHMARK } }
local COLUMNS = { "benchmark", "run", "value", "unit", "loops", "inner_loops" }
local METRICS = { s = "time", B = "memory" }
local BINARY = { kB = "KiB", MB = "MiB" }

local SPREAD = "Mean %+%- std dev: +([%d.]+ ?%a*) %+%- ([%d.]+ ?%a*)%s*$"
local FIELDS = { { "name", type = "text" }, { "mean", type = "text" }, { "stdev", type = "text" } }
local RULES = {
  { pattern = "^### (.+) ###", context = { { "title", type = "text" } } },
  { pattern = "^%.*(.+): " .. SPREAD, fields = FIELDS },
  { pattern = "^[%s.]*" .. SPREAD, fields = { "mean", "stdev" } },
  { pattern = "Mean %+%- std dev", warn = "this is not the result of one benchmark" },
  { pattern = "^ERROR: Benchmark (%S+) (%l.*)", fields = { "name", "error" } },
}

---@param unit string?
---@return string
local function metric_of(unit) return unit and METRICS[moonstat.units.base(unit)] or "value" end

---A row for each value, which is already per iteration. Calibration runs have none.
---@param source moonstat.Source
---@return moonstat.Tables
local function read_json(source)
  local suite, rows = source:check_shape(source:document(), SHAPE), {}
  for index, benchmark in ipairs(suite.benchmarks or {}) do
    local before = #rows
    for number, run in ipairs(benchmark.runs or {}) do
      local function inherited(key)
        return (run.metadata or {})[key]
          or (benchmark.metadata or benchmark.common_metadata or {})[key]
          or (suite.metadata or suite.common_metadata or {})[key]
      end
      for _, value in ipairs(run.values or run.samples or {}) do
        -- stylua: ignore
        rows[#rows + 1] = {
          benchmark = inherited "name", run = number, value = value, unit = inherited "unit" or "second",
          loops = inherited "loops", inner_loops = inherited "inner_loops", index = index,
        }
      end
    end
    if #rows == before then source:warn(nil, ("benchmark %d has no values"):format(index)) end
  end
  if #rows == 0 then source:fail(nil, "no run has values") end
  local values = moonstat.frame(rows, { columns = { "index", table.unpack(COLUMNS) } })
  local metric = { col("unit"):map(metric_of), unit = col "unit", samples = "value" }
  local measurements = source:measurements(values, { metrics = { metric }, instance = "index" })
  local function document() return source:read_as "json" end
  return { main = document, values = values:select(COLUMNS), measurements = measurements }
end

---@param text any such as "4.49 us"
---@return number?, string? # in the base unit
local function quantity(text)
  local value, unit = moonstat.units.parse(tostring(text))
  if not (value and unit) then return value end
  unit = BINARY[unit] or unit
  return moonstat.units.convert(value, unit), moonstat.units.base(unit)
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read_console(source)
  local results, seen = {}, {}
  for line in source:match({ rules = RULES, unmatched = "ignore", line = "line" }):rows() do
    local name, mean, unit = line.name or line.title, quantity(line.mean)
    local stdev, stdev_unit = quantity(line.stdev)
    local key = ("%s %s %s"):format(name, mean, stdev) -- pyperformance ends by repeating them all
    if unit ~= stdev_unit then
      source:warn(line.line, "skipped: the result is truncated")
    elseif not (line.title and seen[key]) then
      local metric = { line.error and "time" or metric_of(unit), unit = unit, mean = mean }
      local row = { benchmark = name, mean = mean, stdev = stdev, unit = unit, error = line.error }
      metric.stdev, seen[key] = stdev, true
      results[#results + 1] =
        { benchmark = name, metrics = { metric }, error = row.error, row = row }
    end
  end
  if #results == 0 then source:fail(nil, "found no result of pyperf") end
  local layout = { instance = true, columns = { "benchmark", "mean", "stdev", "unit", "error" } }
  local measurements, means = source:measurements(results, layout)
  return { main = "results", results = means, measurements = measurements }
end

return {
  name = "pyperf",
  description = "pyperf and pyperformance: JSON and the console",
  keywords = { '"runs"', "Mean +- std dev" },
  detect = function(head)
    if not head:find "^%s*{" then
      return head:find "Mean %+%- std dev: +[%d.]+ ?%a* %+%- [%d.]+ ?%a*%s*\n"
    end
    return head:find '"benchmarks"%s*:%s*%[%s*{'
      and head:find '"runs"%s*:%s*%[%s*{%s*"[mvw]%l+"'
      and head:find '"metadata"%s*:'
      and (head:find '"warmups"%s*:%s*%[' or head:find '"values"%s*:%s*%[')
  end,
  read = function(source) return (source.head:find "^%s*{" and read_json or read_console)(source) end,
}
