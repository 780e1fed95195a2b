-- The speed benchmark, as an experiment: moonstat, DuckDB if it is installed, and the cost of only
-- reading the input. `make bench` runs it in a folder of its own.
local inputs = require "inputs"
local lfs = require "lfs"
local moonstat = require "moonstat"

local scale = tonumber(os.getenv "SCALE" or "") or 1
local pattern = os.getenv "ONLY" or ""

local names, jobs = {}, {}
for _, entry in ipairs(require "jobs") do
  if entry[1]:find(pattern) then
    names[#names + 1], jobs[entry[1]] = entry[1], entry[2]
  end
end

local READERS = { gz = "gzip -t %s", zst = "zstd -qt %s", harts = "cat %s/* | wc -l" }

local function tool(name, command)
  return moonstat.config {
    name = name,
    command = function(_, at) return command(jobs[at.benchmark]) end,
    -- A round takes a minute, in which the system may have dropped the input from its cache.
    setup = function(_, at)
      assert(
        os.execute(("find %s -type f -exec cat {} + > /dev/null"):format(jobs[at.benchmark][1]))
      )
    end,
  }
end

local configs = {
  tool(
    "moonstat",
    function(job) return { "moonstat", job[2], "--to=csv", table.unpack(job, 3) } end
  ),
  tool("read", function(job)
    local line = READERS[job[1]:match "%a+$"]
    return line and { shell = line:format(job[1]) } or { "wc", "-l", job[1] }
  end),
}
if os.execute "command -v duckdb > /dev/null" then
  table.insert(
    configs,
    tool(
      "duckdb",
      function(job) return { "duckdb", "-init", "/dev/null", "-csv", "-c", job.sql } end
    )
  )
end

local function ratio(above, below) return above and tonumber(("%.2g"):format(above / below)) end

local function overview(measurements)
  local medians =
    measurements:group_by("benchmark", "config", "metric"):summarize("value", { "median" })
  local rows = {}
  for series, key in medians:group_by("benchmark"):frames() do
    local function of(config, metric)
      return (series:where(("config == %q and metric == %q"):format(config, metric))[1] or {}).median
    end
    local time, peer = of("moonstat", "time"), of("duckdb", "time")
    local input = lfs.attributes(jobs[key.benchmark][1])
    rows[#rows + 1] = time
      and {
        job = key.benchmark,
        time = time,
        rate = input.mode == "file" and input.size / time or nil,
        memory = of("moonstat", "max_rss"),
        ["× reading"] = ratio(time, of("read", "time")),
        ["× faster than DuckDB"] = ratio(peer, time),
        ["DuckDB's memory"] = of("duckdb", "max_rss"),
      }
  end
  return moonstat.frame(rows, {
    columns = {
      "job",
      "time",
      "rate",
      "memory",
      "× reading",
      "× faster than DuckDB",
      "DuckDB's memory",
    },
    meta = { units = { time = "s", rate = "B/s", memory = "B", ["DuckDB's memory"] = "B" } },
  })
end

return moonstat.experiment {
  name = "speed",
  configs = configs,
  params = { benchmark = names },
  exclude = function(config, at) return config.name == "duckdb" and not jobs[at.benchmark].sql end,
  setup = function()
    for _, name in ipairs(names) do
      inputs.make(jobs[name][1], scale)
    end
  end,
  repetitions = tonumber(os.getenv "RUNS" or "") or 5,
  warmup = 1,
  report = overview,
}
