-- What a read asks for: its requests to plugins, its conditions, and the columns of its result.
local aliases = require "moonstat.frame.aliases"
local context = require "moonstat.input.context"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local evaluate = require "moonstat.frame.expression.evaluate"
local expression = require "moonstat.frame.expression"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local measurements = require "moonstat.input.measurements"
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
---@field conditions moonstat.Condition[] all must hold
---@field package condition_columns string[]
---@field package needed string[] the columns, besides those, that some file must have
---@field package wanted string[]? the columns to ask plugins for; nil for all
---@field package tested table<string, true> the condition columns that some file has had
---@field first moonstat.FileBatch? for the message about an unknown column
local Query = {}
Query.__index = Query

local SEPARATOR_NAMES = { tab = "\t", ["\\t"] = "\t" }

---@param options moonstat.ReadOptions
---@param many boolean
---@return moonstat.Query
function Query.new(options, many)
  local where = options.where and evaluate.compile(options.where) --[[@as any]]
  local by_row = type(where) == "function"
  local used = where and not by_row and expression.columns(where) or {}
  local window = where and not by_row and expression.window_in(where)
  if window then
    local message = "'%s' looks at other rows, but a condition on the input sees each by itself"
    errors.misuse(message:format(window), "use frame:where on the result")
  end
  local sorted = list.map(list.of(options.sort), function(key) return (key:gsub("^%-", "")) end)
  local keys = list.of(options.keys)
  local needed = list.union(list.of(options.columns), sorted, list.of(options.numbers), keys)
  local projected = options.columns and not by_row
  -- A key that a condition uses stays a number, or comparing it would be an error.
  keys = list.without(list.union(keys, list.of(options.param)), used)
  local table_name = options.table or options.metric and "measurements" or nil
  return setmetatable({
    options = options,
    table = table_name,
    settings = {
      for_measurements = table_name == "measurements",
      has_samples = table_name == "measurements" or options.numbers ~= nil,
      text = list.set(list.of(options.text)),
      keys = list.set(keys),
      missing = options.missing and list.of(options.missing),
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

---@param plugin moonstat.Plugin
---@return moonstat.Request
function Query:request(plugin)
  if self.table ~= "measurements" then
    return { table = self.table ~= "main" and self.table or nil, columns = self.wanted }
  end
  local mapping = plugin.measurements or {}
  return {
    measurements = true,
    archived = self.options.archived,
    table = mapping.table,
    columns = mapping.columns and list.union(mapping.columns, self.condition_columns),
  }
end

---@param plugin moonstat.Plugin
---@param source moonstat.Source
---@return any # equal for files that may be read together; false if a mapping must see it alone
function Query:join_key(plugin, source)
  local mapping = self.table == "measurements" and plugin.measurements
  return not mapping
    or mapping.by_file and formats.call(plugin, source, mapping.by_file, source.head)
end

---@param frame moonstat.Frame one file's table
---@return boolean? # whether its rows must name the file
function Query:shows_file(frame)
  local asked = list.set(list.union(self.wanted, self.needed, self.condition_columns)).file
  return self.many and not self.wanted or asked and not frame:has "file"
end

---A column that only other files have is missing in this one.
---@param frame moonstat.Frame
---@param conditions moonstat.Condition[]
---@return moonstat.Frame
function Query:filter(frame, conditions)
  local all
  for _, condition in ipairs(conditions) do
    all = all and all & condition or condition
  end
  if not all then return frame end
  if type(all) == "table" then
    for _, name in ipairs(expression.columns(all)) do
      if frame:has(aliases.resolve(frame, name)) then self.tested[name] = true end
    end
  end
  return frames
    .padded(frame, frames.own_names(frame, self.condition_columns))
    :where(all)
    :select(frame:names())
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

---@param frame moonstat.Frame a table that is to be mapped
---@param conditions moonstat.Condition[]
---@return moonstat.Frame
---@return moonstat.Condition[] # those that are left for the measurements
function Query:filter_table(frame, conditions)
  local own = list.filter(conditions, function(part) return applies_to_table(part, frame) end)
  return self:filter(frame, own), list.without(conditions, own)
end

---The same for measurements that a plugin has made already: keeps those of the rows that pass.
---@param frame moonstat.Frame
---@param behind moonstat.TableBehind
---@return moonstat.Frame, moonstat.Condition[]
function Query:filter_behind(frame, behind)
  local own = list.filter(
    self.conditions,
    function(part) return applies_to_table(part, behind.table) and not applies_to_table(part, frame) end
  )
  if #own == 0 then return frame, self.conditions end
  local rows = behind.rows and frames.take(behind.table, behind.rows) or behind.table
  rows = frames.with(rows, { ["(row)"] = core.row_numbers(core.runs({ 1, #rows }, 1)) })
  local passed = {}
  for index, row in ipairs(self:filter(rows, own):column("(row)"):values()) do
    passed[2 * index - 1], passed[2 * index] = row, 1
  end
  return frames.take(frame, core.runs(passed, 1)), list.without(self.conditions, own)
end

---Each conjunct of a condition runs on the table or on the measurements, so it cannot need both.
---@param source moonstat.Source
---@param conditions moonstat.Condition[] for the measurements
---@param table_only string[] the columns that only the table has
function Query.check_unmixed(source, conditions, table_only)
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

---The columns that the user might have meant. Where only some were read, the head shows the rest.
---@param frame moonstat.Frame
---@return string[]
---@package
function Query:available_columns(frame)
  local batch = self.first --[[@as moonstat.FileBatch]]
  if not self.wanted or self.table == "measurements" then return frame:names() end
  local request, plugin = { table = self:request(batch.plugin).table }, batch.plugin
  local function read_all(source)
    local read = batch.many and plugin.read_many or plugin.read --[[@as function]]
    local own = list.merge(batch, { source = source })
    return tables.pick(own, read(batch.many or source, request), request)
  end
  local ok, all = pcall(read_all, batch.many and batch.source or sources.sample(batch.source))
  if not ok or #all:names() == 0 then
    ok, all = pcall(read_all, batch.source)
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

---Sorts and selects as the options say.
---@param frame moonstat.Frame the rows of all the files
---@return moonstat.Frame
function Query:finish(frame)
  local options = self.options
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
