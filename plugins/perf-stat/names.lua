-- The words that perf uses in all its variants: events, units, and the ids of CPUs and their
-- groups.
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
names.UNITS = set_of "msec ns us usec sec Joules Watts mWatts MiB MB Bytes bytes MHz M C 'C"
names.TIMESTAMP = "%d+%." .. ("%d"):rep(9)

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
  core = "^S%d+%-?D?%d*%-C%d+$",
  die = "^S%d+%-D%d+$",
  socket = "^S%d+$",
  node = "^N%d+$",
  cache = "^S%d+%-D%d+%-L%d+%-ID%d+$",
  cluster = "^S%d+%-D%d+%-CLS%-?%d+$",
}

---What a word such as `CPU3` or `S0-D0-C1` names. Threads have no such fixed shape.
---@param word string
---@return string? column
---@return string|integer|nil cell
function names.id(word)
  if not word:find "^[CSN]" then return nil end
  local cpu = word:match "^CPU(%d+)$"
  if cpu then return "cpu", tonumber(cpu) end
  for column, pattern in pairs(ID_PATTERNS) do
    if word:find(pattern) then return column, word end
  end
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
function names.decimal(text)
  if not (text and (text:find "^%-?%d+$" or text:find "^%-?%d+[.,]%d+$")) then return nil end
  return tonumber((text:gsub(",", ".")))
end

---Whether a word stands in place of a metric's value.
---@param word string
---@return boolean
function names.is_placeholder(word)
  return word == "" or word == "none" or word:find "^%-?nan$" ~= nil or word:find "^%-?inf$" ~= nil
end

return names
