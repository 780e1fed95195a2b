-- The annotations of the public API: the source of docs/api.md and of `help`.
local annotations = require "moonstat.annotations"
local list = require "moonstat.util.list"

local reference = {}

---The public module, which moonstat.repl hands down.
---@type table
reference.library = nil

---A parameter, a result or a field.
---@class moonstat.Typed
---@field name string?
---@field type string
---@field comment string

---@class moonstat.FunctionEntry
---@field name string such as "moonstat.read" or "frame:sort"
---@field location string "PATH:LINE" of its definition
---@field description string
---@field parameters moonstat.Typed[]
---@field results moonstat.Typed[]

---@class moonstat.TypeEntry
---@field description string
---@field fields moonstat.Typed[] its own
---@field parents string[] without "moonstat."

---The library, one of its namespaces, or a class.
---@class moonstat.Section
---@field title string
---@field name string what comes before the dot or colon in its functions' names
---@field class string? its type, without "moonstat."
---@field type moonstat.TypeEntry?
---@field functions moonstat.FunctionEntry[]

-- stylua: ignore
local CLASSES = {
  { "Frames", "Frame" }, { "Groups", "Groups" }, { "Expressions", "Expression" },
  { "Command lines", "Options" }, { "Charts", "Chart" }, { "Reports", "Report" },
  { "Sources", "Source" }, { "Many sources", "Sources" }, { "Configs", "Config" },
}

---@type table<string, string[]> the lines of each file, as core/bundle.lua has kept them
local sources = {}
for path, content in pairs(annotations) do
  sources[path] = {}
  for line in content:gmatch "([^\n]*)\n" do
    table.insert(sources[path], line)
  end
end

