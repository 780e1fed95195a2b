-- Detection and the bundled plugins: reads one input in every way that its format allows.
local harness = require "harness"
local moonstat = require "moonstat"

local function read_profile(path, options)
  local profile = moonstat.profile.read(path, options)
  return moonstat.profile.flat(profile), moonstat.profile.tree(profile)
end

return harness.target("formats", function(input)
  local path = harness.file("input", input)
  local main = harness.attempt(moonstat.read, path, {})
  harness.expect_no_address(main)
  for _, name in ipairs(main and main.meta.tables or { "measurements" }) do
    if not main or name ~= main.meta.table then
      harness.expect_no_address((harness.attempt(moonstat.read, path, { table = name })))
    end
  end
  if main and main:has "stack" then harness.attempt(read_profile, path, {}) end
end)
