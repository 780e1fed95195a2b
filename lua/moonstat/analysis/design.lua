-- What an experiment's store says of its measurements, beside their values.
local col = require("moonstat.frame.expression").column
local columns = require "moonstat.frame.columns"
local list = require "moonstat.util.list"

local design = {}

---With `archived`, the column that names the points of a store's history. Its rows are in order.
design.SNAPSHOT = "store.snapshot"

---The name of one of the store's own columns, which gives way to a parameter of the user's.
---@param frame moonstat.Frame
---@param name "round"|"secondary"|"peeked"|"revision"|"git_commit"
---@return string? # nil if it has none
function design.column(frame, name)
  if frame.meta.format ~= "experiment" then return nil end
  if frame:has("store." .. name) then return "store." .. name end
  local is_own = not list.set(frame.meta.parameters)[name]
  if name == "revision" then is_own = design.column(frame, "git_commit") ~= nil end
  return is_own and frame:has(name) and name or nil
end

---Leaves out the secondary series of each metric that also has primary ones, as `time` may.
---@param frame moonstat.Frame of the metrics that the user has named
---@return moonstat.Frame
function design.named_series(frame)
  local name = design.column(frame, "secondary")
  if not name then return frame end
  local primary = columns.distinct(frame:where(~col(name) & col "value"):column "metric")
  return frame:where(~(col(name) & col("metric"):is_in(primary)))
end

return design
