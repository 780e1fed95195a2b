-- `source:match`: lines that are read by rules, or by one pattern.
local column_types = require "moonstat.input.column_types"
local columns = require "moonstat.frame.columns"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local plan_declared = require("moonstat.input.fields").plan
local quantities = require "moonstat.input.quantities"
local reader = require "moonstat.input.reader"
local rules = require "moonstat.input.rules"
local text = require "moonstat.util.text"

---@class moonstat.MatchOptions: moonstat.ReaderOptions
---@field rules moonstat.Rule[]? The first that fits a line takes it.
---@field pattern string? In place of rules: a Lua pattern whose captures are the `fields`.
---@field unmatched "warn"|"ignore"|nil What to do about the other lines; "warn" by default.
---@field decimal "."|","|nil The decimal mark, unless the user gives one.

local OPTIONS = list.merge(
  reader.OPTIONS,
  { rules = "table", pattern = "string", unmatched = "string", decimal = "string" }
)

---The rule for a lone pattern. Captures that no field takes may become `column3` and the like.
---@param options moonstat.MatchOptions
---@return moonstat.Rule
local function rule_of_pattern(options)
  local count = rules.check_pattern(options.pattern, "the pattern")
  if count == 0 then
    errors.misuse("the pattern has no captures", "put each field in parentheses")
  end
  local fields, taken = list.merge(options.fields), {}
  for index, field in ipairs(fields) do
    taken[type(field) == "table" and field.from or index] = true
  end
  for index = 1, (options.others or not options.fields) and count or 0 do
    if not taken[index] then fields[#fields + 1] = { "column" .. index, from = index } end
  end
  return { pattern = options.pattern, fields = fields }
end

---@param options moonstat.MatchOptions
---@return moonstat.RuleSet
local function plan_rules(options)
  if (options.rules == nil) == (options.pattern == nil) then
    errors.misuse "give either 'rules' or 'pattern'"
  end
  if not options.rules then return rules.plan { rule_of_pattern(options) } end
  local set = rules.plan(options.rules, options.fields)
  for index, rule in ipairs(options.rules) do
    rules.refuse_regex(rule.pattern, "the pattern of rule " .. index)
  end
  if options.mend and set.has_state then
    errors.misuse("'mend' takes only rules that make one row of one line", "give a rule a 'call'")
  end
  return set
end

---The fields for the core. The rules' cells get their numbers, and lose those that are not wanted.
---@param source moonstat.Source
---@param options moonstat.MatchOptions
---@param set moonstat.RuleSet
---@param decimal string?
---@return table[] fields, boolean takes_all
local function plan_fields(source, options, set, decimal)
  local wanted, declared = options.columns and list.set(options.columns), {}
  for index, column in ipairs(set.columns) do
    local field = list.merge(column.field)
    if field.unit and not column.unit then errors.misuse "only a quantity has a 'unit'" end
    if wanted and column.unit and (wanted[field[1]] or wanted[column.unit]) then
      wanted[field[1]], wanted[column.unit] = true, true
    end
    field.type, field.unit = column.unit and "number" or field.type, nil
    declared[index] = field
  end
  local fields, takes_all = plan_declared(source, {
    fields = declared,
    others = set.has_table and (options.others or not options.fields),
    columns = wanted and list.sorted_keys(wanted),
    missing = options.missing,
  }, options.columns or set.has_table and column_types.special_names(source) or {})
  local numbers = {}
  for number, field in ipairs(fields) do
    local column = set.by_name[field.name] or { field = {} }
    local is_free = not column.field.type or column.type == "count"
    field.type = column.unit and field.type ~= "text" and "quantity"
      or is_free and column.type
      or field.type
    field.joint = column.joint
    field.sparse, field.optional, numbers[field.name] = column.sparse, not column.field[1], number
  end
  for _, field in ipairs(fields) do
    field.unit_field = numbers[(set.by_name[field.name] or {}).unit]
  end
  for _, rule in ipairs(set.rules) do
    for _, key in ipairs { "context", "cells", "repeated" } do
      rule[key] = list.filter(rule[key], function(cell)
        if cell.is_number and decimal == "," then cell.constant = cell.constant:gsub("%.", ",") end
        cell.field = numbers[cell.name]
        return cell.field
      end)
    end
  end
  return fields, takes_all
end

---Gives the quantities that have no column for their unit their base unit.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param set moonstat.RuleSet
---@return moonstat.Frame
local function convert_quantities(source, frame, set)
  for _, column in ipairs(set.columns) do
    local name = column.field[1]
    local units = column.converts and frame:has(column.unit) and frame:column(column.unit)
    if units and units.type == "text" then
      local values, bases = quantities.to_base_units(frame:column(name), units)
      local base = columns.distinct(bases)
      if base[2] then
        source:fail(nil, ("'%s' has units of different kinds: %s"):format(name, text.names(base)))
      end
      frame = frames.with(frame, { [name] = values })
      frame = frame:with_meta { units = list.merge(frame.meta.units, { [name] = base[1] }) }
    end
    if units then frame = frame:drop(column.unit) end
  end
  return frame
end

---@param source moonstat.Source
---@param options moonstat.MatchOptions
---@return moonstat.Frame
return function(source, options)
  options = errors.check_options(options, OPTIONS)
  for key, values in pairs { unmatched = { "warn", "ignore" }, decimal = { ".", "," } } do
    if options[key] and not list.set(values)[options[key]] then
      errors.misuse(errors.unknown(("value of '%s'"):format(key), options[key], values))
    end
  end
  local set, decimal = plan_rules(options), source.settings.decimal or options.decimal
  local fields, takes_all = plan_fields(source, options, set, decimal)
  local frame = reader.run(source, {
    kind = "match",
    rules = set.rules,
    fields = fields,
    others = takes_all and { kept = true, missing = options.missing } or nil,
    skip = options.skip,
    ignores_unmatched = options.unmatched == "ignore",
    decimal_comma = decimal == ",",
    decimal_origin = options.decimal and "data",
  }, list.merge(options, { fields = options.fields or {} }))
  local hint = #frame == 0 and options.pattern and rules.regex_hint(options.pattern)
  if hint then source:note("no line matches the pattern; " .. hint) end
  return convert_quantities(source, frame, set)
end
