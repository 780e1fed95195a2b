-- What Julia's BenchmarkTools.jl saves: nested groups, with each object as a type and its fields.
local COLUMNS = { "benchmark", "time", "gctime", "memory", "allocs" }
local TRIAL = { times = { "number" }, time = "number", memory = "number", allocs = "number" }

---@param source moonstat.Source
---@param object any
---@param name string? the keys that lead to it
---@param results moonstat.Result[] to add to
local function collect(source, object, name, results)
  local kind, fields = table.unpack(type(object) == "table" and object or {}, 1, 2)
  if kind == "BenchmarkGroup" and type(fields) == "table" and type(fields.data) == "table" then
    local keys = {}
    for key in pairs(fields.data) do
      keys[#keys + 1] = key
    end
    table.sort(keys)
    for _, key in ipairs(keys) do
      collect(source, fields.data[key], (name and name .. "/" or "") .. key, results)
    end
  elseif (kind == "Trial" or kind == "TrialEstimate") and type(fields) == "table" then
    source:check_shape(fields, TRIAL, name)
    fields.benchmark = name or "default"
    local metrics = {
      { "time", unit = "ns", samples = fields.times or fields.time },
      { "memory", unit = "B", samples = fields.memory },
      { "allocs", better = "lower", samples = fields.allocs },
    }
    results[#results + 1] = { benchmark = fields.benchmark, metrics = metrics, row = fields }
  else
    source:warn(nil, ("skipped: '%s' is not a trial or an estimate"):format(name or "default"))
  end
end

return {
  name = "benchmarktools",
  description = "The JSON of Julia's BenchmarkTools.jl",
  keywords = { '"BenchmarkTools"' },
  detect = function(head) return head:find '^%s*%[%s*{[^{}]*"BenchmarkTools"[^{}]*}%s*,%s*%[' end,
  read = function(source)
    local results, objects = {}, source:document()[2]
    for _, object in ipairs(type(objects) == "table" and objects or {}) do
      collect(source, object, nil, results)
    end
    if #results == 0 then source:fail(nil, "found no trial of BenchmarkTools.jl") end
    local measurements, own = source:measurements(results, { instance = true, columns = COLUMNS })
    return { main = "trials", trials = own, measurements = measurements }
  end,
}
