-- A series: the measurements that agree in benchmark, parameters and metric.
local frames = require "moonstat.frame.frame"
local list = require "moonstat.util.list"
local reducers = require "moonstat.frame.reducers"

local series = {}

-- The columns that commands put beside the parameters.
-- stylua: ignore
local RESERVED = list.set(list.union(frames.MEASUREMENT_COLUMNS, reducers.NAMES, {
  "baseline", "candidate", "base_n", "new_n", "base", "new", "ratio", "ratio_low", "ratio_high",
  "p", "p_adjusted", "test", "verdict", "at", "before", "after",
}))

---The name of a parameter's column: `param.n` where `n` would clash with an output column.
---@param name string
---@return string
function series.parameter_name(name)
  return (RESERVED[name] or name:find "^p%d[%d.]*$") and "param." .. name or name
end

---The columns that name a series: `benchmark`, the parameters, `metric` and `unit`.
---@param measurements moonstat.Frame
---@return string[]
function series.keys(measurements)
  frames.expect(measurements, "the measurements")
  return list.union({ "benchmark" }, measurements.meta.parameters, { "metric", "unit" })
end

return series
