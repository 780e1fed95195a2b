-- Rows of marks over a shared horizontal axis. Places are percentages, so a strip takes the width
-- of any window while its text and marks keep their size.
local html = require "moonstat.render.report.html"
local list = require "moonstat.util.list"
local text_layout = require "moonstat.render.chart.text_layout"

local strips = {}

-- The ticks are chosen for a phone, and a font of 12 pixels.
local MIN_WIDTH, FONT_SIZE = 260, 12
local TICKS = {
  preferred = 60,
  label_size = function(label) return text_layout.width(label, FONT_SIZE) + 6 end,
}

strips.VERDICT_CLASSES = { worse = "bad", better = "good", changed = "notable" }

---@param extent moonstat.Extent
---@return moonstat.AxisScale
function strips.scale(extent) return extent:scale(MIN_WIDTH, TICKS) end

---@param scale moonstat.AxisScale
---@param value number
---@return string # clamped to the axis
function strips.x(scale, value) return ("%.1f%%"):format(100 * scale:fraction(value)) end

---A line from the top of a strip to its bottom.
---@param scale moonstat.AxisScale
---@param value number
---@return string
function strips.rule(scale, value)
  local x = strips.x(scale, value)
  return ('<line x1="%s" x2="%s" y2="100%%"/>'):format(x, x)
end

---@param class string
---@param marks string[]
---@return string
function strips.strip(class, marks)
  return ('<svg class="%s">%s</svg>'):format(class, table.concat(marks))
end

---@param scale moonstat.AxisScale
---@return string # the labels of the ticks
function strips.axis(scale)
  local function label(tick)
    return ('<text x="%s" y="13">%s</text>'):format(
      strips.x(scale, tick.value),
      html.escape(tick.label)
    )
  end
  return strips.strip("axis", list.map(scale.ticks, label))
end

---@param scale moonstat.AxisScale
---@return string # a line at each tick, behind the strips of the element that holds it
function strips.grid(scale)
  local function rule(tick) return strips.rule(scale, tick.value) end
  return strips.strip("ticks", list.map(scale.ticks, rule))
end

---@param verdict string?
---@return string
function strips.verdict(verdict)
  return verdict and html.element("b", verdict, strips.VERDICT_CLASSES[verdict]) or ""
end

return strips
