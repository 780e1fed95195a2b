-- Files that look like a tool's output, but hold what the tool never writes. `make fuzz` finds
-- these.
local support = require "support"

local HYPERFINE = '{"results":[{"command":"a","mean":1,"user":1,"system":1,%s}]}'
local JMH = '[{"jmhVersion":"1","benchmark":"a","mode":"avgt",%s"primaryMetric":{"score":2,%s}}]'
local FIO = '{"fio version":"fio-3.1",%s}\n'
local NVBENCH = '{"devices":[%s],"benchmarks":[{"states":[{"type_config_index":0,%s}]}]}'
local ESTIMATES = '{"mean":{"confidence_interval":%s,"point_estimate":1,"standard_error":1}}'
local V8 = '{"nodes":[%s],"startTime":0,"endTime":9,"samples":[1],"timeDeltas":[%s]}'

local function fio_reads(totals)
  return FIO:format('"jobs":[{"jobname":"a","read":{"iops":1,' .. totals .. "}}]")
end

-- stylua: ignore
local REFUSED = {
  { "hyperfine", HYPERFINE:format '"times":[1,{"x":1},[]]',
    "'times[1]' of result 1 should be a single value, not an object" },
  { "jmh", JMH:format('"threads":[1],', '"scoreUnit":"s"'),
    "'threads' of result 1 should be a single value, not a list" },
  { "jmh", JMH:format("", '"scoreUnit":5'),
    "'primaryMetric.scoreUnit' of result 1 should be text, not 5" },
  { "pytest-benchmark", '{"benchmarks":[{"fullname":"a","name":[1],"stats":{"mean":1}}]}',
    "'name' of benchmark 1 should be a single value, not a list" },
  { "criterion", ESTIMATES:format "1.5",
    "'confidence_interval' of the estimate mean should be an object, not 1.5" },
  { "criterion", ESTIMATES:format '{"lower_bound":"x"}',
    "'confidence_interval.lower_bound' of the estimate mean should be a number, not the text 'x'" },
  { "fio", FIO:format '"jobs":[null]', "'jobs[0]' should be an object, not null or false" },
  { "fio", FIO:format '"jobs":[],"disk_util":true', "'disk_util' should be a list, not true" },
  { "fio", fio_reads '"bw":true', "'jobs[0].read.bw' should be a number, not true" },
  { "fio", fio_reads '"clat_ns":{"percentile":[1]}',
    "'jobs[0].read.clat_ns.percentile' should be an object, not a list" },
  { "nvbench", NVBENCH:format('{"name":[1]}', '"device":0'),
    "'[0].name' of devices should be a single value, not a list" },
  { "nvbench", NVBENCH:format("", '"axis_values":[{"name":"n","value":[1]}]'),
    "'value' of default, n should be a single value, not a list" },
  { "nvbench", NVBENCH:format("", '"summaries":[{"tag":[1]}]'),
    "'tag' of a summary of default should be text, not a list" },
  { "nvbench", NVBENCH:format("", '"axis_values":[{"name":[1]}]'),
    "'name' of an axis of default should be text, not a list" },
  { "asv", '{"commit_hash":"a","date":1e20,"results":{}}', "the 'date' is out of range" },
  { "asv", '{"commit_hash":"a","date":Infinity,"results":{}}',
    "'date' should be a finite number, not inf" },
  { "asv", '{"commit_hash":"a","date":1,"results":{"b":{"result":[1],"params":[[[1]]]}}}',
    "'[0]' of a parameter of b should be a single value, not a list" },
  { "github-action-benchmark", '{"entries":{"a":[{"commit":{"id":"a"},"date":1e999}]}}',
    "run 1 of 'a' has no commit or no valid date" },
  { "cpuprofile", V8:format('{"id":1}', "Infinity"),
    "'timeDeltas[0]' should be a finite number, not inf" },
  { "cpuprofile", V8:format('{"id":1,"url":[1]}', "1"), "'url' should be text, not a list" },
  { "jmeter", "Label,# Samples,Average,Error %,Throughput\na,many,12,0%,20\n",
    "this cannot be read as jmeter: '*' needs numbers, not column '# Samples' (text)" },
  { "ab", "starttime\tseconds\tctime\tdtime\tttime\twait\nnow\t1\t0\t0\t1\tlong\n",
    "this cannot be read as ab: cannot put numbers and text in one column" },
  { "patatrack", '{"results":[{"streams":1,"threads":1,"monitor":{"time":[[1]]}}]}',
    "'monitor.time[0]' of result 1 should be a single value, not a list" },
  { "snitch", '[{"snitch_issues":1,"tstart":"x","tend":5}]', "'0.tstart' should be a number" },
  { "snitch", '[{"snitch_issues":1,"tstart":1,"tend":true}]', "'0.tend' should be a number" },
}

