-- Checks the types in a decoded JSON document, so that a plugin can then rely on them.
--
-- A shape is "number", "finite" (number), "text" or "cell" (any of them, or a boolean);
-- `{ shape }` for a list; or the shapes of an object's members by key, where "*" stands for the
-- others. Any member may be absent.

---@alias moonstat.JsonShape string|table

local NAMES =
  { number = "a number", finite = "a finite number", text = "text", cell = "a single value" }
local TYPES = { number = "number", text = "string" }

---@param value any
---@return string
local function described(value)
  if type(value) == "table" then return value[1] ~= nil and "a list" or "an object" end
  if type(value) == "string" then
    return ("the text '%s'"):format(value:match("[^\n]*"):sub(1, 40))
  end
  return value and tostring(value) or "null or false"
end

---@param value any
---@param shape moonstat.JsonShape
---@return string? path within the value, such as `.jobs[1].read`; nil if the value fits
---@return string? problem
local function find_mismatch(value, shape)
  local wanted
  if type(shape) == "string" then
    if type(value) == TYPES[shape] or shape == "cell" and type(value) ~= "table" then return nil end
    if shape == "finite" and type(value) == "number" and value - value == 0 then return nil end
    wanted = NAMES[shape]
  elseif type(value) ~= "table" or next(value) and (value[1] == nil) ~= (shape[1] == nil) then
    wanted = shape[1] and "a list" or "an object"
  end
  if wanted then return "", ("should be %s, not %s"):format(wanted, described(value)) end
  local first, first_path, first_problem -- the order of `pairs` changes from run to run
  for key, member in pairs(value) do
    local own = shape[1] or shape[key] or shape["*"]
    if own and not (first and first < key) then
      local path, problem = find_mismatch(member, own)
      if path then
        first, first_path, first_problem = key, path, problem
      end
    end
  end
  if not first then return nil end
  return (shape[1] and ("[%d]"):format(first - 1) or "." .. first) .. first_path, first_problem
end

---Fails unless the value has that shape. The message gives the place as jq would.
---@param source moonstat.Source
---@param value any
---@param shape moonstat.JsonShape
---@param owner string? such as "result 2", if the value is not the whole document
---@return any value
return function(source, value, shape, owner)
  local path, problem = find_mismatch(value, shape)
  if path then
    local subject = path == "" and (owner or "the document")
      or ("'%s'%s"):format(path:gsub("^%.", ""), owner and " of " .. owner or "")
    source:fail(nil, subject .. " " .. problem)
  end
  return value
end
