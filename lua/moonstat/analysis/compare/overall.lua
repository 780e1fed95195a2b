-- The geometric mean of a comparison's ratios (Fleming and Wallace 1986).
local col = require("moonstat.frame.expression").column
local comparisons = require "moonstat.analysis.compare.comparison"
local list = require "moonstat.util.list"

---A row for each metric and candidate, over the series that have a positive ratio for every one.
---@param comparison moonstat.Frame
---@return moonstat.Frame
return function(comparison)
  local series = list.union({ "benchmark", "metric", "unit" }, comparison.meta.parameters)
  local candidate_count = #comparisons.context.of(comparison).sides - 1
  -- Two negative values have a positive ratio too, but it points the wrong way.
  local usable = comparison
    :where(col("ratio"):gt(0) & col("base"):ge(0))
    :group_by(series)
    :annotate { { "ratio", "n", as = "(candidates)" } }
  return usable
    :where(col("(candidates)"):eq(candidate_count))
    :group_by("metric", "unit", "baseline", "candidate")
    :summarize {
      { "ratio", "n", as = "series" },
      { "base", "geomean", as = "base" },
      { "new", "geomean", as = "new" },
      { "ratio", "geomean", as = "ratio" },
    }
end
