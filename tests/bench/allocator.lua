-- Whether the pool allocator (core/base/pool.h) pays: the same program with it and with malloc, on
-- a small job and on one that runs mostly Lua. `make bench-allocator` runs it.
local inputs = require "inputs"
local moonstat = require "moonstat"

local jobs = {}
for _, entry in ipairs(require "jobs") do
  jobs[entry[1]] = entry[2]
end
local names = { "start-up", "go" }

local function build(name, program)
  return moonstat.config {
    name = name,
    command = function(_, at) return { program, table.unpack(jobs[at.benchmark], 2) } end,
  }
end

return moonstat.experiment {
  name = "allocator",
  configs = { build("pool", "moonstat"), build("malloc", "moonstat-malloc") },
  params = { benchmark = names },
  setup = function()
    for _, name in ipairs(names) do
      inputs.make(jobs[name][1], 0.02)
    end
  end,
  repetitions = tonumber(os.getenv "RUNS" or "") or 100,
  warmup = 3,
}
