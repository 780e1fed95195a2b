local support = require "support"
local corpus_it = support.with_corpus(it, pending)

local function values(frame, metric)
  return support.values(frame:where(("metric == '%s'"):format(metric)), "value")
end

local PARALLEL = [[
Connecting to host alpha, port 5201
Reverse mode, remote host alpha is sending
[  5] local 10.0.0.1 port 4000 connected to 10.0.0.2 port 5201
[ ID] Interval           Transfer     Bitrate
[SUM]   0.00-1.00   sec  1.00 MBytes  8.39 Mbits/sec                  (omitted)
[  5]   0.00-1.00   sec  50.0 MBytes   419 Mbits/sec
[  7]   0.00-1.00   sec  50.0 MBytes   420 Mbits/sec
[SUM]   0.00-1.00   sec   100 MBytes   839 Mbits/sec
- - - - - - - - - - - - - - - - - - - - - - - - -
[ ID] Interval           Transfer     Bitrate         Retr
[  5]   0.00-1.00   sec  50.0 MBytes   419 Mbits/sec    3             sender
[  5]   0.00-1.00   sec  50.0 MBytes   418 Mbits/sec                  receiver
[SUM]   0.00-1.00   sec   100 MBytes  1.01 Gbits/sec   12             sender
[SUM]   0.00-1.00   sec   100 MBytes   838 Mbits/sec                  receiver

Server output:
Accepted connection from 10.0.0.1, port 3999
[SUM]   0.00-1.00   sec   100 MBytes  1.01 Gbits/sec   12             sender

iperf Done.
]]

describe("iperf3", function()
  it("reads the sums of the console once, without the warm-up", function()
    local frame = support.measure_text(PARALLEL .. PARALLEL:gsub("alpha", "beta"))
    assert.are.same({ 838e6, 838e6 }, values(frame, "throughput"))
    assert.are.same({ 839e6, 839e6 }, values(frame, "interval_throughput"))
    assert.are.same({ 12, 12 }, values(frame, "retransmits"))
    assert.are.same({ "direction", "streams", "host" }, frame.meta.parameters)
    assert.are.equal(
      1.01e9,
      support.row(
        frame,
        { host = "beta", direction = "reverse", streams = 2, metric = "sent_throughput" }
      ).value
    )
  end)

  it("takes UDP's jitter and loss from the receiver, and bytes as binary", function()
    local frame = support.measure_text [[
[  5]   0.00-10.00  sec   120 MBytes  12.0 MBytes/sec  0.000 ms  0/8000 (0%)  sender
[  5]   0.00-10.04  sec   110 MBytes  11.0 MBytes/sec  0.014 ms  20/8000 (0.25%)  receiver
]]
    assert.are.same({ 11 * 2 ^ 23, 12 * 2 ^ 23, 0.000014, 0.25 }, support.values(frame, "value"))
    assert.are.equal("udp", frame[1].benchmark)
  end)

  it("ignores a server's zero for the other side, and its last sliver", function()
    local frame = support.measure_text [[
Accepted connection from 10.0.0.1, port 3999
[  5]   0.00-1.00   sec  11.0 MBytes  92.3 Mbits/sec
[  5]   1.00-1.04   sec   100 KBytes  20.5 Mbits/sec
[  5]   0.00-1.04   sec  0.00 Bytes  0.00 bits/sec                  sender
[  5]   0.00-1.04   sec  11.1 MBytes  89.5 Mbits/sec                  receiver
]]
    assert.are.same({ 89.5e6, 92.3e6 }, support.values(frame, "value"))
    assert.are.equal("forward", frame[1].direction)
  end)

  it("keeps the two directions apart", function()
    local frame = support.measure_text [[
[  5][TX-C]   0.00-30.00  sec  5.78 GBytes  1.65 Gbits/sec                  receiver
[  7][RX-C]   0.00-30.00  sec  1.66 GBytes   477 Mbits/sec                  receiver
]]
    assert.are.same({ "forward", "reverse" }, support.values(frame, "direction"))
    assert.are.same({ 1.65e9, 477e6 }, support.values(frame, "value"))
  end)

  it("reads a stream of events", function()
    local frame = support.measure_text [[
{"event":"start","data":{"connected":[],"connecting_to":{"host":"a"},"test_start":{"protocol":"TCP"}}}
{"event":"interval","data":{"sum":{"seconds":1,"bits_per_second":90}}}
{"event":"end","data":{"sum_received":{"bits_per_second":80}}}
]]
    assert.are.same({ 80, 90 }, support.values(frame, "value"))
  end)

  it("reports a failure", function()
    local frame = support.measure_text "iperf3: error - unable to connect to server\n"
    assert.are.same({ "unable to connect to server" }, support.values(frame, "error"))
  end)

  corpus_it("reads the JSON", function()
    local function measure(name)
      return support.measurements(support.corpus("iperf3/" .. name .. ".json"))
    end
    support.near(3.99671141e8, values(measure "tcp-parallel-omit", "throughput")[1], 1e-8)
    assert.are.same(
      { 100081061.065643, 100081061.065643 },
      values(measure "tcp-bidir", "throughput")
    )
    support.near(0.19904544001642668e-3, values(measure "udp", "jitter")[1])
    assert.are.equal("control socket has closed unexpectedly", measure("error")[1].error)
  end)

  it("reads the intervals of iperf 2, and tells its summary from them", function()
    local frame = support.measure_text [[
[  3]  0.0- 1.0 sec  1.00 MBytes  8.00 Mbits/sec
[  3]  1.0- 2.0 sec  2.00 MBytes  16.0 Mbits/sec
[  3]  0.0- 2.0 sec  3.00 MBytes  12.0 Mbits/sec
]]
    assert.are.same({ 12e6, 8e6, 16e6 }, support.values(frame, "value"))
    assert.are.equal("sent_throughput", frame[1].metric)
  end)

  it("takes the one line of an iperf 2 test for its summary", function()
    local test = [[
Client connecting to b, TCP port 5001
[  3] local a port 4000 connected with b port 5001
[ ID] Interval       Transfer     Bandwidth
[  3]  0.0-10.0 sec  10.0 MBytes  8.00 Mbits/sec
]]
    local frame = support.measure_text(test .. test)
    assert.are.same({ "sent_throughput", "sent_throughput" }, support.values(frame, "metric"))
    assert.are.same({ 8e6, 8e6 }, support.values(frame, "value"))
    assert.are.same({}, frame.warnings)
  end)
end)
