-- The models of charts of points on two axes: lines, scatter plots and rooflines.
local diagnostics = require "moonstat.util.diagnostics"
local direction = require "moonstat.input.direction"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local guides = require "moonstat.render.chart.guides"
local list = require "moonstat.util.list"
local plots = require "moonstat.render.chart.plots"
local stats = require "moonstat.stats.describe"
local text = require "moonstat.util.text"

local models = {}

local col = expression.column

-- Past this many points, a scatter plot keeps one in each cell of a grid, so outliers stay.
local MAX_POINTS, GRID_CELLS = 5000, 200

---@param kind string
---@param frame moonstat.Frame
---@param options moonstat.ChartOptions
---@return moonstat.Plot
local function start(kind, frame, options)
  local plot = plots.start(kind, frame, options, { "x", "y" })
  local x = options.x
  if type(x) == "string" and frame:column(x).type == "text" then
    plots.categorical_x(plot)
  else
    plot.model.x = plots.numeric_axis(plot, "x", { "x_low", "x_high" })
  end
  plot.model.y = plots.numeric_axis(plot, "y", { "low", "high" })
  if options.label then plots.categorise(plot, "label") end
  return plot
end

---A point for each row.
---@param part moonstat.Frame
---@return moonstat.ChartSeries
local function points_of(part)
  local series = { low = {}, high = {} }
  for _, key in ipairs { "x", "y", "low", "high", "x_low", "x_high", "label" } do
    if part:has("(" .. key .. ")") then series[key] = part:column("(" .. key .. ")"):values() end
  end
  return series
end

---@param model moonstat.ChartModel
---@param part moonstat.Frame
---@return moonstat.Frame
local function thinned(model, part)
  if #part <= MAX_POINTS then return part end
  local cells = {}
  for _, key in ipairs { "x", "y" } do
    local name = "(" .. key .. ")"
    local position = model[key].log and col(name):log() or col(name)
    local range = stats.describe(part:derive({ [name] = position }):column(name), { "min", "max" })
    local size = range.max > range.min and (range.max - range.min) / GRID_CELLS or 1
    cells[key .. " (cell)"] = ((position - range.min) / size):floor()
  end
  local kept = part:derive(cells):group_by("x (cell)", "y (cell)"):number "(row)"
  kept = kept:where(col("(row)"):eq(1))
  local message = "the chart leaves out %s that others would cover"
  if #kept < #part then diagnostics.note(message:format(text.count(#part - #kept, "point"))) end
  return kept
end

---Whether less is better: by the measurements' word, or else by the column's unit and name.
---@param plot moonstat.Plot
---@return boolean
local function is_cost(plot)
  local axis = plot.model.y
  local better = plot.options.y == "value" and frames.padded(plot.frame, { "better" })[1].better
    or direction.of(axis.name, axis.unit)
  if not better then
    local message =
      "'%s' is taken for a rate; if less is better, give it a unit such as (s), or use --lower"
    diagnostics.note(message:format(axis.name))
  end
  return better == "lower"
end

---@param plot moonstat.Plot
---@param fill fun(part: moonstat.Frame): moonstat.ChartSeries
---@return moonstat.ChartModel
local function with_guides(plot, fill)
  if plot.model.categories then return plots.by_series(plot, fill) end
  local options, fits, count = plot.options, {}, 0
  local falls = (options.ideal or guides.LAWS[options.fit]) and is_cost(plot)
  local model = plots.by_series(plot, function(part)
    count = count + 1
    local fit = options.fit and guides.fit(part, options.fit, falls)
    local series = fill(part)
    if fit then
      series.only, fits[#fits + 1] = "points", list.merge(fit, { owner = count })
    end
    return series
  end)
  local cost_exponent = options.ideal == "weak" and 0 or -1
  if options.ideal then guides.add_ideal(model, falls and cost_exponent or 1) end
  list.extend(model.series, fits)
  return model
end

---@param frame moonstat.Frame
---@param options moonstat.ChartOptions
---@return moonstat.ChartModel
function models.lines(frame, options)
  return with_guides(start("lines", frame, options), function(part)
    local series = options.row_order and points_of(part)
      or plots.means_of(part:sort "(x)", function(_, number) return number end)
    series.has_bars = options.error_bars or options.row_order or nil
    return series
  end)
end

---@param plot moonstat.Plot
---@return moonstat.ChartModel
local function scatter(plot)
  return with_guides(
    plot,
    function(part)
      return list.merge(points_of(thinned(plot.model, part)), { only = "points", has_bars = true })
    end
  )
end

---@param frame moonstat.Frame
---@param options moonstat.ChartOptions
---@return moonstat.ChartModel
function models.scatter(frame, options) return scatter(start("scatter", frame, options)) end

---@param frame moonstat.Frame
---@param options moonstat.ChartOptions
---@return moonstat.ChartModel
function models.roofline(frame, options)
  local plot = start("scatter", frame, list.merge(options, { log_x = true, log_y = true }))
  local model = scatter(plot)
  guides.add_roofs(model, options)
  return model
end

return models
