local support = require "support"
local corpus_it = support.with_corpus(it, pending)

local LOG = ([[
demo is a Catch2 v3.4.0 host application.
RULE
Maps
  small
RULE
maps.cpp:3
...............................................................................

benchmark name                       samples       iterations    est run time
                                     mean          low mean      high mean
                                     std dev       low std dev   high std dev
RULE
insert a thousand keys in
order                                          100             1       150 m
                                             1.5 m         1.4 m       1.6 m
                                            250 ms        200 ms      300 ms

throws                               Benchmark failed (boom)
]]):gsub("RULE", ("-"):rep(79))

local XML = [[
<Catch2TestRun name="demo">
  <TestCase name="Maps">
    <Section name="small">
      <BenchmarkResults name="map&lt;int>" samples="100" resamples="1000" iterations="4">
        <mean value="1.5e+06" lowerBound="1" upperBound="2"/>
        <standardDeviation value="250" lowerBound="1" upperBound="2"/>
      </BenchmarkResults>
    </Section>
    <BenchmarkResults name="throws" samples="100" resamples="1000" iterations="4">
      <failed message="boom"/>
]]

describe("catch2", function()
  it("reads the console, with wrapped names, minutes and failures", function()
    local frame = support.measure_text(LOG .. LOG)
    local insert = frame:where "benchmark == 'Maps/small/insert a thousand keys in order'"
    assert.are.same({ 90, 0.25, 90, 0.25 }, support.values(insert, "value"))
    assert.are.same({ 1, 1, 2, 2 }, support.values(insert, "run"))
    assert.are.equal("boom", support.row(frame, { benchmark = "Maps/small/throws", run = 1 }).error)
  end)

  it("reads XML", function()
    local frame = support.measure_text(XML)
    local row = support.row(frame, { benchmark = "Maps/small/map<int>", statistic = "mean" })
    assert.are.same({ 0.0015, 100 }, { row.value, row.count })
    assert.are.equal("boom", support.row(frame, { benchmark = "Maps/throws" }).error)
  end)

  corpus_it("reads output without analysis", function()
    local frame = support.measurements(support.corpus "catch2/v3-no-analysis.txt")
    assert.are.same(
      { 319.648e-9, 305.926e-6, 34.8432e-9, 25.9429e-6 },
      support.values(frame, "value")
    )
  end)
end)
