-- Latency over throughput, which bends back under overload, and a LaTeX table of the loads that
-- meet the objective.
-- Usage: moonstat latency.lua synthetic-load.csv latency.pdf latency.tex
local moonstat = require "moonstat"

local RATE, LATENCY = "throughput (req/s)", "p99 (ms)"
local loads = moonstat.read(arg[1]):group_by("server", "clients"):summarize {
  { RATE, "mean", as = RATE },
  { LATENCY, "mean", as = LATENCY },
  { LATENCY, "min", as = "least" },
  { LATENCY, "max", as = "most" },
}

local figure = moonstat.chart.lines(loads, {
  x = RATE,
  y = LATENCY,
  low = "least",
  high = "most",
  by = "server",
  row_order = true,
  reference = { objective = 10 },
  log_y = true,
  width = "3.3in",
  height = "2.4in",
})
figure:write(arg[2])
loads:where(moonstat.col(LATENCY):le(10)):drop("least", "most"):write(arg[3], { digits = 3 })
