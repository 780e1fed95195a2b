-- The result of a bisection: a row for each commit that may be to blame, and what to say of them.
local comparisons = require "moonstat.analysis.compare.comparison"
local frames = require "moonstat.frame"
local git = require "moonstat.util.git"
local list = require "moonstat.util.list"
local machine = require "moonstat.experiment.machine"
local percentage = require "moonstat.util.percentage"
local text = require "moonstat.util.text"
local view = require "moonstat.analysis.compare.view"

local report = {}

local CHANGE_COLUMNS = { "base", "new", "ratio", "ratio_low", "ratio_high" }

-- A commit that accounts for less of the whole change than this was not alone.
local MIN_SHARE = 0.6

---@param row table of a comparison
---@return number
function report.change(row)
  return comparisons.change(row, "median") --[[@as number]]
end

---@param rows table[]
---@param keys string[] that name a series
---@param passages moonstat.Passage[]
---@return moonstat.Frame
local function frame_of(rows, keys, passages)
  local frame = frames.from_rows(rows, {
    columns = list.union({ "commit", "subject" }, keys, CHANGE_COLUMNS),
    meta = { units = { base = true, new = true } },
  })
  local names = table.concat(frame:names(), "\0")
  local function is_whole(shown)
    return #shown == #rows and table.concat(shown:names(), "\0") == names
  end
  return frame:with_meta { view = function(shown) return is_whole(shown) and passages or nil end }
end

---@param ends moonstat.Frame the comparison of the good commit and the bad
---@return moonstat.Frame
function report.not_reproduced(ends)
  local headline =
    "The change was not reproduced: no series differs between the two commits, in %s."
  local passages =
    { { heading = headline:format(text.count((ends[1] or {}).base_n or 0, "round")) } }
  list.extend(passages, view.passages(ends))
  return frame_of({}, { "benchmark", "metric", "unit" }, passages)
end

---@param row table of a comparison
---@return string # such as "1.00 s → 1.08 s, +8.0% (+7.1% … +8.9%)"
local function describe(row)
  local line = view.line_of(row, "", "median")
  local interval = line["95% interval"] ~= "" and (" (%s)"):format(line["95% interval"]) or ""
  return ("%s → %s, %s%s"):format(line.base, line.new, line.change, interval)
end

---@param prober moonstat.Prober
---@param found moonstat.Bisection
---@param whole table the row of the series, from the good commit to the bad
---@param own table? the same across the range that was found, if that was confirmed
---@return string[]
local function notes_on(prober, found, whole, own)
  local hash, notes = prober.commits[found.later + 1].hash, {}
  local function size(row) return math.abs(math.log(row.ratio or math.huge)) end
  if not own then
    notes[1] = "it is too noisy to narrow this down, or the change is spread over several commits; "
      .. "try --duet, --instructions or a higher --max-runs"
  elseif found.later - found.earlier > 1 then
    notes[1] = "all but the last of these cannot be built or measured"
  elseif git.try(prober.repository.root, "rev-parse", "--verify", "--quiet", hash .. "^2") then
    notes[1] = ("it is a merge: to search its branch, bisect from the branch's start to %s^2"):format(
      hash:sub(1, 12)
    )
  end
  if own and size(own) < MIN_SHARE * size(whole) then
    local message = "that is only part of the whole %s; bisect on each side of it for the rest"
    table.insert(notes, message:format(percentage.signed(report.change(whole))))
  end
  return notes
end

---@param prober moonstat.Prober
---@param found moonstat.Bisection
---@param whole table the row of the series, from the good commit to the bad
---@param own table? the same across the range that was found, if that was confirmed
---@return moonstat.Frame
function report.commits(prober, found, whole, own)
  local rows, keys = {}, prober.series:names()
  for number = found.earlier + 1, found.later do
    local commit = prober.commits[number + 1]
    rows[#rows + 1] =
      list.merge(own or prober.series[1], { commit = commit.hash, subject = commit.subject })
  end
  local is_single, about = own and #rows == 1, machine.info()
  local headline = is_single
      and ("%s is the first bad commit: %s"):format(rows[1].commit, rows[1].subject)
    or ("The first bad commit is probably %s"):format(
      rows[2] and ("one of these %d:"):format(#rows) or "this one, but that could not be confirmed:"
    )
  local passages = { { heading = headline } }
  passages[2] = not is_single
      and { frame = frames.from_rows(rows, { columns = { "commit", "subject" } }) }
    or nil
  local across = own
    and ("%s against %s, in %s; "):format(
      describe(own),
      is_single and "its parent" or "the commit before them",
      text.count(own.base_n, "round")
    )
  local sentence = "%s: %s%s over the whole range. Measured on %s (%s)."
  table.insert(passages, {
    text = sentence:format(
      prober.name,
      across or "",
      describe(whole),
      about.host or "this machine",
      about.cpu or "unknown CPU"
    ),
  })
  local notes = notes_on(prober, found, whole, own)
  passages[#passages + 1] = notes[1] and { items = notes }
  return frame_of(rows, keys, passages)
end

return report
