-- Which of a git repository's commits a name refers to.
local errors = require "moonstat.util.errors"
local git = require "moonstat.util.git"

local MIN_HASH_LENGTH, MIN_EMBEDDED_LENGTH = 4, 7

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

---Positions are among HEAD and its ancestors, parents first.
---@param repository string
---@return fun(name: string): integer?, string # the commit's position and its hash, or nil and why
return function(repository)
  local commits, by_prefix = {}, {}
  local listing, reason = git.try(repository, "rev-list", "--topo-order", "--reverse", "HEAD", "--")
  if not listing then errors.input(repository, nil, "cannot list the commits: " .. reason) end
  for hash in assert(listing):gmatch "%x+" do
    local prefix = hash:sub(1, MIN_HASH_LENGTH)
    commits[#commits + 1], by_prefix[prefix] = hash, by_prefix[prefix] or {}
    table.insert(by_prefix[prefix], #commits)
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
