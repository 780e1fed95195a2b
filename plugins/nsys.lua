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
    local log = require("moonstat.plugins.nsys.log").of_head(head, path)
    -- Without a table, only nsys's word that there was nothing to report makes this its log.
    return log.sections[1]
      or log.announced[1] and (head:find "SKIPPED: " or head:find "' stats report")
  end,

  read = function(source, request)
    local reader = is_database(source.head) and "export" or "tables"
    local tables = require("moonstat.plugins.nsys." .. reader)(source, request)
    local name = request.table
      and require("moonstat.plugins.nsys.reports").current_name(request.table)
    if name then tables[request.table] = tables[name] end
    return tables
  end,

  -- Headers carry their units, so no list of columns would do: `read` adds those that this needs.
  measurements = {
    columns = {},
    map = function(frame, source)
      return require("moonstat.plugins.nsys.measurements").of_report(frame, source)
    end,
  },
}
