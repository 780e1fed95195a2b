-- Crashes and invalid samples give a warning in every format, and sound input gives none.
local moonstat = require "moonstat"
local reading = require "reading"
local support = require "support"

local function warnings_of(frame)
  return support.list_of(
    #frame.warnings,
    function(index)
      return ("%s: %s"):format(frame.warnings[index].line, frame.warnings[index].message)
    end
  )
end

local function first_warning(content, options)
  return warnings_of(support.measure_text(content, options))[1]
end

moonstat.register {
  name = "by-match",
  read = function(source)
    local mend = function() return false end
    return source:match { pattern = "took (%S+) ms", fields = { "time_ms" }, mend = mend }
  end,
}
moonstat.register {
  name = "by-lines",
  read = function(source)
    local rows = {}
    for line in source:lines() do
      local word = line:match "took (%S+) ms"
      rows[#rows + 1] = word and { time_ms = tonumber(word) or 0 / 0 }
    end
    return moonstat.frame(rows)
  end,
}

local GO = "BenchmarkA-8 \t 10\t 5 ns/op\n"
-- stylua: ignore
local FORMATS = {
  go = GO:rep(3),
  libtest = "running 1 test\ntest a ... bench:  1,200 ns/iter (+/- 5)\n",
  criterion = "a    time:   [1.0 ns 2.0 ns 3.0 ns]\n",
  ["google-benchmark"] = "Benchmark   Time   CPU   Iterations\nBM_a   10 ns   10 ns   1000\n",
  ["perf-stat"] = support.slurp "tests/fixtures/gate/perf-base.txt",
  ["gnu-time"] = "real 1.00\nuser 0.50\nsys 0.25\n",
  gem5 = "---------- Begin Simulation Statistics\nsimSeconds 1.5 # s\n---------- End\n",
  csv = "benchmark,time_ms\na,1\na,2\na,3\n",
  jsonl = '{"time_ms":1}\n{"time_ms":2}\n',
  json = '[{"time_ms":1},\n{"time_ms":2}]\n',
  folded = "main;a 1\nmain;b 2\n",
  ["by-match"] = "took 1 ms\n",
  ["by-lines"] = "took 1 ms\n",
}

-- stylua: ignore
local CRASHES = {
  "[node1:00000] *** An error occurred in MPI_Bcast", "Fatal error in PMPI_Send: Invalid rank",
  "MPI_ABORT was invoked on rank 0 in communicator MPI_COMM_WORLD",
  "= BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES",
  "panic: runtime error: index out of range [5] with length 3", "fatal error: concurrent map writes",
  "signal: killed", "exit status 2", "FAIL", "SIGSEGV\nPC=0x46e1c1 m=0 sigcode=0",
  "thread 'main' (25487) panicked at r.rs:1:45:", "thread 'a' panicked at 'x', src/lib.rs:3:5",
  "process didn't exit successfully: `/t/b --bench` (signal: 11, SIGSEGV: invalid memory reference)",
  "memory allocation of 1125899906842624 bytes failed", "what(): std::bad_alloc",
  "terminate called after throwing an instance of 'std::runtime_error'",
  "Aborted (core dumped)", "Aborted", "Segmentation fault", "Killed", "Bus error", "Killed: 9",
  "Illegal instruction", "./c: Killed", "bash: line 1: 24989 Killed ./c 4", "zsh: killed  ./c",
  "bash: line 1: 25004 Floating point exception./c 7", "free(): double free detected in tcache 2",
  "c: c.cc:6: int main(int, char**): Assertion `c==9' failed.",
  "==25015==ERROR: AddressSanitizer: attempting double-free on 0x602000000010 in thread T0:",
  "WARNING: ThreadSanitizer: data race (pid=9)", "c.cc:6:276: runtime error: division by zero",
  "Command terminated by signal 11", "Traceback (most recent call last):", "MemoryError",
  'Exception in thread "main" java.lang.NegativeArraySizeException: -1',
  "java.lang.OutOfMemoryError: Java heap space", "java.lang.NullPointerException: a is null",
  "# A fatal error has been detected by the Java Runtime Environment:",
  "RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB", "CUDA error: out of memory",
  "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory",
  "TypeError: Cannot read properties of null (reading 'x')",
  "src/sim/faults.cc:102: panic: Page table fault", "src/base/loader.cc:9: fatal: no such file",
  "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-01T00:00:00 DUE TO TIME LIMIT ***",
  "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=7.0",
  "make: *** [Makefile:2: a] Killed", "make[1]: *** [Makefile:4: b] Error 137",
}

local function count_lines(text) return select(2, text:gsub("\n", "")) end

describe("a crash", function()
  it("is found after the results of every format", function()
    for format, content in pairs(FORMATS) do
      assert.is_nil(first_warning(content, { from = format }))
      for _, crash in ipairs(CRASHES) do
        local quoted = crash:match("[^\n]*$"):gsub("  ", " ")
        local line = count_lines(content .. crash) + 1
        assert.are.equal(
          ("%d: the program crashed: %s"):format(line, quoted),
          first_warning(content .. crash .. "\n", { from = format }),
          format
        )
      end
    end
  end)

  it("is found before the results, and without a final newline", function()
    for format, content in pairs(FORMATS) do
      local options, crashed = { from = format }, "%d: the program crashed: Killed"
      assert.are.equal(crashed:format(1), first_warning("Killed\n" .. content, options), format)
      local line = count_lines(content) + 1
      assert.are.equal(crashed:format(line), first_warning(content .. "Killed", options), format)
    end
  end)

  it("is found where it has run into a result", function()
    for _, format in ipairs { "go", "libtest", "csv", "folded", "by-match", "by-lines" } do
      for _, crash in ipairs { "Killed", "Segmentation fault (core dumped)" } do
        local content = FORMATS[format]:rep(2):sub(1, -2) .. crash .. "\n"
        assert.matches("crashed", first_warning(content, { from = format }) or format)
      end
    end
    assert.matches("^4: .*crashed", first_warning(GO:rep(3) .. "BenchmarkB-8 \tsignal: killed\n"))
    assert.matches("^3: .*crashed", first_warning "time,mode\n1,a\n2,aBus error\r\n3,a\n")
  end)

  it("is found far into a file, however that is stored, in colour and after a timestamp", function()
    local rows = ("a,100.25\n"):rep(9000)
    local crash = "2026-03-02T09:00:00.1234567Z \27[31mKilled\27[0m\r\n"
    reading.from_everywhere(
      "name,time\n" .. rows .. crash .. rows,
      {},
      function(frame) assert.are.equal("9002: the program crashed: Killed", warnings_of(frame)[1]) end
    )
    local wide = "\xFF\xFE" .. (GO .. "panic: x\n"):gsub(".", "%0\0")
    assert.are.equal("2: the program crashed: panic: x", first_warning(wide))
    local log = "Killed\n" .. ("building a library\n"):rep(9000) .. GO
    assert.are.equal("1: the program crashed: Killed", first_warning(log))
  end)

  it("is found in the events of go test -json", function()
    local event = '{"Action":"output","Package":"p","Output":"%s\\n"}\n'
    local content = event:format "BenchmarkA-8 10 5 ns/op" .. event:format "panic: x"
    assert.are.equal("2: the program crashed: panic: x", first_warning(content))
  end)

  it("is found in a folder's file that holds no results, and explains such a file alone", function()
    local folder = support.folder()
    support.write(folder .. "/a.csv", FORMATS.csv)
    support.write(folder .. "/stderr", "starting\nKilled\n")
    local expected =
      { file = folder .. "/stderr", line = 2, message = "the program crashed: Killed" }
    assert.are.same({ expected }, support.measurements(folder).warnings)
    support.raises("stderr:2: the program crashed", support.read, folder .. "/stderr")
  end)

  it("is not seen in names, cells, stacks, commands and failures that have their rows", function()
    for _, content in ipairs {
      "BenchmarkPanic\nBenchmarkKilled\nBenchmarkAborted/signal:_killed-8 \t 10\t 5 ns/op\n",
      GO .. "--- FAIL: BenchmarkB\nFAIL\nexit status 1\nFAIL\tp\t0.1s\n",
      GO .. "    a_test.go:3: panic: recovered\nfatal: not a git repository\nMaxError: 0.5\n",
      GO .. "+ grep -c Segmentation fault\n# no Bus error\n=== RUN   TestKilled\nexit status 0\n",
      "running 1 test\ntest abort_test ... bench:  12 ns/iter (+/- 5)\n",
      "time,status\n1,Killed\n2,OOMKilled\n3,Segmentation fault (core dumped)\n4,was Aborted\n",
      "status\ttime\nKilled\t1\npanic: x\t2\n",
      '{"time":1,"log":"a \\"b\\" Aborted (core dumped)"}\n{"time":2,"log":"panic: x"}\n',
      "main;core::panicking::panic;std::bad_alloc::what 3\nmain;OutOfMemoryError.<init> 2\n",
      (FORMATS["perf-stat"]:gsub("for '.-'", "for 'grep Aborted (core dumped) log'")),
    } do
      assert.is_nil(first_warning(content), content)
    end
    assert.is_nil(first_warning("took 1 ms,Killed\ntook 2 ms,Bus error\n", { from = "by-lines" }))
  end)
end)

describe("an invalid sample", function()
  local NAN = "a sample of '%s' is not a number (NaN)%s, and counts as missing"

  it("gets a warning for each column, with its first line and a count", function()
    local frame =
      support.measure_text "stddev,time_ms,rate,ops\nnan,1,1,\nnan,NaN,2,nan\n1,-1,inf,\n"
    assert.are.same({
      "3: " .. NAN:format("time", " (and 1 more invalid sample)"),
      "4: a sample of 'rate' is infinite",
      "3: " .. NAN:format("ops", ""),
    }, warnings_of(frame))
    assert.are.same({ 0.001 }, support.values(frame:where "metric == 'time'", "value"))
  end)

  it("gets one on every route", function()
    for content, options in pairs {
      ["metric,value,unit\ntime,?,ms\ntime,1,ms\n"] = {},
      ["benchmark,time\na,? ms\na,1 ms\n"] = {},
      ['{"time_ms":1}\n{"time_ms":?}\n'] = {},
      ['[{"time_ms":1.5},\n{"time_ms":?}]\n'] = {},
      [GO .. "BenchmarkA-8 10 ? ns/op\n" .. GO:rep(3)] = {},
      ['{"context":{},"benchmarks":[\n{"name":"a","iterations":1,"real_time":?},{"name":"a","real_time":1}]}'] = {
        from = "google-benchmark",
      },
      ["Benchmark   Time   CPU   Iterations\nBM_a   ? ns   10 ns   1000\n"] = {},
      ['{"results":[{"command":"a","mean":1,\n"times":[1,?]}]}'] = { from = "hyperfine" },
      ['{"benchmarks":[{"name":"a","fullname":"a","stats":{\n"data":[1,?]}}]}'] = {
        from = "pytest-benchmark",
      },
      ["took 1 ms\ntook ? ms\n"] = { from = "by-match" },
      ["took 2 ms\ntook ? ms\n"] = { from = "by-lines" },
    } do
      local has_unit = content:find "a,%? ms"
      local nan = has_unit and content:gsub("%? ms", "NaN")
        or content:gsub("%?", content:find "^Benchmark " and "nan" or "NaN")
      assert.are.equal("2: " .. NAN:format("time", ""), first_warning(nan, options), content)
      local negative = first_warning(content:gsub("%?", "-1"), options)
      assert.matches("^2: a sample of 'time' is a negative duration %(%-1%)", negative or content)
    end
    local column = support.read_text("a,time_ms\nx,1\nx,nan\n", { numbers = "time_ms" })
    assert.are.same({ "3: " .. NAN:format("time_ms", "") }, warnings_of(column))
    local own = moonstat.frame { { time_ms = 1 }, { time_ms = math.huge } }
    local of_frame = require("moonstat.input.measurements").of_frame
    assert.matches("infinite", of_frame(own, { quiet = true }).warnings[1].message)
  end)

  it("is not an empty cell, a spread, a difference, or what is no duration", function()
    local frame =
      support.measure_text "time_ms,stddev_ms,error,delta_ms,clock_offset_us,celsius\n1,nan,nan,-1,-2,-3\n,nan,nan,1,1,1\nNA,nan,nan,1,1,1\n"
    assert.are.same({}, frame.warnings)
    assert.are.equal(12, #frame)
    assert.is_nil(first_warning "statistic,value\nmean,1\nstdev,nan\n")
    assert.is_nil(
      first_warning(FORMATS.gem5:gsub("simSeconds 1.5", "cpu.ipc nan"), { from = "gem5" })
    )
    assert.are.same({}, support.read_text("time_ms\n1\nnan\n-1\n").warnings)
  end)
end)

describe("a gate", function()
  for _, case in ipairs {
    { "go-base.txt", "go-panic.txt", "go-panic.txt:14: warning: the program crashed: panic:" },
    { "perf-base.txt", "perf-segv.txt", "perf-segv.txt:1: warning: the program crashed: sh: Seg" },
    { "csv-base.csv", "csv-nan9.csv", "csv-nan9.csv:12: warning: a sample of 'time' is not a n" },
    { "csv-base.csv", "csv-neg.csv", "csv-neg.csv:12: warning: a sample of 'time' is a negative" },
    { "no-final-newline.csv", "no-final-newline.csv" },
  } do
    it((case[3] and "fails on " or "passes on ") .. case[2], function()
      local base, new = "tests/fixtures/gate/" .. case[1], "tests/fixtures/gate/" .. case[2]
      local result = support.run("compare", base, new, "--fail-above", "5%")
      assert.are.equal(case[3] and 1 or 0, result.status)
      if case[3] then assert.matches(case[3], result.stderr, 1, true) end
    end)
  end
end)
