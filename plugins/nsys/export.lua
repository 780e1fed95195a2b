-- From a SQLite export to the tables that `nsys stats` would make of it.
local measurements = require "moonstat.plugins.nsys.measurements"
local moonstat = require "moonstat"
local queries = require "moonstat.plugins.nsys.queries"
local schema = require "moonstat.plugins.nsys.schema"

local col = moonstat.col

local START, END, DURATION = "Start (ns)", "End (ns)", "Duration (ns)"
local PLACE = { "Lvl", "NumChild", "RangeId", "ParentId", "RangeStack" }
local GRAPHS = "SELECT 1 FROM (SELECT 1 FROM graphs LIMIT 1), events WHERE %s LIMIT 1"
-- A push without a pop in a loop nests without end, and all its stacks would exhaust memory.
local MAX_LEVEL = 1000

---Adds what the reports tell of a range's place among those of its thread.
---@param source moonstat.Source
---@param ranges moonstat.Frame
---@param with_stacks boolean?
---@return moonstat.Frame
local function nested(source, ranges, with_stacks)
  ranges = ranges
    :nest({ start = START, finish = END, within = "thread", id = "RangeId", as = "ParentId" })
    :tree({ id = "RangeId", parent = "ParentId", amount = DURATION })
    :rename { depth = "Lvl", self = "DurNonChild (ns)" }
  local children = ranges:group_by("ParentId"):summarize { { "RangeId", "n", as = "NumChild" } }
  ranges = ranges:join(children:rename { ParentId = "RangeId" }, "RangeId", { kind = "left" })
  ranges = ranges:derive {
    NumChild = "NumChild or 0",
    ["DurChild (ns)"] = col(DURATION) - col "DurNonChild (ns)",
    RangeStack = "nil",
    NameTree = "nil",
  }
  if not with_stacks then return ranges end
  local stacks =
    ranges:select("RangeId", "ParentId", "Lvl", "Name", "label"):where(col("Lvl"):le(MAX_LEVEL))
  if #stacks < #ranges then
    source:note(("ranges below level %d have no RangeStack or NameTree"):format(MAX_LEVEL))
  end
  stacks = stacks:tree({ id = "RangeId", parent = "ParentId", name = "label" }):derive {
    RangeStack = col("path"):map(function(path) return (path:gsub("/", "")) end),
    NameTree = col("Lvl"):map(function(level) return ("--"):rep(level) end) .. col "Name",
  }
  return ranges
    :drop("RangeStack", "NameTree")
    :join(stacks:select("RangeId", "RangeStack", "NameTree"), "RangeId", { kind = "left" })
end

---@param count string the header of the number of samples
---@param unit "ns"|"MB"
---@return fun(samples: moonstat.Frame): moonstat.Frame
local function summary(count, unit)
  local function header(stem) return ("%s (%s)"):format(stem, unit) end
  local total, stdev = header(unit == "ns" and "Total Time" or "Total"), header "StdDev"
  return function(samples)
    local keys = samples:drop("amount"):names()
    local frame = samples:group_by(keys):summarize {
      { "amount", "sum", as = total },
      { "amount", "n", as = count },
      { "amount", "mean", as = header "Avg" },
      { "amount", "median", as = header "Med" },
      { "amount", "min", as = header "Min" },
      { "amount", "max", as = header "Max" },
      { "amount", "stdev", as = stdev },
    }
    local share = col(total) / moonstat.literal(moonstat.stats.sum(frame:column(total))) * 100
    return frame
      :derive({ ["Time (%)"] = share, [stdev] = col(stdev) | 0.0 })
      :select(unit == "ns" and "Time (%)" or {}, frame:drop(keys):names(), keys)
      :sort("-" .. total)
  end
end

-- What makes a report of the rows of its query.
---@type table<string, fun(rows: moonstat.Frame, source: moonstat.Source, wanted: table): any>
local REPORTS = {
  nvtx_pushpop_trace = function(ranges, source, wanted)
    ranges = nested(source, ranges:sort(START, END, "RangeId"), wanted.stacks)
    local times = { START, END, DURATION, "DurChild (ns)", "DurNonChild (ns)" }
    return ranges:select(times, "Name", "PID", "TID", PLACE, "NameTree")
  end,
  nvtx_startend_trace = function(ranges)
    return ranges:sort(START, END, "RangeId"):drop("Style", "thread", "label")
  end,
  -- Whatever encloses a range with GPU work has that work too, so no parent is left out.
  nvtx_gpu_proj_trace = function(ranges, source, wanted)
    if #source:sql(GRAPHS:format(queries.any_range)) > 0 then
      source:note "CUDA graphs were traced as single units, so their time is not in the GPU projection"
    end
    local times = { "Projected Start (ns)", "Projected Duration (ns)", START, DURATION }
    return nested(source, ranges, wanted.stacks)
      :select("Name", times, "Style", "PID", "TID", "NumGPUOps", PLACE)
      :rename({ [START] = "Orig Start (ns)", [DURATION] = "Orig Duration (ns)" })
      :sort("Projected Start (ns)", "-Projected Duration (ns)")
  end,
  -- nsys's own has no process, but the measurements need one.
  cuda_gpu_trace = function(rows, _, wanted)
    return rows:sort(START):drop(wanted.runs and {} or "PID")
  end,
  cuda_api_trace = function(calls) return calls:sort(START) end,
  nvtx_sum = summary("Instances", "ns"),
  cuda_gpu_kern_sum = summary("Instances", "ns"),
  cuda_api_sum = summary("Num Calls", "ns"),
  cuda_gpu_mem_time_sum = summary("Count", "ns"),
  cuda_gpu_mem_size_sum = summary("Count", "MB"),
}

-- The traces that hold the samples, and where their rows come from. The first with any is the main.
local TRACES = {
  { "nvtx_pushpop_trace", "events WHERE " .. queries.push_pop },
  { "cuda_gpu_trace", "kernels UNION ALL SELECT 1 FROM copies UNION ALL SELECT 1 FROM fills" },
  { "nvtx_startend_trace", "events WHERE " .. queries.start_end },
  { "cuda_api_trace", "calls" },
}

---@param source moonstat.Source
---@param request moonstat.Request
---@return table
return function(source, request)
  schema.make_views(source)
  local function has(rows) return #source:sql(("SELECT 1 FROM %s LIMIT 1"):format(rows)) > 0 end
  local tables, recorded = {}, {}
  for _, trace in ipairs(TRACES) do
    if has(trace[2]) then recorded[#recorded + 1] = trace[1] end
  end
  if #recorded == 0 then
    source:note "no NVTX range or CUDA call was recorded; --from sqlite reads the other tables"
  end
  local columns = table.concat(request.columns or {}, " ")
  local wanted =
    { stacks = not request.columns or columns:find "RangeStack" or columns:find "NameTree" }
  for name, report in pairs(REPORTS) do
    tables[name] = function()
      return report(source:sql(queries[name]), source, wanted):with_meta { export = true }
    end
  end
  tables.main = recorded[1] or "cuda_gpu_trace"
  function tables.measurements()
    wanted.runs, wanted.stacks = true, request.columns and wanted.stacks
    local samples = #recorded > 0
      and measurements.of_log(tables, recorded, request.columns or {}, source)
    return (samples or moonstat.frame {}):with_meta { export = true }
  end
  return tables
end
