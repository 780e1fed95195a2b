local support = require "support"
local corpus_it = support.with_corpus(it, pending)

local LOG = [[
Timer precision: 20 ns
demo           fastest    │ slowest    │ median     │ mean       │ samples │ iters
├─ copy                   │            │            │            │         │
│  ├─ 8        1 µs       │ 1.5 m      │ 2 µs       │ 3 µs       │ 100     │ 200
│  │           8 Mitem/s  │ 1 item/s   │ 4 Mitem/s  │ 2 Kitem/s  │         │
│  │           max alloc: │            │            │            │         │
│  │             2        │ 2          │ 3          │ 2          │         │
│  │             1 KB     │ 1 KB       │ 1.5 KB     │ 1 KB       │         │
│  ╰─ 16       (ignored)  │            │            │            │         │
╰─ lock                   │            │            │            │         │
   ╰─ t=4      500 ps     │ 9 ns       │ 750 ps     │ 1 ns       │ 100     │ 400
]]

describe("divan", function()
  it("reads the tree, with threads, counters and allocations", function()
    local frame = support.measure_text(LOG)
    assert.are.same({}, frame.warnings)
    local medians = frame:where "statistic == 'median'"
    assert.are.same(
      { "copy/8", "copy/8", "copy/8", "copy/8", "lock" },
      support.values(medians, "benchmark")
    )
    assert.are.same(
      { "time", "throughput", "max_alloc.count", "max_alloc.bytes", "time" },
      support.values(medians, "metric")
    )
    assert.are.same({ 2e-6, 4e6, 3, 1500, 750e-12 }, support.values(medians, "value"))
    assert.are.equal(4, medians[5].threads)
    assert.are.equal(
      90,
      support.row(frame, { benchmark = "copy/8", metric = "time", statistic = "max" }).value
    )
    assert.are.equal(8e6, support.row(frame, { metric = "throughput", statistic = "max" }).value)
  end)

  corpus_it("reads columns that are mostly in one unit", function()
    local frame = support.read(support.corpus "divan/flat.txt")
    assert.are.same({ 4.646e-6, 1.391e-3 }, { frame[1].median, frame[3].median })
  end)

  it(
    "warns of a benchmark without a result",
    function()
      assert.are.equal(
        12,
        support.measure_text(LOG .. "╰─ cut    1 µs  │ 2").warnings[1].line
      )
    end
  )

  it("keeps the results of the other harnesses in Cargo's log", function()
    local frame = support.measure_text [[
parse                   time:   [1.0000 s 2.0000 s 3.0000 s]
sums     fastest │ slowest │ median │ mean │ samples │ iters
╰─ add             │         │        │      │         │
   ╰─ t=2  4 s     │ 7 s     │ 5 s    │ 6 s  │ 10      │ 10
]]
    assert.are.equal(2, support.row(frame, { benchmark = "parse", statistic = "mean" }).value)
    assert.are.equal(6, support.row(frame, { benchmark = "add", statistic = "mean" }).value)
    assert.are.same({ "threads" }, frame.meta.parameters)
  end)
end)
