-- Files as people have them give what clean ones do.
local moonstat = require "moonstat"
local support = require "support"

local read, values = support.read_text, support.values

local function column_of(cells, options, separator)
  local lines = { "name" .. (separator or ",") .. "x" }
  for index, cell in ipairs(cells) do
    lines[#lines + 1] = ('r%d%s"%s"'):format(index, separator or ",", cell)
  end
  return read(table.concat(lines, "\n") .. "\n", options)
end

describe("grouped digits", function()
  for name, case in pairs {
    commas = { { "1,234,567", "12", "-1,000.5" }, { 1234567, 12, -1000.5 } },
    spaces = { { "1 234", "12\u{A0}345\u{A0}678" }, { 1234, 12345678 } },
    apostrophes = { { "1'234", "7" }, { 1234, 7 } },
    lakhs = { { "12,34,567", "1,000" }, { 1234567, 1000 } },
    points = { { "1.234,5", "12,25" }, { 1234.5, 12.25 }, ";" },
    ["round points"] = { { "1.200", "900" }, { 1200, 900 }, ";" },
    exact = { { "9,007,199,254,740,993" }, { 9007199254740993 } },
  } do
    it(
      "are numbers: " .. name,
      function() assert.are.same(case[2], values(column_of(case[1], nil, case[3]), "x")) end
    )
  end

  it("are not seen in lists, versions and addresses", function()
    for _, cells in ipairs {
      { "1,2,3", "4,5,6" },
      { "1.2.3", "1.10.0" },
      { "192.168.100.200" },
      { "0,123,456" },
    } do
      assert.are.same(cells, values(column_of(cells), "x"))
    end
  end)

  it("are refused where 1,234 stands alone, until --decimal resolves it", function()
    local path = support.file 'benchmark,value\na,"1,234"\na,"2,500"\n'
    local refused = support.run("summary", path)
    assert.are.equal(2, refused.status)
    assert.matches(":2: '1,234' in column 'value' is ambiguous.*%-%-decimal", refused.stderr)
    assert.are.same({ 1234, 2500 }, values(support.read(path, { decimal = "." }), "value"))
    assert.are.same({ 1.234, 2.5 }, values(support.read(path, { decimal = "," }), "value"))
  end)
end)

describe("numbers with a unit", function()
  it("keep their digits if the unit is the same", function()
    local frame = column_of { "12 ms", "3.5ms", "NA", "0" }
    assert.are.same({ 12, 3.5, nil, 0 }, values(frame, "x"))
    assert.are.equal("ms", frame.meta.units.x)
    assert.are.same({ 3.5, 100 }, values(column_of { "3.5%", "100 %" }, "x"))
  end)

  it("are converted if it is not", function()
    local frame = column_of { "900 ms", "1.2 s", "7 µs" }
    assert.are.same({ 0.9, 1.2, 7e-6 }, values(frame, "x"))
    assert.are.equal("s", frame.meta.units.x)
  end)

  it("outrank the header's unit in measurements", function()
    local samples = support.measure_text "benchmark,time_ms\na,900 ms\na,1.2 s\n"
    assert.are.same({ 0.9, 1.2 }, values(samples, "value"))
    samples = support.measure_text "metric,value\ntime,12 ms\nmemory,3 MB\n"
    assert.are.same(
      { { 0.012, 3e6 }, { "s", "B" } },
      { values(samples, "value"), values(samples, "unit") }
    )
  end)

  it("agree across files", function()
    local paths = { support.file "a,t\nx,12 ms\n", support.file "a,t\nx,2 s\n" }
    assert.are.same({ 0.012, 2 }, values(support.read(paths), "t"))
  end)

  it("stay text where they are names, or of several kinds", function()
    for _, cells in ipairs {
      { "4KB", "64KB", "1MB" },
      { "2x", "4x" },
      { "1 s", "2 MB" },
      { "12", "13 ms" },
    } do
      assert.are.same(cells, values(column_of(cells), "x"))
    end
    support.raises(
      "mixes 'ms' and numbers without a unit",
      column_of,
      { "12", "13 ms" },
      { numbers = "x" }
    )
  end)

  it("have a non-numeric cell reported at its own line", function()
    local samples = support.measure_text "benchmark,time\na,12 ms\na,13 ms\na,timeout\na,14 ms\n"
    assert.are.same({ 0.012, 0.013, nil, 0.014 }, values(samples, "value"))
    assert.are.equal(4, samples.warnings[1].line)
  end)
end)

describe("a CI log", function()
  local PERF = "scripts/examples/perf/gzip-1.txt"
  local function stamped(content, stamp) return (content:gsub("[^\n]*\n", stamp .. "%0")) end

  for _, stamp in ipairs {
    "2026-03-02T09:00:00.1234567Z ",
    "2026-03-02T09:00:00.123456Z 01O ",
    "[2026-03-02T09:00:00.123Z] ",
    "[09:00:00] ",
    "09:00:00  ",
    "bench\tRun it\t2026-03-02T09:00:00.1234567Z ",
    "\27[90m2026-03-02T09:00:00+01:00\27[0m \27[1;32m",
  } do
    it("reads as the bare output does: " .. ("%q"):format(stamp), function()
      for _, path in ipairs { PERF, "scripts/examples/gbench/before.json" } do
        local log = support.measure_text(stamped(support.slurp(path), stamp))
        assert.are.equal(
          support.measurements(path):drop("file"):format "csv",
          log:drop("file"):format "csv"
        )
        assert.are.same({}, log.warnings)
      end
    end)
  end

  it("keeps its line numbers, however long it is", function()
    local rows = ("\27[1m1\27[0m,2\n"):rep(100000)
    local frame = read(stamped("a,b\n" .. rows .. "3\n", "[09:00:00] "))
    assert.are.same(
      { 100000, 100002 },
      { moonstat.stats.sum(frame:column "a"), frame.warnings[1].line }
    )
  end)

  it("shows its timestamps to a filter, and to a plugin that asks", function()
    local log = stamped("a,b\n1,2\n", "[09:00:00] ")
    assert.are.same(
      { 2 },
      values(read(log, { filter = function(line) return line:sub(12) end }), "b")
    )
    moonstat.register {
      name = "stamped",
      timestamps = true,
      detect = function(head) return head:find "^%[09:00:00%] stamped" end,
      read = function(source) return source:match { pattern = "^%[(.-)%]", fields = { "at" } } end,
    }
    assert.are.same({ "09:00:00" }, values(read "[09:00:00] stamped\n", "at"))
  end)

  it("is not seen in a table whose first column is a time", function()
    local frame = read "at,x\n2026-03-02T09:00:00Z,1\n2026-03-02T09:00:01Z,2\n"
    assert.are.equal("2026-03-02T09:00:01Z", frame[2].at)
  end)
end)

describe("JSON among other text", function()
  for _, path in ipairs { "gbench/before.json", "hyperfine/gzip-levels.json" } do
    local content = support.slurp("scripts/examples/" .. path)
    local clean = support.measure_text(content)

    it("is found in a program's output: " .. path, function()
      local found = support.measure_text(
        'make: "all" is up to date\n[INFO] go\n' .. content .. "\n[INFO] done\n"
      )
      assert.are.same({ values(clean, "value"), {} }, { values(found, "value"), found.warnings })
    end)

    it("gives a run for each document: " .. path, function()
      local twice = support.measure_text(content .. "again\n" .. content)
      assert.are.same(values(clean:concat(clean), "value"), values(twice, "value"))
      assert.are_not.equal(twice[1].run, twice[#clean + 1].run)
    end)
  end

  it("keeps the whole records of a last document that is cut", function()
    local frame = read '[{"n":1}][{"n":2}]\n[{"n":3},\n{"n":'
    assert.are.same({ { 1, 2, 3 }, 3 }, { values(frame, "n"), frame.warnings[1].line })
  end)
end)

describe("results below other output", function()
  local function same_as_alone(path, before, after)
    local found = support.measure_text(before .. support.slurp(path) .. (after or ""))
    assert.are.equal(
      support.measurements(path):drop("file"):format "csv",
      found:drop("file"):format "csv"
    )
    assert.are.same({}, found.warnings)
  end
  local HYPERFINE = "command,mean,stddev,median,user,system,min,max\nls,2,0.5,2,1,1,1,3\n"

  it("are found however far down, in any form", function()
    local long = ("compiling something\n"):rep(9000)
    same_as_alone("scripts/examples/hyperfine/gzip-levels.json", long, "done\n")
    same_as_alone("scripts/examples/perf/gzip-1.txt", long)
    same_as_alone(support.file(HYPERFINE), long)
  end)

  it("go to their tool's plugin, not to that of plain tables", function()
    same_as_alone(support.file(HYPERFINE), "+ make\nBuilding, please wait\n")
    same_as_alone("scripts/examples/spec/native.csv", "+ make\nBuilding, please wait\n")
  end)

  it("keep their line numbers, and lose colours that start late", function()
    local frame = support.measure_text(
      ("compiling something\n"):rep(9000) .. HYPERFINE .. "\27[1mcat,5,0,5,1,1,5,5\27[0m\nls,1\n"
    )
    assert.are.same({ "cat", 9004 }, { frame[#frame].benchmark, frame.warnings[1].line })
  end)

  it("may be JSON below a stray quote, or JSON Lines", function()
    assert.are.same({ 1, 2 }, values(read 'a 5" disk\n[{"n":1},{"n":2}]\n', "n"))
    local frame = read 'make\n{"n":1}\n{"n":2}\ndone\n'
    assert.are.same({ { 1, 2 }, {} }, { values(frame, "n"), frame.warnings })
  end)

  it(
    "may be below a title that has a comma",
    function()
      assert.are.same({ 1, 2 }, values(read "Results for May, 2024\nname,time\na,1\na,2\n", "time"))
    end
  )
end)

describe("joined files", function()
  it("may each have a byte-order mark", function()
    for _, content in ipairs { "a,n\nx,1\n", '{"n":1}\n', '[\n{"n":1}\n]\n' } do
      local frame = read(("\u{FEFF}" .. content):rep(2))
      assert.are.same({ { 1, 1 }, {} }, { values(frame, "n"), frame.warnings })
    end
  end)
end)

describe("names that look like quantities", function()
  it("stay as they are if they are shapes, addresses or versions", function()
    assert.are.same({ "128,256,512", "64,128" }, values(column_of { "128,256,512", "64,128" }, "x"))
    local addresses = { "192.168.100.200", "10.100.100.101" }
    assert.are.same(addresses, values(column_of(addresses, { decimal = "," }, ";"), "x"))
    assert.are.same({ "3.10", "3.1" }, values(read "go_version,t\n3.10,1\n3.1,2\n", "go_version"))
  end)

  it("stay as they are if they are parameters", function()
    local samples =
      support.measure_text "model,timeout,size,time\n7B,10s,100MB,1\n13B,500ms,1GB,2\n"
    assert.are.same({ "model", "timeout", "size" }, samples.meta.parameters)
    assert.are.same(
      { "13B", "500ms", "1GB" },
      { samples[2].model, samples[2].timeout, samples[2].size }
    )
  end)

  it("are not changed in silence", function()
    assert.matches("'x' is read as numbers in 's'", column_of({ "900 ms", "2 s" }).notes[1].message)
    assert.matches("'0,1' is read as a decimal", column_of({ "0,1", "2,3" }).notes[1].message)
  end)

  it(
    "are not taken for a log's timestamps if nothing follows them",
    function() assert.are.equal(2, #read "1\t2\t2026-03-02T09:00:00Z\n3\t4\t2026-03-02T09:00:01Z\n") end
  )
end)

describe("a last line with no newline", function()
  it("is pointed out if it ends in a digit", function()
    local frame = read "a,b\n1,20\n2,31"
    assert.matches("'31' is taken as complete", frame.notes[1].message)
    assert.are.same({}, read("a,b\n1,x\n2,y").notes)
  end)
end)

describe("text that looks like a formula", function()
  it("comes back from our CSV as it was", function()
    local texts = { "-O2", "=1+1", "'=1", "'tis", "@x", "-" }
    local rows = {}
    for index, text in ipairs(texts) do
      rows[index] = { ["-name"] = text, n = index }
    end
    local written = moonstat.frame(rows):format "csv"
    assert.not_matches("%f[^\n\0][=+@-][^,]", written)
    assert.are.same(texts, values(read(written), "-name"))
  end)
end)
