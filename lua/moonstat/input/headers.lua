-- What the name of a plain table's column suggests about it.
local list = require "moonstat.util.list"
local units = require "moonstat.util.units"

local headers = {}

---@param name string
---@return string[] # in lower case, with camelCase split
function headers.words(name)
  local words = {}
  for word in name:gsub("(%l)(%u)", "%1 %2"):lower():gmatch "%w+" do
    words[#words + 1] = word
  end
  return words
end

---@param words string
---@return table<string, true>
function headers.set_of(words) return list.set(headers.words(words)) end

local set_of = headers.set_of

-- A numeric column whose name ends in one of these is a setting, not a result.
local SETTINGS = set_of [[
  threads thread nthreads size n procs nprocs np processes cores cpus gpus nodes ranks rank workers
  jobs streams clients connections concurrency batch batchsize blocksize level depth width height
  length dim rows cols version commit device config timeout limit model
]]
-- These only number or describe the samples.
local ANNOTATIONS = set_of [[
  iteration iter rep repetition repeat trial sample round index i id seed pid tid timestamp date
  datetime comment note notes column1
]]
headers.KEYS = set_of "benchmark name version commit revision hash sha tag"
local QUALIFIED_KEYS = set_of "name version revision" -- but `ns_per_hash` is a result

---@param name string
---@return boolean
function headers.is_setting(name)
  local stem, unit = units.public.split_header(name)
  local words = headers.words(stem)
  if unit then return #words == 1 and words[1] == "size" end
  return SETTINGS[words[#words] == "count" and words[#words - 1] or words[#words]] or false
end

---@param name string
---@return boolean
function headers.is_annotation(name)
  local words = headers.words(name)
  local numbered = #words == 2 and (words[2] == "id" or words[2] == "index" or words[2] == "number")
  return (#words == 1 or numbered) and (ANNOTATIONS[words[1]] or numbered and words[1] == "run")
    or false
end

local CODES = set_of "status exit exitcode response http return error rc"
local MOMENTS = set_of [[
  start started end ended begin finish finished created updated at unix epoch stamp timestamp ts date
]]
local SHAPES = set_of "shape shapes dims dimensions sizes grid block strides args params range"

local POSITIONS = set_of [[
  step steps epoch frame tick iteration iter sample offset generation no num number idx index seed
]]

---Whether a column may say how far a run had come, so that its rows are samples of that run.
---@param name string
---@return boolean
function headers.is_position(name) return POSITIONS[table.remove(headers.words(name))] or false end

---What kind of number that measures nothing a column may hold, by its name.
---@param name string
---@return "id"|"code"|"moment"|"time"|nil
function headers.label_kind(name)
  local words = headers.words((units.public.split_header(name)))
  local first, last = words[1], words[#words]
  if last == "id" or last == "pid" or last == "tid" then return "id" end
  if last == "code" and (#words == 1 or CODES[words[#words - 1]]) then return "code" end
  if last == "status" or #words == 1 and (first == "rc" or first == "exitcode") then
    return "code"
  end
  if MOMENTS[first] or MOMENTS[last] then return "moment" end
  return #words == 1 and (first == "time" or first == "t" or first == "seconds") and "time" or nil
end

---Whether a list of numbers under this name describes the work, and is not its samples.
---@param name string
---@return boolean
function headers.is_shape(name)
  local words = headers.words(name)
  return SHAPES[words[#words]] or headers.is_setting(name)
end

---@type table<string, boolean> by name, since each file of a folder asks again
local are_keys = {}

---Whether a column names things, so that `1.10` and `1.1` must stay apart.
---@param name string
---@return boolean
function headers.is_key(name)
  if are_keys[name] == nil then
    local words = headers.words(name)
    are_keys[name] = #words == 1 and headers.KEYS[words[1]]
      or QUALIFIED_KEYS[words[#words]]
      or false
  end
  return are_keys[name]
end

return headers
