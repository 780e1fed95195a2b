-- A job's points at revisions: where they run, what they take from the user's tree, and building
-- their checkouts only when rounds need them.
local commands = require "moonstat.experiment.commands"
local core = require "moonstat.core"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local files = require "moonstat.experiment.files"
local folders = require "moonstat.util.folders"
local git = require "moonstat.experiment.git"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local process = require "moonstat.util.process"
local revisions = require "moonstat.experiment.revisions"
local text = require "moonstat.util.text"

local checkouts = {}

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
  return list.merge(point, {
    declared = point,
    revision = revision,
    build = builds:identity(revision),
    label = point.label .. " at " .. revision.name,
    folder = table.concat({ builds:root(revision), table.unpack(parts) }, "/"),
    env = list.merge(
      os.getenv "GIT_INDEX_FILE" and git.UNSET or os.getenv "GIT_DIR" and git.UNSET or nil,
      point.env
    ),
  })
end

---Hashes what a point uses that its revision does not decide, which needs no checkout: programs
---elsewhere on the machine, and the inputs in the user's tree that the commit lacks.
---@param point moonstat.Point
function checkouts.identify(point)
  local declared = point.declared
  point.external = files.checked(declared)
  for name, path in pairs(commands.uses(list.merge(declared, { folder = false })).programs) do
    if not path:find "^/" then point.external[name] = nil end
  end
  local function is_relative(name) return not name:find "^/" end
  if not list.filter(list.sorted_keys(point.external), is_relative)[1] then return end
  -- The whole tree is listed, with paths that start at the point's folder.
  local folder = declared.folder or "."
  local root = git.try(folder, "rev-parse", "--show-cdup")
  local tracked = (declared.inputs[1] or declared.stdin)
    and root
    and git.try(folder, "ls-tree", "-rz", "--name-only", point.revision.hash, "--", root .. ".")
  local is_tracked = {}
  for name in (tracked or ""):gmatch "[^\0]+" do
    is_tracked[name] = true
  end
  for name in pairs(point.external) do
    local path = name:gsub("^%./", ""):gsub("//+", "/")
    while path and not is_tracked[path] do -- it may lie in a submodule
      path = path:match "^(.*)/"
    end
    if path then point.external[name] = nil end
  end
end

---Links the inputs that a built checkout lacks to the user's own.
---@param point moonstat.Point
---@param root string of the checkout
---@param note fun(message: string)
local function link_inputs(point, root, note)
  local declared, programs = point.declared, commands.uses(point).programs
  local function theirs(name) return process.absolute(process.resolve(name, declared.folder)) end
  local function is_lacking(name)
    return not lfs.attributes(process.resolve(name, point.folder)) and lfs.attributes(theirs(name))
  end
  local depth = select(2, point.folder:sub(#root + 1):gsub("/", ""))
  for name in pairs(point.external) do
    if not programs[name] and is_lacking(name) then
      if select(2, name:gsub("%.%./", "")) > depth then
        errors.input(name, nil, "an input outside the repository needs an absolute path")
      end
      local link = point.folder .. "/" .. name
      folders.make_parents(link)
      os.remove(link)
      lfs.link(theirs(name), link, true)
    end
  end
  for word in table.concat(point.command, " "):gmatch "[^%s<>();&|'\"=]+" do
    if word:find "[./]" and is_lacking(word) then
      note(
        ("'%s' is in your tree, but not in a checkout: build it there, name it in 'inputs', or give its absolute path"):format(
          word
        )
      )
    end
  end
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
    -- The working tree is copied first, before the user edits it.
    table.insert(groups[number], revision.tree and 1 or #groups[number] + 1, revision)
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
  local builds, noted, is_ready = context.builds, {}, {}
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
      if context.is_range then note(text.printable(("skipping %s: %s"):format(name, failure))) end
      return
    end
    for _, point in ipairs(context.points) do
      if point.revision == revision then
        link_inputs(point, builds:root(revision), note)
        snapshot(point)
      end
    end
    is_ready[revision] = true
  end
  return function(rounds)
    local groups = groups_of(context, rounds)
    for _, group in ipairs(groups) do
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
