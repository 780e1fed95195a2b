-- Units: their aliases, their base units, and scaling them for people.
local core = require "moonstat.core"
local errors = require "moonstat.util.errors"
local list = require "moonstat.util.list"
local text = require "moonstat.util.text"

local units = {}

---A unit is `factor` × 10^`places` of its base. Powers of ten are kept apart because they are
---applied in decimal, which adds no rounding noise.
---@class moonstat.Scale
---@field base string
---@field places integer
---@field factor number

---@type table<string, moonstat.Scale>
local SCALES = {}

---@param base string
---@param places integer
---@param factor number
---@param aliases string
local function define(base, places, factor, aliases)
  for alias in aliases:gmatch "%S+" do
    SCALES[alias] = { base = base, places = places, factor = factor }
  end
end

define("s", -12, 1, "ps psec picoseconds")
define("s", -9, 1, "ns nsec nsecs nsecond nanos nanosecond nanoseconds")
define("s", -6, 1, "us µs μs usec usecs usecond micros microsecond microseconds")
define("s", -3, 1, "ms msec msecs msecond millis millisecond milliseconds")
define("s", 0, 1, "s sec secs second seconds")
define("s", 0, 60, "min minute minutes")
define("s", 0, 3600, "h hour hours")
define("B", 0, 1, "B byte bytes")
define("Hz", 0, 1, "Hz hz")
define("J", 0, 1, "J joule joules")
define("W", 0, 1, "W watt watts")
define("J", -12, 1, "pJ")
define("J", -9, 1, "nJ")
define("J", -3, 1, "mJ")
define("J", -6, 1, "uJ µJ")
define("W", -3, 1, "mW")
define("Hz", -3, 1, "mHz")
define("%", 0, 1, "% pct percent")
for power, prefix in ipairs { "k", "m", "g", "t" } do
  local aliases = ("@B ~B ~b ~byte ~bytes"):gsub("[@~]", { ["@"] = prefix:upper(), ["~"] = prefix })
  define("B", 3 * power, 1, aliases)
  define("B", 0, 1 << (10 * power), prefix .. "ib")
  define("Hz", 3 * power, 1, prefix .. "hz")
end

local PER_OPERATION = list.set { "op", "iter", "iteration", "call" }
local COUNT_PREFIXES = { K = 3, k = 3, M = 6, G = 9 }

---@param alias string
---@return moonstat.Scale?
local function simple_scale(alias)
  -- Case distinguishes megabits (Mb) from megabytes, and short units such as S and H from others.
  if SCALES[alias] or #alias < 2 or alias:find "^%ui?b$" then return SCALES[alias] end
  return SCALES[alias:lower()]
end

