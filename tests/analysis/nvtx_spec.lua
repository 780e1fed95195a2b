local moonstat = require "moonstat"
local support = require "support"

local corpus_it = support.with_corpus(it, pending)
local near = support.near

local EXAMPLE = "scripts/examples/cvcuda"
local HEADER = "path,n,cpu_total_ms,cpu_self_ms,cpu_mean_ms,gpu_total_ms\n"

-- Each range is { id, parent, name, start, duration }, with `pid` and `tid` 1 by default.
local function trace(ranges, unit)
  local lines = {
    (
      ("Start U,End U,Duration U,DurChild U,DurNonChild U,"):gsub("U", "(" .. (unit or "ms") .. ")")
    ) .. "Name,PID,TID,Lvl,NumChild,RangeId,ParentId,RangeStack,NameTree",
  }
  for _, range in ipairs(ranges) do
    local id, parent, name, start, duration = table.unpack(range)
    -- stylua: ignore
    lines[#lines + 1] = table.concat({
      start, start + duration, duration, 0, 0, name, range.pid or 1, range.tid or 1, 0, 0, id,
      parent, ":" .. id, name,
    }, ",")
  end
  return support.file(table.concat(lines, "\n") .. "\n", "trace.csv")
end

-- Each row is { id, name, duration in ms }.
local function projection(rows)
  local lines = {
    "Name,Projected Start (ms),Projected Duration (ms),Orig Start (ms),Orig Duration (ms),"
      .. "Style,PID,TID,NumGPUOps,Lvl,NumChild,RangeId,ParentId,RangeStack",
  }
  for _, row in ipairs(rows) do
    -- stylua: ignore
    lines[#lines + 1] = table.concat({
      row[2], 0, row[3], row.start or 0, 1, row.style or "PushPop", row.pid or 1, row.tid or 1,
      1, 0, 0, row[1], "", ":1",
    }, ",")
  end
  return support.file(table.concat(lines, "\n") .. "\n", "projection.csv")
end

local function batch_list(info, totals)
  local meta = { obj_name = "app", total_batches = totals }
  return support.file(require("cjson").encode { batch_info = info, meta = meta }, "benchmark.json")
end

local function nvtx(...) return support.run("nvtx", "--to", "csv", ...) end

local function assert_rows(expected, result)
  assert.are.same({ status = 0, stdout = HEADER .. expected, stderr = "" }, result)
end

local function assert_says(status, fragment, result)
  assert.are.equal(status, result.status, result.stderr)
  assert.matches(fragment, result.stderr, 1, true)
  assert.not_matches("traceback", result.stderr)
end

local function frame_of(result)
  assert.are.same({ 0, "" }, { result.status, result.stderr })
  return support.read_text(result.stdout, { from = "csv" })
end

