local moonstat = require "moonstat"

local options = moonstat.options {
  description = "Show a file's table, or convert it to another format.\n\n"
    .. "The format is detected from the content. A FILE may be a folder, a quoted glob,\n"
    .. "or '-' for standard input, and may be compressed with gzip or zstd.",
  { "--table NAME", "Show this table, or 'measurements', instead of the main one" },
  { "--columns COLS", "Show only these columns, in this order", type = "list" },
  { "--sort COLS", "Sort by these columns; '-COL' is descending", type = "list" },
  { "--head N", "Show only the first N rows", type = "count" },
  examples = {
    "moonstat read perf.txt",
    "moonstat read perf.txt --table measurements --to csv",
    [[moonstat read trace.csv --where 'Lvl == 0' --sort '-Duration (ns)' --head 10]],
    "moonstat read 'runs/*.json.gz' -o runs.db",
  },
}

local frame = moonstat.read(
  options.files,
  options:with { table = options.table, columns = options.columns, sort = options.sort }
)
if options.head then frame = frame:head(options.head) end

local tables = frame.meta.tables or {}
if #tables > 2 and frame.meta.table == tables[1] then
  local footnote = "This is table '%s'. --table shows another: %s."
  frame = frame:with_meta { footnote = footnote:format(tables[1], table.concat(tables, ", ", 2)) }
end
moonstat.output(frame, options)
