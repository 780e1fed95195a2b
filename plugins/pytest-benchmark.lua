-- What pytest-benchmark writes with --benchmark-json, --benchmark-save and --benchmark-autosave.
local TIMES = { "min", "max", "mean", "stddev", "median", "q1", "q3", "iqr", "total" }
local BENCHMARK = { name = "cell", group = "cell", extra_info = {} }

---Each round's time, unless the list was shortened: it makes up most of the file.
---@param stats table
---@return number[]?
local function samples_of(stats)
  local data = type(stats.data) == "table" and stats.data or {}
  for _, value in ipairs(data) do
    if type(value) ~= "number" then return nil end
  end
  return #data > 0 and #data == (stats.rounds or #data) and data or nil
end

---The parameters that can name a series. The text of an object has an address that never repeats.
---@param params any
---@return table<string, any> plain
---@return boolean complete whether there are some, and none was left out
local function plain_parameters(params)
  local plain, complete = {}, true
  for name, value in pairs(type(params) == "table" and params or {}) do
    local text = type(name) == "string" and type(value) ~= "table" and tostring(value) or ""
    local is_object = text:find "^UNSERIALIZABLE" or text:find " at 0x%x+"
    if #text > 0 and #text <= 100 and not is_object then plain[name] = value end
    complete = complete and plain[name] ~= nil
  end
  return plain, complete and next(plain) ~= nil
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local entries = source:check_shape(source:document(), { benchmarks = { {} } }).benchmarks
  if not entries then source:fail(nil, "expected pytest-benchmark's array 'benchmarks'") end
  local results, stems, extras, units = {}, {}, {}, {}
  for index, entry in ipairs(entries) do
    source:check_shape(entry, BENCHMARK, "benchmark " .. index)
    local name, row =
      entry.fullname or entry.name, type(entry.stats) == "table" and entry.stats or {}
    local samples = samples_of(row)
    if type(name) == "string" and (samples or tonumber(row.mean or row.median or row.min)) then
      if row.data and not samples then
        source:note "where 'data' lacks some of the rounds, the tool's aggregates are used instead"
      end
      local time = { "time", unit = "s", samples = samples, count = tonumber(row.rounds) }
      time.mean, time.stdev, time.median = row.mean, row.stddev, row.median
      time.min, time.max = row.min, row.max
      row.fullname, row.name, row.group = name, entry.name, entry.group
      for key, value in pairs(entry.extra_info or {}) do
        key = "extra_info." .. key
        if type(value) ~= "table" and value ~= "" and not extras[key] then
          extras[key], extras[#extras + 1] = true, key
        end
        row[key] = value
      end
      local parameters, complete = plain_parameters(entry.params)
      stems[name] = complete and name:match "^(.-::.-)%[.*%]$" or nil
      results[#results + 1] =
        { benchmark = name, parameters = parameters, metrics = { time }, row = row }
    else
      source:warn(nil, ("benchmark %d has no name or no times"):format(index))
    end
  end
  table.sort(extras)
  local columns = { "fullname", "name", "group", "rounds", "iterations" }
  for _, names in ipairs { TIMES, { "ops", "outliers" }, extras } do
    table.move(names, 1, #names, #columns + 1, columns)
  end
  for _, name in ipairs(TIMES) do
    units[name] = "s"
  end
  local layout =
    { split = function(name) return stems[name] end, instance = true, columns = columns }
  local measurements, tests = source:measurements(results, layout)
  tests = assert(tests):with_meta { units = units }
  return { main = "benchmarks", benchmarks = tests, measurements = measurements }
end

return {
  name = "pytest-benchmark",
  description = "pytest-benchmark's JSON reports and saved runs",
  keywords = { '"benchmarks"' },
  detect = function(head)
    local function has(key) return head:find('"' .. key .. '"%s*:') ~= nil end
    if not head:find "^%s*{" or not has "benchmarks" then return false end
    return has "fullname" and (has "stats" or has "machine_info")
      or has "machine_info" and has "commit_info"
  end,
  read = read,
}
