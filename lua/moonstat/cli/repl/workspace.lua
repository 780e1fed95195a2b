-- The globals of the REPL, which a saved script has too.
local diagnostics = require "moonstat.util.diagnostics"
local display = require "moonstat.cli.repl.display"
local errors = require "moonstat.util.errors"
local help_text = require "moonstat.cli.repl.help"
local lfs = require "lfs"
local list = require "moonstat.util.list"
local paths = require "moonstat.input.paths"
local read = require "moonstat.input.read"
local reference = require "moonstat.cli.repl.reference"

local workspace = {}

---Reads the measurements when it is first called, and prints nothing. Set if there are files.
---@type (fun(): moonstat.Frame)?
workspace.measurements = nil

---@param show fun(value: any): string
---@param ... any
local function write_values(show, ...)
  local parts = table.pack(...)
  for index = 1, parts.n do
    parts[index] = show(parts[index])
  end
  io.stdout:write(table.concat(parts, "\t"), "\n")
end

---Prints the values of an expression, if it has any, and makes the first one `_`.
---@param ... any
function workspace.show(...)
  if select("#", ...) == 0 then return end
  _G._ = ...
  write_values(display.value, ...)
end

---@param ... any what to explain
function workspace.help(...) print(help_text(...)) end

---Something that changes when one of the files does; nil if one cannot be read twice.
---@param files string[]
---@return string?
local function fingerprint_of(files)
  local parts = {}
  for index, input in ipairs(paths.expand(files)) do
    local attributes = input.regular and lfs.attributes(input.path)
    if not attributes then return nil end
    parts[index] = ("%d %d %d"):format(attributes.ino, attributes.size, attributes.modification)
  end
  return table.concat(parts, "\n")
end

---Gives `measurements` its value at its first use, which spares a large file a second pass.
---@param files string[]
---@param reading moonstat.ReadOptions
local function measure_on_demand(files, reading)
  local fingerprint, frame, changed = fingerprint_of(files), nil, false
  function workspace.measurements()
    if not fingerprint then
      local hint = "save it to a file, or start with --table measurements"
      errors.input(nil, nil, "the input was a pipe, and `data` has used it up", hint)
    end
    if not frame then
      changed = fingerprint_of(files) ~= fingerprint
      frame = read.measurements(files, list.merge(reading, { quiet = true }))
    end
    return frame
  end

  local metatable = getmetatable(_G) or {}
  local undeclared = metatable.__index or function() end
  function metatable.__index(globals, name)
    if name ~= "measurements" then return undeclared(globals, name) end
    local measured = workspace.measurements()
    if changed then diagnostics.warn "the files have changed since `data` was read from them" end
    diagnostics.report(measured.warnings, measured.notes, reading)
    globals.measurements = measured
    return measured
  end
  setmetatable(_G, metatable)
end

---@param files string[]
---@param reading moonstat.ReadOptions
local function load_files(files, reading)
  local is_measured = reading.table == "measurements"
  local for_data = list.merge(reading)
  for_data.metric = is_measured and reading.metric or nil
  local data = read.read(files, for_data)
  _G.data = data
  if is_measured then
    _G.measurements = data
  else
    measure_on_demand(files, reading)
  end
end

---Sets the globals.
---@param files string[]
---@param reading moonstat.ReadOptions
function workspace.open(files, reading)
  _G.moonstat, _G.col, _G.help, _G._ = reference.library, reference.library.col, workspace.help, nil
  rawset(_G, "print", function(...) write_values(display.printed, ...) end)
  if #files > 0 then
    load_files(files, reading)
  else
    _G.data, _G.measurements = nil, nil
  end
end

return workspace
