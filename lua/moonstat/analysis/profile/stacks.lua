-- From a table of stacks to an outline of call paths, or straight to sums by name.
local core = require "moonstat.core"
local evaluate = require "moonstat.frame.expression.evaluate"
local frames = require "moonstat.frame"
local outline = require "moonstat.analysis.profile.outline"

---@param stacks moonstat.Frame
---@return moonstat.Column? # the commands, which are the roots of the stacks
local function roots_of(stacks)
  local roots = stacks:has "command" and stacks:column "command"
  return roots and roots.type == "text" and roots or nil
end

---@param stacks moonstat.Frame
---@return moonstat.Frame
local function by_path(stacks)
  local names, depths, leaves = core.unfold(stacks:column "stack", roots_of(stacks))
  local paths = frames.new({ "name", "depth" }, { name = names, depth = depths }, #names, stacks)
  local function sums(amounts)
    local column = core.aggregate(evaluate.column(amounts, stacks), leaves, #names, { "sum" })[1]
    return evaluate.column("sum or 0", frames.with(paths, { sum = column }))
  end
  local calls = stacks:has "calls" and sums "calls"
  local samples = stacks:has "samples" and sums "samples" or nil
  paths = paths:derive { self = sums "count", n = calls or samples or sums "1" }
  if samples then paths = paths:derive { samples = samples } end
  return calls and paths or paths:derive { n = outline.totals(paths, "n") }
end

---@param stacks moonstat.Frame
---@return moonstat.Frame # with `total`, which the depths no longer imply
local function by_name(stacks)
  local distinct = stacks
    :derive({ samples = stacks:has "samples" and "samples or 0" or "1" })
    :group_by("stack", roots_of(stacks) and { "command" } or {})
    :summarize { { "count", "sum", as = "count" }, { "samples", "sum", as = "samples" } }
  local counts = distinct:column "count"
  local names, n, self, total =
    core.flatten(distinct:column "stack", roots_of(distinct), counts, distinct:column "samples")
  if counts.type == "integer" then
    self, total = core.narrow(self), core.narrow(total)
  end
  return frames
    .new({ "name" }, { name = names }, #names, stacks)
    :derive { depth = "0", n = core.narrow(n), self = self, total = total }
end

---@param stacks moonstat.Frame
---@param is_flat boolean? only sums by name are needed
---@return moonstat.Frame
return function(stacks, is_flat)
  stacks = stacks:where "stack ~= nil and count ~= nil"
  return is_flat and #stacks > 0 and not stacks:has "calls" and by_name(stacks) or by_path(stacks)
end
