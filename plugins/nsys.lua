-- The reports of `nsys stats` (NVIDIA Nsight Systems), as files or in a log, and its SQLite export.

---@param head string
---@return boolean
local function is_database(head) return head:sub(1, 16) == "SQLite format 3\0" end

---@type moonstat.Plugin
return {
  name = "nsys",
  description = "Nsight Systems: nsys stats reports in any format, logs of them, and SQLite exports",

  -- stylua: ignore
  keywords = {
    "stats report", ".sqlite", "Total Time", "Total Proj Time", "RangeStack", "CorrI", "QCount",
    "Kernel Dur", "Migration Size", "PeerRank", "StdDev", "Operations", "CPU Instruction Address",
    "_sum):", "_trace):", "SQLite format 3",
  },
  detect = function(head, path)
    if is_database(head) then
      return require("moonstat.plugins.nsys.schema").is_export(head, path)
    end
    local log = require("moonstat.plugins.nsys.log").of_head(head, "")
    return #log.sections > 0 or #log.announced > 0
  end,

  read = function(source, request)
    if is_database(source.head) then
      return require "moonstat.plugins.nsys.export"(source, request)
    end
    return require "moonstat.plugins.nsys.tables"(source, request)
  end,

  -- Headers carry their units, so no list of columns would do: `read` adds those that this needs.
  measurements = {
    columns = {},
    map = function(frame, source)
      return require("moonstat.plugins.nsys.measurements").of_report(frame, source)
    end,
  },
}
