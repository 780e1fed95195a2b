-- The reports of wrk and wrk2. `Req/Sec` is of one thread, and so is left out.
local moonstat = require "moonstat"

local col = moonstat.col

---@param name string
---@return moonstat.Field # in seconds
local function time(name) return { name, type = "quantity" } end

local TIME = "(%d[%d.]*%l+)"
-- A section is named for the columns of its percentiles.
-- stylua: ignore
local RULES = {
  { pattern = "Running (%d%S*) test @ (%S+)", fields = { { "duration", type = "text" }, "url" }, enter = false },
  { pattern = "(unable to connect to %S+:%S+.*)", fields = { "error" } },
  { pattern = "(%d+) threads and (%d+) connections", fields = { "threads", "connections" }, extends = true },
  { pattern = "Latency +" .. TIME .. " +" .. TIME .. " +" .. TIME .. " +%S+%%",
    fields = { time "mean", time "stdev", time "max" }, extends = true },
  { pattern = "Latency Distribution.*Uncorrected", enter = "uncorrected_p" },
  { pattern = "Latency Distribution", enter = "p" },
  { pattern = "Total count *= *(%d+)", within = "p", fields = { "recorded" }, extends = true },
  { pattern = "(%d+) requests in " .. TIME .. ",", fields = { "requests", time "elapsed" }, extends = true, enter = false },
  { pattern = "Socket errors: connect (%d+), read (%d+), write (%d+), timeout (%d+)",
    fields = { "connect_errors", "read_errors", "write_errors", "timeouts" }, extends = true },
  { pattern = "Non%-2xx or 3xx responses: +(%d+)", fields = { "error_responses" }, extends = true },
  { pattern = "Socket errors:", warn = "the counts of errors cannot be read" },
  { pattern = "Requests/sec: +(%d+%.%d%d)", fields = { "throughput" }, extends = true },
  { pattern = "Transfer/sec: +([%d.]+%u?B)", fields = { { "transfer", type = "text" } }, extends = true },
  { pattern = "%f[%w]wrk2? .*%f[%S](%S+%.lua)", context = { "script" } },
  { pattern = "%f[%w]wrk2? +%-", clear = { "script" } },
}
for _, percent in ipairs { "50", "75", "90", "95", "99", "99.9", "99.99", "99.999" } do
  local pattern = ("%%f[%%S]%s%%.?0*%%%% +%s%%s*$"):format(percent:gsub("%.", "%%."), TIME)
  for _, prefix in ipairs { "p", "uncorrected_p" } do
    RULES[#RULES + 1] =
      { pattern = pattern, within = prefix, fields = { time(prefix .. percent) }, extends = true }
  end
end

-- stylua: ignore
local LAYOUT = {
  benchmark = "url",
  parameters = { "threads", "connections" },
  context = { "duration", "script" },
  metrics = {
    { "latency", unit = "s", mean = "mean", stdev = "stdev", max = "max", percentiles = "^p([%d.]+)$",
      count = col "recorded" | col "requests" },
    { "uncorrected_latency", unit = "s", percentiles = "^uncorrected_p([%d.]+)$" },
    { "throughput", unit = "/s" },
    { "transfer", unit = "B/s", better = "none" }, -- smaller responses are no regression
    { "errors", better = "lower" },
  },
}

---@param text string in which a KB is 1024 bytes
---@return number?
local function bytes(text)
  local value, unit = moonstat.units.parse((text:gsub("(%u)B", "%1iB")))
  return value and unit and moonstat.units.convert(value, unit, "B")
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local runs = source:match { rules = RULES, unmatched = "ignore" }
  runs = runs:derive {
    transfer = col("transfer"):map(bytes),
    -- Errors are printed only if there are some.
    errors = "throughput and (error_responses or 0) + (connect_errors + read_errors + write_errors + timeouts or 0)",
    error = "error or requests == 0 and 'no request completed' or not throughput and 'the report is incomplete' or nil",
  }
  runs = runs:group_by("url", "threads", "connections", "duration", "script"):number "run"
  local filled = {}
  for _, name in ipairs(runs:names()) do
    if #runs:where(col(name)) > 0 then filled[#filled + 1] = name end
  end
  local function measurements() return (source:measurements(runs, LAYOUT)) end
  -- A script's `done` may print a table of its own.
  local dialect = moonstat.sniff_csv(source.head)
  local has_table = dialect
    and #dialect.names > 1
    and dialect.row_count >= 3
    and dialect.regularity == 1
  local main = has_table and function() return source:read_as "csv" end or "runs"
  return { main = main, runs = runs:select(filled), measurements = measurements }
end

return {
  name = "wrk",
  description = "The reports of wrk and wrk2",
  keywords = { "Thread Stats", " threads and " },
  detect = function(head)
    if head:find '^%s*[%[{]%s*[{"]' then return false end -- JSON may quote a report
    return head:find "Thread Stats +Avg +Stdev"
      or head:find "Running %d%S* test @ [^\n]*\n[^\n]*%d threads and %d"
  end,
  read = read,
}
