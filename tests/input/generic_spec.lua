-- The generic readers measure only what was measured, and name the files that they cannot read.
local support = require "support"

local measure, values = support.measure_text, support.values

local function metrics_of(frame) return values(frame:select("metric"):distinct(), "metric") end

describe("lists of numbers", function()
  it("are samples, unless they are a shape", function()
    local frame =
      measure '[{"name":"x","shape":[2,3],"times_ms":[1.5,2.5,null]},{"name":"y","shape":[4,3],"times_ms":[4]}]'
    assert.are.same({ "name", "shape" }, frame.meta.parameters)
    local present = frame:where "value"
    assert.are.same({ 0.0015, 0.0025, 0.004 }, values(present, "value"))
    assert.are.same({ "x", "x", "y" }, values(present, "name"))
  end)

  it("make parameters of the whole numbers beside them", function()
    local frame =
      measure '[{"files":10,"errors":0,"timings":[1.5,2.5]},{"files":20,"errors":1,"timings":[3.5,4.5]}]'
    assert.are.same({ "files" }, frame.meta.parameters)
    assert.are.same(
      { 3.5, 4.5 },
      values(frame:where "files == 20 and metric == 'timings'", "value")
    )
  end)

  it("are columns along a list of rising whole numbers", function()
    local frame = measure '{"keys":[10,50,100],"time":[0.5,0.25,2.5]}'
    assert.are.same({ "keys" }, frame.meta.parameters)
    assert.are.same({ 0.25 }, values(frame:where "keys == 50 and metric == 'time'", "value"))
    assert.are.same({}, measure('{"time_ms":[1,2,3],"rss_kb":[4,5,9]}').meta.parameters)
  end)

  it("may be the members of one object, or a column `value`", function()
    local frame = measure '{"sort":[1.2,1.3],"hash":[2.1]}'
    assert.are.same(
      { { "sort", "sort", "hash" }, { 1.2, 1.3, 2.1 } },
      { values(frame, "metric"), values(frame, "value") }
    )
    assert.are.same({ 1.5, 2 }, values(measure '[{"benchmark":"a","value":[1.5,2]}]', "value"))
  end)
end)

describe("numbers that measure nothing", function()
  it("are no metrics", function()
    local frame = measure(
      "sent,request_id,gpu_id,statusCode,start_time,createdAt,latency_ms\n"
        .. "2026-01-01 10:00:00,1,0,200,1798275749,1798275749000,5\n"
        .. "2026-01-01 10:00:01,2,0,500,1798275750,1798275750000,6\n"
    )
    assert.are.same(
      { { "latency" }, { "gpu_id", "statusCode" } },
      { metrics_of(frame), frame.meta.parameters }
    )
  end)

  it("are told from durations that are as large", function()
    local function table_of(time)
      return measure(
        "time,rate\n"
          .. table.concat(support.list_of(12, function(row) return time(row) .. ",1\n" end))
      )
    end
    assert.are.same({ "rate" }, metrics_of(table_of(function(row) return 1798275749 + row end)))
    assert.are.same(
      { "time", "rate" },
      metrics_of(table_of(function(row) return 1798275749 + row % 5 end))
    )
    assert.are.same({ "start", "end_time" }, metrics_of(measure "start,end_time\n12,15\n"))
  end)
end)

describe("nested records", function()
  local RUNS = '[{"cpus_seen":8,%s"runs":[{"values":[0.1,0.2]}]}]'

  it("are refused where only metadata would be measured", function()
    local message = support.raises("'runs' holds nested records", measure, RUNS:format "")
    assert.matches("the other numbers are 'cpus_seen'.*moonstat new plugin", message)
    assert.are.same({ 8 }, values(measure(RUNS:format "", { param = {} }), "value"))
    assert.are.same({ 8 }, values(measure(RUNS:format "", { metric = "cpus_seen" }), "value"))
  end)

  it("get a note beside a result", function()
    local frame = measure(RUNS:format '"time_s":2,')
    assert.are.same({}, frame.meta.parameters)
    assert.matches("nested records", frame.notes[1].message)
  end)
end)

describe("a known file that is not read", function()
  it("is named, with the way to convert it", function()
    support.raises("this is a Parquet file", support.read_text, "PAR1\21\4\0\0")
    support.raises("nsys export", support.read, support.file("\0\1\2", "run.nsys-rep"))
    local log = "#[Histogram log format version 1.3]\n"
    support.raises("this is an HdrHistogram log", measure, log)
  end)
end)

describe("the user's spellings of a missing cell", function()
  it("apply to CSV and JSON", function()
    for _, content in ipairs {
      "run,time_s\n1,1.5\n2,timeout\n3,-1\n",
      '[{"time_s":1.5},{"time_s":"timeout"},{"time_s":-1}]',
    } do
      local frame = measure(content, { missing = { "timeout", "-1" } })
      assert.are.same({ { 1.5 }, {} }, { values(frame:where "value", "value"), frame.warnings })
    end
  end)
end)

describe("a tool's JSON", function()
  local PROFILE = '{"nodes":[{"id":1,"callFrame":{"functionName":"f"},"hitCount":2}],'
    .. '"startTime":0,"endTime":9,"samples":[1,1],"timeDeltas":[1,3]}'

  it("has the same tables as any other, and the same main one", function()
    local nodes = support.read_text(PROFILE)
    assert.are.same({ "cpuprofile", { 2 } }, { nodes.meta.format, values(nodes, "hitCount") })
    assert.are.same({ 1, 3 }, values(support.read_text(PROFILE, { table = "timeDeltas" }), "value"))
    support.raises("unknown table 'stack'", support.read_text, PROFILE, { table = "stack" })
    local asv =
      support.read_text '{"commit_hash":"ab","date":1,"params":{},"requirements":{},"results":{"time_a":0.5}}'
    assert.are.same({ "asv", { 0.5 } }, { asv.meta.format, values(asv, "results.time_a") })
  end)
end)

