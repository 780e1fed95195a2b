-- Checks the rules of `source:match`, and turns them into what core/read/lines.h takes.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local rules = {}

local MAX_RULES, MAX_SECTIONS = 256, 62

---A rule with only a pattern ignores its lines.
---@class moonstat.Rule
---@field pattern string A Lua pattern. Its captures go to `context`, and then to `fields`.
---@field context (string|moonstat.Field)[]? Columns of all the rows that follow.
---@field fields (string|moonstat.Field)[]? The cells of a new row.
---@field extends boolean? Adds the cells to the last row instead.
---@field prepend string? Puts them in front of the last row's instead, with this text between.
---@field set table<string, string|number|boolean>? Constant cells; context, if it makes no row.
---@field clear string[]? Context to forget.
---@field count string? Context that counts the lines taken.
---@field within string|false|(string|false)[]|nil Its sections; `false` is outside any.
---@field enter string|false|nil The section that starts here; `false` leaves the present one.
---@field each moonstat.Repeat? Makes a row of each of its matches in the last capture.
---@field header boolean? Splits the last capture into the names of columns.
---@field cells boolean? Splits the last capture into a row under the last header.
---@field separator string? What those two split on; white space by default.
---@field crash boolean? Tries only lines that may show a crash; `source:check_crash` decides.
---@field warn string? Reports the line, with this reason.
---@field call fun(captures: string[], number: integer, context: table)? Lua for a rare line.

---@class moonstat.Repeat
---@field pattern string Its matches must cover the text, except for white space.
---@field fields (string|moonstat.Field)[]

-- stylua: ignore
local RULE_KEYS = {
  pattern = "string", context = "table", fields = "table", extends = "boolean", set = "table",
  clear = "table", count = "string", within = "string|boolean|table", enter = "string|boolean",
  each = "table", header = "boolean", cells = "boolean", separator = "string", warn = "string",
  call = "function", crash = "boolean", prepend = "string",
}

-- stylua: ignore
local REGEX_HABITS = {
  { "\\[dswDSW.]", "a class or an escape starts with %, as in %d, %s and %." },
  { "\\b", "a word boundary is %f[%w] or %f[%W]" },
  { "%(%?", "every group is a capture, and none can be optional" },
  { "{%d+,?%d*}", 'there are no counts: repeat the item, as in ("%d"):rep(2)' },
  { "[%w)]|[%w(]", "there is no a|b: write a rule for each, or %| for the character" },
  { "%)[?*+]", "a group cannot be repeated or optional: write two rules, or use 'each'" },
}

-- What is known of the patterns so far, since a plugin brings the same ones for every file.
local capture_counts, is_plain = {}, {}

---@param pattern string
---@return string? # what to write, if the pattern looks like a regular expression
function rules.regex_hint(pattern)
  if is_plain[pattern] then return nil end
  local bare = pattern:gsub("%%%p", "_"):gsub("%[^?%]?[^%]\\]*%]", "_"):gsub("%%%a|", "_")
  for _, habit in ipairs(REGEX_HABITS) do
    if bare:find(habit[1]) then return "in a Lua pattern, " .. habit[2] end
  end
  is_plain[pattern] = true
end

---@param pattern string
---@param label string
---@return integer # of captures
function rules.check_pattern(pattern, label)
  errors.expect(pattern, "string", label)
  if capture_counts[pattern] then return capture_counts[pattern] end
  local count, message = core.check_pattern(pattern)
  capture_counts[pattern] = count
  if not count then
    errors.raise_if_out_of_memory(message)
    errors.misuse(("%s cannot be used: %s"):format(label, message), rules.regex_hint(pattern))
  end
  return count --[[@as integer]]
end

---Refuses a pattern with the habits of regular expressions, which would fit no line.
---@param pattern string
---@param label string
function rules.refuse_regex(pattern, label)
  local hint = type(pattern) == "string" and rules.regex_hint(pattern)
  if hint then errors.misuse(label .. " looks like a regular expression", hint) end
end

