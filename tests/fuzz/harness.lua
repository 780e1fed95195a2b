-- What the targets in Lua share. Where $FUZZ_FINDINGS names a folder, the shortest input for each
-- fault goes there, and the run goes on.
local core = require "moonstat.core"
local lfs = require "lfs"
local reader = require "moonstat.input.reader"

local harness = {}

local SLOW_SECONDS = 2
local findings = os.getenv "FUZZ_FINDINGS"
local folder = os.getenv "FUZZ_SCRATCH" or "build"
lfs.mkdir(folder)

local target, input
local shortest = {}

local function write(path, content)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(content))
  return path
end

function harness.file(name, content) return write(folder .. "/" .. name, content) end

local function report(fault, details)
  if not findings then error("there is no fault: " .. fault .. (details or ""), 0) end
  fault = fault:gsub("tests/fuzz/%a+%.lua:%d+: ", ""):gsub(folder:gsub("%p", "%%%0"), "")
  local place = fault:match "[%w/_-]+%.lua:%d+" or fault:gsub("'.-'", ""):gsub("%d", ""):sub(1, 120)
  if #input >= (shortest[place] or math.huge) then return end
  shortest[place] = #input
  local path = write(("%s/%s-%s"):format(findings, target, place:gsub("%W+", "-")), input)
  write(path .. ".txt", fault .. (details or "") .. "\n")
end

-- Calls a function that reads files. Only an error about one of them may stop it, or else one that
-- the pattern `allowed` finds. Gives the result, or nil and the message.
function harness.attempt(action, paths, options, allowed)
  local started = os.clock()
  options.quiet, options.threads = true, options.threads or 1
  local done, result = pcall(action, paths, options)
  if os.clock() - started > SLOW_SECONDS then report "too slow" end
  if done then return result end
  local message = tostring(result)
  -- An internal error in a plugin does not start with the path.
  local is_expected = message:sub(1, #folder) == folder or allowed and message:find(allowed)
  local is_bug = message:find "%[moonstat%] " and not input:find "%[moonstat%] " -- unless quoted
  if is_bug or not is_expected then report(message) end
  return nil, message
end

-- All that a user can tell from what `attempt` gives, as text.
function harness.outcome(frame, message)
  if not frame then return message end
  local lines = {}
  for _, name in ipairs(frame:names()) do
    local unit = frame.meta.units and frame.meta.units[name]
    lines[#lines + 1] = ("%s: %s %s"):format(name, frame:column(name).type, unit or "")
  end
  for _, kind in ipairs { "warnings", "notes" } do
    for _, entry in ipairs(frame[kind]) do
      lines[#lines + 1] = ("%s: %s:%s: %s"):format(kind, entry.file, entry.line, entry.message)
    end
  end
  return table.concat(lines, "\n") .. "\n" .. frame:format "csv"
end

-- A list or an object in place of a name must not be turned into text by `tostring`.
function harness.expect_no_address(frame)
  local outcome = frame and not input:find(": 0x", 1, true) and harness.outcome(frame) or ""
  if outcome:find "table: 0x" or outcome:find "userdata: 0x" then
    report(frame.meta.format .. " shows an address", "\n" .. outcome)
  end
end

-- Reports a fault unless `outcome` is that of the frame or the message.
function harness.expect_same(fault, outcome, frame, message)
  local expected = harness.outcome(frame, message)
  if outcome == expected then return end
  local subject = frame and frame.meta.inputs[1] and frame.meta.inputs[1].format or "an error"
  report(subject .. " " .. fault, "\n" .. expected .. "\n-- became --\n" .. outcome)
end

-- Expects the same of `read` in one block and in tiny ones on several threads.
function harness.read_in_blocks(read)
  local frame, message = read(1)
  reader.block_size = 1 + #input % 61
  core.kernels(#input % 3 == 0)
  local outcome = harness.outcome(read(2 + #input % 2))
  reader.block_size = nil
  core.kernels(false)
  harness.expect_same("depends on the blocks", outcome, frame, message)
end

-- Makes the function that script.c calls with each input.
function harness.target(name, check)
  return function(bytes)
    target, input = name, bytes
    check(bytes)
  end
end

return harness
