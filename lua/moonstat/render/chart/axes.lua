-- Lays out and draws the title, legend, axes and grid around the plot area. Each takes the space
-- that its text needs, and the chart grows rather than let two labels overlap.
local Scene = require "moonstat.render.chart.scene"
local draw_references = require "moonstat.render.chart.references"
local legend = require "moonstat.render.chart.legend"
local list = require "moonstat.util.list"
local text_layout = require "moonstat.render.chart.text_layout"

local LINE_HEIGHT = text_layout.LINE_HEIGHT
local MARGIN, TICK_LENGTH, GAP, TITLE_SIZE = 10, 4, 7, 14
local WIDTH, AREA_HEIGHT, MIN_WIDTH, MIN_HEIGHT = 720, 300, 100, 60
local PANEL_MARGIN, MIN_PANEL_WIDTH = 4, 50
local MAX_ROTATED_LABEL, SCREEN_HEIGHT = 170, 700

---A categorical axis, with one band for each name.
---@class moonstat.Bands
---@field names string[]
---@field title string
---@field min_size number of a band, in pixels
---@field default_size number? of a band on the y axis, if no height is requested
---@field weights number[]? multiples of a band, where they differ

---Each axis is either numeric (`x`, `y`) or categorical (`columns`, `rows`).
---@class moonstat.AxesOptions
---@field x moonstat.Extent?
---@field columns moonstat.Bands?
---@field y moonstat.Extent?
---@field rows moonstat.Bands?
---@field legend moonstat.LegendEntry[]?
---@field right_margin number? space reserved on the right
---@field min_height number?

---How a figure wants one of its panels drawn.
---@class moonstat.Panel
---@field area { width: number, height: number?, natural_height: number? }
---@field hides_y_labels boolean?
---@field hides_y_title boolean?
---@field hides_x_title boolean?

---The plot area and its scales.
---@class moonstat.Axes
---@field scene moonstat.Scene
---@field left number
---@field right number
---@field top number
---@field bottom number
---@field x_scale moonstat.AxisScale
---@field y_scale moonstat.AxisScale
---@field edges number[] of the rows
---@field extents table<string, moonstat.Extent> of its numeric axes
---@field legend moonstat.LegendEntry[]
---@field panel moonstat.Panel|{}
---@field margin number
---@field overhang number of the labels, past the left edge
---@field x_title string
---@field y_title string
local Axes = { MARGIN = MARGIN, WIDTH = WIDTH }
Axes.__index = Axes

---@type moonstat.TickSpacing
Axes.X_TICKS =
  { preferred = 60, label_size = function(label) return text_layout.width(label) + 10 end }
---@type moonstat.TickSpacing
Axes.Y_TICKS = { preferred = 36, label_size = function() return LINE_HEIGHT + 2 end }

---@param model moonstat.ChartModel
---@return number
function Axes.width_of(model)
  if model.panel then return math.max(model.panel.area.width, MIN_PANEL_WIDTH) + 100 end
  return math.max(model.width or WIDTH, MIN_WIDTH + 80)
end

---@param value number
---@return number
function Axes:x(value) return self.left + self.x_scale:fraction(value) * (self.right - self.left) end

---@param value number
---@return number
function Axes:y(value) return self.bottom - self.y_scale:fraction(value) * (self.bottom - self.top) end

---The positions of values on the axes, for `clip`.
---@param x number[]
---@param y number[]
---@return number[]
function Axes:positions(x, y)
  local points = {}
  for index, value in ipairs(x) do
    points[2 * index - 1] = self.x_scale:position(value)
    points[2 * index] = self.y_scale:position(y[index])
  end
  return points
end

---@param points number[] positions, which become pixels
---@return number[]
function Axes:to_pixels(points)
  for index = 1, #points, 2 do
    points[index] = self.left + points[index] * (self.right - self.left)
    points[index + 1] = self.bottom - points[index + 1] * (self.bottom - self.top)
  end
  return points
end

---Names wrapped to a width, or nil if any would be truncated.
---@param names string[]
---@param max_width number
---@return string[][]?
function Axes.wrapped(names, max_width)
  local wrapped = {}
  for index, name in ipairs(names) do
    local lines, fits = text_layout.wrap(text_layout.sanitize(name), max_width - GAP)
    if not fits then return nil end
    wrapped[index] = lines
  end
  return wrapped
end

---@param scale moonstat.AxisScale
---@return string[]
local function labels_of(scale)
  return list.map(scale.ticks, function(tick) return tick.label end)
end

---@param title string
---@param max_width number
---@return string[]
local function title_lines(title, max_width)
  return (text_layout.wrap(text_layout.sanitize(title), max_width))
end

