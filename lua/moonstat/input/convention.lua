-- Mapping a plain table to measurements, by the names and types of its columns.
local column_roles = require "moonstat.input.roles"
local column_types = require "moonstat.input.column_types"
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local direction = require "moonstat.input.direction"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local nested = require "moonstat.input.nested"
local quantities = require "moonstat.input.quantities"
local series = require "moonstat.frame.series"
local text = require "moonstat.util.text"
local units = require "moonstat.util.units"

local convention = {}

local TOTALS = list.set { "total", "totals", "average", "mean", "geomean" }

---@param cell any
---@return boolean?
local function is_total(cell)
  return type(cell) == "string" and TOTALS[cell:lower():match "%f[%a]%a+$"]
end

---The cells of a text column that the mapping looks into: numbers, and the names of totals.
---@param column moonstat.Column
---@param cell_format moonstat.CellFormat
---@param is_first boolean
---@return moonstat.Column? # present in those rows
function convention.text_that_matters(column, cell_format, is_first)
  local parsed = quantities.parse(column, cell_format)
  local totals = is_first and columns.apply(is_total, { column }, #column) or nil
  if not (parsed and totals) then return parsed and parsed.numbers or totals end
  return core.choose(parsed.numbers, columns.scalar(true), totals, #column)
end

---A spreadsheet's last row often sums up the others, and would be taken for one more sample.
---@param source moonstat.Source
---@param frame moonstat.Frame
local function note_total(source, frame)
  local name = frame:names()[1]
  local cell = #frame > 2 and frame:column(name)[#frame]
  if is_total(cell) and frame:column(name)[1] ~= cell then
    local message = "the last row, %s, looks like a summary of the others, but counts as data"
    source:note(message:format(text.names { cell }) .. " (--where can leave it out)")
  end
end

---The name of each column's metric: its header without the unit, where that tells it apart.
---@param frame moonstat.Frame
---@param metrics string[]
---@return table<string, string>
local function metric_names(frame, metrics)
  local stated, names, owners = frame.meta.roles, {}, {}
  for _, header in ipairs(metrics) do
    local role, stem = stated and stated[header] or {}, units.public.split_header(header)
    local metric = role.metric or stem
    local key = metric .. "\0" .. (role.statistic or "")
    local owner = owners[key]
    owners[key], names[header] =
      owner or header, not stated and stem:lower() == "time" and "time" or metric
    if owner and not stated then
      names[owner], names[header] = owner, header
    elseif owner then -- joined tables may head one metric differently, but never in one row
      local function has_both(row) return row[owner] and row[header] and true end
      if #frame:select({ owner, header }):where(has_both) > 0 then names[header] = header end
    end
  end
  return names
end

---A row for each metric of each row; of a printed table, only for those that the row has.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param kept moonstat.Frame the columns that every measurement carries
---@param metrics string[]
---@return moonstat.Frame
local function stack_metrics(source, frame, kept, metrics)
  local names, stated = metric_names(frame, metrics), frame.meta.roles
  return frames.concat(list.map(metrics, function(header)
    local role, rows, cells = stated and stated[header] or {}, kept, {}
    local unit = columns.scalar((select(2, units.public.split_header(header))))
    if nested.kind(frame:column(header)) then
      rows = nested.explode(frames.with(kept, { value = frame:column(header) }), "value")
      cells.unit = columns.broadcast(unit, #rows)
    else
      cells.value, cells.unit = column_types.as_samples(source, frame, header, unit)
    end
    cells.metric = columns.constant(names[header], #rows)
    if not stated then return frames.with(rows, cells) end
    cells.statistic = columns.constant(role.statistic, #rows)
    cells.count = role.count
        and frame:has(role.count)
        and #rows == #frame
        and frame:column(role.count)
      or nil
    return frames.with(rows, cells):where(kept:has "error" and "value or error" or "value")
  end))
end

---Fills in the unit and direction of a table that has a `value` column.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param kept moonstat.Frame
---@param header string
---@param guesses moonstat.Guesses
---@return moonstat.Frame
local function complete_values(source, frame, kept, header, guesses)
  local length, stated = #frame, kept:has "better"
  kept = frames.padded(kept, { "metric", "unit", "better" })
  local unit = columns.scalar((select(2, units.public.split_header(header))))
  unit = core.choose(kept:column "unit", kept:column "unit", unit, length)
  local values
  values, unit = column_types.as_samples(source, frame, header, unit)
  local function better_of(metric, own_unit)
    metric = tostring(metric or "value")
    local known = direction.of(metric, own_unit and units.scale(tostring(own_unit)).base)
    if not known then guesses.directions[metric] = true end
    return known or "lower"
  end
  local better = stated and kept:column "better"
    or columns.apply(better_of, { kept:column "metric", unit }, length)
  return frames.with(kept, { value = values, unit = unit, better = better })
end

---@param source moonstat.Source
---@param frame moonstat.Frame
---@param options moonstat.ReadOptions `param` names the parameters, and `keys` are among them
---@param guesses moonstat.Guesses to add to
---@param has_paths boolean? the column `file` is the engine's
---@return moonstat.Frame
function convention.map(source, frame, options, guesses, has_paths)
  local chosen = options.param and list.of(options.param) or frame.meta.parameters
  if not chosen or list.without(chosen, frame:names())[1] then
    local unnested, settings = column_roles.unnest(source, frame)
    frame = unnested or frame
    if settings and not chosen then
      options = list.merge(options, { keys = list.union(list.of(options.keys), settings) })
    end
  end
  for _, name in ipairs(chosen or {}) do
    if not frame:has(name) then source:fail(nil, errors.unknown("column", name, frame:names())) end
  end
  local roles, new_names = column_roles.named(frame, list.set(chosen)), {}
  local axis
  frame, axis = nested.zip(frame, column_roles.may_be_axis)
  if roles.value and nested.kind(frame:column(roles.value)) == "numbers" then
    frame = nested.explode(frame, roles.value)
  end
  if has_paths and frame:has "file" then roles.file = "file" end
  for role, name in pairs(roles) do
    new_names[name] = role
  end
  local free = list.filter(frame:names(), function(name) return not new_names[name] end)
  local keys = list.of(options.keys)
  local classification = column_roles.classify(source, frame, free, chosen, options, roles, axis)
  if not classification then return frames.new({}, {}, 0, frame) end
  note_total(source, frame)
  for _, name in ipairs(list.without(classification.parameters, list.union(chosen, keys))) do
    if columns.is_numeric(frame:column(name)) then
      guesses.parameters[series.parameter_name(name)] = true
    end
  end

  local kept = roles.value and frame or frame:drop(classification.numbers)
  local is_parameter, standard =
    list.set(classification.parameters), list.set(frames.MEASUREMENT_COLUMNS)
  for _, name in ipairs(kept:names()) do
    if
      not new_names[name]
      and standard[name]
      and not is_parameter[name]
      and #core.where(core.is_missing(kept:column(name))) == #kept
    then
      kept = kept:drop(name)
    elseif not new_names[name] and (standard[name] or is_parameter[name]) then
      new_names[name] = series.parameter_name(name)
    end
  end
  kept = kept:with_meta({ parameters = classification.parameters }):rename(new_names)
  if roles.value then return complete_values(source, frame, kept, roles.value, guesses) end
  return stack_metrics(source, frame, kept, classification.numbers)
end

return convention
