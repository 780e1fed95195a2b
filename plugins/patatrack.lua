-- Throughput scans from Patatrack's run-scan.py (one program) and run-many.py (several at once).
local moonstat = require "moonstat"

local KEYS = { "run", "program", "args", "hostname", "streams", "threads" }

-- What a sample's keys are called as metrics, since hosts and GPUs both have a `clock`.
local PROCESS_FIELDS = { { "rss", "rss" }, { "utilization", "cpuUtilization" } }
local CORE_FIELDS = { { "clock", "cpuClock" } }
-- stylua: ignore
local GPU_FIELDS = {
  { "utilization", "gpuUtilization" }, { "temperature", "gpuTemperature" },
  { "power", "gpuPower" }, { "clock", "gpuClock" }, { "proc_mem_use", "gpuMem" },
}
-- stylua: ignore
local UNITS = {
  throughput = "events/s", cpueff = "%", rss = "MiB", gpuMem = "MiB", cpuUtilization = "%",
  cpuClock = "MHz", gpuUtilization = "%", gpuTemperature = "°C", gpuPower = "W", gpuClock = "MHz",
}

local RESULT = { monitor = { time = { "cell" } } }

---One monitored quantity in one run.
---@class patatrack.Series
---@field metric string
---@field place { device: any, core: any, process: integer? }
---@field values table<integer, number> with gaps where the monitor had no reading
---@field length integer

---One repetition.
---@class patatrack.Run
---@field cells table its row of the main table
---@field result table as it is in the file
---@field series patatrack.Series[]

---@param value any
---@return table # the value, or an empty table in place of anything else
local function table_of(value) return type(value) == "table" and value or {} end

---Nothing that is measured here can be negative: -1 stands for unknown, as "[N/A]" does.
---@param value any
---@return number?
local function amount(value)
  local number = tonumber(value)
  return number and number >= 0 and number or nil
end

