-- A line filter as a stream of text, with a map back to the file's line numbers.
local errors = require "moonstat.util.errors"

---Puts the next lines in a list. Gives their count, and whether the last lacks its newline.
---@alias moonstat.LineBatches fun(lines: string[], done: integer): integer, boolean?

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
---@param filter fun(line: string, number: integer): string?
---@param add_line fun(number: integer)
---@param read_lines moonstat.LineBatches
---@return fun(): string # gives the next of the filtered text, and "" at its end
local function filtered_blocks(source, filter, add_line, read_lines)
  local original_line = source.original_line
  local lines, done, finished = {}, 0, false
  ---Moves what the filter gives to the start of the list, and says how many strings that is.
  local function apply(count)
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
  return function()
    while not finished do
      local count, unterminated = read_lines(lines, done)
      local kept = apply(count)
      finished = count == 0
      lines[kept + 1] = ""
      -- A missing final newline stays missing, since it may be a sign of truncation.
      if kept > 0 then return table.concat(lines, "\n", 1, unterminated and kept or kept + 1) end
    end
    return ""
  end
end

---@param source moonstat.Source
---@param filter fun(line: string, number: integer): string?
---@param read_lines moonstat.LineBatches
---@return fun(): string? pull for the core
---@return fun(line: integer): integer original_line
return function(source, filter, read_lines)
  local add_line, original_line = new_line_map()
  local next_block = filtered_blocks(source, filter, add_line, read_lines)
  local function pull()
    -- Continuing after an error would leave out the lines of the block that failed.
    if source.log.filter_error then return nil end
    local ok, block = xpcall(next_block, errors.message_handler)
    if ok then return block end
    source.log.filter_error = block
  end
  return pull, original_line
end
