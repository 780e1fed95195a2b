-- The hashes of the files that a point depends on: its programs, its standard input and `inputs`.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local paths = require "moonstat.input.paths"
local process = require "moonstat.util.process"

local files = {}

-- stylua: ignore
local INTERPRETERS = list.set {
  "sh", "bash", "dash", "zsh", "python", "pypy", "lua", "luajit", "perl", "ruby", "node", "php",
  "julia", "Rscript", "java",
}

---@type table<string, { stamp: string, hash: string }>
local known = {}

---@param path string
---@return string # its hash, or why it has none
local function hash_of(path)
  local about = lfs.attributes(path)
  if not about or about.mode ~= "file" then return about and about.mode or "missing" end
  local stamp = table.concat({ about.dev, about.ino, about.size, about.change }, " ")
  if known[path] and known[path].stamp == stamp then return known[path].hash end
  -- Times are in whole seconds, so a file that is this new could change again unseen.
  local is_stable = about.change < os.time() - 1
  local hash = core.digest_file(path) or "unreadable"
  known[path] = is_stable and { stamp = stamp, hash = hash } or nil
  return hash
end

---@param path string
---@param name string what to call it, which does not depend on where the project lies
---@param hashes table<string, string>
local function add(path, name, hashes)
  if lfs.attributes(path, "mode") ~= "directory" then
    hashes[name] = hash_of(path)
    return
  end
  for _, entry in ipairs(paths.entries(path)) do
    local is_link = lfs.symlinkattributes(entry, "mode") == "link"
    if not is_link or lfs.attributes(entry, "mode") == "file" then
      add(entry, name .. entry:match "/[^/]*$", hashes)
    end
  end
end

---Finds a command's program, and the script if that is an interpreter. Of a line of shell only the
---first pipeline counts, since the line itself may make what comes later.
---@param command string[]
---@param point moonstat.Point
---@param found table<string, string> gets the paths, by name
---@return table<string, string> found
local function programs_of(command, point, found)
  local name = command[1]
  if not name then return found end
  found[name] = process.find_program { command = command, env = point.env, folder = point.folder }
  if not INTERPRETERS[name:match "([^/]-)[%d.]*$"] then return found end
  local operand = list.filter(command, function(word) return not word:find "^%-" end)[2]
  if command[2] == "-c" and name:find "sh$" and operand then
    for part in operand:match("^%s*([^;&\n]*)"):gmatch "[^|]+" do
      local words = {}
      for word in part:gsub("['\"]", ""):gmatch "[^%s<>()]+" do
        local is_prefix = not words[1] and (word == "exec" or word:find "^[%w_]+=")
        words[#words + 1] = not is_prefix and word or nil
      end
      programs_of(words, point, found)
    end
  elseif operand then
    found[operand] = process.resolve(operand, point.folder)
  end
  return found
end

---Whether it depends on a file that a step could make, and not only on the system's programs.
---@param point moonstat.Point
---@return boolean
function files.may_be_built(point)
  for _, path in pairs(programs_of(point.command, point, {})) do
    if not (path:find "^/bin/" or path:find "^/usr/bin/") then return true end
  end
  return (point.inputs[1] or point.stdin or not process.find_program(point)) and true or false
end

---@param point moonstat.Point
---@return table<string, string> hashes by name
---@return string? absent an input that names no file
function files.hash(point)
  local hashes, absent = {}, nil
  for name, path in pairs(programs_of(point.command, point, {})) do
    hashes[name] = hash_of(path)
  end
  for _, input in ipairs(list.union(point.inputs, { point.stdin })) do
    local path = process.resolve(input, point.folder)
    local found = lfs.attributes(path) and { path } or core.glob(path)
    absent = absent or #found == 0 and input or nil
    for _, match in ipairs(found) do
      add(match, match:sub(#path - #input + 1), hashes)
    end
  end
  return hashes, absent
end

---Hashes a point's files into it, and raises if an input is absent.
---@param point moonstat.Point
---@param tolerant boolean
function files.snapshot(point, tolerant)
  local hashes, absent = files.hash(point)
  if absent and not tolerant then
    errors.input(absent, nil, ("no such input of config '%s'"):format(point.config.name))
  end
  point.files = hashes
end

---@param point moonstat.Point
---@param before_setup table<string, string>? hashes; what the setup has just made may differ
---@return string? # a file that is no longer what it was when the point was hashed
function files.changed(point, before_setup)
  local now = files.hash(point)
  for _, name in ipairs(list.sorted_keys(list.merge(now, point.files))) do
    local just_made = before_setup and before_setup[name] ~= now[name]
    if now[name] ~= point.files[name] and not just_made then return name end
  end
end

return files
