local support = require "support"

local corpus_it = support.with_corpus(it, pending)
local values = support.values

local function measure(...) return support.measure_text(table.concat({ ... }, "\n") .. "\n") end

local function results(...)
  local lines = {}
  for index, name in ipairs { ... } do
    lines[index] = name .. " 10 5 ns/op"
  end
  return measure(table.unpack(lines))
end

describe("the go plugin", function()
  it("gives a metric for each unit", function()
    local frame = measure "BenchmarkSet-8 70 31.5 ns/op 2.5 MB/s 48 B/op 4 misses/op"
    assert.are.same({ "time", "MB/s", "B/op", "misses/op" }, values(frame, "metric"))
    assert.are.same({ 31.5e-9, 2.5e6, 48, 4 }, values(frame, "value"))
    assert.are.same({ "lower", "higher", "lower", "lower" }, values(frame, "better"))
  end)

  it("takes parameters from names and packages", function()
    local frame = measure("pkg: a", "BenchmarkX/size=16/hot/v=1.10/value=3-4 1 2 ns/op")
    assert.are.same({ "pkg", "size", "v", "param.value", "gomaxprocs" }, frame.meta.parameters)
    support.row(frame, { benchmark = "BenchmarkX/hot", size = 16, v = "1.10", gomaxprocs = 4 })
  end)

  it("keeps settings and parameters apart from columns of the same name", function()
    local frame = measure("run: a\nline: b", "BenchmarkX/name=c/exact=d/configuration=e 1 2 ns/op")
    assert.are.same({ "name", "param.exact", "configuration", "gomaxprocs" }, frame.meta.parameters)
    support.row(frame, { ["param.run"] = "a", line = "b", name = "c", value = 2e-9 })
    assert.is_nil(frame[1].run)
  end)

  it("never makes one series of two names", function()
    local names = { "BenchmarkX/a=1/b", "BenchmarkX/b/a=1" }
    assert.are.same(names, values(results(table.unpack(names)), "benchmark"))
  end)

  it("distinguishes GOMAXPROCS from a numeric suffix", function()
    local single = results("BenchmarkX/size-16", "BenchmarkX/size-32", "BenchmarkY")
    assert.are.same({ 1, 1, 1 }, values(single, "gomaxprocs"))
    local both = results("BenchmarkX/n-2", "BenchmarkX/n-2-2", "BenchmarkY", "BenchmarkY-2")
    assert.are.same({ 1, 2, 1, 2 }, values(both, "gomaxprocs"))
    assert.are.equal("BenchmarkX/n-2", both[1].benchmark)
  end)

  it("makes a parameter of a setting only where it varies", function()
    local line = "BenchmarkX 1 2 ns/op"
    local frame = measure("cpu: one", "tree: old", line, "tree: new", line)
    assert.are.same({ "gomaxprocs", "tree" }, frame.meta.parameters)
    assert.are.same({ "one", "one" }, values(frame, "cpu"))
  end)

  it("follows Unit lines", function()
    local frame = measure("BenchmarkX 1 7 score", "Unit score better=higher assume=exact")
    support.row(frame, { value = 7, better = "higher", exact = true })
  end)

  it("gives error rows for failures, panics and broken builds", function()
    local frame = measure(
      "BenchmarkA-2 1 2 ns/op",
      "BenchmarkB-2 \t--- FAIL: BenchmarkB-2",
      "    b_test.go:9: no disk",
      "BenchmarkC-2 \tpanic: oh",
      "FAIL\tone\t0.1s",
      "FAIL\ttwo [build failed]"
    )
    assert.are.same({ "no disk", "panic: oh", "build failed" }, values(frame:tail(3), "error"))
    assert.are.same({ 4, 1 }, { #frame, #frame.warnings })
    assert.matches("the program crashed: .*panic: oh", frame.warnings[1].message)
  end)

  it("rejoins a result split by the benchmark's output, and warns of one that is lost", function()
    local frame = measure(
      "goos: linux\ngoarch: arm64",
      "BenchmarkA-2 \thello\nseed: 4\n     100\t  12 ns/op",
      "BenchmarkB-2 \thello100\t  13 ns/op"
    )
    assert.are.same({ 12e-9 }, values(frame, "value"))
    assert.are.equal(6, frame.warnings[1].line)
  end)

  it("lets a condition use the iterations", function()
    local content = "BenchmarkA-8 5 100 ns/op\nBenchmarkA-8 50 200 ns/op\n"
    local frame = support.measure_text(content, { where = "iterations > 10" })
    assert.are.same({ 200e-9 }, support.values(frame, "value"))
  end)

  it("warns of a truncated line", function()
    for _, cut in ipairs { "BenchmarkA 1 3", "BenchmarkA 1 3 ns/" } do
      local frame = measure("BenchmarkA 1 2 ns/op", cut)
      assert.are.same({ 1, 2 }, { #frame, frame.warnings[1].line })
    end
  end)

  it("reads go test -json", function()
    local event = '{"Time":"2024-05-01T10:00:00Z","Action":"output","Package":"p","Output":"%s"}'
    local frame = measure(event:format "BenchmarkA-2 \\t", event:format " 9\\t 4 ns/op\\n")
    support.row(frame, { benchmark = "BenchmarkA", value = 4e-9 })
  end)

  it("reads events that start with a failed build, and keeps their line numbers", function()
    local event = '{"Action":"output","Package":"%s","Output":"%s"}'
    local frame = measure(
      '{"ImportPath":"bad [bad.test]","Action":"build-output","Output":"# bad [bad.test]\\n"}',
      '{"ImportPath":"bad [bad.test]","Action":"build-fail"}',
      event:format("bad", "FAIL\\tbad [build failed]\\n"),
      event:format("good", "BenchmarkB-2 \\t"),
      event:format("good", " 100\\t 7.810 ns/op\\n"),
      event:format("good", "BenchmarkC-2 \\tlost\\n")
    )
    assert.are.same({ "build failed", 7.81e-9 }, { frame[1].error, frame[2].value })
    assert.are.same({ 2, 6 }, { #frame, frame.warnings[1].line })
  end)

  it("blames a crash or a log line only on the benchmark that was running", function()
    local frame = measure(
      "BenchmarkA \tlost\nBenchmarkB 1 2 ns/op\npanic: later\nok  \tp\t1s",
      "BenchmarkC\n    c_test.go:1: why\n--- FAIL: BenchmarkC\n--- FAIL: BenchmarkParent",
      "BenchmarkD\nnoise\nKilled"
    )
    assert.are.same({ "why", "failed", "Killed" }, values(frame:tail(3), "error"))
    assert.are.same({ 4, "BenchmarkD" }, { #frame, frame[4].benchmark })
    assert.matches("BenchmarkA has no readable result", frame.warnings[#frame.warnings].message)
  end)

  corpus_it("reads every real file without a warning", function()
    for _, folder in ipairs { "go", "benchstat" } do
      for _, path in ipairs(support.corpus_files(folder)) do
        if path:find "%.txt$" then
          local _, count = support.slurp(path):gsub(" ns/op", "")
          local frame = support.measurements(path)
          assert.are.same({}, frame.warnings)
          assert.are.equal(count, #frame:where "metric == 'time' and value", path)
          assert.is_true(support.read(path):has "iterations")
        end
      end
    end
  end)
end)

describe("the go plugin's text", function()
  -- stylua: ignore
  local RESULTS = {
    "BenchmarkA-8 \t %d\t %d.5 ns/op", "BenchmarkA-8 \t %d\t %d ns/op\t 3 B/op\t 1 allocs/op",
    "BenchmarkB/n=2-8 %d %d ns/op 2.5 MB/s 9007199254740993 B/op", "BenchmarkC %d 0x%d B/op NaN x/op ",
    "BenchmarkD %d %d a 1 b 2 c 3 d 4 e 5 f +Inf g",
  }
  -- stylua: ignore
  local OTHERS = {
    "", "pkg: a", "pkg: b", "cpu: x", "cpu:", "BenchmarkA", "BenchmarkA-8 \tprinted", "  12\t 7 ns/op",
    "--- FAIL: BenchmarkA", "    a_test.go:3: why", "FAIL\ta\t1s", "ok  \ta\t1s", "panic: no",
    "BenchmarkA-8 5 x ns/op", "BenchmarkA-8 5 1 ns/op 2", "BenchmarkA-8 5 1 ns/op 2 ns/op",
    "BenchmarkA-8 5 1 2", "BenchmarkA-8 5 1 ns/op 3 B/op 1 allo", "Unit B/op better=higher",
  }

  local function random_lines()
    local lines = {}
    for _ = 1, math.random(12) do
      local result = RESULTS[math.random(#RESULTS)]
      for _ = 1, math.random(0, 5) do
        lines[#lines + 1] = result:format(math.random(99), math.random(99))
      end
      for _ = 1, math.random(-1, 2) do
        lines[#lines + 1] = OTHERS[math.random(#OTHERS)]
      end
    end
    return lines
  end

  local function outcome(content, table_name)
    local frame, facts = support.read_text(content, { from = "go", table = table_name }), {}
    frame = frame:has "file" and frame:drop "file" or frame
    for _, name in ipairs(frame:names()) do
      facts[#facts + 1] = { name, frame:column(name).type, values(frame, name) }
    end
    for _, warning in ipairs(frame.warnings) do
      facts[#facts + 1] = { warning.line, warning.message }
    end
    return facts
  end

  it("is read as the same lines are in events", function()
    math.randomseed(11)
    for _ = 1, 60 do
      local lines, events = random_lines(), {}
      table.insert(lines, 1, "goos: linux")
      for index, line in ipairs(lines) do
        events[index] = ('{"Action":"output","Package":"p","Output":"%s\\n"}\n'):format(
          line:gsub("\t", "\\t")
        )
      end
      local text = table.concat(lines, "\n") .. "\n"
      for _, name in ipairs { "results", "measurements" } do
        assert.are.same(outcome(table.concat(events), name), outcome(text, name), text)
      end
    end
  end)
end)
