-- The flat profile of two sides: each name's change, and how sure that is.
local amounts = require "moonstat.analysis.profile.amounts"
local cause = require "moonstat.analysis.profile.cause"
local compare = require "moonstat.analysis.compare"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local inputs = require "moonstat.analysis.profile.inputs"
local list = require "moonstat.util.list"
local outline = require "moonstat.analysis.profile.outline"
local percentage = require "moonstat.util.percentage"
local stats = require "moonstat.stats.describe"

-- A net change below this share of the whole is rounding error.
local NEGLIGIBLE = 1e-12

local col, literal = expression.column, expression.literal

local TEST_COLUMNS = { "ratio_low", "ratio_high", "p", "p_adjusted", "test", "verdict" }
local EMPHASIS =
  { verdict = { better = "good", worse = "bad", added = "notable", removed = "notable" } }

---A name that a run lacks took no time in it.
---@param paths moonstat.Frame
---@param names moonstat.Frame
---@param amount string
---@return moonstat.Frame # `value` and `samples` for each `name` and `file`
local function runs_of(paths, names, amount)
  local sums = paths:group_by("name", "file"):summarize {
    { amount, "sum", as = "value" },
    { amount == "total" and "total_samples" or "samples", "sum", as = "samples" },
  }
  return names
    :join(inputs.run_files(paths), {})
    :join(sums, { "name", "file" }, { kind = "left" })
    :derive { seen = "value ~= nil and 1 or 0", value = "value or 0", samples = "samples or 0" }
end

---@param sides moonstat.Frame[]
---@param names moonstat.Frame
---@param amount string
---@return moonstat.Frame rows the sides' medians by name
---@return moonstat.Frame[] runs
local function changes_of(sides, names, amount)
  local runs = list.map(sides, function(side) return runs_of(side, names, amount) end)
  local function medians(side, as)
    return side:group_by("name"):summarize {
      { "value", "median", as = as },
      { "seen", "max", as = "in_" .. as },
      { "samples", "sum", as = as .. "_samples" },
    }
  end
  local rows = medians(runs[1], "base"):join(medians(runs[2], "new"), "name")
  return rows:derive({ change = "new - base" }):derive { size = "abs(change)" }, runs
end

---@param rows moonstat.Frame
---@param runs moonstat.Frame[] of the two sides
---@param options moonstat.FlatOptions
---@return moonstat.Frame # with compare's results, and `significant` unless a test says otherwise
local function test_runs(rows, runs, options)
  local sides = list.map(runs, function(side)
    -- As `time`, sample counts are not treated as exact counts: they vary by chance.
    local samples = side
      :join(rows:select "name", "name")
      :select("name", "file", "value")
      :rename({ name = "benchmark" })
      :derive { metric = literal "time", better = literal "lower" }
    return frames
      .padded(samples, frames.MEASUREMENT_COLUMNS)
      :with_meta { table = "measurements", parameters = {} }
  end)
  local settings = { alpha = options.alpha, noise = options.noise, quiet = true }
  local tests = compare(sides[1], sides[2], settings):select("benchmark", TEST_COLUMNS)
  return rows
    :join(tests:rename { benchmark = "name" }, "name")
    :derive({ verdict = "in_base == 0 and 'added' or in_new == 0 and 'removed' or verdict" })
    :derive { significant = "p == nil or verdict ~= 'same' and verdict ~= 'inconclusive'" }
end

