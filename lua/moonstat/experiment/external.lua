-- What a point at a revision takes from outside its checkout: programs elsewhere on the machine,
-- and the inputs that the revision lacks, which are linked to the user's own.
local commands = require "moonstat.experiment.commands"
local errors = require "moonstat.util.errors"
local files = require "moonstat.experiment.files"
local folders = require "moonstat.util.folders"
local git = require "moonstat.util.git"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local process = require "moonstat.util.process"

local external = {}

---An input is all the revision's own or all the user's, so that newer source never joins older.
---A folder for data often holds just a note, or a `.gitkeep`.
---@param names string[] of an input's files
---@param has fun(name: string): any
---@return boolean
local function is_provided(names, has)
  for _, name in ipairs(names) do
    local base = name:match "[^/]*$"
    local is_placeholder = names[2] and (base:find "^%." or base:find "^README")
    if not is_placeholder and has(name) then return true end
  end
  return false
end

---@param point moonstat.Point
---@return fun(name: string): boolean # whether its commit has a path that starts at its folder
local function commit_test(point)
  local folder, is_tracked = point.declared.folder or ".", {}
  local root = git.try(folder, "rev-parse", "--show-cdup") or ""
  local listing = git.try(folder, "ls-tree", "-rz", point.revision.hash, "--", root .. ".")
  for name in (listing or ""):gmatch "\t([^\0]+)" do
    is_tracked[name] = true
  end
  return function(name)
    local path = name:gsub("//+", "/"):gsub("^%./", "")
    while path and not is_tracked[path] do -- it may lie in a submodule
      path = path:match "^(.*)/"
    end
    return path ~= nil
  end
end

---Hashes them into the point, which needs no checkout.
---@param point moonstat.Point
function external.identify(point)
  local declared, has = point.declared, nil
  local programs = commands.uses(list.merge(declared, { folder = false })).programs
  point.external, point.borrowed = {}, {}
  for name, path in pairs(programs) do
    point.external[name] = path:find "^/" and files.hash(path) or nil
  end
  for _, input in ipairs(list.union(declared.inputs, { declared.stdin })) do
    local hashes = files.of_input(input, declared.folder)
    local names = list.without(list.sorted_keys(hashes), list.sorted_keys(programs))
    has = has or not input:find "^/" and commit_test(point)
    if input:find "^/" or not is_provided(names, has) then
      for _, name in ipairs(names) do
        point.external[name] = hashes[name]
      end
      point.borrowed[input] = not input:find "^/" and names or nil
    end
  end
end

---Links the inputs that a built checkout lacks, and notes what looks like a mistake.
---@param point moonstat.Point
---@param builds moonstat.Builds
---@param note fun(message: string)
function external.link(point, builds, note)
  local function ours(name) return process.resolve(name, point.folder) end
  local function theirs(name) return process.absolute(process.resolve(name, point.declared.folder)) end
  local function is_lacking(name)
    return not lfs.attributes(ours(name)) and lfs.attributes(theirs(name))
  end
  local function is_built(name) return lfs.symlinkattributes(ours(name), "mode") == "file" end
  local depth = select(2, point.folder:sub(#builds:root(point.revision) + 1):gsub("/", ""))
  for input, names in pairs(point.borrowed) do
    if select(2, input:gsub("%.%./", "")) > depth then
      errors.input(input, nil, "an input outside the repository needs an absolute path")
    end
    if names[1] and not is_provided(names, is_built) then
      note(("'%s' is taken from your tree where a revision lacks it"):format(input))
      for _, name in ipairs(list.filter(names, is_lacking)) do
        folders.make_parents(ours(name))
        os.remove(ours(name))
        lfs.link(theirs(name), ours(name), true)
      end
    end
  end
  for word in table.concat(point.command, " "):gmatch "[^%s<>();&|'\"=]+" do
    if word:find "[./]" and is_lacking(word) then
      local advice = "build it there, name it in --data or 'inputs', or give its absolute path"
      note(("'%s' is in your tree, but not in a checkout: %s"):format(word, advice))
    end
  end
  local root = builds.repository.root .. "/"
  for _, path in pairs(commands.uses(point).programs) do
    if path:sub(1, #root) == root and not path:find(builds:root(point.revision), 1, true) then
      note(("'%s' is in your tree, so it is the same at every revision"):format(path))
    end
  end
end

return external
