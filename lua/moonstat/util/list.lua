-- Small helpers for arrays and sets.
local list = {}

local NONE = {}

---A string stands for the list of itself, and nil for the empty list.
---@param value any
---@return any[]
function list.of(value)
  if type(value) == "table" then return value end
  return { value }
end

---Whether a table has only the keys 1, 2, 3 and so on.
---@param items table
---@return boolean
function list.is(items)
  local count = 0
  for _ in pairs(items) do
    count = count + 1
    if rawget(items, count) == nil then return false end
  end
  return true
end

---Adds items to the end of a list, in place.
---@param items any[]
---@param more any[]?
function list.extend(items, more)
  if more then table.move(more, 1, #more, #items + 1, items) end
end

---@param items any[]?
---@return table<any, true>
function list.set(items)
  local set = {}
  for _, item in ipairs(items or NONE) do
    set[item] = true
  end
  return set
end

---The items of all the lists, each once, in order.
---@param ... any[]?
---@return any[]
function list.union(...)
  local union, seen = {}, {}
  for index = 1, select("#", ...) do
    for _, item in ipairs(select(index, ...) or NONE) do
      if not seen[item] then union[#union + 1] = item end
      seen[item] = true
    end
  end
  return union
end

---@generic T
---@param items T[]
---@param keep fun(item: T): any
---@return T[]
function list.filter(items, keep)
  local kept = {}
  for _, item in ipairs(items) do
    if keep(item) then kept[#kept + 1] = item end
  end
  return kept
end

---@generic T
---@param items T[]
---@param unwanted T[]
---@return T[]
function list.without(items, unwanted)
  local set = list.set(unwanted)
  return list.filter(items, function(item) return not set[item] end)
end

---@generic T, U
---@param items T[]
---@param transform fun(item: T): U
---@return U[]
function list.map(items, transform)
  local changed = {}
  for index, item in ipairs(items) do
    changed[index] = transform(item)
  end
  return changed
end

local function by_text(left, right) return tostring(left) < tostring(right) end

---@param map table
---@return any[]
function list.sorted_keys(map)
  local keys, are_strings = {}, true
  for key in pairs(map) do
    keys[#keys + 1], are_strings = key, are_strings and type(key) == "string"
  end
  table.sort(keys, not are_strings and by_text or nil)
  return keys
end

---A new table with the entries of all the given ones; later ones win.
---@param ... table?
---@return table
function list.merge(...)
  local merged = {}
  for index = 1, select("#", ...) do
    for key, value in pairs(select(index, ...) or NONE) do
      merged[key] = value
    end
  end
  return merged
end

return list
