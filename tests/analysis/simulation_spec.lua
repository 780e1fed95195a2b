-- Seeded simulations of the gate's error rates and of the intervals' coverage.
local moonstat = require "moonstat"
local support = require "support"

local BENCHMARKS, NOISE = 100, 0.02

local function normal()
  return math.sqrt(-2 * math.log(1 - math.random())) * math.cos(2 * math.pi * math.random())
end

-- Whether the gate fails one trial. `factor` gives a sample's true value, and any outlier.
local function gate_fails(runs, iterations, factor)
  local rows = {}
  for benchmark = 1, BENCHMARKS do
    local name = "b" .. benchmark
    for _, side in ipairs { "base", "new" } do
      for run = 1, runs do
        local level = factor(benchmark, side, run) * math.exp(NOISE * normal())
        for _ = 1, iterations do
          local value = iterations > 1 and level * math.exp(NOISE * normal()) or level
          rows[#rows + 1] = { benchmark = name, side = side, run = run, value = value }
        end
      end
    end
  end
  local samples = moonstat.frame(rows, { columns = { "benchmark", "side", "run", "value" } })
  local comparison =
    moonstat.compare(samples, nil, { by = "side", fail_above = "1%", quiet = true })
  return not comparison.meta.gate.passed, comparison
end

local function share_of(trials, seed, trial)
  math.randomseed(seed)
  local count = 0
  for _ = 1, trials do
    count = count + (trial() and 1 or 0)
  end
  return count / trials
end

local function unchanged() return 1 end
local function ten_improve(benchmark, side) return benchmark <= 10 and side == "new" and 0.8 or 1 end

local slow_it = support.without_sanitizer(it, pending, "too slow under a sanitizer")

describe("100 unchanged benchmarks fail the gate in at most 5% of trials", function()
  for _, case in ipairs {
    { "3 samples", 3, 1, unchanged },
    { "5 samples", 5, 1, unchanged },
    { "10 samples", 10, 1, unchanged },
    { "3 runs of 5 iterations", 3, 5, unchanged },
    { "8 runs of 3 iterations", 8, 3, unchanged },
    { "5 samples, beside ten that improve", 5, 1, ten_improve },
    { "10 samples, beside ten that improve", 10, 1, ten_improve },
  } do
    local case_it = case[2] == 3 and it or slow_it
    case_it("with " .. case[1], function()
      local share = share_of(200, 1, function() return gate_fails(table.unpack(case, 2)) end)
      assert.is_true(share <= 0.05, "the share was " .. share)
    end)
  end
end)

describe("a 2× slowdown in one of 100 benchmarks is caught in at least 99.5% of trials", function()
  for _, samples in ipairs { 3, 5, 6, 10 } do
    for _, outlier in ipairs { "neither", "base", "new" } do
      local case_it = samples == 5 and outlier == "new" and it or slow_it
      case_it(("with %d samples, and a 3× outlier on %s"):format(samples, outlier), function()
        local function factor(benchmark, side, run)
          if benchmark > 1 then return 1 end
          return (side == "new" and 2 or 1) * (side == outlier and run == 2 and 3 or 1)
        end
        local share = share_of(200, 2, function()
          local failed, comparison = gate_fails(samples, 1, factor)
          return failed and comparison[1].verdict == "worse"
        end)
        assert.is_true(share >= 0.995, "the share was " .. share)
      end)
    end
  end
end)

describe("the ratio's interval covers the truth in 93% to 99% of trials", function()
  for _, samples in ipairs { 3, 10, 30 } do
    it(("with %d samples"):format(samples), function()
      math.randomseed(3)
      local rows = {}
      for index = 1, 2000 * samples do
        local name = "b" .. index % 2000
        rows[#rows + 1] = { benchmark = name, side = "base", value = math.exp(0.05 * normal()) }
        rows[#rows + 1] =
          { benchmark = name, side = "new", value = 1.1 * math.exp(0.05 * normal()) }
      end
      local comparison = moonstat.compare(moonstat.frame(rows), nil, { by = "side", quiet = true })
      local share = #comparison:where "ratio_low <= 1.1 and 1.1 <= ratio_high" / 2000
      assert.is_true(share >= 0.93 and share <= 0.99, "the share was " .. share)
    end)
  end
end)
