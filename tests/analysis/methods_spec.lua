-- Pairs, statistics and noise floors, against computations by brute force.
local moonstat = require "moonstat"
local support = require "support"

local list_of, near = support.list_of, support.near

local function compare(base, new, options)
  options = options or {}
  options.quiet = true
  return moonstat.compare(base, new, options)
end

local function advice(comparison) return table.concat(comparison.meta.advice, "\n") end

local function median(values)
  table.sort(values)
  return (values[(#values + 1) // 2] + values[#values // 2 + 1]) / 2
end

local function times(values, name)
  return support.file("time_s\n" .. table.concat(values, "\n") .. "\n", name)
end

describe("the shift", function()
  it("is the median of all ratios, with the interval of the rank test", function()
    math.randomseed(1)
    local function draw() return 1 + math.random() end
    local base, new, ratios = list_of(10, draw), list_of(10, draw), {}
    for _, old in ipairs(base) do
      for _, value in ipairs(new) do
        ratios[#ratios + 1] = math.log(value / old)
      end
    end
    local row = compare(base, new)[1]
    near(math.exp(median(ratios)), row.shift)
    -- At 10 and 10, the tables give 23 as the two-sided 5% critical value of U.
    near(math.exp(ratios[24]), row.shift_low)
    near(math.exp(ratios[101 - 24]), row.shift_high)
  end)

  it("is judged where two modes make the medians' ratio unstable", function()
    local function side(fast, factor)
      return list_of(
        60,
        function(index) return factor * (index <= fast and 1 or 4) * (1 + index % 7 / 200) end
      )
    end
    local same = compare(side(31, 1), side(29, 1), { fail_above = "5%" })
    assert.is_true(same[1].ratio > 3 and same.meta.gate.passed)
    assert.matches("two modes", advice(same))
    assert.not_matches("more run", advice(same))
    local slower = compare(side(31, 1), side(29, 1.08), { fail_above = "20%" })
    assert.are.same({ "worse", true }, { slower[1].verdict, slower.meta.gate.passed })
    assert.is_false(compare(side(31, 1), side(29, 1.08), { fail_above = "5%" }).meta.gate.passed)
    assert.are.equal("inconclusive", same.meta.gate.outcome)
  end)

  it("is not judged where most samples have moved to the slow mode", function()
    local function side(fast)
      return list_of(1000, function(index) return (index <= fast and 1 or 10) + index % 7 / 1e4 end)
    end
    local moved = compare(side(650), side(350), { fail_above = "5%" })
    assert.is_true(moved[1].shift < 1.01)
    assert.are.same({ "worse", "failed" }, { moved[1].verdict, moved.meta.gate.outcome })
  end)

  it("is found among ties and far outliers", function()
    math.randomseed(2)
    for size = 2, 40 do
      local function draw() return math.random(4) * (math.random(10) == 1 and 1e9 or 1) end
      local base, new, ratios = list_of(size, draw), list_of(size + 1, draw), {}
      for _, old in ipairs(base) do
        for _, value in ipairs(new) do
          ratios[#ratios + 1] = math.log(value / old)
        end
      end
      near(1, compare(base, new)[1].shift / math.exp(median(ratios)))
    end
  end)
end)

describe("the headline", function()
  it("does not say that a count past its limit is within it", function()
    local function side(count) return support.file("allocs\n" .. (count .. "\n"):rep(3)) end
    local comparison = compare(side(1000), side(1005), { fail_above = "0%" })
    assert.are.equal("inconclusive", comparison.meta.gate.outcome)
    assert.matches("--noise", advice(comparison), 1, true)
  end)

  it("keeps a name that has parentheses", function()
    local base = support.file "benchmark,time_s\na,1\nf(1),1\n"
    local new = support.file "benchmark,time_s\na,1\n"
    assert.matches(
      "f(1).",
      compare(base, new, { forbid_removed = true }).meta.gate.headline,
      1,
      true
    )
  end)

  it("leads the geometric means too", function()
    local means = compare({ 1, 1.1, 1.2 }, { 3, 3.1, 3.2 }, { fail_above = "5%", overall = true })
    local path = support.file("", "comment.md")
    means:write(path)
    local file <close> = assert(io.open(path))
    assert.matches("^%*%*The gate failed", file:read "a")
  end)
end)

describe("pairs", function()
  local base = { 10, 30, 12, 25, 17, 40, 11, 22, 35, 15 }
  local factors = { 1.05, 1.02, 1.07, 0.99, 1.04, 1.06, 1.03, 1.08, 1.055, 1.045 }
  local new = list_of(10, function(index) return base[index] * factors[index] end)

  it("show a change that drift hides from the medians", function()
    assert.are.equal("inconclusive", compare(base, new)[1].verdict)
    local row, averages = compare(base, new, { paired = true })[1], {}
    for first = 1, 10 do
      for second = first, 10 do
        averages[#averages + 1] = math.log(factors[first] * factors[second]) / 2
      end
    end
    assert.are.same({ "paired", "worse", 19.5 }, { row.test, row.verdict, row.base })
    near(math.exp(median(averages)), row.ratio)
    near(math.exp(averages[9]), row.ratio_low)
    near(math.exp(averages[56 - 9]), row.ratio_high)
    near(2 * 2 / 1024, row.p) -- only the least difference is negative: rank sums 0 and 1
  end)

  it("take the t test where ranks cannot reach the threshold", function()
    local changes = { 0.1, 0.2, 0.3 } -- t is √12 with 2 degrees of freedom; p has a closed form
    local three = list_of(3, function(index) return base[index] * math.exp(changes[index]) end)
    near(1 - math.sqrt(12 / 14), compare({ 10, 30, 12 }, three, { paired = true })[1].p, 1e-9)
  end)

  it("are files in order, each reduced to one value", function()
    local function files(levels)
      return list_of(#levels, function(index) return times { levels[index], 1e-3, 1e3 } end)
    end
    local row = compare(files(base), files(new), { paired = true })[1]
    assert.are.equal(10, row.base_n)
    near(4 / 1024, row.p)
    support.raises(
      "as many files on each side",
      compare,
      files(base),
      files { 1, 2 },
      { paired = true }
    )
    support.raises("as many samples", compare, base, { 1, 2 }, { paired = true })
  end)

  it("lose only its own round to a missing value", function()
    local function side(values, missing)
      local lines = list_of(
        10,
        function(run) return run .. "," .. (run == missing and "" or values[run]) end
      )
      return support.file("run,time_s\n" .. table.concat(lines, "\n") .. "\n")
    end
    local row = compare(side(base, 4), side(new, 9), { paired = true })[1]
    assert.are.equal(8, row.base_n)
    near(2 / 256, row.p)
  end)

  it("may hold zeros", function()
    local row = compare({ 0, 0, 1, 0, 2, 0, 0 }, { 1.5, 2, 3, 1, 4, 2, 1 }, { paired = true })[1]
    assert.are.equal("worse", row.verdict)
    near(2 / 128, row.p)
  end)
end)

describe("another statistic", function()
  local even = list_of(1001, function(index) return 1 + index / 1000 end)
  local tail = list_of(1001, function(index) return even[index] * (index > 950 and 3 or 1) end)

  it("fails a tripled p99, of which the medians give a note", function()
    local medians = compare(even, tail, { fail_above = "5%" })
    assert.is_true(medians.meta.gate.passed)
    assert.matches("the tails differ.*p99 %+200%%", advice(medians))
    assert.not_matches("tails", advice(compare(even, even)))
    local tails = compare(even, tail, { fail_above = "5%", stat = "p99" })
    near(1.991, tails[1].base)
    near(3, tails[1].ratio)
    assert.are.same({ "quantile", false }, { tails[1].test, tails.meta.gate.passed })
    assert.is_true(tails[1].ratio_low <= 3 and 3 <= tails[1].ratio_high)
  end)

  it("tests minima by how many samples lie below the other's", function()
    local row = compare({ 1, 2, 3, 4, 9 }, { 5, 6, 7, 8, 10 }, { stat = "min" })[1]
    assert.are.same({ 1, 5 }, { row.base, row.new })
    near(2 * 5 / 210, row.p) -- the least four of ten are all the base's
  end)

  it("fails a p99 that a fiftieth of the samples have tripled", function()
    local slow = list_of(
      1001,
      function(index) return even[index] * (index % 50 == 0 and 3 or 1) end
    )
    local tails = compare(even, slow, { fail_above = "5%", stat = "p99" })
    assert.are.equal("failed", tails.meta.gate.outcome)
  end)

  it("fails a tenfold change of any statistic, with three samples a side", function()
    for _, stat in ipairs { "min", "max", "p99", "mean" } do
      local gate =
        compare({ 1, 1.1, 1.2 }, { 10, 11, 90 }, { fail_above = "5%", stat = stat }).meta.gate
      assert.are.equal("failed", gate.outcome, stat)
    end
  end)

  it("tests means as Welch did, also where they are negative", function()
    local row = compare({ -2, -4 }, { -8, -10 }, { stat = "mean" })[1]
    -- t is the root of 18, with two degrees of freedom, whose distribution has a closed form.
    near(1 - math.sqrt(18 / 20), row.p)
    near(3 + 0.95 * math.sqrt(2 / (1 - 0.95 ^ 2)) * math.sqrt(2) / 3, row.ratio_high)
  end)

  it("compares means", function()
    local row = compare({ 1, 1, 1, 9 }, { 1, 1, 1, 21 }, { stat = "mean" })[1]
    assert.are.same({ 3, 6, 2, "welch" }, { row.base, row.new, row.ratio, row.test })
  end)

  it("is taken of each run, where there are several", function()
    local function files(values) return { times(values), times(values), times(values) } end
    local row = compare(files(even), files(tail), { stat = "p99" })[1]
    assert.are.equal(3, row.base_n)
    near(3 * 1.991, row.new)
  end)

  it("is a tool's own aggregate where there are no samples, and never another one", function()
    local function side(p99)
      return support.file(
        ("metric,statistic,value\ntime,median,1\ntime,p99,%g\nuser,mean,1\n"):format(p99)
      )
    end
    local comparison = compare(side(2.5), side(7.5), { stat = "p99" })
    assert.are.same(
      { { metric = "time", ratio = 3 } },
      support.rows(comparison:select("metric", "ratio"))
    )
    assert.matches("no p99 on any side: user", advice(comparison))
  end)

  it(
    "must be a location",
    function()
      support.raises(
        "cannot compare the statistic 'stdev'",
        compare,
        even,
        even,
        { stat = "stdev" }
      )
    end
  )
end)

describe("a noise floor", function()
  local function process(levels)
    local lines = { "benchmark,time_s" }
    for index, level in ipairs(levels) do
      for sample = 1, 10 do
        lines[#lines + 1] = ("b%d,%.17g"):format(index, level * (1 + (sample - 5.5) / 1e4))
      end
    end
    return support.file(table.concat(lines, "\n") .. "\n")
  end

  -- The two-sided p of Student's t with 4 degrees of freedom, in closed form.
  local function student(t)
    local sine = math.abs(t) / math.sqrt(t * t + 4)
    return 1 - sine * (1 + (1 - sine * sine) / 2)
  end

  local flat = process(list_of(10, function() return 1 end))

  it("comes from a suite that moves both ways, under a gate", function()
    local changes = { 0.08, -0.08, 0.04, -0.04, 0.02, -0.02, 0.03, -0.03, 0, 0 }
    local noisy = process(list_of(10, function(index) return math.exp(changes[index]) end))
    local gated = compare(flat, noisy, { fail_above = "5%" })
    assert.are.same({ "floor", "inconclusive" }, { gated[1].test, gated.meta.gate.outcome })
    near(student(0.08 / (1.4826 * 0.03)), gated[1].p, 1e-3)
    assert.is_true(gated[1].ratio_low < 1)
    assert.matches(
      "one process a side.*least change that could have been shown",
      gated.meta.gate.headline
    )
    assert.are.equal("worse", compare(flat, noisy)[1].verdict)
    assert.is_false(compare(flat, noisy, { fail_above = "5%", test = "u" }).meta.gate.passed)
  end)

  it("does not hide a suite that is slower throughout", function()
    local slower = process(list_of(10, function(index) return 1 + index / 20 end))
    assert.are.equal(10, #compare(flat, slower, { fail_above = "5%" }):where "test == 'u'")
  end)

  describe("from past results", function()
    local function past(count)
      return list_of(
        count,
        function(index) return process { index % 2 == count % 2 and 1 or 1.1 } end
      )
    end

    it("is the size of their successive changes", function()
      local row = compare(process { 1 }, process { 1.2 }, { history = past(9) })[1]
      assert.are.same({ "floor", "inconclusive" }, { row.test, row.verdict })
      near(student(math.log(1.2) / math.log(1.1)), row.p, 1e-6)
      assert.are.equal(
        "worse",
        compare(process { 1 }, process { 2 }, { history = past(9) })[1].verdict
      )
    end)

    it("tests single values, which may be the rows of one table", function()
      local lines = list_of(
        9,
        function(day) return ("2026-01-0%d,%g"):format(day, day % 2 == 1 and 1 or 1.1) end
      )
      local history = support.file("date,time_s\n" .. table.concat(lines, "\n") .. "\n")
      local row = compare(times { 1.0 }, times { 1.2 }, { history = history })[1]
      near(student(math.log(1.2) / math.log(1.1)), row.p, 1e-6)
    end)

    it("leaves out the candidate, and damaged files", function()
      local results, new = past(9), process { 2 }
      table.insert(results, 4, support.file "benchmark,time_s\nb1,99\nb1,1,2\n")
      table.insert(results, new)
      near(
        student(math.log(2) / math.log(1.1)),
        compare(process { 1 }, new, { history = results })[1].p,
        1e-6
      )
    end)

    it("may be a folder that is still empty", function()
      local folder = support.folder()
      local function advised()
        return advice(compare(process { 1 }, process { 2 }, { history = folder }))
      end
      assert.matches("has no results yet", advised())
      support.write(folder .. "/1.csv", support.slurp(process { 1 }))
      assert.matches("fewer than 8 results", advised())
    end)

    it("needs eight", function()
      local comparison = compare(process { 1 }, process { 1.2 }, { history = past(7) })
      assert.are.equal("u", comparison[1].test)
      assert.matches("fewer than 8 results", advice(comparison))
    end)
  end)
end)
