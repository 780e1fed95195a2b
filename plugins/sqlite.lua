-- Any SQLite file, such as one that `-o results.db` wrote. Each of its tables is a table.
local moonstat = require "moonstat"

local TABLES = [[
  SELECT name FROM sqlite_master
  WHERE type = 'table' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY rowid
]]

---@param name string
---@return string
local function quoted(name) return '"' .. name:gsub('"', '""') .. '"' end

---@param source moonstat.Source
---@param name string
---@param wanted string[]?
---@return moonstat.Frame
local function read_table(source, name, wanted)
  local columns = source:sql("SELECT name FROM pragma_table_info(?)", { name })
  if wanted then columns = columns:where(moonstat.col("name"):is_in(wanted)) end
  local selected =
    columns:derive({ name = moonstat.col("name"):map(quoted) }):column("name"):values()
  local list = #selected > 0 and table.concat(selected, ", ") or "*"
  return source:sql(("SELECT %s FROM %s"):format(list, quoted(name)))
end

---@type moonstat.Plugin
return {
  name = "sqlite",
  description = "A SQLite file: each of its tables, with the first as the main one",
  priority = 10,

  keywords = { "SQLite format 3" },
  detect = function(head) return head:sub(1, 16) == "SQLite format 3\0" end,

  read = function(source, request)
    local tables = {}
    for row in source:sql(TABLES):rows() do
      local name = (row.name == "main" or row.name == "measurements") and row.name .. "_table"
        or row.name
      tables.main = tables.main or name
      tables[name] = function() return read_table(source, row.name, request.columns) end
    end
    return tables.main and tables or moonstat.frame {}
  end,
}
