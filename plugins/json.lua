-- Any JSON document. Each array of objects in it is a table, named by the keys that lead to it.

---The arrays of a decoded document, by path.
---@param value table
---@param path string?
---@param arrays table<string, any[]>
---@return table<string, any[]>
local function arrays_in(value, path, arrays)
  for key, item in pairs(value) do
    if type(key) == "string" and type(item) == "table" then
      local name = path and path .. "." .. key or key
      if item[1] ~= nil or next(item) == nil then
        arrays[name] = item
      else
        arrays_in(item, name, arrays)
      end
    end
  end
  return arrays
end

---@type moonstat.Plugin
return {
  name = "json",
  description = "JSON records: an array of objects, anywhere in the document",
  priority = 20,

  detect = function(head)
    return head:find '^%s*{%s*["}]'
      or head:find '^%s*%[%s*[%]%[{"]'
      or head:find "^%s*%[%s*%-?[%d.eE+-]+%s*[,%]]"
  end,

  read = function(source, request)
    local first, rest = source:json { columns = request.columns }
    if not rest then return first end
    local found = first.meta.path

    -- The longest array of objects is the main table; with none, the document itself is a record.
    local tables, most = { main = found or "document" }, #first
    function tables.document() return (source:json { sequence = true, columns = request.columns }) end
    if found then tables.document = nil end
    for path, items in pairs(arrays_in(rest, nil, {})) do
      if path == found or #items > 0 and path ~= "main" then
        local name = path == "measurements" and ".measurements" or path
        tables[name] = path == found and first
          or function() return (source:json { path = path, columns = request.columns }) end
        local is_longer = type(items[1]) == "table"
          and items[1][1] == nil
          and (#items > most or #items == most and tables.main ~= found and name < tables.main)
        if is_longer or tables.main == path then
          tables.main, most = name, math.max(most, #items)
        end
      end
    end
    return tables
  end,
}
