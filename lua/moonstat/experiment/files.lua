-- The hashes of the files that a point depends on: its program, its standard input and `inputs`.
local core = require "moonstat.core"
local lfs = require "lfs"
local list = require "moonstat.list"
local paths = require "moonstat.input.paths"
local problem = require "moonstat.problem"
local process = require "moonstat.experiment.process"

local files = {}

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
  local is_settled = about.change < os.time() - 1
  local hash = core.digest_file(path) or "unreadable"
  known[path] = is_settled and { stamp = stamp, hash = hash } or nil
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

---@param point moonstat.Point
---@return table<string, string> hashes by name
---@return string? absent an input that names no file
function files.hash(point)
  local program = process.find_program(point)
  local hashes, absent = { [point.command[1]] = program and hash_of(program) or "missing" }, nil
  for _, input in ipairs(list.union(point.inputs, { point.stdin })) do
    local path = process.within(input, point.folder)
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
function files.settle(point, tolerant)
  local hashes, absent = files.hash(point)
  if absent and not tolerant then
    problem.input(absent, nil, ("no such input of config '%s'"):format(point.config.name))
  end
  point.files = hashes
end

---@param point moonstat.Point
---@return string? # a file that is no longer what it was when the point was settled
function files.changed(point)
  local now = files.hash(point)
  for _, name in ipairs(list.sorted_keys(list.merge(now, point.files))) do
    if now[name] ~= point.files[name] then return name end
  end
end

return files
