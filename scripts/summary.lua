local moonstat = require "moonstat"

local options = moonstat.options {
  description = "Statistics of each series of measurements, or of one column by group.\n\n"
    .. "Arguments are kept apart. A folder, a quoted glob or --pool puts files together.",
  { "--by COLS", "Group by exactly these columns", type = "list" },
  { "--value COL", "Describe this column of the main table, in place of the measurements" },
  { "--table NAME", "With --value, take this table in place of the main one" },
  {
    "--stats NAMES",
    "Any of n, missing, sum, mean, stdev, cv, min, max, median, p99 (any percentile), mad, iqr, "
      .. "geomean, harmonic_mean, first, last (default: n,mean,stdev,min,median,max)",
    type = "list",
  },
  { "--trim N", "Drop the first and last N samples of each run", type = "count" },
  { "--pool", "Put the samples of all the arguments together" },
  examples = {
    "moonstat summary perf.csv",
    "moonstat summary before.csv after.csv --metric cycles --stats n,median,iqr",
    [[moonstat summary trace.json --by Name --value "Duration (ns)" --stats n,mean,p99]],
    "moonstat summary results/ --trim 1 --to markdown",
  },
}
moonstat.stats.describe({}, options.stats) -- a misspelt statistic should not wait for a long read

local ARGUMENT = "(argument)"
local several = #options.files > 1 and not options.pool
local apart = several and not options.by

local reading = options:with { keys = options.by, argument = apart and ARGUMENT or nil }
if options.value then
  local takes_text = pcall(moonstat.stats.describe, { "text" }, options.stats)
  reading.table = options.table or options.metric and "measurements" or "main"
  reading.numbers = not takes_text and options.value or nil
else
  reading.table = "measurements"
end
if reading.table ~= "measurements" then
  reading.columns = { options.value, table.unpack(options.by or {}) }
  reading.optional = options.trim and { "file", "run" } or {}
  if options.value == "value" then table.insert(reading.optional, "unit") end
end
local frame = moonstat.read(options.files, reading)

local keys = options.by or reading.table == "measurements" and moonstat.series(frame) or {}
if apart then table.insert(keys, 1, ARGUMENT) end
if several and options.by and not (" " .. table.concat(keys, " ") .. " "):find " file " then
  moonstat.note "the arguments are pooled; add file to --by to keep the files apart"
end

local result = moonstat.summary(frame, {
  by = keys,
  value = options.value,
  stats = options.stats,
  trim = options.trim,
})
moonstat.output(apart and result:rename { [ARGUMENT] = "file" } or result, options)
