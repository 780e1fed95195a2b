-- One call of `moonstat.read`: its requests to plugins, and the filtering and labelling of rows.
local by_convention = require "moonstat.input.convention"
local column_types = require "moonstat.input.column_types"
local columns = require "moonstat.frame.columns"
local context = require "moonstat.input.context"
local core = require "moonstat.core"
local documents = require "moonstat.input.documents"
local errors = require "moonstat.util.errors"
local evaluate = require "moonstat.frame.expression.evaluate"
local expression = require "moonstat.frame.expression"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local headers = require "moonstat.input.headers"
local list = require "moonstat.util.list"
local measurements = require "moonstat.input.measurements"
local paths = require "moonstat.input.paths"
local series = require "moonstat.frame.series"
local sources = require "moonstat.input.source"
local tables = require "moonstat.input.tables"
local text = require "moonstat.util.text"

---@alias moonstat.Condition moonstat.Expression|function

---@class moonstat.Query
---@field options moonstat.ReadOptions
---@field table string?
---@field settings moonstat.SourceSettings
---@field guesses moonstat.Guesses
---@field package many boolean the rows need to say which file they are from
---@field package conditions moonstat.Condition[] all must hold
---@field package condition_columns string[]
---@field package needed string[] the columns, besides those, that some file must have
---@field package wanted string[]? the columns to ask plugins for; nil for all
---@field package tested table<string, true> the condition columns that some file has had
---@field package first moonstat.FileBatch? for the message about an unknown column
local Query = {}
Query.__index = Query

---What a plugin reads in one call: one file, or many through `read_many`.
---@class moonstat.FileBatch
---@field plugin moonstat.Plugin
---@field inputs moonstat.Input[]
---@field source moonstat.Source with many files, one that can only warn and fail
---@field many moonstat.Sources?

local SEPARATOR_NAMES = { tab = "\t", ["\\t"] = "\t" }

---@param options moonstat.ReadOptions
---@param many boolean
---@return moonstat.Query
function Query.new(options, many)
  local where = options.where and evaluate.compile(options.where) --[[@as any]]
  local by_row = type(where) == "function"
  local used = where and not by_row and expression.columns(where) or {}
  local sorted = list.map(list.of(options.sort), function(key) return (key:gsub("^%-", "")) end)
  local keys = list.of(options.keys)
  local needed = list.union(list.of(options.columns), sorted, list.of(options.numbers), keys)
  local projected = options.columns and not by_row
  -- A key that a condition uses stays a number, or comparing it would be an error.
  keys = list.without(list.union(keys, list.of(options.param)), used)
  local table_name = options.table or options.metric and "measurements" or nil
  local is_setting = table_name == "measurements" and headers.is_setting
  return setmetatable({
    options = options,
    table = table_name,
    settings = {
      is_setting = is_setting or nil,
      has_samples = table_name == "measurements" or options.numbers ~= nil,
      text = list.set(list.of(options.text)),
      keys = list.set(keys),
      decimal = options.decimal,
      separator = SEPARATOR_NAMES[options.separator] or options.separator,
    },
    guesses = context.no_guesses(),
    many = many,
    conditions = by_row and { where } or where and expression.conjuncts(where) or {},
    condition_columns = used,
    needed = needed,
    wanted = projected and list.union(needed, used, list.of(options.optional)) or nil,
    tested = {},
  }, Query)
end

---A column that only other files have is missing in this one.
---@param frame moonstat.Frame
---@param conditions moonstat.Condition[]
---@return moonstat.Frame
---@package
function Query:filter(frame, conditions)
  local all
  for _, condition in ipairs(conditions) do
    all = all and all & condition or condition
  end
  if not all then return frame end
  if type(all) == "table" then
    for _, name in ipairs(expression.columns(all)) do
      if frame:has(name) then self.tested[name] = true end
    end
  end
  return frames.padded(frame, self.condition_columns):where(all):select(frame:names())
end

---Asks the plugin for a table. `text` also applies to columns that it built in Lua.
---@param batch moonstat.FileBatch
---@param request moonstat.Request
---@return moonstat.Frame
---@package
function Query:request_table(batch, request)
  local plugin = batch.plugin
  local read = batch.many and plugin.read_many or plugin.read --[[@as function]]
  local result = formats.call(plugin, batch.source, read, batch.many or batch.source, request)
  local table_set = tables.normalize(batch.source, plugin, result)
  local is_mapped = request.measurements and table_set.entries.measurements
  local frame = tables.get(table_set, is_mapped and "measurements" or request.table)
  if batch.many and #frame > 0 and not frame:has "file" then
    batch.source:fail(
      nil,
      ("read_many of plugin '%s' dropped the column 'file'"):format(plugin.name)
    )
  end
  for name in pairs(self.settings.text) do
    if frame:has(name) and frame:column(name).type ~= "text" then
      frame = frame:derive { [name] = expression.node("tostring", expression.column(name)) }
    end
  end
  return frame
