-- The parameters of a store, from JSON objects to columns.
local moonstat = require "moonstat"

local NEW_COLUMNS = { round = true, secondary = true, peeked = true, revision = true }

---@param source moonstat.Source
---@param object string JSON
---@return table<string, moonstat.Value>
local function decode(source, object)
  local values = {}
  for entry in source:sql("SELECT key, type FROM json_each(?)", { object }):rows() do
    local value = source:sql("SELECT atom FROM json_each(?) WHERE key = ?", { object, entry.key })
    local truths = { ["true"] = true, ["false"] = false }
    values[entry.key] = truths[entry.type]
    if truths[entry.type] == nil then values[entry.key] = value[1].atom end
  end
  return values
end

---Expands a column of JSON objects into columns, at the same position.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param column string
---@param parameters string[] gets the names of the new columns
---@return moonstat.Frame
local function spread(source, frame, column, parameters)
  local rows, kinds = {}, {}
  for distinct in frame:select(column):distinct():rows() do
    local row = { [column] = distinct[column] }
    for key, value in pairs(decode(source, distinct[column])) do
      local name = frame:has(key) and "param." .. key or key
      if name ~= "param.benchmark" then
        row[name], kinds[name] =
          value, (kinds[name] or type(value)) == type(value) and type(value) or "mixed"
      end
    end
    rows[#rows + 1] = row
  end
  if #rows == 0 then return frame:drop(column) end
  for _, row in ipairs(rows) do
    for name, value in pairs(row) do
      if kinds[name] == "mixed" then row[name] = tostring(value) end
    end
  end
  local spread_out, order = moonstat.frame(rows), {}
  for _, name in ipairs(frame:names()) do
    local names = name == column and spread_out:drop(column):names() or { name }
    table.move(names, 1, #names, #order + 1, order)
    if name == column then table.move(names, 1, #names, #parameters + 1, parameters) end
  end
  return frame:join(spread_out, column):select(order)
end

---Expands the parameters. Those named like a column that version 1 lacked keep their names.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@return moonstat.Frame
---@return string[] parameters
return function(source, frame)
  local is_samples, parameters, renamed = frame:has "(sample)", { "config" }, {}
  local objects = { "(point)", is_samples and "(sample)" or nil }
  if frame:column("revision").type ~= "text" then
    frame =
      frame:drop("revision", is_samples and not frame:has "store.snapshot" and "git_commit" or {})
  end
  for _, column in ipairs(objects) do
    for row in frame:select(column):distinct():rows() do
      for name in pairs(decode(source, row[column])) do
        local is_new = NEW_COLUMNS[name] or is_samples and name == "git_commit"
        renamed[name] = is_new and frame:has(name) and "store." .. name or nil
      end
    end
  end
  parameters[2] = frame:has "revision" and (renamed.revision or "revision") or nil
  frame = frame:rename(renamed)
  for _, column in ipairs(objects) do
    frame = spread(source, frame, column, parameters)
  end
  return frame, parameters
end
