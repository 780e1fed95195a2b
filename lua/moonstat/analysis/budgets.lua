-- Budgets: a gate's limits, series by series.
local destination = require "moonstat.util.destination"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local percentage = require "moonstat.util.percentage"
local text = require "moonstat.util.text"

local budgets = {}

---@class moonstat.Budget
---@field benchmark string? A name, or a Lua pattern for the name with its parameters.
---@field metric string? A name, or a Lua pattern.
---@field limit moonstat.Limit

---@class moonstat.Budgets
---@field [integer] moonstat.Budget The first that fits a series gives its limit.
---@field default moonstat.Limit? For the other series, unless `fail_above` is given.
---@field forbid_removed boolean? Fails if the baseline has a series that a candidate lacks.
---@field accept moonstat.Acceptance[]? Changes of a history that were intended.

---@class moonstat.Acceptance
---@field benchmark string? As in a budget.
---@field metric string?
---@field at string|number The point or commit of the change.
---@field reason string

local is_checked = setmetatable({}, { __mode = "k" })

---@param given moonstat.Budgets
---@return moonstat.Budgets # with the limits as fractions
local function checked(given)
  if is_checked[given] then return given end
  errors.expect(given, "table", "the budgets")
  local settings, rules = {}, {}
  for key, value in pairs(given) do
    settings[key] = math.type(key) ~= "integer" and value or nil
  end
  errors.check_options(
    settings,
    { default = "string|number|boolean", forbid_removed = "boolean", accept = "table" },
    "budgets key"
  )
  for index, rule in ipairs(given) do
    errors.check_options(
      rule,
      { benchmark = "string", metric = "string", limit = "string|number|boolean" },
      "budget key"
    )
    if rule.limit == nil then errors.misuse(("budget %d has no limit"):format(index)) end
    rules[index] = list.merge(rule, { limit = percentage.parse(rule.limit, "a limit") })
  end
  rules.accept = settings.accept
  if not list.is(rules.accept or {}) then errors.misuse "'accept' should be a list of tables" end
  for index, entry in ipairs(rules.accept or {}) do
    local keys =
      { benchmark = "string", metric = "string", at = "string|number", reason = "string" }
    errors.check_options(entry, keys, "key of 'accept'")
    if not (entry.at and entry.reason) then
      errors.misuse(("accepted change %d needs a point, 'at', and a 'reason'"):format(index))
    end
  end
  rules.default, rules.forbid_removed =
    percentage.parse(settings.default, "the default"), settings.forbid_removed
  is_checked[rules] = true
  return rules
end

---@param given string|moonstat.Budgets the path of a Lua file that returns them, or themselves
---@return moonstat.Budgets
function budgets.load(given)
  if type(given) ~= "string" then return checked(given) end
  destination.protect(given)
  local chunk, message = loadfile(given, "t")
  if not chunk then errors.input(nil, nil, (tostring(message):gsub("^cannot open ", ""))) end
  local valid, result = pcall(checked, (chunk --[[@as function]])())
  if not valid then errors.rethrow(given .. ": " .. tostring(result)) end
  return result
end

---@param name string
---@param pattern string?
---@return boolean
local function matches(name, pattern)
  if not pattern or name == pattern then return true end
  local valid, found = pcall(string.find, name, pattern)
  if not valid then errors.misuse(("the budget's pattern '%s' is malformed"):format(pattern)) end
  return found ~= nil
end

---@param rule moonstat.Budget|moonstat.Acceptance
---@param row table names a series
---@param parameters string[]
---@return boolean
function budgets.matches(rule, row, parameters)
  local named = row.benchmark == rule.benchmark
    or matches(naming.label(row, parameters), rule.benchmark)
  return named and matches(row.metric, rule.metric)
end

---Gives each series its `limit`, and sets `is_named` where a budget names its metric. A budget that
---matches nothing is probably misspelt, and gets a note.
---@param all table[] series, each with its `row`
---@param parameters string[]
---@param rules moonstat.Budgets
---@param note fun(message: string)
function budgets.assign(all, parameters, rules, note)
  local used = {}
  for _, series in ipairs(all) do
    for _, rule in ipairs(rules) do
      if budgets.matches(rule, series.row, parameters) then
        used[rule] = true
        if series.limit == nil then
          series.limit, series.is_named = rule.limit, rule.metric ~= nil
        end
      end
    end
    if series.limit == nil then series.limit = rules.default end
  end
  for index, rule in ipairs(rules) do
    if not used[rule] then
      local names = text.names(list.union({ rule.benchmark }, { rule.metric }))
      note(("budget %d (%s) matches no series"):format(index, names))
    end
  end
end

return budgets
