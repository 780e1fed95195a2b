-- What each kind of chart shows, computed from a frame. Nothing here knows sizes or colours.
-- Values are in base units, and labels are the user's raw text: each backend escapes them.
local chart_options = require "moonstat.render.chart.options"
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local forest_model = require "moonstat.render.chart.forest_model"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local plots = require "moonstat.render.chart.plots"
local stats = require "moonstat.stats.describe"
local text = require "moonstat.util.text"

local models = {}

local col, indices_of, by_series = expression.column, plots.indices_of, plots.by_series

local MAX_POINTS, MAX_STEPS, MAX_RANGES = 200, 500, 20000

---@class moonstat.Axis
---@field label string
---@field unit string? a base unit
---@field log boolean?
---@field name string? of its column, without the unit
---@field column_unit string?
---@field min number? a limit that the user set
---@field max number?
---@field ticks number[]? likewise
---@field references moonstat.Reference[]?
---@field shared number[]? a range to show besides the data, such as that of other panels

---Arrays have nil where a value is missing; their length is that of the categories, or of `x`.
---@class moonstat.ChartSeries
---@field name string? nil where there is only one, with no `by`
---@field x number[]? lines and cdf, ascending
---@field y number[]? bars (by category), lines, cdf (fractions), histogram (counts by bin)
---@field low number[]?
---@field high number[]?
---@field boxes moonstat.Box[]? by category
---@field x_low number[]?
---@field x_high number[]?
---@field label string[]? of each point
---@field place integer? in the palette
---@field style table? the fields of an appearance that the options set
---@field has_bars boolean? error bars in place of a band
---@field role "ideal"|"fit"|"roof"|nil a guide, and not data
---@field owner integer? the series whose colour a guide has
---@field caption string? written along a roof
---@field anchor "start"|"end"|nil of the caption
---@field only "points"|"line"|nil of lines; by default both are drawn

---The whiskers reach the last samples within Tukey's fences.
---@class moonstat.Box
---@field n integer
---@field low number
---@field q1 number
---@field median number
---@field q3 number
---@field high number
---@field points number[]

---@class moonstat.ChartModel
---@field kind string a key of KINDS in layout.lua
---@field panels moonstat.ChartModel[]?
---@field title string?
---@field notes string[]? on what it leaves out
---@field width number?
---@field height number?
---@field font_size number?
---@field legend string?
---@field columns integer? of a figure
---@field share string?
---@field panel moonstat.Panel? set while a figure is laid out
---@field x moonstat.Axis
---@field y moonstat.Axis
---@field categories string[]? bars, box, a heat map's columns, and lines over a categorical x
---@field series moonstat.ChartSeries[]?
---@field stacked boolean?
---@field edges number[]? of a histogram's bins
---@field rows string[]? of a heat map
---@field cells number[][]? of a heat map, by row and column
---@field value moonstat.Axis? of a heat map's colours
---@field entries moonstat.ForestEntry[]?
---@field subject string? what the ratios of a forest plot are of
---@field labels string[]? of the ranges, those that take the most time first
---@field lanes { name: string, depth: integer }[]? `depth` counts the levels
---@field ranges { lane: integer, depth: integer, start: number, finish: number, label: string }[]?

---@param frame moonstat.Frame
---@param options moonstat.ChartOptions
---@return moonstat.ChartModel
function models.bars(frame, options)
  local plot = plots.start("bars", frame, options, { "x", "y" })
  local model = plot.model
  model.categories, model.x = plots.categorise(plot, "x"), plots.category_axis(plot, "x")
  model.y = plots.numeric_axis(plot, "y", { "low", "high" })
  model.stacked = options.stacked
  local indices = indices_of(model.categories)
  return by_series(plot, function(part)
    local series = plots.means_of(part, function(category) return indices[category] end)
    series.x = nil
    return series
  end)
end

