-- Criterion.rs: what it prints, and what it keeps in target/criterion.
local kind_of = require "moonstat.plugins.criterion.kind"

---@param sources moonstat.Source[]|moonstat.Sources
---@param keeps_file boolean?
---@return moonstat.Tables
local function read(sources, keeps_file)
  return require "moonstat.plugins.criterion.tables"(sources, keeps_file)
end

return {
  name = "criterion",
  description = "Criterion.rs: console output, result files, or a whole target/criterion",
  keywords = {
    "iters",
    "point_estimate",
    "group_id",
    "iteration_count",
    "sample.json",
    "tukey.json",
    "report/",
    "time: ",
    "Warming up",
  },
  detect = kind_of,
  read = function(source) return read { source } end,
  read_many = function(sources) return read(sources, true) end,
}
