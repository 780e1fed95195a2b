-- A history for people: its changes, a sparkline for each series, then notes.
local changes = require "moonstat.analysis.history.changes"
local col = require("moonstat.frame.expression").column
local core = require "moonstat.core"
local frames = require "moonstat.frame"
local gates = require "moonstat.analysis.gate"
local list = require "moonstat.util.list"
local percentage = require "moonstat.util.percentage"
local process = require "moonstat.util.process"
local reducers = require "moonstat.frame.reducers"
local stats = require "moonstat.stats.describe"
local text = require "moonstat.util.text"
local units = require("moonstat.util.units").public

local view = {}

---@type moonstat.Attachment<moonstat.Timeline>
view.timeline = frames.attachment()

local BLOCKS = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }
local WIDTH, MAX_STEADY, LEADING_ROWS = 40, 40, 10
-- A sparkline spans at least this share of its level, or noise alone would fill it.
local MIN_SPAN = 0.1
local META = {
  right = list.set { "before", "after", "change", "now", "history" },
  emphasis = { verdict = { worse = "bad", better = "good", changed = "notable" } },
}

---@param shown moonstat.Frame
---@param history moonstat.Frame
---@return boolean
function view.is_unchanged(shown, history)
  local names = history:names()
  local shared = list.filter(
    names,
    function(name) return shown:has(name) and rawequal(shown:column(name), history:column(name)) end
  )
  return #shared == #names and #shown:names() == #names
end

---The median of a series' points from `first` to `last`.
---@param timeline moonstat.Timeline
---@param series moonstat.TimeSeries
---@param first integer
---@param last integer
---@return number
function view.median(timeline, series, first, last)
  return stats.median(changes.values(timeline, series, first, last)) --[[@as number]]
end

---The series that changed, those that got worse first and then by size; and the stable ones.
---@param timeline moonstat.Timeline
---@return moonstat.TimeSeries[] changed, moonstat.TimeSeries[] stable
function view.by_importance(timeline)
  local changed, stable, worst, largest = {}, {}, {}, {}
  for _, series in ipairs(timeline.series) do
    local own = changes.of(series)
    worst[series], largest[series] = 0, 0
    for _, change in ipairs(own) do
      local size = math.abs(changes.size(change.before, change.after))
      largest[series] = math.max(largest[series], size)
      if change.verdict == "worse" then worst[series] = math.max(worst[series], size) end
    end
    table.insert(own[1] and changed or stable, series)
  end
  table.sort(changed, function(left, right)
    if worst[left] ~= worst[right] then return worst[left] > worst[right] end
    if largest[left] ~= largest[right] then return largest[left] > largest[right] end
    return left.first < right.first
  end)
  return changed, stable
end

