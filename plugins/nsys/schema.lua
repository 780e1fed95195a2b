-- The schema of nsys's SQLite export: detecting it from its head, and hiding how it varies.
local lfs = require "lfs"

local schema = {}

---@param text string some pages of a database
---@return any
local function declares_export(text)
  local has_strings = text:find 'CREATE TABLE "?StringIds' or text:find "REFERENCES StringIds"
  local has_ids = text:find 'global[TP]id"?[%s,)]'
  local has_events = text:find 'CREATE TABLE "?NVTX_EVENTS' or text:find 'CREATE TABLE "?CUPTI_'
  local has_facts = text:find "META_DATA" or text:find "TARGET_INFO_" or text:find "ENUM_NSYS_"
  return has_strings and (has_ids or has_facts or has_events) or has_ids and has_events
end

-- See https://sqlite.org/fileformat.html. These are positions in the first page, counted from 1.
local PAGE_SIZE, PAGE_TYPE, CELL_COUNT, LAST_CHILD, CELLS = 17, 101, 104, 109, 113
local INTERIOR = 5

---A schema that has outgrown the first page lies in that page's children, anywhere in the file.
---@param head string of a SQLite file
---@param path string
---@return any
function schema.is_export(head, path)
  if declares_export(head) then return true end
  local has_children = head:byte(PAGE_TYPE) == INTERIOR and lfs.attributes(path, "mode") == "file"
  local file <close> = has_children and io.open(path, "rb") or nil
  if not file or file:read(CELLS) ~= head:sub(1, CELLS) then return false end
  local function integer(at, size)
    return at + size <= #head and string.unpack(">I" .. size, head, at) or 0
  end
  local size, pages = integer(PAGE_SIZE, 2) == 1 and 1 << 16 or integer(PAGE_SIZE, 2), {}
  for cell = 0, math.min(integer(CELL_COUNT, 2), 64) do
    local child = integer(cell == 0 and LAST_CHILD or integer(CELLS + 2 * cell - 2, 2) + 1, 4)
    pages[#pages + 1] = file:seek("set", (child - 1) * size) and file:read(size)
  end
  return declares_export(table.concat(pages))
end

local OPERATION = [[start end deviceId contextId greenContextId streamId correlationId globalPid
  demangledName shortName gridX gridY gridZ blockX blockY blockZ registersPerThread
  staticSharedMemory dynamicSharedMemory bytes copyKind srcKind dstKind memKind]]

-- By view: the table behind it, and the columns that the reports use.
-- stylua: ignore
local VIEWS = {
  strings = { "StringIds", "id value" },
  events = { "NVTX_EVENTS", "start end eventType text textId globalTid endGlobalTid domainId" },
  calls = { "CUPTI_ACTIVITY_KIND_RUNTIME", "start end globalTid correlationId nameId returnValue" },
  kernels = { "CUPTI_ACTIVITY_KIND_KERNEL", OPERATION },
  copies = { "CUPTI_ACTIVITY_KIND_MEMCPY", OPERATION },
  fills = { "CUPTI_ACTIVITY_KIND_MEMSET", OPERATION },
  graphs = { "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "start" },
  devices = { "TARGET_INFO_GPU", "id name" },
  threads = { "ThreadNames", "globalTid nameId priority" },
}

---Makes the views that the reports query. In them a table that the export lacks has no rows, and a
---column that it lacks is null.
---@param source moonstat.Source
function schema.make_views(source)
  local found = false
  for name, view in pairs(VIEWS) do
    local present = source:sql("SELECT name FROM pragma_table_info(?)", { view[1] })
    local has, exists = present:lookup "name", #present > 0
    local cells = view[2]:gsub(
      "%S+",
      function(column) return ", " .. (has(column) and column or "NULL AS " .. column) end
    )
    local query = exists and ("rowid AS position %s FROM main.%s"):format(cells, view[1])
      or ("NULL AS position %s WHERE 0"):format(cells)
    source:sql(("CREATE TEMP VIEW IF NOT EXISTS %s AS SELECT %s; SELECT 1"):format(name, query))
    found = found or exists
  end
  if not found then
    source:fail(nil, "the database is not an export of nsys", "try --from sqlite")
  end
end

return schema
