-- The metrics of a k6 summary in either form of JSON, and their measurements.
local summary = {}

---One metric, as JSON has it. Its keys show whether it is a trend, rate, counter or gauge.
---@class moonstat.K6Metric
---@field name string
---@field scope string? the scenario, group and tags that it is limited to
---@field unit string?
---@field run integer?
---@field values table<string, any>

local COMMON =
  { http_req_duration = "latency", http_reqs = "throughput", http_req_failed = "errors" }
local IS_COMMON = { latency = true, throughput = true, errors = true }
-- Parts of the latency that are mostly noise, and amounts that the script sets.
-- stylua: ignore
local UNDIRECTED = {
  http_req_blocked = "none", http_req_connecting = "none", http_req_tls_handshaking = "none",
  http_req_sending = "none", http_req_receiving = "none", data_sent = "none", data_received = "none",
  vus = "none", vus_max = "none",
}

---@param name string k6's own
---@return string name the one that other load tools have too, which a script's own must not take
---@return string? better
function summary.rename(name)
  return COMMON[name] or IS_COMMON[name] and "custom." .. name or name, UNDIRECTED[name]
end

---@param metric moonstat.K6Metric
---@return moonstat.Metric
local function measure(metric)
  local values, name, better = metric.values, summary.rename(metric.name)
  local made = { name, unit = metric.unit, better = better }
  if name == "errors" then -- a request that fails makes this rate pass
    made.samples, made.better = values.passes, "lower"
  elseif name == "checks" then
    made[1], made.samples, made.better = "failed_checks", values.fails, "lower"
  elseif values.passes then
    local total = values.passes + (values.fails or 0)
    made.samples, made.unit = total > 0 and 100 * values.passes / total or nil, "%"
  elseif values.rate then
    made.samples, made.unit = values.rate, metric.unit == "B" and "B/s" or "/s"
  elseif values.value then
    made.samples = values.value
  else
    made.mean, made.median, made.min, made.max = values.avg, values.med, values.min, values.max
    made.count, made.percentiles = values.count, {}
    for key, value in pairs(values) do
      if key:find "^p%([%d.]+%)$" then made.percentiles[key] = value end
    end
    -- A trend without samples is all zeros.
    if name == "latency" and values.max == 0 then return { name } end
  end
  return made
end

---@param source moonstat.Source
---@param metrics moonstat.K6Metric[]
---@return moonstat.Frame
function summary.measurements(source, metrics)
  local results = {}
  for _, is_common in ipairs { true, false } do
    for _, metric in ipairs(metrics) do
      if (COMMON[metric.name] ~= nil) == is_common then
        results[#results + 1] =
          { benchmark = metric.scope or "default", run = metric.run, metrics = { measure(metric) } }
      end
    end
  end
  return (source:measurements(results))
end

-- --summary-export does not say what a metric contains, so only k6's own have a unit.
-- stylua: ignore
local TIMES = {
  "^http_req_", "^iteration_duration$", "^group_duration$", "^grpc_req_duration$", "^ws_connecting$",
  "^ws_session_duration$", "^ws_ping$", "^browser_http_req_duration$", "^browser_web_vital_[^c]",
}
local NUMBERS = { passes = "number", fails = "number", rate = "number", value = "number" }
local SHAPE = { metrics = { ["*"] = { values = NUMBERS, passes = "number", fails = "number" } } }

---@param name string
---@param contains string?
---@return string?
local function unit_of(name, contains)
  if contains then return ({ time = "ms", data = "B" })[contains] end
  for _, pattern in ipairs(TIMES) do
    if name:find(pattern) and name ~= "http_req_failed" then return "ms" end
  end
  return (name == "data_sent" or name == "data_received") and "B" or nil
end

---@param source moonstat.Source
---@return moonstat.K6Metric[]
function summary.of_json(source)
  local entries, keys, metrics = source:check_shape(source:document(), SHAPE).metrics or {}, {}, {}
  for key in pairs(entries) do
    keys[#keys + 1] = tostring(key)
  end
  table.sort(keys)
  for index, key in ipairs(keys) do
    local entry, name = entries[key] or {}, key:match "^[^{]*"
    local unit, values = unit_of(name, entry.contains), entry.values or entry
    metrics[index] = { name = name, scope = key:match "{(.*)}$", unit = unit, values = values }
  end
  return metrics
end

return summary
