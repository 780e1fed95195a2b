local support = require "support"

local corpus_it = support.with_corpus(it, pending)
local SAMPLES = "scripts/examples/snitch"
local MERGED =
  [[{"hart_0": [{"a": 1}, {"a": 2}], "hart_10": [], "dma_8": {"transfers": [{"b": 4}]}}]]

local function folder_of(files)
  local folder = support.folder()
  for name, content in pairs(files) do
    support.write(folder .. "/" .. name, content)
  end
  return folder
end

local function harts(...) return support.run("harts", "-o", "-", "-i", ...) end

local function assert_prints(csv, ...)
  local run = harts(...)
  assert.are.same({ 0, csv }, { run.status, run.stdout })
  return run
end

local function assert_refused(fragment, ...)
  local run = harts(...)
  assert.are.equal(2, run.status)
  assert.matches(fragment, run.stderr, 1, true)
end

describe("moonstat harts", function()
  it("keeps each region's own key order, leaves gaps empty and integers whole", function()
    local folder = folder_of {
      ["hart_0_perf.json"] = '[{"b": 1, "a": 0.5}]',
      ["hart_1_perf.json"] = '[{"c": 9007199254740993, "a": 0}, {"a": 3, "b": 4}]',
    }
    local csv = ",0_b,0_a,0_c,1_a,1_b\n0,1,0.5,,,\n1,,0,9007199254740993,3,4\n"
    assert.are.equal("", assert_prints(csv, folder).stderr)
    assert_prints(",0_b,0_c,1_b\n0,1,,\n1,,9007199254740993,4\n", folder, "--filter", "c", "b")
  end)

  it("writes perf.csv by default, and takes the long flags", function()
    local folder = folder_of { ["hart_0_perf.json"] = '[{"a": 1}]' }
    assert.are.equal("", support.shell("moonstat harts -i hart_*", folder).stdout)
    support.shell("moonstat harts --inputs . --output other.out", folder)
    assert.are.equal(",0_a\n0,1\n", support.slurp(folder .. "/perf.csv"))
    assert.are.equal(",0_a\n0,1\n", support.slurp(folder .. "/other.out"))
  end)

  it("reads ids as hexadecimal from the file's own name, in string order", function()
    local folder = folder_of { ["hart_9_perf.json"] = '[{"a": 1}]' }
    support.write(folder .. "/hart_10_perf.json", '[{"a": 2}]')
    assert_prints(",0_a\n16,2\n9,1\n", folder)
    assert_prints(",0_a\n10,2\n9,1\n", folder, "--decimal-ids")
    support.shell("mkdir hart_7 && echo '[{\"a\": 3}]' > hart_7/x_hart_0a-perf.json", folder)
    assert_prints(",0_a\n10,3\n", folder .. "/hart_7")
    assert_refused("'0a' is not decimal", folder, "--decimal-ids")
  end)

  it("rejects a name with no id, or one that does not fit", function()
    assert_refused("is missing or too large", support.file('[{"a": 1}]', "hart_data.json"))
    assert_refused("too large", support.file('[{"a": 1}]', "hart_10000000000000001_perf.json"))
  end)

  it("reports two files with one id, and reads a repeated file once", function()
    local folder = folder_of { ["hart_01.json"] = '[{"a": 1}]', ["hart_1.json"] = '[{"a": 2}]' }
    local run = assert_prints(",0_a\n1,1\n1,2\n", folder, folder .. "/hart_1.json")
    assert.matches("both have the id 1", run.stderr)
  end)

  it("keeps the rows of empty dumps, and leaves other files out", function()
    local folder = folder_of {
      ["hart_0_perf.json"] = "",
      ["hart_1_perf.json"] = '[{"a": 1}]',
      ["hart_2_perf.json"] = "[]",
      ["dma_2_perf.json"] = '{"transfers": [{"bytes": 8}]}',
      ["trace_hart_0.txt"] = "text",
      ["trace.json"] = "{}",
    }
    assert_prints(",0_a\n0,\n1,1\n2,\n", folder, folder .. "/dma_2_perf.json")
    assert_prints("hart,transfer,bytes\n2,0,8\n", folder, "--dma")
  end)

  it("names a file that is malformed, or is not a hart dump", function()
    local cut = support.file('[{"a": 1}, {"a"', "hart_0_perf.json")
    assert.matches("hart_0_perf.json:1: warning", harts(cut).stderr, 1, true)
    assert_refused("hart_1.json: not a hart dump", support.file('{"a": 1}', "hart_1.json"))
  end)

  it("reads a merged file, whose ids are decimal", function()
    local path = support.file(MERGED, "perf.json")
    assert_prints(",0_a,1_a\n0,1,2\n10,,\n", path)
    assert_prints("hart,transfer,b\n8,0,4\n", path, "--dma")
  end)

  it("gives statistics across harts, with the imbalance", function()
    local statistics = support.read_text(harts(SAMPLES, "--imbalance").stdout)
    local cycles = support.row(statistics, { region = 1, metric = "cycles" })
    assert.are.same({ 2, 1000, 800, 1200 }, { cycles.n, cycles.mean, cycles.min, cycles.max })
    support.near(0.2, cycles.imbalance)
  end)

  corpus_it("merges ragged real dumps, cell for cell", function()
    local paths = support.corpus_files "snitch/gemm"
    local merged = support.read_text(harts(support.corpus "snitch/gemm").stdout, { from = "csv" })
    for number, path in ipairs(paths) do
      for index, region in ipairs(require("cjson").decode(support.slurp(path))) do
        for key, value in pairs(region) do
          assert.are.equal(value, merged:column(index - 1 .. "_" .. key)[number])
        end
      end
    end
  end)
end)

describe("the snitch plugin", function()
  it("has a row for each hart and region", function()
    local regions = support.read(SAMPLES):sort("hart", "region")
    assert.are.same({ 0, 0, 1, 1, 10 }, support.values(regions, "hart"))
    assert.are.same({ 0, 1, 0, 1, 0 }, support.values(regions, "region"))
    assert.are.same({ 100, 800, 100, 1200, 400 }, support.values(regions, "cycles"))
    assert.is_nil(regions[1].snitch_stores)
  end)

  it("has DMA transfers in a table of their own", function()
    local transfers = support.read(SAMPLES, { table = "dma" })
    assert.are.same({ 2048, 1024 }, support.values(transfers, "bytes"))
    assert.are.same({ 48, 48 }, support.values(transfers, "aggregate_bw"))
  end)

  it("measures durations and counters, but not positions", function()
    local measurements = support.measurements(SAMPLES):where "hart == 10"
    support.near(399e-9, support.row(measurements, { metric = "time" }).value)
    assert.are.equal("lower", support.row(measurements, { metric = "cycles" }).better)
    assert.are.equal("higher", support.row(measurements, { metric = "total_ipc" }).better)
    assert.are.equal(4, #measurements)
  end)

  it("gives no time where the simulator kept none", function()
    local text = '[{"tstart": 0.0, "tend": 0.0, "snitch_issues": 3}]'
    assert.are.same({ "snitch_issues" }, support.values(support.measure_text(text), "metric"))
  end)

  it(
    "leaves other arrays of intervals alone",
    function() assert.are.equal("json", support.read_text('[{"start": 1, "end": 2}]').meta.format) end
  )

  corpus_it("is detected, with no warning", function()
    for _, folder in ipairs { "snitch/boot", "snitch/gemm" } do
      for _, path in ipairs(support.corpus_files(folder)) do
        local regions = support.read(path)
        assert.are.same({ "snitch", {} }, { regions.meta.format, regions.warnings })
      end
    end
  end)
end)
