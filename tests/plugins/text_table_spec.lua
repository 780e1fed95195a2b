local support = require "support"
local corpus_it = support.with_corpus(it, pending)

local function value(frame, cells) return support.row(frame, cells).value end

local function assert_refused(text)
  local ok, message = pcall(support.measure_text, text)
  assert.is_false(ok)
  assert.matches("unknown format", tostring(message))
end

describe("text-table", function()
  it("reads a commented header", function()
    local frame = support.measure_text "# threads time\n1 2.0\n2 1.1\n"
    assert.are.same({ "threads" }, frame.meta.parameters)
    assert.are.equal(1.1, value(frame, { threads = 2, metric = "time" }))
  end)

  it("takes spreads and extremes as aggregates", function()
    local frame = support.measure_text [[
| Command | Mean [ms] | Min [ms] | Max [ms] | Relative |
|:---|---:|---:|---:|---:|
| `a \| b` | 35.5 ± 2.5 | 14.5 | 83.5 | 1.00 |
]]
    assert.are.same({ "mean", "stdev", "min", "max" }, support.values(frame, "statistic"))
    assert.are.same({ 0.0355, 0.0025, 0.0145, 0.0835 }, support.values(frame, "value"))
    assert.are.same({ "time", "a | b" }, { frame[1].metric, frame[1].Command })
  end)

  it("reads a box with a row of units, and warns of a word among numbers", function()
    local frame = support.measure_text [[
┌──────┬──────┬─────┐
│ algo │ time │ rss │
│      │ ms   │ KiB │
├──────┼──────┼─────┤
│ a b  │ 4.5  │ 12  │
│ c    │ OOM  │ 14  │
└──────┴──────┴─────┘
]]
    assert.are.equal(0.0045, value(frame, { algo = "a b", metric = "time" }))
    assert.are.equal(14336, value(frame, { algo = "c", metric = "rss" }))
    assert.are.equal(6, frame.warnings[1].line)
  end)

  it("reads boxes that touch, each with a title in its first row", function()
    local rule = "+------+---------+\n"
    local box =
      table.concat({ "", "| keys | %d wide |\n", "| name | ops/s |\n", "| get | %s |\n", "" }, rule)
    local frame = support.measure_text(box:format(8, "1.5") .. box:format(16, "2.5"))
    assert.are.equal(2.5, value(frame, { table = "keys | 16 wide", name = "get" }))
    assert.are.same({ 2, 0 }, { #frame, #frame.warnings })
  end)

  it("keeps the rows after a failed or a short one", function()
    local frame = support.measure_text "name n time\na 1 1.5\nb 2 fail\nc 3\nd 4 3.5\n"
    assert.are.same({ 1.5, 3.5 }, support.values(frame, "value"))
    assert.are.equal(2, #frame.warnings)
  end)

  it("tells tables apart by their titles", function()
    local table = "\n\nname | time\n--- | ---\nsort | %s\n\n"
    local frame =
      support.measure_text("## gcc" .. table:format "1.2 s" .. "## clang" .. table:format "300 ms")
    assert.are.equal(0.3, value(frame, { table = "clang" }))
    frame = support.measure_text "# n time\n# gcc\n1 2.0\n2 3.0\n\n# clang\n1 2.5\n2 3.5\n"
    assert.are.equal(3, value(frame, { table = "gcc", ["param.n"] = 2 }))
  end)

  it("keeps the labels of rows whole", function()
    local frame =
      support.measure_text "algo | threads | time\n--|--|--\na | 1 | 1\n|| auto | 2\nb | 1 | 3\n"
    assert.are.equal(2, value(frame, { algo = "a", threads = "auto" }))
  end)

  it("does not guess the unit of a cell", function()
    local frame = support.measure_text "| a | 1 thread |\n|--|--|\n| x | 1 ms |\n| y | 2 |\n"
    assert.are.same({ 0.001 }, support.values(frame, "value"))
    assert.are.equal(4, frame.warnings[1].line)
  end)

  it("reads values of several kinds", function()
    local frame =
      support.measure_text "| Metric | Value |\n|---|---|\n| latency | 12 ms |\n| rate | 30 MB/s |\n"
    assert.are.same({ 0.012, 30e6 }, support.values(frame, "value"))
  end)

  it(
    "refuses a table of no results among prose",
    function()
      assert_refused "Our plans\nare these\nfor now\n\n| Plan | Seats |\n|---|---|\n| a | 1 |\n| b | 5 |\n"
    end
  )

  it("leaves out a folder's README where there are other results", function()
    local folder = support.folder()
    support.write(folder .. "/README.md", "| name | time |\n|---|---|\n| a | 1 s |\n")
    assert.are.same({ 1 }, support.values(support.measurements(folder), "value"))
    support.write(folder .. "/a.csv", "name,time\na,2\n")
    assert.are.same({ 2 }, support.values(support.measurements(folder), "value"))
  end)

  -- stylua: ignore
  for name, case in pairs {
    ["babelstream.txt"] = { 4.36491299e11, Function = "Triad", unit = "B/s" },
    ["benchee-in-markdown.md"] = { 1.85e-4, Name = "Day 01 Part 1", statistic = "p99" },
    ["fastify-metrics.md"] = { 0.08057, name = "1-startup-routes.cjs", metric = "startup" },
    ["fastify-readme.md"] = { 46850.4, name = "fastify", metric = "Requests/s" },
    ["imb-allgather.txt"] = { 3.38e-5, processes = 2, bytes = 512, statistic = "mean" },
    ["nccl-allreduce.txt"] = { 0.063896, ["size (B)"] = 8589934592, metric = "out-of-place time" },
    ["osu-allreduce.txt"] = { 4.687e-5, Size = 4, statistic = "mean" },
    ["osu-bw.txt"] = { 3.45526e9, Size = 4194304 },
    ["pytest-benchmark.txt"] = { 5.2893e-3, Name = "test_sleep", statistic = "mean", count = 14 },
    ["ripgrep-readme.md"] = { 0.082, Command = "rg -n -w '[A-Z]+_SUSPEND'", metric = "time" },
    ["ripgrep-summary.txt"] = { 0.085, table = "linux_word (pattern: PM_RESUME)", name = "rg", statistic = "mean" },
    ["stream.txt"] = { 3.632087e11, Function = "Triad", unit = "B/s" },
  } do
    corpus_it("reads " .. name, function()
      local frame, expected = support.measurements(support.corpus("text-tables/" .. name)), table.remove(case)
      assert.are.same({}, frame.warnings)
      assert.near(expected, value(frame, case), expected * 1e-12)
    end)
  end

  it("keeps the columns of Ruby's Benchmark under their headers", function()
    local frame = support.read_text [[
           user     system      total        real
map    0.500000   0.250000   0.750000 (  0.800000)
each   0.125000   0.000000   0.125000 (  0.200000)
]]
    assert.are.same({ "name", "user", "system", "total", "real" }, frame:names())
    assert.are.same({ 0.5, 0.8 }, { frame[1].user, frame[1].real })
  end)

  it("takes a column that is half 0 and half 1 for a setting", function()
    local text = "name  time (s)  cached\n" .. ("a     2.5       0\na     0.5       1\n"):rep(4)
    assert.are.same({ "name", "cached" }, support.measure_text(text).meta.parameters)
  end)
end)

describe("labelled-lines", function()
  it("reads times and rates, and pools only repeats", function()
    local frame =
      support.measure_text "Run 1: 12 ms\nRun 2: 13 ms\nn=100: 4 ms\nload took 1m30s\ntimeout: 30 s\nget: 1,200 ops/s\n"
    assert.are.same({ 0.012, 0.013, 0.004, 90, 1200 }, support.values(frame, "value"))
    assert.are.same(
      { "default", "default", "n=100", "load", "get" },
      support.values(frame, "benchmark")
    )
  end)

  it("tells figures apart by the settings and titles above them", function()
    local frame = support.measure_text "threads: 1\ntime: 2.0 s\nthreads: 2\ntime: 1.1 s\n"
    assert.are.same({ "threads" }, frame.meta.parameters)
    assert.are.equal(1.1, value(frame, { threads = 2 }))
    frame = support.measure_text "sort\n  time: 2.0 s\nfind\n  time: 1.1 s\n"
    assert.are.equal(1.1, value(frame, { section = "find" }))
  end)

  it("tells figures apart by the settings in a long line", function()
    local text =
      "Starting the solver on the second partition with input=data/large.bin, ranks=%d\ntime: %d s\n"
    local frame = support.measure_text(text:format(1, 8) .. text:format(4, 3))
    assert.are.same({ "ranks" }, frame.meta.parameters)
    assert.are.equal(3, value(frame, { ranks = 4 }))
  end)

  it("reads a decimal comma, and warns of a failure", function()
    local frame = support.measure_text "copy: 1,5 ms\nfind: FAILED\n"
    assert.are.same({ 0.0015, 2 }, { frame[1].value, frame.warnings[1].line })
  end)

  it("reads pairs as a table", function()
    local frame = support.measure_text "threads=1 time=1.5ms\nthreads=2 time=900us\n"
    assert.are.equal(0.0009, value(frame, { threads = 2, metric = "time" }))
  end)

  it("reads every quantity among pairs, under their label and title", function()
    local line = "  put: block=4KB median=%dms p99=9ms rss=2KiB\n"
    local frame = support.measure_text("old\n" .. line:format(2) .. "new\n" .. line:format(3))
    assert.are.same({ "section", "block" }, frame.meta.parameters)
    assert.are.equal(
      0.003,
      value(frame, { benchmark = "put", section = "new", statistic = "median" })
    )
    assert.are.equal(2048, value(frame, { section = "old", metric = "rss" }))
  end)

  it("keeps apart what stands under the same inner title, or a long one", function()
    local part = "Size %d\nlist\n  find: %d ms\ntree\n  find: %d ms\n\n"
    local frame = support.measure_text(part:format(10, 4, 2) .. part:format(20, 8, 3))
    assert.are.equal(0.003, value(frame, { heading = "Size 20", section = "tree" }))
    local title = ("with a cache that is "):rep(4)
    frame = support.measure_text(title .. "cold\nget: 2 ms\n" .. title .. "warm\nget: 1 ms\n")
    assert.are.equal(0.001, value(frame, { section = title .. "warm" }))
  end)

  it("makes a parameter of any setting, but not of a counter", function()
    local text = "strategy=%d, run=%d\ntime: %d s\n"
    local frame =
      support.measure_text(text:format(1, 1, 4) .. text:format(1, 2, 5) .. text:format(2, 1, 6))
    assert.are.same({ "strategy" }, frame.meta.parameters)
    assert.are.same({ 4, 5 }, support.values(frame:where "strategy == 1", "value"))
  end)

  it("takes no remark after a figure for a title", function()
    for _, remark in ipairs { "The list is sorted.\n", "done\n\n" } do
      local frame = support.measure_text("sort\n" .. ("time: 2 s\n" .. remark):rep(3))
      assert.are.same({}, frame.meta.parameters)
    end
  end)

  it("notes repeats that are far apart", function()
    local function notes(text) return support.run("summary", support.file(text)).stderr end
    assert.matches(":2: note: this counts as a repeat of line 1", notes "get: 900 us\nget: 3 ms\n")
    assert.are.equal("", notes "get: 900 us\nget: 1 ms\n")
  end)

  it("reads figures with no separator, and a list of bare values", function()
    local frame = support.measure_text "packed 10 files in 0.25s\nunpack 40 ms\nscan: ~3ms\n"
    assert.are.same({ 0.25, 0.04, 0.003 }, support.values(frame, "value"))
    assert.are.same({ "packed 10 files", "unpack", "scan" }, support.values(frame, "benchmark"))
    frame = support.measure_text "int 0.5\nfloat = 1.25\nint 0.75\n"
    assert.are.same({ 0.5, 0.75 }, support.values(frame:where "benchmark == 'int'", "value"))
    assert_refused "port 80\nworkers 4\nretries 3\nratio 0.5\n"
  end)

  it("reads Markdown's lists, and lone figures under titles", function()
    local frame = support.measure_text "- **Time (median)**: **1.5 s**\n- Maximum: `2 s`\n"
    assert.are.same({ "median", "max" }, support.values(frame, "statistic"))
    assert.are.same({ 1.5, 2 }, support.values(frame, "value"))
    frame = support.measure_text "C\n4 ms\n5 ms\n\nLua\n40 ms\n50 ms\n"
    assert.are.same({ 0.04, 0.05 }, support.values(frame:where "section == 'Lua'", "value"))
  end)

  it("reads a few results in a long log", function()
    local frame = support.measure_text("a: 1 s\nb: 2 s\nc: 3 s\n" .. ("checking a file\n"):rep(50))
    assert.are.same({ 1, 2, 3 }, support.values(frame, "value"))
  end)

  it("asks for the header of bare columns", function()
    local result = support.run("summary", support.file "1000 3.5 0.25\n2000 7.5 0.5\n")
    assert.matches("a table with no header", result.stderr)
  end)

  it("fails what MLPerf calls invalid", function()
    local text = "MLPerf Results Summary\nResult is : %s\n99.00 percentile latency (ns) : 2500\n"
    local valid = support.measure_text(text:format "VALID")
    assert.are.equal(2.5e-6, value(valid, { metric = "latency", statistic = "p99" }))
    local invalid = support.measure_text(text:format "INVALID")[1]
    assert.are.same({ "MLPerf's result is INVALID" }, { invalid.error, invalid.value })
  end)

  it("refuses settings, code, and a stray figure in a log", function()
    assert_refused "port: 80\ntimeout: 30s\n"
    assert_refused "int main() {\n  int time = 3;\n}\n"
    assert_refused(("compiling a file\n"):rep(20) .. "linking took 3 s\n")
  end)

  -- stylua: ignore
  for name, case in pairs {
    ["console-time.txt"] = { 12.714, benchmark = "benchmark_1" },
    ["graph500.txt"] = { 4.88423e-5, benchmark = "bfs", metric = "time", statistic = "mean" },
    ["result-key-value.txt"] = { 1.31027, algo = "std::sort", size = 1024, iteration = 0, metric = "time" },
    ["timeit-notes.txt"] = { 0.0021, benchmark = "Most things are now C typed", statistic = "mean", count = 7 },
    ["took-seconds.txt"] = { 22.50202, benchmark = "Loading Translator" },
  } do
    corpus_it("reads " .. name, function()
      local frame, expected = support.measurements(support.corpus("labelled-lines/" .. name)), table.remove(case)
      assert.near(expected, value(frame, case), expected * 1e-12)
    end)
  end
end)

describe("tables under a block of comments", function()
  it("take their titles from the banner above it", function()
    local function run(name, time)
      local comments = "# Using devices\n#  Rank 0 on a\n#  Rank 1 on b\n#  Rank 2 on c\n"
      return ("%%%%%% %s %%%%%%\n%s#  size  time (us)\n      8  %s\n     64  9.5\n"):format(
        name,
        comments,
        time
      )
    end
    local frame = support.measure_text(run("gather", 1.5) .. run("scatter", 2.5))
    assert.are.equal(2.5e-6, value(frame, { table = "scatter", size = 8 }))
  end)
end)

describe("a labelled line with a time and a rate", function()
  it("gives both", function()
    local frame = support.measure_text "copy took 2.5 s, 40 MB/s\nhash: 8 ops/s (125 ms)\n"
    assert.are.equal(40e6, value(frame, { benchmark = "copy", metric = "throughput" }))
    assert.are.equal(0.125, value(frame, { benchmark = "hash", metric = "time" }))
  end)
end)
