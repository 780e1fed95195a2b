local moonstat = require "moonstat"

local options = moonstat.options {
  description = "Speed-up, efficiency and scaling laws, over a sweep of threads or other workers.\n\n"
    .. "Each series is compared with its own smallest number of workers.",
  { "--x COL", "The number of workers (default: a parameter named like threads)" },
  { "--weak", "The problem grows with the workers, so the ideal time is constant" },
  { "--chart FILE", "Also draw speed-up and efficiency, as .svg, .pdf, .png or .html" },
  examples = {
    "moonstat scaling sweep.csv --x threads --chart scaling.pdf",
    "moonstat scaling openmp.csv mpi.csv --x cores --weak --to csv",
  },
}
moonstat.chart.check_path(options.chart, "figure")

local ARGUMENT, several = "(argument)", #options.files > 1
local all = moonstat.read(
  options.files,
  options:with { table = "measurements", keys = options.x, argument = several and ARGUMENT or nil }
)
local result = moonstat.scaling(several and all:derive { file = moonstat.col(ARGUMENT) } or all, {
  x = options.x,
  weak = options.weak,
  by = several and "file" or nil,
  metric = options.metric and all:distinct("metric"):column("metric"):values(),
})
moonstat.output(result, options)
if options.chart then moonstat.chart.scaling(result):write(options.chart) end
