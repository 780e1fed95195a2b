-- Terminal charts on a grid of characters: histograms, lines and CDFs.
local Page = require "moonstat.render.chart.terminal.page"
local clip = require "moonstat.render.chart.clip"
local list = require "moonstat.util.list"
local scales = require "moonstat.render.chart.scales"
local text = require "moonstat.util.text"
local ticks = require "moonstat.render.chart.ticks"

local draw = {}

local LEVELS = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }
local MARKERS = { "●", "▲", "■", "◆", "○", "△", "□", "◇", "x", "+", "*", "#" }
local CURVE_ROWS, MAX_MARKERS = 15, 24

---@type moonstat.TickSpacing
local Y_TICKS = { preferred = 2, label_size = function() return 1.5 end }

-- A Braille character is two dots across and four down; these are their bits, by row and column.
local BRAILLE, DOTS = 0x2800, { { 0x01, 0x08 }, { 0x02, 0x10 }, { 0x04, 0x20 }, { 0x40, 0x80 } }

---Merges neighbouring bins so that they fit in `width` columns.
---@param counts number[]
---@param width integer
---@return number[]
local function merge_bins(counts, width)
  local per_column, sums = (#counts - 1) // width + 1, {}
  for bin, count in ipairs(counts) do
    local column = (bin - 1) // per_column + 1
    sums[column] = (sums[column] or 0) + count
  end
  return sums
end

---Each series has a panel, and all have the same axes.
---@param page moonstat.TerminalPage
---@param model moonstat.ChartModel
function draw.histogram(page, model)
  local x_extent, y_extent, rows = Page.extent(model.x), Page.extent(model.y), {}
  local height, bins = #model.series > 2 and 4 or 8, #model.edges - 1
  local panels = list.map(
    model.series,
    function(series) return merge_bins(series.y, page.width - 14) end
  )
  local columns = #panels[1]
  -- The last column may have fewer bins, and so extend past the last edge.
  local stretch = columns * ((bins - 1) // (page.width - 14) + 1) / bins
  local first, last = model.edges[1], model.edges[bins + 1]
  x_extent:include(
    first,
    model.x.log and first * (last / first) ^ stretch or first + (last - first) * stretch
  )
  y_extent:include(model.y.log and 0.5 or 0)
  for _, counts in ipairs(panels) do
    y_extent:include_all(counts)
  end
  local y_scale = scales.new(y_extent.low, y_extent.high, model.y.log, model.y.label)
  page:add_text(Page.axis_title(y_scale))
  for number, counts in ipairs(panels) do
    local name = model.series[number].name
    if name then rows[#rows + 1] = { label = name } end
    for level = height, 1, -1 do
      local function draw_row(cells, width)
        for cell = 1, width do
          local count = counts[(cell - 1) * columns // width + 1]
          local eighths = math.ceil(y_scale:fraction(count) * height * 8) - (level - 1) * 8
          if eighths > 0 then cells[cell] = page:styled(LEVELS[math.min(eighths, 8)], number) end
        end
      end
      rows[#rows + 1] =
        { label = level == height and Page.format(model.y, y_scale.high) or "", draw = draw_row }
    end
  end
  local function snap(width) return math.max(width // columns, 1) * columns end
  page:x_axis(page:rows(rows, x_extent, snap))
end

---@class moonstat.TerminalCanvas
---@field x_scale moonstat.AxisScale
---@field y_scale moonstat.AxisScale
---@field width integer
---@field cells table<integer, table<integer, { bits: integer, mark: string?, style: any }>>

---A position on the axes, in dots from the top left. The axes end in the middle of a cell.
---@param canvas moonstat.TerminalCanvas
---@param x number
---@param y number
---@return number, number
local function dot_of(canvas, x, y)
  return 1 + x * (canvas.width - 1) * 2, 2 + (1 - y) * (CURVE_ROWS - 1) * 4
end

---@param canvas moonstat.TerminalCanvas
---@param x number in dots
---@param y number
---@param style any
---@param mark string? in place of a dot
local function put(canvas, x, y, style, mark)
  x, y = math.floor(x), math.floor(y)
  local row = canvas.cells[y // 4 + 1]
  local cell = row[x // 2 + 1] or { bits = 0 }
  row[x // 2 + 1] = cell
  if cell.mark and not mark then return end
  cell.bits, cell.mark, cell.style = cell.bits | DOTS[y % 4 + 1][x % 2 + 1], mark, style
end

---@param canvas moonstat.TerminalCanvas
---@param from number[] x and y
---@param to number[]
---@param style any
---@param spacing integer? in dots, for a dotted line
local function stroke(canvas, from, to, style, spacing)
  local across, up = canvas.x_scale, canvas.y_scale
  local line = clip.line({
    across:position(from[1]),
    up:position(from[2]),
    across:position(to[1]),
    up:position(to[2]),
  })[1]
  if not line then return end
  local x, y = dot_of(canvas, line[1], line[2])
  local to_x, to_y = dot_of(canvas, line[#line - 1], line[#line])
  local steps = math.ceil(math.max(math.abs(to_x - x), math.abs(to_y - y), 1))
  for step = 0, steps, spacing or 1 do
    put(canvas, x + (to_x - x) * step / steps, y + (to_y - y) * step / steps, style)
  end
end

---@param number integer
---@return string
local function mark_of(number) return MARKERS[(number - 1) % #MARKERS + 1] end

---@param canvas moonstat.TerminalCanvas
---@param model moonstat.ChartModel
---@param number integer
local function draw_series(canvas, model, number)
  local series = model.series[number] --[[@as table]]
  local x, y = series.x, series.y
  local function mark(index)
    local at_x, at_y = canvas.x_scale:position(x[index]), canvas.y_scale:position(y[index])
    if not clip.contains(at_x, at_y) then return end
    at_x, at_y = dot_of(canvas, at_x, at_y)
    put(canvas, at_x, at_y, number, mark_of(number))
  end
  if series.only == "line" then
    for index = 2, #x do
      stroke(canvas, { x[index - 1], y[index - 1] }, { x[index], y[index] }, "2", 4)
    end
    return
  end
  local is_steps, marks_every = model.kind == "cdf", #x > MAX_MARKERS and #x // 6 or 1
  for index = 1, #x do
    local point, before = { x[index], y[index] }, math.max(index - 1, 1)
    local corner = is_steps and { x[index], y[index - 1] or 0 } or point
    if not series.only then
      if index > 1 then stroke(canvas, { x[before], y[before] }, corner, number) end
      stroke(canvas, corner, point, number)
    end
    local low, high = (series.low or {})[index], (series.high or {})[index]
    if low and high then stroke(canvas, { x[index], low }, { x[index], high }, number) end
    local is_marked = #model.series > 1 or marks_every == 1 and not is_steps
    if series.only or index % marks_every == 0 and is_marked then mark(index) end
  end
end

---@param model moonstat.ChartModel
---@param x_scale moonstat.AxisScale
---@param y_scale moonstat.AxisScale
---@param width integer
---@return moonstat.TerminalCanvas
local function canvas_of(model, x_scale, y_scale, width)
  local canvas = { x_scale = x_scale, y_scale = y_scale, width = width, cells = {} }
  for row = 1, CURVE_ROWS do
    canvas.cells[row] = {}
  end
  for _, line in ipairs(model.y.references or {}) do
    stroke(canvas, { x_scale.low, line.value }, { x_scale.high, line.value }, "2", 2)
  end
  for _, line in ipairs(model.x.references or {}) do
    stroke(canvas, { line.value, y_scale.low }, { line.value, y_scale.high }, "2", 2)
  end
  for number = #model.series, 1, -1 do
    draw_series(canvas, model, number)
  end
  return canvas
end

---Moves the ticks to the data: to the categories, or to the points if they are few and whole.
---@param model moonstat.ChartModel
---@param extent moonstat.Extent
---@param scale moonstat.AxisScale
---@param width integer
local function tick_at_data(model, extent, scale, width)
  local points = model.series[1].x --[[@as number[] ]]
  if model.categories then
    scale.ticks, scale.title = {}, model.x.label
    for index, name in ipairs(model.categories) do
      scale.ticks[index] =
        { value = index, label = text.truncate(text.printable(name), width // 3) }
    end
  elseif model.kind == "lines" and extent.integer and #points <= 12 and not model.x.ticks then
    local spans_axis = points[1] == scale.low and points[#points] == scale.high
    if spans_axis then ticks.set(scale, model.x, points) end
  end
end

---@param page moonstat.TerminalPage
---@param model moonstat.ChartModel
function draw.lines(page, model)
  local x_extent, y_extent, legend, canvas = scales.x_extent(model), Page.extent(model.y), {}, nil
  x_extent.tight = true
  y_extent:include(0)
  for number, series in ipairs(model.series) do
    y_extent:include_all(series.role ~= "roof" and series.y or nil)
    y_extent:include_all(series.high)
    local is_guide = series.only == "line"
    local mark, style = is_guide and "⠐⠐" or mark_of(number), is_guide and "2" or number
    if series.name and not (is_guide and series.name == (legend[#legend] or {}).name) then
      legend[#legend + 1] = { mark = mark, name = series.name, style = style }
    end
  end
  local y_scale, rows = y_extent:scale(CURVE_ROWS - 1, Y_TICKS), {}
  for row = 1, CURVE_ROWS do
    local function draw_row(cells, width, x_scale)
      canvas = canvas or canvas_of(model, x_scale, y_scale, width)
      for index, cell in pairs(canvas.cells[row]) do
        cells[index] = page:styled(cell.mark or utf8.char(BRAILLE + cell.bits), cell.style)
      end
    end
    rows[row] = { draw = draw_row }
  end
  for _, tick in ipairs(y_scale.ticks) do
    rows[CURVE_ROWS + 1 - y_scale:cell(tick.value, CURVE_ROWS)].label = tick.label
  end
  page:add_text(Page.axis_title(y_scale))
  local indent, width, x_scale = page:rows(rows, x_extent)
  tick_at_data(model, x_extent, x_scale, width)
  page:x_axis(indent, width, x_scale)
  page:legend(legend)
end

draw.cdf, draw.scatter = draw.lines, draw.lines

return draw
