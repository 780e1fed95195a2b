-- Samples that cannot have been measured: NaN, infinities and negative durations.
local columns = require "moonstat.frame.columns"
local core = require "moonstat.core"
local direction = require "moonstat.input.direction"
local frames = require "moonstat.frame"
local headers = require "moonstat.input.headers"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"
local units = require "moonstat.util.units"

local samples = {}

local NEGATIVE = 3 -- as core.faults numbers it, after NaN and infinity
local DESCRIPTIONS = { "is not a number (NaN)", "is infinite", "is a negative duration" }

---@param words string
---@return fun(name: string): boolean # whether a name has one of the words
local function has_any(words)
  local set = headers.set_of(words)
  return function(name)
    return #list.filter(headers.words(name), function(word) return set[word] end) > 0
  end
end

---The spread of a single sample is undefined, and tools write it as NaN or as infinite.
samples.is_spread = has_any [[
  stdev stddev std sd dev deviation variance var cv rsd sem stderr err error ci margin noise
  skewness kurtosis
]]
local is_signed = has_any [[
  diff difference delta change offset skew drift shift slack lag lead jitter overhead gain saved
  saving savings bias residual error err margin ci start end timestamp ts vs minus net rel relative
  warmup limit
]]
local is_time = has_any "time latency duration elapsed runtime"

---@param fault integer
---@param series { metric: string, unit: string?, better: string?, statistic: string? }
---@return boolean
local function is_invalid(fault, series)
  if series.better == "none" or samples.is_spread(series.statistic or "") then return false end
  if fault ~= NEGATIVE then return not samples.is_spread(series.metric) end
  if is_signed(series.metric) then return false end
  if series.unit and series.unit ~= "" then return units.scale(series.unit).base == "s" end
  return is_time(series.metric)
end

---A tool's counter with neither unit nor direction may hold anything, and no gate judges it.
---@param series table
---@return boolean
local function is_counter(series)
  return series.metric ~= "value"
    and not (series.unit or series.better or direction.of(series.metric))
end

---@param cell number?
---@param fault integer
---@param value number?
---@return boolean
local function is_same(cell, fault, value) return fault ~= NEGATIVE or cell == value end

---Rows do not carry their lines, so the table is read again with them.
---@param source moonstat.Source
---@param metric string
---@param fault integer
---@param value number?
---@return integer?
local function line_in_table(source, metric, fault, value)
  local last = source.log.last_scan
  local scan = last and core.scan(last.source.origin, list.merge(last.plan, { line = "line" }))
  if not last or not scan then return nil end
  local by_name = {}
  for _, entry in ipairs(scan.columns) do
    by_name[entry.name:lower()] = entry.column
    by_name[units.public.split_header(entry.name):lower()] = entry.column
  end
  local column = by_name[metric:lower()] or by_name.value
  local faults = column and core.faults(column)
  if not faults then return nil end
  local rows, metrics = core.where(faults), by_name.value and by_name.metric
  for index = 1, #rows do
    local row = rows[index]
    local is_of_metric = not metrics or metrics[row] == metric
    if is_of_metric and faults[row] == fault and is_same(column[row], fault, value) then
      return last.source:file_line(scan.lines[row])
    end
  end
end

---For other formats: the first line that spells the value.
---@param source moonstat.Source
---@param fault integer
---@param value number?
---@return integer?
local function line_in_text(source, fault, value)
  local stream <close> = source.origin:open()
  local spelling = ({ "%f[%w]nan%f[%W]", "%f[%w]inf[inty]*%f[%W]", "%f[%w-]%-%d[%d.e+-]*" })[fault]
  for number = 1, math.maxinteger do
    local line = stream and stream:line()
    if not line then return nil end
    for word in line:lower():gmatch(spelling) do
      if is_same(tonumber(word), fault, value) then return source:file_line(number) end
    end
  end
end

---Warns once of each metric's invalid samples.
---@param source moonstat.Source
---@param cells table<string, moonstat.Column> `value` as it was read, `metric`, `unit` and others
---@param options { keeps_negative: boolean?, by_plugin: boolean? }
---@return moonstat.Column # the values without the negative durations, which mark failures
function samples.check(source, cells, options)
  local values, faults = cells.value, core.faults(cells.value)
  if not faults then return values end
  local keys = { faults, cells.metric, cells.unit, cells.better, cells.statistic }
  local ids, firsts = core.group(keys, #values)
  local sizes = core.aggregate(faults, ids, #firsts, { "n" })[1]
  local frame = frames.new(list.sorted_keys(cells), cells, #values)
  local first_rows, counts, dropped = {}, {}, {}
  for group = 1, #firsts do
    local row = firsts[group]
    local series = frame[row]
    if faults[row] and is_invalid(faults[row], series) then
      if not counts[series.metric] then first_rows[#first_rows + 1] = row end
      counts[series.metric] = (counts[series.metric] or 0) + sizes[group]
      -- Without a unit, only the name says that it is a duration.
      dropped[group] = faults[row] == NEGATIVE
          and series.unit
          and not options.keeps_negative
          and true
        or nil
    end
  end
  for index, row in ipairs(first_rows) do
    local metric, fault, value = cells.metric[row], faults[row], values[row]
    local more = counts[metric] - 1
    local message = ("a sample of '%s' %s%s%s"):format(
      metric,
      DESCRIPTIONS[fault],
      fault == NEGATIVE and (" (%s)"):format(core.format_number(value)) or "",
      more > 0 and (" (and %s)"):format(text.count(more, "more invalid sample")) or ""
    )
    -- Each line costs a pass over the file, and only the first few warnings are shown.
    local line = index <= 5
      and (line_in_table(source, metric, fault, value) or line_in_text(source, fault, value))
    if not value or dropped[ids[row]] then message = message .. ", and counts as missing" end
    if options.by_plugin and is_counter(frame[row]) then
      source:note(message, line or nil)
    else
      source:warn(line or nil, message)
    end
  end
  if not next(dropped) then return values end
  return core.choose(
    core.take(columns.of(dropped, #firsts), ids),
    columns.scalar(nil),
    values,
    #values
  )
end

return samples