---Iterates over an object whose keys are ids, in their order. Those of digits become integers.
---@param object any
---@return fun(): any, any
local function by_id(object)
  local ids = {}
  for id in pairs(table_of(object)) do
    ids[#ids + 1] = tostring(id)
  end
  table.sort(
    ids,
    function(left, right) return #left < #right or #left == #right and left < right end
  )
  local index = 0
  return function()
    index = index + 1
    local id = ids[index]
    if id then return id:find "^%d+$" and tonumber(id) or id, object[id] end
  end
end

---@param all patatrack.Series[] gets a series for each field that some sample has
---@param samples any
---@param fields string[][]
---@param place table
local function add_series(all, samples, fields, place)
  samples = table_of(samples)
  for _, field in ipairs(fields) do
    local values, recorded = {}, false
    for index, sample in ipairs(samples) do
      local value = table_of(sample)[field[1]]
      values[index], recorded = amount(value), recorded or value ~= nil
    end
    if recorded then
      all[#all + 1] = { metric = field[2], place = place, values = values, length = #samples }
    end
  end
end

---@param monitor table
---@return patatrack.Series[]
local function series_of(monitor)
  local all, host, cuda = {}, table_of(monitor.host), table_of(monitor.cuda)
  add_series(all, host.process, PROCESS_FIELDS, {})
  for process, samples in ipairs(table_of(host.processes)) do
    add_series(all, samples, PROCESS_FIELDS, { process = process })
  end
  for core, samples in by_id(host.cpu) do
    add_series(all, samples, CORE_FIELDS, { core = core })
  end
  for device, samples in by_id((cuda.device or cuda.processes) and table_of(cuda.device) or cuda) do
    add_series(all, samples, GPU_FIELDS, { device = device })
  end
  for process, devices in ipairs(table_of(cuda.processes)) do
    for device, samples in by_id(devices) do
      add_series(all, samples, GPU_FIELDS, { device = device, process = process })
    end
  end
  return all
end

---The peak combined memory of some programs, between the samples at launch and after exit.
---A sample that is unknown for one program is unknown for the sum.
---@param parts patatrack.Series[]
---@return number?
local function peak(parts)
  local length, highest = 0, nil
  for _, part in ipairs(parts) do
    length = math.max(length, part.length)
  end
  for index = 2, length - 1 do
    local sum = 0 ---@type number?
    for _, part in ipairs(parts) do
      local value = index > part.length and 0 or part.values[index]
      sum = sum and value and sum + value
    end
    highest = sum and math.max(sum, highest or sum) or highest
  end
  return highest
end

---@param run patatrack.Run
---@param metric string
---@return { metric: string, device: any, value: number? }[] # one for the host, or one for each GPU
local function peaks(run, metric)
  local found, by_device = {}, {}
  for _, series in ipairs(run.series) do
    local device = series.place.device
    local key = device or "host"
    if series.metric == metric and not by_device[key] then
      by_device[key], found[#found + 1] = {}, { metric = metric, device = device }
    end
    if series.metric == metric then table.insert(by_device[key], series) end
  end
  for _, entry in ipairs(found) do
    entry.value = peak(by_device[entry.device or "host"])
  end
  return found
end

---A program's own value, or those of several as text: `1+2`.
---@param programs table[]
---@param key string
---@return string|number?
local function joined(programs, key)
  local values = {}
  for index, program in ipairs(programs) do
    local value = table_of(program)[key]
    if type(value) ~= "string" and type(value) ~= "number" then return nil end
    values[index] = value
  end
  return #values > 1 and table.concat(values, "+") or values[1]
end

---@param result table
---@return table[]
local function programs_of(result)
  return result.programs and table_of(result.programs) or { result }
end

---@param document table
---@param result table
---@param number integer
---@return patatrack.Run
local function run_of(document, result, number)
  local programs, events = programs_of(result), 0 ---@type table[], number?
  for _, program in ipairs(programs) do
    local own = amount(table_of(program).events)
    events = events and own and events + own
  end
  local args = type(document.args) == "table" and table.concat(document.args, " ") or document.args
  local cells = {
    run = number,
    program = joined(programs, "program") or joined({ document }, "program"),
    args = args ~= "" and args or nil,
    hostname = joined({ result }, "hostname"),
    streams = joined(programs, "streams"),
    threads = joined(programs, "threads"),
    events = events,
    throughput = amount(result.throughput),
    cpueff = amount(result.cpueff),
  }
  return { cells = cells, result = result, series = series_of(table_of(result.monitor)) }
end

---@param source moonstat.Source
---@return patatrack.Run[]
local function read_runs(source)
  local document, runs = table_of(source:document()), {}
  local results = document.results
  if type(results) ~= "table" or next(results) and results[1] == nil then
    source:fail(nil, "not a Patatrack scan: there is no list of 'results'")
  end
  if type(document.args) == "table" then source:check_shape(document.args, { "text" }, "args") end
  for number, result in ipairs(results) do
    source:check_shape(table_of(result), RESULT, "result " .. number)
    local run = run_of(document, table_of(result), number)
    if run.cells.streams and run.cells.threads then
      runs[#runs + 1] = run
      if not run.cells.throughput then
        source:warn(nil, ("result %d has no throughput"):format(number))
      end
    else
      source:warn(nil, ("skipped: result %d has no 'streams' or no 'threads'"):format(number))
    end
  end
  if #runs == 0 and #results > 0 then
    source:fail(nil, "not a Patatrack scan: no result has 'streams' and 'threads'")
  end
  return runs
end

---A table whose rows start with the keys of their run.
---@param runs patatrack.Run[]
---@param names string[] its other columns
---@param fill fun(run: patatrack.Run, add: fun(row: table))
---@return fun(): moonstat.Frame
local function table_by_run(runs, names, fill)
  return function()
    local rows = {}
    for _, run in ipairs(runs) do
      fill(run, function(row)
        for _, key in ipairs(KEYS) do
          row[key] = row[key] or run.cells[key]
        end
        rows[#rows + 1] = row
      end)
    end
    local columns = table.move(names, 1, #names, #KEYS + 1, { table.unpack(KEYS) })
    return moonstat.frame(rows, { columns = columns })
  end
end

---@param run patatrack.Run
---@param add fun(row: table)
local function add_run(run, add)
  run.cells.rss = table_of(peaks(run, "rss")[1]).value
  add(run.cells)
end

---@param run patatrack.Run
---@param add fun(row: table)
local function add_metrics(run, add)
  local rows = { { metric = "throughput", value = run.cells.throughput } }
  rows[2] = run.cells.cpueff and { metric = "cpueff", value = run.cells.cpueff }
  for _, metric in ipairs { "rss", "gpuMem" } do
    local found = peaks(run, metric)
    table.move(found, 1, #found, #rows + 1, rows)
  end
  for _, row in ipairs(rows) do
    row.unit = UNITS[row.metric]
    add(row)
  end
end

---@param run patatrack.Run
---@param add fun(row: table)
local function add_samples(run, add)
  local times = table_of(table_of(run.result.monitor).time)
  for _, series in ipairs(run.series) do
    local place = series.place
    for index = 1, series.length do
      add {
        metric = series.metric,
        device = place.device,
        core = place.core,
        process = place.process,
        sample = index,
        time = times[index] or nil,
        value = series.values[index],
        unit = UNITS[series.metric],
      }
    end
  end
end

---@param run patatrack.Run
---@param add fun(row: table)
local function add_programs(run, add)
  for process, program in ipairs(programs_of(run.result)) do
    local row = { process = process, program = joined({ program }, "program") }
    for _, key in ipairs { "streams", "threads", "events", "time", "throughput", "cpueff" } do
      row[key] = amount(program[key])
    end
    add(row)
  end
end

---@param run patatrack.Run
---@param add fun(row: table)
local function add_devices(run, add)
  for device, about in by_id(run.result.cudaDevices) do
    local name, version = joined({ about }, "name"), joined({ about }, "driver_version")
    add { device = device, name = name, driver_version = version }
  end
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local runs = read_runs(source)
  local sample_columns =
    { "metric", "device", "core", "process", "sample", "time", "value", "unit" }
  local program_columns = { "process", "events", "time", "throughput", "cpueff" }
  return {
    main = "runs",
    runs = table_by_run(runs, { "events", "throughput", "cpueff", "rss" }, add_run),
    metrics = table_by_run(runs, { "metric", "device", "value", "unit" }, add_metrics),
    samples = table_by_run(runs, sample_columns, add_samples),
    programs = table_by_run(runs, program_columns, add_programs),
    devices = table_by_run(runs, { "device", "name", "driver_version" }, add_devices),
  }
end

---Folders are left out of a benchmark's name, so that two builds of a program can be compared.
---@param program any
---@return string
local function without_folders(program) return (tostring(program):gsub("%f[^+\0][^+]*/", "")) end

---@param metrics moonstat.Frame
---@param source moonstat.Source
---@return moonstat.Frame
local function measure(metrics, source)
  local rows = metrics:where("value"):derive {
    benchmark = moonstat.col("program"):map(without_folders),
    better = "metric == 'cpueff' and 'higher' or nil",
  }
  local parameters, context = { "streams", "threads", "device" }, { "program", "args", "hostname" }
  return (source:measurements(rows, { parameters = parameters, context = context }))
end

---@param head string
---@return boolean
local function detect(head)
  if not (head:find "^%s*{" and head:find('"results"', 1, true)) then return false end
  local function has(key) return head:find('"' .. key .. '"%s*:') ~= nil end
  -- With sorted keys, a long monitor can push `streams` and `program` out of the head.
  return has "streams" and has "threads" and has "throughput" and has "program"
    or has "monitor" and has "hostname" and (has "events" or has "cpueff")
    or has "program" and has "args" and head:find '"results"%s*:%s*%[%s*%]' ~= nil
end

---@type moonstat.Plugin
return {
  name = "patatrack",
  description = "Patatrack throughput scans, from run-scan.py or run-many.py",
  keywords = { '"results"' },
  detect = detect,
  read = read,
  measurements = { table = "metrics", map = measure },
}
