-- `source:match`: lines that match a pattern, with a column for each capture.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local reader = require "moonstat.input.reader"
local text = require "moonstat.util.text"

---@class moonstat.MatchOptions: moonstat.ReaderOptions
---@field pattern string A Lua pattern without `%b`, `%1` or `()`. Its captures are the fields.

local OPTIONS = list.merge(reader.OPTIONS, { pattern = "string" })

---Gives each field the number of its capture: its `from`, or else its position in the list.
---@param fields (string|moonstat.Field)[]
---@param count integer of the captures
---@return moonstat.Field[]
local function assign_captures(fields, count)
  local placed, named = {}, {}
  for index, field in ipairs(fields) do
    errors.expect(field, "string|table", "a field")
    field = list.merge({ from = index }, type(field) == "string" and { field } or field)
    errors.expect(field[1], "string", "a field's name")
    errors.expect(field.from, "integer", "'from', the number of a capture,")
    if field.from < 1 or field.from > count then
      local message = "field '%s' needs capture %d, but the pattern has %s"
      errors.misuse(message:format(field[1], field.from, text.count(count, "capture")))
    end
    if field.unless then errors.misuse "'unless' does not apply to the fields of a pattern" end
    if named[field[1]] then errors.misuse(("two fields are named '%s'"):format(field[1])) end
    placed[index], named[field[1]] = field, true
  end
  return placed
end

---Adds `column3` and the like for the captures that no field takes.
---@param fields moonstat.Field[]
---@param count integer
local function add_others(fields, count)
  local taken = list.set(list.map(fields, function(field) return field.from end))
  for index = 1, count do
    if not taken[index] then fields[#fields + 1] = { "column" .. index, from = index } end
  end
end

---@param source moonstat.Source
---@param options moonstat.MatchOptions
---@return moonstat.Frame
return function(source, options)
  options = errors.check_options(options, OPTIONS)
  errors.expect(options.pattern, "string", "option 'pattern'")
  local count, message = core.check_pattern(options.pattern)
  if not count then errors.misuse("the pattern cannot be used: " .. message) end
  ---@cast count integer
  if count == 0 then
    errors.misuse("the pattern has no captures", "put each field in parentheses")
  end
  local fields = assign_captures(options.fields or {}, count)
  if options.others or not options.fields then add_others(fields, count) end
  options = list.merge(options, { fields = fields })
  local planned = reader.plan_fields(source, options, {})
  for _, field in ipairs(planned) do
    field.key = field.name -- for messages
  end
  local plan = { kind = "match", pattern = options.pattern, fields = planned, skip = options.skip }
  return (reader.run(source, plan, options))
end