---@param scene moonstat.Scene
---@param title string?
---@param max_width number
---@return number bottom
function Axes.draw_title(scene, title, max_width)
  local function measure(label) return text_layout.width(label, TITLE_SIZE) end
  local y = MARGIN
  for _, line in ipairs((text_layout.wrap(text_layout.sanitize(title or ""), max_width, measure))) do
    scene:text(MARGIN, y + 8, line, { size = TITLE_SIZE, tooltip = title })
    y = y + 19
  end
  return y + (title and 4 or 0)
end

---Draws the title of the vertical axis.
---@param title string
---@return number right
function Axes:draw_y_title(title)
  local lines = title_lines(self.panel.hides_y_title and "" or title, self.bottom - self.top)
  self.y_title = title
  for index, line in ipairs(lines) do
    local style = { anchor = "middle", angle = 90, tooltip = title }
    self.scene:text(
      self.margin + (index - 0.5) * LINE_HEIGHT,
      (self.top + self.bottom) / 2,
      line,
      style
    )
  end
  return self.margin + #lines * LINE_HEIGHT + (#lines > 0 and GAP or 0)
end

---Sets `y_scale`, `bottom` and `left`.
---@param extent moonstat.Extent
---@param height number
function Axes:draw_y_axis(extent, height)
  self.bottom, self.y_scale = self.top + height, extent:scale(height, Axes.Y_TICKS)
  self.left = self:draw_y_title(self.y_scale.title) + GAP
  if self.panel.hides_y_labels then return end
  self.left = self.left + text_layout.max_width(labels_of(self.y_scale))
  for _, tick in ipairs(self.y_scale.ticks) do
    self.scene:text(self.left - GAP, self:y(tick.value), tick.label, { anchor = "end" })
  end
end

