-- A comparison as a paper prints it: one table, with each change in percent beside its interval.
local comparisons = require "moonstat.analysis.compare.comparison"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"

---@param comparison moonstat.Frame
---@return moonstat.Frame?
return function(comparison)
  if not comparisons.is(comparison) then return nil end
  local context, rows, has_shifts = comparisons.context.of(comparison), {}, false
  local stat = context.settings.stat
  local function percent(fraction) return fraction and 100.0 * fraction end
  for row, number in comparison:rows() do
    local change, low, high = comparisons.change(row, stat)
    local is_shift, is_tested = comparisons.is_unstable(row, stat), row.test ~= "exact"
    local has_interval = is_tested and row.base ~= 0
    rows[number], has_shifts =
      {
        change = percent(change),
        change_low = has_interval and percent(low) or nil,
        change_high = has_interval and percent(high) or nil,
        estimate = is_shift and "shift" or stat,
        p = is_tested and row.test ~= "gross" and row.p_adjusted or nil,
      }, has_shifts or is_shift
  end
  local names = { "change", "change_low", "change_high", "estimate", "p" }
  local changes, shown = frames.from_rows(rows, { columns = names }), comparison
  for _, name in ipairs(names) do
    shown = shown:derive { [name] = changes:column(name) }
  end
  local kept = list.union(
    { "benchmark" },
    naming.varying_parameters(comparison),
    { "metric", #context.sides > 2 and "candidate" or nil },
    { "unit", "base", "new" },
    has_shifts and names or list.without(names, { "estimate" }),
    { "verdict" },
    comparisons.added_columns(comparison)
  )
  return shown
    :select(kept)
    :with_meta { units = list.merge(comparison.meta.units, { change = "%" }) }
end
