-- The time and the size that two compressors give at three levels, on one of the sample files.
local moonstat = require "moonstat"

local here = (...):match "^(.*)/" or "."

local gzip = moonstat.config {
  name = "gzip",
  command = { "{name}", "-{level}", "-c" },
  stdin = here .. "/gbench/before.json",
}

return moonstat.experiment {
  name = "compress",
  configs = { gzip, gzip:with { name = "zstd" } },
  params = { level = { 1, 6, 9 } },
  repetitions = 10,
  warmup = 1,
  baseline = "gzip",
  collectors = {
    moonstat.collect.output(function(text) return { ["size (B)"] = #text } end),
  },
}