describe("a document with several lists", function()
  it("says which one is measured", function()
    local frame = measure '{"read":[{"time_s":1},{"time_s":2}],"write":[{"time_s":3}]}'
    assert.are.same({ 1, 2 }, values(frame, "value"))
    assert.matches("only the table 'read' is measured.*'write'", frame.notes[1].message)
  end)
end)

describe("whole numbers that were swept", function()
  local function parameters_of(header, cells, line)
    local function row(index) return (line or "%d,%s\n"):format(cells[index], index + 0.5) end
    return measure(header .. "\n" .. table.concat(support.list_of(#cells, row))).meta.parameters
  end

  it("are parameters, whatever their name", function()
    assert.are.same({ "digits" }, parameters_of("digits,time_ms", { 100, 110, 120, 130 }))
    assert.are.same({ "digits" }, parameters_of("digits,time_ms", { 1, 10, 100, 1000 }))
    assert.are.same({ "tile" }, parameters_of("tile,time_ms", { 8, 8, 8, 32, 32, 32, 12, 12 }))
  end)

  it("are told from counts that were measured, and from the numbers of repeats", function()
    assert.are.same({}, parameters_of("visited,time_ms", { 100, 113, 120, 130 }))
    assert.are.same({}, parameters_of("visited,time_ms", { 90, 90, 90, 90, 90, 97, 97 }))
    assert.are.same({}, parameters_of("attempt,time_ms", { 1, 2, 3, 1, 2, 3 }))
    assert.are.same({}, parameters_of("step,time_ms", { 100, 200, 300, 400 }))
    local rows = "1,70,0.5\n2,95,0.7\n"
    assert.are.same({}, measure("seed,edges,time_ms\n" .. rows:rep(3)).meta.parameters)
    assert.are.same({}, measure("time_ms,pages\n" .. ("1.5,70\n1.6,95\n"):rep(3)).meta.parameters)
  end)

  it("are found in each of many small files", function()
    local folder = support.folder()
    for index = 1, 6 do
      local steps = index == 1 and "3,1\n9,2\n4,3\n5,4\n" or "10,1\n20,2\n30,3\n40,4\n"
      support.write(("%s/%d.csv"):format(folder, index), "digits,time_ms\n" .. steps)
    end
    local rows = support.measurements(folder):where "digits == 40"
    assert.are.same({ 0.004, 0.004, 0.004, 0.004, 0.004 }, values(rows, "value"))
  end)
end)

describe("a list of results in each record", function()
  it("gives the rows, under the record's settings", function()
    local frame = measure [[
      [{"host":"a","shards":2,"results":[{"name":"get","time_ms":1.5},{"name":"put","time_ms":4}]},
       {"host":"b","shards":2,"results":[]},
       {"host":"a","shards":4,"results":[{"name":"get","time_ms":0.5}]}]
    ]]
    assert.are.same({ "shards", "host", "name" }, frame.meta.parameters)
    assert.are.same({ 0.0015, 0.004, 0.0005 }, values(frame, "value"))
    assert.are.same({ 2, 2, 4 }, values(frame, "shards"))
  end)
end)

describe("JSON in a cell", function()
  it("is a setting if it is an object, or if rows share it", function()
    local frame = measure 'options,ticks\n"{""k"":1}",5\n"{""k"":2}",9\n'
    assert.are.same({ "options" }, frame.meta.parameters)
    frame = measure '[{"in":[[2],[3]],"time":1},{"in":[[2],[3]],"time":2},{"in":[[4]],"time":9}]'
    assert.are.same({ "in" }, frame.meta.parameters)
  end)
end)

describe("reports in the blocks of a Markdown page", function()
  local function block(name, time) return ("```\n%s-8 \t 10\t %d ns/op\n```\n"):format(name, time) end

  it("are kept apart by the titles that differ", function()
    local function pair(first, second)
      return "### small\nOutput:\n"
        .. block("BenchmarkA", first)
        .. "### large\nOutput:\n"
        .. block("BenchmarkA", second)
    end
    local page = "# Results\n## old\n" .. pair(1, 2) .. "## new\n" .. pair(3, 4)
    local frame = measure(page)
    assert.are.same(
      { "old / small", "old / large", "new / small", "new / large" },
      values(frame, "section")
    )
    assert.are.same(
      { 3e-9 },
      values(measure(page, { where = "section == 'new / small'" }), "value")
    )
  end)

  it("need no section if their names differ, or their titles do not", function()
    assert.is_false(
      measure("## a\n" .. block("BenchmarkA", 1) .. "## b\n" .. block("BenchmarkB", 2)):has "section"
    )
    assert.is_false(
      measure("## a\n" .. block("BenchmarkA", 1) .. block("BenchmarkA", 2)):has "section"
    )
  end)
end)

describe("no-break spaces", function()
  it("are spaces in a tool's report, and stay in a plain table", function()
    local frame = measure((("test a ... bench:  1,200 ns/iter (+/- 5)\n"):gsub(" ", "\u{A0}")))
    assert.are.same({ "libtest", 1.2e-6 }, { frame.meta.format, frame[1].value })
    assert.are.same({ "a\u{A0}b" }, values(support.read_text "name,time\na\u{A0}b,1\n", "name"))
  end)
end)

describe("a printed table whose only numbers are counts of runs", function()
  it(
    "is refused",
    function()
      support.raises(
        "no column holds numbers",
        measure,
        "| index | name | Samples |\n|--|--|--|\n| 0 | a | 7 |\n| 1 | b | 9 |\n",
        { from = "text-table" }
      )
    end
  )
end)
