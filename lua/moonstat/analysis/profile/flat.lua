-- `moonstat.profile.flat`: a row for each name, of one side or for the change between two.
local compare = require "moonstat.analysis.compare"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local inputs = require "moonstat.analysis.profile.inputs"
local list = require "moonstat.util.list"
local outline = require "moonstat.analysis.profile.outline"
local stats = require "moonstat.stats.describe"

local col, literal = expression.column, expression.literal

---@class moonstat.FlatOptions
---@field min_share number? Leaves out names whose self, or its change, is a smaller share of all.
---@field alpha number? As for `moonstat.compare`.
---@field noise moonstat.Limit? As for `moonstat.compare`.
---@field quiet boolean? Keeps notes off standard error.

local OPTIONS =
  { min_share = "number", alpha = "number", noise = "string|number", quiet = "boolean" }
local TEST_COLUMNS = { "ratio_low", "ratio_high", "p", "p_adjusted", "test", "verdict" }
local EMPHASIS =
  { verdict = { better = "good", worse = "bad", added = "notable", removed = "notable" } }

---@param paths moonstat.Frame
---@param options moonstat.FlatOptions
---@return moonstat.Frame
local function of_one(paths, options)
  local names, firsts = core.group({ paths:column "name" }, #paths)
  local grand_total = stats.sum(paths:column "self") or 0
  local rows = paths
    :derive({
      total = outline.totals(paths, "self"),
      outermost = core.outline_outermost(paths:column "depth", names, #firsts),
    })
    :derive({
      total = "outermost and total or 0",
      n = outline.is_sampled(paths) and "outermost and n or 0" or "n",
    })
    :group_by("name")
    :summarize({
      { "n", "sum", as = "n" },
      { "self", "sum", as = "self" },
      { "total", "sum", as = "total" },
    })
    :derive({ share = col "self" / grand_total })
    :sort("-self", "-total", "name")
  if options.min_share then rows = rows:where(col("share"):ge(options.min_share)) end
  return outline.in_units(rows, { "self", "total" }, paths)
end

---A name that a run lacks took no time in it.
---@param paths moonstat.Frame
---@param names moonstat.Frame
---@return moonstat.Frame # `value` for each `name` and `file`
local function runs_of(paths, names)
  local files =
    frames.from_rows(list.map(inputs.runs.of(paths), function(file) return { file = file } end))
  local sums = paths:group_by("name", "file"):summarize { { "self", "sum", as = "value" } }
  return names
    :join(files, {})
    :join(sums, { "name", "file" }, { kind = "left" })
    :derive { seen = "value ~= nil and 1 or 0", value = "value or 0" }
end

---@param runs moonstat.Frame[] of the two sides
---@param options moonstat.FlatOptions
---@return moonstat.Frame # compare's results, by name
local function test_changes(runs, options)
  local sides = list.map(runs, function(side)
    -- As `time`, sample counts are not treated as exact counts: they vary by chance.
    local samples = side:select("name", "file", "value"):rename({ name = "benchmark" }):derive {
      metric = literal "time",
      better = literal "lower",
    }
    return frames
      .padded(samples, frames.MEASUREMENT_COLUMNS)
      :with_meta { table = "measurements", parameters = {} }
  end)
  local settings = { alpha = options.alpha, noise = options.noise, quiet = true }
  local comparison = compare(sides[1], sides[2], settings)
  return comparison:select("benchmark", TEST_COLUMNS):rename { benchmark = "name" }
end

---@param base moonstat.Frame
---@param new moonstat.Frame
---@param options moonstat.FlatOptions
---@return moonstat.Frame
local function of_two(base, new, options)
  local names = base:concat(new):where("self ~= 0"):select("name"):distinct()
  local runs = { runs_of(base, names), runs_of(new, names) }
  local function medians(side, as)
    return side
      :group_by("name")
      :summarize { { "value", "median", as = as }, { "seen", "max", as = "in_" .. as } }
  end
  local rows =
    medians(runs[1], "base"):join(medians(runs[2], "new"), "name"):derive { change = "new - base" }
  local net = stats.sum(rows:column "change") or 0
  local grand_total =
    math.max(stats.sum(rows:column "base") or 0, stats.sum(rows:column "new") or 0)
  rows = rows:derive {
    size = "abs(change)",
    share = col "change" / (math.abs(net) > 1e-12 * grand_total and net or 0 / 0) + 0,
    ratio = "base == new and 1.0 or new / (base ~= 0 and base or 0 / 0)",
  }
  local shown = { "name", "base", "new", "change", "share", "ratio" }
  local most, fewest =
    math.max(#inputs.runs.of(base), #inputs.runs.of(new)),
    math.min(#inputs.runs.of(base), #inputs.runs.of(new))
  if most > 1 and #rows > 0 then
    shown = list.union(shown, TEST_COLUMNS)
    rows = rows:join(test_changes(runs, options), "name"):derive {
      verdict = "in_base == 0 and 'added' or in_new == 0 and 'removed' or verdict",
    }
  end
  if fewest == 1 and not options.quiet then
    diagnostics.note "with one profile on a side, a change cannot be distinguished from noise; give several per side"
  end
  if options.min_share then rows = rows:where(col("size"):ge(options.min_share * grand_total)) end
  rows = rows:sort("-size", "-change", "name"):select(shown)
  return outline.in_units(rows, { "base", "new", "change" }, base):with_meta {
    inputs = list.union(base.meta.inputs, new.meta.inputs),
    emphasis = EMPHASIS,
  }
end

---@param base moonstat.Frame
---@param new moonstat.Frame?
---@param options moonstat.FlatOptions?
---@return moonstat.Frame
return function(base, new, options)
  options = errors.check_options(options, OPTIONS)
  outline.check_sides(base, new)
  return new and of_two(base, new, options) or of_one(base, options)
end
