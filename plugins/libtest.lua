-- The log of `cargo bench`, in which libtest's lines, as text or JSON, and Criterion's alternate.
local cjson = require "cjson"
local moonstat = require "moonstat"

local col, literal = moonstat.col, moonstat.literal

---@param name string
---@param unit string?
---@return moonstat.Field
local function quantity(name, unit)
  return { name, type = "quantity", unit = unit or name .. "_unit" }
end

local NAME, CURRENT = { "name", type = "text" }, { "current", type = "text" }
local MEDIAN, DEVIATION, RATE =
  quantity("median", "unit"), quantity "deviation", quantity "throughput"
local BOUNDS = { quantity "low", quantity("estimate", "unit"), quantity "high" }
local TEST, BENCH = "^%s*test (.-)%f[ ] +%.%.%.", "bench: *([%d,.]+ %S+)/iter %(%+/%- ([%d,.]+)%)"
local JSON, JSON_NAME, JSON_NUMBER =
  '^%s*{ ?"type": ?', '.-"name": ?"(.-)" ?[,}]%s*%f["\0]', '": ?([%d.eE+-]+)'
local JSON_BENCH = JSON
  .. '"bench"'
  .. JSON_NAME
  .. '.-"median'
  .. JSON_NUMBER
  .. '.-"deviation'
  .. JSON_NUMBER
local ESCAPED = { "escaped", type = "text" }
local EVENT, EVENT_NAME = '.-"event": ?"(%l+)"', { "escaped", type = "text", from = 2 }
local AMOUNT = "([%d.]+ +[^%s%d%]]+)"
local TIME = "time: +%[ *" .. AMOUNT .. " +" .. AMOUNT .. " +" .. AMOUNT .. "%]"
local THROUGHPUT = "^%s*thrpt: +%[ *[%d.]+ +%S+ +" .. AMOUNT .. " "
local STARTED, FAILED = { state = "started" }, { error = "FAILED" }
local UNREADABLE, REASON =
  { error = "unreadable result" }, "the result of the benchmark cannot be read"

