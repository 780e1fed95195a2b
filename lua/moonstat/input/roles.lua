-- What each column of a plain table is: a parameter, a metric or neither. That is guessed from
-- its header and its cells, unless the user or a printed table's `meta.roles` says.
local add_sweeps = require "moonstat.input.sweeps"
local column_types = require "moonstat.input.column_types"
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local direction = require "moonstat.input.direction"
local frames = require "moonstat.frame"
local headers = require "moonstat.input.headers"
local list = require "moonstat.util.list"
local nested = require "moonstat.input.nested"
local samples = require "moonstat.input.samples"
local stats = require "moonstat.stats.describe"
local text = require "moonstat.util.text"
local units = require "moonstat.util.units"

local roles = {}

---@class moonstat.ColumnRole
---@field kind "parameter"|"annotation"|nil What the column is, unless the user says otherwise.
---@field metric string? The name of its metric, should it be one.
---@field statistic string? The aggregate that it holds, such as "mean".
---@field count string? The column that says how many samples that stands for.

---Finds the columns that already have a meaning, in any letter case.
---@param frame moonstat.Frame
---@param chosen table<string, true> the user's parameters
---@return table<string, string> # by measurement column, the table's name for it
function roles.named(frame, chosen)
  local found = {}
  for _, name in ipairs(frame:names()) do
    local lower = name:lower()
    lower = units.public.split_header(lower) == "value" and "value" or lower
    if (not found[lower] or name == lower) and (not chosen[name] or lower == "benchmark") then
      found[lower] = name
    end
  end
  local named = { benchmark = found.benchmark, run = found.run }
  if found.error and frame:column(found.error).type == "text" then named.error = found.error end
  if not found.value then return named end
  named.value, named.metric, named.unit, named.better =
    found.value, found.metric, found.unit, found.better
  named.statistic, named.count = found.statistic, found.statistic and found.count
  -- Only in measurements that were written out is `file` where the samples came from.
  if found.metric and found.better and found.statistic then named.file = found.file end
  return named
end

---@class moonstat.Classification
---@field parameters string[]
---@field numbers string[] the metrics, or only annotations if there is a `value` column
---@field guessed boolean
---@field records string[] the columns that hold nested records

---Whether numbers are times since 1970, within this century, in seconds or a fraction of them.
---@param column moonstat.Column
---@return boolean
local function are_epoch_times(column)
  local range = stats.describe(column, { "min", "max" })
  local least, greatest = range.min or 0, range.max or 0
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

---Whether nested cells are settings: by their name, or since rows share them.
---@param column moonstat.Column
---@param name string
---@return boolean
local function describes_work(column, name)
  return headers.is_shape(name) or #columns.distinct(column) < #core.where(column)
end

