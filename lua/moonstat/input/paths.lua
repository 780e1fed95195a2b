-- From a command's arguments to files: folders, globs and labels.
local core = require "moonstat.core"
local lfs = require "lfs"
local list = require "moonstat.list"
local problem = require "moonstat.problem"
local text = require "moonstat.text"

local paths = {}

---@class moonstat.Input
---@field path string
---@field argument string the label of the argument that it came from
---@field found boolean? in a folder, where files of no known format are passed over
---@field regular boolean it can be read again
---@field named boolean? given by its own name, not through a folder or a glob

---@param attributes table
---@return string
local function identity(attributes) return attributes.dev .. ":" .. attributes.ino end

---Every input so far, so that `-o` can refuse to overwrite one.
---@type table<string, true>
local inputs = {}

---@param path string
---@return boolean
function paths.is_input(path)
  local attributes = lfs.attributes(path)
  return attributes ~= nil and attributes.mode == "file" and inputs[identity(attributes)] or false
end

---The entries of a folder that are not hidden, as paths in natural order.
---@param folder string
---@return string[]
function paths.entries(folder)
  local opened, iterate, state = pcall(lfs.dir, folder)
  if not opened then problem.input(folder, nil, tostring(iterate):match("[^:]*$"):sub(2)) end
  local prefix, found = folder:gsub("/*$", "/", 1), {}
  for name in iterate, state do
    if name:sub(1, 1) ~= "." then found[#found + 1] = prefix .. name end
  end
  return text.sort_naturally(found)
end

---@param path string
---@param input table what the files inherit
---@param files moonstat.Input[]
---@param visited table<string, true> links can lead a walk in a circle
local function collect(path, input, files, visited)
  local attributes = lfs.attributes(path == "-" and "/dev/stdin" or path)
  local mode = attributes and attributes.mode
  if mode == "directory" and path ~= "-" then
    if visited[identity(attributes)] then return end
    visited[identity(attributes)] = true
    local inherited = { argument = input.argument, found = true }
    for _, entry in ipairs(paths.entries(path)) do
      collect(entry, inherited, files, visited)
    end
  elseif mode == "file" or not input.found then
    if attributes then inputs[identity(attributes)] = true end
    files[#files + 1] = list.merge(input, { path = path, regular = mode == "file" and path ~= "-" })
  end
end

---@param argument string
---@return boolean
local function exists(argument) return argument == "-" or lfs.symlinkattributes(argument) ~= nil end

---@param path string
local function fail_missing(path)
  local folder, name = path:match "^(.-)([^/]*)$"
  local listed, entries = pcall(paths.entries, folder == "" and "." or folder)
  local names = listed and list.map(entries, function(entry) return entry:match "[^/]*$" end)
  local nearest = names and problem.nearest(name, names)
  local reason = select(2, core.source_from_path(path))
  problem.input(
    path,
    nil,
    reason,
    nearest and ("did you mean '%s'?"):format(folder .. nearest) or nil
  )
end

---The files that arguments stand for. Each is a file, a folder or a glob, after any `LABEL=`.
---@param arguments string|string[]
---@return moonstat.Input[]
function paths.expand(arguments)
  problem.expect(arguments, "string|table", "the path")
  local files = {}
  for _, argument in ipairs(list.of(arguments)) do
    problem.expect(argument, "string", "a path")
    local label, path = argument:match "^([^=/]+)=(.+)$"
    if not label or exists(argument) or not (exists(path) or #core.glob(path) > 0) then
      label, path = argument == "-" and "stdin" or argument, argument
    end
    local before, named = #files, exists(path)
    if not named and not path:find "[*?[{~]" then fail_missing(path) end
    for _, match in ipairs(named and { path } or text.sort_naturally(core.glob(path))) do
      collect(match, { argument = label, named = named }, files, {})
    end
    if #files == before then
      problem.input(
        path,
        nil,
        named and "the folder holds no files" or "no file matches this pattern"
      )
    end
  end
  if #files == 0 then problem.misuse "no file was given" end
  return files
end

return paths
