local support = require "support"
local units = require("moonstat").units

describe("units", function()
  it("have a base", function()
    -- stylua: ignore
    for unit, base in pairs {
      msec = "s", ["µs"] = "s", Seconds = "s", ["ns/op"] = "s", KiB = "B", GHz = "Hz",
      ["MiB/s"] = "B/s", MBps = "B/s", ["K/sec"] = "/s", ["ops/ms"] = "ops/s",
      cycles = "cycles", Mb = "Mb", ["allocs/op"] = "allocs/op",
    } do
      assert.are.equal(base, units.base(unit))
    end
  end)

  it("convert by their definitions", function()
    assert.are.equal(1536, units.convert(1.5, "KiB"))
    assert.are.equal(1500, units.convert(1.5, "kB"))
    assert.are.equal(2048, units.convert(2, "GiB", "MiB"))
    assert.are.equal(90, units.convert(1.5, "h", "min"))
    assert.are.equal(2500, units.convert(2.5, "ops/ms"))
    assert.are.equal(0.005, units.convert(5, "mHz"))
    assert.are.equal(math.maxinteger, units.convert(math.maxinteger, "bytes"))
    support.raises("cannot convert 'ms' to 'B'", units.convert, 1, "ms", "B")
  end)

  it("convert as if the point were moved", function()
    math.randomseed(5)
    for _ = 1, 2000 do
      local digits = math.random(0, 999999) .. "." .. math.random(0, 999999)
      assert.are.equal(tonumber(digits .. "e-3"), units.convert(tonumber(digits), "ms"))
      assert.are.equal(tonumber(digits .. "e-9"), units.convert(tonumber(digits), "ns"))
      assert.are.equal(tonumber(digits .. "e6"), units.convert(tonumber(digits), "s", "us"))
    end
  end)

  it("are found in headers", function()
    for header, expected in pairs {
      ["Time (ns)"] = { "Time", "ns" },
      ["Time (ns/op)"] = { "Time", "ns/op" },
      ["Min (ms)"] = { "Min", "ms" },
      ["rss [MiB]"] = { "rss", "MiB" },
      ["Throughput (MB/s)"] = { "Throughput", "MB/s" },
      ["Throughput MB/s"] = { "Throughput", "MB/s" },
      ["Requests/sec"] = { "Requests/sec", "Requests/sec" },
      ["Requests per second"] = { "Requests per second", "/second" },
      time_ms = { "time", "ms" },
      time_ns_per_op = { "time", "ns/op" },
      seconds = { "seconds", "seconds" },
      rate_mb_s = { "rate", "mb/s" },
      ["latency (cycles)"] = { "latency", "cycles" },
      ["perf [ns/day]"] = { "perf", "ns/day" },
      ["peak (GFLOPS)"] = { "peak", "GFLOPS" },
      ["intensity (FLOP/byte)"] = { "intensity", "FLOP/byte" },
      ["cost (us/atom)"] = { "cost", "us/atom" },
      ["energy [kcal/mol]"] = { "energy", "kcal/mol" },
      ops_sec = { "ops_sec", "ops/sec" },
      bytes_per_second = { "bytes_per_second", "bytes/second" },
    } do
      assert.are.same(expected, { units.split_header(header) })
    end
  end)

  it("are not inferred from other headers", function()
    -- stylua: ignore
    for _, header in ipairs {
      "threads", "time_min", "Min", "Latency Min", "TIME_MIN", "plan_B", "Time (total)",
      "read/write", "cycles_per_byte", "time (user)", "threads (max)", "time [gcc]", "rtt (min/max)",
      "time (user/sys)", "counters (s/w)", "latency[0]", "cpu_cycles",
    } do
      assert.are.same({ header }, { units.split_header(header) })
    end
  end)

  it("are scaled for people", function()
    for expected, given in pairs {
      ["1.42 µs"] = { 1.42e-6, "s" },
      ["-1.42 ms"] = { -1420, "us" },
      ["1.00 ms"] = { 999.7, "us" },
      ["0 s"] = { 0, "ns" },
      ["7,200 s"] = { 2, "h" },
      ["inf s"] = { math.huge, "ms" },
      ["12 B"] = { 12, "B" },
      ["3.50 GiB"] = { 3584, "MiB" },
      ["2.40 GHz"] = { 2400, "MHz" },
      ["1.50 kops/s"] = { 1500, "ops/s" },
      ["12.3%"] = { 12.34, "%" },
      ["1,234,567"] = { 1234567.0 },
      ["-123"] = { -123 },
      ["0.123"] = { 0.12345 },
      ["1e+300"] = { 1e300 },
      ["-inf"] = { -math.huge },
      ["9,223,372,036,854,775,807"] = { math.maxinteger },
      ["-9,223,372,036,854,775,808"] = { math.mininteger },
    } do
      assert.are.equal(expected, units.format(given[1], given[2]))
    end
  end)
end)
