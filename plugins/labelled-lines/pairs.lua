-- Lines of `key=value` pairs as a plain table, after the context that tells them apart.
local contexts = require "moonstat.plugins.labelled-lines.context"
local moonstat = require "moonstat"
local parse = require "moonstat.plugins.labelled-lines.parse"

local units = moonstat.units

---Turns the cells of a key into numbers, if all are measured quantities of one kind.
---@param rows table[]
---@param key string
---@return string? base their unit
local function convert(rows, key)
  local values, base = {}, nil
  for index, row in ipairs(rows) do
    if row[key] ~= nil then
      local value, unit = units.parse(tostring(row[key]))
      base = base or unit and units.base(unit)
      if not (value and unit) or units.base(unit) ~= base then return nil end
      values[index] = units.convert(value, unit)
    end
  end
  if not (base and parse.is_measured(key, base)) then return nil end
  for index, value in pairs(values) do
    rows[index][key] = value
  end
  return base
end

---@param lines { cells: table, label: string, context: table }[]
---@param keys string[] those of the cells
---@return moonstat.Frame
return function(lines, keys)
  local rows, names, is_own, meta = {}, {}, {}, { units = {}, roles = {} }
  for index, line in ipairs(lines) do
    rows[index], line.label = line.cells, ""
    for _, key in ipairs(keys) do
      local cell = line.cells[key]
      if type(cell) == "string" and cell:find "^%a" then line.label = line.label .. "\0" .. cell end
    end
  end
  for _, key in ipairs(keys) do
    local unit = convert(rows, key)
    local rest, statistic = parse.split_statistic(key)
    is_own[key], meta.units[key] = true, unit
    if unit == "s" and statistic and rest == "" then
      meta.roles[key] = { metric = "time", statistic = statistic }
    end
  end
  for _, key in ipairs(contexts.varying_keys(lines)) do
    if not is_own[key] then
      names[#names + 1], meta.roles[key] = key, { kind = "parameter" }
      for _, line in ipairs(lines) do
        line.cells[key] = line.context[key]
      end
    end
  end
  table.move(keys, 1, #keys, #names + 1, names)
  return moonstat.frame(rows, { columns = names }):with_meta(meta)
end
