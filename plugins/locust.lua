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

---@param line string
---@return any # whether it is the header of statistics or of their history
local function is_header(line)
  local cells = "," .. line:gsub('["\r]', ""):gsub(" *[,;\t] *", ",") .. ","
  local is_counted = cells:find "Request Count," and cells:find "Failure Count,"
    or cells:find ",# requests,"
  return is_counted and cells:find ",Name," and (cells:find ",Requests/s," or cells:find "%d%%,")
end

return {
  name = "locust",
  description = "Locust's statistics and their history as CSV, and its tables on the console",
  keywords = { "Failure Count", "# requests", "# reqs" },
  detect = function(head)
    if head:find '^%s*[%[{]%s*[{"]' then return false end -- JSON may quote a log
    return is_header(head:match "[^\n]*") or head:find "Name +# reqs +# fails[ |]+Avg"
  end,
  read = function(source)
    if is_header(source:lines()() or "") then return source:csv() end
    return console(source)
  end,
  measurements = { map = measurements },
}
