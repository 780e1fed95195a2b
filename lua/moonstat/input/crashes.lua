-- The signs of a crash in a program's output. The core picks out the few lines that hold one of the
-- words below, and the text around the word decides.
local core = require "moonstat.core"
local list = require "moonstat.util.list"

local crashes = {}

local MAX_TRIES, MAX_CONTEXT, MAX_QUOTED, MAX_WARNINGS = 4, 400, 160, 100

---A word, a pattern for what follows it, and where it counts. By default that is anywhere but in
---quotes, a cell or a comment. With `first`, the word is so common that it must start a message.
---@class moonstat.CrashSign
---@field [1] string at least six bytes, unless it starts a line
---@field [2] string?
---@field first boolean?
---@field before string? a pattern for all that precedes it
---@field unless string? a pattern that the rest of a harmless line has
---@field role "explains"|"follows"|nil a failure that the format reports, or what comes after any

-- stylua: ignore
---@type moonstat.CrashSign[]
local SIGNS = {
  -- Go, and gem5
  { "panic: ", first = true }, { "fatal error: ", first = true },
  { "fatal: ", "^%u", first = true, unless = "^No" }, -- git's start in lower case, or with "No"
  { "panic: ", before = "%.[ch][ch]:%d+: $" }, { "fatal: ", before = "%.[ch][ch]:%d+: $" },
  { "aborted at ", "^[tc]%a+ %d", before = "Program $" },
  { "signal: ", "^%l[%l/ ()]+$", first = true }, { " sigcode=", before = "^PC=0x" },
  { "DATA RACE", "^$", before = "WARNING: $" }, { "Test killed", before = "%*%*%* $" },
  { "FAIL: Benchmark", before = "%-%-%- $", role = "explains" },
  { " failed]", "^$", before = "^FAIL%s.*%[%l+$", role = "explains" },
  { "exit status ", "^[1-9]%d*$", first = true, role = "follows" },
  { "FAIL", "^$", before = "^$", role = "follows" },
  { "FAIL", "^%s+%S+%s+[%d.]+s$", before = "^$", role = "follows" },
  -- Rust
  { " panicked at ", before = "thread '.*'[ (%d)]*$" }, { "(signal: ", "^%d+, SIG" },
  { "memory allocation of ", "^%d+ bytes failed" }, { "has overflowed its stack", "^$" },
  { "fatal runtime error: " },
  -- C and C++
  { "terminate called ", "^[awr]%l+" }, { "libc++abi", "^[.%l]*: terminat" },
  { "bad_alloc", "^$", before = "%sstd::$" }, { "bad_alloc", "^$", before = "^std::$" },
  { "Assertion ", "^[`'].*failed%.?$" }, { "Assertion failed", "^[:!]" }, { "Check failed: " },
  { "Sanitizer", "^:%s?%a", before = "%u: %a+$" }, { "runtime error: ", before = ":%d+:%d+: $" },
  { " detected ***", "^: terminated" }, { "double free ", "^[od][re]" },
  { "(): invalid ", before = "%f[%l][fmr]%l+$" }, { "Process terminating with", "^ default" },
  -- Python, the JVM and Node
  { "Traceback (most recent", "^ call last%):$" }, { "Fatal Python error: " },
  { "Exception in thread ", '^"' }, { "<failure>", "^$", first = true },
  { "Exception", "^: ", before = "^%l[%w.$]*%.%u[%w$]*$" }, { "<forked VM failed" },
  { "Error: ", "^[^%d%s.+-]", before = "^[%l.]*%u%w*%l$" }, { "(node:internal/", before = "^%s+at ", role = "follows" },
  { "# A fatal error has been" }, { "# There is insufficient", "^ memory" },
  -- Memory
  { "OutOfMemoryError", "^: " }, { "OutOfMemoryError", "^$" }, { "MemoryError", "^$", first = true },
  { " of memory", "^[.:!]", before = "%f[%a][Oo]ut$" }, { " of memory", "^$", before = "%f[%a][Oo]ut$" },
  { "Cannot allocate memory", "^$" }, { "CUDA error", "^:? %l", unless = "no error" },
  -- MPI
  { "An error occurred in ", "^P?MPI_", before = "%*%*%* $" }, { "MPI_ABORT was invoked" },
  { "Fatal error in ", "^P?MPI_" }, { "BAD TERMINATION OF ONE" },
  -- What ran the program
  { "(core dumped)" }, { "terminated by signal ", "^%d" }, { "Terminated", "^$", before = "^$" },
  { "] Error ", "^%d+$", before = "%*%*%* %[" }, { "CANCELLED AT ", "^%d" },
  { "oom-kill", "^ event" }, { "oom_kill", "^ event" }, { "Out Of Memory", "^$", before = ": $" },
  { "exited on signal ", "^%d" }, { "Exited with exit code ", "^[1-9]", before = "^srun: " },
  { "with exit code ", "^1[34]%d%.?$" },
}

-- The names of signals, as shells, perf, make and Slurm print them.
-- stylua: ignore
for name, is_common in pairs {
  Killed = true, Aborted = true, ["Segmentation fault"] = false, ["Bus error"] = false,
  ["Illegal instruction"] = false, ["Floating point exception"] = false, ["Abort trap"] = false,
  ["Trace/breakpoint trap"] = false,
} do
  list.extend(SIGNS, {
    { name, "^ %(core dumped%)", first = is_common },
    { name, "^$", first = is_common }, { name, "^: %d+$", before = not is_common and "" or ": $" },
    { name, "^: 9$", first = true }, { name, "^  +%.?/", first = true },
    { name, before = "line %d+: +%d+ $" }, { name, before = "^%[%d+%][+-]? +%d* ?$" },
    { name, "^$", before = "%*%*%* %[.*%] $" }, { name, "^$", before = "^srun: .*: $" },
    { name:lower(), "^  ", before = "^zsh: $" }, { name:lower(), "^  ", before = "^%[%d+%][ +-]+%d+ $" },
  })
