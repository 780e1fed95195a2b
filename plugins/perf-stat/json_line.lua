-- The keys and values of a line of `perf stat --json`, which is often not valid JSON: it may have
-- decimal commas, bare quotes in a thread's name, and misplaced commas and braces.
local json_line = {}

---@param line string
---@param key string
---@param start integer
---@return string? value, integer next
local function take_value(line, key, start)
  local value, after
  if key == "thread" then
    value, after = line:match('^"(.-%-%d+)"()', start)
  end
  if not value then
    value, after = line:match('^"([^"]*)"()', start)
  end
  if not value then
    value, after = line:match("^(%-?%d+,%d+)()%s*[,}]", start)
  end
  if not value then
    value, after = line:match("^([%w.+-]+)()%s*[,}]", start)
  end
  return value, after
end

---@param line string which may start with the measured program's output
---@return { key: string, value: string }[]? # nil unless all of it could be read
function json_line.members(line)
  local members, place = {}, line:find '{"[^"]*" : ' or line:find '{%s*["}]'
  if not place or not line:find "}%s*$" then return nil end
  while not line:find("^[{}%s,]*$", place) do
    local key, start = line:match('^[{}%s,]*"([^"]*)"%s*:%s*()', place)
    if not key then return nil end
    local value, after = take_value(line, key, start)
    if not value then return nil end
    members[#members + 1], place = { key = key, value = value }, after
  end
  return members
end

return json_line
