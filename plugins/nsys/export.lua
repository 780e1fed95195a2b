-- From a SQLite export to the tables that `nsys stats` would make of it.
local cuda = require "moonstat.plugins.nsys.cuda"
local measurements = require "moonstat.plugins.nsys.measurements"
local moonstat = require "moonstat"
local ranges = require "moonstat.plugins.nsys.ranges"
local reports = require "moonstat.plugins.nsys.reports"
local schema = require "moonstat.plugins.nsys.schema"

local col = moonstat.col

---Makes a report. It may add columns of its own, and leave out those that are not wanted.
---@alias nsys.Maker fun(source: moonstat.Source, wants: nsys.Wants): moonstat.Frame
---@alias nsys.Wants fun(header: string): boolean

---@alias nsys.Report { make: nsys.Maker, headers: string }

---@param samples moonstat.Frame `amount`, and the columns to group by
---@param count string the header of the number of samples
---@param total string the header of their sum, with the unit
---@return moonstat.Frame
local function summarize(samples, count, total)
  local unit = total:match " %(.*"
  local frame = samples:group_by(samples:drop("amount"):names()):summarize {
    { "amount", "n", as = count },
    { "amount", "sum", as = total },
    { "amount", "mean", as = "Avg" .. unit },
    { "amount", "median", as = "Med" .. unit },
    { "amount", "min", as = "Min" .. unit },
    { "amount", "max", as = "Max" .. unit },
    { "amount", "stdev", as = "stdev" },
  }
  local whole = frame:summarize(total, { "sum" })[1].sum
  return frame
    :derive({ ["Time (%)"] = col(total) / whole * 100, ["StdDev" .. unit] = col "stdev" | 0.0 })
    :sort("-" .. total)
end

---@param samples_of fun(source: moonstat.Source): moonstat.Frame
---@param count string
---@param keys string
---@param unit "ns"|"MB"
---@return nsys.Report
local function summary(samples_of, count, keys, unit)
  local total = unit == "ns" and "Total Time (ns)" or "Total (MB)"
  local share = unit == "ns" and "Time (%)" or ""
  local statistics = ("Avg (@), Med (@), Min (@), Max (@), StdDev (@)"):gsub("@", unit)
  return {
    headers = table.concat({ share, total, count, statistics, keys }, ", "),
    make = function(source)
      local samples = samples_of(source)
      return #samples > 0 and summarize(samples, count, total) or samples
    end,
  }
end

---@type table<string, nsys.Report>
local REPORTS = {
  nvtx_pushpop_trace = {
    make = ranges.push_pop,
    headers = [[Start (ns), End (ns), Duration (ns), DurChild (ns), DurNonChild (ns), Name, PID,
      TID, Lvl, NumChild, RangeId, ParentId, RangeStack, NameTree]],
  },
  nvtx_startend_trace = {
    make = ranges.start_end,
    headers = "Start (ns), End (ns), Duration (ns), Name, PID, TID, RangeId",
  },
  nvtx_gpu_proj_trace = {
    make = ranges.projection,
    headers = [[Name, Projected Start (ns), Projected Duration (ns), Orig Start (ns),
      Orig Duration (ns), Style, PID, TID, NumGPUOps, Lvl, NumChild, RangeId, ParentId, RangeStack]],
  },
  cuda_gpu_trace = {
    make = cuda.gpu_trace,
    headers = [[Start (ns), Duration (ns), CorrId, GrdX, GrdY, GrdZ, BlkX, BlkY, BlkZ, Reg/Trd,
      StcSMem (MB), DymSMem (MB), Bytes (MB), Throughput (MB/s), SrcMemKd, DstMemKd, Device, Ctx,
      GreenCtx, Strm, Name]],
  },
  cuda_api_trace = {
    make = cuda.api_trace,
    headers = "Start (ns), Duration (ns), Name, Result, CorrID, Pid, Tid, T-Pri, Thread Name",
  },
  nvtx_sum = summary(ranges.durations, "Instances", "Style, Range", "ns"),
  cuda_gpu_kern_sum = summary(cuda.kernel_times, "Instances", "Name", "ns"),
  cuda_api_sum = summary(cuda.call_times, "Num Calls", "Name", "ns"),
  cuda_gpu_mem_time_sum = summary(cuda.transfer_times, "Count", "Operation", "ns"),
  cuda_gpu_mem_size_sum = summary(cuda.transfer_sizes, "Count", "Operation", "MB"),
}

-- The traces that hold the samples, and where their rows come from. The first with any is the main.
local TRACES = {
  { "nvtx_pushpop_trace", "events WHERE " .. ranges.PUSH_POP },
  { "cuda_gpu_trace", "kernels UNION ALL SELECT 1 FROM copies UNION ALL SELECT 1 FROM fills" },
  { "nvtx_startend_trace", "events WHERE " .. ranges.START_END },
  { "cuda_api_trace", "calls" },
}

---@param columns string[]?
---@return nsys.Wants
local function wanting(columns)
  local wanted = {}
  for _, name in ipairs(columns or {}) do
    wanted[name] = true
  end
  return function(header) return not columns or wanted[header] or false end
end

---@param source moonstat.Source
---@param report nsys.Report
---@param wants nsys.Wants
---@return moonstat.Frame # with nsys's columns alone, in nsys's order
local function make_table(source, report, wants)
  local frame, headers = report.make(source, wants), {}
  for header in report.headers:gmatch "[^,%s][^,]*" do
    if #frame == 0 or frame:has(header) then headers[#headers + 1] = header end
  end
  frame = #frame > 0 and frame:select(headers) or moonstat.frame({}, { columns = headers })
  return frame:with_meta { export = true }
end

---@param source moonstat.Source
---@param names string[] traces
---@param extra string[] columns that conditions need
---@return moonstat.Frame
local function measure(source, names, extra)
  local traces = {}
  for _, name in ipairs(names) do
    traces[name] = function() return REPORTS[name].make(source, wanting(extra)) end
  end
  local frame = #names > 0 and measurements.of_log(traces, names, extra, source)
  return (frame or moonstat.frame {}):with_meta { export = true }
end

---@param source moonstat.Source
---@param request moonstat.Request
---@return moonstat.Tables
return function(source, request)
  schema.make_views(source)
  local tables, recorded = {}, {}
  for name, report in pairs(REPORTS) do
    tables[name] = function() return make_table(source, report, wanting(request.columns)) end
  end
  for _, trace in ipairs(TRACES) do
    if schema.has(source, trace[2]) then recorded[#recorded + 1] = trace[1] end
  end
  if #recorded == 0 then
    source:note "no NVTX range or CUDA call was recorded; --from sqlite reads the other tables"
  end
  if request.table then tables[request.table] = tables[reports.current_name(request.table)] end
  tables.main = recorded[1] or "cuda_gpu_trace"
  function tables.measurements() return measure(source, recorded, request.columns or {}) end
  return tables
end
