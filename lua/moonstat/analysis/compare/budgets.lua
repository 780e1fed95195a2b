-- Loading and checking budgets: the gate's limits, series by series.
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local percentage = require "moonstat.util.percentage"

---@class moonstat.Budget
---@field benchmark string? A name, or a Lua pattern for the name with its parameters.
---@field metric string? A name, or a Lua pattern.
---@field limit moonstat.Limit

---@class moonstat.Budgets
---@field [integer] moonstat.Budget The first that fits a series gives its limit.
---@field default moonstat.Limit? For the other series, unless `fail_above` is given.
---@field forbid_removed boolean? Fails if the baseline has a series that a candidate lacks.

---@param budgets moonstat.Budgets
---@return moonstat.Budgets # with the limits as shares
local function checked(budgets)
  errors.expect(budgets, "table", "the budgets")
  local settings, rules = {}, {}
  for key, value in pairs(budgets) do
    settings[key] = math.type(key) ~= "integer" and value or nil
  end
  errors.check_options(
    settings,
    { default = "string|number|boolean", forbid_removed = "boolean" },
    "budgets key"
  )
  for index, rule in ipairs(budgets) do
    errors.check_options(
      rule,
      { benchmark = "string", metric = "string", limit = "string|number|boolean" },
      "budget key"
    )
    if rule.limit == nil then errors.misuse(("budget %d has no limit"):format(index)) end
    rules[index] = list.merge(rule, { limit = percentage.parse(rule.limit, "a limit") })
  end
  rules.default, rules.forbid_removed =
    percentage.parse(settings.default, "the default"), settings.forbid_removed
  return rules
end

---@param budgets string|moonstat.Budgets the path of a Lua file that returns them, or themselves
---@return moonstat.Budgets
return function(budgets)
  if type(budgets) ~= "string" then return checked(budgets) end
  local chunk, message = loadfile(budgets, "t")
  if not chunk then errors.input(nil, nil, (tostring(message):gsub("^cannot open ", ""))) end
  local valid, result = pcall(checked, (chunk --[[@as function]])())
  if not valid then errors.rethrow(budgets .. ": " .. tostring(result)) end
  return result
end
