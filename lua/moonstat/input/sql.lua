-- `source:sql`: a query on a SQLite file.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"

---A database stays open as long as its source lives, and so do its temporary tables.
---@type table<moonstat.Source, moonstat.Database>
local databases = setmetatable({}, { __mode = "k" })

---@param source moonstat.Source
---@param query string
---@param values moonstat.Value[]?
---@return moonstat.Frame
return function(source, query, values)
  errors.expect(query, "string", "the query")
  errors.expect(values, "table|nil", "the values")
  if not databases[source] then
    local database, message = core.database(source.origin)
    databases[source] = database or source:fail(nil, message)
  end
  local result, message = databases[source]:query(query, values or {})
  if not result then source:fail(nil, message) end
  ---@cast result table
  return frames.from_entries(result, result.length)
end
