-- Working folders.
local errors = require "moonstat.util.errors"
local lfs = require "lfs"

local folders = {}

---Removes a folder recursively. Links are removed, not followed.
---@param path string
function folders.remove(path)
  if lfs.symlinkattributes(path, "mode") == "directory" then
    for name in lfs.dir(path) do
      if name ~= "." and name ~= ".." then folders.remove(path .. "/" .. name) end
    end
  end
  os.remove(path)
end

---@param path string
---@return string path
function folders.make(path)
  local made, message = lfs.mkdir(path)
  if not made and lfs.attributes(path, "mode") ~= "directory" then
    errors.input(path, nil, "cannot create the folder: " .. message)
  end
  return path
end

---Creates the folders above a file.
---@param path string absolute
function folders.make_parents(path)
  for position in path:gmatch "[^/]()/" do
    folders.make(path:sub(1, position - 1))
  end
end

---Creates an empty folder, replacing any existing one.
---@param path string
---@return string path
function folders.recreate(path)
  folders.remove(path)
  return folders.make(path)
end

return folders
