-- The counts that Iai, a harness for Rust, takes from Cachegrind.
local moonstat = require "moonstat"

local col = moonstat.col

-- stylua: ignore
local RULES = {
  { pattern = "^%s*Running .*[/\\]([^%s/\\]+)%-%x+%)?%s*$", context = { "target" } },
  { pattern = "^  (%u[%w ]+): +(%d+)%f[%s\0]", within = "counts", fields = { "metric", "value" } },
  { pattern = "^  %u[%w ]+:", within = "counts", warn = "this count is incomplete" },
  { pattern = "^([%w_]+)%s*$", context = { { "benchmark", type = "text" } }, enter = "counts" },
  { pattern = "%S", enter = false },
}

return {
  name = "iai",
  description = "The console output of Iai, a harness for Rust",
  priority = 54, -- Cargo's log around it would go to `libtest`
  keywords = { "L1 Accesses:" },
  detect = function(head) return head:find "\n  Instructions: +%d[^\n]*\n  L1 Accesses: +%d" end,
  read = function(source) return source:match { rules = RULES, unmatched = "ignore" } end,
  measurements = {
    map = function(rows, source)
      local metric = col("metric"):map(function(name) return (name:lower():gsub(" ", "_")) end)
      local counts = { metric, samples = "value", better = "lower" }
      return (source:measurements(rows, { context = { "target" }, metrics = { counts } }))
    end,
  },
}
