-- The words that perf uses in all its variants: events, units, and the ids of what it counts.
local moonstat = require "moonstat"

local names = {}

---@param words string
---@return table<string, true>
local function set_of(words)
  local set = {}
  for word in words:gmatch "%S+" do
    set[word] = true
  end
  return set
end

names.IDS = { "cpu", "core", "die", "socket", "node", "cache", "cluster", "thread" }
names.UNITS =
  set_of "msec ns us usec sec Joules Watts mWatts MiB MB Bytes bytes MHz M C 'C rpm V A W J"
names.NANOSECONDS = ("%d"):rep(9)

local ALIASES = {
  ["cpu-cycles"] = "cycles",
  cs = "context-switches",
  faults = "page-faults",
  migrations = "cpu-migrations",
  ["branch-instructions"] = "branches",
  ["idle-cycles-frontend"] = "stalled-cycles-frontend",
  ["idle-cycles-backend"] = "stalled-cycles-backend",
}

local COMMON_EVENTS = set_of [[
  task-clock cpu-clock context-switches cpu-migrations page-faults minor-faults major-faults cycles
  ref-cycles bus-cycles instructions branches branch-misses cache-references cache-misses
  stalled-cycles-frontend stalled-cycles-backend duration_time user_time system_time
]]

local ID_PATTERNS = {
  cpu = "^CPU(%d+)$",
  core = "^S%d+%-?D?%d*%-C%d+$",
  die = "^S%d+%-D%d+$",
  socket = "^S%d+$",
  node = "^N%d+$",
  cache = "^S%d+%-D%d+%-L%d+%-ID%d+$",
  cluster = "^S%d+%-D%d+%-CLS%-?%d+$",
}

---The id at the start of a text, such as `CPU3`, `S0-D0-C1 2` or `gzip-4711`.
---@param text string
---@return table cells
---@return string rest
function names.id(text)
  local word, cpus, rest = text:match "^([%w-]*)%W*(%d*)(.*)"
  for column, pattern in pairs(ID_PATTERNS) do
    local id = word:match(pattern)
    if id and column == "cpu" then return { cpu = tonumber(id) }, cpus .. rest end
    if id then return { [column] = id, cpus = tonumber(cpus) }, rest end
  end
  local thread, after = text:match "^(.+%-%d+)(.*)"
  return { thread = thread }, after or text
end

---An event's name as it is in every version. Its PMU and modifiers stay.
---@param event string
---@return string
function names.canonical(event)
  event = event:gsub(" %(msec%)$", "")
  local bare, unit = event:match "^(.-) %[(.+)%]$"
  if unit == "software" or unit == "cpu" or unit == "tool" or unit == "tracepoint" then
    event = bare
  elseif unit then
    event = bare:find "/" and bare or ("%s/%s/"):format(unit, bare)
  end
  local pmu, name, rest = event:match "^([^/]+/)([^/:,]+)(.*)$"
  if not pmu then
    pmu, name, rest = "", event:match "^([^:/]*)(.*)$"
  end
  return pmu .. (ALIASES[name] or name) .. rest
end

---Whether a word is surely an event, and not something that the measured program printed.
---@param word string
---@return boolean
function names.is_event(word)
  local name = word:match "^[^: ]*"
  return COMMON_EVENTS[ALIASES[name] or name]
    or word:find "^[%a][%w_]*/[^/]+/%a*$" ~= nil
    or name:find "^%w+%-[%a-]*loads?%f[%A]" ~= nil
    or name:find "^%w+%-[%a-]*stores?%f[%A]" ~= nil
end

---A number with no digit grouping, and either decimal mark.
---@param text string?
---@return number?
function names.number(text)
  local value, unit = moonstat.units.parse(text or "", text and text:match ",")
  return not unit and value or nil
end

return names
