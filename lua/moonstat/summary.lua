-- `moonstat.summary`: statistics of measurements, series by series, or of one column of a table.
local core = require "moonstat.core"
local diagnostics = require "moonstat.diagnostics"
local expression = require "moonstat.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.list"
local problem = require "moonstat.problem"
local stats = require "moonstat.stats"
local text = require "moonstat.text"
local units = require("moonstat.units").public

local col = expression.column

---@class moonstat.SummaryOptions
---@field by string[]? The keys. For measurements, those of a series by default.
---@field value string? The column of a plain table to describe.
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

---Loads the measurements module only when it is needed.
---@param frame moonstat.Frame
---@return string[]
local function series_keys(frame) return require("moonstat.measurements").series_keys(frame) end

---@param frame moonstat.Frame
---@param keys string[] of a run
---@param value string
---@param count integer
---@param say fun(message: string)
---@return moonstat.Frame
local function trim(frame, keys, value, count, say)
  local present = col(value):is_present()
  if frame:has "statistic" and value == "value" then
    present = present & col("statistic"):is_missing()
  end
  local runs = frame:where(present):group_by(keys)
  local kept = runs:trim(count)
  local emptied = #runs - (#kept > 0 and #kept:group_by(keys) or 0)
  if emptied > 0 then
    say(("trimming %d at each end leaves nothing of %s"):format(count, text.count(emptied, "run")))
  end
  return kept:concat(frame:where(~present))
end

---Puts a tool's own aggregates in the groups that have no samples, as far as they can be combined.
---@param result moonstat.Frame the statistics of the samples
---@param frame moonstat.Frame
---@param keys string[]
---@param names string[]
---@param say fun(message: string)
---@return moonstat.Frame
local function add_aggregates(result, frame, keys, names, say)
  local statistic, value, count = col "statistic", col "value", col "count"
  local function given(name) return statistic:eq(name) & value end
  local is_mean = statistic:eq "mean" & value:is_present()
  local wanted = {
    { statistic:is_missing() & value, "n", as = "samples" },
    { statistic:is_present() & value, "n", as = "aggregates" },
    { is_mean & count, "sum", as = "count" },
    { is_mean & count:is_missing() & 1, "n", as = "uncounted" },
    { given "mean" * (count | 1), "sum", as = "total" },
    { is_mean & (count | 1), "sum", as = "weight" },
    { count, "max", as = "largest_count" },
  }
  for _, name in ipairs(names) do
    wanted[#wanted + 1] = { given(name), "n", as = name .. " given" }
    wanted[#wanted + 1] = {
      given(name),
      ({ min = "min", max = "max", sum = "sum" })[name] or "first",
      as = name .. " value",
    }
  end
  local found = frame:group_by(keys):summarize(wanted)
  local stands_in = col("samples"):eq(0) & col("aggregates"):gt(0)
  local condition, cells = found:derive({ condition = stands_in }):column "condition", {}
  for _, name in ipairs(names) do
    local once, own = col(name .. " given"):eq(1), col(name .. " value")
    local formula = (name == "min" or name == "max" or name == "sum") and own or once & own
    if name == "n" then formula = col("uncounted"):eq(0) & (col "count" | col "largest_count") end
    if name == "mean" then formula = formula | col "total" / col "weight" end
    local column = found:derive({ column = formula }):column "column"
    cells[name] = name ~= "missing" and core.choose(condition, column, result:column(name), #result)
      or nil
  end
  local replaced = #found:where(stands_in)
  if replaced > 0 then
    say(
      ("%s no samples, only the tool's own aggregates, which are shown as given"):format(
        replaced == 1 and "1 row has" or replaced .. " rows have"
      )
    )
  end
  return frames.with(result, cells)
end

---Warns where `by` has put different metrics in one group.
---@param frame moonstat.Frame
---@param keys string[]
---@param say fun(message: string)
local function check_mixing(frame, keys, say)
  if
    #frame > 0 and #frame:group_by(list.union(keys, { "metric", "unit" })) > #frame:group_by(keys)
  then
    say "some groups mix different metrics or units; add metric to --by, or pick one with --metric"
  end
end

---@param frame moonstat.Frame
---@param options moonstat.SummaryOptions
---@param names string[]
---@param say fun(message: string)
---@return moonstat.Frame
local function summarize_measurements(frame, options, names, say)
  local keys = options.by and list.of(options.by) or series_keys(frame)
  if options.by then check_mixing(frame, keys, say) end
  local failed = #frame:select("error"):where(col("error"):is_present())
  if failed > 0 then
    say(("%s failed, and gave no value"):format(text.count(failed, "measurement")))
  end
  if options.trim then
    frame =
      trim(frame, list.union(series_keys(frame), { "file", "run" }), "value", options.trim, say)
  end
  local unit = true
  if not list.set(keys).unit then
    local all = frame:group_by("unit"):summarize("unit", { "n" })
    unit = #all == 1 and all[1].unit or nil
  end
  frame = frame:with_meta { units = { value = unit } }
  local is_sample = col("statistic"):is_missing()
  if #frame:select("statistic"):where(~is_sample) == 0 then
    return frame:group_by(keys):summarize("value", names)
  end

  local aggregates = list.map(names, function(name)
    if name == "missing" then
      return { is_sample & col("value"):is_missing() & 1, "n", as = name }
    end
    return { "value", name }
  end)
  local samples =
    frames.with(frame, { value = frame:derive({ value = is_sample & col "value" }):column "value" })
  return add_aggregates(samples:group_by(keys):summarize(aggregates), frame, keys, names, say)
end

---Statistics by group: a row for each, with the keys and then the statistics.
---@param frame moonstat.Frame measurements, or with `value` any table
---@param options moonstat.SummaryOptions?
---@return moonstat.Frame
return function(frame, options)
  frames.expect(frame, "what to summarize")
  options = problem.check_options(options, OPTIONS)
  local names = list.union(list.of(options.stats or stats.DEFAULT))
  local function say(message)
    if not options.quiet then diagnostics.note(message) end
  end
  local value = options.value
  if not value then
    return summarize_measurements(
      frames.padded(
        frame:select(list.union({ "value" }, frame:names())),
        frames.MEASUREMENT_COLUMNS
      ),
      options,
      names,
      say
    )
  end
  local keys = list.of(options.by)
  if options.trim then
    local runs = list.filter({ "file", "run" }, function(name) return frame:has(name) end)
    frame = trim(frame, list.union(keys, runs), value, options.trim, say)
  end
  local unit = (frame.meta.units or {})[value] or select(2, units.split_header(value))
  if unit == true and not list.set(keys).unit then unit = nil end
  return frame:with_meta({ units = { [value] = unit } }):group_by(keys):summarize(value, names)
end
