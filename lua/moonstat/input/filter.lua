-- A line filter as a stream of text, with a map back to the file's line numbers.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local passes = require "moonstat.input.passes"

-- The core keeps this much of the text for later passes; see core/read/source.h.
local REPLAY_SIZE = 16 << 20

---@alias moonstat.LineFilter fun(line: string, number: integer): string?

---Maps the lines that a filter gives to those of the file, with an entry only where they diverge.
---@return fun(number: integer) add says which line of the file the next line comes from
---@return fun(line: integer): integer original_line
local function new_line_map()
  -- From line starts[i] on, the file's numbers are offsets[i] further on.
  local starts, offsets, count = { 1 }, { 0 }, 0
  local offset = 0
  local function add(number)
    count = count + 1
    if number - count ~= offset then
      offset = number - count
      starts[#starts + 1], offsets[#offsets + 1] = count, offset
    end
  end
  local function original_line(line)
    local low, high = 1, #starts
    while low < high do
      local middle = (low + high + 1) // 2
      if starts[middle] <= line then
        low = middle
      else
        high = middle - 1
      end
    end
    return line + offsets[low]
  end
  return add, original_line
end

---@param source moonstat.Source
---@param filter moonstat.LineFilter
---@return fun(add_line: fun(number: integer)): string # gives the next text, and "" at its end
local function filtered_blocks(source, filter)
  local original_line, stream = source.original_line, passes.open(source)
  local lines, done, finished = {}, 0, false
  ---Moves what the filter gives to the start of the list, and says how many strings that is.
  local function apply(count, add_line)
    local kept = 0
    for index = 1, count do
      local line = lines[index]
      local number = original_line and original_line(done + index) or done + index
      local result = filter(line, number)
      if result and result ~= line then
        if type(result) ~= "string" then
          source:fail(number, ("the filter gave a %s, not a string or nil"):format(type(result)))
        end
        for _ = 1, result:find("\n", 1, true) and select(2, result:gsub("\n", "")) or 0 do
          add_line(number)
        end
      end
      if result then
        add_line(number)
        kept = kept + 1
        lines[kept] = result
      end
    end
    done = done + count
    return kept
  end
  return function(add_line)
    while not finished do
      local count, unterminated = passes.read_lines(source, stream, lines, done)
      local kept = apply(count, add_line)
      finished = count == 0
      if finished then stream:close() end
      lines[kept + 1] = ""
      -- A missing final newline stays missing, since it may be a sign of truncation.
      if kept > 0 then return table.concat(lines, "\n", 1, unterminated and kept or kept + 1) end
    end
    return ""
  end
end

local function ignore() end

---@param source moonstat.Source
---@param new_filter fun(): moonstat.LineFilter
---@return fun(): moonstat.Origin? renew filters the file anew, unless the last origin will do
---@return fun(line: integer): integer original_line
return function(source, new_filter)
  local add_line, original_line = new_line_map()
  local sizes, given = {}, math.huge -- of each block; of the last origin
  local function renew()
    if given <= REPLAY_SIZE then return nil end
    local next_block, number = filtered_blocks(source, new_filter()), 0
    local function pull()
      number = number + 1
      local block = next_block(sizes[number] and ignore or add_line)
      sizes[number], given = sizes[number] or #block, given + #block
      if sizes[number] ~= #block then
        local message =
          "this needs a second pass over the file, on which the filter gave other text"
        source:fail(
          nil,
          message,
          "over 16 MiB of text, a filter must not depend on its earlier calls"
        )
      end
      return block
    end
    given = 0
    return core.source_from_function(function()
      -- Continuing after an error would leave out the lines of the block that failed.
      if source.log.filter_error then return nil end
      local ok, block = xpcall(pull, errors.message_handler)
      if ok then return block end
      source.log.filter_error = block
    end)
  end
  return renew, original_line
end
