local lfs = require "lfs"
local support = require "support"

local corpus_it = support.with_corpus(it, pending)

local function summary(tag, value)
  local form = '{"tag":"%s","data":[{"name":"value","type":"float64","value":"%s"}]}'
  return form:format(tag, value)
end
local function document(state)
  return '{"devices":[],"benchmarks":[{"name":"copy","states":[{"device":0,"type_config_index":0,'
    .. '"axis_values":[{"name":"Bytes","type":"int64","value":"9007199254740993"}],'
    .. state
    .. "}]}]}"
end
local TIMED = document(
  ('"summaries":[%s,%s,%s,%s]'):format(
    summary("nv/cold/sample_size", 2),
    summary("nv/cold/time/gpu/mean", 0.5),
    summary("nv/cold/time/gpu/stdev/relative", 0.25),
    [[{"tag":"nv/json/bin:nv/cold/sample_times","data":[{"name":"size","type":"int64","value":"2"},
    {"name":"filename","type":"string","value":"/results/a.json-bin/0.bin"}]}]]
  )
)
local function with_samples(first, second)
  local path = support.folder() .. "/a.json"
  support.write(path, TIMED)
  lfs.mkdir(path .. "-bin")
  support.write(path .. "-bin/0.bin", string.pack("<ff", first, second))
  return support.measurements(path)
end

describe("nvbench", function()
  it("gives the mean, stdev and count, with exact axes", function()
    local frame = support.measure_text(TIMED)
    assert.same({ 0.5, 0.125 }, support.values(frame, "value"))
    assert.same({ "device", "Bytes" }, frame.meta.parameters)
    assert.same({ 2, 9007199254740993 }, { frame[1].count, frame[1].Bytes })
  end)

  it("takes raw samples only if they are the run's own", function()
    assert.same({ 0.25, 0.75 }, support.values(with_samples(0.25, 0.75), "value"))
    local stale = with_samples(1, 2)
    assert.equal("mean", stale[1].statistic)
    assert.equal(1, #stale.warnings)
  end)

  it("distinguishes a skip from a failure", function()
    local function skipped(reason)
      return support.measure_text(document(('"is_skipped":true,"skip_reason":"%s"'):format(reason)))
    end
    assert.equal(0, #skipped "too big")
    assert.equal("Unexpected error: no memory", skipped("Unexpected error: no memory")[1].error)
  end)

  corpus_it("gives the same series for both layouts", function()
    local means = { ["old-2021"] = 0.0010034002306039446, ref = 0.0010034715849794225 }
    for name, mean in pairs(means) do
      local frame = support.measurements(support.corpus("nvbench/" .. name .. "-trimmed.json"))
      local cells = { benchmark = "simple", device = 0, metric = "time", statistic = "mean" }
      assert.equal(mean, support.row(frame, cells).value)
      assert.same({}, frame.warnings)
    end
  end)
end)
