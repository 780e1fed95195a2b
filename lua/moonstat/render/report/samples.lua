-- The samples of each series on a scale of its own, with a strip for each side.
local by_importance = require "moonstat.render.importance"
local col = require("moonstat.frame.expression").column
local html = require "moonstat.render.report.html"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local scales = require "moonstat.render.chart.scales"
local series = require "moonstat.frame.series"
local strips = require "moonstat.render.report.strips"
local text = require "moonstat.util.text"
local units = require("moonstat.util.units").public

-- A strip has its share of the page's dots, within these bounds.
local MAX_SERIES, PAGE_DOTS, MIN_DOTS, MAX_DOTS = 5000, 100000, 10, 200
local WIDE_SPAN, GOLDEN_RATIO = 20, 0.6180339887

---@class moonstat.SampleStrip
---@field side string?
---@field verdict string?
---@field first integer the row of its least sample
---@field n integer
---@field median number

---@class moonstat.SampledSeries
---@field row table with its keys
---@field strips moonstat.SampleStrip[]
---@field rank number of its worst verdict

---Numbers the series and the sides in the order in which they come.
---@param frame moonstat.Frame
---@param keys string[]
---@param name string
---@return moonstat.Frame
local function numbered(frame, keys, name)
  local rows = frame:group_by():number "(row)"
  return rows:group_by(keys):annotate { { "(row)", "min", as = name } }
end

---@param comparison moonstat.Frame?
---@param keys string[]
---@return fun(row: table, side: string?): string?, integer? # a verdict, and its rank
local function verdicts_of(comparison, keys)
  local verdicts, ranks = {}, {}
  local function key_of(row, side)
    local cells = list.map(keys, function(key) return naming.value(row[key]) end)
    return table.concat(cells, "\0") .. "\0" .. (side or "")
  end
  if comparison then
    for row, rank in by_importance(comparison):rows() do
      local key = key_of(row, row.candidate)
      verdicts[key], ranks[key] = row.verdict, rank
    end
  end
  return function(row, side)
    local key = key_of(row, side)
    return verdicts[key], ranks[key]
  end
end

---@param sorted moonstat.Frame by series, side and value
---@param keys string[]
---@param options moonstat.SamplesOptions
---@return moonstat.SampledSeries[] # those with repeated samples, in the order of their verdicts
local function series_in(sorted, keys, options)
  local by, verdict_of = options.by, verdicts_of(options.comparison, keys)
  local found, first = {}, 1
  local groups = sorted:group_by("(series)", keys, list.of(by))
  for row in groups:summarize("value", { "n", "median" }):rows() do
    local own, strip = found[#found], { first = first, n = row.n, median = row.median }
    if not own or own.row["(series)"] ~= row["(series)"] then
      own = { row = row, strips = {}, rank = math.huge }
      found[#found + 1] = own
    end
    if by then -- a side is not part of the series' name
      strip.side, row[by] = row[by] == nil and "(missing)" or naming.value(row[by]), nil
    end
    local verdict, rank = verdict_of(row, strip.side)
    strip.verdict, own.rank = verdict, math.min(own.rank, rank or math.huge)
    own.is_repeated, first = own.is_repeated or row.n > 1, first + row.n
    table.insert(own.strips, strip)
  end
  found = list.filter(found, function(own) return own.is_repeated end)
  table.sort(found, function(left, right)
    if left.rank ~= right.rank then return left.rank < right.rank end
    return left.row["(series)"] < right.row["(series)"]
  end)
  return found
end

---@param strip moonstat.SampleStrip
---@param values moonstat.Column
---@param scale moonstat.AxisScale
---@param unit string?
---@param max_dots integer
---@return string
local function strip_of(strip, values, scale, unit, max_dots)
  local marks, count = { strips.rule(scale, strip.median) }, math.min(strip.n, max_dots)
  for index = 0, count - 1 do
    local value = values[strip.first + index * (strip.n - 1) // math.max(count - 1, 1)]
    marks[#marks + 1] = ('<circle cx="%s" cy="%.0f" r="2.5">%s</circle>'):format(
      strips.x(scale, value),
      4 + (index * GOLDEN_RATIO + 0.5) % 1 * 20, -- even, and the same each time
      html.element("title", units.format(value, unit))
    )
  end
  local facts = ("%smedian %s, n = %d%s"):format(
    strip.side and strip.side .. ": " or "",
    units.format(strip.median, unit),
    strip.n,
    count < strip.n and (" (%d drawn, at even ranks)"):format(count) or ""
  )
  return ("<p>%s%s</p>%s"):format(
    html.element("span", facts),
    strips.verdict(strip.verdict),
    strips.strip("strip " .. (strips.VERDICT_CLASSES[strip.verdict] or ""), marks)
  )
end

---@param own moonstat.SampledSeries
---@param values moonstat.Column
---@param parameters string[]
---@param max_dots integer
---@return string
local function panel_of(own, values, parameters, max_dots)
  local row = own.row
  local axis = { label = row.metric or "value", unit = row.unit }
  local extent = scales.extent(axis)
  for _, strip in ipairs(own.strips) do
    extent:include(values[strip.first], values[strip.first + strip.n - 1])
  end
  axis.log = extent.low > 0 and extent.high > WIDE_SPAN * extent.low
  local scale, name = strips.scale(extent), naming.label(row, parameters)
  local function draw(strip) return strip_of(strip, values, scale, row.unit, max_dots) end
  return ('<figure>%s<div class="area">%s%s</div>%s</figure>\n'):format(
    html.element(
      "figcaption",
      (name ~= "" and name .. " · " or "") .. scale.title .. (scale.log and ", log scale" or ""),
      "label"
    ),
    strips.grid(scale),
    table.concat(list.map(own.strips, draw)),
    strips.axis(scale)
  )
end

---@param measurements moonstat.Frame
---@param options moonstat.SamplesOptions
---@return string
return function(measurements, options)
  local keys = list.without(series.keys(measurements), list.of(options.by))
  local samples = measurements:where(col("statistic"):is_missing() & col "value")
  local finite = samples:where(col("value"):abs():lt(math.huge))
  local sorted = numbered(numbered(finite, keys, "(series)"), list.of(options.by), "(side)"):sort(
    "(series)",
    "(side)",
    "value"
  )
  local found = series_in(sorted, keys, options)
  if not found[1] then return "" end

  local shown, strip_count = table.move(found, 1, MAX_SERIES, 1, {}), 0
  for _, own in ipairs(shown) do
    strip_count = strip_count + #own.strips
  end
  local max_dots = math.max(math.min(PAGE_DOTS // strip_count, MAX_DOTS), MIN_DOTS)
  local parameters = naming.varying_parameters(measurements)
  local function draw(own) return panel_of(own, sorted:column "value", parameters, max_dots) end
  local notes = { "each series has a scale of its own. A dot is a sample, and a line the median" }
  local function note(count, what)
    notes[#notes + 1] = count > 0
        and ("left out: %s %s"):format(text.group_digits(tostring(count)), what)
      or nil
  end
  note(#measurements:group_by(keys) - #found, "series with no repeated samples")
  note(#samples - #finite, "of the samples, for being infinite")
  note(#found - #shown, "series for lack of room; --where picks others")
  local panels = table.concat(list.map(shown, draw))
  return html.filtered(
    "samples",
    html.notes(notes) .. '<div class="items">\n' .. panels .. "</div>"
  )
end
