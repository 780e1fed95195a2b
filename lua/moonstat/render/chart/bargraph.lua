-- Bars as input for bargraph.pl, Derek Bruening's front end to gnuplot.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

-- The format has no escapes. Any line with `=` is a directive, `;` is our separator, and labels end
-- up in gnuplot's strings, where quotes and backslashes are special and backquotes run commands.
local REPLACEMENTS = { ["="] = ":", [";"] = ",", ['"'] = "'", ["`"] = "'", ["\\"] = "/" }

---@param name string
---@return string
local function sanitize(name)
  local label = text.printable(name):gsub('[=;"`\\]', REPLACEMENTS):match "^%s*(.-)%s*$"
  return label == "" and "-" or label
end

---Sanitized, unique labels: in bargraph.pl, a row overwrites an earlier one with the same label.
---@param names string[]
---@return string[]
local function labels_of(names)
  local taken = {}
  return list.map(names, function(name)
    local label, number = sanitize(name), 1
    while taken[label] do
      number = number + 1
      label = ("%s (%d)"):format(sanitize(name), number)
    end
    taken[label] = true
    return label
  end)
end

---@param value number
---@return string # with no exponent
local function decimal(value)
  local formatted = core.format_number(value)
  local exponent = tonumber(formatted:match "[eE]([-+]?%d+)$")
  if not exponent then return formatted end
  local digits = #formatted:match("^[^eE]*"):gsub("%D", "")
  return ("%." .. math.min(math.max(digits - 1 - exponent, 0), 99) .. "f"):format(value)
end

---Adds a row for each category. A missing value is an empty cell, which draws no bar; in a stack
---it is 0, because the bars above it stand on it.
---@param lines string[]
---@param model moonstat.ChartModel
---@param value_of fun(series: moonstat.ChartSeries, index: integer): number?
local function add_rows(lines, model, value_of)
  for index, label in ipairs(labels_of(model.categories)) do
    local cells = { (label:gsub("^#", " #")) } -- not a comment; bargraph.pl strips the space
    for _, series in ipairs(model.series) do
      local value = value_of(series, index)
      cells[#cells + 1] = value and decimal(value) or model.stacked and "0" or " "
    end
    lines[#lines + 1] = table.concat(cells, ";")
  end
end

---@param series moonstat.ChartSeries
---@param index integer
---@return number? # bargraph.pl's error bars are symmetric
local function margin_of(series, index)
  local low, high = series.low[index], series.high[index]
  return low and high and (high - low) / 2
end

---A logarithmic axis starts at 1 unless it is told otherwise, and hides what is under that.
---@param model moonstat.ChartModel
---@return number # a power of ten below every bar
local function lowest_power(model)
  local least = math.huge
  for _, series in ipairs(model.series) do
    for _, value in pairs(series.y) do
      least = math.min(least, value)
    end
  end
  return assert(tonumber("1e" .. math.ceil(math.log(least, 10)) - 1))
end

---@param model moonstat.ChartModel
---@return string
return function(model)
  if model.kind ~= "bars" then
    errors.misuse(
      ("bargraph.pl draws only bars, and this chart is of kind '%s'"):format(model.kind),
      "write it as .svg, .pdf or .png"
    )
  end
  local lines, y = {}, model.y
  local function add(line) lines[#lines + 1] = line end
  if model.series[1].name then
    local names = labels_of(list.map(model.series, function(series) return series.name or "" end))
    add((model.stacked and "=stacked;" or "=cluster;") .. table.concat(names, ";"))
  end
  if model.title then add("title=" .. sanitize(model.title)) end
  if model.x.label ~= "" then add("xlabel=" .. sanitize(model.x.label)) end
  add("ylabel=" .. sanitize(y.unit and ("%s (%s)"):format(y.label, y.unit) or y.label))
  add "yformat=%g"
  if y.log then add "logscaley=10" end
  local min = y.min or y.log and lowest_power(model)
  if min then add("min=" .. decimal(min)) end
  if y.max then add("max=" .. decimal(y.max)) end
  for _, reference in ipairs(y.references or {}) do
    add("horizline=" .. decimal(reference.value))
  end
  add "=table;"
  add_rows(lines, model, function(series, index) return series.y[index] end)
  local bounded = list.filter(model.series, function(series) return next(series.low) end)
  if #bounded > 0 and not model.stacked then
    add "=yerrorbars;"
    add_rows(lines, model, function(series, index) return margin_of(series, index) or 0 end)
  end
  return table.concat(lines, "\n") .. "\n"
end
