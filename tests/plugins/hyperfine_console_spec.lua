local support = require "support"

local LOG = [[
Benchmark 1: make -j4
  Time (mean ± σ):      1.250 s ±  0.020 s    [User: 3.100 s, System: 0.200 s]
  Range (min … max):    1.210 s …  1.300 s    10 runs

Benchmark 2: true
  Time (abs ≡):        450.5 µs               [User: 300.0 µs, System: 0.0 µs]

Benchmark 3: false
  Time (mean ± σ):       1.0 ms ±   0.1 ms    [User: 0.5 ms, System: 0.1 ms]
  Range (min … max):     0.9 ms …   1.2 ms    10 runs

  Warning: Ignoring non-zero exit code.

Benchmark 4: interrupted
]]

describe("hyperfine's console", function()
  it("gives aggregates, single runs and failures", function()
    local frame = support.measure_text(LOG)
    local make = frame:where "benchmark == 'make -j4'"
    assert.are.same({ 1.25, 0.02, 1.21, 1.3, 3.1, 0.2 }, support.values(make, "value"))
    assert.are.equal(10, make[1].count)
    assert.are.equal(450.5e-6, support.row(frame, { benchmark = "true", metric = "time" }).value)
    assert.are.equal("exit code non-zero", support.row(frame, { benchmark = "false" }).error)
    assert.are.same({ 1, 14 }, { #frame.warnings, frame.warnings[1].line })
  end)
end)
