-- `moonstat.summary`: statistics of measurements, series by series, or of one column of a table.
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local evaluate = require "moonstat.frame.expression.evaluate"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local reducers = require "moonstat.frame.reducers"
local row_units = require "moonstat.frame.row_units"
local series = require "moonstat.frame.series"
local text = require "moonstat.util.text"

local col = expression.column

---@class moonstat.SummaryOptions
---@field by string[]? The keys. For measurements, those of a series by default.
---@field value string? The column to describe, if the frame is not measurements.
---@field stats string[]? n, mean, stdev, min, median and max by default.
---@field trim integer? Drops this many samples at each end of each run.
---@field quiet boolean? Keeps notes off standard error.

local OPTIONS = {
  by = "string|table",
  value = "string",
  stats = "string|table",
  trim = "integer",
  quiet = "boolean",
}

---@class moonstat.SummarySpec
---@field keys string[]
---@field runs string[] the keys of a run
---@field value string
---@field names string[] of the statistics
---@field trim integer?
---@field note fun(message: string)

local IS_SAMPLE = "(is sample)"

---@param samples moonstat.Frame
---@param spec moonstat.SummarySpec
---@return moonstat.Frame
local function trimmed(samples, spec)
  local present = col(spec.value):is_present()
  local runs = samples:where(present):group_by(spec.runs)
  local kept = runs:trim(spec.trim)
  local emptied = #runs - (#kept > 0 and #kept:group_by(spec.runs) or 0)
  if emptied > 0 then
    local message = "trimming %d at each end leaves nothing of %s"
    spec.note(message:format(spec.trim, text.count(emptied, "run")))
  end
  return kept:concat(samples:where(~present))
end

