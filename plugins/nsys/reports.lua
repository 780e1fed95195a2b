-- What is known of nsys's reports: their names, their headers and what their columns hold.
local moonstat = require "moonstat"

local reports = {}

-- stylua: ignore
local CURRENT_NAMES = {
  apigpusum = "cuda_api_gpu_sum", cudaapisum = "cuda_api_sum", cudaapitrace = "cuda_api_trace",
  gpukernsum = "cuda_gpu_kern_sum", gpukerngbsum = "cuda_gpu_kern_gb_sum", gpusum = "cuda_gpu_sum",
  gpumemsizesum = "cuda_gpu_mem_size_sum", gpumemtimesum = "cuda_gpu_mem_time_sum",
  gputrace = "cuda_gpu_trace", kernexecsum = "cuda_kern_exec_sum", osrtsum = "osrt_sum",
  kernexectrace = "cuda_kern_exec_trace", nvtxsum = "nvtx_sum", nvtxppsum = "nvtx_pushpop_sum",
  nvtxpptrace = "nvtx_pushpop_trace", nvtxsesum = "nvtx_startend_sum", openaccsum = "openacc_sum",
  nvtxgpuproj = "nvtx_gpu_proj_trace", nvtxkernsum = "nvtx_kern_sum", openmpevtsum = "openmp_sum",
  unifiedmemory = "um_sum", unifiedmemorytotals = "um_total_sum", pixsum = "dx11_pix_sum",
  umcpupagefaults = "um_cpu_page_faults_sum", khrdebugsum = "opengl_khr_range_sum",
  khrdebuggpusum = "opengl_khr_gpu_range_sum", vulkanmarkerssum = "vulkan_marker_sum",
  vulkangpumarkersum = "vulkan_gpu_marker_sum", vulkanapisum = "vulkan_api_sum",
  vulkanapitrace = "vulkan_api_trace", dx11pixsum = "dx11_pix_sum", dx12pixsum = "dx12_pix_sum",
  dx12gpumarkersum = "dx12_gpu_marker_sum", wddmqueuesdetails = "wddm_queue_sum",
}

---@param name string a report's name in any version
---@return string
function reports.current_name(name) return CURRENT_NAMES[name] or name end

---@param word string
---@return any # whether it is named as nsys's own reports are
function reports.is_name(word)
  return CURRENT_NAMES[word] or word:find "_sum$" or word:find "_trace$"
end

-- Older versions print a title without the report's name. The header identifies the other reports.
reports.TITLES = {
  ["CUDA API"] = "cuda_api_sum",
  ["CUDA Kernel"] = "cuda_gpu_kern_sum",
  ["Operating System Runtime API"] = "osrt_sum",
  ["NVTX Push-Pop Range"] = "nvtx_pushpop_sum",
  ["NVTX Start-End Range"] = "nvtx_startend_sum",
}

-- Headers that changed between versions, or that differ between reports for the same thing.
-- stylua: ignore
local SYNONYMS = {
  Average = "Avg", Median = "Med", Minimum = "Min", Maximum = "Max", Calls = "Num Calls",
  Operations = "Count", Pid = "PID", Tid = "TID",
}

---Splits `Average (ns)` into `Avg` and `ns`.
---@param header string
---@return string stem, string? unit
function reports.split(header)
  local stem, unit = header:match "^(.-) ?%(([^()]+)%)$"
  return SYNONYMS[stem or header] or stem or header, unit
end

---@param headers string[]
---@return table<string, string> # the headers by their stems, and by themselves
function reports.by_stem(headers)
  local found = {}
  for _, header in ipairs(headers) do
    found[reports.split(header)], found[header] = header, header
  end
  return found
end

---@param words string separated by commas
---@return table<string, true>
local function set(words)
  local members = {}
  for word in words:gmatch "[^,%s][^,\n]*" do
    members[word] = true
  end
  return members
end

local NAMES = set "Name, Range, Operation, Event, Kernel Name, NVTX Range, NameTree"
local TEXTS = set [[
  Style, RangeStack, SrcMemKd, DstMemKd, Device, GridXYZ, BlockXYZ, Category, Source, API Name,
  API Function, Thread Name, Virtual Address, Minimum Virtual Address, Maximum Virtual Address,
  CPU Instruction Address
]]
local NUMBERS = set [[
  Time, Total Time, Total, Avg, Med, Min, Max, StdDev, Instances, Num Calls, Count, QCount, Start,
  End, Duration, PID, TID, Lvl, NumChild, RangeId, ParentId, NumGPUOps, CorrId, CorrID, GrdX, GrdY,
  GrdZ, BlkX, BlkY, BlkZ, Reg/Trd, Ctx, GreenCtx, Strm, DevId, NVTX Inst, Kern Inst, Range Instances
]]

