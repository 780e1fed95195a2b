-- Mapping a plain table to measurements, by the names and types of its columns.
local column_roles = require "moonstat.input.roles"
local column_types = require "moonstat.input.column_types"
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local direction = require "moonstat.input.direction"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local headers = require "moonstat.input.headers"
local list = require "moonstat.util.list"
local nested = require "moonstat.input.nested"
local quantities = require "moonstat.input.quantities"
local reducers = require "moonstat.frame.reducers"
local samples = require "moonstat.input.samples"
local series = require "moonstat.frame.series"
local text = require "moonstat.util.text"
local units = require "moonstat.util.units"

local convention = {}

local TOTALS = list.set { "total", "totals", "average", "mean", "geomean" }

---Finds the columns that already have a meaning, in any letter case.
---@param frame moonstat.Frame
---@param chosen table<string, true> the user's parameters
---@return table<string, string> # by measurement column, the table's name for it
local function find_roles(frame, chosen)
  local found = {}
  for _, name in ipairs(frame:names()) do
    local lower = name:lower()
    lower = units.public.split_header(lower) == "value" and "value" or lower
    if (not found[lower] or name == lower) and (not chosen[name] or lower == "benchmark") then
      found[lower] = name
    end
  end
  local roles = { benchmark = found.benchmark, run = found.run }
  if found.error and frame:column(found.error).type == "text" then roles.error = found.error end
  if not found.value then return roles end
  roles.value, roles.metric, roles.unit, roles.better =
    found.value, found.metric, found.unit, found.better
  roles.statistic, roles.count = found.statistic, found.statistic and found.count
  -- Only in measurements that were written out is `file` where the samples came from.
  if found.metric and found.better and found.statistic then roles.file = found.file end
  return roles
end

---@class moonstat.Classification
---@field parameters string[]
---@field numbers string[] the metrics, or only annotations if there is a `value` column
---@field guessed boolean
---@field records string[] the columns that hold nested records

---Whether a column is numbers, perhaps with a few non-numeric cells.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param name string
---@return boolean
local function holds_numbers(source, frame, name)
  local column = frame:column(name)
  if column.type ~= "text" then return columns.is_numeric(column) end
  local parsed = not headers.is_setting(name) and column_types.mostly_numbers(source, frame, name)
  if not parsed or quantities.are_labels(parsed) or quantities.are_lists(column) then
    return false
  end
  -- Plain numbers that are text, such as 007, are names.
  return parsed.non_numeric_count > 0 or parsed.ambiguous_row ~= nil
end

