-- The reports of GNU time: the default format, -v and -p, among any other output.
local moonstat = require "moonstat"

local COLUMNS = {
  "command",
  "elapsed",
  "user",
  "system",
  "cpu",
  "max_rss",
  "major_faults",
  "minor_faults",
  "voluntary_switches",
  "involuntary_switches",
  "swaps",
  "inputs",
  "outputs",
  "exit_status",
  "signal",
}
local UNITS = { elapsed = "s", user = "s", system = "s", cpu = "%", max_rss = "KiB" }
---The columns that are not metrics. Linux leaves `swaps` at zero.
local NON_METRICS = { command = true, swaps = true, exit_status = true, signal = true }

---@param head string
---@return any
local function detect(head)
  local function has(text) return head:find(text, 1, true) end
  return has 'Command being timed: "' and head:find "\n%s*User time %(seconds%): "
    or has "maxresident)k" and head:find "elapsed [%d?]+%%CPU %b()k *\n"
    or has "\nsys " and head:find "real +[%d.,]+ *\nuser +[%d.,]+ *\nsys +[%d.,]+"
end

---@param report table
---@return string?
local function failure(report)
  if report.signal then return "killed by signal " .. report.signal end
  return (report.exit_status or 0) ~= 0 and "exit status " .. report.exit_status or nil
end

---@param reports table[]
---@return moonstat.Frame
local function measurements(reports)
  local rows = {}
  for run, report in ipairs(reports) do
    local reason = failure(report)
    for _, name in ipairs(reason and { "elapsed" } or COLUMNS) do
      if reason or report[name] and not NON_METRICS[name] then
        rows[#rows + 1] = {
          benchmark = report.command,
          metric = name == "elapsed" and "time" or name,
          value = report[name],
          unit = UNITS[name],
          better = name:find "faults$" and "none" or nil, -- they vary with the page cache
          run = run,
          error = reason,
        }
      end
    end
  end
  return moonstat.frame(rows)
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local reports = require "moonstat.plugins.gnu-time.reports"(source)
  return {
    main = "runs",
    runs = moonstat.frame(reports, { columns = COLUMNS, meta = { units = UNITS } }),
    measurements = function() return measurements(reports) end,
  }
end

return {
  name = "gnu-time",
  description = "Reports of GNU time: the default format, -v and -p",
  priority = 40, -- where time ran another harness, that one's results are what is wanted
  keywords = { "Command being timed", "maxresident)k", "\nsys " },
  detect = detect,
  read = read,
}
