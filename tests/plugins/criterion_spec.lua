local support = require "support"

local corpus_it = support.with_corpus(it, pending)

local function target()
  local root = support.folder() .. "/criterion"
  support.shell(
    ("mkdir -p %s/a_b && cd %s/a_b && mkdir new base main change report"):format(root, root)
  )
  local mean = '{"mean":{"point_estimate":0.5},"median":{"point_estimate":0.5}}'
  for baseline, time in pairs { new = 10, base = 20, main = 40 } do
    local stem = ("%s/a_b/%s/"):format(root, baseline)
    local sample = '{"sampling_mode":"Linear","iters":[1.0,2.0],"times":[%d,%d]}'
    support.write(stem .. "sample.json", sample:format(time, 2 * time))
    support.write(
      stem .. "raw.csv",
      "group,function,value,sample_time_nanos,iteration_count\na:b,,,1,1\n"
    )
    support.write(
      stem .. "benchmark.json",
      '{"group_id":"a:b","function_id":null,"value_str":null}'
    )
    support.write(stem .. "estimates.json", mean)
    support.write(stem .. "tukey.json", "[1.0,2.0,3.0,4.0]")
  end
  support.write(root .. "/a_b/change/estimates.json", mean)
  support.write(root .. "/a_b/report/index.html", "<html>\n</html>\n")
  return root
end

describe("criterion", function()
  it("counts a folder's new samples once", function()
    local frame = support.measurements(target())
    assert.are.same({ 10e-9, 10e-9 }, support.values(frame, "value"))
    assert.are.same({ "a:b", "a:b" }, support.values(frame, "benchmark"))
    assert.are.same({ {}, {} }, { frame.warnings, frame.notes })
  end)

  it("reads a baseline that is asked for", function()
    local root = target()
    assert.are.same(
      { 40e-9, 40e-9 },
      support.values(support.measurements(root .. "/*/main"), "value")
    )
    local result = support.run("compare", root .. "/a_b/base", root .. "/a_b/new", "--to", "csv")
    assert.are.equal(0.5, support.row(support.read_text(result.stdout, { from = "csv" }), {}).ratio)
  end)

  it("names a lone file from its neighbour, or else from the folders", function()
    local stem = target() .. "/a_b/new/"
    assert.are.equal("a:b", support.values(support.read(stem .. "sample.json"), "benchmark")[1])
    os.remove(stem .. "benchmark.json")
    assert.are.equal("a_b", support.values(support.read(stem .. "sample.json"), "benchmark")[1])
  end)

  it(
    "rejects relative changes",
    function()
      support.raises("relative changes", support.read, target() .. "/a_b/change/estimates.json")
    end
  )

  it("reads the console, with long names, changes and a panic", function()
    local frame = support.measure_text [[
a/long/name
          time:   [990.00 ns 1.0100 µs 1.0300 µs]
          thrpt:  [1.0 Melem/s 2.0 Melem/s 3.0 Melem/s]
   change:
          time:   [-1.0% +0.5% +2.0%] (p = 0.50 > 0.05)
          thrpt:  [-2.0% -0.5% +1.0%]
Benchmarking b: Warming up for 3.0000 s
thread 'main' panicked at benches/b.rs:3:5:
]]
    assert.are.equal(3, #frame)
    assert.are.equal(
      1.01e-6,
      support.row(frame, { benchmark = "a/long/name", metric = "time" }).value
    )
    assert.are.equal(2e6, support.row(frame, { metric = "throughput" }).value)
    assert.are.equal("panicked", support.row(frame, { benchmark = "b" }).error)
  end)

  it("reads a console whose progress is overwritten, or out of order", function()
    local warm, time = "Benchmarking %s: Warming up for 3 s", "time:   [1 ns 2 ns 3 ns]\n"
    for _, log in ipairs {
      warm:format "a" .. "\n" .. warm:format "b" .. "\na  " .. time .. "b\n   " .. time,
      warm:format "a" .. "\r\27[2Ka  " .. time .. warm:format "b" .. "\r\27[2Kb\n   " .. time,
    } do
      local frame = support.measure_text(log)
      assert.are.same({ "a", "b" }, support.values(frame, "benchmark"))
      assert.are.same({ 2e-9, 2e-9 }, support.values(frame, "value"))
    end
  end)

  it("reads cargo-criterion's messages", function()
    local message = '{"reason":"benchmark-complete","id":"sort/1024","iteration_count":[10,20,30],'
      .. '"measured_values":[1000.0,2000.0,3000.0],"unit":"ns",'
      .. '"throughput":[{"per_iteration":8,"unit":"bytes"}],"change":null}\n'
    local group = '{"reason":"group-complete","group_name":"sort"}\n'
    local frame = support.measure_text(message .. group .. message .. message:sub(1, 60) .. "\n")
    local times = frame:where "metric == 'time' and benchmark == 'sort/1024' and run == 2"
    assert.are.same({ 100e-9, 100e-9, 100e-9 }, support.values(times, "value"))
    assert.are.equal(8e7, support.values(frame:where "unit == 'B/s'", "value")[1])
    assert.are.same({ 12, 1, 4 }, { #frame, #frame.warnings, frame.warnings[1].line })
  end)

  it("separates two benchmarks that have one ID", function()
    local sample = support.file('{"iters":[1],"times":[10]}', "sample.json")
    support.write(sample:gsub("sample.json$", "benchmark.json"), '{"full_id":"f","title":"f #2"}')
    assert.are.same({ "f #2" }, support.values(support.read(sample), "benchmark"))
  end)

  corpus_it("reads the corpus", function()
    for _, path in ipairs(support.corpus_files "criterion") do
      local frame = support.measurements(path)
      assert.are.same({ "criterion", {} }, { frame.meta.format, frame.warnings })
    end
    local raw = support.measurements(support.corpus "criterion/old-fib-raw.csv")
    support.near(1059217e-9 / 40, support.values(raw, "value")[1])
    local console = support.measurements(support.corpus "criterion/console-many.txt")
    assert.are.equal(323.9e-12, support.row(console, { benchmark = "file", count = 100 }).value)
  end)
end)

describe("a Criterion benchmark with a throughput", function()
  it("of elements and bytes gives both rates, from files and from the console", function()
    local sample = support.file('{"iters":[2],"times":[2000]}', "sample.json")
    support.write(
      sample:gsub("sample.json$", "benchmark.json"),
      '{"full_id":"a","throughput":{"ElementsAndBytes":{"elements":100,"bytes":4000}}}'
    )
    local console = support.file [[
a   time:   [1 µs 1 µs 1 µs]
    thrpt:  [99 Melem/s 100 Melem/s 101 Melem/s]
    thrpt:  [3 GB/s 4 GB/s 5 GB/s]
]]
    for _, path in ipairs { sample, console } do
      local rates = support.measurements(path):where "metric == 'throughput'"
      assert.are.same({ 1e8, 4e9 }, support.values(rates, "value"))
      assert.are.same({ "/s", "B/s" }, support.values(rates, "unit"))
    end
  end)

  it("gives its samples and its description", function()
    local sample = support.file('{"iters":[1,2],"times":[10,30]}', "sample.json")
    local description = support.write(
      sample:gsub("sample.json$", "benchmark.json"),
      '{"group_id":"g","function_id":"f","throughput":{"Bytes":8},"full_id":"g/f",'
        .. '"value_str":null,"directory_name":"g/f","title":"g/f"}'
    )
    assert.are.same({ 10, 15 }, support.values(support.read(sample), "time"))
    assert.are.same({ "g/f" }, support.values(support.read(description), "benchmark"))
  end)
end)
