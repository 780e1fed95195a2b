-- k6: its summary, on the console or as JSON, and the points that `--out json` writes.
local console = require "moonstat.plugins.k6.console"
local moonstat = require "moonstat"
local summary = require "moonstat.plugins.k6.summary"

local col = moonstat.col

-- stylua: ignore
local POINT = {
  { "name", from = "metric", type = "text" }, { "value", from = "data.value", type = "number" },
  { "kind", from = "data.type", type = "text" }, { "contains", from = "data.contains", type = "text" },
  { "method", from = "data.tags.method", type = "text" }, { "request", from = "data.tags.name", type = "text" },
  { "scenario", from = "data.tags.scenario", type = "text" }, { "group", from = "data.tags.group", type = "text" },
}

---The points of each trend are samples, and those of `http_req_failed` are added up.
---@param source moonstat.Source
---@return moonstat.Frame
local function measure_points(source)
  local records = source:jsonl { fields = POINT }
  for _, field in ipairs(POINT) do -- a script may turn tags off
    if not records:has(field[1]) then records = records:derive { [field[1]] = "nil" } end
  end
  local trends = records:where("kind == 'trend'"):distinct("name"):select("name", "contains")
  local points = records:where("value"):drop("kind", "contains")
  local errors = points
    :where("name == 'http_req_failed'")
    :group_by("name", "method", "request", "scenario", "group")
    :summarize { { "value", "sum", as = "value" } }
  local rows = points:join(trends, "name"):concat(errors):derive {
    benchmark = "method and method .. ' ' .. request or request or 'default'",
    metric = col("name"):map(function(name) return (summary.rename(name)) end),
    better = col("name"):map(function(name) return (select(2, summary.rename(name))) end),
    unit = "contains == 'time' and 'ms' or contains == 'data' and 'B' or nil",
    run = moonstat.literal(1),
  }
  return (source:measurements(rows, { context = { "scenario", "group" } }))
end

---@param line string
---@return any # whether it is the first line of `--out json`
local function is_points(line) return line:find '^{.*"type":"Metric"' and line:find '"contains":' end

---@param source moonstat.Source
---@param request moonstat.Request
---@return moonstat.Tables
local function read(source, request)
  local first = source:lines()() or ""
  if is_points(first) then
    return {
      main = "points",
      points = function() return source:jsonl { columns = request.columns } end,
      measurements = function() return measure_points(source) end,
    }
  end
  local lines = not source.head:find '^%s*{%s*"' and console.read(source)
  local metrics = lines and console.metrics(source, lines) or summary.of_json(source)
  if #metrics == 0 then source:fail(nil, "found no metric of k6") end
  local measurements = summary.measurements(source, metrics)
  local function own() return lines and measurements or source:read_as "json" end
  return { main = "summary", summary = own, measurements = measurements }
end

return {
  name = "k6",
  description = "k6's summary, on the console or as JSON, and its points from --out json",
  keywords = { "root_group", "http_req_", "iteration_duration", '"type":"Metric"', "scenarios: (" },
  detect = function(head)
    if is_points(head:match "[^\n]*") then return true end
    if head:find '^%s*[%[{]%s*[{"]' then
      return head:find '^%s*{%s*"root_group"%s*:'
        or head:find '"metrics"%s*:%s*{'
          and head:find "^%s*{"
          and (head:find '"root_group"%s*:' or head:find '"http_req_waiting"%s*:%s*{')
    end
    return head:find "http_req_duration%.%.+: +%S+="
      or head:find "iteration_duration%.%.+: +%S+="
      -- Lines of progress may push the summary out of the head.
      or #head > 60000 and head:find "scenarios: %([%d.]+%%%) %d+ scenario"
  end,
  read = read,
}
