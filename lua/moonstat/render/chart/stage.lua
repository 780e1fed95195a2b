-- What surrounds the marks of every chart: title, legend, axes and grid. Each takes the room that
-- its text needs, and the chart grows rather than let two labels meet.
local Scene = require "moonstat.render.chart.scene"
local legend = require "moonstat.render.chart.legend"
local list = require "moonstat.util.list"
local palette = require "moonstat.render.chart.palette"
local scales = require "moonstat.render.chart.scales"
local text_layout = require "moonstat.render.chart.text_layout"

local LINE = text_layout.LINE
local MARGIN, TICK, GAP, TITLE_SIZE = 10, 4, 7, 14
local WIDTH, AREA_HEIGHT, LEAST_WIDTH, LEAST_HEIGHT = 720, 300, 160, 60
local UPRIGHT_ROOM, TALL = 170, 700

---An axis of names, each with a band of its own.
---@class moonstat.Bands
---@field names string[]
---@field title string
---@field least number the pixels that a band needs
---@field usual number? those that it gets down the side, if no height is asked for
---@field weights number[]? multiples of a band, where they differ

---Each axis is either numeric or of names.
---@class moonstat.StagePlan
---@field x moonstat.Extent?
---@field columns moonstat.Bands?
---@field y moonstat.Extent?
---@field rows moonstat.Bands?
---@field legend moonstat.LegendEntry[]?
---@field aside number? room to keep on the right
---@field least_height number?

---The area of the marks.
---@class moonstat.Stage
---@field scene moonstat.Scene
---@field left number
---@field right number
---@field top number
---@field bottom number
---@field across moonstat.AxisScale
---@field up moonstat.AxisScale
---@field edges number[] of the rows
local Stage = {}
Stage.__index = Stage

---@type moonstat.TickSpacing
Stage.X_TICKS =
  { preferred = 60, label_size = function(label) return text_layout.width(label) + 10 end }
---@type moonstat.TickSpacing
Stage.Y_TICKS = { preferred = 36, label_size = function() return LINE + 2 end }

---@param model moonstat.ChartModel
---@return number
function Stage.width_of(model) return math.max(model.width or WIDTH, LEAST_WIDTH + 80) end

---@param value number
---@return number
function Stage:x(value) return self.left + self.across:fraction(value) * (self.right - self.left) end

---@param value number
---@return number
function Stage:y(value) return self.bottom - self.up:fraction(value) * (self.bottom - self.top) end

---Names wrapped to a width, if every one of them fits whole.
---@param names string[]
---@param room number
---@return string[][]?
function Stage.wrapped(names, room)
  local wrapped = {}
  for place, name in ipairs(names) do
    local lines, is_whole = text_layout.wrap(text_layout.clean(name), room - GAP)
    if not is_whole then return nil end
    wrapped[place] = lines
  end
  return wrapped
end

---@param scale moonstat.AxisScale
---@return string[]
local function labels_of(scale)
  return list.map(scale.ticks, function(tick) return tick.label end)
end

---@param title string
---@param room number
---@return string[]
local function title_lines(title, room) return (text_layout.wrap(text_layout.clean(title), room)) end

---@param scene moonstat.Scene
---@param title string?
---@param room number
---@return number bottom
function Stage.draw_title(scene, title, room)
  local function measure(label) return text_layout.width(label, TITLE_SIZE) end
  local y = MARGIN
  for _, line in ipairs((text_layout.wrap(text_layout.clean(title or ""), room, measure))) do
    scene:text(MARGIN, y + 8, line, { size = TITLE_SIZE, tooltip = title })
    y = y + 19
  end
  return y + (title and 4 or 0)
end

---Draws the title of the vertical axis.
---@param title string
---@return number right
function Stage:draw_side_title(title)
  local lines = title_lines(title, self.bottom - self.top)
  for index, line in ipairs(lines) do
    local style = { anchor = "middle", upright = true, tooltip = title }
    self.scene:text(MARGIN + (index - 0.5) * LINE, (self.top + self.bottom) / 2, line, style)
  end
  return MARGIN + #lines * LINE + (#lines > 0 and GAP or 0)
end

---Sets `up`, `bottom` and `left`.
---@param extent moonstat.Extent
---@param height number
function Stage:draw_side_ticks(extent, height)
  self.bottom, self.up = self.top + height, extent:scale(height, Stage.Y_TICKS)
  self.left = self:draw_side_title(self.up.title) + text_layout.widest(labels_of(self.up)) + GAP
  for _, tick in ipairs(self.up.ticks) do
    self.scene:text(self.left - GAP, self:y(tick.value), tick.label, { anchor = "end" })
  end
end

