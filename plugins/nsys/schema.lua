-- The schema of nsys's SQLite export: detecting it from its head, and hiding how it varies.
local schema = {}

---@param text string some pages of a database
---@return boolean
local function declares_export(text)
  local has_strings = text:find 'CREATE TABLE "?StringIds' or text:find "REFERENCES StringIds"
  local has_ids = text:find 'global[TP]id"?[%s,)]'
  local has_events = text:find 'CREATE TABLE "?NVTX_EVENTS' or text:find 'CREATE TABLE "?CUPTI_'
  local has_facts = text:find "META_DATA" or text:find "TARGET_INFO_" or text:find "ENUM_NSYS_"
  return (has_strings and (has_ids or has_facts or has_events) or has_ids and has_events) ~= nil
end

-- See https://sqlite.org/fileformat.html. These are positions in the first page, counted from 1.
local PAGE_SIZE, PAGE_TYPE, CELL_COUNT, LAST_CHILD, CELLS = 17, 101, 104, 109, 113
local INTERIOR = 5

---A schema that has outgrown the first page lies in that page's children, anywhere in the file.
---@param head string
---@param path string
---@return string # those pages, if the file is a plain one
local function schema_pages(head, path)
  if head:byte(PAGE_TYPE) ~= INTERIOR or require("lfs").attributes(path, "mode") ~= "file" then
    return ""
  end
  local file <close> = io.open(path, "rb")
  if not file or file:read(CELLS) ~= head:sub(1, CELLS) then return "" end
  local size = string.unpack(">I2", head, PAGE_SIZE)
  size = size == 1 and 1 << 16 or size
  local pages = {}
  local function add_child(position)
    file:seek("set", (string.unpack(">I4", head, position) - 1) * size)
    pages[#pages + 1] = file:read(size)
  end
  add_child(LAST_CHILD)
  for cell = 0, math.min(string.unpack(">I2", head, CELL_COUNT), 64) - 1 do
    add_child(string.unpack(">I2", head, CELLS + 2 * cell) + 1)
  end
  return table.concat(pages)
end

---@param head string of a SQLite file
---@param path string
---@return boolean
function schema.is_export(head, path)
  if declares_export(head) then return true end
  local is_whole, pages = pcall(schema_pages, head, path)
  if not is_whole and pages == "not enough memory" then error(pages, 0) end
  return is_whole and declares_export(pages)
end

local OPERATION = "start end deviceId contextId greenContextId streamId correlationId globalPid "

-- The view, the table behind it, and the columns that the reports use.
local VIEWS = {
  { "strings", "StringIds", "id value" },
  { "events", "NVTX_EVENTS", "start end eventType text textId globalTid endGlobalTid domainId" },
  {
    "calls",
    "CUPTI_ACTIVITY_KIND_RUNTIME",
    "start end globalTid correlationId nameId returnValue",
  },
  {
    "kernels",
    "CUPTI_ACTIVITY_KIND_KERNEL",
    OPERATION .. [[demangledName shortName gridX gridY gridZ blockX blockY blockZ
      registersPerThread staticSharedMemory dynamicSharedMemory]],
  },
  { "copies", "CUPTI_ACTIVITY_KIND_MEMCPY", OPERATION .. "bytes copyKind srcKind dstKind" },
  { "fills", "CUPTI_ACTIVITY_KIND_MEMSET", OPERATION .. "bytes memKind" },
  { "graphs", "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "start" },
  { "devices", "TARGET_INFO_GPU", "id name" },
  { "threads", "ThreadNames", "globalTid nameId priority" },
}

---@param source moonstat.Source
---@param name string a table
---@param columns string
---@return string # a query for these columns and `position`, the rowid
local function selection(source, name, columns)
  local present = {}
  for row in source:sql("SELECT name FROM pragma_table_info(?)", { name }):rows() do
    present[row.name] = true
  end
  local cells = { next(present) and "rowid AS position" or "NULL AS position" }
  for column in columns:gmatch "%S+" do
    cells[#cells + 1] = present[column] and column or "NULL AS " .. column
  end
  local origin = next(present) and "FROM main." .. name or "WHERE 0"
  return ("SELECT %s %s"):format(table.concat(cells, ", "), origin)
end

---Makes the views that the reports query. In them a table that the export lacks has no rows, and a
---column that it lacks is null.
---@param source moonstat.Source
function schema.make_views(source)
  local statements, found = {}, false
  for index, view in ipairs(VIEWS) do
    local query = selection(source, view[2], view[3])
    statements[index] = ("CREATE TEMP VIEW IF NOT EXISTS %s AS %s;"):format(view[1], query)
    found = found or query:find "FROM main" ~= nil
  end
  if not found then
    source:fail(nil, "the database is not an export of nsys", "try --from sqlite")
  end
  source:sql(table.concat(statements) .. "SELECT 1")
end

---@param source moonstat.Source
---@param rows string a view, with any condition
---@return boolean
function schema.has(source, rows) return #source:sql(("SELECT 1 FROM %s LIMIT 1"):format(rows)) > 0 end

return schema
