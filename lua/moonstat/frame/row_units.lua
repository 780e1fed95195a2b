-- Values that are in the unit of their row's `unit` cell. A summary by `metric` has no such column,
-- so the unit of each metric travels with it, for tables and charts to show.
local columns = require "moonstat.frame.columns"
local frames = require "moonstat.frame.frame"
local list = require "moonstat.util.list"

local row_units = {}

---@alias moonstat.UnitsByMetric table<any, string|false> false for none, or for several

---@param known moonstat.UnitsByMetric
---@param metric any
---@param unit string|false
local function add(known, metric, unit)
  known[metric] = (known[metric] == nil or known[metric] == unit) and unit
end

---@type moonstat.Attachment<moonstat.UnitsByMetric?>
local by_metric = frames.attachment(function(first, second)
  local both = list.merge(first)
  for metric, unit in pairs(second) do
    add(both, metric, unit)
  end
  return both
end)

---The frame with a `unit` column after `metric`, if a summary has dropped one that it needs.
---@param frame moonstat.Frame
---@return moonstat.Frame
function row_units.restored(frame)
  local known, names, is_needed = by_metric.of(frame), {}, false
  if not known or frame:has "unit" or not frame:has "metric" then return frame end
  for _, name in ipairs(frame:names()) do
    list.extend(names, { name, name == "metric" and "unit" or nil })
    is_needed = is_needed or (frame.meta.units or {})[name] == true
  end
  local function unit_of(metric) return known[metric] or nil end
  local unit = columns.apply(unit_of, { frame:column "metric" }, #frame)
  return is_needed and frames.with(frame, { unit = unit }):select(names) or frame
end

---Prepares for statistics that have only some of a frame's columns beside them.
---@param frame moonstat.Frame
---@param name string of the column of values
---@param keys string[] the columns that remain
---@return moonstat.Frame # that remembers its metrics' units
---@return string|true|nil unit of the statistics
function row_units.for_summary(frame, name, keys)
  local unit, is_key = frames.unit_of(frame, name), list.set(keys)
  if unit ~= true or is_key.unit then return frame, unit end
  local restored = row_units.restored(frame)
  if not restored:has "unit" then return frame, unit end
  local kinds = frames.bare(restored, { "unit", is_key.metric and "metric" or nil }):distinct()
  if #kinds:distinct "unit" == 1 then return frame, kinds[1].unit or unit end
  local known = {}
  for row in kinds:rows() do
    if row.metric then add(known, row.metric, row.unit or false) end
  end
  return by_metric.put(frame, known), unit
end

---The units of one side of a join, whose `unit` and `metric` may give way to the other side's.
---@param frame moonstat.Frame
---@param other moonstat.Frame
---@param keys string[]
---@param is_left boolean its columns keep their names
---@return table<string, string|true>
function row_units.for_join(frame, other, keys, is_left)
  local units, is_key = list.merge(frame.meta.units), list.set(keys)
  local by_unit, by_name = frame:has "unit", not frame:has "unit" and frame:has "metric"
  local gives_way = other:has "unit" and (by_name or by_unit and not is_left)
    or other:has "metric" and by_name and not is_left
  if not gives_way or is_key.unit or is_key.metric then return units end
  for name, unit in pairs(units) do
    local _, common = row_units.for_summary(frame, name, {})
    units[name] = unit ~= true and unit or common ~= true and common or nil
  end
  return units
end

return row_units
