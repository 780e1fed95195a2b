-- A job's points at revisions: where they run, and building their checkouts when rounds need them.
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local external = require "moonstat.experiment.external"
local git = require "moonstat.util.git"
local list = require "moonstat.util.list"
local process = require "moonstat.util.process"
local revisions = require "moonstat.experiment.revisions"

local checkouts = {}

-- By experiment, since a bisection runs one many times.
local notes_given = setmetatable({}, { __mode = "k" })

---@class moonstat.FailedBuild
---@field revision moonstat.Revision
---@field reason string
---@field log string? the start and the end of what it printed, unless it failed in an earlier run

---@param point moonstat.Point
---@param revision moonstat.Revision
---@param builds moonstat.Builds
---@return moonstat.Point
function checkouts.place(point, revision, builds)
  local repository, folder = builds.repository, (point.folder or ".") .. "/"
  if folder:sub(1, #repository.root + 1) == repository.root .. "/" then
    folder = folder:sub(#repository.root + 2)
  else
    folder = process.resolve(folder, "./" .. repository.prefix)
  end
  local parts = {}
  for part in folder:gmatch "[^/]+" do
    if folder:find "^/" or part == ".." and not table.remove(parts) then
      local message = "the folder of '%s' is outside the repository, so no revision would change it"
      errors.misuse(message:format(point.config.name))
    end
    parts[#parts + 1] = part ~= "." and part ~= ".." and part or nil
  end
  local in_hook = os.getenv "GIT_INDEX_FILE" or os.getenv "GIT_DIR"
  return list.merge(point, {
    declared = point,
    revision = revision,
    build = builds:identity(revision),
    label = point.label .. " at " .. revision.name,
    folder = table.concat({ builds:root(revision), table.unpack(parts) }, "/"),
    env = list.merge(in_hook and git.UNSET, point.env),
  })
end

---The revisions that some rounds need, in groups that fit the cache. A group takes every so many
---commits of a range, so that a drift of the machine does not look like a step.
---@param context moonstat.RunContext
---@param rounds moonstat.Round[]
---@return moonstat.Revision[][]
local function groups_of(context, rounds)
  local is_needed, groups = {}, {}
  for _, round in ipairs(rounds) do
    for _, point in ipairs(round) do
      is_needed[point.revision] = true
    end
  end
  local needed = list.filter(context.revisions, function(revision) return is_needed[revision] end)
  local count = context.is_range and math.ceil(#needed / context.builds.limit) or 1
  for index, revision in ipairs(needed) do
    local number = (index - 1) % count + 1
    groups[number] = groups[number] or {}
    -- A build is held before another can evict it, and the working tree copied before it is edited.
    local is_urgent = revision.tree or context.builds:has(revision)
    table.insert(groups[number], is_urgent and 1 or #groups[number] + 1, revision)
  end
  return groups
end

---Wraps a maker of rounds, so that their revisions are built first. Those that do not build are
---added to `context.unbuilt`: a range goes on without them, and a comparison makes no round.
---@param context moonstat.RunContext
---@param make fun(rounds: moonstat.Round[])
---@param snapshot fun(point: moonstat.Point) hashes its files
---@return fun(rounds: moonstat.Round[])
function checkouts.runner(context, make, snapshot)
  local builds, is_ready = assert(context.builds), {}
  notes_given[context.experiment] = notes_given[context.experiment] or {}
  local noted = notes_given[context.experiment]
  local function note(message)
    if not noted[message] then diagnostics.note(message) end
    noted[message] = true
  end
  local function prepare(revision)
    local name = revisions.describe(revision)
    local failure, log = builds:hold(
      revision,
      context.scratch,
      function() context.say((builds.steps[1] and "building " or "checking out ") .. name) end
    )
    if core.stop_signal() then return end
    context.store:set_failure(builds:identity(revision), failure)
    if failure then
      table.insert(context.unbuilt, { revision = revision, reason = failure, log = log })
      for _, point in ipairs(context.points) do
        if point.revision == revision then context.progress.failed_points[point] = true end
      end
      if context.is_range then
        note(("skipping %s, which does not build: %s"):format(name, failure))
      end
      return
    end
    for _, point in ipairs(context.points) do
      if point.revision == revision then
        external.link(point, builds, note)
        snapshot(point)
      end
    end
    is_ready[revision] = true
  end
  return function(rounds)
    if rounds[1] and context.experiment.setup[1] and not builds.steps[1] then
      note "'setup' runs once, in the current folder; it is 'build' that runs in each checkout"
    end
    for _, group in ipairs(groups_of(context, rounds)) do
      if context.is_range then
        builds:release()
        is_ready = {}
      end
      for _, revision in ipairs(group) do
        if not is_ready[revision] then prepare(revision) end
        if core.stop_signal() or context.unbuilt[1] and not context.is_range then return end
      end
      local function ready(round)
        return list.filter(round, function(point) return is_ready[point.revision] end)
      end
      make(list.filter(list.map(rounds, ready), function(round) return round[1] end))
    end
  end
end

return checkouts
