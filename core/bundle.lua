-- Compiles Lua files into one C file, so that the program needs no other file and starts at once.
-- Usage: lua5.4 core/bundle.lua OUTPUT.c FILE...

---@param path string
---@return string
local function module_name(path)
  local name = path:gsub("^lua/", ""):gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  return path:find "^lua/" and name or "moonstat." .. name
end

local modules = {}
for index = 2, #arg do
  modules[#modules + 1] = { name = module_name(arg[index]), path = arg[index] }
end
-- Compiling argparse at each start would take longer than a small job does.
modules[#modules + 1] = {
  name = "moonstat.argparse",
  path = assert(package.searchpath("argparse", package.path)),
  label = "argparse.lua",
}

local arrays, entries = { '#include "bind/bind.h"' }, {}
for index, module in ipairs(modules) do
  local file <close> = assert(io.open(module.path, "rb"))
  -- moonstat.problem tells bundled code from the user's by this prefix.
  local chunk = assert(load(file:read "a", "@[moonstat] " .. (module.label or module.path)))
  local bytes = string.dump(chunk):gsub(".", function(byte) return byte:byte() .. "," end)
  arrays[#arrays + 1] = ("static const unsigned char code_%d[] = {%s};"):format(index, bytes)
  entries[#entries + 1] = ('{"%s", code_%d, sizeof code_%d},'):format(module.name, index, index)
end

local output = assert(io.open(arg[1], "w"))
assert(
  output:write(table.concat(arrays, "\n"), "\nconst ms_bundled_module ms_bundled_modules[] = {\n")
)
assert(output:write(table.concat(entries, "\n"), "\n{NULL, NULL, 0}};\n"))
assert(output:close())
