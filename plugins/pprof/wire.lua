-- The wire format of Protocol Buffers, as far as reading a profile needs it.
local wire = {}

local byte = string.byte
local FIXED_SIZES = { [1] = 8, [5] = 4 }

---@param bytes string
---@param position integer
---@return integer? value nil if it is cut off or too long
---@return integer next
local function varint(bytes, position)
  local value = 0
  for shift = 0, 63, 7 do
    local part = byte(bytes, position)
    if not part then break end
    value, position = value | (part & 127) << shift, position + 1
    if part < 128 then return value, position end
  end
  return nil, position
end

---@param bytes string
---@return table<integer, (integer|string)[]>? # the values of each field; nil if it is damaged
function wire.message(bytes)
  local fields, position = {}, 1
  while position <= #bytes do
    local tag, value
    tag, position = varint(bytes, position)
    if not tag or tag < 8 then return nil end
    local kind, size = tag & 7, FIXED_SIZES[tag & 7]
    if kind == 0 then
      value, position = varint(bytes, position)
    elseif kind == 2 then
      size, position = varint(bytes, position)
    end
    if size and size >= 0 and size <= #bytes - position + 1 then
      value, position = bytes:sub(position, position + size - 1), position + size
    end
    if not value then return nil end
    local values = fields[tag >> 3] or {}
    fields[tag >> 3], values[#values + 1] = values, value
  end
  return fields
end

---@param values (integer|string)[]? of a repeated field, packed or not
---@return integer[]? # nil if it is damaged
function wire.integers(values)
  local integers = {}
  for _, value in ipairs(values or {}) do
    if type(value) == "string" then
      local position = 1
      while position <= #value do
        local integer
        integer, position = varint(value, position)
        if not integer then return nil end
        integers[#integers + 1] = integer
      end
    else
      integers[#integers + 1] = value
    end
  end
  return integers
end

return wire
