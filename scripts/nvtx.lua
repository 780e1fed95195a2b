local moonstat = require "moonstat"
local col = moonstat.col

local options = moonstat.options {
  description = "The tree of NVTX ranges in Nsight Systems traces, with CPU and GPU times.\n\n"
    .. "A trace is the report nvtx_pushpop_trace in any format, or a SQLite export.",
  files = "TRACE",
  { "--gpu PROJECTION...", "Take GPU times from these reports (nvtx_gpu_proj_trace)" },
  { "--batches FILE...", "CV-CUDA's benchmark.json: one for all the traces, or one for each" },
  { "--warmup N", "Drop the first and last N batches (default: 1)", type = "count" },
  { "--stages", "Show statistics of each stage over the kept batches, instead of the tree" },
  { "--chart FILE", "Also draw a timeline, as .svg, .pdf, .png or .html" },
  examples = {
    "moonstat nvtx report.sqlite",
    "moonstat nvtx run_nvtx_pushpop_trace.csv --gpu run_nvtx_gpu_proj_trace.csv --to csv",
    "moonstat nvtx results/ --gpu results/ --batches results/ --warmup 2 --stages",
    "moonstat nvtx report.sqlite -o report.trace.json",
  },
}
local is_export = options:form() == "trace" or options:form() == "folded"
if is_export and options.batches then
  moonstat.fail "--batches cannot be combined with trace or folded output"
end
if options.chart then moonstat.chart.check_path(options.chart, "timeline") end
if not options.batches and (options.warmup or options.stages) then
  moonstat.fail("--warmup and --stages need --batches", "give the application's benchmark.json")
end

---@param ranges moonstat.Frame
---@return moonstat.Frame # a row for each path, parents before their children
local function by_path(ranges)
  local totals = ranges:group_by("order"):summarize {
    { "path", "first", as = "path" },
    { "name", "first", as = "name" },
    { "depth", "first", as = "depth" },
    { "order", "n" },
    { "cpu_ns", "sum", as = "cpu_total_ms" },
    { "self_ns", "sum", as = "cpu_self_ms" },
    { "cpu_ns", "mean", as = "cpu_mean_ms" },
    { "gpu_ns", "sum", as = "gpu_total_ms" },
  }
  return totals:sort("order"):drop("order"):derive {
    cpu_total_ms = col "cpu_total_ms" / 1e6,
    cpu_self_ms = col "cpu_self_ms" / 1e6,
    cpu_mean_ms = col "cpu_mean_ms" / 1e6,
    gpu_total_ms = col "gpu_total_ms" / 1e6,
  }
end

-- The main columns of a batch analysis, with headers that fit a terminal.
local SHORT_HEADERS = {
  cpu_per_item_ms = "cpu/item",
  gpu_per_item_ms = "gpu/item",
  cpu_minus_warmup_per_item_ms = "warm cpu/item",
  throughput = "items/s",
}

---@param tree moonstat.Frame
---@return moonstat.Frame # indented, with scaled times, and without the columns that are empty
local function for_display(tree)
  -- --where may have removed a range's parent; then only the full path identifies it.
  if not options.where then
    tree = tree:derive { path = function(row) return ("  "):rep(row.depth) .. row.name end }
  end
  local shown, headers, units = { "path", "n" }, {}, {}
  for _, name in ipairs(tree:names()) do
    local header = SHORT_HEADERS[name] or name:match "^(%a+_%a+)_ms$"
    if header and tree:summarize(name, { "n" })[1].n > 0 then
      shown[#shown + 1], headers[name], units[name] = name, header, name:match "_(ms)$"
    end
  end
  return tree:select(shown):with_meta({ units = units }):rename(headers)
end

local ranges = moonstat.nvtx.ranges(options.files, options:with { gpu = options.gpu })
local tree, stages = by_path(ranges), nil
if options.batches then
  local per_item
  per_item, stages = moonstat.nvtx.batches(ranges, options.batches, { warmup = options.warmup })
  tree = tree:join(per_item, "path", { kind = "left" })
end

local result = options.stages and stages
  or is_export and ranges:rename { start_ns = "start", cpu_ns = "duration", self_ns = "self" }
  or options:form() == "table" and for_display(tree)
  or tree:drop("name", "depth")
moonstat.output(result, options)
if options.chart then moonstat.chart.auto(ranges, { kind = "timeline" }):write(options.chart) end
