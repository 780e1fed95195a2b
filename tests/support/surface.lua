-- What is public in this build, as lists of names under the labels that docs/promises.md uses.
local flags = require "moonstat.cli.flags"
local moonstat = require "moonstat"
local reference = require "moonstat.cli.repl.reference"
local support = require "support"

reference.library = moonstat

local surface = {}

local function add(label, names)
  if names[1] then surface[#surface + 1] = { label = label, names = names } end
end

local function spellings_of(group)
  local names = {}
  for _, entry in ipairs(group) do
    for _, spelling in ipairs(entry.parts.names) do
      names[#names + 1] = spelling
    end
  end
  return names
end

local function names_of(items, pattern)
  local names = {}
  for index, item in ipairs(items or {}) do
    names[index] = pattern and item.name:match(pattern) or item.name
  end
  return names
end

for _, entry in ipairs(require("moonstat.cli").commands()) do
  add("moonstat " .. entry.name, spellings_of(flags.groups(entry.definition)[1]))
end
local common = flags.groups {}
add("input flags", spellings_of(common[2]))
add("output flags", spellings_of(common[3]))
add("--to", require("moonstat.render.forms").ALL)
add("--from", moonstat.formats():where("origin == 'bundled'"):sort("name"):column("name"):values())

add("moonstat", { moonstat.version and "version" })

local is_section = {}
for _, section in ipairs(reference.sections()) do
  local names = names_of(section.functions, "[%w_]+$")
  local fields = names_of(section.type and section.type.fields)
  if section.name == "expression" then
    for name in pairs(getmetatable(moonstat.col "x").__index) do
      fields[#fields + 1] = not table.concat(names, " "):find("%f[%w_]" .. name .. "%f[^%w_]")
          and name
        or nil
    end
  end
  if section.name == "expression" then table.sort(fields) end
  add(section.name, table.move(fields, 1, #fields, #names + 1, names))
  is_section[section.class or ""] = true
end
-- Every kind of chart accepts all of ChartOptions, so its parts are not listed.
local is_part = {}
local function add_parts(name)
  for _, parent in ipairs(reference.type(name).parents) do
    is_part[parent] = true
    add_parts(parent)
  end
end
add_parts "ChartOptions"

for name in support.slurp("docs/api.md"):gmatch "\n### (%u%a+)\n" do
  local keys = {}
  local fields = name == "ChartOptions" and reference.all_fields(name)
    or reference.type(name).fields
  for _, key in ipairs(names_of(fields)) do
    keys[#keys + 1] = key:match "^[%a_][%w_]*$"
  end
  if not (is_section[name] or is_part[name]) then add(name, keys) end
end

return surface
