local support = require "support"

local corpus_it = support.with_corpus(it, pending)
local row, values = support.row, support.values

local CSV = "name,iterations,real_time,cpu_time,time_unit,label,error_occurred,error_message"
local CONSOLE = "Benchmark      Time      CPU   Iterations"

local function measure(...) return support.measure_text(table.concat({ ... }, "\n") .. "\n") end
local function json(...) return measure('{"benchmarks":[' .. table.concat({ ... }, ",") .. "]}") end

describe("the google-benchmark plugin", function()
  it("gives the same measurements for every format", function()
    local name = "BM_A<std::byte>/8/threads:2"
    local entry = '{"name":"%s","real_time":1.5,"cpu_time":3,"time_unit":"us","hits":2500}'
    for _, frame in ipairs {
      json(entry:format(name)),
      measure("Running ./a", CSV .. ',"hits"', name .. ",9,1.5,3,us,,,,2500"),
      measure(CONSOLE, "\27[0;32m" .. name .. " \27[m 1.50 us  3.00 us  9 hits=2.5k/s a label"),
      measure(CONSOLE .. "   hits", name .. "  1.50 us  3.00 us  9  2.5k"),
    } do
      assert.are.same({ "time", "cpu_time", "hits" }, values(frame, "metric"))
      assert.are.same({ 1.5e-6, 3e-6, 2500 }, values(frame, "value"))
      row(frame, { benchmark = "BM_A<std::byte>/8", threads = 2, metric = "time" })
    end
  end)

  it("knows that rates of bytes have binary prefixes", function()
    for _, rate in ipairs { "bytes_per_second=2M/s", "bytes_per_second=2Mi/s", "2MB/s" } do
      row(measure(CONSOLE, "BM_A 1 ns 1 ns 9 " .. rate), { value = 2 << 20, unit = "B/s" })
    end
  end)

  it("reads G as decimal in a report that writes Gi for binary", function()
    local frame = measure(
      CONSOLE,
      "A 1 ns 1 ns 9 bytes_per_second=3G/s",
      "B 1 ns 1 ns 9 bytes_per_second=2Mi/s"
    )
    assert.are.same({ 3e9, 2 << 20 }, values(frame:where "unit == 'B/s'", "value"))
  end)

  it("keeps apart benchmarks of one name, and those of two executables", function()
    local entry = '{"name":"A","family_index":%d,"real_time":%d,"cpu_time":1,"time_unit":"s"}'
    local frame = json(entry:format(0, 1), entry:format(0, 2), entry:format(1, 9))
    assert.are.same({ "A", "A", "A #2" }, values(frame:where "metric == 'time'", "benchmark"))
    for _, report in ipairs { CONSOLE .. "\nA %d s 1 s 9", CSV .. "\nA,9,%d,1,s,,," } do
      frame = measure("Running ./a", report:format(1), "Running ./b", report:format(9))
      assert.are.same({ "executable" }, frame.meta.parameters)
      assert.are.equal(9, row(frame, { executable = "./b", metric = "time" }).value)
      frame = measure("Running ./a", report:format(1), "Running ./a", report:format(9))
      assert.are.same({}, frame.meta.parameters)
    end
  end)

  it("takes a counter of any name", function()
    local entry =
      '{"name":"A","threads":1,"iterations":9,"real_time":2,"cpu_time":1,"time_unit":"s",%s}'
    local skip = '{"name":"B","skipped":true,"real_time":0,"cpu_time":0}'
    for name in
      ("skipped error_occurred error count statistic run file rms threads real_time"):gmatch "%S+"
    do
      local frame = json(entry:format(('"%s":7.0'):format(name)), skip)
      assert.are.same({ { 2, 1, 7 }, {} }, { values(frame, "value"), frame.warnings }, name)
      assert.are.equal(name, (frame[3].metric:gsub("^counter%.", "")))
    end
    for _, frame in ipairs {
      measure(CONSOLE, "A 2 s 1 s 9 iterations=7 label=8 skipped=0"),
      measure(CSV .. ",iterations,label,skipped", "A,9,2,1,s,,,,7,8,0"),
    } do
      assert.are.same({ 2, 1, 7, 8, 0 }, values(frame, "value"))
    end
  end)

  it("keeps aggregates only where they stand alone", function()
    local aggregates = "A_mean 5 ns 5 ns 2\nA_median 5 ns 5 ns 2\nA_stddev 1 ns 1 ns 2\n"
      .. "A_cv 20.00 % 20.00 % 2\nA_max 6 ns 6 ns 2\nA_BigO 0.5 N 0.5 N \nA_RMS 2 % 2 %"
    local alone = measure(CONSOLE, aggregates):where "metric == 'time'"
    assert.are.same({ "mean", "median", "stdev", "max" }, values(alone, "statistic"))
    assert.are.same({ 2, 2, 2, 2 }, values(alone, "count"))
    local raw = measure(CONSOLE, "A 4 ns 4 ns 90", "A 6 ns 6 ns 90", aggregates)
    assert.are.same({ 4e-9, 4e-9, 6e-9, 6e-9 }, values(raw, "value"))
  end)

  it("does not mistake a benchmark named _mean for an aggregate", function()
    local frame = measure(CONSOLE, "BM_mean 5 ns 5 ns 900", "BM_median 9 ns 9 ns 500")
    row(frame, { benchmark = "BM_mean", metric = "time", value = 5e-9 })
  end)

  it("gives an error row for a failure, and none for a skip", function()
    for _, frame in ipairs {
      measure(CSV, '"A",,,,,,true,"no disk"', '"B",,,,,,false,"later"'),
      measure(CONSOLE, "A   ERROR OCCURRED: 'no disk'", "B   SKIPPED: 'later'"),
      json(
        '{"name":"A","error_occurred":true,"error_message":"no disk","real_time":0,"cpu_time":0}',
        '{"name":"B","skipped":true,"skip_message":"later","real_time":0,"cpu_time":0}'
      ),
    } do
      assert.are.same({ 1, "no disk" }, { #frame, frame[1].error, frame[1].value })
    end
  end)

  it("warns of a truncated line", function()
    assert.are.equal(3, measure(CSV, "A,9,1,1,ns,,,", "A,9,1").warnings[1].line)
    assert.are.equal(3, measure(CONSOLE, "A 1 ns 1 ns 9", "A   1 ns   1").warnings[1].line)
  end)

  it("warns of a run without its time", function()
    local frame = measure(CSV, "A,9,1,1,ns,,,", "A,9,,1,ns,,,")
    assert.matches("no real_time", frame.warnings[1].message)
  end)

  corpus_it("reads every real file without a warning", function()
    for _, folder in ipairs { "gbench", "gbench-compare" } do
      for _, path in ipairs(support.corpus_files(folder)) do
        if not path:find "%.tsv$" then
          assert.is_true(support.read(path):has "name", path)
          assert.are.same({}, support.measurements(path).warnings)
        end
      end
    end
    local csv = support.measurements(support.corpus "gbench/preamble-repetitions.csv")
    local times = csv:where "benchmark == 'BM_Sum/64' and metric == 'time'"
    assert.are.same({ 17.311e-9, 17.049e-9, 17.0095e-9 }, values(times, "value"))
  end)

  it("keeps the reports of different machines apart", function()
    local report =
      "Run on (%d X %d MHz CPU s)\nBenchmark   Time   CPU   Iterations\nsort   9 ns   9 ns   100\n"
    local frame = support.measure_text(report:format(16, 3000) .. report:format(4, 1400))
    assert.are.same({ "host_cpus" }, frame.meta.parameters)
    assert.are.equal(4, #frame)
    frame = support.measure_text(report:format(16, 3000) .. report:format(16, 3600))
    assert.are.same({}, frame.meta.parameters)
  end)
end)
