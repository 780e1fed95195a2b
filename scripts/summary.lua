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

local several = #options.files > 1 and not options.pool
local apart = several and not options.by
local keys = { table.unpack(options.by or {}) }
local reading = options:with { keys = options.by, argument = apart and "(argument)" or nil }

local frame
if options.value then
  reading.table = options.table or "main"
  reading.columns = { options.value, table.unpack(keys) }
  reading.optional = options.trim and { "file", "run" }
  reading.numbers = options.value
  frame = moonstat.read(options.files, reading)
else
  frame = moonstat.measurements(options.files, reading)
  if apart then keys = moonstat.series(frame) end
end

if apart then table.insert(keys, 1, "(argument)") end
if several and not apart and not (table.concat(keys, ",") .. ","):find "%f[^,\0]file," then
  moonstat.note "the arguments are pooled; add 'file' to --by to keep the files apart"
end

local result = moonstat.summary(frame, options:with { by = (apart or options.by) and keys or nil })
moonstat.output(apart and result:rename { ["(argument)"] = "file" } or result, options)
