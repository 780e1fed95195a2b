-- The Callgrind format, which Cachegrind and Xdebug write too: costs by function and by call.
local add_paths = require "moonstat.plugins.callgrind.paths"

-- Which table of abbreviations each key uses. Files do not tell functions apart here.
local NAME_TABLES = { fn = "fn", cfn = "fn", jfn = "fn", ob = "ob", cob = "ob" }

-- The events that have a unit: the metric, the unit, and how many of that the file's is.
-- stylua: ignore
local XDEBUG_EVENTS = {
  ["Time_(10ns)"] = { "Time", "ns", 10 }, ["Time_(\u{B5}s)"] = { "Time", "us" },
  Time = { "Time", "us" }, ["Memory_(bytes)"] = { "Memory", "B" }, Memory = { "Memory", "B" },
}

---The state of reading a file.
---@class moonstat.CallgrindReader
---@field [string] any
local Reader = {}
Reader.__index = Reader

---@param object string
---@param name string
---@return moonstat.CallgrindFunction
function Reader:function_of(object, name)
  local key = object .. "\n" .. name
  if not self.by_key[key] then
    self.by_key[key] = { name = name, calls = 0, costs = {}, edges = {}, by_callee = {} }
    table.insert(self.functions, self.by_key[key])
  end
  return self.by_key[key]
end

---@param key string
---@param value string
---@param number integer
function Reader:specification(key, value, number)
  local kind = NAME_TABLES[key]
  if kind then
    local id, name = value:match "^%((%d+)%)%s*(.*)"
    if id and name ~= "" then self.names[kind .. id] = name end
    value = id and self.names[kind .. id] or value
    if id and not self.names[kind .. id] then
      self.source:warn(number, ("the name %s=(%s) is not defined"):format(key, id))
    end
    self[key] = value
    if key == "fn" then self.current = self:function_of(self.ob or "", value) end
  elseif key == "calls" then
    local caller, count = self.current, tonumber(value:match "^%s*(%d+)" or "")
    if not (caller and self.cfn and count) then
      self.source:fail(number, "a call needs a count, and 'fn=' and 'cfn=' before it")
    end
    local callee = self:function_of(self.cob or self.ob or "", self.cfn)
    if not caller.by_callee[callee] then
      caller.by_callee[callee] = { callee = callee, costs = {} }
      table.insert(caller.edges, caller.by_callee[callee])
    end
    callee.calls, self.call, self.cob = callee.calls + count, caller.by_callee[callee], nil
  end
end

---@param key string
---@param value string
---@param number integer
function Reader:header(key, value, number)
  if key == "events" then
    value = value:gsub("%s+", " ")
    if self.events and self.events ~= value then
      self.source:fail(number, "the parts of the file count different events")
    end
    self.events, self.event_count = value, select(2, value:gsub("%S+", ""))
  elseif key == "positions" then
    self.positions = select(2, value:gsub("%S+", ""))
  elseif key == "creator" then
    self.is_xdebug, self.needs_totals = value:find "^xdebug", value:find "^callgrind"
  elseif key == "totals" or key == "summary" and self.sum and not self.is_xdebug then
    local stated = tonumber(value:match "%S*")
    if self.sum and stated ~= self.sum then
      local message = "the costs add up to %s, not to the %s of this line"
      self.source:warn(number, message:format(self.sum, stated))
    end
    self.sum = nil
  end
end

---@param line string
---@return boolean? is_valid
function Reader:costs(line)
  if not (self.current and self.events) then return nil end
  local values, event = self.values, -self.positions
  for word in line:gmatch "%S+" do
    event = event + 1
    if event > 0 then
      values[event] = tonumber(word) or word == "." and 0
      if not values[event] or event > self.event_count then return nil end
    end
  end
  local costs = (self.call or self.current).costs
  for index = 1, event do
    costs[index] = (costs[index] or 0) + values[index]
  end
  if event > 0 and not self.call then self.sum = (self.sum or 0) + values[1] end
  return true
end

---@param source moonstat.Source
---@return moonstat.CallgrindReader
local function parse(source)
  local reader = setmetatable(
    { source = source, functions = {}, by_key = {}, names = {}, values = {}, positions = 1 },
    Reader
  )
  for line, number in source:lines() do
    local key, mark, value = line:match "^(%a+)([=:])%s*(.*)"
    value = value and (value:match "^.*%S" or "")
    if mark == "=" then
      reader:specification(key, value, number)
    elseif mark then
      reader:header(key, value, number)
    elseif line:find "^==== NEW PROFILING FILE" then
      reader.names = {}
    elseif line:find "^%s*[^#%s]" then
      if not (line:find "^[%d+*-]" and reader:costs(line)) then
        source:warn(number, "skipped: this is not a line of costs")
      end
      reader.call = nil
    end
  end
  if not reader.events then source:fail(nil, "there is no line 'events:'") end
  if reader.needs_totals and reader.sum then
    source:warn(nil, "there is no line 'totals:' at the end, so the file may be truncated")
  end
  return reader
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local reader, metrics, has_cycles = parse(source), {}, false
  for event in reader.events:gmatch "%S+" do
    local known = (reader.is_xdebug or event:find "_%(") and XDEBUG_EVENTS[event] or { event, "" }
    local samples = { metric = known[1], unit = known[2] }
    metrics[#metrics + 1] = samples
    has_cycles = add_paths(reader.functions, #metrics, samples) or has_cycles
    for _, sample in ipairs(samples) do
      sample.count, sample.calls = sample.count * (known[3] or 1), reader.cfn and sample.calls
    end
  end
  if reader.cfn then
    source:note(
      "the file has calls and no stacks, so the tree is an estimate; self and total are exact"
        .. (has_cycles and ", but a total may be low where functions call each other" or "")
    )
  end
  return source:stacks(metrics)
end

---@type moonstat.Plugin
return {
  name = "callgrind",
  description = "Profiles from Callgrind, Cachegrind and Xdebug",
  keywords = { "events:" },
  detect = function(head)
    local _, last = ("\n" .. head):find "\nevents: *%a"
    return last and (head:find("\nfn=", last, true) or head:find "^# callgrind format")
  end,
  read = read,
}
