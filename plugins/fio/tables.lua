-- The tables and the measurements of fio's reports.
local moonstat = require "moonstat"
local read_reports = require "moonstat.plugins.fio.reports"

local DIRECTIONS = { "read", "write", "trim", "mixed", "sync" }
local LATENCIES = { "slat", "clat", "lat" }
local STATISTICS = { "mean", "stddev", "min", "max" }
local PARAMETERS = { "hostname", "job", "direction" }
-- stylua: ignore
local LEADING = {
  "jobname", "hostname", "job", "direction", "run", "error", "io_bytes", "bw_bytes", "bw", "iops",
  "runtime", "total_ios", "latency", "name",
}

---One direction of one job, or a job that failed.
---@class moonstat.FioEntry
---@field key table the cells that identify it
---@field job table
---@field totals table

---@param ... table
---@return table # their merged scalar cells
local function cells(...)
  local row = {}
  for _, part in ipairs { ... } do
    for name, value in pairs(part) do
      if type(value) ~= "table" then row[name] = value end
    end
  end
  return row
end

---@param rows table[]
---@return moonstat.Frame
local function frame_of(rows)
  local frame, names = moonstat.frame(rows), {}
  for _, name in ipairs(LEADING) do
    if frame:has(name) then names[#names + 1] = name end
  end
  local rest = frame:drop(names):names()
  return frame:select(table.move(rest, 1, #rest, #names + 1, names))
end

---Jobs that share a name run concurrently, so they are numbered, not treated as repetitions.
---@param jobs table[]
---@param run integer?
---@return table[] # the key of each job
local function keys_of(jobs, run)
  local keys, counts, hosts, host_count = {}, {}, {}, 0
  local function identity(job) return ("%s\0%s"):format(job.jobname, job.hostname) end
  for index, job in ipairs(jobs) do
    counts[identity(job)] = (counts[identity(job)] or 0) + 1
    keys[index] = { jobname = job.jobname, job = counts[identity(job)], run = run }
    if job.hostname and not hosts[job.hostname] then
      hosts[job.hostname], host_count = true, host_count + 1
    end
  end
  for index, job in ipairs(jobs) do
    if counts[identity(job)] == 1 then keys[index].job = nil end
    if host_count > 1 and job.jobname ~= "All clients" then keys[index].hostname = job.hostname end
  end
  return keys
end

---@param totals any
---@return boolean
local function is_used(totals)
  if type(totals) ~= "table" then return false end
  local timed = totals.lat_ns and totals.lat_ns.N
  return (totals.total_ios or 0) + (totals.io_bytes or 0) + (totals.iops or 0) + (timed or 0) > 0
    or (totals.bw or totals.bw_bytes or 0) > 0
end

---@param source moonstat.Source
---@param totals any all numbers, at any depth
local function check_numbers(source, totals)
  if type(totals) == "table" then
    for key, value in pairs(totals) do
      if type(value) == "string" then
        source:fail(nil, ("'%s' should be a number, not the text '%s'"):format(key, value))
      end
      check_numbers(source, value)
    end
  end
end

---@param source moonstat.Source
---@param reports table[]
---@return moonstat.FioEntry[]
local function entries_of(source, reports)
  local entries = {}
  for run, report in ipairs(reports) do
    local keys = keys_of(report.jobs, #reports > 1 and run or nil)
    for index, job in ipairs(report.jobs) do
      local before = #entries
      for _, direction in ipairs(DIRECTIONS) do
        check_numbers(source, job[direction])
        if is_used(job[direction]) then
          local key = cells(keys[index], { direction = direction })
          entries[#entries + 1] = { key = key, job = job, totals = job[direction] }
        end
      end
      if #entries == before then
        entries[#entries + 1] = { key = keys[index], job = job, totals = {} }
        if (job.error or 0) == 0 then source:note(("job '%s' did no I/O"):format(job.jobname)) end
      end
    end
  end
  return entries
end

---The latencies that were measured. fio 2 gave microseconds, under keys without a unit.
---@param totals table
---@return { name: string, key: string, unit: string, values: table }[]
local function latencies_of(totals)
  local found = {}
  for _, name in ipairs(LATENCIES) do
    local key = totals[name .. "_ns"] and name .. "_ns" or totals[name .. "_us"] and name .. "_us"
    local values = totals[key or name]
    if type(values) == "table" and (values.N or values.max or values.mean or 1) > 0 then
      local unit = key and key:sub(-2) or "us"
      found[#found + 1] = { name = name, key = key or name, unit = unit, values = values }
    end
  end
  return found
end

---@param map table? with numbers in its keys; fio 2 pads the percentiles with "0.00"
---@return number[][] # pairs of key and value, in ascending order
local function points_of(map)
  local points = {}
  for key, value in pairs(map or {}) do
    if (tonumber(key) or 0) > 0 then points[#points + 1] = { tonumber(key), value } end
  end
  table.sort(points, function(left, right) return left[1] < right[1] end)
  return points
end

---@param entries moonstat.FioEntry[]
---@return moonstat.Frame
local function jobs_table(entries)
  local rows = {}
  for index, entry in ipairs(entries) do
    local row = cells(entry.job, entry.totals, entry.key)
    for _, latency in ipairs(latencies_of(entry.totals)) do
      for name, value in pairs(cells(latency.values)) do
        row[latency.key .. "." .. name] = value
      end
    end
    rows[index] = row
  end
  return frame_of(rows)
end

---@param entries moonstat.FioEntry[]
---@param member "percentile"|"bins"
---@param key_column string
---@param value_column string
---@return moonstat.Frame
local function points_table(entries, member, key_column, value_column)
  local rows = {}
  for _, entry in ipairs(entries) do
    for _, latency in ipairs(latencies_of(entry.totals)) do
      -- The bins of fio 2 are numbered, and do not say which latency they stand for.
      local is_coded = member == "bins" and (latency.values.bins or {}).FIO_IO_U_PLAT_BITS
      for _, point in ipairs(is_coded and {} or points_of(latency.values[member])) do
        local row = cells(entry.key, { latency = latency.name, unit = latency.unit })
        row[key_column], row[value_column] = point[1], point[2]
        rows[#rows + 1] = row
      end
    end
  end
  return frame_of(rows)
end

---@param reports table[]
---@return moonstat.Frame
local function disks_table(reports)
  local rows = {}
  for run, report in ipairs(reports) do
    for _, disk in ipairs(report.disk_util or {}) do
      rows[#rows + 1] = cells(disk, { run = #reports > 1 and run or nil })
    end
  end
  return frame_of(rows)
end

---@param entry moonstat.FioEntry
---@param rows table[] gets its measurements
local function measure(entry, rows)
  local totals = entry.totals
  local function add(metric, value, unit, better, more)
    local row = cells(entry.key, more or {})
    row.metric, row.value, row.unit, row.better = metric, value, unit, better
    if value or row.error then rows[#rows + 1] = row end
  end
  if (tonumber(entry.job.error) or 0) ~= 0 then
    return add("bw", nil, "B/s", "higher", { error = "error " .. entry.job.error })
  end
  add("bw", totals.bw_bytes or totals.bw and totals.bw * 1024, "B/s", "higher")
  add("iops", totals.iops, "/s", "higher")
  for _, latency in ipairs(latencies_of(totals)) do
    local values, unit = latency.values, latency.unit
    for _, name in ipairs(STATISTICS) do
      local statistic = name == "stddev" and "stdev" or name
      local aggregate = { statistic = statistic, count = values.N or totals.total_ios }
      add(latency.name, values[name], unit, "lower", aggregate)
    end
    for _, point in ipairs(points_of(values.percentile)) do
      add(("%s_p%.9g"):format(latency.name, point[1]), point[2], unit, "lower")
    end
  end
end

---@param entries moonstat.FioEntry[]
---@return moonstat.Frame
local function measurements(entries)
  local rows, parameters = {}, {}
  for _, entry in ipairs(entries) do
    measure(entry, rows)
  end
  local frame = moonstat.frame(rows)
  for _, name in ipairs(PARAMETERS) do
    if frame:has(name) then parameters[#parameters + 1] = name end
  end
  if frame:has "jobname" then frame = frame:rename { jobname = "benchmark" } end
  return frame:with_meta { parameters = parameters }
end

---@param source moonstat.Source
---@return moonstat.Tables
return function(source)
  local reports = read_reports(source)
  local entries = entries_of(source, reports)
  return {
    main = "jobs",
    jobs = function() return jobs_table(entries) end,
    percentiles = function() return points_table(entries, "percentile", "percentile", "value") end,
    bins = function() return points_table(entries, "bins", "value", "count") end,
    disks = function() return disks_table(reports) end,
    measurements = function() return measurements(entries) end,
  }
end