---All that the rules say about one column.
---@class moonstat.RuleColumn
---@field field moonstat.Field
---@field type string? what the core reads it as, if no field says
---@field sparse boolean? see core/read/lines.h
---@field joint string? what a rule that prepends puts between its cells
---@field unit string? the column of a quantity's unit
---@field converts boolean? that column is only there to convert it

---@class moonstat.RuleSet
---@field rules table[] as the core takes them, but their cells have a `name` for a `field`
---@field columns moonstat.RuleColumn[]
---@field by_name table<string, moonstat.RuleColumn>
---@field sections table<string|false, integer> numbered from 0
---@field has_table boolean? some columns are named by the file
---@field has_state boolean? the meaning of a line depends on others

---Adds to what is known of a column. Its keys need to be given in only one rule.
---@param set moonstat.RuleSet
---@param field string|moonstat.Field
---@return moonstat.RuleColumn
local function declare(set, field)
  errors.expect(field, "string|table", "a field")
  field = type(field) == "string" and { field } or field --[[@as moonstat.Field]]
  local name = field[1]
  errors.expect(name, "string", "a field's name")
  if field.unless then errors.misuse "'unless' does not apply to the fields of a pattern" end
  local column = set.by_name[name] or { field = {} }
  if not set.by_name[name] then table.insert(set.columns, column) end
  set.by_name[name] = column
  for key, value in pairs(field) do
    local known = column.field[key]
    if key == "missing" and type(value) == "table" then
      value = list.union(known, value)
    elseif key ~= "from" and known ~= nil and known ~= value then
      errors.misuse(("the rules disagree on the '%s' of field '%s'"):format(key, name))
    end
    if key ~= "from" or type(value) == "string" then rawset(column.field, key, value) end
  end
  if column.field.type == "quantity" then
    column.unit, column.converts = column.field.unit or name .. "\nunit", not column.field.unit
    local unit = declare(set, column.unit)
    -- Quantities may share the column, and a header may put them in one row.
    unit.type, unit.sparse = "text", unit.sparse or set.has_table
  end
  return column
end

