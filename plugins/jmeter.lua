-- JMeter's results, with a row for each request, and the tables that its reports save.
local moonstat = require "moonstat"

local col, literal = moonstat.col, moonstat.literal

local HEADERLESS = "^" .. ("%d"):rep(13) .. ",%d+,[^\n]*,%a*,[tf][ra][ul]s?e,"
local ENTITIES = { amp = "&", lt = "<", gt = ">", quot = '"', apos = "'" }
-- Indented samples are parts of the one above.
-- stylua: ignore
local XML = {
  { pattern = '^<%a*[sS]ample t="(%d+)".- ts="(%d+)" s="(%a+)" lb="([^"]*)"',
    fields = { "elapsed", "timeStamp", "success", { "label", type = "text" } } },
  { pattern = "^<%a*[sS]ample ", warn = "the sample lacks one of t, ts, s and lb" },
}
-- The summariser prints the last interval with `+`, and the totals so far with `=`.
local TOTALS =
  "= +(%d+) in +[%d:.,s]+ = +([%d.,]+)/s Avg: +(%d+) Min: +(%d+) Max: +(%d+) Err: +(%d+)"
local INTERVAL = "%+ +%d+ in +[%d:.,s]+ = +[%d.,]+/s Avg: "
-- The columns of a file without a header, and the keys that older reports have for one.
-- stylua: ignore
local NAMES = {
  column1 = "timeStamp", column2 = "elapsed", column3 = "label", column8 = "success",
  sampler_label = "Label", aggregate_report_count = "# Samples", average = "Average",
  aggregate_report_median = "Median", aggregate_report_min = "Min", aggregate_report_max = "Max",
  aggregate_report_stddev = "Std. Dev.", ["aggregate_report_error%"] = "Error %",
  aggregate_report_rate = "Throughput",
}
local THROUGHPUT, ERRORS = { "throughput", unit = "/s" }, { "errors", better = "lower" }

---@param rows moonstat.Frame
---@param source moonstat.Source
---@return moonstat.Frame
local function measure_report(rows, source)
  local function fraction(cell) -- older versions write no percent sign
    local digits, sign = cell:gsub(",", "."):match "^(.-) ?(%%?)$"
    return tonumber(digits) and tonumber(digits) / (sign == "%" and 100 or 1)
  end
  local errors = (col("Error %"):tostring():map(fraction) * col "# Samples" + 0.5):floor()
  -- stylua: ignore
  local latency = {
    "latency", unit = "ms", count = "# Samples", mean = "Average", stdev = "Std. Dev.",
    median = "Median", min = "Min", max = "Max", percentiles = "([%d.]+)%%[ _]?[Ll]ine$",
  }
  local layout = { benchmark = "Label", instance = true, metrics = { latency, THROUGHPUT, ERRORS } }
  rows = rows:derive { errors = errors, throughput = col "Throughput" }
  return (source:measurements(rows, layout))
end

