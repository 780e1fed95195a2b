local support = require "support"
local corpus_it = support.with_corpus(it, pending)

local function value(frame, metric, statistic, benchmark)
  local cells = { metric = metric, statistic = statistic, benchmark = benchmark }
  return support.row(frame, cells).value
end

local function values(frame, metric)
  return support.values(frame:where(("metric == %q"):format(metric)), "value")
end

local function gate(base, new, ...)
  return support.run("compare", support.file(base), support.file(new), "--fail-above", "5%", ...).status
end

-- The candidate differs only in its failed requests.
local function check_gate(sound, failing)
  assert.are.equal(0, gate(sound, sound))
  assert.are.equal(1, gate(sound, failing))
  assert.are.equal(1, gate(sound, failing, "--stat", "p99"))
end

describe("wrk", function()
  local REPORT = [[
Running 1m test @ http://app/a
  2 threads and 8 connections
  Thread Stats   Avg      Stdev     Max   +/- Stdev
    Latency   850.00us    1.50ms   1.50m    90.00%
    Req/Sec     1.00k    20.00     1.10k    70.00%
  Latency Distribution
     50%  700.00us
     99%    1.25s
  120000 requests in 1.00m, 120.00MB read
Requests/sec:   2000.00
Transfer/sec:      2.00MB
]]
  local FAILING = REPORT:gsub(
    "Requests/",
    "  Socket errors: connect 1, read 2, write 3, timeout 4\n  Non-2xx or 3xx responses: 20\n%0"
  )

  it("reads the figures in their units", function()
    local frame = support.measure_text(REPORT)
    assert.are.same({ 0.00085, 0.0015, 0.0007, 90, 1.25 }, values(frame, "latency"))
    assert.are.equal(1.25, value(frame, "latency", "p99"))
    assert.are.equal(2000, value(frame, "throughput"))
    assert.are.equal(2 * 1024 * 1024, value(frame, "transfer"))
  end)

  it("counts errors, which a gate sees", function()
    assert.are.same({ 30, 0 }, values(support.measure_text(FAILING .. REPORT), "errors"))
    check_gate(REPORT, FAILING)
  end)

  it("numbers runs, and keeps settings and scripts apart", function()
    local log = REPORT
      .. REPORT
      .. REPORT:gsub("and 8", "and 9")
      .. "$ wrk -s put.lua x\n"
      .. REPORT
    assert.are.same({ 1, 2, 1, 1 }, support.values(support.read_text(log), "run"))
    local parameters = support.measure_text(log).meta.parameters
    assert.are.same({ "threads", "connections", "script" }, parameters)
  end)

  it("says when it takes reports for runs", function()
    local function notes(text) return support.run("summary", support.file(text)).stderr end
    assert.matches("taken as runs of one benchmark", notes(REPORT .. "with a cache\n" .. REPORT))
    assert.are.equal("", notes(REPORT .. REPORT:gsub("and 8", "and 9")))
  end)

  it("makes a failure of a report that is truncated or has no requests", function()
    assert.matches("incomplete", support.measure_text(REPORT:match "^.*read\n")[1].error)
    assert.matches("no request", support.measure_text((REPORT:gsub("120000", "0")))[1].error)
  end)

  corpus_it("keeps wrk2's uncorrected latency apart", function()
    local frame = support.measurements(support.corpus "wrk/wrk2-uncorrected.txt")
    support.near(3.96e-3, value(frame, "latency", "p99"))
    support.near(8.99e-3, value(frame, "latency", "p99.99"))
    support.near(2.87e-3, value(frame, "uncorrected_latency", "p99"))
    assert.are.equal(39500, frame[1].count)
    assert.are.equal(58902, value(frame, "errors"))
  end)
end)

