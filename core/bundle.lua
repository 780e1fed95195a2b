-- Puts the launcher and the compiled Lua into one C file, so that the program needs no other file
-- and starts at once.
-- Usage: lua5.4 core/bundle.lua OUTPUT.c LAUNCHER FILE...

---@param path string
---@return string
local function module_name(path)
  local name = path:gsub("^lua/", ""):gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  return path:find "^lua/" and name or "moonstat." .. name
end

---@param path string
---@return string
local function content_of(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

---What moonstat.repl.reference needs of a file. Other lines are emptied, so that numbers hold.
---@param path string
---@return string
local function annotations_of(path)
  local function kept(line) return line:match "^%-%-%-.*" or line:match "^function [%w_:]+" or "" end
  return (content_of(path):gsub("[^\n]+", kept))
end

local modules, annotations, keywords = {}, {}, {}
for _, path in ipairs { table.unpack(arg, 3) } do
  if path:find "^lua/" then
    annotations[#annotations + 1] = ("[%q] = %q,"):format(path, annotations_of(path))
  end
  -- A plugin is loaded only for a file that has one of its keywords, so those are kept apart.
  local plugin = path:match "^plugins/([^/]*)%.lua$"
  if plugin then
    local own = content_of(path):match "\n  keywords = ({.-}),\n+  detect"
    -- Below the priority of `csv` lie those that any text may be, which are loaded last.
    local is_last = content_of(path):find "\n  priority = %d,"
    keywords[#keywords + 1] = ("[%q] = %s,"):format(plugin, own or is_last and "{}" or "false")
  end
  -- A file named core.lua only declares the types of bindings.
  if not path:find "/core%.lua$" then
    modules[#modules + 1] = { name = module_name(path), label = path, code = content_of(path) }
  end
end
modules[#modules + 1] = {
  name = "moonstat.annotations",
  label = "annotations",
  code = "return {" .. table.concat(annotations) .. "}",
}
modules[#modules + 1] = {
  name = "moonstat.keywords",
  label = "keywords",
  code = "return {" .. table.concat(keywords) .. "}",
}
-- Compiling argparse at each start would take longer than a small job does.
modules[#modules + 1] = {
  name = "moonstat.argparse",
  code = content_of(assert(package.searchpath("argparse", package.path))),
  label = "argparse.lua",
}

---@param bytes string
---@return string
local function initialiser(bytes)
  return "{" .. bytes:gsub(".", function(byte) return byte:byte() .. "," end) .. "}"
end

local entries = {}
local arrays = {
  '#include "bind/bind.h"',
  '#include "process/process.h"',
  ("const unsigned char ms_launcher_image[] = %s;"):format(initialiser(content_of(arg[2]))),
  "const size_t ms_launcher_size = sizeof ms_launcher_image;",
}
for index, module in ipairs(modules) do
  -- moonstat.util.errors tells bundled code from the user's by this prefix.
  local chunk = assert(load(module.code, "@[moonstat] " .. module.label))
  local bytes = initialiser(string.dump(chunk))
  arrays[#arrays + 1] = ("static const unsigned char code_%d[] = %s;"):format(index, bytes)
  entries[#entries + 1] = ('{"%s", code_%d, sizeof code_%d},'):format(module.name, index, index)
end

local output = assert(io.open(arg[1], "w"))
assert(
  output:write(table.concat(arrays, "\n"), "\nconst ms_bundled_module ms_bundled_modules[] = {\n")
)
assert(output:write(table.concat(entries, "\n"), "\n{NULL, NULL, 0}};\n"))
assert(output:close())
