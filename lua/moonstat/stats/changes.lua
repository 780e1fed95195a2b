-- Change-point detection: its settings, and the call into the core.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local percentage = require "moonstat.util.percentage"

local changes = {}

changes.OPTIONS =
  { min_segment = "integer", noise = "string|number", alpha = "number", seed = "integer" }

---@class moonstat.HistorySettings
---@field min_segment integer
---@field noise number
---@field alpha number
---@field seed integer
---@field recent integer

---@param options table
---@param least_limit number? of a gate
---@return moonstat.HistorySettings
function changes.settings(options, least_limit)
  local settings = {
    min_segment = options.min_segment or 5,
    noise = percentage.parse(options.noise, "the noise") or 0.01,
    alpha = options.alpha or 0.01,
    seed = options.seed or 1,
    recent = options.recent or 10,
  }
  if least_limit and settings.noise > least_limit then
    settings.noise = least_limit
    if options.noise then
      errors.misuse "the noise should not exceed the limit, or it would hide changes from the gate"
    end
  end
  if settings.min_segment < 2 then errors.misuse "a segment should have at least 2 points" end
  if settings.recent < 1 then errors.misuse "at least 1 point should count as recent" end
  if not (settings.alpha >= 1e-6 and settings.alpha < 1) then
    errors.misuse "alpha should lie between 0.000001 and 1"
  end
  return settings
end

---@param values moonstat.Column
---@param slices integer[] for each series its start, its length, and the sign of a worsening, or 0
---to leave its newest point untested
---@param settings moonstat.HistorySettings
---@return table[][]
function changes.detect(values, slices, settings)
  return core.changes(
    values,
    slices,
    settings.min_segment,
    settings.noise,
    settings.alpha,
    settings.seed,
    settings.recent
  )
end

return changes
