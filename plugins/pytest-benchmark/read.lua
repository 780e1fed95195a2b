-- pytest-benchmark's results.
local results = require "moonstat.plugins.harness.results"

local TIMES = { "min", "max", "mean", "stddev", "median", "q1", "q3", "iqr", "total" }
local MAX_PARAMETER_LENGTH = 100
local BENCHMARK = { name = "cell", group = "cell" }

---Whether `data` has every round. People shorten it, since it makes up most of the file.
---@param stats table
---@return boolean
local function has_samples(stats)
  if type(stats.data) ~= "table" then return false end
  for _, value in ipairs(stats.data) do
    if type(value) ~= "number" then return false end
  end
  return #stats.data == (stats.rounds or #stats.data)
end

---@param stats table
---@return table[]
local function measurements(stats)
  local rows = {}
  if has_samples(stats) then
    for index, value in ipairs(stats.data) do
      rows[index] = { metric = "time", value = value, unit = "s" }
    end
  end
  if #rows > 0 then return rows end
  results.add_aggregates(rows, { metric = "time", unit = "s", count = tonumber(stats.rounds) }, {
    mean = stats.mean,
    stdev = stats.rounds ~= 1 and stats.stddev,
    median = stats.median,
    min = stats.min,
    max = stats.max,
  })
  return rows
end

---The parameters that can name a series. The text of an object has an address that never repeats.
---@param params any
---@return table<string, any> plain
---@return boolean complete whether there are some, and none was left out
local function plain_parameters(params)
  local plain = results.scalars(params)
  for name, value in pairs(plain) do
    local text = tostring(value)
    if #text > MAX_PARAMETER_LENGTH or text:find "^UNSERIALIZABLE" or text:find " at 0x%x+" then
      plain[name] = nil
    end
  end
  if type(params) == "table" then
    for name in pairs(params) do
      if plain[name] == nil then return plain, false end
    end
  end
  return plain, next(plain) ~= nil
end

---@param entry table
---@return moonstat.HarnessResult
local function result_of(entry)
  local cells, fullname = results.scalars(entry.stats), entry.fullname or entry.name
  cells.fullname, cells.name, cells.group = fullname, entry.name, entry.group
  for key, value in pairs(results.scalars(entry.extra_info)) do
    cells["extra_info." .. key] = value
  end
  local parameters, complete = plain_parameters(entry.params)
  return {
    benchmark = complete and fullname:match "^(.-::.-)%[.*%]$" or fullname,
    parameters = parameters,
    cells = cells,
    measurements = measurements(entry.stats),
  }
end

---Gives their ids back to the tests that their parameters do not distinguish.
---@param list moonstat.HarnessResult[]
local function restore_ids(list)
  local firsts = {}
  for _, result in ipairs(list) do
    local key = result.benchmark .. " " .. results.setting(result.parameters)
    local first = firsts[key]
    if first then
      first.benchmark, result.benchmark = first.cells.fullname, result.cells.fullname
    end
    firsts[key] = first or result
  end
end

---@param list moonstat.HarnessResult[]
---@return { name: string, columns: string[], meta: table }
local function layout(list)
  local columns, units, extras = { "fullname", "name", "group", "rounds", "iterations" }, {}, {}
  for _, name in ipairs(TIMES) do
    columns[#columns + 1], units[name] = name, "s"
  end
  columns[#columns + 1], columns[#columns + 2] = "ops", "outliers"
  for _, result in ipairs(list) do
    for name in pairs(result.cells) do
      extras[name] = name:find "^extra_info%."
    end
  end
  for _, name in ipairs(results.sorted_keys(extras)) do
    columns[#columns + 1] = name
  end
  return { name = "benchmarks", columns = columns, meta = { units = units } }
end

---@param entry any
---@return boolean
local function is_benchmark(entry)
  if type(entry) ~= "table" or type(entry.stats) ~= "table" then return false end
  return type(entry.fullname or entry.name) == "string"
end

---@param source moonstat.Source
---@return moonstat.Tables
return function(source)
  local document, list = source:document(), {}
  if type(document) ~= "table" or type(document.benchmarks) ~= "table" then
    source:fail(nil, "expected pytest-benchmark's array 'benchmarks'")
  end
  for index, entry in ipairs(document.benchmarks) do
    local result = is_benchmark(entry)
      and result_of(source:check_shape(entry, BENCHMARK, "benchmark " .. index))
    if result and #result.measurements > 0 then
      list[#list + 1] = result
      if entry.stats.data and not has_samples(entry.stats) then
        source:note "where 'data' lacks some of the rounds, the tool's aggregates are used instead"
      end
    else
      source:warn(nil, ("benchmark %d has no name or no times"):format(index))
    end
  end
  restore_ids(list)
  results.number_repeats(source, list)
  return results.tables(list, layout(list))
end
