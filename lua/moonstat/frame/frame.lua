-- The frame: an immutable table of named, typed columns. The columns live in C, and frames that
-- have one in common share it.
local aliases = require "moonstat.frame.aliases"
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local evaluate = require "moonstat.frame.expression.evaluate"
local expression = require "moonstat.frame.expression"
local list = require "moonstat.util.list"
local methods = require "moonstat.frame.methods"
local units = require "moonstat.util.units"

local frames = {}

---A frame's metadata. Plugins add their own keys.
---@class moonstat.Meta
---@field parameters string[]? The columns that name a series, with `benchmark` and `metric`.
---@field units table<string, string|true>? By column: its unit, or true for the row's `unit` cell.
---@field roles table<string, moonstat.ColumnRole>? By column: what a printed table says of it.
---@field inputs { file: string, argument: string, format: string }[]? The files that were read.
---@field format string? The format that it was read as.
---@field table string? The table of the file that it holds.
---@field tables string[]? The tables that the file has, the main one first.
---@field advice string[]? Of a comparison or a history: the notes on how far to trust it.
---@field gate moonstat.GateResult? Of a comparison or a history that has a limit.
---@field report (fun(): moonstat.Report)? Of a history: the same as a report, with charts.
---@field footnote string|false|nil Shown below the table on a terminal.
---@field view (fun(frame: moonstat.Frame, form: string): moonstat.Passage[]?)? Replaces the table.
---@field right table<string, true>? Text columns to align right.
---@field emphasis table<string, table<string, "good"|"bad"|"notable">>? By column and cell.
---@field [string] any

---`#frame` is the number of rows, `frame[i]` is a row, and `print(frame)` shows a table.
---@class moonstat.Frame
---@field meta moonstat.Meta Metadata about the frame and its file.
---@field warnings moonstat.Warning[] What was skipped or is suspect, with file and line.
---@field notes moonstat.Warning[] Guesses and remarks, where nothing was lost.
---@field package attached table<moonstat.Attachment, any>
---@field package order string[]
---@field package cells table<string, moonstat.Column>
---@field package length integer
---@field package row_metatable table|false|nil found with the first row
---@field [integer] table
---@operator len: integer
local Frame = {}

local metatable = { __name = "moonstat.frame" }

frames.MEASUREMENT_COLUMNS =
  { "benchmark", "metric", "value", "unit", "better", "file", "run", "statistic", "count", "error" }

---@param value any
---@return boolean
function frames.is(value) return getmetatable(value) == metatable end

---@param value any
---@param what string
function frames.expect(value, what)
  if not frames.is(value) then
    errors.misuse(("%s should be a frame, not %s"):format(what, type(value)))
  end
end

---@alias moonstat.Metadata { meta: table?, attached: table?, warnings: table?, notes: table? }

---@param names string[]
---@param by_name table<string, moonstat.Column> may hold others too
---@param length integer
---@param parent moonstat.Metadata? to inherit
---@return moonstat.Frame
function frames.new(names, by_name, length, parent)
  parent = parent or {}
  local cells = {}
  for _, name in ipairs(names) do
    if cells[name] then errors.misuse(("there would be two columns named '%s'"):format(name)) end
    cells[name] = by_name[name]
  end
  local meta = list.merge(parent.meta)
  if meta.parameters then
    meta.parameters = list.filter(meta.parameters, function(name) return cells[name] end)
  end
  return setmetatable({
    order = names,
    cells = cells,
    length = length,
    meta = meta,
    attached = parent.attached or {},
    warnings = parent.warnings or {},
    notes = parent.notes or {},
  }, metatable)
end

---@param frame moonstat.Frame
---@param changes moonstat.Metadata
---@return moonstat.Metadata
local function metadata_of(frame, changes)
  local own =
    { meta = frame.meta, attached = frame.attached, warnings = frame.warnings, notes = frame.notes }
  return list.merge(own, changes)
end

