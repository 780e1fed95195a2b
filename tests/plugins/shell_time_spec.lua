local support = require "support"

local function bash(before, real)
  return ("%s\n\nreal\t%s\nuser\t0m0.010s\nsys\t0m0.005s\n"):format(before, real)
end

local function times(text, name)
  return support.values(support.measure_text(text):where "metric == 'time'", name)
end

describe("shell-time", function()
  it("reads each shell's report as a run", function()
    local text = bash("", "1m2,500s")
      .. bash("", "0m 0.12s")
      .. "sleep 61  0.00s user 0.00s system 0% cpu 1:01.01 total\n"
      .. "0.038u 0.000s 0:00.10 30.0%\t0+0k 0+864io 0pf+0w\n"
    assert.are.same({ 62.5, 0.12, 61.01, 0.1 }, times(text, "value"))
    assert.are.same({ 1, 2, 3, 4 }, times(text, "run"))
    assert.are.same({ "default", "default", "sleep 61", "default" }, times(text, "benchmark"))
  end)

  it("names reports by a prompt, or by a line that repeats", function()
    local a, b = bash("a", "0m1.000s"), bash("b", "0m2.000s")
    assert.are.same({ "a", "b", "a", "b" }, times(a .. b .. a .. b, "benchmark"))
    assert.are.same({ "default", "default" }, times(a .. b, "benchmark"))
    assert.are.same({ "ls", "du" }, times("$ time ls\n" .. a .. "$ time du\n" .. b, "benchmark"))
  end)

  it("warns of a truncated report", function()
    local frame = support.measure_text(bash("", "0m1.000s") .. "real\t0m1.000s\nuser\t0m0.0\n")
    assert.are.equal(6, frame.warnings[1].line)
  end)

  it("takes a no-break space for a space", function()
    local line = "ls -l  0.01s user 0.02s system 3% cpu 1.500 total\n"
    local text = line .. line:gsub(" ", "\u{A0}") .. line:gsub(" total", "\u{A0}total")
    assert.are.same({ "ls -l", "ls -l", "ls -l" }, times(text, "benchmark"))
    assert.are.same({ 1.5 }, times(line:gsub(" ", "\u{A0}"), "value"))
  end)
end)
