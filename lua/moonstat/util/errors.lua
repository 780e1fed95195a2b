-- Raising errors that say what is wrong, where, and what to try.
--
-- Errors are plain strings, so that `pcall` gives what scripts expect. The last one raised here is
-- remembered, which distinguishes it from a bug in Lua code: only a bug gets a traceback.
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local errors = {}

local BUNDLED = "@[moonstat] "

---@type any
local last_raised

---@type string?
local last_input_error

---@param message string
---@param hint string?
---@return string
local function format_message(message, hint)
  return text.printable(message) .. (hint and "\n  " .. text.printable(hint) or "")
end

---@param file string?
---@param line integer?
---@return string # "FILE:LINE: ", or as much of it as is known
function errors.location(file, line)
  if not file then return "" end
  return file .. (line and ":" .. line or "") .. ": "
end

---Raises an error about a file, or with no file about the input as a whole.
---@param file string?
---@param line integer?
---@param message string
---@param hint string?
function errors.input(file, line, message, hint)
  last_input_error = format_message(errors.location(file, line) .. message, hint)
  errors.rethrow(last_input_error)
end

---@param err any
---@return boolean # whether `errors.input` raised it
function errors.is_input_error(err) return err == last_input_error end

---@param info debuginfo with `source`
---@return boolean # whether the function is the library's own
function errors.is_bundled(info) return info.source:sub(1, #BUNDLED) == BUNDLED end

---@type function? known to be bundled, since a plugin is called for each of thousands of files
local last_bundled

---The stack frames of the user's own code, innermost first.
---@return debuginfo[]
local function user_frames()
  local frames = {}
  for level = 3, 2000 do
    local frame = debug.getinfo(level, "Sln")
    if not frame then break end
    if frame.currentline > 0 and not errors.is_bundled(frame) then frames[#frames + 1] = frame end
  end
  return frames
end

---@param frame debuginfo
---@return string
local function file_of(frame) return frame.source:match "^@(.*)" or frame.short_src end

---@type { location: string, depth: integer }?
local callee

---Until the result is closed, blames a user's function for a misuse in its tail call, as in
---`return frame:select(...)`, which leaves nothing of the function on the stack.
---@param action function
---@return table?
function errors.while_calling(action)
  if action == last_bundled then return nil end
  local info, outer = debug.getinfo(action, "S"), callee
  if errors.is_bundled(info) then
    last_bundled = action
    return nil
  end
  callee = { location = errors.location(file_of(info), info.linedefined), depth = #user_frames() }
  return setmetatable({}, { __close = function() callee = outer end })
end

---@type { raised: string?, message: string? }
local last_misuse = {}

---@param err any
---@return string? # its message without a location or a hint, if `errors.misuse` raised it
function errors.misuse_in(err) return err == last_misuse.raised and last_misuse.message or nil end

---Raises an error about a call, at the line of the user's code that led to it.
---@param message string
---@param hint string?
function errors.misuse(message, hint)
  local frames = user_frames()
  local location = callee and callee.depth == #frames and callee.location
    or frames[1] and errors.location(file_of(frames[1]), frames[1].currentline)
    or ""
  last_misuse = { raised = format_message(location .. message, hint), message = message }
  errors.rethrow(last_misuse.raised)
end

---@type string?
local current_file
local Reading = { __close = function(reading) current_file = reading.outer end }

---Names the file being read in any Lua error, until the result is closed.
---@param file string
---@return table
function errors.while_reading(file)
  local reading = setmetatable({ outer = current_file }, Reading)
  current_file = file
  return reading
end

---Raises an error that is already formatted, such as one from `errors.message_handler`.
---@param message any
function errors.rethrow(message)
  last_raised = message
  error(message, 0)
end

---Rethrows a caught error if memory ran out, which says nothing about the input.
---@param err any
function errors.raise_if_out_of_memory(err)
  if tostring(err):match("^[^\n]*"):find "not enough memory$" then error(err, 0) end
end

---@type string?, (fun(name: string): string, string)?
local absent_name, explain_absent

---Remembers that a method was not found, in case it is called next.
---@param name string
---@param explain fun(name: string): string, string gives the message and the hint
function errors.note_absent(name, explain)
  absent_name, explain_absent = name, explain
end

---Rewords Lua's own error about calling that method; any other error is returned as it is.
---@param err any
---@return any
function errors.with_suggestion(err)
  if type(err) ~= "string" or not explain_absent then return err end
  local place, called = err:match "^([^\n]-)attempt to call a nil value %(%a+ '([%w_]*)'%)"
  if called ~= absent_name then return err end
  local message, hint = explain_absent(called)
  last_raised = format_message(place .. message, hint)
  return last_raised
end

---A message handler for `xpcall`. It adds a traceback if the error is in the user's own Lua.
---@param err any
---@return string
function errors.message_handler(err)
  err = errors.with_suggestion(err)
  if err == last_raised then return err end
  local lines = {}
  for line in tostring(err):gmatch "[^\n]+" do
    lines[#lines + 1] = text.printable((line:gsub("\t", "  ")))
  end
  if current_file then lines[#lines + 1] = "  while reading " .. text.printable(current_file) end
  local frames = user_frames()
  if #frames > 0 then lines[#lines + 1] = "stack traceback:" end
  for index = 1, math.min(#frames, 12) do
    local frame = frames[index]
    local what = frame.what == "main" and "the main chunk"
      or frame.name and "'" .. frame.name .. "'"
    local location = errors.location(file_of(frame), frame.currentline)
    lines[#lines + 1] = "  " .. location .. "in " .. (what or "a function")
  end
  last_raised = table.concat(lines, "\n")
  return last_raised
end

---The edit distance, where swapping two neighbours is one edit.
---@param left string
---@param right string
---@return integer
function errors.edit_distance(left, right)
  local before, previous = {}, {}
  for j = 0, #right do
    previous[j] = j
  end
  for i = 1, #left do
    local current = { [0] = i }
    for j = 1, #right do
      local change = left:byte(i) == right:byte(j) and 0 or 1
      current[j] = math.min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + change)
      if i > 1 and j > 1 and left:sub(i - 1, i) == right:sub(j - 1, j):reverse() then
        current[j] = math.min(current[j], before[j - 2] + 1)
      end
    end
    before, previous = previous, current
  end
  return previous[#right]
end

---The known name that was probably meant: one within a typo or two, or one that starts like it.
---@param name string
---@param known string[]
---@return string?
function errors.nearest(name, known)
  local wanted = name:lower():sub(1, 64)
  local nearest, best_score = nil, math.max(1, #wanted // 3) + 0.75
  for _, candidate in ipairs(known) do
    local lower = candidate:lower():sub(1, 64)
    local score = math.abs(#lower - #wanted) < best_score and errors.edit_distance(wanted, lower)
      or math.huge
    if #wanted >= 3 and #lower > #wanted then
      score = math.min(score, errors.edit_distance(wanted, lower:sub(1, #wanted)) + 0.5)
      if lower:find(wanted, 1, true) then score = math.min(score, 1.25) end
    end
    if score < best_score then
      nearest, best_score = candidate, score
    end
  end
  return nearest
end

---The message and the hint for a name that is not among the known ones.
---@param kind string such as "column"
---@param name any
---@param known string[]
---@return string message, string hint
function errors.unknown(kind, name, known)
  local nearest = errors.nearest(tostring(name), known)
  local message = ("unknown %s '%s'"):format(kind, name)
  if nearest then message = message .. ("; did you mean '%s'?"):format(nearest) end
  if #known == 0 then return message, ("there are no %ss"):format(kind) end
  return message, ("the %ss are %s"):format(kind, text.names(known, 24))
end

---Checks an argument against Lua types such as "string|table".
---@param value any
---@param types string
---@param what string
function errors.expect(value, types, what)
  if types:find(type(value), 1, true) then return end
  if types:find "integer" and math.type(value) and math.tointeger(value) then return end
  local wanted = (types:find "^[aeiou]" and "an " or "a ") .. types:gsub("|", " or ")
  errors.misuse(("%s should be %s, not %s"):format(what, wanted, type(value)))
end

---Checks a table of options against the types of the known ones, so that a typo is never ignored.
---@param options any
---@param known table<string, string>
---@param what string? the kind of key, "option" by default
---@return table
function errors.check_options(options, known, what)
  if options == nil then return {} end
  what = what or "option"
  errors.expect(options, "table", "the " .. what .. "s")
  for key, value in pairs(options) do
    if known[key] then
      errors.expect(value, known[key], ("%s '%s'"):format(what, key))
    else
      local names = list.filter(
        list.sorted_keys(known),
        function(name) return type(name) == "string" end
      )
      errors.misuse(errors.unknown(what, key, names))
    end
  end
  return options
end

return errors
