local moonstat = require "moonstat"
local col = moonstat.col

local options = moonstat.options {
  description = "Merge the dumps of Snitch harts into one CSV file, as perf_csv.py does.",
  files = "optional",
  form = "csv",
  { "-i --inputs PATH...", "The dumps, or folders of them" },
  { "-o --output FILE", "Where to write; '-' prints CSV (default: perf.csv)" },
  { "--filter NAME...", "Keep only these metrics", type = "list" },
  { "--decimal-ids", "Parse the id in each file name as decimal, not hexadecimal" },
  { "--imbalance", "Show statistics across harts, with the load imbalance: max / mean - 1" },
  { "--dma", "Show the transfers in the DMA dumps" },
  { "--chart FILE", "Also draw a timeline, as .svg, .pdf, .png or .html" },
  examples = {
    "moonstat harts -i logs/hart_*_perf.json -o perf.csv --filter tstart tend",
    "moonstat harts -i logs --imbalance --filter cycles total_ipc",
    "moonstat harts -i logs -o run.trace.json",
  },
}
if options.chart then moonstat.chart.check_path(options.chart, "timeline") end
local inputs = options.inputs or {}
table.move(options.files, 1, #options.files, #inputs + 1, inputs)
if #inputs == 0 then moonstat.fail("no dump was given", "name files or folders after -i") end
if options.dma and (options.imbalance or options.filter) then
  moonstat.fail "--dma cannot be combined with --imbalance or --filter"
end
local is_export = options:form() == "trace" or options:form() == "folded"
if is_export and (options.imbalance or options.filter) then
  moonstat.fail "--imbalance and --filter cannot be combined with trace or folded output"
end

local kind = options.dma and "dma" or "hart"
local files = moonstat.files(inputs, kind .. "_%x+%f[%W].*%.json[.gzst]*$")
if #files == 0 then moonstat.fail(("there is no %s_*.json in %s"):format(kind, inputs[1])) end
table.sort(files)
for index = #files, 2, -1 do -- a file may be given both directly and through its folder
  if files[index] == files[index - 1] then table.remove(files, index) end
end
local wanted = options.dma and "dma" or (options.imbalance or is_export) and "regions" or "harts"
local dumps = moonstat.read(files, options:with { from = "snitch", table = wanted })
if #dumps == 0 then moonstat.fail(("found no %s data in %s"):format(kind, inputs[1])) end

local function decimal_id(path)
  local digits = path:match(kind .. "_(%x+)%f[%W][^/]*$")
  if digits and not digits:find "^%d+$" then
    moonstat.fail(("%s: the id '%s' is not decimal"):format(path, digits), "drop --decimal-ids")
  end
  return digits and math.tointeger(tonumber(digits))
end
if options.decimal_ids then
  dumps = dumps:derive { hart = col("file"):map(decimal_id) | col "hart" }
end

local ids = dumps:select("file", "hart"):distinct()
for row in ids:where("hart == nil"):rows() do
  local hint = ("expected up to 15 hexadecimal digits, as in %s_0001f_perf.json"):format(kind)
  moonstat.fail(row.file .. ": the id in the file name is missing or too large", hint)
end
for row in ids:group_by("hart"):annotate("file", { "first" }):where("file ~= first"):rows() do
  moonstat.warn(("%s and %s both have the id %d"):format(row.first, row.file, row.hart))
end

-- The columns that --filter keeps, in the order of the dumps.
local function metrics_of(frame, pattern)
  local found, kept = {}, {}
  local filter = options.filter and "," .. table.concat(options.filter, ",") .. ","
  for _, name in ipairs(frame:names()) do
    local metric = name:match(pattern)
    if metric and (not filter or filter:find("," .. metric .. ",", 1, true)) then
      kept[#kept + 1], found[metric] = name, true
    end
  end
  for _, metric in ipairs(options.filter or {}) do
    if not found[metric] then moonstat.note(("no dump has the metric '%s'"):format(metric)) end
  end
  return kept
end

local function across_harts(regions)
  local metrics = metrics_of(regions:drop("file", "hart", "region"), ".+")
  return regions
    :select("region", metrics)
    :unpivot(metrics)
    :where("value ~= nil")
    :group_by("region", "metric")
    :summarize("value", { "n", "mean", "stdev", "min", "max" })
    :derive({ imbalance = "mean > 0 and max / mean - 1 or nil" })
    :sort "region"
end

-- A hart is a thread. Its ranges use simulator time, or cycles if the times are zero.
local function as_ranges(rows)
  local is_timed = rows:has "tend" and #rows:where "tend > 0" > 0
  if not is_timed then
    if not rows:has "end" then moonstat.fail "there is nothing to write: all times are 0" end
    moonstat.note "the dumps have no times, so a cycle is written as a nanosecond"
  end
  local start, finish = col(is_timed and "tstart" or "start"), col(is_timed and "tend" or "end")
  local name = options.dma and "'transfer'" or "'region_' .. region"
  return rows
    :sort("hart")
    :derive({ name = name, tid = "'hart_' .. hart", start = start, duration = finish - start })
    :derive({ path = "tid .. '/' .. name", self = "duration" })
    :drop("file")
    :with_meta { units = { start = "ns", duration = "ns", self = "ns" } }
end

local result = is_export and as_ranges(dumps)
  or options.imbalance and across_harts(dumps)
  or options.dma and dumps:drop "file"
if not result then
  options.output = options.output or "perf.csv"
  result = dumps:select("hart", metrics_of(dumps, "^%d+_(.+)$"))
  if options:form() == "csv" then result = result:rename { hart = "" } end
end
moonstat.output(result, options)

if options.chart then
  local read_options = options:with { from = "snitch", table = "regions", quiet = true }
  local ranges = wanted == "harts" and moonstat.read(files, read_options) or dumps
  ranges = ranges:drop("hart"):join(ids, "file"):sort "hart"
  moonstat.chart.auto(ranges, { kind = "timeline" }):write(options.chart)
end
