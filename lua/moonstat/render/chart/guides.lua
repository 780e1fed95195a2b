-- The lines that accompany data: ideal scaling, fitted curves and roofs.
local chart_options = require "moonstat.render.chart.options"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local fits = require "moonstat.stats.fits"
local list = require "moonstat.util.list"
local stats = require "moonstat.stats.describe"
local units = require("moonstat.util.units").public

local guides = {}

---The fits that depend on which way is better.
guides.LAWS = list.set { "amdahl", "usl" }

local col, STEPS = expression.column, 64

---@param first number
---@param last number
---@param curve fun(x: number): number
---@return moonstat.ChartSeries
local function sampled(first, last, curve)
  local series = { x = {}, y = {}, low = {}, high = {}, only = "line" }
  for step = 0, STEPS do
    local share = step / STEPS
    local x = first > 0 and first * (last / first) ^ share or first + (last - first) * share
    x = step < STEPS and x or last
    series.x[step + 1], series.y[step + 1] = x, curve(x)
  end
  return series
end

---Adds perfect scaling from each series' first point. Series that start alike share a grey line.
---@param model moonstat.ChartModel
---@param exponent integer of x: 1 for a rate, -1 for a time, and 0 for a time under weak scaling
function guides.add_ideal(model, exponent)
  local by_start, ideals, last = {}, {}, 0
  for _, series in ipairs(model.series) do
    last = math.max(last, stats.max(series.x) or 0)
  end
  for index, series in ipairs(model.series) do
    local x, y = series.x[1], series.y[1]
    for point, other in ipairs(series.x) do
      if other < x then
        x, y = other, series.y[point]
      end
    end
    local key = ("%.9g %.9g"):format(x, y)
    if by_start[key] then
      by_start[key].owner = nil
    elseif x > 0 and not series.role then
      local line = sampled(x, last, function(at) return y * (at / x) ^ exponent end)
      by_start[key] = list.merge(line, { name = "ideal", role = "ideal", owner = index })
      ideals[#ideals + 1] = by_start[key]
    elseif not series.role then
      diagnostics.note "there is no ideal line for a series whose x is not positive"
    end
  end
  if #ideals == 1 then ideals[1].owner = nil end
  list.extend(model.series, ideals)
end

---@param part moonstat.Frame
---@param degree integer
---@return fun(x: number): number
local function polynomial(part, degree)
  -- Far from zero, as timestamps are, the powers of x could not be told apart.
  local centre = stats.mean(part:column "(x)") or 0
  local offsets = part:derive({ ["(x)"] = col "(x)" - centre }):column "(x)"
  local terms = fits.fit_polynomial(offsets, part:column "(y)", degree).coefficients
  return function(x) return terms[1] + terms[2] * (x - centre) + (terms[3] or 0) * (x - centre) ^ 2 end
end

---@param part moonstat.Frame
---@return moonstat.Column
local function inverse(part) return part:derive({ ["(y)"] = 1 / col "(y)" }):column "(y)" end

---@type table<string, fun(part: moonstat.Frame, exponent: integer): fun(x: number): number>
local FITS = {}

function FITS.linear(part) return polynomial(part, 1) end

function FITS.quadratic(part) return polynomial(part, 2) end

function FITS.power(part)
  local line = polynomial(part:derive { ["(x)"] = col("(x)"):log(), ["(y)"] = col("(y)"):log() }, 1)
  return function(x) return math.exp(line(math.log(x))) end
end

function FITS.amdahl(part, exponent)
  local law = fits.fit_amdahl(part:column "(x)", inverse(part))
  return function(x) return (law.single * (law.serial + (1 - law.serial) / x)) ^ -exponent end
end

function FITS.usl(part, exponent)
  local law = fits.fit_usl(part:column "(x)", part:column "(y)")
  return function(x)
    return (law.single * x / (1 + law.contention * (x - 1) + law.coherency * x * (x - 1)))
      ^ exponent
  end
end

-- stylua: ignore
local FIT_NAMES = {
  linear = "linear fit", quadratic = "quadratic fit", power = "power law",
  amdahl = "Amdahl's law", usl = "universal scalability law",
}
local MIN_POINTS = { linear = 2, quadratic = 3, power = 2, amdahl = 2, usl = 3 }

---A curve through the rows of a series; nil, with a note, if they do not determine one.
---@param part moonstat.Frame with `(x)` and `(y)`
---@param kind string
---@param is_cost boolean? less is better, as with a time
---@return moonstat.ChartSeries?
function guides.fit(part, kind, is_cost)
  local is_law = guides.LAWS[kind]
  local x = stats.describe(part:column "(x)", { "min", "max" })
  local problem = #part:distinct "(x)" < MIN_POINTS[kind] and "too few points"
    or (is_law or kind == "power")
      and math.min(x.min, stats.min(part:column "(y)") or 0) <= 0
      and "values that are not positive"
  if problem then
    local name = part[1]["(by)"]
    local series = name ~= "" and ("'%s'"):format(name) or "the series"
    return diagnostics.note(("there is no fit for %s, which has %s"):format(series, problem))
  end
  -- Both laws are of rates.
  if is_law and is_cost then part = part:derive { ["(y)"] = inverse(part) } end
  local curve = sampled(x.min, x.max, FITS[kind](part, is_cost and -1 or 1))
  return list.merge(curve, { name = FIT_NAMES[kind], role = "fit" })
end

---Adds the ceilings of a roofline, and sets the x axis to show the points and every ridge.
---@param model moonstat.ChartModel
---@param options moonstat.ChartOptions
function guides.add_roofs(model, options)
  local function ceilings(given)
    local found = chart_options.references(given, model.y.column_unit)
    if not found[1] or found[1].value <= 0 then
      errors.misuse "a roofline needs a positive 'peak' and 'bandwidth'"
    end
    return found
  end
  local peaks, slopes = ceilings(options.peak), ceilings(options.bandwidth)
  for _, slope in ipairs(slopes) do
    slope.value = slope.value / units.convert(1, model.x.column_unit or "")
  end
  local top, steepest = peaks[#peaks].value, slopes[#slopes].value
  local left, right = peaks[1].value / steepest / 16, top / slopes[1].value * 16
  for _, series in ipairs(model.series) do
    left = math.min(left, (stats.min(series.x) or left) / 2)
    right = math.max(right, (stats.max(series.x) or right) * 2)
  end
  model.x.min, model.x.max = model.x.min or left, model.x.max or right
  model.y.shared = { top, top * 2 } -- room for the highest label
  local function add(roof, x, y, anchor)
    local line = { x = x, y = y, low = {}, high = {}, only = "line", role = "roof" }
    table.insert(model.series, list.merge(line, { caption = roof.label, anchor = anchor }))
  end
  left, right = model.x.min, model.x.max
  for _, roof in ipairs(slopes) do
    add(roof, { left, top / roof.value }, { left * roof.value, top }, "start")
  end
  for _, roof in ipairs(peaks) do
    add(roof, { roof.value / steepest, right }, { roof.value, roof.value }, "end")
  end
end

return guides
