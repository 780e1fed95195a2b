-- From a command's arguments to files: folders, globs and labels.
local column_types = require "moonstat.input.column_types"
local core = require "moonstat.core"
local destination = require "moonstat.util.destination"
local errors = require "moonstat.util.errors"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local paths = {}

---@class moonstat.Input
---@field path string
---@field name string the path as messages and `file` columns give it
---@field parameters table<string, any>? from the path
---@field argument string the label of the argument that it came from
---@field in_folder boolean? found in a folder, where files of no known format are skipped
---@field identity string? of a regular file: its device and inode
---@field regular boolean it can be read again
---@field named boolean? given by its own name, not through a folder or a glob
---@field position integer? among the inputs; a read fills in the fields below
---@field plugin moonstat.Plugin?
---@field preamble integer? how many lines of other output were found above its results
---@field is_blank boolean?
---@field warnings moonstat.Warning[]?
---@field notes moonstat.Warning[]?

---The entries of a folder that are not hidden, as paths in natural order.
---@param folder string
---@return string[]
function paths.entries(folder)
  local opened, iterate, state = pcall(lfs.dir, folder)
  if not opened then errors.input(folder, nil, (tostring(iterate):gsub("^.*: ", ""))) end
  local prefix, found = folder:gsub("/*$", "/", 1), {}
  for name in iterate, state do
    if name:sub(1, 1) ~= "." then found[#found + 1] = prefix .. name end
  end
  return text.sort_naturally(found)
end

---@param path string
---@param argument string
---@param files moonstat.Input[]
---@param visited table<string, true>? within a folder; symbolic links can form a cycle
---@return string? mode nil if there is no such file
local function collect(path, argument, files, visited)
  local mode, identity = core.inspect(path == "-" and "/dev/stdin" or path)
  if mode == "directory" and path ~= "-" then
    visited = visited or {}
    local entries = not visited[identity] and paths.entries(path) or {}
    visited[identity] = true
    for _, entry in ipairs(entries) do
      collect(entry, argument, files, visited)
    end
  elseif mode == "file" or not visited then
    if mode == "file" then destination.protect(path, identity) end
    files[#files + 1] = {
      path = path,
      name = path == "-" and "stdin" or core.as_utf8(path),
      argument = argument,
      identity = mode == "file" and identity or nil,
      in_folder = visited and true,
      regular = mode == "file" and path ~= "-" and not path:find "^/dev/std",
    }
  end
  return mode
end

---Leaves out each symbolic link whose target is among the files too, such as `latest.csv`.
---@param files moonstat.Input[]
---@return moonstat.Input[]
local function without_aliases(files)
  local counts, is_link, has_target = {}, {}, {}
  for _, file in ipairs(files) do
    if file.identity then counts[file.identity] = (counts[file.identity] or 0) + 1 end
  end
  for _, file in ipairs(files) do
    if file.identity and counts[file.identity] > 1 then
      is_link[file] = lfs.symlinkattributes(file.path, "mode") == "link"
      has_target[file.identity] = has_target[file.identity] or not is_link[file]
    end
  end
  return list.filter(
    files,
    function(file) return not (is_link[file] and has_target[file.identity]) end
  )
end

---@param argument string
---@return boolean
local function exists(argument)
  return argument == "-" or lfs.symlinkattributes(argument, "mode") ~= nil
end

---@param path string
local function fail_missing(path)
  local folder, name = path:match "^(.-)([^/]*)$"
  local listed, entries = pcall(paths.entries, folder == "" and "." or folder)
  local names = listed and list.map(entries, function(entry) return entry:match "[^/]*$" end)
  local nearest = names and errors.nearest(name, names)
  local reason = select(2, core.source_from_path(path))
  errors.input(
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
  errors.expect(arguments, "string|table", "the path")
  local files, uses = {}, {}
  for _, argument in ipairs(list.of(arguments)) do
    if type(argument) ~= "string" then errors.expect(argument, "string", "a path") end
    local label, path = argument:match "^([^=/]+)=(.+)$"
    if not label or exists(argument) or not (exists(path) or #core.glob(path) > 0) then
      label, path = argument == "-" and "stdin" or argument, argument
    end
    uses[label] = (uses[label] or 0) + 1
    label = uses[label] > 1 and ("%s (%d)"):format(label, uses[label]) or label
    local own, named = {}, exists(path)
    if not named and not path:find "[*?[{~]" then fail_missing(path) end
    for _, match in ipairs(named and { path } or text.sort_naturally(core.glob(path))) do
      local mode = collect(match, core.as_utf8(label), own)
      if named and mode ~= "directory" then own[1].named = true end
    end
    if #own == 0 then
      errors.input(
        path,
        nil,
        named and "the folder holds no files" or "no file matches this pattern"
      )
    end
    for _, file in ipairs(without_aliases(own)) do
      files[#files + 1], file.position = file, #files + 1
    end
  end
  if #files == 0 then errors.misuse "no file was given" end
  return files
end

---The files that some paths, folders and globs stand for, in the order in which they are read.
---@param arguments string|string[]
---@param pattern string? Of the files in folders, only those whose own names match this.
---@return string[]
function paths.files(arguments, pattern)
  errors.expect(pattern, "string|nil", "the pattern")
  local files = {}
  for _, input in ipairs(paths.expand(arguments)) do
    local wanted = not (pattern and input.in_folder)
      or input.path:match("^.*/(.*)"):find(pattern --[[@as string]])
    if wanted then files[#files + 1] = input.path end
  end
  return files
end

---The names in a template such as "{mode}/t{threads}.csv".
---@param template string
---@return string[]
function paths.template_keys(template)
  local keys = {}
  for key in template:gmatch "{([^{}]+)}" do
    keys[#keys + 1] = key
  end
  if #keys == 0 or #keys ~= #list.union(keys) then
    errors.misuse(
      ("the template '%s' needs parameters with unique names"):format(template),
      "for example 'run_{threads}.csv'"
    )
  end
  return keys
end

---Matches the template against the end of each path, to give the input its parameters.
---@param template string in which `*` stands for anything within a name
---@param inputs moonstat.Input[]
function paths.apply_template(template, inputs)
  local keys = paths.template_keys(template)
  local literal = template:gsub("{[^{}]+}", "\0"):gsub("[^%w%z*]", "%%%0")
  local pattern = "/" .. literal:gsub("%*", "[^/]-"):gsub("\0", "([^/]-)") .. "$"
  local rows = {}
  for _, input in ipairs(inputs) do
    local values = { ("/" .. input.name):match(pattern) }
    input.parameters = #values > 0 and {} or nil
    for index, value in ipairs(values) do
      input.parameters[keys[index]] = value
    end
    rows[#rows + 1] = input.parameters
  end
  for _, key in ipairs(keys) do
    column_types.resolve_path_parameter(rows, key)
  end
end

return paths
