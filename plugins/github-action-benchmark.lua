-- The data.js of github-action-benchmark: for each suite, the results of one commit after another.
local moonstat = require "moonstat"

local BENCH = { name = "cell", value = "cell", unit = "text", range = "cell", extra = "cell" }
local RUN = { commit = { id = "text" }, date = "number", tool = "text", benches = { BENCH } }
local COLUMNS = { "suite", "commit", "date", "tool", "name", "value", "unit", "range", "extra" }
local DIRECTIONS = { customBiggerIsBetter = "higher", customSmallerIsBetter = "lower" }
local PREFIX = "^%s*window%.BENCHMARK_DATA%s*="

---@param unit string
---@param tool string?
---@return string
local function metric_of(unit, tool)
  local base = moonstat.units.base(unit)
  if base == "s" then return "time" end
  if tool == "go" and unit ~= "" then return unit end
  return base:find "/s$" and "throughput" or "value"
end

---Go's further values are packed into the unit: "ns/op\t 16 B/op". Newer versions then list each
---again, as "name - B/op", so a metric counts only the first time.
---@param run table
---@param bench table
---@param seen table<string, true> within the run
---@return string name
---@return moonstat.Metric[]
local function metrics_of(run, bench, seen)
  local name, metrics = tostring(bench.name), {}
  local first, others = (bench.unit or ""):match "^%s*([^\t]*)(.*)"
  local function add(value, unit)
    local key = name .. "\0" .. unit
    if run.tool == "go" and seen[key] and name ~= bench.name then return end
    local metric = { metric_of(unit, run.tool), unit = unit ~= "" and unit or nil }
    metric.samples, metric.better = tonumber(value), DIRECTIONS[run.tool]
    metric.error = not metric.samples and "the benchmark has no value" or nil
    seen[key], metrics[#metrics + 1] = true, metric
  end
  if run.tool == "go" and name:sub(-#first - 3) == " - " .. first then
    name = name:sub(1, -#first - 4)
  end
  add(bench.value, first)
  for value, unit in others:gmatch "(%S+) +(%S+)" do
    add(value, unit)
  end
  return name, metrics
end

---@param head string
---@return any # whether it is the action's custom input, with more than names, values and units
local function is_custom(head)
  local keys = head:find "^%s*%[%s*{" and {}
  for key in (keys and head or ""):gmatch '[{,]%s*"([^"\\]*)"%s*:' do
    if not BENCH[key] then return false end
    keys[key] = true
  end
  return keys and keys.name and keys.unit and keys.value and (keys.range or keys.extra)
end

---@param source moonstat.Source
---@return moonstat.Tables
local function read(source)
  if is_custom(source.head) then -- a plain table, but these two change from run to run
    local remark = { kind = "annotation" }
    return source:json():with_meta { roles = { range = remark, extra = remark } }
  end
  local json = source:part((source:text():gsub(PREFIX, ""):gsub("};%s*$", "}")))
  local entries = source:check_shape(json:document(), { entries = { ["*"] = { RUN } } }).entries
  local suites, results = {}, {}
  for suite in pairs(entries or {}) do
    suites[#suites + 1] = suite
  end
  table.sort(suites)
  for _, suite in ipairs(suites) do
    for number, run in ipairs(entries[suite]) do
      local commit, seen, counts, previous = (run.commit or {}).id, {}, {}, nil
      if not (commit and run.date and math.abs(run.date) <= 1e15) then
        source:fail(nil, ("run %d of '%s' has no commit or no valid date"):format(number, suite))
      end
      local date = os.date("!%Y-%m-%dT%H:%M:%SZ", math.floor(run.date / 1000))
      for _, bench in ipairs(run.benches or {}) do
        local name, metrics = metrics_of(run, bench, seen)
        -- Namesakes in one run are different benchmarks, except for the repeats of Go's -count.
        local key = run.tool == "go" and name
          or name .. "\0" .. moonstat.units.base(bench.unit or "")
        if run.tool ~= "go" or key ~= previous then counts[key] = (counts[key] or 0) + 1 end
        previous = key
        if counts[key] > 1 then
          name = ("%s #%d"):format(name, counts[key])
          source:note(("'%s' is listed again, and was renamed to '%s'"):format(bench.name, name))
        end
        bench.suite, bench.commit, bench.date, bench.tool = suite, commit, date, run.tool
        -- stylua: ignore
        results[#results + 1] = {
          benchmark = name, metrics = metrics, suite = suite, commit = commit, date = date,
          run = number, row = bench,
        }
      end
    end
  end
  if #results == 0 then source:fail(nil, "no suite has a result") end
  local layout = {
    parameters = { "suite" },
    context = { "commit" },
    annotations = { "date" },
    columns = COLUMNS,
  }
  local measurements, benches = source:measurements(results, layout)
  return { main = "benches", benches = assert(benches):select(COLUMNS), measurements = measurements }
end

return {
  name = "github-action-benchmark",
  description = "The data.js of github-action-benchmark, or the same as JSON",
  keywords = { "BENCHMARK_DATA", '"lastUpdate"', '"range"', '"extra"' },
  detect = function(head)
    return is_custom(head)
      or head:find(PREFIX)
      or head:find '^%s*{%s*"lastUpdate"' and head:find '"benches"%s*:'
  end,
  history = { point = "commit", order = "date" },
  read = read,
}
