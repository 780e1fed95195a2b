local support = require "support"
local corpus_it = support.with_corpus(it, pending)

local function value(frame, cells) return support.row(frame, cells).value end

local function block(concurrency, completed, tokens)
  return ([[
Traffic request rate: 2.0
Maximum request concurrency: %d
100%%|██████████| 200/200 [01:40<00:00,  2.00it/s]
============ Serving Benchmark Result ============
Successful requests:                     %d
Total input tokens:                      %d
Request throughput (req/s):              1.95
Output token throughput (tok/s):         120.81
Peak output token throughput (tok/s):    216.00
Total Token throughput (tok/s):          309.58
---------------Time to First Token----------------
Mean TTFT (ms):                          215.50
P99.9 TTFT (ms):                         317.18
----------------End-to-end Latency----------------
Median E2EL (ms):                        1500.00
==================================================
]]):format(concurrency, completed, tokens or 4000)
end

describe("vllm", function()
  it("reads each block of a sweep", function()
    local frame = support.measure_text(block(8, 200) .. block(16, 197) .. block(32, 0))
    assert.are.same({ "request_rate", "max_concurrency" }, frame.meta.parameters)
    assert.are.equal(120.81, value(frame, { max_concurrency = 8, metric = "output_throughput" }))
    assert.are.equal(309.58, value(frame, { max_concurrency = 8, metric = "total_throughput" }))
    assert.are.equal(0.31718, value(frame, { max_concurrency = 8, statistic = "p99.9" }))
    assert.are.equal(1.5, value(frame, { max_concurrency = 8, metric = "latency" }))
    assert.are.equal(3, value(frame, { max_concurrency = 16, metric = "errors" }))
    assert.are.equal("every request failed", support.row(frame, { max_concurrency = 32 }).error)
  end)

  it("pools blocks only if they had the same tokens", function()
    local frame = support.measure_text(block(8, 200) .. block(8, 200) .. block(8, 200, 9000))
    assert.are.same(
      { "serve", "serve", "serve #2" },
      support.values(frame:where "metric == 'errors'", "benchmark")
    )
  end)

  it("fails a gate on failed requests, and only on them", function()
    for completed, status in pairs { [200] = 0, [199] = 1 } do
      local base, new = support.file(block(8, 200)), support.file(block(8, completed))
      assert.are.equal(status, support.run("compare", base, new, "--fail-above", "5%").status)
    end
  end)

  it("reads appended results, and offline throughput", function()
    local record =
      '{"num_prompts": 9, "request_rate": %s, "completed": 8, "total_input_tokens": 1, "request_throughput": 4}\n'
    local frame = support.measure_text(record:format "Infinity" .. record:format "0.5")
    assert.are.same({ 4, 1, 4, 1 }, support.values(frame, "value"))
    frame =
      support.measure_text '{"total_num_tokens": 90, "requests_per_second": 1.5, "tokens_per_second": 45}'
    assert.are.same({ 1.5, 45 }, support.values(frame, "value"))
  end)

  corpus_it("reads the JSON", function()
    local function measure(name)
      return support.measurements(support.corpus("vllm/" .. name .. ".json"))
    end
    assert.are.same(
      { 73.0404787589996, 73.03696646099979 },
      support.values(measure "latency-2024", "value")
    )
    assert.are.equal(
      2805.1819425776953,
      value(measure "serve-2025", { metric = "output_throughput" })
    )
    support.near(
      2.4724006696484507,
      value(measure "serve-2026", { metric = "ttft", statistic = "mean" })
    )
  end)
end)