---Values at even ranks of sorted samples, with both ends.
---@param sorted moonstat.Column
---@param max_count integer
---@return number[] values, number[] fractions of the samples that are at most each
local function downsample(sorted, max_count)
  local values, fractions, count = {}, {}, math.min(#sorted, max_count)
  for index = 1, count do
    local rank = count > 1 and 1 + (index - 1) * (#sorted - 1) // (count - 1) or 1
    values[index], fractions[index] = sorted[rank], rank / #sorted
  end
  return values, fractions
end

---@param frame moonstat.Frame
---@param options moonstat.ChartOptions
---@return moonstat.ChartModel
function models.box(frame, options)
  local plot = plots.start("box", frame, options, { "y" })
  local model = plot.model
  model.categories, model.x = plots.categorise(plot, "x"), plots.category_axis(plot, "x")
  model.y = plots.numeric_axis(plot, "y")
  local indices = indices_of(model.categories)
  return by_series(plot, function(part)
    local boxes = {}
    for samples, keys in part:select("(x)", "(y)"):sort("(y)"):group_by("(x)"):frames() do
      local sorted, y = samples:column "(y)", col "(y)"
      local found = stats.describe(sorted, { "p25", "median", "p75" })
      local low, high = core.fences(sorted, 1.5)
      local inside = samples:where(y:ge(low) & y:le(high)):column "(y)"
      local points = {} -- outliers are downsampled separately, so that rare ones survive
      for _, zone in ipairs { y:lt(low), y:ge(low) & y:le(high), y:gt(high) } do
        list.extend(points, (downsample(samples:where(zone):column "(y)", MAX_POINTS)))
      end
      boxes[indices[keys["(x)"]]] = {
        n = #sorted,
        low = inside[1],
        q1 = found.p25,
        median = found.median,
        q3 = found.p75,
        high = inside[#inside],
        points = list.filter(points, function(point) return point > 0 or not model.y.log end),
      }
    end
    return { boxes = boxes }
  end)
end

---@param data moonstat.Frame|moonstat.Samples
---@param options moonstat.ChartOptions?
---@param whole moonstat.Frame? of all the panels, which get the same bins
---@return moonstat.ChartModel
function models.histogram(data, options, whole)
  local plot = plots.start("histogram", data, options, { "x" })
  local model, log = plot.model, plot.options.log_x
  model.x = plots.numeric_axis(plot, "x")
  model.y = { label = plot.options.y_label or "samples", log = plot.options.log_y }
  chart_options.apply(model.y, "y", plot.options)
  local position = { ["(x)"] = log and col("(x)"):log() or col "(x)" }
  plot.frame = plot.frame:derive(position)
  local all = whole and plots.drawable(list.merge(plot, { frame = whole }), "x"):derive(position)
    or plot.frame
  local range = stats.describe(all:column "(x)", { "min", "max" })
  local by_rice_rule = math.ceil(2 * (#all) ^ (1 / 3))
  local bins = plot.options.bins or math.min(by_rice_rule, 60)
  if bins < 1 or bins > 10000 then errors.misuse "the number of bins should be from 1 to 10,000" end
  local step = (range.max - range.min) / bins
  if step == math.huge then errors.misuse "the values span too wide a range for a histogram" end
  if step == 0 then
    bins, step = 1, range.min ~= 0 and math.abs(range.min) / 10 or 1
    range.min = range.min - step / 2
  end
  model.edges = {}
  for index = 0, bins do
    model.edges[index + 1] = log and math.exp(range.min + index * step) or range.min + index * step
  end
  return by_series(plot, function(part)
    local counts = columns.constant(0, bins):values()
    local binned =
      part:derive { ["(bin)"] = ((col "(x)" - range.min) / step):floor():min(bins - 1) + 1 }
    for row in binned:group_by("(bin)"):summarize("(x)", { "n" }):rows() do
      counts[row["(bin)"]] = row.n
    end
    return { y = counts }
  end)
end

---@param data moonstat.Frame|moonstat.Samples
---@param options moonstat.ChartOptions?
---@return moonstat.ChartModel
function models.cdf(data, options)
  local plot = plots.start("cdf", data, options, { "x" })
  plot.model.x = plots.numeric_axis(plot, "x")
  plot.model.y = { label = plot.options.y_label or "share of samples" }
  chart_options.apply(plot.model.y, "y", plot.options)
  return by_series(plot, function(part)
    local x, y = downsample(part:select("(x)"):sort("(x)"):column "(x)", MAX_STEPS)
    while plot.model.x.log and x[1] <= 0 do
      table.remove(x, 1)
      table.remove(y, 1)
    end
    return { x = x, y = y }
  end)
end

---@param frame moonstat.Frame
---@param options moonstat.ChartOptions
---@return moonstat.ChartModel
function models.heatmap(frame, options)
  local plot = plots.start("heatmap", frame, options, { "x", "y", "value" })
  local model = plot.model
  local function ordered(key) -- numbers are sorted, and text keeps its order
    local names = frames.names_in(options[key])
    if columns.is_numeric(frame:column(names[1])) then plot.frame = plot.frame:sort(names) end
    return plots.categorise(plot, key)
  end
  model.categories, model.x = ordered "x", plots.category_axis(plot, "x")
  plot.frame = frame
  model.rows, model.y = ordered "y", plots.category_axis(plot, "y")
  plots.categorise(plot, "x")
  model.value, model.cells =
    plots.numeric_axis(plot, "value"), list.map(model.rows, function() return {} end)
  local column_of, row_of = indices_of(model.categories), indices_of(model.rows)
  for cell in plot.frame:group_by("(x)", "(y)"):summarize("(value)", { "mean" }):rows() do
    model.cells[row_of[cell["(y)"]]][column_of[cell["(x)"]]] = cell.mean
  end
  return model
end

models.forest = forest_model

---@param ranges table[]
---@return string[] # the most time first
local function ranked_labels(ranges)
  local totals = {}
  for _, range in ipairs(ranges) do
    totals[range.label] = (totals[range.label] or 0.0) + range.finish - range.start
  end
  local labels = list.sorted_keys(totals)
  table.sort(labels, function(left, right)
    if totals[left] ~= totals[right] then return totals[left] > totals[right] end
    return left < right
  end)
  return labels
end

---@param frame moonstat.Frame
---@param options moonstat.ChartOptions
---@return moonstat.ChartModel
function models.timeline(frame, options)
  local plot = plots.start("timeline", frame, options, { "start", "finish", "label" })
  local model, axis = plot.model, plots.numeric_axis(plot, "start", { "finish" })
  model.x = { label = options.x_label or "time", unit = axis.unit }
  model.y = { label = options.y_label or "" }
  local started = #plot.frame
  plot.frame = plot.frame:where(col "(finish)")
  if #plot.frame == 0 then errors.misuse "there is nothing to draw: no range has an end" end
  if #plot.frame < started then
    local unfinished = text.count(started - #plot.frame, "range")
    diagnostics.note(("the chart leaves out %s with no end"):format(unfinished))
  end
  if #plot.frame > MAX_RANGES then
    local shown, all = text.group_digits(tostring(MAX_RANGES)), text.count(#plot.frame, "range")
    diagnostics.note(("the chart shows the longest %s of %s"):format(shown, all))
    local lengths = plot.frame:derive { ["(length)"] = col "(finish)" - col "(start)" }
    plot.frame = lengths:sort("-(length)"):head(MAX_RANGES)
  end
  plot.frame = plot.frame:sort(list.union(list.of(options.by), { "(start)" }))
  local names = plots.categorise(plot, "by")
  local indices = indices_of(names)
  model.lanes, model.ranges =
    list.map(names, function(name) return { name = name, depth = 1 } end), {}
  local shown = plot.frame:select(
    list.union({ "(by)", "(start)", "(finish)", options.label }, { options.depth })
  )
  for row, number in shown:rows() do
    local lane, depth =
      indices[row["(by)"]], math.tointeger(options.depth and row[options.depth]) or 0
    model.lanes[lane].depth = math.max(model.lanes[lane].depth, depth + 1)
    model.ranges[number] = {
      lane = lane,
      depth = depth,
      start = row["(start)"],
      finish = row["(finish)"],
      label = tostring(row[options.label] or ""),
    }
  end
  model.labels = ranked_labels(model.ranges)
  return model
end

return models
