-- A script's command line: the flags that every command has, its own, and writing its result.
local argparse = require "moonstat.argparse"
local core = require "moonstat.core"
local destination = require "moonstat.util.destination"
local diagnostics = require "moonstat.util.diagnostics"
local errors = require "moonstat.util.errors"
local formats = require "moonstat.input.formats"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local output = require "moonstat.render"
local program = require "moonstat.util.program"
local text = require "moonstat.util.text"

local command = {}

---One flag: `{ "--trim N", "Drop N samples", type = "count" }`. Without a value it is a switch.
---A `list` splits at commas, `each` gives every use of the flag, and a `number` may end in `%`.
---With `each`, a value such as `MIN MAX` takes a word for each name.
---@class moonstat.Flag
---@field [1] string Its names and the name of its value. `NAME...` takes several words.
---@field [2] string Its help.
---@field type "list"|"each"|"count"|"number"|string[]? A table gives the choices.
---@field default any

---@class moonstat.Command
---@field description string? Its first line is the summary.
---@field files "none"|"optional"|string? What the help calls the arguments; `FILE` by default.
---@field common boolean? With false, there are no common flags.
---@field gate boolean? Adds the flags of a gate. After an error, Markdown output then says so.
---@field without string[]? Common flags that do not apply, such as `--from`.
---@field form moonstat.Form? The format for `-o` with an unknown extension, and for `-o -`.
---@field examples string[]?
---@field [integer] moonstat.Flag The script's own flags.

---A parsed command line, by flag name with `_` for `-`. It can be passed as the options of
---`moonstat.read`, which then follows the common flags.
---@class moonstat.Options
---@field files string[] The arguments.
---@field package reading moonstat.ReadOptions
---@field package writing moonstat.WriteOptions
---@field [string] any
local Options = {}

local metatable = { __index = Options }

-- The result that was last written; and the options of a gate whose comment is still to be written.
local written, comment_due

---Options for `moonstat.read`: those that the common flags ask for, and these.
---@param more moonstat.ReadOptions
---@return moonstat.ReadOptions
function Options:with(more) return list.merge(self.reading, more) end

---The format that the result will be written in; "table" is the human-readable one.
---@return moonstat.Form
function Options:form() return output.form_for(self.output, self.to) end

---@type moonstat.Flag[]
local GATE_FLAGS = {
  { "--fail-above PERCENT", "Exit with 1 if a series got worse by more than this" },
  { "--budgets FILE", "Exit with 1 past the limits that this Lua file sets" },
  { "--forbid-removed", "Exit with 1 if a series was removed" },
  {
    "--inconclusive STATUS",
    "Exit with this if the gate cannot tell (default: 0)",
    type = "count",
  },
}

---@type moonstat.Flag[]
local INPUT_FLAGS = {
  { "--from FORMAT", "Read the files in this format instead of detecting it" },
  { "--where EXPR", "Keep the rows for which this is true, as in 'threads > 2'", type = "each" },
  { "--metric NAME", "Keep only this metric of the measurements", type = "each" },
  { "--text COL", "Read this column as text, even if it looks numeric", type = "list" },
  { "--missing TEXT", "Take cells of this text for missing ones", type = "each" },
  { "--separator CHAR", "The field separator (default: detected); 'tab' is a tab" },
  { "--decimal MARK", "The decimal mark of a table: . or ,", type = { ".", "," } },
  { "--param COLS", "Take these columns of a plain table as its parameters", type = "list" },
  { "--file-params PATH", "Take parameters from the end of each path: 'run_{threads}.csv'" },
  { "--lower METRIC", "Lower is better for this metric", type = "each" },
  { "--higher METRIC", "Higher is better for this metric", type = "each" },
  { "--plugin FILE|DIR", "Load a format plugin, or a folder of them", type = "each" },
  { "--strict", "Make a skipped line an error" },
  { "--threads N", "Use this many threads (default: all cores)", type = "count" },
}

