-- What hyperfine writes with --export-json and --export-csv, and what it prints. Every form is
-- first given the shape of version 2's JSON: `measurements` by run, a `summary` by metric.
local console_entries = require "moonstat.plugins.hyperfine.console"
local fold_templates = require "moonstat.plugins.hyperfine.templates"
local moonstat = require "moonstat"

local COLUMNS = { "command", "mean", "stddev", "median", "user", "system", "min", "max" }
local UNITS =
  { mean = "s", stddev = "s", median = "s", user = "s", system = "s", min = "s", max = "s" }
local NAMES = { time_wall_clock = "time", time_user = "user", time_system = "system" }
local CELLS = { "cell" }
-- stylua: ignore
local RESULT = {
  name = "text", times = CELLS, memory_usage_byte = CELLS, exit_codes = CELLS, parameter = "cell",
  measurements = { { exit_code = "cell", ["*"] = { value = "cell", unit = "text" } } },
  summary = { ["*"] = { unit = "text", ["*"] = "number" } }, parameters = { ["*"] = "cell" },
}

---@param entry table a result of version 1
local function upgrade(entry)
  local runs, codes, memory = {}, entry.exit_codes or {}, entry.memory_usage_byte or {}
  for run, time in ipairs(entry.times or {}) do
    runs[run] = {
      time_wall_clock = { value = time, unit = "s" },
      -- This is the peak of all the runs so far, of any command, so it must not decide a gate.
      memory_usage_byte = memory[run] and { value = memory[run], unit = "B", better = "none" }
        or nil,
      exit_code = codes[run] == nil and 0 or codes[run],
    }
  end
  local count = runs[1] and #runs or entry.count
  entry.measurements, entry.unit, entry.summary = runs, "s", { time_wall_clock = entry }
  entry.summary.time_user = { mean = entry.user, unit = "s", count = count }
  entry.summary.time_system = { mean = entry.system, unit = "s", count = count }
end

---@param code any
---@return string?
local function failure(code)
  if not code then return "killed by a signal" end
  return tonumber(code) ~= 0 and ("exit code %s"):format(code) or nil
end

