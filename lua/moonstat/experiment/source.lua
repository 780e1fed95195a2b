-- The files of a folder that count as source, for commands that build as they run.
local lfs = require "lfs"
local list = require "moonstat.util.list"
local own_files = require "moonstat.experiment.own_files"
local paths = require "moonstat.input.paths"
local process = require "moonstat.util.process"

---@param words string
---@return table<string, true>
local function set_of(words)
  local set = {}
  for word in words:gmatch "%S+" do
    set[word] = true
  end
  return set
end

-- Builds, logs and results leave files that nothing ignores, so one that git does not track must
-- look like source: by its extension, its name, or a folder above it.
local SOURCE = set_of [[
  .c .h .cc .cpp .cxx .hh .hpp .hxx .inc .inl .ipp .cu .cuh .cl .s .asm .f .f90 .f95 .m .mm .go .rs
  .zig .swift .py .pyx .pxd .rb .pl .pm .php .lua .jl .r .sh .js .mjs .cjs .jsx .ts .mts .tsx .java
  .kt .kts .scala .clj .groovy .cs .fs .hs .ml .mli .ex .exs .erl .nim .dart .y .l .proto .sql .in
  .mk .cmake .ninja .bzl .bazel .gradle .sbt .csproj .fsproj .cabal .toml .ini .cfg .properties
  .yaml .yml .lock makefile gnumakefile cmakelists.txt meson.build justfile rakefile dune go.mod
  go.sum go.work package.json package-lock.json tsconfig.json pom.xml build.xml requirements.txt
  testdata/ fixtures/ resources/
]]

-- What we write, and what no build reads, even if git tracks it.
local NEVER_SOURCE = set_of ".md .svg .png .pdf .db .db-journal"

-- Where builds put what they fetch and generate.
local BUILD_FOLDERS = set_of "node_modules/ target/ __pycache__/ _build/ zig-cache/ obj/"
local BUILD_MARKERS = { "CACHEDIR.TAG", "pyvenv.cfg" }

---@param name string a relative path
---@return boolean
local function looks_like_source(name)
  local lower = name:lower()
  local found = SOURCE[lower:match "[^/]*$"] or SOURCE[lower:match "%.[^./]*$"]
  for folder in name:gmatch "[^/]*/" do
    if BUILD_FOLDERS[folder] or folder:find "^%." then return false end
    found = found or SOURCE[folder]
  end
  return found or false
end

---@param folder string
---@return table<string, boolean>? # by name, whether it is tracked; nil if git lists no file
local function ask_git(folder)
  local command = { "git", "-C", folder, "ls-files", "-z", "-t", "-co", "--exclude-standard" }
  local listing = process.capture(command, nil, true) -- the source is hashed after Ctrl-C too
  local tracked = {}
  for tag, name in (listing or ""):gmatch "(.) ([^\0]-)/?\0" do
    tracked[name] = tag ~= "?"
  end
  return next(tracked) and tracked or nil
end

---@param folder string
---@param prefix string its path from where the search began
---@param is_plain boolean git knows nothing of the folder above
---@param found string[]
local function search(folder, prefix, is_plain, found)
  local tracked = (not is_plain or lfs.attributes(folder .. "/.git")) and ask_git(folder)
  local names = tracked and list.sorted_keys(tracked)
    or list.map(paths.entries(folder), function(path) return path:match "[^/]*$" end)
  for _, name in ipairs(names) do
    local path = folder .. "/" .. name
    local function has(marker) return lfs.attributes(path .. "/" .. marker) end
    if lfs.symlinkattributes(path, "mode") == "directory" then -- for git, another repository
      local is_built = BUILD_FOLDERS[name .. "/"] or list.filter(BUILD_MARKERS, has)[1]
      if not is_built and has "." then search(path, prefix .. name .. "/", not tracked, found) end
    elseif tracked and tracked[name] or looks_like_source(prefix .. name) then
      found[#found + 1] = not NEVER_SOURCE[name:match "%.[^./]*$"] and prefix .. name or nil
    end
  end
end

---@param folder string
---@param own string[] files to leave out, and with a store its working folder
---@return string[] names relative to the folder
return function(folder, own)
  local found, is_own = {}, own_files(own)
  if lfs.attributes(folder, "mode") == "directory" then search(folder, "", false, found) end
  return list.filter(found, function(name)
    local path = folder .. "/" .. name
    return lfs.attributes(path, "mode") == "file" and not is_own(path)
  end)
end