---Every line that matches a pattern, with its first two captures.
---@param pattern string
---@return { path: string, number: integer, [integer]: string }[]
local function search(pattern)
  local found = {}
  for _, path in ipairs(list.sorted_keys(sources)) do
    for number, line in ipairs(sources[path]) do
      local first, second = line:match(pattern)
      if first then found[#found + 1] = { first, second, path = path, number = number } end
    end
  end
  return found
end

---Takes a type off the start of an annotation. Spaces inside brackets do not end it.
---@param text string
---@param name string?
---@return moonstat.Typed
local function typed(text, name)
  local depth = 0
  for position, character in text:gmatch "()(.)" do
    depth = depth + (character:find "[({<%[]" and 1 or character:find "[)}>%]]" and -1 or 0)
    if character == " " and depth == 0 and not text:sub(1, position - 1):find "[:,]$" then
      local comment = text:sub(position + 1):gsub("^# ", "")
      return { name = name, type = text:sub(1, position - 1), comment = comment }
    end
  end
  return { name = name, type = text, comment = "" }
end

---A type as the reader sees it.
---@param name string
---@return string
function reference.code(name) return "`" .. name:gsub("moonstat%.", "") .. "`" end

---The annotation lines that end just above a line.
---@param lines string[]
---@param number integer
---@return string[]
local function block_above(lines, number)
  local first = number
  while lines[first - 1] and lines[first - 1]:find "^%-%-%-" do
    first = first - 1
  end
  return table.move(lines, first, number - 1, 1, {})
end

---@param block string[]
---@return string
local function description_of(block)
  local words = {}
  for _, line in ipairs(block) do
    local comment = line:match "^%-%-%-([^@].*)"
    if comment then words[#words + 1] = comment end
  end
  return table.concat(words, " ")
end

---@param name string
---@param path string
---@param number integer
---@return moonstat.FunctionEntry? # nil if it is for the library's own use
local function function_at(name, path, number)
  local block = block_above(sources[path] or {}, number)
  local parameters, results = {}, {}
  for _, line in ipairs(block) do
    if line == "---@nodoc" then return nil end
    local parameter, rest = line:match "^%-%-%-@param (%S+) (.*)"
    local result = line:match "^%-%-%-@return (.*)"
    if parameter then table.insert(parameters, typed(rest, parameter)) end
    if result and not result:find "^nil," then table.insert(results, typed(result)) end
  end
  local location, description = path .. ":" .. number, description_of(block)
  return {
    name = name,
    location = location,
    description = description,
    parameters = parameters,
    results = results,
  }
end

---The public fields that follow a `@class` line; those after `@nodoc` are not.
---@param lines string[]
---@param number integer
---@return moonstat.Typed[] fields, boolean has_private
local function fields_below(lines, number)
  local fields = {}
  for index = number + 1, #lines do
    local line = lines[index]
    if line == "---@nodoc" or not line:find "^%-%-%-" then return fields, line == "---@nodoc" end
    local key, rest = line:match "^%-%-%-@field (%S+) (.*)"
    local field = typed(rest or "", key)
    if key and key ~= "package" and (field.comment ~= "" or not key:find "^%[%a") then
      fields[#fields + 1] = field
    elseif not line:find "^%-%-%-@" then
      fields[#fields].comment = line:sub(4)
    end
  end
  return fields, false
end

---The description and the public fields of a class or an alias.
---@param name string without "moonstat."
---@return moonstat.TypeEntry?
function reference.type(name)
  local pattern = "^%-%-%-@(%a+) moonstat%." .. name:gsub("%p", "%%%0") .. "%f[^%w.](.*)"
  for _, found in ipairs(search(pattern)) do
    local kind, rest, lines = found[1], found[2], sources[found.path]
    local description = description_of(block_above(lines, found.number))
    if kind == "alias" then
      return {
        description = (description .. " " .. reference.code(rest:sub(2))):match "%S.*",
        fields = {},
        parents = {},
      }
    elseif kind == "class" then
      local parents = {}
      for parent in rest:gmatch "[:,] moonstat%.(%a+)" do
        table.insert(parents, parent)
      end
      local fields, has_private = fields_below(lines, found.number)
      if fields[1] or has_private or parents[1] then
        return { description = description, fields = fields, parents = parents }
      end
    end
  end
  return nil
end

---The fields of a class, and after them those that it inherits.
---@param name string without "moonstat."
---@return moonstat.Typed[]
function reference.all_fields(name)
  local entry, seen = reference.type(name) or { fields = {}, parents = {} }, {}
  local fields =
    list.union(entry.fields, table.unpack(list.map(entry.parents, reference.all_fields)))
  return list.filter(fields, function(field)
    local is_new = not seen[field.name]
    seen[field.name] = true
    return is_new
  end)
end

---@param value function
---@return string path, integer line
function reference.location_of(value)
  local location = debug.getinfo(value, "S")
  return location.source:match "^@%[moonstat%] (.*)" or location.short_src, location.linedefined
end

---@param title string
---@param name string
---@param members table
---@return moonstat.Section
local function namespace_section(title, name, members)
  local own = name:match "%.(.*)"
  local comment = own and reference.type(own)
  local is_field =
    list.set(list.map(comment and comment.fields or {}, function(field) return field.name end))
  local functions = {}
  for _, key in ipairs(list.sorted_keys(members)) do
    if type(members[key]) == "function" and not is_field[key] then
      functions[#functions + 1] =
        function_at(name .. "." .. key, reference.location_of(members[key]))
    end
  end
  return { title = title, name = name, type = comment, functions = functions }
end

---A class's methods may be declared in several files.
---@param title string
---@param class string
---@return moonstat.Section
local function class_section(title, class)
  local name, functions = class:lower(), {}
  for _, found in ipairs(search("^function " .. class .. ":(%a[%w_]*)")) do
    functions[#functions + 1] = function_at(name .. ":" .. found[1], found.path, found.number)
  end
  table.sort(functions, function(left, right) return left.name < right.name end)
  local comment = reference.type(class)
  return { title = title, name = name, class = class, type = comment, functions = functions }
end

---@type moonstat.Section[]?
local sections

---@return moonstat.Section[]
function reference.sections()
  if sections then return sections end
  local library = reference.library
  local found = { namespace_section("The library", "moonstat", library) }
  for _, key in ipairs(list.sorted_keys(library)) do
    local name, members = "moonstat." .. key, library[key]
    if type(members) == "table" then table.insert(found, namespace_section(name, name, members)) end
  end
  for _, class in ipairs(CLASSES) do
    local section = class_section(class[1], class[2])
    if #section.functions > 0 then table.insert(found, section) end
  end
  sections = found
  return found
end

---@return moonstat.FunctionEntry[]
function reference.functions()
  local functions = {}
  for _, section in ipairs(reference.sections()) do
    list.extend(functions, section.functions)
  end
  return functions
end

---@param name string such as "moonstat.stats", "stats" or "Frame"
---@return moonstat.Section?
function reference.section(name)
  return list.filter(
    reference.sections(),
    function(section)
      return section.name == name or section.name == "moonstat." .. name or section.class == name
    end
  )[1]
end

---The section of the class that a value belongs to.
---@param value any
---@return moonstat.Section?
function reference.section_of(value)
  local name = rawget(debug.getmetatable(value) or {}, "__name")
  return list.filter(
    reference.sections(),
    function(section) return section.class and "moonstat." .. section.name == name end
  )[1]
end

---The functions whose names end in this one: "sort", "frame:sort" and "stats.mean" all do.
---@param name string
---@return moonstat.FunctionEntry[]
function reference.named(name)
  return list.filter(reference.functions(), function(entry)
    local suffix = entry.name:sub(-#name - 1)
    return entry.name == name or suffix == "." .. name or suffix == ":" .. name
  end)
end

return reference
