-- For `chart.auto`: the rows to draw, the column of their values, and the keys of the series.
local columns = require "moonstat.frame.columns"
local errors = require "moonstat.util.errors"
local expression = require "moonstat.frame.expression"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local read = require "moonstat.input.read"
local series = require "moonstat.frame.series"
local text = require "moonstat.util.text"
local units = require("moonstat.util.units").public

local samples = {}

---@param frame moonstat.Frame
---@return string?
local function argument_column(frame) return (read.reading.of(frame) or {}).argument_column end

local col = expression.column

-- A table's text column with more values than this is treated as free text, not as a parameter;
-- sooner if each row has its own.
local MAX_LEVELS, MAX_UNIQUE = 50, 12

---@param frame moonstat.Frame
---@return boolean
function samples.has_aggregates(frame)
  return frame.meta.table == "measurements"
    and frame:has "statistic"
    and #frame:where(col "statistic") > 0
end

---@param options table
---@return string[]
function samples.named_columns(options)
  return list.union(
    list.of(options.x),
    list.of(options.y),
    list.of(options.by),
    list.of(options.facet)
  )
end

---Unwraps lists of one column, and finds the parameter `n` under its name `param.n`.
---@param choice moonstat.Choice
local function resolve_names(choice)
  for _, key in ipairs { "x", "y", "by", "facet" } do
    local names = frames.own_names(choice.frame, choice.options[key] or {})
    choice.options[key] = #names > 1 and names or names[1]
  end
end

---The option that names the values, if one does.
---@param choice moonstat.Choice
---@return string
local function value_option(choice)
  local options = choice.options
  if choice.kind == "heatmap" or options.value then return "value" end
  local is_distribution = choice.kind == "histogram" or choice.kind == "cdf"
  return is_distribution and options.x and "x" or "y"
end

---Keeps one metric: the one named in place of a column, else `time`, else the first.
---@param choice moonstat.Choice
local function pick_metric(choice)
  local frame, options, key = choice.frame, choice.options, value_option(choice)
  local metrics = columns.distinct(frame:where(col "value"):column "metric")
  local known, metric = list.set(metrics), nil
  if known[options[key]] and not frame:has(options[key]) then
    metric, options[key] = options[key], "value"
  elseif #metrics > 1 and not list.set(samples.named_columns(options)).metric then
    metric = known.time and "time" or metrics[1]
    local others = text.names(list.without(metrics, { metric }), 6)
    choice.note(("the chart shows '%s'; --metric picks one of %s"):format(metric, others))
  end
  if metric then choice.frame = frame:where(col("metric"):eq(metric)) end
end

---Keeps the samples of each series that has some, and else its mean, or failing that its median.
---@param choice moonstat.Choice
local function pick_rows(choice)
  local statistic, value = col "statistic", col "value"
  local frame = frames.padded(choice.frame, { "statistic" })
  local rank = statistic:is_missing() & 1 | statistic:eq "mean" & 2 | statistic:eq "median" & 3
  local kept = frame
    :derive({ ["(rank)"] = value & rank | 4 })
    :group_by(choice.keys)
    :annotate({ { "(rank)", "min", as = "(best)" } })
    :where(col("(rank)"):eq(col "(best)") & col("(rank)"):lt(4))
  if #kept == 0 then errors.misuse "there is nothing to draw: no series has a sample or a mean" end
  local dropped = #frame:group_by(choice.keys) - #kept:group_by(choice.keys)
  if dropped > 0 then
    choice.note(("the chart leaves out %d series with no value"):format(dropped))
  end
  choice.frame = kept:drop("(rank)", "(best)")
end

