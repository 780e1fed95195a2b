-- The CUDA reports of a SQLite export.
local cuda = {}

-- CUPTI's enumerations, from 0. Older exports have no tables of them.
-- stylua: ignore
local COPY_KINDS = {
  "Unknown", "Host-to-Device", "Device-to-Host", "Host-to-Array", "Array-to-Host", "Array-to-Array",
  "Array-to-Device", "Device-to-Array", "Device-to-Device", "Host-to-Host", "Peer-to-Peer",
  "Unified Host-to-Device", "Unified Device-to-Host", "Unified Device-to-Device",
}
local MEMORY_KINDS =
  { "Pageable", "Pinned", "Device", "Array", "Managed", "Device Static", "Managed Static" }

---@param column string
---@param labels string[]
---@return string # SQL for the label of the column's value
local function label(column, labels)
  local cases = {}
  for index, text in ipairs(labels) do
    cases[index] = ("WHEN %d THEN '%s'"):format(index - 1, text)
  end
  return ("CASE %s %s ELSE 'Unknown' END"):format(column, table.concat(cases, " "))
end

local KERNELS = [[(
  SELECT kernels.*, value AS Name
  FROM kernels LEFT JOIN strings ON id = coalesce(demangledName, shortName)
)]]

local SHARED = "start, end, deviceId, contextId, greenContextId, streamId, correlationId, globalPid"

local TRANSFERS = ([[(
  SELECT %s, bytes, %s AS SrcMemKd, %s AS DstMemKd, '[CUDA memcpy ' || %s || ']' AS Name FROM copies
  UNION ALL SELECT %s, bytes, %s, NULL, '[CUDA memset]' FROM fills
)]]):format(
  SHARED,
  label("srcKind", MEMORY_KINDS),
  label("dstKind", MEMORY_KINDS),
  label("copyKind", COPY_KINDS),
  SHARED,
  label("memKind", MEMORY_KINDS)
)

-- nsys drops a version of four digits, as in cudaMalloc_v3020, and keeps longer ones.
local CALLS = [[(
  SELECT calls.*, iif(value GLOB '*_v????', substr(value, 1, length(value) - 6), value) AS Name
  FROM calls LEFT JOIN strings ON id = nameId
)]]

local OPERATIONS = [[
  SELECT start AS "Start (ns)", end - start AS "Duration (ns)", correlationId AS CorrId, %s,
    coalesce(model, 'GPU') || ' (' || deviceId || ')' AS Device, contextId AS Ctx,
    nullif(greenContextId, 0) AS GreenCtx, streamId AS Strm, Name,
    (globalPid >> 24) & 0xFFFFFF AS PID
  FROM %s LEFT JOIN (SELECT id, name AS model FROM devices GROUP BY id) ON id = deviceId
]]

local OF_KERNELS = [[
  gridX AS GrdX, gridY AS GrdY, gridZ AS GrdZ, blockX AS BlkX, blockY AS BlkY, blockZ AS BlkZ,
  registersPerThread AS "Reg/Trd", staticSharedMemory / 1e6 AS "StcSMem (MB)",
  dynamicSharedMemory / 1e6 AS "DymSMem (MB)"
]]

local OF_TRANSFERS = [[
  bytes / 1e6 AS "Bytes (MB)", bytes * 1e3 / (end - start) AS "Throughput (MB/s)",
  SrcMemKd, DstMemKd
]]

---@type nsys.Maker
function cuda.gpu_trace(source)
  local kernels = source:sql(OPERATIONS:format(OF_KERNELS, KERNELS))
  return kernels:concat(source:sql(OPERATIONS:format(OF_TRANSFERS, TRANSFERS))):sort "Start (ns)"
end

local API_TRACE = [[
  SELECT start AS "Start (ns)", end - start AS "Duration (ns)", Name, returnValue AS Result,
    correlationId AS CorrID, (globalTid >> 24) & 0xFFFFFF AS Pid, globalTid & 0xFFFFFF AS Tid,
    priority AS "T-Pri", value AS "Thread Name"
  FROM %s LEFT JOIN (
    SELECT globalTid AS thread, priority, value, max(threads.position)
    FROM threads LEFT JOIN strings ON id = nameId GROUP BY thread
  ) ON thread = globalTid
]]

---@type nsys.Maker
function cuda.api_trace(source) return source:sql(API_TRACE:format(CALLS)):sort "Start (ns)" end

---@param cells string
---@param rows string
---@return fun(source: moonstat.Source): moonstat.Frame
local function query(cells, rows)
  return function(source) return source:sql(("SELECT %s FROM %s"):format(cells, rows)) end
end

-- What the summaries are made of: a name and an amount.
cuda.kernel_times = query("Name, end - start AS amount", KERNELS)
cuda.call_times = query("Name, end - start AS amount", CALLS)
cuda.transfer_times = query("Name AS Operation, end - start AS amount", TRANSFERS)
cuda.transfer_sizes = query("Name AS Operation, bytes / 1e6 AS amount", TRANSFERS)

return cuda
