-- The frames of a scanned file. Names are parsed once per case, and joined to the results.
local gomaxprocs = require "moonstat.plugins.go.gomaxprocs"
local moonstat = require "moonstat"
local parameters = require "moonstat.plugins.go.parameters"

local tables = {}

local col, literal = moonstat.col, moonstat.literal

local PAIR = "^([^=]+)=(.+)$"
local RESERVED = { pkg = true, gomaxprocs = true }

---@generic T
---@param ... T[]
---@return T[]
local function joined(...)
  local all = {}
  for _, names in ipairs { ... } do
    table.move(names, 1, #names, #all + 1, all)
  end
  return all
end

---@param report go.Report
---@return moonstat.Frame
local function values_by_unit(report)
  local columns = joined({ "case id", "at line", "run for" }, report.units)
  if #(report.repeats or {}) == 0 then
    return moonstat.frame(report.results, { columns = columns })
  end
  local scanned = moonstat.frame(report.results, { columns = joined(columns, { "row number" }) })
  return moonstat.concat(joined({ scanned }, report.repeats)):sort("row number"):select(columns)
end

---A row for each result line: its name, iterations, a column for each unit, and the configuration.
---@param report go.Report
---@return moonstat.Frame
function tables.results(report)
  local taken, order, new_names = { name = true, iterations = true, error = true }, {}, {}
  local function claim(name, prefix)
    name = taken[name] and prefix .. name or name
    taken[name], order[#order + 1] = true, name
    return name
  end
  for _, unit in ipairs(report.units) do
    new_names[unit] = claim(unit, "unit.")
  end
  new_names["run for"] = "iterations"
  local cases = {}
  for id, case in ipairs(report.cases) do
    cases[id] = { ["case id"] = id, name = case.name, error = case.error }
  end
  for _, key in ipairs(report.keys) do
    local column = claim(key, "config.")
    for id, case in ipairs(report.cases) do
      cases[id][column] = case.configuration[key]
    end
  end
  local columns = joined({ "case id", "name", "error" }, { table.unpack(order, #report.units + 1) })
  return values_by_unit(report)
    :rename(new_names)
    :join(moonstat.frame(cases, { columns = columns }), "case id")
    :select("name", "iterations", order, "error")
end

---@param cases go.Case[]
---@param key string
---@return boolean # whether one benchmark has results under two values of the key
local function varies(cases, key)
  local values = {}
  for _, case in ipairs(cases) do
    if not case.error then
      local name = (case.configuration.pkg or "") .. " " .. case.name
      local value = case.configuration[key] or ""
      if (values[name] or value) ~= value then return true end
      values[name] = value
    end
  end
  return false
end

---@param cases go.Case[]
---@return table[] rows with the benchmark, `gomaxprocs` and the parameters in the name
---@return string[] keys
local function split_names(cases)
  local measured, rows, stems = {}, {}, {}
  for _, case in ipairs(cases) do
    measured[case.name] = measured[case.name] or not case.error or nil
  end
  local split_suffix = gomaxprocs(measured)
  for id, case in ipairs(cases) do
    local stem, suffix = split_suffix(case.name)
    -- A failure in the trial run is reported without a suffix, whatever GOMAXPROCS is.
    local processors = suffix or not case.error and "1" or nil
    stems[id], rows[id] = stem, { ["case id"] = id, gomaxprocs = processors, error = case.error }
  end
  local by_name, keys = parameters.split_all(stems, PAIR, RESERVED)
  for id, row in ipairs(rows) do
    row.benchmark = by_name[stems[id]].benchmark
    for key, value in pairs(by_name[stems[id]].cells) do
      row[key] = value
    end
  end
  return rows, joined(keys, { "gomaxprocs" })
end

---@param report go.Report
---@return moonstat.Frame cases
---@return string[] parameters
local function describe_cases(report)
  local rows, keys = split_names(report.cases)
  local in_names, annotations = {}, {}
  for _, key in ipairs(keys) do
    in_names[key] = true
  end
  for _, key in ipairs(report.keys) do
    local column = parameters.column(key)
    column = in_names[column] and "config." .. key or column
    for id, case in ipairs(report.cases) do
      rows[id][column] = case.configuration[key]
    end
    if key == "pkg" then
      table.insert(keys, 1, column)
    else
      table.insert(varies(report.cases, key) and keys or annotations, column)
    end
  end
  parameters.make_numbers(rows, keys)
  local columns = joined({ "case id", "benchmark", "error" }, keys, annotations)
  return moonstat.frame(rows, { columns = columns }), keys
end

---@param values moonstat.Frame
---@param unit string
---@param report go.Report
---@return moonstat.Frame
local function samples_in(values, unit, report)
  local metadata = report.unit_metadata[unit] or {}
  local is_time = unit == "ns/op" or unit == "sec/op" and not values:has "ns/op"
  local metric = is_time and "time" or unit == "time" and "unit.time" or unit
  local cells = { metric = literal(metric), unit = literal(unit) }
  if metadata.better == "lower" or metadata.better == "higher" then
    cells.better = literal(metadata.better)
  end
  if metadata.assume == "exact" then cells.exact = literal(true) end
  local present = values:select("case id", "at line", unit):where(col(unit))
  local nans = {} -- samples too, though a condition takes them for missing
  for _, result in ipairs(report.with_nan) do
    if result[unit] ~= result[unit] then nans[#nans + 1] = result end
  end
  if #nans > 0 then
    present = present:concat(moonstat.frame(nans, { columns = present:names() }))
  end
  return present:rename({ [unit] = "value" }):derive(cells)
end

---@param report go.Report
---@return moonstat.Frame
function tables.measurements(report)
  local values = values_by_unit(report)
  local cases, keys = describe_cases(report)
  local failed = cases:where(col "error")
  local failures = (#failed > 0 and values or values:head(0)):join(
    failed:select "case id",
    "case id"
  )
  local parts = {}
  for index, unit in ipairs(report.units) do
    parts[index] = samples_in(values, unit, report)
  end
  parts[#parts + 1] = failures:select("case id", "at line"):derive { metric = literal "time" }
  return moonstat
    .concat(parts)
    :sort("at line")
    :drop("at line")
    :join(cases, "case id")
    :drop("case id")
    :with_meta { parameters = keys }
end

return tables