describe("moonstat nvtx", function()
  local RANGES = {
    { 4, 2, ":leaf", 2, 1 },
    { 5, 1, ":b", 7, 2 },
    { 3, 1, ":a", 5, 1 },
    { 2, 1, ":b", 1, 3 },
    { 1, "", ":main", 0, 10 },
  }
  local TREE = "main,1,10,4,10,\nmain/b,2,5,4,2.5,\nmain/b/leaf,1,1,1,1,\nmain/a,1,1,1,1,\n"

  it(
    "keeps repeats, and orders rows of any order by first start",
    function() assert_rows(TREE, nvtx(trace(RANGES))) end
  )

  it(
    "reads a compressed pipe",
    function()
      assert_rows(TREE, support.shell("gzip <" .. trace(RANGES) .. " | moonstat nvtx - --to csv"))
    end
  )

  it("indents the tree for people", function()
    local shown = support.run("nvtx", trace(RANGES)).stdout
    assert.matches("\nmain +1 +10.0 ms.*\n  b +2 .*\n    leaf +1 .*\n  a +1 ", shown)
  end)

  it("takes any time unit, even a different one in each file", function()
    local files = {}
    for unit, duration in pairs { ns = 1500000, us = 1500, ["μs"] = 1500, ms = 1.5, s = 0.0015 } do
      files[#files + 1] = trace({ { 1, "", "a", 0, duration } }, unit)
    end
    assert_rows("a,5,7.5,7.5,1.5,\n", nvtx(table.unpack(files)))
  end)

  it("takes each spelling of a root's parent in JSON", function()
    local record = '{"Start (ns)":0,"End (ns)":1,"Duration (ns)":%d,"DurChild (ns)":0,'
      .. '"DurNonChild (ns)":0,"Name":"%s","PID":1,"TID":1,"Lvl":0,"NumChild":0,"RangeId":%d,'
      .. '"ParentId":%s,"RangeStack":":1","NameTree":""}'
    local records = {
      record:format(3e6, "a", 1, '"None"'),
      record:format(3e6, "a", 2, '""'),
      record:format(3e6, "a", 3, "null"),
      record:format(1e6, "b", 4, "1"),
    }
    local file = support.file("[" .. table.concat(records, ",") .. "]")
    assert_rows("a,3,9,8,3,\na/b,1,1,1,1,\n", nvtx(file))
  end)

  it("keeps the same ids apart in files, processes and threads", function()
    local first = trace {
      { 1, "", "a", 0, 4 },
      { 1, "", "b", 1, 4, tid = 2 },
      { 1, "", "c", 2, 4, pid = 2 },
      { 2, 1, "x", 2, 1, tid = 2 },
    }
    local second = trace { { 1, "", "d", 3, 4 }, { 2, 1, "x", 4, 2 } }
    assert_rows(
      "a,1,4,4,4,\nb,1,4,3,4,\nb/x,1,1,1,1,\nc,1,4,4,4,\nd,1,4,2,4,\nd/x,1,2,2,2,\n",
      nvtx(first, second)
    )
  end)

  it("does not take a slash in a name for a level, nor drop a named domain", function()
    local file = trace { { 1, "", "a", 0, 3 }, { 2, 1, "b", 1, 1 }, { 3, "", "a/b", 4, 2 } }
    assert_rows("a,1,3,2,3,\na/b,1,1,1,1,\na\\/b,1,2,2,2,\n", nvtx(file))
    assert_rows("NCCL:send,1,1,1,1,\n", nvtx(trace { { 1, "", "NCCL:send", 0, 1 } }))
  end)

  it("filters after linking, by its own columns or nsys's", function()
    assert_rows("main/b,2,5,4,2.5,\n", nvtx(trace(RANGES), "--where", "name == 'b' and PID == 1"))
    assert_says(2, "nope", nvtx(trace(RANGES), "--where", "nope == 1"))
  end)

  it("warns of a missing parent, and refuses a cycle", function()
    local orphan = trace { { 2, 9, "a", 0, 1 } }
    assert_says(0, "is missing", nvtx(orphan))
    assert_says(2, "is missing", nvtx(orphan, "--strict"))
    assert_says(2, "cycle", nvtx(trace { { 1, 2, "a", 0, 1 }, { 2, 1, "b", 0, 1 } }))
  end)

  it("takes an empty file to mean that nothing was recorded", function()
    for _, file in ipairs { support.file "", support.file "[]\n", trace {} } do
      local result = nvtx(file)
      assert_says(0, "nothing was recorded", result)
      assert.are.equal(HEADER, result.stdout)
      assert.are.equal(HEADER .. TREE, nvtx(file, trace(RANGES), "--gpu", support.file "").stdout)
    end
  end)

  it("refuses other input", function()
    assert_says(2, "nvtx_pushpop_trace", nvtx(projection { { 1, "a", 1 } }))
    assert_says(2, "no column 'PID'", nvtx(support.file "a,b\n1,2\n"))
    assert_says(2, "need --batches", nvtx(trace(RANGES), "--warmup", "2"))
  end)

  describe("--gpu", function()
    local function one(duration, start) return trace { { 1, "", "a", start or 0, duration } } end

    it("matches by process, thread and id, and skips rows without an id", function()
      local ranges =
        trace { { 1, "", "a", 0, 1 }, { 1, "", "b", 1, 1, tid = 2 }, { 2, "", "c", 2, 1 } }
      local gpu =
        projection { { 1, ":b", 7, tid = 2 }, { "", "z", 9 }, { "None", "z", 9 }, { 1, "a", 5 } }
      assert_rows("a,1,1,1,1,5\nb,1,1,1,1,7\nc,1,1,1,1,\n", nvtx(ranges, "--gpu", gpu))
    end)

    it("reports rows that it cannot place", function()
      local function with(rows) return nvtx(one(1), "--gpu", projection(rows)) end
      assert_says(0, "matches no range", with { { 2, "a", 5 } })
      assert_says(0, "matches no range", with { { 1, "a", 5, pid = 3 } })
      assert_says(0, "another recording", with { { 1, "b", 5 } })
      assert_says(0, "not a push/pop range", with { { 2, "b", 5, style = "StartEnd" } })
      local twice = with { { 1, "a", 5 }, { 1, "a", 5 } }
      assert_says(0, "is a duplicate", twice)
      assert.are.equal(HEADER .. "a,1,1,1,1,5\n", twice.stdout)
    end)

    it("pairs files in order where traces share a process id", function()
      local first, second = projection { { 1, "a", 5 } }, projection { { 1, "a", 7, start = 50 } }
      assert_rows("a,2,4,4,2,12\n", nvtx(one(1), one(3, 50), "--gpu", first, second))
      assert_says(0, "another recording", nvtx(one(1), one(3, 50), "--gpu", second, first))
      assert_says(2, "several traces", nvtx(one(1), one(3), "--gpu", first))
    end)

    it("is not needed for a log that holds both reports", function()
      local log = "Processing [r.sqlite] with [/x/nvtx_pushpop_trace.py]...\n"
        .. support.slurp(one(1))
        .. "\nProcessing [r.sqlite] with [/x/nvtx_gpu_proj_trace.py]...\n"
        .. support.slurp(projection { { 1, "a", 5 } })
      assert_rows("a,1,1,1,1,5\n", nvtx(support.file(log)))
    end)
  end)

  describe("--batches", function()
    local function example(...) return nvtx(EXAMPLE, "--gpu", EXAMPLE, "--batches", EXAMPLE, ...) end

    -- Process 0 has batches of 30, 8, 10, 9, 6 and 1 ms, with 4, 4, 4, 4, 2 and 0 items, in a
    -- pipeline of 66 ms. Process 1 has 40, 15, 13 and 8 ms, with 8, 8, 6 and 3 items, in 78 ms.
    it("gives times per item and without warm-up, and throughput", function()
      local tree = frame_of(example())
      local pipeline = support.row(tree, { path = "run_sample/pipeline" })
      assert.are.same(
        { 2, 144, 115 },
        { pipeline.processes, pipeline.cpu_total_ms, pipeline.gpu_total_ms }
      )
      near((66 / 18 + 78 / 25) / 2, pipeline.cpu_per_item_ms)
      near(((66 - 30 - 6) + (78 - 40 - 8)) / 2, pipeline.cpu_minus_warmup_ms)
      near((30 / 12 + 30 / 14) / 2, pipeline.cpu_minus_warmup_per_item_ms)
      near((29.5 / 12 + 32.5 / 14) / 2, pipeline.gpu_minus_warmup_per_item_ms)
      near(861.5384615384617, pipeline.throughput)
      local function per_item(path) return support.row(tree, { path = path }).cpu_per_item_ms end
      near((96 / 18 + 108 / 25) / 2, per_item "run_sample")
      near((3 / 4 + 4 / 6) / 2, per_item "run_sample/pipeline/batch_2/decode")
      assert.is_nil(per_item "run_sample/load_model")
      assert.is_nil(per_item "run_sample/pipeline/batch_5")
    end)

    -- The figures are from Python's statistics module: pstdev, and inclusive quantiles.
    it("describes each stage over the kept batches of all the processes", function()
      local stages = frame_of(example "--stages")
      -- stylua: ignore
      for _, case in ipairs {
        { "", "cpu_ms", 5, 8, 15, 11, 2.6076809620810595, 10, 8.64, 13.72, 14.6 },
        { "/infer", "gpu_ms", 5, 4.5, 8.5, 6.2, 1.5362291495737217, 5.5, 4.82, 7.86, 8.3 },
        { "/decode", "cpu_per_item_ms", 5, 0.5, 0.75, 0.6333333333333333, 0.08079466429027214,
          0.625, 0.58, 0.6966666666666665, 0.7333333333333333 },
      } do
        local path = "run_sample/pipeline/batch_*" .. case[1]
        local row = support.row(stages, { path = path, metric = case[2] })
        for index, name in ipairs { "n", "min", "max", "mean", "stdev", "median", "p16", "p84", "p95" } do
          near(case[index + 2], row[name])
        end
      end
    end)

    it("follows --warmup", function()
      local pipeline =
        support.row(frame_of(example("--warmup", "0")), { path = "run_sample/pipeline" })
      near(72, pipeline.cpu_minus_warmup_ms)
      assert_says(0, "leaves none of the 4 batches", example("--warmup", "2"))
      assert_says(0, "leaves none", example("--warmup", "9", "--stages"))
    end)

    it("tells run from run2, and matches names with colons and slashes", function()
      local ranges = trace {
        { 1, "", ":run", 0, 8 },
        { 2, 1, ":i/o", 0, 6 },
        { 3, 2, ":b_0", 0, 4 },
        { 4, "", ":run2", 10, 9 },
        { 5, 4, ":b_0", 10, 6 },
      }
      local list = batch_list { ["app/run/i/o/b_0"] = { 0, 2 }, ["app/:run2/:b_0"] = { 0, 3 } }
      local tree = frame_of(nvtx(ranges, "--batches", list, "--warmup", "0"))
      assert.are.same({ 4, 3, 2, 3, 2 }, support.values(tree, "cpu_per_item_ms"))
    end)

    it("averages threads, and counts the items of a batch each time it runs", function()
      local list = batch_list({ ["app/b_0"] = { 0, 2 } }, { app = 1 })
      local function per_item(ranges)
        return frame_of(nvtx(trace(ranges), "--batches", list, "--warmup", "0"))[1].cpu_per_item_ms
      end
      assert.are.equal(3, per_item { { 1, "", "b_0", 0, 4 }, { 2, "", "b_0", 0, 8, tid = 2 } })
      assert.are.equal(3, per_item { { 1, "", "b_0", 0, 4 }, { 2, "", "b_0", 5, 8 } })
    end)

    it("speaks up when the list does not fit the trace", function()
      local first, second = EXAMPLE .. "/process0", EXAMPLE .. "/process1"
      assert_says(0, "the list lacks", nvtx(first, "--batches", second))
      assert_says(0, "has no range for", nvtx(second, "--batches", first))
      assert_says(2, "none of the batches", nvtx(trace(RANGES), "--batches", first))
      assert_says(2, "2 lists of batches for 1 trace", nvtx(first, "--batches", EXAMPLE))
      assert_says(2, "batch_info", nvtx(first, "--batches", support.file '{"data":{}}'))
      assert_says(2, "[index, items]", nvtx(first, "--batches", batch_list { a = { 0, "x" } }))
    end)
  end)
end)

describe("moonstat.nvtx.ranges", function()
  it("lets a script look a range up by process, thread and id", function()
    local ranges = moonstat.nvtx.ranges(EXAMPLE, { gpu = EXAMPLE })
    local range = assert(ranges:lookup("pid", "tid", "id")(5200, 5200, 6))
    assert.are.same(
      { "run_sample/pipeline/batch_0/infer", 26000000, 25500000 },
      { range.path, range.cpu_ns, range.gpu_ns }
    )
  end)

  -- The times are from queries of the export's own tables.
  corpus_it("takes ranges and their projection from an export", function()
    local tree = frame_of(nvtx(support.corpus "nsys-sqlite/matmul-nvtx-2025.sqlite"))
    local kernel = support.row(tree, { path = "MatrixMultiplication/Kernel Execution" })
    assert.are.same({ 6, 11.249531, 9.932539 }, { #tree, kernel.cpu_total_ms, kernel.gpu_total_ms })
    assert_says(
      0,
      "nothing was recorded",
      nvtx(support.corpus "nsys-sqlite/cuda-graphs-2024.sqlite")
    )
  end)

  corpus_it("counts all the ranges of nbody, with the self times that nsys gave", function()
    local path = support.corpus "nsys-stats/nvtx-pushpop-trace-nbody.csv"
    local find = moonstat.nvtx.ranges(path):lookup "id"
    for row in support.read(path):rows() do
      assert.are.equal(row["DurNonChild (ns)"], assert(find(row.RangeId)).self_ns)
    end
    local tree = frame_of(nvtx(path))
    assert.are.same({ 15, 131 }, { #tree, tree:summarize("n", { "sum" })[1].sum })
  end)
end)
