-- The steps that all models share: checking options, and turning columns into axes and categories.
local chart_options = require "moonstat.render.chart.options"
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local row_units = require "moonstat.frame.row_units"
local text = require "moonstat.util.text"
local units = require "moonstat.util.units"

local plots = {}

local col = expression.column

-- By kind and axis, the statistic that must be positive for a mark to show on a log axis.
local POSITION_STATISTIC =
  { bars = { y = "mean" }, lines = { y = "mean" }, box = { y = "median" }, cdf = { x = "max" } }

---The state of a model that is being built.
---@class moonstat.Plot
---@field frame moonstat.Frame
---@field options moonstat.ChartOptions
---@field model moonstat.ChartModel

---@param kind string
---@param data moonstat.Frame|moonstat.Samples
---@param options table?
---@param required string[]
---@return moonstat.Plot
function plots.start(kind, data, options, required)
  options = chart_options.check(options)
  if not frames.is(data) and (kind == "histogram" or kind == "cdf") then
    local samples = columns.of_samples(data --[[@as moonstat.Samples]])
    data, options.x = frames.new({ "value" }, { value = samples }, #samples), "value"
  end
  frames.expect(data, "what to draw")
  for _, name in ipairs(required) do
    if not options[name] then
      errors.misuse(("a chart of kind '%s' needs the option '%s'"):format(kind, name))
    end
  end
  -- Later, the frame has internal columns, which an error should not suggest.
  for _, name in ipairs(required) do
    frames.columns(data --[[@as moonstat.Frame]], frames.names_in(options[name]))
  end
  local model = list.merge(chart_options.page(options), { kind = kind })
  return { frame = data, options = options, model = model }
end

---@param name string
---@return string # `n` for the parameter `param.n`
local function without_prefix(name) return (name:gsub("^param%.", "")) end

---@param frame moonstat.Frame
---@param name string
---@return string label, string? unit
local function describe_column(frame, name)
  local label, unit = units.public.split_header(without_prefix(name))
  local declared = (frame.meta.units or {})[name]
  if declared ~= true then return label, declared or unit end
  frame = row_units.restored(frame)
  local all = frame:has "unit" and frame:select("unit"):distinct() or frames.from_rows {}
  if #all > 1 then
    errors.misuse(("column '%s' mixes units"):format(name), "pick one metric, with --metric")
  end
  local metrics = name == "value" and frame:has "metric" and columns.distinct(frame:column "metric")
    or {}
  return #metrics == 1 and metrics[1] or label, all[1] and all[1].unit
end

---@param plot moonstat.Plot
---@param option string
---@param unit string? that of the axis
---@return moonstat.Column
local function numbers_of(plot, option, unit)
  local name = (plot.options --[[@as table]])[option]
  local column, _, own_unit = plot.frame:column(name), describe_column(plot.frame, name)
  if not columns.is_numeric(column) then
    local message = "option '%s' needs numbers, but column '%s' holds %s"
    errors.misuse(message:format(option, name, columns.kind(column)))
  end
  if unit and own_unit and units.public.convert(1, own_unit) ~= units.public.convert(1, unit) then
    errors.misuse(("column '%s' is in %s, but its axis is in %s"):format(name, own_unit, unit))
  end
  return column
end

---@param times moonstat.Column
---@return number? # the smallest finite one, exact if they are integers
local function earliest(times)
  local known = frames.new({ "time" }, { time = times }, #times):where(col("time"):gt(-math.huge))
  return known:sort("time"):column("time")[1]
end

---The rows that an axis can show, with its values in their base unit as the column `(key)`. A mark
---that aggregates samples needs all of them, so a log axis keeps or drops them together.
---@param plot moonstat.Plot
---@param key string
---@param companions string[]? options that name columns in the same unit
---@return moonstat.Frame
function plots.drawable(plot, key, companions)
  local options, length =
    plot.options, --[[@as table]]
    #plot.frame
  local _, unit = describe_column(plot.frame, options[key])
  local scale, cells = units.scale(unit or ""), {}
  -- Timestamps would lose their last digits in seconds, so subtract the origin first.
  local origin = key == "start" and earliest(numbers_of(plot, key)) or 0
  for _, option in ipairs(list.union({ key }, companions)) do
    if options[option] then
      local column = numbers_of(plot, option, unit)
      column = columns.finite(core.arithmetic("-", column, columns.scalar(origin), length))
      column = core.arithmetic("*", column, columns.scalar(scale.factor), length)
      cells["(" .. option .. ")"] =
        core.arithmetic("shift", column, columns.scalar(scale.places), length)
    end
  end
  local name, statistic = "(" .. key .. ")", (POSITION_STATISTIC[plot.model.kind] or {})[key]
  local frame = frames.with(plot.frame, cells):where(col(name))
  if not options["log_" .. key] then return frame end
  if not statistic or options.row_order then return frame:where(col(name):gt(0)) end
  local marks = frame:group_by(list.union(key == "y" and { "(x)" } or {}, list.of(options.by)))
  return marks:annotate({ { name, statistic, as = "(position)" } }):where(col("(position)"):gt(0))
end

---The axis of a numeric column. Keeps only the drawable rows, and counts the others in a note.
---@param plot moonstat.Plot
---@param key "x"|"y"|"value"|"start"|"finish"
---@param companions string[]? options that name columns in the same unit
---@return moonstat.Axis
function plots.numeric_axis(plot, key, companions)
  local frame, options = plot.frame, plot.options --[[@as table]]
  errors.expect(options[key], "string", ("option '%s'"):format(key))
  local log, label, unit = options["log_" .. key], describe_column(frame, options[key])
  plot.frame = plots.drawable(plot, key, companions)
  if #plot.frame == 0 then
    local message = "there is nothing to draw: column '%s' has no %svalue"
    errors.misuse(message:format(options[key], log and "positive " or ""))
  end
  local present = #core.where(frame:column(options[key]))
  if present < #frame then
    local rows = text.count(#frame - present, "row")
    diagnostics.note(("the chart leaves out %s with no '%s'"):format(rows, options[key]))
  end
  if #plot.frame < present then
    local values = text.count(present - #plot.frame, "value")
    diagnostics.note(("the chart leaves out %s that its axis cannot show"):format(values))
  end
  local axis = { label = options[key .. "_label"] or label, name = label, log = log }
  axis.unit, axis.column_unit = unit and units.scale(unit).base, unit
  return chart_options.apply(axis, key, options, unit)
end

---@param frame moonstat.Frame
---@param names string[]
---@param is_named fun(value: any): boolean whether a value is shown as `name=value`
---@param missing string the label of a row with no value
---@return moonstat.Column
local function labels_of(frame, names, is_named, missing)
  return columns.apply(function(...)
    local parts = {}
    for index, name in ipairs(names) do
      local value = select(index, ...)
      if value ~= nil then
        local part = type(value) == "number" and core.format_number(value) or tostring(value)
        parts[#parts + 1] = is_named(value) and without_prefix(name) .. "=" .. part or part
      end
    end
    return (#parts > 0 or #names == 0) and table.concat(parts, " ") or missing
  end, frames.columns(frame, names), #frame)
end

---Labels each row from some columns, as the column `(key)`. Returns the distinct labels: those of
---the option `order`, and then the others as they come. `threads=4` answers to 4 there.
---@param plot moonstat.Plot
---@param key "x"|"y"|"by"|"facet"|"label"
---@return string[]
function plots.categorise(plot, key)
  local frame, names = plot.frame, frames.names_in((plot.options --[[@as table]])[key] or {})
  local has_title = #names == 1 and key ~= "by" and key ~= "facet"
  local missing = key == "label" and "" or "(missing)"
  local function is_named(value) return type(value) ~= "string" and not has_title end
  local labels = labels_of(frame, names, is_named, missing)
  -- Rows that differ must not be pooled under one label.
  if #names > 1 and #columns.distinct(labels) < #frame:group_by(names) then
    labels = labels_of(frame, names, function() return true end, missing)
  end
  plot.frame = frames.with(plot.frame, { ["(" .. key .. ")"] = labels })
  local distinct, first = columns.distinct(labels), {}
  local is_present = list.set(distinct)
  for _, value in ipairs(plot.options.order or {}) do
    local named = ("%s=%s"):format(without_prefix(names[1] or ""), value)
    first[#first + 1] = is_present[tostring(value)] and tostring(value)
      or is_present[named] and named
      or nil
  end
  return list.union(first, distinct)
end

---Calls `fill` with the rows of each series, and puts its result in the model.
---@param plot moonstat.Plot
---@param fill fun(part: moonstat.Frame): moonstat.ChartSeries
---@return moonstat.ChartModel
function plots.by_series(plot, fill)
  local names, parts = plots.categorise(plot, "by"), {}
  for part, keys in plot.frame:group_by("(by)"):frames() do
    parts[keys["(by)"]] = part
  end
  plot.model.series = list.map(
    names,
    function(name) return list.merge(fill(parts[name]), { name = name ~= "" and name or nil }) end
  )
  return plot.model
end

---The mean of `(y)` for each `(x)`, with the given bounds or else Student's interval.
---@param part moonstat.Frame
---@param index_of fun(x: any, number: integer): integer
---@return moonstat.ChartSeries
function plots.means_of(part, index_of)
  local series = { x = {}, y = {}, low = {}, high = {} }
  local points = frames.padded(part, { "(low)", "(high)" }):group_by("(x)"):summarize {
    { "(y)", "n" },
    { "(y)", "mean" },
    { "(y)", "stdev" },
    { "(low)", "min" },
    { "(high)", "max" },
  }
  for point, number in points:rows() do
    local index = index_of(point["(x)"], number)
    local margin = not part:has "(low)"
      and point.n > 1
      and core.welch(point, { mean = 0, stdev = 0, n = 2 }, 0.95).margin
    series.x[index], series.y[index] = point["(x)"], point.mean
    series.low[index] = margin and point.mean - margin or point.min
    series.high[index] = margin and point.mean + margin or point.max
  end
  return series
end

---@param plot moonstat.Plot
---@param key "x"|"y"
---@return moonstat.Axis
function plots.category_axis(plot, key)
  local options = plot.options --[[@as table]]
  if options[key .. "_limits"] or options[key .. "_ticks"] then
    errors.misuse(("the %s axis has categories, so it takes no limits or ticks"):format(key))
  end
  local names = list.map(list.of(options[key]), without_prefix)
  return { label = options[key .. "_label"] or table.concat(names, ", ") }
end

---@param items any[]
---@return table<any, integer>
function plots.indices_of(items)
  local indices = {}
  for index, item in ipairs(items) do
    indices[item] = index
  end
  return indices
end

---Spaces text values evenly along x: dates sorted, and others in order of appearance.
---@param plot moonstat.Plot
function plots.categorical_x(plot)
  local names = plots.categorise(plot, "x")
  local dates = list.filter(names, function(name) return name:find "^%d%d%d%d%-%d%d" ~= nil end)
  if #dates == #names then table.sort(names) end
  local indices = plots.indices_of(names)
  plot.frame =
    plot.frame:derive { ["(x)"] = col("(x)"):map(function(name) return indices[name] end) }
  plot.model.categories, plot.model.x = names, plots.category_axis(plot, "x")
end

return plots