-- A row without a `state` is a result. `current` is the benchmark that began last.
-- stylua: ignore
local RULES = {
  { pattern = "^%s*Running .*[/\\]([^%s/\\]+%-" .. ("%x"):rep(8) .. "+)%f[%s.)`\0]", context = { "executable" },
    count = "suite", clear = { "current" }, enter = false },
  { pattern = "^error: (bench failed)", fields = { "error" }, set = { state = "aborted" }, enter = false },
  { pattern = "^error: (could not compile[^,]*)", fields = { "error" }, set = { state = "aborted" } },
  { pattern = "^thread .* (panicked) at ", fields = { "error" }, set = STARTED },

  -- libtest. What a benchmark prints comes between the dots and its result.
  { pattern = TEST .. ".-" .. BENCH .. " = ([%d,.]+ MB/s)", fields = { NAME, MEDIAN, DEVIATION, RATE }, enter = false },
  { pattern = TEST .. ".-" .. BENCH, fields = { NAME, MEDIAN, DEVIATION }, enter = false },
  { pattern = TEST .. ".-bench:", fields = { NAME }, set = UNREADABLE, warn = REASON, enter = false },
  { pattern = TEST .. " FAILED", fields = { NAME }, set = FAILED, enter = false },
  { pattern = TEST .. " (ignored)", fields = { NAME, "state" }, enter = false },
  { pattern = TEST .. " ok%f[%W]", enter = false },
  { pattern = TEST, context = { CURRENT }, fields = {}, set = STARTED, enter = "test" },
  { pattern = BENCH .. " = ([%d,.]+ MB/s)", within = "test", fields = { MEDIAN, DEVIATION, RATE }, enter = false },
  { pattern = BENCH, within = "test", fields = { MEDIAN, DEVIATION }, enter = false },
  { pattern = "bench: +%d", within = "test", fields = {}, set = UNREADABLE, warn = REASON, enter = false },
  { pattern = "^%s*FAILED%s*$", within = "test", fields = {}, set = FAILED, enter = false },
  { pattern = "^%s*(ok)%s*$", within = "test", fields = { "state" }, enter = false },

  -- Its JSON. The key of the rate says MiB, but libtest divides by a million.
  { pattern = JSON_BENCH .. '.-"mib_per_second' .. JSON_NUMBER .. ".*}", fields = { ESCAPED, MEDIAN, DEVIATION, RATE },
    set = { unit = "ns", throughput_unit = "MB/s" } },
  { pattern = JSON_BENCH .. ".*}", fields = { ESCAPED, MEDIAN, DEVIATION }, set = { unit = "ns" } },
  { pattern = JSON .. '"test"' .. JSON_NAME .. EVENT, fields = { ESCAPED, "state" } },
  { pattern = JSON .. '"test"' .. EVENT .. JSON_NAME, fields = { { "state", from = 1 }, EVENT_NAME } },
  { pattern = JSON .. '"suite".-"started"', count = "suite" },
  { pattern = JSON .. '"bench"', warn = REASON },
  { pattern = JSON .. ".*[^%s}]%s*$", warn = "not valid JSON" },

  -- Criterion. On a terminal, it writes over its line of progress.
  { pattern = "^%s*Benchmarking (.*): Collecting (%d+) samples[^\r]*$", context = { CURRENT }, fields = { "samples" }, set = STARTED, enter = false },
  { pattern = "^%s*Benchmarking (.*): Warming up for [^\r]*$", context = { CURRENT }, fields = {}, set = STARTED, enter = false },
  { pattern = "^%s*Benchmarking (.*): Analyzing%s*$", context = { CURRENT }, fields = {}, set = STARTED, enter = false },
  { pattern = "^%s*Benchmarking [^\r]*$" },
  { pattern = "^%s*" .. TIME, fields = BOUNDS, enter = "timed" },
  { pattern = THROUGHPUT, within = "timed", fields = { RATE }, extends = true, enter = "rated" },
  { pattern = THROUGHPUT, within = "rated", fields = { quantity "byte_throughput" }, extends = true, enter = "detail" },
  { pattern = "^%s*Found %d+ outliers among (%d+)", within = { "timed", "rated", "detail" }, fields = { "samples" }, extends = true, enter = false },
  { pattern = "^" .. (" "):rep(16), within = { "timed", "rated", "detail" } }, -- changes
  { pattern = "^%s*%d+ %([%d.]+%%%) [hl]" }, -- outliers
  { pattern = "^%s*(%S.-)" .. TIME, fields = { NAME, table.unpack(BOUNDS) }, enter = "timed" },
  { pattern = "^%s*%f[^%s\0](.-)time: +%[%-?[%d.Nainf]+ ", fields = { NAME }, set = UNREADABLE, warn = REASON, enter = false },
  { pattern = "^.-bench: +[%d,.]+ %S+/iter", warn = "a result without a name" },
  { pattern = "^", within = "test" },
  -- Any other line may be a long name, which stands above its time.
  { pattern = "^%s*(%S.*)", context = { { "above", type = "text" } }, enter = false },
}

-- stylua: ignore
local COLUMNS = {
  "name", "target", "median", "deviation", "estimate", "low", "high", "unit", "samples",
  "throughput", "throughput_unit", "byte_throughput", "byte_throughput_unit", "error",
}

---@param frame moonstat.Frame
---@return moonstat.Frame # those of the columns that some row has
local function table_of(frame)
  local names = {}
  for _, name in ipairs(COLUMNS) do
    if #frame:select(name):where(col(name)) > 0 then names[#names + 1] = name end
  end
  return frame:select(names)
end

---@param name string
---@return string? # as a terminal shows it
local function shown(name)
  return name:gsub("^.*\rBenchmarking ", ""):gsub("^.*\r", ""):match "^.*%S"
end

---@param name string as it stands between JSON's quotes
---@return string
local function unescaped(name)
  local is_valid, text = pcall(cjson.decode, '"' .. name .. '"')
  return is_valid and text or name
end

---@param name string of a bound, which has a unit of its own
---@return moonstat.Expression # in that of the estimate
local function bound(name)
  local function convert(text)
    local own, unit = text:match "^(.*)\n(.*)"
    local value, own_unit = moonstat.units.parse(own)
    if not (value and own_unit) then return nil end
    return moonstat.units.base(own_unit) == moonstat.units.base(unit)
        and moonstat.units.convert(value, own_unit, unit)
      or nil
  end
  local own, unit = col(name .. "_unit"), col "unit"
  local other = own:ne(unit) & col(name) | literal(nil)
  return own:eq(unit) & col(name) | (other .. " " .. own .. "\n" .. unit):map(convert)
