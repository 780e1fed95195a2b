-- Methods of frames that change their shape: joins, pivots, and looking rows up.
local aliases = require "moonstat.frame.aliases"
local columns = require "moonstat.frame.columns"
local concat = require "moonstat.frame.concat"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame.frame"
local list = require "moonstat.util.list"
local row_units = require "moonstat.frame.row_units"
local text = require "moonstat.util.text"

---@class moonstat.Frame
local Frame = {}

local JOIN_KINDS = { "inner", "left", "full" }
local MAX_COLUMNS, MAX_SPARSE_CELLS = 65536, 1e9

---@param name string
---@param left moonstat.Column
---@param right moonstat.Column
---@return moonstat.Column
local function concat_keys(name, left, right)
  if
    left.type ~= "empty"
    and right.type ~= "empty"
    and columns.kind(left) ~= columns.kind(right)
  then
    local message = "key '%s' holds %s on one side and %s on the other"
    errors.misuse(message:format(name, columns.kind(left), columns.kind(right)))
  end
  return core.concat { left, right }
end

---@param left moonstat.Frame
---@param right moonstat.Frame
---@param keys string[]
---@param kind string
---@return moonstat.Rows left_rows, moonstat.Rows right_rows
local function match_rows(left, right, keys, kind)
  local stacked = list.map(
    keys,
    function(key) return concat_keys(key, left:column(key), right:column(key)) end
  )
  local ids, firsts = core.group(stacked, #left + #right)
  return core.join(ids, #firsts, #left, kind)
end

---Where a short frame has one match for each row of a long one, only the distinct keys are joined.
---@param left moonstat.Frame
---@param right moonstat.Frame
---@param keys string[]
---@param kind string
---@return moonstat.Rows? ids the group of each left row
---@return moonstat.Rows? firsts
---@return moonstat.Rows? right_rows by group
local function look_up(left, right, keys, kind)
  if kind == "full" or #right * 4 > #left then return nil end
  local ids, firsts = core.group(frames.columns(left, keys), #left)
  local distinct = frames.take(frames.bare(left, list.union(keys)), firsts)
  local left_rows, right_rows = match_rows(distinct, right, keys, kind)
  if core.are_all(left_rows, #firsts) then return ids, firsts, right_rows end
end

---The right frame with its keys spelled as on the left, where one has `n` and the other `param.n`.
---@param right moonstat.Frame
---@param keys string[] as the left frame spells them
---@param given string[] as the user did
---@return moonstat.Frame
local function with_keys_named(right, keys, given)
  for index, key in ipairs(keys) do
    local own = aliases.resolve(right, right:has(key) and key or given[index])
    if own ~= key then right = right:rename { [own] = key } end
  end
  return right
end

---Joins each row to the rows of another frame that have the same keys. As in `group_by`, a missing
---key matches a missing key. The other frame's columns get a suffix where their names are taken.
---@param other moonstat.Frame
---@param keys string|string[]
---@param options { kind: "inner"|"left"|"full"?, suffix: string? }? By default "inner" and "_2".
---@return moonstat.Frame
function Frame:join(other, keys, options)
  frames.expect(other, "what to join")
  local given = frames.names_in(keys)
  keys = frames.own_names(self, given)
  other = with_keys_named(other, keys, given)
  options = errors.check_options(options, { kind = "string", suffix = "string" })
  local kind = options.kind or "inner"
  if not list.set(JOIN_KINDS)[kind] then
    errors.misuse(errors.unknown("join kind", kind, JOIN_KINDS))
  end
  local ids, firsts, right_rows = look_up(self, other, keys, kind)
  local left_rows
  if not ids then
    left_rows, right_rows = match_rows(self, other, keys, kind)
  end
  ---@cast right_rows -nil

  local joined, names, cells = ids and self or frames.take(self, left_rows), {}, {}
  local units = row_units.for_join(self, other, keys, true)
  local other_units = row_units.for_join(other, self, keys, false)
  for _, name in ipairs(list.without(other:names(), keys)) do
    local new_name = self:has(name) and name .. (options.suffix or "_2") or name
    local column = core.take(other:column(name), right_rows)
    names[#names + 1], cells[new_name] = new_name, ids and core.take(column, ids) or column
    units[new_name] = other_units[name]
  end
  for _, name in ipairs(self:names()) do
    cells[name] = joined:column(name)
  end
  for _, key in ipairs(keys) do
    -- With one index for all, the core groups by the short columns. Equal reals may differ in sign.
    if ids and firsts and cells[key].type ~= "real" then
      cells[key] = core.take(core.take(cells[key], firsts), ids)
    end
  end
  if kind == "full" then
    local has_left = core.row_numbers(left_rows)
    for _, key in ipairs(keys) do
      cells[key] =
        core.choose(has_left, cells[key], core.take(other:column(key), right_rows), #joined)
    end
  end
  local metadata = concat { self:select {}, other:select {} }
  local all_names = table.move(names, 1, #names, #self:names() + 1, self:names())
  return frames.new(all_names, cells, #joined, metadata):with_meta {
    units = units,
    parameters = list.union(
      self.meta.parameters,
      list.filter(other.meta.parameters or {}, function(name) return cells[name] end)
    ),
  }
end

---This frame with the rows of others below it.
---@param ... moonstat.Frame
---@return moonstat.Frame
function Frame:concat(...) return concat { self, ... } end

---The first row of each distinct combination of some columns, or of all.
---@param ... string|string[]
---@return moonstat.Frame
function Frame:distinct(...)
  local keys = frames.names_in(...)
  local _, firsts = core.group(frames.columns(self, #keys > 0 and keys or self:names()), #self)
  return frames.take(self, firsts)
end

---Fills each missing cell of some columns with the nearest cell above it that is present.
---@param ... string|string[]
---@return moonstat.Frame
function Frame:fill_down(...) return self:group_by():fill_down(...) end

---@class moonstat.PivotOptions
---@field rows string|string[] The keys of the new rows.
---@field columns string|string[] The keys whose values name the new columns, joined by `_`.
---@field value string The column that fills the cells.
---@field statistic (string|function)? Reduces rows that share a cell; without it they are an error.

---@param frame moonstat.Frame
---@param keys string[]
---@param row integer
---@return string[]
local function key_texts(frame, keys, row)
  return list.map(keys, function(key)
    local value = frame:column(key)[row]
    return type(value) == "number" and core.format_number(value)
      or value == nil and "missing"
      or tostring(value)
  end)
end

---The units of a pivot's new columns, where each row has its own. One that mixes units has none.
---@param frame moonstat.Frame
---@param column_keys string[]
---@return table<string, string|false>
local function pivot_units(frame, column_keys)
  local kinds, units = frame:distinct(list.union(column_keys, { "unit" })), {}
  for row = 1, #kinds do
    local name = table.concat(key_texts(kinds, column_keys, row), "_")
    units[name] = units[name] == nil and kinds:column("unit")[row] or false
  end
  return units
end

---@param rows integer
---@param keys integer
---@param new_columns integer
---@param filled integer cells
local function check_size(rows, keys, new_columns, filled)
  local hint =
    "'columns' should have few distinct values; group_by and summarize keep the table long"
  if keys + new_columns > MAX_COLUMNS then
    local message = "the pivot would have %s, more than the limit of 65,536"
    errors.misuse(message:format(text.count(keys + new_columns, "column")), hint)
  elseif rows * new_columns > math.max(MAX_SPARSE_CELLS, 100 * filled) then
    local message = "the pivot would have %s and %s, and over a billion cells may not be 99%% empty"
    errors.misuse(message:format(text.count(rows, "row"), text.count(new_columns, "column")), hint)
  end
end

---Turns long into wide: a column for each value of some keys, in the order of appearance.
---@param options moonstat.PivotOptions
---@return moonstat.Frame
function Frame:pivot(options)
  local names = "string|table"
  options = errors.check_options(
    options,
    { rows = names, columns = names, value = "string", statistic = "string|function" }
  )
  errors.expect(options.columns, names, "option 'columns'")
  errors.expect(options.value, "string", "option 'value'")
  local row_keys = frames.own_names(self, options.rows or {})
  local column_keys = frames.own_names(self, options.columns)
  local frame, value = self, options.value
  if options.statistic then
    frame = self
      :group_by(list.union(row_keys, column_keys))
      :summarize { { value, options.statistic, as = value } }
  end
  local row_ids, row_firsts = core.group(frames.columns(frame, row_keys), #frame)
  local column_ids, column_firsts = core.group(frames.columns(frame, column_keys), #frame)
  check_size(#row_firsts, #row_keys, #column_firsts, #frame)
  local grid, duplicate_row = core.spread(row_ids, #row_firsts, column_ids, #column_firsts)
  if not grid then
    local keys = text.names(key_texts(frame, list.union(row_keys, column_keys), duplicate_row))
    errors.misuse(
      "several rows have the keys " .. keys,
      'reduce them with statistic = "mean" or the like'
    )
  end
  ---@cast grid moonstat.Rows[]
  local cells, units, order = {}, {}, list.union(row_keys)
  for _, key in ipairs(row_keys) do
    cells[key] = core.take(frame:column(key), row_firsts)
    units[key] = (frame.meta.units or {})[key]
  end
  -- After a statistic, the header no longer tells: a count of `time (ms)` has no unit.
  local unit = (frame.meta.units or {})[value]
    or not options.statistic and frames.unit_of(frame, value)
    or nil
  local long = unit == true and not cells.unit and row_units.restored(self)
  local own_units = long and long:has "unit" and pivot_units(long, column_keys)
  for index, rows in ipairs(grid) do
    local name = table.concat(key_texts(frame, column_keys, column_firsts[index]), "_")
    order[#order + 1], cells[name] = name, core.take(frame:column(value), rows)
    units[name] = own_units and own_units[name] or unit
  end
  return frames.new(order, cells, #row_firsts, frame):with_meta { units = units }
end

---Turns wide into long: each row becomes one for each of these columns, beside its other cells.
---@param names string|string[]
---@param options { name: string?, value: string? }? By default `metric` and `value`.
---@return moonstat.Frame
function Frame:unpivot(names, options)
  names = frames.own_names(self, names)
  options = errors.check_options(options, { name = "string", value = "string" })
  local name, value = options.name or "metric", options.value or "value"
  local parts, kept = frames.columns(self, names), self:drop(names)
  local typed = list.filter(parts, function(part) return part.type ~= "empty" end)
  for _, part in ipairs(typed) do
    if columns.kind(part) ~= columns.kind(typed[1]) then
      errors.misuse(
        ("cannot put %s and %s in one column"):format(columns.kind(typed[1]), columns.kind(part))
      )
    end
  end
  -- The stacked cells go column by column; sorting by their rows puts each row's together.
  local sources, labels = {}, {}
  for index = 1, #names do
    sources[2 * index - 1], sources[2 * index] = 1, #self
    labels[2 * index - 1], labels[2 * index] = index, #self
  end
  local rows = core.runs(sources, 1)
  local cells = {
    [name] = core.take(columns.of(names, #names), core.runs(labels, 0)),
    [value] = core.concat(parts),
  }
  for _, key in ipairs(kept:names()) do
    cells[key] = core.take(kept:column(key), rows)
  end
  local long = frames.new(
    table.move({ name, value }, 1, 2, #kept:names() + 1, kept:names()),
    cells,
    #rows,
    kept
  )
  return frames.take(long, core.sort({ core.row_numbers(rows) }, #rows, {}))
end

---Whether a cell sorts before a value of its type. Missing cells sort last.
---@param cell any
---@param value any
---@return boolean
local function sorts_before(cell, value)
  if cell == nil or value == nil then return cell ~= nil end
  if type(cell) == "boolean" then return value and not cell end
  return cell < value
end

---A function that finds the first row with the given keys, or nil:
---`local range = ranges:lookup("PID", "TID", "RangeId"); range(41200, 41201, 7)`.
---@param ... string|string[]
---@return fun(...): table?, integer?
function Frame:lookup(...)
  local names = frames.names_in(...)
  local keys = frames.columns(self, names)
  local order = core.sort(keys, #self, {})
  return function(...)
    if select("#", ...) ~= #keys then
      errors.misuse("the lookup needs a value for each of " .. text.names(names))
    end
    local wanted = { ... }
    for index, key in ipairs(keys) do
      concat_keys(names[index], core.take(key, core.runs({}, 1)), columns.scalar(wanted[index]))
    end
    ---@return boolean before, boolean equal
    local function compare(position)
      for index, key in ipairs(keys) do
        local cell = key[order[position]]
        if cell ~= wanted[index] then return sorts_before(cell, wanted[index]), false end
      end
      return false, true
    end
    local low, high = 1, #self + 1
    while low < high do
      local middle = (low + high) // 2
      if compare(middle) then
        low = middle + 1
      else
        high = middle
      end
    end
    if low <= #self and select(2, compare(low)) then return self[order[low]], order[low] end
  end
end

return Frame
