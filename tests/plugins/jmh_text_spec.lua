local support = require "support"
local corpus_it = support.with_corpus(it, pending)

local LOG = [[
# Threads: 2 threads, will synchronize iterations
# Benchmark mode: Average time, time/op
# Benchmark: org.demo.Sort.quick
# Parameters: (keys = a, b, size = 10)
# Warmup Fork: 1 of 1
Iteration   1: 900,000 us/op
# Fork: 1 of 2
# Warmup Iteration   1: 800,000 us/op
                 ·gc.alloc.rate.norm: 99,000 B/op
Iteration   1: 1,000 ±(99.9%) 0,500 us/op
                 ·gc.alloc.rate.norm: ≈ 10⁻⁴ B/op
Iteration   2: setting up
2,000 us/op
                 ·gc.alloc.rate.norm: 16,000 B/op
# Fork: 2 of 2
Iteration   1: 6,000 us/op
Result "org.demo.Sort.quick":
  3,000 ±(99.9%) 0,100 us/op [Average]
# Benchmark: org.demo.Sort.broken
# Fork: 1 of 2
# Warmup Iteration   1: <failure>
# Benchmark mode: Sampling time
# Benchmark: org.demo.Sort.slow
# Fork: 1 of 1
Iteration   1: 7,000 ±(99.9%) 0,100 ms/op
Result "org.demo.Sort.slow":
  N = 40
  mean =      7,000 ±(99.9%) 0,100 ms/op
     p(99,0000) =      9,000 ms/op
]]
local TABLE = [[
Benchmark                      (keys)  (size)    Mode  Cnt   Score   Error  Units
Sort.quick                       a, b      10    avgt    3   3,000 ± 0,100  us/op
Sort.quick:·gc.alloc.rate.norm   a, b      10    avgt    3   8,000 ± 0,100   B/op
Sort.slow                         N/A     N/A  sample   40   7,000 ± 0,100  ms/op
Sort.slow:slow·p0.99              N/A     N/A  sample        9,000          ms/op
]]

describe("jmh's text", function()
  it("takes forks as runs, without warm-up or the closing table", function()
    for _, prefix in ipairs { "", "[info] " } do
      local frame = support.measure_text(((LOG .. TABLE):gsub("[^\n]+", prefix .. "%0")))
      assert.are.same({}, frame.warnings)
      local quick =
        frame:where "benchmark == 'org.demo.Sort.quick' and keys == 'a, b' and size == 10"
      assert.are.same({ 1e-6, 2e-6, 6e-6, 0, 16 }, support.values(quick, "value"))
      assert.are.same({ 1, 1, 2, 1, 1 }, support.values(quick, "run"))
      assert.are.equal("failure", support.row(frame, { benchmark = "org.demo.Sort.broken" }).error)
      assert.are.equal(40, support.row(frame, { statistic = "mean" }).count)
      assert.are.equal(0.009, support.row(frame, { statistic = "p99" }).value)
      assert.are.equal(8, #frame)
    end
  end)

  it("reads the table alone", function()
    local frame = support.measure_text(TABLE)
    local row = support.row(frame, { benchmark = "Sort.quick", metric = "time" })
    assert.are.same({ 3e-6, "mean", 3, "a, b" }, { row.value, row.statistic, row.count, row.keys })
    assert.are.equal(8, support.row(frame, { metric = "gc.alloc.rate.norm" }).value)
    assert.are.equal(0.009, support.row(frame, { metric = "time", statistic = "p99" }).value)
  end)

  it("warns of a score without digits", function()
    local frame =
      support.measure_text(TABLE .. "Sort.tiny  N/A  N/A  avgt  5  ≈ 10⁻⁶  ms/op\n")
    assert.are.equal(6, frame.warnings[1].line)
  end)

  corpus_it("reads real logs", function()
    -- Its classes have namesakes in another package.
    assert.are.equal(
      0,
      #support.measurements(support.corpus "jmh-text/log-1.10-two-forks.txt"):where "statistic"
    )
    local frame = support.measurements(support.corpus "jmh-text/log-1.23-decimal-comma.txt")
    assert.are.equal(20, #frame)
    assert.are.same(
      { 433289.836, "throughput", 1 },
      { frame[1].value, frame[1].metric, frame[1].chainLength }
    )
  end)
end)

describe("JMH's table, copied from a page", function()
  it("is read through no-break spaces", function()
    local text =
      "Benchmark  Mode  Cnt  Score   Error  Units\nSort.quick  avgt  5  2.500 ± 0.100  ms/op\n"
    local frame = support.measure_text((text:gsub(" ", "\u{A0}")))
    assert.are.same(
      { "Sort.quick", 0.0025, 5 },
      { frame[1].benchmark, frame[1].value, frame[1].count }
    )
  end)
end)
