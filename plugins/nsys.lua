-- The reports of `nsys stats` (NVIDIA Nsight Systems), as files or in a log.

-- Every report or log has one of these. They spare other files a closer look.
-- stylua: ignore
local HINTS = {
  "stats report", ".sqlite", "Total Time", "Total Proj Time", "RangeStack", "CorrI", "QCount",
  "Kernel Dur", "Migration Size", "PeerRank", "StdDev", "Operations", "CPU Instruction Address",
  "_sum):", "_trace):",
}

---@type moonstat.Plugin
return {
  name = "nsys",
  description = "Nsight Systems: nsys stats reports as CSV, TSV, JSON or columns, and logs of them",

  detect = function(head)
    for _, hint in ipairs(HINTS) do
      if head:find(hint, 1, true) then
        local log = require("moonstat.plugins.nsys.log").of_head(head, "")
        return #log.sections > 0 or #log.announced > 0
      end
    end
    return false
  end,

  read = function(source, request) return require "moonstat.plugins.nsys.tables"(source, request) end,

  -- Headers carry their units, so no list of columns would do: `read` adds those that this needs.
  measurements = {
    columns = {},
    map = function(frame, source)
      return require("moonstat.plugins.nsys.measurements").of_report(frame, source)
    end,
  },
}
