-- Locust's statistics: the CSV files of --csv, and the tables on its console. Its times are
-- milliseconds, and include those of failed requests.
local console = require "moonstat.plugins.locust.console"
local moonstat = require "moonstat"

local col, literal = moonstat.col, moonstat.literal

-- Headers in lower case, without the history's `Total `. The short ones are from before version 1.
-- stylua: ignore
local NAMES = {
  type = "method", method = "method", name = "name", ["requests/s"] = "throughput",
  ["request count"] = "requests", ["# requests"] = "requests",
  ["failure count"] = "errors", ["# failures"] = "errors",
  ["median response time"] = "median", ["average response time"] = "mean",
  ["min response time"] = "min", ["max response time"] = "max",
}
local THROUGHPUT, ERRORS = { "throughput", unit = "/s" }, { "errors", better = "lower" }

---@param text string
---@return string # the cells of its first line, each between commas
local function cells_of(text)
  return "," .. text:match("[^\n]*"):gsub('["\r]', ""):gsub(" *[,;\t] *", ",") .. ","
end

---@param text string
---@return any # whether it starts with the header of statistics or of their history
local function is_header(text)
  local cells = cells_of(text)
  local is_counted = cells:find "Request Count," and cells:find "Failure Count,"
    or cells:find ",# requests,"
  return is_counted and cells:find ",Name," and (cells:find ",Requests/s," or cells:find "%d%%,")
end

---@param text string
---@return any # whether it lists failures or exceptions, which explain the statistics' counts
local function is_failure_list(text)
  local cells = cells_of(text)
  return cells:find "^,Method,Name,Error,Occurrences," or cells == ",Count,Message,Traceback,Nodes,"
end

---Each row of a history has totals so far, so only the last counts, and a recent rate, which is a
---sample once it has left zero. Percentiles are recent too if every request has rows.
---@param history moonstat.Frame
---@return moonstat.Frame
local function totals_and_rates(history)
  local started = history:derive { started = "throughput > 0 or nil" }
  local rates = started:group_by("benchmark"):fill_down("started"):where "started"
  local last = history:sort("-Timestamp"):distinct("benchmark"):drop "throughput"
  for _, name in ipairs(#last > 1 and last:names() or {}) do
    if name:find "%%$" then last = last:drop(name) end
  end
  local samples = rates:select("benchmark", "throughput", "requests")
  return last:concat(samples):derive { run = literal(1) }
end

---@param rows moonstat.Frame
---@param source moonstat.Source
---@return moonstat.Frame
local function measurements(rows, source)
  if is_failure_list(source.head) then return moonstat.frame({}, { columns = { "benchmark" } }) end
  for _, header in ipairs(rows:names()) do
    local name = NAMES[header:lower():gsub("^total ", "")]
    if name and not rows:has(name) then rows = rows:rename { [header] = name } end
  end
  if #rows == 0 or not (rows:has "name" and rows:has "requests") then
    source:fail(nil, "found no rows with Locust's 'Name' and 'Request Count'")
  end
  local method = rows:has "method" and col("method"):gsub("^None$", "") .. " " or literal(nil)
  rows = rows:derive { benchmark = ((method | literal "") .. col "name"):match "%S.*" }
  if rows:has "Timestamp" then rows = totals_and_rates(rows) end
  -- Without requests, the times are zeros.
  local idle = col("requests"):map(function(count) return tonumber(count) == 0 end)
  if #rows:where(~idle) == 0 then rows = rows:derive { error = literal "no request completed" } end
  if not rows:has "error" then rows = rows:where(~idle) end
  -- stylua: ignore
  local latency = {
    "latency", unit = "ms", count = "requests", mean = "mean", min = "min", percentiles = "^([%d.]+)%%$",
    median = rows:has "median" and "median" or nil, max = rows:has "max" and "max" or nil,
  }
  return (source:measurements(rows, { metrics = { latency, THROUGHPUT, ERRORS } }))
end

---@param source moonstat.Source
---@return moonstat.Frame
local function read(source)
  if is_header(source:lines()() or "") or is_failure_list(source.head) then return source:csv() end
  return console(source)
end

---A run's history repeats its statistics, so only those are measured if both are given.
---@param sources moonstat.Sources
---@param request moonstat.Request
---@return moonstat.Tables
local function read_many(sources, request)
  local is_given, parts = {}, {}
  for _, path in ipairs(sources.paths) do
    is_given[path] = true
  end
  for _, source in ipairs(sources) do
    local statistics, count = source.path:gsub("_history(%.csv[^/]*)$", "%1")
    if request.measurements and count > 0 and is_given[statistics] then
      source:note("skipped: the same run is read from " .. statistics)
    else
      local rows = request.measurements and measurements(read(source), source) or read(source)
      parts[#parts + 1] = rows:derive { file = literal(source.path) }
    end
  end
  return { [request.measurements and "measurements" or "main"] = moonstat.concat(parts) }
end

return {
  name = "locust",
  description = "Locust's statistics and their history as CSV, and its tables on the console",
  keywords = { "Failure Count", "# requests", "# reqs", "Occurrences", "Traceback" },
  detect = function(head)
    if head:find '^%s*[%[{]%s*[{"]' then return false end -- JSON may quote a log
    return is_header(head) or is_failure_list(head) or head:find "Name +# reqs +# fails[ |]+Avg"
  end,
  read = read,
  read_many = read_many,
  measurements = { map = measurements },
}
