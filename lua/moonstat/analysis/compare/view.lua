-- A comparison for people: a compact table for each metric and candidate, then notes.
local comparisons = require "moonstat.analysis.compare.comparison"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local naming = require "moonstat.frame.naming"
local overall = require "moonstat.analysis.compare.overall"
local percentage = require "moonstat.util.percentage"
local text = require "moonstat.util.text"
local units = require("moonstat.util.units").public

local view = {}

local COLUMNS = { "benchmark", "base", "new", "change", "verdict", "95% interval", "p", "n" }
local RIGHT = list.set { "base", "new", "change", "95% interval", "p", "n" }
local EMPHASIS = { verdict = { worse = "bad", better = "good", changed = "notable" } }
view.VERDICTS = { "worse", "better", "changed", "same", "inconclusive", "added", "removed" }
view.META = { right = RIGHT, emphasis = EMPHASIS }
local MOST_REASONS = 10

---@param row table
---@return string
local function p_of(row)
  if row.test == "exact" or row.test == "gross" then return row.test end
  if not row.p_adjusted then return "" end
  return row.p_adjusted < 0.001 and "<0.001" or ("%.3f"):format(row.p_adjusted)
end

---@param row table
---@param label string
---@return table
function view.line_of(row, label)
  local base, new = row.base, row.new
  local change = base and new and (base == new and 0 or (new - base) / math.abs(base))
    or row.ratio and row.ratio - 1
  local has_interval = row.ratio_low and row.test ~= "exact" and base > 0
  return {
    benchmark = label,
    base = base and units.format(base, row.unit),
    new = new and units.format(new, row.unit),
    change = change and percentage.signed(change) or "",
    ["95% interval"] = has_interval
        and percentage.signed(row.ratio_low - 1) .. " … " .. percentage.signed(row.ratio_high - 1)
      or "",
    p = p_of(row),
    n = row.base_n == row.new_n and tostring(row.base_n or "") or row.base_n .. "+" .. row.new_n,
    verdict = row.verdict or "",
  }
end

---The lines of some rows as a table, with the columns that a script has added to the rows.
---@param lines table[] the first are those of the rows
---@param names string[]
---@param rows moonstat.Frame
---@return moonstat.Frame
function view.table_of(lines, names, rows)
  local added = comparisons.is(rows) and comparisons.added_columns(rows) or {}
  local meta = list.merge(view.META, { units = {} })
  for _, name in ipairs(added) do
    local column, unit = rows:column(name), rows.meta.units[name]
    for number = 1, #rows do
      lines[number][name] = column[number]
    end
    if unit ~= true then meta.units[name] = unit end
  end
  return frames.from_rows(lines, { columns = list.union(names, added), meta = meta })
end

---@param comparison moonstat.Frame
---@return string # such as "2 worse, 10 same"
function view.tally(comparison)
  local counts, parts = {}, {}
  for row in comparison:group_by("verdict"):summarize("verdict", { "n" }):rows() do
    counts[row.verdict] = row.n
  end
  for _, verdict in ipairs(view.VERDICTS) do
    parts[#parts + 1] = counts[verdict]
      and text.group_digits(tostring(counts[verdict])) .. " " .. verdict
  end
  return #parts > 0 and table.concat(parts, ", ") or "nothing to compare"
end

---@param blocks moonstat.Passage[]
---@param title string
---@param part moonstat.Frame of one candidate
---@param lines table[]
---@param label string the header of the first column
local function add_table(blocks, title, part, lines, label)
  local shown = view.table_of(lines, COLUMNS, part)
  blocks[#blocks + 1] =
    { heading = ("%s: %s → %s"):format(title, part[1].baseline, part[1].candidate) }
  blocks[#blocks + 1] = { frame = shown:rename { benchmark = label } }
end

---@param comparison moonstat.Frame
---@param blocks moonstat.Passage[]
local function add_by_metric(comparison, blocks)
  local mean_of = overall(comparison):lookup("metric", "unit", "candidate")
  for part, keys in comparison:group_by("metric", "unit", "candidate"):frames() do
    local lines, parameters = {}, naming.varying_parameters(part)
    for row, number in part:rows() do
      lines[number] = view.line_of(row, naming.label(row, parameters))
    end
    local mean = mean_of(keys.metric, keys.unit, keys.candidate)
    if mean and mean.series > 1 then
      local label = mean.series < #part and ("geomean of %d"):format(mean.series) or "geomean"
      lines[#lines + 1] = view.line_of(mean, label)
    end
    local better = comparisons.context.of(comparison).directions[keys.metric]
    add_table(
      blocks,
      keys.metric .. (better and (" (%s is better)"):format(better) or ""),
      part,
      lines,
      "benchmark"
    )
  end
end

---With one benchmark, as perf stat gives, a table for each metric would have one row.
---@param comparison moonstat.Frame
---@param blocks moonstat.Passage[]
local function add_one_benchmark(comparison, blocks)
  for part in comparison:group_by("candidate"):frames() do
    local lines = {}
    for row, number in part:rows() do
      lines[number] = view.line_of(row, row.metric)
    end
    add_table(blocks, part[1].benchmark, part, lines, "metric")
  end
end

---@param comparison moonstat.Frame
---@return moonstat.Passage[]?
function view.passages(comparison)
  if not comparisons.is(comparison) then return nil end
  local blocks, gate = {}, comparison.meta.gate
  local benchmarks = comparison:distinct("benchmark", naming.varying_parameters(comparison))
  local add_tables = #benchmarks == 1 and #comparison:distinct "metric" > 1 and add_one_benchmark
    or add_by_metric
  add_tables(comparison, blocks)
  local correction = ({ bh = "Benjamini-Hochberg", holm = "Holm" })[comparisons.context.of(
    comparison
  ).settings.correct]
  local adjusted = correction
      and #comparison:where "p" > 1
      and ("; p is adjusted by %s"):format(correction)
    or ""
  blocks[#blocks + 1] = { text = view.tally(comparison) .. adjusted .. "." }
  if #comparison.meta.advice > 0 then blocks[#blocks + 1] = { items = comparison.meta.advice } end
  if gate then
    local reasons = table.move(gate.reasons, 1, math.min(#gate.reasons, MOST_REASONS), 1, {})
    if #gate.reasons > #reasons then
      table.insert(reasons, "and " .. text.count(#gate.reasons - #reasons, "more reason"))
    end
    blocks[#blocks + 1] = { heading = gate.passed and "The gate passed." or "The gate failed:" }
    blocks[#blocks + 1] = not gate.passed and { items = reasons } or nil
  end
  return blocks
end

return view
