-- A chart of all the series of each metric, as `chart.auto` chooses it.
local choose = require "moonstat.render.chart.choose"
local col = require("moonstat.frame.expression").column
local compose = require "moonstat.render.chart.compose"
local diagnostics = require "moonstat.util.diagnostics"
local figure = require "moonstat.render.report.figure"
local html = require "moonstat.render.report.html"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local series = require "moonstat.frame.series"
local text = require "moonstat.util.text"

local MAX_CHARTS, MAX_SERIES = 12, 40

---Where sides are lines, each series has a panel, since a line would pool them.
---@param part moonstat.Frame of one metric
---@param by string?
---@return moonstat.AutoOptions
local function options_for(part, by)
  local _ <close> = diagnostics.record(true)
  local kind, _, options = choose(part, { by = by })
  local others = list.without(series.keys(part), { options.x, by })
  local facet = by and kind == "lines" and naming.varying_parameters(part, others) or {}
  return facet[1] and { by = by, x = options.x, facet = facet } or { by = by }
end

---@param part moonstat.Frame of one metric
---@param metric string
---@param by string?
---@return string
local function overview(part, metric, by)
  local count = #part:distinct(list.without(series.keys(part), list.of(by)))
  local finite = part:where(col("value"):abs():lt(math.huge))
  if #finite:where "statistic == nil or statistic == 'mean' or statistic == 'median'" == 0 then
    return html.notes {
      ("there is no chart of %s, which has no finite sample or mean"):format(metric),
    }
  elseif count > MAX_SERIES then
    local message = "there is no chart of all %s series of %s; --where selects fewer"
    return html.notes { message:format(text.group_digits(tostring(count)), metric) }
  end
  local recorded <close> = diagnostics.record(true)
  if #finite < #part then
    diagnostics.note("the chart leaves out " .. text.count(#part - #finite, "infinite value"))
  end
  local kind, shown, options = choose(finite, options_for(finite, by))
  -- Such boxes would say less than the samples on their own scales.
  if kind == "box" and (count == 1 or options.log_y) then return "" end
  local model = compose.chart(kind, shown, options)
  model.notes = recorded.notes
  return figure.html(model)
end

---@param measurements moonstat.Frame
---@param by string?
---@return string
return function(measurements, by)
  local metrics, parts = measurements:where(col "value"):group_by("metric", "unit"), {}
  for part, keys in metrics:frames() do
    if #parts == MAX_CHARTS then
      local message = "there are charts for the first %d of %d metrics; --metric selects others"
      parts[#parts + 1] = html.notes { message:format(MAX_CHARTS, #metrics) }
      break
    end
    parts[#parts + 1] = overview(part, keys.metric, by)
  end
  return table.concat(parts)
end
