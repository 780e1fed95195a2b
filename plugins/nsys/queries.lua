-- nsys's reports as queries on the views of an export. `$name` stands for an earlier one.
local queries = {}

---@param name string
---@param query string
local function define(name, query) queries[name] = query:gsub("%$([%w_]+)", queries) end

---SQL for the label of one of CUPTI's enumerations. Older exports have no tables of them.
---@param labels string from 0, separated by commas
---@return string
local function cases(labels)
  local value = -1
  return labels:gsub("%s*([^,]+),?", function(label)
    value = value + 1
    return (" WHEN %d THEN '%s'"):format(value, label)
  end) .. " ELSE 'Unknown' END"
end

queries.memories = cases "Pageable, Pinned, Device, Array, Managed, Device Static, Managed Static"
queries.directions = cases [[Unknown, Host-to-Device, Device-to-Host, Host-to-Array, Array-to-Host,
  Array-to-Array, Array-to-Device, Device-to-Array, Device-to-Device, Host-to-Host, Peer-to-Peer,
  Unified Host-to-Device, Unified Device-to-Host, Unified Device-to-Device]]

-- stylua: ignore start
define("kernels", [[
  SELECT kernels.*, value AS Name, NULL AS SrcMemKd, NULL AS DstMemKd
  FROM kernels LEFT JOIN strings ON id = coalesce(demangledName, shortName)]])

define("transfers", [[
  SELECT *, '[CUDA memcpy ' || CASE copyKind $directions || ']' AS Name,
    CASE srcKind $memories AS SrcMemKd, CASE dstKind $memories AS DstMemKd FROM copies
  UNION ALL SELECT *, '[CUDA memset]', CASE memKind $memories, NULL FROM fills]])

local OPERATIONS = [[
  SELECT start AS "Start (ns)", end - start AS "Duration (ns)", correlationId AS CorrId,
    gridX AS GrdX, gridY AS GrdY, gridZ AS GrdZ, blockX AS BlkX, blockY AS BlkY, blockZ AS BlkZ,
    registersPerThread AS "Reg/Trd", staticSharedMemory / 1e6 AS "StcSMem (MB)",
    dynamicSharedMemory / 1e6 AS "DymSMem (MB)", bytes / 1e6 AS "Bytes (MB)",
    bytes * 1e3 / (end - start) AS "Throughput (MB/s)", SrcMemKd, DstMemKd,
    coalesce(model, 'GPU') || ' (' || deviceId || ')' AS Device, contextId AS Ctx,
    nullif(greenContextId, 0) AS GreenCtx, streamId AS Strm, Name,
    (globalPid >> 24) & 0xFFFFFF AS PID
  FROM (%s) LEFT JOIN (SELECT id, name AS model FROM devices GROUP BY id) ON id = deviceId]]
define("cuda_gpu_trace", OPERATIONS:format "$kernels" .. " UNION ALL " .. OPERATIONS:format "$transfers")

-- nsys drops a version of four digits, as in cudaMalloc_v3020, and keeps longer ones.
define("calls", [[
  SELECT calls.*, iif(value GLOB '*_v????', substr(value, 1, length(value) - 6), value) AS Name
  FROM calls LEFT JOIN strings ON id = nameId]])

define("cuda_api_trace", [[
  SELECT start AS "Start (ns)", end - start AS "Duration (ns)", Name, returnValue AS Result,
    correlationId AS CorrID, (globalTid >> 24) & 0xFFFFFF AS Pid, globalTid & 0xFFFFFF AS Tid,
    priority AS "T-Pri", value AS "Thread Name"
  FROM ($calls) LEFT JOIN (
    SELECT globalTid AS thread, priority, value, max(threads.position)
    FROM threads LEFT JOIN strings ON id = nameId GROUP BY thread
  ) ON thread = globalTid]])

