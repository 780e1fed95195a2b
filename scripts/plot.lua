local lfs = require "lfs"
local moonstat = require "moonstat"

local options = moonstat.options {
  description = "Draw a chart, in the terminal or as SVG, PDF or PNG.\n\n"
    .. "What the options leave open is chosen to suit the data. Arguments are kept apart.",
  form = "table",
  { "--kind KIND", "bars, stacked, lines, box, histogram, cdf, heatmap, forest or timeline" },
  { "--x COLS", "What goes across", type = "list" },
  { "--y COL", "The column or metric to show; for a heat map, its rows" },
  { "--by COLS", "What tells series apart; for a forest, the sides", type = "list" },
  { "--value COL", "What colours a heat map" },
  { "--start COL", "Where a timeline's ranges start" },
  { "--finish COL", "Where they end" },
  { "--label COL", "What names them" },
  { "--table NAME", "Draw this table of the files" },
  { "--stacked", "Stack the bars" },
  { "--reference N", "Draw a line at this value", type = "number" },
  { "--ideal", "Add the line of ideal scaling" },
  { "--bins N", "Give a histogram this many bins", type = "count" },
  { "--log-x", "Make the x axis logarithmic" },
  { "--log-y", "Make the y axis logarithmic" },
  { "--linear", "Make no axis logarithmic unless it is asked for" },
  { "--title TEXT", "Give the chart a title" },
  { "--x-label TEXT", "Name the x axis" },
  { "--y-label TEXT", "Name the y axis" },
  { "--width N", "The width of a file's chart, in pixels", type = "number" },
  { "--height N", "Its height", type = "number" },
  { "-o --output FILE", "Write .svg, .pdf, .png or .html, or .perf for bargraph.pl" },
  examples = {
    "moonstat plot scan.json -o scaling.svg",
    "moonstat plot before.json after.json --kind forest",
    [[moonstat plot trace.csv --kind box --x Name --y "Duration (ns)" --log-y -o box.pdf]],
  },
}
moonstat.chart.check_path(options.output)

local ARGUMENT, files, by = "(argument)", options.files, options.by
local function read(name, quiet)
  return moonstat.read(files, options:with { table = name, argument = ARGUMENT, quiet = quiet })
end

-- A quiet first look at a table, which a pipe does not allow.
local function peek(name)
  for _, path in ipairs(moonstat.files(files)) do
    if lfs.attributes(path, "mode") ~= "file" then return nil end
  end
  return select(2, pcall(read, name, true))
end

-- Measurements are drawn, unless an option names a column that they lack.
local function suits_measurements()
  local is_distribution = options.kind and (options.kind:find "^hist" or options.kind:find "cdf$")
  local values = options.value or options.y or is_distribution and options.x and options.x[1]
  local named = { values or "value" }
  for _, names in ipairs { { options.y }, options.x or {}, by or {} } do
    table.move(names, 1, #names, #named + 1, named)
  end
  if options.metric or not (options.x or options.y or options.value or by) then return true end
  local found = peek "measurements"
  if type(found) ~= "table" then return not found and not (options.y or options.value) end
  for _, name in ipairs(named) do
    local is_metric = name == values and #found:where(moonstat.col("metric"):eq(name)) > 0
    if not (found:has(name) or found:has("param." .. name) or is_metric) then return false end
  end
  return true
end

local data
if options.kind == "forest" then
  if not by and #files < 2 then
    moonstat.fail("a forest plot needs two sides", "give a second file, or a column with --by COL")
  end
  if by and #by > 1 then moonstat.fail "the sides of a forest plot come from one column" end
  data, by = moonstat.compare(read "measurements", nil, { by = by and by[1] or ARGUMENT }), nil
elseif options.table then
  data = read(options.table)
elseif options.kind == "timeline" or options.start then
  local found = not options.start and peek "nvtx_pushpop_trace"
  local is_nvtx = type(found) == "table" and found.meta.format == "nsys" and #found > 0
  data = is_nvtx and moonstat.nvtx.ranges(files, options) or read "main"
else
  data = read(suits_measurements() and "measurements" or "main")
end

local drawing = { by = by }
for name in ("kind x y value start finish label stacked reference ideal bins"):gmatch "%S+" do
  drawing[name] = options[name]
end
for name in ("log_x log_y title x_label y_label width height"):gmatch "%S+" do
  drawing[name] = options[name]
end
if options.linear then
  drawing.log_x, drawing.log_y = options.log_x or false, options.log_y or false
end
moonstat.chart.auto(data, drawing):write(options.output or "-")
