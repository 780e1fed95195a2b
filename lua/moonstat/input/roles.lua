-- What a printed table says about its columns, in `meta.roles`, for the mapping by convention.
local column_types = require "moonstat.input.column_types"
local columns = require "moonstat.frame.columns"
local direction = require "moonstat.input.direction"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local units = require "moonstat.util.units"

local roles = {}

---@class moonstat.ColumnRole
---@field kind "parameter"|"annotation"|nil What the column is, unless the user says otherwise.
---@field metric string? The name of its metric, should it be one.
---@field statistic string? The aggregate that it holds, such as "mean".
---@field count string? The column that says how many samples that stands for.

---Corrects the guess from the headers. People print what they varied before what they measured, so
---whole numbers to the left of the first certain result are parameters.
---@param frame moonstat.Frame
---@param guess moonstat.Classification changed in place
---@param chosen string[]? the user's parameters
---@param keys string[] that the user groups by
function roles.classify(frame, guess, chosen, keys)
  local stated, unit_of = frame.meta.roles or {}, frame.meta.units or {}
  local is_number, is_parameter = list.set(guess.numbers), list.set(guess.parameters)
  local names = list.without(frame:names(), list.union(chosen, keys))
  local leading, has_result = {}, nil
  for _, name in ipairs(names) do
    local role, unit = stated[name] or {}, unit_of[name]
    if role.kind then
      is_number[name], is_parameter[name] = nil, role.kind == "parameter" and not chosen
    elseif role.statistic or unit and name:find "^%d" then -- such as the times under `4 threads`
      is_number[name], is_parameter[name], has_result = true, nil, true
    elseif is_number[name] and not has_result then
      has_result = unit or direction.of(role.metric or name)
      if not has_result and frame:column(name).type == "integer" then
        table.insert(leading, name)
      end
    end
  end
  for _, name in ipairs(has_result and not chosen and leading or {}) do
    is_number[name], is_parameter[name] = nil, true
  end
  local function among(set)
    return list.filter(frame:names(), function(name) return set[name] end)
  end
  guess.numbers, guess.parameters = among(is_number), list.union(chosen, among(is_parameter))
end

---A row for each metric that a row has.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param kept moonstat.Frame the columns that every measurement carries
---@param metrics string[]
---@return moonstat.Frame
function roles.stack(source, frame, kept, metrics)
  local seen = {}
  return frames.concat(list.map(metrics, function(header)
    local role, stem, unit = frame.meta.roles[header] or {}, units.public.split_header(header)
    local values, own = column_types.as_numbers(source, frame, header)
    unit = (frame.meta.units or {})[header] or unit
    -- Two columns of one row are never the same metric.
    local metric = role.metric or stem
    local key = metric .. "\0" .. (role.statistic or "")
    local is_taken = seen[key]
      and #frame
          :select({ seen[key], header })
          :where(function(row) return row[seen[key]] and row[header] and true end)
        > 0
    seen[key] = seen[key] or header
    return frames
      .with(kept, {
        metric = columns.constant(is_taken and header or metric, #frame),
        value = values,
        unit = columns.broadcast(column_types.merge_units(own, columns.scalar(unit)), #frame),
        statistic = columns.constant(role.statistic, #frame),
        count = role.count and frame:has(role.count) and frame:column(role.count) or nil,
      })
      :where(kept:has "error" and "value or error" or "value")
  end))
end

return roles
