-- Reads one input in every way that its format allows. Only an error about the input may stop that.
-- Where $FUZZ_FINDINGS names a folder, the shortest input for each fault goes there, and the run
-- goes on.
local lfs = require "lfs"
local moonstat = require "moonstat"

local SLOW_SECONDS = 2
local findings = os.getenv "FUZZ_FINDINGS"
local folder = os.getenv "FUZZ_SCRATCH" or "build"
local path = folder .. "/input"
lfs.mkdir(folder)

local function write(name, content)
  local file <close> = assert(io.open(name, "wb"))
  assert(file:write(content))
end

local shortest = {}

local function report(input, fault)
  if not findings then error("there is no fault: " .. fault, 0) end
  fault = fault:gsub("tests/fuzz/formats.lua:%d+: ", "")
  local place = fault:match "[%w/_-]+%.lua:%d+" or fault:gsub("'.-'", ""):gsub("%d", ""):sub(1, 120)
  if #input >= (shortest[place] or math.huge) then return end
  shortest[place] = #input
  local name = findings .. "/formats-" .. place:gsub("%W+", "-")
  write(name, input)
  write(name .. ".txt", fault .. "\n")
end

local function attempt(input, name)
  local started = os.clock()
  local done, result = pcall(moonstat.read, path, { table = name, quiet = true, threads = 1 })
  if os.clock() - started > SLOW_SECONDS then report(input, "too slow") end
  if done then return result end
  local message = tostring(result)
  -- An internal error in a plugin does not start with the path.
  if message:sub(1, #path + 1) ~= path .. ":" then
    report(input, message)
  elseif message:find "%[moonstat%] " then
    report(input, message:sub(#path + 3))
  end
end

return function(input)
  write(path, input)
  local main = attempt(input, nil)
  for _, name in ipairs(main and main.meta.tables or { "measurements" }) do
    if not main or name ~= main.meta.table then attempt(input, name) end
  end
end
