-- The frame that a comparison gives, and what its views need to know beside its rows.
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"

local comparisons = {}

-- stylua: ignore
comparisons.COLUMNS = {
  "metric", "unit", "baseline", "candidate", "base_n", "new_n", "base", "new", "ratio",
  "ratio_low", "ratio_high", "p", "p_adjusted", "test", "verdict",
}

---@class moonstat.ComparisonContext
---@field sides string[] the baseline first
---@field directions table<string, string|false> by metric; false where its series disagree
---@field settings moonstat.CompareSettings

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

return comparisons
