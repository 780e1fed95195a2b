-- Passes over a source that Lua makes itself: by lines, by records, or all at once.
local core = require "moonstat.core"
local crashes = require "moonstat.input.crashes"
local truncation = require "moonstat.input.truncation"

local passes = {}

local BLOCK_SIZE = 1 << 20

---Sets what later passes leave out.
---@param source moonstat.Source
---@param colours boolean
---@param timestamps boolean
function passes.strip(source, colours, timestamps)
  source.strips = { colours = colours, timestamps = timestamps }
  source.origin:clean(colours, timestamps)
end

---@param source moonstat.Source
---@return moonstat.Origin # for a pass that must reach the end
function passes.origin(source)
  local renewed, strips = source.renew and source.renew(), source.strips
  source.origin = renewed or source.origin
  if renewed and strips then renewed:clean(strips.colours, strips.timestamps) end
  return source.origin
end

---@param source moonstat.Source
---@return moonstat.Stream
function passes.open(source)
  local stream, message = passes.origin(source):open()
  if not stream then source:fail(nil, message) end
  return stream --[[@as moonstat.Stream]]
end

---Refuses a binary file, whatever format was named for it. NUL bytes alone may be corruption.
---@param source moonstat.Source
function passes.expect_text(source)
  local head = source.head
  if head:find("\0", 1, true) and select(2, head:gsub("[\1-\6\14-\25]", "")) > 4 + #head // 100 then
    source:fail(nil, "the file is binary, and this format is text")
  end
end

---@param source moonstat.Source
---@param line integer?
---@param damage string?
function passes.report_damage(source, line, damage)
  if damage then source:warn(source:file_line(line), damage .. "; the data before that is kept") end
end

---@param source moonstat.Source
---@param stream moonstat.Stream
---@param before integer how many lines had been read
---@param after integer
local function show_progress(source, stream, before, after)
  local progress = source.settings.progress
  if progress and after // 4096 > before // 4096 then progress(source.path, stream:position()) end
end

---Puts the next lines in a list. A line truncated by corruption is skipped, with a warning.
---@param source moonstat.Source
---@param stream moonstat.Stream
---@param lines string[]
---@param done integer how many lines came before
---@return integer count 0 after the last line
---@return boolean? unterminated whether the last of them lacks its newline
---@return boolean? is_suspect whether the last of them may show a crash; no other does
function passes.read_lines(source, stream, lines, done)
  local count, message = stream:lines(lines, crashes.words)
  if not count then source:fail(source:file_line(done + 1), message) end
  ---@cast count integer
  if count > 0 then
    show_progress(source, stream, done, done + count)
    return count, false, message
  end
  local line, ended = stream:line()
  if line and (ended or not stream:damage()) then
    lines[1] = line
    show_progress(source, stream, done, done + 1)
    return 1, not ended, true
  end
  if line == nil then source:fail(source:file_line(done + 1), ended) end
  passes.report_damage(source, done + 1, stream:damage())
  return 0
end

---@param source moonstat.Source
---@return fun(): string, integer
---@return nil, nil, moonstat.Stream
function passes.lines(source)
  passes.expect_text(source)
  local stream, original_line = passes.open(source), source.original_line
  local lines, count, index, number, unterminated, is_suspect = {}, 0, 0, 0, nil, nil
  local function next_line()
    if index == count then
      if unterminated then truncation.watch(source, number, lines[1]) end
      index, count, unterminated, is_suspect = 0, passes.read_lines(source, stream, lines, number)
      if count == 0 then return end
      if is_suspect then crashes.check_text(source, lines[count], number + count) end
    end
    index, number = index + 1, number + 1
    return lines[index], original_line and original_line(number) or number
  end
  return next_line, nil, nil, stream
end

---@param source moonstat.Source
---@param separator string
---@return fun(): string[], integer
---@return nil, nil, moonstat.Stream
function passes.rows(source, separator)
  passes.expect_text(source)
  local stream, next_number, last = passes.open(source), 1, nil
  local function next_row()
    while true do
      local text, fields, unterminated = stream:record(separator)
      local number = source:file_line(next_number)
      if text == nil then source:fail(number, fields) end
      if unterminated and last then
        truncation.watch(source, next_number - 1, last:sub(1, -2), { separator = separator })
      end
      if not text then return passes.report_damage(source, next_number, stream:damage()) end
      crashes.check_line(source, core.as_utf8(text), number)
      last = fields and text
      next_number = next_number + select(2, text:gsub("\n", ""))
      show_progress(source, stream, next_number - 1, next_number)
      if fields then return fields, number end
      source:warn(number, "skipped: a quote is opened and not closed")
    end
  end
  return next_row, nil, nil, stream
end

---@param source moonstat.Source
---@return string
function passes.all(source)
  local stream <close> = passes.open(source)
  local blocks = {}
  repeat
    local block, message = stream:read(BLOCK_SIZE)
    blocks[#blocks + 1] = block or source:fail(nil, message)
  until #block < BLOCK_SIZE
  passes.report_damage(source, nil, stream:damage())
  return table.concat(blocks)
end

---Looks at every line for a crash, in a file that is unknown or has turned out to be damaged.
---@param source moonstat.Source
function passes.find_crashes(source)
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

return passes
