local support = require "support"

local corpus_it = support.with_corpus(it, pending)
local read, measure = support.read_text, support.measure_text
local values, row, near = support.values, support.row, support.near

local TRACE_HEADER = "Start (ns),End (ns),Duration (ns),DurChild (ns),DurNonChild (ns),Name,"
  .. "PID,TID,Lvl,NumChild,RangeId,ParentId,RangeStack,NameTree\n"
local TRACE = TRACE_HEADER
  .. [[
100,900,800,500,300,:step,7,8,0,2,1,None,:1,:step
200,400,200,0,200,None,7,8,1,0,2,1,:1:2,--None
500,800,300,0,300,007,7,8,1,0,3,1,:1:3,--007
100,700,600,0,600,step,9,9,0,0,4,,:4,step
]]

local TIMES = "Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),"
local KERNELS = TIMES .. 'Name\n100.0,60,3,20.0,15.0,10,35,13.2,"scale<int, 2>(int *)"\n'
local CALLS = TIMES:gsub("Instances", "Num Calls") .. "Name\n100.0,8,1,8.0,8.0,8,8,0.0,cudaFree\n"

local COLUMNS = [[
 Time (%)  Total Time (ns)  Instances  Avg (ns)   Style     Range
 --------  ---------------  ---------  --------  --------  --------
     75.0        3,000,000      2,000   1,500.0  PushPop   :a  b
     25.0        1,000,000      1,000   1,000.0  PushPop   007
]]

local function processing(report)
  return ("Processing [run.sqlite] with [/opt/nsys/reports/%s.py]... \n"):format(report)
end

local function skipped(report) return processing(report) .. "SKIPPED: run.sqlite has no data.\n\n" end

local function clean(frame)
  assert.are.same({}, frame.warnings)
  assert.are.same({}, frame.notes)
  assert.are.equal("nsys", frame.meta.format)
  return frame
end

local function warned_lines(frame)
  local lines = {}
  for index, warning in ipairs(frame.warnings) do
    lines[index] = warning.line
  end
  return lines
end