end

---Starts are matched with results by name, since a CI log may hold the two streams out of order.
---@param events moonstat.Frame
---@return moonstat.Frame # the results, and a row for each failure that has none
local function results_of(events)
  local keys, left = { "suite", "name" }, { kind = "left" }
  local starts, ends =
    events:where "state == 'started' and name",
    events:where "not (state == 'started' or state == 'timeout')"
  local counts = starts:where("samples"):distinct(keys):select("suite", "name", "samples")
  local unfinished = starts
    :join(ends:distinct(keys):select("suite", "name", "line"):rename { line = "ended" }, keys, left)
    :where("not ended")
    :sort("error")
    :distinct(keys)
    :derive { error = "error or 'did not finish'", samples = literal(nil) }
  local results = ends
    :where("not state or state == 'failed'")
    :join(counts:rename { samples = "planned" }, keys, left)
    :derive({ samples = "samples or planned", low = bound "low", high = bound "high" })
    :concat(unfinished)
  local aborts = events:where("state == 'aborted'"):derive { name = "target" }
  return results
    :concat(results:where("error"):concat(aborts):distinct("suite"):where "state == 'aborted'")
    :sort "line"
end

---@param source moonstat.Source
---@param results moonstat.Frame
---@return moonstat.Frame
local function measurements(source, results)
  local runs = {}
  local function run(row)
    runs[row.key] = (runs[row.key] or 0) + 1
    return runs[row.key]
  end
  local keys = results:derive { key = "(executable or '') .. ' ' .. (name or '')" }
  local metrics = {
    {
      "time",
      samples = col "median" | col "estimate",
      unit = col "unit" | literal "s",
      better = "lower",
    },
  }
  for _, name in ipairs { "throughput", "byte_throughput" } do
    local unit = col(name .. "_unit")
    local divisor = unit:map(function(text) return text:find "^%u?b/s$" and 8 or 1 end)
    unit = unit:gsub("elem/s$", "/s"):gsub("^(%u?)b/s$", "%1B/s")
    metrics[#metrics + 1] =
      { "throughput", samples = col(name) / divisor, unit = unit, better = "higher" }
  end
  results = results:derive {
    run = keys:select("key"):derive({ run = run }):column "run",
    statistic = "median and 'median' or estimate and 'mean' or nil",
    count = "samples",
  }
  local layout =
    { benchmark = "name", metrics = metrics, context = { "target" }, instance = "executable" }
  return (source:measurements(results, layout))
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  local events = source:match { rules = RULES, unmatched = "ignore", line = "line" }
  events = events:derive {
    error = "error or state == 'failed' and 'FAILED' or nil",
    name = col("escaped"):map(unescaped)
      | (col "name" | col "low" & (col "above" | literal "default") | col "current"):map(shown),
    target = col("executable"):map(function(file) return file:match "^(.*)%-" end),
  }
  local results = results_of(events)
  if #results == 0 then source:note "the log holds no result of a benchmark" end
  return {
    main = "results",
    results = function() return table_of(results) end,
    ignored = function() return events:where("state == 'ignored'"):select "name" end,
    measurements = function() return measurements(source, results) end,
  }
end

return {
  name = "libtest",
  description = "Rust's cargo bench: libtest text and JSON, and the bencher format",
  keywords = { "test_count", "deviation", "bench:", "running " },
  detect = function(head)
    local is_record = head:find '^%s*[%[{]?%s*{?%s*"' -- JSON or CSV may quote a log
    local text = "\n" .. head
    local found = text:find '\n{ ?"type": ?"suite"[^\n]*"test_count"'
      or text:find '\n{ ?"type": ?"bench"[^\n]*"deviation"'
      or not is_record and text:find "%sbench: +[%d,.]+ %S+/iter %(%+/%-"
      or not is_record and text:find "\nrunning %d+ tests?\ntest [^\n]+ %.%.%. "
    -- A log that has Criterion's lines too goes by that name.
    return found
      and (
        is_record
        or not (text:find "time: +%[[%d.]+ %S+ [%d.]+ " or text:find ": Warming up for %d")
      )
  end,
  read = read,
}
