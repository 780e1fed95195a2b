local moonstat = require "moonstat"

local options = moonstat.options {
  description = "Statistics of each series of measurements, or of one column by group.\n\n"
    .. "Each argument is reported separately. A folder, a quoted glob or --pool merges files.",
  { "--by COLS", "Group by exactly these columns", type = "list" },
  { "--value COL", "Summarise this column of the main table, instead of the measurements" },
  { "--table NAME", "With --value, use this table instead of the main one" },
  {
    "--stats NAMES",
    "Any of n, missing, sum, mean, stdev, cv, min, max, median, p99 (any percentile), mad, iqr, "
      .. "geomean, harmonic_mean, first, last (default: n,mean,stdev,min,median,max)",
    type = "list",
  },
  { "--trim N", "Drop the first and last N samples of each run", type = "count" },
  { "--pool", "Merge the samples of all arguments" },
  examples = {
    "moonstat summary perf.csv",
    "moonstat summary before.csv after.csv --metric cycles --stats n,median,iqr",
    [[moonstat summary trace.json --by Name --value "Duration (ns)" --stats n,mean,p99]],
    "moonstat summary results/ --trim 1 --to markdown",
  },
}
moonstat.stats.describe({}, options.stats) -- report a typo in --stats before a long read

local ARGUMENT = "(argument)"
local several = #options.files > 1 and not options.pool
local per_argument = several and not options.by

local read_options = options:with { keys = options.by, argument = per_argument and ARGUMENT or nil }
if options.value then
  local takes_text = pcall(moonstat.stats.describe, { "text" }, options.stats)
  read_options.table = options.table or options.metric and "measurements" or "main"
  read_options.numbers = not takes_text and options.value or nil
else
  read_options.table = "measurements"
end
if read_options.table ~= "measurements" then
  read_options.columns = { options.value, table.unpack(options.by or {}) }
  read_options.optional = options.trim and { "file", "run" } or {}
  if options.value == "value" then table.insert(read_options.optional, "unit") end
end
local frame = moonstat.read(options.files, read_options)

local keys = options.by or read_options.table == "measurements" and moonstat.series(frame) or {}
if per_argument then table.insert(keys, 1, ARGUMENT) end
if several and options.by and not (" " .. table.concat(keys, " ") .. " "):find " file " then
  moonstat.note "the arguments are pooled; add file to --by to separate the files"
end

local result = moonstat.summary(frame, {
  by = keys,
  value = options.value,
  stats = options.stats,
  trim = options.trim,
})
moonstat.output(per_argument and result:rename { [ARGUMENT] = "file" } or result, options)
