local moonstat = require "moonstat"
local col, profile = moonstat.col, moonstat.profile

local options = moonstat.options {
  description = "Where does the time go, and where did it change?\n\n"
    .. "It reads perf, pprof, callgrind, V8, speedscope and JFR profiles, folded stacks, and\n"
    .. "Chrome and NVTX traces. A side is a file, a folder or a quoted glob. With two sides,\n"
    .. "names are ranked by their share of the change, and each file is one run.\n"
    .. "-o also takes X.html, X.folded, X.pb.gz and X.trace.json.",
  files = "PROFILE [NEW]",
  without = { "--param", "--file-params", "--lower", "--higher" },
  { "--tree", "Show the call tree, with its hot path marked" },
  { "--total", "Rank and test the time with callees, not self time" },
  { "--callers NAME", "Split this name's total by its callers" },
  { "--callees NAME", "Split this name's total by what it calls" },
  { "--sort COL", "Sort by this column, largest first; '+COL' is ascending" },
  { "--focus NAME", "Keep only this name and what it calls; * is a wildcard", type = "each" },
  { "--hide NAME", "Remove this name and add its self time to its callers", type = "each" },
  { "--depth N", "Add deeper calls to their callers' self time (roots: 0)", type = "count" },
  {
    "--min-share PERCENT",
    "Hide rows below this share of the total, such as 1%",
    type = "number",
  },
  { "--head N", "Show only the first N rows", type = "count" },
  { "--alpha P", "Significance level (default: 0.05)", type = "number" },
  { "--noise PERCENT", "Ignore changes smaller than this (default: 1%)" },
  { "--chart FILE", "Also draw a flame graph, as .svg, .pdf, .png or .html" },
  examples = {
    "moonstat profile trace.json --head 20",
    "moonstat profile perf.folded --tree --min-share 2% --chart flame.svg",
    "moonstat profile before/ after/ -o change.html",
  },
}
local form = options:form()
local exports = form == "folded" or form == "pprof" or form == "trace"
if options.chart then moonstat.chart.check_path(options.chart, "flame") end
if #options.files > 2 then
  moonstat.fail(
    "there are more than two sides",
    "give several profiles as a folder or a quoted glob"
  )
elseif exports and options.files[2] then
  moonstat.fail "only one side can be written as folded stacks, pprof or a trace"
elseif form == "trace" and (options.focus or options.hide or options.depth) then
  moonstat.fail("--focus, --hide and --depth do not apply to a trace", "--where selects its ranges")
elseif exports and (options.min_share or options.head) then
  moonstat.fail("--min-share and --head apply only to tables", "--depth and --focus prune the tree")
elseif
  (exports or options.tree)
  and (options.total or options.callers or options.callees or options.sort)
then
  moonstat.fail "--total, --callers, --callees and --sort apply only to the table of names"
elseif (options.alpha or options.noise) and (options.tree or not options.files[2]) then
  moonstat.fail "--alpha and --noise apply only to the verdicts of two sides, without --tree"
elseif options.min_share and not (options.min_share >= 0 and options.min_share < 1) then
  moonstat.fail("--min-share must be at least 0% and less than 100%", "write 1% or 0.01")
end

local MAX_INDENT = 40
local FIGURE_SPACE = "\u{2007}" -- about as wide as an asterisk, in a proportional font
local DETAILS = { depth = true, hot = true, p = true, test = true }
local ASCENDING = { name = true, p = true, p_adjusted = true }
local ROUNDED = { ratio = "%.3f", ratio_low = "%.3f", ratio_high = "%.3f", p_adjusted = "%.2g" }