end

-- What may come before the start of a message: a log's timestamp, a program's name, a benchmark's
-- name that waits for its result, or a result with no line end.
local GLUED = "%f[%w.][%d.]*%d ?[%lµ/%%B]*%)?$"
-- stylua: ignore
local STARTS = {
  "^%s*$", "%d:%d%d:%d%d%S*%s+$", "%dZ %d%d[OE][ +]$", "^%S+: $", "^Benchmark%S*%s+$", "%.%.%. ?$",
  GLUED,
}

local words, signs_of = {}, {}
for _, sign in ipairs(SIGNS) do
  local word = sign[1]
  if not signs_of[word] then
    words[#words + 1], signs_of[word] = word, {}
  end
  table.insert(signs_of[word], sign)
end
table.sort(words)

crashes.words = core.words(words)

---Whether the place between two texts is in quotes, as in a command line or a JSON string.
---@param before string
---@param after string
---@return boolean
local function is_quoted(before, after)
  before = before:gsub("\\.", ""):gsub("%w'%w", "")
  for quote in ("\"'"):gmatch "." do
    local count = select(2, before:gsub(quote, ""))
    if count % 2 == 1 and after:find(quote, 1, true) then return true end
  end
  return false
end

---@param before string
---@return boolean # whether what follows is in a comment, an echoed command or a cell of a table
local function is_remark(before)
  if before:find "^[#$+] " and not before:find "^# Fatal" then return true end
  local in_cell = before:find "[,;|\t] ?$" or before:find "[,;|\t][^%d%s][^,;|\t]*%s$"
  return in_cell ~= nil and not before:find "^Benchmark%S*%s+" and before:find "%S" ~= nil
end

---@param sign moonstat.CrashSign
---@param before string
---@param after string
---@return any
local function fits(sign, before, after)
  if not after:find(sign[2] or "") or sign.unless and after:find(sign.unless) then return false end
  if is_quoted(before, after) then return false end
  if sign.before then return before:find(sign.before) end
  if not sign.first then return not is_remark(before) end
  for _, start in ipairs(STARTS) do
    if before:find(start) then return true end
  end
end

---@param line string
---@param is_row boolean?
---@return moonstat.CrashSign?
local function sign_in(line, is_row)
  for _, word in ipairs(words) do
    local position = 1
    for _ = 1, MAX_TRIES do
      local first, last = line:find(word, position, true)
      if not first then break end
      position = last + 1
      local before = line:sub(math.max(1, first - MAX_CONTEXT), first - 1)
      local after = line:sub(last + 1, last + MAX_CONTEXT)
      -- Where the line is a table's row, a message can only have run into its last cell.
      local is_data = is_row and not (before:find "%w$" and word:find "^%u")
        or first > MAX_CONTEXT and is_quoted(line:sub(1, first - 1), line:sub(last + 1))
      for _, sign in ipairs(signs_of[word]) do
        if not is_data and fits(sign, before, after) then return sign end
      end
    end
  end
end

---Warns if a line shows a crash. Colours and timestamps may be left, if the head had none.
---@param source moonstat.Source
---@param line string
---@param number integer? in the file
---@param is_row boolean? a table has taken the line as data
---@return boolean # whether the line says how the program crashed
function crashes.check_line(source, line, number, is_row)
  if not crashes.words:occur(line) then return false end
  line = line:gsub("\27%[[%d;?]*%a", ""):gsub("^%[?[%d-]*T?%d%d:%d%d:%d%d%S* ", "")
  line = line:match "^.*%S" or ""
  line = line:match "^.*\r([^\n]*)$" or line -- what a terminal shows after a line of progress
  local log, sign = source.log, sign_in(line, is_row)
  if not sign or sign.role == "follows" and log.has_failure then return false end
  log.has_failure = true
  if sign.role == "explains" then return false end
  local quoted = line:match("%S.*"):gsub("%s+", " ")
  local cut = utf8.len(quoted) and utf8.offset(quoted, MAX_QUOTED + 1) or #quoted + 1
  local message = "the program crashed: "
    .. quoted:sub(1, cut - 1)
    .. (cut <= #quoted and "…" or "")
  if not log.seen[tostring(number) .. message] and log.crash_count < MAX_WARNINGS then
    -- These go first, since the other warnings are probably their effects.
    log.seen[tostring(number) .. message], log.crash_count = true, log.crash_count + 1
    table.insert(
      log.warnings,
      log.crash_count,
      { file = source.path, line = number, message = message }
    )
  end
  return not sign.role
end

---@param source moonstat.Source
---@param text string
---@param first_line integer of the source, which may be a part of the file
function crashes.check_text(source, text, first_line)
  -- That word is too short for the core to find in the middle of a text.
  if not crashes.words:occur(text) and not text:find("FAIL", 1, true) then return end
  local number = first_line
  for line in text:gmatch "[^\n]*" do
    crashes.check_line(source, line, source:file_line(number))
    number = number + 1
  end
end

return crashes
