-- The least-squares fits of `moonstat.stats`. They leave out missing and infinite cells.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local stats = require "moonstat.stats.describe"

local fits = {}

local USL_STEPS = 30

---A least-squares fit. Points with a missing cell are left out.
---@class moonstat.Fit
---@field coefficients number[] The constant first, if there is one.
---@field errors number[] The standard error of each.
---@field residual_stdev number?
---@field r_squared number? About the mean, or about zero without a constant.
---@field n integer

---@param terms moonstat.Column[]
---@param y moonstat.Column
---@param has_constant boolean
---@return moonstat.Fit
local function fit(terms, y, has_constant)
  local complete = y
  for index, term in ipairs(terms) do
    if #term ~= #y then
      errors.misuse(("there are %d values of x for %d of y"):format(#term, #y))
    end
    terms[index] = columns.finite(term)
    complete = core.choose(terms[index], complete, core.empty_column(1), #y)
  end
  local rows = core.where(complete)
  if has_constant then table.insert(terms, 1, columns.constant(1.0, #y)) end
  if #rows < math.max(#terms, 1) then errors.misuse "there are too few points for the fit" end
  y = core.take(y, rows)
  local coefficients, standard_errors, squares =
    core.fit(list.map(terms, function(term) return core.take(term, rows) end), y)
  if not coefficients then errors.misuse(standard_errors) end
  local centre = columns.scalar(has_constant and stats.mean(y) or 0)
  local total =
    stats.sum(core.arithmetic("^", core.arithmetic("-", y, centre, #y), columns.scalar(2), #y))
  return {
    coefficients = coefficients --[[@as number[] ]],
    errors = standard_errors,
    residual_stdev = #y > #terms and math.sqrt(squares / (#y - #terms)) or nil,
    r_squared = total > 0 and 1 - squares / total or nil,
    n = #y,
  }
end

---Fits y to a constant plus a multiple of x, or of each of several.
---@param x moonstat.Samples|moonstat.Samples[]
---@param y moonstat.Samples
---@param options { constant: boolean? }? with false, the fit goes through the origin
---@return moonstat.Fit
function fits.fit_linear(x, y, options)
  options = errors.check_options(options, { constant = "boolean" })
  local several = type(x) == "table" and (type(x[1]) == "table" or core.is_column(x[1]))
  return fit(
    list.map(several and x or { x }, columns.finite_samples),
    columns.finite_samples(y),
    options.constant ~= false
  )
end

---Fits y to a polynomial in x.
---@param x moonstat.Samples
---@param y moonstat.Samples
---@param degree integer
---@return moonstat.Fit
function fits.fit_polynomial(x, y, degree)
  errors.expect(degree, "integer", "the degree")
  if degree < 0 or degree > 30 then errors.misuse "the degree should be from 0 to 30" end
  local column, powers = columns.finite_samples(x), {}
  for power = 1, degree do
    powers[power] = core.arithmetic("^", column, columns.scalar(power), #column)
  end
  return fit(powers, columns.finite_samples(y), true)
end

---Fits Amdahl's law, time = `single` × (`serial` + (1 − `serial`) / workers). `limit` is the
---greatest speed-up that it allows. A `serial` below zero means that the law does not hold.
---@param workers moonstat.Samples
---@param times moonstat.Samples
---@return { serial: number, single: number, limit: number, r_squared: number? }
function fits.fit_amdahl(workers, times)
  local column = columns.finite_samples(workers)
  if (stats.min(column) or 1) <= 0 then
    errors.misuse "the numbers of workers should be positive"
  end
  local line = fit(
    { core.arithmetic("/", columns.scalar(1), column, #column) },
    columns.finite_samples(times),
    true
  )
  local fixed, shared = table.unpack(line.coefficients)
  local serial = fixed / (fixed + shared)
  return {
    serial = serial,
    single = fixed + shared,
    limit = serial > 0 and 1 / serial or math.huge,
    r_squared = line.r_squared,
  }
end

---Gauss and Newton's method for rate = workers / Σ coefficient × term, from the fit of the inverse.
---@param workers moonstat.Column
---@param rates moonstat.Column
---@param terms moonstat.Column[]
---@return number[] coefficients, number squares of the residuals
local function fit_quotient(workers, rates, terms)
  local function apply(operator, left, right) return core.arithmetic(operator, left, right, #rates) end
  local two, fitted, coefficients = columns.scalar(2), rates, {}
  for _ = 1, USL_STEPS do
    local slope = apply("/", apply("*", fitted, fitted), workers)
    local scaled = list.map(terms, function(term) return apply("*", term, slope) end)
    coefficients = fit(scaled, apply("-", apply("*", two, fitted), rates), false).coefficients
    local sum = columns.scalar(0)
    for index, term in ipairs(terms) do
      sum = apply("+", sum, apply("*", term, columns.scalar(coefficients[index])))
    end
    if stats.min(sum) <= 0 then return coefficients, math.huge end
    fitted = apply("/", workers, sum)
  end
  return coefficients, stats.sum(apply("^", apply("-", rates, fitted), two)) or 0
end

---Fits Gunther's universal scalability law by least squares, with no coefficient below zero: rate =
---`single` × p / (1 + `contention` (p − 1) + `coherency` p (p − 1)). `peak` is the best p, if any.
---@param workers moonstat.Samples
---@param rates moonstat.Samples
---@return { single: number, contention: number, coherency: number, peak: number? }
function fits.fit_usl(workers, rates)
  local p, y = columns.finite_samples(workers), columns.finite_samples(rates)
  if #p ~= #y then errors.misuse(("there are %d values of x for %d of y"):format(#p, #y)) end
  local rows = core.where(core.choose(p, y, core.empty_column(1), #y))
  p, y = core.take(p, rows), core.take(y, rows)
  if #columns.distinct(p) < 3 then errors.misuse "there are too few points for the fit" end
  if math.min(stats.min(p) or 0, stats.min(y) or 0) <= 0 then
    errors.misuse "the workers and the rates should be positive"
  end
  local others = core.arithmetic("-", p, columns.scalar(1), #p)
  local terms = { columns.constant(1.0, #p), others, core.arithmetic("*", p, others, #p) }
  local best, least = {}, math.huge
  for _, used in ipairs { { 1 }, { 1, 2 }, { 1, 3 }, { 1, 2, 3 } } do
    local found, squares = fit_quotient(p, y, list.map(used, function(at) return terms[at] end))
    -- A further term must explain more than rounding.
    local is_better = squares < least - 1e-20 * stats.sum(y) ^ 2
    if is_better and math.min(table.unpack(found)) > 0 then
      best, least = { 0, 0, 0 }, squares
      for index, at in ipairs(used) do
        best[at] = found[index]
      end
    end
  end
  local contention, coherency = best[2] / best[1], best[3] / best[1]
  local peak = coherency > 0 and math.max(math.sqrt(math.max(1 - contention, 0) / coherency), 1)
    or nil
  return { single = 1 / best[1], contention = contention, coherency = coherency, peak = peak }
end

return fits
