-- What each call path adds to a row of a flat profile, so that a sum by name gives the row.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local outline = require "moonstat.analysis.profile.outline"
local stats = require "moonstat.stats.describe"
local text = require "moonstat.util.text"

local col = expression.column

local amounts = {}

-- Folded stacks whose rarest stack counts more than this hold weights, such as perf's periods.
local MAX_SMALLEST_COUNT = 10000

---@param paths moonstat.Frame
---@return moonstat.Frame? # with `samples`, how many ended in each path; nil if that is unknown
function amounts.with_samples(paths)
  if paths:has "samples" then return stats.sum(paths:column "samples") and paths or nil end
  if paths.meta.units.self ~= "samples" then return nil end
  local smallest = stats.min(paths:where("self > 0"):column "self") or 1
  paths = paths:derive { samples = col "self" / (smallest > MAX_SMALLEST_COUNT and smallest or 1) }
  return #paths:where "samples % 1 ~= 0" == 0 and paths or nil
end

---@param paths moonstat.Frame
---@param key string
---@return moonstat.Column # whether no caller of each path has its value of the key
local function outermost(paths, key)
  local groups, firsts = core.group({ paths:column(key) }, #paths)
  return core.outline_outermost(paths:column "depth", groups, #firsts)
end

---Keeps the calls to or from one function, under the name of their other end.
---@param paths moonstat.Frame with totals
---@param options moonstat.FlatOptions
---@return moonstat.Frame
local function neighbours(paths, options)
  local is_chosen = col("name"):eq(options.callers or options.callees)
  paths = frames.with(paths, {
    caller = core.take(paths:column "name", core.outline_parents(paths:column "depth")),
    outermost = outermost(paths, "name"),
  })
  local chosen = paths:where(is_chosen)
  if options.callers then
    paths = paths:derive {
      name = is_chosen & (col "caller" | "[root]") | "",
      whole = is_chosen & col "outermost" & col "total" | 0,
    }
  else
    paths = paths:derive { name = col("caller"):eq(options.callees) & col "name" | "", whole = "0" }
  end
  paths = frames.with(paths, { outermost = outermost(paths, "name") }):where "name ~= ''"
  if options.callers then return paths end
  return paths:concat(chosen:derive({ whole = "outermost and total or 0" }):derive {
    name = "'[self]'",
    total = "self",
    total_samples = "samples",
    outermost = "true",
  })
end

---A recursive call adds nothing to `total`. `whole` sums to what the shares are relative to.
---@param paths moonstat.Frame
---@param options moonstat.FlatOptions
---@return moonstat.Frame # with `whole`, `total` and `total_samples`
function amounts.of(paths, options)
  if paths:has "total" then return paths:derive { whole = "self", outermost = "true" } end
  if not paths:has "samples" then paths = paths:derive { samples = "0" } end
  paths = paths:derive {
    total = outline.totals(paths, "self"),
    total_samples = outline.totals(paths, "samples"),
    whole = "self",
  }
  paths = (options.callers or options.callees) and neighbours(paths, options)
    or paths:derive { outermost = outermost(paths, "name") }
  return paths:derive {
    total = "outermost and total or 0",
    total_samples = "outermost and total_samples or 0",
  }
end

---The one name that `callers` or `callees` stands for.
---@param wanted string in which `*` is any text
---@param names moonstat.Frame with `name`
---@return string
function amounts.resolve(wanted, names)
  local found = {}
  for _, name in ipairs(names:distinct():column("name"):values()) do
    if name == wanted then return name end
    if core.matches_wildcard(name, wanted) then found[#found + 1] = name end
  end
  local message = #found == 0 and "no name is %s; '*' stands for any text"
    or "%s matches several names: %s"
  if #found ~= 1 then
    errors.input(nil, nil, message:format(text.names { wanted }, text.names(found, 5)))
  end
  return found[1]
end

return amounts
