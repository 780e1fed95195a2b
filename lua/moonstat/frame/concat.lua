-- Concatenating frames: their columns, their units and the rest of their metadata.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame.frame"
local list = require "moonstat.util.list"
local repeats = require "moonstat.frame.repeats"
local units = require "moonstat.util.units"

local LONG_PART = 1000 -- rows; for shorter frames, looking for repeats costs more than it saves

---The unit of each column of concatenated frames. Where they have different units of one kind, it
---is the base unit; where they disagree altogether, there is none.
---@param parts moonstat.Frame[]
---@return table<string, string|true>
local function common_units(parts)
  local common, conflicting = {}, {}
  local function base(unit) return unit == true or units.scale(unit).base end
  for _, part in ipairs(parts) do
    for name, unit in pairs(part.meta.units or {}) do
      local earlier = common[name] or unit
      conflicting[name] = conflicting[name] or earlier ~= unit and base(earlier) ~= base(unit)
      common[name] = not conflicting[name] and (earlier == unit and unit or base(unit)) or nil
    end
  end
  return common
end

---@param part moonstat.Frame
---@param name string
---@param unit string|true|nil
---@return moonstat.Column
local function in_unit(part, name, unit)
  local column, own = part:column(name), (part.meta.units or {})[name]
  if not unit or type(own) ~= "string" or own == unit or not columns.is_numeric(column) then
    return column
  end
  local scale = units.scale(own)
  column = core.arithmetic("*", column, columns.scalar(scale.factor), #column)
  return core.arithmetic("shift", column, columns.scalar(scale.places), #column)
end

---@param parts moonstat.Frame[]
---@return table[] # the files that any of them was read from
local function common_inputs(parts)
  local inputs, seen = {}, {}
  for _, part in ipairs(parts) do
    local own = part.meta.inputs or {}
    if not seen[own] then list.extend(inputs, own) end
    seen[own] = true
  end
  return list.union(inputs)
end

---The merged metadata of all the parts. In `meta`, the first part to have a key gives its value.
---@param parts moonstat.Frame[]
---@return moonstat.Metadata
local function merge_metadata(parts)
  local meta, parameters, warnings, notes = {}, {}, {}, {}
  for _, part in ipairs(parts) do
    for key, value in pairs(part.meta) do
      if meta[key] == nil then meta[key] = value end
    end
    list.extend(parameters, part.meta.parameters)
    list.extend(warnings, part.warnings)
    list.extend(notes, part.notes)
  end
  meta.parameters = meta.parameters and list.union(parameters)
  meta.units = meta.units and common_units(parts)
  meta.inputs = meta.inputs and common_inputs(parts)
  return {
    meta = meta,
    attached = frames.attached_to(parts),
    warnings = list.union(warnings),
    notes = list.union(notes),
  }
end

---Concatenates frames. Columns are matched by name, and are missing where a frame lacks them.
---One that they have in different units, by `meta.units`, is converted to its base unit.
---@param parts moonstat.Frame[]
---@return moonstat.Frame
return function(parts)
  errors.expect(parts, "table", "the frames")
  if not list.is(parts) then
    errors.misuse("the frames should be in a list", "for example concat { first, second }")
  end
  local names, pieces, filled, length = {}, {}, {}, 0
  local function pad(name)
    if filled[name] == length then return end
    table.insert(pieces[name], core.empty_column(length - filled[name]))
  end
  for _, part in ipairs(parts) do
    frames.expect(part, "each part")
  end
  local metadata = merge_metadata(parts)
  for _, part in ipairs(parts) do
    for _, name in ipairs(part:names()) do
      if not pieces[name] then
        names[#names + 1], pieces[name], filled[name] = name, {}, 0
      end
      pad(name)
      table.insert(pieces[name], in_unit(part, name, (metadata.meta.units or {})[name]))
      filled[name] = length + #part
    end
    length = length + #part
  end
  local cells = {}
  local is_long = #list.filter(parts, function(part) return #part > 0 end) > 1
    and length >= LONG_PART * #parts
  if is_long then
    local unitless = list.without(names, list.sorted_keys(metadata.meta.units or {}))
    cells = repeats.concat(parts, unitless)
  end
  for name, piece in pairs(pieces) do
    pad(name)
    cells[name] = cells[name] or #piece == 1 and piece[1] or core.concat(piece)
  end
  return frames.new(names, cells, length, metadata)
end
