-- The final reports of sysbench 0.4 to 1.1, among any other output.
local moonstat = require "moonstat"

local NUMBER, RATE = " +(%d[%d.]*)", " +%(([%d.]+) per sec"
local DURATION = " +(%d[%d.]*m?s?)%s*$"
-- Each adds to the report: its pattern, its fields, and the test that prints it.
-- stylua: ignore
local LINES = {
  { "Prime numbers limit: (%d+)", { "max_prime" }, "cpu" },
  { "Maximum prime number checked in CPU test: (%d+)", { "max_prime" }, "cpu" },
  { "events per second:" .. NUMBER, { "throughput" }, "cpu" },
  { "block size: (%d+%a*)", { "block_size" } },
  { "Memory block size: (%d+%a*)", { "block_size" } },
  { "Block size (%d[%d.]*%a*)", { "block_size" } },
  { "operation: (%l+)%s*$", { "operation" } },
  { "Memory operations type: (%l+)", { "operation" } },
  { "scope: (%l+)%s*$", { "scope" } },
  { "Memory scope type: (%l+)", { "scope" } },
  { "Total operations: %d+ %( *([%d.]+) per second", { "throughput" }, "memory" },
  { "Operations performed: %d+ %( *([%d.]+) ops/sec", { "throughput" }, "memory" },
  { "[%d.]+ Mi?B transferred %(([%d.]+) Mi?B/sec", { "bandwidth" }, "memory" },
  { "Extra file open flags: (.-)%s*$", { "flags" } },
  { "(%S+) total file size", { "file_size" } },
  { "Doing (%l+ [%l/]+ ?[%l()]*) test", { "mode" }, "fileio", within = "files" },
  { "Doing thread subsystem", {}, "threads" },
  { "Doing mutex", {}, "mutex" },
  { "reads/s:" .. NUMBER, { "reads" }, "fileio" },
  { "writes/s:" .. NUMBER, { "writes" } },
  { "fsyncs/s:" .. NUMBER, { "fsyncs" } },
  { "read, MiB/s:" .. NUMBER, { "read_bandwidth" } },
  { "written, MiB/s:" .. NUMBER, { "write_bandwidth" } },
  { "read: +IOPS=([%d.]+) ([%d.]+) MiB/s", { "reads", "read_bandwidth" }, "fileio" },
  { "write: +IOPS=([%d.]+) ([%d.]+) MiB/s", { "writes", "write_bandwidth" } },
  { "fsync: +IOPS=([%d.]+)", { "fsyncs" } },
  { "Read .* Total transferred .*%(([%d.]+)(%a?)b/sec", { "bandwidth", "prefix" }, "fileio" },
  { "([%d.]+) Requests/sec executed", { "throughput" } },
  { "read: +(%d+)%s*$", { "read_queries" } },
  { "write: +(%d+)%s*$", { "write_queries" } },
  { "transactions: +%d+" .. RATE, { "throughput" }, "oltp" },
  { "queries: +%d+" .. RATE, { "queries" } },
  { "read/write requests: +%d+" .. RATE, { "requests" } },
  { "ignored errors: +(%d+) +%(", { "errors" } },
  { "deadlocks: +(%d+) +%(", { "errors" } },
  { "reconnects: +(%d+) +%(", { "reconnects" } },
  { "events/s %(eps%):" .. NUMBER, { "throughput" } },
  { "total time:" .. NUMBER .. "s", { "elapsed" } },
  { "time elapsed:" .. NUMBER .. "s", { "elapsed" } },
  { "total number of events:" .. NUMBER, { "events" } },
  { "min:" .. DURATION, { "min" }, enter = false },
  { "avg:" .. DURATION, { "avg" } },
  { "max:" .. DURATION, { "max" } },
  { "FATAL: (.-)%s*$", { "error" }, enter = "failed" },
}
-- stylua: ignore
local RULES = {
  { pattern = "^%s*Number of threads: (%d+)", fields = { "threads" }, enter = false },
  { pattern = "^%s*Using %a+ I/O mode", enter = "files" },
  { pattern = "^%s*Threads fairness", count = "ended", clear = { "script" }, enter = false },
  { pattern = "^%s*FATAL: ", within = "failed" }, -- every thread says it
  { pattern = "percentile:", within = "tail", warn = "only a report's first percentile is read" },
  { pattern = "^[%sa-z.]*(%d[%d.]*)t?h? percentile:" .. DURATION, fields = { "percent", "percentile" }, extends = true, enter = "tail" },
  { pattern = "^.*sysbench.*[%s/](oltp_[%l_]+)[%s.]", context = { "script" } },
}
for _, line in ipairs(LINES) do
  local rule =
    { pattern = "^%s*" .. line[1], fields = line[2], within = line.within, extends = true }
  rule.set, rule.enter = line[3] and { test = line[3] }, line.enter
  RULES[#RULES + 1] = rule
end

-- stylua: ignore
local LAYOUT = {
  benchmark = "test",
  parameters = { "threads", "max_prime", "block_size", "operation", "mode", "mix" },
  context = { "script", "scope", "file_size", "flags" },
  metrics = {
    { "throughput", unit = "/s" },
    { "latency", unit = "ms", count = "events", mean = "avg", min = "min", max = "max", percentiles = "^p([%d.]+)$" },
    { "queries", unit = "/s" }, { "requests", unit = "/s" }, { "errors" }, { "reconnects", better = "lower" },
    { "reads", unit = "/s" }, { "writes", unit = "/s" }, { "fsyncs", unit = "/s" },
    { "bandwidth", unit = "MiB/s" }, { "read_bandwidth", unit = "MiB/s" }, { "write_bandwidth", unit = "MiB/s" },
    { "elapsed", unit = "s", better = "none" }, -- usually a setting
  },
}
local MEBIBYTES = { [""] = 2 ^ -20, K = 2 ^ -10, M = 1, G = 2 ^ 10, T = 2 ^ 20 }

---@param cell string|number|nil in milliseconds, but for the seconds of early 0.4
---@return number?
local function milliseconds(cell)
  local number, unit = tostring(cell):match "^([%d.]+)(%a*)$"
  return number and tonumber(unit == "s" and number .. "e3" or number)
end

---A report does not name its OLTP script, but the queries of a transaction tell most apart.
---@param reads number
---@param writes number
---@param events number
---@return string?
local function mix_of(reads, writes, events)
  if reads > 0 and writes > 0 then return "read-write" end
  if reads + writes == 0 then return nil end
  local kind = reads > 0 and "read" or "write"
  return reads + writes < 1.5 * events and "one " .. kind or kind .. "-only"
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local reports, fields = {}, {}
  for name in ("min avg max percent percentile block_size file_size flags"):gmatch "%S+" do
    fields[#fields + 1] = { name, type = "text" }
  end
  for name in ("elapsed events throughput bandwidth read_queries write_queries"):gmatch "%S+" do
    fields[#fields + 1] = { name, type = "number" }
  end
  local rows = source:match { rules = RULES, fields = fields, unmatched = "ignore", line = "line" }
  for report in rows:rows() do
    if report.events or report.throughput or report.threads or report.error then
      if not (report.events or report.throughput) then
        report.error = report.error or "the test did not finish"
      end
      if not (report.max or report.error) then
        source:warn(report.line, "this report is incomplete")
      end
      report.min, report.avg = milliseconds(report.min), milliseconds(report.avg)
      report.max = milliseconds(report.max)
      -- Some builds print zero for a percentile that they did not compute.
      local percentile = milliseconds(report.percentile)
      if percentile and (percentile > 0 or (report.min or 0) == 0) then
        report["p" .. report.percent] = percentile
      end
      if report.test == "fileio" and report.bandwidth then
        report.bandwidth = report.bandwidth * (MEBIBYTES[report.prefix or ""] or (0 / 0))
      end
      local events = report.events or 0
      -- With --skip-trx, early versions count events but no transactions.
      if events > 0 and (report.elapsed or 0) > 0 and (report.throughput or 0) == 0 then
        report.throughput = events / report.elapsed
      end
      report.mix = mix_of(report.read_queries or 0, report.write_queries or 0, events)
      report.test, report.run = report.test or "default", #reports + 1
      report.percent, report.percentile, report.prefix, report.ended = nil, nil, nil, nil
      reports[#reports + 1] = report
    end
  end
  if #reports == 0 then source:fail(nil, "found no report of sysbench") end
  return { reports = moonstat.frame(reports) }
end

return {
  name = "sysbench",
  description = "Reports of sysbench: cpu, memory, fileio, threads, mutex and OLTP",
  keywords = { "total number of events:", "Running the test with following options" },
  detect = function(head)
    return head:find "\n%s*total number of events: +%d"
      or head:find "Running the test with following options:%s+Number of threads: %d"
  end,
  read = read,
  measurements = {
    map = function(reports, source) return (source:measurements(reports, LAYOUT)) end,
  },
}