---The same frame with other warnings and notes.
---@param frame moonstat.Frame
---@param warnings moonstat.Warning[]
---@param notes moonstat.Warning[]
---@return moonstat.Frame
function frames.with_log(frame, warnings, notes)
  local metadata = metadata_of(frame, { warnings = warnings, notes = notes })
  return frames.new(frame.order, frame.cells, #frame, metadata)
end

---A private, typed value that a module keeps with a frame and all that are derived from it, such
---as the settings behind a comparison. `meta` is for what scripts may read. `of` gives nil for a
---frame that has none.
---@class moonstat.Attachment<T>: { of: fun(frame: moonstat.Frame): T }
---@field put fun(frame: moonstat.Frame, value: any): moonstat.Frame
---@field merge (fun(first: any, second: any): any)?

---@param merge (fun(first: any, second: any): any)? for `concat`, which otherwise keeps the first
---@return moonstat.Attachment
function frames.attachment(merge)
  local attachment = { merge = merge }
  function attachment.of(frame) return frame.attached[attachment] end
  function attachment.put(frame, value)
    local attached = list.merge(frame.attached, { [attachment] = value })
    return frames.new(frame.order, frame.cells, #frame, metadata_of(frame, { attached = attached }))
  end
  return attachment
end

---@param parts moonstat.Frame[]
---@return table<moonstat.Attachment, any> # for their concatenation
function frames.attached_to(parts)
  local attached = {}
  for _, part in ipairs(parts) do
    for key, value in pairs(part.attached) do
      if attached[key] == nil then
        attached[key] = value
      elseif key.merge then
        attached[key] = key.merge(attached[key], value)
      end
    end
  end
  return attached
end

---Some columns without the frame's metadata, at a cost that does not grow with its width.
---@param frame moonstat.Frame
---@param names string[]
---@return moonstat.Frame
function frames.bare(frame, names) return frames.new(names, frame.cells, #frame) end

---A frame from the columns that a reader in the core returned.
---@param entries { name: string, column: moonstat.Column }[]
---@param length integer
---@param meta moonstat.Meta?
---@return moonstat.Frame
function frames.from_entries(entries, length, meta)
  local names, cells = {}, {}
  for index, entry in ipairs(entries) do
    names[index], cells[entry.name] = entry.name, entry.column
  end
  return frames.new(names, cells, length, { meta = meta })
end

---Column names from a method's arguments, each a name or a list of names.
---@param ... string|string[]
---@return string[]
function frames.names_in(...)
  local names = {}
  for index = 1, select("#", ...) do
    local given = list.of((select(index, ...)))
    if not list.is(given) then
      errors.misuse(
        "columns should be given by name",
        'as in "a" or { "a", "b" }; a formula gets a name from frame:derive { name = ... }'
      )
    end
    for _, name in ipairs(given) do
      errors.expect(name, "string", "a column's name")
      names[#names + 1] = name
    end
  end
  return names
end

---The same, as the frame spells them.
---@param frame moonstat.Frame
---@param ... string|string[]
---@return string[]
function frames.own_names(frame, ...)
  return list.map(frames.names_in(...), function(name) return aliases.resolve(frame, name) end)
end

---The unit of a column, which its header may give; true if it is in each row's `unit` cell.
---@param frame moonstat.Frame
---@param name string
---@return string|true|nil
function frames.unit_of(frame, name)
  name = aliases.resolve(frame, name)
  return (frame.meta.units or {})[name] or (select(2, units.public.split_header(name)))
end

---@param frame moonstat.Frame
---@param names string[]
---@return moonstat.Column[]
function frames.columns(frame, names)
  return list.map(names, function(name) return frame:column(name) end)
end

---@param frame moonstat.Frame
---@param rows moonstat.Rows
---@return moonstat.Frame
function frames.take(frame, rows)
  local cells, unchanged = {}, core.are_all(rows, frame.length)
  for name, column in pairs(frame.cells) do
    cells[name] = unchanged and column or core.take(column, rows)
  end
  return frames.new(frame.order, cells, #rows, frame)
end

---The frame with some columns replaced, and new ones added in the order of `names`.
---@param frame moonstat.Frame
---@param by_name table<string, moonstat.Column>
---@param names string[]? the keys of `by_name`; sorted by default
---@return moonstat.Frame
function frames.with(frame, by_name, names)
  names = list.union(frame.order, names or list.sorted_keys(by_name))
  return frames.new(names, list.merge(frame.cells, by_name), #frame, frame)
end

---The frame with an empty column for each of the names that it lacks.
---@param frame moonstat.Frame
---@param names string[]
---@return moonstat.Frame
function frames.padded(frame, names)
  local absent, empties = list.without(names, frame.order), {}
  for _, name in ipairs(absent) do
    empties[name] = core.empty_column(#frame)
  end
  return #absent > 0 and frames.with(frame, empties, absent) or frame
end

---Makes a frame from a list of rows, each a table by column name.
---Without `columns`, those of measurements come first and the rest are sorted.
---@param rows table[]
---@param options { columns: string[]?, meta: moonstat.Meta? }?
---@return moonstat.Frame
function frames.from_rows(rows, options)
  errors.expect(rows, "table", "the rows")
  options = errors.check_options(options, { columns = "table", meta = "table" })
  local seen = {}
  for index = 1, #rows do
    local row = rows[index]
    if type(row) ~= "table" then errors.expect(row, "table", "row " .. index) end
    for name in pairs(options.columns and seen or row) do
      seen[name] = true
    end
  end
  if #rows == 0 and next(rows) ~= nil and not frames.is(rows) then
    errors.misuse("the rows should be a list of tables", "for example { { x = 1 }, { x = 2 } }")
  end
  local leading = list.filter(frames.MEASUREMENT_COLUMNS, function(name) return seen[name] end)
  local names = frames.names_in(options.columns or list.union(leading, list.sorted_keys(seen)))
  local cells = {}
  for _, name in ipairs(names) do
    cells[name] = columns.of(rows, #rows, name, name)
  end
  return frames.new(names, cells, #rows, { meta = options.meta })
end

---The names of the columns, in order.
---@return string[]
function Frame:names() return table.move(self.order, 1, #self.order, 1, {}) end

---Whether there is a column of that name.
---@param name string
---@return boolean
function Frame:has(name) return self.cells[name] ~= nil end

---One column; an unknown name is an error. Here and in every method but `has`, a parameter `n`
---answers to `n` and to `param.n`, unless another column has that name.
---@param name string
---@return moonstat.Column
function Frame:column(name)
  name = self.cells[name] and name or aliases.resolve(self, name)
  if not self.cells[name] then
    local message, hint = errors.unknown("column", name, self.order)
    local metrics = self.cells.metric
    if metrics and metrics.type == "text" and list.set(columns.distinct(metrics))[name] then
      hint = ("it is a metric, whose rows are those where metric == '%s'; %s"):format(name, hint)
    end
    errors.misuse(message, hint)
  end
  return self.cells[name]
end

---@param frame moonstat.Frame
---@param number integer
---@return table
local function row_at(frame, number)
  local row = {}
  for name, column in pairs(frame.cells) do
    row[name] = column[number]
  end
  if rawget(frame, "row_metatable") == nil then
    rawset(frame, "row_metatable", aliases.for_rows(frame) or false)
  end
  return setmetatable(row, frame.row_metatable or nil)
end

---Iterates over the rows, giving each as a new table, and its number. A missing cell is nil.
---@return fun(): table, integer
function Frame:rows()
  local number = 0
  return function()
    number = number + 1
    ---@diagnostic disable-next-line: missing-return
    if number <= self.length then return row_at(self, number), number end
  end
end

---The units of some columns once `unit` is gone: if all rows had the same, it is now theirs.
---@param frame moonstat.Frame
---@param names string[]
---@return table<string, string|true>? # nil if nothing changes
local function units_without_cells(frame, names)
  local known = frame.meta.units or {}
  local by_row = list.filter(names, function(name) return known[name] == true end)
  if not by_row[1] then return nil end
  local _, firsts = core.group({ frame.cells.unit }, #frame)
  local shared, changed = #firsts == 1 and frame.cells.unit[1], list.merge(known)
  if type(shared) ~= "string" then return nil end
  for _, name in ipairs(by_row) do
    changed[name] = shared
  end
  return changed
end

---The named columns, in that order.
---@param ... string|string[]
---@return moonstat.Frame
function Frame:select(...)
  local names = frames.own_names(self, ...)
  frames.columns(self, names)
  local selected = frames.new(names, self.cells, #self, self)
  if self.cells.unit and not selected.cells.unit then
    selected.meta.units = units_without_cells(self, names) or self.meta.units
  end
  return selected
end

---All but the named columns.
---@param ... string|string[]
---@return moonstat.Frame
function Frame:drop(...)
  local names = frames.own_names(self, ...)
  frames.columns(self, names)
  return self:select(list.without(self.order, names))
end

---Gives columns new names: `frame:rename { old = "new" }`.
---@param new_names table<string, string>
---@return moonstat.Frame
function Frame:rename(new_names)
  errors.expect(new_names, "table", "the new names")
  local by_own_name = {}
  for old, new in pairs(new_names) do
    self:column(old)
    errors.expect(new, "string", "a column's name")
    by_own_name[aliases.resolve(self, old)] = new
  end
  local function renamed(name) return by_own_name[name] or name end
  local cells, meta = {}, list.merge(self.meta, { units = {} })
  for name, column in pairs(self.cells) do
    cells[renamed(name)] = column
    meta.units[renamed(name)] = (self.meta.units or {})[name]
  end
  meta.parameters = meta.parameters and list.map(meta.parameters, renamed)
  return frames.new(list.map(self.order, renamed), cells, #self, metadata_of(self, { meta = meta }))
end

---The rows for which a condition is true. As in Lua, anything but false or a missing cell is true.
---@param condition moonstat.Formula
---@return moonstat.Frame
function Frame:where(condition)
  if type(condition) == "boolean" then
    errors.misuse(
      "the condition is a plain " .. tostring(condition) .. ", as Lua's == and ~= always give",
      'write col "x":eq(1), or the whole condition as a string: "x == 1"'
    )
  end
  local rows = core.where(evaluate.column(condition, self, true))
  return #rows == #self and self or frames.take(self, rows)
end

---@param frame moonstat.Frame
---@param formulas table<string, any>
---@param grouping moonstat.Grouping?
---@return moonstat.Frame
function frames.derive(frame, formulas, grouping)
  errors.expect(formulas, "table", "the new columns")
  local cells, new_units = {}, list.merge(frame.meta.units)
  for _, name in ipairs(frames.names_in(list.sorted_keys(formulas))) do
    local formula, source = formulas[name], nil
    local is_array = type(formula) == "table" and not expression.is(formula)
    if is_array or core.is_column(formula) then
      cells[name] = columns.of_samples(formula, name)
    else
      formula = evaluate.compile(formula)
      cells[name] = evaluate.column(formula, frame, false, grouping)
      source = evaluate.unit_source(formula)
    end
    if #cells[name] ~= #frame then
      errors.misuse(
        ("column '%s' has %d cells for %d rows"):format(name, #cells[name], #frame),
        is_array and "if the array ends in nil, give its length as its field n" or nil
      )
    end
    -- A unit that only the header gives stays there.
    local is_in_header = not new_units[name] and select(2, units.public.split_header(name))
    new_units[name] = source and not is_in_header and frames.unit_of(frame, source) or nil
  end
  return frames.with(frame, cells):with_meta { units = new_units }
end

---Adds or replaces columns: `frame:derive { ms = "ns / 1e6" }`. Each formula sees the frame as it
---was, and new columns are added in the order of their names. An array has a cell for each row.
---@param formulas table<string, moonstat.Formula|moonstat.Column|any[]>
---@return moonstat.Frame
function Frame:derive(formulas) return frames.derive(self, formulas) end

---Sorts stably by some columns; `"-name"` is descending. Missing cells come last either way.
---@param ... string|string[]
---@return moonstat.Frame
function Frame:sort(...)
  local keys, descending = {}, {}
  for index, name in ipairs(frames.names_in(...)) do
    descending[index] = not self:has(name) and name:sub(1, 1) == "-"
    keys[index] = self:column(descending[index] and name:sub(2) or name)
  end
  return frames.take(self, core.sort(keys, #self, descending))
end

---@param count any
---@return integer
function frames.check_count(count)
  errors.expect(count, "integer", "the number of rows")
  if count < 0 then errors.misuse "the number of rows cannot be negative" end
  return math.tointeger(count) --[[@as integer]]
end

---The first rows.
---@param count integer? 10 by default
---@return moonstat.Frame
function Frame:head(count)
  return frames.take(self, core.runs({ 1, math.min(frames.check_count(count or 10), #self) }, 1))
end

---The last rows.
---@param count integer? 10 by default
---@return moonstat.Frame
function Frame:tail(count)
  count = math.min(frames.check_count(count or 10), #self)
  return frames.take(self, core.runs({ #self - count + 1, count }, 1))
end

---The same cells with more keys in `meta`.
---@param meta moonstat.Meta
---@return moonstat.Frame
function Frame:with_meta(meta)
  errors.expect(meta, "table", "the metadata")
  frames.columns(self, meta.parameters or {})
  local metadata = metadata_of(self, { meta = list.merge(self.meta, meta) })
  return frames.new(self.order, self.cells, #self, metadata)
end

---Gives all frames more methods, and with `__tostring` their text.
---@param more table<string, function>
function frames.add_methods(more)
  for name, method in pairs(more) do
    rawset(name == "__tostring" and metatable or Frame, name, method)
  end
end

methods.suggest_for(Frame)

function metatable.__index(frame, key)
  if math.type(key) ~= "integer" then return Frame[key] end
  return key >= 1 and key <= frame.length and row_at(frame, key) or nil
end

function metatable.__newindex()
  errors.misuse(
    "a frame cannot be changed",
    "frame:derive { name = ... } makes one with a new column"
  )
end

function metatable.__len(frame) return frame.length end

return frames
