-- Reading gem5's dumps of statistics, a row for each value.
local moonstat = require "moonstat"

-- stylua: ignore
local COLUMNS = {
  "dump", "name", "value", "integer", "percent", "cumulative", "unit", "description",
}
local NAN = 0 / 0
local WORDS = { nan = NAN, ["-nan"] = NAN, no_value = NAN, inf = math.huge, ["-inf"] = -math.huge }
-- stylua: ignore
local UNIT_WORDS = {
  Count = true, Tick = true, Cycle = true, Second = true, Byte = true, Bit = true, Ratio = true,
  Joule = true, Watt = true, Volt = true, Celsius = true, Unspecified = true,
}

---What follows the value: any percentages, the description, and since gem5 21 a unit.
---@param tail string
---@return table? # nil if it is something else
local function parse_tail(tail)
  local percent, cumulative, rest = tail:match "^(%S+)%%%s+(%S+)%%%s*(.*)"
  if not percent then
    percent, rest = tail:match "^([^%s#]+)%%%s*(.*)"
  end
  rest = rest or tail
  if rest:find "^[^#(]" then return nil end
  local description = rest:match("^#?%s*(.*)"):match "^.*%S" or ""
  local before, unit = description:match "^(.-)(%b())$"
  if unit and UNIT_WORDS[unit:match "%a+"] then
    description, unit = before:match "^.*%S" or "", unit:sub(2, -2)
    unit = unit:match "^%b()$" and unit:sub(2, -2) or unit
  else
    unit = nil
  end
  return {
    percent = tonumber(percent),
    cumulative = tonumber(cumulative),
    unit = unit,
    description = description ~= "" and description or nil,
  }
end

---@param source moonstat.Source
---@return moonstat.Frame
return function(source)
  local rows, tails, dump, begun = {}, {}, 0, nil

  local function add(name, text, tail)
    local value = tonumber(text) or WORDS[text]
    -- Most tails repeat, so each is parsed once.
    local about = value and (tails[tail] or parse_tail(tail))
    if not about then return false end
    tails[tail] = about
    rows[#rows + 1] = {
      dump = dump,
      name = name,
      value = value == value and value + 0.0 or nil, -- a ratio of counters that stayed at zero
      integer = math.type(value) == "integer" and value or nil,
      percent = about.percent,
      cumulative = about.cumulative,
      unit = about.unit,
      description = about.description,
    }
    return true
  end

  -- Ruby puts a whole vector on one line, with a bar before each member.
  local function add_vector(name, first, rest)
    local members, comment = (first .. " " .. rest):match "(|[^#(]*)(.*)"
    local index, is_valid = 0, true
    for text, percentages in members:gmatch "|%s*([^%s|]+)%s*([^|]*)" do
      is_valid = add(name .. "::" .. index, text, percentages .. comment) and is_valid
      index = index + 1
    end
    return is_valid
  end

  local function check_ended()
    if begun then source:warn(begun, "this dump has no end line, so it may be truncated") end
  end

  for line, number in source:lines() do
    local name, text, tail = line:match "^%s*(%S+)%s*(%S*)%s*(.*)"
    if name == "----------" then
      if text == "Begin" then
        check_ended()
        dump = dump + 1
      end
      begun = text == "Begin" and number or nil
    elseif name then
      if dump == 0 and tonumber(text) and tail:find "^#" then dump = 1 end
      local take = text:find "^|" and add_vector or add
      local is_valid = dump > 0 and take(name, text, tail)
      if not is_valid and dump > 0 then source:warn(number, "skipped: not a statistic") end
    end
  end
  check_ended()
  return moonstat.frame(rows, { columns = COLUMNS }):with_meta { dumps = dump }
end
