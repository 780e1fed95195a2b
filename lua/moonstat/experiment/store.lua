-- The SQLite file of an experiment's results. docs/experiments.md describes its schema, and
-- plugins/experiment.lua reads it.
local canonical = require "moonstat.experiment.canonical"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local machine = require "moonstat.experiment.machine"

---@class moonstat.Store
---@field path string
---@field identity string distinguishes it from an earlier store of the same name
---@field package database moonstat.Database
local Store = {}
Store.__index = Store

local APPLICATION_ID, VERSION = 0x4D4F4F4E, 1 -- "MOON"

local SCHEMA = ([[
CREATE TABLE experiment (name TEXT NOT NULL, identity TEXT NOT NULL);
CREATE TABLE machines (
  id INTEGER PRIMARY KEY, host TEXT, cpu TEXT, cores INTEGER, memory INTEGER, kernel TEXT,
  system TEXT, governor TEXT, git_commit TEXT, git_dirty BOOLEAN, moonstat TEXT);
CREATE TABLE points (
  id INTEGER PRIMARY KEY, config TEXT NOT NULL, parameters TEXT NOT NULL,
  definition TEXT NOT NULL, files TEXT NOT NULL, fingerprint TEXT NOT NULL, position INTEGER);
CREATE INDEX points_by_fingerprint ON points (fingerprint);
CREATE TABLE runs (
  id INTEGER PRIMARY KEY, point INTEGER NOT NULL REFERENCES points, repetition INTEGER NOT NULL,
  status TEXT NOT NULL, reason TEXT, started TEXT NOT NULL,
  machine INTEGER NOT NULL REFERENCES machines, task TEXT, warnings TEXT, stdout, stderr);
CREATE INDEX runs_by_point ON runs (point, repetition);
CREATE UNIQUE INDEX each_run_once ON runs (point, repetition) WHERE status = 'ok';
CREATE TABLE samples (
  run INTEGER NOT NULL REFERENCES runs, source TEXT NOT NULL, benchmark TEXT NOT NULL,
  parameters TEXT NOT NULL, metric TEXT NOT NULL, value REAL, unit TEXT, better TEXT,
  statistic TEXT, count INTEGER, error TEXT);
CREATE INDEX samples_by_run ON samples (run);
CREATE TABLE timeline (
  run INTEGER NOT NULL REFERENCES runs, elapsed REAL NOT NULL, metric TEXT NOT NULL,
  value REAL NOT NULL, unit TEXT);
PRAGMA application_id = %d;
PRAGMA user_version = %d
]]):format(APPLICATION_ID, VERSION)

-- stylua: ignore
local COLUMNS = {
  machines = { "host", "cpu", "cores", "memory", "kernel", "system", "governor", "git_commit",
    "git_dirty", "moonstat" },
  points = { "config", "parameters", "definition", "files", "fingerprint" },
  runs = { "point", "repetition", "status", "reason", "started", "machine", "task", "warnings",
    "stdout", "stderr" },
  samples = { "run", "source", "benchmark", "parameters", "metric", "value", "unit", "better",
    "statistic", "count", "error" },
  timeline = { "run", "elapsed", "metric", "value", "unit" },
}

---@param sql string
---@param ... any
---@return moonstat.Frame
function Store:query(sql, ...)
  local result, message = self.database:query(sql, { ... })
  if not result then
    self.database:query("ROLLBACK", {})
    local hint = (message:find "full" or message:find "I/O")
      and "the runs so far are safe; make room, and run again"
    errors.input(self.path, nil, message, hint or nil)
  end
  ---@cast result table
  return frames.from_entries(result, result.length)
end

---@param sql string
---@param ... any
---@return any # the first cell of the result
function Store:value(sql, ...)
  local result = self:query(sql, ...)
  return #result > 0 and result:column(result:names()[1])[1] or nil
end