---Something must have been measured: a setting after all, or numbers that were put in quotes.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param candidates string[]
---@return string?
local function last_numeric(source, frame, candidates)
  for index = #candidates, 1, -1 do
    if column_types.could_be_numbers(source, frame, candidates[index]) then
      return candidates[index]
    end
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
      or not content and column_types.holds_numbers(source, frame, name)
    local is_records = content == "records" and not describes_work(frame:column(name), name)
    local role = is_records and "annotation" or label_role(frame:column(name), name)
    records[#records + 1] = is_records and name or nil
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

---@param header string
---@return boolean # whether its direction is known
local function is_result(header)
  local stem, unit = units.public.split_header(header)
  return direction.of(stem, unit and units.scale(unit).base) ~= nil
end

---@param header string
---@return boolean
function roles.may_be_axis(header)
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
---@param is_asked_for any the user has named the format or a metric
local function check_records(source, classification, is_asked_for)
  local seen = ("%s holds nested records"):format(text.names(classification.records, 3))
  if list.filter(classification.numbers, is_asked_for and tostring or is_result)[1] then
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

---Where the results are in one list of records within each row, and not beside it, those records
---are the rows. The whole numbers beside it then say what was run.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@return moonstat.Frame? # nil if that is not so
---@return string[]? settings
function roles.unnest(source, frame)
  local function holds_records(name) return nested.kind(frame:column(name)) == "records" end
  local function numbers_of(rows)
    return classify_columns(source, rows, rows:names(), nil, {}, true).numbers
  end
  local lists = list.filter(frame:names(), holds_records)
  local records, owners
  if #lists == 1 and not list.filter(numbers_of(frame), is_result)[1] then
    records, owners = nested.records(source, frame:column(lists[1]))
  end
  if not (records and owners and list.filter(numbers_of(records), is_result)[1]) then return nil end
  local numbers = list.without(numbers_of(frame), { "run" })
  local settings = list.filter(
    numbers,
    function(name) return frame:column(name).type == "integer" end
  )
  frame = frames.take(frame:drop(list.union(lists, list.without(numbers, settings))), owners)
  local cells, names = {}, {}
  for index, name in ipairs(records:names()) do
    names[index] = frame:has(name) and lists[1] .. "." .. name or name
    cells[names[index]] = records:column(name)
  end
  return frames.with(frame, cells, names), settings
end

---Corrects the guess from the headers. People print what they varied before what they measured, so
---whole numbers to the left of the first certain result are parameters.
---@param frame moonstat.Frame
---@param guess moonstat.Classification changed in place
---@param chosen string[]? the user's parameters
---@param keys string[] that the user groups by
local function apply_stated(frame, guess, chosen, keys)
  local stated, unit_of = frame.meta.roles or {}, frame.meta.units or {}
  local is_number, is_parameter = list.set(guess.numbers), list.set(guess.parameters)
  local names = list.without(frame:names(), list.union(chosen, keys))
  local leading, has_result = {}, nil
  for _, name in ipairs(names) do
    local role, unit = stated[name] or {}, unit_of[name]
    if role.kind then
      is_number[name], is_parameter[name] = nil, role.kind == "parameter" and not chosen
    elseif role.statistic or unit and name:find "^%d" then -- such as the times under `4 threads`
      is_number[name], is_parameter[name], has_result = true, nil, true
    elseif is_number[name] and not has_result then
      has_result = unit or direction.of(role.metric or name)
      if not has_result and frame:column(name).type == "integer" then
        table.insert(leading, name)
      end
    end
  end
  for _, name in ipairs(has_result and not chosen and leading or {}) do
    is_number[name], is_parameter[name] = nil, true
  end
  local function among(set)
    return list.filter(frame:names(), function(name) return set[name] end)
  end
  guess.numbers, guess.parameters = among(is_number), list.union(chosen, among(is_parameter))
end

---Classifies the columns that `roles.named` has left, and tells the user what is a guess.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param names string[]
---@param chosen string[]? the user's parameters
---@param options moonstat.ReadOptions
---@param named table<string, string>
---@param axis string?
---@return moonstat.Classification? # nil if there is neither a row nor a metric
function roles.classify(source, frame, names, chosen, options, named, axis)
  local keys = list.of(options.keys)
  local has_value, own = named.value ~= nil, chosen and list.without(chosen, { named.benchmark })
  local found = classify_columns(source, frame, names, own, keys, has_value)
  if not chosen then add_settings(frame, found, axis) end
  if found.records[1] and not (chosen or has_value) then
    check_records(source, found, options.from or list.of(options.metric)[1])
  end
  if frame.meta.roles then
    apply_stated(frame, found, chosen, keys)
  elseif not (chosen or has_value) then
    local function is_measured(name)
      return is_result(name)
        or select(2, units.public.split_header(name))
        or (frame.meta.units or {})[name]
    end
    add_sweeps(source, frame, found, list.union({ named.benchmark }, { named.file }), is_measured)
  end
  if not has_value and #found.numbers == 0 then
    if #frame == 0 then return nil end
    local hint =
      "the columns are %s; --table picks another table, and 'moonstat new plugin NAME' starts a plugin"
    source:fail(nil, "no column holds numbers to measure", hint:format(text.names(frame:names())))
  end
  if found.guessed then note_guess(source, found, has_value) end
  return found
end

return roles
