-- Finding nsys's two NVTX traces, and reading them under one set of names and in one unit.
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local paths = require "moonstat.input.paths"
local read = require("moonstat.input.read").read
local sources = require "moonstat.input.source"

local reports = {}

---The names of the traces that ranges were read from.
---@type moonstat.Attachment<string[]>
reports.traces = frames.attachment()

local col = expression.column

---@class moonstat.NvtxField
---@field [1] string Our name for it.
---@field [2] string nsys's header, without a unit.
---@field kind "id"|"time"|"text"
---@field optional boolean?

---@class moonstat.NvtxReport
---@field table string
---@field file_names string[] Patterns for its files in a folder, the likeliest first.
---@field [integer] moonstat.NvtxField

---@type moonstat.NvtxReport
reports.TRACE = {
  table = "nvtx_pushpop_trace",
  file_names = { "nvtx.pushpop.trace", "nvtxpptrace", "%.sqlite$" },
  { "pid", "PID", kind = "id" },
  { "tid", "TID", kind = "id" },
  { "id", "RangeId", kind = "id" },
  { "parent", "ParentId", kind = "id" },
  { "name", "Name", kind = "text" },
  { "start_ns", "Start", kind = "time" },
  { "cpu_ns", "Duration", kind = "time" },
}

---@type moonstat.NvtxReport
reports.PROJECTION = {
  table = "nvtx_gpu_proj_trace",
  file_names = { "nvtx.gpu.proj.trace", "nvtxgpuproj", "%.sqlite$" },
  { "pid", "PID", kind = "id" },
  { "tid", "TID", kind = "id" },
  { "id", "RangeId", kind = "id" },
  { "gpu_name", "Name", kind = "text" },
  { "style", "Style", kind = "text", optional = true },
  { "original_start_ns", "Orig Start", kind = "time", optional = true },
  { "gpu_ns", "Projected Duration", kind = "time" },
}

-- By the suffix that `--timeunit` gives a header. Micro has two code points.
-- stylua: ignore
local NANOSECONDS = {
  [""] = 1, [" (ns)"] = 1, [" (nsec)"] = 1, ["(ns)"] = 1,
  [" (us)"] = 1e3, [" (\u{B5}s)"] = 1e3, [" (\u{3BC}s)"] = 1e3, [" (usec)"] = 1e3,
  [" (ms)"] = 1e6, [" (msec)"] = 1e6, [" (s)"] = 1e9, [" (sec)"] = 1e9,
}

local PLAIN_FORMATS = list.set { "csv", "json", "jsonl" }

---The files that arguments stand for. A folder holds other reports too, and perhaps one report in
---several forms, so names decide there.
---@param arguments string|string[]
---@param patterns string[]
---@return moonstat.Input[]
function reports.find(arguments, patterns)
  local inputs = {}
  for _, argument in ipairs(list.of(arguments)) do
    local all, chosen = paths.expand(argument), {}
    for _, pattern in ipairs(patterns) do
      if not all[1].in_folder or #chosen > 0 then break end
      local stems = {}
      for _, input in ipairs(all) do
        local stem = input.path:gsub("%.gz$", ""):gsub("%.zst$", ""):gsub("%.%a+$", "")
        if input.path:match("[^/]*$"):find(pattern) and not stems[stem] then
          chosen[#chosen + 1], stems[stem] = input, true
        end
      end
    end
    list.extend(inputs, #chosen > 0 and chosen or all)
  end
  return inputs
end

---@param input moonstat.Input
---@return moonstat.Source
function reports.open(input) return sources.open(input.path, { text = {}, keys = {} }) end

---Whether the file is a table with no report's name: an empty array, or a trace that has been
---through another tool and lost some columns.
---@param input moonstat.Input
---@param format string?
---@return boolean
local function is_plain(input, format)
  if format or not input.regular then return PLAIN_FORMATS[format] or false end
  local plugin = formats.detect(reports.open(input))
  return plugin and PLAIN_FORMATS[plugin.name] or false
end

---@param field moonstat.NvtxField
---@return string[]
local function headers_of(field)
  local suffixes = field.kind == "time" and list.sorted_keys(NANOSECONDS) or { "" }
  return list.map(suffixes, function(suffix) return field[2] .. suffix end)
end

---@param name string
---@return string
local function without_default_domain(name) return name:match "^:(.+)" or name end

---nsys counts whole nanoseconds, so rounding gives them back, and their sums are exact.
---@param field moonstat.NvtxField
---@param header string
---@return moonstat.Expression
local function convert(field, header)
  if field.kind == "text" then
    return expression.node("tostring", col(header)):map(without_default_domain)
  end
  local number = expression.node("tonumber", col(header))
  local factor = field.kind == "time" and NANOSECONDS[header:sub(#field[2] + 1)] or 1
  return factor == 1 and number or expression.node("floor", number * factor + 0.5)
end

---One report of one file. Only the columns of its fields are decoded, and the extra ones.
---@param input moonstat.Input
---@param report moonstat.NvtxReport
---@param options moonstat.ReadOptions
---@param extra string[]? columns to keep under nsys's names, if there are such
---@return moonstat.Frame
function reports.read(input, report, options, extra)
  local wanted = list.union(extra, table.unpack(list.map(report, headers_of)))
  local reading = list.merge(options, { columns = {}, optional = wanted })
  reading.table = not is_plain(input, options.from) and report.table or nil
  local frame = read(input.path, reading)
  local function is_present(header) return frame:has(header) end

  local names, cells = {}, { file = expression.literal(input.name) }
  for index, field in ipairs(report) do
    local header = list.filter(headers_of(field), is_present)[1]
    if not header and not field.optional and #frame > 0 then
      local message = ("there is no column '%s', as %s has"):format(field[2], report.table)
      errors.input(input.name, nil, message, "'nsys stats -r " .. report.table .. "' writes one")
    end
    names[index], cells[field[1]] = field[1], header and convert(field, header)
  end
  local kept = list.union({ "file" }, names, list.filter(extra or {}, is_present))
  return frames.padded(frame:derive(cells), names):select(kept)
end

return reports
