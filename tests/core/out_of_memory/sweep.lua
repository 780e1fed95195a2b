-- Runs a job again and again while one allocation after another fails. It prints each outcome that
-- is neither the usual result nor a clear error, and then the number of errors that were clear.
-- Usage, in a build with MS_CHECKED: moonstat sweep.lua JOB FOLDER ATTEMPTS
local core = require "moonstat.core"
local lfs = require "lfs"
local reader = require "moonstat.input.reader"

local name, folder, attempts = arg[1], arg[2], tonumber(arg[3])
local action, output = dofile((arg[0]:gsub("sweep", "jobs")))[name](folder)

-- Small inputs then take several blocks and threads.
reader.block_size = 1500
core.threads(2)

local function count_entries(path)
  local count = 0
  for _ in lfs.dir(path) do
    count = count + 1
  end
  return count
end

local function describe(result)
  if output then
    local file <close> = assert(io.open(output, "rb"))
    os.remove(output)
    return file:read "a"
  end
  if type(result) == "string" then return result end
  local parts = { result:format "json" }
  for _, column in ipairs(result:names()) do
    local unit = (result.meta.units or {})[column]
    parts[#parts + 1] = ("%s %s"):format(result:column(column).type, unit)
  end
  for _, remarks in ipairs { result.warnings, result.notes } do
    for _, remark in ipairs(remarks) do
      parts[#parts + 1] = ("%s: %s"):format(remark.line, remark.message)
    end
  end
  return table.concat(parts, "\n")
end

local function first_difference(expected, actual)
  local next_expected = expected:gmatch "[^\n]*"
  for line in actual:gmatch "[^\n]*" do
    if line ~= next_expected() then return ("%q"):format(line:sub(1, 200)) end
  end
  return "it ends early"
end

local usual = describe(action())
collectgarbage()
local files, descriptors = count_entries(folder), count_entries "/proc/self/fd"
local refusals = 0

local function fault_of(done, result)
  if done then
    local outcome = describe(result)
    return outcome ~= usual and "another result: " .. first_difference(usual, outcome)
  end
  if not tostring(result):find "not enough memory" then return "an unclear error: " .. result end
  refusals = refusals + 1
  return count_entries(folder) ~= files and "a file is left behind"
end

-- Lua collects garbage and tries again, so it takes two failures in a row to make it raise.
local PLANS = { { "core", 1 }, { "core", 1 << 30 }, { "lua", 2 } }

for _, plan in ipairs(PLANS) do
  local heap, count = table.unpack(plan)
  local total, _, result = core.fail_allocations(heap, 0, 0, action)
  assert(describe(result) == usual, "the job does not repeat itself")
  local step = heap == "core" and 1 or total // attempts + 1
  for first = 1, total, step do
    local fault = fault_of(select(2, core.fail_allocations(heap, first, count, action)))
    if fault then print(("%s allocation %d of %d: %s"):format(heap, first, total, fault)) end
  end
end

if describe(action()) ~= usual then print "the result has changed for good" end
collectgarbage()
if count_entries "/proc/self/fd" ~= descriptors then print "a file is left open" end
print(refusals)
