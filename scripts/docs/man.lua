-- Prints the man page, from the definitions of the commands.
local cli = require "moonstat.cli"
local flags = require "moonstat.cli.flags"
local moonstat = require "moonstat"

---@param text string
---@return string # escaped for roff
local function escape(text)
  return "\\&"
    .. text:gsub("[\\'-]", { ["\\"] = "\\e", ["'"] = "\\(aq", ["-"] = "\\-" }):gsub("\n", " ")
end

---@param group table
local function print_flags(group)
  for _, entry in ipairs(group) do
    local flag_names, value = table.concat(entry.parts.names, ", "), entry.parts.value
    if flag_names ~= "-h, --help" then
      local tail = value
        and " \\fI" .. escape(value .. (entry.parts.several and "..." or "")) .. "\\fR"
      print((".TP\n\\fB%s\\fR%s\n%s"):format(escape(flag_names), tail or "", escape(entry.flag[2])))
    end
  end
end

print(('.TH MOONSTAT 1 "" "moonstat %s"'):format(moonstat.version))
print [[
.SH NAME
moonstat \- statistics and verdicts from benchmark and profiler output
.SH SYNOPSIS
\fBmoonstat\fR \fICOMMAND\fR [\fIARGUMENTS\fR]
.br
\fBmoonstat\fR \fISCRIPT\fR.lua [\fIARGUMENTS\fR]
.SH DESCRIPTION
moonstat reads what benchmarks and profilers write, and summarises, compares and plots it.
An argument is a file, a folder, a quoted glob, or \- for standard input; formats are detected.
On a terminal, plain \fBmoonstat\fR starts the REPL.
.SH COMMANDS]]
for _, entry in ipairs(cli.commands()) do
  local definition = entry.definition
  print(".SS " .. escape("moonstat " .. entry.name .. flags.synopsis(definition)))
  for paragraph in (definition.description .. "\n\n"):gmatch "(.-)\n\n" do
    print(".PP\n" .. escape(paragraph))
  end
  print_flags(flags.groups(definition)[1])
  print ".PP\n.EX"
  for _, example in ipairs(definition.examples or {}) do
    print(escape(example))
  end
  print ".EE"
end
for _, group in ipairs { table.unpack(flags.groups {}, 2) } do
  print(('.SH "COMMON %s OPTIONS"'):format(group.title:upper()))
  print_flags(group)
end
print [[
.SH "EXIT STATUS"
0 when done, 1 if a gate or a run failed, and 2 for bad usage or input.
.SH ENVIRONMENT
.TP
.B MOONSTAT_PLUGINS
Files and folders of plugins, separated by colons. Those in ~/.config/moonstat/plugins are loaded too.
.TP
.B MOONSTAT_PORTABLE
If set, no vector instructions are used.
.TP
.B NO_COLOR
If set, output is not coloured.
.SH "SEE ALSO"
The manual, the examples and the bundled scripts are in \fIshare/moonstat\fR, under the prefix that
moonstat was installed in. Start with \fIdocs/tutorial.md\fR there.]]
