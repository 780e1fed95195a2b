-- The order in which a comparison is shown: by verdict, and then by the size of the change. A
-- change from zero is the largest, and then one to zero or past it.
local col = require("moonstat.frame.expression").column

local RANKS = { worse = 1, changed = 2, better = 3, inconclusive = 4, removed = 5, added = 6 }

---@param comparison moonstat.Frame
---@return moonstat.Frame # with `(rank)` and `(size)`
return function(comparison)
  local ratio, is_from_zero = col "ratio", col("base"):eq(0) & col("new"):abs():gt(0)
  return comparison
    :derive({
      ["(rank)"] = col("verdict"):map(function(verdict) return RANKS[verdict] or 7 end),
      ["(size)"] = is_from_zero & math.huge | ratio:le(0) & 1e300 | ratio:log():abs(),
    })
    :sort("(rank)", "-(size)")
end
