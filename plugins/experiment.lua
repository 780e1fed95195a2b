-- The store that `moonstat run` keeps. docs/experiments.md describes its schema.
local as_history = require "moonstat.plugins.experiment.snapshots"
local moonstat = require "moonstat"
local with_parameters = require "moonstat.plugins.experiment.parameters"

local col = moonstat.col

local VERSION = 2

-- Version 1 seen as version 2. It made its runs repetition by repetition, so those of a setting
-- were made together if no other repetition, and no other definition of the config, came between.
local FROM_VERSION_1 = [[
  WITH planned AS (
    SELECT id, point, row_number() OVER turns AS turn,
      repetition IS NOT lag(repetition) OVER turns AS begins
    FROM main.runs
    WINDOW turns AS (
      ORDER BY CAST(task AS INTEGER), CAST(substr(task, instr(task, '_') + 1) AS INTEGER), id)),
  passes AS (SELECT id, point, sum(begins) OVER (ORDER BY turn) AS pass FROM planned),
  definitions AS (
    SELECT passes.id, parameters, pass,
      dense_rank() OVER (PARTITION BY pass, parameters, config ORDER BY point) AS definition
    FROM passes JOIN main.points ON points.id = point),
  rounds AS (
    SELECT id, dense_rank() OVER (PARTITION BY parameters ORDER BY pass, definition) AS round
    FROM definitions),
  runs AS (SELECT *, 0 AS peeked FROM main.runs JOIN rounds USING (id)),
  points AS (SELECT *, NULL AS method, NULL AS revision, NULL AS purpose FROM main.points),
  revisions (id, name, git_commit, uncommitted, subject, committed, depth, build, failure) AS (
    SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0),
  experiment AS (SELECT NULL AS metrics)
  SELECT * FROM (%s)
]]

local CURRENT = "position IS NOT NULL"
local FROM_POINTS = "runs JOIN points ON points.id = point"
local FROM_RUNS = FROM_POINTS .. " LEFT JOIN revisions ON revisions.id = revision"

local RUNS = [[
  SELECT config, name AS revision, points.parameters AS "(point)", repetition, status, reason, started,
    (SELECT value FROM samples WHERE run = runs.id AND source = 'process' AND metric = 'time')
      AS time,
    runs.id AS run, point, %s host,
    coalesce(revisions.git_commit, machines.git_commit) AS git_commit, task, round
  FROM ]] .. FROM_RUNS .. [[ JOIN machines ON machines.id = machine WHERE %s ORDER BY runs.id
]]

-- `cpu` is worked out here, so that every version has it. A collector's own `cpu` keeps its name.
local WITH_CPU = [[(
  SELECT *, rowid AS place FROM samples
  UNION ALL
  SELECT run, source, benchmark, parameters,
    iif(EXISTS (SELECT 1 FROM samples WHERE run = own.run AND metric = 'cpu'),
      'process.cpu', 'cpu'),
    sum(value), unit, better, NULL, NULL, NULL, max(rowid) + 0.5
  FROM samples AS own WHERE source = 'process' AND metric IN ('user', 'system') GROUP BY run
)]]

-- In a history, a program that has stopped timing its benchmarks must not pass on its wall time.
local DEFINED_AS_NOW = ("(%s OR {archived} AND definition IN (%s))"):format(
  CURRENT,
  "SELECT definition FROM points WHERE " .. CURRENT
)

-- The series that a gate judges unless told otherwise. Where the program times benchmarks of its
-- own, its wall time says little: harnesses run for as long as they see fit.
local PRIMARY = ([[CASE
  WHEN method = 'duet' THEN source = 'process' AND metric LIKE '%%cpu'
  WHEN method NOT NULL THEN source = 'instructions'
  WHEN source = 'process' AND metric = 'time' AND EXISTS (
    SELECT 1 FROM %s JOIN samples ON run = runs.id
    WHERE %s AND source <> 'process' AND metric = 'time') THEN 0
  WHEN (SELECT metrics FROM experiment) NOT NULL
    THEN metric IN (SELECT named.atom FROM experiment, json_each(metrics) AS named)
  ELSE source <> 'process' OR metric = 'time'
END]]):format(FROM_RUNS, DEFINED_AS_NOW)

-- A run that has not succeeded gives one row, with the reason of its latest attempt. In a history,
-- so does a point that was not built.
local MEASUREMENTS = ([[
  SELECT benchmark, config, name AS revision, points.parameters AS "(point)",
    samples.parameters AS "(sample)",
    metric, value, unit, better, run, statistic, count, error,
    repetition, point, source, round, NOT {primary} AS secondary, peeked <> 0 AS peeked,
    git_commit, position, place
  FROM {runs} JOIN {samples} AS samples ON run = runs.id WHERE {current}
  UNION ALL
  SELECT coalesce(CAST(json_extract(parameters, '$.benchmark') AS TEXT), 'default'), config,
    name, parameters, '{}', iif(method ISNULL, 'time', iif(method = 'duet', 'cpu', 'instructions')), NULL,
    iif(method <> 'duet', NULL, 's'), 'lower', max(runs.id), NULL, NULL,
    coalesce(reason, 'does not build: ' || failure),
    repetition, points.id, NULL, round, 0, peeked, git_commit, position, 0
  FROM points LEFT JOIN runs ON points.id = point LEFT JOIN revisions ON revisions.id = revision
  WHERE {current} AND (status NOT NULL OR {archived} AND failure NOT NULL)
  GROUP BY points.id, repetition HAVING NOT total(status = 'ok')
  ORDER BY position, repetition, place
]]):gsub(
  "{(%l+)}",
  { primary = PRIMARY, runs = FROM_RUNS, current = "({archived} OR " .. CURRENT .. ")" }
)

