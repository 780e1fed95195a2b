-- Text for people: its width on a terminal, its order, and making it safe to print.
local core = require "moonstat.core"

local text = {}

local ESCAPES = { ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }

---@param character string
---@return string
local function escape(character)
  local point = utf8.codepoint(character)
  return ESCAPES[character] or (point <= 0xFF and "\\x%02x" or "\\u{%x}"):format(point)
end

-- ASCII's and Latin-1's controls; then Unicode's line breaks, and its bidirectional controls.
local CONTROLS = { "[\0-\31\127]", "\xC2[\x80-\x9F]", "\xE2\x80[\xA8-\xAE]", "\xE2\x81[\xA6-\xA9]" }

---Escapes control characters, so that a name from a file cannot inject terminal escape sequences.
---@param value string
---@return string
function text.printable(value)
  if not value:find "[^ -~]" then return value end
  value = core.as_utf8(value)
  for _, control in ipairs(CONTROLS) do
    value = value:gsub(control, escape)
  end
  return value
end

---As `printable`, but tabs and line feeds stay.
---@param value string
---@return string
function text.printable_lines(value) return (value:gsub("[^\t\n]+", text.printable)) end

---The number of terminal cells that printable text takes.
---@param value string
---@return integer
function text.width(value) return value:find "[^ -~]" and core.text_width(value) or #value end

---The width of printable text, in terminal cells or in pixels.
---@alias moonstat.Measure fun(value: string): number

-- Absorbs the rounding error in a sum of pixel widths.
local EPSILON = 1e-6

---The longest prefix that fits, in whole grapheme clusters.
---@param value string printable
---@param max_width number
---@param measure moonstat.Measure
---@return string
function text.prefix(value, max_width, measure)
  local first, width = 1, 0.0
  while first <= #value do
    local last = core.grapheme(value, first)
    width = width + measure(value:sub(first, last))
    if width > max_width + EPSILON then break end
    first = last + 1
  end
  return value:sub(1, first - 1)
end

---The longest suffix that fits, in whole grapheme clusters.
---@param value string printable
---@param max_width number
---@param measure moonstat.Measure
---@return string
function text.suffix(value, max_width, measure)
  local first, width = 1, measure(value)
  while first <= #value and width > max_width + EPSILON do
    local last = core.grapheme(value, first)
    first, width = last + 1, width - measure(value:sub(first, last))
  end
  return value:sub(first)
end

---Shortens text with an ellipsis in the middle, because long names tend to differ at either end.
---@param value string printable
---@param max_width number
---@param measure moonstat.Measure? terminal cells by default
---@return string
function text.truncate(value, max_width, measure)
  measure = measure or text.width
  if measure(value) <= max_width + EPSILON then return value end
  local available = max_width - measure "…"
  local suffix = text.suffix(value, available / 3, measure)
  return text.prefix(value, available - measure(suffix), measure) .. "…" .. suffix
end

---Inserts thousands separators into a run of digits.
---@param digits string
---@return string
function text.group_digits(digits)
  return (digits:reverse():gsub("%d%d%d", "%0,"):reverse():gsub("^(%-?),", "%1"))
end

---@param count integer
---@param noun string
---@return string # such as "1 line" or "1,200 lines"
function text.count(count, noun)
  return text.group_digits(tostring(count)) .. " " .. noun .. (count == 1 and "" or "s")
end

---Quotes and lists some names, and counts the rest.
---@param names any[]
---@param max_shown integer? 12 by default
---@return string
function text.names(names, max_shown)
  local shown = {}
  for index = 1, math.min(#names, max_shown or 12) do
    shown[index] = "'" .. text.truncate(text.printable(tostring(names[index])), 60) .. "'"
  end
  return table.concat(shown, ", ")
    .. (#names > #shown and (" and %d more"):format(#names - #shown) or "")
end

---Names the first few of some things, and counts the rest.
---@generic T
---@param items T[]
---@param name fun(item: T): string
---@return string
function text.first_few(items, name)
  local shown = {}
  for index = 1, math.min(#items, 3) do
    shown[index] = name(items[index])
  end
  return table.concat(shown, "; ")
    .. (#items > #shown and ("; and %d more"):format(#items - #shown) or "")
end

---Splits a list at its commas, except those inside brackets, and trims the items.
---@param value string
---@return string[]
function text.split(value)
  local hidden = value:gsub("%b()", function(inside) return (inside:gsub(",", "\0")) end)
  local items = {}
  for item in hidden:gmatch "[^,]+" do
    items[#items + 1] = item:gsub("\0", ","):match "^%s*(.-)%s*$"
  end
  return items
end

---Sorts in place, with runs of digits ordered as numbers: run2 comes before run10.
---@param names string[]
---@return string[]
function text.sort_naturally(names)
  local by_key = {}
  for index, name in ipairs(names) do
    names[index] = core.natural_key(name) .. "\0" .. name
    by_key[names[index]] = name
  end
  table.sort(names)
  for index, key in ipairs(names) do
    names[index] = by_key[key]
  end
  return names
end

return text
