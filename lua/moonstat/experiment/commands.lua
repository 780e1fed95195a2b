-- What a command uses: its programs, also behind wrappers, and the folders that it builds.
-- Stores hold hashes of these, so finding more for a command makes its experiments run again.
local lfs = require "lfs"
local list = require "moonstat.util.list"
local process = require "moonstat.util.process"

local commands = {}

---@class moonstat.CommandUses
---@field programs table<string, string> the paths of programs and scripts, by the words for them
---@field arguments table<string, string> those of other executables that it names, and may write
---@field folders string[] relative to its own
---@field lacks_program boolean? a word that would be a program names no file yet

-- stylua: ignore
local INTERPRETERS = list.set {
  "sh", "bash", "dash", "zsh", "python", "pypy", "lua", "luajit", "perl", "ruby", "node", "php",
  "julia", "Rscript", "java",
}

-- Any argument that names an executable counts. The system's own, such as `sort` and `test`, are
-- also common words, so they count only behind one of these.
-- stylua: ignore
local WRAPPERS = list.set {
  "env", "taskset", "numactl", "nice", "ionice", "chrt", "setarch", "timeout", "time", "sudo",
  "stdbuf", "valgrind", "perf", "nsys", "ncu", "mpirun", "mpiexec", "srun",
}

-- The programs that build or load the source around them. Some look upwards for a project's file.
local BUILDERS = { go = "go.mod", cargo = "Cargo.toml", npm = "package.json" }
local OTHER_BUILDERS = [[
  make gmake ninja cmake ctest meson just bazel bazelisk npx yarn pnpm bun deno mvn mvnw gradle
  gradlew ant sbt pytest tox nox uv poetry dotnet zig swift cabal stack dune mix rake
]]
for name in OTHER_BUILDERS:gmatch "%S+" do
  BUILDERS[name] = ""
end

local NAMES_OUTPUT = list.set { "-o", "--output", ">" }
-- stylua: ignore
local NAMES_PROJECT = list.set {
  "cd", "-C", "--directory", "--chdir", "--manifest-path", "--prefix", "--project-dir",
}

---@param word string
---@return string # without its folder and its version
local function program_name(word) return word:match "([^/]-)[%d.]*$" end

---@param path string
---@return boolean
function commands.is_system(path) return (path:find "^/bin/" or path:find "^/usr/bin/") ~= nil end

---@param word string
---@param point moonstat.Point
---@return string? # where it would be found as a program
local function find(word, point)
  return process.find_program { command = { word }, env = point.env, folder = point.folder }
end

---@param line string of shell
---@return string[]
local function words_of(line)
  local words = {}
  for word in line:gsub("['\"]", ""):gsub(">+", " > "):gmatch "[^%s<();&|]+" do
    local is_prefix = not words[1] and (word == "exec" or word:find "^[%w_]+=")
    words[#words + 1] = not is_prefix and word or nil
  end
  return words
end

---Of a line of shell only the first pipeline counts, since the line may make what comes later.
---@param command string[]
---@param point moonstat.Point
---@param uses moonstat.CommandUses
local function find_programs(command, point, uses)
  local is_wrapped = false
  for index, word in ipairs(command) do
    local name, path = program_name(word), find(word, point)
    local about = path and lfs.attributes(path)
    local is_executable = about and about.mode == "file" and about.permissions:find "x"
    local is_program = index == 1 or is_wrapped and is_executable
    if not about and (index == 1 or is_wrapped and path) then uses.lacks_program = true end
    if not NAMES_OUTPUT[command[index - 1]] then
      local is_own = is_executable and not commands.is_system(path --[[@as string]])
      if is_program or is_own then uses[is_program and "programs" or "arguments"][word] = path end
      if is_program and BUILDERS[name] then return end
      is_wrapped = is_wrapped or is_program and WRAPPERS[name]
      local rest = INTERPRETERS[name] and table.move(command, index + 1, #command, 1, {}) or {}
      local operand = list.filter(rest, function(later) return not later:find "^%-" end)[1]
      if operand and rest[1] == "-c" and name:find "sh$" then
        for part in operand:match("^%s*([^;&\n]*)"):gmatch "[^|]+" do
          find_programs(words_of(part), point, uses)
        end
      elseif operand then
        local script = process.resolve(operand, point.folder)
        if is_program or lfs.attributes(script, "mode") == "file" then
          uses[is_program and "programs" or "arguments"][operand] = script
        end
      end
    end
  end
end

---@param folder string
---@param marker string the name of a project's file
---@param point moonstat.Point
---@return string # the nearest folder from there upwards that has it, or else the same
local function project_of(folder, marker, point)
  local function inode(path) return lfs.attributes(process.resolve(path, point.folder), "ino") end
  local above = folder
  while marker ~= "" and inode(above .. "/..") ~= inode(above) do
    if inode(above .. "/" .. marker) then return above end
    above = above .. "/.."
  end
  return folder
end

---@param point moonstat.Point
---@return string[] # none unless the command builds
local function find_folders(point)
  local words = {}
  for index, word in ipairs(point.command) do
    local is_line = index > 2
      and point.command[index - 1]:find "^%-%l*c$"
      and point.command[index - 2]:find "sh$"
    list.extend(words, is_line and words_of(word) or { word })
  end
  local marker, folders = nil, { "." }
  for index, word in ipairs(words) do
    local flag, value = word:match "^(%-%-[%w-]+)=(.*)$"
    local folder = (value or word):gsub("/%.%.%.$", ""):gsub("/Cargo%.toml$", "")
    local is_project = NAMES_PROJECT[flag or words[index - 1]] or marker and folder:find "^%.%./"
    if
      is_project and lfs.attributes(process.resolve(folder, point.folder), "mode") == "directory"
    then
      folders[#folders + 1] = folder
    end
    if
      not marker
      and (words[index - 1] == "-m" or BUILDERS[program_name(word)] and find(word, point))
    then
      marker = BUILDERS[program_name(word)]
    end
  end
  if not marker then return {} end
  return list.union(
    list.map(folders, function(folder) return project_of(folder, marker, point) end)
  )
end

---@param point moonstat.Point
---@return moonstat.CommandUses
function commands.uses(point)
  local uses = { programs = {}, arguments = {}, folders = find_folders(point) }
  find_programs(point.command, point, uses)
  for word in pairs(uses.programs) do
    uses.arguments[word] = nil
  end
  return uses
end

return commands