describe("a malformed file", function()
  for _, case in ipairs(REFUSED) do
    local format, content, message = table.unpack(case)
    it(("of %s is rejected: %s"):format(format, message), function()
      local path = support.file(content)
      local raised = support.raises(message, support.measurements, path, { from = format })
      assert.are.equal(path .. ": " .. message, raised)
    end)
  end

  it("of ncu with an open quote in its header is rejected at that line", function()
    local path =
      support.file '"ID","Process ID","Process Name","Kernel Name","Metric Name","Metric Unit","Metric\n'
    support.raises(path .. ":1: a quote in the header", support.read, path, { from = "ncu" })
  end)

  it("of benchmark-ips with a rate that is no number skips that result", function()
    local log = "a  2.0k (± 5.0%) i/s - 1 in 5s\nb  . (± 5.0%) i/s - 1 in 5s\n"
    local frame = support.read_text(log, { from = "benchmark-ips" })
    assert.are.same({ 2000 }, support.values(frame, "ips"))
    assert.are.equal(2, frame.warnings[1].line)
  end)

  it("of sysbench with a time that is no number skips only that line", function()
    local report = "total time: %ss\ntotal number of events: 10\nmax: 1\n"
    local log = report:format "1.2.3" .. report:format "2.0"
    local frame = support.read_text(log, { from = "sysbench" })
    assert.are.equal(1, frame.warnings[1].line)
    assert.is_truthy(support.row(frame, { elapsed = 2, throughput = 5 }))
  end)

  it("with counts that would wrap around gives the histogram's mean", function()
    local bins = '"scoreUnit":"s","rawDataHistogram":[[[[1,4e15],[1,-4e15],[3,5]]]]'
    local frame = support.measure_text(JMH:format("", bins), { from = "jmh" })
    assert.are.same({ 2 }, support.values(frame, "value"))
    assert.are.same({ "mean" }, support.values(frame, "statistic"))
  end)

  it("with a word for its repetitions gives an aggregate without a count", function()
    local frame = support.measure_text(
      '{"benchmarks":[{"name":"a_mean","run_name":"a","aggregate_name":"mean",'
        .. '"repetitions":"x","real_time":2,"time_unit":"s"}]}',
      { from = "google-benchmark" }
    )
    assert.is_nil(support.row(frame, { benchmark = "a", value = 2, statistic = "mean" }).count)
  end)

  it("with a malformed unit in an interval skips that result", function()
    local log = "a    time:   [1 ms 2 ms 3 1]\nb    time:   [900 ms 2 s 3 s]\n"
    local frame = support.read_text(log, { from = "criterion" })
    assert.are.equal(1, frame.warnings[1].line)
    assert.is_nil(support.row(frame, { name = "a" }).estimate)
    support.near(0.9, support.row(frame, { name = "b" }).low)
  end)
end)

