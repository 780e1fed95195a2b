-- `moonstat.nvtx.batches`: time per item, warm-up, stages and throughput, over all the processes.
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local plans = require "moonstat.analysis.nvtx.plan"
local process = require "moonstat.analysis.nvtx.process"
local reports = require "moonstat.analysis.nvtx.reports"
local text = require "moonstat.util.text"

-- stylua: ignore
local PATH_METRICS = {
  "items", "cpu_per_item_ms", "gpu_per_item_ms", "kept_items",
  "cpu_minus_warmup_ms", "gpu_minus_warmup_ms",
  "cpu_minus_warmup_per_item_ms", "gpu_minus_warmup_per_item_ms",
}
local STAGE_METRICS = { "cpu_ms", "gpu_ms", "cpu_per_item_ms", "gpu_per_item_ms" }
local STAGE_STATISTICS = { "n", "min", "max", "mean", "stdev", "median", "p16", "p84", "p95" }

---@param traces string[]
---@param arguments string|string[]
---@return table<string, moonstat.BatchPlan> # by trace
local function plans_for(traces, arguments)
  local found, by_trace = list.map(reports.find(arguments, { "^benchmark%.json" }), plans.read), {}
  if #found ~= 1 and #found ~= #traces then
    diagnostics.fail(
      ("there are %d lists of batches for %s"):format(#found, text.count(#traces, "trace")),
      "give one for all the traces, or one for each in the same order"
    )
  end
  for index, trace in ipairs(traces) do
    by_trace[trace] = found[index] or found[1]
  end
  return by_trace
end

---@param ranges moonstat.Frame
---@return moonstat.Frame # a row for each process and path, parents first
local function totals_of(ranges)
  local threads = ranges:group_by("file", "pid", "order", "path", "tid"):summarize {
    { "order", "n" },
    { "cpu_ns", "sum", as = "cpu" },
    { "gpu_ns", "sum", as = "gpu" },
    { "gpu_ns", "n", as = "projected" },
  }
  return threads:sort("order"):group_by("file", "pid", "order", "path"):summarize {
    { "order", "n", as = "threads" },
    { "n", "sum", as = "n" },
    { "cpu", "sum", as = "cpu" },
    { "gpu", "sum", as = "gpu" },
    { "projected", "sum", as = "projected" },
  }
end

---@param nodes moonstat.PathNode[] of one trace
---@param trace string
---@param plan moonstat.BatchPlan
---@param warn fun(message: string)
local function check_matches(nodes, trace, plan, warn)
  local listed = list.sorted_keys(plan.batches)
  local absent = list.without(listed, list.map(nodes, function(node) return node.key end))
  if #absent == #listed then
    local message = ("none of the batches, such as '%s', is in %s"):format(listed[1], trace)
    errors.input(plan.file, nil, message, "without --batches, the paths of the trace are shown")
  elseif #absent > 0 then
    warn(("%s has no range for the batches %s"):format(trace, text.names(absent, 3)))
  end
end

---@param ranges moonstat.Frame
---@param plan_of table<string, moonstat.BatchPlan>
---@param warmup integer
---@return moonstat.PathNode[] # of all the processes
---@return moonstat.Warning[]
local function analyse(ranges, plan_of, warmup)
  local all, warnings = {}, {}
  for totals, trace in totals_of(ranges):group_by("file"):frames() do
    local plan, nodes = plan_of[trace.file], {}
    local function warn(message) warnings[#warnings + 1] = { file = plan.file, message = message } end
    for own in totals:group_by("pid"):frames() do
      list.extend(nodes, process.analyse(own, plan, warmup, warn))
    end
    check_matches(nodes, trace.file, plan, warn)
    list.extend(all, nodes)
  end
  return all, warnings
end

---@param nanoseconds number?
---@param items number?
---@return number?
local function ms_per(nanoseconds, items)
  return nanoseconds and items and items > 0 and nanoseconds / (items * 1e6) or nil
end

---@param node moonstat.PathNode
---@return table
local function path_row(node)
  local warm = node.warm or {}
  return {
    order = node.order,
    path = node.path,
    items = node.items,
    cpu_per_item_ms = ms_per(node.cpu, node.items),
    gpu_per_item_ms = ms_per(node.gpu, node.items),
    kept_items = warm.items,
    cpu_minus_warmup_ms = ms_per(warm.cpu, 1),
    gpu_minus_warmup_ms = ms_per(warm.gpu, 1),
    cpu_minus_warmup_per_item_ms = ms_per(warm.cpu, warm.items),
    gpu_minus_warmup_per_item_ms = ms_per(warm.gpu, warm.items),
  }
end

---@param nodes moonstat.PathNode[]
---@return moonstat.Frame
local function path_table(nodes)
  local rows = list.map(list.filter(nodes, function(node) return node.items end), path_row)
  local aggregates = list.map(PATH_METRICS, function(name) return { name, "mean", as = name } end)
  table.insert(aggregates, 1, { "order", "n", as = "processes" })
  table.insert(aggregates, { "cpu_minus_warmup_per_item_ms", "n", as = "throughput" })
  return frames
    .from_rows(rows, { columns = list.union({ "order", "path" }, PATH_METRICS) })
    :sort("order")
    :group_by("path")
    :summarize(aggregates)
    :derive { throughput = "1000 * throughput / cpu_minus_warmup_per_item_ms" }
end

---@param nodes moonstat.PathNode[]
---@return moonstat.Frame
local function stage_table(nodes)
  local kept = list.filter(nodes, function(node) return node.batch and node.batch.is_kept end)
  local rows = list.map(
    kept,
    function(node)
      return {
        order = node.order,
        path = process.stage(node),
        cpu_ms = ms_per(node.cpu, node.batch.repeats),
        gpu_ms = ms_per(node.gpu, node.batch.repeats),
        cpu_per_item_ms = ms_per(node.cpu, node.items),
        gpu_per_item_ms = ms_per(node.gpu, node.items),
      }
    end
  )
  return frames
    .from_rows(rows, { columns = list.union({ "order", "path" }, STAGE_METRICS) })
    :sort("order")
    :unpivot(STAGE_METRICS)
    :group_by("path", "metric")
    :summarize("value", STAGE_STATISTICS)
    :where("n > 0")
    :derive { stdev = "(stdev or 0) * sqrt((n - 1) / n)" } -- of the population, as in CV-CUDA
end

---@param ranges moonstat.Frame
---@param arguments string|string[]
---@param options { warmup: integer? }?
---@return moonstat.Frame paths, moonstat.Frame stages
return function(ranges, arguments, options)
  frames.expect(ranges, "the ranges")
  errors.expect(arguments, "string|table", "the path")
  local warmup = errors.check_options(options, { warmup = "integer" }).warmup or 1
  if warmup < 0 then errors.misuse "the warm-up cannot be negative" end
  if not reports.traces.of(ranges) then errors.misuse "the ranges should come from nvtx.ranges" end
  local nodes, warnings = analyse(ranges, plans_for(reports.traces.of(ranges), arguments), warmup)
  diagnostics.report(warnings, {}, {})
  local paths, stages = path_table(nodes), stage_table(nodes)
  paths.warnings, stages.warnings = warnings, warnings
  return paths, stages
end
