-- What a flame graph shows: the widest paths of a tree, with the rest merged.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local plots = require "moonstat.render.chart.plots"
local text = require "moonstat.util.text"

local MOST_PATHS, MOST_LEVELS = 10000, 500

---@class moonstat.FlameNode
---@field name string
---@field total number
---@field base number? in a differential graph
---@field weight number what its width stands for; no less than its children's together
---@field children moonstat.FlameNode[]
---@field merged integer? how many siblings it stands for, if it is not one path

---@class moonstat.FlameModel: moonstat.ChartModel
---@field root moonstat.FlameNode above the tree's roots
---@field unit string?
---@field is_cut boolean whether there are levels below the last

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
local function link(tree)
  local levels, parents, open, previous = tree:column("depth"):values(), {}, { [0] = 0 }, 0
  local top = levels[1]
  for row = 1, #tree do
    local level = type(levels[row]) == "number" and math.tointeger(levels[row] - top + 1) or 0
    if level < 1 or level > previous + 1 then
      errors.misuse(
        ("row %d, of depth %s, does not follow its parent"):format(row, levels[row]),
        "a flame graph needs a row for each path, in the order of the printed tree"
      )
    end
    parents[row], open[level], levels[row], previous = open[level - 1], row, level, level
  end
  return parents, levels
end

---A differential graph's widths are the sum of the sides: unlike the greater of the two, that adds
---up along the tree, and unlike either one, it hides no path.
---@param parents integer[]
---@param totals number[]
---@param bases number[]?
---@return number[] weights by row, and at 0 that of all the roots
local function weigh(parents, totals, bases)
  local weights, widened = { [0] = 0.0 }, 0
  for row = 1, #parents do
    weights[row] = 0.0
  end
  for row = #parents, 1, -1 do
    local own, below = totals[row] + (bases and bases[row] or 0), weights[row]
    if below > own * 1.001 then widened = widened + 1 end
    if own > below then weights[row] = own end
    weights[parents[row]] = weights[parents[row]] + weights[row]
  end
  if widened > 0 then
    local message = "the chart widens %s to hold children that add up to more"
    diagnostics.note(message:format(text.count(widened, "path")))
  end
  return weights
end

---@param weights number[]
---@return table<integer, true>? # the rows to show, if not all; on a tie, parents come first
local function widest_rows(weights)
  if #weights <= MOST_PATHS then return nil end
  local order = core.sort({ (core.column(weights, #weights)) }, #weights, { true })
  local rows, widest = core.row_numbers(order), {}
  for place = 1, MOST_PATHS do
    widest[rows[place]] = true
  end
  return widest
end

---@param tree moonstat.Frame
---@param options moonstat.ChartOptions?
---@return moonstat.FlameModel
return function(tree, options)
  local model = plots.start("flame", tree, options, {}).model --[[@as moonstat.FlameModel]]
  frames.columns(tree, { "name", "depth", "total" })
  local names, totals = tree:column "name", amounts_of(tree, "total")
  local bases = tree:has "base_total" and amounts_of(tree, "base_total") or nil
  local parents, levels = link(tree)
  local weights = weigh(parents, totals, bases)
  if weights[0] == 0 then errors.misuse "there is nothing to draw: no path has a total above 0" end
  for row = 1, #tree do
    if levels[row] > MOST_LEVELS and weights[row] > 0 then
      weights[row], model.is_cut = 0.0, true
    end
  end
  if model.is_cut then
    diagnostics.note(("the chart shows the first %d levels"):format(MOST_LEVELS))
  end

  local function new_node(name)
    return { name = name, total = 0.0, base = bases and 0.0, weight = 0.0, children = {} }
  end
  local function add(node, row)
    node.total, node.weight = node.total + totals[row], node.weight + weights[row]
    if bases then node.base = node.base + bases[row] end
  end
  local widest, nodes, rests = widest_rows(weights), { [0] = new_node "all" }, {}
  for row = 1, #tree do
    local above = parents[row]
    if nodes[above] and weights[row] > 0 then
      if above == 0 then add(nodes[0], row) end
      if not widest or widest[row] then
        nodes[row] = new_node(names[row] == nil and "" or tostring(names[row]))
        add(nodes[row], row)
        table.insert(nodes[above].children, nodes[row])
      else
        rests[above] = rests[above] or new_node ""
        rests[above].merged = (rests[above].merged or 0) + 1
        add(rests[above], row)
      end
    end
  end
  for above, rest in pairs(rests) do
    table.insert(nodes[above].children, rest)
  end
  local unit = (tree.meta.units or {}).total
  model.root, model.unit = nodes[0], type(unit) == "string" and unit or nil
  return model
end
