-- Validating the tables that a plugin returns, and getting one of them.
local errors = require "moonstat.util.errors"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"

local tables = {}

---@param source moonstat.Source
---@param plugin moonstat.Plugin
---@param value any
---@param what string
---@return moonstat.Frame
function tables.check_frame(source, plugin, value, what)
  if not frames.is(value) then
    local message = ("plugin '%s' gave %s for %s, not a frame"):format(
      plugin.name,
      type(value),
      what
    )
    source:fail(nil, message, "moonstat.frame(rows) makes a frame from a list of rows")
  end
  return value
end

---What a plugin's `read` returned, normalized.
---@class moonstat.TableSet
---@field source moonstat.Source
---@field plugin moonstat.Plugin
---@field entries table<string, any>
---@field main string
---@field names string[] the main one first

---@param source moonstat.Source
---@param plugin moonstat.Plugin
---@param result any
---@return moonstat.TableSet
function tables.normalize(source, plugin, result)
  if type(result) ~= "table" or result[1] and not frames.is(result) or next(result) == nil then
    tables.check_frame(source, plugin, result, "the file")
  end
  local entries, main = frames.is(result) and { main = result } or list.merge(result), "main"
  if type(entries.main) == "string" then
    main, entries.main = entries.main, nil
  end
  local names = list.sorted_keys(entries)
  if #names == 1 then main = names[1] end
  if not entries[main] then
    local message = ("plugin '%s' does not say which table is the main one"):format(plugin.name)
    source:fail(nil, message, 'add main = "NAME" to the tables that it returns')
  end
  names = list.union({ main }, names, { "measurements" })
  return { source = source, plugin = plugin, entries = entries, main = main, names = names }
end

---@param table_set moonstat.TableSet
---@param name string?
---@return moonstat.Frame
function tables.get(table_set, name)
  name = (name == nil or name == "main") and table_set.main or name
  local entry = table_set.entries[name]
  if entry == nil then
    table_set.source:fail(nil, errors.unknown("table", name, table_set.names))
  end
  if type(entry) == "function" then
    entry = formats.call(table_set.plugin, table_set.source, entry)
  end
  local frame =
    tables.check_frame(table_set.source, table_set.plugin, entry, ("table '%s'"):format(name))
  return frame:with_meta { format = table_set.plugin.name, table = name, tables = table_set.names }
end

return tables
