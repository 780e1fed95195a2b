-- Many small files as one table. A plugin whose `read` ends in `return source:csv {...}`, or in a
-- like call of another reader, cannot look at the rows, so that call can wait for other files.
-- With a mapping that is `by_file`, all of `read` waits, and then gets a source of several files.
local columns = require "moonstat.frame.columns"
local convention = require "moonstat.input.convention"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local sources = require "moonstat.input.readers"
local tables = require "moonstat.input.tables"

local alike = {}

local READERS = { "csv", "json", "jsonl", "match" }

---@class moonstat.ReaderCall
---@field method string? without one, the call is that of `read` itself
---@field options table?
local ReaderCall = {}

---The call stays on the stack, which is how a reader knows that its result is the plugin's.
local function call_read(plugin, source, request)
  local _ <close> = errors.while_calling(plugin.read)
  return (plugin.read(source, request))
end

local waiting_methods = setmetatable({}, sources.methods)
local WaitingSource = { __index = waiting_methods, __name = sources.methods.__name }

for _, method in ipairs(READERS) do
  waiting_methods[method] = function(source, options)
    if debug.getinfo(2, "f").func ~= call_read then
      return sources.methods[method](source, options)
    end
    return setmetatable({ method = method, options = options }, ReaderCall)
  end
end

---@param plugin moonstat.Plugin
---@param source moonstat.Source
---@param request moonstat.Request
---@return moonstat.Tables|moonstat.ReaderCall
function alike.read(plugin, source, request)
  if request.measurements and plugin.measurements then return setmetatable({}, ReaderCall) end
  setmetatable(source, WaitingSource)
  local result = formats.call(plugin, source, call_read, plugin, source, request)
  setmetatable(source, sources.methods)
  return result
end

---@param result any
---@return boolean
function alike.is_call(result) return getmetatable(result) == ReaderCall end

---A file whose reader has not been called yet.
---@class moonstat.WaitingBatch: moonstat.FileBatch
---@field call moonstat.ReaderCall
---@field key any what the mapping's `by_file` gave
---@field tries integer how often it has been found unlike another

---@param batch moonstat.WaitingBatch
---@param source moonstat.Source
---@param request moonstat.Request
---@return moonstat.Tables
function alike.parse(batch, source, request)
  local _ <close> = errors.while_reading(source.path)
  local _ <close> = errors.while_calling(batch.plugin.read)
  local call = batch.call
  if not call.method then
    return formats.call(batch.plugin, source, batch.plugin.read, source, request)
  end
  return formats.call(batch.plugin, source, source[call.method], source, call.options)
end

---@param left any
---@param right any
---@return boolean
local function is_equal(left, right)
  if type(left) ~= "table" or type(right) ~= "table" or left == right then return left == right end
  for key, value in pairs(left) do
    -- A file with a record to mend is read alone.
    local other = right[key]
    if not (value == other or key == "mend" and other or is_equal(value, other)) then
      return false
    end
  end
  for key in pairs(right) do
    if left[key] == nil then return false end
  end
  return true
end

---Whether a file is to be parsed as another has been.
---@param model moonstat.WaitingBatch
---@param other moonstat.WaitingBatch
---@return boolean
function alike.fits(model, other)
  local has_layout = model.source.has_same_layout
  return other.plugin == model.plugin
    and other.key == model.key
    and (not has_layout or has_layout(other.source))
    and is_equal(model.call, other.call)
end

---The files whose cells could change how their own table is typed or mapped, or earn it a note.
---@param frame moonstat.Frame
---@param source moonstat.Source
---@param numbers moonstat.Column of each row's file
---@return table<integer, true>
local function find_particular(frame, source, numbers)
  local origins = source.origins --[[@as moonstat.Origins]]
  local particular = origins.particular
  local function mark(flags)
    for _, number in ipairs(flags and columns.distinct(core.take(numbers, core.where(flags))) or {}) do
      particular[number] = true
    end
  end
  for index, name in ipairs(frame:names()) do
    local column, cell_format = frame:column(name), source.log.cell_formats[name] or {}
    if column.type == "text" then
      local matters = cell_format.line or not origins.by_file
      mark(matters and convention.text_that_matters(column, cell_format, index == 1))
    elseif cell_format.line then
      mark(numbers) -- such as `5 ms`, whose meaning depends on the file's other cells
    elseif column.type == "real" and core.faults(column) then
      mark(
        columns.apply(
          function(fault) return fault and fault < 3 end,
          { core.faults(column) },
          #frame
        )
      )
    end
  end
  return particular
end

---Names each row's file, and leaves out each file that is in any way unlike the model or damaged.
---@param source moonstat.Source of several files
---@param frame moonstat.Frame from one of its readers
---@return moonstat.Frame # with a last column `file`
local function label_rows(source, frame)
  local origins = source.origins --[[@as moonstat.Origins]]
  local sizes = {}
  for number, count in ipairs(origins.counts) do
    sizes[2 * number - 1], sizes[2 * number] = number, count
  end
  local rows = core.runs(sizes, 0)
  local has_own_files = list.set(list.map(frame:names(), string.lower)).file
  if
    origins.counts[1] == 0
    or #rows ~= #frame
    or has_own_files
    or next(frame.meta.units or {})
    or source.following
  then
    source:fail(nil, "the files must be read alone")
  end
  local particular = find_particular(frame, source, core.row_numbers(rows))
  local kept, first = {}, 1
  for number, count in ipairs(origins.counts) do
    if count > 0 and not particular[number] then
      kept[#kept + 1], kept[#kept + 2] = first, count
    end
    first = first + count
  end
  frame = frames.with(frame, { file = core.take(columns.of(origins.names, #origins), rows) })
  return frames.take(frame, core.runs(kept, 1))
end

local joined_methods = setmetatable({}, sources.methods)
local JoinedSource = { __index = joined_methods, __name = sources.methods.__name }

for _, method in ipairs(READERS) do
  joined_methods[method] = function(source, options)
    local frame, rest = sources.methods[method](source, options)
    return label_rows(source, frame), rest
  end
end

---Parses files as the model was. Those that are missing from the result are to be read alone, and
---after an input error all are.
---@param model moonstat.WaitingBatch
---@param others moonstat.WaitingBatch[]
---@param request moonstat.Request
---@return moonstat.FileBatch?
---@return moonstat.Tables
function alike.join(model, others, request)
  -- The model has been read.
  local origins = { names = {}, particular = { true }, by_file = not model.call.method }
  for number, batch in ipairs(list.union({ model }, others)) do
    origins[number], origins.names[number] = batch.source.origin, batch.source.path
  end
  local source = setmetatable(sources.joined(model.source, origins), JoinedSource)
  local batch = { plugin = model.plugin, inputs = {}, source = source, has_paths = true }
  local parsed = alike.parse(model, source, request)
  local frame = tables.pick(batch, parsed, request)
  local is_read = list.set(frame:has "file" and columns.distinct(frame:column "file") or {})
  for _, other in ipairs(others) do
    if is_read[other.source.path] then table.insert(batch.inputs, other.inputs[1]) end
  end
  return batch.inputs[1] and batch,
    frames.is(parsed) and parsed or list.merge(parsed, { [frame.meta.table] = frame })
end

return alike
