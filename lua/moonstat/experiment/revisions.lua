-- What `--revisions` names: commits, ranges of them, and the working tree.
local checkout = require "moonstat.experiment.checkout"
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local git = require "moonstat.util.git"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local revisions = {}

---@class moonstat.Revision
---@field name string as the user gave it, or else the start of its hash
---@field hash string of the commit; for the working tree, that of HEAD
---@field subject string
---@field committed integer seconds since 1970
---@field depth integer? the number of its first parents; unknown in a shallow clone
---@field tree moonstat.WorkingTree? if it is the working tree
---@field identity string the same for the same content

local SHORT_HASH = 12
local DEEPEN = "this clone is shallow: run 'git fetch --unshallow', or clone with fetch-depth: 0"

---@param repository moonstat.Repository
---@param name string
---@return string hash
local function hash_of(repository, name)
  local function parse(what)
    return git.try(repository.root, "rev-parse", "--verify", "--quiet", "--end-of-options", what)
  end
  local object = parse(name)
  local hash = object and object:find "^%x+$" and parse(object .. "^{commit}")
  if not hash then
    local hint = parse("origin/" .. name) and ("did you mean 'origin/%s'?"):format(name)
      or repository.is_shallow and DEEPEN
      or name == "." and "the working tree cannot be the end of a range; commit your changes"
      or "name a branch, a tag, a commit, or . for the working tree"
    errors.input(nil, nil, ("unknown revision '%s'"):format(name), hint)
  end
  return hash --[[@as string]]
end

---@param repository moonstat.Repository
---@param ... string what to list, which must end at one commit
---@return moonstat.Revision[] # that commit and its first parents, the oldest first
local function log(repository, ...)
  local root, found = repository.root, {}
  local listing = git.ask(root, "rev-list", "--first-parent", "--reverse", "--format=%ct %s", ...)
  for hash, time, subject in listing:gmatch "commit (%x+)\n(%d*) ([^\n]*)" do
    local commit = { name = hash:sub(1, SHORT_HASH), hash = hash, identity = hash }
    commit.subject, commit.committed = core.as_utf8(subject), math.tointeger(time) or 0
    found[#found + 1] = commit
  end
  if found[1] and not repository.is_shallow then
    local count = git.ask(root, "rev-list", "--first-parent", "--count", found[#found].hash, "--")
    for index, commit in ipairs(found) do
      commit.depth = math.tointeger(count) - 1 - (#found - index)
    end
  end
  return found
end

---@param repository moonstat.Repository
---@param name string
---@return moonstat.Revision
function revisions.commit(repository, name)
  local commit = log(repository, "--max-count=1", hash_of(repository, name), "--")[1]
  if name ~= commit.hash then commit.name = core.as_utf8(name) end
  return commit
end

---@param repository moonstat.Repository
---@param first string
---@param last string
---@return moonstat.Revision[] # both, and the first parents between them, the oldest first
function revisions.between(repository, first, last)
  local start = revisions.commit(repository, hash_of(repository, first))
  local range = start.hash .. ".." .. hash_of(repository, last)
  local descendants = git.ask(repository.root, "rev-list", "--ancestry-path", range, "--")
  if descendants == "" and range ~= start.hash .. ".." .. start.hash then
    local hint = repository.is_shallow and DEEPEN
      or ("name the older first; %s...%s compares with their merge base"):format(first, last)
    errors.input(nil, nil, ("'%s' is not an ancestor of '%s'"):format(first, last), hint)
  end
  local descends = {}
  for hash in descendants:gmatch "%x+" do
    descends[hash] = true
  end
  local later = list.filter(
    log(repository, range, "--"),
    function(commit) return descends[commit.hash] end
  )
  -- The start may lie on a branch that was merged.
  if later[1] and start.depth then start.depth = math.min(start.depth, later[1].depth - 1) end
  return list.union({ start }, later)
end

---@param repository moonstat.Repository
---@param first string
---@param second string
---@return string hash
local function merge_base(repository, first, second)
  local function hash(name) return hash_of(repository, name == "." and "HEAD" or name) end
  local base = git.try(repository.root, "merge-base", hash(first), hash(second))
  if not base then
    local message = ("'%s' and '%s' have no common ancestor"):format(first, second)
    errors.input(nil, nil, message, repository.is_shallow and DEEPEN or nil)
  end
  return base --[[@as string]]
end

---@generic T
---@param items T[]
---@param count integer?
---@return T[] # so many, evenly spaced, with the first and the last
local function thinned(items, count)
  if not count or count >= #items then return items end
  local kept = {}
  for index = 1, count do
    kept[index] = items[1 + math.floor((index - 1) * (#items - 1) / (count - 1) + 0.5)]
  end
  return kept
end

---@param given string|string[]
---@return string[] names
---@return string? dots between the two names, if they are a range
function revisions.parse(given)
  local names = type(given) == "string" and text.split(given) or given --[[@as string[] ]]
  if not (names[1] and list.is(names)) then errors.misuse "'revisions' names no revision" end
  for _, name in ipairs(names) do
    errors.expect(name, "string", "a revision")
    local first, dots, last = name:match "^(.-)(%.%.%.?)(.*)$"
    if dots and names[2] then errors.misuse(("the range '%s' must stand alone"):format(name)) end
    if dots then return { first ~= "" and first or "HEAD", last ~= "" and last or "HEAD" }, dots end
  end
  return names
end

---@param repository moonstat.Repository
---@param options moonstat.RunOptions
---@param own string[] files that do not count as changes to the working tree
---@return moonstat.Revision[]
function revisions.resolve(repository, options, own)
  local names, dots = revisions.parse(options.revisions)
  if dots == ".." then
    return thinned(revisions.between(repository, names[1], names[2]), options.points)
  end
  if dots then names[1] = merge_base(repository, names[1], names[2]) end
  local taken = {}
  -- A revision may be compared with itself, to see the noise.
  local function unique(kind, value)
    local key = kind .. value
    taken[key] = (taken[key] or 0) + 1
    return taken[key] > 1 and ("%s (%d)"):format(value, taken[key]) or value
  end
  return list.map(names, function(name)
    local revision = revisions.commit(repository, name == "." and "HEAD" or name)
    if name == "." then
      revision.name, revision.tree = name, checkout.working_tree(repository.root, own)
      revision.identity = revision.tree.identity
    end
    revision.name = unique("name", revision.name)
    revision.identity = unique("identity", revision.identity)
    return revision
  end)
end

---@param revision moonstat.Revision
---@return string # such as "main (0123456789ab)"
function revisions.describe(revision)
  local short = revision.hash:sub(1, SHORT_HASH)
  if revision.tree then
    local state = revision.tree.identity == revision.hash and "" or " with uncommitted changes"
    return ("the working tree (%s%s)"):format(short, state)
  end
  return revision.name == short and short or ("%s (%s)"):format(revision.name, short)
end

return revisions
