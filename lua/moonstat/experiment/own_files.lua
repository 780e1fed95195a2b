-- An experiment's file and its store are no part of what it measures.
local lfs = require "lfs"
local list = require "moonstat.util.list"

---@param path string?
---@return string? # the same for every path to a file
local function inode_of(path)
  local about = path and lfs.attributes(path)
  return about and about.dev .. " " .. about.ino
end

---@param own string[]
---@return fun(path: string): boolean? # true of those, and of a store's journal and working folder
return function(own)
  local is_own = list.set(list.map(own, function(path) return inode_of(path) or path end))
  return function(path)
    local store = path:match "^(.*)%-work/" or path:match "^(.*)%-journal$"
    return is_own[inode_of(path)] or is_own[inode_of(store)]
  end
end
