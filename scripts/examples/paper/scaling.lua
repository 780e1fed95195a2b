-- A scaling study in panels, across the two columns of a paper.
-- Usage: moonstat scaling.lua synthetic-scaling.csv scaling.pdf
local moonstat = require "moonstat"

local runs = moonstat.measurements(arg[1])
local scaling = moonstat.scaling(runs, { x = "threads" })
print(scaling:where "threads == 64")

local figure = moonstat.chart.lines(scaling, {
  x = "threads",
  y = "speedup",
  by = "solver",
  facet = "mesh",
  ideal = true,
  fit = "usl",
  log_x = true,
  log_y = true,
  y_label = "speed-up",
  width = "7in",
  height = "2.4in",
})
figure:write(arg[2])