---Counts of samples are taken as Poisson's, with a continuity correction of one sample. The margin
---holds for all names at once, by Bonferroni's correction over those with enough samples to pass.
---@param rows moonstat.Frame
---@param options moonstat.FlatOptions
---@return moonstat.Frame # with `error` and `significant`
local function add_sampling_error(rows, options)
  local alpha, noise = options.alpha or 0.05, percentage.parse(options.noise, "the noise band")
  if not (alpha > 0 and alpha < 1) then errors.misuse "alpha should lie between 0 and 1" end
  local tests = math.max(1, #rows:where "base_samples + new_samples > 5")
  local deviation = (
    col "base" ^ 2 / col("base_samples"):max(1) + col "new" ^ 2 / col("new_samples"):max(1)
  ) ^ 0.5
  local sample = (col "base" + col "new") / (col "base_samples" + col "new_samples"):max(1)
  return rows
    :derive({ error = deviation * core.student_critical_value(alpha / tests, 1e6) + sample })
    :derive { significant = col("size"):gt(col("error"):max(col "base" * (noise or 0.01))) }
end

---@param side moonstat.Frame
---@return number # the median of its runs
local function whole_of(side)
  local all = frames.from_rows { { name = "" } }
  return stats.median(runs_of(side:derive { name = "''" }, all, "whole"):column "value") or 0
end

---@param rows moonstat.Frame with `name`
---@param side moonstat.Frame
---@return moonstat.Frame # with `depth`, the mean over the name's time
local function add_depth(rows, side)
  local depths = side
    :derive({ depth = "1.0 * depth * total" })
    :group_by("name")
    :summarize { { "depth", "sum", as = "depth" }, { "total", "sum", as = "weight" } }
  return rows
    :join(depths, "name", { kind = "left" })
    :derive { depth = "weight and weight > 0 and depth / weight or 0" }
end

---@param base moonstat.Frame
---@param new moonstat.Frame
---@param options moonstat.FlatOptions
---@return moonstat.Frame
return function(base, new, options)
  local base_runs, new_runs = #inputs.runs.of(base), #inputs.runs.of(new)
  local has_runs = base_runs + new_runs > 2
  local counted = not has_runs and { amounts.with_samples(base), amounts.with_samples(new) } or {}
  local has_samples = counted[1] and counted[2]
  local sides = list.map(
    has_samples and counted or { base, new },
    function(side) return amounts.of(side, options) end
  )
  local function test(rows, runs)
    if has_runs and #rows > 0 then return test_runs(rows, runs, options) end
    return has_samples and add_sampling_error(rows, options) or rows:derive { significant = "true" }
  end
  local function changes(amount)
    local both = sides[1]:select("name", amount):concat(sides[2]:select("name", amount))
    return changes_of(sides, both:where(col(amount):ne(0)):select("name"):distinct(), amount)
  end

  local wholes = list.map(sides, whole_of)
  local net = wholes[2] - wholes[1]
  local totals, total_runs = changes "total"
  totals = add_depth(totals, sides[net < 0 and 1 or 2])
  -- Tests over runs are slow, so the footnote alone tests only the names that it could give.
  if has_runs and not options.total then totals = cause.candidates(totals, net) end
  totals = test(totals, total_runs)
  local footnote
  if math.abs(net) > NEGLIGIBLE * math.max(wholes[1], wholes[2]) then
    footnote = cause.describe(totals, net, base, options)
  end

  local rows = totals
  if not options.total then
    rows = test(changes "self"):derive { depth = "0" }
    wholes = { stats.sum(rows:column "base") or 0, stats.sum(rows:column "new") or 0 }
    net = stats.sum(rows:column "change") or 0
  end
  local whole = math.max(wholes[1], wholes[2])
  rows = rows:derive {
    -- Adding 0 turns -0 into 0.
    share = col "change" / (math.abs(net) > NEGLIGIBLE * whole and net or 0 / 0) + 0,
    ratio = "base == new and 1.0 or new / (base ~= 0 and base or 0 / 0)",
  }
  if math.min(base_runs, new_runs) == 1 and not options.quiet then
    diagnostics.note(
      "with one profile on a side, a change cannot be distinguished from noise"
        .. (has_samples and " other than sampling error" or "")
        .. "; give several per side"
    )
  end
  if options.min_share then rows = rows:where(col("size"):ge(options.min_share * whole)) end
  rows = rows:sort("-size", "-change", "-depth", "name"):select(
    { "name", "base", "new", "change", "share", "ratio" },
    rows:has "verdict" and TEST_COLUMNS or has_samples and { "error", "significant" } or {}
  )
  local in_units = { "base", "new", "change", has_samples and "error" or nil }
  return outline.in_units(rows, in_units, base):with_meta {
    inputs = list.union(base.meta.inputs, new.meta.inputs),
    emphasis = EMPHASIS,
    footnote = footnote,
    view = footnote and cause.view,
  }
end
