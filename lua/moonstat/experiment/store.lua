-- The SQLite file of an experiment's results. plugins/experiment.lua reads it.
local canonical = require "moonstat.experiment.canonical"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local machine = require "moonstat.experiment.machine"
local read = require "moonstat.input.read"
local schema = require "moonstat.experiment.schema"

---@class moonstat.Store
---@field path string
---@field identity string distinguishes it from an earlier store of the same name
---@field package is_temporary boolean?
---@field package database moonstat.Database
---@field package old_rounds table<integer, integer>? by run, while the store is of version 1
---@field package last_rounds table<string, integer>? by setting
local Store = {}
Store.__index = Store

local ROWS_AT_ONCE = 80 -- SQLite may allow only 999 values

---@param sql string
---@param ... any
---@return moonstat.Frame
function Store:query(sql, ...)
  local result, message = self.database:query(sql, { ... })
  if not result then
    self.database:query("ROLLBACK", {})
    local hint = (message:find "full" or message:find "I/O")
      and (self.is_temporary and "" or "the runs so far are safe; ") .. "make room, and run again"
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
  for index, column in ipairs(schema.COLUMNS[name]) do
    values[index] = row[column]
  end
  return table.unpack(values, 1, #schema.COLUMNS[name])
end

---@param name string
---@param rows table[]
---@param shared table? cells of every row
---@return integer id of the last, if there are any
---@package
function Store:insert(name, rows, shared)
  local columns = schema.COLUMNS[name]
  local start = ("INSERT INTO %s (%s) VALUES "):format(name, table.concat(columns, ", "))
  local marks = "(" .. ("?"):rep(#columns, ",") .. ")"
  for first = 1, #rows, ROWS_AT_ONCE do
    local count, values = math.min(ROWS_AT_ONCE, #rows - first + 1), {}
    for offset = 0, count - 1 do
      for index, column in ipairs(columns) do
        values[offset * #columns + index] = shared and shared[column]
          or rows[first + offset][column]
      end
    end
    self:query(start .. marks:rep(count, ","), table.unpack(values, 1, count * #columns))
  end
  return self:value "SELECT last_insert_rowid()"
end

---@param name string the experiment's
---@param writable boolean
---@return boolean filled false if it is still empty
---@package
function Store:check(name, writable)
  if self:value "SELECT count(*) FROM sqlite_master" == 0 then
    if not writable then return false end
    self:query("BEGIN IMMEDIATE; " .. schema.VERSION_1)
    self:query("INSERT INTO experiment VALUES (?, ?)", name, machine.token())
    self:query(schema.TO_VERSION_2 .. "; COMMIT")
  end
  local function refuse(message, hint) errors.input(self.path, nil, message, hint) end
  if self:value "PRAGMA application_id" ~= schema.APPLICATION_ID then
    refuse("this database is not the store of an experiment", "name another with --store")
  end
  if self:value "PRAGMA user_version" ~= schema.VERSION then
    -- The reader works out the rounds of an older version, and refuses a newer one.
    self.old_rounds = {}
    for row in read.read(self.path, { from = "experiment", table = "history" }):rows() do
      self.old_rounds[row.run] = row.round
    end
  end
  local experiment = self:query("SELECT name, identity FROM experiment")[1] or {}
  if experiment.name ~= name then
    refuse(
      ("the store belongs to the experiment '%s'"):format(experiment.name),
      "name another with --store"
    )
  end
  self.identity = experiment.identity
  if self.old_rounds and writable then
    self:query("BEGIN IMMEDIATE; " .. schema.TO_VERSION_2)
    for run, round in pairs(self.old_rounds) do
      self:query("UPDATE runs SET round = ? WHERE id = ?", round, run)
    end
    self:query "COMMIT"
    self.old_rounds = nil
  end
  return true
end

---@package
function Store:__close() self.database:close() end

---Opens or creates the store, as its only writer.
---@param path string
---@param name string the experiment's
---@param is_temporary boolean? it is thrown away, so nothing need survive a crash
---@return moonstat.Store
function Store.open(path, name, is_temporary)
  local database, message = core.lock_database(path)
  if message == "busy" then
    errors.input(path, nil, "the store is busy: another 'moonstat run' is using it")
  end
  if not database then errors.input(path, nil, message) end
  local store =
    setmetatable({ path = path, database = database, is_temporary = is_temporary }, Store)
  local checked, failure = pcall(function()
    if is_temporary then store:query "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY" end
    store:check(name, true)
  end)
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
  local row = { config = point.config.name, parameters = point.parameters, method = point.method }
  row.definition, row.files = point.definition, canonical(point.external or point.files)
  row.revision = point.revision and point.build
  local content = canonical { row.config, row.parameters, row.definition, row.files, row.method }
  row.fingerprint = core.digest(content .. (point.build or ""))
  return row
end

---@param point moonstat.Point
---@return integer? id of the latest row of this very definition
function Store:find(point)
  return self:value("SELECT max(id) FROM points WHERE fingerprint = ?", row_of(point).fingerprint)
end

---@param point moonstat.Point at a revision
---@param steps string those of its build, as JSON
---@package
function Store:add_revision(point, steps)
  local sql = [[
    INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL) ON CONFLICT (id)
    DO UPDATE SET name = excluded.name, depth = coalesce(excluded.depth, depth)]]
  local at = assert(point.revision)
  local changes = at.identity:match "%+(%x+)"
  self:query(sql, point.build, at.name, at.hash, changes, at.subject, at.committed, at.depth, steps)
end

---@param build string
---@return string? # why it failed when it was last tried
function Store:failure(build) return self:value("SELECT failure FROM revisions WHERE id = ?", build) end

---@param build string
---@param failure string?
function Store:set_failure(build, failure)
  self:query("UPDATE revisions SET failure = ? WHERE id = ?", failure, build)
end

---Makes these the current points, and gives each its `id`. The others keep their runs.
---@param job moonstat.Job
---@return integer superseded the successful runs that were current until now
function Store:set_current(job)
  local metrics, restarted = job.experiment.metrics, job.restarted
  local purpose = job.revisions
    and (job.is_range and "range" or job.revisions[2] and "comparison" or "single")
  -- A commit that has been part of a history stays so.
  local update = [[
    UPDATE points SET position = ?,
      purpose = iif(coalesce(purpose, 'comparison') = 'comparison', ?, purpose) WHERE id = ?]]
  self:query "BEGIN IMMEDIATE"
  self:query("UPDATE experiment SET metrics = ?", metrics and canonical(metrics))
  local before = self:query [[
    SELECT point, count(*) AS runs FROM runs JOIN points ON points.id = point
    WHERE position IS NOT NULL AND status = 'ok' AND revision IS NULL GROUP BY point]]
  self:query "UPDATE points SET position = NULL WHERE position IS NOT NULL"
  local kept = {}
  for position, point in ipairs(job.all) do
    if point.revision then self:add_revision(point, canonical(assert(job.builds).steps)) end
    point.id = not restarted[point] and self:find(point) or self:insert("points", { row_of(point) })
    kept[point.id] = true
    self:query(update, position, purpose, point.id)
  end
  self:query "COMMIT"
  local superseded = 0
  for row in before:rows() do
    superseded = superseded + (kept[row.point] and 0 or row.runs)
  end
  return superseded
end

---Files the runs of a point under the hashes that it has now.
---@param point moonstat.Point
function Store:update_files(point)
  local row, sql = row_of(point), "UPDATE points SET files = ?, fingerprint = ? WHERE id = ?"
  self:query(sql, row.files, row.fingerprint, point.id)
end

---What a point has in the store.
---@class moonstat.StoredRuns
---@field rounds table<integer, { id: integer, age: integer }> its successful runs; ages in seconds
---@field repetitions table<integer, true> those that have succeeded
---@field failed integer the count of repetitions that have only failed

---@param point integer?
---@return moonstat.StoredRuns
function Store:runs_of(point)
  local stored = { rounds = {}, repetitions = {}, failed = 0 }
  local sql = [[
    SELECT id, repetition, max(status = 'ok') AS ok, %s AS round,
      strftime('%%s') - strftime('%%s', started) AS age
    FROM runs WHERE point = ? GROUP BY repetition]]
  for row in self:query(sql:format(self.old_rounds and "NULL" or "round"), point):rows() do
    if row.ok == 1 then
      stored.rounds[row.round or self.old_rounds[row.id]] = { id = row.id, age = row.age or 0 }
      stored.repetitions[row.repetition] = true
    else
      stored.failed = stored.failed + 1
    end
  end
  return stored
end

---@param runs integer[]
---@return moonstat.Frame # the `host`, `cpu` and `cores` of the machines that made them
function Store:machines_of(runs)
  local sql = [[
    SELECT DISTINCT host, cpu, cores FROM machines JOIN runs ON machine = machines.id
    WHERE runs.id IN (SELECT atom FROM json_each(?))]]
  return self:query(sql, canonical(runs))
end

---@param setting string parameters as JSON
---@return integer # 0 before its first
function Store:last_round(setting)
  if self.old_rounds then return 0 end -- it is only being looked at
  if not self.last_rounds then
    self.last_rounds = {}
    local sql = [[
      SELECT parameters, max(round) AS round FROM runs JOIN points ON points.id = point
      GROUP BY parameters]]
    for row in self:query(sql):rows() do
      self.last_rounds[row.parameters] = row.round
    end
  end
  return self.last_rounds[setting] or 0
end

---A round as it is stored. It gets its number with its first run, and no later round shares that.
---@class moonstat.StoredRound
---@field setting string
---@field machine table
---@field peeked boolean?
---@field task string?
---@field number integer?

---Keeps attempts at the runs of a round, all or none. A task that is in already is skipped.
---@param round moonstat.StoredRound
---@param runs { point: integer, repetition: integer, attempts: moonstat.Attempt[] }[]
function Store:record(round, runs)
  round.number = round.number or self:last_round(round.setting) + 1
  self.last_rounds[round.setting] = round.number
  self:query "BEGIN IMMEDIATE"
  local same = "SELECT id FROM machines WHERE "
    .. table.concat(schema.COLUMNS.machines, " IS ? AND ")
  local shared = { round = round.number, peeked = round.peeked or false, task = round.task }
  shared.machine = self:value(same .. " IS ?", values_of("machines", round.machine))
    or self:insert("machines", { round.machine })
  local known = [[
    SELECT 1 FROM runs WHERE point = ? AND repetition = ? AND (status = 'ok' OR task = ?)]]
  for _, run in ipairs(runs) do
    if self:value(known, run.point, run.repetition, round.task) then break end
    for _, attempt in ipairs(run.attempts) do
      local id = self:insert("runs", { list.merge(attempt, run, shared) })
      self:insert("samples", attempt.samples, { run = id })
      self:insert("timeline", attempt.timeline, { run = id })
    end
  end
  self:query "COMMIT"
end

return Store
