-- Working folders.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local lfs = require "lfs"

local folders = {}

local MIN_ROOM = 1 << 20 -- bytes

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

---Raises if a program has failed for lack of room, which says nothing of what it was asked.
---@param path string where it wrote
---@param log string? what it printed. A compiler removes its half-written file, and may use /tmp.
function folders.check_room(path, log)
  local said = (log or ""):lower()
  local is_full = said:find "no space left on device" or said:find "disk quota exceeded"
  if is_full or (core.free_bytes(path) or MIN_ROOM) < MIN_ROOM then
    errors.input(not is_full and path or nil, nil, "the disk is full", "make room, and run again")
  end
end

return folders
