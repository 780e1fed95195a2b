-- Charts with two numeric axes: lines, points, histograms and cumulative distributions.
local Axes = require "moonstat.render.chart.axes"
local clip = require "moonstat.render.chart.clip"
local legend = require "moonstat.render.chart.legend"
local list = require "moonstat.util.list"
local place_labels = require "moonstat.render.chart.point_labels"
local scales = require "moonstat.render.chart.scales"
local text = require "moonstat.util.text"
local text_layout = require "moonstat.render.chart.text_layout"

local curves = {}

local MAX_MARKERS, MAX_LABELS, CAP = 40, 30, 2.5

---@param series moonstat.ChartSeries
---@return string
local function tooltip_prefix(series) return series.name and series.name .. ", " or "" end

---@param axes moonstat.Axes
---@param lines number[][]
---@param series moonstat.ChartSeries
---@param appearance moonstat.Appearance
local function draw_line(axes, lines, series, appearance)
  local style = { stroke = appearance.colour, dashes = appearance.dashes, tooltip = series.name }
  style.thickness = (series.role or #(lines[1] or {}) > 2000) and 1.25 or 1.75
  if lines[1] then axes.scene:path(lines, style) end
end

---@param axes moonstat.Axes
---@param x number[]
---@param y number[]
---@return number[][] # the pieces of a line that are inside the plot area, in pixels
local function clipped(axes, x, y)
  return list.map(clip.line(axes:positions(x, y)), function(piece) return axes:to_pixels(piece) end)
end

---@param axes moonstat.Axes
---@param x number[] of both ends
---@param y number[]
---@param lines number[][] to add to
local function add_error_bar(axes, x, y, lines)
  local ends, across, down =
    axes:positions(x, y), x[1] == x[2] and CAP or 0, y[1] == y[2] and CAP or 0
  if across == down then return end
  list.extend(lines, clipped(axes, x, y))
  for index = 1, 2 do
    if clip.contains(ends[2 * index - 1], ends[2 * index]) then
      local at_x, at_y = axes:x(x[index]), axes:y(y[index])
      lines[#lines + 1] = { at_x - across, at_y - down, at_x + across, at_y + down }
    end
  end
end

---A band covers each run of points that have an interval. A single point gets an error bar.
---@param axes moonstat.Axes
---@param series moonstat.ChartSeries
---@param colour string
local function draw_intervals(axes, series, colour)
  local bars, first, tooltip = {}, 1, tooltip_prefix(series) .. "interval"
  local x, y, low, high = series.x or {}, series.y or {}, series.low or {}, series.high or {}
  local function draw_run(last)
    if first == last then
      add_error_bar(axes, { x[last], x[last] }, { low[last], high[last] }, bars)
    end
    if first >= last then return end
    local band_x, band_y = table.move(x, first, last, 1, {}), table.move(high, first, last, 1, {})
    for index = last, first, -1 do
      band_x[#band_x + 1], band_y[#band_y + 1] = x[index], low[index]
    end
    local outline = axes:to_pixels(clip.area(axes:positions(band_x, band_y)))
    axes.scene:path({ outline }, { fill = colour, opacity = 0.2, tooltip = tooltip })
  end
  for index = 1, #x do
    local has_interval = low[index] and high[index]
    if not has_interval or series.has_bars or index == #x then
      draw_run(has_interval and index or index - 1)
      first = index + 1
    end
    if series.x_low and series.x_low[index] and series.x_high[index] then
      add_error_bar(
        axes,
        { series.x_low[index], series.x_high[index] },
        { y[index], y[index] },
        bars
      )
    end
  end
  if bars[1] then axes.scene:path(bars, { stroke = colour, tooltip = tooltip }) end
end

---Writes a roof's name along it.
---@param axes moonstat.Axes
---@param series moonstat.ChartSeries
---@param line number[] in pixels
---@return moonstat.Bounds[] # squares that cover the text
local function draw_caption(axes, series, line)
  local label, half = text_layout.sanitize(series.caption), text_layout.LINE_HEIGHT / 2
  local angle, is_last = math.atan(line[2] - line[4], line[3] - line[1]), series.anchor == "end"
  local step_x, step_y, length = math.cos(angle), -math.sin(angle), text_layout.width(label)
  local along = is_last and -2 or 2 * half
  local x = line[is_last and 3 or 1] + along * step_x + half * step_y
  local y = line[is_last and 4 or 2] + along * step_y - half * step_x
  axes.scene:text(
    x,
    y,
    label,
    { anchor = series.anchor, angle = angle ~= 0 and math.deg(angle) or nil }
  )
  local boxes = {}
  for offset = half, length, half do
    local at_x, at_y = x + offset * step_x * (is_last and -1 or 1), y + offset * step_y
    boxes[#boxes + 1] = { at_x - half, at_y - half, at_x + half, at_y + half }
  end
  return boxes
end

---@param model moonstat.ChartModel
---@param axes moonstat.Axes
---@param series moonstat.ChartSeries
---@param appearance moonstat.Appearance
---@param labels table[] to add the labelled points to
local function draw_points(model, axes, series, appearance, labels)
  local is_dense, positions = #series.x > MAX_MARKERS, axes:positions(series.x, series.y)
  for index, x in ipairs(series.x) do
    if clip.contains(positions[2 * index - 1], positions[2 * index]) then
      local point =
        { x = axes:x(x), y = axes:y(series.y[index]), label = (series.label or {})[index] }
      local name = (point.label or "") ~= "" and point.label .. ", " or ""
      local tooltip = ("%s%s %s: %s"):format(
        name .. tooltip_prefix(series),
        model.x.label,
        model.categories and model.categories[x] or scales.format(model.x, x),
        scales.format(model.y, series.y[index], series.low[index], series.high[index])
      )
      local style = { fill = appearance.colour, tooltip = tooltip }
      if appearance.marker then
        axes.scene:marker(point.x, point.y, appearance.marker, is_dense and 1.75 or 3, style)
      end
      labels[#labels + 1] = point.label and point
    end
  end
end

---Axes for lines over a categorical x. With many categories, only every nth is labelled.
---@param model moonstat.ChartModel
---@param options moonstat.AxesOptions
---@return moonstat.Axes
local function categorical_axes(model, options)
  local count, names = #model.categories, {}
  local widest = text_layout.max_width(list.map(model.categories, text_layout.sanitize))
  local fitting = math.floor(0.8 * Axes.width_of(model) / (math.min(widest, 120) + 12))
  local step = count > MAX_LABELS and (count - 1) // math.max(fitting, 2) + 1 or 1
  for number = 1, count + step // 2, step do
    names[#names + 1] = model.categories[number] or ""
  end
  options.columns = { names = names, title = model.x.label, min_size = 0 }
  local axes, low = Axes.new(model, options), 1 - step / 2
  axes.x_scale = scales.new(low, low + #names * step, false, model.x.label)
  return axes
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
function curves.lines(model)
  local y_extent, entries = scales.extent(model.y), legend.of_series(model, "line")
  for number, series in ipairs(model.series) do
    local entry = entries[number]
    if series.role ~= "roof" then
      y_extent:include_all(series.y)
      y_extent:include_all(series.low)
      y_extent:include_all(series.high)
    end
    if series.only == "line" or not series.only and #series.x > MAX_MARKERS then
      entry.appearance.marker = nil
    elseif series.only == "points" then
      entry.swatch, entry.appearance.marker = "marker", entry.appearance.marker or "circle"
    end
    entry.is_guide = series.role ~= nil
  end
  local axes = model.categories and categorical_axes(model, { y = y_extent, legend = entries })
    or Axes.new(model, { x = scales.x_extent(model), y = y_extent, legend = entries })
  local labels, taken = {}, axes:draw_references(model.series)
  for number, series in ipairs(model.series) do
    draw_intervals(axes, series, entries[number].appearance.colour)
  end
  for number, series in ipairs(model.series) do
    local lines = series.only ~= "points" and clipped(axes, series.x, series.y) or {}
    draw_line(axes, lines, series, entries[number].appearance)
    if series.caption and lines[1] then list.extend(taken, draw_caption(axes, series, lines[1])) end
  end
  for number, series in ipairs(model.series) do -- last, so that no line hides them
    if not series.role then draw_points(model, axes, series, entries[number].appearance, labels) end
  end
  place_labels(axes, labels, taken)
  return axes.scene
end

---Several series are overlaid, translucent and outlined, so that none is hidden.
---@param model moonstat.ChartModel
---@param axes moonstat.Axes
---@param series moonstat.ChartSeries
---@param appearance moonstat.Appearance
local function draw_bins(model, axes, series, appearance)
  local edges, outlines = model.edges or {}, {}
  for bin, count in ipairs(series.y) do
    local left, right, top = axes:x(edges[bin]), axes:x(edges[bin + 1]), axes:y(count)
    if count > 0 then
      if (series.y[bin - 1] or 0) == 0 then table.insert(outlines, { left, axes.bottom }) end
      list.extend(outlines[#outlines], { left, top, right, top })
      if (series.y[bin + 1] or 0) == 0 then
        list.extend(outlines[#outlines], { right, axes.bottom })
      end
      local tooltip = ("%s%s to %s: %s"):format(
        tooltip_prefix(series),
        scales.format(model.x, edges[bin]),
        scales.format(model.x, edges[bin + 1]),
        text.count(count, "sample")
      )
      local style = { fill = appearance.colour, opacity = #model.series > 1 and 0.2 or 0.6 }
      style.tooltip = tooltip
      local gap = math.min(0.5, (right - left) / 8)
      axes.scene:rect(left + gap, top, right - gap, axes.bottom, style)
    end
  end
  draw_line(axes, outlines, series, appearance)
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
function curves.histogram(model)
  local x_extent, y_extent = scales.extent(model.x), scales.extent(model.y, { integer = true })
  local edges, entries = model.edges or {}, legend.of_series(model, "line")
  x_extent:include(edges[1], edges[#edges])
  y_extent:include(model.y.log and 0.7 or 0)
  for number, series in ipairs(model.series) do
    entries[number].appearance.marker = nil
    y_extent:include_all(series.y)
  end
  local axes = Axes.new(model, { x = x_extent, y = y_extent, legend = entries })
  for number, series in ipairs(model.series) do
    draw_bins(model, axes, series, entries[number].appearance)
  end
  axes:draw_references()
  return axes.scene
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
function curves.cdf(model)
  local y_extent, entries = scales.extent(model.y), legend.of_series(model, "line")
  y_extent:include(0, 1)
  for _, entry in ipairs(entries) do
    entry.appearance.marker = nil
  end
  local axes = Axes.new(model, { x = scales.x_extent(model), y = y_extent, legend = entries })
  for number, series in ipairs(model.series) do
    local x, y = {}, {}
    for index, value in ipairs(series.x) do
      list.extend(x, { value, value })
      list.extend(y, { series.y[index - 1] or 0, series.y[index] })
    end
    x[#x + 1], y[#y + 1] = math.max(axes.x_scale.high, x[#x]), y[#y]
    local range = scales.format(model.x, series.x[1])
      .. " to "
      .. scales.format(model.x, series.x[#series.x])
    draw_line(
      axes,
      clipped(axes, x, y),
      { name = tooltip_prefix(series) .. range },
      entries[number].appearance
    )
  end
  axes:draw_references()
  return axes.scene
end

return curves
