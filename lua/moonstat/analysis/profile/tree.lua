-- `moonstat.profile.tree`: the call paths of all the files, merged and ordered for printing.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local evaluate = require "moonstat.frame.expression.evaluate"
local expression = require "moonstat.frame.expression"
local inputs = require "moonstat.analysis.profile.inputs"
local list = require "moonstat.util.list"
local match = require "moonstat.analysis.profile.match"
local outline = require "moonstat.analysis.profile.outline"
local stats = require "moonstat.stats.describe"

local col = expression.column

---@class moonstat.CallTreeOptions
---@field min_share number? Leaves out paths whose total is a smaller share of all, on every side.
---@field paths boolean? Adds `path`, as `frame:tree` formats it.

---@param base moonstat.Frame
---@param new moonstat.Frame
---@return moonstat.Frame
local function merge_sides(base, new)
  local both =
    base:derive({ base_self = "self", self = "0" }):concat(new:derive { base_self = "0" })
  local rows = outline.merge(both:drop "file", { "self", "base_self" })
  local base_runs, new_runs = #inputs.runs.of(base), #inputs.runs.of(new)
  return rows
    :derive({ base_total = outline.totals(rows, "base_self"), total = outline.totals(rows, "self") })
    :derive({
      base_self = col "base_self" / base_runs,
      base_total = col "base_total" / base_runs,
      self = col "self" / new_runs,
      total = col "total" / new_runs,
    })
    :derive({ change = "total - base_total" })
    :with_meta { inputs = list.union(base.meta.inputs, new.meta.inputs) }
end

---@param base moonstat.Frame
---@param new moonstat.Frame?
---@param options moonstat.CallTreeOptions?
---@return moonstat.Frame
return function(base, new, options)
  options = errors.check_options(options, { min_share = "number", paths = "boolean" })
  outline.check_sides(base, new)
  local rows = new and merge_sides(match(base, new))
    or outline.merge(base:drop "file", { "n", "self" })
  if not new then rows = rows:derive { total = outline.totals(rows, "self") } end
  local share = col "total" / (stats.sum(rows:column "self") or 0)
  if new then
    share = (share | 0):max(col "base_total" / (stats.sum(rows:column "base_self") or 0) | 0)
  end
  rows = outline
    .add_order(rows:derive { share = share }, core.outline_parents(rows:column "depth"), {
      by = evaluate.column(new and "-abs(change)" or "-total", rows),
      with_path = options.paths,
    })
    :sort "order"
  -- The largest sibling comes first, so the hot path is the run of rows at the top.
  rows = rows:derive { hot = "order == depth + 1 and " .. (new and "change ~= 0" or "total > 0") }
  if options.min_share then rows = rows:where(col("share"):ge(options.min_share)) end
  local amounts = new and { "base_self", "self", "base_total", "total", "change" }
    or { "self", "total" }
  local shown = new and amounts or { "n", "self", "total", "share" }
  rows = rows:select(options.paths and { "path" } or {}, "name", "depth", shown, "hot")
  return outline.in_units(rows, amounts, base)
end
