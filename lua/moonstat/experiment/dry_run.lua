-- `--dry-run`: an experiment's commands as lines of shell, and how many runs each point lacks.
local Progress = require "moonstat.experiment.progress"
local Store = require "moonstat.experiment.store"
local diagnostics = require "moonstat.util.diagnostics"
local external = require "moonstat.experiment.external"
local files = require "moonstat.experiment.files"
local process = require "moonstat.util.process"
local revisions = require "moonstat.experiment.revisions"
local schedule = require "moonstat.experiment.schedule"
local text = require "moonstat.util.text"

---@param owner table a point or the experiment
---@param what string
local function print_steps(owner, what)
  local place = owner.config and owner or {}
  for _, step in ipairs(owner[what]) do
    local launch = { command = step, env = place.env, folder = place.folder }
    print(
      (type(step) == "table" and process.to_shell(launch) or ": a Lua function") .. "  # " .. what
    )
  end
end

---@param job moonstat.Job
---@return integer reused
return function(job)
  local store <close> = Store.open_read_only(job.options.store, job.experiment.name)
  local source = files.source_hasher(job.own)
  for _, point in ipairs(store and job.points or {}) do
    if point.revision then
      external.identify(point)
    else
      files.snapshot(point, source(point))
    end
    point.id = not job.restarted[point] and assert(store):find(point) or nil --[[@as integer]]
  end
  local rounds, ages = schedule.missing(job, store)
  diagnostics.print(Progress.plan(rounds, ages))
  local counts = {}
  for _, round in ipairs(rounds) do
    for _, point in ipairs(round) do
      counts[point] = (counts[point] or 0) + 1
    end
  end
  print_steps(job, "build")
  print_steps(job.experiment, "setup")
  for _, revision in ipairs(job.revisions or {}) do
    local builds = assert(job.builds)
    local state = builds:has(revision) and "built already" or "not built yet"
    print(("# %s: %s"):format(text.printable(revisions.describe(revision)), state))
    local folder = builds:root(revision) .. "/" .. builds.repository.prefix
    print_steps({ build = builds.steps, config = {}, folder = folder }, "build")
  end
  for _, point in ipairs(job.points) do
    local count = text.count(counts[point] or 0, "run")
    print(("# %s: %s to make"):format(text.printable(point.label), count))
    print_steps(point, "setup")
    print(process.to_shell(point))
    print_steps(point, "teardown")
  end
  print_steps(job.experiment, "teardown")
  return #ages
end
