-- vLLM's benchmarks: the JSON of serve, latency and throughput, and the console block of serve,
-- which SGLang prints too.
local moonstat = require "moonstat"

-- The console's labels, as the keys of the JSON.
-- stylua: ignore
local KEYS = {
  ["successful requests"] = "completed", ["failed requests"] = "failed", ["benchmark duration"] = "duration",
  ["total generated tokens"] = "total_output_tokens", ["output token throughput"] = "output_throughput",
  ["input token throughput"] = "input_throughput", ["traffic request rate"] = "request_rate",
  ["request rate configured"] = "request_rate", ["maximum request concurrency"] = "max_concurrency",
  ["max request concurrency"] = "max_concurrency", ["max reqeuest concurrency"] = "max_concurrency",
}
local SETTINGS = { "model_id", "num_prompts", "request_rate", "max_concurrency" }
-- stylua: ignore
local RULES = {
  { pattern = "== Serving Benchmark Result ==", fields = {}, enter = "block" },
  { pattern = "==========%s*$", within = "block", clear = SETTINGS, enter = false },
  { pattern = "(%u[%w .()/-]*):  +(%S+)%s*$", within = "block", fields = { "label", { "cell", type = "text" } } },
  { pattern = "Namespace%(.*[( ]model='([^']*)'.* num_prompts=(%d+)", context = { "model_id", "num_prompts" } },
  { pattern = "Namespace%(.* num_prompts=(%d+).* model='([^']*)'", context = { "num_prompts", "model_id" } },
  { pattern = "Traffic request rate: (%S+)", context = { { "request_rate", type = "text" } }, enter = "running" },
  { pattern = "Maximum request concurrency: (%d+)", context = { "max_concurrency" } },
  { pattern = "100%%|[^|]*| *%d+/(%d+) %[[^|]*$", within = "running", context = { "num_prompts" } },
}

---@param source moonstat.Source
---@return moonstat.Frame # a row for each block
local function read_console(source)
  local blocks, lines = {}, {}
  for row in source:match({ rules = RULES, unmatched = "ignore", line = "line" }):rows() do
    if row.label then
      local label = row.label:lower():gsub(" %(ms%)$", " ms"):gsub(
        " %(%l+/?%l*%)$",
        function(unit) return unit == " (retokenized)" and " retokenized" or "" end
      )
      blocks[#blocks][KEYS[label] or label:gsub(" ", "_")] = tonumber(row.cell) or row.cell
    else
      lines[#blocks + 1], row.line = row.line, nil
      blocks[#blocks + 1] = row
    end
  end
  if #blocks == 0 then source:fail(nil, "found no results of vLLM") end
  for index, block in ipairs(blocks) do
    if not block.request_throughput then source:warn(lines[index], "this block is incomplete") end
  end
  return moonstat.frame(blocks)
end

local STATISTICS = { mean = "mean", median = "median", p50 = "median", std = "stdev", max = "max" }
local LATENCIES =
  { { "e2el", "latency" }, { "e2e_latency", "latency" }, { "ttft" }, { "tpot" }, { "itl" } }

---@param row table
---@return moonstat.Result
local function serving(row)
  local completed, asked = tonumber(row.completed), tonumber(row.num_prompts)
  local errors = row.failed
    or completed and asked and asked >= completed and asked - completed
    or nil
  local metrics = {
    { "throughput", unit = "/s", samples = row.request_throughput },
    { "goodput", unit = "/s", samples = row.request_goodput or row["request_goodput:"] },
    { "input_throughput", unit = "tokens/s", samples = row.input_throughput },
    { "output_throughput", unit = "tokens/s", samples = row.output_throughput },
    {
      "total_throughput",
      unit = "tokens/s",
      samples = row.total_token_throughput or row.total_throughput,
    },
    { "errors", samples = errors },
  }
  for _, names in ipairs(LATENCIES) do
    local metric =
      { names[2] or names[1], unit = "ms", count = names[1] ~= "itl" and completed or nil }
    for key, value in pairs(row) do
      local statistic = key:match("^([%w.]+)_" .. names[1] .. "_ms$") or ""
      if statistic:find "^p%d%d?$" or statistic:find "^p%d%d%.%d+$" or STATISTICS[statistic] then
        metric[STATISTICS[statistic] or statistic] = tonumber(value)
      end
    end
    metrics[#metrics + 1] = metric
  end
  local rate = tonumber(row.request_rate)
  return {
    benchmark = "serve",
    model = row.model_id,
    request_rate = rate and rate < math.huge and ("%g"):format(rate) or nil,
    max_concurrency = tonumber(row.max_concurrency),
    input_len = row.random_input_len or row.input_len,
    output_len = row.random_output_len or row.output_len,
    backend = row.backend,
    label = row.label,
    -- Nothing else tells the lengths of the prompts and the answers.
    tokens = ("%s %s"):format(row.total_input_tokens, row.total_output_tokens),
    error = completed == 0 and "every request failed" or nil,
    metrics = metrics,
  }
end

---@param row table
---@return moonstat.Result
local function offline(row)
  if not row.avg_latency then
    local requests = { "throughput", unit = "/s", samples = row.requests_per_second }
    local tokens = { "total_throughput", unit = "tokens/s", samples = row.tokens_per_second }
    local size = ("%s %s"):format(row.num_requests, row.total_num_tokens)
    return { benchmark = "throughput", tokens = size, metrics = { requests, tokens } }
  end
  local latency = { "latency", unit = "s", samples = {}, mean = row.avg_latency }
  for sample in tostring(row.latencies or ""):gmatch "[^%s,%[%]]+" do
    table.insert(latency.samples, tonumber(sample) or (0 / 0))
  end
  return { benchmark = "latency", metrics = { latency } }
end

local LAYOUT = {
  parameters = { "model", "request_rate", "max_concurrency", "input_len", "output_len" },
  context = { "backend", "label" },
  instance = "tokens",
}

---@param head string
---@return boolean # whether the first object has the keys of a result, at its top level
local function is_json(head)
  local own = (head:match "^%s*%[?%s*{(.*)" or ""):gsub("%b{}", ""):match "^[^{}]*"
  local function has(key) return own:find('"' .. key .. '"%s*:') ~= nil end
  return has "request_throughput" and has "completed" and has "total_input_tokens"
    or has "avg_latency" and has "latencies" and (has "percentiles" or not head:find "}")
    or has "total_num_tokens" and has "requests_per_second" and has "tokens_per_second"
end

return {
  name = "vllm",
  description = "vLLM's benchmarks: serve, latency and throughput",
  keywords = {
    "Serving Benchmark Result",
    "Traffic request rate",
    '"request_throughput"',
    '"avg_latency"',
    '"total_num_tokens"',
  },
  detect = function(head)
    return is_json(head)
      or head:find "== Serving Benchmark Result =+%s*\n" and head:find "Successful requests:  +%d"
      or #head > 60000 and head:find "\nTraffic request rate: " -- progress bars fill the head
  end,
  read = function(source)
    if not is_json(source.head) then return read_console(source) end
    return (source:json { sequence = not source.head:find "^%s*%[" })
  end,
  measurements = {
    map = function(rows, source)
      local results = {}
      for row in rows:rows() do
        results[#results + 1] = (row.avg_latency or row.total_num_tokens) and offline(row)
          or serving(row)
        results[#results].run = #results
      end
      return (source:measurements(results, LAYOUT))
    end,
  },
}
