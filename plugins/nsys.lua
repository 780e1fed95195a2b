-- The reports of `nsys stats` (NVIDIA Nsight Systems), as files or in a log.

-- Headers carry their units, so the mapping cannot list them. It asks for this one instead.
local MEASURED = "(measured)"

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

  read = function(source, request)
    local wish = { table = request.table, columns = request.columns }
    for _, name in ipairs(request.columns or {}) do
      wish.measurements = wish.measurements or name == MEASURED
    end
    return require "moonstat.plugins.nsys.tables"(source, wish)
  end,

  measurements = {
    columns = { MEASURED },
    map = function(frame, source)
      return require("moonstat.plugins.nsys.measurements").of_report(frame, source)
    end,
  },
}