---@param name string
---@param row table
---@return ... the row's values, in the order of the table's columns
local function values_of(name, row)
  local values = {}
  for index, column in ipairs(COLUMNS[name]) do
    values[index] = row[column]
  end
  return table.unpack(values, 1, #COLUMNS[name])
end

---@param name string
---@param row table
---@return integer id
---@package
function Store:insert(name, row)
  local sql = ("INSERT INTO %s (%s) VALUES (?%s) RETURNING rowid"):format(
    name,
    table.concat(COLUMNS[name], ", "),
    (", ?"):rep(#COLUMNS[name] - 1)
  )
  return self:value(sql, values_of(name, row))
end

---@param name string the experiment's
---@param writable boolean
---@return boolean filled false if it is still empty
---@package
function Store:check(name, writable)
  if self:value "SELECT count(*) FROM sqlite_master" == 0 then
    if not writable then return false end
    self:query("BEGIN IMMEDIATE; " .. SCHEMA)
    self:query("INSERT INTO experiment VALUES (?, ?)", name, machine.token())
    self:query "COMMIT"
  end
  local function refuse(message, hint) errors.input(self.path, nil, message, hint) end
  if self:value "PRAGMA application_id" ~= APPLICATION_ID then
    refuse("this database is not the store of an experiment", "name another with --store")
  end
  local version = self:value "PRAGMA user_version"
  if version > VERSION then
    refuse(
      ("the store is of version %d, and this moonstat knows only %d"):format(version, VERSION),
      "use a newer moonstat"
    )
  end
  local experiment = self:query("SELECT name, identity FROM experiment")[1] or {}
  if experiment.name ~= name then
    refuse(
      ("the store belongs to the experiment '%s'"):format(experiment.name),
      "name another with --store"
    )
  end
  self.identity = experiment.identity
  return true
end

---@package
function Store:__close() self.database:close() end

---Opens or creates the store, as its only writer.
---@param path string
---@param name string the experiment's
---@return moonstat.Store
function Store.open(path, name)
  local database, message = core.lock_database(path)
  if message == "busy" then
    errors.input(path, nil, "the store is busy: another 'moonstat run' is using it")
  end
  if not database then errors.input(path, nil, message) end
  local store = setmetatable({ path = path, database = database }, Store)
  local checked, failure = pcall(store.check, store, name, true)
  if not checked then
    store.database:close()
    errors.rethrow(failure)
  end
  return store
end

---Opens the store to look at.
---@param path string
---@param name string
---@return moonstat.Store? # nil if there is none yet
function Store.open_read_only(path, name)
  if (lfs.attributes(path, "size") or 0) == 0 then return nil end
  local origin, message = core.source_from_path(path)
  local database
  if origin then
    database, message = core.database(origin)
  end
  if not database then errors.input(path, nil, message) end
  local store = setmetatable({ path = path, database = database }, Store)
  return store:check(name, false) and store or nil
end

---@param point moonstat.Point
---@return table
local function row_of(point)
  local row = { config = point.config.name, parameters = point.parameters }
  row.definition, row.files = point.definition, canonical(point.files)
  row.fingerprint = core.digest(canonical { row.config, row.parameters, row.definition, row.files })
  return row
end

---@param point moonstat.Point
---@return integer? id of the latest row of this very definition
function Store:find(point)
  return self:value("SELECT max(id) FROM points WHERE fingerprint = ?", row_of(point).fingerprint)
end

---Makes these the current points, and gives each its `id`. The others keep their runs.
---@param points moonstat.Point[]
---@param restarted table<moonstat.Point, true> those that start with no runs
---@return integer superseded the successful runs that were current until now
function Store:set_current(points, restarted)
  self:query "BEGIN IMMEDIATE"
  local before = self:query [[
    SELECT point, count(*) AS runs FROM runs JOIN points ON points.id = point
    WHERE position IS NOT NULL AND status = 'ok' GROUP BY point]]
  self:query "UPDATE points SET position = NULL WHERE position IS NOT NULL"
  local kept = {}
  for position, point in ipairs(points) do
    point.id = not restarted[point] and self:find(point) or self:insert("points", row_of(point))
    kept[point.id] = true
    self:query("UPDATE points SET position = ? WHERE id = ?", position, point.id)
  end
  self:query "COMMIT"
  local superseded = 0
  for row in before:rows() do
    superseded = superseded + (kept[row.point] and 0 or row.runs)
  end
  return superseded
end

---@param point integer?
---@return table<integer, integer> # by repetition, the age in seconds of each successful run
function Store:finished(point)
  local ages = {}
  local sql = [[
    SELECT repetition, strftime('%s') - strftime('%s', started) AS age FROM runs
    WHERE point = ? AND status = 'ok']]
  for row in self:query(sql, point):rows() do
    ages[row.repetition] = row.age or 0
  end
  return ages
end

---Keeps the attempts at one run, all or none. Those of a task that is in already are skipped.
---@param run { point: integer, repetition: integer, task: string? }
---@param attempts moonstat.Attempt[]
---@param machine_info table
function Store:record(run, attempts, machine_info)
  self:query "BEGIN IMMEDIATE"
  local known = [[
    SELECT 1 FROM runs WHERE point = ? AND repetition = ? AND (status = 'ok' OR task = ?)]]
  local is_new = not self:value(known, run.point, run.repetition, run.task)
  local same = "SELECT id FROM machines WHERE " .. table.concat(COLUMNS.machines, " IS ? AND ")
  for _, attempt in ipairs(is_new and attempts or {}) do
    local machine_id = self:value(same .. " IS ?", values_of("machines", machine_info))
      or self:insert("machines", machine_info)
    local id = self:insert("runs", list.merge(attempt, run, { machine = machine_id }))
    for _, name in ipairs { "samples", "timeline" } do
      for _, row in ipairs(attempt[name]) do
        self:insert(name, list.merge(row, { run = id }))
      end
    end
  end
  self:query "COMMIT"
end

return Store
