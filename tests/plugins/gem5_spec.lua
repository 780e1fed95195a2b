local support = require "support"

local corpus_it = support.with_corpus(it, pending)

local function dump(lines)
  local rule = "---------- %s Simulation Statistics ----------\n"
  return rule:format "Begin" .. lines .. "\n" .. rule:format "End"
end

describe("gem5", function()
  it("separates dumps, under one name for old and new", function()
    local frame =
      support.measure_text(dump "sim_seconds 0.5 # s" .. dump "simSeconds 2 # s (Second)")
    assert.are.same({ "dump" }, frame.meta.parameters)
    assert.are.equal(0.5, support.row(frame, { metric = "time", dump = 1, unit = "s" }).value)
    assert.are.equal(2, support.row(frame, { metric = "time", dump = 2, better = "lower" }).value)
  end)

  it("keeps 64-bit ticks, nan and inf", function()
    local rows = support.rows(support.read_text(dump "simTicks 9007199254740993\na nan\nb inf"))
    assert.are.equal(9007199254740993, rows[1].integer)
    assert.are.same({ "a" }, { rows[2].name, rows[2].value }) -- frames hold NaN as missing
    assert.are.equal(math.huge, rows[3].value)
  end)

  it("reads buckets as counts, and vectors on one line", function()
    local frame = support.measure_text(dump [[
wait::samples 4 # waits (Tick)
wait::mean 9.5 # waits (Tick)
wait::8-15 4 100.00% 100.00% # waits (Tick)
hops | 1 25.00% 25.00% | 3 75.00% 100.00% (Unspecified)]])
    assert.are.equal("Tick", support.row(frame, { metric = "wait::mean" }).unit)
    assert.is_nil(support.row(frame, { metric = "wait::8-15", value = 4 }).unit)
    assert.are.equal(3, support.row(frame, { metric = "hops::1" }).value)
  end)

  it("takes a bandwidth in MiB as the millions of bytes that it is", function()
    local frame = support.measure_text(dump [[
dram.avgRdBW 1500.00 # read bandwidth in MiBytes/s ((Byte/Second))
dram.peakBW 12800.00 # peak bandwidth in MiByte/s
dram.avgRdBWSys 7.00 # system bandwidth in Byte/s ((Byte/Second))]])
    assert.are.same({ 1.5e9, 1.28e10, 7 }, support.values(frame, "value"))
    assert.are.same({ "B/s", "B/s", "B/s" }, support.values(frame, "unit"))
  end)

  it("separates dumps that have lost the lines around them", function()
    local lines = "simSeconds %d # Number of seconds simulated\nleast 18446744073709551615 # a\n"
    local frame = support.measure_text(lines:format(1) .. lines:format(2))
    assert.are.same({ 1, 1, 2, 2 }, support.values(frame, "dump"))
    assert.are.same({ 1, 2 ^ 64, 2, 2 ^ 64 }, support.values(frame, "value"))
  end)

  it("warns of an unexpected line and of truncation", function()
    local frame = support.read_text(dump("a 1\nwhat is this"):match "^(.*this\n)")
    assert.are.same({ 1, 2 }, { #frame, #frame.warnings })
    assert.are.equal(2, support.read_text(dump "a 1 234 # split").warnings[1].line)
  end)

  corpus_it("reads the corpus", function()
    for _, path in ipairs(support.corpus_files "gem5") do
      local frame = support.measurements(path)
      assert.are.same({ "gem5", {} }, { frame.meta.format, frame.warnings })
    end
    local frame = support.measurements(support.corpus "gem5/minor-cpu-2020.txt")
    assert.are.equal(37787000, support.row(frame, { metric = "simTicks" }).value)
  end)
end)
