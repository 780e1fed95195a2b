-- Writing a file atomically, and the files that a result must not replace.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local text = require "moonstat.util.text"

local destination = {}

---The `application_id` in the SQLite header of an experiment's store.
destination.STORE_ID = "MOON"

local APPLICATION_ID_OFFSET = 68

---Every file that was read so far, by device and inode.
---@type table<string, true>
local inputs = {}

---@param path string
---@return string? # of a regular file
local function identity_of(path)
  local mode, identity = core.inspect(path)
  return mode == "file" and identity or nil
end

---Marks a file as an input, for `check`.
---@param path string
---@param identity string? if it is known already
function destination.protect(path, identity)
  identity = identity or identity_of(path)
  if identity then inputs[identity] = true end
end

---@param path string
local function refuse_store(path)
  local file <close> = path ~= "-" and identity_of(path) and io.open(path, "rb") or nil
  local header = file and file:read(APPLICATION_ID_OFFSET + #destination.STORE_ID) or ""
  local id = header:sub(APPLICATION_ID_OFFSET + 1)
  if header:find "^SQLite format 3\0" and id == destination.STORE_ID then
    errors.input(path, nil, "this is the store of an experiment, and is not overwritten")
  end
end

---Raises if the path leads to a store or an input.
---@param path string "-" is standard output
---@param unread string[]? the paths of inputs that are still to be read
function destination.check(path, unread)
  local identity = path ~= "-" and identity_of(path)
  if not identity then return end
  refuse_store(path)
  local is_input = inputs[identity]
  for _, other in ipairs(unread or {}) do
    is_input = is_input or identity_of(other) == identity
  end
  if is_input then errors.input(path, nil, "this is one of the inputs, and is not overwritten") end
end

---Writes a file, unless it is a store. A terminal gets control characters in escaped form.
---@param path string "-" is standard output
---@param content string|fun(sink: moonstat.Sink): true?, string
---@param is_styled boolean? its text is printable, and its control characters are our own
function destination.write(path, content, is_styled)
  local function check(done, message)
    local name = path == "-" and "standard output" or path
    return done or errors.input(name, nil, "cannot write: " .. message)
  end
  local function fill(sink)
    if type(content) == "string" then return sink:write(content) end
    return content(sink)
  end
  refuse_store(path)
  io.stdout:flush()
  local sink <close> = check(core.output(path))
  if sink:is_terminal() and not is_styled then
    local memory <close> = check(core.output())
    check(fill(memory))
    check(sink:write(text.printable_lines(memory:text())))
  else
    check(fill(sink))
  end
  check(sink:commit())
end

return destination
