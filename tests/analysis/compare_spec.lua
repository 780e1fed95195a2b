local moonstat = require "moonstat"
local support = require "support"

local near, values = support.near, support.values

local function compare(base, new, options)
  options = options or {}
  options.quiet = true
  return moonstat.compare(base, new, options)
end

-- Eight samples within ±0.35% of a level.
local function around(level)
  local samples = {}
  for index = 1, 8 do
    samples[index] = level * (1 + (index - 4.5) / 1000)
  end
  return samples
end

-- CSV with the given first columns, and a line for each value of each entry.
local function csv(header, entries)
  local lines = { header .. ",value" }
  for _, entry in ipairs(entries) do
    for _, value in ipairs(entry[2]) do
      lines[#lines + 1] = entry[1] .. "," .. value
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

local function file(header, entries, name)
  return support.file(csv(header, entries), name or "side.csv")
end

local function advised(comparison, fragment)
  assert.matches(fragment, table.concat(comparison.meta.advice, "\n"), 1, true)
end

describe("a comparison's row", function()
  it("has the promised columns", function()
    local comparison = compare(
      file("benchmark,threads", { { "a,2", around(100) } }),
      file("benchmark,threads", { { "a,2", around(110) } })
    )
    assert.are.equal(
      "benchmark threads metric unit baseline candidate base_n new_n base new ratio ratio_low ratio_high p p_adjusted test verdict shift shift_low shift_high",
      table.concat(comparison:names(), " ")
    )
    local row = comparison[1]
    near(1.1, row.ratio)
    near(2 / 12870, row.p)
    assert.is_true(row.ratio_low < 1.1 and 1.1 < row.ratio_high)
    assert.are.same({ 8, 8, "u", "worse" }, { row.base_n, row.new_n, row.test, row.verdict })
  end)

  it("needs both significance and a change beyond the noise band", function()
    assert.are.equal("better", compare(around(100), around(98))[1].verdict)
    assert.are.equal("same", compare(around(100), around(100.2))[1].verdict)
    assert.are.equal("same", compare(around(100), around(102), { noise = "3%" })[1].verdict)
    assert.are.equal(
      "inconclusive",
      compare(around(100), around(102), { alpha = 1e-300, test = "u" })[1].verdict
    )
    assert.are.equal(
      "inconclusive",
      compare({ 90, 100, 110, 95, 105 }, { 92, 103, 112, 97, 108 })[1].verdict
    )
  end)

  it("follows the metric's direction, and says `changed` where there is none", function()
    local function side(level)
      return support.file(
        ("rate (MB/s),blob\n%s\n")
          :format(table.concat(around(level), ",7.5\n") .. ",7.5")
          :gsub("7%.5", function() return level + math.random() end)
      )
    end
    local base, new = side(100), side(120)
    local comparison = compare(base, new)
    assert.are.same({ "better", "changed" }, values(comparison, "verdict"))
    advised(comparison, "which way is better for 'blob'; use --lower or --higher")
    assert.are.same(
      { "worse", "better" },
      values(compare(base, new, { reading = { lower = "rate", higher = "blob" } }), "verdict")
    )
  end)

  it("takes Welch's test on logarithms where U cannot reach the threshold", function()
    local row = compare({ 10, 11, 12 }, { 12, 13, 15 })[1]
    assert.are.equal("welch", row.test)
    near(0.08816113494160129, row.p, 1e-9) -- SciPy's
    assert.are.equal("u", compare({ 10, 11, 12, 13 }, { 14, 15, 16, 17 })[1].test)
    near(0.1, compare({ 10, 11, 12 }, { 13, 14, 15 }, { test = "u" })[1].p)
    assert.are.equal("welch", compare(around(1), around(2), { test = "welch" })[1].test)
  end)

  it("is gross where an outlier hides a large change from the test", function()
    local row = compare({ 100, 101, 300 }, { 200, 202, 201 })[1]
    assert.are.same({ "gross", "worse" }, { row.test, row.verdict })
  end)

  it("judges constant counts and bytes by value, but not a coarse timer", function()
    local function side(value)
      return file("metric,unit", {
        { "allocs,", { value, value } },
        { "memory,B", { value, value } },
        { "time,s", { value, value } },
      })
    end
    local comparison = compare(side(10), side(11))
    assert.are.same({ "exact", "exact", "u" }, values(comparison, "test"))
    assert.are.same({ "worse", "worse", "inconclusive" }, values(comparison, "verdict"))
    local function unitless(time) return support.file(("time\n%d\n%d\n"):format(time, time)) end
    assert.are.equal("u", compare(unitless(10), unitless(11))[1].test)
    assert.are.same({ "same", "same", "same" }, values(compare(side(0), side(0)), "verdict"))
    local from_zero = compare(side(0), side(1), { fail_above = "1000%" })
    assert.are.same({ verdict = "worse" }, from_zero:select("verdict", "ratio")[1])
    assert.is_false(from_zero.meta.gate.passed)
  end)

  it("is sensible for negative values, NaN and one sample", function()
    assert.are.equal("better", compare(around(-100), around(-120))[1].verdict)
    assert.are.equal("worse", compare({ -1.5, -1.4, -1.6 }, { 1.5, 1.4, 1.6 })[1].verdict)
    assert.are.same({ 2, 2 }, {
      compare({ 1, 0 / 0, 3 }, { 2, math.huge, 2.5 })[1].base_n,
      compare({ 1, 3 }, { 2, math.huge, 2.5 })[1].new_n,
    })
    assert.are.same(
      { ratio = 5, verdict = "inconclusive" },
      compare({ 1.5 }, { 7.5 }):select("ratio", "ratio_low", "p", "test", "verdict")[1]
    )
    assert.are.same(
      { new_n = 0, verdict = "inconclusive" },
      compare({ 1, 2 }, { 0 / 0 }):select("new_n", "ratio", "verdict")[1]
    )
  end)

  it("does not depend on the threads, and its interval follows the seed", function()
    math.randomseed(1)
    local entries = {}
    for index = 1, 200 do
      entries[index] = { ("b%d,%s"):format(index // 2, index % 2 == 0 and "x" or "y"), {} }
      for sample = 1, 20 + index % 7 do
        entries[index][2][sample] = 1 + math.random()
      end
    end
    local path = file("benchmark,side", entries)
    local function output(...)
      return support.run("compare", path, "--by", "side", "--to", "csv", ...).stdout
    end
    assert.are.equal(output("--threads", "1"), output("--threads", "5"))
    assert.are_not.equal(output("--seed", "1"), output("--seed", "2"))
  end)
end)

describe("many rows", function()
  local base = file(
    "benchmark",
    { { "a", around(1) }, { "gone", around(1) }, { "b", around(10) }, { "c", around(100) } },
    "old.csv"
  )
  local new = file(
    "benchmark",
    { { "c", around(100) }, { "b", around(5) }, { "fresh", around(1) }, { "a", around(8) } },
    "new.csv"
  )

  it("are matched by name", function()
    local comparison = compare(base, new)
    assert.are.same({ "a", "gone", "b", "c", "fresh" }, values(comparison, "benchmark"))
    assert.are.same(
      { "worse", "removed", "better", "same", "added" },
      values(comparison, "verdict")
    )
  end)

  it("are corrected by Benjamini-Hochberg, or by Holm with a gate", function()
    local p = 2 / 12870
    near(p * 3 / 2, compare(base, new)[1].p_adjusted)
    near(p * 3, compare(base, new, { fail_above = "5%" })[1].p_adjusted)
    near(p, compare(base, new, { fail_above = "5%", correct = "none" })[1].p_adjusted)
  end)

  it("have a geometric mean over the series that all sides have", function()
    local third = file("benchmark", { { "a", around(2) }, { "b", around(20) } })
    local result =
      support.run("compare", base, "two=" .. new, "three=" .. third, "--overall", "--to", "json")
    local rows = require("cjson").decode(result.stdout)
    assert.are.same({ "two", 2, "three" }, { rows[1].candidate, rows[1].series, rows[2].candidate })
    near(2, rows[1].ratio)
    near(2, rows[2].ratio)
    near(4 ^ (1 / 3), compare(base, new, { overall = true })[1].ratio)
  end)

  it("are shown to people by metric, with the geomean, and as Markdown", function()
    local shown = support.run("compare", "old=" .. base, "new=" .. new)
    assert.are.equal("", shown.stderr)
    assert.matches(
      "^1 worse, 1 better, 1 same, 1 added, 1 removed[^\n]*\n\nvalue %(lower is better%): old → new\nbenchmark +base +new +change +verdict",
      shown.stdout
    )
    assert.matches("\nb +10[.0]* +5[.0]* +%-50%.0%% +better", shown.stdout)
    assert.matches("\ngeomean of 3 .*%+58%.7%%\n", shown.stdout)
    assert.matches(
      "| +700% | **worse** |",
      support.run("compare", base, new, "--to", "markdown").stdout,
      1,
      true
    )
  end)
end)

describe("the sides", function()
  it("may be the values of a column, numeric too", function()
    local path = file("opt", { { "3", around(1) }, { "0", around(4) }, { "2", around(2) } })
    local comparison = compare(path, nil, { by = "opt", baseline = "0" })
    assert.are.same({ { "0", "0" }, { "3", "2" }, { 0.25, 0.5 } }, {
      values(comparison, "baseline"),
      values(comparison, "candidate"),
      values(comparison, "ratio"),
    })
    support.raises("unknown side '1'", compare, path, nil, { by = "opt", baseline = 1 })
  end)

  it("are paired if each has one benchmark, which is said", function()
    local comparison = compare(
      file("benchmark", { { "gzip", around(2) }, { "zstd", around(1) } }),
      nil,
      { by = "benchmark" }
    )
    assert.are.same(
      { benchmark = "gzip", candidate = "zstd", ratio = 0.5 },
      comparison:select("benchmark", "candidate", "ratio")[1]
    )
    advised(comparison, "each side has one benchmark, so they are paired: 'gzip', 'zstd'")
  end)

  it("may differ in format, in unit and in parameters that tell nothing apart", function()
    local base = support.file "benchmark,host,time_ms\na,h,1000\nb,h,2000\n"
    local new = support.file '[{"benchmark":"b","time (s)":3},{"benchmark":"a","time (s)":2}]'
    assert.are.same({ 2, 1.5 }, values(compare(base, new), "ratio"))
  end)

  it("are not matched where the kinds of unit differ", function()
    local comparison = compare(support.file "time_ms\n1\n", support.file "time\n1\n")
    assert.are.same({ "removed", "added" }, values(comparison, "verdict"))
    advised(comparison, "not matched, because the units differ: time (s, no unit)")
  end)
end)

describe("samples that share a run", function()
  local function runs(levels)
    local entries = {}
    for run, level in ipairs(levels) do
      entries[run] = { run, around(level) }
    end
    return file("run", entries)
  end

  it("count as one", function()
    local row = compare(runs { 100, 110, 120 }, runs { 105, 115, 125 })[1]
    assert.are.same({ 3, 3, "inconclusive" }, { row.base_n, row.new_n, row.verdict })
    near(115 / 110, row.ratio)
  end)

  it("are those of a file, where a side has several", function()
    local function files(...)
      local paths = {}
      for index, level in ipairs { ... } do
        paths[index] = file("benchmark", { { "a", around(level) } })
      end
      return paths
    end
    assert.are.same(
      { base_n = 2, new_n = 3 },
      compare(files(1, 2), files(1, 2, 3)):select("base_n", "new_n")[1]
    )
  end)

  it("are tested as they are with one run a side, which is said", function()
    local comparison = compare(runs { 100 }, runs { 105 })
    assert.are.equal(8, comparison[1].base_n)
    advised(comparison, "noise between runs is not covered")
  end)

  it(
    "do not pass for runs beside a side that has several",
    function()
      assert.are.same(
        { base_n = 3, new_n = 1 },
        compare(runs { 100, 110, 120 }, runs { 125 }):select("base_n", "new_n")[1]
      )
    end
  )

  it(
    "can have their ends trimmed",
    function()
      assert.are.same(
        { new_n = 2, new = 2.5 },
        compare({ 9, 1, 1.5, 9 }, { 99, 2, 3, 99 }, { trim = 1 }):select("new_n", "new")[1]
      )
    end
  )
end)

describe("a tool's aggregates", function()
  local function aggregates(mean, stdev)
    return file(
      "metric,statistic,count",
      { { "time,mean,10", { mean } }, { "time,stdev,10", { stdev } } }
    )
  end

  it("are compared by Welch's test where the spread is known, and the loss is said", function()
    local comparison = compare(aggregates(100, 2), aggregates(110, 3))
    near(1.0340596185430156e-07, comparison[1].p, 1e-6) -- SciPy's
    assert.are.same(
      { base_n = 10, test = "welch", verdict = "worse" },
      comparison:select("base_n", "test", "verdict")[1]
    )
    advised(comparison, "only a tool's aggregates for 1 series")
  end)

  it("are set against the mean of samples, and are never samples themselves", function()
    local mixed = file(
      "metric,statistic,count",
      { { "time,,", { 90, 100, 140 } }, { "time,mean,3", { 5000 } } }
    )
    assert.are.same(
      { base = 110, base_n = 3, ratio = 2 },
      compare(mixed, aggregates(220, 1)):select("base", "base_n", "ratio")[1]
    )
  end)

  it("give only a ratio without a spread, and are a sample for each of several files", function()
    local function median(value) return file("metric,statistic", { { "time,median", { value } } }) end
    assert.are.same(
      { ratio = 2, verdict = "inconclusive" },
      compare(median(1.5), median(3)):select("ratio", "p", "verdict")[1]
    )
    local row = compare(
      { median(10), median(10.1), median(10.2) },
      { median(12), median(12.1), median(12.2) }
    )[1]
    assert.are.same({ 3, "worse" }, { row.new_n, row.verdict })
  end)
end)

describe("advice", function()
  it("tells how many more runs would decide, and of drift", function()
    advised(
      compare({ 97, 100, 103 }, { 101, 104, 107.5 }),
      "more runs a side would probably decide this"
    )
    local warming = {}
    for index = 1, 30 do
      warming[index] = 100 + 50 / index
    end
    advised(compare(warming, warming), "the samples drift")
  end)
end)

describe("the gate", function()
  local base = file(
    "benchmark",
    { { "parse", around(100) }, { "emit-1", around(100) }, { "gone", around(1) } }
  )
  local new = file("benchmark", { { "parse", around(108) }, { "emit-1", around(103) } })

  local function status(...) return support.run("compare", base, new, ...).status end
  local function budgets(source) return support.file("return " .. source, "budgets.lua") end

  local function assert_fails(fragment, ...)
    local result = support.run("compare", "--to", "csv", ...)
    assert.are.equal(1, result.status)
    assert.matches("the gate failed: " .. fragment, result.stderr, 1, true)
  end

  it("exits with 1 only when a series is worse by more than the limit", function()
    assert.are.same({ 0, 0, 1, 1 }, {
      status(),
      status("--fail-above", "10%"),
      status("--fail-above", "5%"),
      status("--fail-above", "0.05"),
    })
    assert.are.equal(0, support.run("compare", new, base, "--fail-above", "1%").status)
    assert_fails("parse is +8.0%, past the limit of 5%", base, new, "--fail-above", "5%")
    assert.are.equal(1, status("--fail-above", "5%", "--overall"))
    assert.are.equal(2, status("--fail-above", "5"))
  end)

  it("takes the first budget that fits, then the default", function()
    assert.are.equal(
      0,
      status("--budgets", budgets '{ { benchmark = "^par", limit = "10%" }, default = "5%" }')
    )
    assert.are.equal(
      0,
      status(
        "--budgets",
        budgets '{ { benchmark = "parse", limit = false } }',
        "--fail-above",
        "5%"
      )
    )
    assert_fails(
      "emit-1 is +3.0%",
      base,
      new,
      "--budgets",
      budgets '{ { benchmark = "emit-1", metric = "value", limit = 0.02 }, { limit = "50%" } }'
    )
    assert_fails(
      "removed, which is forbidden: gone",
      base,
      new,
      "--budgets",
      budgets '{ default = "50%", forbid_removed = true }'
    )
    assert_fails(
      "no series has a limit",
      base,
      new,
      "--budgets",
      budgets '{ { benchmark = "prase", limit = "1%" } }'
    )
    assert.matches(
      "budgets.lua: unknown budget key 'limt'",
      support.run("compare", base, new, "--budgets", budgets "{ { limt = 0.1 } }").stderr,
      1,
      true
    )
  end)

  it("judges one sample a side by the ratio alone, and says so", function()
    local one, other = support.file "value\n1.5\n", support.file "value\n1.8\n"
    assert_fails(
      "value is +20.0%, past the limit of 5% (by the ratio alone)",
      one,
      other,
      "--fail-above",
      "5%"
    )
    local lenient = support.run("compare", one, other, "--fail-above", "25%")
    assert.are.equal(0, lenient.status)
    assert.matches("by the ratio alone", lenient.stdout)
  end)

  it("does not pass when it cannot tell", function()
    local function against(content)
      return base, support.file(content, "new.csv"), "--fail-above", "500%"
    end
    assert_fails("no series of", against "benchmark,value\nx,1\ny,1\n")
    assert_fails("no series of", against "")
    assert_fails(
      "'parse' reported an error",
      against "benchmark,value,error\nparse,,crashed\nemit-1,100,\n"
    )
    assert_fails(
      "the candidate has no value for parse",
      against "benchmark,value\nparse,NaN\nemit-1,100\n"
    )
    assert_fails(
      "the input is damaged",
      against "benchmark,value\nparse,100\nemit-1,100\nparse,1,2\ngone,1\n"
    )
    local blob = support.file "blob\n1.5\n2.5\n"
    assert_fails(
      "no metric has a direction; give one with --lower",
      blob,
      blob,
      "--fail-above",
      "5%"
    )
  end)
end)

describe("a comparison at its edges", function()
  it("calls a time that leaves zero worse, and a rate that falls to zero", function()
    local function side(unit, samples) return file("unit", { { unit, samples } }) end
    local options = { fail_above = "1000%" }
    local risen = compare(side("s", { 0, 0, 0 }), side("s", { 0.5, 1.5, 5 }), options)
    assert.are.same({ test = "gross", verdict = "worse" }, risen:select("test", "verdict")[1])
    assert.is_false(risen.meta.gate.passed)
    local stalled = compare(side("B/s", { 1, 9, 50 }), side("B/s", { 0, 0, 0 }))
    assert.are.equal("worse", stalled[1].verdict)
    local flicker = compare(side("s", { 0, 0, 0 }), side("s", { 0, 0.01, 0.01 }))
    assert.are.equal("inconclusive", flicker[1].verdict)
  end)

  it("keeps negative values out of the geometric mean", function()
    local function side(a, b) return file("benchmark", { { "a", { a } }, { "b", { b } } }) end
    local means = compare(side(1, -10), side(2, -1), { overall = true })
    assert.are.equal(1, means[1].series)
    near(2, means[1].ratio)
  end)

  it("pairs lone benchmarks whose parameters differ, and else names the parameter", function()
    local function side(...) return file("benchmark,threads", { ... }) end
    local paired = compare(side { "a,8", around(1) }, side { "b,4", around(2) })
    assert.are.same({ "worse" }, values(paired, "verdict"))
    advised(paired, "paired: 'a threads=8', 'b threads=4'")
    local apart =
      compare(side({ "a,8", { 1 } }, { "b,8", { 1 } }), side({ "a,4", { 1 } }, { "b,4", { 1 } }))
    assert.are.same({ "removed", "removed", "added", "added" }, values(apart, "verdict"))
    advised(apart, "no value of 'threads' in common")
  end)

  it("does not take a parameter named `exact` for a promise of no noise", function()
    local function side(samples) return file("exact", { { "true", samples } }) end
    assert.are.equal("inconclusive", compare(side { 1, 2, 3 }, side { 1, 2.5, 3 })[1].verdict)
  end)
end)

describe("hyperfine's secondary figures", function()
  local function export(time, system, memory)
    local entry = { command = "a", mean = time, user = 0.5, system = system, times = around(time) }
    entry.memory_usage_byte = { memory, memory, memory }
    return support.file(require("cjson").encode { results = { entry } }, "hyperfine.json")
  end
  local base, noisy = export(1, 0.001, 2000000), export(1, 0.002, 2200000)

  it("do not fail a gate that the time passes, which is said", function()
    local clean = compare(base, noisy, { fail_above = "5%" })
    assert.is_true(clean.meta.gate.passed)
    advised(clean, "leaves out 'user', 'system'")
    local slower = compare(base, export(2, 0.001, 2000000), { fail_above = "5%" })
    assert.is_false(slower.meta.gate.passed)
  end)

  it("are gated when they are asked for", function()
    local budgets = { { metric = "system", limit = "5%" }, default = "5%" }
    assert.is_false(compare(base, noisy, { budgets = budgets }).meta.gate.passed)
    for _, flags in ipairs { { "--metric", "system" }, { "--lower", "memory_usage_byte" } } do
      local result = support.run("compare", base, noisy, "--fail-above", "5%", table.unpack(flags))
      assert.are.equal(1, result.status)
    end
  end)

  it("draw a note from summary only when they are alone", function()
    assert.are.equal("", support.run("summary", base).stderr)
    assert.matches("no samples", support.run("summary", base, "--metric", "user").stderr)
  end)
end)

describe("a comparison with a column that a script has added", function()
  it("shows that column as text, as Markdown and in HTML", function()
    local comparison = moonstat.compare({ 7, 8, 9 }, { 1, 2, 3 }, { quiet = true })
    local derived = comparison:derive { speedup = "1/ratio" }
    assert.matches("speedup\n[^\n]* 4\n", tostring(derived))
    assert.matches("| speedup |\n[^\n]*\n[^\n]*| 4 |\n", derived:format "markdown")
    assert.matches(">speedup<.->4</td>", derived:format "html")
  end)
end)
