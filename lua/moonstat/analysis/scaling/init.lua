-- `moonstat.scaling`: speed-up and efficiency over a sweep of workers, and the laws that fit it.
local columns = require "moonstat.frame.columns"
local designs = require "moonstat.analysis.design"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local fits = require "moonstat.stats.fits"
local frames = require "moonstat.frame"
local inference = require "moonstat.stats.inference"
local list = require "moonstat.util.list"
local series = require "moonstat.frame.series"
local stats = require "moonstat.stats.describe"
local summary = require "moonstat.analysis.summary"
local text = require "moonstat.util.text"
local view = require "moonstat.analysis.scaling.view"

local col = expression.column

---@class moonstat.ScalingOptions
---@field x string? The parameter that counts the workers; by default one named like `threads`.
---@field weak boolean? The problem grows with the workers, so the ideal time is constant.
---@field by string|string[]? Further columns that separate series, such as `file`.
---@field metric string|string[]? `time` by default, or else the first that has a better direction.
---@field quiet boolean? Keeps notes off standard error.

-- stylua: ignore
local OPTIONS = {
  x = "string", weak = "boolean", by = "string|table", metric = "string|table", quiet = "boolean",
}

-- Plurals, since `thread` or `gpu` names one of them and does not count them.
-- stylua: ignore
local WORKERS = list.set {
  "threads", "workers", "ranks", "cores", "cpus", "procs", "processes", "processors", "nodes",
  "gpus", "jobs", "tasks", "gomaxprocs", "np", "nproc",
}

local scaling = {}

---@param frame moonstat.Frame
---@param ... string[]
---@return integer
local function group_count(frame, ...) return #frame:group_by(list.union(...)) end

---@param frame moonstat.Frame
---@param name string
---@return boolean
local function is_swept(frame, name)
  return columns.is_numeric(frame:column(name)) and #frame:where(col(name)):distinct(name) > 1
end

---Whether a name is like `threads`, `OMP_NUM_THREADS` or `nprocs`.
---@param name string
---@return boolean
local function counts_workers(name)
  local word = (name:lower():match "%a+$" or ""):gsub("^num", "")
  return WORKERS[word] or WORKERS[word:match "^n(.*)"] or false
end

---@param frame moonstat.Frame measurements
---@return string[] # the parameters that take several numbers
local function swept_parameters(frame)
  return list.filter(frame.meta.parameters or {}, function(name) return is_swept(frame, name) end)
end

---@param frame moonstat.Frame
---@param given string?
---@return string
local function choose_x(frame, given)
  local swept, parameter = swept_parameters(frame), given and series.parameter_name(given)
  local name = parameter and frame:has(parameter) and parameter
    or given and frames.own_names(frame, given)[1]
    or list.filter(list.union(swept, frame.meta.parameters), counts_workers)[1]
  local others = swept[1] and "; these vary: " .. text.names(swept) or ""
  if not name then
    local hint = "name it with --x, or take it from the paths with --file-params"
    errors.misuse("no parameter is named like a number of threads" .. others, hint)
  elseif frame:column(name).type == "text" then
    local values = text.names(columns.distinct(frame:column(name)), 6)
    errors.misuse(("a sweep needs numbers in '%s', which has %s"):format(name, values))
  elseif not is_swept(frame, name) then
    errors.misuse(("a sweep needs two or more numbers in '%s'%s"):format(name, others))
  end
  return name --[[@as string]]
end

---@param frame moonstat.Frame
---@param options moonstat.ScalingOptions
---@param note fun(message: string)
---@return moonstat.Frame
local function of_metrics(frame, options, note)
  local all = columns.distinct(frame:column "metric")
  local directed = columns.distinct(frame:where(col "better"):column "metric")
  local is_time_or_rate = col("better"):eq "higher" | col("unit"):eq "s"
  local default = list.set(directed).time and "time"
    or frame:where(is_time_or_rate):column("metric")[1]
    or directed[1]
  local metrics = list.of(options.metric or default or all[1])
  for _, metric in ipairs(metrics) do
    if not list.set(all)[metric] then errors.misuse(errors.unknown("metric", metric, all)) end
    if not list.set(directed)[metric] then
      local message = "it is not known whether more of '%s' is better"
      errors.misuse(message:format(metric), "say which with --lower or --higher")
    end
  end
  if not options.metric and all[2] then
    local others = text.names(list.without(all, metrics), 6)
    note(("this is '%s'; --metric picks one of %s"):format(metrics[1], others))
  end
  return designs.named_series(frame:where(col("metric"):is_in(metrics)))
end

