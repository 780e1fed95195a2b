-- Validating the tables that a plugin returns, and getting one of them.
local errors = require "moonstat.util.errors"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local tables = {}

---The table that some measurements were made of, so that conditions on its columns can apply.
---@class moonstat.TableBehind
---@field table moonstat.Frame
---@field rows moonstat.Rows? its row for each measurement; nil if they are one to one
---@field values moonstat.Column those of the measurements, to tell that they have not moved since

---@type moonstat.Attachment<moonstat.TableBehind|false>
local link = frames.attachment()

---@param measurements moonstat.Frame
---@param frame moonstat.Frame
---@param rows moonstat.Rows?
---@return moonstat.Frame
function tables.linked(measurements, frame, rows)
  local values = measurements:has "value" and measurements:column "value"
  return link.put(measurements, values and { table = frame, rows = rows, values = values })
end

---@param frame moonstat.Frame
---@return moonstat.Frame # that no longer keeps a table alive
function tables.unlinked(frame) return link.of(frame) and link.put(frame, false) or frame end

---@param frame moonstat.Frame
---@return moonstat.TableBehind?
function tables.behind(frame)
  local behind = link.of(frame)
  return behind and frame:has "value" and frame:column "value" == behind.values and behind or nil
end

---@param batch moonstat.FileBatch
---@param value any
---@param what string
function tables.check_frame(batch, value, what)
  if frames.is(value) then return end
  local message = ("plugin '%s' gave %s for %s, not a frame"):format(
    batch.plugin.name,
    type(value),
    what
  )
  batch.source:fail(nil, message, "moonstat.frame(rows) makes a frame from a list of rows")
end

---The lists of a JSON document are tables, whichever bundled plugin claims it.
---@param batch moonstat.FileBatch
---@param name string
---@return moonstat.Frame?
local function list_of_document(batch, name)
  local source, plugin = batch.source, batch.plugin
  if batch.many or formats.is_generic(plugin) or formats.is_custom(plugin.name) then return nil end
  if not source.head:find "^%s*{" then return nil end
  local is_there, frame = pcall(source.read_as, source, "json", name)
  if is_there then return frame end
  formats.raise_unless_input_error(frame)
end

---@param batch moonstat.FileBatch
---@param result any what the plugin returned
---@param request moonstat.Request
---@return moonstat.Frame
function tables.pick(batch, result, request)
  local source, plugin = batch.source, batch.plugin
  if type(result) ~= "table" or result[1] and not frames.is(result) or next(result) == nil then
    tables.check_frame(batch, result, "the file")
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
  local name = request.measurements and entries.measurements and "measurements" or request.table
  if name == nil or name == "main" then name = main end
  -- A document's own record holds its lists, but one list holds nothing of the others.
  local others = list.without(names, { name, "measurements" })
  local is_guess = request.measurements and not request.table and formats.is_generic(plugin)
  if is_guess and others[1] and name ~= "document" and name ~= "measurements" then
    local message = "only the table '%s' is measured; --table picks another: %s"
    source:note(message:format(name, text.names(others, 5)))
  end
  local frame = entries[name] or list_of_document(batch, name)
  if frame == nil then source:fail(nil, errors.unknown("table", name, names)) end
  if type(frame) == "function" then frame = formats.call(plugin, source, frame) end
  tables.check_frame(batch, frame, ("table '%s'"):format(name))
  if batch.many and #frame > 0 and not frame:has "file" then
    source:fail(nil, ("read_many of plugin '%s' dropped the column 'file'"):format(plugin.name))
  end
  return frame:with_meta { format = plugin.name, table = name, tables = names }
end

return tables
