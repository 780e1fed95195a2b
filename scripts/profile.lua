local moonstat = require "moonstat"
local col, profile = moonstat.col, moonstat.profile

local options = moonstat.options {
  description = "Where does the time go, and where did it change?\n\n"
    .. "A profile is a Chrome trace, folded stacks or an NVTX trace. A side is a file, a folder\n"
    .. "or a quoted glob. With two sides, names are ranked by their part in the change, and\n"
    .. "each file is one run. -o also takes X.html, X.folded and X.trace.json.",
  files = "PROFILE [NEW]",
  without = { "--metric", "--param", "--file-params", "--lower", "--higher" },
  { "--tree", "Show the call tree, with its hot path marked" },
  { "--focus NAME", "Keep only this name and what it calls; * stands for anything", type = "each" },
  { "--hide NAME", "Take this name out, and give its own time to its callers", type = "each" },
  { "--depth N", "Count deeper calls as their callers' own time (roots: 0)", type = "count" },
  {
    "--min-share PERCENT",
    "Leave out rows below this share of the whole, as in 1%",
    type = "number",
  },
  { "--head N", "Show only the first N rows", type = "count" },
  { "--alpha P", "The level of significance (default: 0.05)", type = "number" },
  { "--noise PERCENT", "Smaller changes than this do not count (default: 1%)" },
  { "--chart FILE", "Also draw a flame graph, as .svg, .pdf, .png or .html" },
  examples = {
    "moonstat profile trace.json --head 20",
    "moonstat profile perf.folded --tree --min-share 2% --chart flame.svg",
    "moonstat profile before/ after/ -o change.html",
  },
}
local form = options:form()
local exports = form == "folded" or form == "trace"
if options.chart then moonstat.chart.check_path(options.chart, "flame") end
if #options.files > 2 then
  moonstat.fail(
    "there are more than two sides",
    "give several profiles as a folder or a quoted glob"
  )
elseif exports and options.files[2] then
  moonstat.fail "only one side can be written as folded stacks or as a trace"
elseif form == "trace" and (options.focus or options.hide or options.depth) then
  moonstat.fail("--focus, --hide and --depth do not apply to a trace", "--where picks its ranges")
elseif exports and (options.min_share or options.head) then
  moonstat.fail("--min-share and --head apply only to tables", "--depth and --focus cut the tree")
elseif (options.alpha or options.noise) and (options.tree or not options.files[2]) then
  moonstat.fail "--alpha and --noise apply only to the verdicts of two sides, without --tree"
elseif options.min_share and not (options.min_share >= 0 and options.min_share < 1) then
  moonstat.fail("--min-share should be from 0% to below 100%", "write 1% or 0.01")
end

local MOST_INDENTS = 40
local DETAILS = { depth = true, hot = true, p = true, test = true }
local ROUNDED = { ratio = "%.3f", ratio_low = "%.3f", ratio_high = "%.3f", p_adjusted = "%.2g" }

---@param rows moonstat.Frame
---@return moonstat.Frame # with shares as percentages, and a tree's names indented
local function for_people(rows)
  local units, shown, formulas = { share = "%" }, {}, {}
  for _, name in ipairs(rows:names()) do
    units[name] = rows.meta.units[name] == "s" and "s" or units[name]
    shown[#shown + 1] = not DETAILS[name] and name or nil
    formulas[name] = ROUNDED[name] and ("tonumber(format('%s', %s))"):format(ROUNDED[name], name)
      or name == "share" and "100 * share"
      or nil
  end
  if options.tree then
    local indent = col("depth"):map(
      function(depth)
        return ("  "):rep(math.min(depth, MOST_INDENTS))
          .. (depth > MOST_INDENTS and depth .. " " or "")
      end
    )
    local mark = col "hot" & "* " | "  "
    formulas.name = moonstat.literal("%s%s%s"):format(mark, indent, col "name")
  end
  return rows:derive(formulas):select(shown):with_meta { units = units }
end

local base, new
if form ~= "trace" or options.chart then
  local reading = options:with { focus = options.focus, hide = options.hide, depth = options.depth }
  base = profile.read(options.files[1], reading)
  new = options.files[2] and profile.read(options.files[2], reading)
end
local flame = (options.chart or form == "html")
  and #base + #(new or {}) > 0
  and moonstat.chart.flame(profile.tree(base, new))

local result
if form == "trace" then
  result = profile.ranges(options.files, options)
elseif form == "folded" then
  result = profile.tree(base, nil, { paths = true })
else
  local readable, least = form == "table" or form == "html", options.min_share
  result = options.tree and profile.tree(base, new, { min_share = least, paths = not readable })
    or profile.flat(base, new, { min_share = least, alpha = options.alpha, noise = options.noise })
  result = result:head(options.head or #result)
  if readable then result = for_people(result) end
  if form == "html" and flame then
    result = moonstat.report(new and "Change in profile" or "Profile"):chart(flame):table(result)
  end
end
moonstat.output(result, options)
if options.chart and flame then
  flame:write(options.chart)
elseif options.chart then
  moonstat.note "there is no chart, because nothing is left of the profile"
end
