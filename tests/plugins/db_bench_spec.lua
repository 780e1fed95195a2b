local support = require "support"
local corpus_it = support.with_corpus(it, pending)

local LEVELDB = [[
LevelDB:    version 1.20
Keys:       16 bytes each
fillseq      :       1.500 micros/op;   2.0 MB/s
readrandom   :       8.000 micros/op; (1000 of 1000 found)
compact      :  900000.000 micros/op;
readrandom   :       4.000 micros/op; (1000 of 1000 found)
]]
local ROCKSDB = [[
Warming up benchmark by running 1 times
readseq      :       9.000 micros/op 100 ops/sec;
Running benchmark for 2 times
readseq      :       2.000 micros/op 800000 ops/sec;
Microseconds per read:
Count: 400 Average: 2.0000  StdDev: 1.00
Min: 0  Median: 0.9000  Max: 60
Percentiles: P50: 0.90 P75: 1.50 P99: 30.00
------------------------------------------------------
readseq      :       3.000 micros/op 600000 ops/sec;
readseq [AVG 2 runs] : 700000 ops/sec
]]

describe("db_bench", function()
  it("warns of results that share a line", function()
    local frame = support.measure_text((LEVELDB:gsub("MB/s\n", "MB/s ")))
    assert.matches("run into one line", frame.warnings[1].message)
  end)

  it("keeps a benchmark that is listed again apart, and counts processes", function()
    local frame = support.measure_text(LEVELDB .. LEVELDB)
    assert.are.equal(2 * 2 ^ 20, support.row(frame, { metric = "bandwidth", run = 1 }).value)
    assert.are.equal(8e-6, support.row(frame, { benchmark = "readrandom", run = 2 }).value)
    assert.are.equal(4e-6, support.row(frame, { benchmark = "readrandom #2", run = 2 }).value)
  end)

  it("takes repeats as samples, without warm-up", function()
    local frame = support.measure_text(ROCKSDB):where "benchmark == 'readseq'"
    assert.are.same({ 8e5, 6e5 }, support.values(frame:where "metric == 'throughput'", "value"))
    assert.are.equal(30e-6, support.row(frame, { metric = "latency", statistic = "p99" }).value)
  end)

  corpus_it("reads results among progress", function()
    local frame = support.read(support.corpus "db_bench/rocksdb-7.8.txt")
    assert.are.same({ 3.418, 6.817, 2.033, 0.493 }, support.values(frame, "time"))
  end)
end)
