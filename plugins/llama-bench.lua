-- llama.cpp's llama-bench: JSON, JSON Lines, CSV and Markdown, which all give the same series.
-- stylua: ignore
local HEADERS = {
  model = "model_type", backend = "backends", ngl = "n_gpu_layers", threads = "n_threads", sm = "split_mode",
  nkvo = "no_kv_offload", fa = "flash_attn", mmap = "use_mmap", dio = "use_direct_io", embd = "embeddings",
  dev = "devices", ts = "tensor_split", ot = "tensor_buft_overrides", nopo = "no_op_offload", mg = "main_gpu",
}
-- Every other column is a setting, since versions and forks add their own.
local NOT_SETTING = {}
for name in
  ("model_type n_prompt n_gen n_depth test test_time avg_ns stddev_ns avg_ts stddev_ts samples_ns samples_ts t/s error file"):gmatch "%S+"
do
  NOT_SETTING[name] = true
end
-- The B of `params` is billions.
local TEXTS = { { "model", type = "text" }, { "size", type = "text" }, { "params", type = "text" } }
local HEADER = "|( *model *|[^\n]*test *| *t/s *)|"
-- stylua: ignore
local RULES = {
  { pattern = "^%s*" .. HEADER, header = true, separator = "|", enter = "table" },
  { pattern = "^%s*|(.*|[ *]*[pt][pg] ?%d[^|]*|[^|]*)|+%s*$", within = "table", cells = true, separator = "|" },
  { pattern = "^%s*|[%s:|-]*$" },
  { pattern = "^%s*|.*iB *|.* B *|", warn = "this row is incomplete, or has no header" },
  { pattern = "^%s*|.*|%s*$", enter = false },
  { pattern = "^%s*|", within = "table", warn = "this row is incomplete" },
  { pattern = "^%S*:? ?error: (failed to .-)%s*$", fields = { "error" } },
}

---@param row table
---@return string # as the Markdown has it today
local function name_of(row)
  if row.test then return (tostring(row.test):gsub("%*", ""):gsub("([pt][pg]) (%d)", "%1%2")) end
  local parts = {}
  for _, part in ipairs { { "pp", row.n_prompt }, { "tg", row.n_gen } } do
    local count = tonumber(part[2]) or 0
    if count ~= 0 then parts[#parts + 1] = ("%s%.0f"):format(part[1], count) end
  end
  local name = parts[1] and table.concat(parts, "+") or "default"
  local depth = tonumber(row.n_depth) or 0
  return depth ~= 0 and ("%s @ d%.0f"):format(name, depth) or name
end

---@param row table
---@return moonstat.Metric
local function throughput_of(row)
  ---@type table<any, any>
  local metric = {
    "throughput",
    unit = "tokens/s",
    mean = tonumber(row.avg_ts),
    stdev = tonumber(row.stddev_ts),
    samples = {},
  }
  for sample in tostring(row.samples_ts or ""):gmatch '[^%s,"%[%]]+' do
    table.insert(metric.samples, tonumber(sample) or (0 / 0))
  end
  if row["t/s"] then -- a console may have garbled the plus-minus sign
    local cell = tostring(row["t/s"]):gsub("%*", "")
    local mean, stdev = cell:match "^([%d.]+) *[^%d.,]+([%d.]+)$"
    metric.mean, metric.stdev = tonumber(mean or cell), tonumber(stdev)
  end
  if metric.stdev == 0 then metric.stdev = nil end -- one repetition, or rounded away
  if not (metric.mean or metric.samples[1]) then metric.samples = 0 / 0 end
  return metric
end

---@param tests moonstat.Frame
---@param source moonstat.Source
---@return moonstat.Frame
local function map(tests, source)
  local context, results = {}, {}
  for _, name in ipairs(tests:names()) do
    if not NOT_SETTING[HEADERS[name] or name] then context[#context + 1] = HEADERS[name] or name end
  end
  for row in tests:rows() do
    local result = { benchmark = name_of(row), metrics = { throughput_of(row) } }
    for name, cell in pairs(row) do
      result[HEADERS[name] or name] = cell == true and 1 or cell or 0
    end
    result.model, result.run = result.model_type, #results + 1
    if result.model or result.error then
      results[#results + 1] = result
    else
      source:warn(nil, "skipped: a row without a model")
    end
  end
  -- Markdown does not name the machine or the build, so rows that look alike may not be.
  local layout = { parameters = { "model" }, context = context, instance = tests:has "t/s" or nil }
  return (source:measurements(results, layout))
end

---@param head string
---@return string? # the reader
local function form_of(head)
  local text = "\n" .. head
  if text:find("\n *" .. HEADER) and text:find "|[ *]*[pt][pg] ?%d" then return "match" end
  if head:find '"avg_ts"%s*:' and head:find '"n_prompt"%s*:' then
    if text:find '\n *%[%s*{%s*"build_commit"' or head:find '^%s*%[%s*{[^{]*"avg_ts"' then
      return "json"
    end
    if text:find '\n{[^{\n]*"avg_ts"' then return "jsonl" end
  end
  local header = head:find "avg_ts" and text:match '\n([%w_",;\t .]*avg_ts[%w_",;\t .]*)' or ""
  return header:find "n_prompt" and header:find "model_type" and header:find "[,;\t]" and "csv"
    or nil
end

---@type moonstat.Mend
local function skip_log(line)
  if not line:find '^%s*["{]' and not line:find "^[^ ]*,[^ ]*," then return false end
end

return {
  name = "llama-bench",
  description = "llama.cpp's llama-bench: JSON, JSON Lines, CSV and Markdown",
  keywords = { "avg_ts", " t/s |", "|t/s|" },
  detect = form_of,
  read = function(source)
    local form = form_of(source.head)
    if not form then source:fail(nil, "found no results of llama-bench") end
    if form == "match" then
      return source:match { rules = RULES, fields = TEXTS, others = true, unmatched = "ignore" }
    end
    if form == "json" then return (source:json()) end
    return source[form](source, { mend = skip_log })
  end,
  measurements = { map = map },
}
