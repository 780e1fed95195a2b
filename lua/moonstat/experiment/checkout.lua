-- Copies of a commit or of the working tree, with their submodules. Each is a repository of its own
-- that borrows the user's objects, so that a build may call git, and nothing of theirs is written.
local canonical = require "moonstat.experiment.canonical"
local core = require "moonstat.core"
local destination = require "moonstat.util.destination"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local folders = require "moonstat.util.folders"
local git = require "moonstat.util.git"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local own_files = require "moonstat.experiment.own_files"
local process = require "moonstat.util.process"

local checkout = {}

-- Without it, git refuses the repository of a submodule whose files have been removed.
local ANY_TREE = "--work-tree=."

---@class moonstat.WorkingTree
---@field root string
---@field hash string of HEAD
---@field changes table<string, string|moonstat.WorkingTree> by path, the state of what differs
---@field identity string

---@param path string
---@return string # which differs if its content does
local function state_of(path)
  local about = lfs.symlinkattributes(path) or { mode = "directory" }
  if about.mode == "link" then return "link " .. about.target end
  if about.mode ~= "file" then return "absent" end
  return about.permissions:sub(3, 3) .. (core.digest_file(path) or "unreadable")
end

---@param root string
---@param own string[] files to leave out, and with a store its journal and its working folder
---@return moonstat.WorkingTree
function checkout.working_tree(root, own)
  local tree = { root = root, hash = git.ask(root, "rev-parse", "HEAD"), changes = {} }
  local is_own, states = own_files(own), {}
  local status = git.ask(
    root,
    "status",
    "--porcelain",
    "-z",
    "-uall",
    "--no-renames",
    "--ignore-submodules=none"
  )
  for name in status:gmatch ".. ([^\0]-)/?\0" do
    local path = root .. "/" .. name
    if lfs.attributes(path .. "/.git") and lfs.symlinkattributes(path, "mode") == "directory" then
      local inner = git.try(path, "rev-parse", "--verify", "HEAD")
        and checkout.working_tree(path, own)
      tree.changes[name], states[name] = inner, inner and inner.identity
    elseif not is_own(path) then
      states[name] = state_of(path)
      tree.changes[name] = states[name]
    end
  end
  tree.identity = next(states) and tree.hash .. "+" .. core.digest(canonical(states)) or tree.hash
  return tree
end

---@param source string a working tree, or the folder in which git keeps a submodule
---@param name string of something in its repository
---@return string
local function git_path(source, name)
  return process.resolve(git.ask(source, ANY_TREE, "rev-parse", "--git-path", name), source)
end

---@param source string
---@param target string a checkout of it
local function add_submodules(source, target)
  local names = {}
  local declared = git.try(target, "config", "-z", "-f", ".gitmodules", "--get-regexp", "\\.path$")
  for name, path in (declared or ""):gmatch "submodule%.([^\n]*)%.path\n([^\0]*)\0" do
    names[path] = name
  end
  local index = next(names) and "\0" .. git.ask(target, "ls-files", "-z", "--stage") or ""
  for hash, path in index:gmatch "\000160000 (%x+) 0\t([^\0]*)" do
    local places = list.filter(
      { source .. "/" .. path, git_path(source, "modules/" .. (names[path] or path)) },
      function(place) return lfs.attributes(place .. "/.git") or lfs.attributes(place .. "/objects") end
    )
    local function has_commit(place) return git.try(place, ANY_TREE, "cat-file", "-e", hash) end
    local place = list.filter(places, has_commit)[1]
    if place then
      checkout.commit(place, hash, target .. "/" .. path)
      git.try(target, "submodule", "init", "--", path)
    elseif names[path] then
      local _, failure = git.try(target, "submodule", "update", "--init", "--recursive", "--", path)
      local message = ("the submodule '%s' at %s cannot be fetched"):format(path, hash)
      -- One that the user does without is probably not needed.
      if failure and places[1] then errors.input(nil, nil, message, failure) end
      if failure then diagnostics.note(message .. ", and is left empty") end
    end
  end
end

---@param source string a working tree, or the folder in which git keeps a submodule
---@param hash string
---@param target string
function checkout.commit(source, hash, target)
  git.ask(
    "/",
    "init",
    "--quiet",
    "--template=",
    "--object-format=" .. (#hash > 40 and "sha256" or "sha1"),
    target
  )
  local own, shallow = target .. "/.git/", git_path(source, "shallow")
  destination.write(own .. "objects/info/alternates", git_path(source, "objects") .. "\n")
  if lfs.attributes(shallow) then
    destination.write(own .. "shallow", process.excerpt(shallow, math.maxinteger))
  end
  local tags =
    git.ask(source, ANY_TREE, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
  if tags ~= "" then destination.write(own .. "packed-refs", tags .. "\n") end
  -- The addresses of submodules may be relative to this one.
  local origin = git.try(source, ANY_TREE, "config", "remote.origin.url") or source
  git.ask(target, "config", "remote.origin.url", origin)
  -- What a partial clone lacks is then fetched into the checkout.
  if git.try(source, ANY_TREE, "config", "remote.origin.promisor") == "true" then
    git.ask(target, "config", "remote.origin.promisor", "true")
  end
  git.ask(target, "checkout", "--quiet", "--no-recurse-submodules", "--detach", hash)
  -- Git leaves out a file whose content it lacks, and may succeed all the same.
  local lacking = git.ask(target, "ls-files", "--deleted"):match "[^\n]+"
  if lacking then
    local message = ("this clone lacks the content of '%s' at %s"):format(lacking, hash)
    errors.input(source, nil, message, "check the commit out once, to fetch it")
  end
  add_submodules(source, target)
end

---@param from string
---@param to string
local function copy_file(from, to)
  local about = lfs.symlinkattributes(from) or {}
  folders.make_parents(to)
  if about.mode == "link" then return lfs.link(about.target, to, true) end
  process.run { command = { "cp", "-p", from, to }, output = "/dev/null", errors = "/dev/null" }
end

---@param tree moonstat.WorkingTree
---@param target string
function checkout.tree(tree, target)
  checkout.commit(tree.root, tree.hash, target)
  -- A folder sorts before its files, so what it replaces has gone by then.
  for _, name in ipairs(list.sorted_keys(tree.changes)) do
    local state, path = tree.changes[name], target .. "/" .. name
    local parent = name:match "^(.*)/"
    while parent and not tree.changes[parent] do
      parent = parent:match "^(.*)/"
    end
    -- Beneath what has become a link, the path would lead out of the checkout.
    if not parent or tree.changes[parent] == "absent" then
      folders.remove(path)
      if type(state) == "table" then
        checkout.tree(state, path)
      elseif state ~= "absent" then
        copy_file(tree.root .. "/" .. name, path)
        if state_of(path) ~= state then
          errors.input(name, nil, "cannot copy it, or it has just changed", "run again")
        end
      end
    end
  end
end

return checkout
