-- What `moonstat run` measures beside what `hyperfine -N` does, run alternately.
local moonstat = require "moonstat"

local ROUNDS, RUNS = 5, 20

local file <close> = assert(io.open("tiny.lua", "w"))
assert(file:write(([[
return require("moonstat").experiment {
  name = "tiny",
  configs = { { name = "true", command = { "true" } }, { name = "sleep 0.05", command = { "sleep", 0.05 } } },
  repetitions = %d,
  warmup = 3,
}
]]):format(RUNS)))
assert(file:flush())

local parts = {}
local function keep(tool, samples, name)
  parts[#parts + 1] = samples
    :derive({ tool = moonstat.literal(tool), command = moonstat.col(name) })
    :select("tool", "command", "value")
end
for _ = 1, ROUNDS do
  local line =
    "hyperfine -N -w3 -r%d --style none --export-json tiny.json true 'sleep 0.05' 2> /dev/null"
  assert(os.execute(line:format(RUNS)))
  keep("hyperfine", moonstat.measurements("tiny.json", { metric = "time" }), "benchmark")
  assert(os.execute "moonstat run tiny.lua --rerun > /dev/null 2>&1")
  keep("moonstat", moonstat.measurements("tiny.db", { metric = "time" }), "config")
end
local medians = moonstat.concat(parts):group_by("command", "tool"):summarize("value", { "median" })
print(
  medians
    :pivot({ rows = "command", columns = "tool", value = "median" })
    :derive({ difference = "moonstat - hyperfine" })
    :with_meta { units = { hyperfine = "s", moonstat = "s", difference = "s" } }
)
