-- The ten slowest kinds of range in an NVTX trace, below the top level.
local moonstat = require "moonstat"
local col = moonstat.col

local ranges = moonstat.read(arg[1], { columns = { "Name", "Lvl", "Duration (ns)" } })
local slowest = ranges
  :where("Lvl > 0")
  :derive({ ms = col "Duration (ns)" / 1e6 })
  :group_by("Name")
  :summarize("ms", { "n", "mean", "p99" })
  :sort("-mean")
  :head(10)
print(slowest)
