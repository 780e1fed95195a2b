-- The store that `moonstat run` keeps. docs/experiments.md describes its schema.
local moonstat = require "moonstat"

local col = moonstat.col

local VERSION = 2
local NEW_COLUMNS = { round = true, secondary = true, peeked = true, revision = true }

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
  points AS (SELECT *, NULL AS method, NULL AS revision FROM main.points),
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
END]]):format(FROM_RUNS, CURRENT)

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
    config || parameters AS slot, position, revision, uncommitted, depth,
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
---@param object string JSON
---@return table<string, moonstat.Value>
local function decode(source, object)
  local values = {}
  for entry in source:sql("SELECT key, type FROM json_each(?)", { object }):rows() do
    local value = source:sql("SELECT atom FROM json_each(?) WHERE key = ?", { object, entry.key })
    local truths = { ["true"] = true, ["false"] = false }
    values[entry.key] = truths[entry.type]
    if truths[entry.type] == nil then values[entry.key] = value[1].atom end
  end
  return values
end

---Expands a column of JSON objects into columns, at the same position.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@param column string
---@param parameters string[] gets the names of the new columns
---@return moonstat.Frame
local function spread(source, frame, column, parameters)
  local rows, kinds = {}, {}
  for distinct in frame:select(column):distinct():rows() do
    local row = { [column] = distinct[column] }
    for key, value in pairs(decode(source, distinct[column])) do
      local name = frame:has(key) and "param." .. key or key
      if name ~= "param.benchmark" then
        row[name], kinds[name] =
          value, (kinds[name] or type(value)) == type(value) and type(value) or "mixed"
      end
    end
    rows[#rows + 1] = row
  end
  if #rows == 0 then return frame:drop(column) end
  for _, row in ipairs(rows) do
    for name, value in pairs(row) do
      if kinds[name] == "mixed" then row[name] = tostring(value) end
    end
  end
  local spread_out, order = moonstat.frame(rows), {}
  for _, name in ipairs(frame:names()) do
    local names = name == column and spread_out:drop(column):names() or { name }
    table.move(names, 1, #names, #order + 1, order)
    if name == column then table.move(names, 1, #names, #parameters + 1, parameters) end
  end
  return frame:join(spread_out, column):select(order)
end

---Expands the parameters. Those named like a column that version 1 lacked keep their names.
---@param source moonstat.Source
---@param frame moonstat.Frame
---@return moonstat.Frame
---@return string[] parameters
local function with_parameters(source, frame)
  local is_samples, parameters, renamed = frame:has "(sample)", { "config" }, {}
  local objects = { "(point)", is_samples and "(sample)" or nil }
  if frame:column("revision").type ~= "text" then
    frame =
      frame:drop("revision", is_samples and not frame:has "store.snapshot" and "git_commit" or {})
  end
  for _, column in ipairs(objects) do
    for row in frame:select(column):distinct():rows() do
      for name in pairs(decode(source, row[column])) do
        local is_new = NEW_COLUMNS[name] or is_samples and name == "git_commit"
        renamed[name] = is_new and frame:has(name) and "store." .. name or nil
      end
    end
  end
  parameters[2] = frame:has "revision" and (renamed.revision or "revision") or nil
  frame = frame:rename(renamed)
  for _, column in ipairs(objects) do
    frame = spread(source, frame, column, parameters)
  end
  return frame, parameters
end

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

---A point of a store's history: a commit, or a state of the user's tree.
---@class moonstat.Snapshot
---@field first table the first of its rows of ARCHIVE
---@field slots table<string, table> for each config and setting, a row of the point that counts
---@field rows table[]

---The runs that were made in the user's tree, or in a copy. A round starts a new snapshot if it has
---another commit, or another definition or program than the snapshot so far.
---@param rows table[] of ARCHIVE
---@return moonstat.Snapshot[]
local function snapshots_of_tree(rows)
  local rounds, by_key, snapshots = {}, {}, {}
  for _, row in ipairs(rows) do
    local key = ("%s %s %s"):format(row.round, row.uncommitted, row.parameters)
    if not by_key[key] then
      by_key[key] = {}
      rounds[#rounds + 1] = by_key[key]
    end
    table.insert(by_key[key], row)
  end
  for _, round in ipairs(rounds) do
    local last = snapshots[#snapshots]
    local is_new = not last or last.first.git_commit ~= round[1].git_commit
    for _, row in ipairs(round) do
      is_new = is_new or (last.slots[row.slot] or row).point ~= row.point
    end
    if is_new then
      last = { first = round[1], slots = {}, rows = {} }
      snapshots[#snapshots + 1] = last
    end
    for _, row in ipairs(round) do
      last.slots[row.slot], last.rows[#last.rows + 1] = row, row
    end
  end
  return snapshots
end

---Where a commit has several definitions, the current one counts, or else the newest.
---@param rows table[] of ARCHIVE
---@return moonstat.Snapshot[] # by depth; a shallow clone tells only the time
local function snapshots_of_commits(rows)
  local by_commit, snapshots, order = {}, {}, "depth"
  local function rank(row) return row.position and math.huge or row.point end
  for _, row in ipairs(rows) do
    if not by_commit[row.git_commit] then
      by_commit[row.git_commit] = { first = row, slots = {}, rows = {} }
      snapshots[#snapshots + 1] = by_commit[row.git_commit]
    end
    local own = by_commit[row.git_commit]
    if rank(row) >= rank(own.slots[row.slot] or row) then own.slots[row.slot] = row end
    own.rows[#own.rows + 1], order = row, row.depth and order or "time"
  end
  table.sort(snapshots, function(left, right)
    local key = left.first[order] ~= right.first[order] and order or "point"
    return left.first[key] < right.first[key]
  end)
  return snapshots
end

---@param archive moonstat.Frame the result of ARCHIVE
---@return moonstat.Snapshot[] # commits in their order, and the others among them by time
local function snapshots_of(archive)
  local committed, others, all = {}, {}, {}
  for row in archive:rows() do
    if row.revision and not row.uncommitted then
      committed[#committed + 1] = row
    elseif row.run then
      others[#others + 1] = row
    end
  end
  others = snapshots_of_tree(others)
  for _, commit in ipairs(snapshots_of_commits(committed)) do
    while others[1] and others[1].first.time < commit.first.time do
      all[#all + 1] = table.remove(others, 1)
    end
    all[#all + 1] = commit
  end
  return table.move(others, 1, #others, #all + 1, all)
end

---Puts all measurements in the order of their snapshots, each named by its commit or its day.
---@param source moonstat.Source
---@param frame moonstat.Frame the result of MEASUREMENTS
---@param archive moonstat.Frame
---@return moonstat.Frame
local function as_history(source, frame, archive)
  local places, days, definitions = {}, {}, {}
  for number, snapshot in ipairs(snapshots_of(archive)) do
    local first, is_redefined = snapshot.first, false
    local label = first.revision and not first.uncommitted and first.git_commit:sub(1, 12)
      or first.started:sub(1, 10)
    days[label] = (days[label] or 0) + 1
    label = days[label] > 1 and ("%s.%d"):format(label, days[label]) or label
    for _, row in ipairs(snapshot.rows) do
      if snapshot.slots[row.slot].point == row.point then
        local definition = row.definition .. (row.build or "{}")
        is_redefined = is_redefined or (definitions[row.slot] or definition) ~= definition
        definitions[row.slot] = definition
        local place = { ["store.snapshot"] = label, git_commit = first.git_commit }
        place.key, place.number = row.run or -row.point, number
        places[#places + 1] = place
      end
    end
    if is_redefined then source:note("the experiment's definition changes at " .. label) end
  end
  if not places[1] then return frame:head(0) end
  frame = frame:drop("git_commit"):derive { key = col "run" | -col "point", revision = false }
  frame = frame:join(moonstat.frame(places), "key"):where(col "number"):sort "number"
  return frame:drop("key", "number")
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
