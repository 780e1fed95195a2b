local support = require "support"

local read, measure = support.read_text, support.measure_text
local row, rows, values, near = support.row, support.rows, support.values, support.near
local corpus_it = support.with_corpus(it, pending)

local STARTED = "# started on Tue Mar  4 09:15:00 2025\n\n"
local TITLE = "\n Performance counter stats for './work':\n\n"
local FOOTER = "\n       0.250000000 seconds time elapsed\n\n       0.200000000 seconds user\n"

local function lines(...) return table.concat({ ... }, "\n") .. "\n" end

local function json(event, value, prefix)
  local form = '{%s"counter-value" : "%s", "unit" : "", "event" : "%s", "event-runtime" : 70, '
    .. '"pcnt-running" : 100.00, "metric-value" : 0.000000, "metric-unit" : "(null)"}'
  return form:format(prefix or "", value, event)
end

local function silent(frame)
  assert.are.same({}, frame.warnings)
  assert.are.same({}, frame.notes)
  return frame
end

local function warned_lines(frame)
  local numbers = {}
  for place, warning in ipairs(frame.warnings) do
    numbers[place] = warning.line
  end
  return numbers
end

describe("perf-stat", function()
  local FORMS = {
    text = lines(
      "#           time CPU                    counts unit events",
      "     0.250000000 CPU3                    6,000      instructions   #    1.50  insn per cycle",
      "     0.250000000 CPU3                                  #    0.25  stalled cycles  (40.00%)",
      "     0.250000000 CPU4            <not counted> msec task-clock"
    ),
    csv = lines(
      "     0.250000000::CPU3::6000::::instructions::70::40.00::1.50::insn per cycle",
      "     0.250000000::CPU3::::::::::::0.25::stalled cycles",
      "     0.250000000::CPU4::<not counted>::msec::task-clock::0::100.00::::"
    ),
    json = lines(
      '{"interval" : 0.250000000, "cpu" : "3", "counter-value" : "6000.000000", "unit" : "", '
        .. '"event" : "instructions", "event-runtime" : 70, "pcnt-running" : 40.00, '
        .. '"metric-value" : 1.500000, "metric-unit" : "insn per cycle"}',
      '{"interval" : 0.250000000, "cpu" : "3", "metric-value" : "0.250000", '
        .. '"metric-unit" : "stalled cycles"}',
      '{"interval" : 0.250000000, "cpu" : "4", "counter-value" : "<not counted>", '
        .. '"unit" : "msec", "event" : "task-clock", "event-runtime" : 0, "pcnt-running" : 100.00}'
    ),
  }
  for name, content in pairs(FORMS) do
    it("gives the same tables for the format " .. name, function()
      local columns = { "run", "interval", "cpu", "event", "value", "unit", "running" }
      assert.are.same({
        { run = 1, interval = 0.25, cpu = 3, event = "instructions", value = 6000, running = 40 },
        { run = 1, interval = 0.25, cpu = 4, event = "task-clock", unit = "msec", running = 100 },
      }, rows(silent(read(content)):select(columns)))
      local metrics = silent(read(content, { table = "metrics" }))
      assert.are.same({ "insn per cycle", "stalled cycles" }, values(metrics, "metric"))
      assert.are.same({ 1.5, 0.25 }, values(metrics, "value"))
      assert.are.same({ "instructions", "instructions" }, values(metrics, "event"))
      assert.are.same({ 40, 40 }, values(metrics, "running"))
    end)
  end

  it("reads counts in every locale", function()
    for count, mark in pairs {
      ["12345678"] = ".",
      ["12,345,678"] = ".",
      ["1,23,45,678"] = ".",
      ["12.345.678"] = ",",
      ["12 345 678"] = ",",
      ["12\u{202F}345\u{202F}678"] = ",",
      ["12\u{2019}345\u{2019}678"] = ".",
    } do
      local content = TITLE .. ("   %s      cycles\n"):format(count) .. FOOTER:gsub("%.", mark)
      assert.are.same({ 12345678 }, values(silent(read(content)), "value"), count)
    end
  end)

  it("joins fields that a decimal comma split, and omits the metrics that it truncated", function()
    local content = "7,25,msec,task-clock,3,50%,7250000,99,50,1,CPUs utilized\n"
    local expected = { run = 1, event = "task-clock", value = 7.25, unit = "msec" }
    expected.variance, expected.runtime, expected.running = 3.5, 7250000, 99.5
    assert.are.same({ expected }, rows(silent(read(content))))
    assert.is_nil(row(read(content, { table = "metrics" }), { metric = "CPUs utilized" }).value)
  end)

  it("does not mistake the number of CPUs for the count", function()
    local counter = read("S1-D0-C2,4,900,,cs,70,100.00,,\n")[1]
    assert.are.same({ "S1-D0-C2", 4, 900 }, { counter.core, counter.cpus, counter.value })
  end)

  it(
    "keeps counts past 2^53",
    function()
      assert.are.equal(9007199254740993, read("9007199254740993,,cycles,70,100.00,,\n")[1].value)
    end
  )

  it("reads what old versions write", function()
    assert.are.same({ 40, 7 }, values(silent(read "40,,cycles\n7,,cs\n"), "value"))
    local old = TITLE .. "    12.500000      task-clock (msec)   #  0.900 CPUs utilized  [50.00%]\n"
    local clock = row(measure(old), { metric = "task-clock" })
    assert.are.same({ 0.0125, "s", 50 }, { clock.value, clock.unit, clock.running })
  end)

  it(
    "reads rows that were copied without their title",
    function()
      assert.are.same({ 1234 }, values(silent(read("   1,234      cycles:u\n" .. FOOTER)), "value"))
    end
  )

  it("repairs the invalid JSON that perf writes", function()
    local content = lines(
      (json("cs", "5,000000"):gsub("100%.00", "99,50")),
      json("cs", "6.000000", '"thread" : "a "b"-12", '),
      json("cs", "7.000000", '"core" : "S0-D0-C1"'),
      json("slots", "8.000000") .. '"metric-value" : 1.5, "metric-unit" : "retiring"}'
    )
    local counters = silent(read(content))
    assert.are.same({ 5, 6, 7, 8 }, values(counters, "value"))
    assert.are.same({ 99.5, 'a "b"-12' }, { counters[1].running, counters[2].thread })
    assert.are.equal(1.5, row(read(content, { table = "metrics" }), { event = "slots" }).value)
  end)

  it("skips the program's output with one note", function()
    for _, content in ipairs {
      "3 apples\ndone" .. TITLE .. "   31      cs\n" .. FOOTER,
      "3 apples\ndone31,,cs,70,100.00,,\n",
      "3 apples\ndone" .. json("cs", "31.000000") .. "\n",
    } do
      local counters = read(content)
      assert.are.same({ 31 }, values(counters, "value"))
      assert.are.same({ 0, 1 }, { #counters.warnings, #counters.notes })
      assert.matches("2 lines", counters.notes[1].message)
    end
  end)

  it("warns of malformed lines, and takes no value from them", function()
    for _, case in ipairs {
      { lines("1,,cs,70,100.00,,", "2x2,,cycles,70,100.00,,", "3,,branches,7"), { 2, 3 } },
      { lines(json("cs", "1.0"), json("cycles", "2x2"), json("faults", "3"):sub(1, 30)), { 2, 3 } },
      {
        TITLE .. lines("  1      cs", "  2x2      cycles", "  3,00      faults") .. FOOTER,
        { 5, 6 },
      },
    } do
      for _, columns in ipairs { false, { "value" }, { "event" } } do
        local counters = read(case[1], { columns = columns or nil })
        assert.are.equal(1, #counters)
        assert.are.same(case[2], warned_lines(counters))
      end
    end
  end)

  it("separates the totals of --summary, run by run", function()
    local timed = lines(
      json("cs", "1.0", '"interval" : 0.100000000, '),
      json("cs", "2.0", '"interval" : 0.200000000, '),
      json("cs", "3.0")
    )
    local content = STARTED .. timed .. STARTED .. lines(json("cs", "50.0"))
    assert.are.same({ 1, 2, 50 }, values(read(content, { columns = { "value" } }), "value"))
    assert.are.same({ 3 }, values(read(content, { table = "totals" }), "value"))
    assert.are.same({ 3, 50 }, values(measure(content), "value"))
  end)

  it("counts a first run that has no heading", function()
    local counter = lines(json("cs", "1.0"))
    assert.are.same({ 1, 2 }, values(read(counter .. STARTED .. counter), "run"))
  end)

  it("separates runs with no heading where they share a timestamp", function()
    local frame = measure(
      lines(
        "1.000100000,1,,cycles,70,100.00,,",
        "2.000200000,2,,cycles,70,100.00,,",
        "1.000300000,10,,cycles,70,100.00,,",
        "2.000200000,20,,cycles,70,100.00,,"
      )
    )
    assert.are.same({ 3, 30 }, values(frame, "value"))
  end)

  it("separates runs with no heading where the last is incomplete", function()
    local cycles, faults = "5,,cycles,70,100.00,,", "7,,faults,70,100.00,,"
    local frame = measure(lines(cycles, faults, cycles, faults, cycles))
    assert.are.same({ 1, 1, 2, 2, 3 }, values(frame, "run"))
  end)

  it("reads --metric-only where the header fits, and rejects it otherwise", function()
    local metrics = silent(read "GHz,insn per cycle,\n3.1,1.25,\n")
    assert.are.same({ 3.1, 1.25 }, values(metrics, "value"))
    local text = read(TITLE .. "   GHz       insn per cycle  \n   3.1       1.25\n" .. FOOTER)
    assert.are.same({ "GHz", "insn per cycle" }, values(text, "metric"))
    support.raises("do not match", read, "GHz,insn per cycle,\n3.1,1.25,7,\n")
    support.raises("header has 0 labels", read, STARTED .. "\n3.1,1.25,\n")
    support.raises("header has 0 labels", read, STARTED .. "\n,,,,\n")
  end)

  it(
    "leaves other tables alone",
    function()
      assert.are.equal("csv", read("n,unit,name,sold,price\n5,kg,figs,12,100.00\n").meta.format)
    end
  )

  it("reads a command of several lines, and keeps different commands apart", function()
    local function run(code, count)
      local title = (" Performance counter stats for 'python3 -c import os\n%s':\n\n"):format(code)
      return title .. ("   %d      cs\n"):format(count) .. FOOTER
    end
    local totals = silent(measure(run("\n  7      cs\nf()", 1) .. run("g()", 2) .. TITLE .. FOOTER))
    assert.are.same({ "command" }, totals.meta.parameters)
    assert.are.same({ 1, 2 }, values(totals:where "metric == 'context-switches'", "value"))
    assert.are.same(
      { "python3 -c import os\n\n  7      cs\nf()", "python3 -c import os\ng()", "./work" },
      values(totals:where "metric == 'time'", "command")
    )
    assert.are.same({}, measure(run("g()", 1) .. run("g()", 2)).meta.parameters)
    local attached = " Performance counter stats for process id '%d':\n   1      cs\n" .. FOOTER
    assert.are.same({}, measure(attached:format(70) .. attached:format(71)).meta.parameters)
    assert.are.same({ 1 }, warned_lines(read " Performance counter stats for 'sh -c a\nb\n"))
  end)

  it("reads -x that a spreadsheet has quoted", function()
    for _, line in ipairs {
      '"47.81","msec","task-clock","47810343","100.00","0.991","CPUs utilized"',
      '47.81,"msec","task-clock",47810343,100.00,0.991,"CPUs utilized"',
      '"47,81";"msec";"task-clock";"47810343";"100,00";"0";"CPUs utilized"',
    } do
      local expected = { run = 1, event = "task-clock", value = 47.81, unit = "msec" }
      expected.runtime, expected.running = 47810343, 100
      assert.are.same({ expected }, rows(silent(read(lines(line)))))
      assert.are.equal("CPUs utilized", read(lines(line), { table = "metrics" })[1].metric)
    end
  end)

  it("takes no counter from the program's own table, at any size", function()
    for _, output in ipairs { "7,alpha,beta,10,11.5,12,done", "7,alpha,beta,10,11.50,12,done" } do
      for _, count in ipairs { 1, 4000 } do
        local counters = read(("5,,cycles,70,100.00,,\n"):rep(count) .. lines(output))
        assert.are.same({ count, 0, 1 }, { #counters, #counters.warnings, #counters.notes })
      end
    end
  end)

  it("takes no event from a line that ends in the middle of its name", function()
    for _, content in ipairs {
      TITLE .. "   1      cs\n   2      cpu-mi",
      "\n\n\n1,,cs,70,100.00,,\n22",
    } do
      local counters = read(content)
      assert.are.same({ { 1 }, { 5 } }, { values(counters, "value"), warned_lines(counters) })
    end
  end)

  it("reads the totals of each core", function()
    local content = lines(
      "0.100000000,S0-D0-C0,1,46,,cs,70,100,00,,",
      "    summary,S0-D0-C0,1,46,,cs,70,100,00,,",
      "    summary,S0-D0-C0,1,<not supported>,,cycles,0,100,00,,"
    )
    local totals = silent(read(content, { table = "totals" }))
    assert.are.same({ { 46 }, { 1, 1 } }, { values(totals, "value"), values(totals, "cpus") })
  end)

  it("warns of counts in another locale than the file's", function()
    local german = TITLE .. "   2.909      faults\n"
    local counters = read(TITLE .. "   2,909      faults\n" .. FOOTER .. german)
    assert.are.same({ { 2909 }, { 12 } }, { values(counters, "value"), warned_lines(counters) })
  end)

  it("reads an interval that the program's output has run into", function()
    for _, row_format in ipairs {
      "     %d.000000000     5      cs\n",
      "  %d.000000000,5,,cs,7,100.00,,\n",
    } do
      local counters = read(row_format:format(1) .. "step 3..." .. row_format:format(2))
      assert.are.same({ 1, 2 }, values(counters, "interval"))
    end
  end)

  describe("measurements", function()
    it("average a gauge, and add up only power over the sockets", function()
      local parts = {}
      for step, level in ipairs { 45, 46, 47 } do
        for socket = 0, 1 do
          for _, gauge in ipairs { "'C,temp_cpu", "W,power1", "Joules,power/energy-pkg/" } do
            local form = "%d.000000000,S%d,1,%d.00,%s,70,100.00,,"
            parts[#parts + 1] = form:format(step, socket, level + 2 * socket, gauge)
          end
        end
      end
      assert.are.same({ 47, 94, 282 }, values(measure(lines(table.unpack(parts))), "value"))
    end)

    it("give a clock in seconds, though some versions print no unit", function()
      for _, clock in ipairs { "250.40 msec", "250,400,000     ", "250.400000     " } do
        local totals = measure(TITLE .. ("   %s task-clock:u\n"):format(clock) .. FOOTER)
        near(0.2504, totals[1].value)
        assert.are.equal("s", totals[1].unit)
      end
    end)

    it("are totals over intervals and CPUs, under one name", function()
      local content = lines(
        "0.100000000,CPU0,10,,cpu-cycles,70,100.00,,",
        "0.100000000,CPU1,20,,cpu-cycles,70,60.00,,",
        "0.100000000,CPU1,5,,cpu_atom/cpu-cycles/u,70,100.00,,",
        "0.200000000,CPU0,40,,cpu-cycles,70,100.00,,",
        "0.200000000,CPU1,<not counted>,,cpu-cycles,0,0.00,,",
        "0.200000000,CPU1,<not counted>,,cs [software],0,0.00,,"
      )
      local totals = silent(measure(content))
      local metrics = { "cycles", "cpu_atom/cycles/u", "context-switches" }
      assert.are.same(metrics, values(totals, "metric"))
      assert.are.same({ 70, 5 }, values(totals, "value"))
      assert.are.same({ 60, "lower", 1 }, { totals[1].running, totals[1].better, totals[1].run })
      assert.are.equal(50, measure(content, { where = "cpu == 0" })[1].value)
    end)

    it("do not add an event to itself", function()
      local content = lines("9,,cs,70,100.00,,", "9,,context-switches,70,100.00,,")
      assert.are.same({ 9 }, values(measure(content), "value"))
    end)

    it("separate runs that were appended with no heading", function()
      local plain = ("4,,cs,70,100.00,,\n8,,faults,70,100.00,,\n"):rep(2)
      assert.are.same({ 1, 1, 2, 2 }, values(measure(plain), "run"))
      local timed = "0.100000001,1,,cs,70,100.00,,\n0.200000001,2,,cs,70,100.00,,\n"
        .. "0.100000002,4,,cs,70,100.00,,\n"
      assert.are.same({ 3, 4 }, values(measure(timed), "value"))
    end)

    it("mark what -r gives as a mean", function()
      local totals = measure(
        " Performance counter stats for './work' (4 runs):\n\n   12      cs   ( +-  2.00% )\n\n"
          .. "   0.5000 +- 0.0100 seconds time elapsed  ( +-  2.00% )\n"
      )
      assert.are.same({ "context-switches", "time" }, values(totals, "metric"))
      assert.are.same({ 12, 0.5 }, values(totals, "value"))
      assert.are.same({ "mean", "mean" }, values(totals, "statistic"))
      assert.are.same({ 4, 4 }, values(totals, "count"))
    end)
  end)

  describe("on a large -x file", function()
    local parts = { STARTED }
    for step = 1, 2000 do
      local prefix = ("%6d.000000000,CPU%d,"):format(step, step % 2)
      parts[#parts + 1] = prefix .. step .. ",,instructions,70,100.00,1.50,insn per cycle\n"
      parts[#parts + 1] = prefix .. ",,,,,0.25,stalled cycles per insn\n"
    end
    parts[#parts + 1] = lines(
      "  2001.000000000,CPU1,7,,cpu/event=1,umask=2/,70,100.00,,",
      "  2001.000000000,CPU1,8,,cycles,7x,100.00,,",
      "         summary,CPU0,1001000,,instructions,70,100.00,,"
    )
    local content = table.concat(parts)

    it("gives the same rows whichever columns are wanted", function()
      for _, columns in ipairs { false, { "value" }, { "cpu", "value" } } do
        local counters = read(content, { columns = columns or nil })
        assert.are.equal(2001007, counters:summarize("value", { "sum" })[1].sum)
        assert.are.same({ 4004 }, warned_lines(counters))
      end
      assert.are.equal(1, row(read(content), { event = "cpu/event=1,umask=2/" }).cpu)
    end)

    it("gives every table", function()
      assert.are.equal(4000, #read(content, { table = "metrics" }):where "event == 'instructions'")
      assert.are.same({ 1001000 }, values(read(content, { table = "totals" }), "value"))
      assert.are.same({ 2001000, 7 }, values(measure(content), "value"))
    end)
  end)

  it("reads the examples", function()
    for _, name in ipairs { "gzip-1.txt", "gzip-9.csv" } do
      local totals = silent(support.measurements("scripts/examples/perf/" .. name))
      assert.are.same({ 1, 2, 3, 4, 5 }, values(totals:where "metric == 'task-clock'", "run"))
    end
    assert.is_true(silent(support.read "scripts/examples/perf/gzip-intervals.json"):has "interval")
  end)

  corpus_it("reads every real file with no warning", function()
    local refused = 0
    for _, folder in ipairs { "perf-text", "perf-csv", "perf-json" } do
      for _, path in ipairs(support.corpus_files(folder)) do
        local done, result = pcall(support.measurements, path)
        if done then
          assert.are.same({ "perf-stat", {} }, { result.meta.format, result.warnings }, path)
        else
          assert.matches("metric%-only.*do not match", tostring(result))
          refused = refused + 1
        end
      end
    end
    assert.are.equal(6, refused)
  end)

  corpus_it("gives the values that real files show", function()
    for _, case in ipairs {
      { "perf-text/hybrid-de-multiplexed.txt", "cpu_core/instructions/", 11012810078 },
      { "perf-text/hybrid-de-multiplexed.txt", "task-clock", 1.10101 },
      { "perf-text/v6.1-fr.txt", "msr/tsc/", 124074236 },
      { "perf-text/v6.1-interval-summary.txt", "page-faults", 56 },
      { "perf-text/v6.12-percpu.txt", "context-switches", 28 },
      { "perf-text/stalled-cycles.txt", "time", 18.005087828 },
      { "perf-csv/v6.1-de.csv", "task-clock", 0.05859 },
      { "perf-csv/v6.1-perthread.csv", "context-switches", 30 },
      { "perf-csv/v6.1-program-output.csv", "task-clock", 0.00173 },
      { "perf-json/v6.1-percore-term.json", "software/config=3,percore=1/", 35 },
      { "perf-json/v7.2-interval-summary.json", "page-faults", 59 },
    } do
      near(case[3], row(support.measurements(support.corpus(case[1])), { metric = case[2] }).value)
    end
  end)
end)
