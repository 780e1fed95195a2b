-- What a forest plot shows, computed from a comparison.
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local plots = require "moonstat.render.chart.plots"
local text = require "moonstat.util.text"

---An interval that extends more than this factor beyond the ratios is clipped, with an arrow.
local MAX_OVERHANG = 4

---@class moonstat.ForestEntry
---@field label string
---@field ratio number
---@field low number?
---@field high number?
---@field verdict string
---@field tooltip string

---@param row table of a comparison
---@param label string
---@return moonstat.ForestEntry
local function entry_of(row, label)
  local entry = { label = label, ratio = row.ratio, verdict = row.verdict or "inconclusive" }
  local interval = ""
  if row.ratio_low and row.ratio_high then
    entry.low, entry.high = math.max(row.ratio_low, 0), row.ratio_high
    interval = (" (%.4g to %.4g)"):format(row.ratio_low, row.ratio_high)
  end
  entry.tooltip = ("%s: ratio %.4g%s, %s"):format(label, row.ratio, interval, entry.verdict)
  return entry
end

---@param entries moonstat.ForestEntry[]
---@return number[] # the ends of the axis
local function range_of(entries)
  local least, most = 0.99, 1.01
  for _, entry in ipairs(entries) do
    least, most = math.min(least, entry.ratio), math.max(most, entry.ratio)
  end
  local low, high = least, most
  for _, entry in ipairs(entries) do
    low, high = math.min(low, entry.low or 1), math.max(high, entry.high or 1)
  end
  return { math.max(low, least / MAX_OVERHANG), math.min(high, most * MAX_OVERHANG) }
end

---@param comparison moonstat.Frame
---@param options moonstat.LabelOptions?
---@return moonstat.ChartModel
return function(comparison, options)
  local plot = plots.start("forest", comparison, options, {})
  comparison:column "ratio"
  local function varies(name) return comparison:has(name) and #comparison:distinct(name) > 1 end
  local parameters = list.filter(comparison.meta.parameters or {}, varies)
  local suffixes = list.filter({ "metric", "candidate" }, varies)
  local is_named = varies "benchmark" or #parameters > 0 or #suffixes == 0
  local model, entries, left_out = plot.model, {}, {}
  for row in comparison:rows() do
    local parts = { is_named and row.benchmark and naming.label(row, parameters) or nil }
    list.extend(parts, list.map(suffixes, function(name) return row[name] end))
    local label = table.concat(parts[1] and parts or { row.metric }, " · ")
    if row.ratio and row.ratio > 0 and row.ratio < math.huge then
      table.insert(entries, entry_of(row, label))
    else
      table.insert(left_out, label)
    end
  end
  if not entries[1] then errors.misuse "there is nothing to draw: no series has a ratio" end
  if left_out[1] then
    local message = "the chart leaves out %s with no positive, finite ratio: %s"
    diagnostics.note(message:format(text.count(#left_out, "row"), text.names(left_out, 5)))
  end
  local first = comparison[1]
  local ratio = (varies "candidate" and "candidate" or first.candidate) .. " / " .. first.baseline
  model.entries, model.y = entries, { label = plot.options.y_label or "" }
  model.subject = (varies "metric" and "each metric" or first.metric)
    .. (not is_named and first.benchmark and " of " .. first.benchmark or "")
  model.x = {
    label = plot.options.x_label or (varies "metric" and ratio or first.metric .. ": " .. ratio),
    log = true,
    references = { { value = 1 } },
    shared = range_of(entries),
  }
  return model
end
