-- A parameter such as `n` is called `param.n` where it could clash with a statistic, and `n` where
-- it cannot. It answers to both, unless the name is another column's.
local list = require "moonstat.util.list"

local aliases = {}

---The name under which a frame has a column; `name` itself if it has none.
---@param frame moonstat.Frame
---@param name any
---@return any
function aliases.resolve(frame, name)
  if frame:has(name) or type(name) ~= "string" then return name end
  if frame:has("param." .. name) then return "param." .. name end
  -- Any other `n` may be a count.
  local stem = name:match "^param%.(.*)"
  return stem and list.set(frame.meta.parameters)[stem] and stem or name
end

---A metatable by which the rows of a frame answer to the other names, if there are any.
---@param frame moonstat.Frame
---@return table?
function aliases.for_rows(frame)
  local own_names, is_parameter = {}, list.set(frame.meta.parameters)
  for _, name in ipairs(frame:names()) do
    local other = name:match "^param%.(.*)" or is_parameter[name] and "param." .. name
    if other and not frame:has(other) then own_names[other] = name end
  end
  if not next(own_names) then return nil end
  return { __index = function(row, name) return rawget(row, own_names[name]) end }
end

return aliases
