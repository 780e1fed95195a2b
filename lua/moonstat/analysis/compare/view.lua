-- A comparison for people: a compact table for each metric and candidate, then notes.
local by_importance = require "moonstat.render.importance"
local comparisons = require "moonstat.analysis.compare.comparison"
local frames = require "moonstat.frame"
local gates = require "moonstat.analysis.gate"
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
local LEADING_ROWS = 10
local CORRECTIONS = { bh = "Benjamini-Hochberg", holm = "Holm" }

---@param comparison moonstat.Frame
---@return string
local function stat_of(comparison) return comparisons.context.of(comparison).settings.stat end

---@param row table
---@return string
local function p_of(row)
  if row.test == "exact" or row.test == "gross" then return row.test end
  if not row.p_adjusted then return "" end
  return row.p_adjusted < 0.001 and "<0.001" or ("%.3f"):format(row.p_adjusted)
end

---@param row table
---@param label string
---@param stat string
---@return table
function view.line_of(row, label, stat)
  local change, low, high = comparisons.change(row, stat)
  return {
    benchmark = label,
    metric = row.metric,
    candidate = row.candidate,
    series = row.series,
    base = row.base and units.format(row.base, row.unit),
    new = row.new and units.format(row.new, row.unit),
    change = change
        and percentage.signed(change) .. (comparisons.is_unstable(row, stat) and " (shift)" or "")
      or "",
    ["95% interval"] = low
        and row.test ~= "exact"
        and row.base ~= 0
        and percentage.signed(low)
          .. " … "
          .. percentage.signed(high --[[@as number]])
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

---Rows of any metrics and candidates in one table.
---@param rows moonstat.Frame of a comparison, or of its geometric means
---@param names string[]?
---@param parameters string[]? to name the series by
---@return moonstat.Frame
function view.mixed_table(rows, names, parameters)
  local lines = {}
  parameters = parameters or naming.varying_parameters(rows)
  for row, number in rows:rows() do
    local label = row.benchmark and naming.label(row, parameters)
    lines[number] = view.line_of(row, label, stat_of(rows))
  end
  names = names or list.union({ "benchmark", "metric", "candidate" }, COLUMNS)
  if #comparisons.context.of(rows).sides == 2 then names = list.without(names, { "candidate" }) end
  return view.table_of(
    lines,
    names,
    rows:select(list.without(rows:names(), { "(rank)", "(size)" }))
  )
end

---@param blocks moonstat.Passage[]
---@param title string
---@param part moonstat.Frame of one candidate
---@param lines table[]
---@param label string the header of the first column
local function add_table(blocks, title, part, lines, label)
  local shown, stat = view.table_of(lines, COLUMNS, part), stat_of(part)
  title = stat == "median" and title or ("%s, %s"):format(title, stat)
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
      lines[number] = view.line_of(row, naming.label(row, parameters), stat_of(part))
    end
    local mean = mean_of(keys.metric, keys.unit, keys.candidate)
    if mean and mean.series > 1 then
      local label = mean.series < #part and ("geomean of %d"):format(mean.series) or "geomean"
      lines[#lines + 1] = view.line_of(mean, label, "geomean")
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
      lines[number] = view.line_of(row, row.metric, stat_of(part))
    end
    add_table(blocks, part[1].benchmark, part, lines, "metric")
  end
end

---The verdicts in numbers, with the caveats that no gate's headline has given.
---@param comparison moonstat.Frame
---@return string
function view.summary_line(comparison)
  local context = comparisons.context.of(comparison)
  local correction = #comparison:where "p" > 1 and CORRECTIONS[context.settings.correct]
  local line = view.tally(comparison) .. (correction and "; p is adjusted by " .. correction or "")
  return table.concat(
    list.union({ line .. "." }, not comparison.meta.gate and context.caveats or nil),
    " "
  )
end

---The rows to lead with: the changes that were shown, then those that look worst, and the removed.
---@param comparison moonstat.Frame
---@return moonstat.Frame
local function leading_rows(comparison)
  local directions = comparisons.context.of(comparison).directions
  local function looks_worse(metric, ratio)
    return ratio ~= nil and (directions[metric] == "higher") == (ratio < 1)
  end
  local function matters(row)
    local is_open = row.verdict == "inconclusive"
    return is_open and looks_worse(row.metric, row.ratio)
      or not is_open and row.verdict ~= "same" and row.verdict ~= "added"
  end
  return by_importance(comparison:where(matters)):head(LEADING_ROWS)
end

---The geometric means, after the outcome of the gate.
---@param means moonstat.Frame
---@return moonstat.Passage[]
function view.overall_passages(means)
  return list.union(gates.passages(means.meta.gate), { { frame = means } })
end

---@param comparison moonstat.Frame
---@param form string?
---@return moonstat.Passage[]?
function view.passages(comparison, form)
  if not comparisons.is(comparison) then return nil end
  local blocks, notes = gates.passages(comparison.meta.gate), comparison.meta.advice or {}
  local parameters = naming.varying_parameters(comparison)
  blocks[#blocks + 1] = { text = view.summary_line(comparison) }
  local folds = form == "markdown" and #comparison > LEADING_ROWS
  if folds then
    local leading = leading_rows(comparison)
    blocks[#blocks + 1] = #leading > 0 and { frame = view.mixed_table(leading, nil, parameters) }
      or nil
    list.extend(blocks, notes[1] and { { fold = text.count(#notes, "note") }, { items = notes } })
    blocks[#blocks + 1] = { fold = "All " .. text.count(#comparison, "row") }
  end
  local one_benchmark = #comparison:distinct("benchmark", parameters) == 1
  local add_tables = one_benchmark and #comparison:distinct "metric" > 1 and add_one_benchmark
    or add_by_metric
  add_tables(comparison, blocks)
  blocks[#blocks + 1] = not folds and notes[1] and { items = notes } or nil
  return blocks
end

return view
