-- Outlines: frames of call paths in printed order, whose `depth` gives the tree its shape.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local evaluate = require "moonstat.frame.expression.evaluate"
local frames = require "moonstat.frame"
local inputs = require "moonstat.analysis.profile.inputs"
local list = require "moonstat.util.list"

local outline = {}

---What a profile measures, if its format says.
---@type moonstat.Attachment<string|false>
outline.metric = frames.attachment()

---@param paths moonstat.Frame
---@return string[] # the columns that add up; `samples` counts those behind `self`
function outline.amounts(paths) return { "n", "self", paths:has "samples" and "samples" or nil } end

---Adds the `order` and the `depth` of each row's path.
---@param rows moonstat.Frame with `name`
---@param parents moonstat.Rows
---@param options { by: moonstat.Column?, with_path: boolean? }? orders siblings; adds `path`
---@return moonstat.Frame
function outline.add_order(rows, parents, options)
  options = options or {}
  local positions, texts, depths =
    core.paths(parents, rows:column "name", options.by, not options.with_path)
  if not positions then errors.input(nil, nil, texts, "--depth N cuts the tree") end
  ---@cast positions moonstat.Rows
  local cells = { order = core.row_numbers(positions), depth = core.take(depths, positions) }
  if options.with_path then cells.path = core.take(texts, positions) end
  return frames.with(rows, cells)
end

---Merges the rows that have the same key, and sorts by it.
---@param rows moonstat.Frame
---@param key string
---@param amounts string[] the columns to sum
---@return moonstat.Frame
function outline.aggregate(rows, key, amounts)
  local aggregates = list.map(amounts, function(name) return { name, "sum", as = name } end)
  for _, name in ipairs(rows:has "file" and { "depth", "name", "file" } or { "depth", "name" }) do
    table.insert(aggregates, 1, { name, "first", as = name })
  end
  return rows:group_by(key):summarize(aggregates):sort(key):drop(key)
end

---Merges the rows that have the same path, as in several files.
---@param rows moonstat.Frame
---@param amounts string[]
---@return moonstat.Frame
function outline.merge(rows, amounts)
  local ordered = outline.add_order(rows, core.outline_parents(rows:column "depth"))
  return outline.aggregate(ordered, "order", amounts)
end

---@param rows moonstat.Frame
---@param amount string
---@return moonstat.Column # with the descendants' added
function outline.totals(rows, amount)
  return core.outline_totals(rows:column "depth", rows:column(amount))
end

---@param rows moonstat.Frame
---@param condition moonstat.Formula
---@return moonstat.Rows targets, moonstat.Column depths, moonstat.Column kept
local function merge_targets(rows, condition)
  local holds = evaluate.column(condition, rows, true)
  local kept = core.choose(holds, columns.scalar(true), columns.scalar(false), #rows)
  local targets, depths = core.outline_prune(rows:column "depth", kept)
  return targets, depths, kept
end

---Keeps the rows for which a condition holds. The others' self amounts go to their callers.
---@param rows moonstat.Frame
---@param condition moonstat.Formula
---@return moonstat.Frame
function outline.prune(rows, condition)
  local targets, depths, kept = merge_targets(rows, condition)
  rows = frames.with(rows, { target = core.row_numbers(targets), depth = depths, kept = kept })
  return outline.aggregate(
    rows:derive({ n = "kept and n or 0" }):where "target",
    "target",
    outline.amounts(rows)
  )
end

---Keeps the rows for which a condition holds, and all beneath them.
---@param rows moonstat.Frame
---@param condition moonstat.Formula
---@return moonstat.Frame
function outline.focus(rows, condition)
  local inside = core.row_numbers((merge_targets(rows, condition)))
  return outline.prune(frames.with(rows, { inside = inside }), "inside")
end

---Whether a profile was made of stacks, and not of timed ranges.
---@param paths moonstat.Frame
---@return boolean
function outline.is_sampled(paths) return paths.meta.units.self ~= "ns" end

---Checks that the sides are profiles, and of one kind.
---@param base moonstat.Frame
---@param new moonstat.Frame?
---@param needs_no_tree boolean?
function outline.check_sides(base, new, needs_no_tree)
  for _, side in ipairs { base, new } do
    frames.expect(side, "a profile")
    if not inputs.runs.of(side) then errors.misuse "a profile should come from profile.read" end
    if side:has "total" and not needs_no_tree then
      errors.misuse("the profile has no call tree", "read it without 'flat'")
    end
  end
  if not new then return end
  local kinds = list.map({ base, new }, function(side)
    local unit = side.meta.units.self
    return outline.metric.of(side) or unit == "ns" and "time" or unit
  end)
  if kinds[1] ~= kinds[2] or base.meta.units.self ~= new.meta.units.self then
    local message = "one side counts %s and the other %s, so they cannot be compared"
    errors.input(inputs.runs.of(new)[1], nil, message:format(kinds[1], kinds[2]))
  end
end

---Gives amounts the unit of a profile, with nanoseconds as seconds.
---@param rows moonstat.Frame
---@param amounts string[]
---@param paths moonstat.Frame from `profile.read`
---@return moonstat.Frame
function outline.in_units(rows, amounts, paths)
  local formulas, units, unit = {}, {}, paths.meta.units.self
  for _, name in ipairs(amounts) do
    formulas[name] = unit == "ns" and name .. " / 1e9" or nil
    units[name] = unit == "ns" and "s" or unit ~= "" and unit or nil
  end
  return rows:derive(formulas):with_meta { units = units }
end

return outline
