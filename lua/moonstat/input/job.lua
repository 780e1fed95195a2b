-- One call of `moonstat.read`: what it asks of a plugin, and what it does with each answer.
local by_convention = require "moonstat.input.convention"
local columns = require "moonstat.frame.columns"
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
local strays = require "moonstat.input.column_types"
local tables = require "moonstat.input.tables"
local text = require "moonstat.util.text"

---@alias moonstat.Condition moonstat.Expression|function

---@class moonstat.Job
---@field options moonstat.ReadOptions
---@field table string?
---@field settings moonstat.SourceSettings
---@field package many boolean the rows need to say which file they are from
---@field package conditions moonstat.Condition[] all must hold
---@field package condition_columns string[]
---@field package needed string[] the columns, besides those, that some file must have
---@field package wanted string[]? the columns to ask plugins for; nil for all
---@field package tested table<string, true> the condition columns that some file has had
---@field package first moonstat.Unit? for the message about an unknown column
local Job = {}
Job.__index = Job

---What a plugin reads in one go: one file, or many through `read_many`.
---@class moonstat.Unit
---@field plugin moonstat.Plugin
---@field inputs moonstat.Input[]
---@field source moonstat.Source with many files, one that can only warn and fail
---@field many moonstat.Sources?

local SEPARATOR_NAMES = { tab = "\t", ["\\t"] = "\t" }

---@param options moonstat.ReadOptions
---@param many boolean
---@return moonstat.Job
function Job.new(options, many)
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
      text = list.set(list.of(options.text)),
      keys = list.set(keys),
      decimal = options.decimal,
      separator = SEPARATOR_NAMES[options.separator] or options.separator,
    },
    many = many,
    conditions = by_row and { where } or where and expression.conjuncts(where) or {},
    condition_columns = used,
    needed = needed,
    wanted = projected and list.union(needed, used, list.of(options.optional)) or nil,
    tested = {},
  }, Job)
end

---A column that only other files have is missing in this one.
---@param frame moonstat.Frame
---@param conditions moonstat.Condition[]
---@return moonstat.Frame
---@package
function Job:filter(frame, conditions)
  local all
  for _, condition in ipairs(conditions) do
    all = all and all & condition or condition
  end
  if not all then return frame end
  for _, name in ipairs(type(all) == "table" and expression.columns(all) or {}) do
    self.tested[name] = self.tested[name] or frame:has(name) or nil
  end
  return frames.padded(frame, self.condition_columns):where(all):select(frame:names())
end

---Asks the plugin for a table. A column that it made in Lua still becomes text if the user says so.
---@param unit moonstat.Unit
---@param request moonstat.Request
---@return moonstat.Frame
---@package
function Job:ask(unit, request)
  local plugin = unit.plugin
  local read = unit.many and plugin.read_many or plugin.read --[[@as function]]
  local result = formats.call(plugin, unit.source, read, unit.many or unit.source, request)
  local offer = tables.offer(unit.source, plugin, result)
  local ready = request.measurements and offer.entries.measurements
  local frame = tables.pick(offer, ready and "measurements" or request.table)
  if unit.many and #frame > 0 and not frame:has "file" then
    unit.source:fail(
      nil,
      ("read_many of plugin '%s' has lost the column 'file'"):format(plugin.name)
    )
  end
  for name in pairs(self.settings.text) do
    if frame:has(name) and frame:column(name).type ~= "text" then
      frame = frame:derive { [name] = expression.node("tostring", expression.column(name)) }
    end
  end
  return frame
end

---@param unit moonstat.Unit
---@return moonstat.Frame
---@package
function Job:read_table(unit)
  local request = { table = self.table ~= "main" and self.table or nil, columns = self.wanted }
  return strays.settle(unit.source, self:ask(unit, request), list.of(self.options.numbers))
end

---Whether a condition is about the table beneath the measurements, such as `Lvl == 0`.
---@param condition moonstat.Condition
---@param frame moonstat.Frame
---@return boolean
local function is_about_table(condition, frame)
  if type(condition) == "function" then return false end
  local used = expression.columns(condition)
  return #list.without(used, frames.MEASUREMENT_COLUMNS) > 0
    and #list.without(used, frame:names()) == 0
end

---A part of a condition runs on the table or on the measurements, so it cannot need both.
---@param source moonstat.Source
---@param conditions moonstat.Condition[] for the measurements
---@param lost string[] the columns that only the table has
local function check_unmixed(source, conditions, lost)
  local is_lost = list.set(lost)
  for _, condition in ipairs(conditions) do
    for _, name in ipairs(type(condition) == "table" and expression.columns(condition) or {}) do
      if is_lost[name] then
        local message = "the condition mixes the table's column '%s' with those of the measurements"
        source:fail(nil, message:format(name), "such parts can be joined only by 'and'")
      end
    end
  end
end

---@param unit moonstat.Unit
---@return moonstat.Frame measurements
---@return moonstat.Condition[] # those still to be applied
---@package
function Job:read_measurements(unit)
  local source, mapping = unit.source, unit.plugin.measurements or {}
  local frame = self:ask(unit, {
    measurements = true,
    table = mapping.table,
    columns = mapping.columns and list.union(mapping.columns, self.condition_columns),
  })
  local early = list.filter(self.conditions, function(part) return is_about_table(part, frame) end)
  frame = self:filter(frame, early)
  local beneath, ready = frame:names(), frame.meta.table == "measurements"
  if mapping.map and not ready then
    local mapped = formats.call(unit.plugin, source, mapping.map, frame, source)
    tables.check_frame(source, unit.plugin, mapped, "the measurements")
    frame = mapped:with_meta(list.merge(frame.meta, { parameters = {} }, mapped.meta))
  elseif not ready then
    frame = by_convention(source, frame, self.options, unit.many ~= nil)
  end
  frame = measurements.normalize(source, frame)
  local late = list.without(self.conditions, early)
  check_unmixed(source, late, list.without(beneath, frame:names()))
  return frame, late
