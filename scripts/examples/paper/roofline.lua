-- A roofline, one column wide.
-- Usage: moonstat roofline.lua synthetic-kernels.csv roofline.pdf
local moonstat = require "moonstat"

local kernels = moonstat.read(arg[1]):derive {
  ["FLOP/byte"] = "flop / bytes",
  ["GFLOP/s"] = "flop / seconds / 1e9",
}

local figure = moonstat.chart.roofline(kernels, {
  x = "FLOP/byte",
  y = "GFLOP/s",
  by = "version",
  label = "kernel",
  peak = { ["vector peak"] = 2400, ["scalar peak"] = 300 },
  bandwidth = { L3 = 900, DRAM = 200 }, -- in GB/s
  colours = { naive = "grey", tuned = "red" },
  y_limits = { 3 },
  width = "3.3in",
  height = "2.8in",
})
figure:write(arg[2])
