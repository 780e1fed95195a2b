-- Files that are parsed together give what they do one by one. Form feeds separate them.
local alike = require "moonstat.input.alike"
local core = require "moonstat.core"
local harness = require "harness"
local moonstat = require "moonstat"

local MANY = 36 -- enough for a second thread
local fits, small_texts = alike.fits, core.small_texts

return harness.target("files", function(input)
  local contents, paths = {}, {}
  for content in input:gmatch "[^\f]+" do
    contents[#contents + 1] = content
  end
  if not contents[2] then return end
  for number = 1, #input % 32 == 0 and MANY or math.min(#contents, MANY) do
    paths[number] = harness.file("file" .. number, contents[(number - 1) % #contents + 1])
  end
  local function read(threads)
    local options = { table = #input % 2 == 1 and "measurements" or nil, threads = threads }
    return harness.attempt(moonstat.read, paths, options)
  end
  local together, failure = read(2)
  alike.fits, core.small_texts = function() return false end, function() return {} end
  local frame, message = read(1)
  alike.fits, core.small_texts = fits, small_texts
  if failure and message then return end -- of several bad files, any may be the one reported
  harness.expect_same(
    "depends on the other files",
    harness.outcome(together, failure),
    frame,
    message
  )
end)
