-- Prints the completion for bash or zsh, from the definitions of the commands.
local cli = require "moonstat.cli"
local flags = require "moonstat.cli.flags"
local forms = require "moonstat.render.forms"

local FORMATS = "$(moonstat formats --to csv 2>/dev/null | sed '1d; s/,.*//')"

---@param entry { flag: moonstat.Flag, parts: moonstat.FlagParts }
---@return string? # the words that may follow the flag, as the shell expands them within quotes
local function choices_of(entry)
  local kind = entry.parts.key == "to" and forms.ALL or entry.flag.type
  return entry.parts.key == "from" and FORMATS
    or type(kind) == "table" and table.concat(kind, " ")
    or nil
end

---@param definition moonstat.Command
---@return table[]
local function flags_of(definition)
  local all = {}
  for _, group in ipairs(flags.groups(definition)) do
    table.move(group, 1, #group, #all + 1, all)
  end
  return all
end

---@param definition moonstat.Command
---@return string? # the words that its first argument may be
local function first_words(definition)
  local words = (definition.files or ""):match "^%l+|[%l|]+"
  return words and (words:gsub("|", " "))
end

local SHELLS = {}

function SHELLS.bash()
  local names, cases = {}, {}
  for _, entry in ipairs(cli.commands()) do
    local flag_names, first = {}, first_words(entry.definition)
    for _, flag in ipairs(flags_of(entry.definition)) do
      table.insert(flag_names, table.concat(flag.parts.names, " "))
      local choices = choices_of(flag)
      local case = ('  %s:%s:*) words="%s" ;;'):format(entry.name, flag.parts.names[1], choices)
      if choices then cases[#cases + 1] = case end
    end
    names[#names + 1] = entry.name
    cases[#cases + 1] = ("  %s:*:-*) words='%s' ;;"):format(
      entry.name,
      table.concat(flag_names, " ")
    )
    if first then
      cases[#cases + 1] = ("  %s:%s:*) words='%s' ;;"):format(entry.name, entry.name, first)
    end
  end
  return ([[
_moonstat() {
  local word=${COMP_WORDS[COMP_CWORD]} words=
  ((COMP_CWORD == 1)) && words='%s --help --version'
  ((COMP_CWORD > 1)) && case ${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD - 1]}:$word in
%s
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _moonstat moonstat]]):format(
    table.concat(names, " "),
    table.concat(cases, "\n")
  )
end

---@param text string
---@return string
local function quoted(text) return "'" .. text:gsub("'", [['\'']]) .. "'" end

function SHELLS.zsh()
  local names, cases = {}, {}
  for _, entry in ipairs(cli.commands()) do
    local first, summary =
      first_words(entry.definition), entry.definition.description:match "^[^\n]*"
    local specs = { quoted "*:file:_files", first and quoted(("1:kind:(%s)"):format(first)) }
    for _, flag in ipairs(flags_of(entry.definition)) do
      local parts, choices = flag.parts, choices_of(flag)
      local takes_file = parts.value and (parts.value:find "FILE" or parts.several)
      local action = choices and ("{compadd -- %s}"):format(choices)
        or takes_file and "_files"
        or " "
      for _, flag_name in ipairs(parts.names) do
        local about = flag.flag[2]:gsub("[][\\:]", "\\%0")
        local value = parts.value and (":%s:%s"):format(parts.value, action) or ""
        table.insert(specs, quoted(("*%s[%s]%s"):format(flag_name, about, value)))
      end
    end
    names[#names + 1] = quoted(entry.name .. ":" .. summary)
    cases[#cases + 1] = ("%s) _arguments \\\n  %s ;;"):format(
      entry.name,
      table.concat(specs, " \\\n  ")
    )
  end
  return ([[
#compdef moonstat
if ((CURRENT == 2)); then
  local -a names=(
    %s
  )
  _describe command names
  _files -g '*.lua'
  return
fi
shift words
((CURRENT--))
case $words[1] in
%s
*) _files ;;
esac]]):format(table.concat(names, "\n    "), table.concat(cases, "\n"))
end

print(SHELLS[arg[1]]())
