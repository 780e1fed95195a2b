-- Noise floors: how far a series moves between runs when nothing has changed. One run a side
-- cannot show that, so it is taken from past results, or else from the rest of the suite.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local match = require "moonstat.analysis.compare.match"
local naming = require "moonstat.frame.naming"
local stats = require "moonstat.stats.describe"

local floor = {}

floor.MIN_RESULTS = 8
local MAX_RESULTS, MIN_SUITE, MIN_DEVIATION = 20, 8, 0.001

-- Changes between real runs have heavy tails, like Student's t with this many degrees of freedom.
local FREEDOM = 4

---Each series' past values, oldest first. Damaged files are left out.
---@param past moonstat.Frame measurements
---@param parameters string[] of the comparison
---@param stat string
---@return fun(row: table): number[]
function floor.history(past, parameters, stat)
  local damaged =
    list.union(list.map(past.warnings, function(warning) return warning.file or "" end))
  if damaged[1] then past = past:where(~expression.column("file"):is_in(damaged)) end
  local shared = list.filter(parameters, function(name) return past:has(name) end)
  -- A result is a file, or in one long table a value of the other columns, such as the date.
  local others = list.without(past:names(), list.union(frames.MEASUREMENT_COLUMNS, parameters))
  local is_parameter, is_one_table = list.set(past.meta.parameters), #past:distinct "file" == 1
  local keys = list.filter(
    others,
    function(name) return is_parameter[name] or is_one_table and past:column(name).type == "text" end
  )
  table.insert(keys, "file")
  local ids, firsts = core.group(frames.columns(past, keys), #past)
  local function key(row)
    return ("%s\0%s\0%s"):format(naming.label(row, shared), row.metric, row.unit)
  end
  local values, matching = {}, match(past, core.row_numbers(ids), shared, { stat = stat }, tostring)
  for _, series in ipairs(matching.series) do
    local own = {}
    for result = 1, #firsts do
      local centre = (series.cells[result] or {}).centre
      own[#own + 1] = centre and centre > 0 and centre or nil
    end
    values[key(series.row)] = own
  end
  return function(row) return values[key(row)] or {} end
end

---@param judgement moonstat.Judgement
---@param deviation number of the ratio's logarithm
---@param source "history"|"suite"
local function impose(judgement, deviation, source)
  deviation = math.max(deviation, MIN_DEVIATION)
  local p = core.student_p(math.log(judgement.ratio) / deviation, FREEDOM)
  if p >= (judgement.p or 0) then
    judgement.test, judgement.p = "floor", p
  end
  local factor = math.exp(deviation * core.student_critical_value(0.05, FREEDOM))
  for _, name in ipairs { "ratio", "shift" } do
    local centre, low, high = judgement[name], name .. "_low", name .. "_high"
    judgement[low] = centre and math.min(judgement[low] or centre, centre / factor)
    judgement[high] = centre and math.max(judgement[high] or centre, centre * factor)
  end
  judgement.floor = source
end

---The root mean square of successive changes, in which a real step counts only once.
---@param judgement moonstat.Judgement
---@param past number[]
---@return number? # nil with too few results
local function past_deviation(judgement, past)
  -- The folder may hold the base already, and the candidate after it.
  local last = #past - (past[#past] == judgement.new and judgement.new ~= judgement.base and 1 or 0)
  local values = table.move(past, 1, last, 1, {})
  values[#values + 1] = values[#values] ~= judgement.base and judgement.base or nil
  local first, squares = math.max(1, #values - MAX_RESULTS + 1), 0
  for index = first + 1, #values do
    squares = squares + math.log(values[index] / values[index - 1]) ^ 2
  end
  return #values >= floor.MIN_RESULTS and math.sqrt(squares / (#values - first)) or nil
end

---Real changes are few or go one way; many significant ones in both directions are noise.
---@param suite moonstat.Judgement[] of one metric and candidate
local function impose_suite(suite)
  local changes, rises, falls = {}, 0, 0
  for index, judgement in ipairs(suite) do
    changes[index] = math.log(judgement.ratio)
    local significant = (judgement.p or 0) < 0.05
    rises = rises + (significant and changes[index] > 0.01 and 1 or 0)
    falls = falls + (significant and changes[index] < -0.01 and 1 or 0)
  end
  if #suite < MIN_SUITE or math.min(rises, falls) < math.max(1, #suite / 20) then return end
  local between = 1.4826 * stats.mad(columns.of_samples(changes))
  for _, judgement in ipairs(suite) do
    impose(judgement, math.sqrt(between ^ 2 + (judgement.variance or 0) / 4), "suite")
  end
end

---@param judgements moonstat.Judgement[]
---@param settings moonstat.CompareSettings
function floor.apply(judgements, settings)
  local suites = {}
  for _, judgement in ipairs(judgements) do
    local row = judgement.series.row
    if judgement.base > 0 and judgement.new > 0 and judgement.ratio > 0 then
      local deviation = settings.past and past_deviation(judgement, settings.past(row))
      if deviation then
        impose(judgement, deviation, "history")
      elseif judgement.one_run and settings.gate and settings.test ~= "u" then
        local key = ("%s\0%s\0%d"):format(row.metric, row.unit, judgement.side)
        suites[key] = suites[key] or {}
        table.insert(suites[key], judgement)
      end
    end
  end
  for _, suite in pairs(suites) do
    impose_suite(suite)
  end
end

---The least change that would have been significant, as a fraction.
---@param judgement moonstat.Judgement
---@param threshold number
---@return number?
function floor.least_change(judgement, threshold)
  if not (judgement.low and judgement.low > -1) then return nil end
  -- The interval reaches the critical value at 5%; the test must reach that at the threshold.
  local freedom = judgement.floor and FREEDOM or judgement.base_n + judgement.new_n - 2
  local scale = core.student_critical_value(threshold, freedom)
    / core.student_critical_value(0.05, freedom)
  return ((1 + judgement.high) / (1 + judgement.low)) ^ (scale / 2) - 1
end

return floor
