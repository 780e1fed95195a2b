local support = require "support"

local corpus_it = support.with_corpus(it, pending)
local values = support.values

local function database(script)
  local folder = support.folder()
  support.write(folder .. "/make.sql", script)
  local result = support.shell("sqlite3 run.sqlite < make.sql", folder)
  assert.are.same({ 0, "" }, { result.status, result.stderr })
  return folder .. "/run.sqlite"
end

local STRINGS = [[
  CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
  INSERT INTO StringIds VALUES (1, 'step'), (2, 'scale(float *, int)'),
    (3, 'cudaLaunchKernel_v7000'), (4, 'cudaGraphLaunch_v10000');
]]

-- $7 and $8 stand for the global ids of the processes 7 and 8, to which a thread's id is added.
local function export(script)
  local function global_id(pid) return 1 << 48 | tonumber(pid) << 24 end
  return database(STRINGS .. script:gsub("%$(%d)", global_id))
end

local RANGES = [[
  CREATE TABLE NVTX_EVENTS (start INTEGER, end INTEGER, eventType INTEGER, text TEXT,
    textId INTEGER, globalTid INTEGER, endGlobalTid INTEGER, domainId INTEGER);
  INSERT INTO NVTX_EVENTS VALUES
    (1, NULL, 75, 'io', NULL, $7 + 2, NULL, 1),
    (120, 150, 59, 'load', NULL, $7 + 1, NULL, 1),
    (110, 200, 59, NULL, 1, $7 + 1, NULL, 0),
    (100, NULL, 59, 'main', NULL, $7 + 1, NULL, 0),
    (300, 400, 59, NULL, 1, $7 + 1, NULL, 0),
    (130, 140, 59, 'load', NULL, $8 + 1, NULL, 1),
    (160, 350, 60, 'request', NULL, $7 + 1, NULL, 0),
    (100, 390, 60, 'handed over', NULL, $7 + 1, $7 + 2, 0);
]]

local CUDA = [[
  CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start INTEGER, end INTEGER, globalTid INTEGER,
    correlationId INTEGER, nameId INTEGER);
  INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (125, 130, $7 + 1, 1, 3), (170, 180, $7 + 1, 2, 3),
    (310, 320, $7 + 2, 3, 4), (135, 145, $8 + 1, 1, 3);
  CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start INTEGER, end INTEGER, deviceId INTEGER,
    globalPid INTEGER, correlationId INTEGER, demangledName INTEGER);
  INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (600, 610, 0, $7, 2, 2), (700, 720, 0, $7, 3, 2),
    (800, 860, 0, $8, 1, 2);
  CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start INTEGER, end INTEGER, deviceId INTEGER,
    globalPid INTEGER, correlationId INTEGER, bytes INTEGER, copyKind INTEGER, srcKind INTEGER);
  INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (500, 550, 0, $7, 1, 2000, 1, 1);
  CREATE TABLE TARGET_INFO_GPU (id INTEGER, name TEXT);
  INSERT INTO TARGET_INFO_GPU VALUES (0, 'Model X');
]]

local function report(path, name) return support.read(path, { table = name }) end

