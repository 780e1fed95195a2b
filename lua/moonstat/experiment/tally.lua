-- What the user is told while runs are made: progress, failures, and the count at the end.
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

---@class moonstat.Tally
---@field made integer
---@field failed integer
---@field lost integer
---@field troubled table<moonstat.Point, true> the points with a failed or lost run
---@field package waiting table<moonstat.Point, integer>
---@field package total integer
---@field package spent table<moonstat.Point, { seconds: number, runs: integer }>
---@field package since number when the latest run ended
---@field package said table<string, true>
---@field package due number when the line may next be drawn
local Tally = {}
Tally.__index = Tally

local SPANS = { { 86400, "day" }, { 3600, "hour" }, { 60, "minute" } }
local REDRAW_SECONDS = 0.1

---@param seconds number
---@return string # such as "3 hours"
function Tally.span(seconds)
  for _, span in ipairs(SPANS) do
    if seconds >= 2 * span[1] then
      return text.count(math.floor(seconds / span[1] + 0.5), span[2])
    end
  end
  return text.count(math.max(0, math.ceil(seconds)), "second")
end

---@return moonstat.Tally
function Tally.new()
  local counts = { made = 0, failed = 0, lost = 0, total = 0, due = 0 }
  return setmetatable(
    list.merge(counts, { troubled = {}, waiting = {}, spent = {}, said = {} }),
    Tally
  )
end

---@param slots moonstat.Slot[]
function Tally:expect(slots)
  for _, slot in ipairs(slots) do
    self.waiting[slot.point] = (self.waiting[slot.point] or 0) + 1
  end
  self.total, self.since = self.total + #slots, core.now()
end

---A point that has not run yet is taken to last as long as the others.
---@return number? seconds
---@package
function Tally:time_left()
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
function Tally:show(doing)
  if core.now() < self.due then return end
  self.due = core.now() + REDRAW_SECONDS
  local left = self:time_left()
  diagnostics.status(
    ("%d of %s%s%s: %s"):format(
      self.made + self.failed + self.lost,
      text.count(self.total, "run"),
      self.failed > 0 and (", %d failed"):format(self.failed) or "",
      left and (", about %s left"):format(Tally.span(left)) or "",
      doing
    )
  )
end

---Says a thing about a point once, however many of its runs it holds for.
---@param point moonstat.Point
---@param message string
function Tally:tell(point, message)
  local line = text.printable(point.label .. ": " .. message)
  if not self.said[line] then diagnostics.print(line) end
  self.said[line] = true
end

---@param point moonstat.Point
---@param attempts moonstat.Attempt[] none if the run was lost
function Tally:count(point, attempts)
  for index, attempt in ipairs(attempts) do
    local what = index < #attempts and "an attempt failed, and was repeated: " or "a run failed: "
    if attempt.reason then self:tell(point, what .. attempt.reason) end
  end
  local last = attempts[#attempts]
  local outcome = not last and "lost" or last.reason and "failed" or "made"
  self[outcome], self.waiting[point] = self[outcome] + 1, self.waiting[point] - 1
  self.troubled[point] = self.troubled[point] or outcome ~= "made" or nil
  local spent = self.spent[point] or { seconds = 0, runs = 0 }
  self.spent[point] = { seconds = spent.seconds + core.now() - self.since, runs = spent.runs + 1 }
  self.since = core.now()
end

---@return string
function Tally:summary()
  return text.count(self.made, "run")
    .. " made"
    .. (self.failed > 0 and (", %d failed"):format(self.failed) or "")
    .. (self.lost > 0 and (", %d lost or cancelled"):format(self.lost) or "")
end

return Tally
