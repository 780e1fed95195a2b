-- fio, with --output-format=json or json+.
local moonstat = require "moonstat"
local read_reports = require "moonstat.plugins.fio.reports"

-- stylua: ignore
local LEADING = {
  "jobname", "hostname", "job", "direction", "run", "error", "io_bytes", "bw_bytes", "bw", "iops",
  "runtime", "total_ios", "latency", "name",
}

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
  return frame:select(names, frame:drop(names):names())
end

---Jobs that share a name run concurrently, so they are numbered, not treated as repetitions.
---@param jobs table[]
---@param run integer?
---@return table[] # the key of each job
local function keys_of(jobs, run)
  local keys, counts, host, has_hosts = {}, {}, nil, false
  local function identity(job) return ("%s\0%s"):format(job.jobname, job.hostname) end
  for index, job in ipairs(jobs) do
    counts[identity(job)], host = (counts[identity(job)] or 0) + 1, host or job.hostname
    keys[index] = { jobname = job.jobname, job = counts[identity(job)], run = run }
    has_hosts = has_hosts or (job.hostname or host) ~= host
  end
  for index, job in ipairs(jobs) do
    if counts[identity(job)] == 1 then keys[index].job = nil end
    if has_hosts and job.jobname ~= "All clients" then keys[index].hostname = job.hostname end
  end
  return keys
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

---Adds one direction of one job to the rows of each table.
---@param rows table<string, table[]>
---@param key table the cells that identify it
---@param job table
---@param totals table
local function add_direction(rows, key, job, totals)
  local row = cells(job, totals, key)
  local metrics = {
    { "bw", unit = "B/s", samples = totals.bw_bytes or totals.bw and totals.bw * 1024 },
    { "iops", unit = "/s", samples = totals.iops },
  }
  for _, name in ipairs { "slat", "clat", "lat" } do
    -- fio 2 gave microseconds, under keys without a unit.
    local own = totals[name .. "_ns"] and name .. "_ns" or totals[name .. "_us"] and name .. "_us"
    local given, unit = totals[own or name], own and own:sub(-2) or "us"
    if given and (given.N or given.max or given.mean or 1) > 0 then
      for statistic, value in pairs(cells(given)) do
        row[(own or name) .. "." .. statistic] = value
      end
      local metric = { name, unit = unit, count = given.N or totals.total_ios, mean = given.mean }
      metric.stdev, metric.min, metric.max = given.stddev, given.min, given.max
      metrics[#metrics + 1] = metric
      local labels = cells(key, { latency = name, unit = unit })
      for _, point in ipairs(points_of(given.percentile)) do
        table.insert(
          metrics,
          { ("%s_p%.9g"):format(name, point[1]), unit = unit, samples = point[2] }
        )
        table.insert(rows.percentiles, cells(labels, { percentile = point[1], value = point[2] }))
      end
      -- The bins of fio 2 are numbered, and do not say which latency they stand for.
      for _, point in ipairs((given.bins or {}).FIO_IO_U_PLAT_BITS and {} or points_of(given.bins)) do
        table.insert(rows.bins, cells(labels, { value = point[1], count = point[2] }))
      end
    end
  end
  local result =
    cells(key, { error = (tonumber(job.error) or 0) ~= 0 and "error " .. job.error or nil })
  result.metrics, rows.jobs[#rows.jobs + 1], rows.results[#rows.results + 1] = metrics, row, result
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local rows = { jobs = {}, percentiles = {}, bins = {}, disks = {}, results = {} }
  local reports = read_reports(source)
  for number, report in ipairs(reports) do
    local run = #reports > 1 and number or nil
    for index, key in ipairs(keys_of(report.jobs, run)) do
      local job, before = report.jobs[index], #rows.jobs
      for _, direction in ipairs { "read", "write", "trim", "mixed", "sync" } do
        local totals = job[direction] or {}
        local work = (totals.total_ios or 0) + (totals.io_bytes or 0) + (totals.iops or 0)
        if work + ((totals.lat_ns or {}).N or 0) + (totals.bw or totals.bw_bytes or 0) > 0 then
          add_direction(rows, cells(key, { direction = direction }), job, totals)
        end
      end
      if #rows.jobs == before then
        add_direction(rows, key, job, {})
        if (job.error or 0) == 0 then source:note(("job '%s' did no I/O"):format(job.jobname)) end
      end
    end
    for _, disk in ipairs(report.disk_util or {}) do
      table.insert(rows.disks, cells(disk, { run = run }))
    end
  end
  local layout = { benchmark = "jobname", parameters = { "hostname", "job", "direction" } }
  ---@type moonstat.Tables
  local tables = { main = "jobs", measurements = source:measurements(rows.results, layout) }
  for _, name in ipairs { "jobs", "percentiles", "bins", "disks" } do
    tables[name] = function() return frame_of(rows[name]) end
  end
  return tables
end

return {
  name = "fio",
  description = "fio's JSON and json+ reports",
  keywords = { "fio version" },
  detect = function(head) return head:find '[{,]%s*"fio version"%s*:' end,
  read = read,
}
