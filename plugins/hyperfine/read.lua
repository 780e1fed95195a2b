-- hyperfine's results, from either export.
local fold_templates = require "moonstat.plugins.hyperfine.templates"
local results = require "moonstat.plugins.harness.results"

local TIMES = { "mean", "stddev", "median", "user", "system", "min", "max" }
local COLUMNS = { "command", table.unpack(TIMES) }
local RESULT = {
  times = { "cell" },
  memory_usage_byte = { "cell" },
  exit_codes = { "cell" },
  parameter = "cell",
  parameters = { ["*"] = "cell" },
}

---@param value any
---@return table
local function array(value) return type(value) == "table" and value or {} end

---@param code integer|false|nil false stands for null
---@return string?
local function failure(code)
  if code == false then return "killed by a signal" end
  return code and tonumber(code) ~= 0 and ("exit code %s"):format(code) or nil
end

---@param rows table[]
---@param entry table
---@return boolean # whether every run succeeded
local function add_runs(rows, entry)
  local succeeded = true
  for run, time in ipairs(entry.times) do
    local reason, memory =
      failure(array(entry.exit_codes)[run]), array(entry.memory_usage_byte)[run]
    rows[#rows + 1] = { metric = "time", value = time, unit = "s", run = run, error = reason }
    if memory and not reason then
      -- This is the peak of all the runs so far, of any command, so it must not decide a gate.
      rows[#rows + 1] =
        { metric = "memory_usage_byte", value = memory, unit = "B", better = "none", run = run }
    end
    succeeded = succeeded and not reason
  end
  return succeeded
end

---@param rows table[]
---@param entry table
---@return boolean # whether every run succeeded
local function add_summary(rows, entry)
  for _, code in ipairs(array(entry.exit_codes)) do
    if failure(code) then
      rows[#rows + 1] = { metric = "time", unit = "s", error = failure(code) }
      return false
    end
  end
  results.add_aggregates(rows, { metric = "time", unit = "s" }, {
    mean = entry.mean,
    stdev = entry.stddev ~= 0 and entry.stddev, -- CSV has 0 for a single run
    median = entry.median,
    min = entry.min,
    max = entry.max,
  })
  return true
end

---@param entry table
---@return table[]
local function measurements(entry)
  local rows, count = {}, #array(entry.times)
  local add = count > 0 and add_runs or add_summary
  -- The means of CPU time include the failed runs too.
  if add(rows, entry) then
    for _, metric in ipairs { "user", "system" } do
      local shared = { metric = metric, unit = "s", count = count > 0 and count or nil }
      results.add_aggregates(rows, shared, { mean = entry[metric] })
    end
  end
  return rows
end

---@param entry table
---@return moonstat.HarnessResult
local function result_of(entry)
  local parameters = { parameter = entry.parameter and tostring(entry.parameter) } -- old versions
  for name, value in pairs(array(entry.parameters)) do
    parameters[tostring(name)] = tostring(value)
  end
  return {
    benchmark = entry.command,
    parameters = parameters,
    cells = results.scalars(entry),
    measurements = measurements(entry),
  }
end

---@param source moonstat.Source
---@return moonstat.HarnessResult[]
local function from_json(source)
  local list, entries = {}, array(source:document()).results
  if type(entries) ~= "table" then source:fail(nil, "expected hyperfine's array 'results'") end
  for index, entry in ipairs(entries) do
    if type(array(entry).command) == "string" and (entry.mean or array(entry.times)[1]) then
      list[#list + 1] = result_of(source:check_shape(entry, RESULT, "result " .. index))
    else
      source:warn(nil, ("result %d has no command or no times"):format(index))
    end
  end
  return list
end

---@param record table<string, string>
---@param names table<string, string> the parameters, by header
---@return table? entry as in JSON
---@return string? problem
local function entry_of(record, names)
  local entry = { command = record.command, parameters = {} }
  for _, name in ipairs(TIMES) do
    entry[name] = results.decimal(record[name])
    if not entry[name] and (record[name] or name == "mean") then
      return nil, ("'%s' is not a number"):format(name)
    end
  end
  for header, name in pairs(names) do
    entry.parameters[name] = record[header] or ""
  end
  return entry
end

---@param source moonstat.Source
---@return moonstat.HarnessResult[]
local function from_csv(source)
  local list, names = {}, {}
  for record in results.csv_records(source, "command") do
    for header in pairs(record) do
      names[header] = header:match "^parameter_(.+)" or header:match "^parameter$"
    end
  end
  for record, line in results.csv_records(source, "command") do
    local entry, problem = entry_of(record, names)
    if problem then source:warn(line, problem) end
    if entry then list[#list + 1] = result_of(entry) end
  end
  return list
end

---@param source moonstat.Source
---@return moonstat.Tables
return function(source)
  local list = source.head:find "^%s*[{%[]" and from_json(source) or from_csv(source)
  fold_templates(list)
  results.number_repeats(source, list)
  for _, result in ipairs(list) do
    result.parameters = results.scalars(result.parameters)
  end
  local units = {}
  for _, name in ipairs(TIMES) do
    units[name] = "s"
  end
  return results.tables(list, { name = "results", columns = COLUMNS, meta = { units = units } })
end