---@param rows moonstat.Frame
---@return moonstat.Frame # with shares as percentages, and a tree's names indented
local function for_display(rows)
  ---@type table<any, any>, table<any, any>, table<any, any>
  local units, shown, formulas = { share = "%" }, {}, {}
  for _, name in ipairs(rows:names()) do
    units[name] = rows.meta.units[name] ~= "samples" and rows.meta.units[name] or units[name]
    -- A narrow terminal drops the last columns, so the verdict goes before its evidence.
    if not DETAILS[name] then table.insert(shown, name == "verdict" and 7 or #shown + 1, name) end
    formulas[name] = ROUNDED[name] and ("tonumber(format('%s', %s))"):format(ROUNDED[name], name)
      or name == "error" and not units[name] and "tonumber(format('%.3g', error))"
      or name == "share" and "100 * share"
      or nil
  end
  if options.tree then
    local indent = col("depth"):map(
      function(depth)
        return ("  "):rep(math.min(depth, MAX_INDENT))
          .. (depth > MAX_INDENT and depth .. " " or "")
      end
    )
    local mark = col "hot" & "* " | (form == "html" and FIGURE_SPACE .. " " or "  ")
    formulas.name = moonstat.literal("%s%s%s"):format(mark, indent, col "name")
  end
  return rows:derive(formulas):select(shown):with_meta { units = units }
end

---@param rows moonstat.Frame
---@return moonstat.Frame # with the largest amount first, but names and p-values ascending
local function sorted(rows)
  local sign, name = options.sort:match "^([+-]?)(.*)$"
  return rows:sort((sign == "-" or sign == "" and not ASCENDING[name]) and "-" .. name or name)
end

---@param rows moonstat.Frame
---@return string
local function table_caption(rows)
  if not options.files[2] then return "" end
  local name = options.callers or options.callees
  local amount = options.tree and "each call path's amounts"
    or name and ("the total of %s by %s"):format(name, options.callers and "caller" or "callee")
    or options.total and "each name's total, with what it calls"
    or "each name's self amount, without what it calls"
  local stat = (rows:has "verdict" and "median") or rows.meta.stat
  return ("The table shows %s%s."):format(
    amount,
    stat and (", as the %s of each side's runs"):format(stat) or ""
  )
end

local base, new
if form ~= "trace" or options.chart then
  local has_tree = options.tree or options.chart or exports or form == "html"
  local flat = not (has_tree or options.callers or options.callees or options.files[2])
  local read_options =
    options:with { focus = options.focus, hide = options.hide, depth = options.depth, flat = flat }
  base = profile.read(options.files[1], read_options)
  new = options.files[2] and profile.read(options.files[2], read_options)
end

---Where the roots are threads' numbers, each path is in one run only, so its median is 0.
---@return moonstat.Frame # with the table's statistic, unless that would hide most of the time
local function tree_to_draw()
  if options.tree or not new then return profile.tree(base, new) end
  local means, medians = profile.tree(base, new), profile.tree(base, new, { stat = "median" })
  local drawn = medians:where("depth == 0 and total + base_total > 0"):select "name"
  local roots = means:where("depth == 0"):derive { size = "total + base_total" }
  local function size(rows) return moonstat.stats.sum(rows:column "size") or 0 end
  return 2 * size(roots:join(drawn, "name")) > size(roots) and medians or means
end

local flame = (options.chart or form == "html")
  and #base + #(new or {}) > 0
  and moonstat.chart.flame(tree_to_draw())

local result
if form == "trace" then
  result = profile.ranges(options.files, options)
elseif exports then
  result = profile.tree(base, nil, { paths = true })
else
  local readable, min_share = form == "table" or form == "html", options.min_share
  result = options.tree and profile.tree(base, new, { min_share = min_share, paths = not readable })
    or profile.flat(base, new, {
      total = options.total,
      callers = options.callers,
      callees = options.callees,
      min_share = min_share,
      alpha = options.alpha,
      noise = options.noise,
    })
  if options.sort then result = sorted(result) end
  result = result:head(options.head or #result)
  if readable then result = for_display(result) end
  if form == "html" and flame then
    local page = moonstat.report(new and "Change in profile" or "Profile")
    result =
      page:text(result.meta.footnote or ""):chart(flame):text(table_caption(result)):table(result)
  end
end
moonstat.output(result, options)
if options.chart and flame then
  flame:write(options.chart)
elseif options.chart then
  moonstat.note "no chart was drawn: the filtered profile is empty"
end
