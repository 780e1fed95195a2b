-- Figures without a stated source are SciPy's.
local stats = require("moonstat").stats
local support = require "support"

local near = support.near
local corpus_it = support.with_corpus(it, pending)

local A = { 12.1, 11.4, 13.0, 12.7, 11.9, 12.2, 14.8 }
local B = { 12.9, 13.3, 13.8, 12.6, 14.1, 13.5, 15.2, 13.1 }

local function sequence(count, value_at)
  local values = {}
  for index = 1, count do
    values[index] = value_at and value_at(index) or index
  end
  return values
end

local function u_of(first, second)
  local u = 0
  for _, left in ipairs(first) do
    for _, right in ipairs(second) do
      u = u + (left > right and 1 or left == right and 0.5 or 0)
    end
  end
  return u
end

-- Twice the smaller tail over every way to split the values.
local function p_by_enumeration(first, second)
  local all = table.move(second, 1, #second, #first + 1, { table.unpack(first) })
  local observed, lower, upper, ways = u_of(first, second), 0, 0, 0
  for mask = 0, (1 << #all) - 1 do
    local sides = { {}, {} }
    for index, value in ipairs(all) do
      table.insert(sides[(mask >> (index - 1) & 1) + 1], value)
    end
    if #sides[1] == #first then
      local u = u_of(sides[1], sides[2])
      lower, upper, ways =
        lower + (u <= observed and 1 or 0), upper + (u >= observed and 1 or 0), ways + 1
    end
  end
  return math.min(1, 2 * math.min(lower, upper) / ways)
end

describe("the U test", function()
  it("is exact without ties, up to 50 a side", function()
    assert.are.same({ 10, true }, { stats.mann_whitney(A, B).u, stats.mann_whitney(A, B).exact })
    near(0.04009324009324009, stats.mann_whitney(A, B).p)
    local evens, odds =
      sequence(50, function(i) return 2 * i end), sequence(50, function(i) return 2 * i + 15 end)
    near(0.01645013729718995, stats.mann_whitney(evens, odds).p)
  end)

  it("has 2 / C(2n, n) for its least p", function()
    for count, ways in pairs { [3] = 20, [4] = 70, [5] = 252, [6] = 924 } do
      near(
        2 / ways,
        stats.mann_whitney(sequence(count), sequence(count, function(i) return 10 + i end)).p
      )
    end
  end)

  it("is exact with ties, in either order", function()
    near(1 / 33, stats.mann_whitney({ 1, 1, 1, 1, 1, 1 }, { 1, 2, 2, 2, 3 }).p)
    near(1 / 33, stats.mann_whitney({ 1, 2, 2, 2, 3 }, { 1, 1, 1, 1, 1, 1 }).p)
    math.randomseed(4)
    for _ = 1, 60 do
      local range = math.random(1, 12)
      local function draw() return math.random(range) end
      local first, second = sequence(math.random(6), draw), sequence(math.random(5), draw)
      local test = stats.mann_whitney(first, second)
      assert.are.equal(u_of(first, second), test.u)
      near(p_by_enumeration(first, second), test.p)
    end
  end)

  it("is approximate for large samples, with ties and continuity allowed for", function()
    local test = stats.mann_whitney(
      sequence(40, function(i) return i % 7 end),
      sequence(40, function(i) return i % 9 end)
    )
    assert.are.same({ 652, false }, { test.u, test.exact })
    near(0.15263092398558864, test.p)
    local ones = sequence(40, function() return 1 end)
    assert.are.equal(1, stats.mann_whitney(ones, ones).p)
  end)

  it("leaves out what is missing or infinite", function()
    near(0.1, stats.mann_whitney({ 1, 0 / 0, 2, math.huge, 3 }, { 4, 5, 6 }).p)
    assert.is_nil(stats.mann_whitney({}, { 1 }))
  end)
end)

describe("Welch's test", function()
  it("gives t, its freedom, p and the interval of the difference", function()
    local test = stats.welch(A, B)
    local expected = {
      t = 1.9211281999311924,
      df = 10.95684154974622,
      p = 0.08110210949179793,
      low = -0.14282957208987535,
      high = 2.0964010006613045,
    }
    for name, value in pairs(expected) do
      near(value, test[name], 1e-9)
    end
  end)

  it("gives no p where there is no spread or no second sample", function()
    assert.is_nil(stats.welch({ 1, 1 }, { 2, 2 }).p)
    assert.is_nil(stats.welch({ 1 }, { 2, 3 }))
  end)
end)

describe("an interval", function()
  it("of the mean is Student's", function()
    local low, high = stats.mean_interval(A)
    near(11.562197100234071, low, 1e-10)
    near(13.6092314711945, high, 1e-10)
  end)

  it("of the median lies at the ranks that the binomial distribution gives", function()
    assert.are.same({}, { stats.median_interval(sequence(5)) })
    assert.are.same({ 1, 6 }, { stats.median_interval(sequence(6)) })
    assert.are.same({ 2, 9 }, { stats.median_interval(sequence(10)) })
    assert.are.same(
      { 6, 15 },
      { stats.median_interval(sequence(20, function(i) return 21 - i end)) }
    )
  end)

  it("of a ratio is Welch's on logarithms below five samples, centred on the medians", function()
    local low, high = stats.ratio_interval({ 10, 11, 12 }, { 12, 13, 15 })
    near(0.9324522392480388, low, 1e-9)
    near(1.497872122654105, high, 1e-9)
    assert.are.same({}, { stats.ratio_interval({ 10 }, { 12, 13 }) })
  end)

  it("of a ratio agrees with plain resampling", function()
    math.randomseed(9)
    local base, new =
      sequence(12, function() return 10 + math.random() end),
      sequence(15, function() return 11 + math.random() end)
    local function resampled(values)
      return stats.median(sequence(#values, function() return values[math.random(#values)] end))
    end
    local ratios = sequence(4000, function() return resampled(new) / resampled(base) end)
    local low, high = stats.ratio_interval(base, new)
    assert.is_near(stats.percentile(ratios, 2.5), low, (high - low) / 20)
    assert.is_near(stats.percentile(ratios, 97.5), high, (high - low) / 20)
  end)

  it("by bootstrap follows its seed, and for a mean nears the normal one", function()
    local values = sequence(200)
    local low, high = stats.bootstrap(values, "mean", { seed = 7 })
    local margin = 1.96 * math.sqrt((200 ^ 2 - 1) / 12 / 200)
    assert.is_near(100.5 - margin, low, 0.4)
    assert.is_near(100.5 + margin, high, 0.4)
    assert.are.equal(low, (stats.bootstrap(values, "mean", { seed = 7 })))
    assert.are_not.equal(low, (stats.bootstrap(values, "mean", { seed = 8 })))
  end)
end)

describe("adjusting p", function()
  it("follows Benjamini and Hochberg, and Holm, and does not count gaps", function()
    local p = { 0.01, 0.04, nil, 0.03, 0.005, 0.5 }
    local expected =
      { bh = { 0.025, 0.05, nil, 0.05, 0.025, 0.5 }, holm = { 0.04, 0.09, nil, 0.09, 0.025, 0.5 } }
    for method, values in pairs(expected) do
      local adjusted = stats.adjust(p, method)
      assert.is_nil(adjusted[3])
      for index, value in pairs(values) do
        near(value, adjusted[index])
      end
    end
  end)
end)

describe("flags", function()
  it("find the samples outside Tukey's fences", function()
    -- The quartiles are 2 and 6, so the fences are -4 and 12, and the far ones -10 and 18.
    local values = { 1, 2, -5, 3, 4, 5, 30, 6, 7 }
    assert.are.same({ 3, 7 }, stats.outliers(values))
    assert.are.same({ 7 }, stats.outliers(values, 3))
  end)

  it("measure drift from the first third to the last", function()
    local change, p = stats.drift { 21, 20, 19, 22, 18, 15, 14, 13, 12, 11, 9, 10, 8, 11.5, 10.5 }
    near(-0.5, change)
    near(2 / 252, p)
    assert.are.same({}, { stats.drift { 1, 2, 3 } })
  end)

  it(
    "tell the samples that a change of one deviation needs: 17 a side, in Cohen's tables",
    function()
      local function spread(centre)
        return { math.exp(centre - 0.1), math.exp(centre), math.exp(centre + 0.1) }
      end
      assert.are.equal(17, stats.samples_needed(spread(0), spread(0.1)))
      assert.is_nil(stats.samples_needed(spread(0), spread(0.001), { noise = 0 }))
    end
  )
end)

describe("a fit", function()
  it("finds a line, without the points that lack a cell", function()
    local fit = stats.fit_linear({ 1, 2, 3, 4, 5 }, { 3, 5, 0 / 0, 9, 11 })
    near(1, fit.coefficients[1])
    near(2, fit.coefficients[2])
    assert.are.equal(4, fit.n)
  end)

  it("finds Amdahl's serial share", function()
    local fit = stats.fit_amdahl({ 1, 2, 4, 8 }, { 100, 55, 32.5, 21.25 })
    near(0.1, fit.serial)
    near(100, fit.single)
    near(10, fit.limit)
  end)

  -- SPEC SDM91 on a SPARCcenter 2000, from Gunther's Guerrilla Capacity Planning; the coefficients
  -- are those in the vignette of R's package usl.
  it("finds the published coefficients of the universal scalability law", function()
    local fit = stats.fit_usl(
      { 1, 18, 36, 72, 108, 144, 216 },
      { 64.9, 995.9, 1652.4, 1853.2, 1828.9, 1775.0, 1702.2 }
    )
    assert.is_near(0.02773, fit.contention, 0.00001)
    assert.is_near(0.0001044, fit.coherency, 0.0000001)
    assert.is_near(90.0, fit.single, 0.01)
    assert.is_near(96.5, fit.peak, 0.05)
  end)

  it("gives a superlinear rate no negative coefficient, and no peak", function()
    local fit = stats.fit_usl({ 1, 2, 4, 8 }, { 1, 2.2, 4.8, 10 })
    assert.are.same({ 0, 0 }, { fit.contention, fit.coherency, fit.peak })
  end)

  it("is refused where the points do not determine it", function()
    support.raises("do not determine the fit", stats.fit_linear, { 2, 2, 2 }, { 1, 2, 3 })
    support.raises("too few points", stats.fit_polynomial, { 1, 2 }, { 1, 2 }, 2)
  end)

  -- The digits that a QR or SVD solver reaches in doubles; Filip's terms alone round to seven.
  -- stylua: ignore
  local DIGITS = {
    Norris = 11, Pontius = 11, NoInt1 = 13, NoInt2 = 13, Filip = 6.5, Longley = 10, Wampler1 = 9,
    Wampler2 = 11, Wampler3 = 8, Wampler4 = 7, Wampler5 = 5,
  }
  for name, digits in pairs(DIGITS) do
    corpus_it("matches NIST's certified values for " .. name, function()
      local content = support.slurp(support.corpus("nist-strd/linear/" .. name .. ".dat"))
      local y, x, certified = {}, {}, {}
      for line in content:match(".*\nData:[^\n]*\n(.*)"):gmatch "%S[^\n]*" do
        local place = 0
        for word in line:gmatch "%S+" do
          x[place] = x[place] or place == 0 and y or {}
          table.insert(x[place], tonumber(word))
          place = place + 1
        end
      end
      for estimate, deviation in content:gmatch "\n +B%d+ +(%S+) +(%S+)" do
        certified[#certified + 1] = { tonumber(estimate), tonumber(deviation) }
      end
      local fit = (#x > 1 or #certified == 1)
          and stats.fit_linear({ table.unpack(x) }, y, { constant = #certified > 1 })
        or stats.fit_polynomial(x[1], y, #certified - 1)
      assert.are.equal(#certified, #fit.coefficients)
      for index, pair in ipairs(certified) do
        near(pair[1], fit.coefficients[index], 10 ^ -digits)
        assert.is_near(
          pair[2],
          fit.errors[index],
          math.max(pair[2], pair[2] == 0 and 1 or 0) * 10 ^ -digits
        )
      end
      near(tonumber(content:match "R%-Squared +(%S+)"), fit.r_squared, 10 ^ -digits)
    end)
  end
end)
