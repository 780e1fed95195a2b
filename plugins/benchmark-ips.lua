-- The lines of Ruby's benchmark-ips: `name  1.234k (± 5.4%) i/s - 6.170k in 5.01s`.
local moonstat = require "moonstat"

local col = moonstat.col

local RESULT = "%s([%d.]+)%s*([kMBTQ]?) +%([^%d()]+([%d.]+)%%%) i/s"
local SCALES = { k = 1e3, M = 1e6, B = 1e9, T = 1e12, Q = 1e15 }
-- stylua: ignore
local FIELDS = {
  { "name", type = "text" }, { "ips", type = "number" }, { "scale", type = "text" },
  { "spread", type = "number" },
}
local RULES = {
  { pattern = "^%s*(.-)%s*" .. RESULT, fields = FIELDS },
  { pattern = "%%%) i/s", warn = "this result is incomplete" },
}
local THROUGHPUT = { "throughput", unit = "ops/s", mean = "ips", stdev = "stdev" }

return {
  name = "benchmark-ips",
  description = "The console output of Ruby's benchmark-ips",
  keywords = { "%) i/s" },
  detect = function(head) return not head:find '^%s*[%[{]%s*[{"]' and head:find(RESULT) end,
  read = function(source)
    local rows = source:match { rules = RULES, unmatched = "ignore" }
    local factor = col("scale"):map(function(letter) return SCALES[letter] end) | 1
    rows = rows:derive { ips = col "ips" * factor }
    rows = rows:derive({ stdev = "ips * spread / 100" }):select("name", "ips", "stdev")
    return rows:with_meta { units = { ips = "ops/s", stdev = "ops/s" } }
  end,
  measurements = {
    map = function(rows, source)
      local layout = { benchmark = "name", instance = true, metrics = { THROUGHPUT } }
      return (source:measurements(rows, layout))
    end,
  },
}
