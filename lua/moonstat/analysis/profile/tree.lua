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
---@field stat "mean"|"median"|nil Of two sides' runs. Means, the default, add up along the tree.

---A path that a run lacks took no time in it.
---@param side moonstat.Frame with `order`
---@param paths moonstat.Frame every `order`
---@param prefix string of the columns `self` and `total`
---@return moonstat.Frame
local function medians_of(side, paths, prefix)
  local sums = side:derive({ total = outline.totals(side, "self") }):group_by("order", "file")
  return paths
    :join(inputs.run_files(side), {})
    :join(
      sums:summarize {
        { "self", "sum", as = "self" },
        { "total", "sum", as = "total" },
      },
      { "order", "file" },
      { kind = "left" }
    )
    :derive({ self = "self or 0", total = "total or 0" })
    :group_by("order")
    :summarize {
      { "self", "median", as = prefix .. "self" },
      { "total", "median", as = prefix .. "total" },
    }
end

---@param base moonstat.Frame
---@param new moonstat.Frame
---@return moonstat.Frame
local function merge_by_median(base, new)
  local both = base:select("name", "depth"):concat(new:select("name", "depth"))
  both = outline.add_order(both, core.outline_parents(both:column "depth"))
  local function orders(first, count)
    return { order = core.take(both:column "order", core.runs({ first, count }, 1)) }
  end
  local paths = both:distinct()
  return paths
    :join(medians_of(base:derive(orders(1, #base)), paths, "base_"), "order")
    :join(medians_of(new:derive(orders(#base + 1, #new)), paths, ""), "order")
    :sort("order")
    :drop "order"
end

---@param base moonstat.Frame
---@param new moonstat.Frame
---@return moonstat.Frame
local function merge_by_mean(base, new)
  local both =
    base:derive({ base_self = "self", self = "0" }):concat(new:derive { base_self = "0" })
  local rows = outline.merge(both:drop "file", { "self", "base_self" })
  local base_runs, new_runs = #inputs.runs.of(base), #inputs.runs.of(new)
  return rows
    :derive({ base_total = outline.totals(rows, "base_self"), total = outline.totals(rows, "self") })
    :derive {
      base_self = col "base_self" / base_runs,
      base_total = col "base_total" / base_runs,
      self = col "self" / new_runs,
      total = col "total" / new_runs,
    }
end

---@param base moonstat.Frame
---@param new moonstat.Frame
---@param stat string
---@return moonstat.Frame
local function merge_sides(base, new, stat)
  local has_runs = #inputs.runs.of(base) + #inputs.runs.of(new) > 2
  local merge = has_runs and stat == "median" and merge_by_median or merge_by_mean
  return merge(match(base, new)):derive({ change = "total - base_total" }):with_meta {
    inputs = list.union(base.meta.inputs, new.meta.inputs),
    stat = has_runs and stat or nil,
  }
end

---@param base moonstat.Frame
---@param new moonstat.Frame?
---@param options moonstat.CallTreeOptions?
---@return moonstat.Frame
return function(base, new, options)
  options =
    errors.check_options(options, { min_share = "number", paths = "boolean", stat = "string" })
  local stat = options.stat or "mean"
  if stat ~= "mean" and stat ~= "median" then
    errors.misuse(errors.unknown("statistic", stat, { "mean", "median" }))
  end
  outline.check_sides(base, new)
  local rows = new and merge_sides(base, new, stat)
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
