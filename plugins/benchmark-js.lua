-- The lines of Benchmark.js: `name x 1,234 ops/sec ±0.74% (93 runs sampled)`.
local RESULT = " x ([%d,.]+) ops/sec %S-([%d.]+)%% %((%d+) runs? sampled%)"
local NAME = { "name", type = "text" }
local THROUGHPUT = { "throughput", unit = "ops/s", mean = "hz", count = "samples" }
-- stylua: ignore
local RULES = {
  { pattern = "^%s*(.-)%s*" .. RESULT, fields = { NAME, { "hz", type = "quantity" }, "rme", "samples" } },
  { pattern = " x [%d,.]+ op", warn = "this result is incomplete" },
}

return {
  name = "benchmark-js",
  description = "The console output of Benchmark.js",
  keywords = { " sampled)" },
  detect = function(head) return not head:find '^%s*[%[{]%s*[{"]' and head:find(RESULT) end,
  read = function(source)
    local rows = source:match { rules = RULES, unmatched = "ignore" }
    return rows:with_meta { units = { hz = "ops/s", rme = "%" } }
  end,
  measurements = {
    map = function(rows, source)
      local layout = { benchmark = "name", instance = true, metrics = { THROUGHPUT } }
      return (source:measurements(rows, layout))
    end,
  },
}
