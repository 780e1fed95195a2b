-- The path of a file through a read, in order: open, detect, parse, type, map and label.
local alike = require "moonstat.input.alike"
local column_types = require "moonstat.input.column_types"
local columns = require "moonstat.frame.columns"
local convention = require "moonstat.input.convention"
local core = require "moonstat.core"
local documents = require "moonstat.input.documents"
local errors = require "moonstat.util.errors"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local measurements = require "moonstat.input.measurements"
local passes = require "moonstat.input.passes"
local paths = require "moonstat.input.paths"
local preamble = require "moonstat.input.preamble"
local read_sections = require "moonstat.input.sections"
local refuse_unsupported = require "moonstat.input.unsupported"
local series = require "moonstat.frame.series"
local sources = require "moonstat.input.readers"
local tables = require "moonstat.input.tables"
local truncation = require "moonstat.input.truncation"

local pipeline = {}

---What becomes one frame: a file, or several whose rows have a column `file`.
---@class moonstat.FileBatch
---@field plugin moonstat.Plugin
---@field inputs moonstat.Input[]
---@field source moonstat.Source with several files, one that can only warn and fail
---@field has_paths boolean? the rows have that column
---@field many moonstat.Sources? what `read_many` gets

---Whether a tool's report has the no-break spaces of text that was copied from a web page.
---@param source moonstat.Source
---@return boolean
local function is_copied(source)
  local head = source.head
  if not head:find("\u{A0}", 1, true) or head:find("\0", 1, true) then return false end
  if head:find '^%s*[%[{]%s*[{"]' or source.path:find "%.[ct]sv" then return false end
  local plugin = formats.detect(sources.sample(source, (head:gsub("\u{A0}", " "))))
  return plugin ~= nil and not formats.is_generic(plugin)
end

---@param query moonstat.Query
---@param input moonstat.Input
---@param bytes string? all of the file, if it is small and has been read ahead
---@return moonstat.Source
function pipeline.open(query, input, bytes)
  local source = bytes and sources.open_small(input.name, query.settings, bytes)
    or sources.open(input.path, query.settings, query.options.filter)
  if is_copied(source) then source = sources.with_plain_spaces(source) end
  if input.preamble then source = sources.skip_lines(source, input.preamble) end
  if input.plugin then sources.keep_timestamps(source, input.plugin.timestamps) end
  return source
end

---Sets the input's plugin, if any fits.
---@param input moonstat.Input
---@param source moonstat.Source
---@return moonstat.Source # the part of the file that the plugin is for
function pipeline.detect(input, source)
  local plugin, has_tool = formats.detect(source)
  local is_unknown = not plugin or formats.is_last_resort(plugin)
  if is_unknown or plugin and plugin.name == "csv" then
    input.preamble = has_tool and preamble.above_table(source, source.head)
      or is_unknown and not input.in_folder and preamble.above_results(source)
      or nil
  end
  if input.preamble then
    source = sources.skip_lines(source, input.preamble)
    plugin = formats.detect(source)
  end
  input.plugin = plugin
  if plugin then
    sources.keep_timestamps(source, plugin.timestamps)
  else
    passes.find_crashes(source)
    if not input.in_folder then formats.fail_unknown(source) end
  end
  return source
end

---@param query moonstat.Query
---@param batch moonstat.FileBatch
---@param may_wait boolean? the file may be parsed later, with others like it
---@return moonstat.Tables|moonstat.ReaderCall
function pipeline.parse(query, batch, may_wait)
  local plugin, source, request = batch.plugin, batch.source, query:request(batch.plugin)
  local _ <close> = errors.while_reading(source.path)
  local sections = request.measurements and not batch.many and read_sections(source, plugin)
  if sections then return { measurements = sections } end
  if may_wait then return alike.read(plugin, source, request) end
  local read = batch.many and plugin.read_many or plugin.read --[[@as function]]
  return formats.call(plugin, source, read, batch.many or source, request)
end

---The one route to measurements: the conditions on the tool's table apply, then the mapping.
---@param query moonstat.Query
---@param batch moonstat.FileBatch
---@param frame moonstat.Frame
---@return moonstat.Frame
---@return moonstat.Condition[] # those still to be applied
local function map(query, batch, frame)
  local source, mapping = batch.source, batch.plugin.measurements
  local conditions, behind = query.conditions, tables.behind(frame)
  local table_columns = list.union(frame:names(), behind and behind.table:names())
  if behind then
    frame, conditions = query:filter_behind(frame, behind)
  end
  frame, conditions = query:filter_table(frame, conditions)
  local is_mapped = frame.meta.table == "measurements"
  if mapping and not is_mapped then
    local mapped = formats.call(batch.plugin, source, mapping.map, frame, source)
    tables.check_frame(batch, mapped, "the measurements")
    frame = mapped:with_meta(list.merge(frame.meta, { parameters = {} }, mapped.meta))
  elseif not is_mapped then
    if formats.is_generic(batch.plugin) and not query.options.from then
      refuse_unsupported(source)
    end
    frame = convention.map(source, frame, query.options, query.guesses, batch.has_paths)
  end
  frame = measurements.normalize(source, tables.unlinked(frame), is_mapped or mapping ~= nil)
  query.check_unmixed(source, conditions, list.without(table_columns, frame:names()))
  return frame, conditions