---The simple units that may follow a number in a cell.
---@return string[]
function units.cell_suffixes()
  local aliases = { "KiB", "MiB", "GiB", "TiB", "kHz", "MHz", "GHz", "cycles" }
  for alias in pairs(SCALES) do
    -- A cell such as 10h may be hexadecimal.
    if alias ~= "h" then aliases[#aliases + 1] = alias end
  end
  return aliases
end

---How a unit relates to its base unit. A unit that is not known is its own base.
---@param unit string
---@return moonstat.Scale
function units.scale(unit)
  local known = simple_scale(unit)
  if known then return known end
  local amount, per = unit:match "^(.*)/([^/]+)$"
  if amount then
    amount, per = amount:match "^.*%S" or "", per:match "%S.*" or per
  end
  if unit:find "^%a?i?Bps$" then
    amount, per = unit:sub(1, -3), "s"
  end
  if not amount then return { base = unit, places = 0, factor = 1 } end
  local numerator, denominator = simple_scale(amount), simple_scale(per)
  if numerator and PER_OPERATION[per] then return numerator end
  if not denominator or denominator.base ~= "s" then
    return { base = unit, places = 0, factor = 1 }
  end
  local places = COUNT_PREFIXES[amount]
  numerator = numerator or { base = places and "" or amount, places = places or 0, factor = 1 }
  local factor = denominator.factor == 1 and numerator.factor
    or numerator.factor / denominator.factor
  return {
    base = numerator.base .. "/s",
    places = numerator.places - denominator.places,
    factor = factor,
  }
end

---Which way is better for a base unit, if the unit implies it.
---@param base string
---@return "lower"|"higher"|nil
function units.direction(base)
  if base:find "/s$" then return "higher" end
  local is_cost = base == "s" or base == "B" or base == "J" or PER_OPERATION[base:match "/(%a+)$"]
  return is_cost and "lower" or nil
end

---@class moonstat.units
local public = {}
units.public = public

---The base unit of a unit: `s` for `msec`, `B/s` for `MiB/s`. An unknown unit is its own base.
---@param unit string
---@return string
function public.base(unit)
  errors.expect(unit, "string", "the unit")
  return units.scale(unit).base
end

---Converts a value between two units of the same kind.
---@param value number
---@param from string
---@param to string? the base unit by default
---@return number
function public.convert(value, from, to)
  errors.expect(value, "number", "the value")
  errors.expect(from, "string", "the unit")
  errors.expect(to, "string|nil", "the unit to convert to")
  local source, target = units.scale(from), units.scale(to or public.base(from))
  if source.base ~= target.base then
    errors.misuse(("cannot convert '%s' to '%s'"):format(from, to))
  end
  if source.factor ~= target.factor then value = value * 1.0 * source.factor / target.factor end
  if source.places == target.places then return value end
  return core.shift(value, source.places - target.places)
end

---Reads a number as people write it: `1,234.5 ms`, `1.2k`, or seconds as `1m30s` or `1:30`.
---@param quantity string
---@param decimal "."|","|nil the decimal mark, a point by default
---@return number? value nil if the text is anything else
---@return string? unit as it is written
function public.parse(quantity, decimal)
  errors.expect(quantity, "string", "the quantity")
  if (decimal or ".") ~= "." and decimal ~= "," then errors.misuse "the decimal mark is . or ," end
  local value, unit = core.parse_quantity(quantity, decimal or ".")
  return value, unit ~= "" and unit or nil
end

-- As the end of a header, these more often mean something else: time_min is a minimum.
local NOT_SUFFIXES = list.set { "min", "h", "b", "j", "w" }

---@param word string
---@return moonstat.Scale?
local function suffix_scale(word)
  return not NOT_SUFFIXES[word:lower()] and simple_scale(word) or nil
end

---Whether the unit is a rate, or a known amount for each operation.
---@param unit string
---@return boolean
local function is_quotient(unit)
  if not (unit:find "/" or unit:find "Bps$") then return false end
  local base = units.scale(unit).base
  return base:find "/s$" ~= nil or SCALES[base] ~= nil
end

-- Units that are kept as they are written. They may have a prefix, as GFLOP has.
local UNSCALED = {}
for word in
  ([[
  cycle cycles clocks clk ticks instruction instructions flop flops op ops iops mips lups gups teps
  qps rps tps fps bps bit bits token tokens request requests queries transactions messages packets
  item items element elements samples events frames pixel pixels steps iterations pages words
  day days week weeks year years volts wh cal mol rpm ppm dbm °c °f
]]):gmatch "%S+"
do
  UNSCALED[word] = true
end

---@param word string
---@return boolean
local function is_unscaled(word)
  return UNSCALED[word:lower()] or UNSCALED[word:lower():match "^[kmgtp](.+)"] or false
end

---Whether what a header has in brackets is a unit, as `cycles` and `ns/day` are. Brackets also hold
---remarks, such as `user` and `min/max`, so a quotient needs a unit on one side.
---@param word string
---@return boolean
local function is_bracketed_unit(word)
  if simple_scale(word) or is_quotient(word) or is_unscaled(word) then return true end
  local amount, per = word:match "^([^/%s]+) ?/ ?([^/%s]+)$"
  if not amount or #amount + #per == 2 then return false end
  local is_scaled = amount:lower() ~= "min" and simple_scale(amount) or suffix_scale(per)
  return is_scaled ~= nil or is_unscaled(amount) or is_unscaled(per)
end

---Splits `bytes_per_second`, `time_ns_per_op` and `Requests per sec`.
---@param header string
---@return string? name, string? unit
local function split_per(header)
  local counted, per = header:match "^(.+)[_ ][Pp]er[_ ](%a+)$"
  if not counted then return nil end
  local name, amount = counted:match "^(.+)[_ ](%a+)$"
  if not name or not simple_scale(amount) or amount:lower() == "min" then
    name, amount = header, simple_scale(counted) and counted or ""
  end
  local unit = amount .. "/" .. per
  if is_quotient(unit) then return name, unit end
  return header
end

---Splits `time_ms`, and also `rate_mb_s` and `ops_sec`, where the seconds are the denominator.
---@param header string
---@return string name, string? unit
local function split_suffix(header)
  local name, unit = header:match "^(.+)[_ .]([^_ .]+)$"
  if not name then
    return header, (suffix_scale(header) or is_quotient(header)) and header or nil
  end
  if is_quotient(unit) then return name, unit end
  local scale = suffix_scale(unit)
  if not scale then return header end
  local rate_name, amount = name:match "^(.-)[_ ]?(%a+)$"
  if scale.base ~= "s" or not amount then return name, unit end
  if (suffix_scale(amount) or {}).base == "B" then
    return rate_name ~= "" and rate_name or header, amount .. "/" .. unit
  end
  if amount == "ops" then return header, "ops/" .. unit end
  return name, unit
end

---Splits a header such as `Time (ns)`, `perf [ns/day]`, `time_ms` or `bytes_per_second`.
---@param header string
---@return string name, string? unit
function public.split_header(header)
  errors.expect(header, "string", "the header")
  local name, unit = header:match "^(.-)[(%[]([^()%[%]]+)[)%]]$"
  name = name and (name:match "^.*%S" or "")
  if name and name ~= "" and is_bracketed_unit(unit) then return name, unit end
  if name then return header end
  name, unit = split_per(header)
  if name then return name, unit end
  return split_suffix(header)
end

-- By the power of 1,000 or of 1,024.
units.DECIMAL_PREFIXES = { [0] = "", "k", "M", "G", "T", "P" }
units.SMALL_PREFIXES = { [-4] = "p", [-3] = "n", [-2] = "µ", [-1] = "m", [0] = "" }
units.BINARY_PREFIXES = { [0] = "", "Ki", "Mi", "Gi", "Ti", "Pi" }

---@param value number
---@return string # three significant digits, or all the integer digits
local function format_rounded(value)
  local size = math.abs(value)
  if size >= 1e15 or (size < 1e-4 and size > 0) or size ~= size then
    return ("%.3g"):format(value)
  end
  if size >= 99.95 or size == 0 then return text.group_digits(("%.0f"):format(value)) end
  return ("%#.3g"):format(value)
end

---@param value number
---@return string # every digit of an integer
local function format_count(value)
  local whole = math.type(value) == "integer" or (value % 1 == 0 and math.abs(value) < 1e15)
  return whole and text.group_digits(("%d"):format(value)) or format_rounded(value)
end

---Scales a value in a base unit to the prefix that leaves it at most three integer digits.
---@param value number
---@param base string
---@return number value, string prefix
local function prefixed(value, base)
  local in_bytes = base == "B" or base == "B/s"
  local prefixes = base == "s" and units.SMALL_PREFIXES
    or in_bytes and units.BINARY_PREFIXES
    or (base:find "/s$" or base == "Hz") and units.DECIMAL_PREFIXES
  if not prefixes or value == 0 or math.abs(value) == math.huge then return value, "" end
  local step, power = in_bytes and 1024 or 1000, 0
  while prefixes[power + 1] and math.abs(value) >= 999.5 do
    value, power = value / step, power + 1
  end
  while prefixes[power - 1] and power <= 0 and math.abs(value) < 0.9995 do
    value, power = value * step, power - 1
  end
  return value, prefixes[power]
end

---The unit that suits a value's size, and how many of the base unit that is.
---@param value number positive
---@param unit string
---@return number size, string name
function units.prefix_for(value, unit)
  local base, converted = public.base(unit), public.convert(value, unit) * 1.0
  local scaled, prefix = prefixed(converted, base)
  return converted / scaled, prefix .. base
end

---A value for people, in the unit that suits its size: "1.42 µs", "3.50 GiB", "1,234,567".
---@param value number
---@param unit string?
---@return string
function public.format(value, unit)
  errors.expect(value, "number", "the value")
  if not unit or unit == "" then return format_count(value) end
  local base = public.base(unit)
  local scaled, prefix = prefixed(public.convert(value, unit) * 1.0, base)
  if base == "%" then return format_rounded(scaled) .. "%" end
  local digits = base == "B" and prefix == "" and format_count(scaled) or format_rounded(scaled)
  return digits .. " " .. prefix .. base
end

return units
