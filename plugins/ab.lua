-- ApacheBench: its report, the percentiles of -e and the requests of -g. All use the names that -g
-- gives the times, which are whole milliseconds except in -e.
local moonstat = require "moonstat"

local col, literal = moonstat.col, moonstat.literal

local REQUESTS = "^%W*starttime%W+seconds%W+ctime%W+dtime%W+ttime%W+wait"
local PERCENTILES = "^%W*Percentage served%W+Time in ms"
local TIMES = { "ttime", "ctime", "dtime", "wait" }
local LABELS = { ttime = "Total", ctime = "Connect", dtime = "Processing", wait = "Waiting" }

-- stylua: ignore
local RULES = {
  { pattern = "Server Hostname: +(%S+)", fields = { { "host", type = "text" } }, enter = false },
  { pattern = "%f[%w_](apr_[%l_]+: .*%))", fields = { "error" } },
  { pattern = "(Test aborted after %d+ failures)", fields = { "error" } },
  { pattern = "Percentage of the requests served", enter = "percentiles" },
}
-- stylua: ignore
for _, line in ipairs {
  { "port", "Server Port: +(%d+)" },
  { "path", "Document Path: +(%S+)" },
  { "concurrency", "Concurrency Level: +(%d+)" },
  { "requests", "Complete requests: +(%d+)" },
  { "failed", "Failed requests: +(%d+)" },
  { "non_2xx", "Non%-2xx responses: +(%d+)" },
  { "keep_alive", "Keep%-Alive requests: +(%d+)" },
  { "throughput", "Requests per second: +([%d.]+) " },
  { "time_per_request", "Time per request: +([%d.]+) %[ms%] %(mean%)" },
  { "transfer", "Transfer rate: +([%d.]+) %[Kbytes/sec%] received" },
} do
  RULES[#RULES + 1] = { pattern = line[2], fields = { line[1] }, extends = true }
end
for _, percent in ipairs { 50, 66, 75, 80, 90, 95, 98, 99 } do
  local pattern, fields = "%f[%d]" .. percent .. "%% +(%d+)%s*$", { "ttime_p" .. percent }
  RULES[#RULES + 1] = { pattern = pattern, within = "percentiles", fields = fields, extends = true }
end

local METRICS = {}
for index, name in ipairs(TIMES) do
  local metric = { name, unit = "ms", count = "requests", percentiles = "^" .. name .. "_p(%d+)$" }
  -- The shorter form is that of -S.
  for _, statistics in ipairs { "min mean stdev median max", "min mean max" } do
    local pattern, fields = "%f[%a]" .. LABELS[name] .. ":", {}
    for statistic in statistics:gmatch "%a+" do
      metric[statistic] = name .. "_" .. statistic
      pattern, fields[#fields + 1] = pattern .. " +([%d.]+)", metric[statistic]
    end
    RULES[#RULES + 1] = { pattern = pattern .. "%s*$", fields = fields, extends = true }
  end
  METRICS[index] = metric
end
METRICS[5] = { "time_per_request", unit = "ms", mean = "time_per_request", count = "requests" }
METRICS[6] = { "throughput", unit = "/s" }
METRICS[7] = { "transfer", unit = "KiB/s", better = "none" }
METRICS[8] = { "errors", better = "lower" }

---@param source moonstat.Source
---@return moonstat.Frame
local function read_reports(source)
  local runs = source:match { rules = RULES, unmatched = "ignore" }
  runs = runs:derive {
    url = "host and host .. (port and ':' .. port or '') .. (path or '') or path",
    ttime_median = "ttime_median or ttime_p50",
    -- An error page of another length is in both counts.
    errors = "max(failed, non_2xx or 0)",
    error = "error or not throughput and 'the report is incomplete' or nil",
  }
  if #runs:where "throughput and not ttime_mean" > 0 then
    source:warn(nil, "a report lacks its connection times, and may be truncated")
  end
  return runs:group_by("url", "concurrency"):number "run"
end

---@param rows moonstat.Frame
---@param source moonstat.Source
---@return moonstat.Frame
local function measurements(rows, source)
  if rows:has "ttime" then
    return rows:select(TIMES):unpivot(TIMES):derive { unit = literal "ms" }
  end
  local layout = { metrics = { { "ttime", unit = "ms", samples = "Time in ms" } } }
  if rows:has "url" then
    rows = rows:derive { persistent = "keep_alive ~= nil" }
    layout.benchmark, layout.metrics = "url", METRICS
    layout.parameters, layout.context = { "concurrency" }, { "persistent", "requests" }
  else
    rows = rows:derive { statistic = col "Percentage served" .. "%", count = literal(nil) }
  end
  return (source:measurements(rows, layout))
end

return {
  name = "ab",
  description = "ApacheBench: its report, the percentiles of -e, and each request's times from -g",
  keywords = { "starttime", "Percentage served", "Concurrency Level:", "This is ApacheBench" },
  detect = function(head)
    if head:find(REQUESTS) or head:find(PERCENTILES) then return true end
    if head:find '^%s*[%[{]%s*[{"]' then return false end -- JSON may quote a report
    return head:find "Concurrency Level: +%d" and head:find "Complete requests: +%d"
      or head:find "This is ApacheBench" and head:find "apr_[%l_]+: [^\n]*%)"
  end,
  read = function(source, request)
    local first = source:lines()() or ""
    if first:find(PERCENTILES) then return source:csv() end
    if not first:find(REQUESTS) then return read_reports(source) end
    return source:csv { columns = request.columns }
  end,
  measurements = { columns = TIMES, map = measurements },
}
