-- The search behind `moonstat bisect`: exact cases, and replays of real noise, which lies beside
-- the corpus. MOONSTAT_SEEDS=4 makes four times the trials, and prints the rates.
local core = require "moonstat.core"
local search = require "moonstat.experiment.bisect.search"
local support = require "support"

local SEEDS = tonumber(os.getenv "MOONSTAT_SEEDS") or 1
local real_it = support.without_sanitizer(support.with_corpus(it, pending), pending, "too slow")

-- `level` gives each commit's true value, or nil if it does not build.
local function bisect(count, level, noise)
  local rounds = {}
  local function probe(earlier, later, wanted)
    if not level(later) then return nil end
    local key = earlier .. " " .. later
    rounds[key] = rounds[key] or {}
    for round = #rounds[key] + 1, wanted do
      rounds[key][round] = level(later) - level(earlier) + noise()
    end
    return table.move(rounds[key], 1, wanted, 1, {})
  end
  for wanted = 10, 100, 3 do
    local changes = probe(0, count, wanted)
    if core.peak_e_value(core.column(changes, wanted)) >= 40 then
      return search(count, changes, probe, 600)
    end
  end
end

describe("the search for a commit", function()
  local function wobble() return (math.random() - 0.5) / 50 end

  it("finds each one of a range, down to a range of one", function()
    for _, count in ipairs { 1, 2, 13 } do
      for culprit = 1, count do
        local found = bisect(
          count,
          function(commit) return commit >= culprit and 0.1 or 0 end,
          wobble
        )
        assert.are.same({ culprit - 1, culprit }, { found.earlier, found.later })
        assert.is_table(found.changes)
      end
    end
  end)

  it("goes around commits that do not build, and gives a range if they hide it", function()
    local function range(culprit)
      local found = bisect(
        20,
        function(commit)
          return (commit < 9 or commit > 11) and (commit >= culprit and 0.1 or 0) or nil
        end,
        wobble
      )
      return { found.earlier, found.later }
    end
    assert.are.same({ { 14, 15 }, { 8, 12 }, { 8, 12 } }, { range(15), range(10), range(12) })
  end)

  it("finds the larger of two changes", function()
    local function level(commit) return (commit >= 5 and 0.08 or 0) + (commit >= 15 and 1.1 or 0) end
    assert.are.equal(15, bisect(20, level, wobble).later)
  end)
end)

describe("the search among 64 commits, on real noise,", function()
  -- Each series is a list of its rounds' changes, all of unchanged code.
  local function go()
    local all = {}
    local data = support.read(support.corpus "../noise/go-cloud.csv.gz")
    for part in data:group_by("suite", "vm", "benchmark"):frames() do
      local values = support.values(part, "ns_per_op")
      all[#all + 1] = support.list_of(
        #values // 2,
        function(round) return math.log(values[2 * round] / values[2 * round - 1]) end
      )
    end
    return all
  end
  local function busy(mode, clock)
    return function()
      local all, data = {}, support.read(support.corpus "../noise/busy-pairs.csv.gz")
      data = data:where(("work == 1000 and mode == '%s'"):format(mode))
      for part in
        data
          :derive({ change = ("log(b_%s / a_%s)"):format(clock, clock) })
          :group_by("benchmark")
          :frames()
      do
        all[#all + 1] = support.values(part, "change")
      end
      return all
    end
  end

  for _, case in ipairs {
    { "Go, +2%", go, 1.02, 0.9 },
    { "a duet, +5%", busy("duet1", "cpu"), 1.05, 0.9 },
    { "busy CPU time, +10%", busy("seq", "cpu"), 1.1, 0.8 },
    { "busy CPU time, +5%", busy("seq", "cpu"), 1.05, 0.3 },
    { "busy wall time, +10%", busy("seq", "wall"), 1.1, 0 },
    { "busy CPU time, unchanged", busy("seq", "cpu"), 1, 0 },
  } do
    local name, data, factor, least_right = table.unpack(case)
    real_it("is wrong in at most 3% of trials: " .. name, function()
      math.randomseed(1)
      local all, trials, right, wrong, rounds = data(), 100 * SEEDS, 0, 0, {}
      for _ = 1, trials do
        local series, culprit = all[math.random(#all)], math.random(64)
        local round = math.random(#series)
        local function noise()
          round = round % #series + 1
          return series[round] * (2 * math.random(2) - 3) -- the order is drawn afresh
        end
        local function level(commit) return commit >= culprit and math.log(factor) or 0 end
        local found = bisect(64, level, noise)
        local holds = found and factor > 1 and found.earlier < culprit and culprit <= found.later
        right = right + (holds and found.changes and 1 or 0)
        wrong = wrong + (found and not holds and (factor > 1 or found.changes) and 1 or 0)
        rounds[#rounds + 1] = found and found.rounds
      end
      if SEEDS > 1 then
        local median = require("moonstat").stats.median(rounds)
        print(
          ("%s: %d right, %d wrong of %d; %s rounds"):format(name, right, wrong, trials, median)
        )
      end
      assert.is_true(
        wrong <= 0.03 * trials and right >= least_right * trials,
        right .. " " .. wrong
      )
    end)
  end
end)
