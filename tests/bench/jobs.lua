-- The jobs of the speed benchmark: an input, moonstat's arguments after it, and DuckDB's query.
local inputs = require "inputs"

local here = debug.getinfo(1, "S").source:match "^@(.*)/"

local RANGE_TYPES = [[{'Start (ns)': 'BIGINT', 'End (ns)': 'BIGINT', 'Duration (ns)': 'BIGINT',
  'DurChild (ns)': 'BIGINT', 'DurNonChild (ns)': 'BIGINT', Name: 'VARCHAR', PID: 'BIGINT',
  TID: 'BIGINT', Lvl: 'BIGINT', NumChild: 'BIGINT', RangeId: 'BIGINT', ParentId: 'BIGINT',
  RangeStack: 'VARCHAR', NameTree: 'VARCHAR'}]]

-- DuckDB is given the types, which is fastest.
local function ranges_in(input)
  if input:find "json" then
    return ("read_json('%s', format = 'array', columns = {Name: 'VARCHAR', 'Duration (ns)': 'BIGINT'})"):format(
      input
    )
  end
  return ("read_csv('%s', auto_detect = false, header = true, quote = '\"', columns = %s)"):format(
    input,
    RANGE_TYPES
  )
end

local function by_name(input, condition)
  local job = { input, "summary", input, "--by", "Name", "--value", "Duration (ns)" }
  table.move(
    { "--stats", "n,mean,stdev,median,p99", condition and "--where", condition },
    1,
    4,
    8,
    job
  )
  job.sql = ([[SELECT Name, count(d), avg(d), stddev_samp(d), quantile_cont(d, [0.5, 0.99])
    FROM (SELECT Name, "Duration (ns)" AS d FROM %s WHERE %s) GROUP BY Name]]):format(
    ranges_in(input),
    condition or "true"
  )
  return job
end

local function harts_query()
  local members, parts = {}, {}
  for index, key in ipairs(inputs.HART_KEYS) do
    members[index] = ('"%s" %s'):format(key, key:find "occupancy" and "DOUBLE" or "BIGINT")
  end
  for region = 1, 8 do
    parts[region] = ([[(SELECT COLUMNS(*) AS '%d_\0' FROM (SELECT unnest(regions[%d]) FROM dumps))]]):format(
      region - 1,
      region
    )
  end
  return ([[COPY (WITH dumps AS MATERIALIZED (
    SELECT filename, content::JSON::STRUCT(%s)[] AS regions FROM read_text('harts/*'))
    FROM (SELECT filename FROM dumps) POSITIONAL JOIN %s) TO '/dev/stdout']]):format(
    table.concat(members, ", "),
    table.concat(parts, " POSITIONAL JOIN ")
  )
end

local function frames(input, task, sql)
  return {
    input,
    here .. "/frames.lua",
    input,
    "--task",
    task,
    sql = sql:gsub("ranges", (ranges_in(input))),
  }
end

local function with_plugin(input, name)
  return { input, "summary", input, "--plugin", here .. "/plugins", "--from", name }
end

-- stylua: ignore
return {
  { "json", by_name "ranges.json" },
  { "csv", by_name "ranges.csv" },
  { "perf-json", { "perf.jsonl", "summary", "perf.jsonl", "--by", "event", "--value", "value",
    "--stats", "n,mean,stdev,max", sql = [[SELECT event, count(v), avg(v), stddev_samp(v), max(v)
      FROM (SELECT event, TRY_CAST("counter-value" AS DOUBLE) AS v FROM read_ndjson('perf.jsonl',
        ignore_errors = true, columns = {event: 'VARCHAR', 'counter-value': 'VARCHAR'})) GROUP BY event]] } },
  { "harts", { "harts", "harts", "-i", "harts", "-o", "-", sql = harts_query() } },
  { "start-up", { "small.csv", "summary", "small.csv", "--by", "benchmark", "--value", "value",
    "--stats", "mean", sql = [[SELECT benchmark, avg(value) FROM read_csv('small.csv',
      auto_detect = false, header = true, columns = {benchmark: 'VARCHAR', value: 'DOUBLE'}) GROUP BY 1]] } },
  { "compare", { "samples.csv", "compare", "samples.csv", "--by", "config", "--test", "u" } },
  { "history", { "nights.csv", "history", "nights.csv", "--order", "night" } },

  { "json-pretty", by_name "pretty.json" },
  { "json-reversed", by_name "reversed.json" },
  { "json-distinct", by_name "distinct.json" },
  { "csv-crlf", by_name "crlf.csv" },
  { "csv-breaks", by_name "breaks.csv" },
  { "csv-distinct", by_name "distinct.csv" },
  { "csv-gzip", by_name "million.csv.gz" },
  { "csv-zstd", by_name "million.csv.zst" },

  { "csv-where", by_name("ranges.csv", "Lvl > 1") },
  { "csv-whole", frames("ranges.csv", "read", "CREATE TABLE kept AS FROM ranges") },
  { "nvtx", { "ranges.json", "nvtx", "ranges.json" } },
  { "profile-chrome", { "trace.json", "profile", "trace.json" } },
  { "profile-folded", { "stacks.folded", "profile", "stacks.folded" } },
  { "perf-json-plain", { "perf.jsonl", "summary", "perf.jsonl" } },
  { "perf-csv", { "perf.csv", "summary", "perf.csv" } },
  { "go", { "go.txt", "summary", "go.txt" } },
  { "sort", frames("million.csv", "sort",
    [[CREATE TABLE kept AS SELECT Name, "Duration (ns)", RangeId FROM ranges ORDER BY 1, 2 DESC]]) },
  { "join", frames("million.csv", "join", [[CREATE TABLE kept AS WITH r AS MATERIALIZED
    (SELECT Name, RangeId, ParentId FROM ranges) FROM r JOIN r AS p ON r.ParentId = p.RangeId]]) },
  { "pivot", frames("million.csv", "pivot", [[CREATE TABLE r AS SELECT RangeId, Lvl, "Duration (ns)" AS d
    FROM ranges; CREATE TABLE kept AS PIVOT r ON Lvl USING first(d)]]) },
  { "write", { "million.csv", "read", "million.csv", sql = "COPY (FROM " .. ranges_in "million.csv" .. ") TO '/dev/stdout'" } },

  { "script", frames("ranges.csv", "expression", [[SELECT Name, count(*), avg("Duration (ns)" / 1e6),
    quantile_cont("Duration (ns)" / 1e6, 0.99) FROM ranges WHERE Lvl > 1 GROUP BY Name]]) },
  { "plugin-jsonl", with_plugin("perf.jsonl", "own-jsonl") },
  { "plugin-match", with_plugin("steps.log", "own-match") },
  { "plugin-lines", with_plugin("steps.log", "own-lines") },
  { "filter", { "million.csv", here .. "/frames.lua", "million.csv", "--task", "filter" } },
}