---Each character is the median of some points of one level, and a bar marks each change.
---@param timeline moonstat.Timeline
---@param series moonstat.TimeSeries
---@return string
local function sparkline(timeline, series)
  local starts =
    list.union({ 1 }, list.map(changes.of(series), function(change) return change.at end))
  local room, runs, count, marked = math.max(WIDTH - 2 * #starts + 1, 0), {}, 0, {}
  for index, start in ipairs(starts) do
    local size = (starts[index + 1] or series.n + 1) - start
    local width =
      math.min(size, 1 + (start - 1 + size) * room // series.n - (start - 1) * room // series.n)
    marked[count + 1] = index > 1
    for cell = 1, width do
      count = count + 1
      runs[2 * count - 1], runs[2 * count] =
        count, cell * size // width - (cell - 1) * size // width
    end
  end
  local values = changes.values(timeline, series, 1, series.n)
  local medians =
    reducers.compute(values, "the points", core.runs(runs, 0), count, { "median" })[1]:values()
  local low, high = math.huge, -math.huge
  for _, median in ipairs(medians) do
    low, high = math.min(low, median), math.max(high, median)
  end
  local span, cells = math.max(high - low, MIN_SPAN * math.abs(high)), {}
  for index, median in ipairs(medians) do
    local share = span > 0 and 0.5 + (median - (low + high) / 2) / span or 0.5
    cells[index] = (marked[index] and "│" or "")
      .. BLOCKS[math.floor(share * (#BLOCKS - 1) + 1.499)]
  end
  return table.concat(cells)
end

---@param timeline moonstat.Timeline
---@param series_list moonstat.TimeSeries[]
---@return moonstat.Frame
function view.sparklines(timeline, series_list)
  local lines = list.map(series_list, function(series)
    local last = table.remove(changes.of(series))
    local level = last and last.after or view.median(timeline, series, 1, series.n)
    return {
      series = timeline.name(series.row),
      history = sparkline(timeline, series),
      now = series.is_current and units.format(level, series.row.unit) or nil,
    }
  end)
  return frames.from_rows(lines, { columns = { "series", "history", "now" }, meta = META })
end

---The command that finds the commit of a change that got worse.
---@param timeline moonstat.Timeline
---@param change moonstat.Change
---@return string?
local function bisect_command(timeline, change)
  if change.verdict ~= "worse" or change.minor or change.accepted then return nil end
  local function word(position)
    local commit = timeline.commits[position]
    return commit and process.quote(commit:find "^%x+$" and commit:sub(1, 12) or commit)
  end
  local good, bad = word(change.earliest - 1), word(change.latest)
  return good and bad and good ~= bad and ("moonstat bisect %s %s"):format(good, bad) or nil
end

---All the changes, the worst first.
---@param timeline moonstat.Timeline
---@return moonstat.Frame shown
---@return moonstat.Frame # the numbers behind it, to sort by
function view.changes_table(timeline)
  local lines, labels = {}, timeline.labels
  for _, series in ipairs(timeline.series) do
    for _, change in ipairs(changes.of(series)) do
      local size = changes.size(change.before, change.after)
      lines[#lines + 1] = {
        series = timeline.name(series.row),
        at = labels[change.position],
        range = change.earliest < change.latest
            and labels[change.earliest] .. " … " .. labels[change.latest]
          or "",
        before = units.format(change.before, series.row.unit),
        after = units.format(change.after, series.row.unit),
        change = percentage.signed(size),
        verdict = change.verdict,
        test = change.test,
        note = change.accepted and "accepted: " .. change.accepted
          or change.minor and "minor"
          or "",
        bisect = bisect_command(timeline, change) or "",
        rank = (change.minor and 2 or 0)
          + (change.verdict == "worse" and not change.accepted and 0 or 1),
        size = size,
        magnitude = math.abs(size),
        position = change.position,
        earliest = change.earliest < change.latest and change.earliest or nil,
      }
    end
  end
  local names =
    { "series", "at", "range", "before", "after", "change", "verdict", "test", "note", "bisect" }
  local all = frames.from_rows(lines, {
    columns = list.union(names, { "rank", "size", "magnitude", "position", "earliest" }),
    meta = META,
  })
  all = all:sort("rank", "-magnitude")
  local used = list.filter(names, function(name) return #all:where(col(name):ne "") > 0 end)
  return all:select(used),
    all
      :select("size", "position", "earliest")
      :rename { size = "change", position = "at", earliest = "range" }
end

---How to get from a change that got worse to its commit.
---@param shown moonstat.Frame the table of changes
---@return string[]
function view.next_step(shown)
  if shown:has "bisect" then
    return { "to find the commit, add the benchmark's command or experiment to that of 'bisect'" }
  end
  local first = shown[1] or {}
  local is_due = first.verdict == "worse" and (first.note or "") == ""
  return { is_due and "'moonstat bisect GOOD BAD CMD' finds the commit between two points" or nil }
end

---@param history moonstat.Frame
---@return string
function view.summary_line(history)
  local timeline = view.timeline.of(history)
  return ("%s in %s series over %s, from %s to %s."):format(
    #history > 0 and text.count(#history, "change") or "No change",
    text.group_digits(tostring(#timeline.series)),
    text.count(#timeline.labels, "point"),
    timeline.labels[1],
    timeline.labels[#timeline.labels]
  )
end

---@param history moonstat.Frame
---@param form string
---@return moonstat.Passage[]
function view.passages(history, form)
  local timeline = view.timeline.of(history)
  local changed, stable = view.by_importance(timeline)
  local shown, blocks = view.changes_table(timeline), gates.passages(history.meta.gate)
  local notes = list.union(history.meta.advice, view.next_step(shown))
  local folds = form == "markdown" and math.max(#timeline.series, #shown) > LEADING_ROWS
  blocks[#blocks + 1] = { text = view.summary_line(history) }
  if folds then
    blocks[#blocks + 1] = changed[1] and { frame = shown:head(LEADING_ROWS) }
    list.extend(blocks, notes[1] and { { fold = text.count(#notes, "note") }, { items = notes } })
    blocks[#blocks + 1] = { fold = "All the series" }
  end
  local drawn = list.union(changed, table.move(stable, 1, MAX_STEADY, 1, {}))
  list.extend(blocks, { { heading = "History" }, { frame = view.sparklines(timeline, drawn) } })
  if #stable > MAX_STEADY then
    blocks[#blocks + 1] =
      { items = { ("and %d more without a change"):format(#stable - MAX_STEADY) } }
  end
  list.extend(blocks, changed[1] and { { heading = "Changes" }, { frame = shown } })
  blocks[#blocks + 1] = not folds and notes[1] and { items = notes } or nil
  return blocks
end

return view
