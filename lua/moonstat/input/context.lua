-- What a gate, and a comparison of the arguments, need to know of a read.
local columns = require "moonstat.frame.columns"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"

local context = {}

---@class moonstat.ReadContext
---@field arguments string[] their labels, also of those that gave no row
---@field argument_column string? the column that holds each row's argument
---@field corrupt moonstat.Warning[] files that are named like results, but hold none
---@field guessed_parameters string[] numeric columns that are parameters only by their names
---@field assumed_directions table<string, true> metrics for which lower is better only by default
---@field chosen_metrics boolean the user named the metrics

---What the mapping by convention has guessed, as sets of names.
---@class moonstat.Guesses
---@field parameters table<string, true>
---@field directions table<string, true>

---@type moonstat.Attachment<moonstat.ReadContext>
context.attachment = frames.attachment()

---@return moonstat.Guesses
function context.no_guesses() return { parameters = {}, directions = {} } end

---Attaches a context, with the guesses that still bear on the frame.
---@param frame moonstat.Frame
---@param known table the fields that say where the frame is from
---@param guesses moonstat.Guesses
---@param options moonstat.ReadOptions
---@return moonstat.Frame
function context.attach(frame, known, guesses, options)
  local has_assumed = next(guesses.directions) and frame:has "metric"
  local metrics = has_assumed and columns.distinct(frame:column "metric")
    or list.sorted_keys(guesses.directions)
  local assumed = list.filter(metrics, function(metric) return guesses.directions[metric] end)
  return context.attachment.put(
    frame,
    list.merge({ arguments = {}, corrupt = {} }, known, {
      guessed_parameters = list.sorted_keys(guesses.parameters),
      assumed_directions = list.set(assumed),
      chosen_metrics = options.metric ~= nil,
    })
  )
end

return context