---The statistics of some of a frame's rows. Every group of the frame gets its row, in its place,
---even if none of its samples is left.
---@param frame moonstat.Frame
---@param samples moonstat.Frame
---@param spec moonstat.SummarySpec
---@return moonstat.Frame
local function describe(frame, samples, spec)
  if spec.trim then samples = trimmed(samples, spec) end
  if #samples == #frame then
    return samples:group_by(spec.keys):summarize(spec.value, spec.names)
  end
  local _, firsts = core.group(frames.columns(frame, spec.keys), #frame)
  local placeholders = frames.take(frame:select(spec.keys), firsts)
  local aggregates = list.map(spec.names, function(name)
    if name ~= "missing" then return { spec.value, name } end
    return { col(IS_SAMPLE) & col(spec.value):is_missing() & 1, "n", as = name }
  end)
  samples = samples:select(list.union(spec.keys, { spec.value })):derive { [IS_SAMPLE] = true }
  return placeholders:concat(samples):group_by(spec.keys):summarize(aggregates)
end

local POOLABLE = list.set { "min", "max", "sum" }

---The aggregates that a tool reported for each group: a column per statistic, and `no_samples`
---if the group has nothing else. Several of one kind are pooled only where that is exact.
---@param frame moonstat.Frame
---@param spec moonstat.SummarySpec
---@return moonstat.Frame
local function reported_statistics(frame, spec)
  local statistic, value, count = col "statistic", col "value", col "count"
  local is_mean = statistic:eq "mean" & value:is_present()
  local aggregates = {
    { statistic:is_missing() & value, "n", as = "(samples)" },
    { statistic:is_present() & value, "n", as = "(aggregates)" },
    { is_mean & count, "sum", as = "(count)" },
    { is_mean & count:is_missing() & 1, "n", as = "(uncounted)" },
    { is_mean & value * (count | 1), "sum", as = "(total)" },
    { is_mean & (count | 1), "sum", as = "(weight)" },
    { count, "max", as = "(largest count)" },
  }
  local formulas = { no_samples = col("(samples)"):eq(0) & col("(aggregates)"):gt(0) }
  for _, name in ipairs(spec.names) do
    local given, pooled, times =
      statistic:eq(name) & value, "(" .. name .. " given)", "(" .. name .. " times)"
    table.insert(aggregates, { given, POOLABLE[name] and name or "first", as = pooled })
    table.insert(aggregates, { given, "n", as = times })
    formulas[name] = POOLABLE[name] and col(pooled) or col(times):eq(1) & col(pooled)
  end
  formulas.n = col("(uncounted)"):eq(0) & (col "(count)" | col "(largest count)")
  formulas.mean = formulas.mean and formulas.mean | col "(total)" / col "(weight)"
  return frame:group_by(spec.keys):summarize(aggregates):derive(formulas)
end

---Whether some file has no sample at all of a benchmark. An average beside the samples of another
---metric, such as hyperfine's `user`, is ordinary.
---@param frame moonstat.Frame
---@return boolean
local function lacks_samples(frame)
  local present = frame:where(col("value"):is_present())
  local samples = present:where(col("statistic"):is_missing())
  return #samples:distinct("file", "benchmark") < #present:distinct("file", "benchmark")
end

---@param frame moonstat.Frame
---@param spec moonstat.SummarySpec
---@return moonstat.Frame
local function describe_with_aggregates(frame, spec)
  local result = describe(frame, frame:where(col("statistic"):is_missing()), spec)
  local given, cells = reported_statistics(frame, spec), {}
  for _, name in ipairs(list.without(spec.names, { "missing" })) do
    cells[name] =
      core.choose(given:column "no_samples", given:column(name), result:column(name), #result)
  end
  local count = #given:where "no_samples"
  if count > 0 and lacks_samples(frame) then
    spec.note(
      ("no samples in %s: the tool's own aggregates are shown as given"):format(
        text.count(count, "row")
      )
    )
  end
  return frames.with(result, cells)
end

---@param frame moonstat.Frame
---@param name string
---@return integer
local function count_present(frame, name)
  if frame:column(name).type == "empty" then return 0 end
  return #core.where(evaluate.column(col(name):is_present(), frame))
end

---@param frame moonstat.Frame
---@param spec moonstat.SummarySpec
---@return moonstat.Frame
local function summarize_measurements(frame, spec)
  local keyed = list.set(spec.keys)
  if #frame > 0 and not (keyed.metric and keyed.unit) then
    if
      #frame:group_by(list.union(spec.keys, { "metric", "unit" })) > #frame:group_by(spec.keys)
    then
      spec.note "some groups mix different metrics; add metric to --by, or pick one with --metric"
    end
  end
  local failed = count_present(frame, "error")
  if failed > 0 then
    spec.note(text.count(failed, "measurement") .. " failed, and gave no value")
  end
  if count_present(frame, "statistic") > 0 then return describe_with_aggregates(frame, spec) end
  return describe(frame, frame, spec)
end

---The column `value` of a table may be in each row's own `unit`, which no statistic converts.
---@param frame moonstat.Frame
---@param spec moonstat.SummarySpec
local function check_units(frame, spec)
  if spec.value ~= "value" or not frame:has "unit" or list.set(spec.keys).unit then return end
  local _, firsts = core.group(frames.columns(frame, list.union(spec.keys, { "unit" })), #frame)
  local kinds = frames.take(frame:select(spec.keys), firsts)
  if #kinds > 0 and #kinds:group_by(spec.keys) < #kinds then
    spec.note "some groups mix values of different units; add unit to --by, or leave out --value"
  end
end

---Statistics by group: a row for each, with the keys and then the statistics.
---@param frame moonstat.Frame measurements, or with `value` any table
---@param options moonstat.SummaryOptions?
---@return moonstat.Frame
return function(frame, options)
  frames.expect(frame, "what to summarize")
  options = errors.check_options(options, OPTIONS)
  local value = frames.own_names(frame, options.value or "value")[1]
  local has_series = not options.value or frame.meta.table == "measurements" and value == "value"
  frame:column(value)
  if has_series then frame = frames.padded(frame, frames.MEASUREMENT_COLUMNS) end
  local keys = options.by and list.union(frames.own_names(frame, options.by))
    or has_series and series.keys(frame)
    or {}
  local runs = list.filter({ "file", "run" }, function(name) return frame:has(name) end)
  ---@type moonstat.SummarySpec
  local spec = {
    keys = keys,
    runs = list.union(keys, has_series and series.keys(frame) or nil, runs),
    value = value,
    names = list.union(list.of(options.stats or reducers.DEFAULT)),
    trim = options.trim,
    note = options.quiet and function() end or diagnostics.note,
  }
  local unit
  frame, unit = row_units.for_summary(frame, value, keys)
  frame = frame:with_meta { units = unit and { [value] = unit } or {} }
  if has_series then return summarize_measurements(frame, spec) end
  check_units(frame, spec)
  return describe(frame, frame, spec)
end
