-- A flame graph in characters: a line for each level, and brackets around each box.
local boxes = require "moonstat.render.chart.flame.boxes"
local text = require "moonstat.util.text"
local text_layout = require "moonstat.render.chart.text_layout"

local STYLES = { [-3] = "1;34", [-2] = "34", [-1] = "34", [1] = "31", [2] = "31", [3] = "1;31" }

---@param node moonstat.FlameNode
---@param width integer
---@return string
local function draw_box(node, width)
  if node.merged then return ("░"):rep(width) end
  if width == 1 then return "|" end
  local label = boxes.label(node, width - 2, text.width)
  return "[" .. label .. ("·"):rep(width - 2 - text.width(label)) .. "]"
end

---@param page moonstat.TerminalPage
---@param model moonstat.FlameModel
return function(page, model)
  local lines, line_ends = {}, {}
  for _, box in ipairs((boxes.layout(model, page.width, 1))) do
    local level, node = box.level + 1, box.node
    local left, right = math.floor(box.left + 0.5), math.floor(box.right + 0.5)
    left = math.max(left, line_ends[level] or 0)
    if right > left then
      local style = node.base and not node.merged and STYLES[boxes.step(node)] or nil
      lines[level] = (lines[level] or "")
        .. (" "):rep(left - (line_ends[level] or 0))
        .. page:styled(draw_box(node, right - left), style)
      line_ends[level] = right
    end
  end
  for _, line in ipairs(lines) do
    page:add(line)
  end
  for _, line in
    ipairs((text_layout.wrap(text_layout.sanitize(boxes.caption(model)), page.width, text.width)))
  do
    page:add_text(line)
  end
end