---Sets `edges`, `bottom` and `left`.
---@param rows moonstat.Bands
---@param height number? as asked for
---@param least_height number
---@param room number for a name
function Stage:draw_rows(rows, height, least_height, room)
  local sums = { 0 }
  for place = 1, #rows.names do
    sums[place + 1] = sums[place] + (rows.weights and rows.weights[place] or 1)
  end
  local total = math.max(sums[#sums], 1)
  local for_title = math.min(text_layout.width(text_layout.clean(rows.title)) + 1, 160)
  height = height or total * (rows.usual or rows.least)
  height = math.max(height, total * math.max(rows.least, LINE), least_height, for_title)
  self.bottom = self.top + height
  self.edges = list.map(sums, function(sum) return self.top + sum / total * height end)
  local labels = text_layout.distinct(rows.names, room)
  self.left = self:draw_side_title(rows.title) + math.max(text_layout.widest(labels), 20) + GAP
  for place, label in ipairs(labels) do
    local y = (self.edges[place] + self.edges[place + 1]) / 2
    self.scene:text(self.left - GAP, y, label, { anchor = "end", tooltip = rows.names[place] })
  end
end

---Sets `across`, and takes from the area what the outer labels need.
---@param extent moonstat.Extent
---@return number bottom, string title
function Stage:draw_foot_ticks(extent)
  local overhang = text_layout.widest(
    labels_of(extent:scale(self.right - self.left, Stage.X_TICKS))
  ) / 2
  self.right = math.max(self.right - overhang, self.left + LEAST_WIDTH)
  self.across = extent:scale(self.right - self.left, Stage.X_TICKS)
  local scene = self.scene
  for _, tick in ipairs(self.across.ticks) do
    local x, half = self:x(tick.value), text_layout.width(tick.label) / 2
    scene:path({ { x, self.top, x, self.bottom } }, Scene.GRID)
    scene:path({ { x, self.bottom, x, self.bottom + TICK } }, Scene.INK_LINE)
    if x >= half then
      scene:text(x, self.bottom + GAP + LINE / 2, tick.label, { anchor = "middle" })
      if self.bottom - self.top > TALL then -- the foot is out of sight
        scene:text(x, self.top - LINE / 2, tick.label, { anchor = "middle" })
      end
    end
    scene.width = math.max(scene.width, x + half + 2)
  end
  return self.bottom + GAP + LINE, self.across.title
end

---Names lie flat under their columns if they fit, and otherwise stand upright.
---@param columns moonstat.Bands
---@return number bottom, string title
function Stage:draw_columns(columns)
  local count, top = #columns.names, self.bottom + GAP
  self.right = math.max(self.right, self.left + count * math.max(columns.least, LINE))
  local band = (self.right - self.left) / count
  local wrapped, height = Stage.wrapped(columns.names, band), 0.0
  local labels = wrapped and {} or text_layout.distinct(columns.names, UPRIGHT_ROOM)
  for place, name in ipairs(columns.names) do
    local x = self.left + (place - 0.5) * band
    for index, line in ipairs(wrapped and wrapped[place] or {}) do
      self.scene:text(x, top + (index - 0.5) * LINE, line, { anchor = "middle", tooltip = name })
      height = math.max(height, index * LINE)
    end
    if not wrapped then
      self.scene:text(x, top, labels[place], { anchor = "end", upright = true, tooltip = name })
    end
  end
  return top + math.max(height, text_layout.widest(labels)), columns.title
end

---Draws everything but the marks.
---@param model moonstat.ChartModel
---@param plan moonstat.StagePlan
---@param height number? of the area
---@return moonstat.Stage
local function build(model, plan, height)
  local width, scene = Stage.width_of(model), Scene.new(model.title or model.kind .. " chart")
  local self = setmetatable({ scene = scene }, Stage)
  local top = Stage.draw_title(scene, model.title, width - 2 * MARGIN)
  self.top = top + legend.draw(scene, plan.legend or {}, MARGIN, top, width - 2 * MARGIN) + LINE
  if plan.rows then
    self:draw_rows(plan.rows, height, plan.least_height or 0, math.max(width * 0.45, 120))
  else
    self:draw_side_ticks(plan.y, height or math.min(AREA_HEIGHT, width * 0.6))
  end
  local aside = (plan.aside or 0) + MARGIN
  self.right = math.max(width - aside, self.left + LEAST_WIDTH)
  local bottom, title
  if plan.columns then
    bottom, title = self:draw_columns(plan.columns)
  else
    bottom, title = self:draw_foot_ticks(plan.x)
  end
  for _, line in ipairs(title_lines(title, self.right - self.left)) do
    local style = { anchor = "middle", tooltip = title }
    scene:text((self.left + self.right) / 2, bottom + 4 + LINE / 2, line, style)
    bottom = bottom + LINE
  end
  scene.width = math.ceil(math.max(scene.width, width, self.right + aside) - 1e-6)
  scene.height = math.ceil(bottom + 4 + MARGIN - 1e-6)
  return self
end

---@param model moonstat.ChartModel
---@param plan moonstat.StagePlan
---@return moonstat.Stage
function Stage.new(model, plan)
  local self = build(model, plan)
  if model.height then -- only a trial tells how much the surroundings take
    local height = model.height - self.scene.height + self.bottom - self.top
    self = build(model, plan, math.max(height, LEAST_HEIGHT))
  end
  local scene, left, bottom = self.scene, self.left, self.bottom
  for _, tick in ipairs(plan.y and self.up.ticks or {}) do
    local y = self:y(tick.value)
    scene:path({ { left, y, self.right, y } }, Scene.GRID)
    scene:path({ { left - TICK, y, left, y } }, Scene.INK_LINE)
  end
  scene:path({ { left, self.top, left, bottom, self.right, bottom } }, Scene.INK_LINE)
  scene:rect(0, 0, scene.width, scene.height, { fill = palette.PAPER, class = "paper" })
  table.insert(scene.shapes, 1, table.remove(scene.shapes))
  return self
end

---The line across the area at a value: of the vertical axis if that is numeric.
---@param value number
---@return number[]
function Stage:line_at(value)
  if self.up then return { self.left, self:y(value), self.right, self:y(value) } end
  return { self:x(value), self.top, self:x(value), self.bottom }
end

---@param extent moonstat.Extent
---@param value number?
function Stage:draw_reference(extent, value)
  if not value or not extent:can_show(value) then return end
  local line = self:line_at(value)
  local tooltip = "baseline: " .. scales.format(extent.axis, value)
  self.scene:path({ line }, list.merge(Scene.INK_LINE, { dashes = { 4, 3 }, tooltip = tooltip }))
end

return Stage
