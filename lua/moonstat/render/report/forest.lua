-- A forest plot in a page: a strip for each ratio, so that the filter can choose among them.
local html = require "moonstat.render.report.html"
local list = require "moonstat.util.list"
local scales = require "moonstat.render.chart.scales"
local strips = require "moonstat.render.report.strips"
local text = require "moonstat.util.text"

local MAX_ROWS = 20000

local INTERVAL = '<line class="interval" x1="%s" x2="%s" y1="10" y2="10"/>'
local ARROW = '<svg x="%s"><path d="M%d 6L0 10L%d 14"/></svg>'

---@param entry moonstat.ForestEntry
---@param scale moonstat.AxisScale
---@return string
local function row_of(entry, scale)
  local marks = {}
  if entry.low and entry.high then
    marks[1] = INTERVAL:format(strips.x(scale, entry.low), strips.x(scale, entry.high))
    marks[#marks + 1] = entry.low < scale.low and ARROW:format("0", 6, 6) or nil
    marks[#marks + 1] = entry.high > scale.high and ARROW:format("100%", -6, -6) or nil
  end
  marks[#marks + 1] = ('<circle cx="%s" cy="10" r="4">%s</circle>'):format(
    strips.x(scale, entry.ratio),
    html.element("title", entry.tooltip)
  )
  return ("<div>%s%s%s</div>\n"):format(
    html.element("span", entry.label, "label"),
    strips.verdict(entry.verdict),
    strips.strip(
      "strip "
        .. (strips.VERDICT_CLASSES[entry.verdict] or entry.verdict == "same" and "" or "open"),
      marks
    )
  )
end

---@param model moonstat.ChartModel
---@param caption string HTML
---@return string
return function(model, caption)
  local scale, rows = strips.scale(scales.extent(model.x)), {}
  for index = 1, math.min(#model.entries, MAX_ROWS) do
    rows[index] = row_of(model.entries[index], scale)
  end
  local cut = #rows < #model.entries
    and ("the chart shows the first %s"):format(text.count(#rows, "row"))
  return table.concat {
    "<figure>",
    caption,
    '<div class="plot">',
    strips.axis(scale),
    '<div class="area">',
    strips.grid(scale),
    strips.strip("ticks baseline", { strips.rule(scale, 1) }),
    '<div class="items">\n',
    table.concat(rows),
    "</div></div>",
    strips.axis(scale),
    html.element("p", scale.title, "axis"),
    "</div></figure>",
    html.notes(list.union(model.notes, { cut or nil })),
  }
end