---@param paths string[]
---@return integer # the length of the folders that all the paths start with
local function common_folder(paths)
  local folder = (paths[1] or ""):match "^(.*/)." or ""
  for _, path in ipairs(paths) do
    while folder ~= "" and (path:sub(1, #folder) ~= folder or path == folder) do
      folder = folder:match "^(.*/)." or ""
    end
  end
  return #folder
end

---Makes `file` the short name of each input: the argument, where that is known. The files
---themselves stay as `(file)`.
---@param frame moonstat.Frame
---@param argument string? the column of the arguments
---@return moonstat.Frame
function samples.with_short_files(frame, argument)
  local source = argument and frame:has(argument) and argument or "file"
  if not frame:has(source) or frame:column(source).type ~= "text" then return frame end
  local skipped = common_folder(columns.distinct(frame:column(source)))
  return frame:derive {
    file = col(source):map(function(path) return path:sub(skipped + 1) end),
    ["(file)"] = frames.padded(frame, { "file" }):column "file",
  }
end

---A table's values: those of a lone `x`, else its first time, else its last numbers.
---@param choice moonstat.Choice
---@return string
local function likely_values(choice)
  local frame, x = choice.frame, choice.options.x
  local numeric = list.filter(frame:names(), function(name)
    local column = frame:column(name)
    return columns.is_numeric(column) and column.type ~= "empty"
  end)
  local free = list.without(numeric, samples.named_columns(choice.options))
  if list.set(numeric)[x] and (not choice.kind or #free == 0) then return x end
  local times = list.filter(free, function(name)
    local label, unit = units.split_header(name)
    return unit and units.base(unit) == "s" and not label:lower():find "^start"
  end)
  local found = frame:has "value" and "value" or frame:has "mean" and "mean" or times[1]
  if not (found or free[1]) then errors.misuse "there is nothing to draw: no column has numbers" end
  return found or free[#free]
end

---A table's parameters and its text; without `x`, the first text that varies names the rows.
---@param choice moonstat.Choice
---@return string[]
local function table_keys(choice)
  local frame = choice.frame
  local is_parameter, needs_names = list.set(frame.meta.parameters), not choice.options.x
  local keys = list.filter(frame:names(), function(name)
    if name == "file" or name == "(file)" or name == argument_column(frame) then return false end
    if is_parameter[name] or columns.is_numeric(frame:column(name)) then
      return is_parameter[name]
    end
    local levels = #frame:group_by(name)
    local is_key = needs_names or levels <= (levels < #frame and MAX_LEVELS or MAX_UNIQUE)
    needs_names = needs_names and levels == 1
    return is_key
  end)
  return list.without(keys, { choice.value })
end

---Sets the rows, the keys and the value column of a choice.
---@param choice moonstat.Choice
function samples.select(choice)
  resolve_names(choice)
  local named = list.set(samples.named_columns(choice.options))
  local argument = not named.file and argument_column(choice.frame) or nil
  local frame = samples.with_short_files(choice.frame, argument)
  choice.frame = frame
  local file = { frame:has "file" and "file" or nil }
  if frame.meta.table == "measurements" and frame:has "metric" and frame:has "value" then
    pick_metric(choice)
    local keys = list.filter(series.keys(frame), function(key) return frame:has(key) end)
    choice.keys = list.union(list.without(keys, { "unit" }), file)
    choice.value = choice.options[value_option(choice)] or "value"
    pick_rows(choice)
  else
    choice.value = choice.options[value_option(choice)] or likely_values(choice)
    choice.keys = list.union(table_keys(choice), file)
  end
  errors.expect(choice.value, "string", "the column of values")
end

---Drops the series that have only a tool's aggregates, which have no distribution.
---@param choice moonstat.Choice
function samples.drop_aggregates(choice)
  if not samples.has_aggregates(choice.frame) then return end
  local kept = choice.frame:where(col("statistic"):is_missing())
  if #kept == 0 then
    errors.misuse("this chart needs samples, but there are only aggregates", "bars show the means")
  end
  local dropped = #choice.frame:group_by(choice.keys) - #kept:group_by(choice.keys)
  choice.note(("the chart leaves out %d series with aggregates but no samples"):format(dropped))
  choice.frame = kept
end

---Reduces the samples of a run to their mean: they are not independent, and would make an interval
---too narrow.
---@param choice moonstat.Choice
---@param shown string[] the columns that the chart shows
function samples.reduce_runs(choice, shown)
  local frame = choice.frame
  if frame.meta.table ~= "measurements" or choice.options.low then return end
  if not frame:has "run" or #frame:where(col "run") == 0 then return end
  frame = frames.padded(frame, { "(file)", "unit", "better" }):group_by():number "(row)"
  frame = frame:derive { ["(row)"] = col("run"):is_missing() & col "(row)" }
  local keys = list.union(choice.keys, shown, { "unit", "better", "(file)", "run", "(row)" })
  choice.frame = frame
    :group_by(list.without(keys, { choice.value }))
    :summarize { { choice.value, "mean", as = choice.value } }
end

return samples