---Sets `edges`, `bottom` and `left`.
---@param rows moonstat.Bands
---@param height number? as requested
---@param min_height number
---@param max_width number for a name
function Axes:draw_rows(rows, height, min_height, max_width)
  local sums = { 0 }
  for index = 1, #rows.names do
    sums[index + 1] = sums[index] + (rows.weights and rows.weights[index] or 1)
  end
  local total = math.max(sums[#sums], 1)
  local title_length = math.min(text_layout.width(text_layout.sanitize(rows.title)) + 1, 160)
  height = height or total * (rows.default_size or rows.min_size)
  height = math.max(height, total * math.max(rows.min_size, LINE_HEIGHT), min_height, title_length)
  self.bottom = self.top + height
  self.edges = list.map(sums, function(sum) return self.top + sum / total * height end)
  local labels = text_layout.truncate_distinct(rows.names, max_width)
  self.left = self:draw_y_title(rows.title) + math.max(text_layout.max_width(labels), 20) + GAP
  for index, label in ipairs(labels) do
    local y = (self.edges[index] + self.edges[index + 1]) / 2
    self.scene:text(self.left - GAP, y, label, { anchor = "end", tooltip = rows.names[index] })
  end
end

---Sets `x_scale`, and narrows the plot area to fit the outer labels.
---@param extent moonstat.Extent
---@return number bottom, string title
function Axes:draw_x_axis(extent)
  local overhang = text_layout.max_width(
    labels_of(extent:scale(self.right - self.left, Axes.X_TICKS))
  ) / 2
  if not self.panel.area then
    self.right = math.max(self.right - overhang, self.left + MIN_WIDTH)
  end
  self.x_scale = extent:scale(self.right - self.left, Axes.X_TICKS)
  local scene = self.scene
  for _, tick in ipairs(self.x_scale.ticks) do
    local x, half = self:x(tick.value), text_layout.width(tick.label) / 2
    scene:path({ { x, self.top, x, self.bottom } }, Scene.GRID)
    scene:path({ { x, self.bottom, x, self.bottom + TICK_LENGTH } }, Scene.LINE)
    if x >= half or self.panel.area then
      self.overhang = math.max(self.overhang, half - x)
      scene:text(x, self.bottom + GAP + LINE_HEIGHT / 2, tick.label, { anchor = "middle" })
      if self.bottom - self.top > SCREEN_HEIGHT then -- the bottom axis is off screen
        scene:text(x, self.top - LINE_HEIGHT / 2, tick.label, { anchor = "middle" })
      end
    end
    scene.width = math.max(scene.width, x + half + 2)
  end
  return self.bottom + GAP + LINE_HEIGHT, self.x_scale.title
end

---Category labels are horizontal if they fit, and otherwise rotated.
---@param columns moonstat.Bands
---@return number bottom, string title
function Axes:draw_columns(columns)
  local count, top = #columns.names, self.bottom + GAP
  self.right = math.max(self.right, self.left + count * math.max(columns.min_size, LINE_HEIGHT))
  local band = (self.right - self.left) / count
  local wrapped, height = Axes.wrapped(columns.names, band), 0.0
  local labels = wrapped and {} or text_layout.truncate_distinct(columns.names, MAX_ROTATED_LABEL)
  for index, name in ipairs(columns.names) do
    local x = self.left + (index - 0.5) * band
    if wrapped then
      for row, line in ipairs(wrapped[index]) do
        self.scene:text(
          x,
          top + (row - 0.5) * LINE_HEIGHT,
          line,
          { anchor = "middle", tooltip = name }
        )
        height = math.max(height, row * LINE_HEIGHT)
      end
    else
      self.scene:text(x, top, labels[index], { anchor = "end", angle = 90, tooltip = name })
    end
  end
  return top + math.max(height, text_layout.max_width(labels)), columns.title
end

---Draws lines of text, centred on the plot area.
---@param title string
---@param top number
---@return number bottom
function Axes:draw_centred(title, top)
  for _, line in ipairs(title_lines(title, self.right - self.left + GAP)) do
    local style = { anchor = "middle", tooltip = title }
    self.scene:text((self.left + self.right) / 2, top + LINE_HEIGHT / 2, line, style)
    top = top + LINE_HEIGHT
  end
  return top
end

---Draws everything but the marks. A figure draws the legend of its panels itself.
---@param model moonstat.ChartModel
---@param options moonstat.AxesOptions
---@param height number? of the plot area
---@return moonstat.Axes
local function build(model, options, height)
  local width, scene = Axes.width_of(model), Scene.new(model.title or model.kind .. " chart")
  local self = { scene = scene, legend = options.legend or {}, panel = model.panel or {} }
  local area = setmetatable(self, Axes).panel.area
  self.extents, self.margin = { x = options.x, y = options.y }, area and PANEL_MARGIN or MARGIN
  self.overhang, scene.axes = 0, self
  if area then
    self.top = (#title_lines(model.title or "", width - 100 + GAP) + 0.6) * LINE_HEIGHT
    height = area.height and math.max(area.height, MIN_HEIGHT) or options.y and area.natural_height
  else
    local top = Axes.draw_title(scene, model.title, width - 2 * MARGIN)
    local entries = model.legend ~= "none" and self.legend or {}
    self.top = top + legend.draw(scene, entries, MARGIN, top, width - 2 * MARGIN) + LINE_HEIGHT
  end
  if options.rows then
    self:draw_rows(options.rows, height, options.min_height or 0, math.max(width * 0.45, 120))
  else
    self:draw_y_axis(options.y, height or math.min(AREA_HEIGHT, width * 0.6))
  end
  local right_margin = (options.right_margin or 0) + self.margin
  self.right = area and self.left + width - 100
    or math.max(width - right_margin, self.left + MIN_WIDTH)
  local bottom
  if options.columns then
    bottom, self.x_title = self:draw_columns(options.columns)
  else
    bottom, self.x_title = self:draw_x_axis(options.x)
  end
  if area then self:draw_centred(model.title or "", 2) end
  bottom = self:draw_centred(self.panel.hides_x_title and "" or self.x_title, bottom + 4)
  scene.width = math.max(scene.width, area and 0 or width, self.right + right_margin)
  scene.height = bottom + (area and 0 or MARGIN)
  if area then return self end
  scene.width, scene.height = math.ceil(scene.width - 1e-6), math.ceil(scene.height - 1e-6)
  return self
end

---@param model moonstat.ChartModel
---@param options moonstat.AxesOptions
---@return moonstat.Axes
function Axes.new(model, options)
  local self = build(model, options)
  if model.height and not model.panel then -- the margins are known only after a first layout
    local height = model.height - self.scene.height + self.bottom - self.top
    self = build(model, options, math.max(height, MIN_HEIGHT))
  end
  local scene, left, bottom = self.scene, self.left, self.bottom
  if options.y then
    for _, tick in ipairs(self.y_scale.ticks) do
      local y = self:y(tick.value)
      scene:path({ { left, y, self.right, y } }, Scene.GRID)
      scene:path({ { left - TICK_LENGTH, y, left, y } }, Scene.LINE)
    end
  end
  scene:path({ { left, self.top, left, bottom, self.right, bottom } }, Scene.LINE)
  scene.omitted = ((self.x_scale or {}).omitted or 0) + ((self.y_scale or {}).omitted or 0)
  if not model.panel then scene:fill_background() end
  return self
end

---The line across the plot area at a value of the y axis if that is numeric, else of the x axis.
---@param value number
---@return number[]
function Axes:line_at(value)
  if self.y_scale then return { self.left, self:y(value), self.right, self:y(value) } end
  return { self:x(value), self.top, self:x(value), self.bottom }
end

---Draws the reference lines of both axes.
---@param series moonstat.ChartSeries[]? whose points their labels avoid
---@return moonstat.Bounds[] # of the labels
function Axes:draw_references(series) return draw_references(self, series or {}) end

return Axes
