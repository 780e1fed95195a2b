-- A flame graph that zooms and searches. The script draws it from data; without one, the SVG stays.
local boxes = require "moonstat.render.chart.flame.boxes"
local html = require "moonstat.render.report.html"
local palette = require "moonstat.render.chart.palette"
local text_layout = require "moonstat.render.chart.text_layout"

local flame = {}

---With `<` escaped, no text can end the element that holds the data.
---@param value string
---@return string
local function quote(value)
  local function escape(character) return ("\\u%04x"):format(character:byte()) end
  return '"' .. text_layout.sanitize(value):gsub('[%c"\\<>&]', escape) .. '"'
end

---@param model moonstat.FlameModel
---@return string # JSON: distinct texts, and the nodes in order, which refer to them by index
local function data_of(model)
  local texts, numbers, nodes = {}, {}, {}
  local function number_of(value)
    if not numbers[value] then
      numbers[value] = #texts
      texts[#texts + 1] = quote(value)
    end
    return numbers[value]
  end
  local function visit(node, level)
    local colour = boxes.colour(node)
    nodes[#nodes + 1] = ("[%d,%d,%d,%d,%d,%d,%d,%.9g,%.9g,%.9g]"):format(
      level,
      number_of(boxes.name(node)),
      number_of(boxes.detail(model, node)),
      number_of(node.base and boxes.step(node) ~= 0 and boxes.change(node) or ""),
      number_of(colour),
      number_of(palette.text_colour_on(colour)),
      node.merged or 0,
      node.weight,
      node.total,
      node.base or 0
    )
    for _, child in ipairs(node.children) do
      visit(child, level + 1)
    end
  end
  visit(model.root, 0)
  return ('{"differential":%s,"grey":%s,"texts":[%s],\n"nodes":[%s]}'):format(
    model.root.base ~= nil,
    quote(boxes.MERGED),
    table.concat(texts, ","),
    table.concat(nodes, ",")
  )
end

local CONTROLS = '<div class="controls"><p class="tools"><input type="search" placeholder="Search names"'
  .. ' aria-label="Search names"><button type="button">Reset zoom</button><output></output></p>'
  .. '<p class="detail"><span></span><span></span></p></div>'
local KEYBOARD_HELP = "Click a box to zoom. Arrows move, Enter zooms, Escape resets and / searches."

---@param model moonstat.FlameModel
---@param caption string HTML
---@param svg string the same graph, for readers without scripts
---@return string
function flame.figure(model, caption, svg)
  local legend = {}
  if model.root.base then
    for index, step in ipairs(boxes.STEPS) do
      legend[index] = ('<span><i style="background:%s"></i>%s</span>'):format(
        step.colour,
        step.name
      )
    end
  end
  return table.concat({
    '<figure class="flame">' .. caption,
    svg,
    "<section hidden>",
    html.element("p", boxes.caption(model) .. " " .. KEYBOARD_HELP, "faint"),
    #legend > 0 and '<p class="legend">' .. table.concat(legend) .. "</p>" or "",
    CONTROLS,
    '<div class="boxes" role="group" aria-label="Flame graph"></div>',
    '</section><script type="application/json">' .. data_of(model) .. "</script></figure>",
  }, "\n")
end

return flame