end

---A column of something about the input that each row is from.
---@param batch moonstat.FileBatch
---@param frame moonstat.Frame
---@param value_of fun(input: moonstat.Input): any
---@return moonstat.Column
function pipeline.by_input(batch, frame, value_of)
  if not batch.has_paths or #frame == 0 then
    return columns.constant(value_of(batch.inputs[1]), #frame)
  end
  local values = {}
  for _, input in ipairs(batch.inputs) do
    values[input.name] = value_of(input)
  end
  return columns.apply(function(file) return values[file] end, { frame:column "file" }, #frame)
end

---Adds the columns that say where each row is from: its argument, its file, and the parameters
---in its path.
---@param query moonstat.Query
---@param batch moonstat.FileBatch
---@param frame moonstat.Frame
---@return moonstat.Frame
local function label(query, batch, frame)
  local options, is_table = query.options, query.table ~= "measurements"
  local names, cells, parameters = {}, {}, list.union(frame.meta.parameters)
  local function add(name, value_of)
    names[#names + 1], cells[name] = name, pipeline.by_input(batch, frame, value_of)
  end
  if options.argument then add(options.argument, function(input) return input.argument end) end
  if is_table and not batch.has_paths and query:shows_file(frame) then
    add(frame:has "file" and "input_file" or "file", function(input) return input.name end)
  end
  for _, key in ipairs(options.file_params and paths.template_keys(options.file_params) or {}) do
    local name = is_table and key or series.parameter_name(key)
    if frame:has(name) then
      batch.source:fail(nil, ("there is a column '%s' already"):format(name))
    end
    add(name, function(input) return input.parameters[key] end)
    parameters[#parameters + 1] = name
  end
  if #names == 0 then return frame end
  frame = frames.with(frame, cells, names):select(list.union(names, frame:names()))
  return #parameters > 0 and frame:with_meta { parameters = parameters } or frame
end

---@param query moonstat.Query
---@param batch moonstat.FileBatch
---@param parsed moonstat.Tables
---@return moonstat.Frame
local function rows_of(query, batch, parsed)
  local frame = tables.pick(batch, parsed, query:request(batch.plugin))
  local conditions = query.conditions
  frame = column_types.as_text(frame, query.settings.text)
  if query.table == "measurements" then
    frame, conditions = map(query, batch, frame)
  else
    frame = column_types.resolve(batch.source, frame, list.of(query.options.numbers))
  end
  return query:filter(label(query, batch, frame), conditions)
end

---Adds the JSON documents that follow a file's first, each read as if it were the file.
---@param query moonstat.Query
---@param batch moonstat.FileBatch
---@param first moonstat.Frame
---@return moonstat.Frame
local function add_documents(query, batch, first)
  local source, parts = batch.source, { first }
  for _, document in ipairs(documents.take_following(source)) do
    local line = source:file_line(document.line)
    local own = list.merge(batch, { source = source:part(document.text, line) })
    local ok, part = pcall(function() return rows_of(query, own, pipeline.parse(query, own)) end)
    if ok then
      parts[#parts + 1] = part
    else
      formats.raise_unless_input_error(part)
      local reason = tostring(part):match("^[^\n]*"):gsub("^.-: ", "")
      source:warn(line, "skipped: a further JSON document: " .. reason)
    end
  end
  if #parts == 1 then return first end
  if query.table ~= "measurements" then return frames.concat(parts) end
  -- Each document is a run, or several.
  local sizes = {}
  for number, part in ipairs(parts) do
    list.extend(sizes, { number, #part })
  end
  local all = frames.concat(parts)
  local runs = core.group({ core.row_numbers(core.runs(sizes, 0)), all:column "run" }, #all)
  return frames.with(all, { run = core.row_numbers(runs) })
end

---Types, maps, labels and filters what a plugin has parsed.
---@param query moonstat.Query
---@param batch moonstat.FileBatch
---@param parsed moonstat.Tables
---@return moonstat.Frame
function pipeline.convert(query, batch, parsed)
  local _ <close> = errors.while_reading(batch.source.path)
  local frame = add_documents(query, batch, rows_of(query, batch, parsed))
  query.first = query.first or batch
  truncation.report(batch.source.log)
  for _, input in ipairs(batch.many and batch.inputs or {}) do
    local source = batch.many:opened(input)
    if source then
      local further = documents.take_following(source)[1]
      if further then
        source:warn(source:file_line(further.line), "skipped: further JSON documents")
      end
      truncation.report(source.log)
    end
  end
  return frame
end

return pipeline
