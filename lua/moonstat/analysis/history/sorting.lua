-- Which names of points have an order, and what it is: numbers, versions, times or natural text.
local core = require "moonstat.core"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local sorting = {}

---What a pattern captures in each name, if the same text comes before it in all of them.
---@param names string[]
---@param pattern string
---@return string[] # empty if not
local function leading(names, pattern)
  local found, shared = {}, nil
  for index, name in ipairs(names) do
    local start, _, capture = name:find(pattern)
    local before = start and name:sub(1, start - 1)
    if not before or before ~= (shared or before) then return {} end
    found[index], shared = capture, before
  end
  return found
end

---@param names string[]
---@return boolean # whether a hash is the first thing that distinguishes them
function sorting.start_with_hashes(names)
  local words = list.union(leading(names, "%f[%w]g?(%x%x%x%x%x%x%x+)%f[%W]"))
  local lettered = list.filter(words, function(word) return word:find "%a" end)
  return #words > 1 and #lettered >= #words / 2
end

---@param names string[]
---@return boolean # whether a date that ends in its year is the first thing that differs
function sorting.start_with_day_first_dates(names)
  local dates = leading(names, "%f[%w](%d%d?[-/._ ]%w%w?%a*[-/._ ]20[0-3]%d)%f[%D]")
  return #list.union(dates) > 1
end

---False for hashes, words, and dates that do not start with the year.
---@param names string[]
---@return boolean
local function are_sortable(names)
  if sorting.start_with_hashes(names) or sorting.start_with_day_first_dates(names) then
    return false
  end
  for _, name in ipairs(names) do
    local same_start = name:match "^%D*" == names[1]:match "^%D*"
    if not same_start or name:find "^%d%d?[-/. ]%w+[-/. ]%d%d%d%d" or name:find "^%d%d?/" then
      return false
    end
  end
  return true
end

---A time with its zone, as git gives a commit's, in seconds since 1970.
---@param name string
---@return number?
local function timestamp(name)
  local day, clock, second, zone =
    name:match "^(%d%d%d%d%-%d%d%-%d%d)[T ](%d%d:%d%d):?([%d.]*) ?([Z+-][%d:]*)$"
  if not day then return nil end
  -- strptime takes neither fractions of a second nor ISO 8601's 24:00.
  local extra = tonumber(second) or 0
  if clock == "24:00" then
    clock, extra = "23:59", extra + 60
  end
  local time = core.parse_time(day .. " " .. clock .. zone, "%Y-%m-%d %H:%M%z")
  return time and time + extra
end

---@param keys any[]
---@param rank fun(key: any): any
---@return any[]? # a sorted copy, if all have a rank. Ties keep their order
local function sorted_by(keys, rank)
  local ranks, positions = {}, {}
  for position, key in ipairs(keys) do
    ranks[key], positions[key] = rank(key), position
    if not ranks[key] then return nil end
  end
  local sorted = table.move(keys, 1, #keys, 1, {})
  table.sort(sorted, function(left, right)
    if ranks[left] ~= ranks[right] then return ranks[left] < ranks[right] end
    return positions[left] < positions[right]
  end)
  return sorted
end

---@param left any[]
---@param right any[]
---@return boolean
local function same_order(left, right)
  for index, key in ipairs(left) do
    if key ~= right[index] then return false end
  end
  return true
end

---@param key string|number
---@return number? # nothing for text with more digits than an integer holds
local function number(key)
  if type(key) == "number" then return key end
  return key:find "^%-?%d+%.?%d*$" and #key < 19 and tonumber(key) or nil
end

---@param key string|number
---@return string?
local function version(key)
  local formatted = type(key) == "number" and core.format_number(key) or tostring(key)
  return formatted:find "^%d+%.?%d*$" and core.natural_key(formatted) or nil
end

---1.9 comes after 1.12 as a number, but before it as a version. The rows' own order decides.
---@param keys any[]
---@param numbers any[] the same, sorted as numbers
---@return any[] sorted, string? caveat
local function numbers_or_versions(keys, numbers)
  local versions = sorted_by(keys, version)
  if not versions or same_order(versions, numbers) then return numbers end
  -- Only versions tell 1.1 from 1.10.
  if #list.union(list.map(keys, function(key) return tonumber(key) end)) < #keys then
    return versions
  end
  local reversed = {}
  for index, key in ipairs(keys) do
    reversed[#keys + 1 - index] = key
  end
  for _, sorted in ipairs { numbers, versions } do
    if same_order(keys, sorted) or same_order(reversed, sorted) then return sorted end
  end
  return numbers, "could be versions, but are taken as numbers"
end

---Sorts a column's distinct values, given in the order of its rows.
---@param keys string[]|number[]
---@return string? caveat for a note about the values, if their order is not certain
function sorting.sort(keys)
  local sorted = sorted_by(keys, number)
  local caveat
  if sorted then
    sorted, caveat = numbers_or_versions(keys, sorted)
  else
    sorted = sorted_by(keys, timestamp)
  end
  if sorted then
    table.move(sorted, 1, #sorted, 1, keys)
  elseif are_sortable(keys) then
    text.sort_naturally(keys)
  else
    caveat = "do not sort, so they are taken as they come"
  end
  return caveat
end

return sorting
