-- What the gates of comparisons and histories share.
local errors = require "moonstat.util.errors"

local gate = {}

gate.NO_DIRECTION = "no metric has a direction; give one with --lower METRIC or --higher METRIC"

---The reason for failing a gate on input that has a warning.
---@param warning moonstat.Warning
---@param remedy string
---@return string
function gate.damaged(warning, remedy)
  local place = errors.location(warning.file, warning.line)
  return ("the input is damaged (%s%s); %s"):format(place, warning.message, remedy)
end

return gate
