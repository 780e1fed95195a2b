-- Charts with two numeric axes: lines, histograms and cumulative distributions.
local Stage = require "moonstat.render.chart.stage"
local legend = require "moonstat.render.chart.legend"
local list = require "moonstat.util.list"
local scales = require "moonstat.render.chart.scales"
local text = require "moonstat.util.text"

local curves = {}

local MOST_MARKERS, MOST_NAMES = 40, 30

---@param series moonstat.ChartSeries
---@return string # the start of a tooltip
local function name_of(series) return series.name and series.name .. ", " or "" end

---@param stage moonstat.Stage
---@param lines number[][]
---@param series moonstat.ChartSeries
---@param look moonstat.Look
local function draw_line(stage, lines, series, look)
  local style = { stroke = look.colour, dashes = look.dashes, tooltip = series.name }
  style.thickness = (series.is_ideal or #lines[1] > 2000) and 1.25 or 1.75
  stage.scene:path(lines, style)
end

---A band covers each run of points that have an interval. A lone one is a stroke.
---@param stage moonstat.Stage
---@param series moonstat.ChartSeries
---@param colour string
local function draw_band(stage, series, colour)
  local first = 1
  for after = 1, #series.x + 1 do
    if not (series.low[after] and series.high[after]) then
      local outline = {}
      for index = first, after - 1 do
        list.extend(outline, { stage:x(series.x[index]), stage:y(series.high[index]) })
      end
      for index = after - 1, first, -1 do
        list.extend(outline, { stage:x(series.x[index]), stage:y(series.low[index]) })
      end
      local style = #outline > 4 and { fill = colour, opacity = 0.2 } or { stroke = colour }
      style.tooltip = name_of(series) .. "interval"
      if #outline > 0 then stage.scene:path({ outline }, style) end
      first = after + 1
    end
  end
end

---@param model moonstat.ChartModel
---@param stage moonstat.Stage
---@param series moonstat.ChartSeries
---@param look moonstat.Look
local function draw_series(model, stage, series, look)
  local points = {}
  for index, x in ipairs(series.x) do
    points[2 * index - 1], points[2 * index] = stage:x(x), stage:y(series.y[index])
  end
  draw_line(stage, { points }, series, look)
  for index, x in ipairs(look.marker and not series.is_ideal and series.x or {}) do
    local tooltip = ("%s%s %s: %s"):format(
      name_of(series),
      model.x.label,
      model.categories and model.categories[x] or scales.format(model.x, x),
      scales.format(model.y, series.y[index], series.low[index], series.high[index])
    )
    local style = { fill = look.colour, tooltip = tooltip }
    stage.scene:marker(points[2 * index - 1], points[2 * index], look.marker, 3, style)
  end
end

---A stage for lines over text. Of many names, only some at even steps are written.
---@param model moonstat.ChartModel
---@param plan moonstat.StagePlan
---@return moonstat.Stage
local function stage_with_names(model, plan)
  local count, names = #model.categories, {}
  local step = (count - 1) // MOST_NAMES + 1
  for place = 1, count + step // 2, step do
    names[#names + 1] = model.categories[place] or ""
  end
  plan.columns = { names = names, title = model.x.label, least = 0 }
  local stage, low = Stage.new(model, plan), 1 - step / 2
  stage.across = scales.new(low, low + #names * step, false, model.x.label)
  return stage
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
function curves.lines(model)
  local up, entries = scales.extent(model.y), legend.of_series(model.series, "line")
  up:include(model.reference)
  for place, series in ipairs(model.series) do
    for index, y in ipairs(series.y) do
      up:include(y, series.low[index], series.high[index])
    end
    if #series.x > MOST_MARKERS then entries[place].look.marker = nil end
  end
  local stage = model.categories and stage_with_names(model, { y = up, legend = entries })
    or Stage.new(model, { x = scales.x_extent(model), y = up, legend = entries })
  for place, series in ipairs(model.series) do
    draw_band(stage, series, entries[place].look.colour)
  end
  stage:draw_reference(up, model.reference)
  for place, series in ipairs(model.series) do
    draw_series(model, stage, series, entries[place].look)
  end
  return stage.scene
end

---Several series are laid over each other, pale and outlined, so that none is hidden.
---@param model moonstat.ChartModel
---@param stage moonstat.Stage
---@param series moonstat.ChartSeries
---@param look moonstat.Look
local function draw_bins(model, stage, series, look)
  local edges, outlines = model.edges or {}, {}
  for bin, count in ipairs(series.y) do
    local left, right, top = stage:x(edges[bin]), stage:x(edges[bin + 1]), stage:y(count)
    if count > 0 then
      if (series.y[bin - 1] or 0) == 0 then table.insert(outlines, { left, stage.bottom }) end
      list.extend(outlines[#outlines], { left, top, right, top })
      if (series.y[bin + 1] or 0) == 0 then
        list.extend(outlines[#outlines], { right, stage.bottom })
      end
      local tooltip = ("%s%s to %s: %s"):format(
        name_of(series),
        scales.format(model.x, edges[bin]),
        scales.format(model.x, edges[bin + 1]),
        text.count(count, "sample")
      )
      local style = { fill = look.colour, opacity = #model.series > 1 and 0.2 or 0.6 }
      style.tooltip = tooltip
      local gap = math.min(0.5, (right - left) / 8)
      stage.scene:rect(left + gap, top, right - gap, stage.bottom, style)
    end
  end
  draw_line(stage, outlines, series, look)
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
function curves.histogram(model)
  local across, up = scales.extent(model.x), scales.extent(model.y, { integer = true })
  local edges, entries = model.edges or {}, legend.of_series(model.series, "line")
  across:include(edges[1], edges[#edges])
  up:include(model.y.log and 0.7 or 0)
  for place, series in ipairs(model.series) do
    entries[place].look.marker = nil
    up:include_all(series.y)
  end
  local stage = Stage.new(model, { x = across, y = up, legend = entries })
  for place, series in ipairs(model.series) do
    draw_bins(model, stage, series, entries[place].look)
  end
  return stage.scene
end

---@param model moonstat.ChartModel
---@return moonstat.Scene
function curves.cdf(model)
  local up, entries = scales.extent(model.y), legend.of_series(model.series, "line")
  up:include(0, 1)
  for _, entry in ipairs(entries) do
    entry.look.marker = nil
  end
  local stage = Stage.new(model, { x = scales.x_extent(model), y = up, legend = entries })
  for place, series in ipairs(model.series) do
    local steps, level = {}, stage:y(0)
    for index, value in ipairs(series.x) do
      local x, y = stage:x(value), stage:y(series.y[index])
      list.extend(steps, { x, level, x, y })
      level = y
    end
    list.extend(steps, { stage.right, level })
    local range = scales.format(model.x, series.x[1])
      .. " to "
      .. scales.format(model.x, series.x[#series.x])
    draw_line(stage, { steps }, { name = name_of(series) .. range }, entries[place].look)
  end
  return stage.scene
end

return curves
