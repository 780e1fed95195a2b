-- Calling git, so that a repository that is only read is never written.
local errors = require "moonstat.util.errors"
local folders = require "moonstat.util.folders"
local list = require "moonstat.util.list"
local process = require "moonstat.util.process"

local git = {}

---Git sets these for its hooks. They would turn a command in a checkout on the user's repository.
-- stylua: ignore
git.UNSET = {
  GIT_DIR = false, GIT_WORK_TREE = false, GIT_INDEX_FILE = false, GIT_COMMON_DIR = false,
  GIT_OBJECT_DIRECTORY = false, GIT_PREFIX = false,
}

local ENV = list.merge(git.UNSET, {
  GIT_OPTIONAL_LOCKS = "0", -- or `git status` would refresh the index
  GIT_LITERAL_PATHSPECS = "1",
  GIT_TERMINAL_PROMPT = "0",
  GIT_DEFAULT_REF_FORMAT = "files",
})

---@param folder string
---@param ... string the arguments
---@return string? output without its last newline; nil if git failed
---@return string? failure
function git.try(folder, ...)
  local command = { "git", "-c", "core.hooksPath=/dev/null", "-C", folder, ... }
  local output, failure = process.capture(command, ENV)
  return output and (output:gsub("\n$", "")), failure
end

---@param folder string
---@param ... string
---@return string
function git.ask(folder, ...)
  local output, failure = git.try(folder, ...)
  if not output then errors.input(folder, nil, "git failed: " .. failure) end
  return output --[[@as string]]
end

---@class moonstat.Repository
---@field root string of its working tree
---@field prefix string the path from there to the current folder: empty, or ending in a slash
---@field is_shallow boolean

---The repository around the current folder.
---@return moonstat.Repository
function git.repository()
  if not process.find_program { command = { "git" } } then
    errors.input(nil, nil, "revisions need git, which is not installed", "install the package git")
  end
  local answer, failure =
    git.try(".", "rev-parse", "--is-shallow-repository", "--show-toplevel", "--show-prefix")
  if not answer then
    folders.check_room "/tmp" -- where its answer goes
    errors.input(nil, nil, "revisions need a git repository around the current folder", failure)
  end
  local shallow, root, prefix = assert(answer):match "^(%a+)\n([^\n]*)\n(.*)$"
  return { root = root, prefix = prefix, is_shallow = shallow == "true" }
end

return git