---Only a run's last totals count. A count that does not grow starts another run.
---@param source moonstat.Source
---@return moonstat.Frame
local function read_summariser(source)
  ---@type any[]
  local fields = { "requests", { "throughput", type = "text" }, "mean", "min", "max", "errors" }
  local runs = {}
  for row in source:match({ pattern = TOTALS, fields = fields, unmatched = "ignore" }):rows() do
    local continues = runs[1] and row.requests > runs[#runs].requests
    row.run, row.throughput =
      #runs + (continues and 0 or 1), tonumber((tostring(row.throughput):gsub(",", ".")))
    runs[row.run] = row
  end
  if not runs[1] then source:fail(nil, "the summariser printed no totals") end
  fields[2], fields[#fields + 1] = "throughput", "run"
  return moonstat.frame(runs, { columns = fields })
end

---@param head string
---@return any
local function is_summariser(head)
  return not head:find '^%s*[%[{]%s*[{"]' and (head:find(TOTALS) or head:find(INTERVAL))
end

---`elapsed` is the time of a whole request; JMeter's own `Latency` ends at the first response.
---@param requests moonstat.Frame
---@param source moonstat.Source
---@return moonstat.Frame
local function measure_requests(requests, source)
  local function failure(success) return tostring(success):lower() == "true" and 0 or 1 end
  local function number(cell) return tonumber(cell) end
  local is_dated = requests:has "timeStamp" and requests:column("timeStamp").type == "integer"
  local start = is_dated and col "timeStamp" or literal(nil)
  local failed = requests:has "success" and col("success"):map(failure) or literal(nil)
  local elapsed = requests:column("elapsed").type == "text" and col("elapsed"):map(number)
    or col "elapsed"
  local totals = requests
    :derive({ failed = failed, start = start, stop = start + elapsed, elapsed = elapsed })
    :derive({ start = "start > 1e11 and start or nil" })
    :group_by("label")
    :summarize {
      { "failed", "sum", as = "errors" },
      { "elapsed", "n", as = "requests" },
      { "start", "min", as = "start" },
      { "stop", "max", as = "stop" },
    }
  totals = totals:derive { throughput = "stop > start and 1000 * requests / (stop - start) or nil" }
  local succeeded = requests:where(~failed:eq(1))
  if #succeeded < #requests then
    local message = "%d of %d requests failed; they count in 'errors', and not in 'latency'"
    source:note(message:format(#requests - #succeeded, #requests))
  end
  local metrics = { { "latency", unit = "ms", samples = "elapsed" }, THROUGHPUT }
  metrics[3] = requests:has "success" and ERRORS or nil
  local rows = succeeded:concat(totals:select("label", "throughput", "errors"))
  return (
    source:measurements(
      rows:derive { run = literal(1) },
      { benchmark = "label", metrics = metrics }
    )
  )
end

---The `statistics.json` of the HTML report. It does not say which percentiles it has.
---@param source moonstat.Source
---@return moonstat.Frame
local function measure_statistics(source)
  local rows = {}
  for _, row in
    pairs(
      source:check_shape(source:document(), { ["*"] = { transaction = "text", ["*"] = "cell" } })
    )
  do
    rows[#rows + 1] = row
  end
  table.sort(
    rows,
    function(left, right) return (left.transaction or "") < (right.transaction or "") end
  )
  source:note "pct1, pct2 and pct3 are taken for JMeter's default percentiles: p90, p95 and p99"
  -- stylua: ignore
  local metrics = {
    { "latency", unit = "ms", count = "sampleCount", mean = "meanResTime", median = "medianResTime",
      min = "minResTime", max = "maxResTime", p90 = "pct1ResTime", p95 = "pct2ResTime", p99 = "pct3ResTime" },
    THROUGHPUT, { "errors", better = "lower", samples = "errorCount" },
  }
  return (
    source:measurements(moonstat.frame(rows), { benchmark = "transaction", metrics = metrics })
  )
end

local STATISTICS = '^%s*{%s*"[^\n]-"%s*:%s*{%s*"transaction"%s*:[^}]*"meanResTime"'

---@param line string
---@param ... string
---@return boolean # whether it is a header with all those names
local function has_columns(line, ...)
  local cells = "," .. line:gsub('["\r]', ""):gsub(" *[,;|\t] *", ",") .. ","
  for _, name in ipairs { ... } do
    if not cells:find("," .. name .. ",", 1, true) then return false end
  end
  return true
end

return {
  name = "jmeter",
  description = "JMeter's results (JTL) as CSV or XML, its reports and its summariser",
  keywords = {
    "elapsed",
    "# Samples",
    "sampler_label",
    "<testResults",
    ",text,true,",
    ".jtl",
    "/s Avg: ",
    '"meanResTime"',
  },
  detect = function(head)
    local line = head:match "[^\n]*"
    return has_columns(line, "elapsed", "label", "timeStamp")
      or has_columns(line, "elapsed", "label", "responseCode", "success")
      or has_columns(line, "Label", "# Samples", "Average", "Error %", "Throughput")
      or has_columns(line, "sampler_label", "aggregate_report_count", "aggregate_report_rate")
      or line:find(HEADERLESS)
      or is_summariser(head)
      or head:find(STATISTICS)
      or head:find "<testResults" and head:find '\n<%a*[sS]ample t="'
  end,
  read = function(source, request)
    if is_summariser(source.head) then return read_summariser(source) end
    if source.head:find(STATISTICS) then return source:read_as "json" end
    local first = source:lines()() or ""
    if first:find "^%s*<" then
      local requests = source:match { rules = XML, unmatched = "ignore" }
      local function unescape(label) return (label:gsub("&(%l+);", ENTITIES)) end
      return requests:derive { label = col("label"):map(unescape) }
    end
    local options = { columns = not request.measurements and request.columns or nil }
    if first:find(HEADERLESS) then options.header = false end
    if request.measurements and first:find "Error %%" then -- the locale's `1,500%` is not 1500
      options.fields, options.others = { { "Error %", type = "text" } }, true
    end
    return source:csv(options)
  end,
  measurements = {
    map = function(rows, source)
      if source.head:find(STATISTICS) then return measure_statistics(source) end
      if is_summariser(source.head) then
        local latency =
          { "latency", unit = "ms", count = "requests", mean = "mean", min = "min", max = "max" }
        return (source:measurements(rows, { metrics = { latency, THROUGHPUT, ERRORS } }))
      end
      for old, new in pairs(NAMES) do
        if rows:has(old) and not rows:has(new) then rows = rows:rename { [old] = new } end
      end
      if rows:has "# Samples" then return measure_report(rows, source) end
      return measure_requests(rows, source)
    end,
  },
}
