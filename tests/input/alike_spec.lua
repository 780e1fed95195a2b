-- A folder of small files gives what its files give when each is read alone.
local moonstat = require "moonstat"
local support = require "support"

---Writes the files, and checks the folder against its files, as tables and as measurements.
local function check(contents, extension, options)
  local folder, paths = support.folder(), {}
  for index, content in ipairs(contents) do
    paths[index] = ("%s/%d.%s"):format(folder, index, extension)
    support.write(paths[index], content)
  end
  for _, read in ipairs { support.read, support.measurements } do
    local rows, warnings, notes = {}, {}, {}
    for _, path in ipairs(paths) do
      local alone = read(path, options)
      for row in alone:rows() do
        row.file = path
        rows[#rows + 1] = row
      end
      table.move(alone.warnings, 1, #alone.warnings, #warnings + 1, warnings)
      table.move(alone.notes, 1, #alone.notes, #notes + 1, notes)
    end
    local together = read(folder, options)
    assert.is_true(#rows >= #contents)
    assert.are.same(rows, support.rows(together))
    assert.are.same(warnings, together.warnings)
    assert.are.same(notes, together.notes)
  end
end

---Each odd file in turn, among ordinary ones.
local function among(ordinary, odd, extension, options)
  for _, content in ipairs(odd) do
    check(
      { ordinary(1), ordinary(2), content, ordinary(3), content, ordinary(4) },
      extension,
      options
    )
    check({ content, ordinary(1), ordinary(2) }, extension, options)
  end
end

describe("a folder of small files", function()
  local HEADER = "benchmark,threads,time_ms,bytes\n"
  local function table_of(number)
    return HEADER .. ("a,1,%d.5,10\nb,2,7.25,%d\n"):format(number, number)
  end

  it(
    "reads CSV of any header, dialect or damage as it would alone",
    function()
      among(table_of, {
        "benchmark,threads,time_us,bytes\na,1,1500.5,10\n",
        "benchmark,bytes,time_ms,threads\na,10,1.5,4\n",
        "benchmark;threads;time_ms;bytes\na;1;1,5;10\n",
        (table_of(5):gsub("\n", "\r\n")),
        HEADER .. "a,1,1.5,10\nb,2\nc,3,2.5,11\n",
        HEADER .. "a,1,1.5,10\nb,2,2.5,1",
        HEADER .. "a,1,1.5,\nb,2,2.5,\n",
        HEADER .. "a,1,nan,10\nb,2,2.5,11\n",
        HEADER .. "a,1,-1.0,10\nb,2,2.5,11\n",
        HEADER .. "a,1,1.5,10\nb,1,2.5,10\nTotal,1,4.0,20\n",
        HEADER .. "a,1,1.5,10\nSegmentation fault (core dumped)\n",
        '{"benchmark":"a","time_ms":1.5}\n{"benchmark":"b","time_ms":2.5}\n',
      }, "csv")
    end
  )

  it("gives each Go file its own settings, suffixes, units and failures", function()
    local HEAD = "goos: linux\npkg: a\n"
    local function results(name, unit)
      return ("Benchmark%s \t10\t5 %s\t3 B/op\n"):format(name, unit or "ns/op"):rep(2)
    end
    local function ordinary(number)
      return ("%scommit: c%d\n"):format(HEAD, number // 2) .. results("A/n=v" .. number .. "-8")
    end
    among(ordinary, {
      results "A/n=v1-8",
      HEAD .. results "A/x-8" .. results "B" .. results "C",
      HEAD .. results("A-8", "sec/op"),
      HEAD .. "Unit B/op better=higher\n" .. results "A-8",
      HEAD .. "n: many\n" .. results "A-8",
      HEAD .. results "A-8" .. "pkg: b\n" .. results "A-8" .. "note: last\n",
      HEAD .. results "A-8" .. "--- FAIL: BenchmarkB\nFAIL\n",
      HEAD .. results "A-8" .. "BenchmarkB-8 \thello\n  10\t7 ns/op\n",
      HEAD .. results "A-8" .. "BenchmarkB-8 \t10\t5 ns/op\t3 B\n",
      HEAD .. results "A-8" .. "BenchmarkB-8 \t10\t-5 ns/op\n",
      HEAD .. results "A-8" .. "panic: oh\n",
    }, "txt")
  end)

  it("adds up each file of perf stat by itself", function()
    local function run(command, rows)
      local text =
        "\n Performance counter stats for '%s':\n\n%s\n       0.501234567 seconds time elapsed\n\n"
      return text:format(command, "              1.25 msec task-clock\n" .. rows)
    end
    local function ordinary(number)
      return run("a" .. number, "             1," .. number .. "00      cycles\n")
    end
    among(ordinary, {
      ordinary(5) .. ordinary(6),
      run("b", "     <not counted>      cycles\n"),
      run("b", "                 7      cycles\n                 8      cycles\n"),
      run("b", "                 7      cycles         (50.00%)\n"),
      run("b", "                 7      cycles\nhello\n"),
      (run("b", "             1.500      cycles\n"):gsub("1%.25", "1,25"):gsub("0%.501", "0,501")),
    }, "txt")
  end)

  it("decides each file's decimal mark", function()
    local function ordinary(number) return ("name;time\na;%d.5\nb;2.25\n"):format(number) end
    among(ordinary, { "name;time\na;900\nb;1.200\n", "name;time\na;1,5\n" }, "csv")
  end)

  it(
    "applies a condition",
    function() check(support.list_of(5, table_of), "csv", { where = "threads == 2" }) end
  )

  it("reads JSON records, in lines or in an array", function()
    local function lines(number) return ('{"name":"a","time":%d.5}\n'):format(number):rep(2) end
    among(
      lines,
      { '{"name":"a","cycles":3}\n{"name":"a","cycles":4}\n', lines(9) .. '{"name":\n' },
      "jsonl"
    )
    local function array(number) return ('[{"name":"a","time":%d.5}]\n'):format(number) end
    among(array, { array(8) .. array(9), '[{"name":"a","time":1.5},{"na' }, "json")
  end)

  it("lets a plugin choose its pattern by the file, and look at each file's rows", function()
    moonstat.register {
      name = "took",
      read = function(source)
        local fields = { "benchmark", source.head:find "ms\n" and "time (ms)" or "time (us)" }
        return source:match { pattern = "^(%S+) took (%S+) .s$", fields = fields }
      end,
    }
    local function log(number) return ("a took %d ms\n"):format(number) end
    among(log, { "a took 7 us\n", "a took 7 ms\noops\n" }, "log", { from = "took" })
    moonstat.register {
      name = "took",
      read = function(source)
        local frame =
          source:match { pattern = "^(%S+) took (%S+) ms$", fields = { "benchmark", "time" } }
        if #frame > 1 then source:warn(2, "a second result") end
        return frame
      end,
    }
    among(log, { log(8) .. log(9) }, "log", { from = "took" })
  end)

  it("starts each file without the context of the one before", function()
    moonstat.register {
      name = "blocks",
      read = function(source)
        return source:match {
          rules = {
            { pattern = "^# (%a+)", context = { "benchmark" }, count = "run" },
            { pattern = "^(%d+)$", fields = { "value" } },
          },
        }
      end,
    }
    local function log(number) return ("# a\n%d\n# b\n2\n# c\n"):format(number) end
    among(log, { "7\n# a\n8\n" }, "log", { from = "blocks" })
  end)

  it("is parsed in two calls of the core", function()
    local core, folder, calls = require "moonstat.core", support.folder(), 0
    for number = 1, 20 do
      support.write(("%s/%d.csv"):format(folder, number), table_of(number))
    end
    local scan = core.scan
    finally(function() core.scan = scan end)
    function core.scan(...)
      calls = calls + 1
      return scan(...)
    end
    assert.are.equal(80, #support.measurements(folder))
    assert.are.equal(2, calls)
  end)

  it("keeps the spelling of numbers in a column that is text elsewhere", function()
    local folder = support.folder()
    for number, cell in ipairs { "1.10", "1.20", "1.30", "next" } do
      support.write(("%s/%d.csv"):format(folder, number), ("release,time\n%s,1\n"):format(cell))
    end
    assert.are.same(
      { "1.10", "1.20", "1.30", "next" },
      support.values(support.read(folder), "release")
    )
  end)
end)

describe("tables that were joined in one file", function()
  local FIRST = "benchmark,time_ms\na,10\na,10\n"

  it("are refused at a header that differs", function()
    for _, second in ipairs {
      "benchmark,time_us\na,10000\n",
      "time_ms,benchmark\n10,a\n",
      "benchmark,cycles\na,5\n",
      "name,time (s)\na,0.01\n",
    } do
      support.raises(":4: a second header", support.measure_text, FIRST .. second)
      support.raises(
        ":4: a second header",
        support.read_text,
        FIRST .. second,
        { columns = { "time_ms" } }
      )
    end
    support.raises(
      ":5: a second header",
      support.read_text,
      FIRST .. "a,timeout\nbenchmark,time_us\na,1\n"
    )
  end)

  it("are one table under the same header", function()
    local frame = support.measure_text(FIRST .. FIRST)
    assert.are.same({ 0.01, 0.01, 0.01, 0.01 }, support.values(frame, "value"))
    assert.are.same({}, frame.warnings)
  end)

  it("keep their own units in JSON Lines", function()
    local frame = support.measure_text '{"name":"a","time_ms":10}\n{"time_us":10000,"name":"a"}\n'
    assert.are.same({ 0.01, 0.01 }, support.values(frame:where "value", "value"))
  end)
end)

describe("a condition on a tool's table", function()
  it("applies to measurements that the plugin has built", function()
    moonstat.register {
      name = "built",
      read = function(source)
        local results = source:csv {}
        local measurements = source:measurements(results, { metrics = { "time", "bytes" } })
        return { main = "results", results = results, measurements = measurements }
      end,
    }
    local content = "benchmark,iterations,time,bytes\na,5,1,2\na,50,3,4\nb,20,5,6\n"
    local options = { from = "built", where = "iterations > 10 and value < 6" }
    local values = support.values(support.measure_text(content, options), "value")
    table.sort(values)
    assert.are.same({ 3, 4, 5 }, values)
  end)
end)
