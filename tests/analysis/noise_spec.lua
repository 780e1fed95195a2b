-- Error rates on real measurements, which lie beside the corpus. docs/compare.md gives the figures;
-- MOONSTAT_SEEDS=10 makes ten times the trials, and prints them.
local compare = require "moonstat.analysis.compare"
local comparisons = require "moonstat.analysis.compare.comparison"
local moonstat = require "moonstat"
local support = require "support"

local col = moonstat.col

local SEEDS = tonumber(os.getenv "MOONSTAT_SEEDS") or 1
local real_it = support.without_sanitizer(support.with_corpus(it, pending), pending, "too slow")

local function noise(name) return support.read(support.corpus("../noise/" .. name)) end

local function figure(name, value)
  if SEEDS > 1 then print(("%s: %.3f"):format(name, value)) end
  return value
end

-- Each suite, as a list of each benchmark's values in the order of measurement.
local function go_suites()
  local suites = {}
  for suite in noise("go-cloud.csv.gz"):group_by("suite", "vm"):frames() do
    local benchmarks = {}
    for part in suite:group_by("benchmark"):frames() do
      benchmarks[#benchmarks + 1] = support.values(part, "ns_per_op")
    end
    suites[#suites + 1] = benchmarks
  end
  return suites
end

-- Successive real runs make a round, in an order that is drawn afresh. The first benchmark of the
-- new side is slower by `factor`. Rounds are added from the fifth until the gate has decided.
local function replay(suite, factor)
  local rows, start = {}, math.random(100)
  for round = 1, 100 do
    for number, values in ipairs(suite) do
      local first = 2 * ((start + round) % (#values // 2))
      local order = math.random(2)
      for index, side in ipairs { "base", "new" } do
        local value = values[first + 1 + (index + order) % 2] / 1e9
        value = value * (number == 1 and side == "new" and factor or 1)
        rows[#rows + 1] = { benchmark = "b" .. number, side = side, run = round, value = value }
      end
    end
  end
  local all = moonstat.frame(rows, { columns = { "benchmark", "side", "run", "value" } })
  local options = { by = "side", paired = true, fail_above = "5%", quiet = true }
  options.reading = { lower = "value" }
  local rounds = 5
  while true do
    local result = compare(all:where(col("run"):le(rounds)), nil, options, { sequential = true })
    if
      rounds == 100
      or not result.meta.gate.passed
      or not comparisons.context.of(result).undecided[1]
    then
      return result
    end
    -- The evidence is the greatest that any round has seen, so skipped looks still count.
    rounds = math.min(100, rounds + 1 + rounds // 2)
  end
end

describe("rounds that are added until a 5% gate decides, on Go's real noise,", function()
  local function rates(factor, counts)
    math.randomseed(1)
    local suites, hits, passes = go_suites(), 0, 0
    local trials = #suites * SEEDS
    for trial = 1, trials do
      local suite = suites[1 + trial % #suites]
      table.insert(suite, 1, table.remove(suite, math.random(#suite)))
      local result = replay(suite, factor)
      hits = hits + (counts(result) and 1 or 0)
      passes = passes + (result.meta.gate.outcome == "passed" and 1 or 0)
    end
    return figure("failed", hits / trials), figure("passed", passes / trials)
  end

  real_it("fail at most 5% of unchanged suites", function()
    local failed, passed = rates(1, function(result) return not result.meta.gate.passed end)
    assert.is_true(failed <= 0.05 and passed >= 0.5, failed .. " " .. passed)
  end)

  real_it("catch +10% in at least 95%", function()
    local caught = rates(
      1.1,
      function(result) return not result.meta.gate.passed and result[1].verdict == "worse" end
    )
    assert.is_true(caught >= 0.95, caught)
  end)
end)

describe("one JMH fork a side of unchanged code", function()
  local function rates(with_history)
    math.randomseed(1)
    local failed, trials, covered, rows = 0, 0, 0, 0
    for suite in noise("jmh-forks.csv.gz"):group_by("project"):frames() do
      local forks = {}
      for fork in suite:group_by("fork"):frames() do
        forks[#forks + 1] = support.folder() .. "/fork.csv"
        fork:select("benchmark", "seconds"):rename({ seconds = "time_s" }):write(forks[#forks])
      end
      for _ = 1, 2 * SEEDS do
        for index = #forks, 2, -1 do
          local other = math.random(index)
          forks[index], forks[other] = forks[other], forks[index]
        end
        local history = with_history and { table.unpack(forks, 3) } or nil
        local result =
          compare(forks[1], forks[2], { fail_above = "5%", history = history, quiet = true })
        failed, trials = failed + (result.meta.gate.passed and 0 or 1), trials + 1
        covered, rows = covered + #result:where "ratio_low <= 1 and 1 <= ratio_high", rows + #result
      end
    end
    return figure("failed", failed / trials), figure("covered", covered / rows)
  end

  real_it("seldom fails a 5% gate, with the suite's floor", function()
    local failed, covered = rates(false)
    assert.is_true(failed <= 0.2 and covered >= 0.85, failed .. " " .. covered)
  end)

  real_it("hardly ever does, with eight past results", function()
    local failed, covered = rates(true)
    assert.is_true(failed <= 0.07 and covered >= 0.95, failed .. " " .. covered)
  end)
end)
