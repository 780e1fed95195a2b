-- Each bundled plugin gives the same table, however its input is shared among threads.
local harness = require "harness"
local moonstat = require "moonstat"

return harness.target("threads", function(input)
  local path = harness.file("input", input)
  harness.read_in_blocks(
    function(threads) return harness.attempt(moonstat.read, path, { threads = threads }) end
  )
end)