---The keys of a curve. Where they would leave each point alone, the numbers and files that change
---along with x, such as the sizes of a weakly scaled problem, are not among them.
---@param frame moonstat.Frame
---@param x string
---@param options moonstat.ScalingOptions
---@param note fun(message: string)
---@return string[]
local function curve_keys(frame, x, options, note)
  local keys = list.without(list.union(list.of(options.by), series.keys(frame)), { x })
  local points, levels, sizes = group_count(frame, keys, { x }), {}, {}
  if group_count(frame, keys) < points then return keys end
  local candidates = list.filter(keys, function(key)
    levels[key] = group_count(frame, { key })
    return levels[key] > 1 and (key == "file" or columns.is_numeric(frame:column(key)))
  end)
  -- Of a total size and a size for each worker, the total has more values, and has to go.
  table.sort(candidates, function(left, right)
    if levels[left] ~= levels[right] then return levels[left] > levels[right] end
    return left < right
  end)
  for _, key in ipairs(candidates) do
    local others = list.without(keys, { key })
    if group_count(frame, others, { x }) == points then
      keys = others
      sizes[#sizes + 1] = key ~= "file" and key or nil
    end
  end
  if sizes[1] and not options.weak then
    note(("'%s' changes with '%s'; if it is the problem's size, add --weak"):format(sizes[1], x))
  end
  return keys
end

---Adds Amdahl's law and the universal scalability law, where the points are enough to test them.
---@param rows table[] of one curve
---@param x string
local function add_fits(rows, x)
  if #rows < 3 then return end
  local workers = list.map(rows, function(row) return row[x] end)
  local speedups = list.map(rows, function(row) return row.speedup end)
  local times = list.map(speedups, function(speedup) return 1 / speedup end)
  local amdahl = fits.fit_amdahl(workers, times)
  local usl = #rows > 3 and fits.fit_usl(workers, speedups) or {}
  for _, row in ipairs(rows) do
    row.serial, row.contention, row.coherency, row.peak =
      amdahl.serial, usl.contention, usl.coherency, usl.peak
  end
end

---@param curve moonstat.Frame the measurements of one series
---@param keys string[]
---@param x string
---@param is_weak boolean?
---@return table[] # a row for each x with a positive value, ascending
local function rows_of(curve, keys, x, is_weak)
  local points = summary(
    curve,
    { by = list.union(keys, { x }), stats = { "n", "median", "mean" }, quiet = true }
  )
  points = points:derive({ value = col "median" | col "mean" }):where(col("value"):gt(0)):sort(x)
  local is_cost, samples, rows = curve[1].better == "lower", {}, {}
  for part, own in curve:where(col("statistic"):is_missing()):group_by(x):frames() do
    samples[own[x]] = part:column "value"
  end
  for point, number in points:rows() do
    local row, first = list.merge(point), rows[1] or point
    local factor = row[x] / first[x]
    -- A rate already counts all the work that is done.
    local work = is_weak and is_cost and factor or 1
    local base, own = samples[first[x]], samples[row[x]]
    row.speedup = work * (is_cost and first.value / row.value or row.value / first.value)
    row.efficiency = row.speedup / factor
    if number > 1 and base and own and math.min(stats.n(base), stats.n(own)) >= 3 then
      local low, high = inference.ratio_interval(is_cost and own or base, is_cost and base or own)
      row.speedup_low, row.speedup_high = low and low * work, high and high * work
    end
    rows[number] = row
  end
  add_fits(rows, x)
  return rows
end

---@param measurements moonstat.Frame
---@param options moonstat.ScalingOptions
---@return moonstat.Frame? # nil if no series has two points
local function study(measurements, options)
  local note = options.quiet and function() end or diagnostics.note
  local frame = frames.padded(measurements, frames.MEASUREMENT_COLUMNS)
  local x, failed = choose_x(frame, options.x), #frame:where(col "error")
  if failed > 0 then note(text.count(failed, "measurement") .. " failed, and gave no value") end
  frame = of_metrics(frame:where(col "value"), options, note)
  local usable = frame:where(col(x):gt(0))
  if #usable < #frame then
    note(("leaving out %s with no positive '%s'"):format(text.count(#frame - #usable, "value"), x))
  end
  local keys, rows, left_out = curve_keys(usable, x, options, note), {}, 0
  for curve in usable:group_by(keys):frames() do
    local own = rows_of(curve, keys, x, options.weak)
    list.extend(rows, own[2] and own)
    left_out = left_out + #curve:distinct(x) - (own[2] and #own or 0)
  end
  if not rows[1] then return nil end
  if left_out > 0 then
    local points = text.count(left_out, "point")
    note(("leaving out %s with no positive value, or alone in a series"):format(points))
  end
  local names = list.union(keys, { x, "n", "value" }, view.RATIOS, view.FITS)
  local parameters = list.union(list.without(keys, { "benchmark", "metric", "unit" }), { x })
  local meta = { parameters = parameters, units = { value = true }, view = view.passages }
  return view.sweep.put(
    frames.from_rows(rows, { columns = names }):select(names):with_meta(meta),
    { x = x, keys = keys, is_weak = options.weak }
  )
end

---@param measurements moonstat.Frame
---@param options moonstat.ScalingOptions?
---@return moonstat.Frame
function scaling.analyse(measurements, options)
  frames.expect(measurements, "the measurements")
  local result = study(measurements, errors.check_options(options, OPTIONS))
  if not result then errors.misuse "no series has positive values at two numbers of workers" end
  return result --[[@as moonstat.Frame]]
end

---@param measurements moonstat.Frame
---@return moonstat.Frame? # nil unless they are a sweep over workers
function scaling.if_swept(measurements)
  local directed = measurements:where(col "value" & col "better")
  return list.filter(swept_parameters(directed), counts_workers)[1]
    and study(directed, { quiet = true })
end

return scaling