describe("nsys report files", function()
  it("keep names as text, and take None for missing only outside them", function()
    for _, text in ipairs { TRACE, (TRACE:gsub(",", "\t")), (TRACE:gsub("\n", "\r\n")) } do
      local frame = clean(read(text))
      assert.are.equal("nvtx_pushpop_trace", frame.meta.table)
      assert.are.same({ ":step", "None", "007", "step" }, values(frame, "Name"))
      assert.are.same({ nil, 1, 1 }, { frame[1].ParentId, frame[2].ParentId, frame[3].ParentId })
      assert.is_nil(frame[4].ParentId)
    end
  end)

  it("are read as JSON, with every notation for null and an escaped unit", function()
    local record =
      '{"Start (\\u03bcs)":1,"Duration (\\u03bcs)":%s,"Name":%s,"ParentId":%s,"RangeStack":":1"}'
    local text = ("[%s,%s,%s,%s]"):format(
      record:format(1.5, '"a\\":"', '"None"'),
      record:format(2, '"None"', '""'),
      record:format(3, "12", "null"),
      record:format(4, '"b"', 3)
    )
    local frame = clean(read(text))
    assert.are.same({ 'a":', "None", "12", "b" }, values(frame, "Name"))
    assert.are.same({ [4] = 3 }, values(frame, "ParentId"))
    near(1.5e-6, measure(text)[1].value)
  end)

  it("are named by header, first rows and file name", function()
    assert.are.equal("cuda_gpu_kern_sum", read(KERNELS).meta.table)
    assert.are.equal("cuda_api_sum", read(CALLS).meta.table)
    assert.are.equal("osrt_sum", read((CALLS:gsub("cudaFree", "poll"))).meta.table)
    local path = support.file(KERNELS:gsub("Name", "Range"), "my_run_nvtxsesum.csv")
    assert.are.equal("nvtx_startend_sum", support.read(path).meta.table)
  end)

  it("warn of a malformed row with its line", function()
    local frame = read(TRACE .. "1,2,x,0,1,a,7,8,0,0,5,,:5,a\n1,2\n")
    assert.are.equal(4, #frame)
    assert.are.same({ 6, 7 }, warned_lines(frame))
  end)

  it("are not detected in other tables", function()
    assert.are.equal("csv", read("Name,Total Time (ns),StdDev\na,1,2\n").meta.format)
    assert.are.equal("json", read('[{"Name":"a","Total Time (ns)":1}]').meta.format)
    support.raises("no report of nsys stats", read, "a,b\n1,2\n", { from = "nsys" })
  end)

  it("are not detected by a line that only resembles a title", function()
    for _, text in ipairs {
      "** Level 0 read latency histogram (micros):\n",
      "** Level 0 (micros):\nCount,StdDev\nmany,few\n",
      "** Blocks (check_sum):\n",
      "Processing [run.sqlite] with [/opt/reports/nvtx_sum.py] to [run_nvtx_sum.csv]... PROCESSED\n",
    } do
      local is_read, frame = pcall(read, text)
      assert.is_false(is_read and frame.meta.format == "nsys", text)
    end
  end)

  it("may continue with a second report far beyond the head", function()
    local long = TRACE_HEADER .. ("1,2,1,0,1,a,7,8,0,0,5,,:5,a\n"):rep(5000) .. "\n"
    for _, text in ipairs {
      long .. KERNELS,
      processing "nvtxpptrace" .. long .. processing "gpukernsum" .. KERNELS,
    } do
      assert.are.equal(5000, #clean(read(text, { columns = { "Name" } })))
      assert.are.equal(1, #clean(read(text, { table = "cuda_gpu_kern_sum" })))
    end
  end)

  it("include the example, whose ranges add up", function()
    local frame = clean(support.read "scripts/examples/nsys/pipeline_nvtx_pushpop_trace.csv")
    assert.are.equal(41, #frame)
    for range in frame:rows() do
      local children = 0
      for child in frame:where("ParentId == " .. range.RangeId):rows() do
        children = children + child["End (ns)"] - child["Start (ns)"]
      end
      assert.are.equal(children, range["Duration (ns)"] - range["DurNonChild (ns)"])
    end
  end)
end)

describe("nsys columns", function()
  it("lose their thousands commas, and names keep their spaces", function()
    local frame = clean(read(COLUMNS))
    assert.are.same({ 3000000, 1000000 }, values(frame, "Total Time (ns)"))
    assert.are.same({ ":a  b", "007" }, values(frame, "Range"))
  end)

  it("follow the locale's separators", function()
    local swapped = COLUMNS:gsub("[.,]", { ["."] = ",", [","] = "." })
    for _, text in ipairs { swapped, (COLUMNS:gsub(",", "’")) } do
      local frame = clean(read(text))
      assert.are.same({ 2000, 1000 }, values(frame, "Instances"))
      assert.are.same({ 1500, 1000 }, values(frame, "Avg (ns)"))
    end
  end)

  it("are counted in characters", function()
    local frame = clean(read [[
 Range   Total Proj Time (ns)  Range Instances
 ------  --------------------  ---------------
 größ …                 1,200                3
]])
    assert.are.same(
      { Range = "größ …", ["Total Proj Time (ns)"] = 1200, ["Range Instances"] = 3 },
      frame[1]
    )
  end)

  it("may have bars", function()
    local frame = clean(read [[
+---------+-----------------+-----------+---------+--------------+
| Time(%) | Total Time (ns) | Instances | Average |     Name     |
+---------+-----------------+-----------+---------+--------------+
|   100.0 |           4,000 |         2 | 2,000.0 | operator|(i… |
+---------+-----------------+-----------+---------+--------------+
]])
    assert.are.equal(1, #frame)
    assert.are.same({ "operator|(i…", 2000 }, { frame[1].Name, frame[1].Average })
  end)

  it("warn of rows that do not fit, and keep those that follow", function()
    local last = COLUMNS:match "[^\n]*\n$"
    local frame = read(
      COLUMNS
        .. "some output of the program itself\n"
        .. last:gsub("1,000,000", "1,000,0x0")
        .. "\n"
        .. last
        .. last:sub(1, 22)
    )
    assert.are.equal(3, #frame)
    local lines = warned_lines(frame)
    table.sort(lines)
    assert.are.same({ 5, 6, 9 }, lines)
  end)
end)

describe("nsys logs", function()
  local LOG = "size,time\n1,2\nNOTICE: Existing SQLite export found: run.sqlite\n"
    .. "        It is assumed, for now, to be current.\n\n"
    .. skipped "osrt_sum"
    .. (processing "gpukernsum" .. KERNELS .. "\n")
    .. (processing "nvtx_pushpop_trace" .. TRACE .. "\nall done\n")

  it("have a table for each report, and the first with rows is the main one", function()
    assert.are.equal("cuda_gpu_kern_sum", clean(read(LOG)).meta.table)
    assert.are.equal(4, #clean(read(LOG, { table = "nvtx_pushpop_trace" })))
    assert.are.equal(1, #clean(read(LOG, { table = "gpukernsum" })))
    assert.are.equal(0, #read(LOG, { table = "osrt_sum" }))
  end)

  it("place a warning on the log's own line", function()
    local damaged = LOG:gsub("500,800", "500,8x0")
    assert.are.same({ 17 }, warned_lines(read(damaged, { table = "nvtx_pushpop_trace" })))
  end)

  it("make a table of an unknown report in any format, but not of the program's output", function()
    for _, report in ipairs {
      "Queue,Depth\nq,1200\n",
      '[\n  {\n    "Queue": "q",\n    "Depth": 1200\n  }\n]\n',
      '[{"Queue":"q","Depth":1200}]\n',
      "\n ** Queues (my_sum):\n\n Queue  Depth\n -----  -----\n q      1,200\n",
    } do
      local text = skipped "nvtx_sum" .. "a,b\n1,2\n" .. processing "my_sum" .. report .. "\nbye\n"
      local frame = clean(read(text))
      assert.are.same({ "my_sum", "measurements" }, frame.meta.tables)
      assert.are.same({ { Queue = "q", Depth = 1200 } }, support.rows(frame))
    end
  end)

  it("warn of a report that is lost with its header", function()
    local damaged = processing "nvtx_sum" .. COLUMNS:gsub("  Instances ", " and Instances")
    assert.are.same({ 2 }, warned_lines(read(damaged .. "\n" .. LOG)))
  end)

  it("keep a report that is repeated", function()
    local text = processing "nvtx_sum" .. COLUMNS .. "\n" .. processing "nvtx_sum" .. COLUMNS
    assert.are.equal(2, #read(text, { table = "nvtx_sum_2" }))
    assert.are.equal(4, #measure(text, { where = "statistic == 'mean'" }))
  end)

  it("are empty, with a note, if every report was skipped", function()
    for _, get in ipairs { read, measure } do
      local frame = get(skipped "nvtx_sum" .. skipped "osrt_sum")
      assert.are.equal(0, #frame)
      assert.matches("nothing was recorded", frame.notes[1].message)
    end
  end)

  it("separate their reports' series, and take conditions on their columns", function()
    local frame = measure(LOG)
    assert.are.same({ "report" }, frame.meta.parameters)
    near(300e-9, row(frame, { report = "nvtx_pushpop_trace", benchmark = "007" }).value)
    assert.are.same({ "step", "step" }, values(measure(LOG, { where = "Lvl == 0" }), "benchmark"))
  end)
end)

describe("nsys measurements", function()
  it("are a sample for each row of a trace", function()
    local frame = clean(measure(TRACE, { where = "Lvl == 0" }))
    assert.are.same({}, frame.meta.parameters)
    assert.are.same({ "step", "step" }, values(frame, "benchmark"))
    assert.are.same({ 800e-9, 600e-9 }, values(frame, "value"))
    assert.are.same({ 7, 9 }, values(frame, "run"))
    assert.are.same({ "time", "s" }, { frame[1].metric, frame[1].unit })
  end)

  it("keep apart a trace's ranges of one name and two styles", function()
    local frame = measure [[
Name,Projected Duration (ns),Orig Duration (ns),Style,RangeStack
:a,10,20,PushPop,:1
:a,900,950,StartEnd,:2
]]
    assert.are.same({ "Style" }, frame.meta.parameters)
    near(900e-9, row(frame, { Style = "StartEnd", metric = "projected_time" }).value)
  end)

  it("take the unit from the header", function()
    for unit, value in pairs { us = 800e-6, ["μs"] = 800e-6, ms = 0.8, s = 800, sec = 800 } do
      near(value, measure((TRACE:gsub("%(ns%)", "(" .. unit .. ")")))[1].value)
    end
  end)

  it("are only aggregates for a summary", function()
    local frame, found = measure(KERNELS), {}
    for aggregate in frame:rows() do
      assert.are.equal(3, aggregate.count)
      found[aggregate.statistic] = aggregate.value
    end
    assert.are.same(
      { mean = 20e-9, median = 15e-9, min = 10e-9, max = 35e-9, stdev = 13.2e-9, sum = 60e-9 },
      found
    )
  end)

  it("know the units that older versions leave out", function()
    local times = measure "Time(%),Total Time (us),Instances,Average,Name\n100.0,8,2,4.0,k\n"
    near(4e-6, row(times, { statistic = "mean" }).value)
    local sizes = measure "Total,Operations,Average,Minimum,Maximum,Operation\n8,2,4,4,4,copy\n"
    near(4096, row(sizes, { statistic = "mean", metric = "size", unit = "B" }).value)
  end)

  it("separate repeated names", function()
    local function parameters(headers, ...)
      local text = TIMES .. headers .. "\n"
      for _, cells in ipairs { ... } do
        text = text .. "50.0,8,1,8.0,8.0,8,8,0.0," .. cells .. "\n"
      end
      return measure(text).meta.parameters
    end
    assert.are.same(
      { "GridXYZ", "BlockXYZ" },
      parameters("GridXYZ,BlockXYZ,Name", "  1  1  1, 32  1  1,k", "  2  1  1, 32  1  1,k")
    )
    assert.are.same({ "Style" }, parameters("Style,Range", "PushPop,a", "StartEnd,a"))
    assert.are.same({}, parameters("Style,Range", "PushPop,a", "StartEnd,b"))
    assert.are.same({ "occurrence" }, parameters("Name", "long…", "long…"))
  end)

  it(
    "cover the phases of a launch, and omit the queue time of a kernel that never waited",
    function()
      local frame = measure [[
PID,TID,DevId,Count,QCount,TAvg (ns),AAvg (ns),QAvg (ns),KAvg (ns),API Name,Kernel Name
4,4,0,5,2,90.0,30.0,10.0,50.0,cudaLaunchKernel,k
4,5,0,6,0,80.0,30.0,0.0,50.0,cudaLaunchKernel,k
]]
      assert.are.same({}, frame.meta.parameters)
      assert.are.equal(2, row(frame, { metric = "queue_time" }).count)
      near(80e-9, row(frame, { metric = "total_time", count = 6 }).value)
    end
  )

  it("give the mean of the original ranges in a projection summary", function()
    local frame = measure [[
Range,Style,Total Proj Time (ns),Total Range Time (ns),Range Instances,Proj Avg (ns),Avg GPU Ops
:a,PushPop,40,100,4,10.0,2.0
]]
    near(10e-9, row(frame, { metric = "projected_time", statistic = "mean" }).value)
    near(25e-9, row(frame, { metric = "original_time", statistic = "mean" }).value)
  end)
end)

describe("real nsys output", function()
  local function path(name) return support.corpus("nsys-stats/" .. name) end

  corpus_it("is read with no flag and no warning", function()
    for _, file in ipairs(support.corpus_files "nsys-stats") do
      assert.is_true(#clean(support.read(file)) > 0)
      assert.is_true(#clean(support.measurements(file)) > 0)
    end
  end)

  corpus_it("has the values that stand in the files", function()
    assert.are.equal(131, #support.read(path "nvtx-pushpop-trace-nbody.csv"))
    assert.are.equal(64, support.read(path "cuda-api-sum-llm.json")[1]["Num Calls"])
    assert.is_nil(support.read(path "cuda-gpu-trace-none-cells.csv")[1].SrcMemKd)
    local calls = support.read(path "column-stats-2024.txt")
    assert.are.same({ "osrt_sum", 13 }, { calls.meta.table, #calls })
    local sizes =
      support.read(path "column-profile-log-vecadd.txt", { table = "cuda_gpu_mem_size_sum" })
    assert.are.same({ 2147.484, 12288 }, { sizes[1]["Total (MB)"], sizes[1].Count })
    local projected = support.measurements(path "nvtx-gpu-proj-trace-thor.csv")
    near(198592e-9, row(projected, { benchmark = "toy", metric = "projected_time" }).value)
    near(545528e-9, row(projected, { benchmark = "toy", metric = "original_time" }).value)
  end)
end)
