-- What the plugins of several harnesses share: from a list of results to tables.
local moonstat = require "moonstat"

local results = {}

---One benchmark at one setting of its parameters.
---@class moonstat.HarnessResult
---@field benchmark string
---@field parameters table<string, any>
---@field cells table<string, any> its row of the main table, without the parameters
---@field measurements table[] without the benchmark and the parameters

local MEASUREMENT_COLUMNS =
  { "benchmark", "metric", "value", "unit", "better", "file", "run", "statistic", "count", "error" }

---@param map table<string, any>
---@return string[]
function results.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

---A text that is the same for equal parameters, such as `level=1, mode=fast`.
---@param parameters table<string, any>
---@return string
function results.setting(parameters)
  local words = results.sorted_keys(parameters)
  for index, name in ipairs(words) do
    words[index] = ("%s=%s"):format(name, parameters[name])
  end
  return table.concat(words, ", ")
end

---The entries of a JSON object that are text, numbers or booleans. Empty text is no value.
---@param object any
---@return table<string, any>
function results.scalars(object)
  local scalars = {}
  if type(object) == "table" then
    for key, value in pairs(object) do
      if type(key) == "string" and type(value) ~= "table" and value ~= "" then
        scalars[key] = value
      end
    end
  end
  return scalars
end

---@param value any
---@return number? # nil if conversion would change the text, as in 007 and 1.10
local function plain_number(value)
  if type(value) ~= "string" then return type(value) == "number" and value or nil end
  if value:find "^%-?0%d" then return nil end
  if value:find "^%-?%d+$" then return #value < 19 and tonumber(value) or nil end
  local is_decimal = value:find "^%-?%d+%.%d*[1-9]$" or value:find "^%-?%d+%.0$"
  return is_decimal and #value < 17 and tonumber(value) or nil
end

---Whether a parameter is a number throughout, and no two of its strings are the same number.
---@param list moonstat.HarnessResult[]
---@param name string
---@return boolean
local function is_numeric(list, name)
  local spellings = {}
  for _, result in ipairs(list) do
    local value = result.parameters[name]
    if value ~= nil then
      local number = plain_number(value)
      if not number or (spellings[number] or value) ~= value then return false end
      spellings[number] = value
    end
  end
  return true
end

---Makes each parameter either all numbers or all text.
---@param list moonstat.HarnessResult[]
---@return string[] names
local function unify_parameter_types(list)
  local converters = {}
  for _, result in ipairs(list) do
    for name, value in pairs(result.parameters) do
      converters[name] = converters[name] or is_numeric(list, name) and plain_number or tostring
      result.parameters[name] = converters[name](value)
    end
  end
  return results.sorted_keys(converters)
end

---Numbers the later results of one name and setting, which would otherwise be pooled.
---@param source moonstat.Source
---@param list moonstat.HarnessResult[]
function results.number_repeats(source, list)
  local counts = {}
  for _, result in ipairs(list) do
    local name = result.benchmark
    local key = name .. "\0" .. results.setting(result.parameters)
    counts[key] = (counts[key] or 0) + 1
    if counts[key] > 1 then
      result.benchmark = ("%s #%d"):format(name, counts[key])
      source:note(("'%s' is listed again, and was renamed to '%s'"):format(name, result.benchmark))
    end
  end
end

---Adds a row for each aggregate that the tool gave.
---@param rows table[]
---@param shared table the cells that the rows have in common
---@param values table<string, any> by statistic
function results.add_aggregates(rows, shared, values)
  for _, statistic in ipairs { "mean", "stdev", "median", "min", "max", "sum" } do
    if type(values[statistic]) == "number" then
      local row = { statistic = statistic, value = values[statistic] }
      for name, cell in pairs(shared) do
        row[name] = cell
      end
      rows[#rows + 1] = row
    end
  end
end

---Names the parameters' columns so that none hides another column.
---@param parameters string[]
---@param columns string[]
---@return string[]
local function parameter_columns(parameters, columns)
  local taken, names = { file = true }, {}
  for _, name in ipairs(columns) do
    taken[name] = true
  end
  for index, name in ipairs(parameters) do
    names[index] = taken[name] and "param." .. name or name
  end
  return names
end

---@param list moonstat.HarnessResult[]
---@param parameters string[]
---@param columns string[]
---@return moonstat.Frame
local function main_table(list, parameters, columns)
  local rows, names = {}, parameter_columns(parameters, columns)
  for number, result in ipairs(list) do
    rows[number] = result.cells
    for index, name in ipairs(parameters) do
      result.cells[names[index]] = result.parameters[name]
    end
  end
  local all = table.move(names, 1, #names, #columns + 1, { table.unpack(columns) })
  return moonstat.frame(rows, { columns = all })
end

---@param list moonstat.HarnessResult[]
---@param parameters string[]
---@return moonstat.Frame
local function measurements(list, parameters)
  local rows, names = {}, parameter_columns(parameters, MEASUREMENT_COLUMNS)
  for _, result in ipairs(list) do
    for _, row in ipairs(result.measurements) do
      row.benchmark = result.benchmark
      for index, name in ipairs(parameters) do
        row[names[index]] = result.parameters[name]
      end
      rows[#rows + 1] = row
    end
  end
  return moonstat.frame(rows, { meta = { parameters = #rows > 0 and names or {} } })
end

---What a plugin's `read` returns: the main table, with a row for each result, and measurements.
---@param list moonstat.HarnessResult[]
---@param layout { name: string, columns: string[], meta: table? } of the main table
---@return moonstat.Tables
function results.tables(list, layout)
  local parameters = unify_parameter_types(list)
  return {
    main = layout.name,
    [layout.name] = function()
      return main_table(list, parameters, layout.columns):with_meta(layout.meta or {})
    end,
    measurements = function() return measurements(list, parameters) end,
  }
end

---Iterates over CSV, giving each record by header, and its line. A repeated header, as in
---joined files, replaces the first. Records of the wrong width are skipped with a warning.
---@param source moonstat.Source
---@param first_header string
---@return fun(): table<string, string>?, integer
function results.csv_records(source, first_header)
  local separator = source.head:match(first_header .. '"?([,;\t])')
  local records, lines, header = {}, {}, nil
  for cells, line in source:rows(separator) do
    if cells[1] == first_header and not tonumber(cells[#cells]) and not tonumber(cells[3]) then
      header = cells
    elseif header and #cells == #header and cells[1] ~= "" then
      local record = {}
      for index, name in ipairs(header) do
        record[name] = cells[index] ~= "" and cells[index] or nil
      end
      records[#records + 1], lines[#lines + 1] = record, line
    elseif table.concat(cells):find "%S" then
      if not header then
        source:fail(line, ("expected the header '%s,...'"):format(first_header))
      end
      source:warn(line, ("expected a name and %d more fields"):format(#header - 1))
    end
  end
  local index = 0
  return function()
    index = index + 1
    return records[index], lines[index]
  end
end

---@param cell string?
---@return number? # with either decimal mark
function results.decimal(cell) return cell and tonumber((cell:gsub(",", "."))) end

return results
