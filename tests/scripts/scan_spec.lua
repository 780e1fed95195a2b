local cjson = require "cjson"
local support = require "support"

local corpus_it = support.with_corpus(it, pending)
local SAMPLE = "scripts/examples/patatrack/scan.json"

local function samples(key, values)
  local list = {}
  for index, value in ipairs(values) do
    list[index] = { [key] = value }
  end
  return list
end

local function result(streams, threads, throughput, monitor)
  return { streams = streams, threads = threads, throughput = throughput, monitor = monitor }
end

local function scan_file(results, program, args)
  local document = { program = program or "./a", args = args or "", results = results }
  return support.file(cjson.encode(document), "scan.json")
end

local function scan(...)
  local run = support.run("scan", "--to", "csv", ...)
  assert.are.same({ 0, "" }, { run.status, run.stderr })
  return support.read_text(run.stdout, { from = "csv" })
end

local function assert_refused(fragment, ...)
  local run = support.run("scan", ...)
  assert.are.equal(2, run.status)
  assert.matches(fragment, run.stderr, 1, true)
end

describe("moonstat scan", function()
  it("gives four metrics for each configuration, in the tool's units", function()
    local summary = scan(SAMPLE)
    assert.are.equal(
      "streams threads metric device unit n mean stdev min max",
      table.concat(summary:names(), " ")
    )
    assert.are.same({ 100, 98, 215, 330, 300, 89, 510, 920 }, support.values(summary, "mean"))
    assert.are.same({ "events/s", "%", "MiB", "MiB" }, support.values(summary:head(4), "unit"))
    support.near(math.sqrt(8), summary[1].stdev)
  end)

  it("separates threads, in first-seen order, with no cpueff and no monitor", function()
    local summary = scan(scan_file { result(2, 8, 30), result(2, 4, 10), result(2, 8, 50) })
    assert.are.same({ 8, 4 }, support.values(summary, "threads"))
    assert.are.same({ 40, 10 }, support.values(summary, "mean"))
  end)

  it("takes no peak from the ends of a series, nor from a short one", function()
    local function run(streams, rss)
      return result(streams, 1, 5, { host = { process = samples("rss", rss) } })
    end
    local path = scan_file { run(1, { 99, 7, 98 }), run(1, { 50, 60 }), run(2, { 50, 60 }) }
    local summary = scan(path, "--metric", "rss")
    assert.are.same({ 1, 7 }, { summary[1].n, summary[1].min })
    assert.are.same({ streams = 2, threads = 1, metric = "rss", unit = "MiB", n = 0 }, summary[2])
  end)

  it("separates GPUs, and skips text", function()
    local cuda = {
      ["10"] = samples("proc_mem_use", { 0, "[N/A]", 5, 0 }),
      ["2"] = samples("proc_mem_use", { 0, 8, 6, 0 }),
    }
    local summary = scan(scan_file { result(1, 1, 5, { cuda = cuda }) }, "--metric", "gpuMem")
    assert.are.same({ 2, 10 }, support.values(summary, "device"))
    assert.are.same({ 8, 5 }, support.values(summary, "max"))
  end)

  it("sums several programs' memory in each sample before taking the peak", function()
    local function memory(values) return { ["0"] = samples("proc_mem_use", values) } end
    local monitor = {
      host = { processes = { samples("rss", { 0, 10, 1, 0 }), samples("rss", { 0, 2, 20, 0 }) } },
      cuda = { processes = { memory { 0, 5, 9, 0 }, memory { 0, 6, 1, 0 } } },
    }
    local programs =
      { { program = "a", streams = 1, threads = 3 }, { program = "b", streams = 2, threads = 4 } }
    local results = { { throughput = 9, programs = programs, monitor = monitor } }
    local summary = scan(support.file(cjson.encode { results = results }))
    assert.are.same({ "1+2", "3+4" }, { summary[1].streams, summary[1].threads })
    assert.are.same({ 9, 21, 11 }, support.values(summary, "mean"))
  end)

  it("pools files of one program, but not other programs or arguments", function()
    local first, second = scan_file { result(1, 1, 10) }, scan_file { result(1, 1, 20) }
    assert.are.same({ 15 }, support.values(scan(first, second), "mean"))
    assert.are.same({ 10, 20 }, support.values(scan(first, second, "--by", "file"), "mean"))
    local other = scan(first, scan_file({ result(1, 1, 20) }, "./b"))
    assert.are.same({ "./a", "./b" }, support.values(other, "program"))
    assert.are.equal(2, #scan(first, scan_file({ result(1, 1, 20) }, "./a", "transfer")))
  end)

  it("says when it pools hosts", function()
    local results = { result(1, 1, 10), result(1, 1, 20) }
    results[1].hostname, results[2].hostname = "one", "two"
    assert.matches("several hosts", support.run("scan", scan_file(results)).stderr)
    assert.are.equal(2, #scan(scan_file(results), "--by", "hostname"))
  end)

  it("gives efficiency by thread, or by stream where only those vary", function()
    local threads = scan(scan_file { result(16, 8, 30), result(2, 2, 10) }, "--speedup")
    assert.are.same({ 1, 3 }, support.values(threads, "speedup"))
    assert.are.same({ 1, 0.75 }, support.values(threads, "efficiency"))
    local streams = scan(scan_file { result(1, 8, 10), result(4, 8, 20) }, "--speedup")
    assert.are.same({ 1, 0.5 }, support.values(streams, "efficiency"))
  end)

  it("describes each run's series, with the chosen cores only", function()
    assert.are.equal(0, #scan(SAMPLE, "--series"):where "metric == 'cpuClock'")
    local series = scan(SAMPLE, "--cores", "0")
    local clock = support.row(series, { run = 1, metric = "cpuClock" })
    assert.are.same({ 0, 1, 3000 }, { clock.core, clock.n, clock.min })
    assert.are.equal(63, support.row(series, { run = 3, metric = "gpuTemperature" }).mean)
    assert.are.equal(8, #scan(SAMPLE, "--cores", "all", "--metric", "cpuClock"))
  end)

  it("explains input that it cannot use", function()
    assert_refused("not a Patatrack scan", support.file '{"results": [{"mean": 1}]}')
    assert_refused("not a Patatrack scan", support.file "[1]")
    assert_refused("truncated", support.file(support.slurp(SAMPLE):sub(1, 500)))
    assert_refused("no runs", support.file "")
    assert_refused("no run has the core '7'", SAMPLE, "--cores", "7")
    local path = scan_file { result(1, 1, 10), { throughput = 3 } }
    assert_refused("result 2 has no 'streams'", path, "--strict")
  end)

  corpus_it("agrees with Python's statistics on real files", function()
    local summary = scan(support.corpus "patatrack/streams-gpu.json")
    local rss = support.row(summary, { streams = 4, metric = "rss" })
    support.near(134.33984375, rss.mean)
    support.near(5.3119312655126905, rss.stdev)
    local many = scan(support.corpus "patatrack/many.json")
    assert.are.equal(369 + 405, support.row(many, { metric = "gpuMem", device = 0 }).max)
  end)
end)

describe("the patatrack plugin", function()
  it("gives measurements in base units, with a run for each repetition", function()
    local measurements = support.measurements(SAMPLE)
    assert.are.same({ "streams", "threads", "device" }, measurements.meta.parameters)
    local first = measurements:where "run == 1"
    assert.are.same({ 98, 99, 210 << 20, 320 << 20 }, support.values(first, "value"))
    assert.are.same({ "higher", "higher", "lower", "lower" }, support.values(first, "better"))
    assert.are.equal("tracker", first[1].benchmark)
  end)

  it("keeps every sample in a table of its own", function()
    local power = support.read(SAMPLE, { table = "samples" }):where "metric == 'gpuPower'"
    assert.are.same({ 16, 20 }, { #power, power[1].value })
    assert.is_nil(power[2].value)
  end)

  it("leaves other tools' results alone", function()
    local text = '{"results": [{"threads": 1, "throughput": 2}]}'
    assert.are.equal("json", support.read_text(text).meta.format)
  end)

  corpus_it("is detected, with no warning", function()
    for _, path in ipairs(support.corpus_files "patatrack") do
      local runs = support.read(path)
      assert.are.same({ "patatrack", {} }, { runs.meta.format, runs.warnings })
    end
  end)
end)
