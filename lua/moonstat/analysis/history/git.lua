-- The order of a git repository's commits, and which of them a name refers to.
local errors = require "moonstat.util.errors"
local folders = require "moonstat.util.folders"
local lfs = require "lfs"
local process = require "moonstat.util.process"

local git = {}

local MIN_HASH_LENGTH, MIN_EMBEDDED_LENGTH = 4, 7

---The hashes of HEAD and its ancestors, parents first.
---@param repository string
---@return string[]
function git.commits(repository)
  local reserved = os.tmpname()
  local scratch = reserved .. ".git-order"
  local made, message = lfs.mkdir(scratch)
  os.remove(reserved)
  if not made then errors.input(scratch, nil, "cannot make the folder: " .. message) end
  local _ <close> = setmetatable({}, { __close = function() folders.remove(scratch) end })
  local output, reason = process.capture(
    { "git", "-C", repository, "rev-list", "--topo-order", "--reverse", "HEAD", "--" },
    scratch
  )
  if not output then errors.input(repository, nil, "cannot list the commits: " .. reason) end
  local commits = {}
  for hash in (output or ""):gmatch "%x+" do
    commits[#commits + 1] = hash
  end
  return commits
end

---The words of a name that could be hashes, the last first. `git describe` puts a g before one.
---@param name string
---@return string[]
local function hashes_in(name)
  local stem, found = name:match "([^/.]*)[^/]*$", {}
  for word in name:gmatch "%w+" do
    local hash = word:lower():match "^g?(%x+)$"
    if hash and #hash >= (word == stem and MIN_HASH_LENGTH or MIN_EMBEDDED_LENGTH) then
      table.insert(found, 1, hash)
    end
  end
  return found
end

---@param commits string[]
---@return fun(name: string): integer?, string # the commit's position and its hash, or nil and why
function git.finder(commits)
  local by_prefix = {}
  for position, hash in ipairs(commits) do
    local prefix = hash:sub(1, MIN_HASH_LENGTH)
    by_prefix[prefix] = by_prefix[prefix] or {}
    table.insert(by_prefix[prefix], position)
  end
  return function(name)
    for _, hash in ipairs(hashes_in(name)) do
      local found
      for _, position in ipairs(by_prefix[hash:sub(1, MIN_HASH_LENGTH)] or {}) do
        if commits[position]:sub(1, #hash) == hash then
          if found then return nil, "matches several commits" end
          found = position
        end
      end
      if found then return found, hash end
    end
    return nil, "names no commit that leads to HEAD"
  end
end

return git