end

---@param batch moonstat.FileBatch
---@return moonstat.Frame
---@package
function Query:read_table(batch)
  local request = { table = self.table ~= "main" and self.table or nil, columns = self.wanted }
  return column_types.resolve(
    batch.source,
    self:request_table(batch, request),
    list.of(self.options.numbers)
  )
end

---Whether a condition applies to the table behind the measurements, such as `Lvl == 0`.
---@param condition moonstat.Condition
---@param frame moonstat.Frame
---@return boolean
local function applies_to_table(condition, frame)
  if type(condition) == "function" then return false end
  local used = expression.columns(condition)
  return #list.without(used, frames.MEASUREMENT_COLUMNS) > 0
    and #list.without(used, frame:names()) == 0
end

---Each conjunct of a condition runs on the table or on the measurements, so it cannot need both.
---@param source moonstat.Source
---@param conditions moonstat.Condition[] for the measurements
---@param table_only string[] the columns that only the table has
local function check_unmixed(source, conditions, table_only)
  local is_table_only = list.set(table_only)
  for _, condition in ipairs(conditions) do
    if type(condition) == "table" then
      for _, name in ipairs(expression.columns(condition)) do
        if is_table_only[name] then
          local message =
            "the condition mixes the table's column '%s' with those of the measurements"
          source:fail(
            nil,
            message:format(name),
            "conditions on the two can only be combined with 'and'"
          )
        end
      end
    end
  end
end

---@param batch moonstat.FileBatch
---@return moonstat.Frame measurements
---@return moonstat.Condition[] # those still to be applied
---@package
function Query:read_measurements(batch)
  local source, mapping = batch.source, batch.plugin.measurements or {}
  local frame = self:request_table(batch, {
    measurements = true,
    archived = self.options.archived,
    table = mapping.table,
    columns = mapping.columns and list.union(mapping.columns, self.condition_columns),
  })
  local before_mapping = list.filter(
    self.conditions,
    function(part) return applies_to_table(part, frame) end
  )
  frame = self:filter(frame, before_mapping)
  local table_columns, is_mapped = frame:names(), frame.meta.table == "measurements"
  if mapping.map and not is_mapped then
    local mapped = formats.call(batch.plugin, source, mapping.map, frame, source)
    tables.check_frame(source, batch.plugin, mapped, "the measurements")
    frame = mapped:with_meta(list.merge(frame.meta, { parameters = {} }, mapped.meta))
  elseif not is_mapped then
    frame = by_convention(source, frame, self.options, self.guesses, batch.many ~= nil)
  end
  frame = measurements.normalize(source, frame, is_mapped or mapping.map ~= nil)
  local after_mapping = list.without(self.conditions, before_mapping)
  check_unmixed(source, after_mapping, list.without(table_columns, frame:names()))
  return frame, after_mapping
end

