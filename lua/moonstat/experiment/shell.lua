-- Command lines as people type them: which need a shell, and the words of those that do not.
local errors = require "moonstat.util.errors"
local lpeg = require "lpeg"
local process = require "moonstat.util.process"
local text = require "moonstat.util.text"

local P, S, Cs, Ct = lpeg.P, lpeg.S, lpeg.Cs, lpeg.Ct

local shell = {}

local BLANK, BACKSLASH = S " \t\n", P "\\" / ""

---@param in_single table a pattern for one character within single quotes
---@param in_double table
---@param bare table
---@return table # a pattern that gives the words of a line
local function words_pattern(in_single, in_double, bare)
  local function quoted(quote, inner) return P(quote) / "" * (inner - quote) ^ 0 * (P(quote) / "") end
  local word = Cs((quoted("'", in_single) + quoted('"', in_double) + (bare - BLANK - S "'\"")) ^ 1)
  return Ct((BLANK ^ 0 * word) ^ 0) * BLANK ^ 0 * -1
end

local WORDS = words_pattern(P(1), BACKSLASH * (S '"\\$`') + 1, BACKSLASH * 1 + 1)
-- A shell's own `echo` reads backslashes, even within quotes.
local PLAIN = words_pattern(1 - P "\\", 1 - S "\\$`", 1 - S "|&;<>()$`\\*?[#~{!")

---Splits a line at blanks, with the shell's quotes and backslashes and no other syntax.
---@param line string
---@return string[]
function shell.split(line)
  local words = WORDS:match(line)
  if not words then errors.misuse("a quote is not closed in " .. text.names { line }) end
  return words
end

---Whether a shell would do nothing with a line but start one program.
---@param line string
---@return boolean
function shell.is_plain(line)
  local words = not line:find "\n" and PLAIN:match(line)
  local path = words
    and words[1]
    and not words[1]:find "="
    and process.find_program {
      command = words,
    }
  if not path then return false end
  -- Only a shell runs a script that has no `#!`. A missing file may yet be built.
  local file <close> = io.open(path, "rb")
  local start = file and file:read(4) or ""
  return not file or start == "\127ELF" or start:sub(1, 2) == "#!"
end

return shell
