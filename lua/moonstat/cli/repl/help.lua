-- `help()` and `help(thing)`: the API reference as plain text.
local core = require "moonstat.core"
local display = require "moonstat.cli.repl.display"
local errors = require "moonstat.util.errors"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local reference = require "moonstat.cli.repl.reference"
local text = require "moonstat.util.text"

local OVERVIEW = [[
Type Lua. An expression prints its value, and a `local` persists to later lines.

  data             the main table of the files
  measurements     their samples, in the shape that every format maps to
  moonstat         the library
  col              moonstat.col, for expressions: col "Duration (ns)" / 1e6
  _                the last result

  help(thing)      explains a function, a namespace, a frame or a name:
                   help(moonstat), help(data), help(data.sort), help "group_by"
  .save FILE.lua   writes the lines that worked as a script; .save! replaces a file
  .load FILE.lua   runs a file here, and keeps its locals
  .exit            exits, as Ctrl-D does

Tab completes names, options, columns and paths. Ctrl-R searches the history.
Ctrl-C clears the line, or stops a computation and keeps what was loaded.

  data:sort "-value":head(5)
  moonstat.summary(measurements)
  moonstat.chart.auto(measurements)]]

---@return integer
local function page_width() return math.max(40, math.min(display.width() or 100, 100)) - 1 end

---@param description string
---@param first string what the first line starts with
---@param indent string what the others start with
---@return string
local function wrapped(description, first, indent)
  local lines, gap = { first }, ""
  for word in description:gmatch "%S+" do
    local longer = lines[#lines] .. gap .. word
    if gap ~= "" and text.width(longer) > page_width() then
      lines[#lines + 1] = indent .. word
    else
      lines[#lines] = longer
    end
    gap = " "
  end
  return table.concat(lines, "\n")
end

---@param item moonstat.Typed
---@param indent string
---@return string
local function item_text(item, indent)
  local kind = item.type:gsub("moonstat%.", "")
  local comment = item.comment ~= "" and " - " .. item.comment or ""
  return wrapped(
    (item.name and item.name .. ": " or "returns ") .. kind .. comment,
    indent,
    indent .. "    "
  )
end

---@param entry moonstat.FunctionEntry
---@return string
local function signature(entry)
  local names = list.map(entry.parameters, function(parameter) return parameter.name end)
  return ("%s(%s)"):format(entry.name, table.concat(names, ", "))
end

---A function, with the keys of its options.
---@param entry moonstat.FunctionEntry
---@return string
local function function_text(entry)
  local lines = { signature(entry), wrapped(entry.description, "  ", "  "), "" }
  for _, item in ipairs(list.union(entry.parameters, entry.results)) do
    lines[#lines + 1] = item_text(item, "  ")
    local options = item.name and item.type:match "moonstat%.(%a+Options)"
    for _, field in ipairs(options and reference.all_fields(options) or {}) do
      lines[#lines + 1] = item_text(field, "    ")
    end
  end
  return (table.concat(lines, "\n"):gsub("\n$", ""))
end

---@param title string
---@param entry moonstat.TypeEntry?
---@return string
local function type_text(title, entry)
  local lines = { title }
  if not entry then return title end
  if entry.description ~= "" then lines[2] = wrapped(entry.description, "  ", "  ") end
  for _, field in ipairs(entry.fields) do
    lines[#lines + 1] = item_text(field, "  ")
  end
  if entry.parents[1] then
    lines[#lines + 1] = ("  Also the keys of %s."):format(table.concat(entry.parents, ", "))
  end
  return table.concat(lines, "\n")
end

---@param section moonstat.Section
---@return string
local function section_text(section)
  local lines = { type_text(section.title, section.type), "" }
  for _, entry in ipairs(section.functions) do
    lines[#lines + 1] = "  " .. signature(entry)
    lines[#lines + 1] =
      wrapped(entry.description:match "^.-%.%f[ ]" or entry.description, "      ", "      ")
  end
  if section.name == "moonstat" then
    local others = list.map(
      { table.unpack(reference.sections(), 2) },
      function(other) return other.name end
    )
    lines[#lines + 1] = "\n" .. wrapped("See also: " .. table.concat(others, ", "), "", "  ")
  end
  return table.concat(lines, "\n")
end

---@param frame moonstat.Frame
---@return string
local function frame_text(frame)
  local lines = { "A frame of " .. display.size(frame) .. ":" }
  for _, name in ipairs(frame:names()) do
    lines[#lines + 1] = ("  %-8s %s"):format(frame:column(name).type, text.printable(name))
  end
  local section = assert(reference.section "frame")
  local methods = list.map(section.functions, function(entry) return entry.name:match ":(.*)" end)
  local heading = '\nIts methods, which help "frame" and help "frame:sort" explain:\n'
  return table.concat(lines, "\n") .. "\n" .. heading .. display.grid(methods)
end

---@param entries moonstat.FunctionEntry[]
---@return string?
local function functions_text(entries)
  return entries[1] and table.concat(list.map(entries, function_text), "\n\n")
end

---@param value function
---@return string
local function defined_text(value)
  local path, line = reference.location_of(value)
  local location = path .. ":" .. line
  local entries = list.filter(
    reference.functions(),
    function(entry) return entry.location == location end
  )
  return functions_text(entries) or "A function that is not in moonstat's reference."
end

---@param value any
---@return string
local function value_text(value)
  if frames.is(value) then return frame_text(value) end
  if type(value) == "function" then return defined_text(value) end
  if core.is_column(value) then return type_text("Column", reference.type "Column") end
  local section = reference.section_of(value)
    or value == reference.library and reference.section "moonstat"
  for name, member in pairs(reference.library) do
    if type(member) == "table" and member == value then section = reference.section(name) end
  end
  if section then return section_text(section) end
  return ("A Lua %s, which is not in moonstat's reference."):format(type(value))
end

---@param name string
---@return string
local function name_text(name)
  if name == "data" and frames.is(rawget(_G, name)) then return frame_text(rawget(_G, name)) end
  local section = reference.section(name)
  if section then return section_text(section) end
  local last = name:match "[%w_]*$"
  local found = functions_text(reference.named(name)) or functions_text(reference.named(last))
  if found then return found end
  local entry = last:find "^%u" and reference.type(last)
  if entry then return type_text(last, entry) end
  if name == "data" or name == "help" or name == "_" or last == "save" or last == "load" then
    return OVERVIEW
  end
  local known = list.map(reference.functions(), function(one) return one.name:match "[%w_]*$" end)
  local message = errors.unknown("name", name, known)
  return errors.input(nil, nil, message, "help(moonstat) lists the library") or ""
end

---@param ... any what to explain
---@return string
return function(...)
  local thing = ...
  if select("#", ...) == 0 or rawequal(thing, rawget(_G, "help")) then return OVERVIEW end
  return type(thing) == "string" and name_text(thing) or value_text(thing)
end
