-- Charts made of others: facets, figures and layers.
local appearance = require "moonstat.render.chart.appearance"
local chart_options = require "moonstat.render.chart.options"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local plain_models = require "moonstat.render.chart.models"
local plots = require "moonstat.render.chart.plots"
local text = require "moonstat.util.text"
local xy_models = require "moonstat.render.chart.xy_models"

local compose = {}

local MAX_PANELS = 36

---@param axis moonstat.Axis
---@param value number?
---@return boolean
local function is_outside(axis, value)
  return value ~= nil and (value < (axis.min or value) or value > (axis.max or value))
end

---How many points, bars and bins the limits of the axes cut off.
---@param model moonstat.ChartModel
---@return integer
local function count_outside(model)
  local count, stacks = 0, {}
  if not (model.x.min or model.x.max or model.y.min or model.y.max) then return 0 end
  for _, series in ipairs(model.series or {}) do
    for index, y in pairs(not series.role and series.y or {}) do
      local x = (series.x or y > 0 and model.edges or {})[index]
      if model.stacked then
        y = y + (stacks[index] or 0)
        stacks[index] = y
      end
      count = count + ((is_outside(model.x, x) or is_outside(model.y, y)) and 1 or 0)
    end
    for _, box in pairs(series.boxes or {}) do
      count = count + #list.filter(box.points, function(y) return is_outside(model.y, y) end)
    end
  end
  return count
end

---@param build fun(frame: moonstat.Frame, options: moonstat.ChartOptions): moonstat.ChartModel
---@param frame moonstat.Frame
---@param options moonstat.ChartOptions
---@return moonstat.ChartModel[]
local function facets(build, frame, options)
  frames.expect(frame, "what to draw")
  local plot, panels = { frame = frame, options = options, model = {} }, {}
  local names = plots.categorise(plot, "facet")
  if #names > MAX_PANELS then
    diagnostics.note(("the chart shows the first %d of %d panels"):format(MAX_PANELS, #names))
  end
  local own = list.merge(options)
  for key in pairs(chart_options.FIGURE) do
    own[key] = nil
  end
  for index = 1, math.min(#names, MAX_PANELS) do
    local part = plots.rows_named(plot.frame, "(facet)", names[index])
    panels[index] = build(part, list.merge(own, { title = names[index] }))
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
  appearance.assign(panels, options)
  local outside = 0
  for _, panel in ipairs(panels) do
    outside = outside + count_outside(panel)
  end
  if outside > 0 then
    diagnostics.note(("the limits of the axes cut off %s"):format(text.count(outside, "value")))
  end
  if not options.facet then return panels[1] end
  return list.merge(chart_options.page(options), { kind = "figure", panels = panels })
end

---@param charts moonstat.Chart[]
---@param what string
---@return moonstat.ChartModel[] # with the panels of a figure in its place
local function models_of(charts, what)
  errors.expect(charts, "table", "the charts")
  local models = {}
  for _, chart in ipairs(charts) do
    if type(chart) ~= "table" or not chart.model or chart.model.kind == "flame" then
      errors.misuse(("%s is made of charts with axes"):format(what))
    end
    list.extend(models, chart.model.panels or { chart.model })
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
  local model, names, renamed = list.merge(models[1], { series = {}, appearances = {} }), {}, {}
  local are_different = #list.union(list.map(models, function(layer) return layer.y.name end)) > 1
  for _, layer in ipairs(models) do
    if layer.kind ~= "lines" and layer.kind ~= "scatter" or #models > #charts then
      errors.misuse "layers are lines, scatter plots or rooflines, without facets"
    elseif categories_of(layer) ~= categories_of(model) then
      errors.misuse "the layers have different categories on their x axes"
    end
    local offset = #model.series
    for index, series in ipairs(layer.series) do
      series = list.merge(series, { owner = series.owner and series.owner + offset })
      if are_different and not (series.name or series.role) then
        series.name, renamed[#renamed + 1] = layer.y.name, offset + index
      end
      names[#names + 1] = not series.role and series.name or nil
      model.series[offset + index] = series
      model.appearances[offset + index] = appearance.of(layer, index)
    end
  end
  for _, index in ipairs(renamed) do
    appearance.rename(model, index, names)
  end
  model.x, model.y = common_axis(models, "x"), common_axis(models, "y")
  model.notes = notes_of(charts)
  return model
end

return compose
