-- Charts made of others: facets, figures and layers.
local appearance = require "moonstat.render.chart.appearance"
local chart_options = require "moonstat.render.chart.options"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local limits = require "moonstat.render.chart.limits"
local list = require "moonstat.util.list"
local plain_models = require "moonstat.render.chart.models"
local plots = require "moonstat.render.chart.plots"
local text = require "moonstat.util.text"
local xy_models = require "moonstat.render.chart.xy_models"

local compose = {}

local col, MAX_PANELS = expression.column, 36

---Makes a model of some data. For a panel that shares x, `whole` has the rows of all the panels.
---@alias moonstat.Build fun(data: any, options: table, whole: moonstat.Frame?): moonstat.ChartModel

---The options of a panel, which keep series and categories in one order throughout.
---@param plot moonstat.Plot
---@return moonstat.ChartOptions
local function panel_options(plot)
  local options, x = list.merge(plot.options), frames.names_in(plot.options.x or {})[1]
  for key in pairs(chart_options.FIGURE) do
    options[key] = nil
  end
  local has_categories = x and plot.frame:column(x).type == "text"
  options.order = list.union(
    options.order,
    plots.categorise(plot, "by"),
    has_categories and plots.categorise(plot, "x") or nil
  )
  return options
end

---@param build moonstat.Build
---@param frame moonstat.Frame
---@param options moonstat.ChartOptions
---@return moonstat.ChartModel[]
local function facets(build, frame, options)
  frames.expect(frame, "what to draw")
  local plot, panels = { frame = frame, options = options, model = {} }, {}
  local own, all = panel_options(plot), plots.categorise(plot, "facet")
  local values = frames.names_in(options.value or options.y or options.x or "(facet)")[1]
  local filled = plot.frame:where(~col(values):is_missing()):distinct("(facet)"):column "(facet)"
  local empty = list.without(all, filled:values())
  if empty[1] then
    diagnostics.note("the chart leaves out the panels with no value: " .. text.names(empty))
  end
  local names = list.without(all, empty)
  if #names > MAX_PANELS then
    diagnostics.note(("the chart shows the first %d of %d panels"):format(MAX_PANELS, #names))
  end
  local whole = options.share ~= "y" and options.share ~= "none" and frame or nil
  for index = 1, math.min(#names, MAX_PANELS) do
    local part = plot.frame:where(col("(facet)"):eq(names[index]))
    panels[index] = build(part, list.merge(own, { title = names[index] }), whole)
  end
  return panels
end

---The model of one chart, or of its facets.
---@param kind string
---@param data moonstat.Frame|moonstat.Samples
---@param given moonstat.ChartOptions?
---@return moonstat.ChartModel
function compose.chart(kind, data, given)
  local build = plain_models[kind] or xy_models[kind]
  local options = chart_options.check(given)
  local panels = options.facet and facets(build, data --[[@as moonstat.Frame]], options)
    or { build(data, options) }
  if not panels[1] then errors.misuse "there is nothing to draw: there are no rows" end
  local has_curves = (panels[1].kind == "lines" or panels[1].kind == "scatter")
    and not panels[1].categories
  if (options.fit or options.ideal) and not has_curves then
    diagnostics.note "fits and ideal scaling are drawn only for lines or points over numbers"
  end
  appearance.assign(panels, options)
  limits.note(panels)
  if not options.facet then return panels[1] end
  return list.merge(chart_options.page(options), { kind = "figure", panels = panels })
end

---@param charts moonstat.Chart[]
---@param what string
---@return moonstat.ChartModel[] # copies, with the panels of a figure in its place
local function models_of(charts, what)
  errors.expect(charts, "table", "the charts")
  local models = {}
  for _, chart in ipairs(charts) do
    if type(chart) ~= "table" or not chart.model or chart.model.kind == "flame" then
      errors.misuse(("%s is made of charts with axes"):format(what))
    end
    for _, model in ipairs(chart.model.panels or { chart.model }) do
      local series = model.series and list.map(model.series, list.merge)
      models[#models + 1] = list.merge(model, { series = series })
    end
  end
  if not models[1] then errors.misuse(what .. " needs a list of charts") end
  return models
end

---@param charts moonstat.Chart[]
---@return string[]
local function notes_of(charts)
  local notes = {}
  for _, chart in ipairs(charts) do
    list.extend(notes, chart.model.notes)
  end
  return notes
end

---@param charts moonstat.Chart[]
---@param given moonstat.FigureOptions?
---@return moonstat.ChartModel
function compose.figure(charts, given)
  local page = chart_options.page(chart_options.check(given, chart_options.FIGURE))
  local panels = models_of(charts, "a figure")
  appearance.unify(panels)
  return list.merge(page, { kind = "figure", panels = panels, notes = notes_of(charts) })
end

---The axis of the first layer, with the reference lines of all.
---@param models moonstat.ChartModel[]
---@param key "x"|"y"
---@return moonstat.Axis
local function common_axis(models, key)
  local axis, references = {}, {}
  for _, model in ipairs(models) do
    local own = model[key]
    if own.unit and own.unit ~= (axis.unit or own.unit) then
      errors.misuse(("the layers have %s in %s and in %s"):format(key, axis.unit, own.unit))
    end
    axis = list.merge(own, axis)
    list.extend(references, own.references)
  end
  return list.merge(axis, { references = references })
end

---Where the layers show different columns, a series without a name takes that of its column.
---@param charts moonstat.Chart[]
---@return moonstat.ChartModel
function compose.layers(charts)
  local models = models_of(charts, "a layered chart")
  local function categories_of(layer) return table.concat(layer.categories or {}, "\0") end
  local model = list.merge(models[1], { series = {} })
  local are_different = #list.union(list.map(models, function(layer) return layer.y.name end)) > 1
  for _, layer in ipairs(models) do
    if layer.kind ~= "lines" and layer.kind ~= "scatter" or #models > #charts then
      errors.misuse "layers are lines, scatter plots or rooflines, without facets"
    elseif categories_of(layer) ~= categories_of(model) then
      errors.misuse "the layers have different categories on their x axes"
    end
    local offset = #model.series
    for _, series in ipairs(layer.series) do
      series.owner = series.owner and series.owner + offset
      if are_different and not series.role then series.name = series.name or layer.y.name end
      table.insert(model.series, series)
    end
  end
  model.x, model.y = common_axis(models, "x"), common_axis(models, "y")
  model.notes = notes_of(charts)
  appearance.unify { model }
  limits.note { model }
  return model
end

return compose