-- Every run by the current method, and each point of a failed build.
local ARCHIVE = [[
  SELECT runs.id AS run, points.id AS point, config, parameters, round, started, definition, build,
    config || parameters AS slot, position, revision, uncommitted, depth, purpose,
    CAST(coalesce(committed, strftime('%s', started)) AS INTEGER) AS time,
    coalesce(revisions.git_commit, machines.git_commit) AS git_commit
  FROM points LEFT JOIN runs ON points.id = point LEFT JOIN machines ON machines.id = machine
    LEFT JOIN revisions ON revisions.id = revision
  WHERE (status NOT NULL OR failure NOT NULL)
    AND method IS (SELECT method FROM points WHERE position NOT NULL)
  ORDER BY runs.id
]]

local TIMELINE = ([[
  SELECT config, name AS revision, parameters AS "(point)", repetition, run, elapsed, metric, value, unit
  FROM %s JOIN timeline ON run = runs.id WHERE %s AND status = 'ok' ORDER BY timeline.rowid
]]):format(FROM_RUNS, CURRENT)

local OUTPUT = ([[
  SELECT config, name AS revision, parameters AS "(point)", repetition, status, runs.id AS run,
    CAST(stdout AS TEXT) AS stdout, CAST(stderr AS TEXT) AS stderr
  FROM %s WHERE %s ORDER BY runs.id
]]):format(FROM_RUNS, CURRENT)

local MACHINES = ([[
  SELECT count(DISTINCT coalesce(cpu, '')) AS CPUs, count(DISTINCT coalesce(kernel, '')) AS kernels,
    count(DISTINCT coalesce(governor, '')) AS governors
  FROM %s JOIN machines ON machines.id = machine WHERE %%s AND status = 'ok'
]]):format(FROM_POINTS)

---@param source moonstat.Source
---@param archived boolean?
local function report_warnings(source, archived)
  local sql =
    "SELECT runs.id, config, warnings FROM %s WHERE %s AND status = 'ok' AND warnings NOT NULL"
  for run in source:sql(sql:format(FROM_POINTS, CURRENT)):rows() do
    for warning in run.warnings:gmatch "[^\n]+" do
      source:warn(nil, ("run %d of %s: %s"):format(run.id, run.config, warning))
    end
  end
  local counts = source:sql(MACHINES:format(archived and "true" or CURRENT))
  for _, what in ipairs(counts:names()) do
    if counts[1][what] > 1 then
      source:note(
        ("the runs were made with different %s; --table machines shows them"):format(what)
      )
    end
  end
end

---@param source moonstat.Source
---@param frame moonstat.Frame the result of MEASUREMENTS
---@return moonstat.Frame
local function samples(source, frame)
  frame = frame
    :drop("position", "place")
    :derive { secondary = col("secondary"):eq(1), peeked = col("peeked"):eq(1) }
  local expanded, parameters = with_parameters(source, frame)
  return expanded:with_meta { parameters = parameters, units = { value = true } }
end

---@type moonstat.Plugin
return {
  name = "experiment",
  description = "The store of an experiment, as 'moonstat run' keeps it",
  priority = 200, -- it holds programs' output, which other formats would claim

  keywords = { "SQLite format 3" },
  detect = function(head)
    return head:sub(1, 16) == "SQLite format 3\0" and head:sub(69, 72) == "MOON"
  end,

  read = function(source, request)
    local version = source:sql("PRAGMA user_version")[1].user_version
    if version > VERSION then
      local message = "the store is of version %d, and this moonstat knows only %d"
      source:fail(nil, message:format(version, VERSION), "use a newer moonstat")
    end
    if version == 0 then return moonstat.frame {} end -- killed before it wrote the schema
    local function query(sql) return source:sql(version == 1 and FROM_VERSION_1:format(sql) or sql) end
    local function table_of(sql)
      return function()
        return with_parameters(source, query(sql)):with_meta {
          units = { time = "s", elapsed = "s" },
        }
      end
    end
    return {
      main = "samples",
      samples = function()
        local stored = "(SELECT *, rowid AS place FROM samples)"
        local rows = (request.measurements or version > 1) and WITH_CPU or stored
        local fields = { samples = rows, archived = request.archived and "1" or "0" }
        local frame = query((MEASUREMENTS:gsub("{(%l+)}", fields)))
        report_warnings(source, request.archived)
        return samples(
          source,
          request.archived and as_history(source, frame, query(ARCHIVE)) or frame
        )
      end,
      runs = table_of(RUNS:format("", CURRENT)),
      history = table_of(RUNS:format(CURRENT .. " AS current,", "true")),
      timeline = table_of(TIMELINE),
      output = table_of(OUTPUT),
      machines = function() return source:sql "SELECT * FROM machines" end,
    }
  end,

  measurements = {
    map = function(frame) return frame:derive { better = col "better" | moonstat.literal "none" } end,
  },
}
