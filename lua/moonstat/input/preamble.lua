-- Finding a tool's results below other output, where detection at the top of the file misses them.
local documents = require "moonstat.input.documents"
local formats = require "moonstat.input.formats"
local sources = require "moonstat.input.source"

local preamble = {}

local MAX_TABLE_STARTS, TABLE_SAMPLE = 8, 8 << 10
local HALF_WINDOW, MAX_OFFSET = 30 << 10, 8 << 20 -- a pipe can still be read again from its start

---How many lines of an excerpt come before a tool's table. One may start wherever the number of
---separators changes, until that number holds for some lines.
---@param source moonstat.Source
---@param head string
---@return integer?
function preamble.above_table(source, head)
  local lines, tries, previous, alike = 0, 0, nil, 0
  for position, line in head:gmatch "()([^\n]*)" do
    ---@cast position +integer, -string
    local count = select(2, line:gsub('"[^"]*"', ""):gsub("[,;\t]%S", ""))
    alike = count == previous and count > 0 and alike + 1 or 0
    if alike == 2 or tries == MAX_TABLE_STARTS then return nil end
    if previous and count > 0 and count ~= previous then
      if formats.matches_tool(source, head:sub(position, position + TABLE_SAMPLE)) then
        return lines
      end
      tries = tries + 1
    end
    lines, previous = lines + 1, count
  end
end

---How many lines of a long log come before its results. Windows overlap by half, so that the
---start of the results is inside the first one that a plugin detects.
---@param source moonstat.Source
---@return integer?
function preamble.above_results(source)
  if source.head:find("\0", 1, true) then return nil end
  local stream <close> = source.origin:open()
  local window, lines = stream and stream:read(2 * HALF_WINDOW) or "", 0
  for _ = 1, MAX_OFFSET // HALF_WINDOW do
    local more = stream and stream:read(HALF_WINDOW) or ""
    local newline = window:find("\n", #window - HALF_WINDOW, true)
    if more == "" or not newline then return nil end
    lines = lines + select(2, window:sub(1, newline):gsub("\n", ""))
    window = window:sub(newline + 1) .. more
    local excerpt = sources.sample(source, window).head
    if formats.matches_tool(source, excerpt) then return lines end
    local above_json, position = documents.start(excerpt)
    if above_json and formats.matches_tool(source, excerpt:sub(position)) then
      return lines + above_json
    end
    local above_table = preamble.above_table(source, excerpt)
    if above_table then return lines + above_table end
  end
end

return preamble
