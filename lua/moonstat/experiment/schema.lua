-- The tables of a store, version by version. docs/experiments.md describes them.
local destination = require "moonstat.util.destination"

local schema = {}

schema.APPLICATION_ID, schema.VERSION = string.unpack(">I4", destination.STORE_ID), 2

-- A new store is made as version 1 and upgraded, so that it cannot differ from an old one.
schema.VERSION_1 = ([[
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
PRAGMA application_id = %d
]]):format(schema.APPLICATION_ID)

schema.TO_VERSION_2 = [[
ALTER TABLE experiment ADD metrics TEXT;
ALTER TABLE points ADD method TEXT;
CREATE TABLE revisions (
  id TEXT PRIMARY KEY, name TEXT NOT NULL, git_commit TEXT NOT NULL, uncommitted TEXT,
  subject TEXT NOT NULL, committed INTEGER NOT NULL, depth INTEGER, build TEXT, failure TEXT);
ALTER TABLE points ADD revision TEXT;
ALTER TABLE points ADD purpose TEXT;
ALTER TABLE runs ADD round INTEGER;
ALTER TABLE runs ADD peeked BOOLEAN NOT NULL DEFAULT 0;
PRAGMA user_version = 2
]]

-- stylua: ignore
schema.COLUMNS = {
  machines = { "host", "cpu", "cores", "memory", "kernel", "system", "governor", "git_commit",
    "git_dirty", "moonstat" },
  points = { "config", "parameters", "definition", "files", "fingerprint", "method", "revision" },
  runs = { "point", "repetition", "status", "reason", "started", "machine", "task", "warnings",
    "stdout", "stderr", "round", "peeked" },
  samples = { "run", "source", "benchmark", "parameters", "metric", "value", "unit", "better",
    "statistic", "count", "error" },
  timeline = { "run", "elapsed", "metric", "value", "unit" },
}

return schema