---@param quantities table by hyperfine's key
---@return string[] # the keys, wall time first
local function keys_of(quantities)
  local keys, ranks = {}, { time_wall_clock = "1", time_user = "2", time_system = "3" }
  for key in pairs(quantities) do
    keys[#keys + 1] = key ~= "exit_code" and key or nil
  end
  table.sort(keys, function(left, right) return (ranks[left] or left) < (ranks[right] or right) end)
  return keys
end

---@param entry table
---@param ignores_failure boolean
---@return moonstat.Metric[]
local function metrics_of(entry, ignores_failure)
  local metrics, sampled, failed = {}, {}, nil
  for run, quantities in ipairs(entry.measurements) do
    local reason = not ignores_failure and failure(quantities.exit_code) or nil
    for _, key in ipairs(reason and { "time_wall_clock" } or keys_of(quantities)) do
      local given = quantities[key] or {}
      local metric = { NAMES[key] or key, samples = given.value, run = run, error = reason }
      metric.unit, metric.better = given.unit, given.better
      metrics[#metrics + 1], sampled[key] = metric, true
    end
    failed = failed or reason
  end
  for _, code in ipairs(not (metrics[1] or ignores_failure) and entry.exit_codes or {}) do
    if failure(code) then return { { "time", unit = "s", error = failure(code) } } end
  end
  for _, key in ipairs(failed and {} or keys_of(entry.summary)) do -- these include failed runs
    local given = entry.summary[key]
    local metric = { NAMES[key] or key, unit = given.unit, count = given.count, mean = given.mean }
    metric.stdev = given.stddev ~= 0 and given.stddev -- CSV has 0 for a single run
    metric.median, metric.min, metric.max = given.median, given.min, given.max
    metrics[#metrics + 1] = not sampled[key] and metric or nil
  end
  return metrics
end

---@param source moonstat.Source
---@return table[]
local function json_entries(source)
  local entries, all = {}, source:check_shape(source:document(), { results = { {} } }).results
  if not all then source:fail(nil, "expected hyperfine's array 'results'") end
  for index, entry in ipairs(all) do
    for name, value in pairs(type(entry.parameters) == "table" and entry.parameters or {}) do
      entry.parameters[name] = type(value) == "table" and value.value or value -- version 2 wraps it
    end
    source:check_shape(entry, RESULT, "result " .. index).cells = nil
    local has_times = entry.mean or (entry.times or entry.measurements or {})[1] or entry.summary
    if type(entry.command) == "string" and has_times then
      entries[#entries + 1] = entry
    else
      source:warn(nil, ("result %d has no command or no times"):format(index))
    end
  end
  return entries
end

---@param header string[]
---@param cells string[]
---@return table? entry, string? problem
local function csv_entry(header, cells)
  if #cells ~= #header or cells[1] == "" then
    return nil, ("expected a name and %d more fields"):format(#header - 1)
  end
  local entry = { command = cells[1], parameters = {} } ---@type table<string, any>
  for index = 2, #header do
    local name, cell = header[index], cells[index]
    local parameter = name:match "^parameter_(.+)" or name:match "^parameter$"
    local metric, key = name:match "^(.+)_(%l+)$"
    local number = tonumber((cell:gsub(",", ".")))
    if parameter then
      entry.parameters[parameter] = cell
    elseif metric and (UNITS[key] or key == "unit") then
      entry.summary, entry.cells = entry.summary or {}, entry.cells or {}
      entry.cells[name] = number or cell
      entry.summary[metric] = entry.summary[metric] or {}
      entry.summary[metric][key] = key == "unit" and cell ~= "" and cell or number
    elseif UNITS[name] then
      entry[name] = number
    end
    if not (number or parameter) and UNITS[key or name] and (cell ~= "" or name == "mean") then
      return nil, ("'%s' is not a number"):format(name)
    end
  end
  return entry
end

---Files that were joined have several headers.
---@param source moonstat.Source
---@return table[]
local function csv_entries(source)
  local entries, header = {}, nil
  for cells, line in source:rows(source.head:match 'command"?([,;\t])') do
    if cells[1] == "command" and not tonumber(cells[3]) then
      header = cells
    elseif table.concat(cells):find "%S" then
      if not header then source:fail(line, "expected the header 'command,...'") end
      local entry, problem = csv_entry(header --[[@as string[] ]], cells)
      entries[#entries + 1] = entry or source:warn(line, problem --[[@as string]])
    end
  end
  return entries
end

---@param entry table
---@return moonstat.Result
local function result_of(entry)
  if not (entry.summary or entry.measurements) then upgrade(entry) end
  entry.summary, entry.measurements = entry.summary or {}, entry.measurements or {}
  local parameters = { parameter = entry.parameter and tostring(entry.parameter) } -- old versions
  for name, value in pairs(entry.parameters or {}) do
    parameters[tostring(name)] = tostring(value)
  end
  local row = entry.cells or {}
  row.command = entry.name or entry.command
  for name in pairs(UNITS) do
    local own = name == "user" or name == "system"
    local given = entry.summary[own and "time_" .. name or "time_wall_clock"] or {}
    row[name] = given[own and "mean" or name]
    if math.type(row[name]) and moonstat.units.base(given.unit or "") == "s" then
      row[name] = moonstat.units.convert(row[name], given.unit)
    end
  end
  return { benchmark = row.command, parameters = parameters, row = row, entry = entry }
end

---@param head string
---@return any
local function is_console(head)
  if head:find '^%s*[{%[]%s*[{"]' then return false end -- JSON may quote a log
  return head:find "Time %(mean %S+ %S+%): +[%d.]+ %S-s "
    or head:find "Time %(abs %S+%): +[%d.]+ %S-s "
    or head:find "Benchmark #?1: [^\n]*\nError: [^\n]*non%-zero exit code"
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local results = is_console(source.head) and console_entries(source)
    or source.head:find "^%s*[{%[]" and json_entries(source)
    or csv_entries(source)
  for index, entry in ipairs(results) do
    results[index] = result_of(entry)
  end
  fold_templates(results)
  local columns = { table.unpack(COLUMNS) }
  for name in source.head:match("[^\n]*"):gmatch "[%l_]+" do -- version 2's own, in CSV
    columns[#columns + 1] = name:find "_" and results[1] and results[1].row[name] and name or nil
  end
  local function build(ignores_failure)
    for _, result in ipairs(results) do
      result.metrics = metrics_of(result.entry, ignores_failure)
    end
    return source:measurements(results, { instance = true, columns = columns })
  end
  return {
    main = "results",
    results = function() return select(2, build(false)):with_meta { units = UNITS } end,
    runs = function() return (build(true)) end,
    measurements = function()
      local measurements = build(false)
      if #measurements:where "error" > 0 then
        source:note "some runs failed; the table 'runs' has their times, if that is as intended"
      end
      return measurements
    end,
  }
end

return {
  name = "hyperfine",
  description = "hyperfine's JSON and CSV exports, and its console output",
  keywords = { '"results"', "stddev", "Time (", "non-zero exit code" },
  detect = function(head)
    local function has(key) return head:find('"' .. key .. '"%s*:') end
    if head:find "^%s*{" and head:find '"results"%s*:%s*%[' and has "command" then
      return has "time_wall_clock" or has "mean" and has "user" and has "system"
    end
    local header = head:match("^%s*([^\n]*)"):sub(1, 80):gsub('"', ""):gsub("[;\t]", ",")
    return header:find "^command,mean,stddev,[median,]*user,system,min,max"
      or header:find "^command,([%l_]+)_unit,%1_mean,"
      or is_console(head)
  end,
  read = read,
}
