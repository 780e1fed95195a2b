-- Settings that only their cells give away, as in `digits,time_ms`. One that is taken for a metric
-- pools the rows that it should tell apart.
local core = require "moonstat.core"
local headers = require "moonstat.input.headers"
local list = require "moonstat.util.list"
local stats = require "moonstat.stats.describe"

local RANGE, MAX_STEPS = { "min", "max" }, 2048

---@return boolean # whether three numbers go in equal steps or ratios
local function are_regular(first, second, third)
  return third - second == second - first or first * third == second * second
end

---Whether whole numbers were chosen and not measured: each comes up about as often as the others,
---or they go in equal steps or ratios. Those that go by one may number the repeats.
---@param column moonstat.Column
---@param is_leading boolean it is left of the results, where less evidence will do
---@return boolean
local function is_sweep(column, is_leading)
  if #column < 4 then return false end
  local head = core.take(column, core.runs({ 1, math.min(#column, 2 * MAX_STEPS) }, 1))
  if #select(2, core.group({ head }, #head)) > MAX_STEPS then return false end
  local ids, firsts = core.group({ column }, #column)
  local steps = core.take(column, firsts)
  local counts = stats.describe(core.aggregate(column, ids, #firsts, { "n" })[1], RANGE)
  local fewest, most, range = counts.min, counts.max, stats.describe(steps, RANGE)
  if fewest == 0 or range.max - range.min < #steps then return false end
  if not is_leading then return fewest == most and fewest >= 8 end
  if fewest > 1 then return 2 * fewest >= most and #column >= 6 end
  for index = 3, #steps do
    if not are_regular(steps[index - 2], steps[index - 1], steps[index]) then return false end
  end
  return #steps >= 4
end

---Whether a column is swept in any of several small files. Most are ruled out by their first cell,
---which has to come up again or to start a regular series.
---@param frame moonstat.Frame
---@param name string
---@param is_leading boolean
---@return boolean
local function any_file_sweeps(frame, name, is_leading)
  local column, firsts = frame:column(name), select(2, core.group({ frame:column "file" }, #frame))
  for index = 1, #firsts do
    local first, last = firsts[index], (firsts[index + 1] or #frame + 1) - 1
    local may_be = last > first + 2
      and are_regular(column[first] or 0, column[first + 1] or 0, column[first + 2] or 0)
    for row = first + 1, last do
      may_be = may_be or column[row] == column[first]
    end
    local own = may_be and core.take(column, core.runs({ first, last - first + 1 }, 1))
    if own and is_sweep(own, is_leading) then return true end
  end
  return false
end

---Moves the swept columns from the metrics to the parameters.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param found moonstat.Classification changed in place
---@param known string[] the other columns that tell series apart
---@param is_measured fun(name: string): any whether a column is surely a result
return function(source, frame, found, known, is_measured)
  if not list.filter(found.numbers, is_measured)[1] then return end
  local function count(...)
    local keys = list.union(...)
    return keys[1] and #frame:select(keys):distinct() or 1
  end
  local function splits(name)
    return count(known, found.parameters, { name }) > count(known, found.parameters)
  end
  -- The size of a random input follows its seed, and its rows are still repeats.
  local function follows_annotation(name)
    local own = count { name }
    for _, other in ipairs(list.without(frame:names(), list.union(found.numbers, found.parameters))) do
      if own < #frame and count { other } == own and count { name, other } == own then
        return true
      end
    end
  end
  local is_leading = true
  for _, name in ipairs(found.numbers) do
    is_leading = is_leading and not is_measured(name)
    local may_be = frame:column(name).type == "integer"
      and not (is_measured(name) or headers.is_position(name))
    if may_be and source.origins and splits(name) then
      if any_file_sweeps(frame, name, is_leading) then
        source:fail(nil, "the files must be read alone")
      end
    elseif may_be and is_sweep(frame:column(name), is_leading) and splits(name) then
      if not follows_annotation(name) then table.insert(found.parameters, name) end
    end
  end
  found.numbers = list.without(found.numbers, found.parameters)
end