describe("an nsys export", function()
  local path = export(RANGES .. CUDA)

  it("nests push/pop ranges by thread, and ends an unclosed one at the latest time", function()
    local trace = support.read(path)
    assert.are.same({ "nvtx_pushpop_trace", true }, { trace.meta.table, trace.meta.export })
    assert.are.same({ ":main", ":step", "io:load", ":load", ":step" }, values(trace, "Name"))
    assert.are.same({ 300, 90, 30, 10, 100 }, values(trace, "Duration (ns)"))
    assert.are.same({ 110, 60, 30, 10, 100 }, values(trace, "DurNonChild (ns)"))
    assert.are.same({ 7, 7, 7, 8, 7 }, values(trace, "PID"))
    assert.are.same({ 0, 1, 2, 0, 1 }, values(trace, "Lvl"))
    assert.are.same({ 2, 1, 0, 0, 0 }, values(trace, "NumChild"))
    assert.are.same({ ":4", ":4:3", ":4:3:2", ":6", ":4:5" }, values(trace, "RangeStack"))
    assert.are.same({ 3, "----io:load" }, { trace[3].ParentId, trace[3].NameTree })
  end)

  it("is detected even if it was rewritten without the types of its columns", function()
    local trace = support.read(export((RANGES:gsub(" INTEGER", ""))))
    assert.are.same({ 300, 90, 30, 10, 100 }, values(trace, "Duration (ns)"))
  end)

  it("projects the calls that lie wholly inside a range, on its thread", function()
    local trace = report(path, "nvtxgpuproj")
    assert.are.same({ ":step", ":main", "io:load", ":request" }, values(trace, "Name"))
    assert.are.same({ 500, 500, 500, 600 }, values(trace, "Projected Start (ns)"))
    assert.are.same({ 110, 110, 50, 10 }, values(trace, "Projected Duration (ns)"))
    assert.are.same({ 2, 2, 1, 1 }, values(trace, "NumGPUOps"))
    assert.are.same({ ":4:3", ":4", ":4:3:2", ":4:7" }, values(trace, "RangeStack"))
  end)

  it("summarises ranges of both styles, kernels, calls and copies", function()
    local ranges = report(path, "nvtx_sum")
    assert.are.equal(190, support.row(ranges, { Range = ":step" })["Total Time (ns)"])
    assert.are.equal("StartEnd", support.row(ranges, { Range = ":handed over" }).Style)
    local kernel = report(path, "cuda_gpu_kern_sum")[1]
    assert.are.same({ 3, 30, 20 }, { kernel.Instances, kernel["Avg (ns)"], kernel["Med (ns)"] })
    support.near(math.sqrt(700), kernel["StdDev (ns)"])
    local calls = report(path, "cuda_api_sum")
    assert.are.same({ "cudaLaunchKernel", "cudaGraphLaunch_v10000" }, values(calls, "Name"))
    assert.are.equal(0, calls[2]["StdDev (ns)"])
    assert.are.equal(0.002, report(path, "cuda_gpu_mem_size_sum")[1]["Total (MB)"])
  end)

  it("has the GPU trace as its main table where there are no ranges", function()
    local trace = support.read(export(CUDA))
    assert.are.same({ 50, 10, 20, 60 }, values(trace, "Duration (ns)"))
    local copy = trace[1]
    assert.are.same(
      { "[CUDA memcpy Host-to-Device]", "Pinned", "Model X (0)", 40000 },
      { copy.Name, copy.SrcMemKd, copy.Device, copy["Throughput (MB/s)"] }
    )
  end)

  it("gives empty tables, with their columns, for what was not recorded", function()
    local bare = export "CREATE TABLE NVTX_EVENTS (start INTEGER, globalTid INTEGER);"
    for name in
      ([[nvtx_pushpop_trace nvtx_gpu_proj_trace nvtx_sum cuda_gpu_trace cuda_api_trace
      cuda_gpu_kern_sum cuda_api_sum cuda_gpu_mem_time_sum cuda_gpu_mem_size_sum]]):gmatch "%S+"
    do
      local empty = report(bare, name)
      assert.are.same({ 0, true }, { #empty, empty.meta.export })
      assert.are.same(report(path, name):names(), empty:names())
    end
    assert.are.equal(0, #support.measurements(bare))
    assert.are.equal(0, #report(export(RANGES), "nvtx_gpu_proj_trace"))
  end)

  it(
    "gives raw samples, with the report as the only parameter and the process as the run",
    function()
      local samples = support.measurements(path)
      assert.are.same({ "report" }, samples.meta.parameters)
      assert.are.equal(5 + 2 + 4 + 4, #samples)
      local kernels = samples:where "benchmark == 'scale(float *, int)'"
      assert.are.same({ 7, 7, 8 }, values(kernels, "run"))
      support.near(60e-9, kernels[3].value)
      assert.are.equal(2, #support.measurements(path, { where = "Lvl == 1" }))
    end
  )

  it("counts the levels of pushes that were never popped, however many", function()
    local trace = support.read(export [[
      CREATE TABLE NVTX_EVENTS (start INTEGER, eventType INTEGER, text TEXT, globalTid INTEGER);
      WITH RECURSIVE times (t) AS (SELECT 1 UNION ALL SELECT t + 1 FROM times WHERE t < 3000)
      INSERT INTO NVTX_EVENTS SELECT t, 59, 'leak', $7 FROM times;
    ]])
    assert.are.same({ 2999, 2999 }, { trace[1]["Duration (ns)"], trace[3000].Lvl })
    assert.is_nil(trace[3000].RangeStack)
    assert.matches("no RangeStack", trace.notes[1].message)
  end)

  it("is detected when compressed or piped", function()
    local line = "gzip -c %s | moonstat summary - --table nvtx_sum --value Instances --stats sum"
    local result = support.shell(line:format(support.quote(path)))
    assert.are.same({ 0, "" }, { result.status, result.stderr })
    assert.matches("%f[%d]7%f[%D]", result.stdout)
  end)

  it("is detected when its schema lies beyond the head", function()
    local script = {
      "PRAGMA secure_delete = ON;",
      STRINGS,
      "INSERT INTO StringIds VALUES (9, zeroblob(200000));",
      (RANGES:gsub("%$", "")),
    }
    for index = 1, 40 do
      script[#script + 1] = ("CREATE TABLE other%d (%s INTEGER);"):format(index, ("x"):rep(400))
    end
    local large = database(table.concat(script, "\n"))
    assert.is_nil(support.slurp(large):sub(1, 1 << 16):find "StringIds")
    assert.are.equal("nvtx_pushpop_trace", support.read(large).meta.table)
  end)

  it("is distinguished from other databases", function()
    assert.are.equal("StringIds", support.read(database(STRINGS)).meta.table)
    local other = database "CREATE TABLE t (a); INSERT INTO t VALUES ('NVTX_EVENTS, Total Time');"
    assert.are.equal("t", support.read(other).meta.table)
    support.raises("not an export of nsys", support.read, other, { from = "nsys" })
  end)

  corpus_it("has the kernel and API statistics that nsys printed", function()
    for _, name in ipairs { "cuda_gpu_kern_sum", "cuda_api_sum" } do
      local printed = report(support.corpus "nsys-stats/column-stats-2024.txt", name)
      local made = report(support.corpus "nsys-sqlite/cuda-graphs-2024.sqlite", name)
      assert.are.same(printed:names(), made:names())
      assert.are.equal(#printed, #made)
      for row, number in printed:rows() do
        local start = row.Name:gsub("…$", "")
        assert.are.equal(start, made[number].Name:sub(1, #start))
        for _, header in ipairs(printed:drop("Name"):names()) do
          assert.is_near(row[header], made[number][header], 0.05001)
        end
      end
    end
  end)

  corpus_it("has the headers of nsys's own traces", function()
    for name, file in pairs {
      nvtx_pushpop_trace = "nvtx-pushpop-trace-nbody",
      nvtx_gpu_proj_trace = "nvtx-gpu-proj-trace-thor",
      cuda_gpu_trace = "cuda-gpu-trace-thor",
      nvtx_sum = "nvtx-sum-cfd",
    } do
      local printed = support.read(support.corpus("nsys-stats/" .. file .. ".csv"))
      assert.are.same(printed:names(), report(path, name):names())
    end
  end)
end)
