-- The hashes of the files that a point depends on: its programs, its standard input, `inputs`, and
-- the source that its command builds.
local canonical = require "moonstat.experiment.canonical"
local commands = require "moonstat.experiment.commands"
local core = require "moonstat.core"
local destination = require "moonstat.util.destination"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local paths = require "moonstat.input.paths"
local process = require "moonstat.util.process"
local source_of = require "moonstat.experiment.source"

local files = {}

-- The name under which a point's files hold one hash of all its source.
local SOURCE = "(source)"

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

files.hash = hash_of

---@param input string a file, a folder or a glob
---@param folder string?
---@return table<string, string> hashes by name
---@return boolean exists
function files.of_input(input, folder)
  local path, hashes = process.resolve(input, folder), {}
  local found = lfs.attributes(path) and { path } or core.glob(path)
  for _, match in ipairs(found) do
    destination.protect(match)
    add(match, match:sub(#path - #input + 1), hashes)
  end
  return hashes, found[1] ~= nil
end

---Whether it depends on a file that a step could make, and not only on the system's programs.
---@param point moonstat.Point
---@return boolean
function files.may_be_built(point)
  local uses = commands.uses(point)
  for _, path in pairs(list.merge(uses.programs, uses.arguments)) do
    if not commands.is_system(path) then return true end
  end
  return (point.inputs[1] or point.stdin or uses.folders[1] or uses.lacks_program) and true or false
end

---The hashes that are checked before each run: of the programs and the inputs.
---@param point moonstat.Point
---@return table<string, string> hashes by name
---@return string? absent an input that names no file
function files.checked(point)
  local hashes, absent = {}, nil
  for name, path in pairs(commands.uses(point).programs) do
    hashes[name] = hash_of(path)
  end
  for _, input in ipairs(list.union(point.inputs, { point.stdin })) do
    local own, exists = files.of_input(input, point.folder)
    hashes, absent = list.merge(hashes, own), absent or not exists and input or nil
  end
  return hashes, absent
end

---@param now table<string, string> hashes
---@param expected table<string, string>
---@param before_setup table<string, string>? what the setup has just made may differ
---@return string? # a file that is not as expected
function files.changed(now, expected, before_setup)
  for _, name in ipairs(list.sorted_keys(list.merge(now, expected))) do
    local just_made = before_setup and before_setup[name] ~= now[name]
    if now[name] ~= expected[name] and name ~= SOURCE and not just_made then return name end
  end
end

---Hashes what a point depends on, but its runs may also write: its source, and the executables
---among its arguments. Points with the same folders share the work.
---@param own string[] the paths of the experiment's file and of the store, which are not source
---@return fun(point: moonstat.Point): table<string, string> # gives hashes by name
function files.source_hasher(own)
  local by_folder = {}
  return function(point)
    local uses, hashes = commands.uses(point), {}
    for _, folder in ipairs(uses.folders) do
      local path = process.resolve(folder, point.folder)
      by_folder[path] = not point.setup[1] and by_folder[path] or source_of(path, own)
      for _, name in ipairs(by_folder[path]) do
        hashes[(folder .. "/" .. name):gsub("^%./", "")] = hash_of(path .. "/" .. name)
      end
    end
    for name, path in pairs(uses.arguments) do
      hashes[name] = hash_of(path)
    end
    return hashes
  end
end

---@param point moonstat.Point
---@param source table<string, string>
local function set_source(point, source)
  point.source, point.files[SOURCE] = source, next(source) and core.digest(canonical(source))
end

---Hashes a point's files into it.
---@param point moonstat.Point
---@param source table<string, string>
---@return string? absent an input that names no file
function files.snapshot(point, source)
  local hashes, absent = files.checked(point)
  point.files = hashes
  set_source(point, source)
  return absent
end

---Brings the hash of a point's source up to date after its runs. A new file was generated by the
---build, and belongs to these runs. After any other change they belong to no state of the source.
---@param point moonstat.Point
---@param now table<string, string>
---@return string? # a file that has changed
function files.update_source(point, now)
  local changed = files.changed(now, list.merge(now, point.source))
  set_source(point, changed and { [changed] = "changed" } or now)
  return changed
end

return files
