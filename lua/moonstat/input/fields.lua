-- The fields that a plugin declares for a reader, checked and put as the core takes them.
local column_types = require "moonstat.input.column_types"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"

local fields = {}

---@class moonstat.Field
---@field [1] string The column's name.
---@field from string|integer? Its header or key on disk, or its position; the name by default.
---@field type "auto"|"key"|"text"|"number"|"integer"|"quantity"? A misfit rejects its record.
---@field unit string? For a quantity: a column for its unit. Without one it gets its base unit.
---@field missing string[]? Strings that mean a missing value.
---@field required boolean? A record without the field is rejected.
---@field unless string[]? Keys that make it optional: such a record belongs to another table.

-- stylua: ignore
local FIELD_KEYS = {
  "string", from = "string|integer", type = "string", missing = "table", required = "boolean",
  unless = "table",
}
local TYPES = { "auto", "key", "text", "number", "integer" }

---@param source moonstat.Source
---@param options moonstat.ReaderOptions
---@param field moonstat.Field
---@param kept boolean
---@return table # the field as core.scan takes it
local function plan_field(source, options, field, kept)
  local name = field[1]
  return {
    name = name,
    key = tostring(field.from or name),
    position = type(field.from) == "number" and field.from or nil,
    type = column_types.declared(source, name, field.type),
    missing = list.union(field.missing, options.missing, source.settings.missing),
    required = field.required,
    kept = kept,
  }
end

---The fields to hand to the core.
---@param source moonstat.Source
---@param options moonstat.ReaderOptions
---@param candidates string[] names that the file may have without a field naming them
---@return table[] fields
---@return boolean takes_all whether undeclared names are wanted
function fields.plan(source, options, candidates)
  local wanted = options.columns and list.set(options.columns)
  local all, by_key, named = {}, {}, {}
  local function add(field, kept)
    local planned = plan_field(source, options, field, kept)
    all[#all + 1], by_key[planned.key] = planned, planned
    return planned
  end
  local exempting_keys = {}
  for _, field in ipairs(options.fields or {}) do
    field = type(field) == "string" and { field }
      or errors.check_options(field, FIELD_KEYS, "field key")
    errors.expect(field[1], "string", "a field's name")
    if field.type and not list.set(TYPES)[field.type] then
      errors.misuse(errors.unknown("field type", field.type, TYPES))
    end
    local kept = not wanted or wanted[field[1]] or false
    if kept or field.required then add(field, kept) end
    named[field[1]], named[field.from or field[1]] = true, true
    exempting_keys = list.union(exempting_keys, field.unless)
  end
  local others = options.others or not options.fields
  if others then
    for _, name in ipairs(candidates) do
      if not named[name] and (not wanted or wanted[name]) then add({ name }, true) end
      named[name] = true
    end
  end
  for _, key in ipairs(exempting_keys) do
    local field = by_key[key] or add({ key }, false)
    field.waives_required = true
  end
  return all, others and not wanted
end

---Puts declared fields first and in their order, since the order of keys in a file may vary.
---@param frame moonstat.Frame
---@param declared (string|moonstat.Field)[]?
---@return moonstat.Frame
function fields.in_order(frame, declared)
  local names = list.map(declared or {}, function(field) return list.of(field)[1] end)
  return frame:select(
    list.union(list.filter(names, function(name) return frame:has(name) end), frame:names())
  )
end

return fields
