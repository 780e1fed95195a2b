-- `moonstat.profile.flat`: a row for each name, of one side or for the change between two.
local amounts = require "moonstat.analysis.profile.amounts"
local diff = require "moonstat.analysis.profile.diff"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local list = require "moonstat.util.list"
local match = require "moonstat.analysis.profile.match"
local outline = require "moonstat.analysis.profile.outline"
local stats = require "moonstat.stats.describe"

local col = expression.column

---@class moonstat.FlatOptions
---@field total boolean? Ranks and tests the time with callees, and not self time.
---@field callers string? Splits this name's total by its callers; `*` stands for any text.
---@field callees string? Splits this name's total by what it calls.
---@field min_share number? Leaves out names whose time, or its change, is a smaller share of all.
---@field alpha number? As for `moonstat.compare`.
---@field noise moonstat.Limit? As for `moonstat.compare`.
---@field quiet boolean? Keeps notes off standard error.

-- stylua: ignore
local OPTIONS = {
  total = "boolean", callers = "string", callees = "string", min_share = "number",
  alpha = "number", noise = "string|number", quiet = "boolean",
}

---@param paths moonstat.Frame
---@param options moonstat.FlatOptions
---@return moonstat.Frame
local function of_one(paths, options)
  local parts, amount = amounts.of(paths, options), options.total and "total" or "self"
  local rows = parts
    :derive({ n = outline.is_sampled(paths) and "outermost and n or 0" or "n" })
    :group_by("name")
    :summarize({
      { "n", "sum", as = "n" },
      { "self", "sum", as = "self" },
      { "total", "sum", as = "total" },
    })
    :derive({ share = col(amount) / (stats.sum(parts:column "whole") or 0) })
    :sort("-" .. amount, options.total and "-self" or "-total", "name")
  if options.min_share then rows = rows:where(col("share"):ge(options.min_share)) end
  return outline.in_units(rows, { "self", "total" }, paths)
end

---@param base moonstat.Frame
---@param new moonstat.Frame?
---@param options moonstat.FlatOptions?
---@return moonstat.Frame
return function(base, new, options)
  options = list.merge(errors.check_options(options, OPTIONS))
  outline.check_sides(base, new, not (new or options.callers or options.callees))
  if options.callers and options.callees then errors.misuse "give callers or callees, not both" end
  if new then
    base, new = match(base, new)
  end
  local key = options.callers and "callers" or "callees"
  if options[key] then
    local names = base:select("name"):concat((new or base):select "name")
    options[key], options.total = amounts.resolve(options[key], names), true
  end
  return new and diff(base, new, options) or of_one(base, options)
end