---Adds the columns that say where each row is from: its argument, its file, and the parameters
---in its path.
---@param batch moonstat.FileBatch
---@param frame moonstat.Frame
---@return moonstat.Frame
---@package
function Query:label(batch, frame)
  local options, by_name = self.options, {}
  for _, input in ipairs(batch.inputs) do
    by_name[input.name] = input
  end
  local names, cells, parameters = {}, {}, list.union(frame.meta.parameters)
  ---@param name string
  ---@param label fun(input: moonstat.Input): any
  local function add(name, label)
    local files = batch.many and #frame > 0 and frame:column "file"
      or columns.scalar(batch.inputs[1].name)
    names[#names + 1] = name
    cells[name] = columns.broadcast(
      columns.apply(function(file) return label(by_name[file]) end, { files }, #files),
      #frame
    )
  end
  if options.argument then add(options.argument, function(input) return input.argument end) end
  local asked = list.set(list.union(self.wanted, self.needed, self.condition_columns)).file
  local shown = self.many and not self.wanted or asked and not frame:has "file"
  if shown and self.table ~= "measurements" and not batch.many then
    add(frame:has "file" and "input_file" or "file", function(input) return input.name end)
  end
  if options.file_params then
    for _, key in ipairs(paths.template_keys(options.file_params)) do
      local name = self.table == "measurements" and series.parameter_name(key) or key
      if frame:has(name) then
        batch.source:fail(nil, ("there is a column '%s' already"):format(name))
      end
      add(name, function(input) return input.parameters[key] end)
      parameters[#parameters + 1] = name
    end
  end
  frame = frames.with(frame, cells, names):select(list.union(names, frame:names()))
  return #parameters > 0 and frame:with_meta { parameters = parameters } or frame
end

---@param batch moonstat.FileBatch
---@return moonstat.Frame
---@package
function Query:read_first(batch)
  local frame, conditions
  if self.table == "measurements" then
    frame, conditions = self:read_measurements(batch)
  else
    frame, conditions = self:read_table(batch), self.conditions
  end
  self.first = self.first or batch
  return self:filter(self:label(batch, frame), conditions)
end

---Each document of a file is a run, or several.
---@param parts moonstat.Frame[] of measurements
---@return moonstat.Frame
local function renumber_runs(parts)
  for number, part in ipairs(parts) do
    parts[number] = part:derive { ["(document)"] = expression.literal(number) }
  end
  local all = frames.concat(parts)
  local runs = core.group(frames.columns(all, { "(document)", "run" }), #all)
  return frames.with(all, { run = core.row_numbers(runs) }):drop "(document)"
end

---Reads the JSON documents that follow a file's first, each as if it were the file.
---@param batch moonstat.FileBatch
---@param parts moonstat.Frame[]
---@package
function Query:read_following(batch, parts)
  local source = batch.source
  local found, others = documents.split(source.following)
  source.following = nil
  for _, document in ipairs(found) do
    local line = sources.file_line(source, document.line)
    local ok, part =
      pcall(self.read_first, self, list.merge(batch, { source = source:part(document.text, line) }))
    if ok then
      parts[#parts + 1] = part
    elseif formats.is_internal_error(part) then
      errors.rethrow(part)
    else
      errors.raise_if_out_of_memory(part)
      source:warn(
        line,
        "skipped: a further JSON document: " .. tostring(part):match("^[^\n]*"):gsub("^.-: ", "")
      )
    end
  end
  sources.report_trailing_text(source, others)
end

---The rows of one batch.
---@param batch moonstat.FileBatch
---@return moonstat.Frame
function Query:read(batch)
  local _ <close> = errors.while_reading(batch.source.path)
  local before = core.mark_nan(self.settings.has_samples)
  local _ <close> = setmetatable({}, { __close = function() core.mark_nan(before) end })
  local parts = { self:read_first(batch) }
  if batch.source.following then self:read_following(batch, parts) end
  if batch.many then
    for _, source in ipairs(batch.many:opened()) do
      if source.following then
        local found, others = documents.split(source.following)
        sources.report_trailing_text(source, others)
        if found[1] then source:warn(found[1].line, "skipped: further JSON documents") end
      end
    end
  end
  if #parts == 1 then return parts[1] end
  return self.table == "measurements" and renumber_runs(parts) or frames.concat(parts)
end

---The columns that the user might have meant. Where only some were read, the head shows the rest.
---@param frame moonstat.Frame
---@return string[]
---@package
function Query:available_columns(frame)
  local batch = self.first --[[@as moonstat.FileBatch]]
  if not self.wanted or self.table == "measurements" then return frame:names() end
  local everything = Query.new({ table = self.table }, false)
  local sample = not batch.many and list.merge(batch, { source = sources.sample(batch.source) })
  local ok, all = pcall(everything.read_table, everything, sample or batch)
  if not ok or #all:names() == 0 then
    ok, all = pcall(everything.read_table, everything, batch)
  end
  return list.union(ok and all:names() or nil, frame:names())
end

---Raises if a column was asked for that no file has. Files with nothing in them have every column.
---@param frame moonstat.Frame
---@package
function Query:check_columns(frame)
  local reads_all = not self.wanted and self.table ~= "measurements"
  local untested = list.filter(
    self.condition_columns,
    function(name) return not self.tested[name] end
  )
  local asked = list.union(self.needed, untested, reads_all and list.of(self.options.text) or nil)
  local unknown = self.first and list.without(asked, frame:names())[1]
  local available = unknown
    and list.without(self:available_columns(frame), { self.options.argument })
  if available and #available > 0 then
    local message, hint = errors.unknown("column", unknown, available)
    local others = list.without(frame.meta.tables or {}, { frame.meta.table, "measurements" })
    if #others > 0 then
      hint = ("%s; --table picks another table: %s"):format(hint, text.names(others))
    end
    errors.input(self.first.source.path, nil, message, hint)
  end
end

---Stacks the rows of all the batches, and sorts and selects as the options say.
---@param parts moonstat.Frame[]
---@return moonstat.Frame
function Query:finish(parts)
  local options, frame = self.options, frames.concat(parts)
  if self.table == "measurements" then frame = measurements.finish(frame, options, self.guesses) end
  self:check_columns(frame)
  frame = frames.padded(frame, list.union({ options.argument }, self.needed))
  if options.sort then frame = frame:sort(options.sort) end
  if options.columns then
    local present = list.filter(
      list.of(options.optional),
      function(name) return frame:has(name) end
    )
    frame = frame:select(list.union({ options.argument }, list.of(options.columns), present))
  end
  return frame
end

return Query