describe("a bug in a bundled plugin", function()
  local RESULTS = HYPERFINE:format '"times":[1]' .. "\n"
  local SCRIPT = [[
    local plugin = require "moonstat.plugins.hyperfine"
    local read = plugin.read
    local function bug() return plugin.none.x end
    %s
    require("moonstat").measurements(arg[1])
  ]]
  -- stylua: ignore
  local cases = {
    { "read", "plugin.read = bug" },
    { "detect", "plugin.detect = bug" },
    { "a lazy table", "plugin.read = function() return { runs = bug } end" },
    { "a mapping", "plugin.measurements = { map = bug }; plugin.read = "
      .. "function() return require('moonstat').frame { { x = 1 } } end" },
    { "a further JSON document",
      "plugin.read = function(...) plugin.read = bug; return read(...) end", RESULTS:rep(2) },
    { "detect, below a preamble",
      "plugin.detect = function(head) return head:find '^stddev,b' and bug() end",
      "title\nstddev,b\n1,2\n" },
  }
  for _, case in ipairs(cases) do
    it("is reported as an internal error, from " .. case[1], function()
      local path = support.file(case[3] or RESULTS)
      local result = support.run(support.file(SCRIPT:format(case[2]), "bug.lua"), path)
      assert.are.equal(2, result.status)
      local start = "moonstat: internal error in moonstat's plugin 'hyperfine' while reading "
      assert.matches(start .. path .. ": ", result.stderr, 1, true)
      assert.matches("bug%.lua:3: attempt to index.*please report.*%-%-from", result.stderr)
      assert.does_not.match("traceback", result.stderr)
    end)
  end

  it("is not assumed when the user's filter raises, far into a file", function()
    local path = support.file("[" .. ("\n"):rep(3 << 20) .. "last\n")
    local function filter(line) return line == "last" and error "my mistake" or line .. " " end
    local options = { from = "snitch", filter = filter }
    assert.does_not.match("internal", support.raises("my mistake", support.read, path, options))
  end)

  it("is located in the plugin, also where the library raised the error", function()
    local script = [[
      local Source = require("moonstat.input.readers").methods
      Source.json = function() error("broken", 0) end
      Source.document = Source.json
      require("moonstat").read(arg[1])
    ]]
    local result = support.run(support.file(script, "bug.lua"), support.file(RESULTS))
    assert.matches("internal error.*plugins/[%w/]+%.lua:%d+: broken", result.stderr)
  end)
end)

-- A pattern that rescans such a run from each position would take hours.
describe("a very long run of one character", function()
  local SPACES, LETTERS = (" "):rep(1 << 20), ("a"):rep(1 << 20)
  local CONSOLE = "Benchmark  Time  CPU  Iterations\n---\n-%s-\na  2 s  2 s  1%sb\n"
  -- stylua: ignore
  local cases = {
    { "google-benchmark", CONSOLE:format(SPACES, SPACES) },
    { "gem5", "simSeconds 2 # a" .. SPACES .. "b (Second)\n" },
    { "go", "cpu: a" .. SPACES .. "b\nBenchmarkA 1 2000000000 ns/op\n" },
    { "libtest", SPACES .. "\ntest a" .. SPACES .. "time: b\n"
      .. "test a ... bench: 2,000,000,000 ns/iter (+/- 1)\n" },
    { "csv", "name,a" .. SPACES:sub(1, 60000) .. "b,value\n" .. LETTERS .. "1,x,2\n" },
  }
  for _, case in ipairs(cases) do
    it("does not slow down " .. case[1], function()
      local line =
        "timeout 100 moonstat read %s --from %s --table measurements --columns value --to csv"
      local result = support.shell(line:format(support.file(case[2]), case[1]))
      assert.are.equal(0, result.status, result.stderr:sub(1, 200))
      assert.are.equal(2, tonumber(result.stdout:match "^value\n([^\n]*)"))
    end)
  end
end)

describe("a zstd window that the memory cannot hold", function()
  it("is not reported as corruption", function()
    if support.sanitizer then return pending "a sanitizer cannot start under ulimit -v" end
    local line =
      "printf 'a\\n1\\n' | zstd --long=31 > a.zst; ulimit -v 1000000; moonstat read a.zst"
    local result = support.shell(line, support.folder())
    assert.are.equal(2, result.status)
    assert.are.equal("moonstat: a.zst: not enough memory\n", result.stderr)
  end)
end)

describe("a stream of iperf3", function()
  it("is rejected at an event that has no name", function()
    local stream = '{"event":"start","data":{"connected":[],"connecting_to":{}}}\n{"event":NaN}\n'
    support.raises(":2: the 'event' should be text", support.read_text, stream, { from = "iperf3" })
  end)
end)
