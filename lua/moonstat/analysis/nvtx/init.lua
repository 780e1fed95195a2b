-- `moonstat.nvtx`: NVTX ranges from Nsight Systems.
local analyse_batches = require "moonstat.analysis.nvtx.batches"
local read_ranges = require "moonstat.analysis.nvtx.ranges"

local nvtx = {}

---Reads push/pop traces, logs or SQLite exports into a frame with a row for each range.
---@param arguments string|string[]
---@param options (moonstat.RangeOptions|moonstat.ReadOptions|moonstat.Options)?
---@return moonstat.Frame
function nvtx.ranges(arguments, options) return read_ranges(arguments, options) end

---Matches ranges to the batches that CV-CUDA's `benchmark.json` lists.
---@param ranges moonstat.Frame from `nvtx.ranges`
---@param arguments string|string[] one list of batches for all the traces, or one for each
---@param options { warmup: integer? }? how many batches to trim at each end; 1 by default
---@return moonstat.Frame paths times per item and without warm-up, and throughput
---@return moonstat.Frame stages statistics of each stage over the kept batches
function nvtx.batches(ranges, arguments, options) return analyse_batches(ranges, arguments, options) end

return nvtx
