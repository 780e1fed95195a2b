-- The boxes of a flame graph, for every backend: their positions, labels and colours.
local text = require "moonstat.util.text"
local text_layout = require "moonstat.render.chart.text_layout"
local units = require("moonstat.util.units").public

local boxes = {}

-- Tints of Okabe and Ito's colours. They mean nothing, but a name always has the same one.
local TINTS = { "#f3cf80", "#eaae80", "#abdaf4", "#8fd4c1", "#e6bcd3", "#f5ee9c" }
boxes.MERGED = "#c4c4c4"

-- Blue to red, and darker with the size of the change; each starts at its threshold below.
boxes.STEPS = {
  { name = "−50% to gone", colour = "#2166ac" },
  { name = "−20%", colour = "#67a9cf" },
  { name = "−5%", colour = "#c3dded" },
  { name = "within 5%", colour = "#e8e8e8" },
  { name = "+5%", colour = "#fbd0b6" },
  { name = "+25%", colour = "#ef8a62" },
  { name = "+100% to new", colour = "#b2182b" },
}
local DECREASES, INCREASES = { 0.95, 0.8, 0.5 }, { 1.05, 1.25, 2 }

---@param node moonstat.FlameNode
---@return integer # from -3 to 3
function boxes.step(node)
  local ratio, step = node.total / node.base, 0
  for size = 1, #INCREASES do
    if ratio >= INCREASES[size] - 1e-9 then step = size end
    if ratio <= DECREASES[size] + 1e-9 then step = -size end
  end
  return step
end

---@param node moonstat.FlameNode
---@return string
function boxes.colour(node)
  if node.merged then return boxes.MERGED end
  if node.base then return boxes.STEPS[boxes.step(node) + #DECREASES + 1].colour end
  local hash = 0
  for position = 1, math.min(#node.name, 200) do
    hash = (hash * 31 + node.name:byte(position)) % 1000003
  end
  return TINTS[hash % #TINTS + 1]
end

---@param node moonstat.FlameNode
---@return string # raw text
function boxes.name(node)
  if not node.merged then return node.name end
  return ("(%s)"):format(text.count(node.merged, "narrow path"))
end

---@param node moonstat.FlameNode
---@return string? # such as "+20%", in a differential graph
function boxes.change(node)
  if not node.base then return nil end
  if node.base == node.total then return "±0%" end
  if node.base == 0 or node.total == 0 then return node.base == 0 and "new" or "gone" end
  local percent = math.abs(node.total / node.base - 1) * 100
  local needs_decimal = percent < 9.95 or node.total < node.base and percent >= 99.5
  return (node.total > node.base and "+" or "−")
    .. (needs_decimal and "%.1f%%" or "%.0f%%"):format(percent)
end

---@param amount number
---@param unit string?
---@return string # with no decimals for a count, such as 5 samples
local function format_amount(amount, unit)
  local is_count = unit and amount % 1 == 0 and unit:find "^%l%l+$" and units.base(unit) == unit
  return is_count and units.format(amount) .. " " .. unit or units.format(amount, unit)
end

---@param model moonstat.FlameModel
---@param node moonstat.FlameNode
---@return string # its amount and share, or both sides and the change
function boxes.detail(model, node)
  local function format(amount) return format_amount(amount, model.unit) end
  if node.base then
    return ("%s → %s (%s)"):format(format(node.base), format(node.total), boxes.change(node))
  end
  if model.root.total == 0 then return format(node.total) end
  return ("%s (%s)"):format(
    format(node.total),
    units.format(node.total / model.root.total * 100, "%")
  )
end

---@param model moonstat.FlameModel
---@return string
function boxes.caption(model)
  local root = model.root
  local caption = root.base
      and ("In total, %s. Widths are the mean of both sides."):format(boxes.detail(model, root))
    or ("The full width is %s."):format(format_amount(root.weight, model.unit))
  if model.stat then
    caption = ("%s Amounts are the %s of each side's runs."):format(caption, model.stat)
  end
  return model.is_truncated and caption .. " Deeper levels are left out." or caption
end

---What fits in a box: the name with the change, or the name, or as much of it as is worth reading.
---@param node moonstat.FlameNode
---@param max_width number
---@param measure moonstat.Measure
---@return string
function boxes.label(node, max_width, measure)
  local name, change = text_layout.sanitize(boxes.name(node)), boxes.change(node)
  local min_width = measure "nnn…"
  local suffix = change and boxes.step(node) ~= 0 and " " .. change or ""
  local name_width = max_width - measure(suffix)
  if name_width >= math.min(2 * min_width, measure(name)) then
    return text.truncate(name, name_width, measure) .. suffix
  end
  local label = text.truncate(name, max_width, measure)
  return (max_width >= min_width or label == name and max_width > 0) and label or ""
end

---@class moonstat.FlameBox
---@field node moonstat.FlameNode
---@field level integer from 0
---@field left number
---@field right number

---The node's children that are wide enough, then one node that merges the others.
---@param node moonstat.FlameNode
---@param min_weight number
---@return moonstat.FlameNode[]
local function shown_children(node, min_weight)
  local shown = {}
  local rest =
    { name = "", total = 0.0, base = node.base and 0.0, weight = 0.0, children = {}, merged = 0 }
  for _, child in ipairs(node.children) do
    if child.weight >= min_weight and not child.merged then
      shown[#shown + 1] = child
    else
      rest.total, rest.weight = rest.total + child.total, rest.weight + child.weight
      rest.base, rest.merged =
        rest.base and rest.base + child.base, rest.merged + (child.merged or 1)
    end
  end
  if rest.weight >= min_weight / 2 then shown[#shown + 1] = rest end
  return shown
end

---@param model moonstat.FlameModel
---@param width number
---@param min_width number
---@return moonstat.FlameBox[] boxes each level from left to right
---@return integer level_count
function boxes.layout(model, width, min_width)
  local placed, level_count, root_weight = {}, 0, model.root.weight
  local function visit(node, level, offset)
    local left, right = offset / root_weight * width, (offset + node.weight) / root_weight * width
    placed[#placed + 1] = { node = node, level = level, left = left, right = right }
    level_count = math.max(level_count, level + 1)
    for _, child in ipairs(shown_children(node, min_width / width * root_weight)) do
      visit(child, level + 1, offset)
      offset = offset + child.weight
    end
  end
  visit(model.root, 0, 0.0)
  return placed, level_count
end

return boxes
