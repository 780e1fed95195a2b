-- Charts with two numeric axes: lines, histograms and cumulative distributions.
local Axes = require "moonstat.render.chart.axes"
local legend = require "moonstat.render.chart.legend"
local list = require "moonstat.util.list"
local scales = require "moonstat.render.chart.scales"
local text = require "moonstat.util.text"
local text_layout = require "moonstat.render.chart.text_layout"

local curves = {}

local MAX_MARKERS, MAX_LABELS = 40, 30

---@param series moonstat.ChartSeries
---@return string
local function tooltip_prefix(series) return series.name and series.name .. ", " or "" end

---@param axes moonstat.Axes
---@param lines number[][]
---@param series moonstat.ChartSeries
---@param appearance moonstat.Appearance
local function draw_line(axes, lines, series, appearance)
  local style = { stroke = appearance.colour, dashes = appearance.dashes, tooltip = series.name }
  style.thickness = (series.is_ideal or #lines[1] > 2000) and 1.25 or 1.75
  axes.scene:path(lines, style)
end

---A band covers each run of points that have an interval. A single point gets an error bar.
---@param axes moonstat.Axes
---@param series moonstat.ChartSeries
---@param colour string
local function draw_band(axes, series, colour)
  local first = 1
  for after = 1, #series.x + 1 do
    if not (series.low[after] and series.high[after]) then
      local outline = {}
      for index = first, after - 1 do
        list.extend(outline, { axes:x(series.x[index]), axes:y(series.high[index]) })
      end
      for index = after - 1, first, -1 do
        list.extend(outline, { axes:x(series.x[index]), axes:y(series.low[index]) })
      end
      local style = #outline > 4 and { fill = colour, opacity = 0.2 } or { stroke = colour }
      style.tooltip = tooltip_prefix(series) .. "interval"
      if #outline > 0 then axes.scene:path({ outline }, style) end
      first = after + 1
    end
  end
end

---@param model moonstat.ChartModel
---@param axes moonstat.Axes
---@param series moonstat.ChartSeries
---@param appearance moonstat.Appearance
local function draw_series(model, axes, series, appearance)
  local points = {}
  for index, x in ipairs(series.x) do
    points[2 * index - 1], points[2 * index] = axes:x(x), axes:y(series.y[index])
  end
  if series.only ~= "points" then draw_line(axes, { points }, series, appearance) end
  if series.is_ideal or not appearance.marker then return end
  local radius = #series.x > MAX_MARKERS and 1.75 or 3
  for index, x in ipairs(series.x) do
    local tooltip = ("%s%s %s: %s"):format(
      tooltip_prefix(series),
      model.x.label,
      model.categories and model.categories[x] or scales.format(model.x, x),
      scales.format(model.y, series.y[index], series.low[index], series.high[index])
    )
    local style = { fill = appearance.colour, tooltip = tooltip }
    axes.scene:marker(points[2 * index - 1], points[2 * index], appearance.marker, radius, style)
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
  local y_extent, entries = scales.extent(model.y), legend.of_series(model.series, "line")
  y_extent:include(model.reference)
  for number, series in ipairs(model.series) do
    for index, y in ipairs(series.y) do
      y_extent:include(y, series.low[index], series.high[index])
    end
    if series.only == "line" or not series.only and #series.x > MAX_MARKERS then
      entries[number].appearance.marker = nil
    end
  end
  local axes = model.categories and categorical_axes(model, { y = y_extent, legend = entries })
    or Axes.new(model, { x = scales.x_extent(model), y = y_extent, legend = entries })
  for number, series in ipairs(model.series) do
    draw_band(axes, series, entries[number].appearance.colour)
  end
  axes:draw_reference(y_extent, model.reference)
  for number, series in ipairs(model.series) do
    if series.only ~= "points" then draw_series(model, axes, series, entries[number].appearance) end
  end
  for number, series in ipairs(model.series) do -- last, so that no line hides them
    if series.only == "points" then draw_series(model, axes, series, entries[number].appearance) end
  end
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
  local edges, entries = model.edges or {}, legend.of_series(model.series, "line")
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
  return axes.scene
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
function curves.cdf(model)
  local y_extent, entries = scales.extent(model.y), legend.of_series(model.series, "line")
  y_extent:include(0, 1)
  for _, entry in ipairs(entries) do
    entry.appearance.marker = nil
  end
  local axes = Axes.new(model, { x = scales.x_extent(model), y = y_extent, legend = entries })
  for number, series in ipairs(model.series) do
    local steps, level = {}, axes:y(0)
    for index, value in ipairs(series.x) do
      local x, y = axes:x(value), axes:y(series.y[index])
      list.extend(steps, { x, level, x, y })
      level = y
    end
    list.extend(steps, { axes.right, level })
    local range = scales.format(model.x, series.x[1])
      .. " to "
      .. scales.format(model.x, series.x[#series.x])
    draw_line(
      axes,
      { steps },
      { name = tooltip_prefix(series) .. range },
      entries[number].appearance
    )
  end
  return axes.scene
end

return curves
