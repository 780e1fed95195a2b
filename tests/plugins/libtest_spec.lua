local support = require "support"

local corpus_it = support.with_corpus(it, pending)

local BENCH = "test parse ... bench:       1,234.50 ns/iter (+/- 6.25) = 80 MB/s\n"

describe("libtest", function()
  it("gives a median, and no standard deviation", function()
    local frame = support.measure_text(BENCH)
    local time = support.row(frame, { metric = "time" })
    assert.are.same({ 1234.5e-9, "median" }, { time.value, time.statistic })
    assert.are.equal(80e6, support.row(frame, { metric = "throughput", better = "higher" }).value)
  end)

  it("reads both formats of one log, whichever format is chosen", function()
    local log = BENCH .. "sort    time:   [990.00 ns 1.0100 µs 1.0300 µs]\n"
    for _, options in ipairs { {}, { from = "libtest" }, { from = "criterion" } } do
      assert.are.same({ "parse", "sort" }, support.values(support.read_text(log, options), "name"))
    end
  end)

  it("gives error rows for failures and crashes", function()
    local frame =
      support.measure_text("running 3 tests\ntest a ... FAILED\n" .. BENCH .. "test z ... ")
    assert.are.equal("FAILED", support.row(frame, { benchmark = "a" }).error)
    assert.are.equal("did not finish", support.row(frame, { benchmark = "z" }).error)
  end)

  it("finds a result after the benchmark's own output", function()
    local frame = support.read_text "running 1 test\ntest a ... hello\nbench:  7 ns/iter (+/- 1)\n"
    assert.are.equal(7, support.row(frame, { name = "a" }).median)
  end)

  it("separates one name in two executables", function()
    local running = "  Running benches/x.rs (target/release/deps/%s-0123abcd)\n"
    local frame = support.measure_text(running:format "a" .. BENCH .. running:format "b" .. BENCH)
    assert.are.same({ "a", "a", "b", "b" }, support.values(frame, "target"))
  end)

  it("separates executables wherever Cargo puts them", function()
    for _, running in ipairs {
      "  Running benches/@.rs (target/release/build/ex/a0e2cee0309cf97a/out/@-a0e2cee0309cf97a)\n",
      "  Running unittests src\\lib.rs (target\\release\\deps\\@-0123abcd.exe)\n",
      "  Running target/release/deps/@-0123abcd\n",
      "  Running `/my work/target/release/deps/@-0123abcd --bench`\n",
    } do
      for _, result in ipairs { BENCH, "parse  time:   [1.0 ns 2.0 ns 3.0 ns]\n" } do
        local log = running:gsub("@", "large") .. result .. running:gsub("@", "small") .. result
        local frame = support.measure_text(log):where "metric == 'time'"
        assert.are.same({ "target" }, frame.meta.parameters)
        assert.are.same({ "large", "small" }, support.values(frame, "target"))
      end
    end
  end)

  it("separates executables of one name, and counts the runs of each", function()
    local running = "  Running benches/bench.rs (target/release/deps/bench-%s)\n" .. BENCH
    local log = running:format "0123abcd" .. running:format "4567abcd" .. running:format "0123abcd"
    local frame = support.measure_text(log):where "metric == 'time'"
    assert.are.same({ "parse", "parse #2", "parse" }, support.values(frame, "benchmark"))
    assert.are.same({ 1, 1, 2 }, support.values(frame, "run"))
  end)

  it("gives one error row for an executable that fails", function()
    local running = "  Running benches/x.rs (target/release/deps/%s-0123abcd)\nrunning 1 test\n"
    local failed = "error: bench failed, to rerun pass `--bench x`\n"
    local log = running:format "a"
      .. "test t ... FAILED\n"
      .. failed
      .. running:format "b"
      .. failed
    local frame = support.read_text(log, { from = "libtest" })
    assert.are.same({ "t", "b" }, support.values(frame, "name"))
    assert.are.same({ "FAILED", "bench failed" }, support.values(frame, "error"))
  end)

  it("reads JSON events, with the name before or after the event", function()
    local frame = support.read_text [[
{ "type": "suite", "event": "started", "test_count": 3 }
{ "type": "test", "event": "started", "name": "a" }
{ "type": "test", "event": "started", "name": "b" }
{ "type": "test", "event": "started", "name": "c" }
{ "type": "test", "event": "failed", "name": "a" }
{ "type": "test", "name": "b", "event": "ok" }
{ "type": "test", "event": "timeout", "name": "c" }
]]
    assert.are.same({ "c", "a" }, support.values(frame, "name"))
    assert.are.same({ "did not finish", "FAILED" }, support.values(frame, "error"))
  end)

  corpus_it("reads the corpus", function()
    for _, path in ipairs(support.corpus_files "cargo-bench") do
      local frame = support.measurements(path)
      assert.are.same({ "libtest", {}, false }, { frame.meta.format, frame.warnings, #frame == 0 })
    end
    local frame = support.read(support.corpus "cargo-bench/libtest-json.jsonl")
    assert.are.equal(80215, support.row(frame, { name = "fill_large" }).throughput)
  end)

  it("decodes the names in JSON", function()
    local frame = support.measure_text [[
{ "type": "test", "event": "started", "name": "a \"b\", c\\d \u00e9" }
{ "type": "bench", "name": "a \"b\", c\\d \u00e9", "median": 5, "deviation": 1 }
]]
    assert.are.same({ 'a "b", c\\d é' }, support.values(frame, "benchmark"))
  end)
end)
