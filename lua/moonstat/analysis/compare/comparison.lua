-- The frame that a comparison gives, and what its views need to know beside its rows.
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"

local comparisons = {}

-- stylua: ignore
comparisons.COLUMNS = {
  "metric", "unit", "baseline", "candidate", "base_n", "new_n", "base", "new", "ratio",
  "ratio_low", "ratio_high", "p", "p_adjusted", "test", "verdict", "shift", "shift_low",
  "shift_high",
}

---@class moonstat.ComparisonContext
---@field sides string[] the baseline first
---@field directions table<string, string|false> by metric; false where its series disagree
---@field settings moonstat.CompareSettings
---@field caveats string[] sentences for the headline
---@field undecided integer[] the rows that more rounds may decide

---@type moonstat.Attachment<moonstat.ComparisonContext>
comparisons.context = frames.attachment()

---False once a script has taken away columns that a comparison is shown by.
---@param frame moonstat.Frame
---@return boolean
function comparisons.is(frame)
  local needed = list.union({ "benchmark" }, comparisons.COLUMNS)
  return comparisons.context.of(frame) ~= nil and #list.without(needed, frame:names()) == 0
end

---The columns that a script has added, which are shown after the usual ones.
---@param frame moonstat.Frame
---@return string[]
function comparisons.added_columns(frame)
  local usual = list.union({ "benchmark" }, frame.meta.parameters, comparisons.COLUMNS)
  return list.without(frame:names(), usual)
end

---Whether the medians' ratio is far less certain than the shift. That happens when the samples have
---two modes, and a median lies in the gap between them.
---@param row table of a comparison
---@param stat string
---@return boolean
function comparisons.is_unstable(row, stat)
  local bounded = row.ratio_low and row.shift_low and type(row.shift) == "number"
  if stat ~= "median" or not bounded or math.min(row.base_n, row.new_n) < 8 then return false end
  -- Intervals that lie apart are both certain: most samples have moved to the other mode.
  if row.ratio_low > 1.1 * row.shift_high or row.shift_low > 1.1 * row.ratio_high then
    return false
  end
  local width = math.log(row.ratio_high / row.ratio_low)
  local apart = math.max(row.ratio / row.shift_high, row.shift_low / row.ratio)
  return width > math.max(3 * math.log(row.shift_high / row.shift_low), 0.2) or apart > 1.1
end

---The change that a row is judged on, as a fraction of the base's size, and its interval.
---@param row table
---@param stat string
---@return number? change, number? low, number? high
function comparisons.change(row, stat)
  local base, new = row.base, row.new
  if comparisons.is_unstable(row, stat) then
    return row.shift - 1, row.shift_low - 1, row.shift_high - 1
  elseif not (base and new) then
    return nil
  elseif base == 0 then
    local bound = row.ratio_low and 0
    return new == 0 and 0 or new * math.huge, bound, bound
  end
  local change = row.ratio and (base > 0 and row.ratio - 1 or 1 - row.ratio)
  if not row.ratio_low then return change end
  if base < 0 then return change, 1 - row.ratio_high, 1 - row.ratio_low end
  return change, row.ratio_low - 1, row.ratio_high - 1
end

return comparisons
