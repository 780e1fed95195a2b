-- Real jobs for sweep.lua. Each takes an empty folder, makes its input there, and gives the action
-- to fail. An action gives a frame or a string, or writes the file that comes second.
local moonstat = require "moonstat"

local jobs = {}

local ROWS = 120

local function lines_of(make)
  local lines = {}
  for index = 1, ROWS do
    lines[index] = make(index)
  end
  return table.concat(lines, "\n") .. "\n"
end

-- Columns that widen, have gaps, turn to text late and carry units; loose quotes; a short row.
local CSV = "name,n,x,late,ok,took\n"
  .. lines_of(function(index)
    if index == 50 then return "short,1" end
    return ("%s,%s,%s,%s,%s,%d ms"):format(
      ({ "k" .. index, '"a ""b"""', '5" disk', "caf\xE9" })[index % 4 + 1],
      index % 9 == 0 and "NA" or index,
      index < 70 and index or index + 0.5,
      index == ROWS and "word" or index .. ".10",
      index % 2 == 0,
      index
    )
  end)

local function record(index)
  local extra = index % 5 == 0 and (',"k%d":[1,2]'):format(index % 4) or ""
  local late = index == ROWS and '"word"' or "1.10"
  return ('{"id":%d,"s":"\\u00e9%d","in":{"late":%s}%s}'):format(index, index % 40, late, extra)
end

local JSONL = lines_of(function(index) return index == 30 and '{"id":' or record(index) end)
local JSON = '{"host":"h","runs":[' .. lines_of(record):gsub("\n(.)", ",\n%1") .. "]}\n"
local LOG = lines_of(
  function(index) return ("s%d took %s ms"):format(index % 7, index == 9 and "?" or index) end
)

local function write(path, content)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(content))
  return path
end

local function reader_of(content, options, command)
  return function(folder)
    local path = write(folder .. "/input", content)
    if command then
      assert(os.execute(("%s <%s >%s.coded"):format(command, path, path)))
      path = path .. ".coded"
    end
    options.quiet = true
    return function() return moonstat.read(path, options) end
  end
end

moonstat.register {
  name = "steps",
  read = function(source)
    return source:match {
      pattern = "^(%S+) took (%S+) ms$",
      fields = { "step", { "ms", type = "number" } },
      line = "line",
      mend = function(line) return (line:gsub("%?", "0")) end,
    }
  end,
}

moonstat.register {
  name = "rules",
  read = function(source)
    local pairs = { pattern = "(%S+ ms)", fields = { { "time", type = "quantity" } } }
    return source:match {
      rules = {
        { pattern = "^(s0) (.*)", context = { "step" }, header = true, enter = "table" },
        { pattern = "^s1 (.*)", within = "table", cells = true, count = "tables" },
        { pattern = "^s2 took (.*)", each = pairs },
        { pattern = "^s3 took (%d+)", fields = { "more" }, extends = true },
        { pattern = "^s4 (%a+)", call = function(words, _, context) context.verb = words[1] end },
      },
      unmatched = "ignore",
    }
  end,
}

moonstat.register {
  name = "cells",
  read = function(source)
    local rows = {}
    for cells, line in source:rows() do
      rows[#rows + 1] = { first = cells[1], line = line }
    end
    return moonstat.frame(rows)
  end,
}

moonstat.register { name = "dumps", read_many = function(sources) return sources:json() end }

jobs.csv = reader_of(CSV, {})
jobs.libcsv = reader_of(CSV, { from = "cells" })
jobs.json = reader_of(JSON, {})
jobs.jsonl = reader_of(JSONL, {})
jobs.match = reader_of(LOG, { from = "steps" })
jobs.rules = reader_of(LOG:match(("[^\n]*\n"):rep(30)), { from = "rules" })
jobs.filter = reader_of(JSONL, { filter = function(line) return line end })
jobs.gzip = reader_of(CSV, {}, "gzip")
jobs.zstd = reader_of(JSON, {}, "zstd")
jobs.utf16 = reader_of("\27[1m" .. CSV, {}, "iconv -f LATIN1 -t UTF-16")
jobs.documents = reader_of('{"runs":[{"a":1}]}\n' .. JSON, { from = "json" })
jobs.libtest =
  reader_of(('{"type":"bench","name":"b","median":5,"deviation":1}\n'):rep(3), { from = "libtest" })

function jobs.many(folder)
  for index = 1, 4 do
    write(("%s/%d.json"):format(folder, index), "[" .. record(index * 5) .. "]")
  end
  return function() return moonstat.read(folder, { from = "dumps", quiet = true }) end
end

local function samples()
  local rows = {}
  for index = 1, 600 do
    rows[index] = {
      id = index,
      up = index > 1 and index // 2 or nil,
      benchmark = "b" .. index % 3,
      side = index % 2 == 0 and "base" or "new",
      wide = index % 11 > 0 and index % 300 << 40 or nil,
      value = 1 + index % 17 / 16,
    }
  end
  return moonstat.frame(rows)
end

function jobs.sqlite(folder)
  local path = folder .. "/input.db"
  samples():write(path)
  return function() return moonstat.read(path) end
end

for name, path in pairs {
  perf = "scripts/examples/perf/gzip-9.csv",
  gbench = "scripts/examples/gbench/before.json",
  nsys = "scripts/examples/nsys/pipeline_nvtx_pushpop_trace.csv",
} do
  jobs[name] = function()
    return function() return moonstat.measurements(path, { quiet = true }) end
  end
end

-- stylua: ignore
for name, change in pairs {
  group = function(frame)
    return frame:group_by("side", "wide"):summarize("value", { "n", "mean", "median", "mad" })
  end,
  sort = function(frame) return frame:sort("benchmark", "-value", "wide") end,
  join = function(frame) return frame:join(frame:head(50), { "side", "wide" }, { kind = "full" }) end,
  pivot = function(frame)
    return frame:pivot { rows = "benchmark", columns = "side", value = "id", statistic = "sum" }
      :unpivot { "base", "new" }
  end,
  tree = function(frame)
    return frame:tree { id = "id", parent = "up", name = "side", amount = "value", start = "id" }
  end,
  nest = function(frame) return frame:nest { start = "value", finish = "id", within = "side" } end,
  derive = function(frame)
    return frame:where "id % 3 > 0 and side ~= 'x'":derive { s = "benchmark .. id", y = "wide or value" }
  end,
  windows = function(frame)
    return frame:group_by("side"):derive {
      a = "cumsum(shift(wide))", b = "rank(value)", c = "rolling(id, 3, 'sum')", d = "rolling(value, 3, 'p90')",
    }
  end,
  concat = function(frame) return frame:concat(frame:select("id"):rename { id = "side" }) end,
  compare = function(frame)
    return moonstat.compare(frame:select("benchmark", "side", "value"), nil, { by = "side", quiet = true })
  end,
  format = function(frame) return frame:format "csv" end,
} do
  jobs[name] = function()
    local frame = samples()
    return function() return change(frame) end
  end
end

for ending in ("csv tsv json jsonl db txt md tex html"):gmatch "%S+" do
  jobs["write " .. ending] = function(folder)
    local frame, path = samples():head(12), folder .. "/output." .. ending
    return function() frame:write(path) end, path
  end
end

return jobs
