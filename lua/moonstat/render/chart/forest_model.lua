-- What a forest plot shows, computed from a comparison.
local col = require("moonstat.frame.expression").column
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local plots = require "moonstat.render.chart.plots"

---@param comparison moonstat.Frame
---@param options moonstat.LabelOptions?
---@return moonstat.ChartModel
return function(comparison, options)
  local plot = plots.start("forest", comparison, options, {})
  local model, shown = plot.model, comparison:where(col("ratio"):gt(0))
  if #shown == 0 then errors.misuse "there is nothing to draw: no series has a ratio" end
  local function varies(name) return shown:has(name) and #shown:distinct(name) > 1 end
  local parameters = list.filter(shown.meta.parameters or {}, varies)
  local named = varies "benchmark" or #parameters > 0 or not (varies "metric" or varies "candidate")
  local suffixes = list.filter({ "metric", "candidate" }, varies)
  model.entries = {}
  for row, number in shown:rows() do
    local parts = { named and row.benchmark and naming.label(row, parameters) or nil }
    list.extend(
      parts,
      list.map(
        #parts + #suffixes > 0 and suffixes or { "metric" },
        function(name) return row[name] end
      )
    )
    local low = row.ratio_low and row.ratio_low > 0 and row.ratio_low or nil
    model.entries[number] = {
      label = table.concat(parts, " · "),
      ratio = row.ratio,
      low = low,
      high = low and row.ratio_high,
      verdict = row.verdict or "inconclusive",
    }
  end
  local ratio = (varies "candidate" and "candidate" or shown[1].candidate)
    .. " / "
    .. shown[1].baseline
  model.x = {
    label = plot.options.x_label or (varies "metric" and ratio or shown[1].metric .. ": " .. ratio),
    log = true,
  }
  model.y, model.x.references = { label = plot.options.y_label or "" }, { { value = 1 } }
  return model
end