---@type moonstat.Flag[]
local OUTPUT_FLAGS = {
  {
    "--to FORMAT",
    "Write as table, csv, tsv, json, jsonl, markdown, latex, html, trace, folded or pprof",
  },
  { "-o --output FILE", "Write to a file; its extension selects the format (.db included)" },
  { "--digits N", "Make a table for a paper, with N significant digits", type = "count" },
  { "--booktabs", "In LaTeX, draw the rules of the booktabs package" },
  { "--raw-text", "In CSV, do not escape text that a spreadsheet would run as a formula" },
}

---While set, `options` passes it the definition and does not return; this is how help is collected.
---@type fun(definition: moonstat.Command)?
command.inspector = nil

---@param message string
local function fail_usage(message)
  errors.input(
    nil,
    nil,
    message,
    ("'%s --help' shows the usage"):format(program.command or "moonstat")
  )
end

---@class moonstat.FlagParts
---@field names string[]
---@field value string? the name of its value
---@field several boolean
---@field count integer of the words that each use takes
---@field key string

---@param flag moonstat.Flag
---@return moonstat.FlagParts
local function parts_of(flag)
  errors.check_options(
    flag,
    { "string", "string", type = "string|table", default = "string|number|table|boolean" },
    "flag key"
  )
  local names, value, count = {}, nil, 1
  for word in (flag[1] or ""):gmatch "%S+" do
    if word:find "^%-" then
      table.insert(names, word)
    elseif value and flag.type == "each" then
      value, count = value .. " " .. word, count + 1
    else
      value = word
    end
  end
  if #names == 0 then errors.misuse 'a flag should be like { "--top N", "its help" }' end
  local key = names[#names]:gsub("^%-+", ""):gsub("%-", "_")
  return {
    names = names,
    value = value and value:gsub("%.%.%.$", ""),
    several = (value or ""):find "%.%.%.$" ~= nil,
    count = count,
    key = key,
  }
end

---@param flag moonstat.Flag
---@param parts moonstat.FlagParts
---@param words string[] every value that was given
---@return any
local function convert(flag, parts, words)
  local name, kind, word = parts.names[#parts.names], flag.type, words[#words]
  if kind == "list" then return text.split(table.concat(words, ",")) end
  if kind == "each" or parts.several then return words end
  if type(kind) == "table" and not list.set(kind)[word] then
    fail_usage(("%s takes one of %s, not '%s'"):format(name, text.names(kind), word))
  end
  if kind ~= "count" and kind ~= "number" then return word end
  local percent = word:match "^(.*)%%$"
  local number = core.parse_number(percent or word)
  if kind == "count" and (percent or math.type(number) ~= "integer" or number < 0) then
    number = nil
  end
  if not number then
    fail_usage(
      ("%s takes a %s, not '%s'"):format(name, kind == "count" and "whole number" or "number", word)
    )
  end
  return percent and core.shift(number --[[@as number]], -2) or number
end

---A command's flags under their headings. A script's own replaces a common one of its name.
---@param definition moonstat.Command
---@return { title: string, [integer]: { flag: moonstat.Flag, parts: moonstat.FlagParts } }[]
function command.flag_groups(definition)
  local groups, taken = {}, {}
  for _, alias in ipairs(definition.without or {}) do
    taken[parts_of({ alias, "" }).key] = true
  end
  local function add_group(title, flags)
    local group = { title = title }
    for _, flag in ipairs(flags) do
      local parts = parts_of(flag)
      if not taken[parts.key] then group[#group + 1] = { flag = flag, parts = parts } end
      taken[parts.key] = true
    end
    if group[1] then groups[#groups + 1] = group end
  end
  local help = { "-h --help", "Show this help" }
  add_group("Options", list.union(definition, definition.gate and GATE_FLAGS or nil, { help }))
  if definition.common ~= false then
    add_group("Input", INPUT_FLAGS)
    add_group("Output", OUTPUT_FLAGS)
  end
  return groups
end

---@param definition moonstat.Command
---@return string # such as " FILE... [options]"
function command.synopsis(definition)
  local files = definition.files or "FILE"
  local arguments = files == "none" and ""
    or files == "optional" and " [FILE...]"
    or " " .. files .. (files:find "[ .]" and "" or "...")
  return arguments .. " [options]"
end

---@param definition moonstat.Command
---@param line string? the words; long flags that are not among them are left out, to start sooner
---@return table parser
---@return table<moonstat.Flag, moonstat.FlagParts>
local function new_parser(definition, line)
  local name = program.command or (arg or {})[0] or "script"
  local parser = argparse(name, definition.description)
  parser:help_max_width(100):help_description_margin(25):add_help(false)
  parser:usage("Usage: " .. name .. command.synopsis(definition))
  if definition.examples then
    parser:epilog("Examples:\n   " .. table.concat(definition.examples, "\n   "))
  end
  if definition.files ~= "none" then parser:argument("files"):args("*"):hidden(true) end

  local parts = {}
  for _, group in ipairs(command.flag_groups(definition)) do
    local elements = {}
    for _, entry in ipairs(group) do
      local flag, own = entry.flag, entry.parts
      parts[flag] = own
      if not line or #own.names > 1 or #own.names[1] == 2 or line:find(own.names[1], 1, true) then
        local names = table.concat(own.names, " ")
        local element = own.value and parser:option(names, flag[2]):argname(own.value):count "*"
          or parser:flag(names, flag[2])
        if own.several then element:args("+"):action "concat" end
        elements[#elements + 1] = element:target(own.key)
      end
    end
    parser:group(group.title, table.unpack(elements))
  end
  return parser, parts
end

---Joins each value to its flag, because argparse would take `--sort -mean` for two flags.
---@param words string[]
---@param parts table<moonstat.Flag, moonstat.FlagParts>
---@return string[]
local function join_values(words, parts)
  local long_names, by_name = {}, {}
  for _, own in pairs(parts) do
    if own.value and not own.several then
      for _, alias in ipairs(own.names) do
        long_names[alias], by_name[alias] = own.names[#own.names]:match "^%-%-.*", own
      end
    end
  end
  local joined, index = {}, 1
  while words[index] do
    local word, value = words[index], words[index + 1]
    if word == "--" then return table.move(words, index, #words, #joined + 1, joined) end
    local count = long_names[word] and by_name[word].count or 0
    if count > 1 and not words[index + count] then
      fail_usage(("%s takes %s"):format(word, by_name[word].value))
    elseif count == 0 or count == 1 and (not value or value:find "^%-%-%a") then
      joined[#joined + 1], count = word, 0
    end
    for offset = 1, count do
      joined[#joined + 1] = long_names[word] .. "=" .. words[index + offset]
    end
    index = index + count + 1
  end
  return joined
end

---What may be paths on the command line, other than the output's.
---@param options moonstat.Options
---@param parts table<moonstat.Flag, moonstat.FlagParts>
---@return string[]
local function paths_named(options, parts)
  local words, paths = list.union(options.files), {}
  for _, own in pairs(parts) do
    local takes_path = own.value and (own.value:find "FILE" or own.value:find "PATH")
    if takes_path and own.key ~= "output" then list.extend(words, list.of(options[own.key])) end
  end
  for _, word in ipairs(list.map(words, tostring)) do
    list.extend(paths, { word, word:match "=(.*)" }) -- LABEL=PATH
  end
  return paths
end

---Acts on the common flags that apply to the whole run, and checks the output before any work.
---@param options moonstat.Options
local function apply_common(options)
  local reading = options.reading
  if reading.threads == 0 then fail_usage "--threads takes at least 1" end
  diagnostics.strict = reading.strict or false
  core.threads(reading.threads and math.min(reading.threads, 1024))
  for _, path in ipairs(options.plugin or {}) do
    formats.register(path)
  end
  local conditions = reading.where --[[@as string[]?]]
  if conditions then
    local joined = "(" .. table.concat(conditions, ") and (") .. ")"
    reading.where = #conditions == 1 and conditions[1] or joined
    options.where = reading.where
  end
  output.check(options:form(), options.writing)
end

---Parses the script's command line: the common flags, and the script's own.
---@param definition moonstat.Command?
---@param words string[]? the script's arguments by default
---@return moonstat.Options
function command.options(definition, words)
  definition = definition or {}
  errors.expect(definition, "table", "the command's definition")
  for key in pairs(definition) do
    if type(key) == "string" then
      errors.check_options({ [key] = definition[key] }, {
        description = "string",
        files = "string",
        examples = "table",
        common = "boolean",
        gate = "boolean",
        without = "table",
        form = "string",
      }, "key")
    end
  end
  if command.inspector then command.inspector(definition) end
  words = words or arg or {}
  local parser, parts = new_parser(definition, table.concat(words, " "))
  local parsed, result = parser:pparse(join_values(words, parts))
  if not parsed or result.help then
    parser, parts = new_parser(definition)
    parsed, result = parser:pparse(join_values(words, parts))
  end
  if not parsed then fail_usage((result:gsub("\nDid", "; did"))) end
  if result.help then
    -- argparse gives each name of a flag with a value a line of its own.
    local help = parser:get_help():gsub(
      "\n +(%-%a) %S+,( +)([^\n]*)\n +(%-%-%S+ %S+)",
      function(short, _, description, long)
        return ("\n   %-21s %s"):format(short .. ", " .. long, description)
      end
    )
    print((help:gsub("\n +(%-%a) %u[^\n]*,\n +%-%-", "\n   %1, --")))
    os.exit(0, true)
  end
  local options =
    setmetatable({ files = result.files or {}, reading = {}, writing = {} }, metatable)
  local is_input, is_output = list.set(INPUT_FLAGS), list.set(OUTPUT_FLAGS)
  for flag, own in pairs(parts) do
    local given = result[own.key]
    if own.value then given = given and given[1] and convert(flag, own, given) end
    if given == nil then given = flag.default end
    options[own.key] = given
    if is_input[flag] and own.key ~= "plugin" then options.reading[own.key] = given end
    if is_output[flag] and own.key ~= "output" then options.writing[own.key] = given end
  end
  if #options.files == 0 and definition.files ~= "none" and definition.files ~= "optional" then
    fail_usage(
      definition.files and "expected " .. definition.files
        or "no file was given ('-' is standard input)"
    )
  end
  if options.output then
    options.to = options.to or output.form_of_extension(options.output) or definition.form
    destination.check(options.output, paths_named(options, parts))
  end
  comment_due = definition.gate and options.to == "markdown" and options
  apply_common(options)
  return options
end

---Writes a result where and how the command line says: a table on standard output by default.
---@param result moonstat.Frame|moonstat.Report
---@param options moonstat.Options
function command.output(result, options)
  local is_report = (getmetatable(result) or {}).__name == "moonstat.report"
  if not is_report then frames.expect(result, "the result") end
  errors.expect(options, "table", "the options")
  local path = options.output or "-"
  destination.check(path)
  local writing = list.merge(options.writing, { to = options.to, raw_text = options.raw_text })
  result:write(path, not is_report and writing or nil)
  written, comment_due = result, nil
end

---Ends a script whose result may have a gate: says on standard error what the gate found, and
---exits with its status unless that is 0.
---@param result moonstat.Frame? a comparison or a history
---@param options moonstat.Options
function command.finish(result, options)
  errors.expect(options, "table", "the options")
  local gate = result and result.meta.gate
  if not (result and gate) then return end
  local is_shown = options:form() == "table"
    and not options.output
    and rawequal(written, result)
    and result.meta.view
  for _, reason in ipairs(is_shown and {} or gate.reasons) do
    diagnostics.note("the gate failed: " .. reason)
  end
  if not is_shown or gate.outcome ~= "passed" or gate.removed > 0 then
    diagnostics.print(text.printable(gate.headline))
  end
  if gate.status ~= 0 then os.exit(gate.status, true) end
end

---A CI job posts its comment whatever happens, and must not find none, or that of an earlier job.
---@param message string why the command ends without a result
function command.report_failure(message)
  local options = comment_due
  if not options then return end
  local passages = { { heading = "The command failed: there is no result." }, { items = {} } }
  for line in message:sub(1, 8000):gmatch "[^\n]+" do
    table.insert(passages[2].items, line:match "^%s*(.*)")
  end
  command.output(frames.from_rows({}):with_meta { view = function() return passages end }, options)
end

return command
