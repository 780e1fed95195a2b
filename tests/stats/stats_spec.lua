local moonstat = require "moonstat"
local support = require "support"

local stats, near = moonstat.stats, support.near
local corpus_it = support.with_corpus(it, pending)

local SAMPLES = { 12.5, 3.25, 7, 19.75, 3.25, 42, 8.125, 0.5, 27, 15.5, 6 }

-- From numpy and scipy.stats, with ddof=1.
-- stylua: ignore
local EXPECTED = {
  sum = 144.875, mean = 13.170454545454545, stdev = 12.425310952757973, min = 0.5, max = 42,
  median = 8.125, mad = 4.875, iqr = 13, geomean = 7.932035683449766,
  harmonic_mean = 3.3293170175436715, first = 12.5, last = 6,
  p0 = 0.5, p1 = 0.775, p25 = 4.625, p90 = 27, p99 = 40.5, ["p99.9"] = 41.85, p100 = 42,
}
local CV = 0.9434230921852473

local ALL = { "cv", "n", "missing" }
for name in pairs(EXPECTED) do
  ALL[#ALL + 1] = name
end

local list_of = support.list_of

describe("statistics", function()
  for _, scale in ipairs { 1, 1e-300, 1e300 } do
    it("agree with numpy and scipy at the scale " .. scale, function()
      local samples = list_of(#SAMPLES, function(index) return SAMPLES[index] * scale end)
      local together = stats.describe(samples, ALL)
      for name, expected in pairs(EXPECTED) do
        near(expected * scale, stats[name](samples), 1e-14)
        near(expected * scale, together[name], 1e-14)
      end
      near(CV, together.cv, 1e-14)
    end)
  end

  it("are the same for integers", function()
    local samples = list_of(#SAMPLES, function(index) return math.tointeger(SAMPLES[index] * 8) end)
    for name, expected in pairs(EXPECTED) do
      near(expected * 8, stats[name](samples), 1e-14)
    end
  end)

  it("leave out holes and NaN", function()
    local described = stats.describe(
      { nil, 1, 0 / 0, 3, n = 5 },
      { "n", "missing", "mean", "last" }
    )
    assert.are.same({ n = 2, missing = 3, mean = 2, last = 3 }, described)
  end)

  it("are missing where the samples do not define them", function()
    assert.are.same({ n = 0, missing = 0 }, stats.describe({}, ALL))
    assert.is_nil(stats.stdev { 1 })
    assert.is_nil(stats.cv { -1, 1 })
    assert.is_nil(stats.geomean { 1, 0 })
    assert.is_nil(stats.harmonic_mean { 1, -2 })
  end)

  it("are exact for a constant", function()
    for _, value in ipairs { 0.1, 1 / 3, 7, 1e-310, 1e300, 1.7e308 } do
      for _, count in ipairs { 1, 2, 3, 1001 } do
        local described = stats.describe(list_of(count, function() return value end), ALL)
        for _, name in ipairs { "mean", "median", "p99", "geomean" } do
          assert.are.equal(value, described[name], name)
        end
        near(value, described.harmonic_mean, 1e-15)
        assert.are.equal(count > 1 and 0 or nil, described.stdev)
        assert.are.same({ 0, 0 }, { described.mad, described.iqr })
      end
    end
  end)

  it("carry infinities", function()
    local huge = math.huge
    assert.are.same(
      { sum = huge, mean = huge, median = 2, p75 = huge, mad = 1, geomean = huge },
      stats.describe({ 1, huge, 2 }, { "sum", "mean", "stdev", "median", "p75", "mad", "geomean" })
    )
    assert.is_nil(stats.mean { huge, -huge })
    assert.are.equal(-huge, stats.median(list_of(50, function() return -huge end)))
  end)

  it("lose nothing to cancellation", function()
    assert.are.equal(2, stats.sum { 1e100, 1.0, -1e100, 1.0 })
    assert.are.equal(1000, stats.sum(list_of(10000, function() return 0.1 end)))
  end)

  it("keep the digits of large integers", function()
    local stamp = 1700000000000000001
    local described = stats.describe({ stamp, stamp + 1, stamp + 2 }, ALL)
    assert.are.same(
      { 3 * stamp + 3, stamp, stamp + 2 },
      { described.sum, described.min, described.max }
    )
    assert.are.same({ 1, 1, 1 }, { described.stdev, described.mad, described.iqr })
    assert.are.equal(-1, stats.sum { math.mininteger, math.maxinteger })
    assert.are.equal(2.0 ^ 64, stats.sum { math.maxinteger, math.maxinteger, 2 })
  end)

  it("find the percentiles that sorting finds", function()
    math.randomseed(4)
    for _, count in ipairs { 2, 13, 100, 1025, 20000 } do
      for _, range in ipairs { 2, 50, 1 << 40 } do
        local samples = list_of(count, function() return math.random(range) / 4 end)
        local sorted = table.move(samples, 1, count, 1, {})
        table.sort(sorted)
        for _, percent in ipairs { 0, 1e-5, 10, 50, 99.9, 100 } do
          local rank, fraction = math.modf((count - 1) * percent / 100)
          local low, high = sorted[rank + 1], sorted[math.min(rank + 2, count)]
          near(low + fraction * (high - low), stats.percentile(samples, percent))
        end
      end
    end
  end)

  it("refuse what is not a sample", function()
    support.raises("'mean' needs numbers", stats.mean, { 1, "2" })
    support.raises("not a frame", stats.mean, moonstat.frame { { x = 1 } })
    support.raises("a column or an array", stats.mean, moonstat.col "x")
    support.raises("a column or an array", stats.mean, { [0] = 1, 2 })
    support.raises("from 0 to 100", stats.percentile, { 1 }, 101)
    support.raises("unknown statistic 'p101'", stats.describe, { 1 }, { "p101" })
  end)

  corpus_it("match NIST's certified values", function()
    -- Where the inputs themselves round, no method in doubles does better.
    local tolerances = { NumAcc3 = 1e-9, NumAcc4 = 1e-8, Mavro = 1e-12 }
    for _, path in ipairs(support.corpus_files "nist-strd/univariate") do
      local content, samples = support.slurp(path), {}
      for word in content:match("Data: *Y%s*%-+(.*)"):gmatch "%S+" do
        samples[#samples + 1] = tonumber(word)
      end
      assert.are.equal(tonumber(content:match "Number of Observations:%s*(%d+)"), stats.n(samples))
      near(tonumber(content:match "ybar:%s*(%S+)"), stats.mean(samples), 2e-15)
      local tolerance = tolerances[path:match "(%w+)%.%w+$"] or 1e-13
      near(tonumber(content:match "n%-1%)%s*s:%s*(%S+)"), stats.stdev(samples), tolerance)
    end
  end)
end)
