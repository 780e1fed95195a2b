local lfs = require "lfs"
local moonstat = require "moonstat"

local options = moonstat.options {
  description = "Draw a chart, in the terminal or as SVG, PDF or PNG.\n\n"
    .. "Options that are not given are chosen to suit the data. Arguments are not merged.",
  form = "table",
  without = { "--digits", "--booktabs" },
  {
    "--kind KIND",
    "bars, stacked, lines, scatter, box, histogram, cdf, heatmap, forest, timeline",
  },
  { "--x COLS", "Columns for the x axis", type = "list" },
  { "--y COL", "The column or metric to show; for a heat map, its rows" },
  { "--by COLS", "Columns that identify a series; for a forest plot, the sides", type = "list" },
  { "--facet COLS", "Draw a panel for each value of these columns", type = "list" },
  { "--value COL", "The column that colours a heat map" },
  { "--start COL", "Timeline: the column of start times" },
  { "--finish COL", "Timeline: the column of end times" },
  { "--label COL", "The column that names the points, or a timeline's ranges" },
  { "--table NAME", "Draw this table of the files" },
  { "--stacked", "Stack the bars" },
  { "--row-order", "Join the points of a line in the order of the rows" },
  { "--error-bars", "Draw the intervals of lines as bars, and not as bands" },
  { "--reference N", "Draw a line at this value; LABEL=N names it", type = "each" },
  { "--ideal", "Add the lines of ideal scaling" },
  { "--fit CURVE", "Fit linear, quadratic, power, amdahl or usl to each series" },
  { "--bins N", "Number of histogram bins", type = "count" },
  { "--log-x", "Make the x axis logarithmic" },
  { "--log-y", "Make the y axis logarithmic" },
  { "--linear", "Never choose a logarithmic axis automatically" },
  { "--x-limits A,B", "The ends of the x axis; either may be empty" },
  { "--y-limits A,B", "The ends of the y axis" },
  { "--order NAMES", "Put these series, categories or panels first", type = "list" },
  { "--legend PLACE", "top (default), bottom, right or none" },
  { "--title TEXT", "Chart title" },
  { "--x-label TEXT", "Label of the x axis" },
  { "--y-label TEXT", "Label of the y axis" },
  { "--width N", "Width of the image, in pixels, or as 3.3in or 85mm" },
  { "--height N", "Height of the image" },
  { "--font-size POINTS", "Size of the text (default: 8.25)", type = "number" },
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

-- Reads a table without warnings; nil for a pipe, which can be read only once.
local function peek(name)
  for _, path in ipairs(moonstat.files(files)) do
    if lfs.attributes(path, "mode") ~= "file" then return nil end
  end
  return select(2, pcall(read, name, true))
end

-- Measurements are drawn, unless an option names a column that they lack.
local function uses_measurements()
  local x = options.x or {}
  if options.metric or not (x[1] or options.y or options.value or by or options.facet) then
    return true
  end
  local is_distribution = options.kind and (options.kind:find "^hist" or options.kind:find "cdf$")
  local values = options.value or options.y or is_distribution and x[1]
  local named = { values or "value" }
  for _, names in pairs { { options.y }, { options.label }, x, by, options.facet } do
    table.move(names, 1, #names, #named + 1, named)
  end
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
  data = read(uses_measurements() and "measurements" or "main")
end

local chart_options = { by = by }
for name in
  ([[kind x y facet value start finish label stacked row_order error_bars ideal fit bins
  log_x log_y order legend title x_label y_label width height font_size]]):gmatch "%S+"
do
  chart_options[name] = options[name]
end
for _, name in ipairs { "x_limits", "y_limits" } do
  local low, high = (options[name] or ""):match "^([^,]*),([^,]*)$"
  if options[name] and not low then
    moonstat.fail(("--%s takes two values, such as 0,100"):format(name:gsub("_", "-")))
  end
  chart_options[name] = low and { low ~= "" and low, high ~= "" and high }
end
for _, given in ipairs(options.reference or {}) do
  local label, value = given:match "^(.+)=(.*)$"
  local references = chart_options.reference or {}
  references[label or #references + 1], chart_options.reference = value or given, references
end
if options.linear then
  chart_options.log_x, chart_options.log_y = options.log_x or false, options.log_y or false
end
moonstat.chart.auto(data, chart_options):write(options.output or "-")
