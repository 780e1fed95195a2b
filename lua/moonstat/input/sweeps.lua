-- Settings that only their cells give away, as in `digits,time_ms`. One that is taken for a metric
-- pools the rows that it should tell apart.
local core = require "moonstat.core"
local headers = require "moonstat.input.headers"
local list = require "moonstat.util.list"
local reducers = require "moonstat.frame.reducers"

---@param column moonstat.Column
---@return number least, number greatest
local function range(column)
  local ends = reducers.compute(column, "", core.runs({ 1, #column }, 0), 1, { "min", "max" })
  return ends[1][1], ends[2][1]
end

---Whether whole numbers were chosen and not measured: each comes up about as often as the others,
---or they go in equal steps or ratios. Those that go by one may number the repeats.
---@param column moonstat.Column
---@param is_leading boolean it is left of the results, where less evidence will do
---@return boolean
local function is_sweep(column, is_leading)
  if #column < 4 then return false end
  local ids, firsts = core.group({ column }, #column)
  local steps = core.take(column, firsts)
  local fewest, most = range(core.aggregate(column, ids, #firsts, { "n" })[1])
  local least, greatest = range(steps)
  if fewest == 0 or greatest - least < #steps then return false end
  if not is_leading then return fewest == most and fewest >= 8 end
  if fewest > 1 then return 2 * fewest >= most and #column >= 6 end
  for index = 3, #steps do
    local first, second, third = steps[index - 2], steps[index - 1], steps[index]
    if third - second ~= second - first and first * third ~= second * second then return false end
  end
  return #steps >= 4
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
      for part in frame:select("file", name):group_by("file"):frames() do
        if is_sweep(part:column(name), is_leading) then
          source:fail(nil, "the files must be read alone")
        end
      end
    elseif may_be and is_sweep(frame:column(name), is_leading) and splits(name) then
      if not follows_annotation(name) then table.insert(found.parameters, name) end
    end
  end
  found.numbers = list.without(found.numbers, found.parameters)
end