define("push_pop", "eventType IN (59, 70)")
define("start_end", "eventType IN (60, 71)")
define("any_range", "eventType IN (59, 60, 70, 71)")

-- Event type 75 names a domain within a process.
local RANGES = [[
  SELECT start AS "Start (ns)", finish AS "End (ns)", finish - start AS "Duration (ns)",
    coalesce(domain, '') || ':' || coalesce(value, text, '') AS Name,
    (globalTid >> 24) & 0xFFFFFF AS PID, globalTid & 0xFFFFFF AS TID, kept.position AS RangeId,
    iif($push_pop, 'PushPop', 'StartEnd') AS Style, globalTid AS thread,
    ':' || kept.position AS label
  FROM (
    SELECT *, coalesce(end, (SELECT max(coalesce(end, start)) FROM events WHERE %s)) AS finish
    FROM events WHERE %s
  ) AS kept LEFT JOIN strings ON id = textId LEFT JOIN (
    SELECT globalTid >> 24 AS process, domainId AS number, coalesce(value, text) AS domain, min(start)
    FROM events LEFT JOIN strings ON id = textId WHERE eventType = 75 GROUP BY 1, 2
  ) ON process = globalTid >> 24 AND number = domainId]]

-- The first condition picks the events whose latest time ends an unclosed range.
define("nvtx_pushpop_trace", RANGES:format("$push_pop", "$push_pop"))
define("nvtx_startend_trace", RANGES:format("$start_end", "$start_end"))
define("ranges", RANGES:format("1", "$any_range"))
define("projected", RANGES:format("$any_range",
  "$any_range AND coalesce(endGlobalTid, globalTid) = globalTid"))

-- A launch is an API call that gave the GPU work. CROSS JOIN keeps SQLite to this order of loops,
-- in which a range visits only its own launches.
define("nvtx_gpu_proj_trace", [[
  CREATE TEMP TABLE IF NOT EXISTS work AS
    SELECT globalPid >> 24 AS process, correlationId, min(start) AS earliest, max(end) AS latest
    FROM (SELECT * FROM kernels UNION ALL SELECT * FROM copies UNION ALL SELECT * FROM fills)
    WHERE EXISTS (SELECT 1 FROM events WHERE $any_range) GROUP BY 1, 2;
  CREATE INDEX IF NOT EXISTS temp.work_by_call ON work (process, correlationId);
  CREATE TEMP TABLE IF NOT EXISTS launches AS
    SELECT globalTid AS caller, start AS called, end AS returned, work.correlationId, earliest, latest
    FROM calls CROSS JOIN work
    ON process = globalTid >> 24 AND work.correlationId = calls.correlationId;
  CREATE INDEX IF NOT EXISTS temp.launches_by_time
    ON launches (caller, called, returned, correlationId, earliest, latest);
  SELECT ranges.*, count(DISTINCT correlationId) AS NumGPUOps,
    min(earliest) AS "Projected Start (ns)",
    max(latest) - min(earliest) AS "Projected Duration (ns)"
  FROM ($projected) AS ranges CROSS JOIN launches
  ON caller = thread AND called BETWEEN "Start (ns)" AND "End (ns)" AND returned <= "End (ns)"
  GROUP BY RangeId ORDER BY RangeId]])

-- What the summaries are made of: an amount, and the columns to group it by.
define("nvtx_sum", 'SELECT "Duration (ns)" AS amount, Style, Name AS "Range" FROM ($ranges)')
define("cuda_gpu_kern_sum", "SELECT end - start AS amount, Name FROM ($kernels)")
define("cuda_api_sum", "SELECT end - start AS amount, Name FROM ($calls)")
define("cuda_gpu_mem_time_sum", "SELECT end - start AS amount, Name AS Operation FROM ($transfers)")
define("cuda_gpu_mem_size_sum", "SELECT bytes / 1e6 AS amount, Name AS Operation FROM ($transfers)")
-- stylua: ignore end

return queries
