-- Any JSON document. Each array in it is a table, named by the keys that lead to it.

---These names mean something else among tables, so an array that has one gets a dot before it.
local RESERVED = { main = true, measurements = true, document = true }
local STARTS = { '^%s*{%s*["}]', '^%s*%[%s*[%]%[{"]', "^%s*%[%s*%-?[%d.eE+-]+%s*[,%]]" }

---@param path string
---@return string
local function table_name(path) return RESERVED[path] and "." .. path or path end

---Lists the arrays of a decoded document that hold anything.
---@param value table
---@param prefix string
---@param arrays { path: string, object_count: integer }[]
---@return { path: string, object_count: integer }[]
local function list_arrays(value, prefix, arrays)
  for key, item in pairs(value) do
    if type(item) == "table" and item[1] == nil then
      list_arrays(item, prefix .. key .. ".", arrays)
    elseif type(item) == "table" then
      local holds_objects = type(item[1]) == "table" and item[1][1] == nil
      arrays[#arrays + 1] = { path = prefix .. key, object_count = holds_objects and #item or 0 }
    end
  end
  return arrays
end

---@param head string
---@return boolean
local function detect(head)
  if head:find "^%s*%[ *[%d.]+%][ \t]+[^%s%[{,]" then return false end -- a log's rank or time
  for _, start in ipairs(STARTS) do
    if head:find(start) then return true end
  end
  return false
end

---The longest array of objects is the main table; with none, the document itself is a record.
---@param source moonstat.Source
---@param request moonstat.Request
---@return moonstat.Tables
local function read(source, request)
  if source.head:find "^%s*%[" then return source:json { columns = request.columns } end
  local first, rest = source:json { columns = request.columns }
  if type(rest) ~= "table" then return first end
  local function later(options)
    options.columns = request.columns
    return function() return (source:json(options)) end
  end
  local main = first.meta.path and table_name(first.meta.path) or "document"
  ---@type table<string, moonstat.Frame|string|function>
  local tables = { [main] = first.meta.path and first or later { sequence = true } }
  local most = #first
  local arrays = list_arrays(rest, "", {})
  table.sort(arrays, function(left, right) return left.path < right.path end)
  for _, array in ipairs(arrays) do
    local name = table_name(array.path)
    tables[name] = later { path = array.path }
    if array.object_count > most then
      main, most = name, array.object_count
    end
  end
  tables.main = main
  return tables
end

---@type moonstat.Plugin
return {
  name = "json",
  description = "JSON records: an array of objects, anywhere in the document",
  priority = 20,
  keywords = { "{", "[" },
  detect = detect,
  read = read,
}
