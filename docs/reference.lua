-- Prints the API reference, from the annotations of everything that is public: `make reference`.
local moonstat = require "moonstat"

---@type table<string, string[]>
local sources = {}
for path in assert(io.popen "find lua -name '*.lua' | sort"):lines() do
  sources[path] = {}
  for line in io.lines(path) do
    table.insert(sources[path], line)
  end
end

local output = {}

---@param line string
local function say(line) output[#output + 1] = line end

---Takes a type off the start of an annotation. Spaces inside brackets do not end it.
---@param text string
---@return string type, string rest
local function split_type(text)
  local depth = 0
  for position, character in text:gmatch "()(.)" do
    depth = depth + (character:find "[({<%[]" and 1 or character:find "[)}>%]]" and -1 or 0)
    if character == " " and depth == 0 and not text:sub(1, position - 1):find "[:,]$" then
      return text:sub(1, position - 1), (text:sub(position + 1):gsub("^# ", ""))
    end
  end
  return text, ""
end

---@param name string
---@return string
local function code(name) return "`" .. name:gsub("moonstat%.", "") .. "`" end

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
local function prose_of(block)
  local words = {}
  for _, line in ipairs(block) do
    words[#words + 1] = line:match "^%-%-%-([^@].*)"
  end
  return table.concat(words, " ")
end

---@param name string
---@param value function
local function describe_function(name, value)
  local place = debug.getinfo(value, "S")
  local block = block_above(sources[place.source:match "lua/.*"] or {}, place.linedefined)
  local parameters, details, results = {}, {}, {}
  for _, line in ipairs(block) do
    local parameter, rest = line:match "^%-%-%-@param (%S+) (.*)"
    if parameter then
      local kind, about = split_type(rest)
      parameters[#parameters + 1] = parameter
      details[#details + 1] = ("- `%s`: %s %s"):format(parameter, code(kind), about):gsub(" $", "")
    end
    local kind, about = split_type(line:match "^%-%-%-@return (.*)" or "")
    if kind ~= "" and not kind:find "^nil," then
      results[#results + 1] = ("- returns %s %s"):format(code(kind), about):gsub(" $", "")
    end
    if line == "---@nodoc" then return end
  end
  assert(prose_of(block) ~= "", name .. " has no description")
  say(("### `%s(%s)`\n\n%s\n"):format(name, table.concat(parameters, ", "), prose_of(block)))
  table.move(results, 1, #results, #details + 1, details)
  if #details > 0 then say(table.concat(details, "\n") .. "\n") end
end

---The description and the public fields of a class or an alias.
---@param name string
---@return string prose, { name: string, type: string, about: string }[]
local function class_of(name)
  for _, lines in pairs(sources) do
    for number, line in ipairs(lines) do
      local kind, rest = line:match("^%-%-%-@(%a+) " .. name:gsub("%p", "%%%0") .. "%f[^%w.](.*)")
      local prose, fields = kind and prose_of(block_above(lines, number)), {}
      if kind == "alias" then return ("%s %s"):format(prose, code(rest:sub(2))):match "%S.*", {} end
      -- The fields after `@nodoc` are for the library's own use.
      while
        kind == "class"
        and lines[number + 1]:find "^%-%-%-"
        and lines[number + 1] ~= "---@nodoc"
      do
        number = number + 1
        local key, typed = lines[number]:match "^%-%-%-@field (%S+) (.*)"
        local field_type, about = split_type(typed or "")
        if key and key ~= "package" and (about ~= "" or not key:find "^%[%a") then
          fields[#fields + 1] = { name = key, type = field_type, about = about }
        elseif not lines[number]:find "^%-%-%-@" then
          fields[#fields].about = lines[number]:sub(4)
        end
      end
      local parent = kind == "class" and rest:match "^: (%S+)"
      if parent then prose = prose .. (" As %s, and more."):format(code(parent)) end
      if #fields > 0 or lines[number + 1] == "---@nodoc" and kind == "class" then
        return prose:match "%S.*" or "", fields
      end
    end
  end
  error("no annotation for " .. name)
end

---@param name string
---@return table<string, true> # the names of its fields
local function describe_fields(name)
  local prose, fields = class_of(name)
  local names, rows = {}, { "| Key | Type | Meaning |", "|---|---|---|" }
  for _, field in ipairs(fields) do
    names[field.name] = true
    local row = ("| `%s` | %s | %s |"):format(
      field.name,
      code(field.type):gsub("|", "\\|"),
      field.about
    )
    rows[#rows + 1] = row
  end
  if prose ~= "" then say(prose .. "\n") end
  if #rows > 2 then say(table.concat(rows, "\n") .. "\n") end
  return names
end

---@param prefix string
---@param members table
---@param described table<string, any>? by a class already
local function describe_members(prefix, members, described)
  local names = {}
  for name, value in pairs(members) do
    local wanted = type(value) == "function" and not name:find "^__" and not (described or {})[name]
    names[#names + 1] = wanted and name or nil
  end
  table.sort(names)
  for _, name in ipairs(names) do
    describe_function(prefix .. name, members[name])
  end
end

---The functions of a class, which may be declared in several files, by finding them on an object.
---@param class string as its source calls it
---@param object any
---@return table<string, function>
local function methods_of(class, object)
  local methods = {}
  for _, lines in pairs(sources) do
    for _, line in ipairs(lines) do
      local name = line:match("^function " .. class .. ":([%w_]+)")
      if name then methods[name] = object[name] end
    end
  end
  return methods
end

local frame = moonstat.frame {}
local source = require("moonstat.input.source").without_text("", {})
local many = require("moonstat.input.many").new({
  { name = "" } --[[@as any]],
}, {}, error, false)

-- stylua: ignore
local CLASSES = {
  { "Frames", "Frame", "frame:", frame },
  { "Groups", "Groups", "groups:", frame:group_by() },
  { "Expressions", "Expression", "expression:", moonstat.col "" },
  { "Command lines", "Options", "options:", moonstat.options({ files = "none" }, {}) },
  { "Charts", "Chart", "chart:", moonstat.chart.cdf { 1 } },
  { "Sources", "Source", "source:", source },
  { "Many sources", "Sources", "sources:", many },
}

say "# API reference\n\n<!-- Made by `make reference` from the annotations in lua/. -->\n"
say "The guides to [scripts](scripting.md) and [plugins](plugins.md) show these at work.\n"
say "## The library\n"
describe_members("moonstat.", moonstat)

local namespaces = {}
for name, value in pairs(moonstat) do
  namespaces[#namespaces + 1] = type(value) == "table" and name or nil
end
table.sort(namespaces)
for _, name in ipairs(namespaces) do
  say(("## moonstat.%s\n"):format(name))
  local has_fields, fields = pcall(describe_fields, "moonstat." .. name)
  describe_members("moonstat." .. name .. ".", moonstat[name], has_fields and fields or nil)
end

for _, class in ipairs(CLASSES) do
  local title, name, prefix, object = table.unpack(class)
  say(("## %s\n"):format(title))
  pcall(describe_fields, "moonstat." .. name)
  describe_members(prefix, methods_of(name, object))
end

-- Every type that has been mentioned is described, and so are the types that those mention.
say "## Types\n"
local done, index =
  {
    Chart = true,
    Frame = true,
    Groups = true,
    Expression = true,
    Options = true,
    Source = true,
    Sources = true,
  }, 1
while output[index] do
  for types in output[index]:gmatch "[:|s] (`[^`]*`)" do
    for name in types:gmatch "%f[%w]%u%l%w*" do
      if not done[name] and pcall(class_of, "moonstat." .. name) then
        say(("### %s\n"):format(name))
        describe_fields("moonstat." .. name)
      end
      done[name] = true
    end
  end
  index = index + 1
end
io.write((table.concat(output, "\n"):gsub("\n+$", "\n")))
