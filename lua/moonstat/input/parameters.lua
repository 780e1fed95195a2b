-- Naming series: a benchmark and typed parameters for each result, such that no two things are
-- pooled. This works on the distinct results, however many rows each has.
local column_types = require "moonstat.input.column_types"
local list = require "moonstat.util.list"
local series = require "moonstat.frame.series"

local parameters = {}

---One distinct result, while it is being named.
---@class moonstat.Identity
---@field cells table<string, any> the result's own, by column
---@field given table<string, any>? its table of parameters
---@field name string? as the tool wrote it
---@field benchmark string?
---@field values table<string, any> its parameters and its context, by their new columns

---@param name string
---@param split string|function
---@return string benchmark
---@return table<string, any> values
---@return string[] keys
local function split_name(name, split)
  if type(split) == "function" then
    local benchmark, values = split(name)
    return benchmark or name, values or {}, list.sorted_keys(values or {})
  end
  local values, keys, position = {}, {}, 0
  local benchmark = name:gsub("/([^/]*)", function(part)
    local key, value = part:match(split)
    if key and not value then
      position = position + 1
      key, value = "arg" .. position, key
    end
    if not key or values[key] then return nil end
    values[key], keys[#keys + 1] = value, key
    return ""
  end)
  return benchmark, values, keys
end

---@param identity moonstat.Identity
---@param names string[]
---@return string # the same for the results of one file that these parameters do not tell apart
local function key_of(identity, names)
  local words = { identity.cells.file or "", identity.benchmark or "" }
  for _, name in ipairs(names) do
    local value = identity.values[name]
    if value ~= nil then words[#words + 1] = ("%s=%s"):format(name, value) end
  end
  return table.concat(words, "\0")
end

---@param identities moonstat.Identity[]
---@param layout moonstat.ResultLayout
---@param declared string[]
---@return string[] names
local function collect(identities, layout, declared)
  local is_declared, in_names, in_tables = list.set(declared), {}, {}
  local function put(identity, key, value, is_own)
    local name = is_declared[key] and not is_own and "param." .. key or series.parameter_name(key)
    if value ~= "" and type(value) ~= "table" then identity.values[name] = value end
    return name
  end
  for _, identity in ipairs(identities) do
    identity.benchmark, identity.values = identity.name, {}
    for _, key in ipairs(declared) do
      put(identity, key, identity.cells[key], true)
    end
    for key, value in pairs(identity.given or {}) do
      local name = put(identity, tostring(key), value)
      in_tables[name] = in_tables[name] or identity.values[name] ~= nil or nil
    end
    if layout.split and identity.name then
      local benchmark, values, keys = split_name(identity.name, layout.split)
      identity.benchmark = benchmark
      for _, key in ipairs(keys) do
        in_names[#in_names + 1] = put(identity, key, values[key])
      end
    end
  end
  local others, names = list.union(in_names, list.sorted_keys(in_tables)), {}
  for _, key in ipairs(list.union(layout.parameters, { "*" })) do
    list.extend(names, key == "*" and others or { series.parameter_name(key) })
  end
  local exists = list.set(list.union(others, list.map(declared, series.parameter_name)))
  return list.filter(list.union(names), function(name) return exists[name] end)
end

---Names that were split into the same series, such as `A/n=1/x` and `A/x/n=1`, are kept whole.
---@param identities moonstat.Identity[]
---@param names string[]
local function restore_names(identities, names)
  local keys, owners, is_shared = {}, {}, {}
  for index, identity in ipairs(identities) do
    local key = key_of(identity, names)
    keys[index], owners[key] = key, owners[key] or identity.name
    is_shared[key] = is_shared[key] or owners[key] ~= identity.name
  end
  for index, identity in ipairs(identities) do
    if is_shared[keys[index]] then identity.benchmark = identity.name end
  end
end

---Whether some series has results under two values of a column. A failure often lacks its context.
---@param identities moonstat.Identity[]
---@param keys string[] of their series
---@param column string
---@return boolean
local function tells_apart(identities, keys, column)
  local seen = {}
  for index, identity in ipairs(identities) do
    local value = identity.cells[column]
    if value ~= nil or not identity.cells.error then
      seen[keys[index]] = seen[keys[index]] or tostring(value)
      if seen[keys[index]] ~= tostring(value) then return true end
    end
  end
  return false
end

---@param source moonstat.Source
---@param identities moonstat.Identity[]
---@param context string[]
---@param names string[] gets the columns that become parameters
---@return string[] annotations the others
local function add_context(source, identities, context, names)
  local annotations, is_taken = {}, list.set(names)
  local keys = list.map(identities, function(identity) return key_of(identity, names) end)
  for _, column in ipairs(context) do
    local name = series.parameter_name(column)
    -- Files that are mapped together are then mapped alone.
    if is_taken[name] and source.origins then source:fail(nil, "the name depends on the file") end
    name = is_taken[name] and "config." .. column or name
    for _, identity in ipairs(identities) do
      identity.values[name] = identity.cells[column]
    end
    table.insert(tells_apart(identities, keys, column) and names or annotations, name)
  end
  return annotations
end

---@param source moonstat.Source
---@param identities moonstat.Identity[]
---@param names string[]
---@param instance string|true
local function number_namesakes(source, identities, names, instance)
  local counts, numbers = {}, {}
  for index, identity in ipairs(identities) do
    local key, name = key_of(identity, names), identity.benchmark or "default"
    local own = ("%s\0%s"):format(key, instance == true and index or identity.cells[instance])
    if not numbers[own] then
      counts[key] = (counts[key] or 0) + 1
      numbers[own] = counts[key]
    end
    if numbers[own] > 1 then
      identity.benchmark = ("%s #%d"):format(name, numbers[own])
      source:note(
        ("'%s' is listed again, and was renamed to '%s'"):format(name, identity.benchmark)
      )
    end
  end
end

---Sets the `benchmark` and the `values` of each.
---@param source moonstat.Source
---@param identities moonstat.Identity[]
---@param layout moonstat.ResultLayout
---@param declared string[] those of the layout's parameters that are columns
---@return string[] parameters
---@return string[] annotations the context that tells nothing apart
function parameters.assign(source, identities, layout, declared)
  local names = collect(identities, layout, declared)
  if layout.split then restore_names(identities, names) end
  local annotations = layout.context and add_context(source, identities, layout.context, names)
    or {}
  if layout.instance then number_namesakes(source, identities, names, layout.instance) end
  local rows = list.map(identities, function(identity) return identity.values end)
  for _, name in ipairs(names) do
    column_types.resolve_parameter(source, rows, name)
  end
  return names, annotations
end

return parameters
