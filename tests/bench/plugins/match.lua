-- A user's plugin that leaves the lines to C.
local moonstat = require "moonstat"

return {
  name = "own-match",
  read = function(source)
    local steps = source:match {
      skip = 1,
      pattern = "^(%S+) took ([%d.]+) ms$",
      fields = { "benchmark", { "value", type = "number" } },
    }
    return steps:derive { unit = moonstat.literal "ms" }
  end,
}
