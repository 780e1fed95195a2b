-- Terminal charts with one line for each item: bars, box plots, forest plots and timelines.
local Page = require "moonstat.render.chart.terminal.page"
local limits = require "moonstat.render.chart.limits"
local list = require "moonstat.util.list"
local percentage = require "moonstat.util.percentage"
local text = require "moonstat.util.text"

local draw = {}

local fill, format = Page.fill, Page.format

local EIGHTHS = { "▏", "▎", "▍", "▌", "▋", "▊", "▉" }
local FILLS = { "█", "▒", "▓", "░", "▚", "#", "=", "+", "%", "o", "x", ":" }
local BASELINE = "┊"
local VERDICT_STYLES = { better = "32", worse = "31" }

---@param number integer
---@return string
local function fill_of(number) return FILLS[(number - 1) % #FILLS + 1] end

---Adds rows above an x axis, with its reference lines behind them.
---@param page moonstat.TerminalPage
---@param rows moonstat.TerminalRow[]
---@param extent moonstat.Extent
local function add_rows(page, rows, extent)
  local references = extent.axis.references
  for _, row in ipairs(rows) do
    local draw_marks = row.draw
    if references and draw_marks then
      row.draw = function(cells, width, scale)
        for _, reference in ipairs(references) do
          if limits.allow(extent.axis, reference.value) then
            cells[scale:cell(reference.value, width)] = BASELINE
          end
        end
        draw_marks(cells, width, scale)
      end
    end
  end
  page:x_axis(page:rows(rows, extent))
end

---Numeric categories need the axis label as a heading.
---@param model moonstat.ChartModel
---@return moonstat.TerminalRow?
local function heading_of(model)
  return tonumber(model.categories[1]) and { label = model.x.label } or nil
end

---A row for each category; with several series, a heading and a row for each series.
---@param model moonstat.ChartModel
---@param row_of fun(series: moonstat.ChartSeries, index: integer, number: integer): table?
---@return moonstat.TerminalRow[]
local function grouped_rows(model, row_of)
  local rows, is_grouped = { heading_of(model) }, #model.series > 1
  for index, category in ipairs(model.categories) do
    if is_grouped then rows[#rows + 1] = { label = category } end
    for number, series in ipairs(model.series) do
      local row = row_of(series, index, number)
        or not is_grouped and { annotation = "-", draw = function() end }
      if row then
        row.label = text.printable(is_grouped and "  " .. (series.name or "") or category)
        rows[#rows + 1] = row
      end
    end
  end
  return rows
end

---@param axis moonstat.Axis
---@param series moonstat.ChartSeries
---@param index integer
---@return string
local function value_with_bounds(axis, series, index)
  local value, low, high = series.y[index], series.low[index], series.high[index]
  if not (low and high) or low == high then return format(axis, value) end
  if math.abs(high + low - 2 * value) <= (high - low) / 100 then
    return format(axis, value) .. " ± " .. format(axis, high - value)
  end
  return ("%s [%s, %s]"):format(format(axis, value), format(axis, low), format(axis, high))
end

---Stacks grow to the right from zero, and their negative parts to the left.
---@param page moonstat.TerminalPage
---@param model moonstat.ChartModel
---@param extent moonstat.Extent
local function draw_stacks(page, model, extent)
  local rows, legend = {}, {}
  for index, category in ipairs(model.categories) do
    local parts, ends = {}, { [true] = 0, [false] = 0 }
    for number, series in ipairs(model.series) do
      local value = series.y[index] or 0
      local from = ends[value > 0]
      ends[value > 0] = from + value
      parts[number] = { math.min(from, from + value), math.max(from, from + value) }
    end
    extent:include_all(ends)
    rows[index] =
      { label = text.printable(category), annotation = format(model.y, ends[true] + ends[false]) }
    rows[index].draw = function(cells, width, scale)
      for number, part in ipairs(parts) do
        local first, last = scale:cell(part[1], width + 1), scale:cell(part[2], width + 1) - 1
        fill(cells, first, last, page:styled(fill_of(number), number))
      end
    end
  end
  for number, series in ipairs(model.series) do
    legend[number] = series.name and { mark = fill_of(number), name = series.name, style = number }
  end
  add_rows(page, list.union({ heading_of(model) }, rows), extent)
  page:legend(legend)
end

---@param page moonstat.TerminalPage
---@param model moonstat.ChartModel
function draw.bars(page, model)
  local extent = Page.extent(model.y)
  extent:include(0)
  for _, series in ipairs(model.series) do
    extent:include_all(series.y)
  end
  if model.y.log then extent:include(extent.low / 2) end -- or the smallest bar has no length
  if extent.low == extent.high then extent:include(1) end
  if model.stacked then return draw_stacks(page, model, extent) end
  local rows = grouped_rows(model, function(series, index, number)
    local value = series.y[index]
    return value
      and {
        annotation = value_with_bounds(model.y, series, index),
        draw = function(cells, width, scale)
          local zero, tip = scale:cell(0, width + 1), scale:fraction(value) * width
          local whole, eighths = math.floor(tip + 1 / 16), math.floor(tip * 8 + 0.5) % 8
          local block = page:styled("█", number)
          if value < 0 then return fill(cells, scale:cell(value, width + 1), zero - 1, block) end
          fill(cells, zero, whole, block)
          if eighths > 0 and value > 0 then
            cells[whole + 1] = page:styled(EIGHTHS[eighths], number)
          end
        end,
      }
  end)
  add_rows(page, rows, extent)
end

---@param page moonstat.TerminalPage
---@param model moonstat.ChartModel
function draw.box(page, model)
  local extent = Page.extent(model.y)
  local rows = grouped_rows(model, function(series, index, number)
    local box = series.boxes[index]
    if not box then return nil end
    extent:include_all(box.points)
    local function draw_row(cells, width, scale)
      local function span(low, high, character)
        fill(cells, scale:cell(low, width), scale:cell(high, width), page:styled(character, number))
      end
      local function mark(value, character)
        if limits.allow(model.y, value) then span(value, value, character) end
      end
      for _, point in ipairs(box.points) do
        mark(point, "·")
      end
      span(box.low, box.high, "─")
      mark(box.low, "├")
      mark(box.high, "┤")
      span(box.q1, box.q3, "▒")
      mark(box.median, "█")
    end
    return { annotation = ("%s n=%d"):format(format(model.y, box.median), box.n), draw = draw_row }
  end)
  add_rows(page, rows, extent)
  page:legend {
    { mark = "█", name = "median" },
    { mark = "▒", name = "interquartile range" },
    { mark = "·", name = "outlier" },
  }
end

---@param page moonstat.TerminalPage
---@param model moonstat.ChartModel
function draw.forest(page, model)
  local extent = Page.extent(model.x)
  extent:include(0.98, 1.02)
  local rows = list.map(model.entries, function(entry)
    extent:include(entry.ratio, entry.low, entry.high)
    local style = VERDICT_STYLES[entry.verdict]
    return {
      label = text.printable(entry.label),
      annotation = ("%6s %s"):format(
        percentage.signed(entry.ratio - 1),
        text.printable(entry.verdict)
      ),
      draw = function(cells, width, scale)
        if entry.low and entry.high then
          fill(
            cells,
            scale:cell(entry.low, width),
            scale:cell(entry.high, width),
            page:styled("─", style)
          )
        end
        cells[scale:cell(entry.ratio, width)] = page:styled(style and "●" or "○", style)
      end,
    }
  end)
  add_rows(page, rows, extent)
end

---@param page moonstat.TerminalPage
---@param model moonstat.ChartModel
function draw.timeline(page, model)
  local extent, rows, first_rows = Page.extent(model.x), {}, {}
  local labels, numbers = model.labels or {}, {}
  for number, label in ipairs(labels) do
    numbers[label] = number
  end
  local function mark_of(number) return FILLS[number] or "·" end
  extent:include(0)
  for number, lane in ipairs(model.lanes) do
    first_rows[number] = #rows + 1
    for depth = 1, lane.depth do
      rows[#rows + 1] = { label = depth == 1 and text.printable(lane.name) or "", ranges = {} }
    end
  end
  for _, range in ipairs(model.ranges) do
    extent:include(range.finish)
    table.insert(rows[first_rows[range.lane] + math.max(range.depth, 0)].ranges, range)
  end
  for _, row in ipairs(rows) do
    row.draw = function(cells, width, scale)
      local longest = {} -- a cell goes to the longest range that touches it
      for _, range in ipairs(row.ranges) do
        local first = math.min(scale:cell(range.start, width + 1), width)
        local number, length = numbers[range.label], range.finish - range.start
        for cell = first, math.max(first, scale:cell(range.finish, width + 1) - 1) do
          if length >= (longest[cell] or length) then
            cells[cell], longest[cell] = page:styled(mark_of(number), number), length
          end
        end
      end
    end
  end
  add_rows(page, rows, extent)
  local legend = {}
  for number = 1, math.min(#labels, #FILLS + 1) do
    local name = FILLS[number] and labels[number] or text.count(#labels - #FILLS, "other")
    legend[number] = { mark = mark_of(number), name = name, style = FILLS[number] and number }
  end
  page:legend(legend)
end

return draw
