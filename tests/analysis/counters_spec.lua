local support = require "support"

local corpus_it = support.with_corpus(it, pending)

-- A file of `perf stat -x, --append`. A run is a list of "COUNT EVENT [PERCENT RUNNING]".
local function runs(...)
  local lines = {}
  for _, run in ipairs { ... } do
    lines[#lines + 1] = "# started on Mon Jan  5 10:00:00 2026\n"
    for _, counter in ipairs(run) do
      local count, event, running = counter:match "^(%S+) (%S+) ?(%S*)$"
      count = count == "-" and "<not counted>" or count
      local unit = event:find "clock" and "msec" or event == "duration_time" and "ns" or ""
      lines[#lines + 1] = ("%s,%s,%s,1000,%s.00,,"):format(
        count,
        unit,
        event,
        tonumber(running) or 100
      )
    end
  end
  return support.file(table.concat(lines, "\n") .. "\n")
end

local function counters(...)
  local result = support.run("counters", "--to", "jsonl", ...)
  assert.are.equal(0, result.status, result.stderr)
  local frame = support.read_text(result.stdout, { from = "jsonl" })
  return frame, result.stderr
end

local function means(frame)
  local by_metric = {}
  for row in frame:rows() do
    by_metric[row.metric] = row.mean
  end
  return by_metric
end

describe("moonstat counters", function()
  it("derives in each run, and then summarises", function()
    local path = runs(
      { "100 cycles", "100 instructions" },
      { "300 cpu-cycles", "900 instructions" }
    )
    local result, said = counters(path, "--metric", "ipc")
    assert.are.same(
      { "metric", "unit", "n", "mean", "stdev", "min", "max", "multiplexed", "running" },
      result:names()
    )
    local ipc = support.row(result, {})
    assert.are.same(
      { 2, 2, 1, 3, false, "" },
      { ipc.n, ipc.mean, ipc.min, ipc.max, ipc.multiplexed, said }
    )
    support.near(math.sqrt(2), ipc.stdev)
  end)

  it("scales rates, shares and clocks", function()
    local found = means(counters(runs {
      "500.00 task-clock",
      "250000000 duration_time",
      "1500000000 cycles",
      "300000000 stalled-cycles-backend",
      "2000000 instructions",
      "400000 branches",
      "8000 branch-misses",
    }))
    for metric, value in pairs {
      ghz = 3,
      cpus_utilized = 2,
      backend_stalls = 20,
      branch_miss_rate = 2,
      branch_mpki = 4,
    } do
      support.near(value, found[metric])
    end
  end)

  it("pairs only events of one PMU and the same modifiers", function()
    local path = runs {
      "10 cpu_core/cycles/u",
      "20 cpu_atom/cycles/u",
      "30 cpu_core/instructions:u/",
      "10 cpu_atom/instructions/u",
      "5 cycles:k",
      "7 instructions:u",
    }
    local result, said = counters(path, "--metric", "ipc")
    assert.are.same({ ["cpu_core/ipc/u"] = 3, ["cpu_atom/ipc/u"] = 0.5 }, means(result))
    assert.matches("cycles:u is missing.*instructions:k is missing", said)
  end)

  it("does not guess the unit of a clock", function()
    local path = support.file "500,,task-clock,9,100.00,,\n900,,cycles,9,100.00,,\n"
    local result, said = counters(path, "--metric", "cycles,ghz")
    assert.are.same({ cycles = 900 }, means(result))
    assert.matches("task%-clock has no unit", said)
  end)

  it("keeps cgroups apart", function()
    local lines = "10,,cycles,a,9,100.00,,\n20,,cycles,b,9,100.00,,\n"
      .. "30,,instructions,a,9,100.00,,\n10,,instructions,b,9,100.00,,\n"
    local result = counters(support.file(lines), "--metric", "ipc")
    assert.are.same(
      { { "a", "b" }, { 3, 0.5 } },
      { support.values(result, "cgroup"), support.values(result, "mean") }
    )
  end)

  it("flags what is multiplexed, and what is derived from it", function()
    local result = counters(runs { "10 cycles 40", "20 instructions", "1 branch-misses" })
    assert.are.same({ "cycles", "ipc" }, support.values(result:where "multiplexed", "metric"))
    assert.are.equal(40, support.row(result, { metric = "ipc" }).running)
  end)

  it("leaves out a run whose input is zero, not counted or missing, and says so", function()
    local path = runs(
      { "0 cycles", "5 instructions" },
      { "- cycles", "5 instructions" },
      { "2 cycles" },
      { "2 cycles", "8 instructions" }
    )
    local result, said = counters(path, "--metric", "ipc")
    assert.are.same({ 1, 4 }, { result[1].n, result[1].mean })
    assert.matches("cycles is 0.*cycles was not counted.*instructions is missing", said)
  end)

  it("says nothing of events that perf was not asked to count", function()
    local path = runs { "4 task-clock", "2 cycles", "8 instructions" }
    assert.are.equal("", select(2, counters(path)))
    assert.are.equal("", select(2, counters(runs { "2 cycles", "8 instructions" })))
    assert.matches("cache%-misses is missing", select(2, counters(path, "--metric", "cache_mpki")))
  end)

  it("names the input that a counted event lacks, and no other", function()
    local _, said = counters(runs { "- cycles", "8 instructions", "1 branch-misses" })
    assert.are.equal(
      "moonstat: note: not derived: ipc (cycles was not counted); "
        .. "branch_miss_rate (branches is missing)\n",
      said
    )
  end)

  it("explains a metric from --define whose event is misspelt", function()
    local defined = support.file 'return { { "cpi", of = "cylces", per = "instructions" } }'
    local _, said = counters(runs { "2 cycles", "8 instructions" }, "--define", defined)
    assert.are.equal("moonstat: note: not derived: cpi (cylces is missing)\n", said)
  end)

  it("never takes the counts of -r for samples", function()
    local path = support.file "10,,cycles,1.50%,9,100.00,,\n30,,instructions,0.20%,9,100.00,,\n"
    local ipc = counters(path, "--metric", "ipc")[1]
    assert.are.same({ mean = 3 }, { mean = ipc.mean, n = ipc.n, min = ipc.min })
    local pooled, said =
      counters(path, runs { "1 cycles", "1 instructions" }, "--pool", "--metric=ipc")
    assert.are.same({ 1, 1 }, { pooled[1].n, pooled[1].mean })
    assert.matches("means from %-r are excluded", said)
  end)

  it("keeps arguments apart, and never pairs across files", function()
    local one, two = runs { "1 cycles", "2 instructions" }, runs { "1 cycles", "4 instructions" }
    local apart = counters(one, two, "--metric", "cycles,ipc")
    assert.are.same({ one, one, two, two }, support.values(apart, "file"))
    assert.are.same({ 1, 2, 1, 4 }, support.values(apart, "mean"))
    assert.are.equal(3, means(counters(one, two, "--pool")).ipc)
    assert.is_nil(means(counters(runs { "1 cycles" }, runs { "2 instructions" }, "--pool")).ipc)
  end)

  it("takes more metrics from a file", function()
    local definitions = support.file [[return {
      { "ipc", of = "instructions", per = { "cycles", "instructions" }, unit = "%" },
      { "spare", of = { "instructions", "cycles" }, formula = function(a, b) return a - b end },
    }]]
    local found = means(counters(runs { "1 cycles", "3 instructions" }, "--define", definitions))
    assert.are.same({ 75, 2 }, { found.ipc, found.spare })
  end)

  it("refuses what it cannot use", function()
    local path = runs { "1 cycles", "3 instructions" }
    for message, words in pairs {
      ["not perf stat output"] = { "scripts/examples/spec/native.csv" },
      ["no counters"] = { support.file "" },
      ["metric 'icp'"] = { path, "--metric", "icp" },
      ["should return a list"] = { path, "--define", support.file "return 1" },
      ["a metric should be like"] = { path, "--define", support.file "return { { 'x' } }" },
    } do
      local result = support.run("counters", table.unpack(words))
      assert.are.equal(2, result.status)
      assert.matches(message, result.stderr)
    end
  end)

  corpus_it("agrees with what perf printed for a hybrid CPU", function()
    local found = means(counters(support.corpus "perf-text/hybrid-de-multiplexed.txt"))
    assert.is_near(1.31, found["cpu_atom/ipc/"], 0.005)
    assert.is_near(2.22, found["cpu_core/ipc/"], 0.005)
    assert.is_near(4.508, found["cpu_core/ghz/"], 0.0005)
    assert.is_near(69.62, found["cpu_core/llc_miss_rate/"], 0.005)
    assert.is_near(0.999, found.cpus_utilized, 0.0005)
  end)
end)
