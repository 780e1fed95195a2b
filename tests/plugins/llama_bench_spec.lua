local support = require "support"
local corpus_it = support.with_corpus(it, pending)

local MARKDOWN = [[
ggml_cuda_init: found 1 CUDA devices:
| model    |     size | params | backend | fa |          test |           t/s |
| -------- | -------: | -----: | ------- | -: | ------------: | ------------: |
| tiny F16 | 1.00 GiB | 0.50 B | CUDA    |  0 | tg 32 @ d1024 |  50.50 ± 0.25 |
| tiny F16 | 1.00 GiB | 0.50 B | CUDA    |  1 | tg 32 @ d1024 | 60.00 ┬▒ 1.50 |

| model | test | speed-up |
| tiny  | tg32 | 1.19     |
]]
local RECORD = '{"build_commit": "a1", "model_type": "tiny F16", "flash_attn": %s, "n_prompt": 0, '
  .. '"n_gen": 32, "n_depth": 1024, "avg_ts": 2, "samples_ts": [ 1.5, 2.5 ]}'

describe("llama-bench", function()
  it("names a test alike after a spreadsheet has added decimals", function()
    local csv = "model_type,n_prompt,n_gen,n_depth,avg_ts,stddev_ts\ntiny,64.0,0.0,128.0,2.5,0.5\n"
    assert.are.equal("pp64 @ d128", support.measure_text(csv)[1].benchmark)
  end)

  it("gives the same series in every form", function()
    local off, on = RECORD:format "false", RECORD:format "true"
    local csv = "build_commit,model_type,flash_attn,n_prompt,n_gen,n_depth,avg_ts,stddev_ts\n"
    local row = '"a1","tiny F16","%d","0","32","1024","7.5","0.5"\n'
    for text, values in pairs {
      [MARKDOWN] = { 50.5, 0.25, 60, 1.5 },
      ["loading\n" .. off .. "\n" .. on .. "\n"] = { 1.5, 2.5, 1.5, 2.5 },
      ["loading\n[\n" .. off .. ",\n" .. on .. "\n]\n"] = { 1.5, 2.5, 1.5, 2.5 },
      [csv .. row:format(0) .. csv .. row:format(1)] = { 7.5, 0.5, 7.5, 0.5 },
    } do
      local frame = support.measure_text(text)
      assert.are.same(values, support.values(frame, "value"))
      assert.are.same({ "model", "flash_attn" }, frame.meta.parameters)
      assert.are.same({ 0, 0, 1, 1 }, support.values(frame, "flash_attn"))
      assert.are.same({ "tg32 @ d1024", "tiny F16" }, { frame[4].benchmark, frame[4].model })
    end
  end)

  it("does not pool tables, which may be from different machines", function()
    local frame = support.measure_text(MARKDOWN .. MARKDOWN)
    assert.are.equal("tg32 @ d1024 #2", frame[#frame].benchmark)
  end)

  it("takes a deviation of zero for unknown", function()
    local frame = support.measure_text((MARKDOWN:gsub("0%.25", "0.00")))
    assert.are.same({ 50.5, 60, 1.5 }, support.values(frame, "value"))
  end)

  it("reports a model that did not load", function()
    local frame = support.measure_text(MARKDOWN .. "main: error: failed to load model 'b.gguf'\n")
    assert.are.equal("failed to load model 'b.gguf'", frame[#frame].error)
  end)

  corpus_it("reads a sweep, and the examples of its manual", function()
    local sweep = support.measurements(support.corpus "llama-bench/rocm-sweep.json")
    assert.are.equal(84, #sweep:distinct "benchmark")
    assert.are.same({ 747.496, 724.187, 740.218 }, support.values(sweep:head(3), "value"))
    assert.are.equal(
      7285.676949,
      support.measurements(support.corpus "llama-bench/docs-example.csv")[1].value
    )
    assert.are.equal(
      132.19,
      support.measurements(support.corpus "text-tables/llama-bench-readme.md")[1].value
    )
  end)
end)
