-- The output format `pprof`: call paths as a gzipped profile.proto, with a location for each name.
local core = require "moonstat.core"

local SAMPLE_TYPE, SAMPLE, LOCATION, FUNCTION, STRING = 1, 2, 4, 5, 6
local SAMPLE_TYPES = {
  ns = { "time", "nanoseconds" },
  B = { "space", "bytes" },
  samples = { "samples", "count" },
}

---@param value integer
---@return string
local function varint(value)
  if value >> 7 == 0 then return string.char(value) end
  return string.char(value & 127 | 128) .. varint(value >> 7)
end

---@param number integer
---@param value integer|string
---@return string
local function field(number, value)
  if type(value) == "string" then return varint(number << 3 | 2) .. varint(#value) .. value end
  return varint(number << 3) .. varint(value)
end

---@param paths string[] as `frame:tree` formats them
---@param weights integer[]
---@param unit string?
---@return string
return function(paths, weights, unit)
  local strings = SAMPLE_TYPES[unit] or { "weight", (unit or "") ~= "" and unit or "count" }
  local parts = {
    field(SAMPLE_TYPE, field(1, 1) .. field(2, 2)),
    field(STRING, "") .. field(STRING, strings[1]) .. field(STRING, strings[2]),
  }
  local ids, count = {}, 0
  local function id_of(name)
    if ids[name] then return ids[name] end
    count = count + 1
    ids[name] = varint(count)
    parts[#parts + 1] = field(STRING, (name:gsub("\\([\\|])", { ["\\"] = "\\", ["|"] = "/" })))
      .. field(FUNCTION, field(1, count) .. field(2, count + 2))
      .. field(LOCATION, field(1, count) .. field(4, field(1, count)))
    return ids[name]
  end
  for index, path in ipairs(paths) do
    local downward, upward = {}, {}
    -- An escaped slash is set aside, so that the others separate the names.
    for name in (path:gsub("\\.", { ["\\/"] = "\\|" }) .. "/"):gmatch "([^/]*)/" do
      downward[#downward + 1] = id_of(name)
    end
    for depth = #downward, 1, -1 do
      upward[#upward + 1] = downward[depth]
    end
    parts[#parts + 1] = field(SAMPLE, field(1, table.concat(upward)) .. field(2, weights[index]))
  end
  return core.gzip(table.concat(parts))
end
