-- What a flame graph shows: the widest paths of a tree, with the rest merged.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local plots = require "moonstat.render.chart.plots"
local text = require "moonstat.util.text"

local MAX_PATHS, MAX_LEVELS = 10000, 500

---@class moonstat.FlameNode
---@field name string
---@field total number
---@field base number? in a differential graph
---@field weight number proportional to its width; at least the sum of its children's
---@field children moonstat.FlameNode[]
---@field merged integer? how many siblings it merges, if it is not one path

---@class moonstat.FlameModel: moonstat.ChartModel
---@field root moonstat.FlameNode above the tree's roots
---@field unit string?
---@field stat string? what its amounts are of each side's runs, such as "median"
---@field is_truncated boolean whether there are levels below the last

---@param tree moonstat.Frame
---@param name string
---@return number[] # with 0 for what is missing
local function amounts_of(tree, name)
  local column = tree:column(name)
  if not columns.is_numeric(column) then
    local message = "a flame graph needs numbers, but column '%s' holds %s"
    errors.misuse(message:format(name, columns.kind(column)))
  end
  local amounts = column:values()
  for row = 1, #tree do
    local amount = (amounts[row] or 0) + 0.0
    if amount < 0 or amount == math.huge then
      errors.misuse(("a flame graph cannot show the %s %s of row %d"):format(name, amount, row))
    end
    amounts[row] = amount
  end
  return amounts
end

---@param tree moonstat.Frame
---@return integer[] parents by row, with 0 for a root
---@return integer[] levels by row, from 1
local function find_parents(tree)
  local levels, parents, ancestors, previous = tree:column("depth"):values(), {}, { [0] = 0 }, 0
  local top = levels[1]
  for row = 1, #tree do
    local level = type(levels[row]) == "number" and math.tointeger(levels[row] - top + 1) or 0
    if level < 1 or level > previous + 1 then
      errors.misuse(
        ("row %d, of depth %s, does not follow its parent"):format(row, levels[row]),
        "a flame graph needs a row for each path, in the order of the printed tree"
      )
    end
    parents[row], ancestors[level], levels[row], previous = ancestors[level - 1], row, level, level
  end
  return parents, levels
end

---A differential graph's widths are the sum of the sides: unlike the greater of the two, that adds
---up along the tree, and unlike either one, it hides no path.
---@param parents integer[]
---@param totals number[]
---@param bases number[]?
---@return number[] weights by row, and at 0 that of all the roots
---@return integer widened how many paths are wider than their own amounts
local function compute_weights(parents, totals, bases)
  local weights, widened = { [0] = 0.0 }, 0
  for row = 1, #parents do
    weights[row] = 0.0
  end
  for row = #parents, 1, -1 do
    local own, children_weight = totals[row] + (bases and bases[row] or 0), weights[row]
    if children_weight > own * 1.001 then widened = widened + 1 end
    if own > children_weight then weights[row] = own end
    weights[parents[row]] = weights[parents[row]] + weights[row]
  end
  return weights, widened
end

---@param weights number[]
---@return table<integer, true>? # the rows to show, if not all; on a tie, parents come first
local function widest_rows(weights)
  if #weights <= MAX_PATHS then return nil end
  local order = core.sort({ (core.column(weights, #weights)) }, #weights, { true })
  local rows, widest = core.row_numbers(order), {}
  for rank = 1, MAX_PATHS do
    widest[rows[rank]] = true
  end
  return widest
end

---@param tree moonstat.Frame
---@param options moonstat.PageOptions?
---@return moonstat.FlameModel
return function(tree, options)
  local model = plots.start("flame", tree, options, {}).model --[[@as moonstat.FlameModel]]
  frames.columns(tree, { "name", "depth", "total" })
  local names, totals = tree:column "name", amounts_of(tree, "total")
  local bases = tree:has "base_total" and amounts_of(tree, "base_total") or nil
  local parents, levels = find_parents(tree)
  local weights, widened = compute_weights(parents, totals, bases)
  model.stat = bases and type(tree.meta.stat) == "string" and tree.meta.stat or nil
  if widened > 0 and model.stat ~= "median" then -- medians are not expected to add up
    local message = "the chart widens %s to hold children that add up to more"
    diagnostics.note(message:format(text.count(widened, "path")))
  end
  if weights[0] == 0 then errors.misuse "there is nothing to draw: no path has a total above 0" end
  for row = 1, #tree do
    if levels[row] > MAX_LEVELS and weights[row] > 0 then
      weights[row], model.is_truncated = 0.0, true
    end
  end
  if model.is_truncated then
    diagnostics.note(("the chart shows the first %d levels"):format(MAX_LEVELS))
  end

  local function new_node(name)
    return { name = name, total = 0.0, base = bases and 0.0, weight = 0.0, children = {} }
  end
  local function add(node, row)
    node.total, node.weight = node.total + totals[row], node.weight + weights[row]
    if bases then node.base = node.base + bases[row] end
  end
  local widest, nodes, merged_by_parent = widest_rows(weights), { [0] = new_node "all" }, {}
  for row = 1, #tree do
    local parent = parents[row]
    if nodes[parent] and weights[row] > 0 then
      if parent == 0 then add(nodes[0], row) end
      if not widest or widest[row] then
        nodes[row] = new_node(names[row] == nil and "" or tostring(names[row]))
        add(nodes[row], row)
        table.insert(nodes[parent].children, nodes[row])
      else
        merged_by_parent[parent] = merged_by_parent[parent] or new_node ""
        merged_by_parent[parent].merged = (merged_by_parent[parent].merged or 0) + 1
        add(merged_by_parent[parent], row)
      end
    end
  end
  for parent, merged in pairs(merged_by_parent) do
    table.insert(nodes[parent].children, merged)
  end
  local unit = (tree.meta.units or {}).total
  model.root, model.unit = nodes[0], type(unit) == "string" and unit or nil
  return model
end
