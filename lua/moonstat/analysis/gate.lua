-- What the gates of comparisons and histories share: their options, and how a result is told.
local budgets = require "moonstat.analysis.budgets"
local errors = require "moonstat.util.errors"
local html = require "moonstat.render.report.html"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local percentage = require "moonstat.util.percentage"
local text = require "moonstat.util.text"

local gate = {}

local MAX_REASONS = 10

gate.NO_DIRECTION = "no metric has a direction; give one with --lower METRIC or --higher METRIC"
gate.NO_LIMIT = "no series has a limit; add a budget that matches, a default, or --fail-above"

-- stylua: ignore
gate.OPTIONS = {
  fail_above = "string|number", budgets = "string|table", forbid_removed = "boolean",
  inconclusive = "integer",
}

---@class moonstat.GateResult
---@field passed boolean It did not fail; so this is true also where it could not tell.
---@field outcome "passed"|"failed"|"inconclusive"
---@field headline string The outcome, and what it rests on.
---@field reasons string[] Why it failed.
---@field removed integer The series that the baseline has and a candidate lacks.
---@field status integer For the process to exit with.

---@class moonstat.GateRules: moonstat.Budgets
---@field inconclusive integer the exit status when the gate cannot tell

---@param options table with the keys of `gate.OPTIONS`
---@return moonstat.GateRules? # nil if they ask for no gate
function gate.rules(options)
  local limit, status = percentage.parse(options.fail_above, "the limit"), options.inconclusive
  if not (limit or options.budgets or options.forbid_removed) then
    if status then errors.misuse("there is no gate to be inconclusive", "set a limit too") end
    return nil
  end
  if status and (status < 0 or status > 255) then
    errors.misuse "an exit status lies between 0 and 255"
  end
  local rules = options.budgets and budgets.load(options.budgets) or {}
  return list.merge(rules, {
    default = limit or rules.default,
    forbid_removed = options.forbid_removed or rules.forbid_removed,
    inconclusive = math.tointeger(status or 0),
  })
end

---Why a gate does not pass input that has a warning.
---@param warning moonstat.Warning
---@param remedy string
---@return string
function gate.damaged(warning, remedy)
  local place = errors.location(warning.file, warning.line)
  return ("the input is damaged (%s%s); %s"):format(place, warning.message, remedy)
end

---A column that was only guessed to be a parameter may be a metric, whose change then looks like
---one series removed and another added.
---@param removed table[] rows that name series
---@param added table[]
---@param parameters string[]
---@param guessed string[]
---@return string? # the reason to fail
function gate.unmatched_by_guess(removed, added, parameters, guessed)
  local certain, twins = list.without(parameters, guessed), {}
  local function key(row) return row.metric .. "\0" .. naming.label(row, certain) end
  for _, row in ipairs(added) do
    twins[key(row)] = row
  end
  for _, row in ipairs(removed) do
    local twin = twins[key(row)] or row
    local names = list.filter(guessed, function(name) return twin[name] ~= row[name] end)
    local message = "%s went unmatched, because %s was guessed to be a parameter; "
      .. "name the parameters with --param, or give it a direction with --lower or --higher"
    if names[1] then return message:format(naming.label(row, parameters), text.names(names)) end
  end
end

---What a gate has found. The lists hold series, each with its `limit`.
---@class moonstat.Findings
---@field gated table[]
---@field over table[] shown to be past their limits
---@field open table[] shown neither to be past them nor within them
---@field removed integer
---@field reasons string[] all the reasons to fail
---@field caveats string[]? sentences for the headline

---@param all table[]
---@return string?
local function common_limit(all)
  local limits = list.union(list.map(all, function(series) return series.limit end))
  return #limits == 1 and percentage.format(limits[1]) or nil
end

---@param found moonstat.Findings
---@return string
local function first_sentence(found)
  local function share(part)
    return ("%s of %s series"):format(
      text.group_digits(#part .. ""),
      text.group_digits(#found.gated .. "")
    )
  end
  local function beyond(part)
    return common_limit(part) and "by more than " .. common_limit(part) or "than the budgets allow"
  end
  if found.over[1] then
    return ("The gate failed: %s got worse %s."):format(share(found.over), beyond(found.over))
  elseif found.reasons[1] then
    -- Without the details and the remedy, which follow the headline.
    return ("The gate failed: %s."):format(found.reasons[1]:gsub(" %b();", ";"):match "^[^;]*")
  elseif found.open[1] then
    local message = "The gate could not tell: it could not rule out %s in %s."
    return message:format(common_limit(found.open) or "the limit", share(found.open))
  end
  return not found.gated[1] and "The gate passed: no series was removed."
    or ("The gate passed: no series got worse %s."):format(beyond(found.gated))
end

---@param found moonstat.Findings
---@param rules moonstat.GateRules
---@return moonstat.GateResult
function gate.result(found, rules)
  local outcome = found.reasons[1] and "failed" or found.open[1] and "inconclusive" or "passed"
  local sentences = { first_sentence(found) }
  if found.removed > 0 then
    sentences[2] = ("%s series %s removed."):format(
      text.group_digits(found.removed .. ""),
      found.removed > 1 and "were" or "was"
    )
  end
  list.extend(sentences, found.caveats)
  return {
    passed = outcome ~= "failed",
    outcome = outcome,
    headline = table.concat(sentences, " "),
    reasons = found.reasons,
    removed = found.removed,
    status = ({ passed = 0, failed = 1, inconclusive = rules.inconclusive })[outcome],
  }
end

---@param result moonstat.GateResult
---@return string[]
local function first_reasons(result)
  local reasons = table.move(result.reasons, 1, MAX_REASONS, 1, {})
  if #result.reasons > MAX_REASONS then
    table.insert(reasons, "and " .. text.count(#result.reasons - MAX_REASONS, "more reason"))
  end
  return reasons
end

---How a report starts, as text or Markdown.
---@param result moonstat.GateResult?
---@return moonstat.Passage[]
function gate.passages(result)
  if not result then return {} end
  return { { heading = result.headline }, result.reasons[1] and { items = first_reasons(result) } }
end

---The same in HTML.
---@param result moonstat.GateResult?
---@return string
function gate.html(result)
  if not result then return "" end
  local class = ({ passed = "lead good", failed = "lead bad" })[result.outcome] or "lead notable"
  return html.element("p", result.headline, class) .. html.list(first_reasons(result))
end

return gate
