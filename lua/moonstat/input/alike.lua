-- Many small files as one table. A plugin whose `read` ends in `return source:csv {...}`, or in a
-- like call of another reader, cannot look at the rows, so that call can wait for other files.
local columns = require "moonstat.frame.columns"
local convention = require "moonstat.input.convention"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local sources = require "moonstat.input.readers"

local alike = {}

---@class moonstat.ReaderCall
---@field method string
---@field options table?
local ReaderCall = {}

---The call stays on the stack, which is how a reader knows that its result is the plugin's.
local function call_read(plugin, source, request)
  local _ <close> = errors.while_calling(plugin.read)
  return (plugin.read(source, request))
end

local waiting_methods = setmetatable({}, sources.methods)
local WaitingSource = { __index = waiting_methods, __name = sources.methods.__name }

for _, method in ipairs { "csv", "json", "jsonl", "match" } do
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
---@field tries integer how often it has been found unlike another

---@param batch moonstat.WaitingBatch
---@param source moonstat.Source
---@return moonstat.Frame
function alike.parse(batch, source)
  local _ <close> = errors.while_reading(source.path)
  local _ <close> = errors.while_calling(batch.plugin.read)
  local call = batch.call
  return formats.call(batch.plugin, source, source[call.method], source, call.options)
end

---@param left any
---@param right any
---@return boolean
local function is_equal(left, right)
  if type(left) ~= "table" or type(right) ~= "table" or left == right then return left == right end
  for key, value in pairs(left) do
    -- A file with a record to mend is read alone.
    if not (key == "mend" and right.mend or is_equal(value, right[key])) then return false end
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
    and (not has_layout or has_layout(other.source))
    and is_equal(model.call, other.call)
end

---The files whose cells could change how their own table is typed or mapped, or earn it a note.
---@param frame moonstat.Frame
---@param source moonstat.Source
---@param numbers moonstat.Column of each row's file
---@return table<integer, true>
local function find_particular(frame, source, numbers)
  local particular = { true } -- the model has been read
  local function mark(flags)
    for _, number in ipairs(flags and columns.distinct(core.take(numbers, core.where(flags))) or {}) do
      particular[number] = true
    end
  end
  for index, name in ipairs(frame:names()) do
    local column, cell_format = frame:column(name), source.log.cell_formats[name] or {}
    if column.type == "text" then
      mark(convention.text_that_matters(column, cell_format, index == 1))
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

---Parses files with the model's call, and leaves out each that is in any way unlike it or damaged.
---@param model moonstat.WaitingBatch
---@param others moonstat.WaitingBatch[]
---@return moonstat.FileBatch?
---@return moonstat.Frame # with a last column `file`
function alike.join(model, others)
  local batches = list.union({ model }, others)
  local origins = list.map(batches, function(batch) return batch.source.origin end) --[[@as any]]
  local source = sources.joined(model.source, origins)
  local frame, sizes, names = alike.parse(model, source), {}, {}
  for number, batch in ipairs(batches) do
    sizes[2 * number - 1], sizes[2 * number] = number, origins.counts[number]
    names[number] = batch.source.path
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
    return nil, frame
  end
  local particular = find_particular(frame, source, core.row_numbers(rows))
  local inputs, kept, first = {}, {}, 1
  for number, batch in ipairs(batches) do
    local count = origins.counts[number]
    if count > 0 and not particular[number] then
      inputs[#inputs + 1], kept[#kept + 1], kept[#kept + 2] = batch.inputs[1], first, count
    end
    first = first + count
  end
  frame = frames.with(frame, { file = core.take(columns.of(names, #names), rows) })
  return inputs[1] and { plugin = model.plugin, inputs = inputs, source = source, has_paths = true },
    frames.take(frame, core.runs(kept, 1))
end

return alike
