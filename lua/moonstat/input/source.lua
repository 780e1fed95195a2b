-- The source: one input as a plugin sees it, already opened, decompressed and decoded.
local core = require "moonstat.core"
local crashes = require "moonstat.input.crashes"
local errors = require "moonstat.util.errors"
local line_filter = require "moonstat.input.filter"
local list = require "moonstat.util.list"
local passes = require "moonstat.input.passes"

local sources = {}

local HEAD_SIZE, MAX_WARNINGS = 64 << 10, 1000

---What a source shares with its parts and with its filtered versions.
---@class moonstat.Log
---@field warnings moonstat.Warning[]
---@field notes moonstat.Warning[]
---@field seen table<string, true> for deduplication, since a second pass repeats the warnings
---@field cell_formats table<string, moonstat.CellFormat> by column, as a reader last found them
---@field last_lines moonstat.LastLine[] those without a newline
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
---@field strips { colours: boolean, timestamps: boolean }? what each pass leaves out
---@field renew (fun(): moonstat.Origin?)? a new origin, once this one allows no further pass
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
---@field for_measurements boolean? the table is wanted for those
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

---The line of the file that a line of this source, which may be a part or filtered, is from.
---@param line integer?
---@return integer?
---@nodoc
function Source:file_line(line)
  return line and self.original_line and self.original_line(line) or line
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
  if #entries < MAX_WARNINGS then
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

---Iterates over the lines, giving each without its newline, and its number.
---@return fun(): string, integer
---@return nil, nil, moonstat.Stream # for the loop to close
function Source:lines() return passes.lines(self) end

---Iterates over the records of ragged or sectioned CSV, giving each as a list of strings, and the
---number of its line. A blank line gives an empty list. `source:csv` is far quicker on a table.
---@param separator string? a comma by default
---@return fun(): string[], integer
---@return nil, nil, moonstat.Stream # for the loop to close
function Source:rows(separator) return passes.rows(self, separator or ",") end

---The whole of a binary file, decompressed.
---@return string
function Source:bytes()
  passes.strip(self, false, false)
  return passes.all(self)
end

---The whole text.
---@return string
function Source:text()
  passes.expect_text(self)
  local text = core.as_utf8(passes.all(self))
  crashes.check_text(self, text, 1)
  return text
end

---@param source moonstat.Source
---@param head string? its bytes, if they have been read
---@return string
local function read_head(source, head)
  if not head then
    local stream <close> = passes.open(source)
    local bytes, message = stream:read(HEAD_SIZE)
    head = bytes or source:fail(nil, message) --[[@as string]]
    if #head < HEAD_SIZE and not head:find "%S" then
      passes.report_damage(source, nil, stream:damage())
    end
  end
  if not head:find("\0", 1, true) then
    -- A character that the size limit has split must not be taken for Windows-1252.
    local cut = #head == HEAD_SIZE and head:find("[\xC2-\xF4][\x80-\xBF]*$", -4)
    head = core.as_utf8(cut and head:sub(1, cut - 1) or head)
  end
  return head:find("\r\n", 1, true) and head:gsub("\r\n", "\n") or head
end

---@return moonstat.Log
local function new_log()
  return {
    warnings = {},
    notes = {},
    seen = {},
    cell_formats = {},
    last_lines = {},
    crash_count = 0,
  }
end

---@param origin moonstat.Origin
---@param parent { path: string, log: moonstat.Log?, settings: moonstat.SourceSettings }
---@param bytes string? all of a small file
---@return moonstat.Source
local function new(origin, parent, bytes)
  local log = parent.log or new_log()
  local source = { path = parent.path, log = log, settings = parent.settings, origin = origin }
  source.is_small = bytes ~= nil
  source.head = read_head(setmetatable(source, Source), bytes)
  return source
end

---Strips ANSI colour codes, and if asked the timestamps of a CI log, from now on.
---@param source moonstat.Source
---@param timestamps boolean
---@return moonstat.Source
local function clean(source, timestamps)
  local has_colours, has_timestamps = core.find_decorations(source.head)
  if has_colours then
    passes.strip(source, true, false)
    source.head = read_head(source)
    has_timestamps = select(2, core.find_decorations(source.head))
  end
  if has_timestamps and timestamps then
    passes.strip(source, has_colours, true)
    source.timestamped_head, source.head = source.head, read_head(source)
  end
  return source
end

---Decides whether a plugin gets the timestamps, if the lines have any.
---@param source moonstat.Source
---@param wanted boolean?
function sources.keep_timestamps(source, wanted)
  if source.timestamped_head and wanted then
    passes.strip(source, source.strips.colours, false)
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
  local part = new(core.source_from_text(text), self)
  part.original_line = function(line) return line + (first_line or 1) - 1 end
  return part
end

---The source with each line rewritten or dropped. Line numbers remain those of the file.
---@param source moonstat.Source
---@param new_filter fun(): moonstat.LineFilter called for each pass over the file
---@return moonstat.Source
local function filtered(source, new_filter)
  local renew, original_line = line_filter(source, new_filter)
  local result = new(assert(renew()), source)
  result.renew, result.original_line = renew, original_line
  return clean(result, true)
end

---Standard input and the shell's pipes, kept so that a script can read one twice.
---@type table<string, moonstat.Origin>
local pipes = {}

---@param path string "-" is standard input
---@param settings moonstat.SourceSettings
---@param filter moonstat.LineFilter? it sees any timestamps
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
  local source = clean(new(origin, { path = name, settings = settings }), not filter)
  return filter and filtered(source, function() return filter end) or source
end

---The same for a small file that has been read already.
---@param name string
---@param settings moonstat.SourceSettings
---@param bytes string
---@return moonstat.Source
function sources.open_small(name, settings, bytes)
  return clean(new(core.source_from_text(bytes), { path = name, settings = settings }, bytes), true)
end

---The source without its first lines.
---@param source moonstat.Source
---@param count integer
---@return moonstat.Source
function sources.skip_lines(source, count)
  sources.keep_timestamps(source, false)
  source:note("skipped what comes before the results", source:file_line(count + 1))
  return filtered(source, function()
    local left = count
    return function(line, number)
      if left == 0 then return line end
      left = left - 1
      crashes.check_line(source, line, number)
    end
  end)
end

---The source with plain spaces in place of no-break ones.
---@param source moonstat.Source
---@return moonstat.Source
function sources.with_plain_spaces(source)
  local function replace(line) return (line:gsub("\u{A0}", " ")) end
  return filtered(source, function() return replace end)
end

---A source over the head alone, whose warnings go nowhere.
---@param source moonstat.Source
---@param text string? in place of the head
---@return moonstat.Source
function sources.sample(source, text)
  local parent = { path = source.path, settings = {} }
  return clean(new(core.source_from_text(text or source.head), parent), text ~= nil)
end

---A source that is there only to take warnings and to be named in errors.
---@param name string
---@param settings moonstat.SourceSettings
---@return moonstat.Source
function sources.without_text(name, settings)
  return new(core.source_from_text "", { path = name, settings = settings })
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
