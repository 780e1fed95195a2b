-- The source: one input as a plugin sees it, already opened, decompressed and decoded.
local core = require "moonstat.core"
local crashes = require "moonstat.input.crashes"
local documents = require "moonstat.input.documents"
local errors = require "moonstat.util.errors"
local line_filter = require "moonstat.input.filter"
local list = require "moonstat.util.list"
local truncation = require "moonstat.input.truncation"

local sources = {}

local HEAD_SIZE, BLOCK_SIZE = 64 << 10, 1 << 20
local MAX_WARNINGS = 1000

---What a source shares with its parts and with its filtered versions.
---@class moonstat.Log
---@field warnings moonstat.Warning[]
---@field notes moonstat.Warning[]
---@field seen table<string, true> for deduplication, since a second pass repeats the warnings
---@field cell_formats table<string, moonstat.CellFormat> by column, as a reader last found them
---@field truncation_warning moonstat.Warning? that the last line may be truncated
---@field crash_count integer how many of the first warnings are signs of a crash
---@field has_failure boolean? a crash or a failed benchmark, which explains a later exit status
---@field last_scan { source: moonstat.Source, plan: table }? to find the line of a row
---@field filter_error any an error in a filter, which cannot be raised through the core

---Files to parse as one. The core adds each one's number of rows: 0 if it is unlike the first.
---@class moonstat.Origins
---@field [integer] moonstat.Origin
---@field counts table<integer, integer>
---@field names string[]
---@field particular table<integer, true> those that must be read alone after all
---@field by_file boolean? the plugin knows that they are several

---@class moonstat.Source
---@field path string As the user gave it; "stdin" for standard input.
---@field head string The first 64 KiB, with CRLF as LF.
---@nodoc
---@field origin moonstat.Origin
---@field log moonstat.Log
---@field settings moonstat.SourceSettings
---@field origins moonstat.Origins? what the readers parse in place of the origin
---@field is_small boolean? a file that is all in the head, and is kept in memory
---@field has_same_layout (fun(other: moonstat.Source): boolean)? as a reader found this one to have
---@field has_colours boolean
---@field timestamped_head string? the head with the timestamps that have been removed
---@field lines_above integer? those before the JSON, if the head has been moved down to it
---@field following moonstat.TextSpan? what comes after the first JSON document
---@field original_line (fun(line: integer): integer)?
local Source = {}
Source.__index = Source
Source.__name = "moonstat.source"
sources.methods = Source -- moonstat.input.readers adds the parsers

---The user's options, which the readers apply whatever the plugin asks for.
---@class moonstat.SourceSettings
---@field missing string[]? the user's spellings of a missing cell
---@field text table<string, true>? columns to read as text
---@field keys table<string, true>? columns that stay text if numbers would alter them
---@field is_setting (fun(name: string): boolean)? for measurements: where `10s` is a name
---@field has_samples boolean? the numbers are samples, so NaN is not just missing
---@field separator string?
---@field decimal "."|","?
---@field progress fun(label: string, done: integer, total: integer)?

local last_filter_error

---Whether a caught error came from the user's filter.
---@param message any
---@return boolean
function sources.is_filter_error(message) return message ~= nil and message == last_filter_error end

---Stops the read with an error about this file.
---@param line integer?
---@param message string
---@param hint string?
function Source:fail(line, message, hint)
  last_filter_error = self.log.filter_error
  if last_filter_error then errors.rethrow(last_filter_error) end
  local crash = self.log.crash_count > 0 and self.log.warnings[1]
  if crash then hint = errors.location(self.path, crash.line) .. crash.message end
  errors.input(self.path, line, message, hint)
end

---@param source moonstat.Source
---@param line integer?
---@return integer?
function sources.file_line(source, line)
  return line and source.original_line and source.original_line(line) or line
end

