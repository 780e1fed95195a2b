-- Bisection under noise. Commits are numbered from 0, the good one. Each is weighed as the culprit,
-- so a misleading probe is outvoted later, and the favourite is then confirmed against its parent.
local core = require "moonstat.core"
local list = require "moonstat.util.list"
local stats = require "moonstat.stats.describe"

local MIN_ROUNDS, CONFIRMATION = 3, 20

-- The probability that is left outside a range: to stop searching, and when out of rounds.
local DOUBT, FINAL_DOUBT = 0.001, 0.02

-- The change's true size, as multiples of its first estimate.
local SIZES = { 0.25, 0.5, 0.75, 1, 1.5 }

---Measures two commits together, and gives the changes of their first rounds, signed so that the
---one being sought is positive. It gives nil if the later commit cannot be measured.
---@alias moonstat.Probe fun(earlier: integer, later: integer, rounds: integer): number[]?

---@class moonstat.Search
---@field count integer the bad commit's number
---@field size number
---@field spread number
---@field weights number[][] logarithms of likelihoods, by size and culprit
---@field changes table<string, number[]> by pair of commits
---@field skipped table<integer, true>
---@field probed table<integer, true>
---@field rounds integer
local Search = {}
Search.__index = Search

---Weighs the rounds of a pair that are new.
---@param earlier integer
---@param later integer
---@param changes number[] all of the pair's
function Search:observe(earlier, later, changes)
  local key = earlier .. " " .. later
  for round = #(self.changes[key] or {}) + 1, #changes do
    -- Student's t with 3 degrees of freedom, so that an outlier weighs little.
    local function fit(expected)
      return -2 * math.log(1 + ((changes[round] - expected) / self.spread) ^ 2 / 3)
    end
    for index, factor in ipairs(SIZES) do
      local within, outside, weights = fit(factor * self.size), fit(0), self.weights[index]
      for culprit = 1, self.count do
        local is_between = earlier < culprit and culprit <= later
        weights[culprit] = weights[culprit] + (is_between and within or outside)
      end
    end
    self.rounds = self.rounds + 1
  end
  self.changes[key], self.probed[earlier], self.probed[later] = changes, true, true
end

---@return number[] # for each commit from 0, the probability that it has the change already
function Search:cumulative()
  local greatest, sums = stats.max(list.map(self.weights, stats.max)), { [0] = 0.0 }
  for culprit = 1, self.count do
    sums[culprit] = sums[culprit - 1]
    for _, weights in ipairs(self.weights) do
      sums[culprit] = sums[culprit] + math.exp(weights[culprit] - greatest)
    end
  end
  for culprit = 1, self.count do
    sums[culprit] = sums[culprit] / sums[self.count]
  end
  return sums
end

---The nearest commits that can be measured, and between which the change all but surely lies.
---@param cumulative number[]
---@param doubt number
---@return integer earlier, integer later
function Search:range(cumulative, doubt)
  local earlier, later = 0, self.count
  for commit = 1, self.count - 1 do
    if not self.skipped[commit] then
      if cumulative[commit] <= doubt / 2 then earlier = commit end
      if cumulative[commit] >= 1 - doubt / 2 then later = math.min(later, commit) end
    end
  end
  return earlier, later
end

---The commit in a range that splits the probability most evenly, or one nearly as good that is
---built already.
---@param cumulative number[]
---@param earlier integer
---@param later integer
---@return integer?
function Search:next_probe(cumulative, earlier, later)
  local best, least = nil, math.huge
  for commit = earlier + 1, later - 1 do
    local cost = math.abs(cumulative[commit] - 0.5)
    cost = self.probed[commit] and cost <= 0.25 and cost - 1 or cost
    if cost < least and not self.skipped[commit] then
      best, least = commit, cost
    end
  end
  return best
end

---@class moonstat.Bisection
---@field earlier integer the change came after this commit
---@field later integer and no later than this one
---@field changes number[]? of those two against each other, if that confirmed it
---@field skipped table<integer, true>
---@field rounds integer

---@param count integer the bad commit's number
---@param reproduced number[] the changes from the good commit to the bad
---@param probe moonstat.Probe
---@param max_rounds integer
---@return moonstat.Bisection
return function(count, reproduced, probe, max_rounds)
  local size = math.abs(stats.median(reproduced) or 0)
  size = size > 0 and size or math.abs(stats.mean(reproduced) or 0)
  local self = setmetatable({
    count = count,
    size = size,
    spread = math.max(1.4826 * stats.mad(reproduced), 0.1 * size),
    weights = list.map(SIZES, function() return {} end),
    changes = {},
    skipped = {},
    probed = {},
    rounds = 0,
  }, Search)
  for culprit = 1, count do
    for _, weights in ipairs(self.weights) do
      weights[culprit] = 0
    end
  end
  self:observe(0, count, reproduced)
  -- Where the change was slow to reproduce, a few rounds tell too little to change course.
  local rounds_per_probe = math.max(MIN_ROUNDS, #reproduced // 5)
  while true do
    local cumulative = self:cumulative()
    local earlier, later = self:range(cumulative, self.rounds < max_rounds and DOUBT or FINAL_DOUBT)
    local commit = self:next_probe(cumulative, earlier, later)
    local from, to = commit and 0 or earlier, commit or later
    local known = self.changes[from .. " " .. to] or {}
    local is_confirmed = not commit
      and known[1]
      and core.peak_e_value(core.column(known, #known)) >= CONFIRMATION
    local result =
      { earlier = earlier, later = later, skipped = self.skipped, rounds = self.rounds }
    if is_confirmed or self.rounds >= max_rounds then
      return list.merge(result, { changes = is_confirmed and known or nil })
    end
    local changes = probe(from, to, #known + rounds_per_probe)
    if changes then
      self:observe(from, to, changes)
    elseif to == count then
      return result
    else
      self.skipped[to] = true
    end
  end
end
