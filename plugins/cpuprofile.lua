-- V8's CPU profiles, from `node --cpu-prof`, Deno and Chrome: a call tree, and timed samples of it.

local CALL_FRAME = { functionName = "text", url = "text", lineNumber = "finite" }
local NODE = { id = "finite", parent = "finite", children = { "finite" }, callFrame = CALL_FRAME }
local OLD_NODE = { id = "finite", parent = "finite", children = { { id = "finite" } } }
local SHAPE = {
  nodes = { NODE },
  head = {},
  samples = { "finite" },
  timeDeltas = { "finite" },
  timestamps = { "finite" },
  endTime = "finite",
  startTime = "finite",
}

---@param frame table
---@param first_line integer what the layout counts lines from
---@return string
local function name_of(frame, first_line)
  if (frame.functionName or "") ~= "" then return frame.functionName end
  local file = (frame.url or ""):match "([^/\\]+)$"
  if not file then return "(anonymous)" end
  local line = math.floor(frame.lineNumber or first_line) + 1 - first_line
  return ("(anonymous %s:%.0f)"):format(file, line)
end

---@param source moonstat.Source
---@param profile table
---@return table<number, string> names, table<number, number> parents by id
local function read_nodes(source, profile)
  local names, parents = {}, {}
  local nodes = profile.nodes or { profile.head }
  for _, node in ipairs(nodes) do
    if profile.head then source:check_shape(node, OLD_NODE) end
    if not node.id then source:fail(nil, "a node has no 'id'") end
    local frame = source:check_shape(node.callFrame or node, CALL_FRAME)
    names[node.id] = name_of(frame, node.callFrame and 0 or 1)
    parents[node.id] = parents[node.id] or node.parent
    for _, child in ipairs(node.children or {}) do
      local is_nested = type(child) == "table"
      nodes[#nodes + 1] = is_nested and child or nil
      parents[is_nested and (child.id or false) or child] = node.id
    end
  end
  return names, parents
end

---Each sample lasts until the next in time, and the last until the end of the profile.
---@param source moonstat.Source
---@param profile table
---@return number[] # microseconds, by sample
local function durations_of(source, profile)
  local times, order, durations, now = {}, {}, {}, profile.startTime or 0
  local given = profile.timeDeltas or profile.timestamps or {}
  if #given < #profile.samples then source:fail(nil, "there are more samples than times") end
  for index = 1, #profile.samples do
    now = profile.timeDeltas and now + given[index] or given[index]
    times[index], order[index] = now, index
  end
  table.sort(order, function(left, right)
    if times[left] ~= times[right] then return times[left] < times[right] end
    return left < right
  end)
  -- The old layout rounds its end to seconds, but may have one more timestamp.
  local finish = profile.timeDeltas and (profile.endTime or now) or given[#given]
  for rank, index in ipairs(order) do
    durations[index] = math.max((times[order[rank + 1]] or finish) - times[index], 0)
  end
  return durations
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local profile = source:check_shape(source:document(), SHAPE)
  if not profile.samples then
    source:fail(nil, "the profile has no 'samples'", "--from json reads its nodes")
  end
  local names, parents = read_nodes(source, profile)
  local function stack_of(id)
    local upward, seen, frames = {}, {}, {}
    while id do
      if seen[id] then source:fail(nil, ("node %s is its own caller"):format(id)) end
      if not names[id] then source:fail(nil, ("there is no node %s"):format(id)) end
      upward[#upward + 1], seen[id], id = names[id], true, parents[id]
    end
    if upward[2] and upward[#upward] == "(root)" then upward[#upward] = nil end
    for index = #upward, 1, -1 do
      frames[#frames + 1] = upward[index]
    end
    return frames
  end
  local times, stacks = { metric = "time", unit = "us" }, {}
  for index, duration in ipairs(durations_of(source, profile)) do
    local id = profile.samples[index]
    stacks[id] = stacks[id] or stack_of(id)
    times[index] = { stack = stacks[id], count = duration, samples = 1 }
  end
  local tables = source:stacks { times } --[[@as table]]
  tables.main = function() return source:read_as "json" end
  return tables
end

---@type moonstat.Plugin
return {
  name = "cpuprofile",
  description = "V8's CPU profiles, from Node, Deno and Chrome",
  keywords = { '"functionName"', ".cpuprofile" },
  detect = function(head, path)
    if not head:find "^%s*{" or head:find '"traceEvents"' then return false end
    return path:find "%.cpuprofile$"
      or head:find '"nodes"%s*:%s*%[%s*{[^{]*"callFrame"' and not head:find '"ph"%s*:'
      or head:find '"head"%s*:%s*{[^{]*"functionName"' and head:find '"hitCount"'
  end,
  read = read,
}
