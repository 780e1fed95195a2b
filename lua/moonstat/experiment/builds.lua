-- The cache of built checkouts. An entry counts once it has its marker, which tells its last use.
-- Each has two bytes in one lock file: one shared by its users, and one held while it is built. The
-- kernel releases both, so whatever a killed moonstat leaves is an entry without a marker.
local canonical = require "moonstat.experiment.canonical"
local checkout = require "moonstat.experiment.checkout"
local core = require "moonstat.core"
local defer = require "moonstat.util.defer"
local destination = require "moonstat.util.destination"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local folders = require "moonstat.util.folders"
local git = require "moonstat.util.git"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local measure = require "moonstat.experiment.measure"
local process = require "moonstat.util.process"

---The builds of one repository by one list of steps. Closing it releases those that it holds.
---@class moonstat.Builds
---@field repository moonstat.Repository
---@field steps (string[]|function)[]
---@field step_timeout number?
---@field limit integer how many builds the cache keeps
---@field package folder string
---@field package held table<string, true>
---@field package locks file*?
local Builds = {}
Builds.__index = Builds

local DEFAULT_LIMIT, KEY_LENGTH, POLL_SECONDS = 20, 16, 0.1
local MARKER, IN_USE, BUILDING = "/.complete", 0, 1

---@param name string
---@return string? # nil if it is empty too
local function variable(name) return (os.getenv(name) or ""):match ".+" end

---@return string # moonstat's folder in the user's cache
function Builds.cache()
  local cache = variable "XDG_CACHE_HOME" or variable "HOME" and variable "HOME" .. "/.cache"
  if not cache then errors.input(nil, nil, "builds need a folder", "set XDG_CACHE_HOME") end
  return process.absolute(cache .. "/moonstat")
end

---@param repository moonstat.Repository
---@param steps (string[]|function)[]
---@param step_timeout number?
---@return moonstat.Builds
function Builds.new(repository, steps, step_timeout)
  local limit = variable "MOONSTAT_MAX_BUILDS" or tostring(DEFAULT_LIMIT)
  if not limit:find "^[1-9]%d?%d?%d?%d?%d?$" then
    errors.input(nil, nil, ("MOONSTAT_MAX_BUILDS should be a count, not '%s'"):format(limit))
  end
  local self = { repository = repository, steps = steps, step_timeout = step_timeout, held = {} }
  self.limit, self.folder = tonumber(limit), Builds.cache() .. "/builds"
  return setmetatable(self, Builds)
end

---@param revision moonstat.Revision
---@return string # the same wherever the repository lies
function Builds:identity(revision)
  return core.digest(canonical { revision.identity, self.repository.prefix, self.steps })
end

---@param revision moonstat.Revision
---@return string # as long for every revision, since the size of the environment biases timings
---@package
function Builds:key(revision)
  return core.digest(self:identity(revision) .. self.repository.root):sub(1, KEY_LENGTH)
end

---@param revision moonstat.Revision
---@return string # the root of its checkout, which may not exist yet
function Builds:root(revision)
  return ("%s/%s/%s"):format(
    self.folder,
    self:key(revision),
    self.repository.root:match "[^/]+$" or "root"
  )
end

---@param revision moonstat.Revision
---@return boolean
function Builds:has(revision)
  return lfs.attributes(self.folder .. "/" .. self:key(revision) .. MARKER) ~= nil
end

---@param key string
---@param byte integer
---@param mode "r"|"w"|"u" shared, exclusive, or released
---@return boolean # false if another process holds it
---@package
function Builds:lock(key, byte, mode)
  local path = self.folder .. "/locks"
  if not self.locks then
    folders.make_parents(path)
    -- In CI the cache often lies within the repository.
    destination.write(self.folder .. "/.gitignore", "*\n")
    local file, message = io.open(path, "a+")
    self.locks = file or errors.input(nil, nil, "cannot open " .. message)
  end
  local locked, message = lfs.lock(self.locks, mode, 2 * tonumber(key:sub(1, 12), 16) + byte, 1)
  if not locked and not message:find "temporarily" then errors.input(path, nil, message) end
  return locked == true
end

---@param entry string
local function remove(entry)
  os.remove(entry .. MARKER)
  local command = { "chmod", "-R", "u+rwX", entry } -- Go makes its modules read-only
  process.run({ command = command, output = "/dev/null", errors = "/dev/null" }, true)
  folders.remove(entry)
end

---Removes what is unfinished, and the least recently used beyond the limit, unless it is in use.
---@package
function Builds:evict()
  local keys, used = {}, {}
  for key in lfs.dir(self.folder) do
    if #key == KEY_LENGTH and key:find "^%x+$" and not self.held[key] then
      keys[#keys + 1] = key
      used[key] = process.excerpt(self.folder .. "/" .. key .. MARKER, 64)
    end
  end
  table.sort(keys, function(left, right) return used[left] < used[right] end)
  local excess = #keys + #list.sorted_keys(self.held) - self.limit
  for _, key in ipairs(keys) do
    if (excess > 0 or used[key] == "") and self:lock(key, IN_USE, "w") then
      remove(self.folder .. "/" .. key)
      self:lock(key, IN_USE, "u")
      excess = excess - 1
    end
  end
end

---@param revision moonstat.Revision
---@param scratch string
---@return string? failure, string? log
---@package
function Builds:build(revision, scratch)
  local root, here = self:root(revision), assert(lfs.currentdir())
  if revision.tree then
    checkout.tree(revision.tree, root)
  else
    checkout.commit(self.repository.root, revision.hash, root)
  end
  local folder = root .. "/" .. self.repository.prefix
  folders.make_parents(folder)
  assert(lfs.chdir(folder)) -- for the steps that are Lua functions
  local _ <close> = defer(function() lfs.chdir(here) end)
  local place = { build = self.steps, config = {}, env = git.UNSET, folder = folder }
  place.step_timeout = self.step_timeout
  return measure.steps("build", place, scratch)
end

---Holds a revision's build until `release`, and makes it first if the cache lacks it.
---@param revision moonstat.Revision
---@param scratch string
---@param announce fun() called before it is built
---@return string? failure of the build
---@return string? log
function Builds:hold(revision, scratch, announce)
  local key = self:key(revision)
  local entry = self.folder .. "/" .. key
  while not (self:lock(key, IN_USE, "r") and self:lock(key, BUILDING, "w")) do
    if core.stop_signal() then return "stopped" end
    diagnostics.status(("waiting for another moonstat to build %s"):format(revision.name))
    core.sleep(POLL_SECONDS)
  end
  local _ <close> = defer(function() self:lock(key, BUILDING, "u") end)
  self.held[key] = true
  self:evict()
  if not self:has(revision) then
    announce()
    remove(entry)
    local done, failure, log = pcall(self.build, self, revision, scratch)
    if core.stop_signal() then return "stopped" end
    if failure then
      local _ <close> = defer(function() remove(entry) end)
      folders.check_room(self.folder, log)
      if not done then errors.rethrow(failure) end
      self.held[key] = nil
      return failure:gsub("^build '/bin/sh': ", ""):gsub("^build:? ", ""), log
    end
  end
  destination.write(entry .. MARKER, ("%012d %020.6f"):format(os.time(), core.now()))
end

function Builds:release()
  if not self.locks then return end
  self.held = {}
  self:evict()
  self.locks:close()
  self.locks = nil
end

Builds.__close = Builds.release

return Builds