describe("ab", function()
  local REPORT = [[
Server Hostname:        app
Server Port:            80
Document Path:          /a
Concurrency Level:      2
Complete requests:      50
Failed requests:        0
Requests per second:    200.00 [#/sec] (mean)
              min  mean[+/-sd] median   max
Connect:        0    1   0.5      1       2
Total:          5   10   2.5      9      30
Percentage of the requests served within a certain time (ms)
  50%      9
  99%     25
 100%     30 (longest request)
]]

  it("gives the total time one name in all three files", function()
    local report = support.measure_text(REPORT)
    assert.are.same({ 0.01, 0.0025, 0.009, 0.005, 0.03, 0.025 }, values(report, "ttime"))
    assert.are.equal(200, value(report, "throughput", nil, "app:80/a"))
    local percentiles = "Percentage served,Time in ms\n0,1.5\n50,9.1\n99,50.5\n"
    assert.are.equal(0.0505, value(support.measure_text(percentiles), "ttime", "p99"))
    assert.are.equal(1, gate(REPORT, percentiles, "--stat", "p99"))
    local requests = "starttime\tseconds\tctime\tdtime\tttime\twait\nMon\t1\t2\t5\t7\t4\n"
    assert.are.equal(0.007, value(support.measure_text(requests), "ttime"))
  end)

  it("reports error responses and a run that was aborted", function()
    check_gate(REPORT, (REPORT:gsub("Requests per", "Non-2xx responses:      7\n%0")))
    local log =
      "This is ApacheBench\nBenchmarking app...apr_socket_recv: Connection refused (111)\n"
    assert.matches("Connection refused", support.measure_text(log)[1].error)
    local truncated = support.read_text(REPORT:match "^.*%(mean%)\n")
    assert.matches("truncated", truncated.warnings[1].message)
  end)
end)

describe("jmeter", function()
  it("takes the last totals of each run from the summariser", function()
    local run = [[
summary =     10 in 00:00:05 =    2.0/s Avg:    90 Min:     5 Max:   200 Err:     0 (0.00%)
summary +     30 in 00:00:05 =    6.0/s Avg:    10 Min:     4 Max:    20 Err:     2 (6.67%) Active: 0
summary =     40 in 00:00:10 =    4,0/s Avg:    30 Min:     4 Max:   200 Err:     2 (5.00%)
]]
    local frame = support.measure_text(run .. run)
    assert.are.same({ 4, 4 }, values(frame, "throughput"))
    assert.are.same({ 2, 2 }, values(frame, "errors"))
    assert.are.equal(0.03, value(frame:where "run == 2", "latency", "mean"))
  end)

  local ROWS = "1700000000000,100,a,200,OK,T 1-1,text,true,9\n"
    .. "1700000000200,300,a,200,OK,T 1-1,text,true,9\n"
  local HEADER =
    "timeStamp,elapsed,label,responseCode,responseMessage,threadName,dataType,success,bytes\n"
  local FAILED = "1700000000300,1,a,500,No,T 1-2,text,false,9\n"
  local XML = [[
<?xml version="1.0"?>
<testResults version="1.2">
<httpSample t="100" lt="5" ts="1700000000000" s="true" lb="a"/>
<httpSample t="300" lt="5" ts="1700000000200" s="true" lb="a">
  <httpSample t="7" lt="5" ts="1700000000200" s="true" lb="a"/>
</httpSample>
<httpSample t="1" lt="1" ts="1700000000300" s="false" lb="a"/>
</testResults>
]]

  it("takes requests as samples, and counts those that failed", function()
    for _, text in ipairs { HEADER .. ROWS .. FAILED, ROWS .. FAILED, XML } do
      local frame = support.measure_text(text)
      assert.are.same({ 0.1, 0.3 }, values(frame, "latency"))
      assert.are.equal(1, value(frame, "errors", nil, "a"))
      assert.are.equal(6, value(frame, "throughput")) -- three in half a second
    end
    check_gate(HEADER .. ROWS, HEADER .. ROWS .. FAILED)
  end)

  it("reads the aggregate report", function()
    local frame = support.measure_text(
      "Label,# Samples,Average,Median,99% Line,Min,Max,Error %,Throughput\n"
        .. 'a,200,12,11,40,2,50,"1,500%",20.5\n'
    )
    assert.are.equal(0.04, value(frame, "latency", "p99"))
    assert.are.equal(3, value(frame, "errors"))
    assert.are.equal(20.5, value(frame, "throughput"))
  end)

  corpus_it("keeps a transaction apart from its requests", function()
    local frame = support.measurements(support.corpus "jmeter/transactions.csv")
    local row = frame:where("benchmark == 'HP-0' and metric == 'latency'"):summarize("value")[1]
    assert.are.equal(37, row.n)
    support.near(1.1376486, row.mean, 1e-7)
  end)
end)

describe("k6", function()
  local CONSOLE = [[
     data_sent..........: 6.3 kB 2.5 kB/s
     errors.............: 25.00% ✓ 1 ✗ 3
   ✓ http_req_duration..: avg=21ms min=500µs med=19ms max=1m2s p(99)=1.5s
       { name:login }...: avg=30ms min=500µs med=19ms max=1m2s p(99)=2s
     http_req_failed....: 0.00%  0 out of 84
     http_reqs..........: 84     27.5/s
]]

  it("reads the console", function()
    local frame = support.measure_text(CONSOLE)
    assert.are.equal(62, value(frame, "latency", "max", "default"))
    assert.are.equal(2, value(frame, "latency", "p99", "name:login"))
    assert.are.equal(27.5, value(frame, "throughput"))
    assert.are.equal(2500, value(frame, "data_sent"))
    assert.are.equal(25, value(frame, "custom.errors"))
    check_gate(CONSOLE, (CONSOLE:gsub("0.00%%  0", "2.38%%  2")))
  end)

  it("keeps scenarios apart, and numbers runs", function()
    local frame = support.measure_text(CONSOLE .. CONSOLE .. "  █ SCENARIO: buy\n" .. CONSOLE)
    frame = frame:where "metric == 'throughput'"
    assert.are.same({ "default", "default", "scenario:buy" }, support.values(frame, "benchmark"))
    assert.are.same({ 1, 2, 1 }, support.values(frame, "run"))
  end)

  it("reads both summaries as JSON", function()
    for _, form in ipairs { "%s", '{"values":%s}' } do
      local metrics = ('"http_req_duration":%s,"http_req_failed":%s'):format(
        form:format '{"avg":2,"p(99.9)":8}',
        form:format '{"passes":3,"fails":7}'
      )
      local text = '{"root_group":{},"metrics":{' .. metrics .. "}}"
      assert.are.equal(1, #support.read_text(text))
      local frame = support.measure_text(text)
      assert.are.equal(0.008, value(frame, "latency", "p99.9"))
      assert.are.equal(3, value(frame, "errors"))
    end
  end)

  it("takes the points of a trend as samples", function()
    local point =
      '{"metric":"http_req_%s","type":"Point","data":{"value":%d,"tags":{"method":"GET","name":"/a"}}}\n'
    local frame = support.measure_text(
      '{"type":"Metric","data":{"type":"trend","contains":"time"},"metric":"http_req_duration"}\n'
        .. point:format("duration", 4)
        .. point:format("failed", 1)
        .. point:format("duration", 6)
        .. point:format("failed", 1)
    )
    assert.are.same({ 0.004, 0.006 }, values(frame, "latency"))
    assert.are.equal(2, value(frame, "errors", nil, "GET /a"))
  end)

  corpus_it("gives one run the same figures from the console and the export", function()
    for _, name in ipairs { "console.txt", "summary-export.json" } do
      local frame = support.measurements(support.corpus("k6/" .. name))
      support.near(0.021773, value(frame, "latency", "mean", "default"), 1e-3)
      assert.are.equal(22, value(frame, "errors"))
      assert.are.equal(22, value(frame, "failed_checks"))
    end
  end)
end)

describe("locust", function()
  local STATISTICS = "Type,Name,Request Count,Failure Count,Average Response Time,Requests/s,50%,99%\n"
    .. "GET,/a,40,0,12.5,8.0,11,30\nPUT,/a,10,0,20,2.0,19,45\nGET,/idle,0,0,0,0,N/A,N/A\n"

  it("names a request by its method too", function()
    local frame = support.measure_text(STATISTICS)
    assert.are.equal(0.045, value(frame, "latency", "p99", "PUT /a"))
    assert.are.equal(0.011, value(frame, "latency", "median", "GET /a"))
    assert.are.same({ 8, 2 }, values(frame, "throughput"))
    check_gate(STATISTICS, (STATISTICS:gsub("40,0", "40,1")))
  end)

  it("counts the files of one run once", function()
    local folder = support.folder()
    support.write(folder .. "/a_stats.csv", STATISTICS)
    support.write(
      folder .. "/a_stats_history.csv",
      "Timestamp," .. STATISTICS:gsub("\n(.)", "\n1,%1")
    )
    support.write(folder .. "/a_failures.csv", "Method,Name,Error,Occurrences\nGET,/a,refused,3\n")
    support.write(folder .. "/a_exceptions.csv", "Count,Message,Traceback,Nodes\n")
    local frame = support.measurements(folder)
    assert.are.same({ 8, 2 }, values(frame, "throughput"))
    assert.are.equal(#support.measure_text(STATISTICS), #frame)
    assert.are.equal(0, support.run("compare", folder, folder, "--fail-above", "5%").status)
    assert.are.equal(3, support.read(folder .. "/a_failures.csv")[1].Occurrences)
  end)

  it("takes only the last table of each run on the console", function()
    local header =
      "Type     Name   # reqs      # fails |    Avg     Min     Max    Med |   req/s  failures/s\n"
    local run = header
      .. "GET      /a 1        5     0(0.00%) |     99       1      99     99 |    1.00        0.00\n"
      .. header
      .. "GET      /a 1       50     2(4.00%) |     12       1      99     11 |    9.50        0.40\n"
      .. "Type     Name      50%    99%   100% # reqs\n"
      .. "GET      /a 1       11     80     99     50\n"
    local frame = support.measure_text(run .. run)
    assert.are.same({ 9.5, 9.5 }, values(frame, "throughput"))
    assert.are.same({ 2, 2 }, values(frame, "errors"))
    assert.are.equal(0.08, value(frame:where "run == 2", "latency", "p99", "GET /a 1"))
  end)

  corpus_it("takes the last totals of a history, and no recent percentile", function()
    local frame = support.measurements(support.corpus "locust/run_stats_history.csv")
    support.near(0.037160994, value(frame, "latency", "mean", "GET /slow"), 1e-8)
    assert.are.equal(16, value(frame, "errors", nil, "Aggregated"))
    assert.are.equal(0, #frame:where "statistic == 'p99' or metric == 'throughput' and value == 0")
  end)
end)

describe("JMeter's statistics.json", function()
  it("gives aggregates by label", function()
    local frame = support.measure_text [[
{ "log in" : { "transaction" : "log in", "sampleCount" : 40, "errorCount" : 3, "meanResTime" : 12.5,
  "pct3ResTime" : 80.0, "throughput" : 7.5 } }
]]
    assert.are.same(
      { 0.0125, 0.08 },
      { value(frame, "latency", "mean", "log in"), value(frame, "latency", "p99") }
    )
    assert.are.same({ { 3 }, { 7.5 } }, { values(frame, "errors"), values(frame, "throughput") })
  end)
end)

describe("a load tool's file that has been saved again", function()
  it("may have other separators and quotes", function()
    local frame =
      support.measure_text '"starttime";"seconds";"ctime";"dtime";"ttime";"wait"\n"Mon";1;2;3;5;1\n'
    assert.are.same({ "ab", { 0.005 } }, { frame.meta.format, values(frame, "ttime") })
    frame = support.measure_text "Percentage served, Time in ms\n0, 1.5\n50, 2.5\n100, 9.5\n"
    assert.are.equal(0.0025, value(frame, "ttime", "median"))
  end)

  it("may have a line above its JSON", function()
    local json = '{"root_group":{},"metrics":{"http_req_duration":{"avg":2.5,"min":1,"max":4}}}\n'
    assert.are.equal(0.0025, value(support.measure_text("Results:\n" .. json), "latency", "mean"))
  end)
end)