---Counts warnings that are not kept, in one entry at the end of the list.
---@param source moonstat.Source
---@param count integer
function sources.warn_more(source, count)
  local warnings = source.log.warnings
  if not (warnings[#warnings] or {}).count then
    warnings[#warnings + 1] = { file = source.path, count = 0, message = "" }
  end
  local rest = warnings[#warnings]
  rest.count = rest.count + count
  rest.message = ("and %d more warnings"):format(rest.count)
end

---@param source moonstat.Source
---@param entries moonstat.Warning[]
---@param line integer?
---@param message string
local function record(source, entries, line, message)
  errors.expect(line, "integer|nil", "the line number")
  errors.expect(message, "string", "the message")
  local key = tostring(line) .. message
  if source.log.seen[key] then return end
  local earlier = source.log.truncation_warning
  if earlier and earlier.line == line and entries == source.log.warnings then
    -- The plugin knows more about that line.
    earlier.message, source.log.seen[key], source.log.truncation_warning = message, true, nil
  elseif #entries < MAX_WARNINGS then
    source.log.seen[key] = true
    entries[#entries + 1] = { file = source.path, line = line, message = message }
  elseif entries == source.log.warnings then
    sources.warn_more(source, 1)
  end
end

---Reports a line that was skipped or is suspect. With `--strict` this is an error.
---@param line integer?
---@param message string
function Source:warn(line, message) record(self, self.log.warnings, line, message) end

---Tells the user of a guess, or of anything else that loses no data.
---@param message string
---@param line integer?
function Source:note(message, line) record(self, self.log.notes, line, message) end

---Warns if a line of a program's output shows that it crashed. The readers do that for the file's
---own lines, so this is for output that is wrapped, as in a JSON string.
---@param line integer?
---@param output string
---@return boolean crashed
function Source:check_crash(line, output)
  errors.expect(output, "string", "the output")
  return crashes.check_line(self, output, line)
end

---@param source moonstat.Source
---@return moonstat.Stream
local function open(source)
  local stream, message = source.origin:open()
  if not stream then source:fail(nil, message) end
  return stream --[[@as moonstat.Stream]]
end

---Refuses a binary file, whatever format was named for it. NUL bytes alone may be corruption.
---@param source moonstat.Source
function sources.expect_text(source)
  local head = source.head
  if head:find("\0", 1, true) and select(2, head:gsub("[\1-\6\14-\25]", "")) > 4 + #head // 100 then
    source:fail(nil, "the file is binary, and this format is text")
  end
end

---@param source moonstat.Source
---@param line integer?
---@param damage string?
function sources.report_damage(source, line, damage)
  if damage then
    source:warn(sources.file_line(source, line), damage .. "; the data before that is kept")
  end
end

---Reports the lines after a JSON document. JSON fragments among them suggest corruption.
---@param source moonstat.Source
---@param others moonstat.TextSpan[]
function sources.report_trailing_text(source, others)
  for _, other in ipairs(others) do
    if documents.is_fragment(other.text) then
      return source:warn(
        sources.file_line(source, other.line),
        "skipped: what follows the JSON is damaged"
      )
    end
  end
  if others[1] then
    source:note("skipped what follows the JSON", sources.file_line(source, others[1].line))
  end
end

---@param source moonstat.Source
---@param stream moonstat.Stream
---@param line integer
local function show_progress(source, stream, line)
  if line % 4096 == 0 and source.settings.progress then
    source.settings.progress(source.path, stream:position())
  end
end

---Puts the next lines in a list. A line truncated by corruption is skipped, with a warning.
---@param source moonstat.Source
---@param stream moonstat.Stream
---@param lines string[]
---@param done integer how many lines came before
---@return integer count 0 after the last line
---@return boolean? unterminated whether the last of them lacks its newline
---@return boolean? is_suspect whether the last of them may show a crash; no other does
local function read_lines(source, stream, lines, done)
  local count, message = stream:lines(lines, crashes.words)
  if not count then source:fail(sources.file_line(source, done + 1), message) end
  ---@cast count integer
  if count > 0 then
    local progress = source.settings.progress
    if progress and (done + count) // 4096 > done // 4096 then
      progress(source.path, stream:position())
    end
    return count, false, message
  end
  local line, ended = stream:line()
  if line and (ended or not stream:damage()) then
    lines[1] = line
    show_progress(source, stream, done + 1)
    return 1, not ended, true
  end
  if line == nil then source:fail(sources.file_line(source, done + 1), ended) end
  sources.report_damage(source, done + 1, stream:damage())
  return 0
end

---Iterates over the lines, giving each without its newline, and its number.
---@return fun(): string, integer
---@return nil, nil, moonstat.Stream # for the loop to close
function Source:lines()
  sources.expect_text(self)
  local stream, original_line = open(self), self.original_line
  local lines, count, index, number, unterminated, is_suspect = {}, 0, 0, 0, nil, nil
  local function next_line()
    if index == count then
      if unterminated then truncation.check(self, number, lines[1]) end
      index, count, unterminated, is_suspect = 0, read_lines(self, stream, lines, number)
      if count == 0 then return end
      if is_suspect then crashes.check_text(self, lines[count], number + count) end
    end
    index, number = index + 1, number + 1
    return lines[index], original_line and original_line(number) or number
  end
  return next_line, nil, nil, stream
end

---Iterates over the records of ragged or sectioned CSV, giving each as a list of strings, and the
---number of its line. A blank line gives an empty list. `source:csv` is far quicker on a table.
---@param separator string? a comma by default
---@return fun(): string[], integer
---@return nil, nil, moonstat.Stream # for the loop to close
function Source:rows(separator)
  sources.expect_text(self)
  separator = separator or ","
  local stream, next_number, last = open(self), 1, nil
  local function next_row()
    while true do
      local text, fields, unterminated = stream:record(separator)
      local number = sources.file_line(self, next_number)
      if text == nil then self:fail(number, fields) end
      if unterminated and last then
        truncation.check(self, next_number - 1, last:sub(1, -2), { separator = separator })
      end
      if not text then return sources.report_damage(self, next_number, stream:damage()) end
      crashes.check_line(self, core.as_utf8(text), number)
      last = fields and text
      next_number = next_number + select(2, text:gsub("\n", ""))
      show_progress(self, stream, next_number)
      if fields then return fields, number end
      self:warn(number, "skipped: a quote is opened and not closed")
    end
  end
  return next_row, nil, nil, stream
end

---@param source moonstat.Source
---@return string
local function read_all(source)
  local stream <close> = open(source)
  local blocks = {}
  repeat
    local block, message = stream:read(BLOCK_SIZE)
    blocks[#blocks + 1] = block or source:fail(nil, message)
  until #block < BLOCK_SIZE
  sources.report_damage(source, nil, stream:damage())
  return table.concat(blocks)
end

---The whole of a binary file, decompressed.
---@return string
function Source:bytes()
  self.origin:clean(false, false)
  return read_all(self)
end

---The whole text.
---@return string
function Source:text()
  sources.expect_text(self)
  local text = core.as_utf8(read_all(self))
  crashes.check_text(self, text, 1)
  return text
end

---Looks at every line for a crash, in a file that is unknown or has turned out to be damaged.
---@param source moonstat.Source
function sources.find_crashes(source)
  local stream <close> = not source.head:find("\0", 1, true) and source.origin:open() or nil
  local lines, number = {}, 0
  while stream do
    local count = stream:lines(lines, crashes.words) or 0
    local last = count > 0 and lines[count] or stream:line()
    if not last then return end
    number = number + math.max(count, 1)
    crashes.check_text(source, last, number)
  end
end

---@param source moonstat.Source
---@param head string? its bytes, if they have been read
---@return string
local function read_head(source, head)
  if not head then
    local stream <close> = open(source)
    local bytes, message = stream:read(HEAD_SIZE)
    head = bytes or source:fail(nil, message) --[[@as string]]
    if #head < HEAD_SIZE and not head:find "%S" then
      sources.report_damage(source, nil, stream:damage())
    end
  end
  if not head:find("\0", 1, true) then
    -- A character that the size limit has split must not be taken for Windows-1252.
    local cut = #head == HEAD_SIZE and head:find("[\xC2-\xF4][\x80-\xBF]*$", -4)
    head = core.as_utf8(cut and head:sub(1, cut - 1) or head)
  end
  return head:find("\r\n", 1, true) and head:gsub("\r\n", "\n") or head
end

---@param origin moonstat.Origin
---@param parent { path: string, log: moonstat.Log, settings: moonstat.SourceSettings }
---@param original_line (fun(line: integer): integer)?
---@return moonstat.Source
local function new(origin, parent, original_line)
  local source = { path = parent.path, log = parent.log, settings = parent.settings }
  source.origin, source.original_line = origin, original_line
  setmetatable(source, Source)
  source.head = read_head(source)
  return source
end

---Strips ANSI colour codes, and if asked the timestamps of a CI log, from now on.
---@param source moonstat.Source
---@param timestamps boolean
---@return moonstat.Source
local function clean(source, timestamps)
  local has_colours, has_timestamps = core.find_decorations(source.head)
  if has_colours then
    source.origin:clean(true, false)
    source.head = read_head(source)
    has_timestamps = select(2, core.find_decorations(source.head))
  end
  source.has_colours = has_colours
  if has_timestamps and timestamps then
    source.origin:clean(has_colours, true)
    source.timestamped_head, source.head = source.head, read_head(source)
  end
  return source
end

---Decides whether a plugin gets the timestamps, if the lines have any.
---@param source moonstat.Source
---@param wanted boolean?
function sources.keep_timestamps(source, wanted)
  if source.timestamped_head and wanted then
    source.origin:clean(source.has_colours, false)
    source.head = source.timestamped_head
  elseif source.timestamped_head then
    source:note "the timestamp at the start of each line is ignored"
  end
  source.timestamped_head = nil
end

---A source over some text from this one, such as one table of a log. Its warnings are this file's.
---@param text string
---@param first_line integer? where the text starts in this file
---@return moonstat.Source
function Source:part(text, first_line)
  errors.expect(text, "string", "the text")
  local function original_line(line) return line + (first_line or 1) - 1 end
  return new(core.source_from_text(text), self, original_line)
end

---The source with each line rewritten or dropped. Line numbers remain those of the file.
---@param source moonstat.Source
---@param filter fun(line: string, number: integer): string?
---@return moonstat.Source
local function filtered(source, filter)
  local stream = open(source)
  local pull, original_line = line_filter(source, filter, function(lines, done)
    local count, unterminated = read_lines(source, stream, lines, done)
    if count == 0 then stream:close() end
    return count, unterminated
  end)
  return new(core.source_from_function(pull), source, original_line)
end

---@return moonstat.Log
local function new_log()
  return { warnings = {}, notes = {}, seen = {}, cell_formats = {}, crash_count = 0 }
end

---Standard input and the shell's pipes, kept so that a script can read one twice.
---@type table<string, moonstat.Origin>
local pipes = {}

---@param path string "-" is standard input
---@param settings moonstat.SourceSettings
---@param filter (fun(line: string, number: integer): string?)? it sees any timestamps
---@return moonstat.Source
function sources.open(path, settings, filter)
  local name = path == "-" and "stdin" or core.as_utf8(path)
  ---@type moonstat.Origin?, string?
  local origin, message = pipes[path], nil
  if not origin then
    origin, message = core.source_from_path(path)
  end
  if not origin then
    errors.input(name, nil, message --[[@as string]])
  end
  if path == "-" or path == "/dev/stdin" or path:find "^/dev/fd/" then pipes[path] = origin end
  ---@cast origin moonstat.Origin
  origin:clean(false, false)
  local source =
    clean(new(origin, { path = name, log = new_log(), settings = settings }), not filter)
  return filter and clean(filtered(source, filter), true) or source
end

---The same for a small file that has been read already.
---@param name string
---@param settings moonstat.SourceSettings
---@param bytes string
---@return moonstat.Source
function sources.open_small(name, settings, bytes)
  local source = {
    path = name,
    log = new_log(),
    settings = settings,
    origin = core.source_from_text(bytes),
    is_small = true,
    has_colours = false,
    head = bytes,
  }
  source.head = read_head(setmetatable(source, Source), bytes)
  return clean(source, true)
end

---The source without its first lines.
---@param source moonstat.Source
---@param count integer
---@return moonstat.Source
function sources.skip_lines(source, count)
  sources.keep_timestamps(source, false)
  source:note("skipped what comes before the results", sources.file_line(source, count + 1))
  local function drop(line, number)
    count = count - 1
    if count >= 0 then crashes.check_line(source, line, number) end
    return count < 0 and line or nil
  end
  return clean(filtered(source, drop), true)
end

---A source over the head alone, whose warnings go nowhere.
---@param source moonstat.Source
---@param text string? in place of the head
---@return moonstat.Source
function sources.sample(source, text)
  local parent = { path = source.path, log = new_log(), settings = {} }
  return clean(new(core.source_from_text(text or source.head), parent), text ~= nil)
end

---A source that is there only to take warnings and to be named in errors.
---@param name string
---@param settings moonstat.SourceSettings
---@return moonstat.Source
function sources.without_text(name, settings)
  return new(core.source_from_text "", { path = name, log = new_log(), settings = settings })
end

---A source with the head of one file, whose readers parse several.
---@param model moonstat.Source
---@param origins moonstat.Origins
---@return moonstat.Source
function sources.joined(model, origins)
  return setmetatable(list.merge(model, { origins = origins, log = new_log() }), Source)
end

---Whether there is nothing in the file. If so, and not through corruption, the user is told.
---@param source moonstat.Source
---@return boolean
function sources.is_blank(source)
  local blank = #source.head < HEAD_SIZE // 2 and not source.head:find "%S"
  if blank and #source.log.warnings == 0 then
    source:note "the file is empty: nothing was recorded"
  end
  return blank
end

return sources
