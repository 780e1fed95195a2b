-- Everything that goes to standard error: errors, warnings, notes and progress.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local text = require "moonstat.util.text"

local diagnostics = {}

---Something in a file that was skipped or is suspect.
---@class moonstat.Warning
---@field file string?
---@field line integer?
---@field message string
---@field count integer? How many warnings this one represents, if there were too many to keep.

local SHOWN_PER_FILE = 5
local SHOWN_NOTES = 10
local PROGRESS_DELAY, PROGRESS_STEP = 1, 0.1 -- seconds

---Set by `--strict`.
diagnostics.strict = false

local on_terminal = core.terminal_width(2) ~= nil
local progress_shown = false

local function clear_progress()
  if progress_shown then io.stderr:write "\r\27[K" end
  progress_shown = false
end

---@param message string already printable
function diagnostics.print(message)
  clear_progress()
  io.stdout:flush()
  io.stderr:write("moonstat: " .. message .. "\n")
end

---@param kind string
---@param entry moonstat.Warning
local function show(kind, entry)
  local location = errors.location(entry.file, entry.line)
  diagnostics.print(text.printable(location .. kind .. ": " .. entry.message))
end

---@type { notes: string[], is_quiet: boolean? }?
local recording

---Tells the user something that is not part of the result.
---@param message string
function diagnostics.note(message)
  if recording then table.insert(recording.notes, message) end
  if not (recording and recording.is_quiet) then show("note", { message = message }) end
end

---Keeps the notes that are given until the result is closed, so that a page can show them too.
---@param is_quiet boolean? keeps them off standard error
---@return { notes: string[] }
function diagnostics.record(is_quiet)
  local outer = recording
  recording = { notes = {}, is_quiet = is_quiet or outer and outer.is_quiet }
  return setmetatable(recording, { __close = function() recording = outer end })
end

---Shows the first few warnings of each file, and counts them all.
---@param warnings moonstat.Warning[]
---@param notes moonstat.Warning[]
---@param options { strict: boolean?, quiet: boolean? }|table
function diagnostics.report(warnings, notes, options)
  local first = warnings[1]
  if first and (options.strict or diagnostics.strict and options.strict == nil) then
    errors.input(first.file, first.line, (first.message:gsub("^skipped: ", "")))
  end
  if options.quiet then return end
  local seen, note_count = {}, 0
  for _, note in ipairs(notes) do
    -- The same guess about each file of a folder is worth saying once.
    local key = note.line and note or note.message
    if not seen[key] then
      seen[key], note_count = true, note_count + 1
      if note_count <= SHOWN_NOTES then show("note", note) end
    end
  end
  if note_count > SHOWN_NOTES then
    diagnostics.note(("%s not shown"):format(text.count(note_count - SHOWN_NOTES, "more note")))
  end
  local shown, shown_count, total = {}, 0, 0
  for _, warning in ipairs(warnings) do
    local file = warning.file or ""
    total = total + (warning.count or 1)
    if
      (shown[file] or 0) < SHOWN_PER_FILE
      and shown_count < 4 * SHOWN_PER_FILE
      and not warning.count
    then
      shown[file], shown_count = (shown[file] or 0) + 1, shown_count + 1
      show("warning", warning)
    end
  end
  if total > 1 then
    local hidden = total > shown_count
        and (", %s not shown"):format(text.group_digits(tostring(total - shown_count)))
      or ""
    diagnostics.print(text.count(total, "warning") .. " in total" .. hidden)
  end
end

---Warns that a result may be unreliable. With `--strict` this is an error.
---@param message string
function diagnostics.warn(message)
  errors.expect(message, "string", "the message")
  diagnostics.report({ { message = message } }, {}, {})
end

---Ends a script with a message about its input, with no traceback and status 2.
---@param message string
---@param hint string?
function diagnostics.fail(message, hint)
  errors.expect(message, "string", "the message")
  errors.input(nil, nil, message, hint)
end

---Shows a line on a terminal, until the next one or a message replaces it.
---@param line string
function diagnostics.status(line)
  if not on_terminal then return end
  local width = core.terminal_width(2) or 0
  progress_shown = true
  io.stderr:write(
    "\r",
    text.truncate(text.printable(line), (width > 10 and width or 80) - 1),
    "\27[K"
  )
end

---@class moonstat.Progress
---@field update fun(label: string, done: integer, total: integer)? nil unless on a terminal

---Progress in bytes, which appears on a terminal once the work has taken a second.
---@return moonstat.Progress # close it to remove the line
function diagnostics.progress()
  local due = core.now() + PROGRESS_DELAY
  local function update(label, done, total)
    local now = core.now()
    if now < due then return end
    due = now + PROGRESS_STEP
    local amount = total > 0 and ("%d%%"):format(100 * done // total) or (done >> 20) .. " MiB"
    diagnostics.status(("reading %s: %s"):format(text.truncate(text.printable(label), 50), amount))
  end
  return setmetatable({ update = on_terminal and update or nil }, { __close = clear_progress })
end

return diagnostics
