-- What a command declares: its own flags, and those that it has in common with the others.
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"

local flags = {}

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

---@type moonstat.Flag[]
local GATE = {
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
flags.INPUT = {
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
flags.OUTPUT = {
  {
    "--to FORMAT",
    "Write as table, csv, tsv, json, jsonl, markdown, latex, html, trace, folded or pprof",
  },
  { "-o --output FILE", "Write to a file; its extension selects the format (.db included)" },
  { "--digits N", "Make a table for a paper, with N significant digits", type = "count" },
  { "--booktabs", "In LaTeX, draw the rules of the booktabs package" },
  { "--raw-text", "In CSV, do not escape text that a spreadsheet would run as a formula" },
}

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

---A command's flags under their headings. A script's own replaces a common one of its name.
---@param definition moonstat.Command
---@return { title: string, [integer]: { flag: moonstat.Flag, parts: moonstat.FlagParts } }[]
function flags.groups(definition)
  local groups, taken = {}, {}
  for _, alias in ipairs(definition.without or {}) do
    taken[parts_of({ alias, "" }).key] = true
  end
  local function add_group(title, members)
    local group = { title = title }
    for _, flag in ipairs(members) do
      local parts = parts_of(flag)
      if not taken[parts.key] then group[#group + 1] = { flag = flag, parts = parts } end
      taken[parts.key] = true
    end
    if group[1] then groups[#groups + 1] = group end
  end
  local help = { "-h --help", "Show this help" }
  add_group("Options", list.union(definition, definition.gate and GATE or nil, { help }))
  if definition.common ~= false then
    add_group("Input", flags.INPUT)
    add_group("Output", flags.OUTPUT)
  end
  return groups
end

---@param definition moonstat.Command
---@return string # such as " FILE... [options]"
function flags.synopsis(definition)
  local files = definition.files or "FILE"
  local arguments = files == "none" and ""
    or files == "optional" and " [FILE...]"
    or " " .. files .. (files:find "[ .]" and "" or "...")
  return arguments .. " [options]"
end

return flags
