-- What the cells of a column sort by in a page, so that quantities sort by value.
local columns = require "moonstat.frame.columns"
local list = require "moonstat.util.list"
local units = require("moonstat.util.units").public

---@alias moonstat.SortKey fun(row: integer): number|string|nil nil stands for the text of the cell

---@param cell string
---@return number? value in the base unit
---@return string? base
local function quantity(cell)
  local value, unit = units.parse(cell)
  if not (value and unit) then return value, value and "" end
  return units.convert(value, unit), units.base(unit)
end

---The values of texts such as "512 KiB" and "2 MiB", if all are of one kind. Bare digits and points
---that were left as text are versions.
---@param cells string[]
---@return table<string, number>?
local function quantities(cells)
  local values, kind, are_bare = {}, nil, true
  for _, cell in ipairs(cells) do
    local value, base = quantity(cell)
    kind = kind or base ~= "" and base or nil
    if not value or base ~= "" and base ~= kind then return nil end
    values[cell], are_bare = value, are_bare and not cell:find "[^%d.]"
  end
  return not are_bare and values or nil
end

---A browser sorts the digits in a name as integers, which is wrong for "rate=0.25" and "size=4k".
---@param cells string[]
---@return table<string, string>? # the names with a rank in place of each such value
local function ranked_names(cells)
  local values, are_integers = {}, true
  for word in table.concat(cells, " "):gmatch "=(%S+)" do
    values[word] = values[word] or quantity(word)
    are_integers = are_integers and not (values[word] and word:find "%D")
  end
  if are_integers then return nil end
  local words, ranks, names = list.sorted_keys(values), {}, {}
  table.sort(words, function(left, right) return values[left] < values[right] end)
  for rank, word in ipairs(words) do
    ranks[word] = "=" .. rank
  end
  for _, cell in ipairs(cells) do
    names[cell] = cell:gsub("=(%S+)", ranks)
  end
  return names
end

---@param frame moonstat.Frame
---@param name string
---@return moonstat.SortKey
return function(frame, name)
  local column = frame:column(name)
  if column.type ~= "text" then
    local row_units = (frame.meta.units or {})[name] == true
      and frame:has "unit"
      and frame:column "unit"
    return function(row)
      local value, unit = column[row], row_units and row_units[row]
      if type(value) ~= "number" then return nil end
      return type(unit) == "string" and units.convert(value, unit) or value
    end
  end
  if (frame.meta.right or {})[name] then
    return function(row) return (quantity(column[row] or "")) end
  end
  local cells = list.without(columns.distinct(column), { "" })
  local keys = quantities(cells) or ranked_names(cells) or {}
  return function(row) return keys[column[row]] end
end
