-- The lines of earlier sessions. Each is appended at once, so concurrent sessions lose nothing.
local core = require "moonstat.core"
local lfs = require "lfs"

local history = {}

history.SIZE = 2000

---@return string?
local function path_of_history()
  local state, home = os.getenv "XDG_STATE_HOME" or "", os.getenv "HOME" or ""
  if state:find "^/" then return state .. "/moonstat/history" end
  return home ~= "" and home .. "/.local/state/moonstat/history" or nil
end

---A history that cannot be written is no reason to stop, or to complain at every line.
---@param lines string[]
---@param mode "a"|"w"
local function write(lines, mode)
  local path = path_of_history()
  if not path then return end
  for slash in path:gmatch ".()/" do
    lfs.mkdir(path:sub(1, slash - 1))
  end
  core.create_private(path)
  local file <close> = io.open(path, mode)
  if file then file:write(table.concat(lines, "\n") .. "\n") end
end

---The latest lines, oldest first. A file that has grown to twice as many is truncated to them.
---@return string[]
function history.load()
  local file <close> = io.open(path_of_history() or "")
  local lines = {}
  for line in (file and file:read "a" or ""):gmatch "[^\n]+" do
    lines[#lines + 1] = line
  end
  local latest = table.move(lines, math.max(1, #lines - history.SIZE + 1), #lines, 1, {})
  if #lines > 2 * history.SIZE then write(latest, "w") end
  return latest
end

---@param line string
function history.append(line) write({ line }, "a") end

return history
