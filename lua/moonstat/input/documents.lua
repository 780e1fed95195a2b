-- JSON among other text: a program's output around a document, and several documents in a row.
local core = require "moonstat.core"
local list = require "moonstat.util.list"

local documents = {}

local STARTS = { '^%s*{%s*["}]', '^%s*%[%s*[%]%[{"]', "^%s*%[%s*%-?[%d.eE+-]+%s*[,%]]" }

---@param text string
---@param position integer at the start of a line
---@return boolean # whether an object, or an array of them, starts there
local function opens_document(text, position)
  return text:find('^%[%s*{%s*"[^"\n]*"%s*:', position) ~= nil
    or text:find('^{%s*"[^"\n]*"%s*:', position) ~= nil
end

---Finds the JSON in the head of a file, if nothing but other output comes before it.
---@param head string
---@return integer? lines how many come before it
---@return integer position
function documents.start(head)
  for _, start in ipairs(STARTS) do
    if head:find(start) and not head:find "^%s*%[%s*[%d.]+%s*%] *[^%s%[]" then return 0, 1 end
  end
  local position, lines, quotes = 1, 0, 0
  while not opens_document(head, position) do
    local newline = head:find("\n", position, true)
    if not newline or not head:find("{", newline, true) then return nil, 1 end
    local line = head:sub(position, newline)
    -- It may be a cell of a table, or lie within a document whose start is lost.
    if quotes % 2 == 1 or line:find '^"' or line:find '[,;\t|]"' then
      quotes = quotes + select(2, line:gsub('"', ""))
    end
    if line:find '^%s*"[^"]*"%s*:' or line:find "\0" then return nil, 1 end
    position, lines = newline + 1, lines + 1
  end
  return quotes % 2 == 0 and lines or nil, position
end

---@param text string
---@return integer
function documents.count_newlines(text) return select(2, text:gsub("\n", "")) end

---A document that is truncated, up to the last complete item of its outermost array, and closed.
---@param text string valid as far as it goes
---@return string?
function documents.close(text)
  local closers, arrays, kept, closing = "", 0, nil, nil
  local position, in_string = text:find '[][{}"]', false
  while position do
    local mark = text:sub(position, position)
    if mark == '"' then
      in_string = not in_string
    elseif mark == "\\" then
      position = position + 1
    elseif mark == "[" then
      closers, arrays, kept = "]" .. closers, arrays + 1, arrays > 0 and kept or nil
    elseif mark == "{" then
      closers = "}" .. closers
    else
      closers, arrays = closers:sub(2), arrays - (mark == "]" and 1 or 0)
      if mark == "}" and arrays == 1 and closers:find "^]" then
        kept, closing = position, closers
      end
    end
    position = text:find(in_string and '["\\]' or '[][{}"]', position + 1)
  end
  return kept and text:sub(1, kept) .. closing
end

---Whether a line looks like a fragment of JSON, and not like a program's other output.
---@param line string
---@return boolean
function documents.is_fragment(line)
  return (line:find '^[%]},:"{]' or line:find '"%s*:' or line:find "}%s*$" or line:find "\0") ~= nil
end

---A span of a file's text.
---@alias moonstat.TextSpan { text: string, line: integer }

---@param rest moonstat.TextSpan
---@return moonstat.TextSpan[] documents
---@return moonstat.TextSpan[] others the lines between them
local function split(rest)
  local text, line, position = rest.text, rest.line, 1
  local found, others = {}, {}
  local function advance(finish, into)
    local span = text:sub(position, finish - 1)
    if into then into[#into + 1] = { text = span, line = line } end
    position, line = finish, line + documents.count_newlines(span)
  end
  local padded = core.padded(text)
  while true do
    advance(text:find("%S", position) or #text + 1)
    if position > #text then return found, others end
    local length = text:find("^[%[{]", position) and core.check_json(padded, position)
    local is_records = opens_document(text, position)
    if
      length
      and (
        is_records
        or text:find("^[^\n%S]*\n?$", position + length)
        or text:find("^%s*[\n%[{]", position + length)
      )
    then
      advance(position + length, found)
    elseif is_records then
      advance(text:match("\n()%" .. text:sub(position, position), position) or #text + 1, found)
    else
      advance((text:find("\n", position, true) or #text) + 1, others)
    end
  end
end

---Takes the documents that follow a source's first, of which the last may be damaged, and reports
---the lines between them. JSON fragments among those suggest corruption.
---@param source moonstat.Source
---@return moonstat.TextSpan[]
function documents.take_following(source)
  if not source.following then return {} end
  local found, others = split(source.following)
  local fragment =
    list.filter(others, function(other) return documents.is_fragment(other.text) end)[1]
  source.following = nil
  if fragment then
    source:warn(source:file_line(fragment.line), "skipped: what follows the JSON is damaged")
  elseif others[1] then
    source:note("skipped what follows the JSON", source:file_line(others[1].line))
  end
  return found
end

return documents
