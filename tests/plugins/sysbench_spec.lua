local support = require "support"
local corpus_it = support.with_corpus(it, pending)

local function value(frame, cells) return support.row(frame, cells).value end

local function report(threads, body)
  return ([[
Running the test with following options:
Number of threads: %d

%s

General statistics:
    total time:                          10.0000s
    total number of events:              500

Latency (ms):
         min:                                    1.50
         avg:                                    2.25
         max:                                    9.00
         95th percentile:                        4.10
         sum:                                 1125.00

Threads fairness:
    events (avg/stddev):           500.0000/0.00
]]):format(threads, body)
end

local function sql(reads, writes, errors)
  return report(
    4,
    ([[
[ 5s ] thds: 4 tps: 7.00 qps: 9.00 (r/w/o: 1.00/8.00/0.00) lat (ms,95%%): 3.75 err/s: 0.00
SQL statistics:
    queries performed:
        read:                            %d
        write:                           %d
    transactions:                        500    (49.98 per sec.)
    queries:                             9000   (899.70 per sec.)
    ignored errors:                      %d      (0.00 per sec.)
    reconnects:                          0      (0.00 per sec.)]]):format(reads, writes, errors)
  )
end

local FILES = [[
Extra file open flags: (none)
2GiB total file size
Block size 16KiB
Using synchronous I/O mode
Doing sequential write (creation) test
File operations:
    reads/s:                      0.00
    writes/s:                     128.00
    fsyncs/s:                     163.84
Throughput:
    read, MiB/s:                  0.00
    written, MiB/s:               2.00]]

describe("sysbench", function()
  it("keeps the tests of one log apart", function()
    local memory = "  block size: 1KiB\n  operation: write\n  scope: global\n"
      .. "Total operations: 500 (50.10 per second)\n0.49 MiB transferred (0.05 MiB/sec)"
    local frame = support.measure_text(
      report(1, memory) .. report(2, FILES) .. sql(7000, 2000, 0) .. sql(500, 0, 0) .. report(8, "")
    )
    assert.are.equal(50.1, value(frame, { benchmark = "memory", metric = "throughput" }))
    support.near(0.05 * 2 ^ 20, value(frame, { operation = "write", metric = "bandwidth" }))
    assert.are.equal(
      2 ^ 21,
      value(frame, { mode = "sequential write (creation)", metric = "write_bandwidth" })
    )
    assert.are.equal(49.98, value(frame, { mix = "read-write", metric = "throughput" }))
    assert.are.equal(0.0041, value(frame, { mix = "one read", statistic = "p95" }))
    assert.are.equal(50, value(frame, { threads = 8, metric = "throughput" }))
    assert.are.same({}, frame.meta.warnings or {})
  end)

  it("reads 0.4, whose reports here have no header", function()
    local text = [[
Read 0b  Written 3Gb  Total transferred 3Gb  (1.5Gb/sec)
  700.25 Requests/sec executed
Test execution summary:
    total time:                          2.0000s
    total number of events:              1400
    per-request statistics:
         min:                            0.0010s
         avg:                            0.0742s
         max:                            91.50ms
         approx.  95 percentile:         0.0801s
]]
    local frame = support.measure_text(text .. text)
    assert.are.equal(1.5 * 2 ^ 30, value(frame, { run = 2, metric = "bandwidth" }))
    assert.are.equal(0.0742, value(frame, { run = 1, statistic = "mean" }))
    assert.are.equal(0.0915, value(frame, { run = 1, statistic = "max" }))
    assert.are.equal(0.0801, value(frame, { run = 2, statistic = "p95" }))
  end)

  it("reports a run that failed or stopped", function()
    local start = "Running the test with following options:\nNumber of threads: 2\n"
    local frame = support.measure_text(start .. "FATAL: no table\nFATAL: no table\n" .. start)
    assert.are.same({ "no table", "the test did not finish" }, support.values(frame, "error"))
  end)

  it("fails a gate on errors, and only on them", function()
    local function gate(base, new)
      return support.run("compare", support.file(base), support.file(new), "--fail-above", "5%").status
    end
    assert.are.equal(
      0,
      gate(sql(7000, 2000, 0) .. report(2, FILES), sql(7000, 2000, 0) .. report(2, FILES))
    )
    assert.are.equal(1, gate(sql(7000, 2000, 0), sql(7000, 2000, 3)))
  end)

  corpus_it("takes no bucket of a histogram for a sample", function()
    local frame = support.measurements(support.corpus "sysbench/cpu-histogram.txt")
    assert.are.same(
      { 9642.36, 0.0001, 0.00008, 0.00818, 0.0002, 1.0013 },
      support.values(frame, "value")
    )
  end)
end)

describe("sysbench without transactions", function()
  it("has the rate of its events", function()
    local frame = support.measure_text(report(4, "    transactions:    0      (0.00 per sec.)"))
    assert.are.equal(50, value(frame, { metric = "throughput" }))
  end)
end)
