-- Progress and failures while runs are made, and the counts at the end.
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local list = require "moonstat.util.list"
local process = require "moonstat.util.process"
local text = require "moonstat.util.text"

---@class moonstat.RunProgress
---@field made integer
---@field failed integer
---@field lost integer
---@field seconds number spent on runs
---@field failed_points table<moonstat.Point, true> the points with a failed or lost run
---@field fails_fast boolean? the first failure is shown with its output, and sets `has_given_up`
---@field has_given_up boolean?
---@field budget moonstat.TimeBudget?
---@field package waiting table<moonstat.Point, integer>
---@field package total integer
---@field package spent table<moonstat.Point, { seconds: number, runs: integer }>
---@field package since number when the latest run ended
---@field package printed table<string, true>
---@field package due number when the line may next be drawn
local Progress = {}
Progress.__index = Progress

local SPANS = { { 86400, "day" }, { 3600, "hour" }, { 60, "minute" } }
local REDRAW_SECONDS, SHOWN_LINES = 0.1, 20

---@param seconds number
---@return string # such as "3 hours"
function Progress.duration(seconds)
  for _, span in ipairs(SPANS) do
    if seconds >= 2 * span[1] then
      return text.count(math.floor(seconds / span[1] + 0.5), span[2])
    end
  end
  return text.count(math.max(0, math.ceil(seconds)), "second")
end

---@param ages integer[] in seconds
---@return string # such as "5 hours to 3 days old"
function Progress.age(ages)
  table.sort(ages)
  local newest, oldest = Progress.duration(ages[1]), Progress.duration(ages[#ages])
  return (newest == oldest and newest or newest .. " to " .. oldest) .. " old"
end

---@param rounds moonstat.Round[]
---@param ages integer[] of the runs that are reused
---@return string
function Progress.plan(rounds, ages)
  local missing = 0
  for _, round in ipairs(rounds) do
    missing = missing + #round
  end
  return ("%s reused%s, %s to make"):format(
    text.count(#ages, "run"),
    ages[1] and (" (%s)"):format(Progress.age(ages)) or "",
    text.group_digits(tostring(missing))
  )
end

---@param job moonstat.JobSettings?
---@return moonstat.RunProgress
function Progress.new(job)
  local counts = { made = 0, failed = 0, lost = 0, seconds = 0, total = 0, due = 0 }
  counts.fails_fast, counts.budget = job and job.fails_fast, job and job.budget
  return setmetatable(
    list.merge(counts, { failed_points = {}, waiting = {}, spent = {}, printed = {} }),
    Progress
  )
end

---@param rounds moonstat.Round[]
function Progress:expect(rounds)
  for _, round in ipairs(rounds) do
    for _, point in ipairs(round) do
      self.waiting[point], self.total = (self.waiting[point] or 0) + 1, self.total + 1
    end
  end
  self.since = core.now()
end

---@param point moonstat.Point
---@return number # the seconds that one of its runs takes, with its steps; 0 before the first
function Progress:pace(point)
  local spent = self.spent[point]
  return spent and spent.seconds / spent.runs or 0
end

---A point that has not run yet is taken to last as long as the others.
---@return number? seconds
---@package
function Progress:time_left()
  local seconds, runs, left = 0, 0, 0
  for _, spent in pairs(self.spent) do
    seconds, runs = seconds + spent.seconds, runs + spent.runs
  end
  for point, count in pairs(runs > 0 and self.waiting or {}) do
    local spent = self.spent[point] or { seconds = seconds, runs = runs }
    left = left + count * spent.seconds / spent.runs
  end
  return runs > 0 and left - (core.now() - self.since) or nil
end

---@param doing string
function Progress:show(doing)
  if core.now() < self.due then return end
  self.due = core.now() + REDRAW_SECONDS
  local left = self:time_left()
  local allowed = self.budget
    and self.budget.seconds < math.huge
    and self.budget.seconds - self.seconds
  local estimate = left
    and (allowed and allowed > left and "at most " or "about ")
      .. Progress.duration(math.max(left, allowed or 0))
  diagnostics.status(
    ("%d of %s%s%s: %s"):format(
      self.made + self.failed + self.lost,
      text.count(self.total, "run"),
      self.failed > 0 and (", %d failed"):format(self.failed) or "",
      estimate and (", %s left"):format(estimate) or "",
      doing
    )
  )
end

---Prints a message about a point once, however many of its runs it applies to.
---@param point moonstat.Point
---@param message string
---@param details string? already printable
function Progress:warn(point, message, details)
  local line = text.printable(point.label .. ": " .. message) .. (details or "")
  if not self.printed[line] then diagnostics.print(line) end
  self.printed[line] = true
end

---@param attempt moonstat.Attempt
---@return string # the end of both streams, as indented lines
local function output_of(attempt)
  local shown = process.indented_lines(attempt.stdout, SHOWN_LINES)
  list.extend(shown, process.indented_lines(attempt.stderr, SHOWN_LINES))
  -- The reason ends with the last line of standard error.
  return (#shown > 1 or attempt.stdout ~= "") and table.concat(shown) or ""
end

---@param point moonstat.Point
---@param attempts moonstat.Attempt[] none if the run was lost
function Progress:count(point, attempts)
  for index, attempt in ipairs(attempts) do
    local what = index < #attempts and "an attempt failed, and was repeated: " or "a run failed: "
    if attempt.reason then
      self:warn(point, what .. attempt.reason, self.fails_fast and output_of(attempt) or nil)
      self.has_given_up = self.fails_fast
    end
    if attempt.note then self:warn(point, attempt.note) end
  end
  local last = attempts[#attempts]
  local outcome = not last and "lost" or last.reason and "failed" or "made"
  self[outcome], self.waiting[point] = self[outcome] + 1, self.waiting[point] - 1
  self.failed_points[point] = self.failed_points[point] or outcome ~= "made" or nil
  local spent = self.spent[point] or { seconds = 0, runs = 0 }
  self.spent[point] = { seconds = spent.seconds + core.now() - self.since, runs = spent.runs + 1 }
  self.seconds, self.since = self.seconds + core.now() - self.since, core.now()
end

---@return string
function Progress:summary()
  return text.count(self.made, "run")
    .. " made"
    .. (self.failed > 0 and (", %d failed"):format(self.failed) or "")
    .. (self.lost > 0 and (", %d lost or cancelled"):format(self.lost) or "")
end

return Progress