---What a column holds. In a "name", unlike in other "text", `None` is not a missing cell.
---@param header string
---@return "name"|"text"|"number"|nil
function reports.kind(header)
  local stem, unit = reports.split(header)
  if NAMES[stem] then return "name" end
  if TEXTS[stem] then return "text" end
  local is_quantity = unit
    and (unit == "%" or unit:find "^%a?i?B" or moonstat.units.base(unit) == "s")
  return (NUMBERS[stem] or is_quantity) and "number" or nil
end

local TIMES = "Time, Total Time, Avg, "

-- The first layout whose stems a header has names the report. Where reports share a layout, `rows`
-- is a pattern that the first rows must match, and `same_layout` lists those that only the file
-- name distinguishes.
-- stylua: ignore
local LAYOUTS = {
  { "nvtx_gpu_proj_trace", "Name, Projected Duration, Orig Duration, RangeStack" },
  { "nvtx_pushpop_trace", "Name, Start, Duration, RangeStack" },
  { "nvtx_gpu_proj_sum", "Range, Total Proj Time, Range Instances" },
  { "nvtx_kern_sum", "NVTX Range, Kern Inst, Total Time, Kernel Name" },
  { "cuda_gpu_trace", "Start, Duration, CorrId, Strm, Name" },
  { "cuda_api_trace", "Start, Duration, CorrID, Name" },
  { "cuda_kern_exec_trace", "API Start, API Dur, Kernel Dur, Kernel Name" },
  { "cuda_kern_exec_sum", "Count, QCount, KAvg, Kernel Name" },
  { "mpi_event_trace", "Start, Duration, Event, PeerRank" },
  { "mpi_msg_size_sum", "Total Message Volume, Instances, Avg, Name" },
  { "um_sum", "Virtual Address, HtoD Migration Size" },
  { "um_total_sum", "Total HtoD Migration Size, Total DtoH Migration Size" },
  { "um_cpu_page_faults_sum", "CPU Page Faults, CPU Instruction Address" },
  { "cuda_gpu_mem_size_sum", "Total, Count, Avg, Min, Max, Operation" },
  { "cuda_gpu_mem_size_sum", "Total, Count, Avg, Min, Max, Name", rows = "%[CUDA " },
  { "cuda_gpu_mem_time_sum", TIMES .. "Count, Operation" },
  { "cuda_gpu_mem_time_sum", TIMES .. "Count, Name", rows = "%[CUDA " },
  { "cuda_api_gpu_sum", TIMES .. "Instances, Category, Operation", rows = "CUDA_API" },
  { "cuda_gpu_sum", TIMES .. "Instances, Category, Operation", same_layout = "cuda_api_gpu_sum" },
  { "nvtx_sum", TIMES .. "Instances, Style, Range" },
  { "nvtx_pushpop_sum", TIMES .. "Instances, Range", same_layout = [[nvtx_startend_sum,
    dx11_pix_sum, dx12_pix_sum, dx12_gpu_marker_sum, vulkan_marker_sum, vulkan_gpu_marker_sum,
    opengl_khr_range_sum, opengl_khr_gpu_range_sum]] },
  { "mpi_event_sum", TIMES .. "Instances, Source, Name" },
  { "cuda_gpu_kern_gb_sum", TIMES .. "Instances, GridXYZ, BlockXYZ, Name",
    same_layout = "cuda_gpu_kern_sum" },
  { "cuda_gpu_kern_sum", TIMES .. "Instances, Name", same_layout = "mpi_event_sum, openmp_sum" },
  { "cuda_api_sum", TIMES .. "Num Calls, Name", rows = "%f[%w]cu[%ud]" },
  { "vulkan_api_sum", TIMES .. "Num Calls, Name", rows = "%f[%w]vk%u" },
  { "osrt_sum", TIMES .. "Num Calls, Name", same_layout = "cuda_api_sum, openacc_sum, syscall_sum" },
  { "openmp_sum", TIMES .. "Count, Name" },
}

---The report that has these headers, if any.
---@param headers string[]
---@param rows string the text of its first rows
---@param path string nsys names a file `<base>_<report>.<extension>`
---@return string?
function reports.identify(headers, rows, path)
  local present = reports.by_stem(headers)
  for _, layout in ipairs(LAYOUTS) do
    local absent = layout[2]:gsub(" ?([^,]+),?", function(stem) return present[stem] and "" end)
    if absent == "" and rows:find(layout.rows or "") then
      local alike, name = set(layout.same_layout or ""), path:match "([%w_]+)%.%a+$"
      while name and not alike[reports.current_name(name)] do
        name = name:match "_(.+)"
      end
      return name and reports.current_name(name) or layout[1]
    end
  end
end

return reports
