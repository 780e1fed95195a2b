-- `moonstat.profile.read`: from ranges or stacks to an outline of call paths for each file.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local inputs = require "moonstat.analysis.profile.inputs"
local list = require "moonstat.util.list"
local of_stacks = require "moonstat.analysis.profile.stacks"
local outline = require "moonstat.analysis.profile.outline"
local read = require "moonstat.input.read"
local text = require "moonstat.util.text"

---`where` picks ranges or stacks before the tree is built. In a name, `*` stands for anything.
---@class moonstat.ProfileOptions: moonstat.ReadOptions
---@field focus string|string[]? Keeps only these names, as roots, and what they call.
---@field hide string|string[]? Removes these names; their self time goes to their callers.
---@field depth integer? Counts deeper calls as their callers' self time. The roots have depth 0.
---@field flat boolean? May skip the call tree, so it suits only `profile.flat` of one side.

local PRUNE_OPTIONS =
  { focus = "string|table", hide = "string|table", depth = "integer", flat = "boolean" }
local AMOUNTS = { "n", "self" }

local TRACK = { "pid", "tid", "async" }

---A range of no length touches its neighbours, so only the order of their events tells its parent.
---@param ranges moonstat.Frame with `begin_event`, `end_event`, and a `parent` by time
---@return moonstat.Frame
local function by_event_order(ranges)
  local parents = core.numbered_rows(ranges:column "parent")
  if not parents then return ranges end
  -- One that is in no other pair may still be in a complete event.
  return ranges
    :group_by()
    :number("number")
    :derive({
      by_time = "parent",
      is_in_pair = core.take(ranges:column "end_event", parents),
      is_point = "duration_ns == 0 and end_event ~= nil",
    })
    :derive({
      span = "not end_event and duration_ns > 0 and number or nil",
      finish = "(is_point or not end_event) and finish or nil",
    })
    :nest({ start = "begin_event", finish = "end_event", within = TRACK, as = "pair" })
    :nest({ start = "start_ns", finish = "finish", within = TRACK, id = "span" })
    :group_by(TRACK, "start_ns", "is_point")
    :annotate("parent", { "first" })
    :derive({ parent = "is_point and is_in_pair and (pair or first or 0) or by_time" })
    :derive { parent = "parent ~= 0 and parent or nil" }
end

---Nests ranges by their times, on each thread, and then links them as NVTX's ranges are.
---@param ranges moonstat.Frame
---@return moonstat.Frame # with `order`, `depth` and `self_ns`
local function nested(ranges)
  ranges = frames
    .padded(ranges, { "async" })
    :derive({ name = "tostring(name) or ''", finish = "start_ns + duration_ns" })
    :nest { start = "start_ns", finish = "finish", within = TRACK, slack = ranges.meta.resolution_ns }
  if ranges:has "end_event" then ranges = by_event_order(ranges) end
  return ranges
    :select("name", "parent", "duration_ns")
    :tree({ parent = "parent", name = "name", amount = "duration_ns", paths = false })
    :rename { self = "self_ns" }
end

---@param ranges moonstat.Frame
---@param file string
---@param options moonstat.ReadOptions
---@return moonstat.Frame
local function of_ranges(ranges, file, options)
  -- nsys names each range's parent, but a condition may have removed that.
  if ranges.meta.format ~= "nsys" or options.where then ranges = nested(ranges) end
  ranges =
    ranges:select("order", "name", "depth", "self_ns"):derive { n = "1", self = "self_ns or 0" }
  local overlapping = ranges:where(expression.column("self"):lt(-(ranges.meta.resolution_ns or 0)))
  local paths = outline.aggregate(ranges, "order", AMOUNTS)
  if #overlapping > 0 then
    local message = "ranges overlap inside %s, so its self time is below zero in %s"
    message = message:format(text.names { overlapping[1].name }, text.count(#overlapping, "call"))
    local warnings = { { file = file, message = message } }
    diagnostics.report(warnings, {}, options)
    paths.warnings = list.union(paths.warnings, warnings)
  end
  return paths
end

---@param paths moonstat.Frame
---@param wanted string|string[]
---@param options moonstat.ReadOptions
---@return moonstat.Expression # whether a row has one of the names
local function is_named(paths, wanted, options)
  local names, matching = columns.distinct(paths:column "name"), {}
  for _, glob in ipairs(list.of(wanted)) do
    local found = list.filter(names, function(name) return core.matches_wildcard(name, glob) end)
    if #found == 0 then
      local message = ("no name is %s; '*' stands for any text"):format(text.names { glob })
      diagnostics.report(
        {},
        { { file = paths.meta.inputs[1].argument, message = message } },
        options
      )
    end
    list.extend(matching, found)
  end
  return expression.column("name"):is_in(matching)
end

---@param arguments string|string[]
---@param options any
---@return moonstat.Frame
return function(arguments, options)
  errors.expect(options, "table|nil", "the options")
  options = list.merge(options and type(options.with) == "function" and options:with {} or options)
  local pruning = {}
  for key in pairs(PRUNE_OPTIONS) do
    pruning[key], options[key] = options[key], nil
  end
  pruning, options = errors.check_options(pruning, PRUNE_OPTIONS), read.check_options(options)
  if (pruning.depth or 0) < 0 then errors.misuse "the depth cannot be negative" end

  local is_flat = pruning.flat and not (pruning.focus or pruning.hide or pruning.depth)
  local unit, metric
  local paths = inputs.each(arguments, options, function(frame, file)
    local has_stacks = not frame:has "start_ns"
    local first = has_stacks and #frame > 0 and frame[1] or {}
    local own = not has_stacks and "ns" or frame:has "unit" and (first.unit or "") or "samples"
    if has_stacks and own == "ns" then
      frame, own = frame:derive { count = "count / 1e9" }, "s"
    end
    if #frame > 0 or not frame:has "unit" then
      if unit and unit ~= own then
        local kinds = (own == "ns" or unit == "ns") and "folded stacks and traces" or "the profiles"
        errors.input(file, nil, kinds .. " cannot be pooled: their units differ")
      end
      unit, metric = own, frame:has "metric" and first.metric or nil
    end
    return has_stacks and of_stacks(frame, is_flat) or of_ranges(frame, file, options)
  end)
  if paths:has "total" and #paths:where "total == nil" > 0 then
    errors.input(nil, nil, "profiles of calls and of samples cannot be pooled")
  end
  if pruning.focus then paths = outline.focus(paths, is_named(paths, pruning.focus, options)) end
  if pruning.hide then paths = outline.prune(paths, ~is_named(paths, pruning.hide, options)) end
  if pruning.depth then
    paths = outline.prune(paths, expression.column("depth"):le(pruning.depth))
  end
  local totals = paths:has "total" and { "total" } or {}
  paths = paths:select("file", "name", "depth", outline.amounts(paths), totals)
  return outline.metric.put(
    paths:with_meta { units = { self = unit or "samples" } },
    metric or false
  )
end