---@param set moonstat.RuleSet
---@param fields (string|moonstat.Field)[]?
---@param first integer the capture of the first field
---@param count integer of the captures
---@param cells table[]
local function add_captures(set, fields, first, count, cells)
  local named = {}
  for index, field in ipairs(fields or {}) do
    local name = declare(set, field).field[1]
    local capture = type(field) == "table" and field.from or first + index - 1
    errors.expect(capture, "integer", "'from', the number of a capture,")
    if capture < 1 or capture > count then
      local message = "field '%s' needs capture %d, but the pattern has %s"
      errors.misuse(message:format(name, capture, text.count(count, "capture")))
    end
    if named[name] then errors.misuse(("two fields are named '%s'"):format(name)) end
    cells[#cells + 1], named[name] = { name = name, capture = capture }, true
  end
end

---@param set moonstat.RuleSet
---@param rule moonstat.Rule
---@param plan table
local function add_constants(set, rule, plan)
  for _, name in ipairs(rule.clear or {}) do
    table.insert(plan.context, { name = declare(set, name).field[1] })
  end
  if rule.count then
    declare(set, rule.count).type = "count"
    table.insert(plan.context, { name = rule.count, constant = "1" })
  end
  for _, name in ipairs(list.sorted_keys(rule.set or {})) do
    local value, column = rule.set[name], declare(set, name)
    errors.expect(value, "string|number|boolean", ("the constant '%s'"):format(name))
    if type(value) == "string" then column.type = column.type or "text" end
    local constant = type(value) == "number" and core.format_number(value) or tostring(value)
    local cell = { name = name, constant = constant, is_number = type(value) == "number" }
    table.insert(plan.row and plan.cells or plan.context, cell)
  end
end

---@param set moonstat.RuleSet
---@param rule moonstat.Rule
---@param label string
---@return table
local function plan_rule(set, rule, label)
  local count = rules.check_pattern(rule.pattern, "the pattern" .. label)
  local plan = { pattern = rule.pattern, context = {}, cells = {}, repeated = {} }
  plan.separator, plan.warning, plan.sections = rule.separator, rule.warn, math.maxinteger
  plan.crash = rule.crash
  local splits = list.filter({ "each", "header", "cells" }, function(key) return rule[key] end)
  local keys = list.filter({ "extends", "prepend" }, function(key) return rule[key] end)
  list.extend(keys, splits)
  if keys[2] then
    errors.misuse(("'%s' and '%s'%s exclude each other"):format(keys[1], keys[2], label))
  end
  plan.split = splits[1]
  if plan.split and count == 0 then
    errors.misuse(("'%s'%s needs a capture to split"):format(plan.split, label))
  end
  plan.row = rule.extends and "extends"
    or rule.prepend and "prepends"
    or (rule.fields or rule.each or rule.cells) and "starts"
    or nil
  add_constants(set, rule, plan)
  add_captures(set, rule.context, 1, count, plan.context)
  add_captures(set, rule.fields, #(rule.context or {}) + 1, count, plan.cells)
  for _, field in ipairs(rule.prepend and rule.fields or {}) do
    declare(set, { declare(set, field).field[1], type = "text" }).joint = rule.prepend
  end
  if rule.each then
    local each = errors.check_options(rule.each, { pattern = "string", fields = "table" }, "key")
    local repeated = rules.check_pattern(each.pattern, "the pattern in 'each'" .. label)
    rules.refuse_regex(each.pattern, "the pattern in 'each'" .. label)
    plan.each = each.pattern:gsub("^^?", "^", 1)
    add_captures(set, each.fields, 1, repeated, plan.repeated)
  end
  if rule.enter ~= nil then plan.enters = set.sections[rule.enter] + 1 end
  if rule.within ~= nil then
    plan.sections = 0
    for _, name in ipairs(rule.within and list.of(rule.within) or { false }) do
      if not set.sections[name] then
        errors.misuse(("no rule enters the section '%s'"):format(name))
      end
      plan.sections = plan.sections | 1 << set.sections[name]
    end
  end
  plan.call = rule.call and function(line, ...) rule.call({ line:match(rule.pattern) }, ...) end
  set.has_state = set.has_state or plan.context[1] or plan.enters or keys[1] or rule.call
  return plan
end

---Marks the columns that core/read/lines.h needs to be sparse.
---@param set moonstat.RuleSet
---@param plan table
local function mark_sparse(set, plan)
  local seen = {}
  for _, key in ipairs { "context", "cells", "repeated" } do
    for _, cell in ipairs(plan[key]) do
      for _, name in ipairs { cell.name, set.by_name[cell.name].unit } do
        local column = set.by_name[name]
        column.sparse = column.sparse or key == "context" or plan.row ~= "starts" or seen[name]
        seen[name] = true
      end
    end
  end
end

---@param given moonstat.Rule[]
---@param fields (string|moonstat.Field)[]? what is said of columns outside the rules
---@return moonstat.RuleSet
function rules.plan(given, fields)
  local set, section_count =
    { rules = {}, columns = {}, by_name = {}, sections = { [false] = 0 } }, 0
  for _, rule in ipairs(given) do
    errors.check_options(rule, RULE_KEYS, "rule key")
    set.has_table = set.has_table or rule.cells
    if rule.enter and not set.sections[rule.enter] then
      section_count = section_count + 1
      set.sections[rule.enter] = section_count
    end
  end
  if #given == 0 or #given > MAX_RULES or section_count > MAX_SECTIONS then
    errors.misuse(("there may be 1 to %d rules, with %d sections"):format(MAX_RULES, MAX_SECTIONS))
  end
  for _, field in ipairs(fields or {}) do
    declare(set, field)
  end
  for index, rule in ipairs(given) do
    set.rules[index] = plan_rule(set, rule, #given > 1 and " of rule " .. index or "")
  end
  for _, plan in ipairs(set.rules) do
    mark_sparse(set, plan)
  end
  return set
end

return rules