---Whether numbers are times since 1970, within this century, in seconds or a fraction of them.
---@param column moonstat.Column
---@return boolean
local function are_epoch_times(column)
  local ends = reducers.compute(column, "", core.runs({ 1, #column }, 0), 1, { "min", "max" })
  local least, greatest = ends[1][1] or 0, ends[2][1] or 0
  local scale = 1000 ^ math.floor(math.log(math.max(least, 1), 1000) - 2.9)
  return least >= 9.4e8 * scale and greatest <= 4.1e9 * scale and scale >= 1
end

---Ids, status codes and timestamps are no metrics. Those that rows share tell series apart.
---@param column moonstat.Column
---@param name string
---@return "parameter"|"annotation"|nil
local function label_role(column, name)
  if column.type == "text" then
    local first = column[core.where(column)[1] or 1] or ""
    return first:find "^%d%d%d%d[/-]%d%d[/-]%d%d[T ]%d%d:%d%d:%d%d" and "annotation" or nil
  end
  local kind = columns.is_numeric(column) and headers.label_kind(name)
  if kind == "code" then return "parameter" end
  if kind == "id" then
    local are_unique = #select(2, core.group({ column }, #column)) == #column
    return are_unique and "annotation" or "parameter"
  end
  -- Durations in nanoseconds may be as large, but do not come in order.
  local is_clock = kind == "moment"
    or kind == "time"
      and #column >= 10
      and are_epoch_times(column)
      and core.are_all(core.sort({ column }, #column, { false }), #column)
  return is_clock and are_epoch_times(column) and "annotation" or nil
end

---Something must have been measured: a setting after all, or numbers that were put in quotes.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param candidates string[]
---@return string?
local function last_numeric(source, frame, candidates)
  for index = #candidates, 1, -1 do
    local name = candidates[index]
    local column = frame:column(name)
    local parsed = column.type == "text" and column_types.mostly_numbers(source, frame, name)
    if parsed and parsed.non_numeric_count == 0 or columns.is_numeric(column) then return name end
  end
end

---@param source moonstat.Source
---@param frame moonstat.Frame
---@param names string[] the columns without a role
---@param chosen string[]? the user's parameters
---@param keys string[] that the user groups by, and so are no metrics
---@param has_value boolean
---@return moonstat.Classification
local function classify_columns(source, frame, names, chosen, keys, has_value)
  local parameters, numbers, records, guessed = {}, {}, {}, false
  for _, name in ipairs(list.without(names, list.union(chosen, keys))) do
    local kind, content = frame:column(name).type, nested.kind(frame:column(name))
    local numeric = content == "numbers" and not headers.is_shape(name)
      or not content and holds_numbers(source, frame, name)
    local role = content == "records" and "annotation" or label_role(frame:column(name), name)
    records[#records + 1] = content == "records" and name or nil
    -- A first column without a header numbers the rows, unless it cannot.
    local first_unnamed = name == "column1" and (kind ~= "integer" or #names == 1)
    -- Spreads that are all NaN are as good as an empty column.
    local is_empty = kind == "empty"
      or samples.is_spread(name) and #core.where(core.is_missing(frame:column(name))) == #frame
    local is_annotation = role == "annotation" or headers.is_annotation(name) and not first_unnamed
    if not (is_empty or is_annotation) then
      local is_parameter = not chosen and (not numeric or role or headers.is_setting(name))
      if is_parameter or numeric and not role then
        table.insert(is_parameter and parameters or numbers, name)
      end
      guessed = guessed or numeric
    end
  end
  if not has_value and #numbers == 0 then numbers[1] = last_numeric(source, frame, parameters) end
  local is_key = list.set(keys)
  local grouped = list.filter(names, function(name) return is_key[name] end)
  return {
    parameters = list.union(chosen, grouped, list.without(parameters, numbers)),
    numbers = numbers,
    guessed = guessed and not chosen,
    records = records,
  }
end

---@param source moonstat.Source
---@param classification moonstat.Classification
---@param has_value boolean
local function note_guess(source, classification, has_value)
  local parameters = #classification.parameters > 0
      and "parameters " .. text.names(classification.parameters)
    or "no parameters"
  local numbers = (has_value and "not used " or "metrics ") .. text.names(classification.numbers)
  local guess = parameters .. (#classification.numbers > 0 and "; " .. numbers or "")
  source:note(("guessed from the headers: %s (--param a,b overrides this)"):format(guess))
end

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

---@param header string
---@return boolean # whether its direction is known
local function is_result(header)
  local stem, unit = units.public.split_header(header)
  return direction.of(stem, unit and units.scale(unit).base) ~= nil
end

---@param header string
---@return boolean
local function may_be_axis(header)
  return not header:lower():find "shape" and (headers.is_setting(header) or not is_result(header))
end

---Beside lists of samples, whole numbers that are no result say what was run.
---@param frame moonstat.Frame
---@param classification moonstat.Classification changed in place
---@param axis string? the list that the others were measured along
local function add_settings(frame, classification, axis)
  local numbers = classification.numbers
  local function is_list(name) return nested.kind(frame:column(name)) ~= nil end
  local has_lists = list.filter(numbers, is_list)[1]
  local settings = list.filter(
    numbers,
    function(name)
      return name == axis
        or has_lists and frame:column(name).type == "integer" and not is_result(name)
    end
  )
  classification.parameters = list.union(classification.parameters, settings)
  classification.numbers = list.without(numbers, settings)
end

---Beside nested records, numbers of no known direction are more likely to describe the results
---than to be them.
---@param source moonstat.Source
---@param classification moonstat.Classification
local function check_records(source, classification)
  local seen = ("%s holds nested records"):format(text.names(classification.records, 3))
  if list.filter(classification.numbers, is_result)[1] then
    return source:note(seen .. ", which are not measured")
  end
  local others = classification.numbers[1] and text.names(classification.numbers, 5)
  source:fail(
    nil,
    seen
      .. ", where the results probably are"
      .. (others and "; the other numbers are " .. others or ""),
    "'moonstat new plugin NAME' starts a plugin that reads them; with --param, the other numbers are measured"
  )
end

---A row for each metric of each row.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param kept moonstat.Frame the columns that every measurement carries
---@param metrics string[]
---@return moonstat.Frame
local function stack_metrics(source, frame, kept, metrics)
  local uses = {}
  for _, header in ipairs(metrics) do
    local stem = units.public.split_header(header)
    uses[stem] = (uses[stem] or 0) + 1
  end
  return frames.concat(list.map(metrics, function(header)
    local stem, unit = units.public.split_header(header)
    local metric = uses[stem] > 1 and header or stem:lower() == "time" and "time" or stem
    if nested.kind(frame:column(header)) then
      local rows = nested.explode(frames.with(kept, { value = frame:column(header) }), "value")
      local labels =
        { metric = columns.constant(metric, #rows), unit = columns.constant(unit, #rows) }
      return frames.with(rows, labels)
    end
    local values, own = column_types.as_numbers(source, frame, header)
    own = own or column_types.cell_unit(frame, header)
    return frames.with(kept, {
      metric = columns.constant(metric, #frame),
      value = values,
      unit = columns.broadcast(column_types.merge_units(own, columns.scalar(unit)), #frame),
    })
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
  local values, own = column_types.as_numbers(source, frame, header)
  unit = length > 0 and column_types.merge_units(own or column_types.cell_unit(frame, header), unit)
    or unit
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
  for _, name in ipairs(chosen or {}) do
    if not frame:has(name) then source:fail(nil, errors.unknown("column", name, frame:names())) end
  end
  local roles, new_names = find_roles(frame, list.set(chosen)), {}
  local axis
  frame, axis = nested.zip(frame, may_be_axis)
  if roles.value and nested.kind(frame:column(roles.value)) == "numbers" then
    frame = nested.explode(frame, roles.value)
  end
  if has_paths and frame:has "file" then roles.file = "file" end
  for role, name in pairs(roles) do
    new_names[name] = role
  end
  local free = list.filter(frame:names(), function(name) return not new_names[name] end)
  local keys = list.of(options.keys)
  local classification = classify_columns(
    source,
    frame,
    free,
    chosen and list.without(chosen, { roles.benchmark }),
    keys,
    roles.value ~= nil
  )
  if not chosen then add_settings(frame, classification, axis) end
  if classification.records[1] and not (chosen or roles.value) then
    check_records(source, classification)
  end
  if not roles.value and #classification.numbers == 0 then
    if #frame == 0 then return frames.new({}, {}, 0, frame) end
    source:fail(
      nil,
      "no column holds numbers to measure",
      ("the columns are %s; --table picks another table, and 'moonstat new plugin NAME' starts a plugin"):format(
        text.names(frame:names())
      )
    )
  end
  note_total(source, frame)
  if frame.meta.roles then column_roles.classify(frame, classification, chosen, keys) end
  if classification.guessed then note_guess(source, classification, roles.value ~= nil) end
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
  local stack = frame.meta.roles and column_roles.stack or stack_metrics
  return stack(source, frame, kept, classification.numbers)
end

return convention