end

---Adds the columns that say where each row is from: its argument, its file, and what the file's
---name tells.
---@param unit moonstat.Unit
---@param frame moonstat.Frame
---@return moonstat.Frame
---@package
function Job:label(unit, frame)
  local options, by_name = self.options, {}
  for _, input in ipairs(unit.inputs) do
    by_name[input.name] = input
  end
  local names, cells, parameters = {}, {}, list.union(frame.meta.parameters)
  ---@param name string
  ---@param label fun(input: moonstat.Input): any
  local function add(name, label)
    local files = unit.many and #frame > 0 and frame:column "file"
      or columns.scalar(unit.inputs[1].name)
    names[#names + 1] = name
    cells[name] = columns.broadcast(
      columns.apply(function(file) return label(by_name[file]) end, { files }, #files),
      #frame
    )
  end
  if options.argument then add(options.argument, function(input) return input.argument end) end
  local asked = list.set(list.union(self.wanted, self.needed, self.condition_columns)).file
  local shown = self.many and not self.wanted or asked and not frame:has "file"
  if shown and self.table ~= "measurements" and not unit.many then
    add(frame:has "file" and "input_file" or "file", function(input) return input.name end)
  end
  for _, key in ipairs(options.file_params and paths.template_keys(options.file_params) or {}) do
    local name = self.table == "measurements" and series.parameter_name(key) or key
    if frame:has(name) then
      unit.source:fail(nil, ("there is a column '%s' already"):format(name))
    end
    add(name, function(input) return input.parameters[key] end)
    parameters[#parameters + 1] = name
  end
  frame = frames.with(frame, cells, names):select(list.union(names, frame:names()))
  return #parameters > 0 and frame:with_meta { parameters = parameters } or frame
end

---@param unit moonstat.Unit
---@return moonstat.Frame
---@package
function Job:read_first(unit)
  local frame, conditions
  if self.table == "measurements" then
    frame, conditions = self:read_measurements(unit)
  else
    frame, conditions = self:read_table(unit), self.conditions
  end
  self.first = self.first or unit
  return self:filter(self:label(unit, frame), conditions)
end

---Each document of a file is a run, or several.
---@param parts moonstat.Frame[] of measurements
---@return moonstat.Frame
local function with_own_runs(parts)
  for number, part in ipairs(parts) do
    parts[number] = part:derive { ["(document)"] = expression.literal(number) }
  end
  local all = frames.concat(parts)
  local runs = core.group(frames.columns(all, { "(document)", "run" }), #all)
  return frames.with(all, { run = core.row_numbers(runs) }):drop "(document)"
end

---Reads the JSON documents that follow a file's first, each as if it were the file.
---@param unit moonstat.Unit
---@param parts moonstat.Frame[]
---@package
function Job:read_following(unit, parts)
  local source = unit.source
  local found, others = documents.split(source.following)
  source.following = nil
  for _, piece in ipairs(found) do
    local line = sources.place(source, piece.line)
    local read, part =
      pcall(self.read_first, self, list.merge(unit, { source = source:part(piece.text, line) }))
    if read then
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
  sources.report_others(source, others)
end

---The rows of one unit.
---@param unit moonstat.Unit
---@return moonstat.Frame
function Job:read(unit)
  local _ <close> = errors.while_reading(unit.source.path)
  local parts = { self:read_first(unit) }
  if unit.source.following then self:read_following(unit, parts) end
  for _, source in ipairs(unit.many and unit.many:opened() or {}) do
    if source.following then
      local found, others = documents.split(source.following)
      sources.report_others(source, others)
      if found[1] then source:warn(found[1].line, "skipped: further JSON documents") end
    end
  end
  if #parts == 1 then return parts[1] end
  return self.table == "measurements" and with_own_runs(parts) or frames.concat(parts)
end

---The columns that the user might have meant. Where only some were read, the head shows the rest.
---@param frame moonstat.Frame
---@return string[]
---@package
function Job:available_columns(frame)
  local unit = self.first --[[@as moonstat.Unit]]
  if not self.wanted or self.table == "measurements" then return frame:names() end
  local everything = Job.new({ table = self.table }, false)
  local sample = not unit.many and list.merge(unit, { source = sources.sample(unit.source) })
  local read, all = pcall(everything.read_table, everything, sample or unit)
  if not read or #all:names() == 0 then
    read, all = pcall(everything.read_table, everything, unit)
  end
  return list.union(read and all:names() or nil, frame:names())
end

---Raises if a column was asked for that no file has. Files with nothing in them have every column.
---@param frame moonstat.Frame
---@package
function Job:check_columns(frame)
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

---Stacks the rows of all the units, and sorts and selects as the options say.
---@param parts moonstat.Frame[]
---@return moonstat.Frame
function Job:finish(parts)
  local options, frame = self.options, frames.concat(parts)
  if self.table == "measurements" then frame = measurements.finish(frame, options) end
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

return Job
