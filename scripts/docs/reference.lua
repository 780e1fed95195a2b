-- Prints the API reference, from the annotations of everything that is public: `make reference`.
local reference = require "moonstat.cli.repl.reference"

reference.library = require "moonstat"

local code = reference.code
local output = {}

---@param line string
local function emit(line) output[#output + 1] = line end

---@param entry moonstat.FunctionEntry
local function describe_function(entry)
  assert(entry.description ~= "", entry.name .. " has no description")
  local names, details = {}, {}
  local function add_detail(label, item)
    details[#details + 1] = ("- %s %s %s")
      :format(label, code(item.type), item.comment)
      :gsub(" $", "")
  end
  for index, parameter in ipairs(entry.parameters) do
    names[index] = parameter.name
    add_detail("`" .. parameter.name .. "`:", parameter)
  end
  for _, result in ipairs(entry.results) do
    add_detail("returns", result)
  end
  emit(("### `%s(%s)`\n\n%s\n"):format(entry.name, table.concat(names, ", "), entry.description))
  if #details > 0 then emit(table.concat(details, "\n") .. "\n") end
end

---@param entry moonstat.TypeEntry
local function describe_type(entry)
  local rows = { "| Key | Type | Meaning |", "|---|---|---|" }
  for _, field in ipairs(entry.fields) do
    local kind = code(field.type):gsub("|", "\\|")
    rows[#rows + 1] = ("| `%s` | %s | %s |"):format(field.name, kind, field.comment)
  end
  if entry.description ~= "" then emit(entry.description .. "\n") end
  if entry.parents[1] then
    emit(("Has the keys of: `%s`\n"):format(table.concat(entry.parents, ", ")))
  end
  if #rows > 2 then emit(table.concat(rows, "\n") .. "\n") end
end

emit "# API reference\n\n<!-- Made by `make reference` from the annotations in lua/. -->\n"
emit "The guides to [scripts](scripting.md) and [plugins](plugins.md) have examples.\n"

local done = {}
for _, section in ipairs(reference.sections()) do
  emit(("## %s\n"):format(section.title))
  if section.type then describe_type(section.type) end
  for _, entry in ipairs(section.functions) do
    describe_function(entry)
  end
  done[section.class or section.name] = true
end

-- Every type that has been mentioned is described, and so are the types that those mention.
emit "## Types\n"
for _, passage in ipairs(output) do
  for types in passage:gmatch "[:|s] (`[^`]*`)" do
    for name in types:gmatch "%f[%w]%u%l%w*" do
      local entry = not done[name] and reference.type(name)
      if entry then
        emit(("### %s\n"):format(name))
        describe_type(entry)
      end
      done[name] = true
    end
  end
end
io.write((table.concat(output, "\n"):gsub("\n+$", "\n")))
