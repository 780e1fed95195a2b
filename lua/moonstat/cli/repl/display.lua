-- Values as the REPL shows them. A user's string cannot inject terminal escape sequences.
local core = require "moonstat.core"
local format_table = require "moonstat.render.table"
local frames = require "moonstat.frame"
local list = require "moonstat.util.list"
local terminal = require "moonstat.render.terminal"
local text = require "moonstat.util.text"

local display = {}

local MAX_FULL_ROWS, EXCERPT_ROWS = 40, 20
local MAX_ITEMS, MAX_DEPTH, TABLE_WIDTH = 100, 4, 80

---@return integer? # nil if the output is not a terminal
function display.width()
  local width, _, is_terminal = terminal()
  return is_terminal and width or nil
end

---The text as it would be typed between two of this quote.
---@param value string
---@param quote string
---@return string
function display.escaped(value, quote)
  value = value:gsub("[\\" .. quote .. "]", "\\%0")
  local function in_hex(byte) return ("\\x%02x"):format(byte:byte()) end
  if not utf8.len(value) then value = value:gsub("[\x80-\xFF]", in_hex) end
  -- `text.printable` would escape these controls as one byte, and they are two.
  value = value:gsub("\xC2[\x80-\x9F]", function(control) return (control:gsub(".", in_hex)) end)
  return text.printable(value)
end

---@param value string
---@return string
function display.quoted(value) return '"' .. display.escaped(value, '"') .. '"' end

---@param value any
---@param key string
---@return any
local function metafield(value, key) return rawget(debug.getmetatable(value) or {}, key) end

---@param frame moonstat.Frame
---@return string
function display.size(frame)
  return text.count(#frame, "row") .. ", " .. text.count(#frame:names(), "column")
end

---What `print` shows. A chart makes its own text safe, and may have colours.
---@param value any
---@return string
function display.printed(value)
  local shown = tostring(value)
  return metafield(value, "__name") == "moonstat.chart" and shown or text.printable_lines(shown)
end

---@param frame moonstat.Frame
---@return string
local function frame_text(frame)
  local layout =
    { width = display.width(), max_rows = #frame > MAX_FULL_ROWS and EXCERPT_ROWS or nil }
  local shown = frame.meta.view and tostring(frame) .. "\n" or format_table(frame, layout)
  return shown .. "(" .. display.size(frame) .. ")"
end

---@param left any
---@param right any
---@return boolean
local function key_precedes(left, right)
  if type(left) ~= type(right) then return type(left) < type(right) end
  if type(left) == "number" then return left < right end
  return tostring(left) < tostring(right)
end

---The keys of a table: first those of its sequence, then the rest in order.
---@param value table
---@return any[] keys, integer sequence_length
local function keys_of(value)
  local keys, others = {}, {}
  while rawget(value, #keys + 1) ~= nil do
    keys[#keys + 1] = #keys + 1
  end
  local length = #keys
  for key in next, value do
    if keys[key] == nil then others[#others + 1] = key end
  end
  table.sort(others, key_precedes)
  return table.move(others, 1, #others, length + 1, keys), length
end

---Puts items between braces: on one line if they fit, and otherwise indented.
---@param items string[]
---@param indent string
---@param pack boolean several items may share a line
---@return string
local function braced(items, indent, pack)
  local function fits(line) return not line:find "\n" and #indent + text.width(line) < TABLE_WIDTH end
  local whole = "{ " .. table.concat(items, ", ") .. " }"
  if fits(whole) then return whole end
  local lines = {}
  for _, item in ipairs(items) do
    local joined = pack and lines[1] and lines[#lines] .. " " .. item .. ","
    if joined and fits(joined) then
      lines[#lines] = joined
    else
      lines[#lines + 1] = "  " .. item .. ","
    end
  end
  return "{\n" .. indent .. table.concat(lines, "\n" .. indent) .. "\n" .. indent .. "}"
end

---A float has the fewest digits that read back the same, and still looks like a float.
---@param value number
---@return string
local function number_text(value)
  local short = tostring(value)
  return (tonumber(short) or value) == value and short or core.format_number(value)
end

---A value in Lua's own notation, as far as it has one.
---@param value any
---@param outer table[] the tables that enclose it
---@return string
local function literal(value, outer)
  if type(value) == "string" then return display.quoted(value) end
  if type(value) == "number" then return number_text(value) end
  if type(value) == "function" then return "<function>" end
  if frames.is(value) then return "<frame: " .. display.size(value) .. ">" end
  local class = tostring(metafield(value, "__name")):match "^moonstat%.(%l+)$"
  if class then return "<" .. class .. ">" end
  if type(value) ~= "table" or metafield(value, "__tostring") then
    return text.printable(tostring(value))
  end
  if next(value) == nil then return "{}" end
  if list.set(outer)[value] then return "<cycle>" end
  if #outer == MAX_DEPTH then return "{…}" end

  local inner, items = list.union(outer, { value }), {}
  local keys, length = keys_of(value)
  for index = 1, math.min(#keys, MAX_ITEMS) do
    local key = keys[index]
    local is_name = type(key) == "string" and key:find "^[%a_][%w_]*$"
    local label = index <= length and ""
      or (is_name and key or "[" .. literal(key, inner) .. "]") .. " = "
    items[index] = label .. literal(rawget(value, key), inner)
  end
  if #keys > MAX_ITEMS then
    items[#items + 1] = "… " .. text.count(#keys - MAX_ITEMS, "more item")
  end
  return braced(items, ("  "):rep(#outer), length == #keys and type(rawget(value, 1)) ~= "table")
end

---@param column moonstat.Column
---@return string
local function column_text(column)
  local items = {}
  for row = 1, math.min(#column, MAX_ITEMS) do
    items[row] = literal(column[row], {})
  end
  if #column > MAX_ITEMS then items[#items + 1] = "…" end
  local size = ("(%s, %s)"):format(column.type, text.count(#column, "cell"))
  return #column == 0 and size or braced(items, "", true) .. "\n" .. size
end

---@param value any
---@return string
function display.value(value)
  if frames.is(value) then return frame_text(value) end
  if core.is_column(value) then return column_text(value) end
  if type(value) == "string" or metafield(value, "__tostring") then
    return (display.printed(value):gsub("\n$", ""))
  end
  return literal(value, {})
end

---Names side by side, as many to a line as fit.
---@param names string[] printable
---@return string
function display.grid(names)
  local width, widest, lines = (display.width() or 80) - 1, 0, {}
  for _, name in ipairs(names) do
    widest = math.min(width, math.max(widest, text.width(name)))
  end
  local per_line = math.max(1, width // (widest + 2))
  for index, name in ipairs(names) do
    local line, cell = (index - 1) // per_line + 1, text.truncate(name, widest)
    lines[line] = (lines[line] or "") .. cell .. (" "):rep(widest + 2 - text.width(cell))
  end
  return (table.concat(lines, "\n"):gsub(" +%f[\n\0]", ""))
end

return display
